"""The study editor and the simulator panel with alternative-specific attributes, tiers and a status quo."""

from dataclasses import replace

import ipywidgets as w
import pytest
from panels import controls, put, text, visible
from structures import COFFEE, EVERYTHING, PARTIAL, SWITCHING, TRAVEL

import conjoint_widgets as cw
from conjoint_widgets.widgets.draft import Draft


@pytest.mark.parametrize("case", [TRAVEL, COFFEE, SWITCHING, EVERYTHING])
def test_the_editor_keeps_a_study(case):
    assert Draft.of(case.study).study() == case.study
    assert case.study.structure()[0] in text(cw.StudyPanel(case.study))


def test_rules_follow_renames():
    draft = Draft.of(EVERYTHING.study)
    rules = draft.changed(replace(draft[0].retyped("Auto\nCoach\nTrain"), name="Way")).study().rules()
    assert rules["only_with"] == {"Wait": {"Way": ["Coach", "Train"]}}
    assert rules["conditional_prices"][1] == {"Way": "Coach", "Fare": [1, 2, 3]}
    assert rules["status_quo"]["Way"] == "Auto" and rules["prohibit"][0]["Way"] == "Train"
    assert not draft.removed(1).study().conditions


def test_a_prohibition_may_name_a_tier():
    study = Draft.of(COFFEE.study).toggled("prohibit", [(0, 0), (2, 0)]).study()
    assert [(rule["Size"], rule["Price"]) for rule in study.rules()["prohibit"]] == [
        ("Small", "$2"),
        ("Large", "$4"),
    ]


def test_an_edit_brings_attributes_and_prices_along():
    panel = cw.SimulatorPanel(EVERYTHING.market)
    slider = [one for one in visible(panel) if isinstance(one, w.FloatSlider)][1]
    assert (slider.min, slider.value, slider.max) == (1, 2.5, 3)
    put(panel, "Mode", "Car", 1)
    assert (slider.min, slider.value, slider.max) == (4, 7.5, 9)
    assert panel.value.products["Ride"]["Wait"] is None
    assert controls(panel, "Wait")[1].disabled
    put(panel, "Mode", "Bus", 1)
    assert panel.value.products["Ride"] == {
        "Mode": "Bus",
        "Wait": 5,
        "Seat": "Yes",
        "Fare": 2.5,
        "Status quo": "No",
    }
    assert [one.disabled for one in controls(panel, "Wait")] == [True, False, False]


@pytest.mark.parametrize("case", [TRAVEL, COFFEE, PARTIAL, EVERYTHING])
@pytest.mark.parametrize("illustrated", [False, True])
def test_the_panel_opens_and_its_market_can_be_written(case, illustrated, tmp_path):
    panel = cw.SimulatorPanel(case.fit, case.answers if illustrated else None)
    panel.plan.set_ours(list(panel.value.products)[:1])
    panel.connect()
    path = cw.write_study(case.study, tmp_path / "study.toml", market=panel.plan.built)
    assert cw.read_scenarios(case.fit, path).base.products == panel.value.products
