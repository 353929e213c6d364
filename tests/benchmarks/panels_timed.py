"""How long the kernel takes over each panel's usual action, from the click to the drawn result.

Run it with the names of sizes, as in `python tests/benchmarks/panels_timed.py usual shelf`.
"""

import sys
import warnings
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

sys.path.insert(0, str(Path(__file__).parents[1]))

import ipywidgets as w
from cases import SIMULATED, load_case
from panels import controls, pick, put, visible
from studies import random_design

import conjoint_widgets as cw


def time_panels(design, answers, hb, *, clock=perf_counter) -> dict[str, float]:
    """Seconds by action. `hb` is a fit of `answers`, and `design` gives the size of the questionnaire.

    A study without a price has no price curve and no willingness to pay.
    """
    seconds = {}

    @contextmanager
    def timing(name):
        began = clock()
        yield
        seconds[name] = clock() - began
        assert not (errors := [panel.error for panel in bench.panels.values() if panel.error]), errors

    with TemporaryDirectory() as folder, chdir(folder):
        answers.to_frame().to_csv("answers.csv", index=False)
        with timing("open the workbench"):
            bench = cw.Workbench()
        # In a notebook these two wait until the user pauses, and then run in the background.
        bench._save_soon = bench.simulator.views._soon = lambda: None
        bench.study.value = answers.study
        sizes = dict(zip(("versions", "tasks", "alternatives"), design.levels.shape, strict=False))
        bench.design.form.values = sizes
        with timing("make a design"):
            bench.design.start().wait()
        with timing("load answers"):
            bench.answers.load({"file": "answers.csv"})
        with timing("logit"):
            bench.logit.start().wait()
        bench.segments.form.values = {"segments": 3}
        with timing("three segments"):
            bench.segments.start().wait()
        with timing("show a fit"):
            bench.hb.value = hb
        bench.quality.fit = hb
        with timing("quality"):
            bench.quality.start().wait()
        _results(bench.results, timing)
        _simulator(bench.simulator, timing)
        with timing("edit the study"):
            put(bench.study, "Attribute", "Renamed")
        with timing("autosave"):
            bench._save()
    return seconds


def _results(panel, timing):
    names = [name for name, _ in next(x for x in visible(panel) if isinstance(x, w.ToggleButtons)).options]
    for name in [*names[1:], names[0]]:  # the first is on show
        with timing(f"results: {name.lower()}"):
            pick(panel, name)


def _simulator(panel, timing):
    study = panel.value.study
    level = controls(panel, next(name for name in study.names if name != study.price), w.Dropdown)[0]
    with timing("simulator: change a level"):
        level.index = int(not level.index)
    panel.views._catch_up()
    for name in ["What if", *["Price curves"] * bool(study.price)]:
        pick(panel, "Compare scenarios")
        with timing(f"simulator: {name.lower()}"):
            pick(panel, name)


def priced(answers):
    """The same answers, with the last attribute as a price."""
    frame, name = answers.to_frame(), answers.study.names[-1]
    amounts = {level: 10 + 5 * at for at, level in enumerate(answers.study[name].levels)}
    return cw.read_answers(frame.assign(**{name: frame[name].astype(object).map(amounts)}), price=name)


def main(sizes):
    warnings.simplefilter("ignore", cw.ConjointWarning)
    for size in sizes:
        answers, shape = priced(load_case(size)), SIMULATED[size]
        design = random_design(
            answers.study, tasks=shape["tasks"], alternatives=shape["alternatives"], versions=300
        )
        for action, taken in time_panels(design, answers, cw.fit_hb(answers)).items():
            print(f"{size:6} {action:32} {taken:7.3f} s")


if __name__ == "__main__":
    main(sys.argv[1:] or ["small"])
