"""What a report adds to its fits, and how a batch scales to two cores.

    python tests/benchmarks/reports.py [overhead] [batch]

With its fits in the cache, all of a report's time is what it adds. It is set against an empty notebook's trip
through papermill and nbconvert: by their commands, and by their functions in a process that has already made
the trip. The batch needs Linux.
"""

import compileall
import gc
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from timeit import timeit

import nbformat
import pandas as pd
import papermill
from nbconvert import HTMLExporter
from peers import CONJOINT

import conjoint_widgets as cw
from conjoint_widgets.report.inputs import EXAMPLE

sys.path.insert(0, str(Path(__file__).parents[1]))
from studies import phone_answers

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


def empty_trip():
    notebook = papermill.execute_notebook(
        "empty.ipynb",
        None,
        kernel_name="python3",
        language="python",
        progress_bar=False,
        extra_arguments=["--log-level=ERROR"],
    )
    HTMLExporter().from_notebook_node(notebook)


def overhead(repeats=5):
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("pass")]), "empty.ipynb")
    cw.Project().answers.to_frame().to_csv("answers.csv", index=False)
    Path("study.toml").write_text(EXAMPLE.read_text("utf-8") + '[answers]\nfile = "answers.csv"\n', "utf-8")
    runs = {"empty trip, commands": partial(seconds, *EMPTY), "empty trip, functions": empty_trip}
    for source in ("answers.csv", "study.toml"):
        page = f"{source}-out/report.html"
        runs[f"conjoint report {source}"] = partial(seconds, [*CONJOINT, "report", source, "-o", page])
        runs[f"cw.render({source})"] = partial(cw.render, source, page, progress=False)
    times = [
        {name: timeit(run, gc.enable, number=1) for name, run in runs.items()} for _ in range(repeats + 1)
    ]
    table = pd.DataFrame(times[1:]).median().to_frame("seconds")  # the first round fits, and warms up
    for way in ("commands", "functions"):
        table[f"over the {way}"] = table["seconds"] / table["seconds"][f"empty trip, {way}"]
    print(table.round(2), "The ratios must be at most 4.", sep="\n")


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
    compileall.compile_dir(Path(cw.__file__).parent, quiet=1)  # as pip does, even where Python keeps none
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    home = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or ("overhead", "batch"):
            {"overhead": overhead, "batch": batch}[name]()
        os.chdir(home)
