"""What a person who seldom programs may type."""

from pathlib import Path

import numpy as np
import pytest
from markets import PRODUCTS, phone_people
from studies import PHONES, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.core.study_file import StudyFile


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cw.Study({"Price": [1, 2, float("nan")]}), "empty level"),
        (lambda: PHONES.replace(ranked=["Price"]), "Write ranked as"),
        (lambda: cw.simulate_respondents(PHONES, 200), "respondents=200"),
        (lambda: cw.simulate_respondents(PHONES, spread=-1), "spread must be at least 0"),
        (lambda: cw.simulate_respondents(random_design(PHONES)), "for a Study"),
        (lambda: cw.simulate_answers(PHONES, phone_people()), "make_design"),
        (lambda: cw.save("study.conjoint", PHONES), "and then the name"),
        (lambda: cw.write_study("study.toml", PHONES), "study first"),
        (lambda: cw.write_study(PHONES, "study.toml", modle={"seed": 1}), 'mean "model"'),
        (lambda: phone_people().select_respondents([1, 2, 3]), "True or False"),
        (lambda: phone_answers(respondents=3).select_respondents([1, 2, 3]), "True or False"),
        (lambda: cw.Market(phone_people(), PRODUCTS).segment(1), "latent class"),
        (lambda: cw.Market(phone_people(), PRODUCTS).willingness_to_pay("Ours", base="A"), "Write base"),
        (lambda: cw.Market(phone_people(), PRODUCTS).search(levels=["A"]), "Write levels"),
    ],
)
def test_a_mistake_is_explained(call, message):
    with pytest.raises(cw.ConjointError, match=message):
        call()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (r'file = "C:\Users\answers.csv"', "forward slashes"),
        (r'file = "data\new.csv"', "forward slashes"),
        ("file = “answers.csv”", "curly"),
        ("none = True", "small letters"),
        ('file =\u00a0"answers.csv"', "no-break"),
    ],
)
def test_a_study_file_says_what_to_retype(line, message):
    Path("study.toml").write_text(f"[answers]\n{line}\n", encoding="utf-8")
    with pytest.raises(cw.ConjointError, match=message):
        cw.read_study_answers(StudyFile.read("study.toml"))


def test_a_set_of_levels_has_one_order():
    assert cw.Study({"Size": {"L", "XS", "S", "XL", "M"}})["Size"].levels == ("XS", "S", "M", "L", "XL")


def test_a_study_file_takes_paths_and_arrays():
    cw.write_study(
        PHONES, "s.toml", answers={"file": Path("a") / "b.csv"}, design={"priors": {"Price": np.arange(4)}}
    )
    sections = StudyFile.read("s.toml").sections
    assert sections["answers"] == {"file": "a/b.csv"} and sections["design"] == {
        "priors": {"Price": [0, 1, 2, 3]}
    }


@pytest.mark.parametrize(("model", "written"), [({}, {"linear": ["Price"]}), ({"log": ["Price"]},) * 2])
def test_a_slope_found_in_answers_stays_one_in_the_study_file(model, written):
    frame = phone_answers(respondents=9).to_frame()
    study = cw.read_answers(frame.assign(Price=frame["Price"] + frame.index % 30)).study
    assert StudyFile.read(cw.write_study(study, "study.toml", model=model)).sections["model"] == written
