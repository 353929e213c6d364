"""The results and a market simulator as an Excel workbook, with formulas and no macros."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import xlsxwriter

from ..charts.segments import segment_name
from ..core.files import replacing
from ..core.table import notes_of
from ..core.utilities import Utilities
from ..results.importances import importance
from ..results.part_worths import mean_part_worths
from .export_draws import few_draws
from .export_front import write_front
from .export_look import Look
from .export_model import Export, Model, TooLarge
from .export_sheets import Sheet
from .exporting import exporter

_MOST_CELLS = 10_000_000
_SUMMARIES: list[tuple[str, str, Callable[[Any], pd.DataFrame], str]] = [
    ("Importance", "How much each attribute matters", importance, "0.0%"),
    ("Utilities", "Average part-worth of each level", mean_part_worths, "0.00"),
]


@exporter(".xlsx")
def write_workbook(model: Model, look: Look, path: Path) -> Export:
    """Write an .xlsx file with a simulator, importances, utilities and segments. See `write_simulator`."""
    full = model.market.utilities
    if len(full.units) * (full.coding.n_parameters + 2 * len(model.products)) > _MOST_CELLS:
        raise TooLarge(
            f"{len(full.units):,} respondents are too many for a workbook of this study."
            " Export a latent class fit, or one subgroup at a time."
        )
    carried, notes = few_draws(model), list(model.notes)
    if full.posterior and len(carried.draws) < len(full.draws):
        notes.append(
            f"The simulator carries {len(carried.draws)} of the fit's {len(full.draws):,} draws for each"
            " respondent, so its shares differ slightly from the report's. The other sheets use them all."
        )
    content = BytesIO()
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as parts,
        xlsxwriter.Workbook(content, {"tmpdir": parts}) as book,
    ):
        # With a fixed date, the same inputs give the same bytes.
        book.set_properties({"title": look.title, "created": datetime.datetime(2000, 1, 1)})
        found = model.segments if model.segments and len(model.segments.units) > 1 else None
        names = ["Simulator", "Importance", "Utilities", *["Segments"] * bool(found)]
        sheets = {name: Sheet(book, name, look.colours[0]) for name in [*names, "Products", "Coding"]}
        # Draws may have millions of cells, so it goes straight to disk. The others are not in row order.
        book.constant_memory = True
        sheets["Draws"] = Sheet(book, "Draws", look.colours[0])
        book.constant_memory = False
        for name in names:
            sheets[name].cells.hide_gridlines(2)
            sheets[name].cells.set_tab_color(look.colours[0])
        write_front(sheets, model, look, carried, notes)
        _averages(sheets, model)
        if found:
            _segments(sheets["Segments"], found)
    with replacing(path) as scratch:
        scratch.write_bytes(content.getvalue())
    return model.export(path, carried, notes)


def _averages(sheets: Mapping[str, Sheet], model: Model) -> None:
    """Fill Importance and Utilities. Segments are left to their own sheet, so each has one set of figures."""
    full = model.market.utilities
    groups = {group.name: group.of(full) for group in model.groups if group.trait}
    for name, title, summary, pattern in _SUMMARIES:
        table, sheet = summary(full), sheets[name]
        *keys, figure, low, high = table.columns
        columns = {key.capitalize(): table[key] for key in keys}
        columns[model.groups[0].name] = table[figure]
        columns |= {"95% interval, low": table[low], "95% interval, high": table[high]}
        columns |= {label: summary(own)[figure] for label, own in groups.items()}
        _finish(sheet, sheet.table(0, title, columns, pattern), notes_of(table), len(keys))
        sheet.cells.freeze_panes(2, len(keys))


def _segments(sheet: Sheet, found: Utilities) -> None:
    segments = {segment_name(unit): found.select_units([unit]) for unit in found.units}
    sizes = {name: [share] for name, share in zip(segments, found.weights, strict=True)}
    row = sheet.table(0, "The segments' sizes", {" ": ["Share of the sample"], "": [""], **sizes}, "0.0%")
    for _, title, summary, pattern in _SUMMARIES:
        tables = {name: summary(segment) for name, segment in segments.items()}
        first = next(iter(tables.values()))
        levels = {"Level": first["level"]} if "level" in first else {"": [""] * len(first)}
        figures = {name: table.iloc[:, -3] for name, table in tables.items()}
        row = sheet.table(row, title, {"Attribute": first["attribute"], **levels, **figures}, pattern)
    _finish(sheet, row, ["These figures are from the latent class model.", *found.notes], 2)


def _finish(sheet: Sheet, row: int, notes: Sequence[str], keys: int) -> None:
    sheet.cells.set_column(0, keys - 1, 30)
    sheet.cells.set_column(keys, keys + 200, 17)
    sheet.notes(row, notes, keys + 2, 30 * keys + 45)
