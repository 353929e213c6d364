"""The study editor and the simulator panel with alternative-specific attributes, tiers and a status quo."""

from dataclasses import replace

import ipywidgets as w
import pytest
from panels import click, controls, put, text, unfold, visible
from structures import COFFEE, EVERYTHING, PARTIAL, SWITCHING, TRAVEL

import conjoint_widgets as cw
from conjoint_widgets.widgets.draft import Draft


@pytest.mark.parametrize("case", [TRAVEL, COFFEE, SWITCHING, EVERYTHING])
def test_the_editor_keeps_a_study(case):
    assert Draft.of(case.study).study() == case.study
    assert case.study.structure()[0] in text(cw.StudyPanel(case.study))


def plain(study):
    """An editor with the attributes alone, as if they had been typed."""
    panel = cw.StudyPanel(cw.Study(study.declared, none=study.none))
    put(panel, "Price attribute", study.position(study.price))
    return panel


def test_dependent_attributes_are_clicked_in():
    panel = plain(TRAVEL.study)
    unfold(panel, "only some products")
    for attribute, modes in ((1, (1, 2)), (2, (0,))):
        put(panel, "Show", attribute)
        put(panel, "Only with certain levels of", 0)
        assert "would never be shown" in text(panel)
        for mode in modes:
            put(panel, "These levels", mode)
    assert panel.current == TRAVEL.study
    unfold(panel, "Products that must")
    for name in ("Mode", "Parking", "Fare"):
        put(panel, f"The level of {name}", 0)
    click(panel, "Must appear")
    assert panel.current.rules()["include"] == [{"Mode": "Car", "Parking": "Free", "Fare": "2"}]
    click(panel, "Remove this rule")
    put(panel, "Only with certain levels of", None)
    assert list(panel.current.rules()["only_with"]) == ["Wait"]


def test_conditional_prices_are_typed_and_a_status_quo_takes_one():
    panel = plain(COFFEE.study)
    assert "Conditional prices" in text(panel) and panel.stale
    unfold(panel, "Conditional prices")
    put(panel, "Prices depend on", 1)
    for size, prices in {"Small": "$2 $3 $4", "Large": "$4 $6 $8"}.items():
        for tier, price in zip(("Low", "Mid", "High"), prices.split(), strict=True):
            assert panel.stale
            put(panel, f"{size} with {tier}", price)
    assert panel.current == COFFEE.study
    unfold(panel, "Status quo")
    for name, level in {"Brand": 0, "Size": 1, "Price": "$6"}.items():
        put(panel, f"The status quo's {name}", level)
    assert panel.current == COFFEE.study.replace(status_quo={"Brand": "A", "Size": "Large", "Price": "$6"})
    click(panel, "Remove the status quo")
    assert panel.current == COFFEE.study
    put(panel, "Levels, one on a line", "Small\nLarge\nHuge", 1)
    assert "no prices for" in text(panel) and controls(panel, "Huge with Low")


def test_a_rule_on_a_real_price_is_listed_and_can_be_removed():
    panel = cw.StudyPanel(EVERYTHING.study)
    unfold(panel, "Products that must")
    assert "Never together: Mode Train · Seat No · Fare 9" in text(panel)
    click(panel, "Remove this rule")
    assert panel.current == EVERYTHING.study.replace(prohibit=[])


def test_a_draft_as_the_first_release_saved_it_opens_whole():
    rules, draft = EVERYTHING.study.rules(), Draft.of(EVERYTHING.study)
    others = {name: rules[name] for name in ("only_with", "conditional_prices", "status_quo", "prohibit")}
    renamed = replace(draft[0].retyped("Auto\nBus\nTrain"), name="Way")
    panel = cw.StudyPanel()
    panel.recall({"draft": replace(draft, others=others).changed(renamed)}, None, "", False)
    assert panel.current == draft.changed(renamed).study() and panel.current.is_structured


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
