"""The machinery, on small templates of the tests' own."""

import hashlib
import json
import signal
import subprocess
import sys
import time

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from studies import phone_answers

import conjoint_widgets as cw
from conjoint_widgets.cli import main
from conjoint_widgets.report import cache, notebooks
from conjoint_widgets.report.rendering import Draft, publish

OPENING = """
import conjoint_widgets as cw
from conjoint_widgets.report.sections import common
project = cw.Project(source, seed=seed, folder=folder, cache=cache)
common.cover(project, "Trial")
"""
EXHIBITS = """
import sys, numpy as np
from conjoint_widgets.charts.chart import Bars, Series
print("a progress bar", file=sys.stderr)
project.attach("people.csv", project.answers.row_keys())
section = cw.Section("Levels").warning("Careful.").table(project.answers.to_frame()[["Brand"]].head(), "../x")
section.chart(Bars(title="=1+1", labels=("a",), series=(Series("", np.ones(1)),)))
"""
BRANDED = """
[answers]
file = "answers.csv"
[report]
title = "Phones </title><script>"
client = "A & B"
date = 2026-03-01
logo = "logo.svg"
colours = ["#aa0011"]
template = "mine.ipynb"
"""


def write_template(path, *cells):
    parameters = new_code_cell("source = seed = folder = cache = None", metadata={"tags": ["parameters"]})
    cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    nbformat.write(new_notebook(cells=[parameters, *cells]), path)
    return path


def write_answers(folder, **options):
    phone_answers(respondents=50, **options).to_frame().to_csv(folder / "answers.csv", index=False)
    return folder / "answers.csv"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study {with} 'marks'")
    write_answers(folder)
    (folder / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    (folder / "study.toml").write_text(BRANDED)
    hidden = new_code_cell("print('for nbval only')", metadata={"tags": ["hide"]})
    prose = new_markdown_cell("My **own** words")
    write_template(
        folder / "mine.ipynb", OPENING, prose, EXHIBITS, "cw.Section('Empty')", "print('<b>')", hidden
    )
    files = folder / "out-files"
    files.mkdir()
    (files / "record.json").write_text(json.dumps({"files": ["stale.csv", "../answers.csv"]}))
    (files / "stale.csv").touch()
    (files / "my notes.txt").touch()
    return cw.render(folder / "study.toml", folder / "out.html", seed=7)


def test_the_page_shows_outputs_and_prose_but_no_code(report):
    html = report.path.read_text(encoding="utf-8")
    for present in ("<strong>own</strong>", "<h2>Levels</h2>", "<pre>&lt;b&gt;", "Careful."):
        assert present in html
    for absent in (
        "cw.Project",
        "<script",
        "for nbval only",
        "a progress bar",
        "Empty",
        str(report.folder.parent),
    ):
        assert absent not in html
    assert report.warnings == ("Careful.",)


def test_branding_reaches_the_page_and_the_chart_files(report):
    html = report.path.read_text(encoding="utf-8")
    assert "<title>Phones &lt;/title&gt;&lt;script&gt;</title>" in html
    assert "Prepared for A &amp; B · 1 March 2026" in html
    assert "--cw-colour-0: #aa0011" in html
    assert 'src="data:image/svg+xml;base64,' in html
    assert "fill: #aa0011" in (report.folder / "charts" / "01-1-1.svg").read_text(encoding="utf-8")


def test_the_folder_holds_this_run_and_the_users_own_files(report):
    found = {path.relative_to(report.folder).as_posix() for path in report.folder.rglob("*.*")}
    written = {"notebook.ipynb", "people.csv", "tables/01-x.csv", "charts/01-1-1.svg"}
    assert found == {*written, "record.json", "my notes.txt"}
    record = json.loads((report.folder / "record.json").read_text(encoding="utf-8"))
    answers = report.path.with_name("answers.csv")
    assert record["sha256"]["answers.csv"] == hashlib.sha256(answers.read_bytes()).hexdigest()
    assert (record["seed"], set(record["files"])) == (7, written)
    assert record["versions"]["conjoint-widgets"] == cw.__version__
    assert len(pd.read_csv(report.folder / "people.csv")) == 50 * 12 * 4
    nbformat.validate(nbformat.read(report.folder / "notebook.ipynb", as_version=4))


@pytest.mark.parametrize(
    ("code", "message"),
    [("1 / 0", "stopped .* `1 / 0`, with ZeroDivisionError"), ("import os; os._exit(1)", "Python stopped")],
)
def test_a_fault_in_a_users_template_gets_one_message(tmp_path, code, message):
    template = write_template(tmp_path / "mine.ipynb", code)
    with pytest.raises(cw.ConjointError, match=message):
        cw.render(None, tmp_path / "out.html", template=template)
    assert list(tmp_path.iterdir()) == [template]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_an_interrupt_leaves_the_old_report(tmp_path):
    (tmp_path / "out.html").write_text("old")
    (tmp_path / "study.toml").touch()
    write_template(tmp_path / "mine.ipynb", "import time; open('started', 'w').close(); time.sleep(60)")
    # A test run in the background inherits an ignored interrupt.
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        " from conjoint_widgets.cli import main; raise SystemExit(main())"
    )
    arguments = ["report", "study.toml", "-o", "out.html", "--template", "mine.ipynb"]
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as run:
        while run.poll() is None and not (tmp_path / "started").exists():
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        messages = run.communicate()[1]
    assert (run.returncode, messages.splitlines()[1:]) == (
        130,
        ["Interrupted. No file was left half-written."],
    )
    assert (tmp_path / "out.html").read_text() == "old"


