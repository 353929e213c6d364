import pytest
from panels import pick, put, run_code, text
from studies import phone_answers

import conjoint_widgets as cw
from conjoint_widgets.report.sections.validation import validation

NAME = "<b>Slope</b> $1 to $2"
STUDY = f"""
[answers]
file = "answers.csv"
[model]
seed = 3
[validation]
folds = 2
search = true
[validation.models]
Levels = {{ estimator = "logit" }}
"{NAME}" = {{ estimator = "logit", linear = ["Price"] }}
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    phone_answers(respondents=24).to_frame().to_csv("answers.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def test_the_section_and_the_workbench_show_the_same_comparison(study):
    page = validation(cw.Project(study)).to_html()
    assert "&lt;b&gt;Slope" in page and NAME not in page and "No further interaction" in page
    bench = cw.Workbench(study)
    pick(bench, "Compare and validate")
    table = bench.validation.start().wait().table()
    for score in table["log_likelihood_per_task"]:
        assert f"−{-score:.3f}" in page and f"−{-score:.3f}" in text(bench.validation)
    assert (
        cw.Project(bench.export()).file.sections["validation"]
        == cw.Project(study).file.sections["validation"]
    )
    bench.model["seed"].value = 4
    assert bench.validation.stale


def test_a_small_study_is_validated_only_if_it_asks_and_a_fault_names_the_file(study):
    assert not validation(cw.Project("answers.csv"))
    study.write_text(STUDY.replace("linear", "lineer"))
    with pytest.raises(cw.ConjointError, match=r'study\.toml: .* no setting "lineer"'):
        validation(cw.Project(study))


def test_the_panel_gives_code_that_repeats_it():
    answers = phone_answers(respondents=30)
    panel = cw.ValidationPanel(answers, models=["logit"])
    put(panel, "Hold out", "respondents")
    result = panel.start().wait()
    assert result.over == "respondents" and cw.plot(result).charts
    assert repr(run_code(panel, answers=answers)["validation"]) == repr(result)
    put(panel, "Folds", 3)
    assert panel.stale
