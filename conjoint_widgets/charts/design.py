"""Charts of a design's search, balance, overlap and power."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..core.table import notes_of
from .chart import Bars, HeatMap, Lines, Series


def design_progress_charts(figures: Mapping[str, Any]) -> tuple[Lines, ...]:
    """What a `design_job` record's figures show: the D-error so far, or J2 and the annealing energy."""
    if len(figures.get("d_error", ())):
        bound = figures["bound"]
        return (
            Lines(
                title="D-error of the best design so far",
                x=figures["steps"],
                x_label="Sweeps",
                x_format="{:,.0f}",
                series=(Series("D-error", figures["d_error"]),),
                value_format="{:.4f}",
                value_marks=((bound, "Perfect design"),) if np.isfinite(bound) else (),
            ),
        )
    if "energy" not in figures:
        return ()
    return (
        Lines(
            title="J2 above its lower bound",
            x=np.arange(1, len(figures["j2"]) + 1),
            x_label="Columns",
            series=(Series("J2 above its bound", figures["j2"] - figures["j2_bound"]),),
            value_format="{:,.0f}",
        ),
        Lines(
            title="Energy of the choice sets as they cool",
            x=np.arange(1, len(figures["energy"]) + 1),
            x_label="Temperature step",
            series=(Series("Energy", figures["energy"]),),
        ),
    )


def _level_bars(table: pd.DataFrame, column: str, **labels: Any) -> Bars:
    groups, levels = zip(*table.index, strict=True)
    values = table[column].replace(np.inf, np.nan).to_numpy(dtype=float)
    return Bars(
        labels=levels, groups=groups, series=(Series(column, values),), notes=notes_of(table), **labels
    )


def balance_chart(frequencies: pd.DataFrame) -> Bars:
    """From `DesignQuality.frequencies`."""
    title = "How often each level is shown"
    return _level_bars(frequencies, "shown", title=title, value_label="Times shown", value_format="{:,.0f}")


def precision_chart(standard_errors: pd.DataFrame) -> Bars:
    """From `DesignQuality.standard_errors`."""
    title = "Expected standard errors of the part-worths"
    return _level_bars(
        standard_errors, "se", title=title, value_label="Standard error", value_format="{:.3f}"
    )


def _heat_map(table: pd.DataFrame, **labels: Any) -> HeatMap:
    rows = tuple(": ".join(key) if isinstance(key, tuple) else key for key in table.index)
    return HeatMap(rows=rows, columns=tuple(table.columns), values=table.to_numpy(dtype=float), **labels)


def pair_chart(pairs: pd.DataFrame) -> HeatMap:
    """From `DesignQuality.pair_frequencies`."""
    title = f"Products shown, by {pairs.index.name} and {pairs.columns.name}"
    return _heat_map(pairs, title=title, value_label="Times shown", value_format="{:,.0f}")


def position_chart(positions: pd.DataFrame) -> HeatMap:
    """From `DesignQuality.positions`."""
    return _heat_map(
        positions.add_prefix("Position "),
        title="Where each level stands in its tasks",
        value_label="Share of the level's appearances",
        value_format="{:.0%}",
    )


def overlap_chart(overlap: pd.DataFrame) -> HeatMap:
    """From `DesignQuality.overlap`."""
    headings = {"repeated": "A level is repeated", "all_alike": "One level throughout"}
    shares = overlap[list(headings)].rename(columns=headings)
    return _heat_map(shares, title="Overlap", value_label="Share of tasks", value_format="{:.0%}")


def power_chart(curve: pd.DataFrame, target: float = 0.8) -> Lines:
    """From `Power.curve`. Of many attributes, it draws the eight that are hardest to measure."""
    hardest = curve.mean().nsmallest(8).index
    return Lines(
        title="Chance of detecting the difference",
        x=curve.index.to_numpy(dtype=float),
        x_label="Respondents",
        x_format="{:,.0f}",
        series=tuple(Series(str(name), curve[name].to_numpy()) for name in curve if name in hardest),
        value_format="{:.0%}",
        value_marks=((target, f"{target:.0%} power"),),
        notes=notes_of(curve),
    )
