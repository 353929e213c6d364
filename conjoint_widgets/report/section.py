"""A part of a report: blocks of text, tables and charts, which a notebook displays."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from html import escape
from itertools import pairwise
from typing import Any, Self

import pandas as pd

from ..charts.chart import PALETTE, Chart, recoloured
from ..charts.formats import csv_text, formatted
from ..core.table import notes_of
from .page import SECTION_TYPE, asset
lazy from ..charts.svg import svg_pages, to_svg

_MOST_ROWS = 200
_MOST_UNBROKEN = 8  # rows that stay on one printed page
_BRAND_COLOURS = [f"var(--cw-colour-{index}, {colour})" for index, colour in enumerate(PALETTE)]


class Section:
    """A titled run of blocks. Each method adds one and returns the section. All text is shown literally.

    A section with no blocks displays nothing, which is how a template leaves out what does not apply.
    """

    def __init__(self, title: str = "") -> None:
        self.title = title
        self.key_findings: list[tuple[str, str]] = []
        self.warnings: list[str] = []
        self.charts: list[Chart] = []
        self._blocks: list[str] = []
        self._files: list[tuple[str, str, str]] = []
        self._noted: set[str] = set()

    @cached_property
    def appendix(self) -> Section:
        """Takes blocks for the end of the report, such as the table behind a chart."""
        return Section()

    def extend(self, other: Section, *, without: Iterable[str] = ()) -> Self:
        """Another section's blocks, without its title or these notes."""
        self.key_findings += other.key_findings
        self.warnings += other.warnings
        blocks = other._blocks
        for note in map(_note_html, without):
            blocks = [block.replace(note, "") for block in blocks]
        self._blocks += blocks
        self._files += other._files
        self.charts += other.charts
        return self

    def heading(self, text: str) -> Self:
        return self.html(f"<h3>{escape(text)}</h3>")

    def paragraph(self, text: str) -> Self:
        return self.html(f"<p>{escape(text)}</p>")

    def bullets(self, items: Iterable[str]) -> Self:
        lines = "".join(f"<li>{escape(item)}</li>" for item in items)
        return self.html(f"<ul>{lines}</ul>") if lines else self

    def finding(self, headline: str, detail: str = "", *, key: bool = True) -> Self:
        """A conclusion in one sentence, and its evidence. A `key` one also opens the report."""
        if key:
            self.key_findings.append((headline, detail))
        return self.html(f'<p class="cw-finding">{finding_html(headline, detail)}</p>')

    def warning(self, text: str) -> Self:
        """What a reader must not miss. It is repeated in the report's opening and in the terminal."""
        if text in self.warnings:
            return self
        self.warnings.append(text)
        self._noted.add(text)
        return self.html(f'<p class="cw-warning" role="note">{escape(text)}</p>')

    def notes(self, notes: Iterable[str]) -> Self:
        """Small print. A note that the section has already shown is not repeated."""
        return self.html(self._new_notes(notes))

    def figures(self, figures: Mapping[str, str]) -> Self:
        """A row of large figures, each over its label, as in {"respondents": "332"}."""
        tiles = (f"<div><b>{escape(value)}</b>{escape(label)}</div>" for label, value in figures.items())
        return self.html(f'<div class="cw-figures">{"".join(tiles)}</div>')

    def facts(self, facts: Mapping[str, object]) -> Self:
        """Names with their values, a line each."""
        lines = (f"<div><dt>{escape(name)}</dt><dd>{escape(str(v))}</dd></div>" for name, v in facts.items())
        return self.html(f"<dl>{''.join(lines)}</dl>")

    def table(
        self,
        frame: pd.DataFrame,
        title: str = "",
        *,
        formats: Mapping[str, str] | str = "",
        headings: Mapping[str, str] | None = None,
    ) -> Self:
        """A table with its notes. The report's files get it unrounded, as CSV.

        formats: a format string for all numbers, or one by column, as in {"share": "{:.1%}"}.
        headings: other headings for columns. `low` and `high` show as one column, named by "low".
        """
        self._files.append(("tables", f"{title or self.title}.csv", csv_text(frame)))
        columns = formatted(frame.head(_MOST_ROWS), formats, headings or {})
        cut = [f"The first {_MOST_ROWS} of {len(frame):,} rows. The report's CSV file has them all."]
        notes = self._new_notes([*notes_of(frame), *(cut if len(frame) > _MOST_ROWS else [])])
        size = "cw-long" if len(frame) > _MOST_UNBROKEN else ""
        return self._figure(title, f'<div class="cw-scroll">{_table_html(columns)}</div>{notes}', size)

    def chart(self, chart: Chart) -> Self:
        """A chart with its title and notes. The report's files get it as SVG."""
        self.charts.append(chart)
        pages = svg_pages(chart)
        whole = pages[0] if len(pages) == 1 else to_svg(chart)
        self._files.append(("charts", f"{chart.title or self.title}.svg", whole))
        for number, page in enumerate(pages, 1):
            notes = self._new_notes(chart.notes) if number == len(pages) else ""
            title = chart.title if number == 1 else f"{chart.title} (continued)"
            self._figure(title, recoloured(page, _BRAND_COLOURS, "currentColor") + notes)
        return self

    def html(self, markup: str) -> Self:
        """Markup as it stands. The caller escapes any text in it."""
        if markup:
            self._blocks.append(markup)
        return self

    def to_html(self) -> str:
        """The section's markup, without its style sheet."""
        title = f"<h2>{escape(self.title)}</h2>" if self.title else ""
        # Without the last two classes, MathJax reads "$100 to $200" as a formula.
        return f'<section class="cw mathjax_ignore tex2jax_ignore">{title}{"".join(self._blocks)}</section>'

    def _figure(self, title: str, body: str, kind: str = "") -> Self:
        caption = f"<figcaption>{escape(title)}</figcaption>" if title else ""
        return self.html(f'<figure class="{kind}">{caption}{body}</figure>')

    def _new_notes(self, notes: Iterable[str]) -> str:
        new = [note for note in dict.fromkeys(notes) if note not in self._noted]
        self._noted.update(new)
        return "".join(map(_note_html, new))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        if not self:
            return {"text/html": ""}
        contents = {"title": self.title, "warnings": self.warnings, "files": self._files}
        return {"text/html": f"<style>{asset('section.css')}</style>{self.to_html()}", SECTION_TYPE: contents}

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def __repr__(self) -> str:
        return f"Section({self.title!r})"


