"""The analysis report, from the command to the browser."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html import escape

import numpy as np
import pandas as pd
import pytest
from studies import phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.cli import main
from conjoint_widgets.report.notebooks import TEMPLATES
from conjoint_widgets.report.sections import common, model, preferences

BRANDS = ["<img src=x onerror=alert(1)>", "$100 to $200", "日本語"]
FEATURE = "</script><b>Colour"


def project_of(frame, folder, **sections):
    frame.to_csv(folder / "answers.csv", index=False)
    return cw.Project(
        cw.write_study(None, folder / "study.toml", answers={"file": "answers.csv"}, **sections)
    )


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The report on a bare file with awkward labels, in which price matters most by far."""
    folder = tmp_path_factory.mktemp("analysis")
    study = cw.Study({"Brand": BRANDS, FEATURE: ["=1+1", "Red"], "Price": ["$1", "$2", "$3"]}, none=True)
    worths = {"Brand": [-0.5, -0.2, 0.7], "Price": [2, 0, -2]}
    people = cw.simulate_respondents(study, worths, respondents=80, spread=0.4)
    frame = cw.simulate_answers(random_design(study), people).to_frame()
    frame["respondent"] = "panelist-" + frame["respondent"].astype(str)
    frame["email"] = frame["respondent"] + "@example.org"
    frame.to_csv(folder / "answers.csv", index=False)
    assert main(["report", str(folder / "answers.csv"), "-o", str(folder / "out.html"), "--seed", "3"]) == 0
    return folder / "out.html"


def test_it_opens_with_the_true_findings(report):
    html = report.read_text(encoding="utf-8")
    headings = re.findall("<h2>(.*?)</h2>", html)
    assert headings[:3] == ["Key findings", "What matters most", "What people prefer"]
    assert {"Market shares", "How far the results can be trusted", "Record"} <= set(headings)
    opening = html[html.index('<ol class="cw-key">') : html.index("</ol>")]
    for finding in (
        "What matters most is Price.",
        "“日本語” for Brand",
        "Every step up in price costs appeal.",
    ):
        assert finding in opening
    assert "Illustration" in html


def test_its_numbers_are_those_of_the_functions(report):
    fit = cw.fit_hb(cw.read_answers(report.with_name("answers.csv")), seed=3)
    files = report.with_name("out-files")
    written = pd.read_csv(next(files.glob("tables/*-importance.csv")), index_col="attribute")
    expected = cw.importance(fit).set_index("attribute")
    np.testing.assert_allclose(written.loc[expected.index], expected, rtol=1e-6)
    utilities = pd.read_csv(files / "utilities.csv", index_col="respondent")
    assert utilities.index.tolist() == fit.part_worths.index.tolist()
    np.testing.assert_allclose(utilities.drop(columns="RLH"), fit.part_worths, rtol=1e-6)


def test_no_respondent_is_named_in_the_page_or_its_exhibits(report):
    files = report.with_name("out-files")
    for path in [report, files / "notebook.ipynb", files / "record.json", *files.glob("*/*")]:
        assert "panelist" not in path.read_text(encoding="utf-8")
    assert "example.org" not in (files / "utilities.csv").read_text(encoding="utf-8")


def test_a_rerun_gives_the_same_bytes_without_refitting(report):
    def state():
        fits = {path: path.stat().st_mtime_ns for path in report.parent.glob(".conjoint-cache/*.conjoint")}
        return fits, [path.read_bytes() for path in (report, *sorted(report.parent.glob("out-files/*.*")))]

    before = state()
    cw.render(report.with_name("answers.csv"), report, seed=3)
    assert before[0]
    assert state() == before


def test_in_a_browser_labels_stay_text_and_nothing_is_requested(report):
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    events = []
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(report.as_uri())
        assert events == [report.as_uri()]
        assert page.locator("script, img").count() == 0
        for place in ("svg text", "td"):
            assert {*BRANDS, FEATURE, "=1+1"} <= set(page.locator(place).all_text_contents())
        assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


