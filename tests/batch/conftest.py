"""A study of three countries, and a template quick enough to run many times."""

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from studies import phone_answers

import conjoint_widgets as cw

# A study titled "Slow" waits for as long as the file `hold` exists, so that a test can act midway.
QUICK = """
import os, pathlib, random, time
from conjoint_widgets.report.inputs import Inputs
inputs = Inputs.read(source, seed)
signals = pathlib.Path({signals!r})
(signals / f"{{inputs.title}}.{{os.getpid()}}.{{os.getppid()}}").touch()
for _ in range(2400):
    if inputs.title == "Slow" and (signals / "hold").exists():
        time.sleep(0.05)
if inputs.title == "Fatal":
    os._exit(1)
print(inputs.title, random.Random(seed).random(), inputs.paths()["answers.csv"].read_text())
"""


def write_template(path, code):
    parameters = new_code_cell("source = seed = folder = cache = None", metadata={"tags": ["parameters"]})
    nbformat.write(new_notebook(cells=[parameters, new_code_cell(code)]), path)
    return path


@pytest.fixture
def signals(tmp_path):
    (tmp_path / "signals").mkdir()
    return tmp_path / "signals"


@pytest.fixture
def quick_studies(tmp_path, signals):
    """Writes a study file for each title."""

    def write(*titles):
        (tmp_path / "answers.csv").write_text("first data")
        write_template(tmp_path / "quick.ipynb", QUICK.format(signals=str(signals)))
        return [
            cw.write_study(
                None,
                tmp_path / f"{title.lower()}.toml",
                answers={"file": "answers.csv"},
                report={"title": title, "template": "quick.ipynb"},
            )
            for title in titles
        ]

    return write


@pytest.fixture(scope="session")
def countries():
    """Answers whose Country is "../x", "=1+1" or missing, with a brand named "</script>"."""
    frame = phone_answers(respondents=62).to_frame()
    frame["Brand"] = frame["Brand"].replace({"A": "</script>", "B": "=1+1"})
    frame["Country"] = np.select([frame["respondent"] <= 30, frame["respondent"] <= 60], ["../x", "=1+1"], "")
    frame["respondent"] = "panelist-" + frame["respondent"].astype(str)
    return frame
