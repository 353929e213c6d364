"""Design quality and speed: the outside targets, a race with choicedesign, and growth with size.

    python tests/benchmarks/design.py [targets] [peer] [scale]

The cases are in ../shared/data/design_cases.json. choicedesign needs Python 3.12, so it is installed into
a Python from conda-forge, for which micromamba, mamba or conda must be on PATH. Times leave out
compilation. CPU seconds are summed over all cores.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from peers import HOME

import conjoint_widgets as cw

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
import design_cases  # noqa: E402
from studies import numbered_study  # noqa: E402

SEEDS = range(1, 6)


def timed(function, *arguments, **options):
    wall, cpu = perf_counter(), process_time()
    result = function(*arguments, **options)
    return result, perf_counter() - wall, process_time() - cpu


def targets(cases):
    print(f"{'case':24}{'target':>9}{'worst of 5':>12}{'met':>5}{'cpu s':>8}{'target s':>10}{'wall s':>8}")
    for name, case in cases.items():
        found, walls, cpus = zip(*(timed(design_cases.solve, case, seed) for seed in SEEDS), strict=True)
        met = sum(design_cases.is_valid(case, one) and design_cases.meets(case, one) for one in found)
        scores, target = [design_cases.score(case, one) for one in found], case["target_at_most"][0]
        for key in (key for key in target if key != "cpu_s"):
            print(
                f"{'  ' + key if key == 'version_worst' else name:24}{target[key]:9g}"
                f"{max(score[key] for score in scores):12.6f}{met:5}{np.median(cpus):8.2f}"
                f"{target['cpu_s']:10g}{np.median(walls):8.2f}"
            )


def peer_python():
    prefix = HOME / "choicedesign"
    python = prefix / ("python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
        if conda is None:
            sys.exit("Put micromamba, mamba or conda on PATH.")
        subprocess.run(
            [conda, "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "python=3.12", "pip"], check=True
        )
    subprocess.run(
        [python, "-m", "pip", "install", "--quiet", "choicedesign==1.1.0"], check=True, capture_output=True
    )
    return python


def seconds_to_pass(case, d_error, seed):
    """CPU seconds from the study to a finished and checked design that is at least as good."""
    began = process_time()
    study, options = design_cases.request(case)
    for record in cw.design_job(study, seed=seed, **options):
        if record.figures["d_error"].min(initial=np.inf) <= d_error * (1 + 1e-9):
            levels, seconds = record.result().levels, process_time() - began
            assert design_cases.score(case, levels)["d_error"] <= d_error * (1 + 1e-9)
            return seconds
    return np.inf


def peer(cases):
    python, alone = peer_python(), os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    print(
        f"{'case':24}{'its D-error':>12}{'its cpu s':>11}{'ours, median':>14}{'slowest of 5':>14}{'ratio':>8}"
    )
    for name, case in cases.items():
        if case.get("versions") == 1:
            request = json.dumps(case | {"seed": 1}).encode()
            theirs = json.loads(
                subprocess.check_output([python, HERE / "design_peer.py"], input=request, env=alone)
            )
            error = design_cases.score(case, np.array(theirs["levels"]))["d_error"]
            ours = [seconds_to_pass(case, error, seed) for seed in SEEDS]
            print(
                f"{name:24}{error:12.6f}{theirs['seconds']:11.2f}{np.median(ours):14.4f}{max(ours):14.4f}"
                f"{theirs['seconds'] / max(ours):8.0f}"
            )


def scale(_):
    usual, wide = numbered_study([6, 5, 4, 4, 3, 3, 2]), numbered_study([10] * 20)
    print(f"{'study':24}{'versions':>9}{'wall s':>8}{'cpu s':>8}{'efficiency':>12}")
    for name, study, alternatives, versions in [
        ("7 attributes", usual, 4, 300),
        ("7 attributes", usual, 4, 3000),
        ("20 of 10 levels", wide, 4, 300),
        ("shelf of 30", numbered_study([72, 10]), 30, 300),
    ]:
        design, wall, cpu = timed(cw.make_design, study, alternatives=alternatives, versions=versions)
        print(f"{name:24}{versions:9,}{wall:8.2f}{cpu:8.2f}{cw.judge_design(design).efficiency:12.4f}")


if __name__ == "__main__":
    cw.make_design(numbered_study([3, 3]), versions=2)
    cw.orthogonal_array([3, 2], runs=6)
    for part in (targets, peer, scale):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part(design_cases.load(HERE.parents[2] / "shared"))
            print()
