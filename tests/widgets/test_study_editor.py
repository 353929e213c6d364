import pytest
from panels import HOSTILE, click, controls, put, run_code, text, unfold

import conjoint_widgets as cw

LEVELS = "Levels, one on a line"
STUDY = cw.Study(
    {"Brand": ["A", "B", "C"], "Size": ["S", "M", "L"], "Price": {"Cheap": 9.99, "Dear": 19.5}},
    price="Price",
    none="dual",
    prohibit=[{"Brand": "B", "Size": "L"}, {"Brand": "A", "Size": "S", "Price": "Dear"}],
    include=[{"Brand": "C", "Size": "M", "Price": "Cheap"}],
    exclude=[{"Brand": "C", "Size": "S", "Price": "Cheap"}],
    ranked={"Size": ["S", "L", "M"], "Price": ["Dear", "Cheap"]},
)


def test_typing_builds_a_study_and_counts_its_parameters():
    panel = cw.StudyPanel()
    assert panel.value is None and "Name each attribute" in text(panel)
    for number, (name, levels) in enumerate({"Brand": "A\nB\nC\n", "Price": "$1\n$2"}.items()):
        put(panel, "Attribute", name, number)
        put(panel, LEVELS, levels, number)
    put(panel, "Price attribute", 1)
    put(panel, "None option", True)
    put(panel, "Ranking", "falling", 1)
    levels = {"Brand": ["A", "B", "C"], "Price": ["$1", "$2"]}
    assert panel.value == cw.Study(levels, price="Price", none=True, ranked={"Price": ["$2", "$1"]})
    assert "4 parameters" in " ".join(text(panel).split())


def test_a_study_survives_the_editor_and_its_code():
    panel = cw.StudyPanel(STUDY)
    put(panel, "Attribute", "Maker")
    put(panel, "Attribute", "Brand")
    assert panel.value == STUDY == run_code(panel)["study"]


@pytest.mark.parametrize(
    ("keystrokes", "prohibited"),
    [
        (["A\n\nC", "A\nC\nC", "A\nCo\nC"], "Co"),  # emptied, then typed through another level's name
        (["A\nC", "A\nC\n", "A\nC\nB"], "B"),  # cut and pasted
        (["B\nC\nA"], "B"),
        (["\nA\nB\nC", "B\nA\nB\nC", "Be\nA\nB\nC"], "B"),  # a new first line that begins like B
        (["A\nC"], None),
        (["A\nC", "A\nC\n", "A\nC\nD"], None),
    ],
)
def test_rules_follow_their_levels(keystrokes, prohibited):
    panel = cw.StudyPanel(STUDY)
    for typed in keystrokes:
        put(panel, LEVELS, typed)
    pairs = [rule for rule in panel.current.rules()["prohibit"] if len(rule) == 2]
    assert pairs == ([{"Brand": prohibited, "Size": "L"}] if prohibited else [])


def test_moving_deleting_undo_and_redo():
    panel = cw.StudyPanel(STUDY)
    click(panel, "Move later")
    assert panel.value.names == ("Size", "Brand", "Price")
    assert panel.value.rules() == STUDY.rules()
    click(panel, "Delete attribute")
    assert panel.current.rules()["include"] == [{"Brand": "C", "Price": "Cheap"}]
    assert not panel.value.prohibited and not panel.value.excluded
    for typed in ("Bran", "Bra", "Br"):
        put(panel, "Attribute", typed)
    for _ in range(3):
        click(panel, "Undo")
    assert panel.current == STUDY
    click(panel, "Redo")
    assert panel.value.names[0] == "Size"


def test_an_incomplete_study_is_stale_and_says_why():
    panel = cw.StudyPanel(STUDY)
    put(panel, LEVELS, "A\nA")
    assert panel.stale and panel.current is None and 'the level "A" twice' in text(panel)


@pytest.mark.parametrize(
    ("cells", "across"),
    [("Brand\tPrice\r\nA\t1\r\nB\t2\r\nC\t\r\n", True), ("Brand\tA\tB\tC\n\nPrice\t1\t2\t\n", False)],
)
def test_paste(cells, across):
    panel = cw.StudyPanel()
    put(panel, "Cells", cells)
    put(panel, "Attribute names are", across)
    click(panel, "Add to the study")
    assert panel.value == cw.Study({"Brand": ["A", "B", "C"], "Price": [1, 2]})
    click(panel, "Add to the study")
    assert "name and then its levels" in panel.error


def test_grid_and_whole_products():
    panel = cw.StudyPanel(cw.Study({"Odd": HOSTILE, "Size": ["S", "L"]}))
    unfold(panel, "Prohibited pairs")
    put(panel, "日本語 with L", True)
    assert panel.value.rules()["prohibit"] == [{"Odd": "日本語", "Size": "L"}]
    put(panel, "日本語 with L", False)
    assert not panel.value.prohibited
    unfold(panel, "Products that must")
    click(panel, "Must appear")
    assert "every attribute" in panel.error
    for name in ("Odd", "Size"):
        controls(panel, f"The level of {name}")[0].index = 1
    click(panel, "Must appear")
    assert panel.value.rules()["include"] == [{"Odd": HOSTILE[0], "Size": "S"}] and not panel.error


def test_a_value_of_the_wrong_kind_is_refused():
    with pytest.raises(cw.ConjointError, match="must be Study, not dict"):
        cw.StudyPanel().value = {"Brand": ["A", "B"]}
