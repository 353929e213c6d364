"""What each modelling feature costs an iteration of hierarchical Bayes, for each parameter.

    python tests/benchmarks/hb_features.py

The study is simulated: 500 respondents, 12 tasks of 3 products and None. Warm-up counts as iterations.
"""

import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

import conjoint_widgets as cw

LEVELS = {"Brand": list("ABCD"), "Size": ["S", "M", "L"], "Colour": list("wxyz"), "Price": [2, 3, 4, 5]}
TIERS = [{"Size": size, "Price": [2 + up, 3 + up, 4 + up]} for up, size in enumerate(LEVELS["Size"])]
FEATURES = {
    "plain": ({}, {}),
    "dual response": ({"none": "dual"}, {}),
    "constraints": ({}, {"constraints": True}),
    "covariates": ({}, {"covariates": ["Age", "Region"]}),
    "interaction": ({}, {"interactions": [("Brand", "Price")]}),
    "log price": ({}, {"log": ["Price"]}),
    "piecewise price": ({}, {"piecewise": {"Price": [3]}}),
    "alternative-specific": ({"only_with": {"Colour": {"Brand": ["A", "B"]}}}, {}),
    "status quo": ({"status_quo": {"Brand": "A", "Size": "S", "Colour": "w", "Price": 3}}, {}),
    "conditional prices": (
        {"attributes": LEVELS | {"Price": ["Low", "Mid", "High"]}, "conditional_prices": TIERS},
        {},
    ),
}


def microseconds(rules, options):
    study = cw.Study(**{"attributes": LEVELS, "price": "Price", "none": True, **rules})
    people = cw.simulate_respondents(study, respondents=500, spread=0.7)
    answers = cw.simulate_answers(cw.make_design(study, versions=20), people)
    rng = np.random.default_rng(0)
    traits = pd.DataFrame({"Age": rng.uniform(20, 70, 500), "Region": rng.choice(list("NESW"), 500)})
    answers = replace(answers, respondents=replace(answers.respondents, traits=traits))
    times = []
    for seed in range(3):
        start = time.perf_counter()
        fit = cw.fit_hb(answers, draws=300, seed=seed, **options)
        times.append(time.perf_counter() - start)
    return 1e6 * np.median(times) / (fit.iterations + 148) / fit.utilities.coding.n_parameters


if __name__ == "__main__":
    warnings.simplefilter("ignore", cw.ConjointWarning)
    costs = pd.Series({name: microseconds(*feature) for name, feature in FEATURES.items()})
    print(pd.DataFrame({"microseconds": costs, "times plain": costs / costs["plain"]}).round(2))
