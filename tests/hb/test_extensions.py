"""Constraints and covariates, and the sampler's own mathematics."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from calibration import uniformity
from studies import PHONE_WORTHS, PHONES, phone_answers

import conjoint_widgets as cw
from conjoint_widgets.algorithms.hmc import Mover, new_frame
from conjoint_widgets.algorithms.trajectory import Point
from conjoint_widgets.fit.hb_model import scattered_start, set_up
from conjoint_widgets.fit.problem import prepare

pytestmark = pytest.mark.filterwarnings("ignore:This fit has not converged")

MARKET = {
    "Ours": {"Brand": "A", "Colour": "Red", "Price": 112},
    "Rival": {"Brand": "C", "Colour": "Blue", "Price": 100},
}


def with_traits(answers, **traits):
    return replace(answers, respondents=replace(answers.respondents, traits=pd.DataFrame(traits)))


def share_errors(fit, people):
    return (cw.Market(fit, MARKET).shares()["share"] - cw.Market(people, MARKET).shares()["share"]).abs()


@pytest.mark.parametrize(
    ("prior", "traits", "constraints", "terms"),
    [
        ("learned", [], False, {}),
        ("paper", ["Age"], False, {"log": ["Price"]}),
        ("learned", ["Age"], True, {"interactions": [("Brand", "Price")]}),
    ],
)
def test_gradients_match_finite_differences(prior, traits, constraints, terms):
    rng = np.random.default_rng(0)
    answers = with_traits(phone_answers(respondents=10, tasks=20), Age=rng.uniform(20, 60, 10))
    model = set_up(prepare(answers, cw.Coding.of(PHONES, **terms)), prior, traits, constraints).model
    size, mover = len(model.upper.groups), Mover(model)
    axes = np.eye(size) + 0.1 * rng.normal(size=(size, size))
    frame = new_frame(model.upper, axes, rng.uniform(0.8, 1.2, model.upper.groups.max() + 1))
    mover.locate(frame, scattered_start(model, rng.normal(0, 0.3, size), rng))
    point, steps = mover.position, Point(*map(np.ones_like, mover.momentum))

    def slope(values, index):
        energies = []
        for step in (0.004, -0.008):
            values[index] += step
            energies.append(mover.move(frame, steps, np.zeros((1, 3)))[0, 0])
        values[index] += 0.004
        return (energies[1] - energies[0]) / 0.008

    moving = [(row, k) for row in range(size) for k in range(point.population.shape[1]) if not row < k < size]
    moving += [(size, group) for group in range(len(frame.scales))]
    places = (list(np.ndindex(1, size, 3)), moving)
    numeric = [[slope(part, index) for index in indices] for part, indices in zip(point, places, strict=True)]
    mover.move(frame, steps, np.array([[1.0, 0, 0]]))  # one kick from rest leaves the gradient
    for gradient, indices, expected in zip(mover.momentum, places, numeric, strict=True):
        np.testing.assert_allclose([gradient[index] for index in indices], expected, rtol=2e-3, atol=0.02)


def test_a_trajectory_retraces_itself_and_its_error_is_of_the_fourth_order():
    model = set_up(prepare(phone_answers(), cw.Coding.of(PHONES)), "fixed", [], False).model
    rng, mover = np.random.default_rng(0), Mover(model)
    state = scattered_start(model, np.zeros(mover.size), rng)
    frame = new_frame(model.upper, np.eye(mover.size), state.scales)
    moves = np.tril(np.ones_like(mover.position.population))
    moves[-1] = 0
    steps = Point(np.full_like(mover.position.people, 0.5), 0.02 * moves)

    def error(length, count):
        mover.locate(frame, state)
        for part in mover.momentum:
            part[:] = np.random.default_rng(1).normal(size=part.shape)
        return abs(mover.follow(frame, steps, length, count))

    assert 10 < error(0.4, 4) / error(0.2, 8) < 25
    for part in mover.momentum:
        part *= -1
    mover.follow(frame, steps, 0.2, 8)
    returned = [part.copy() for part in mover.position]
    mover.locate(frame, state)
    for part, start in zip(returned, mover.position, strict=True):
        np.testing.assert_allclose(part, start, atol=1e-4)


@pytest.mark.parametrize("variant", ["plain", "both"])
def test_the_truths_rank_among_the_draws_is_uniform(variant):
    assert uniformity(variant, 60).min() > 0.001


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "metropolis"},
        {"linear": ["Price"]},
        {"piecewise": {"Price": [105]}},
        {"interactions": [("Brand", "Price")]},
    ],
)
def test_constraints_hold_in_every_draw_even_against_the_answers(options):
    people = cw.simulate_respondents(
        PHONES, {"Price": [0, -0.5, 0.5, 0], "Colour": [0, 0, 0.5]}, respondents=40, spread=0.5
    )
    answers = cw.simulate_answers(cw.make_design(PHONES, versions=5), people)
    fit = cw.fit_hb(
        answers, constraints={"Price": "decreasing", "Colour": ["Red", "Black"]}, draws=50, **options
    )
    products = np.indices(PHONES.level_counts).reshape(3, -1).T
    utility = (fit.utilities.draws @ fit.utilities.coding.encode(products).T).reshape(
        -1, *PHONES.level_counts
    )
    assert np.diff(utility, axis=3).max() < 1e-5
    assert (utility[:, :, 2] - utility[:, :, 0]).max() < 1e-5
    assert cw.reversals(fit)["respondents"].tolist() == [0]
    assert cw.reversals(people)["respondents"][0] > 20


def test_a_constrained_fit_recovers_ordered_preferences_and_their_shares():
    rng = np.random.default_rng(0)
    worths = [
        {
            **PHONE_WORTHS,
            "Brand": rng.normal([0.6, 0, -0.6], 0.6),
            "Price": np.sort(rng.normal(0, 1, 4))[::-1],
        }
        for _ in range(400)
    ]
    people = cw.simulate_respondents(PHONES, worths, respondents=400)
    fit = cw.fit_hb(cw.simulate_answers(cw.make_design(PHONES, versions=20), people), constraints=True)
    assert fit.converged
    np.testing.assert_allclose(fit.part_worths.mean(), people.part_worths.mean(), atol=0.12)
    np.testing.assert_allclose(fit.population[:, :, 0].mean(axis=(0, 1)), fit.part_worths.mean(), atol=0.02)
    assert share_errors(fit, people).max() < 0.025


def test_covariate_effects_and_subgroup_shares_are_recovered():
    rng = np.random.default_rng(0)
    age, region = rng.uniform(20, 70, 500), rng.choice(["North", "South"], 500)
    worths = [
        {
            **PHONE_WORTHS,
            "Brand": rng.normal([0.8 * (place == "South"), 0, -0.8 * (place == "South")], 0.4),
            "None": 0.03 * (years - 45),
        }
        for years, place in zip(age, region, strict=True)
    ]
    people = with_traits(cw.simulate_respondents(PHONES, worths, respondents=500), Age=age, Region=region)
    answers = cw.simulate_answers(cw.make_design(PHONES, tasks=8, versions=20), people)
    fit = cw.fit_hb(answers, covariates=["Age", "Region"])
    effects = fit.covariate_effects(confidence=0.99).set_index(["trait", "level"])
    for key, truth in {
        ("Age", "None"): 0.03,
        ("Region", "A"): 0.8,
        ("Region", "C"): -0.8,
        ("Region", "Red"): 0,
    }.items():
        assert effects.loc[key, "low"] < truth < effects.loc[key, "high"]
    assert effects.loc[("Age", "None"), "low"] > 0
    assert effects.loc[("Region", "A"), "value"] == "South against North"
    assert share_errors(fit.utilities.where(Region="South"), people.where(Region="South")).max() < 0.03


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["Regio"]}, 'Did you mean "Region"'),
        ({"covariates": ["Region", "Area"]}, "say the same thing"),
        ({"covariates": ["Income"]}, "missing for 10 respondents"),
        ({"constraints": {"Price": "down"}}, '"decreasing"'),
        ({"constraints": {"Price": [105, 100, 110]}, "linear": ["Price"]}, "cannot follow"),
        ({"constraints": True, "interactions": [("Price", "Brand"), ("Price", "Colour")]}, "one other"),
    ],
)
def test_what_cannot_be_fitted_is_refused(options, message):
    traits = {"Region": ["N", "S"] * 10, "Area": ["x", "y"] * 10, "Income": [1.0, np.nan] * 10}
    with pytest.raises(cw.ConjointError, match=message):
        cw.fit_hb(with_traits(phone_answers(respondents=20), **traits), **options)


def test_weighting_up_a_scarce_group_brings_back_its_tastes():
    tastes = [{"Brand": [-1, 0, 1]}, {"Brand": [1, 0, -1]}]
    sample, population = (
        cw.simulate_respondents(PHONES, tastes, respondents=n) for n in ([400, 100], [100, 400])
    )
    frame = cw.simulate_answers(cw.make_design(PHONES, tasks=6, versions=20), sample).to_frame()
    answers = cw.read_answers(frame.assign(w=np.where(frame["segment"] == 1, 0.25, 4)), weight="w")
    for covariates in ([], ["segment"]):
        fit = cw.fit_hb(answers, covariates=covariates, draws=200)
        shares, truth = (
            cw.Market(fit, MARKET, confidence=0.99).shares(),
            cw.Market(population, MARKET).shares(),
        )
        assert truth["share"].between(shares["low"], shares["high"]).all()
        # The weighted logit of the same answers has the same sampling error, and no shrinkage.
        assert share_errors(fit, cw.fit_mnl(answers)).max() < 0.02
