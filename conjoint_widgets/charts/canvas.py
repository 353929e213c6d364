"""A matplotlib figure measured in points from its top left, whose text stays text in the SVG."""

import re
import warnings
from collections.abc import Sequence
from io import BytesIO, StringIO
from typing import Any, Self
from unicodedata import east_asian_width

import numpy as np
from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from .chart import INK, PALETTE

WIDTH = 720
FONT_SIZE = 12.5
LINE_HEIGHT = 15
MUTED, RULE = "#616e7c", "#dde2e8"
_FONTS = "Inter, 'Segoe UI', 'Helvetica Neue', Arial, sans-serif"
# A picture takes each character from the first of these that has it.
_PNG_FONTS = ("Inter", "Segoe UI", "Arial", "Liberation Sans", "DejaVu Sans", "Noto Sans CJK JP",
              "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Arial Unicode MS")  # fmt: skip


def text_width(text: str) -> float:
    """A generous estimate, because the reader's browser picks the font."""
    ems = (
        1.0
        if east_asian_width(c) in "WF" or c in "MWmw@%"
        else 0.33
        if c in " .,:;'iljtfrI"
        else 0.7
        if c.isupper()
        else 0.59
        for c in text
    )
    return FONT_SIZE * sum(ems)


def wrapped(text: str, width: float) -> list[str]:
    """Lines that fit `width`, broken at spaces where there are any. Nothing is cut off."""
    lines = [""]
    for word in re.sub(r"[\x00-\x1f]", " ", text).split():
        joined = f"{lines[-1]} {word}".lstrip()
        if text_width(joined) <= width:
            lines[-1] = joined
            continue
        if lines[-1]:
            lines.append("")
        for character in word:
            if lines[-1] and text_width(lines[-1] + character) > width:
                lines.append("")
            lines[-1] += character
    return lines


class Canvas:
    """Collects shapes and text. It has no Axes, whose ticks and layout take most of matplotlib's time."""

    def __init__(self) -> None:
        self._artists: list[Any] = []
        self._height = 0

    def text(self, x: float, y: float, lines: str | Sequence[str], align: str = "left", **style: Any) -> None:
        """Lines centred vertically on `y`."""
        lines = [lines] if isinstance(lines, str) else lines
        style = {"color": INK, "size": FONT_SIZE, **style}
        for index, line in enumerate(lines):
            baseline = y + (index - (len(lines) - 1) / 2) * LINE_HEIGHT + 0.35 * FONT_SIZE
            self._artists.append(Text(x, baseline, line, ha=align, parse_math=False, usetex=False, **style))

    def line(self, x: Any, y: Any, colour: str, width: float = 1, **style: Any) -> None:
        self._artists.append(
            Line2D(np.round(x, 1), np.round(y, 1), color=colour, lw=width, solid_capstyle="butt", **style)
        )

    def area(self, x: Any, y: Any, colour: Any, opacity: float = 1) -> None:
        self._artists.append(Polygon(np.column_stack([x, y]).round(1), fc=colour, lw=0, alpha=opacity))

    def box(
        self, left: float, right: float, top: float, bottom: float, colour: Any, opacity: float = 1
    ) -> None:
        self.area([left, right, right, left], [top, top, bottom, bottom], colour, opacity)

    def dot(self, x: Any, y: Any, colour: str, size: float = 8) -> None:
        self.line(np.atleast_1d(x), np.atleast_1d(y), colour, 0, marker="o", ms=size, mew=0, ls="")

    def cut(self, height: float) -> Self:
        """End the drawing at this height."""
        self._height = round(height)
        return self

    def png(self, colours: Sequence[str]) -> bytes:
        """The drawing on white, at twice its size, with other colours for the first ones of the palette."""
        swaps = {to_hex(old): new for old, new in zip(PALETTE, colours, strict=False)}
        installed = {font.name for font in fontManager.ttflist}
        fonts = [name for name in _PNG_FONTS if name in installed]
        for artist in self._artists:
            own = artist.get_facecolor() if isinstance(artist, Polygon) else artist.get_color()
            if to_hex(own) in swaps:
                artist.set_color(swaps[to_hex(own)])
            if isinstance(artist, Text):
                artist.set_fontfamily(fonts)
        out = BytesIO()
        FigureCanvasAgg(self._figure(2, facecolor="white")).print_png(out, pil_kwargs={"compress_level": 3})
        return out.getvalue()

    def _figure(self, zoom: float, **style: Any) -> Figure:
        figure = Figure(figsize=(WIDTH / 72, self._height / 72), dpi=72 * zoom, **style)
        downwards = Affine2D().scale(1, -1).translate(0, self._height).scale(zoom)
        for order, artist in enumerate(self._artists):
            artist.set(transform=downwards, zorder=order)
            figure.add_artist(artist)
        return figure

    def svg(self) -> str:
        """The drawing as one <svg> element, the same on every run."""
        figure, out = self._figure(1, frameon=False), StringIO()
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser has those glyphs
            FigureCanvasSVG(figure).print_svg(out)
        body = out.getvalue().partition("</defs>")[2]
        # Group ids would repeat between the charts of one page.
        body = re.sub(r'<g id="[^"<>]*">', "<g>", body)
        body = re.sub(r"<text [^<>]*>", lambda tag: _FONT_NAMES.sub("", tag[0]), body)
        return (
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
            f' viewBox="0 0 {WIDTH} {self._height}" font-family="{_FONTS}" stroke-linejoin="round">'
            + re.sub(r"\s*\n\s*", " ", body).strip()
        )


_FONT_NAMES = re.compile(r' font-family:[^;"]*;?| transform="rotate\(-0 [^"]*"')
