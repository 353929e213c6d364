"""How often the logit's 95% intervals cover the truth, in simulated samples from one population.

    python tests/benchmarks/interval_coverage.py [REPLICATIONS] [BOOTSTRAP RESAMPLES]

Each sample has 200 respondents with 12 tasks of 3 products and None. The target is 93 to 97%.
"""

import sys

import numpy as np
import pandas as pd

import conjoint_widgets as cw

WORTHS = {
    "Brand": [0.6, -0.1, -0.5],
    "Colour": [0.2, 0.1, -0.3],
    "Price": [0.9, 0.3, -0.3, -0.9],
    "None": 0.2,
}
STUDY = cw.Study(
    {"Brand": ["A", "B", "C"], "Colour": ["Black", "Blue", "Red"], "Price": [100, 105, 110, 115]},
    price="Price",
    none=True,
)
COEFFICIENTS = np.array([*WORTHS["Brand"], *WORTHS["Colour"], -0.12, 0.2])
WILLINGNESS = np.array([1.1, 0.4, 0.5, 0.4]) / 0.12


def covered(fit, errors):
    willingness = cw.willingness_to_pay(fit, base={"Brand": "C", "Colour": "Red"}, errors=errors)
    tables = {
        "coefficient": (fit.table(errors=errors), COEFFICIENTS),
        "willingness": (willingness, WILLINGNESS),
    }
    return {
        (kind, row.attribute, row.level): row.low <= true <= row.high
        for kind, (table, truth) in tables.items()
        for row, true in zip(table.itertuples(), truth, strict=True)
    }


def main(replications=2000, resamples=0):
    design = cw.Design(STUDY, np.random.default_rng(0).integers(STUDY.level_counts, size=(50, 12, 3, 3)))
    people = cw.simulate_respondents(STUDY, WORTHS, respondents=200)
    results = {errors: [] for errors in ("robust", "classical", "bootstrap")[: 3 if resamples else 2]}
    for seed in range(replications):
        answers = cw.simulate_answers(design, people, seed=seed)
        fit = cw.fit_mnl(answers, linear=["Price"], bootstrap=resamples, seed=seed, progress=False)
        for errors, found in results.items():
            found.append(covered(fit, errors))
    table = pd.DataFrame({errors: pd.DataFrame(found).mean() for errors, found in results.items()})
    print(table.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
