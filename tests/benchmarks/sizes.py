"""Seconds and peak memory of every feature, through each interface, on fresh simulated studies.

    python tests/benchmarks/sizes.py [small] [usual] [large] [shelf] [--seed N] [--peers]

Functions, widgets and each command run in processes of their own, with the code compiled. Memory is that of
the whole process, with a command's kernel, sampled as it runs. --peers goes on to the other benchmarks.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import psutil
from cases import SIMULATED, load_case
from peers import CONJOINT
lazy from panels_timed import priced, time_panels

import conjoint_widgets as cw
lazy from conjoint_widgets.report.rendering import CACHE

QUICK = ("small", "usual")  # the sizes at which fits and simulations take seconds
OTHERS = ("hb", "scaling", "design", "logit", "segments", "market", "reading", "reports", "browser")
_SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def metered(process, work, *, family=False):
    """What `work` returns, the seconds that it takes, and the process's peak megabytes meanwhile."""

    def timed():
        start = time.perf_counter()
        return work(), time.perf_counter() - start

    with ThreadPoolExecutor(1) as pool:
        running, peak = pool.submit(timed), 0
        while True:
            with suppress(psutil.Error):  # a process can end as it is looked at
                members = [process, *process.children(recursive=True)] if family else [process]
                peak = max(peak, sum(member.memory_info().rss for member in members))
            if wait([running], 0.1 if family else 0.02).done:
                return *running.result(), peak / 1e6


def functions(size, seed, folder):
    rows = {}

    def timed(name, function, *arguments, **options):
        result, *rows[name] = metered(psutil.Process(), lambda: function(*arguments, **options))
        return result

    shape = {name: SIMULATED[size][name] for name in ("tasks", "alternatives")}
    priced(load_case(size, seed)).to_frame().to_csv(folder / "answers.csv", index=False)
    answers = timed("read_answers", cw.read_answers, folder / "answers.csv", price=_price(size))
    study = answers.study
    cw.write_study(study, folder / "design.toml", design=shape)
    cw.write_study(study, folder / "answers.toml", answers={"file": "answers.csv"})
    design = timed("make_design", cw.make_design, study, **shape)
    timed("judge_design", cw.judge_design, design)
    if size in QUICK:
        timed("simulate_power", cw.simulate_power, design)
    timed("fit_mnl", cw.fit_mnl, answers)
    timed("fit_mnl, 200 resamples", cw.fit_mnl, answers, bootstrap=200)
    timed("fit_latent_class, 3 segments", cw.fit_latent_class, answers, segments=3)
    hb = timed("fit_hb", cw.fit_hb, answers)
    assert hb.converged
    rows["fit_hb, an iteration"] = rows["fit_hb"][0] / hb.likelihood_ratio_index.shape[1], rows["fit_hb"][1]
    cw.Project(folder / "answers.toml", cache=folder / CACHE).keep_hb(hb)
    if size in QUICK:
        timed("validate", cw.validate, answers)
    timed("check_quality", cw.check_quality, answers, hb)
    timed("predict", hb.predict, answers)
    for summary in (cw.importance, cw.heterogeneity, cw.willingness_to_pay):
        timed(summary.__name__, summary, hb)
    products = design.to_frame()[list(study.names)].head(10).rename(index=str).to_dict("index")
    market = cw.Market(hb, products)
    timed("shares", market.shares)
    timed("revenue_curve", market.revenue_curve, "0")
    timed("write_simulator", cw.write_simulator, market, folder / "simulator.html")
    timed("write_workbook", cw.write_workbook, market, folder / "simulator.xlsx")
    timed("save", cw.save, (design, answers, hb), folder / "all.conjoint")
    timed("load", cw.load, folder / "all.conjoint")
    return rows


def widgets(size, seed, folder):
    seconds, _, peak = metered(psutil.Process(), lambda: time_panels(*cw.load(folder / "all.conjoint")))
    return {name: (taken, peak) for name, taken in seconds.items()}


def commands(size, folder):
    def run(*arguments):
        with psutil.Popen([*CONJOINT, *arguments], cwd=folder, **_SILENT) as process:
            failed, *figures = metered(process, process.wait, family=True)
        assert not failed
        return figures

    report = "report", "answers.toml", "--template", "analysis"
    rows = {"conjoint design": run("design", "design.toml"), "conjoint report, after fit_hb": run(*report)}
    if size in QUICK:
        rows["conjoint report"] = run(*report, "--no-cache")
        rows["conjoint report, the whole study"] = run("report", "answers.toml", "--no-cache")
    return rows


def _price(size):
    return f"Attribute {len(SIMULATED[size]['level_counts'])}"


def _warmed(interface, size, seed, folder):
    warnings.simplefilter("ignore", cw.ConjointWarning)
    (folder / "small").mkdir(exist_ok=True)
    interface("small", seed + 1, folder / "small")
    return interface(size, seed, folder)


def measure(size, seed):
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        rows = {
            interface.__name__: pool.submit(_warmed, interface, size, seed, Path(name)).result()
            for interface in (functions, widgets)
        }
        rows["commands"] = commands(size, name)
    parts = {name: pd.DataFrame(part, index=["seconds", "MB"]).T for name, part in rows.items()}
    return pd.concat(parts).round({"seconds": 3, "MB": 0})


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", default=list(SIMULATED))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    for size in options.sizes:
        print(f"{size}\n{measure(size, options.seed).to_string()}\n", flush=True)
    for name in OTHERS if options.peers else ():
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
