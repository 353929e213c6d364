"""Effective draws per second of hierarchical Bayes, beside bayesm and NumPyro.

    python tests/benchmarks/hb.py [camera] [cruise] [usual] [--iterations 100000] [--nuts 400 600]

The measure is the smallest bulk effective sample size over every level's population mean and sd, over the
wall time of the whole fit, with compiled code cached. Each side runs two chains at once. bayesm has our
`fixed` prior and comes from conda-forge, and NumPyro from PyPI.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from bayesm_peer import run_bayesm
from cases import load_case
from peers import ONE_THREAD, pip_peer

import conjoint_widgets as cw
from conjoint_widgets.algorithms.convergence import r_hat_and_ess
from conjoint_widgets.fit.problem import prepare


def ours(answers, prior):
    """The effective draws and seconds of the median of five seeds."""
    runs = []
    for seed in range(5):
        start = time.perf_counter()
        fit = cw.fit_hb(answers, prior=prior, seed=seed)
        runs.append((fit.ess.min(), time.perf_counter() - start))
    return sorted(runs, key=lambda run: run[0] / run[1])[2]


def run_numpyro(answers, x, lengths):
    python, script = pip_peer("numpyro"), Path(__file__).with_name("numpyro_peer.py")
    people, size = answers.n_respondents, answers.task_sizes[0]
    with tempfile.TemporaryDirectory() as name:
        source, *targets = (Path(name) / f"{file}.npz" for file in ("answers", "1", "2"))
        picks = (answers.chosen - answers.task_starts[:-1]).reshape(people, -1)
        np.savez(source, x=x.reshape(people, -1, size, x.shape[1]), y=picks)
        runs = [
            subprocess.Popen([python, script, source, target, target.stem, *lengths], env=ONE_THREAD)
            for target in targets
        ]
        if any(run.wait() for run in runs):
            raise RuntimeError("NumPyro failed.")
        chains = [dict(np.load(target)) for target in targets]
    seconds, means, covariances = (np.array([chain[key] for chain in chains]) for key in chains[0])
    return seconds.max(), means, covariances


def compare(case, options):
    answers = load_case(case)
    problem = prepare(answers, cw.Coding.of(answers.study))
    x = problem.coding.encode(answers.levels, answers.is_none) @ problem.basis
    rows = problem.confounding.part_worth_rows(problem.coding)[1] @ problem.basis

    def judged(seconds, means, covariances, *_):
        draws = np.concatenate([means @ rows.T, np.sqrt((rows @ covariances * rows).sum(axis=-1))], axis=-1)
        return r_hat_and_ess(draws)[1].min(), seconds

    cw.fit_hb(answers)
    runs = {
        "bayesm": judged(*run_bayesm(answers, x, iterations=options.iterations, fixed_prior=True)),
        "NumPyro": judged(*run_numpyro(answers, x, options.nuts)),
        **{f"ours, {prior}": ours(answers, prior) for prior in ("fixed", "learned")},
    }
    rates = {name: ess / seconds for name, (ess, seconds) in runs.items()}
    print(f"{case:16}{'draws':>6}{'seconds':>9}{'a second':>10}{'x bayesm':>10}{'x NumPyro':>11}")
    for name, (ess, seconds) in runs.items():
        ratios = f"{rates[name] / rates['bayesm']:10.1f}{rates[name] / rates['NumPyro']:11.1f}"
        print(f"  {name:14}{ess:6.0f}{seconds:9.1f}{rates[name]:10.3f}{ratios}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=["camera", "cruise", "usual"])
    parser.add_argument("--iterations", type=int, default=100_000, help="of each bayesm chain")
    parser.add_argument("--nuts", nargs=2, default=["400", "600"], help="NumPyro's warm-up and draws")
    options = parser.parse_args()
    for case in options.cases:
        compare(case, options)
