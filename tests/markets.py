"""Utilities made by hand, and a slow, plain simulator to check the fast one against."""

from dataclasses import replace

import numpy as np
import pandas as pd
from studies import PHONE_WORTHS, PHONES, random_design

import conjoint_widgets as cw
from conjoint_widgets.core.respondents import Respondents
from conjoint_widgets.core.utilities import known_utilities

PRODUCTS = {
    "Ours": {"Brand": "A", "Colour": "Red", "Price": 107.5},
    "Rival": {"Brand": "B", "Colour": "Blue", "Price": 105},
    "Budget": {"Brand": "C", "Colour": "Black", "Price": 100},
}


def known(coding, coefficients):
    coefficients = np.atleast_2d(np.array(coefficients, dtype=float))
    return known_utilities(coding, coefficients, Respondents.plain(range(len(coefficients))))


def posterior(people, *, draws=40, sd=0.4, seed=0):
    """Draws around known people, shaped like a hierarchical fit's, with unequal weights and a trait."""
    rng, count = np.random.default_rng(seed), len(people.coefficients)
    drawn = people.coefficients + sd * rng.standard_normal((draws, *people.coefficients.shape))
    traits = pd.DataFrame({"Country": np.where(np.arange(count) % 3, "DE", "FR")})
    return replace(
        people,
        draws=drawn.astype(np.float32),
        weight_draws=rng.exponential(size=(draws, count)),
        posterior=True,
        respondents=Respondents(people.respondents.ids, traits, rng.uniform(0.5, 2, count)),
    )


def phone_people(respondents=60, spread=0.6):
    return cw.simulate_respondents(PHONES, PHONE_WORTHS, respondents=respondents, spread=spread)


def linear_phones(slope=-0.1):
    """One person. Brands are worth 0.6, -0.1 and -0.5, colours 0.2, 0.1 and -0.3, and None 0.2."""
    return known(cw.Coding.of(PHONES, linear=["Price"]), [0.6, -0.1, 0.2, 0.1, slope, 0.2])


def rows(utilities, products):
    coding = utilities.coding
    return np.array(
        [*map(coding.product, products.values()), *([coding.none_row] if coding.study.none else [])]
    )


def softmax(utility, keep=None):
    weights = np.exp(utility - utility.max(axis=-1, keepdims=True))
    if keep:
        weights = weights * (utility >= np.sort(utility, axis=-1)[..., [-keep]])
    return weights / weights.sum(axis=-1, keepdims=True)


def plain_shares(utilities, products, keep=None):
    x = rows(utilities, products)
    return utilities.average(lambda draws: softmax(draws @ x.T, keep))


def covered(fit_sample, people, replications):
    """How often 95% intervals hold the truth in a population: for shares, and for a scenario's differences.

    fit_sample: from a seed to the fit of a fresh sample.
    """
    change = {"Ours": {"Colour": "Blue", "Price": 112}}
    world = cw.Market(people, PRODUCTS)
    truths = world.shares()["share"], world.compare(world.change(change))["difference"]
    hits = []
    for seed in range(replications):
        market = cw.Market(fit_sample(seed), PRODUCTS)
        tables = market.shares(), market.compare(market.change(change))
        hits.append(
            [truth.between(t["low"], t["high"]).mean() for truth, t in zip(truths, tables, strict=True)]
        )
    return np.mean(hits, axis=0)


def sample(people, size, seed):
    chosen = np.random.default_rng(seed).integers(len(people.coefficients), size=size)
    return known(people.coding, people.coefficients[chosen])


def surveyed(people, size, seed, tasks=12):
    return cw.simulate_answers(
        random_design(PHONES, tasks=tasks, seed=seed), sample(people, size, seed), seed=seed
    )
