"""Held-out log-likelihood of hierarchical Bayes under its defaults, beside bayesm under its own.

    python tests/benchmarks/prediction.py [camera] [cruise] [solar] [electricity] [--iterations 10000]

Each study is fitted twice: to all but three random tasks of each respondent, and to a random half, where the
prior matters more. Both programs get the same tasks and model matrix (orthonormal contrasts), and predict the
other tasks by averaging probabilities over 400 draws of each respondent. The standard error is that of the
difference, paired by respondent. bayesm runs two chains, drops the first fifth of each, and is installed from
conda-forge.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from bayesm_peer import run_bayesm
from cases import load_case
from scipy.stats import sem

import conjoint_widgets as cw
from conjoint_widgets.fit.base import probabilities
from conjoint_widgets.fit.problem import fitted_tasks, prepare

SPLITS = {"all but 3": lambda tasks: 3, "half": lambda tasks: tasks // 2}


def held_out(answers, how_many):
    person = answers.task_respondent
    order = pd.Series(np.random.default_rng(0).random(len(person))).groupby(person).rank().to_numpy()
    return order <= how_many(np.bincount(person)[person])


def compare(fitted, held, iterations):
    fit = cw.fit_hb(fitted)
    problem = prepare(fitted, fit.utilities.coding)
    x = problem.coding.encode(fitted.levels, fitted.is_none) @ problem.basis
    draws = run_bayesm(fitted, x, iterations=iterations, fixed_prior=False)[3] @ problem.basis.T
    ours, theirs = (
        np.bincount(held.task_respondent, np.log(probabilities(utilities, held)[held.chosen]))
        for utilities in (fit.utilities, replace(fit.utilities, draws=draws))
    )
    return ours.sum(), theirs.sum(), sem(ours - theirs) * len(ours), fit.converged


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=["camera", "cruise", "solar", "electricity"])
    parser.add_argument("--iterations", type=int, default=10_000, help="of each bayesm chain")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cw.ConjointWarning)
    print(f"Held-out log-likelihood; bayesm with two chains of {options.iterations:,} iterations")
    print("study       fitted to  held out      ours    bayesm  difference     se  in se")
    for case in options.cases:
        answers = fitted_tasks(load_case(case))
        for split, how_many in SPLITS.items():
            held = held_out(answers, how_many)
            ours, theirs, error, converged = compare(
                answers.select_tasks(~held), answers.select_tasks(held), options.iterations
            )
            print(
                f"{case:11} {split:10} {held.sum():8,} {ours:9.1f} {theirs:9.1f} {ours - theirs:+11.1f}"
                f" {error:6.1f} {(ours - theirs) / error:+6.1f}{'' if converged else '  not converged'}",
                flush=True,
            )


if __name__ == "__main__":
    main()
