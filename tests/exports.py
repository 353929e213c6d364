"""Simulated studies of every kind that the exported simulators must get right."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from studies import PHONES, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.core.coding import Coding
from conjoint_widgets.core.respondents import Respondents
from conjoint_widgets.core.utilities import known_utilities

PRODUCTS = {
    "Ours": {"Brand": "A", "Colour": "Red", "Price": 107.5},
    "Rival": {"Brand": "B", "Colour": "Blue", "Price": 105},
    "Budget": {"Brand": "C", "Colour": "Black", "Price": 100},
}
SCRIPT = "</script><script>alert(1)</script>"


def answered(design, respondents=60, worths=None):
    people = cw.simulate_respondents(design.study, worths, respondents=respondents, spread=0.3)
    return cw.simulate_answers(design, people)


def with_people(answers, weights=None, **traits):
    count = answers.n_respondents
    ids = np.array([f"panelist-{number}" for number in range(count)], dtype=object)
    people = replace(answers.respondents, ids=ids, traits=pd.DataFrame(traits))
    return replace(answers, respondents=people if weights is None else replace(people, weights=weights))


@cache
def people():
    rng = np.random.default_rng(1)
    countries, mails = rng.choice(["DE", "../x"], 150), [f"p{number}@example.org" for number in range(150)]
    return with_people(
        phone_answers(respondents=150), rng.uniform(0.5, 2, 150), Country=countries, Mail=mails
    )


@cache
def individual():
    costs = {"Colour": {"Red": 2}, "Price": {110: 1, 115: 3}}
    market = cw.Market(cw.fit_hb(people()), PRODUCTS, exponent=0.9, size=20_000, base_cost=80, costs=costs)
    return market.calibrate({"Ours": 0.3})


@cache
def classes():
    return cw.Market(cw.fit_latent_class(people(), segments=2), PRODUCTS)


@cache
def curves():
    levels = {"Brand": ["A", "B", "C"], "Memory": ["8 GB", "16 GB", "64 GB"], "Weight": [3, 1, 2]}
    study = cw.Study(levels | {"Price": ["$20", "$30", "$40", "$50"]}, price="Price", none=True)
    terms = {"log": ["Memory"], "linear": ["Weight"], "piecewise": {"Price": [35]}}
    fit = cw.fit_mnl(answered(random_design(study)), interactions=[("Brand", "Price")], **terms)
    products = {
        "Ours": {"Brand": "A", "Memory": 12, "Weight": 2, "Price": 33},
        "Rival": {"Brand": "B", "Memory": "64 GB", "Weight": None, "Price": "$50"},
        "Plain": {"Brand": None, "Memory": 8, "Weight": 1, "Price": 20},
    }
    return cw.Market(fit, products)


@cache
def known():
    """People whose part-worths another program found, in a study with a prohibition."""
    study = PHONES.replace(prohibit=[{"Brand": "A", "Price": 115}])
    worths = individual().utilities.part_worths.head(12)
    return cw.Market(cw.read_part_worths(pd.DataFrame(worths), study=study), PRODUCTS)


@cache
def tangled():
    """Brand C only ever comes in red, and nothing else does."""
    levels = random_design(PHONES).levels.copy()
    levels[..., 1] = np.where(levels[..., 0] == 2, 2, levels[..., 1] % 2)
    products = {"Ours": PRODUCTS["Ours"] | {"Colour": "Blue"}, "Red": PRODUCTS["Budget"] | {"Colour": "Red"}}
    return cw.Market(cw.fit_mnl(answered(cw.Design(PHONES, levels))), products)


@cache
def structured():
    study = cw.Study(
        {"Mode": ["Car", "Bus", "Train"], "Wait": ["5 min", "15 min"], "Price": ["Low", "Mid", "High"]},
        price="Price",
        only_with={"Wait": {"Mode": ["Bus", "Train"]}},
        conditional_prices=[
            {"Mode": ["Car", "Train"], "Price": [4, 6, 8]},
            {"Mode": "Bus", "Price": [2, 3, 4]},
        ],
    )
    rng = np.random.default_rng(0)
    levels = rng.integers([3, 2, 3], size=(50, 12, 3, 3))
    levels[..., 2] = study.price_table.at_tiers(levels)
    levels[~study.applies(levels)] = -1
    products = {
        "Drive": {"Mode": "Car", "Wait": None, "Price": 6},
        "Ride": {"Mode": "Bus", "Wait": 5, "Price": 3},
    }
    return cw.Market(
        cw.fit_mnl(answered(cw.Design(study, levels))), products, base_cost=1, costs={"Wait": {5: 1}}
    )


@cache
def sized():
    """Prices depend on an amount, so a size between two has a range between theirs."""
    study = cw.Study(
        {"Size": [1, 2, 4], "Price": ["Low", "Mid", "High"]},
        price="Price",
        conditional_prices=[
            {"Size": size, "Price": prices}
            for size, prices in [(1, [1, 2, 3]), (2, [3, 4, 5]), (4, [7, 8, 9])]
        ],
    )
    coding = Coding.of(study)
    utilities = known_utilities(coding, np.full((1, coding.n_parameters), -0.3), Respondents.plain([1]))
    return cw.Market(utilities, {"Ours": {"Size": 1.5, "Price": 3}, "Large": {"Size": 4, "Price": 8}})


@cache
def status_quo():
    """The present contract costs more than any new small one was shown at."""
    study = cw.Study(
        {"Size": ["Small", "Large"], "Price": ["Low", "Mid", "High"]},
        price="Price",
        conditional_prices=[{"Size": "Small", "Price": [2, 3, 4]}, {"Size": "Large", "Price": [4, 6, 8]}],
        status_quo={"Size": "Small", "Price": 6},
    )
    utilities = known_utilities(Coding.of(study), np.array([[0.3, -0.4, -0.2]]), Respondents.plain([1]))
    return cw.Market(utilities, {"Now": {"Size": "Small", "Price": 6}, "New": {"Size": "Large", "Price": 5}})


@cache
def centred_price():
    """One person who loses 1 for each unit of price, from 0 at the middle price of 2."""
    study = cw.Study({"Size": ["S", "L"], "Price": [1, 2, 3]}, price="Price", none=True)
    fit = cw.fit_mnl(answered(random_design(study), 10), linear=["Price"]).utilities
    utilities = replace(fit, coefficients=np.array([[0.5, -1.0, 0.25]]))
    return cw.Market(utilities, {"Ours": {"Size": "S", "Price": 3}, "Bare": {"Size": None, "Price": 1}})


@cache
def awkward_text():
    levels = {
        "=A1": ["=1+1", SCRIPT, "a*", "A*", "<r>x</r>", "{=2}", "http://example.org"],
        "<b>": ["~?", "@x"],
    }
    answers = with_people(answered(random_design(cw.Study(levels))), Country=["../x", SCRIPT] * 30)
    products = {"=2+2": {"=A1": "=1+1", "<b>": "~?"}, SCRIPT: {"=A1": SCRIPT, "<b>": "@x"}}
    return cw.Market(cw.fit_latent_class(answers, segments=2), products)
