import numpy as np
import pytest
from studies import PHONE_WORTHS, PHONES, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.core.utilities import known_utilities

PAIR = [("Brand", "Price")]


@pytest.fixture(scope="module")
def planted():
    """Everyone is more sensitive to price with brand A, and less with brand C."""
    people = cw.simulate_respondents(PHONES, PHONE_WORTHS, respondents=250, spread=0.7)
    effects = np.tile(0.6 * np.outer([1, 0], [1, 1 / 3, -1 / 3]).ravel(), (250, 1))
    coefficients = np.hstack([people.coefficients[:, :-1], effects, people.coefficients[:, -1:]])
    truth = known_utilities(cw.Coding.of(PHONES, interactions=PAIR), coefficients, people.respondents)
    return cw.simulate_answers(random_design(PHONES, versions=250), truth)


def test_a_planted_interaction_is_found_alone_and_improves_the_full_model(planted):
    result = cw.validate(planted, {"Without": {}, "With": {"interactions": PAIR}}, folds=2, search=True)
    table = result.interactions
    assert table["found"].tolist() == [True, False, False]
    assert table.loc[0, ["first", "second", "parameters"]].tolist() == ["Brand", "Price", 6]
    assert result.best == "With" and result.differences()["t"][0] > 2


def test_tastes_that_go_together_fool_the_pooled_logit_but_not_the_search():
    loyal = {"Brand": [2, 0, -2], "Price": [0.2, 0, 0, -0.2], "None": -1}
    thrifty = {"Brand": [-2, 0, 2], "Price": [3, 1, -1, -3], "None": 1}
    people = cw.simulate_respondents(PHONES, [loyal, thrifty], respondents=250, spread=0.3)
    answers = cw.simulate_answers(random_design(PHONES, versions=250), people)
    pooled = cw.likelihood_ratio_test(cw.fit_mnl(answers), cw.fit_mnl(answers, interactions=PAIR))
    assert pooled["p_robust"][0] < 1e-6
    assert not cw.search_interactions(answers)["found"].any()


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_no_interaction(seed):
    assert not cw.search_interactions(phone_answers(respondents=40, seed=seed))["found"].any()


def test_candidates_follow_the_model_and_the_request():
    answers = phone_answers(respondents=20)
    asked = [("price", "brand"), ("Colour", "Price")]
    table = cw.search_interactions(answers, candidates=asked, interactions=PAIR, linear=["Price"], folds=2)
    assert table[["first", "second", "parameters"]].to_numpy().tolist() == [["Colour", "Price", 2]]
    with pytest.raises(cw.ConjointError, match='Did you mean "Colour"'):
        cw.search_interactions(answers, candidates=[("Color", "Price")])
