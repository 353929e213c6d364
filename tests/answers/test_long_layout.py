"""The plain layout: what is decided about it, how it may be saved, and what is refused."""

import codecs
from dataclasses import replace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from studies import PHONES, random_design

import conjoint_widgets as cw
from conjoint_widgets.core.labels import label_of, natural_order
from conjoint_widgets.core.limits import LIMITS
from conjoint_widgets.core.study_file import StudyFile

CAFE = cw.Study({"Café": ["Crème", "NA", "None"], "Price": [1.5, 2.25, 3]}, price="Price", none=True)


def simulated(study=CAFE, **design):
    people = cw.simulate_respondents(study, respondents=20, spread=0.5)
    return cw.simulate_answers(replace(random_design(study, tasks=6), **design), people)


@pytest.fixture
def frame():
    return simulated().to_frame()


def same(one, other):
    pd.testing.assert_frame_equal(one.to_frame(), other.to_frame())
    assert one.study == other.study


def test_everything_reads_back_in_any_row_order(tmp_path):
    answers = simulated(CAFE.replace(none="dual"), holdout_tasks=(2,))
    traits = pd.DataFrame({"Region": ["North", "South"] * 10, "Age": range(20, 40)})
    people = replace(answers.respondents, traits=traits, weights=np.linspace(0.5, 1.5, 20))
    answers = replace(answers, respondents=people, context=pd.DataFrame({"seconds": range(120)}))
    answers.to_frame().sample(frac=1, random_state=0).to_csv(tmp_path / "a.csv", index=False)
    read = cw.read_answers(tmp_path / "a.csv")
    same(read, answers)
    assert (read.forced >= 0).any()
    assert np.array_equal(read.forced, answers.forced)


