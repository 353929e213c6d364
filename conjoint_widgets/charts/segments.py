"""Charts of latent class segments and of the search for them."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd

from ..core.table import notes_of
from .chart import Bars, HeatMap, Lines, Series

_MOST_BARS = 3


def segment_name(number: object) -> str:
    return f"Segment {number}"


def criteria_chart(criteria: pd.DataFrame) -> Lines:
    """BIC and its relatives by number of segments, with the chosen number marked."""
    names = {"bic": "BIC", "caic": "CAIC", "icl": "Complete-likelihood BIC (ICL)"}
    return Lines(
        title="Fit by number of segments",
        value_label="Lower is better",
        value_format="{:,.0f}",
        x=criteria.index.to_numpy(),
        x_label="Segments",
        series=tuple(Series(name, criteria[column].to_numpy()) for column, name in names.items()),
        x_marks=tuple((float(count), "Chosen") for count in criteria.index[criteria["chosen"]]),
        notes=notes_of(criteria),
    )


def starts_chart(traces: Sequence[np.ndarray]) -> Lines:
    """Each start's log-likelihood step by step. A start that has finished keeps its last value."""
    steps = max(map(len, traces))
    return Lines(
        title="Log-likelihood of each start",
        value_label="Log-likelihood",
        value_format="{:,.0f}",
        x=np.arange(1, steps),
        x_label="Step",
        series=tuple(
            Series(f"Start {number}", np.pad(trace, (0, steps - len(trace)), mode="edge")[1:])
            for number, trace in enumerate(traces, start=1)
        ),
    )


def size_chart(sizes: pd.DataFrame) -> Bars:
    """The table of `SegmentFit.sizes` as bars."""
    return Bars(
        title="Segment sizes",
        value_label="Share of the population",
        value_format="{:.0%}",
        labels=tuple(map(segment_name, sizes.index)),
        series=(Series.of("Share", sizes, "share"),),
        notes=notes_of(sizes),
    )


def segment_importance_chart(table: pd.DataFrame) -> Bars | HeatMap:
    """The table of `segment_importance`, as bars with intervals or, for many segments, as a heat map."""
    order = table.groupby("attribute", sort=False)["importance"].mean().sort_values(ascending=False).index
    if table["segment"].nunique() > _MOST_BARS:
        grid = table.pivot_table("importance", "attribute", "segment", dropna=False).reindex(order)
        return HeatMap(
            title="What matters to each segment",
            value_label="Importance",
            value_format="{:.0%}",
            rows=tuple(order),
            columns=tuple(map(segment_name, grid.columns)),
            values=grid.to_numpy(),
            notes=notes_of(table),
        )
    return Bars(
        title="What matters to each segment",
        value_label="Importance",
        value_format="{:.0%}",
        labels=tuple(order),
        series=tuple(
            Series.of(segment_name(number), own.set_index("attribute").reindex(order), "importance")
            for number, own in table.groupby("segment")
        ),
        notes=notes_of(table),
    )


def segment_worths_chart(part_worths: pd.DataFrame) -> HeatMap:
    """A segment fit's `part_worths`, as levels by segment."""
    levels = cast(list[tuple[str, str]], part_worths.columns.to_list())
    return HeatMap(
        title="Part-worths by segment",
        value_label="Utility, against the attribute's average",
        value_format="{:+.2f}",
        rows=tuple(name if name == level else f"{name}: {level}" for name, level in levels),
        columns=tuple(map(segment_name, part_worths.index)),
        values=part_worths.to_numpy().T,
        centre=0.0,
        notes=notes_of(part_worths),
    )