def test_a_file_that_cannot_be_replaced_leaves_the_whole_old_report(tmp_path):
    def made(text):
        return Draft(text, {"a.csv": text.encode(), "b.xlsx": text.encode()}, {}, ())

    report = publish(made("old"), tmp_path / "out.html")
    (report.folder / "b.xlsx").unlink()
    (report.folder / "b.xlsx").mkdir()  # like a file that Excel holds, it cannot be opened for writing
    with pytest.raises(cw.ConjointError, match=r"b\.xlsx cannot be replaced"):
        publish(made("new"), report.path)
    assert report.path.read_text() == (report.folder / "a.csv").read_text() == "old"


def test_without_private_sockets_the_kernels_messages_are_encrypted(tmp_path, monkeypatch):
    monkeypatch.setattr(notebooks, "_LONGEST_SOCKET_FOLDER", 0)  # as on Windows
    code = (
        "from ipykernel.connect import get_connection_info; info = get_connection_info(unpack=True);"
        " print(info['transport'], 'curve_publickey' in info)"
    )
    notebook = notebooks.run_notebook(write_template(tmp_path / "mine.ipynb", code), {})
    assert notebook.cells[-1].outputs[0].text == "tcp True\n"


def test_a_registered_kernel_is_not_used(tmp_path, monkeypatch):
    kernel = tmp_path / "kernels" / "python3"
    kernel.mkdir(parents=True)
    (kernel / "kernel.json").write_text(
        '{"argv": ["no-such-python"], "display_name": "", "language": "python"}'
    )
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    template = write_template(tmp_path / "mine.ipynb", "import sys; print(sys.prefix)")
    assert sys.prefix in cw.render(None, tmp_path / "out.html", template=template).path.read_text("utf-8")


def test_a_fit_is_reused_until_its_data_settings_or_version_change(tmp_path, monkeypatch):
    fitted = []

    def fit(title="One", **options):
        source = cw.write_study(
            None, tmp_path / "s.toml", answers={"file": "answers.csv"}, report={"title": title}
        )
        project = cw.Project(source, cache=tmp_path / "cache")
        return project.cached(counting, project.answers, **options).log_likelihood

    def counting(answers, **options):
        fitted.append(options)
        return cw.fit_mnl(answers, **options)

    counting.__module__, counting.__qualname__ = cw.fit_mnl.__module__, "fit_mnl"
    write_answers(tmp_path)
    first = fit()
    assert (fit("Another title"), len(fitted)) == (first, 1)
    next((tmp_path / "cache").glob("*.conjoint")).write_bytes(b"damaged")
    assert (fit(), len(fitted)) == (first, 2)
    assert fit(linear=["Price"]) != first
    write_answers(tmp_path, seed=1)
    assert fit() != first
    monkeypatch.setattr(cache, "versions", lambda: {"conjoint-widgets": "99"})
    fit()
    assert len(fitted) == 5


@pytest.mark.parametrize(
    ("study", "arguments", "message"),
    [
        ("[report]\ntitel = 'x'", [], 'Did you mean "title"'),
        ("[report]\ncolours = ['red;}']", [], "hexadecimal"),
        ("[model]\nprior = 'flat'", [], "'learned', 'fixed' or 'paper'"),
        ("[model", [], "not valid TOML"),
        ("", ["--seed", "-1"], "seed must be a whole number"),
        ("", ["--template", "analysys"], 'Did you mean "analysis"'),
        ("", ["--template", "mine.ipynb"], "mine.ipynb cannot be read"),
        ("", ["-o", "study.toml"], "is an HTML file"),
        (None, [], "study.toml cannot be read"),
    ],
)
def test_bad_settings_get_one_message(tmp_path, monkeypatch, capsys, study, arguments, message):
    monkeypatch.chdir(tmp_path)
    if study is not None:
        (tmp_path / "study.toml").write_text(study)
    assert main(["report", "study.toml", *arguments]) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "study.html").exists()


def test_copying_a_template_never_overwrites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["template"]) == 0
    assert "cw.Project(" in (tmp_path / "analysis.ipynb").read_text("utf-8")
    (tmp_path / "analysis.ipynb").write_text("edited")
    assert main(["template"]) == 1
    assert (tmp_path / "analysis.ipynb").read_text() == "edited"


def test_help_loads_no_heavy_library():
    code = "import sys; from conjoint_widgets.cli import main; main([]); print(*sys.modules)"
    words = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "demo" in words
    assert not {"numpy", "pandas", "pydantic", "papermill"} & set(words)
