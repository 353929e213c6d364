"""Charts drawn as SVG or PNG, for reports and slides."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from .canvas import DASHED, DOTTED, LINE_HEIGHT, MUTED, RULE, SOLID, WIDTH, Canvas, text_width, wrapped
from .chart import INK, PALETTE, Bars, Chart, HeatMap, Lines, Series, recoloured
from .formats import MISSING, shown

_PAGE_HEIGHT = 660  # a taller chart is cut into pieces
_PIECE = 0.72  # of that height, so that two share a printed page
_MANY_ROWS = 28  # more are drawn closer together
_WIDEST_LABEL = 230
_WIDEST_GROUP = 130
_RISING = LinearSegmentedColormap.from_list("rising", ["#f4f7fa", "#0b5c8f"])
_DIVERGING = LinearSegmentedColormap.from_list("diverging", ["#b4500f", "#f7f7f7", "#0b5c8f"])


def to_svg(chart: Chart, colours: Sequence[str] = PALETTE) -> str:
    """The chart as one SVG image. Its title and notes are left to the page around it."""
    return recoloured(svg_pages(chart, np.inf)[0], colours)


def to_png(chart: Chart, colours: Sequence[str] = PALETTE) -> bytes:
    """The same image as a PNG file's content, 1,440 pixels wide, for programs that take no SVG."""
    return _drawn(chart, np.inf)[0].png(colours)


def svg_pages(chart: Chart, height: float = _PAGE_HEIGHT) -> list[str]:
    """The chart in pieces on one scale, each of which fits a printed page."""
    opening = f'<svg role="img" aria-label="{escape(chart.title)}" '
    return [page.svg().replace("<svg ", opening, 1) for page in _drawn(chart, height)]


def _drawn(chart: Chart, height: float) -> list[Canvas]:
    if isinstance(chart, Bars):
        return _bars(chart, height)
    if isinstance(chart, Lines):
        return [_lines(chart)]
    assert isinstance(chart, HeatMap)
    return _heat_map(chart, height)


@dataclass(frozen=True)
class Scale:
    """Maps values from low..high to positions from start..end."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, values: np.ndarray | float) -> np.ndarray:
        return self.start + (np.asarray(values) - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self, pattern: str) -> list[tuple[float, str]]:
        """Round values' positions and labels, as many as the format can tell apart exactly."""
        for count in (8, 4, 2, 1):
            values = np.array(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(self.low, self.high))
            slack = 1e-9 * (self.high - self.low)
            values = values[(values >= self.low - slack) & (values <= self.high + slack)]
            labels = [shown(value.round(12), pattern.replace(":d}", ":.0f}")) for value in values]
            if len(set(labels)) == len(labels):
                break
        if not any(re.search(r"\.\d*[1-9]", label) for label in labels):
            labels = [re.sub(r"\.0+(?!\d)", "", label) for label in labels]
        return list(zip(self(values).tolist(), labels, strict=True))


def extent(series: Sequence[Series], also: Sequence[float], margin: float) -> tuple[float, float]:
    """An axis's ends: all values and intervals, and `also`, with a fraction of room around them."""
    parts = [part for one in series for part in (one.values, one.low, one.high) if part is not None]
    values = np.concatenate([np.asarray(part, dtype=float) for part in (*parts, also)])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
    room = margin * (high - low) or abs(high) * 0.1 or 1.0
    return (low - room if low else 0.0), high + room


def _colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def _legend(canvas: Canvas, series: Sequence[Series], left: float) -> float:
    """Name the series, if there are several, and return the height that this takes."""
    if len(series) < 2:
        return 4
    x, y = left, 10.0
    for index, one in enumerate(series):
        lines = wrapped(one.name, WIDTH - left - 20)
        width = max(map(text_width, lines)) + 32
        if x > left and x + width > WIDTH:
            x, y = left, y + LINE_HEIGHT + 3
        extra = (len(lines) - 1) * LINE_HEIGHT
        canvas.box(x, x + 10, y - 5, y + 5, _colour(index))
        canvas.text(x + 15, y + extra / 2, lines)
        x, y = x + width, y + extra
    return y + 16


def _paged(heights: Sequence[float], groups: Sequence[str], most: float) -> list[range]:
    """Split rows into pages, between groups unless one group is taller than a page."""
    starts, used = [0], 0.0
    if sum(heights) > most:
        most *= _PIECE
    for row, height in enumerate(heights):
        end = row + 1
        while (
            (row == 0 or groups[row] != groups[row - 1]) and end < len(groups) and groups[end] == groups[row]
        ):
            end += 1
        ahead = sum(heights[row:end])
        if used and used + (ahead if ahead <= most else height) > most:
            starts.append(row)
            used = 0.0
        used += height
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(heights)], strict=True)]


