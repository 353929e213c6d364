"""The bqplot renderer: any Chart as a live figure that is updated in place.

Labels, legends and figures are HTML beside the plot, so that long text wraps and follows the theme. So are
ticks: a bqplot axis whose ticks and labels change together can keep the old labels, and show wrong numbers.
"""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import bqplot as bq
import ipywidgets as w
import numpy as np

from ..charts.chart import PALETTE, Bars, Chart, HeatMap, Lines, Series
from ..charts.formats import shown
from .chart_text import LETTER, LINE, Rows, figure_text, legend, tip_text
from .controls import free, html, lean, refill, shared_parts
from .markup import block, caption
lazy from ..charts.svg import Scale, extent

# Data is mapped onto fixed scales, so that a redraw is one message a mark.
_SPAN = 10_000
_INK = "var(--jp-ui-font-color1)"
_SIDE, _LINES_HEIGHT = 12, 180  # pixels
_MOST_TIPS, _MOST_CELL_TEXTS = 120, 400


class _View(w.VBox):
    """A title and a legend over a figure, with columns of text on either side."""

    def __init__(self, kind: str, side: int = _SIDE) -> None:
        self.scales = {name: bq.LinearScale(min=0, max=_SPAN, allow_padding=False) for name in "xy"}
        self.figure = bq.Figure(
            fig_margin={"top": 0, "bottom": 0, "left": side, "right": side},
            padding_y=0,
            layout={"width": "auto"},
        )
        self.grid = self.strokes(stroke_width=1, opacities=[0.15])
        self.foot = html("", "cw-foot")
        self.head, self.left, self.right = html(), html("", "cw-labels"), html("", "cw-labels")
        middle = lean(w.VBox, [self.figure, self.foot])
        plot = lean(w.HBox, [self.left, middle, self.right], _dom_classes=("cw-plot",))
        super().__init__([self.head, plot], _dom_classes=("cw-chart", kind))

    def strokes(self, colours: Sequence[str] = (_INK,), **options: Any) -> bq.Lines:
        return bq.Lines(scales=self.scales, colors=list(colours), apply_clip=False, **options)

    def dots(self, **options: Any) -> bq.Scatter:
        tip = bq.Tooltip(fields=["name"], show_labels=False)
        options |= {"display_names": False, "names_unique": False, "apply_clip": False}
        return bq.Scatter(scales=self.scales, tooltip=tip, **options)

    def label_across(self, ticks: Sequence[tuple[float, str]], label: str) -> None:
        texts = "".join(
            f'<span style="left:{100 * at / _SPAN:.1f}%">{escape(text)}</span>' for at, text in ticks
        )
        self.foot.value = f'<div class="cw-across" style="margin:0 {_SIDE}px">{texts}</div>{caption(label)}'


class BarsView(_View):
    def __init__(self) -> None:
        super().__init__("cw-bars")
        self._bars, self._ranges = self.strokes(PALETTE), self.strokes(stroke_width=1.5)
        self._zero, self._dots = self.strokes(stroke_width=1, opacities=[0.5]), self.dots()
        self.figure.marks = [self.grid, self._bars, self._zero, self._ranges, self._dots]

    def show(self, chart: Bars) -> None:
        count = len(chart.series)
        pitch = 18 if count == 1 else LINE
        rows = Rows(chart.labels, chart.groups, count * pitch + 8)
        scale = Scale(*extent(chart.series, [] if chart.points else [0], 0.03), 0, _SPAN)
        y = _SPAN * (1 - (rows.middles + (np.arange(count)[:, None] - (count - 1) / 2) * pitch) / rows.height)
        values, low, high = (scale(_stacked(chart.series, part)) for part in ("values", "low", "high"))
        zero = float(scale(0.0))
        self.head.value = block(chart.title, "cw-title") + legend(chart.series)
        self.left.value = rows.labels()
        self.right.value = rows.beside(
            "".join(figure_text(one, at, chart.value_format) for one in chart.series)
            for at in range(len(chart.labels))
        )
        self.figure.layout.height = f"{rows.height}px"
        ticks = scale.ticks(chart.value_format)
        self.label_across(ticks, chart.value_label)
        _set(self.grid, **_rules([at for at, _ in ticks]))
        bars = _segments(np.full_like(values, np.nan if chart.points else zero), values, y, y)
        _set(self._bars, **bars, stroke_width=pitch - 3)
        _set(self._ranges, **_segments(low.ravel(), high.ravel(), y.ravel(), y.ravel()))
        _set(self._zero, x=np.full(2, zero), y=np.array([0.0, _SPAN]), visible=bool(0 <= zero <= _SPAN))
        known = np.argwhere(np.isfinite(values))
        _set(
            self._dots,
            x=values[*known.T],
            y=y[*known.T],
            names=np.array(
                [f"{chart.labels[at]}: {tip_text(chart.series[n], at, chart)}" for n, at in known]
            ),
            colors=[PALETTE[n % len(PALETTE)] for n, _ in known] or [_INK],
            opacities=np.array([float(chart.points)]),
            default_size=70 if chart.points else 300,
        )


