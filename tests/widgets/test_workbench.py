import zipfile
from pathlib import Path

import ipywidgets as w
import numpy as np
import pandas as pd
import pytest
from panels import click, pick, put, run_code, text, visible
from studies import PHONES, phone_answers

import conjoint_widgets as cw
from conjoint_widgets.report.design_files import project_design
from conjoint_widgets.report.inputs import EXAMPLE
from conjoint_widgets.report.notebooks import TEMPLATES
from conjoint_widgets.widgets import report
from conjoint_widgets.widgets.lab import write_notebook

pytestmark = pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")
LEVELS = "Levels, one on a line"


@pytest.fixture
def bench():
    bench = cw.Workbench()
    bench.study.value = PHONES
    put(bench.design, "Versions", 4)
    bench.design.start().wait()
    put(bench.answers.people.row(), "Respondents", 40)
    bench.answers.simulate()
    put(bench.hb, "Draws", 40)
    bench.hb.start().wait()
    click(bench.simulator, "New scenario")
    next(one for one in visible(bench.simulator) if isinstance(one, w.FloatSlider)).value = 102.5
    return bench


def stale(bench):
    return {name for name, panel in bench.panels.items() if panel.stale}


def assert_same(bench, other):
    assert other.study.value == bench.study.value and stale(other) == stale(bench)
    assert not any(panel.error for panel in other.panels.values())
    np.testing.assert_array_equal(other.design.value.levels, bench.design.value.levels)
    np.testing.assert_array_equal(other.hb.value.utilities.draws, bench.hb.value.utilities.draws)
    pd.testing.assert_frame_equal(other.simulator.scenarios.compare(), bench.simulator.scenarios.compare())


@pytest.mark.parametrize("typed", ["A\nB\nC\nD", "A"])
def test_an_edit_makes_all_that_follows_stale_until_it_is_undone(bench, typed):
    assert not stale(bench) and bench.report.ready
    put(bench.study, LEVELS, typed)
    assert stale(bench) >= {"design", "answers", "hb", "results", "simulator"} and not bench.report.ready
    assert all("(old)" in title for title in bench.tabs.titles[1:6])
    assert "Out of date" in text(bench.simulator)
    click(bench.study, "Undo")
    assert not stale(bench)


def test_a_restart_and_a_saved_file_restore_everything(bench):
    pick(bench.design, "Preview and pilot")
    click(bench.design, "Choose")
    resumed = cw.Workbench()
    assert_same(bench, resumed)
    assert resumed.design.pilot.value.n_tasks == 1
    put(bench.study, LEVELS, "A")
    assert_same(bench, cw.Workbench())
    cw.save(bench, "all.conjoint")
    assert_same(bench, cw.load("all.conjoint"))
    assert_same(bench, cw.Workbench("all.conjoint"))


def test_looking_at_resumed_work_is_no_edit(bench):
    edits = bench.folder / "autosave" / "edits.conjoint"
    saved, resumed = edits.stat().st_mtime_ns, cw.Workbench()
    resumed.tabs.selected_index = 5
    pick(resumed.simulator, "What if")
    assert "Resumed your work" in text(resumed) and edits.stat().st_mtime_ns == saved
    put(bench.hb, "Draws", 50)
    assert bench.folder == resumed.folder and "Another workbench" not in text(bench)


def test_the_reports_code_asks_for_the_report_that_the_button_makes(bench, monkeypatch):
    calls = []

    def render(source, output, *, template=None, progress=None):
        calls.append((Path(source), Path(output), template))

    monkeypatch.setattr(cw, "render", render)
    monkeypatch.setattr(report, "render", render)
    for kind in ("analysis", "pricing"):
        put(bench.report, "Kind of report", kind)
        bench.report.start().wait()
        run_code(bench.report)
    assert calls[0] == calls[1] != calls[2] == calls[3]


def test_the_code_of_every_step_gives_its_value(bench):
    pick(bench.design, "Power")
    put(bench.design.power, "Simulations", 10)
    pick(bench, "Compare and validate")
    put(bench.validation, "Compare only", "logit")
    put(bench.validation, "Folds", 2)
    steps = [bench.design.power, bench.quality, bench.validation]
    for panel in steps:
        panel.start().wait()
    made = run_code(bench.study, bench.design, bench.answers, *steps, bench.hb, bench.simulator)
    np.testing.assert_array_equal(made["answers"].chosen, bench.answers.value.chosen)
    pd.testing.assert_frame_equal(made["power"].curve(), bench.design.power.value.curve())
    pd.testing.assert_frame_equal(made["quality"].respondents, bench.quality.value.respondents)
    pd.testing.assert_frame_equal(made["validation"].calibration(), bench.validation.value.calibration())
    pd.testing.assert_frame_equal(made["market"].shares(), bench.simulator.shares)


