from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import PHONES

import conjoint_widgets as cw
from conjoint_widgets.core.estimate import Estimate


def people_with(worked, rows):
    study = cw.Study(worked["summaries"]["levels"])
    worths = [dict(zip(study.names, np.reshape(row, (3, 3)), strict=True)) for row in rows]
    return cw.simulate_respondents(study, worths, respondents=len(rows))


def test_level_performance_of_the_white_paper(worked):
    example = worked["summaries"]["level_performance_4_1"]
    table = cw.level_performance(people_with(worked, [example["mean_part_worths"]]))
    np.testing.assert_allclose(100 * table["performance"], example["performance_pct"], atol=1e-3)


def test_importance_of_the_white_paper(worked):
    example = worked["summaries"]["importance_4_2"]
    people = people_with(worked, example["part_worths"])
    table = cw.importance(people)
    np.testing.assert_allclose(100 * table["importance"], example["mean_pct"], atol=1e-4)
    assert "only for the levels tested" in repr(table)
    for index, expected in enumerate(example["individual_pct"]):
        alone = cw.importance(people.select_units([index + 1]))
        np.testing.assert_allclose(100 * alone["importance"], expected, atol=1e-4)


def two_opposites():
    study = cw.Study({"A": ["x", "y"], "B": ["x", "y"]}, none=True)
    worths = [{"A": [3, -3], "B": [1, -1], "None": 2}, {"A": [-0.1, 0.1], "B": [0.1, -0.1]}]
    return cw.simulate_respondents(study, worths, respondents=2)


def test_zero_centred_diffs_rescale_each_respondent_before_averaging():
    np.testing.assert_allclose(cw.zero_centred_diffs(two_opposites())["diff"], [12.5, -12.5, 37.5, -37.5, 25])


def test_weights_count_like_repeated_respondents():
    people = two_opposites()
    weighted = replace(people, respondents=replace(people.respondents, weights=np.array([3.0, 1.0])))
    np.testing.assert_allclose(
        cw.importance(weighted)["importance"], [(3 * 0.75 + 0.5) / 4, (3 * 0.25 + 0.5) / 4]
    )
    np.testing.assert_allclose(cw.heterogeneity(weighted)["favourite"][:2], [0.75, 0.25])
    assert cw.heterogeneity(weighted)["sd"][0] == pytest.approx(3.1 * np.sqrt(0.75 * 0.25))
    assert cw.reversals(weighted, {"A": ["y", "x"]}).iloc[0].tolist() == ["A", 1, 0.25]


def test_intervals_include_the_sampling_of_respondents():
    people = cw.simulate_respondents(PHONES, respondents=400, spread=1.0)
    certain = replace(
        people,
        draws=np.broadcast_to(people.coefficients, (2000, *people.coefficients.shape)),
        weight_draws=np.random.default_rng(0).exponential(size=(2000, 400)),
        posterior=True,
    )
    table = cw.mean_part_worths(certain)
    np.testing.assert_allclose(
        table["high"] - table["low"], 2 * 1.96 * people.part_worths.std() / 20, rtol=0.08
    )


@pytest.mark.parametrize("count", [1, 2, 7, 39, 400])
def test_intervals_are_weibull_quantiles(count):
    draws = np.random.default_rng(0).standard_normal((count, 3, 2))
    draws[-1, 0, 0] = np.nan
    expected = np.quantile(draws, [0.025, 0.975], axis=0, method="weibull")
    np.testing.assert_allclose(Estimate(draws[0], draws).interval(), expected, rtol=1e-12)


@pytest.mark.parametrize(
    "summary", [cw.importance, cw.level_performance, cw.heterogeneity, cw.willingness_to_pay]
)
def test_draws_that_repeat_in_memory_give_the_figures_of_copies(summary):
    imported = cw.read_part_worths(cw.simulate_respondents(PHONES, respondents=30, spread=0.3).part_worths)
    pd.testing.assert_frame_equal(summary(imported), summary(replace(imported, draws=imported.draws.copy())))


@pytest.mark.parametrize("summary", [cw.importance, cw.zero_centred_diffs, cw.willingness_to_pay])
def test_a_summary_says_that_it_leaves_interactions_out(summary):
    for pairs in ([], [("Brand", "Colour")]):
        notes = summary(cw.simulate_respondents(PHONES, interactions=pairs)).attrs["notes"]
        assert any("Brand × Colour" in note for note in notes) == bool(pairs)


def test_a_narrow_terminal_hides_no_column(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    table = cw.heterogeneity(cw.simulate_respondents(PHONES, spread=1))
    with pd.option_context("display.max_columns", 0):  # pandas' own setting in a terminal
        assert set(table.columns) <= set(repr(table).split())
