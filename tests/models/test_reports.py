"""A study with every feature reaches the sections of the design, analysis and pricing reports."""

import numpy as np
import pytest
from structures import EVERYTHING

import conjoint_widgets as cw
from conjoint_widgets.report.sections import design, market, preferences, pricing


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, case = tmp_path_factory.mktemp("everything"), EVERYTHING
    truth = case.truth | {("Mode", "Seat"): {"Bus": {"Yes": 1.2}}}
    people = cw.simulate_respondents(case.study, truth, respondents=200, spread=0.3, **case.terms)
    frame = cw.simulate_answers(case.design, people).to_frame()
    frame.assign(w=np.where(frame["respondent"] % 2, 0.5, 1.5)).to_csv(folder / "answers.csv", index=False)
    return cw.Project(
        cw.write_study(
            case.study,
            folder / "study.toml",
            design={"versions": 10, "effort": 0.1},
            answers={"file": "answers.csv", "weight": "w"},
            model={**case.terms, "interactions": [["Mode", "Seat"]], "draws": 100, "max_draws": 100},
            market={"products": case.products, "ours": "Ride", "scenarios": {"Dear": {"Ride": {"Fare": 3}}}},
        )
    )


@pytest.mark.parametrize(
    ("section", "expected"),
    [
        (design.questionnaire, "The prices shown"),
        (design.efficiency, "standard error"),
        (design.balance, "Overlap"),
        (design.prohibitions, "The prohibitions cost"),
        (preferences.importance, "Wait is shown only with Mode"),
        (preferences.levels, "In Mode × Seat, “Bus” with"),
        (preferences.worth, "Willingness to pay"),
        (market.shares, "as its price goes from 1.00 to 3.00"),
        (pricing.price, "Price elasticity"),
        (pricing.competition, "their middle price"),
        (pricing.features, "What each feature is worth"),
        (pricing.best_product, "The leading products"),
    ],
)
def test_a_section_says_what_it_should(project, section, expected):
    assert expected in section(project)._repr_mimebundle_()["text/html"]


def test_the_report_uses_the_weights_and_the_terms(project):
    assert np.unique(project.hb.utilities.weights * 200) == pytest.approx([0.5, 1.5])
    assert ("Fare", "log slope") in design._judged(project).model.coding.columns
