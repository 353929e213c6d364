"""Effective draws per second of hierarchical Bayes, beside bayesm.

    python tests/benchmarks/hb.py [camera] [cruise] [usual] [--iterations 100000]

The measure is the smallest bulk effective sample size over every level's population mean and sd, over the
wall time of the whole fit, with compiled code cached. Each side runs two chains at once under the `fixed`
prior. bayesm is installed from conda-forge.
"""

import argparse
import resource
import subprocess
import sys
import time

import numpy as np
from bayesm_peer import run_bayesm
from cases import load_case

import conjoint_widgets as cw
from conjoint_widgets.algorithms.convergence import r_hat_and_ess
from conjoint_widgets.fit.problem import prepare


def ours(answers, prior):
    rates = []
    for seed in range(5):
        start = time.perf_counter()
        fit = cw.fit_hb(answers, prior=prior, seed=seed)
        seconds = time.perf_counter() - start
        rates.append((fit.ess.min() / seconds, fit.ess.min(), seconds))
    return sorted(rates)[len(rates) // 2]


def bayesm(answers, iterations):
    problem = prepare(answers, cw.Coding.of(answers.study))
    x = problem.coding.encode(answers.levels, answers.is_none) @ problem.basis
    seconds, means, covariances, _ = run_bayesm(answers, x, iterations=iterations, fixed_prior=True)
    rows = problem.confounding.part_worth_rows(problem.coding)[1] @ problem.basis
    draws = np.concatenate([means @ rows.T, np.sqrt((rows @ covariances * rows).sum(axis=-1))], axis=-1)
    ess = r_hat_and_ess(draws)[1].min()
    return ess / seconds, ess, seconds


def peak_megabytes(case):
    """Of a fresh process that reads the answers and fits them."""
    return float(
        subprocess.run([sys.executable, __file__, "--memory", case], capture_output=True, check=True).stdout
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=["camera"])
    parser.add_argument("--iterations", type=int, default=100_000, help="of each bayesm chain")
    parser.add_argument("--memory", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for case in options.cases:
        answers = load_case(case)
        cw.fit_hb(answers, prior="fixed")
        if options.memory:
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
            return
        print(f"{case}: peak memory {peak_megabytes(case):.0f} MB")
        rows = {"bayesm": bayesm(answers, options.iterations)}
        rows |= {f"ours, {prior}": ours(answers, prior) for prior in ("fixed", "learned")}
        for name, (rate, ess, seconds) in rows.items():
            ratio = rate / rows["bayesm"][0]
            print(f"  {name:14} {ess:6.0f} in {seconds:6.1f} s = {rate:7.2f} a second, ratio {ratio:.0f}")


if __name__ == "__main__":
    main()
