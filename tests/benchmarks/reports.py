"""What a report adds to its fits, and how a batch scales from one core to two.

    python tests/benchmarks/reports.py [overhead] [batch]

With its fits in the cache, all of a report's time is what it adds. It is set against an empty notebook's trip
through the commands papermill and nbconvert. Every time is that of whole processes. The batch needs Linux.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import nbformat

import conjoint_widgets as cw
from conjoint_widgets.report.inputs import EXAMPLE

sys.path.insert(0, str(Path(__file__).parents[1]))
from studies import phone_answers

CONJOINT = [sys.executable, "-c", "from conjoint_widgets.cli import main; raise SystemExit(main())"]
EMPTY = [
    [sys.executable, "-m", "papermill", "empty.ipynb", "out.ipynb", "-k", "python3", "-l", "python"],
    [sys.executable, "-m", "nbconvert", "--to", "html", "out.ipynb"],
]
STUDIES = 20


def seconds(*commands, cores=None):
    pin = cores and partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
    began = time.perf_counter()
    for command in commands:
        subprocess.run(command, check=True, capture_output=True, preexec_fn=pin)
    return time.perf_counter() - began


def overhead(repeats=3):
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("pass")]), "empty.ipynb")
    cw.Project().answers.to_frame().to_csv("answers.csv", index=False)
    Path("study.toml").write_text(EXAMPLE.read_text("utf-8") + '[answers]\nfile = "answers.csv"\n', "utf-8")
    print(f"{'Source':14}{'first run':>10}{'fits cached':>13}{'empty trip':>12}{'ratio':>7}   (at most 4)")
    for source in ("answers.csv", "study.toml"):
        report = [*CONJOINT, "report", source, "-o", f"{source}-out/report.html"]
        first = seconds(report)
        added, empty = map(
            min, zip(*((seconds(report), seconds(*EMPTY)) for _ in range(repeats)), strict=True)
        )
        print(f"{source:14}{first:9.1f}s{added:12.1f}s{empty:11.1f}s{added / empty:7.1f}")


def batch():
    sources = [f"study-{seed}.csv" for seed in range(STUDIES)]
    for seed, source in enumerate(sources):
        phone_answers(seed=seed).to_frame().to_csv(source, index=False)
    seconds([*CONJOINT, "report", sources[0]])  # compiles whatever is not yet compiled
    one, two = (seconds([*CONJOINT, "batch", *sources, "-o", f"on-{n}"], cores=n) for n in (1, 2))
    again = seconds([*CONJOINT, "batch", *sources, "-o", "on-2"])
    print(
        f"{STUDIES} studies: {one:.0f} s on one core, {two:.0f} s on two, or {two / one:.0%} (at most 60%)."
    )
    print(f"A rerun with nothing to do: {again:.1f} s.")


if __name__ == "__main__":
    home = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or ("overhead", "batch"):
            {"overhead": overhead, "batch": batch}[name]()
        os.chdir(home)
