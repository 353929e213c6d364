import datetime
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from studies import PHONES, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.core.storage import fingerprint
from conjoint_widgets.core.table import noted, notes_of


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.conjoint"


def round_trip(value, path):
    cw.save(value, path)
    return cw.load(path)


def rewrite(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("contents.json", json.dumps(contents))


def test_a_whole_study_comes_back_the_same(path):
    answers = phone_answers(respondents=30)
    things = {
        "study": PHONES,
        "design": random_design(PHONES),
        "answers": answers,
        "fit": cw.fit_mnl(answers),
    }
    loaded = round_trip(things, path)
    assert loaded["study"] == PHONES
    pd.testing.assert_frame_equal(loaded["design"].to_frame(), things["design"].to_frame())
    pd.testing.assert_frame_equal(loaded["answers"].to_frame(), answers.to_frame())
    pd.testing.assert_frame_equal(loaded["fit"].predict(answers), things["fit"].predict(answers))
    assert fingerprint(loaded) == fingerprint(things)


def test_tables_keep_their_types_gaps_and_notes(path):
    frame = pd.DataFrame(
        {
            "text": ["None", None, "日本語"],
            "mixed": [1, "NA", datetime.date(2020, 1, 2)],
            "count": pd.array([1, None, 3], dtype="Int64"),
            "size": pd.Categorical(["S", "L", None], ["S", "L"], ordered=True),
            "real": [np.nan, np.inf, 0.1],
            "when": pd.to_datetime(["2020-01-01", None, "2021-01-01"]),
            "zoned": pd.to_datetime(["2020-01-01", None, "2021-01-01"], utc=True),
        },
        index=pd.MultiIndex.from_tuples([("a", 1), ("a", 1), ("b", 2)], names=["attribute", "level"]),
    )
    loaded = round_trip(noted(frame, ["Not converged."]), path)
    pd.testing.assert_frame_equal(pd.DataFrame(loaded), frame)
    assert notes_of(loaded) == ("Not converged.",)
    pd.testing.assert_series_equal(round_trip(frame["count"], path), frame["count"])


def test_plain_values_keep_their_kind(path):
    value = {("a", 1): [path, slice(1, 3), datetime.time(9), None, True, "1", 1, 1.5], 2: ()}
    assert repr(round_trip(value, path)) == repr(value)


def test_the_fingerprint_follows_the_content():
    assert fingerprint(phone_answers(respondents=9)) == fingerprint(phone_answers(respondents=9))
    assert fingerprint(phone_answers(respondents=9)) != fingerprint(phone_answers(respondents=9, seed=1))


def test_a_failed_save_keeps_the_old_file(path):
    cw.save(PHONES, path)
    with pytest.raises(cw.ConjointError, match="function cannot be saved"):
        cw.save({"code": round_trip}, path)
    assert cw.load(path) == PHONES
    assert list(path.parent.iterdir()) == [path]


def test_damage_anywhere_is_an_error_or_harmless(path):
    value = {"draws": np.arange(50.0), "study": PHONES}
    cw.save(value, path)
    whole = path.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in range(0, len(whole), 3)]
    refused = 0
    for damaged in [b"", whole[:-30], *flipped]:
        path.write_bytes(damaged)
        try:
            assert fingerprint(cw.load(path)) == fingerprint(value)
        except cw.ConjointError as error:
            refused += "is damaged" in str(error)
    assert refused > len(flipped) / 2


def test_newer_and_missing_files_are_named(path):
    with pytest.raises(cw.ConjointError, match=r"saved\.conjoint cannot be read"):
        cw.load(path)
    rewrite(path, {"format": 99})
    with pytest.raises(cw.ConjointError, match="newer"):
        cw.load(path)


@pytest.mark.parametrize(
    ("module", "name"), [("pstats", "FunctionProfile"), ("conjoint_widgets.core.files", "Path")]
)
def test_only_our_own_records_are_built(path, module, name):
    rewrite(path, {"format": 1, "value": ["record", module, name, ["dict", ["list"], ["list"]]]})
    with pytest.raises(cw.ConjointError, match="not written by save"):
        cw.load(path)


def test_a_record_may_gain_a_field_with_a_default_but_no_other(path):
    def attribute(**fields):
        record = ["dict", ["list", *fields], ["list", *fields.values()]]
        rewrite(
            path, {"format": 1, "value": ["record", "conjoint_widgets.core.attribute", "Attribute", record]}
        )
        return cw.load(path)

    older = attribute(name="Brand", levels=["tuple", "A", "B", "C"])
    assert older == PHONES["Brand"] == round_trip(older, path)
    with zipfile.ZipFile(path) as archive:  # or the fingerprints in an older workbench would no longer match
        assert b"tiers" not in archive.read("contents.json")
    for fields in ({"name": "Brand"}, {"name": "Brand", "levels": ["tuple"], "colour": "red"}):
        with pytest.raises(cw.ConjointError, match="newer"):
            attribute(**fields)


def test_imported_part_worths_are_not_stored_once_for_each_draw(path):
    worths = cw.simulate_respondents(PHONES, respondents=40, spread=1).part_worths
    group = cw.read_part_worths(worths).select_respondents(np.arange(40) < 20)
    loaded = round_trip(group, path)
    assert path.stat().st_size < group.draws.nbytes / 4
    pd.testing.assert_frame_equal(cw.importance(loaded), cw.importance(group))


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    assert round_trip(PHONES, "~/study.conjoint") == PHONES
    assert cw.write_study(PHONES, "~/study.toml") == tmp_path / "home" / "study.toml"
    assert cw.read_study("~/study.toml") == PHONES
    assert [one.name for one in tmp_path.iterdir()] == ["home"]
