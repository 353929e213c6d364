"""Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018).

The truth is drawn from the prior by plain code that shares nothing with the sampler. If the sampler is right,
the truth's rank among the posterior draws is uniform.
"""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.stats import chisquare, invwishart
from studies import random_design

import conjoint_widgets as cw

STUDY = cw.Study({"Brand": ["A", "B", "C"], "Price": [1, 2, 3]}, price="Price")
PEOPLE, DRAWS, BINS = 16, 19, 10
VARIANTS = {
    "plain": {},
    "covariates": {"covariates": ["Group"]},
    "constraints": {"constraints": True},
    "both": {"covariates": ["Group"], "constraints": True},
}


def ranks(seed, covariates=(), constraints=False):
    """The rank of each of one simulated study's true figures."""
    rng = np.random.default_rng(seed)
    group = np.arange(PEOPLE) % 2
    scales = rng.gamma(0.5, 25, 3)[[0, 0, 1, 2] if constraints else [0, 0, 1, 1]]
    covariance = invwishart.rvs(2 + 4 - 1, 4 * np.diag(scales), random_state=rng)
    mean, shift = rng.normal(0, 5, 4), rng.normal(0, 5, 4) * bool(covariates)
    free = rng.multivariate_normal(mean, covariance, PEOPLE) + np.outer(2 * group - 1, shift)
    brand, price = free[:, :2] @ helmert(3), free[:, 2:] @ helmert(3)
    if constraints:
        price = np.cumsum(np.column_stack([np.zeros(PEOPLE), np.logaddexp(0, 2 * free[:, 2:]) / 2]), axis=1)[
            :, ::-1
        ]
        price -= price.mean(axis=1, keepdims=True)
    worths = [{"Brand": b, "Price": p} for b, p in zip(brand, price, strict=True)]
    people = cw.simulate_respondents(STUDY, worths, respondents=PEOPLE)
    answers = cw.simulate_answers(
        random_design(STUDY, tasks=5, versions=PEOPLE, seed=seed), people, seed=seed
    )
    answers = replace(
        answers, respondents=replace(answers.respondents, traits=pd.DataFrame({"Group": group}))
    )
    with warnings.catch_warnings(action="ignore", category=cw.ConjointWarning):
        fit = cw.fit_hb(
            answers, covariates=covariates, constraints=constraints, draws=400, chains=1, seed=seed
        )

    row, population, own = helmert(3)[:, 0], fit.population[0], fit.utilities.draws
    spread = np.sqrt(row @ covariance[:2, :2] @ row + (row @ shift[:2]) ** 2)
    figures = {
        "mean of Brand A": (population[:, 0, 0], row @ mean[:2]),
        "sd of Brand A": (population[:, 1, 0], spread),
        "one person's Brand A": (own[:, 0, 0], brand[0, 0]),
        "one person's Price 1": (own[:, 1, 2], price[1, 0]),
        "sample mean of Price 2": (own[:, :, 3].mean(axis=1), price[:, 1].mean()),
    }
    if covariates:
        figures["effect on Brand A"] = (fit.covariate_draws[:, 0, 0], 2 * row @ shift[:2])
    picks = np.linspace(0, 399, DRAWS).astype(int)
    # Gaps that the softplus takes to zero are ties in single precision, and are broken at random.
    jitter = rng.normal(0, 1e-4, DRAWS + 1)
    return {
        name: int((draws[picks] + jitter[1:] < truth + jitter[0]).sum())
        for name, (draws, truth) in figures.items()
    }


def uniformity(variant, replications):
    """For each figure, the p-value of a test that its ranks are uniform."""
    found = pd.DataFrame([ranks(seed, **VARIANTS[variant]) for seed in range(replications)])
    return found.apply(
        lambda column: chisquare(np.bincount(column * BINS // (DRAWS + 1), minlength=BINS)).pvalue
    )
