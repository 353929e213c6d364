"""Seconds for each function, and for the report command, on fresh simulated studies of stated sizes.

    python tests/benchmarks/sizes.py [small] [usual] [large] [shelf] [--seed N]

Each size runs in its own process, after the smallest has loaded the compiled code.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
from cases import SIMULATED, load_case

import conjoint_widgets as cw


def functions(size, seed, folder):
    seconds = {}

    def timed(function, *arguments, **options):
        start = time.perf_counter()
        result = function(*arguments, **options)
        seconds[function.__name__] = time.perf_counter() - start
        return result

    shape, simulated = SIMULATED[size], load_case(size, seed)
    study = simulated.study
    simulated.to_frame().to_csv(folder / "answers.csv", index=False)
    design = timed(cw.make_design, study, tasks=shape["tasks"], alternatives=shape["alternatives"])
    timed(cw.judge_design, design)
    answers = timed(cw.read_answers, folder / "answers.csv")
    timed(cw.fit_mnl, answers)
    timed(cw.fit_latent_class, answers, segments=3)
    hb = timed(cw.fit_hb, answers)
    timed(cw.importance, hb)
    timed(cw.heterogeneity, hb)
    timed(hb.predict, answers)
    products = design.to_frame()[list(study.names)].head(10).rename(index=str).to_dict("index")
    timed(cw.Market(hb, products).shares)
    timed(cw.save, hb, folder / "fit.conjoint")
    return seconds | {"fit_hb converged": float(hb.converged)}


def measure(size, seed):
    warnings.simplefilter("ignore", cw.ConjointWarning)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        functions("small", seed, folder)
        figures = functions(size, seed, folder)
        figures["peak MB, functions"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        start = time.perf_counter()
        command = [Path(sys.executable).with_name("conjoint"), "report", "answers.csv"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return figures | {"conjoint report": time.perf_counter() - start}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", default=["small", "usual"], help=", ".join(SIMULATED))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print(
            pd.DataFrame(
                {size: pool.submit(measure, size, options.seed).result() for size in options.sizes}
            ).round(3)
        )
