"""Files whose numbers and texts are written in more than one way."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from studies import PHONES, phone_answers, random_design

import conjoint_widgets as cw


@pytest.fixture
def frame():
    frame = phone_answers(respondents=20).to_frame()
    return frame.assign(region=np.where(frame["respondent"] % 2, "North", "South"))


@pytest.mark.parametrize(
    "written",
    [
        ["950,00", "999,50", "1.250,00", "1.500,00"],
        ["950", "999,5", "1.250", "1.500"],
        ["950,0", "999,5", "1\u00a0250,0", "1\u00a0500,0"],
    ],
)
def test_decimal_commas_beside_thousands_marks(frame, written, tmp_path):
    frame["Price"] = frame["Price"].map(dict(zip([100, 105, 110, 115], written, strict=True)))
    frame.to_csv(tmp_path / "answers.csv", sep=";", index=False)
    assert cw.read_answers(tmp_path / "answers.csv").study["Price"].values == (950, 999.5, 1250, 1500)


@pytest.mark.parametrize("unit", ["", " €"])
def test_points_that_could_mark_thousands_are_refused_among_semicolons(frame, unit, tmp_path):
    written = [amount + unit for amount in ("1.250", "1.500", "1.750", "2.000")]
    frame["Price"] = frame["Price"].map(dict(zip([100, 105, 110, 115], written, strict=True)))
    frame.to_csv(tmp_path / "answers.csv", sep=";", index=False)
    with pytest.raises(cw.ConjointError, match=r'answers.csv, row 2: in "Price".* thousands or decimals'):
        cw.read_answers(tmp_path / "answers.csv")


def test_a_trait_with_thousands_marks_is_a_number_and_a_list_of_codes_is_not(frame):
    odd = frame["respondent"] % 2
    traits = cw.read_answers(
        frame.assign(income=np.where(odd, "950", "41,500"), owns=np.where(odd, "1,2", "3"))
    ).traits
    assert traits[["income", "owns"]].head(2).to_numpy().tolist() == [[950, "1,2"], [41500, "3"]]


def test_a_trait_in_another_letter_case_stays_one_trait(frame):
    frame.loc[1, "region"] = "NORTH"
    frame.loc[frame["respondent"] == 3, "region"] = "north"
    answers = cw.read_answers(frame)
    assert answers.study.names == PHONES.names
    assert answers.where(region="North").n_respondents == 10


def test_a_mistyped_trait_does_not_become_an_attribute(frame):
    frame.loc[1, "region"] = "Nroth"
    with pytest.raises(cw.ConjointError, match='row 2: "region" changes from "North" to "Nroth"'):
        cw.read_answers(frame)


def test_accents_match_however_they_are_stored(frame):
    study = cw.Study({"Café": ["Crème", "B", "C"]})
    name, level = (unicodedata.normalize("NFD", text) for text in ("Café", "Crème"))
    answers = cw.read_answers(frame.assign(**{name: frame["Brand"].replace("A", level)}), study=study)
    np.testing.assert_array_equal(answers.levels[:, 0], phone_answers(respondents=20).levels[:, 0])
    assert study[name].index(level) == 0


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [("Colour", None, '"Colour" has no level'), ("version", 77, "no other row")],
)
def test_a_slip_in_a_design_is_refused(column, cell, message):
    design = random_design(PHONES, versions=3).to_frame()
    design.loc[4, column] = cell
    with pytest.raises(cw.ConjointError, match=f"row 5: {message}"):
        cw.read_design(design)


def test_part_worths_name_their_respondents_in_any_column():
    worths = pd.DataFrame({"Brand: A": [1, 2], "Brand: B": [0, 0], "Respondent": ["x", "y"]})
    people = cw.read_part_worths(worths).respondents
    assert list(people.ids) == ["x", "y"] and people.traits.columns.empty
