"""How time changes with the number of respondents and of cores, and what compiling costs.

python tests/benchmarks/scaling.py [respondents] [cores] [compiling]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from cases import SIMULATED, load_case, simulated_answers
from peers import CONJOINT

import conjoint_widgets as cw


def respondents():
    """Time for each iteration after the warm-up, on the usual study's design."""
    each = {}
    for count in (1000, 10_000):
        job = cw.hb_job(simulated_answers(**SIMULATED["usual"] | {"respondents": count}), draws=250)
        marks = [(time.perf_counter(), step.done) for step in job if step.stage == "Sampling"]
        (began, first), (ended, last) = marks[0], marks[-2]
        each[count] = (ended - began) / (last - first)
        print(f"{count:,} respondents: {1000 * each[count]:.1f} ms an iteration")
    print(f"That is {each[10_000] / each[1000]:.1f} times as long (at most 12).")


def _jobs():
    usual, many = load_case("usual"), simulated_answers(**SIMULATED["usual"] | {"respondents": 10_000})
    return {
        "HB": lambda: cw.fit_hb(usual),
        "segments": lambda: cw.fit_latent_class(usual, segments=3),
        "design": lambda: cw.make_design(usual.study, tasks=12, alternatives=4),
        "bootstrap": lambda: cw.fit_mnl(usual, bootstrap=1000),
        "one HB chain, 10,000 respondents": lambda: list(cw.hb_job(many, chains=1, draws=50)),
    }


def cores():
    """The best of three runs on the usual study, in a process held to one core and to two. Needs Linux."""
    times = []
    for count in (1, 2):
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))
        command = ["taskset", "-c", allowed, sys.executable, __file__, "timed"]
        lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
        times.append({name: float(seconds) for name, seconds in (line.split("\t") for line in lines)})
    for name, one in times[0].items():
        print(f"{name}: {one:.2f} s on one core, {times[1][name]:.2f} s on two, {one / times[1][name]:.2f}x")


def timed():
    for name, job in _jobs().items():
        seconds = []
        while len(seconds) < 3 and sum(seconds) < 20:
            start = time.perf_counter()
            job()
            seconds.append(time.perf_counter() - start)
        print(f"{name}\t{min(seconds)}")


def compiling():
    """`conjoint report` twice with nothing compiled, then twice on a study of another shape."""
    other = simulated_answers([2, 7, 4, 3], respondents=150, tasks=9, alternatives=5, none=True).to_frame()
    other["Price"] = np.random.default_rng(0).uniform(5, 20, len(other)).round(2)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        caches = {"NUMBA_CACHE_DIR": str(folder / "numba"), "MPLCONFIGDIR": str(folder / "fonts")}
        for label, frame in (("First report", load_case("small").to_frame()), ("New shape", other)):
            frame.to_csv(folder / "answers.csv", index=False)
            seconds = []
            for _ in range(2):
                start = time.perf_counter()
                command = [*CONJOINT, "report", "answers.csv", "--no-cache"]
                subprocess.run(command, cwd=folder, env=os.environ | caches, check=True, capture_output=True)
                seconds.append(time.perf_counter() - start)
            print(
                f"{label}: {seconds[0]:.1f} s, then {seconds[1]:.1f} s: {seconds[0] - seconds[1]:.1f} s more"
            )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("respondents", "cores", "compiling"):
        {"respondents": respondents, "cores": cores, "timed": timed, "compiling": compiling}[part]()