def _bars(chart: Bars, page_height: float) -> list[Canvas]:
    labels = [wrapped(str(label), _WIDEST_LABEL) for label in chart.labels]
    groups = chart.groups or ("",) * len(labels)
    # Short group names stand beside their rows, and longer ones above them.
    widest_group = max((text_width(str(group)) for group in groups), default=0)
    beside = widest_group <= _WIDEST_GROUP
    left = max([50, *(text_width(line) for lines in labels for line in lines)]) + 26
    left += 1.05 * widest_group if beside else 0
    figures = [[shown(value, chart.value_format) for value in one.values] for one in chart.series]
    right = WIDTH - max([20, *(text_width(text) for texts in figures for text in texts)]) - 20
    scale = Scale(*extent(chart.series, [] if chart.points else [0], 0.03), left, right)
    ticks = scale.ticks(chart.value_format)
    dense = len(labels) > _MANY_ROWS and len(chart.series) == 1
    pitch = 17 if len(chart.series) == 1 and not dense else 14
    heights = [
        max(len(lines) * LINE_HEIGHT, len(chart.series) * pitch) + (2 if dense else 7) for lines in labels
    ]
    opens = [bool(group) and (not row or group != groups[row - 1]) for row, group in enumerate(groups)]
    needs = [height + first * (12 if beside else 31) for height, first in zip(heights, opens, strict=True)]
    pages = []
    for rows in _paged(needs, groups, page_height):
        canvas = Canvas()
        y = _legend(canvas, chart.series, left)
        for row in rows:
            if groups[row] and (row == rows[0] or groups[row] != groups[row - 1]):
                heading = wrapped(str(groups[row]), WIDTH * 0.9)
                depth = 12 if beside else len(heading) * LINE_HEIGHT + 16
                canvas.line([0, WIDTH], [y + 6, y + 6], RULE, 0.8)
                canvas.text(
                    0, y + (depth + heights[row] / 2 if beside else depth / 2 + 6), heading, weight="bold"
                )
                y += depth
            middle, bottom = y + heights[row] / 2, y + heights[row]
            if row == rows[0] or groups[row] != groups[row - 1]:
                _, run = next(groupby(range(row, rows.stop), groups.__getitem__))
                end = y + sum(heights[later] for later in run)
                for x, _ in ticks:
                    canvas.line([x, x], [y, end], MUTED if abs(x - scale(0.0)) < 0.01 else RULE, 0.8)
            canvas.text(left - 12, middle, labels[row], "right")
            for index in range(len(chart.series)):
                level = middle + (index - (len(chart.series) - 1) / 2) * pitch
                _bar(canvas, scale, chart, index, row, level, pitch - 2)
                canvas.text(WIDTH - 2, level, figures[index][row], "right")
            y = bottom
        for x, label in ticks:
            canvas.text(x, y + 12, label, "center", color=MUTED, size=11.5)
        if chart.value_label:
            canvas.text((left + right) / 2, y + 31, chart.value_label, "center", color=MUTED, size=11.5)
        pages.append(canvas.cut(y + (42 if chart.value_label else 24)))
    return pages


def _bar(canvas: Canvas, scale: Scale, chart: Bars, index: int, row: int, y: float, size: float) -> None:
    one, colour, point = chart.series[index], _colour(index), chart.points
    if not np.isfinite(one.values[row]):
        return
    x = float(scale(one.values[row]))
    if not point:
        paler = one.values[row] < 0 and len(chart.series) == 1  # several must match their legend
        canvas.box(float(scale(0.0)), x, y - size / 2, y + size / 2, colour, 0.55 if paler else 1)
    if one.low is not None and one.high is not None and not np.isnan([one.low[row], one.high[row]]).any():
        low, high = scale(np.clip([one.low[row], one.high[row]], scale.low, scale.high))
        if point:
            canvas.line([low, high], [y, y], colour, 4, opacity=0.4)
        else:
            whisker = [low, low, low, high, high, high]
            # The white edge keeps the interval visible on a dark bar.
            canvas.line(whisker, y + np.array([-4, 4, 0, 0, 4, -4]), "#ffffff", 3.2, opacity=0.85)
            canvas.line(whisker, y + np.array([-3, 3, 0, 0, 3, -3]), INK, 1.2)
    if point:
        canvas.dot(x, y, colour, 9)


