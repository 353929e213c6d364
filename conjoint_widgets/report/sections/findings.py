"""Conclusions in plain sentences. One figure is ahead of another only if their intervals do not overlap."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...charts.formats import interval, shown
from ...core.structure import STATUS_QUO
from ...core.study import NONE, Study

Finding = tuple[str, str]
"""A headline, and the evidence for it."""

_PERCENT = "{:.0%}"
_MOST_NAMED = 6
_MOST_UNRANKED = 12


def joined(parts: Iterable[str], by: str = "and") -> str:
    """`A, B and C`."""
    items = list(parts)
    return f" {by} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def long_lists_ranked(table: pd.DataFrame, column: str, study: Study) -> pd.DataFrame:
    """A table of levels in which an attribute with very many, such as a shelf's brands, runs from the top."""
    long = [one.name for one in study.attributes if one.values is None and len(one.levels) > _MOST_UNRANKED]
    rank = np.where(table["attribute"].isin(long), -table[column], 0)
    return table.iloc[np.lexsort([rank, pd.factorize(table["attribute"])[0]])]


def _leaders(table: pd.DataFrame, column: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The highest estimate with those that it is not clearly ahead of, and the rest, each from the top."""
    ranked = table.dropna(subset=column).sort_values(column, ascending=False, kind="stable")
    behind = ranked["high"] < (ranked["low"].iloc[0] if len(ranked) else 0)
    return ranked[~behind], ranked[behind]


def _features(table: pd.DataFrame, column: str, study: Study) -> pd.DataFrame:
    """The rows of attributes that can have a favourite: not price, and with every level estimated."""
    incomplete = table.loc[table[column].isna(), "attribute"]
    return table[~table["attribute"].isin([NONE, STATUS_QUO.name, study.price, *incomplete])]


def importance_finding(importance: pd.DataFrame) -> Finding:
    """Which attribute matters most?"""

    def with_shares(rows: pd.DataFrame) -> str:
        pairs = zip(rows["attribute"], rows["importance"], strict=True)
        return joined(f"{name} ({shown(share, _PERCENT)})" for name, share in pairs)

    leaders, rest = _leaders(importance, "importance")
    if len(leaders) + len(rest) < 2:
        return "Attributes cannot be ranked by importance.", "Fewer than two of them have an estimate."
    opening = "Of the attributes that can be measured, " if importance["importance"].isna().any() else ""
    if len(leaders) == 1:
        top = leaders.iloc[0]
        headline = f"the one that matters most is {top['attribute']}."
        headline = headline if opening else headline.replace("the one that", "what", 1)
        detail = (
            f"It carries {shown(top['importance'], _PERCENT)} of the importance"
            f" (95% interval {interval(top['low'], top['high'], _PERCENT)}),"
            f" clearly ahead of {with_shares(rest.head(3))}."
        )
    else:
        few = len(leaders) <= 3 and len(rest)
        headline = (
            f"the lead in importance is shared by {joined(leaders['attribute'])}."
            if few
            else "no one attribute leads."
        )
        detail = f"The estimates for {with_shares(leaders.head(_MOST_NAMED))} are too close to rank."
        if len(rest):
            detail += f" Clearly behind {leaders['attribute'].iloc[0]}: {with_shares(rest.head(3))}."
    return opening + headline if opening else headline[0].upper() + headline[1:], detail


def favourites_finding(worths: pd.DataFrame, study: Study) -> Finding | None:
    """Which level of each attribute, price aside, is liked best? `worths` is from `mean_part_worths`."""
    clear, close = {}, []
    for name, levels in _features(worths, "part_worth", study).groupby("attribute", sort=False):
        leaders, rest = _leaders(levels, "part_worth")
        if len(leaders) == 1 and len(rest):
            clear[str(name)] = f"“{leaders['level'].iloc[0]}” for {name}"
        elif 1 < len(leaders) <= 3:
            close.append(
                f"For {name}, {joined(f'“{level}”' for level in leaders['level'])} are too close to call."
            )
        elif len(leaders):
            top = joined(f"“{level}”" for level in leaders["level"].head(3))
            first = f" The highest estimates are for {top}." if len(rest) else ""
            close.append(f"For {name}, no level stands out.{first}")
    if not clear:
        return ("No favourite level is clear.", " ".join(close[:3])) if close else None
    names = joined(clear) if len(clear) <= 5 else f"{len(clear)} of the {len(clear) + len(close)} features"
    more = [f"{len(clear) - _MOST_NAMED} more"] if len(clear) > _MOST_NAMED else []
    preferred = f"On average, people prefer {joined([*clear.values()][:_MOST_NAMED] + more)}."
    return f"There is a clear favourite for {names}.", " ".join(
        [preferred, *close[: max(0, 7 - len(clear))][:2]]
    )


def worth_finding(willingness: pd.DataFrame, money: str) -> Finding | None:
    """What would people pay for the best-liked levels? `willingness` is from `willingness_to_pay`."""
    clear = willingness[(willingness["low"] > 0) & (willingness["versus"] != "")]
    best = clear.sort_values("wtp", ascending=False, kind="stable").drop_duplicates("attribute").head(3)
    if best.empty:
        return None
    top, *others = best.to_dict("records")
    unit = " in price" if money.startswith("{") else ""  # a bare number does not read as money
    also = joined(
        f"{shown(row['wtp'], money)} for “{row['level']}” over “{row['versus']}” ({row['attribute']})"
        for row in others
    )
    return (
        f"In {top['attribute']}, “{top['level']}” is worth about {shown(top['wtp'], money)} more{unit} than"
        f" “{top['versus']}”.",
        "That is the median person's willingness to pay (95% interval"
        f" {interval(top['low'], top['high'], money)}),"
        " before any competition." + (also and f" Next come{'s' * (len(others) == 1)} {also}."),
    )


def price_finding(diffs: pd.DataFrame, study: Study) -> Finding | None:
    """Does appeal fall as the price rises? `diffs` is from `zero_centred_diffs`."""
    levels = diffs[diffs["attribute"] == study.price].dropna(subset="diff")
    if study.price is None or len(levels) < 2:
        return None
    price = study[study.price]
    levels = levels.sort_values("level", key=lambda labels: labels.map(price.value_of))
    cheapest, dearest = levels.iloc[0], levels.iloc[-1]
    low, high = levels["low"].to_numpy(), levels["high"].to_numpy()
    span = f"From {cheapest['level']} to {dearest['level']}"
    change = shown(abs(cheapest["diff"] - dearest["diff"]), "{:.0f}")
    if low[-1] > high[0]:
        return "The highest price has more appeal than the lowest.", (
            f"{span}, appeal rises by {change} points. Price may signal quality here, or be coded the wrong"
            " way round. Find out which before setting a price from this study."
        )
    rises = np.argwhere(np.triu(high[:, None] < low))
    if len(rises):
        cheaper, dearer = levels["level"].iloc[rises[0]]
        return "Appeal does not simply fall with price.", f"{dearer} appeals more than {cheaper}."
    if not high[-1] < low[0]:
        return "The lowest price has no clear advantage over the highest.", f"{span}, the intervals overlap."
    every_step = len(levels) > 2 and (high[1:] < low[:-1]).all()
    return (
        "Every step up in price costs appeal." if every_step else "A higher price costs appeal.",
        f"{span}, appeal falls by {change} points, on a scale where the average attribute spans 100.",
    )


def disagreement_finding(spread: pd.DataFrame, study: Study) -> Finding | None:
    """On which feature do people want different things? `spread` is from `heterogeneity`."""
    features = _features(spread, "favourite", study)
    groups = features.groupby("attribute", sort=False)
    # Favourites also split when nobody cares, so the part-worths must differ by enough to change a choice.
    divided = (groups["high"].max() < 2 / 3) & (groups["sd"].max() >= 0.5)
    if divided.any():
        name = groups["sd"].max()[divided].idxmax()
        levels = features[features["attribute"] == name].nlargest(4, "favourite")
        pairs = zip(levels["level"], levels["favourite"], strict=True)
        shares = joined(f"“{level}” for {shown(share, _PERCENT)}" for level, share in pairs if share >= 0.05)
        return f"People disagree about {name}.", f"By the model's estimate, their favourite is {shares}."
    if len(features) and (groups["low"].max() > 0.5).all():
        return (
            "People largely agree on which levels are best.",
            f"A majority shares one favourite for {joined(features['attribute'].unique())}.",
        )
    return None