def test_the_exported_file_gives_the_same_fit_and_scenarios_and_opens_again(bench):
    path = bench.export("elsewhere/phones.toml")
    project = cw.Project(path)
    np.testing.assert_array_equal(project.hb.utilities.draws, bench.hb.value.utilities.draws)
    pd.testing.assert_frame_equal(
        cw.read_scenarios(project.hb, path).compare(), bench.simulator.scenarios.compare()
    )
    assert "simulated" in project.inputs.report.subtitle
    opened = cw.Workbench(path)
    opened.design.start().wait()
    opened.hb.start().wait()
    assert_same(bench, opened)


def test_exclusions_reach_the_fits_and_the_study_file():
    frame = phone_answers(respondents=40).to_frame()
    frame["chosen"] = frame["chosen"].where(frame["respondent"] > 3, frame["alternative"] == 1).astype(int)
    frame.to_csv("answers.csv", index=False)
    bench = cw.Workbench("answers.csv")
    put(bench.hb, "Draws", 60)
    bench.logit.start().wait()
    put(bench.quality, "Leave out", "straight_liner")
    assert bench.logit.stale and not bench.logit.ready
    bench.quality.start().wait()
    assert bench.logit.stale and bench.logit.source.n_respondents == 37
    np.testing.assert_array_equal(cw.Project(bench.export()).answers.chosen, bench.logit.source.chosen)


def test_a_fit_that_the_settings_do_not_give_is_not_reported(bench):
    bench.hb.value = cw.fit_hb(bench.answers.value, draws=20, chains=1)
    put(bench.hb, "Draws", 20)
    bench.hb.publish(bench.hb.value, given=True)
    bench.hb.look_again()
    with pytest.raises(cw.ConjointError, match="not show the same fit"):
        bench.report.start().wait()


def test_a_study_file_keeps_what_no_panel_shows():
    extra = "\n[model]\npiecewise = { Price = [149] }\nmax_draws = 500\n[segments]\nsegments = [2, 3]\n"
    Path("in.toml").write_text(EXAMPLE.read_text(encoding="utf-8") + extra, encoding="utf-8")
    before, after = (cw.Project(path).file for path in ("in.toml", cw.Workbench("in.toml").export()))
    assert after.study == before.study
    for name in ("model", "segments", "market", "report"):
        assert after.sections[name] == before.sections[name]


@pytest.mark.parametrize("own", [{}, {"linear": ["Price"]}])
def test_an_opened_study_file_gives_the_design_that_the_command_makes(own):
    design = {"versions": 2, "effort": 0.1, **own}
    path = cw.write_study(PHONES, "in.toml", design=design, model={"piecewise": {"Price": [105]}})
    bench = cw.Workbench(path)
    np.testing.assert_array_equal(bench.design.start().wait().levels, project_design(cw.Project(path)).levels)
    put(bench.design, "Expected preferences", "typed")
    made = bench.design.start().wait()
    np.testing.assert_array_equal(made.levels, project_design(cw.Project(bench.export())).levels)


def test_files_of_one_name_in_two_folders_each_have_their_own_work():
    files = {"first/answers.csv": 20, "second/answers.csv": 30}
    for file, respondents in files.items():
        Path(file).parent.mkdir()
        phone_answers(respondents=respondents).to_frame().to_csv(file, index=False)
        put(cw.Workbench(file).hb, "Draws", respondents)
    for file, respondents in files.items():
        bench = cw.Workbench(file)
        assert bench.answers.value.n_respondents == bench.hb.settings["draws"] == respondents
        assert file in write_notebook(file).read_text(encoding="utf-8")


def test_every_template_is_on_offer():
    offered = [value for _, value in cw.ReportPanel().form["template"].options]
    assert offered == sorted(path.stem for path in TEMPLATES.glob("*.ipynb"))


def test_two_workbenches_never_overwrite_each_other():
    first, second = cw.Workbench(), cw.Workbench()
    first.study.value = PHONES
    second.study.value = PHONES.replace(none=False)
    assert "Another workbench" in text(second)
    assert [cw.Workbench(folder=one.folder).study.value.none for one in (first, second)] == [True, False]


@pytest.mark.parametrize("fault", ["damaged", "newer"])
def test_a_bad_autosave_is_explained_and_left_alone(fault):
    path = Path("conjoint-work/autosave/edits.conjoint")
    path.parent.mkdir(parents=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("contents.json", '{"format": 999}' if fault == "newer" else "{")
    content, bench = path.read_bytes(), cw.Workbench()
    assert fault in text(bench)
    bench.study.value = PHONES
    assert path.read_bytes() == content and cw.Workbench().study.value == PHONES


def test_a_file_that_cannot_be_opened_and_a_folder_that_cannot_be_written():
    assert "missing.toml cannot be read" in text(cw.Workbench("missing.toml"))
    Path("taken").write_text("a file")
    bench = cw.Workbench(folder="taken")
    bench.study.value = PHONES
    assert "NOT being saved" in text(bench)
