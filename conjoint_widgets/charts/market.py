"""Charts of the market simulator's tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..core.table import notes_of
from .chart import Bars, HeatMap, Lines, Series

_AMOUNT = "{:,.2f}"
_MOST_UNRANKED = 12


def _series(table: pd.DataFrame, column: str, name: str = "", scale: float = 1) -> Series:
    ends = [f"{column}_{end}" if f"{column}_{end}" in table else end for end in ("low", "high")]
    values, low, high = (table[one].to_numpy(float) * scale for one in (column, *ends))
    return Series(name or column.capitalize(), values, low, high)


def _labels(index: pd.Index, level: int = -1) -> tuple[str, ...]:
    return tuple(map(str, index.get_level_values(level % index.nlevels)))


def signed(pattern: str) -> str:
    """The format, with a plus before positive figures."""
    return pattern.replace("{:", "{:+", 1)


def share_chart(
    shares: pd.DataFrame | Mapping[str, pd.DataFrame], *, title: str = "Share of preference"
) -> Bars:
    """From `Market.shares`, or from several such tables by name, side by side."""
    tables = {"Share": shares} if isinstance(shares, pd.DataFrame) else shares
    names = list(dict.fromkeys(name for table in tables.values() for name in table.index))
    if len(names) > _MOST_UNRANKED and len(tables) == 1:
        names = list(next(iter(tables.values()))["share"].sort_values(ascending=False, kind="stable").index)
    names.sort(key=lambda name: name == "None")
    return Bars(
        title=title,
        labels=tuple(names),
        series=tuple(_series(table.reindex(names), "share", name) for name, table in tables.items()),
        value_format="{:.1%}",
        notes=tuple(dict.fromkeys(note for table in tables.values() for note in notes_of(table))),
    )


def curve_chart(
    curve: pd.DataFrame,
    *,
    title: str = "",
    money: str = _AMOUNT,
    amount: str | None = None,
    marks: Sequence[tuple[float, str]] = (),
) -> Lines:
    """From a demand, revenue or profit curve, or from `demand_curves`, with a line for each product.

    money, amount: the formats of prices, and of revenue or profit.
    """
    measure, moved = str(curve.columns[0]), str(curve.index.names[-1])
    x = np.unique(curve.index.get_level_values(-1).to_numpy(float))
    parts = {"": curve}
    if curve.index.nlevels > 1:
        parts = {name: curve.loc[[name]].droplevel(0) for name in dict.fromkeys(_labels(curve.index, 0))}
    return Lines(
        title=title or ("Demand" if measure == "share" else measure.capitalize()),
        x=x,
        series=tuple(
            _series(part[~part.index.duplicated()].reindex(x), measure, name) for name, part in parts.items()
        ),
        x_label="Price" if moved == "price" else moved,
        x_format=money if moved == "price" else "{:g}",
        x_marks=tuple(marks),
        value_label=measure.capitalize(),
        value_format="{:.0%}" if measure == "share" else amount or money,
        notes=notes_of(curve),
    )


def difference_chart(table: pd.DataFrame, *, title: str = "What changes", money: str | None = None) -> Bars:
    """From `Market.compare` or `Scenarios.compare`. Pass the format `money` unless it compares shares."""
    return _changes(table, "difference", title, money)


def sensitivity_chart(
    table: pd.DataFrame, *, title: str = "One change at a time", money: str | None = None
) -> Bars:
    """From `Market.sensitivity`."""
    return _changes(table, "change", title, None if "share" in table else money or _AMOUNT)


def _changes(table: pd.DataFrame, column: str, title: str, money: str | None) -> Bars:
    labels = _labels(table.index)
    for flag, word in (("current", "as now"), ("prohibited", "prohibited")):
        if flag in table:
            labels = tuple(
                f"{x} ({word})" if marked else x for x, marked in zip(labels, table[flag], strict=True)
            )
    return Bars(
        title=title,
        labels=labels,
        groups=_labels(table.index, 0) if table.index.nlevels > 1 else None,
        series=(_series(table, column, scale=1 if money else 100),),
        value_label="Change" if money else "Change in share, in points",
        value_format=signed(money or "{:.1f}"),
        notes=notes_of(table),
    )


def source_chart(table: pd.DataFrame, *, title: str = "Source of volume") -> Bars:
    """From `Market.source_of_volume`."""
    expected = Series("If all lost in proportion to their share", table["share_without"].to_numpy(float))
    return Bars(
        title=title,
        labels=_labels(table.index),
        series=(_series(table, "fraction", "Taken from"), expected),
        value_format="{:.0%}",
        notes=notes_of(table),
    )


def cross_elasticity_chart(table: pd.DataFrame, *, title: str = "Cross-elasticities") -> HeatMap:
    """From `Market.cross_elasticities`."""
    rows, columns = (tuple(dict.fromkeys(_labels(table.index, level))) for level in (0, 1))
    return HeatMap(
        title=title,
        rows=rows,
        columns=columns,
        values=table["elasticity"].to_numpy(float).reshape(len(rows), len(columns)),
        centre=0.0,
        value_label="Percent change in the column's share when the row's price rises by 1%",
        value_format="{:+.2f}",
        notes=notes_of(table),
    )


def competitive_wtp_chart(
    table: pd.DataFrame, *, title: str = "Willingness to pay", money: str = _AMOUNT
) -> Bars:
    """From `Market.willingness_to_pay`."""
    keys = zip(_labels(table.index, 0), table["versus"], strict=True)
    levels = zip(_labels(table.index), table["extrapolated"], strict=True)
    return Bars(
        title=title,
        labels=tuple(f"{level} (extrapolated)" if outside else level for level, outside in levels),
        groups=tuple(f"{attribute}, instead of {reference}" for attribute, reference in keys),
        series=(_series(table, "wtp", "Willingness to pay"),),
        value_format=money,
        notes=notes_of(table),
    )
