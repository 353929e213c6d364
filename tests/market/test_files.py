"""Part-worths from elsewhere, and the study file's [market]."""

import numpy as np
import pandas as pd
import pytest
from markets import PRODUCTS, phone_people, posterior, rows, softmax
from pytest import approx
from studies import PHONES

import conjoint_widgets as cw
from conjoint_widgets.charts.formats import csv_text

PEOPLE = phone_people(40)
TABLE = pd.DataFrame(PEOPLE.part_worths)
SHARES = list(cw.Market(PEOPLE, PRODUCTS).shares()["share"])


def flat(table=TABLE):
    return table.set_axis([f"{name}: {level}" for name, level in table.columns], axis=1)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("pandas.csv", TABLE.to_csv),
        ("no index.csv", lambda path: TABLE.to_csv(path, index=False)),
        ("ours.csv", lambda path: path.write_text(csv_text(TABLE), encoding="utf-8")),
        ("german.csv", lambda path: flat().to_csv(path, sep=";", decimal=",")),
        ("flat.xlsx", flat().to_excel),
    ],
)
def test_layouts(tmp_path, name, write):
    write(tmp_path / name)
    market = cw.Market(tmp_path / name, PRODUCTS)
    assert list(market.shares()["share"]) == approx(SHARES)
    assert market.study.price == "Price"
    assert list(market.utilities.units) == list(range(1, 41))


def test_merged_headings_need_the_study(tmp_path):
    TABLE.to_excel(tmp_path / "merged.xlsx")
    with pytest.raises(cw.ConjointError, match="pass the study"):
        cw.read_part_worths(tmp_path / "merged.xlsx")
    people = cw.read_part_worths(tmp_path / "merged.xlsx", study=PHONES)
    assert list(cw.Market(people, PRODUCTS).shares()["share"]) == approx(SHARES)


def test_bare_levels_dummy_coding_weights_and_traits():
    table = TABLE.copy()
    base = table["Brand", "A"].copy()
    for column in [("Brand", "A"), ("Brand", "B"), ("Brand", "C"), ("None", "None")]:
        table[column] -= base
    table = table.droplevel(0, axis=1).assign(RLH=0.5, Wave=[1, 2] * 20, w=np.arange(40.0))
    people = cw.read_part_worths(table, study=PHONES, weight="w")
    each = softmax(PEOPLE.coefficients @ rows(PEOPLE, PRODUCTS).T)
    expected = np.average(each[1::2], axis=0, weights=np.arange(40)[1::2])
    assert list(cw.Market(people, PRODUCTS).where(Wave=2).shares()["share"]) == approx(expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (flat().replace({TABLE.iloc[2, 0]: np.nan}), 'row 3: "Brand: A" is empty'),
        (flat().drop(columns="Brand: C"), 'Brand has no column for "C"'),
        (flat().rename(columns={"Brand: C": "Brand: D"}), 'no level "D"'),
        (flat().rename_axis("segment"), "sizes are needed"),
        (flat().rename(index={2: 1}), "row 2.*repeats"),
        (flat().assign(weight=-1), "weights must be"),
        (pd.DataFrame({"a": [1], "b": [2]}), "no column is named like"),
        (
            TABLE.div(sum(np.ptp(TABLE[name].to_numpy(), axis=1) for name in PHONES.names), axis=0) * 300,
            "zero-centred diffs",
        ),
    ],
)
def test_faulty_tables(table, message):
    with pytest.raises(cw.ConjointError, match=message):
        cw.read_part_worths(table, study=PHONES)


def scenarios(tmp_path, **changes):
    section = {
        "ours": ["Ours", "New"],
        "size": 500,
        "base_cost": {"Ours": 80, "New": 90},
        "availability": {"New": 0.5},
        "products": PRODUCTS,
        "scenarios": {"Cut": {"Ours": {"Price": 100}}, "Swap": {"Ours": False, "New": PRODUCTS["Budget"]}},
    }
    path = cw.write_study(PHONES, tmp_path / "study.toml", market=section | changes)
    return cw.read_scenarios(posterior(PEOPLE), path)


def test_scenarios(tmp_path):
    read = scenarios(tmp_path, known_shares={"Ours": 0.3})
    assert read.base.shares()["share"]["Ours"] == approx(0.3, abs=1e-6)
    swap = read.scenarios["Swap"]
    assert (list(swap.products), swap.availability) == (["Rival", "Budget", "New"], {"New": 0.5})
    table = read.compare(measure="profit")
    assert list(table["before"]) == approx([0.3 * 500 * 27.5] * 2, rel=1e-5)
    assert table.loc["Swap", "after"] == approx(swap.shares()["share"]["New"] * 500 * 10, rel=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"scenarios": {"Cut": {"Ours": {"Price": 50}}, "Add": {"New": PRODUCTS["Ours"]}}},
            r'study.toml, \[market.scenarios."Cut"\].*outside',
        ),
        ({"ours": "Us"}, r'study.toml, \[market\].*no product "Us"'),
        ({"rules": "logit"}, 'Did you mean "rule"'),
        ({"products": {}}, "no products"),
    ],
)
def test_faulty_scenarios(tmp_path, changes, message):
    with pytest.raises(cw.ConjointError, match=message):
        scenarios(tmp_path, **changes)
