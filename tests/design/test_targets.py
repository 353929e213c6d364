"""One seed of each outside case. The benchmark runs five."""

import design_cases
import pytest

CASES = ["noa_18", "noa_24", "oa_27", "paper", "prior", "prohibit", "large", "commercial"]


@pytest.mark.parametrize("name", CASES)
def test_default_settings_reach_the_target(shared, name):
    (case,) = (case for key, case in design_cases.load(shared).items() if key.startswith(name))
    found = design_cases.solve(case, seed=1)
    assert design_cases.is_valid(case, found)
    assert design_cases.meets(case, found)
