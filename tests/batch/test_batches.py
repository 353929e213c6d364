"""Batches on this machine: groups, the index, failures and resuming."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from studies import PHONES

import conjoint_widgets as cw
from conjoint_widgets.cli import main
from conjoint_widgets.report.batch_index import SUMMARY, Outcome, write_index
from conjoint_widgets.report.batch_plan import plan
from conjoint_widgets.report.design_files import as_fielded, project_design
from conjoint_widgets.report.inputs import Inputs
from conjoint_widgets.report.notebooks import template_path

MODEL = {"draws": 50, "covariates": ["Country"]}
PRODUCTS = {
    "<b>Ours": {"Brand": "</script>", "Colour": "Red", "Price": 105},
    "=A1": {"Brand": "=1+1", "Colour": "Blue", "Price": 110},
}


@pytest.fixture(scope="module")
def by_country(tmp_path_factory, countries):
    folder = tmp_path_factory.mktemp("countries")
    (folder / "data").mkdir()
    countries.to_csv(folder / "data" / "answers.csv", index=False)
    source = cw.write_study(
        None,
        folder / "studies" / "phones.toml",
        answers={"file": "../data/answers.csv"},
        model=MODEL,
        quality={"exclude_respondents": ["panelist-1"]},
        segments={"segments": 2, "starts": 2},
        validation={"models": ["logit"]},
        market={"products": PRODUCTS},
    )
    return cw.batch(source, folder / "out", by="country", seed=2), source


def test_each_group_gets_a_report_inside_the_folder(by_country):
    done, _ = by_country
    assert not done.failed
    assert {one.label: one.path.name for one in done.reports} == {
        "Country: ../x": "phones-x.html",
        "Country: =1+1": "phones-1-1.html",
    }
    assert {path.name for path in done.index.parents[1].iterdir()} == {"data", "studies", "out"}
    assert "missing for 2 respondents" in done.index.read_text("utf-8")


def test_a_groups_figures_are_those_of_its_own_answers(by_country):
    done, source = by_country
    answers = cw.read_answers(source.parents[1] / "data" / "answers.csv")
    with pytest.warns(cw.ConjointWarning, match="converged"):
        expected = cw.importance(cw.fit_hb(answers.where(Country="=1+1"), draws=50, seed=2))
    table = pd.read_csv(done.index.with_name("comparison.csv"))
    own = table[(table["report"] == "Country: =1+1") & (table["measure"] == "importance")]
    np.testing.assert_allclose(own["value"], expected["importance"], rtol=1e-6)
    assert "'=A1" in set(table["name"])
    assert not table["name"].str.startswith("=").any()
    files = done.index.with_name("phones-x-files")
    assert len(pd.read_csv(files / "utilities.csv")) == 29
    record = json.loads((files / "record.json").read_bytes())
    assert (record["where"], record["sha256"]) == (
        {"Country": "../x"},
        Inputs.read(source).record()["sha256"],
    )
    assert "copies" not in (files / "notebook.ipynb").read_text("utf-8")


def test_the_whole_study_is_in_the_report_and_no_respondent(by_country):
    html = by_country[0].reports[0].path.read_text("utf-8")
    for heading in ("Segments", "Price", "How well the model predicts", "The quality of the design"):
        assert f"<h2>{heading}</h2>" in html
    assert "panelist" not in html + by_country[0].index.read_text("utf-8")


def test_in_a_browser_names_stay_text_links_work_and_nothing_is_requested(by_country):
    done, events = by_country[0], []
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        for report in done.reports:
            events.clear()
            page.goto(done.index.as_uri())
            assert {"</script>", "=1+1", "<b>Ours"} <= set(page.locator("svg text").all_text_contents())
            page.get_by_role("link", name=report.label).click()
            assert page.locator("h1").inner_text() == f"Phones ({report.label})"
            assert {"</script>", "=1+1", "<b>Ours"} <= set(page.locator("svg text").all_text_contents())
            assert page.locator("script, img").count() == 0
            assert events == [done.index.as_uri(), report.path.as_uri()]


def test_a_worker_reuses_the_fits_that_it_is_sent(tmp_path, countries):
    countries.to_csv(tmp_path / "answers.csv", index=False)
    source, fits = tmp_path / "s.toml", tmp_path / "out" / ".conjoint-cache" / "s"
    cw.write_study(None, source, answers={"file": "answers.csv"}, logit={"bootstrap": 0})
    project = cw.Project(source, cache=fits)
    project.cached(cw.fit_mnl, project.answers)
    (kept,) = fits.glob("*.conjoint")
    cw.save(cw.fit_mnl(project.answers, linear=["Price"]), kept)  # tells a reused fit from a new one
    shutil.copy(kept, fits / "unused.conjoint")
    notebook = json.loads(template_path("estimation").read_bytes())
    code = "p = cw.Project(source, cache=cache); print('Size', p.cached(cw.fit_mnl, p.answers).n_parameters)"
    notebook["cells"][2:] = [{**notebook["cells"][2], "source": f"import conjoint_widgets as cw; {code}"}]
    (tmp_path / "mine.ipynb").write_text(json.dumps(notebook))
    done = cw.batch(source, tmp_path / "out", template=tmp_path / "mine.ipynb")
    assert "Size 6" in done.reports[0].path.read_text("utf-8")
    assert list(fits.iterdir()) == [kept]


def test_failures_stop_nothing_and_a_rerun_does_only_what_changed(tmp_path, quick_studies, signals, capsys):
    sources = [*quick_studies("Fatal", "One", "Two"), tmp_path / "absent.toml"]
    out = tmp_path / "out"
    assert main(["batch", *map(str, sources), "-o", str(out)]) == 1
    assert "2 of 4 reports" in capsys.readouterr().out
    index = (out / "index.html").read_text("utf-8")
    for text in ('href="one.html"', 'href="two.html"', "Python stopped", "absent.toml cannot be read"):
        assert text in index

    def remade(sources=sources[1:3], **options):
        return [one.label for one in cw.batch(sources, out, **options).reports if not one.reused]

    assert remade() == []
    assert len(list(signals.iterdir())) == 3
    (out / "two-files" / "notebook.ipynb").unlink()
    assert remade() == ["Two"]
    (tmp_path / "answers.csv").write_text("second data")
    assert remade(sources[1]) == ["One"]
    assert "second data" in (out / "one.html").read_text("utf-8")
    assert remade(sources[1], seed=1) == ["One"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
def test_a_batch_that_is_ended_midway_resumes(tmp_path, quick_studies, signals, ending):
    sources, out = quick_studies("One", "Slow", "Two"), tmp_path / "out"
    (signals / "hold").touch()
    # A test run in the background inherits an ignored interrupt.
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        " from conjoint_widgets.cli import main; raise SystemExit(main())"
    )
    command = [sys.executable, "-c", code, "batch", *sources, "-o", out, "--jobs", "1"]
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(tmp_path)}) as run:
        while run.poll() is None and not list(signals.glob("Slow.*")):
            time.sleep(0.05)
        run.send_signal(getattr(signal, ending))
        try:
            assert run.wait(30) == (130 if ending == "SIGINT" else -9)
        finally:
            (signals / "hold").unlink()
    assert {path.name for path in out.iterdir()} == {".conjoint-cache", "one.html", "one-files"}
    (out / "one-files" / ".0123456789ab.csv").write_text("what a kill during a write leaves")
    done = cw.batch(sources, out)
    assert [(one.reused, one.error) for one in done.reports] == [(True, ""), (False, ""), (False, "")]
    assert all(page.read_text("utf-8").rstrip().endswith("</html>") for page in out.glob("*.html"))
    assert {path.name for path in out.rglob(".*")} == {".conjoint-cache", ".gitignore"}


def test_an_executor_that_is_gone_gets_one_message(tmp_path, quick_studies):
    with ThreadPoolExecutor(1) as closed:
        pass
    with pytest.raises(cw.ConjointError, match="workers cannot be reached"):
        cw.batch(quick_studies("One"), tmp_path / "out", executor=closed)


def test_a_study_without_answers_gets_its_design(tmp_path):
    source = cw.write_study(PHONES, tmp_path / "plan.toml", design={"versions": 4})
    report = cw.render(source, tmp_path / "plan.html")
    assert "no answers yet" in report.warnings[0]
    assert "<h2>Sample size</h2>" in report.path.read_text("utf-8")


def test_the_design_is_judged_as_respondents_saw_it(tmp_path, countries):
    early = countries[(countries["respondent"] != "panelist-1") | (countries["task"] < 5)]
    early.to_csv(tmp_path / "a.csv", index=False)
    seen = project_design(as_fielded(cw.Project(tmp_path / "a.csv"))).to_frame()
    shown = early[(early["respondent"] != "panelist-1") & (early["none"] == 0)]
    assert seen["Brand"].value_counts().to_dict() == shown["Brand"].value_counts().to_dict()
    early.drop(early.index[early["chosen"] + early["none"] == 0][:1]).to_csv(tmp_path / "a.csv", index=False)
    assert as_fielded(cw.Project(tmp_path / "a.csv")) is None


def test_names_that_clash_stay_apart(tmp_path, countries):
    values = ["../x", "x", "X", "..", "日本"]
    countries.assign(Country=countries["respondent"].map(lambda one: values[int(one[9:]) % 5])).to_csv(
        tmp_path / "index.csv", index=False
    )
    entries, _ = plan([tmp_path / "index.csv"], "Country", None)
    stems = {entry.stem.casefold() for entry in entries}
    assert len(stems) == len(entries) >= 4
    assert all(stem != "index" and not set(stem) & set("./\\") for stem in stems)
    same = [
        cw.write_study(None, tmp_path / name / "study.toml", report={"title": "T"}) for name in ("de", "fr")
    ]
    entries, _ = plan([*same, same[0]], None, None)
    assert [(one.stem, one.label) for one in entries] == [(s, f"T ({s})") for s in ("de-study", "fr-study")]


def test_waves_of_the_same_people_are_groups(tmp_path, countries):
    countries.assign(Wave=1 + (countries["task"] > 4)).to_csv(tmp_path / "a.csv", index=False)
    source = cw.write_study(None, tmp_path / "s.toml", answers={"file": "a.csv"}, batch={"by": "Wave"})
    assert [entry.stem for entry in plan([source], None, None)[0]] == ["s-1", "s-2"]
    answers = cw.Project({"file": source, "where": {"Wave": 2}}).answers
    assert (answers.n_respondents, answers.n_tasks) == (62, 62 * 8)
    assert 'Did you mean "Wave"' in plan([source], "Wafe", None)[0][0].error


def test_the_index_compares_many_reports_and_only_like_with_like(tmp_path):
    reports = []
    for n in range(7):
        price, other = 0.3 + 0.05 * n, "Brand" if n < 6 else "Size"
        pairs = (("Price", price), (other, 1 - price))
        figures = [["importance", "", name, value, value - 0.02, value + 0.02] for name, value in pairs[:1]]
        (tmp_path / f"{n}-files").mkdir()
        summary = {
            "respondents": 9,
            "levels": {name: ["a", str(n > 0)] for name, _ in pairs},
            "figures": figures,
        }
        (tmp_path / f"{n}-files" / SUMMARY).write_text(json.dumps(summary))
        reports.append(Outcome(f"R{n}", tmp_path / f"{n}.html"))
    html = write_index(tmp_path, reports, [], []).read_text("utf-8")
    for text in ("55% in “R5” and 30% in “R0”", "different levels of Price", "with the same attributes"):
        assert text in html


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sources": []}, "at least one"),
        ({"output": "report.html"}, "Name a folder"),
        ({"template": "analysys"}, 'Did you mean "analysis"'),
        ({"jobs": 0}, "jobs must be"),
        ({"executor": 2}, "executor cannot be"),
    ],
)
def test_what_would_fail_every_report_is_refused_at_once(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(cw.ConjointError, match=message):
        cw.batch(**{"sources": "study.toml", "output": "out", **options})
    assert not list(tmp_path.iterdir())
