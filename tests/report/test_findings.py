"""Findings claim no more than the intervals support."""

import numpy as np
import pandas as pd
import pytest
from studies import PHONES

import conjoint_widgets as cw
from conjoint_widgets.report.sections import findings

NAN = np.nan


def importances(margin, **shares):
    values = np.array(list(shares.values()))
    ends = {"low": values - margin, "high": values + margin}
    return pd.DataFrame({"attribute": list(shares), "importance": values, **ends})


def levels(column, margin, **values):
    rows = [
        (name, label, value, value - margin, value + margin)
        for name, numbers in values.items()
        for label, value in zip(PHONES[name].levels, numbers, strict=True)
    ]
    return pd.DataFrame(rows, columns=["attribute", "level", column, "low", "high"])


@pytest.mark.parametrize(
    ("margin", "headline"),
    [
        (0.02, "What matters most is Price."),
        (0.08, "The lead in importance is shared by Price and Brand."),
        (0.3, "No one attribute leads."),
    ],
)
def test_an_attribute_leads_only_beyond_the_intervals(margin, headline):
    table = importances(margin, Brand=0.4, Colour=0.1, Price=0.5)
    assert findings.importance_finding(table)[0] == headline


def test_an_attribute_without_an_estimate_limits_the_claim():
    headline, detail = findings.importance_finding(importances(0.01, Brand=0.3, Colour=NAN, Price=0.7))
    assert headline.startswith("Of the attributes that can be measured")
    assert "Colour" not in detail
    assert "cannot be ranked" in findings.importance_finding(importances(0.01, Brand=1, Colour=NAN))[0]


def test_a_favourite_needs_a_clear_lead_over_every_level():
    table = levels("part_worth", 0.1, Brand=[-1, 0, 1], Colour=[0.5, 0.4, -0.9], Price=[3, 1, -1, -3])
    headline, detail = findings.favourites_finding(table, PHONES)
    assert headline == "There is a clear favourite for Brand."
    assert "“C” for Brand" in detail
    assert "For Colour, “Black” and “Blue” are too close to call." in detail
    assert findings.favourites_finding(levels("part_worth", 0.1, Brand=[NAN, -1, 1]), PHONES) is None


@pytest.mark.parametrize(
    ("diffs", "headline"),
    [
        ([60, 20, -20, -60], "Every step up in price costs appeal."),
        ([40, 35, -15, -60], "A higher price costs appeal."),
        ([4, 2, -2, -4], "The lowest price has no clear advantage over the highest."),
        ([-60, -20, 20, 60], "The highest price has more appeal than the lowest."),
        ([-40, 40, 40, -40], "Appeal does not simply fall with price."),
    ],
)
def test_price_findings(diffs, headline):
    shuffled = levels("diff", 5, Price=diffs).iloc[[2, 0, 3, 1]]
    assert findings.price_finding(shuffled, PHONES)[0] == headline


def test_split_favourites_are_a_disagreement_only_if_people_care():
    table = levels("favourite", 0.05, Brand=[0.4, 0.35, 0.25])
    assert findings.disagreement_finding(table.assign(sd=1.0), PHONES)[0] == "People disagree about Brand."
    assert findings.disagreement_finding(table.assign(sd=0.1), PHONES) is None


def test_a_worth_is_quoted_only_if_it_is_clearly_positive():
    table = pd.DataFrame(
        [("Brand", "A", "C", 50, -5, 90), ("Colour", "Red", "Blue", 8, 2, 12)],
        columns=["attribute", "level", "versus", "wtp", "low", "high"],
    )
    headline, detail = findings.worth_finding(table, "${:.0f}")
    assert headline == "In Colour, “Red” is worth about $8 more than “Blue”."
    assert "Brand" not in detail
    assert findings.worth_finding(table.head(1), "${:.0f}") is None


def test_only_long_lists_of_names_are_ranked():
    levels = {"Brand": list("ABCDEFGHIJKLM"), "Size": ["S", "L"], "Price": list(range(1, 14))}
    rows = [(name, str(level)) for name, own in levels.items() for level in own]
    table = pd.DataFrame(rows, columns=["attribute", "level"]).assign(diff=range(len(rows)))
    ranked = findings.long_lists_ranked(table, "diff", cw.Study(levels))
    assert ranked["level"].tolist() == [*"MLKJIHGFEDCBA", *table["level"][13:]]
