"""Charts of what matters, of part-worths and their spread, and of a sampler's trace."""

import pandas as pd

from ..core.study import NONE
from ..core.table import notes_of
from .chart import Bars, Lines, Series
from .sampler import level_name

_TRACE_POINTS = 200


def importance_chart(table: pd.DataFrame) -> Bars:
    """From `importance`: the attributes, most important first."""
    ranked = table.sort_values("importance", ascending=False, kind="stable")
    return Bars(
        title="Importance of each attribute",
        value_label="Share of importance, with 95% interval",
        value_format="{:.0%}",
        labels=tuple(ranked["attribute"]),
        series=(Series.of("importance", ranked, "importance"),),
        notes=notes_of(table),
    )


def part_worth_chart(table: pd.DataFrame) -> Bars:
    """From `zero_centred_diffs`, `mean_part_worths` or `level_performance`: levels under their attributes."""
    column = next(name for name in _LEVEL_FIGURES if name in table)
    title, label, pattern = _LEVEL_FIGURES[column]
    levels = table[table["attribute"] != NONE]
    return Bars(
        title=title,
        value_label=f"{label}, with 95% interval",
        value_format=pattern,
        labels=tuple(levels["level"]),
        groups=tuple(levels["attribute"]),
        series=(Series.of(column, levels, column),),
        notes=notes_of(table),
    )


_LEVEL_FIGURES = {
    "diff": ("Appeal of each level", "Points above or below the attribute's average", "{:+.0f}"),
    "part_worth": ("Average part-worths", "Part-worth", "{:+.2f}"),
    "performance": ("Performance of each level", "Share of the total range", "{:+.1%}"),
}


def spread_chart(table: pd.DataFrame) -> Bars:
    """From `heterogeneity`: each level's median part-worth, in a band that holds nine people in ten."""
    levels = table[table["attribute"] != NONE]
    return Bars(
        title="The spread of individual part-worths",
        value_label="Part-worth: the median person, and the middle 90% of people",
        value_format="{:+.1f}",
        labels=tuple(levels["level"]),
        groups=tuple(levels["attribute"]),
        series=(Series.of("p50", levels, "p50", "p5", "p95"),),
        points=True,
        notes=notes_of(table),
    )


def trace_chart(trace: pd.DataFrame, attribute: str, level: str, quantity: str = "mean") -> Lines:
    """From a hierarchical fit's `trace`: one level's population mean or sd, as a line for each chain."""
    rows = trace[(trace["attribute"] == attribute) & (trace["level"] == level)]
    chains = rows.pivot_table(index="draw", columns="chain", values=quantity)
    chains = chains.iloc[:: max(1, -(-len(chains) // _TRACE_POINTS))]
    return Lines(
        title=f"The sampler's draws for {level_name(attribute, level)}",
        value_label="Population mean" if quantity == "mean" else "Population standard deviation",
        x=chains.index.to_numpy(),
        x_label="Draw",
        x_format="{:,.0f}",
        series=tuple(Series(f"Chain {n}", chains[chain].to_numpy()) for n, chain in enumerate(chains, 1)),
        notes=notes_of(trace),
    )
