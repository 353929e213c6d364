import design_cases
import numpy as np
import pytest
from studies import PHONE_WORTHS, PHONES, appendix_design, numbered_study, random_design

import conjoint_widgets as cw
from conjoint_widgets.design.model import d_error_bound


def test_the_appendix_design_is_perfect(worked):
    design, checks = appendix_design(worked), worked["appendix_study"]["checks"]
    quality, array = cw.judge_design(design), cw.judge_array(design.levels.reshape(36, 3))
    assert quality.d_error == pytest.approx(checks["d_error_at_zero"], abs=1e-6)
    assert (quality.efficiency, quality.a2) == pytest.approx((1, 0))
    assert (array.j2, array.j2_bound, array.unique_rows) == (
        checks["J2_natural_weights"],
        checks["lower_bound"],
        36,
    )
    assert quality.overlap()["in_words"].tolist() == ["tasks with a repeated level: 0%"] * 3
    assert (quality.pair_frequencies("brand", "Price") == 3).all().all()
    assert quality.frequencies()["shown"].tolist() == [12] * 6 + [9] * 4


def test_outside_designs_get_their_recorded_scores(shared):
    for case in design_cases.load(shared).values():
        best = case["best_seen"]
        if case["bound"]["basis"] == "bound_closed_form":
            bound = d_error_bound(case["levels"], case["tasks"], case["alternatives"])
            assert bound == pytest.approx(case["bound"]["d_error"], abs=1e-7)
        levels = np.array([[list(map(int, one)) for one in row.split()] for row in best.get("design", [])])
        if case["kind"] == "array":
            assert cw.judge_array(levels[:, 0]).a2 == pytest.approx(best["A2"], abs=1e-6)
        elif levels.size:
            study, options = design_cases.request(case)
            quality = cw.judge_design(cw.Design(study, levels[None]), priors=options["priors"])
            assert quality.d_error == pytest.approx(best["d_error"], abs=1e-6)


@pytest.mark.parametrize("none", [False, True, "dual"])
def test_expected_errors_are_those_of_a_fit(none):
    study = PHONES.replace(none=none)
    design = random_design(study)
    people = cw.simulate_respondents(study, PHONE_WORTHS, respondents=2000)
    fitted = cw.fit_mnl(cw.simulate_answers(design, people)).table()["se"]
    expected = cw.judge_design(design, priors=PHONE_WORTHS).standard_errors(2000)["se"]
    assert expected.to_numpy() == pytest.approx(fitted.to_numpy(), rel=0.02)


def test_a_broken_design_is_called_broken():
    study = PHONES.replace(none=False, prohibit=[{"Brand": "A", "Price": 100}])
    levels = random_design(study, versions=3).levels
    levels[..., 1] = levels[..., 0]
    levels[1, 5] = levels[1, 2, ::-1]
    quality = cw.judge_design(cw.Design(study, levels))
    for fault in [
        "prohibited product",
        "one product twice",
        "repeats an earlier",
        '"Brand" and "Colour" cannot',
    ]:
        assert fault in " ".join(quality.faults)
    errors = quality.standard_errors()["se"]
    assert np.isinf(errors["Brand"]).all() and np.isfinite(errors["Price"]).all()
    assert (quality.d_error, quality.efficiency) == (np.inf, 0)


def test_overlap_counts_tasks():
    levels = np.array(
        [
            [
                [[0, 0], [0, 1], [0, 0]],
                [[0, 1], [1, 1], [2, 1]],
                [[1, 0], [2, 1], [1, 1]],
                [[2, 0], [1, 1], [0, 0]],
            ]
        ]
    )
    overlap = cw.judge_design(cw.Design(numbered_study([3, 2]), levels)).overlap()
    assert overlap[["repeated", "all_alike"]].to_numpy().tolist() == [[0.5, 0.25], [1, 0.25]]
    assert "unavoidable" in overlap["in_words"].iloc[1]


def test_attributes_that_are_not_shown_are_scored():
    levels = random_design(PHONES).levels
    full = cw.judge_design(cw.Design(PHONES, levels.copy()))
    levels[:, :, 0, 1] = -1
    partial = cw.judge_design(cw.Design(PHONES, levels))
    assert partial.frequencies().loc["Colour", "shown"].sum() == 50 * 12 * 2
    assert full.d_error < partial.d_error < np.inf


def test_prohibitions_cost_most_where_they_apply():
    study = PHONES.replace(prohibit=[{"Brand": "A", "Price": [100, 105]}, {"Brand": "C", "Price": 115}])
    cost = cw.judge_design(random_design(study, versions=4)).prohibition_cost()["extra_respondents"]
    assert min(cost["Brand"], cost["Price"]) > 0.15 > 0.05 > abs(cost["Colour"])


@pytest.mark.parametrize(
    "name",
    [
        "sawtooth_solar_design.csv",
        "qualtrics_cbc_design_donors.csv",
        "ngene_agora.ngd",
        "surveydown_design.csv",
    ],
)
def test_other_tools_designs_can_be_judged(shared, name):
    quality = cw.judge_design(cw.read_design(shared / "data" / "field" / name))
    assert quality.frequencies()["share"].groupby("attribute").sum().to_numpy() == pytest.approx(1)
    assert np.isfinite(quality.d_error) == (not any("estimated" in fault for fault in quality.faults))
    assert 0 <= quality.efficiency <= 1