class LinesView(_View):
    def __init__(self) -> None:
        super().__init__("cw-lines")
        self._bands = self.strokes(PALETTE, fill="inside", close_path=True, stroke_width=0)
        self._lines, self._dots = self.strokes(PALETTE), self.dots(default_size=90, opacities=[0.0])
        self._marks = self.strokes(stroke_width=1, line_style="dashed")
        self._names = bq.Label(
            scales=self.scales, colors=[_INK], default_size=11, font_weight="normal", x_offset=4, y_offset=-7
        )
        self._names.apply_clip = False
        self.figure.marks = [self.grid, self._bands, self._lines, self._marks, self._names, self._dots]
        self.figure.layout.height = f"{_LINES_HEIGHT}px"

    def show(self, chart: Lines) -> None:
        across = Scale(*extent([Series("", chart.x)], [at for at, _ in chart.x_marks], 0), 0, _SPAN)
        if len(chart.x) > 1:  # lines run from edge to edge
            ends = [*chart.x, *(at for at, _ in chart.x_marks)]
            across = Scale(min(ends), max(ends), 0, _SPAN) if min(ends) < max(ends) else across
        up = Scale(*extent(chart.series, [at for at, _ in chart.value_marks], 0.06), 0, _SPAN)
        x = across(chart.x)
        values, low, high = (up(_stacked(chart.series, part)) for part in ("values", "low", "high"))
        self.head.value = block(chart.title, "cw-title") + legend(
            chart.series, chart.value_label * (chart.value_label != chart.title)
        )
        self._show_scales(chart, across, up)
        if len(x) == 1:  # bqplot would squeeze one point into a number
            x, values, low, high = (part.repeat(2, axis=-1) for part in (x, values, low, high))
        _set(self._lines, x=x, y=values, stroke_width=2.2 if len(x) < 60 and len(values) < 9 else 1.2)
        if banded := bool(np.isfinite(low).any()):
            outline = np.hstack([np.where(np.isfinite(low), low, values), np.fmax(high, values)[:, ::-1]])
            fills = [PALETTE[n % len(PALETTE)] for n in range(len(values))]
            _set(self._bands, x=np.append(x, x[::-1]), y=outline, fill_colors=fills)
            self._bands.fill_opacities = [0.18] * len(fills)
        self._bands.visible = banded
        known = np.argwhere(np.isfinite(values[:, : len(chart.x)]) & (values.size <= _MOST_TIPS))
        tips = [
            f"{shown(chart.x[at], chart.x_format)}: {tip_text(chart.series[n], at, chart)}" for n, at in known
        ]
        _set(self._dots, x=x[known[:, 1]], y=values[*known.T], names=np.array(tips))

    def _show_scales(self, chart: Lines, across: Scale, up: Scale) -> None:
        ticks, heights = across.ticks(chart.x_format), up.ticks(chart.value_format)
        if len(chart.x) <= 8 and (np.diff(chart.x) == 1).all():  # counts, which have no halves
            ticks = [(float(across(at)), shown(at, chart.x_format)) for at in chart.x]
        self.label_across(ticks, chart.x_label)
        texts = "".join(
            f'<span style="bottom:{100 * at / _SPAN:.1f}%">{escape(text)}</span>' for at, text in heights
        )
        width = LETTER * max([4, *(len(text) for _, text in heights)])
        self.left.value = (
            f'<div class="cw-up" style="height:{_LINES_HEIGHT}px;width:{width:.0f}px">{texts}</div>'
        )
        _set(self.grid, **_rules(level=[at for at, _ in heights]))
        upright, level = (
            scale(np.array([at for at, _ in marks]))
            for scale, marks in ((across, chart.x_marks), (up, chart.value_marks))
        )
        _set(self._marks, **_rules(upright, level))
        _set(
            self._names,
            x=np.append(np.minimum(upright, 0.9 * _SPAN), 0 * level),
            y=np.append(_SPAN * (0.92 - 0.09 * np.arange(len(upright))), level),
            text=np.array([text for _, text in chart.x_marks + chart.value_marks]),
        )


