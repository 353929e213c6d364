"""A matplotlib drawing measured in points from its top left, whose text stays text in the SVG."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO, StringIO
from typing import Any, Self
from unicodedata import east_asian_width

import numpy as np
from matplotlib import rc_context
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex, to_rgb
from matplotlib.font_manager import fontManager
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform
lazy from matplotlib.backends.backend_agg import RendererAgg
lazy from matplotlib.image import imsave

from .chart import INK, PALETTE

WIDTH = 720
FONT_SIZE = 12.5
LINE_HEIGHT = 15
MUTED, RULE = "#616e7c", "#dde2e8"
SOLID, DASHED, DOTTED = (), (3.7, 1.6), (1, 1.65)  # in line widths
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


@dataclass(frozen=True)
class _Shape:
    """A line of this width, or with none an area."""

    path: Path
    colour: str
    opacity: float
    width: float = 0
    dashes: tuple[float, ...] = SOLID

    def draw(self, renderer: RendererBase, transform: Transform, colour: str) -> None:
        pen = renderer.new_gc()
        pen.set_alpha(self.opacity)
        pen.set_foreground(colour)
        pen.set_linewidth(self.width)
        if self.dashes:
            pen.set_dashes(0, [self.width * length for length in self.dashes])
        renderer.draw_path(pen, self.path, transform, None if self.width else (*to_rgb(colour), self.opacity))


class Canvas:
    """Collects shapes and text, and hands them straight to matplotlib's renderers.

    A figure's axes, artists and measuring of text would take most of a report's time.
    """

    def __init__(self) -> None:
        self._marks: list[_Shape | Text] = []
        self._height = 0

    def text(self, x: float, y: float, lines: str | Sequence[str], align: str = "left", **style: Any) -> None:
        """Lines centred vertically on `y`."""
        lines = [lines] if isinstance(lines, str) else lines
        style = {"color": INK, "size": FONT_SIZE, "family": "DejaVu Sans", **style}
        for index, line in enumerate(lines):
            baseline = y + (index - (len(lines) - 1) / 2) * LINE_HEIGHT + 0.35 * FONT_SIZE
            if line:
                self._marks.append(Text(round(x, 1), round(baseline, 1), line, ha=align, **style))

    def line(
        self,
        x: Any,
        y: Any,
        colour: str,
        width: float = 1,
        *,
        opacity: float = 1,
        dashes: tuple[float, ...] = SOLID,
    ) -> None:
        self._marks.append(_Shape(Path(_points(x, y)), colour, opacity, width, dashes))

    def area(self, x: Any, y: Any, colour: Any, opacity: float = 1) -> None:
        self._marks.append(_Shape(Path(_points(x, y)), to_hex(colour), opacity))

    def box(
        self, left: float, right: float, top: float, bottom: float, colour: Any, opacity: float = 1
    ) -> None:
        self.area([left, right, right, left], [top, top, bottom, bottom], colour, opacity)

    def dot(self, x: Any, y: Any, colour: str, size: float = 8) -> None:
        circle = Path.unit_circle()
        for centre in _points(x, y):
            if np.isfinite(centre).all():
                outline = np.round(centre + np.asarray(circle.vertices) * size / 2, 1)
                self._marks.append(_Shape(Path(outline, circle.codes), colour, 1))

    def cut(self, height: float) -> Self:
        """End the drawing at this height."""
        self._height = round(height)
        return self

    def png(self, colours: Sequence[str]) -> bytes:
        """The drawing on white, at twice its size, with other colours for the first ones of the palette."""
        swaps = dict(zip(map(to_hex, PALETTE), colours, strict=False))
        installed = {font.name for font in fontManager.ttflist}
        fonts = [name for name in _PNG_FONTS if name in installed]
        renderer, out = RendererAgg(2 * WIDTH, 2 * self._height, 144), BytesIO()
        transform = self._downwards().scale(2)
        corners = _points([0, WIDTH, WIDTH, 0], [0, 0, self._height, self._height])
        for mark in [_Shape(Path(corners), "#ffffff", 1), *self._marks]:
            if isinstance(mark, Text):
                mark.set_fontfamily(fonts)
                font = mark.get_fontproperties()
                width = renderer.get_text_width_height_descent(mark.get_text(), font, False)[0]
                _write(renderer, mark, 2, width * _ANCHORS[mark.get_horizontalalignment()])
            else:
                mark.draw(renderer, transform, swaps.get(to_hex(mark.colour), mark.colour))
        imsave(out, np.asarray(renderer.buffer_rgba()), dpi=144, pil_kwargs={"compress_level": 3})
        return out.getvalue()

    def svg(self) -> str:
        """The drawing as one <svg> element, the same on every run."""
        out, transform = StringIO(), self._downwards()
        with rc_context({"svg.fonttype": "none"}):
            renderer = RendererSVG(WIDTH, self._height, out)
            for mark in self._marks:
                if isinstance(mark, Text):
                    mark.set_transform(transform)
                    _write(renderer, mark)
                else:
                    mark.draw(renderer, transform, mark.colour)
            renderer.finalize()
        body = out.getvalue().partition("</defs>")[2]
        body = re.sub(r"<text [^<>]*>", lambda tag: _FONT_NAMES.sub("", tag[0]), body)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {self._height}"'
            f' font-family="{_FONTS}" stroke-linejoin="round">' + re.sub(r"\s*\n\s*", " ", body).strip()
        )

    def _downwards(self) -> Affine2D:
        return Affine2D().scale(1, -1).translate(0, self._height)


def _points(x: Any, y: Any) -> np.ndarray:
    return np.column_stack([x, y]).round(1)


def _write(renderer: RendererBase, text: Text, zoom: float = 1, shift: float = 0) -> None:
    pen, (x, y) = renderer.new_gc(), text.get_position()
    pen.set_foreground(text.get_color())
    font, angle = text.get_fontproperties(), text.get_rotation()
    renderer.draw_text(pen, zoom * x - shift, zoom * y, text.get_text(), font, angle, mtext=text)


_ANCHORS = {"left": 0, "center": 0.5, "right": 1}
_FONT_NAMES = re.compile(r' font-family:[^;"]*;?| transform="rotate\(-0 [^"]*"')
