from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from studies import PHONES, random_design

import conjoint_widgets as cw
from conjoint_widgets.report import design_files
from conjoint_widgets.report.rendering import Report
from conjoint_widgets.report.sections import design as sections

AWKWARD = cw.Study(
    {
        "Brand, <i>name</i>": ["=1+1", 'Say "hi"', "<script>x</script>"],
        "Extra": ["None", "NA", "+ café"],
        "Price": [9.5, 100, 2],
    },
    none=True,
)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("layout", ["plain", "sawtooth", "qualtrics"])
@pytest.mark.parametrize("holdouts", [(), (2, 5), (0, 7), (7,)])
def test_every_export_comes_back_identical(tmp_path, suffix, layout, holdouts):
    design = replace(random_design(AWKWARD, tasks=8, versions=3), holdout_tasks=holdouts)
    design.levels[:, list(holdouts)] = design.levels[0, list(holdouts)]
    back = cw.read_design(cw.write_design(design, tmp_path / f"design{suffix}", layout=layout), AWKWARD)
    assert (back.study, back.holdout_tasks) == (AWKWARD, holdouts)
    assert np.array_equal(back.levels, design.levels)


@pytest.mark.parametrize(
    ("layout", "name"),
    [("sawtooth", "sawtooth_solar_design.csv"), ("qualtrics", "qualtrics_cbc_design_donors.csv")],
)
def test_a_survey_tools_own_file_is_written_again_as_it_was(shared, tmp_path, layout, name):
    theirs = shared / "data" / "field" / name
    ours = cw.write_design(cw.read_design(theirs), tmp_path / name, layout=layout)
    assert ours.read_text("utf-8").split() == theirs.read_text("utf-8").replace('"', "").split()


def test_labels_stay_text(tmp_path):
    design = random_design(AWKWARD, versions=2)
    book = openpyxl.load_workbook(cw.write_design(design, tmp_path / "design.xlsx"))
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
    assert ",=" not in cw.write_design(design, tmp_path / "design.csv").read_text("utf-8")
    page = cw.write_questionnaire(design, tmp_path / "q.html", title="<u>", question="<u>").read_text("utf-8")
    assert not any(tag in page for tag in ("<script", "<i>", "<u>"))
    assert (page.count("<article>"), page.count("would not choose any")) == (2, 24)


def test_prohibitions_are_checked_again_on_export(tmp_path):
    design = random_design(PHONES.replace(prohibit=[{"Brand": "A", "Price": 100}]))
    for write, name in [(cw.write_design, "design.csv"), (cw.write_questionnaire, "design.html")]:
        with pytest.raises(cw.ConjointError, match=r'prohibited product \(Brand "A" with Price "100"'):
            write(design, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_study_file_gives_the_files_and_keeps_a_replaced_design(tmp_path, monkeypatch):
    # The template itself runs under nbval.
    monkeypatch.setattr(design_files, "render", lambda _, path, **__: Report(path, path, ()))
    source = cw.write_study(
        PHONES, tmp_path / "study.toml", design={"versions": 2, "tasks": 6, "effort": 0.05}
    )
    first = design_files.write_design_files(source, tmp_path)
    old = (tmp_path / "design.csv").read_bytes()
    assert cw.read_design(tmp_path / "design-sawtooth.csv", PHONES).levels.shape == (2, 6, 3, 3)
    assert design_files.write_design_files(source, tmp_path) == first
    kept, *_ = design_files.write_design_files(source, tmp_path, seed=1)
    assert kept.read_bytes() == old != (tmp_path / "design.csv").read_bytes()


def test_the_report_warns_of_a_broken_design_that_was_brought(tmp_path):
    design = random_design(PHONES, versions=2)
    design.levels[..., 1] = design.levels[..., 0]
    cw.write_design(design, tmp_path / "theirs.csv")
    study = PHONES.replace(prohibit=[{"Brand": "A", "Price": 100}])
    project = cw.Project(cw.write_study(study, tmp_path / "study.toml", design={"file": "theirs.csv"}))
    assert any("cannot all be estimated" in warning for warning in sections.efficiency(project).warnings)
    assert not sections.respondents(project)
    assert "Brand and Colour" in sections.balance(project).to_html()
    assert "Brand &quot;A&quot; with Price" in sections.prohibitions(project).to_html()
