"""Charts of counts, of choices by position, and of the test for random responders."""

import numpy as np
import pandas as pd

from ..core.study import NONE
from ..core.table import notes_of
from .chart import Bars, HeatMap, Lines, Series


def counts_chart(table: pd.DataFrame) -> Bars | HeatMap:
    """From `counts`: bars for one-way counts, and a heat map for two attributes."""
    if list(table.columns[:2]) == ["attribute", "level"]:
        levels = table[table["attribute"] != NONE]
        return Bars(
            title="How often a product with each level was chosen",
            value_label="Share of the times it was shown",
            value_format="{:.0%}",
            labels=tuple(levels["level"]),
            groups=tuple(levels["attribute"]),
            series=(Series("share", levels["share"].to_numpy()),),
            notes=notes_of(table)[:1],
        )
    rows, columns = (tuple(table.iloc[:, index].unique()) for index in (0, 1))
    return HeatMap(
        title=f"How often each pair of {table.columns[0]} and {table.columns[1]} was chosen",
        value_label="Share of the times it was shown",
        value_format="{:.0%}",
        rows=rows,
        columns=columns,
        values=table["share"].to_numpy().reshape(len(rows), len(columns)),
        notes=notes_of(table)[:1],
    )


def position_chart(table: pd.DataFrame) -> Bars:
    """From `position_bias`."""
    return Bars(
        title="Choices by position",
        value_label="Share of the products picked, with 95% interval",
        value_format="{:.0%}",
        labels=tuple(name if isinstance(name, str) else f"Position {name}" for name in table["alternative"]),
        series=(Series.of("share", table, "share"),),
        notes=notes_of(table),
    )


def rlh_chart(rlh: np.ndarray, random_rlh: np.ndarray, cutoff: float) -> Lines:
    """From `check_quality`: the spread of respondents' RLH beside that of simulated random responders."""
    # Among many products every RLH is small, so the axis ends soon after the largest.
    edges = np.linspace(0, min(1, 1.15 * max(rlh.max(), random_rlh.max(), cutoff)), 26)
    groups = {"Respondents": rlh, "Simulated random responders": random_rlh}
    return Lines(
        title="How consistently people answered",
        value_label="Share of people",
        value_format="{:.0%}",
        x=(edges[1:] + edges[:-1]) / 2,
        x_label="Root likelihood (RLH): the typical probability of a person's own choices",
        x_format="{:.2f}",
        series=tuple(
            Series(name, np.histogram(values, edges)[0] / len(values)) for name, values in groups.items()
        ),
        x_marks=((cutoff, f"Cutoff {cutoff:.2f}"),),
    )
