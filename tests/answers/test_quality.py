"""Counts against a plain tally, and flags against planted respondents."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies import PHONES, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.algorithms import threads
from conjoint_widgets.checks import random_responders
from conjoint_widgets.report.sections.quality import quality as quality_section

pytestmark = pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")


def test_counts_agree_with_a_plain_tally():
    answers = phone_answers()
    frame = answers.to_frame()
    table = cw.counts(answers).set_index(["attribute", "level"])
    assert np.allclose(table.loc["Brand", "share"], frame.groupby("Brand")["chosen"].mean())
    assert table.loc[("None", "None"), "share"] == pytest.approx(frame.query("none == 1")["chosen"].mean())
    tally = frame.groupby("Price")["chosen"].agg(["sum", "size"])
    expected = stats.chisquare(tally["sum"], tally["size"] * tally["sum"].sum() / tally["size"].sum())
    assert table.loc[("Price", "100"), "chi_square"] == pytest.approx(expected.statistic)
    pairs = cw.counts(answers, "brand", "Colour")
    assert np.allclose(pairs["share"], frame.groupby(["Brand", "Colour"])["chosen"].mean())
    assert pairs["p_value"].iloc[0] > 0.01


def test_a_continuous_attribute_is_counted_in_bands():
    frame = phone_answers(respondents=30).to_frame()
    frame["Price"] += np.random.default_rng(0).uniform(size=len(frame)).round(2)
    table = cw.counts(cw.read_answers(frame), "Price")
    assert len(table) == 5
    assert table["shown"].sum() == 30 * 12 * 3
    assert table["share"].iloc[0] > table["share"].iloc[-1]


def test_position_bias_is_found_only_where_it_was_planted():
    answers = phone_answers()
    assert cw.position_bias(answers)["p_value"].min() > 0.01
    lazy = np.random.default_rng(0).uniform(size=len(answers.chosen)) < 0.1
    first = cw.position_bias(
        replace(answers, chosen=np.where(lazy, answers.task_starts[:-1], answers.chosen))
    ).iloc[0]
    assert first["low"] > first["expected"] == pytest.approx(1 / 3)


def answered_again(answers, coding, tastes, rng):
    """Logit choices among equally many alternatives. Tastes of zero answer at random."""
    person = answers.task_respondent[answers.row_task]
    utility = (coding.encode(answers.levels, answers.is_none) * tastes[person]).sum(axis=1)
    picks = (utility + rng.gumbel(size=len(utility))).reshape(len(answers.chosen), -1).argmax(axis=1)
    return replace(answers, chosen=answers.task_starts[:-1] + picks)


@pytest.fixture(scope="module")
def camera(shared):
    answers = cw.read_answers(shared / "data" / "camera.csv")
    return answers, cw.fit_hb(answers, draws=150).utilities


@pytest.mark.parametrize("tasks", [16, 8])
def test_planted_random_responders_and_the_loss_of_good_ones(camera, tasks):
    (answers, truth), rng = camera, np.random.default_rng(tasks)
    random = rng.permutation(332) < 33
    tasks_kept = answers.select_tasks(answers.task_labels <= tasks)
    planted = answered_again(tasks_kept, truth.coding, truth.coefficients * ~random[:, None], rng)
    quality = cw.check_quality(planted, cw.fit_hb(planted, draws=200))
    flagged = quality.respondents["random"].to_numpy()
    assert flagged[random].mean() >= 0.8
    assert quality.respondents["flagged"][~random].mean() <= 0.1
    assert stats.binomtest(int(flagged[~random].sum()), 299, quality.expected_loss).pvalue > 0.01
    assert quality.random_share == pytest.approx(0.1, abs=0.04)


def test_habits_are_flagged_and_excluded_only_on_request():
    people = cw.simulate_respondents(PHONES, respondents=120, spread=1)
    answers = cw.simulate_answers(random_design(PHONES, tasks=14, versions=60), people)
    picks = (answers.chosen - answers.task_starts[:-1]).reshape(120, 14)
    picks[0], picks[61], picks[[2, 62]] = 1, picks[1], 3
    seconds = np.where(answers.task_respondent == 4, 3, 10)
    answers = replace(
        answers, chosen=answers.task_starts[:-1] + picks.ravel(), context=pd.DataFrame({"seconds": seconds})
    )
    quality = cw.check_quality(answers, cw.fit_hb(answers, draws=100))
    found = {
        flag: list(quality.respondents.query(flag).index)
        for flag in ("straight_liner", "duplicate", "speeder")
    }
    assert found == {"straight_liner": [1], "duplicate": [62], "speeder": [5]}
    assert quality.respondents.loc[[3, 63], "always_none"].all()
    kept = cw.exclude(answers, quality, ["speeder", "duplicate"], respondents=["7"])
    assert set(answers.respondents.ids) - set(kept.respondents.ids) == {5, 7, 62}
    assert kept.notes[-1].startswith("Excluded on request: 3 of 120")
    assert list(kept.left_out["name"]) == ["5", "7", "62"]
    with pytest.raises(cw.ConjointError, match='no respondent "999"'):
        cw.exclude(answers, respondents=[999])
    with pytest.raises(cw.ConjointError, match="these very respondents"):
        cw.check_quality(kept, cw.fit_mnl(kept))


def test_honest_people_with_weak_tastes_are_not_called_careless(tmp_path):
    phone_answers(respondents=150, tasks=5, spread=0.3).to_frame().to_csv(tmp_path / "a.csv", index=False)
    cw.write_study(None, tmp_path / "s.toml", answers={"file": "a.csv"}, model={"draws": 100})
    project = cw.Project(tmp_path / "s.toml")
    checked = project.quality
    assert checked.expected_loss == pytest.approx(checked.respondents["random"].mean(), abs=0.12)
    assert checked.respondents["flagged"].mean() < 0.03
    assert cw.exclude(project.answers, checked).n_respondents > 145
    section = quality_section(project)
    assert "cannot be told person by person" in section.to_html()
    assert not section.warnings


def test_a_study_file_excludes_and_the_report_records_it_without_names(tmp_path):
    frame = phone_answers(respondents=40).to_frame()
    frame["seconds"] = np.where(frame["respondent"] == 3, 1, 10) + frame["task"] % 2
    frame.assign(respondent="who-" + frame["respondent"].astype(str)).to_csv(tmp_path / "a.csv", index=False)
    exclusions = {"exclude": ["speeder"], "exclude_respondents": ["who-9"]}
    cw.write_study(
        None, tmp_path / "s.toml", answers={"file": "a.csv"}, model={"draws": 100}, quality=exclusions
    )
    project = cw.Project(tmp_path / "s.toml", folder=tmp_path)
    section = quality_section(project)
    assert project.answers.n_respondents == 38
    assert "Excluded on request: 2 of 40" in section.key_findings[0][1]
    assert "who-" not in section.to_html() + section.appendix.to_html()
    assert list(pd.read_csv(tmp_path / "left_out.csv")["name"]) == ["who-3", "who-9"]


def test_stand_ins_scored_in_pieces_give_one_cutoff_on_any_number_of_cores(monkeypatch):
    answers = phone_answers(respondents=60, tasks=8, spread=1)
    fit = cw.fit_hb(answers, draws=100)
    whole = cw.check_quality(answers, fit)
    monkeypatch.setattr(random_responders, "_PIECE_CELLS", 100_000)
    found = []
    for cores in (1, 3):
        monkeypatch.setattr(threads, "cores", lambda cores=cores: cores)
        found.append(cw.check_quality(answers, fit))
    np.testing.assert_array_equal(found[0].random_rlh, found[1].random_rlh)
    assert 0 < abs(found[0].cutoff - whole.cutoff) < 0.02