class HeatView(_View):
    def __init__(self) -> None:
        super().__init__("cw-heat", side=0)

    def show(self, chart: HeatMap) -> None:
        rows, values = Rows(chart.rows, None, 26), np.asarray(chart.values, dtype=float)
        edges = np.linspace(0, _SPAN, len(chart.columns) + 1)
        heads = "".join(block(name) or "<div></div>" for name in chart.columns)
        self.head.value = (
            block(chart.title, "cw-title")
            + caption(chart.value_label)
            + f'<div class="cw-columns" style="margin-left:{rows.width}px">{heads}</div>'
        )
        self.left.value = rows.labels()
        self.figure.layout.height = f"{rows.height}px"
        self.layout.max_width = f"{rows.width + 170 * len(chart.columns)}px"
        row, column = np.argwhere(np.isfinite(values)).T
        cells = values[row, column]
        top, bottom = (
            _SPAN * (1 - (rows.middles + s * (rows.heights / 2 - 1)) / rows.height) for s in (-1, 1)
        )
        left, right = edges[:-1] + 8, edges[1:] - 8
        boxes = self.strokes(
            x=np.stack([left, right, right, left], axis=1)[column],
            y=np.stack([top, top, bottom, bottom], axis=1)[row],
            fill="inside",
            close_path=True,
            stroke_width=0,
            fill_colors=_shades(cells, chart),
        )
        texts = np.array([shown(cell, chart.value_format) for cell in cells])
        middles = {"x": ((left + right) / 2)[column], "y": ((top + bottom) / 2)[row]}
        names = [
            f"{chart.rows[r]}, {chart.columns[c]}: {t}" for r, c, t in zip(row, column, texts, strict=True)
        ]
        marks = [boxes, self.dots(**middles, names=np.array(names), opacities=[0.0], default_size=400)]
        if len(cells) <= _MOST_CELL_TEXTS and len(chart.columns) <= 20:
            style = {"colors": ["#111111"], "default_size": 12, "font_weight": "normal", "align": "middle"}
            marks.insert(1, bq.Label(scales=self.scales, text=texts, **middles, **style))
        before, self.figure.marks = self.figure.marks, marks if len(cells) else []
        for mark in before:
            free(mark)


_VIEWS: dict[type, Any] = {Bars: BarsView, Lines: LinesView, HeatMap: HeatView}


class Exhibit(w.Box):
    """Charts and pieces of HTML in a flow. Each place keeps its widgets while it holds the same kind."""

    def __init__(self) -> None:
        super().__init__(_dom_classes=("cw-exhibit",), **shared_parts(w.Box))
        self.items: tuple[Chart | str, ...] = ()

    def show(self, *items: Chart | str, said: Sequence[str] = ()) -> None:
        """Draw these. The charts' notes follow them, each once, unless it is in the HTML or `said`."""
        text = "".join([*map(escape, said), *(item for item in items if isinstance(item, str))])
        notes = dict.fromkeys(note for item in items if isinstance(item, Chart) for note in item.notes)
        self.items = (*items, "".join(caption(note) for note in notes if escape(note) not in text))
        spare, views = list(self.children), []
        for item in self.items:
            kind = _VIEWS.get(type(item), w.HTML)
            view = next((one for one in spare if type(one) is kind), None)
            if view is None:
                view = html() if isinstance(item, str) else kind()
            else:
                spare.remove(view)
            if isinstance(item, str):
                view.value = item
            else:
                view.show(item)
            views.append(view)
        refill(self, views)


def _set(widget: w.Widget, **traits: Any) -> None:
    with widget.hold_sync():
        for name, value in traits.items():
            before = getattr(widget, name)
            numbers = isinstance(value, np.ndarray) and value.dtype.kind == "f"
            if not (
                numbers and before is not None and np.array_equal(before, value.squeeze(), equal_nan=True)
            ):
                setattr(widget, name, value)


def _rules(upright: Iterable[Any] = (), level: Iterable[Any] = ()) -> dict[str, np.ndarray]:
    """Lines across the whole plot, at these positions."""
    ends = [(at, at, 0, _SPAN) for at in upright] + [(0, _SPAN, at, at) for at in level]
    return _segments(*np.array(ends, dtype=float).reshape(-1, 4).T)


def _stacked(series: Sequence[Series], part: str) -> np.ndarray:
    """(series, point), with NaN for whatever is missing or infinite."""
    rows = [
        np.full(len(one.values), np.nan) if getattr(one, part) is None else getattr(one, part)
        for one in series
    ]
    return np.nan_to_num(np.array(rows, dtype=float), nan=np.nan, posinf=np.nan, neginf=np.nan)


def _segments(x0: np.ndarray, x1: np.ndarray, y0: np.ndarray, y1: np.ndarray) -> dict[str, np.ndarray]:
    """Separate strokes as one line with gaps, for each row of the arguments."""
    whole = np.isfinite(x0 + x1)
    x = np.nan_to_num(np.stack([x0, x1, x1], axis=-1))
    y = np.where(whole[..., None], np.stack([y0, y1, y1 * np.nan], axis=-1), np.nan)
    shape = (*x0.shape[:-1], 3 * x0.shape[-1])
    return {"x": x.reshape(shape), "y": y.reshape(shape)}


def _shades(values: np.ndarray, chart: HeatMap) -> list[str]:
    """From pale to blue, or to orange below the centre: all light enough for black figures."""
    offsets = values - (values.min(initial=0) if chart.centre is None else chart.centre)
    least = 0.5 if "%" in chart.value_format else 1e-9  # or a share that rounds to 0% could be the darkest
    strength = np.abs(offsets)[:, None] / np.abs(offsets).max(initial=least)
    ends = np.where(offsets[:, None] < 0, [230, 159, 0], [86, 170, 228])
    return ["#{:02x}{:02x}{:02x}".format(*rgb) for rgb in (242 + strength * (ends - 242)).astype(int)]
