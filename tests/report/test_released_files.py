"""What earlier releases saved opens whole, and gives the figures that it gave then."""

import json
import shutil
from pathlib import Path

import pytest
from specimens import FIGURES, STORED, bench_figures, digest

import conjoint_widgets as cw

pytestmark = pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")


@pytest.fixture(params=sorted(STORED.glob("[0-9]*")), ids=lambda folder: folder.name)
def expected(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))
    figures = json.loads(Path("figures.json").read_text(encoding="utf-8"))
    # Draws are in single precision, and processors round them differently.
    return {name: pytest.approx(own, rel=1e-5, abs=1e-5) for name, own in figures.items()}


def test_results_give_their_figures_and_can_be_saved_again(expected):
    things = cw.load("results.conjoint")
    cw.save(things, "again.conjoint")
    assert things.keys() == FIGURES.keys()
    for opened in (things, cw.load("again.conjoint")):
        for name, one in opened.items():
            assert digest(FIGURES[name](one, opened)) == expected[name], name
            assert repr(one)


def test_study_files_give_their_study_and_scenarios(expected):
    things = cw.load("results.conjoint")
    assert cw.read_study("structured.toml") == things["study"]
    assert digest([cw.read_scenarios(things["hb"], "study.toml").compare()]) == expected["scenarios"]


@pytest.mark.parametrize("file", ["workbench.conjoint", "study.toml"], ids=["saved", "autosaved"])
def test_a_workbench_comes_back_with_every_result_current(expected, file):
    bench = cw.Workbench(file)
    assert {name: panel.error for name, panel in bench.panels.items() if panel.error} == {}
    assert [name for name, panel in bench.panels.items() if panel.stale] == []
    assert bench_figures(bench) == expected["workbench"]