def _lines(chart: Lines) -> Canvas:
    canvas, x = Canvas(), np.asarray(chart.x, dtype=float)
    span = extent(chart.series, [value for value, _ in chart.value_marks], 0.06)
    left = max([20, *(text_width(text) for _, text in Scale(*span, 0, 1).ticks(chart.value_format))]) + 12
    top = _legend(canvas, chart.series, left)
    if chart.value_label:
        canvas.text(0, top + 8, chart.value_label, color=MUTED, size=11.5)
    top += 26
    bottom, right = top + 220, WIDTH - 28
    up = Scale(*span, bottom, top)
    across = Scale(*extent([Series("", x)], [value for value, _ in chart.x_marks], 0.01), left, right)
    for y, label in up.ticks(chart.value_format):
        canvas.line([left, right], [y, y], RULE, 0.8)
        canvas.text(left - 8, y, label, "right", color=MUTED, size=11.5)
    canvas.line([left, right], [bottom, bottom], MUTED, 0.8)
    few = len(x) <= 8 and np.diff(np.sort(across(x))).min(initial=WIDTH) > 50
    at_points = [(float(across(value)), shown(value, chart.x_format)) for value in chart.x] if few else []
    for position, label in at_points or across.ticks(chart.x_format):
        canvas.line([position, position], [bottom, bottom + 4], MUTED, 0.8)
        canvas.text(position, bottom + 14, label, "center", color=MUTED, size=11.5)
    canvas.text((left + right) / 2, bottom + 33, chart.x_label, "center", color=MUTED, size=11.5)
    for index, one in enumerate(chart.series):
        if one.low is not None and one.high is not None:
            known = np.isfinite(one.low) & np.isfinite(one.high)
            edge = np.concatenate([one.low[known], one.high[known][::-1]])
            if known.any():
                canvas.area(
                    across(np.concatenate([x[known], x[known][::-1]])), up(edge), _colour(index), 0.16
                )
    for index, one in enumerate(chart.series):
        dashes = (SOLID, DASHED, DOTTED)[index // len(PALETTE) % 3]
        canvas.line(across(x), up(one.values), _colour(index), 2 if len(x) <= 60 else 1, dashes=dashes)
        if len(x) <= 12:
            canvas.dot(across(x), up(one.values), _colour(index), 6)
    for index, (value, label) in enumerate(chart.x_marks):
        position, leftwards = float(across(value)), across(value) > (left + right) / 2
        canvas.line([position, position], [top, bottom], MUTED, dashes=DASHED)
        side = "right" if leftwards else "left"
        canvas.text(
            position + (-5 if leftwards else 5), top + 6 + index * LINE_HEIGHT, label, side, size=11.5
        )
    for value, label in chart.value_marks:
        canvas.line([left, right], [up(value), up(value)], MUTED, dashes=DASHED)
        canvas.text(right, float(up(value)) - 9, label, "right", size=11.5)
    return canvas.cut(bottom + (44 if chart.x_label else 26))


def _heat_map(chart: HeatMap, page_height: float) -> list[Canvas]:
    labels = [wrapped(str(label), _WIDEST_LABEL) for label in chart.rows]
    left = max([40, *(text_width(line) for lines in labels for line in lines)]) + 14
    step = min(110.0, (WIDTH - left) / max(len(chart.columns), 1))
    values = np.asarray(chart.values, dtype=float)
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    if chart.centre is None:
        lowest = min(known.min(), 0)  # or counts that hardly differ would span the whole scale
        strength = (values - lowest) / (known.max() - lowest or 1)
        colours = _RISING(strength)
    else:
        strength = (values - chart.centre) / (np.abs(known - chart.centre).max() or 1)
        colours = _DIVERGING(strength / 2 + 0.5)
    words = [word for column in chart.columns for word in str(column).split()]
    upright = step < 50 and max(map(text_width, words), default=0) > step - 4
    headings = [[str(column)] if upright else wrapped(str(column), step - 4) for column in chart.columns]
    top = 8 + max([0, *(text_width(h[0]) if upright else len(h) * LINE_HEIGHT for h in headings)])
    numbered = all(text_width(shown(value, chart.value_format)) * 0.9 < step - 2 for value in known)
    heights = [
        max(len(lines) * LINE_HEIGHT + 4, min(step, 26) * (len(labels) <= _MANY_ROWS)) for lines in labels
    ]
    pages = []
    for rows in _paged(heights, [""] * len(labels), page_height):
        canvas, y = Canvas(), top
        for column, heading in enumerate(headings):
            x = left + (column + 0.5) * step
            if upright:
                canvas.text(
                    x + 4, top - 9, heading, rotation=90, rotation_mode="anchor", size=min(11.5, step)
                )
            else:
                canvas.text(x, top - 4 - len(heading) * LINE_HEIGHT / 2, heading, "center", size=11.5)
        for row in rows:
            canvas.text(left - 8, y + heights[row] / 2, labels[row], "right")
            for column, value in enumerate(values[row]):
                x = left + column * step
                if np.isfinite(value):
                    canvas.box(x, x + step - 1, y, y + heights[row] - 1, colours[row, column])
                if numbered:
                    ink = (
                        MUTED
                        if np.isnan(value)
                        else "#ffffff"
                        if abs(strength[row, column]) > 0.62
                        else "#111111"
                    )
                    text = MISSING if np.isnan(value) else shown(value, chart.value_format)
                    canvas.text(x + step / 2, y + heights[row] / 2, text, "center", color=ink, size=11)
            y += heights[row]
        caption = chart.value_label
        if not numbered:
            for x, extreme in ((left, np.nanargmin), (left + 110, np.nanargmax)):
                cell = np.unravel_index(extreme(np.nan_to_num(values, nan=known.mean())), values.shape)
                canvas.box(x, x + 12, y + 8, y + 20, colours[cell])
                canvas.text(x + 17, y + 14, shown(values[cell], chart.value_format), size=11.5)
        canvas.text(left + (0 if numbered else 220), y + 14, caption, color=MUTED, size=11.5)
        pages.append(canvas.cut(y + 26))
    return pages
