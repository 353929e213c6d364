"""Writing to a workbook: text stays text, and every formula comes with its value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from xlsxwriter.utility import xl_rowcol_to_cell

from ..charts.formats import MISSING

STYLES: dict[str, dict[str, Any]] = {
    "": {},
    "title": {"bold": True, "font_size": 18},
    "heading": {"bold": True, "font_size": 13},
    "bold": {"bold": True},
    "head": {"bold": True, "text_wrap": True, "bg_color": "#E4E9EE", "bottom": 2},
    "note": {"font_color": "#616E7C", "font_size": 10, "text_wrap": True, "valign": "top"},
    "input": {
        "bg_color": "#FFF9E5",
        "border": 1,
        "border_color": "#CBD2D9",
        "align": "left",
        "text_wrap": True,
    },
    "problem": {"font_color": "#B3261E", "indent": 1},
    "right": {"align": "right"},
    "line": {"bottom": 1, "bottom_color": "#DDE2E8"},
}


@dataclass(frozen=True)
class Cell:
    """A formula or an address, with the value that it has until the client changes something."""

    text: str
    value: Any

    def __str__(self) -> str:
        return self.text


class Sheet:
    """A worksheet. A style is names from STYLES, with spaces between, and `pattern` a number format."""

    def __init__(self, book: Any, name: str, accent: str) -> None:
        self.book, self.name, self.accent = book, name, accent
        self.cells = book.add_worksheet(name)
        self.cells.set_landscape()
        self.cells.fit_to_pages(1, 0)
        self.cells.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        self._formats: dict[tuple[str, str], Any] = {}

    def style(self, names: str, pattern: str = "General") -> Any:
        if (names, pattern) not in self._formats:
            keys = {key: value for name in names.split() for key, value in STYLES[name].items()}
            accent = {"bottom_color": self.accent} if "head" in names.split() else {}
            self._formats[names, pattern] = self.book.add_format(
                {"valign": "vcenter", **keys, **accent, "num_format": pattern}
            )
        return self._formats[names, pattern]

    def put(self, row: int, column: int, content: Any, style: str = "", pattern: str = "General") -> Cell:
        """Write text, a number or a formula, and return a reference to it."""
        look, value = self.style(style, pattern), content.value if isinstance(content, Cell) else content
        if isinstance(content, Cell):
            shown = value if isinstance(value, str) else float(value)
            self.cells.write_formula(row, column, content.text, look, shown)
        elif isinstance(value, str) or pd.isna(value):
            self.cells.write_string(row, column, _plain(value) if isinstance(value, str) else MISSING, look)
        else:
            self.cells.write_number(row, column, float(value), look)
        return Cell(self.at(row, column), value)

    def column(self, row: int, column: int, heading: str, values: Iterable[Any]) -> str:
        """Write values under a heading, and return their range."""
        self.put(row, column, heading, "head")
        written = [self.put(below, column, value) for below, value in enumerate(values, row + 1)]
        return self.span(row + 1, column, row + len(written), column)

    def notes(self, row: int, notes: Iterable[str], last_column: int, width: int) -> int:
        """Small print across the first columns, which hold `width` characters. Returns the next free row."""
        for note in dict.fromkeys(notes):
            self.cells.merge_range(row, 0, row, last_column, "", self.style("note"))
            self.put(row, 0, note, "note")
            self.cells.set_row(row, 2 + 13.5 * (1 + len(note) // width))
            row += 1
        return row

    def table(self, row: int, title: str, columns: Mapping[str, Iterable[Any]], pattern: str) -> int:
        """Write a titled table, and return the next free row."""
        self.put(row, 0, title, "heading")
        self.cells.set_row(row + 1, 15 * (1 + max(map(len, columns)) // 13) + 4)
        for column, (heading, values) in enumerate(columns.items()):
            cells = list(values)
            side = "" if isinstance(cells[0], str) else " right"
            self.put(row + 1, column, heading, "head" + side)
            for below, value in enumerate(cells, row + 2):
                self.put(below, column, value, "line" + side, "General" if not side else pattern)
        return below + 2

    def at(self, row: int, column: int) -> str:
        return f"{self.name}!{xl_rowcol_to_cell(row, column, True, True)}"

    def span(self, top: int, left: int, bottom: int, right: int) -> str:
        return f"{self.at(top, left)}:{xl_rowcol_to_cell(bottom, right, True, True)}"


def _plain(text: str) -> str:
    """XlsxWriter would pass text of this shape into the file as markup. A zero-width space prevents that."""
    return f"{text}\u200b" if text.startswith("<r>") and text.endswith("</r>") else text
