"""Levels that the answers cannot tell apart are named, and never shown as if they were estimated."""

from dataclasses import replace

import numpy as np
import pytest
from studies import PHONE_WORTHS, PHONES, phone_answers, random_design

import conjoint_widgets as cw

LEVELS = {attribute.name: list(attribute.levels) for attribute in PHONES.attributes}


def missing(fit):
    return [key for key, values in fit.part_worths.items() if values.isna().all()]


def test_price_and_rate_in_electricity(shared):
    with pytest.warns(cw.ConjointWarning, match='fixed_price "0" apart from rate "fixed"'):
        fit = cw.fit_hb(cw.read_answers(shared / "data" / "electricity.csv"))
    assert sorted(missing(fit)) == [("fixed_price", "0"), ("rate", "fixed")]
    assert set(cw.importance(fit)["attribute"]) == {"fixed_price + rate", "contract_years", "supplier"}
    offer = {"fixed_price": 7, "contract_years": 1, "supplier": "local", "rate": "fixed"}
    assert cw.Market(fit, {"7": offer, "9": offer | {"fixed_price": 9}}).shares()["share"]["7"] > 0.5
    with pytest.raises(cw.ConjointError, match="cannot be estimated"):
        cw.Market(fit, {"Shown": offer, "Never shown": offer | {"rate": "seasonal"}}).shares()


def test_a_duplicated_column_leaves_the_other_figures_as_they_were():
    answers = phone_answers()
    study = PHONES.replace(attributes={**LEVELS, "Maker": ["a", "b", "c"]})
    with pytest.warns(cw.ConjointWarning, match="Brand apart from Maker"):
        fit = cw.fit_hb(replace(answers, study=study, levels=answers.levels[:, [0, 1, 2, 0]]))
    assert {name for name, _ in missing(fit)} == {"Brand", "Maker"}
    table = cw.importance(fit)
    assert table["attribute"].tolist() == ["Brand + Maker", "Colour", "Price"]
    np.testing.assert_allclose(
        table["importance"], cw.importance(cw.fit_hb(answers))["importance"], atol=0.01
    )


def test_a_status_quo_with_its_own_levels_is_set_aside():
    study = cw.Study({"Brand": ["A", "B", "C", "Mine"], "Speed": ["Slow", "Fast", "Today's"]})
    levels = np.random.default_rng(0).integers([3, 2], size=(50, 12, 3, 2))
    levels[:, :, 2] = [3, 2]
    people = cw.simulate_respondents(
        study, {"Brand": [1, 0, -1, 0], "Speed": [-0.5, 0.5, 0]}, respondents=400
    )
    answers = cw.simulate_answers(cw.Design(study, levels), people)
    with pytest.warns(cw.ConjointWarning, match="""Brand "Mine" apart from Speed "Today's\""""):
        fit = cw.fit_hb(answers)
    assert missing(fit) == [("Brand", "Mine"), ("Speed", "Today's")]
    np.testing.assert_allclose(fit.part_worths.mean().dropna(), [1, 0, -1, -0.5, 0.5], atol=0.12)
    np.testing.assert_allclose(cw.importance(fit)["importance"], [2 / 3, 1 / 3], atol=0.04)
    assert fit.predict(answers)["probability"].notna().all()


def test_a_level_that_was_never_shown_is_neither_estimated_nor_predicted():
    study = PHONES.replace(attributes={**LEVELS, "Brand": ["A", "B", "C", "D"]})
    with pytest.warns(cw.ConjointWarning, match='No task shows Brand "D"'):
        fit = cw.fit_hb(replace(phone_answers(respondents=400), study=study))
    assert missing(fit) == [("Brand", "D")]
    assert fit.part_worths["None", "None"].mean() == pytest.approx(PHONE_WORTHS["None"], abs=0.15)
    new = cw.simulate_answers(random_design(study), cw.simulate_respondents(study, respondents=5))
    shows_it = np.isin(new.row_task, new.row_task[new.levels[:, 0] == 3])
    assert (fit.predict(new)["probability"].isna() == shows_it).all()
