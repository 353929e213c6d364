"""The estimation and segments sections, on ordinary and awkward studies."""

import numpy as np
import pytest
from studies import PHONE_WORTHS, PHONES, random_design

import conjoint_widgets as cw
from conjoint_widgets.charts.estimation import bootstrap_chart
from conjoint_widgets.charts.segments import starts_chart
from conjoint_widgets.report.sections import estimation, segments

pytestmark = pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")

SECTIONS = [
    *(estimation.estimates, estimation.willingness, estimation.errors, estimation.goodness),
    *(estimation.specifications, estimation.poor_fits, estimation.method),
    *(segments.overview, segments.preferences, segments.profiles, segments.number, segments.method),
    segments.segments,
]
OTHERS = {"Brand": [-1.5, 0, 1.5], "Price": [0.5, 0.2, -0.2, -0.5]}


def report(folder, worths, respondents, settings=""):
    people = cw.simulate_respondents(PHONES, worths, respondents=respondents)
    frame = cw.simulate_answers(random_design(PHONES), people).to_frame()
    frame["respondent"] = "secret-" + frame["respondent"].astype(str)
    frame.to_csv(folder / "answers.csv", index=False)
    (folder / "study.toml").write_text(f'[answers]\nfile = "answers.csv"\n[segments]\nstarts = 2\n{settings}')
    project = cw.Project(folder / "study.toml", folder=folder)
    return "".join(section(project).to_html() for section in SECTIONS)


def test_findings_come_from_the_data_and_identifiers_stay_in_files(tmp_path):
    html = report(tmp_path, [PHONE_WORTHS, OTHERS], [120, 60])
    for words in ("fall into 2 segments", "cares most about Brand", "differ by “segment”", "500 times"):
        assert words in html
    assert "secret-" not in html
    assert "secret-1," in (tmp_path / "segment membership.csv").read_text(encoding="utf-8")
    assert "secret-1," in (tmp_path / "respondent fit.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("worths", "respondents", "words"),
    [
        (PHONE_WORTHS, 80, "No distinct segments"),
        ({**PHONE_WORTHS, "Brand": [1, 0, -40]}, 80, "no finite estimate"),
        ({"Price": [-1, 0, 0, 1]}, 80, "no willingness to pay"),
        (PHONE_WORTHS, 3, "too few respondents"),
    ],
)
def test_awkward_studies_say_what_is_wrong(tmp_path, worths, respondents, words):
    html = report(tmp_path, worths, respondents, "segments = [1, 2]")
    assert words in html and ">nan" not in html


def test_the_logit_section_of_a_study_file(tmp_path):
    html = report(tmp_path, PHONE_WORTHS, 60, 'segments = 1\n[logit]\nbootstrap = 40\nbase = {Brand = "B"}')
    assert "base level" in html and "40 times" in html


def test_a_large_study_is_searched_only_when_asked(monkeypatch):
    monkeypatch.setattr(segments, "_MOST_ROWS_UNASKED", 100)
    project = cw.Project()
    project.file.sections.pop("segments", None)
    assert "not searched for" in segments.segments(project).to_html()


def test_live_charts():
    chart = starts_chart([np.array([-9.0, -5, -4]), np.array([-8.0, -6, -3, -2])])
    assert [series.values.tolist() for series in chart.series] == [[-5, -4, -4], [-6, -3, -2]]
    assert bootstrap_chart(np.linspace(0, 1, 50), "Price", 0.5).series[0].values.sum() == 50