def test_bad_answers_get_one_message_and_leave_the_report_alone(report, tmp_path):
    frame = phone_answers(respondents=3).to_frame()
    frame.loc[:3, "chosen"] = [1, 1, 0, 0]
    frame.to_csv(tmp_path / "bad.csv", index=False)
    before = {path: path.read_bytes() for path in report.parent.rglob("*.*") if path.is_file()}
    command = [sys.executable, "-c", "from conjoint_widgets.cli import main; raise SystemExit(main())"]
    run = subprocess.run(
        [*command, "report", "bad.csv", "-o", report], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 1
    _, message = run.stderr.splitlines()
    assert re.match(r"Error: bad\.csv, rows? \d", message)
    assert {path: path.read_bytes() for path in report.parent.rglob("*.*") if path.is_file()} == before


def test_a_fit_that_has_not_converged_says_so_beside_every_figure(tmp_path):
    project = project_of(phone_answers(respondents=40).to_frame(), tmp_path, model={"draws": 20})
    parts = [preferences.importance, preferences.levels, preferences.worth, preferences.differences]
    sections = [part(project) for part in [*parts, model.reliability]]
    for section in (*sections, common.key_findings(*sections), common.appendix(*sections)):
        assert "has not converged" in section.to_html()


def test_confounded_attributes_are_reported_as_combinations(tmp_path):
    frame = phone_answers(respondents=150).to_frame()
    frame["Warranty"] = frame["Brand"].map({"A": "long", "B": "short", "C": "short"})
    project = project_of(frame, tmp_path, model={"draws": 100})
    combined = cw.combination_part_worths(project.hb)
    assert combined["level"].tolist() == ["A + long", "B + short", "C + short"]
    np.testing.assert_allclose(combined["part_worth"], [0.6, -0.1, -0.5], atol=0.2)
    section = preferences.levels(project)
    assert "A + long" in section.to_html()
    assert "for Brand" not in str(section.key_findings)
    assert escape(project.hb.notes[-1]) in section.to_html()


def test_the_model_section_reaches_the_fit(tmp_path):
    frame = phone_answers(respondents=40).to_frame()
    frame["Region"] = np.where(frame["respondent"] % 2, "North", "South")
    options = {
        "linear": ["Price"],
        "prior": "fixed",
        "covariates": ["Region"],
        "constraints": True,
        "seed": 5,
    }
    project = project_of(frame, tmp_path, model={**options, "draws": 20})
    assert (project.hb.prior, project.hb.seed) == ("fixed", 5)
    assert "Differences by trait" in preferences.differences(project).to_html()
    assert "A straight line" in model.method(project).to_html()
    assert "Order imposed on Price" in model.method(project).to_html()
    with pytest.raises(cw.ConjointError, match=r'study\.toml: .*Did you mean "Price"'):
        preferences.importance(project_of(frame, tmp_path, model={"linear": ["Prize"]}))


def test_exclusions_and_hold_outs_reach_the_report(tmp_path):
    frame = phone_answers(respondents=40).to_frame()
    frame["holdout"] = (frame["task"] == 12).astype(int)
    project = project_of(frame, tmp_path, model={"draws": 20}, quality={"exclude_respondents": [1, 2]})
    assert (project.all_answers.n_respondents, len(project.hb.part_worths)) == (40, 38)
    assert "In 38 hold-out choices" in model.reliability(project).to_html()
    assert "2 of 40 respondents" in model.method(project).to_html()


def test_the_demo_runs_from_design_to_report_and_spares_an_edited_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    folder = tmp_path / "conjoint-demo"
    html = (folder / "report.html").read_text(encoding="utf-8")
    for truth in ("simulated answers", "What matters most is Price.", "3 segments"):
        assert truth in html
    design, answers = pd.read_csv(folder / "design" / "design.csv"), pd.read_csv(folder / "answers.csv")
    first = answers[(answers["respondent"] == 1) & (answers["none"] == 0)]
    assert first["Brand"].tolist() == design.loc[design["version"] == 1, "Brand"].tolist()
    (folder / "study.toml").write_text("# mine")
    assert main(["demo"]) == 1
    assert (folder / "study.toml").read_text() == "# mine"


def test_a_fit_handed_to_the_cache_is_the_one_that_the_report_uses(tmp_path):
    source = project_of(phone_answers(respondents=20).to_frame(), tmp_path, model={"draws": 20}).file.path
    cw.Project(source, cache=tmp_path).keep_hb(replace(cw.Project(source).hb, iterations=-1))
    assert cw.Project(source, cache=tmp_path).hb.iterations == -1
    assert cw.Project(source, cache=tmp_path, seed=1).hb.iterations > 0


def test_an_interrupted_fit_is_not_kept(tmp_path):
    project = project_of(phone_answers(respondents=20).to_frame(), tmp_path, model={"draws": 20})
    cw.Project(project.file.path, cache=tmp_path).keep_hb(replace(project.hb, interrupted=True))
    assert not cw.Project(project.file.path, cache=tmp_path).hb.interrupted


def test_nbval_fails_when_one_stored_number_changes(tmp_path):
    notebook = json.loads((TEMPLATES / "analysis.ipynb").read_text(encoding="utf-8"))
    # The cells that build sections take long, and print no numbers.
    notebook["cells"] = [cell for cell in notebook["cells"] if "sections)" not in "".join(cell["source"])]
    text = json.dumps(notebook)
    (tmp_path / "changed.ipynb").write_text(
        text.replace("Importance of Price: 0.3", "Importance of Price: 0.2")
    )
    shutil.copy(TEMPLATES / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", "changed.ipynb"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.search(r"\b1 failed, \d+ passed", output)
    assert "Cell outputs differ" in output