def finding_html(headline: str, detail: str) -> str:
    """Browsers would break a line between a sign and a currency symbol."""
    whole = re.sub(r"[+−][$€£¥₹₩₽₺₪฿][\d,.]*\d", r'<span class="cw-whole">\g<0></span>', escape(detail))
    return f"<strong>{escape(headline)}</strong> {whole}"


def _note_html(note: str) -> str:
    return f'<p class="cw-note">{escape(note)}</p>'


def _table_html(columns: list[tuple[str, list[str], bool]]) -> str:
    kinds = [' class="cw-number"' if numeric else "" for _, _, numeric in columns]
    head = "".join(
        f"<th{kind}>{escape(heading)}</th>" for kind, (heading, _, _) in zip(kinds, columns, strict=True)
    )
    rows = list(zip(*(cells for _, cells, _ in columns), strict=True))
    # A first column of names that repeat, such as each level's attribute, heads groups of rows.
    grouped = len(columns) > 1 and not kinds[0] and any(a[0] == b[0] for a, b in pairwise(rows))
    body, sizes = [], Counter(row[0] for row in rows)
    for index, row in enumerate(rows):
        continues = grouped and index > 0 and row[0] == rows[index - 1][0]
        texts = ("", *row[1:]) if continues else row
        cells = "".join(f"<td{kind}>{escape(text)}</td>" for kind, text in zip(kinds, texts, strict=True))
        joined = "cw-continues" + " cw-together" * (sizes[row[0]] <= _MOST_UNBROKEN)
        body.append(f'<tr class="{joined}">{cells}</tr>' if continues else f"<tr>{cells}</tr>")
    kind = ' class="cw-grouped"' if grouped else ' class="cw-wide"' if len(columns) > 7 else ""
    return f"<table{kind}><thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody></table>"