SAVED = {
    "semicolons and decimal commas": lambda f: f.to_csv(sep=";", decimal=",", index=False).encode(),
    "tabs and decimal commas": lambda f: f.to_csv(sep="\t", decimal=",", index=False).encode(),
    "UTF-16": lambda f: f.to_csv(sep="\t", index=False).encode("utf-16"),
    "byte-order mark": lambda f: codecs.BOM_UTF8 + f.to_csv(index=False).encode(),
    "Windows line ends": lambda f: f.to_csv(index=False, lineterminator="\r\n").encode(),
    "old Mac line ends": lambda f: f.to_csv(index=False, lineterminator="\r").encode(),
    "header case": lambda f: (
        f.rename(columns=lambda c: c.upper() if c.islower() else c).to_csv(index=False).encode()
    ),
    "stray spaces": lambda f: f.to_csv(index=False).replace(",", " , ").encode(),
    "empty rows": lambda f: (
        f.to_csv(index=False, lineterminator="\n").replace("\n", "\n\n,,,\n \n", 9).encode()
    ),
    "title": lambda f: ("Wave 1, final\n\n" + f.to_csv(index=False)).encode(),
    "row index": lambda f: f.to_csv().encode(),
    "trimmed rows": lambda f: f.to_csv(index=False, lineterminator="\n").replace(",,\n", "\n").encode(),
    "whole numbers with points": lambda f: (
        f.astype({"task": float, "chosen": float}).to_csv(index=False).encode()
    ),
    "true and false": lambda f: f.astype({"chosen": bool}).to_csv(index=False).encode(),
    "no None flag": lambda f: f.drop(columns="none").to_csv(index=False).encode(),
    "no None flag, from R": lambda f: f.drop(columns="none").to_csv(index=False, na_rep="NA").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving(frame, tmp_path, way):
    (tmp_path / "a.csv").write_bytes(SAVED[way](frame))
    same(cw.read_answers(tmp_path / "a.csv"), simulated())


def test_other_encodings_are_named_not_guessed(frame, tmp_path):
    frame.to_csv(tmp_path / "a.csv", index=False, encoding="windows-1252")
    with pytest.raises(cw.ConjointError, match=r"a\.csv, line 1: not UTF-8.*windows-1252"):
        cw.read_answers(tmp_path / "a.csv")
    same(cw.read_answers(tmp_path / "a.csv", encoding="windows-1252"), simulated())


def test_workbooks_parquet_and_spss(frame, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Read me": ["See the next sheet"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "a.parquet")
    codes = {"Crème": 1, "NA": 2, "None": 3}
    labels = {"Café": {code: label for label, code in codes.items()}, "chosen": {0: "Passed", 1: "Took"}}
    pyreadstat.write_sav(
        frame.assign(Café=frame["Café"].map(codes)), tmp_path / "a.sav", variable_value_labels=labels
    )
    for name in ("a.xlsx", "a.parquet", "a.sav"):
        same(cw.read_answers(tmp_path / name), simulated())


def changed(frame, row, column, value):
    frame = frame.astype({column: object})
    frame.loc[row, column] = value
    return frame


BAD = {
    r"row \d: task 1 of respondent 1 has \d chosen": lambda f: changed(f, [0, 1], "chosen", 1),
    r'row 7: Café has no level "Creme". Did you mean "Crème"': lambda f: changed(f, 5, "Café", "Creme"),
    r'no column "chosen"': lambda f: f.drop(columns="chosen"),
    r'no column "task".*Did you mean "tsak"': lambda f: f.rename(columns={"task": "tsak"}),
    r'no column for the attribute "Price"': lambda f: f.drop(columns="Price"),
    r'"Price" never varies': lambda f: f.assign(Price=3),
    r'row 4: "chosen" holds "2"': lambda f: changed(f, 2, "chosen", 2),
    r'row 3: "respondent" is empty': lambda f: changed(f, 1, "respondent", ""),
    r'row 3: "Price" has no level here': lambda f: changed(f, 1, "Price", ""),
    r"row 482: .* here and in row 2": lambda f: pd.concat([f, f.head(1)]),
    r"has no rows": lambda f: f.head(0),
    r"is empty": lambda f: pd.DataFrame(),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_names_file_row_and_cause(frame, tmp_path, message):
    BAD[message](frame).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(cw.ConjointError, match=rf"^a\.csv.*{message}"):
        cw.read_answers(tmp_path / "a.csv", study=CAFE)


def test_damaged_files_and_slips(frame, tmp_path):
    for name in ("a.xlsx", "a.sav", "a.parquet"):
        (tmp_path / name).write_text("not what it says")
        with pytest.raises(cw.ConjointError, match="cannot be read"):
            cw.read_answers(tmp_path / name)
    (tmp_path / "a.csv").write_text(
        frame.to_csv(index=False) + "21,1,1,1,0,NA,1,5\n", encoding="utf-8", newline=""
    )
    with pytest.raises(cw.ConjointError, match="row 482: it has 8 cells"):
        cw.read_answers(tmp_path / "a.csv")
    with pytest.raises(cw.ConjointError, match='"Price" holds "about 2"'):
        cw.read_answers(changed(frame, 1, "Price", "about 2"))


@pytest.mark.parametrize(
    "what", ["respondents", "tasks of one respondent", "alternatives in one task", "rows"]
)
def test_limits(frame, monkeypatch, what):
    monkeypatch.setitem(LIMITS, what, 3)
    with pytest.raises(cw.ConjointError, match=f"{what}, and the limit is 3"):
        cw.read_answers(frame)


def test_a_task_with_no_choice_is_none_only_where_the_study_says_so(frame):
    products, declined = frame[frame["none"] == 0].drop(columns="none"), frame.eval("none * chosen").sum()
    same(cw.read_answers(products, study=CAFE), simulated())
    same(cw.read_answers(products, none=True), simulated())
    without = cw.read_answers(products)
    assert (without.n_unanswered, without.n_tasks, without.study.none) == (declined, 120 - declined, False)
    assert (without.left_out["what"] == "task").sum() == declined > 0
    skipped = cw.read_answers(changed(frame, [0, 1, 2, 3], "chosen", 0), study=CAFE)
    assert (skipped.n_unanswered, skipped.n_tasks) == (1, 119)


def test_codes_take_the_labels_of_a_study():
    answers = simulated(PHONES)
    frame = answers.to_frame().assign(**dict(zip(PHONES.names, answers.levels.T + 1, strict=True)))
    same(cw.read_answers(frame, study=PHONES), answers)
    assert cw.read_answers(frame).study.price is None


def test_what_is_a_slope_a_code_a_trait_and_context(frame):
    rng = np.random.default_rng(0)
    frame = frame.assign(
        Size=rng.integers(100, 113, 480),
        Model=rng.integers(1, 21, 480),
        Fee=np.float32(rng.choice([6.1, 7.9, 13.5], 480)).astype(float),
        Age=frame["respondent"] + 20,
        Weather=frame["task"] % 2,
        took=frame["chosen"],
    )
    answers = cw.read_answers(frame)
    assert answers.study.names == ("Café", "Price", "Size", "Model", "Fee")
    assert [one.name for one in answers.study.attributes if one.continuous] == ["Size"]
    assert answers.study["Fee"].levels == ("6.1", "7.9", "13.5")
    assert (list(answers.traits), list(answers.context)) == (["Age"], ["Weather"])
    assert cw.read_answers(frame, attributes=["price", "Fee"]).study.names == ("Price", "Fee")


def test_labels_of_numbers_and_amounts(frame):
    values = np.random.default_rng(0).lognormal(0, 12, 480) * np.resize([1, -1], 480)
    size = cw.read_answers(frame.assign(Size=values)).study["Size"]
    assert size.levels == tuple(map(label_of, size.values))
    dollars = cw.read_answers(frame.assign(Price=frame["Price"].map("${:.2f}".format))).study["Price"]
    assert (dollars.levels, dollars.values) == (("$1.50", "$2.25", "$3.00"), (1.5, 2.25, 3))
    assert natural_order(["$5.1 Million", "$92,000", "$210,000"]) == ["$92,000", "$210,000", "$5.1 Million"]


def test_named_alternatives_get_constants_unless_an_attribute_repeats_them(frame):
    frame["alternative"] = frame["alternative"].map({1: "car", 2: "bus", 3: "rail", 4: "none"})
    answers = cw.read_answers(frame.drop(columns="none"))
    assert answers.study["alternative"].levels == ("bus", "car", "rail")
    same(cw.read_answers(answers.to_frame()), answers)
    assert cw.read_answers(frame.assign(Mode=frame["alternative"].str.upper())).study.names == (
        "Café",
        "Price",
        "Mode",
    )
    lettered = frame["alternative"].map({"car": "A", "bus": "B", "rail": "C", "none": "D"})
    assert cw.read_answers(frame.assign(alternative=lettered)).study.names == CAFE.names


def test_personal_columns_go_nowhere_unless_asked_for(frame):
    who = frame["respondent"].astype(str)
    frame = frame.assign(
        respondent="secret-" + who,
        contact="secret" + who + "@example.com",
        RECIPIENTLASTNAME="secret",
        Q9="secret thoughts of number " + who,
        origin="192.0.2." + who,
        shown_at=pd.date_range("2024-01-01", periods=480, freq="s"),
        why=np.where(frame["chosen"], "secret reason " + frame.index.astype(str), ""),
        Q10=np.where(frame["respondent"] == 2, "secret wish", ""),
        zip=frame["respondent"] + 90000,
    )
    answers = cw.read_answers(changed(frame, [0, 1, 2, 3], "chosen", 0))
    assert answers.study.names == CAFE.names
    assert answers.traits.shape[1] == answers.context.shape[1] == 0
    assert "secret" not in repr(answers)
    assert len(answers.left_out.query("what == 'column'")) == 8
    assert list(cw.read_answers(frame, keep=["zip"]).traits) == ["zip"]


def test_own_names_and_a_second_file_through_a_study_file(frame, tmp_path):
    names = {"respondent": "Wer", "task": "Frage", "alternative": "Karte", "chosen": "Wahl", "none": "Keins"}
    frame.rename(columns=names).to_csv(tmp_path / "a.csv", index=False)
    people = pd.DataFrame({"Wer": [f"{n:03}" for n in range(25, 0, -1)], "w": np.arange(25, 0, -1) / 8})
    people.assign(Group=people["w"] > 1).to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    cw.write_study(
        CAFE, tmp_path / "s.toml", answers={"file": "a.csv", "traits": "t.csv", "weight": "w", **names}
    )
    answers = cw.read_study_answers(StudyFile.read(tmp_path / "s.toml"))
    assert np.array_equal(answers.respondents.weights, np.arange(1, 21) / 8)
    assert answers.where(Group=True).n_respondents == 12
    assert [name for name, _ in answers.sources] == ["a.csv", "t.csv"]
    with pytest.raises(cw.ConjointError, match='respondent 1 has the weight ""'):
        cw.read_answers(frame, traits=people.rename(columns={"Wer": "id"}).head(24), weight="w")


def test_dual_response_from_a_column():
    answers = simulated(CAFE.replace(none="dual"))
    frame = answers.to_frame()
    declined = (answers.forced >= 0)[answers.row_task]
    frame = frame.assign(chosen=frame["chosen"] | frame["forced_choice"], buy=np.where(declined, "No", "Yes"))
    frame = frame[frame["none"] == 0].drop(columns=["none", "forced_choice"])
    same(cw.read_answers(frame, dual_response="buy"), answers)
    coded = frame.assign(buy=frame["buy"].map({"Yes": 1, "No": 2}))
    with pytest.raises(cw.ConjointError, match=r'which answer .* "1" and "2"'):
        cw.read_answers(coded, dual_response="buy")
    same(cw.read_answers(coded, dual_response={"column": "buy", "no": 2}), answers)


def test_attributes_that_resemble_something_else(frame):
    rng = np.random.default_rng(0)
    extra = {
        "Label": ["Organic", "Fair trade"],
        "Image": ["Modern", "Classic"],
        "Row": [1, 2, 3],
        "Response time": ["1 hour", "1 day"],
        "Email": ["Included", "Extra"],
        "Seats": ["4", "5", "5+"],
    }
    frame = frame.drop(columns="alternative").assign(
        **{name: rng.choice(v, 480) for name, v in extra.items()}
    )
    study = cw.read_answers(frame.assign(picture=frame["Café"] + ".png")).study
    assert study.names == (*CAFE.names, *extra)
    assert study["Seats"].levels == ("4", "5", "5+")
    thousands = [f"{value:,}".replace(",", ".") for value in rng.integers(900, 1100, 480)]
    assert max(cw.read_answers(frame.assign(Price=thousands)).study["Price"].values) > 1000
