"""The text around a live chart, as HTML: rows of labels, the figures beside them, legends and tooltips."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import pairwise
from math import ceil
from unicodedata import east_asian_width

import numpy as np

from ..charts.chart import PALETTE, Chart, Series
from ..charts.formats import interval, shown

LINE, LETTER, _WIDEST_LABEL, _WIDEST_HEADING = 16, 7.2, 420, 800  # pixels


class Rows:
    """Where each label's row lies, in pixels from the top, with room for wrapping and for group headings."""

    def __init__(self, labels: Sequence[str], groups: Sequence[str] | None, least: int) -> None:
        widths = [_width(label) for label in labels]
        self.width = int(min(max([50, *widths]) + 25, _WIDEST_LABEL))
        self._labels = labels
        self._headings = [
            new if new != old else "" for old, new in pairwise(["", *(groups or [""] * len(labels))])
        ]
        self.heights = np.array([max(least, LINE * ceil(one / (self.width - 24)) + 6) for one in widths])
        self._above = [
            10 * bool(one) + LINE * ceil(1.1 * _width(one) / _WIDEST_HEADING) for one in self._headings
        ]
        bottoms = np.cumsum(self.heights + self._above)
        self.middles, self.height = bottoms - self.heights / 2, int(bottoms.max(initial=1))

    def labels(self) -> str:
        texts = [escape(str(label)) for label in self._labels]
        return self._column(
            texts, "cw-label", [escape(one) for one in self._headings], f"width:{self.width}px"
        )

    def beside(self, cells: Iterable[str]) -> str:
        return self._column(cells, "cw-values", [""] * len(self._labels), "min-width:170px")

    def _column(self, cells: Iterable[str], kind: str, headings: Sequence[str], style: str) -> str:
        parts = []
        for cell, height, above, heading in zip(cells, self.heights, self._above, headings, strict=True):
            if above:
                parts.append(f'<div class="cw-group" style="height:{above}px"><span>{heading}</span></div>')
            parts.append(f'<div class="{kind}" style="height:{height}px">{cell}</div>')
        return f'<div class="cw-rows" style="{style}">{"".join(parts)}</div>'


def _width(text: str) -> float:
    return LETTER * sum(1 + (east_asian_width(letter) in "WF") for letter in str(text))


def _range(series: Series, at: int, pattern: str) -> str:
    if series.low is None or series.high is None or np.isnan(series.low[at]):
        return ""
    return interval(series.low[at], series.high[at], pattern)


def figure_text(series: Series, at: int, pattern: str) -> str:
    value, span = escape(shown(series.values[at], pattern)), escape(_range(series, at, pattern))
    return f'<div><b>{value}</b><span class="cw-caption">{span}</span></div>'


def tip_text(series: Series, at: int, chart: Chart) -> str:
    span = _range(series, at, chart.value_format)
    return shown(series.values[at], chart.value_format) + (f" ({span})" if span else "")


def legend(series: Sequence[Series], lead: str = "") -> str:
    keys = [
        f'<span><i style="background:{PALETTE[n % len(PALETTE)]}"></i>{escape(one.name)}</span>'
        for n, one in enumerate(series if 1 < len(series) <= len(PALETTE) else ())
    ]
    first = f'<span class="cw-caption">{escape(lead)}</span>' if lead else ""
    return f'<div class="cw-legend">{first}{"".join(keys)}</div>'
