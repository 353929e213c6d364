"""Charts as plain data. Builders make them from tables; matplotlib and bqplot only draw them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#8C6D31", "#7F7F7F")
"""Colours that readers with any common colour blindness can tell apart, on light and dark grounds."""

INK = "#1f2933"


@dataclass(frozen=True, eq=False)
class Series:
    """Values with an optional interval. NaN means not estimated, and is not drawn."""

    name: str
    values: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None

    @classmethod
    def of(cls, name: str, table: Any, column: str, low: str = "low", high: str = "high") -> Series:
        """One column of a table, with the ends of its interval."""
        return cls(name, *(np.asarray(table[part], dtype=float) for part in (column, low, high)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Chart:
    """What all charts have. `value_format` is a format string for values, such as "{:.0%}" or "${:,.0f}"."""

    title: str = ""
    value_label: str = ""
    value_format: str = "{:.2f}"
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Bars(Chart):
    """Horizontal bars, a row for each label, from the top. With `points`, dots take the bars' place.

    groups: a heading for each label, such as a level's attribute. Labels may repeat.
    """

    labels: tuple[str, ...]
    series: tuple[Series, ...]
    groups: tuple[str, ...] | None = None
    points: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Lines(Chart):
    """Lines over shared x values, with intervals as bands.

    x_marks, value_marks: labelled reference lines, as (position, label).
    """

    x: np.ndarray
    series: tuple[Series, ...]
    x_label: str = ""
    x_format: str = "{:g}"
    x_marks: tuple[tuple[float, str], ...] = ()
    value_marks: tuple[tuple[float, str], ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class HeatMap(Chart):
    """Values (row, column) as colours, which diverge from `centre` if it is given."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    values: np.ndarray
    centre: float | None = None


def recoloured(svg: str, colours: Sequence[str], ink: str = INK) -> str:
    """A drawn chart with other colours in place of the first ones of the palette."""
    swaps = {old.lower(): new for old, new in zip(PALETTE, colours, strict=False)} | {INK: ink}

    def swapped(tag: re.Match[str]) -> str:
        return re.sub(r"#[0-9a-f]{6}", lambda colour: swaps.get(colour[0], colour[0]), tag[0])

    return re.sub(r"<(?:path|use|text) [^<>]*>", swapped, svg)
