import numpy as np
import pytest
from studies import PHONE_WORTHS, PHONES, appendix_design, random_design

import conjoint_widgets as cw


def test_the_rules_of_section_2_3(worked):
    example = worked["estimation"]["sample_size"]
    derived, design = example["derived_appendix_study"], appendix_design(worked)
    expected = [derived["eq_2_30_rounded_up"], derived["eq_2_31_rounded_up"], example["respondents"]]
    assert cw.sample_size(design, margin=example["margin"])["respondents"].tolist() == expected
    assert cw.sample_size(design.study, tasks=12, alternatives=3)["respondents"].tolist() == expected
    assert [round(100 * cw.margin_of_error(n), 1) for n in example["table_n"]] == example["table_error_pct"]


def test_power_agrees_with_theory_when_people_are_alike(worked):
    # Each brand is in every task, so a person's 12 tasks give a difference the variance 2 / (12 / 3).
    power = cw.simulate_power(
        appendix_design(worked),
        compare={"Brand": ["Brand 1", "Brand 3"]},
        spread=0,
        respondents=[98],
        simulations=200,
    )
    assert power.table().loc["Brand", "respondents"] == pytest.approx(2.8016**2 * 0.5 / 0.2**2, rel=0.15)
    assert power.curve().loc[98, "Brand"] == pytest.approx(0.8, abs=0.08)


def test_no_difference_is_seldom_found():
    power = cw.simulate_power(
        random_design(PHONES), difference=0, priors=PHONE_WORTHS, respondents=[60], simulations=150
    )
    assert 0.005 < power.curve().to_numpy().mean() < 0.06


def test_a_seed_fixes_each_simulated_study_and_a_partial_result_says_so():
    options = {"respondents": [30, 40], "linear": ["Price"], "simulations": 200}
    first = next(cw.power_job(random_design(PHONES), **options)).result()
    whole = cw.simulate_power(random_design(PHONES), **options | {"respondents": [40], "simulations": 10})
    assert first.interrupted and not whole.interrupted
    assert np.array_equal(first.z[0, 1], whole.z[0, 0])
    assert set(whole.pairs[2][1:]) == {"100", "115"}


@pytest.mark.parametrize(
    "options",
    [{"compare": {"Brand": ["A", "A"]}}, {"compare": "Brand"}, {"respondents": [3]}, {"target": 80}],
)
def test_faulty_options_are_refused(options):
    with pytest.raises(cw.ConjointError):
        cw.simulate_power(random_design(PHONES), **options)
