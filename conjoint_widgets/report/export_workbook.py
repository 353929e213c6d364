"""The results and a market simulator as an Excel workbook, with formulas and no macros."""

import datetime
from collections.abc import Callable, Sequence
from io import BytesIO
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter
from matplotlib.image import imread

from ..charts.formats import money_pattern
from ..charts.segments import segment_name
from ..core.errors import ConjointError
from ..core.files import replacing
from ..core.table import notes_of
from ..core.utilities import Utilities
from ..market.rules import simulate
from ..results.importances import importance
from ..results.part_worths import mean_part_worths
from .export_draws import few_draws
from .export_formulas import Slot, Workings, write_draws
from .export_model import NOT_APPLICABLE, Export, Look, Model, check_suffix
from .export_sheets import Sheet

_MOST_CELLS = 10_000_000
_SPARE_SLOTS = 2
_HEAD = 7  # the row of the products' headings


def write_workbook(
    source: Any,
    path: str | PathLike[str],
    *,
    segments: Any = None,
    filters: Sequence[str] | None = None,
    title: str = "Market simulator",
    logo: str | PathLike[str] | None = None,
    colours: Sequence[str] = (),
    currency: str | None = None,
) -> Export:
    """Write an .xlsx file with a simulator, importances, utilities and segments. See `write_simulator`."""
    check_suffix(path, ".xlsx")
    model = Model.of(source, segments, filters)
    look, full = Look.of(model, title, logo, colours, currency), model.market.utilities
    if len(full.units) * (full.coding.n_parameters + 2 * len(model.products)) > _MOST_CELLS:
        raise ConjointError(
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
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        # With a fixed date, the same inputs give the same bytes.
        book.set_properties({"title": title, "created": datetime.datetime(2000, 1, 1)})
        several = model.segments is not None and len(model.segments.units) > 1
        names = [
            "Simulator",
            "Importance",
            "Utilities",
            *["Segments"] * several,
            "Products",
            "Coding",
            "Draws",
        ]
        sheets = {name: Sheet(book, name, look.colours[0]) for name in names}
        for name in names[:-3]:
            sheets[name].cells.hide_gridlines(2)
            sheets[name].cells.set_tab_color(look.colours[0])
        _results(sheets, model)
        _simulator(sheets, model, look, carried, notes)
    with replacing(path) as scratch:
        scratch.write_bytes(content.getvalue())
    return model.export(path, carried, notes)


def _results(sheets: dict[str, Sheet], model: Model) -> None:
    full = model.market.utilities
    groups = {group.name: group.of(full) for group in model.groups[1:]}
    kinds: list[tuple[str, str, Callable[[Any], pd.DataFrame], str, str]] = [
        ("Importance", "How much each attribute matters", importance, "importance", "0.0%"),
        ("Utilities", "Average part-worth of each level", mean_part_worths, "part_worth", "0.00"),
    ]
    for name, title, summary, figure, pattern in kinds:
        table = summary(full)
        columns = {key.capitalize(): table[key] for key in table.columns[:-3]}
        columns |= {
            model.groups[0].name: table[figure],
            "95% interval: low": table["low"],
            "95% interval: high": table["high"],
        }
        columns |= {label: summary(own)[figure] for label, own in groups.items()}
        _finish(
            sheets[name],
            sheets[name].table(0, title, columns, pattern),
            notes_of(table),
            len(table.columns) - 3,
        )
        sheets[name].cells.freeze_panes(2, len(table.columns) - 3)
    if "Segments" in sheets and (found := model.segments):
        sheet, own = (
            sheets["Segments"],
            {segment_name(unit): found.select_units([unit]) for unit in found.units},
        )
        sizes = {name: [share] for name, share in zip(own, found.weights, strict=True)}
        row = sheet.table(0, "The segments' sizes", {"": ["Share of the sample"], " ": [""], **sizes}, "0.0%")
        for _, title, summary, figure, pattern in kinds:
            tables = {name: summary(segment) for name, segment in own.items()}
            first = next(iter(tables.values()))
            keys = {
                "Attribute": first["attribute"],
                "Level" if "level" in first else "": first.get("level", [""] * len(first)),
            }
            row = sheet.table(
                row, title, keys | {name: table[figure] for name, table in tables.items()}, pattern
            )
        _finish(sheet, row, ["These figures are from the latent class model.", *found.notes], 2)


def _finish(sheet: Sheet, row: int, notes: Sequence[str], keys: int) -> None:
    sheet.cells.set_column(0, keys - 1, 30)
    sheet.cells.set_column(keys, keys + 200, 15)
    sheet.notes(row, notes, keys + 2, 30 * keys + 45)


def _simulator(
    sheets: dict[str, Sheet], model: Model, look: Look, carried: Utilities, notes: list[str]
) -> None:
    sheet, market, axes = sheets["Simulator"], model.market, model.axes
    sheet.put(0, 0, look.title, "title")
    sheet.put(1, 0, "Change the yellow cells. An amount may be any number in its tested range.")
    sheet.put(3, 0, "Among", "bold")
    sheet.cells.merge_range(3, 1, 3, 3, "", sheet.style("input", "@"))
    among = sheet.put(3, 1, model.groups[0].name, "input", "@")
    none = '"No"'
    if market.study.none:
        sheet.put(4, 0, "People may choose none", "bold")
        none = sheet.put(4, 1, "Yes" if market.none else "No", "input")
        sheet.cells.data_validation(4, 1, 4, 1, {"validate": "list", "source": ["Yes", "No"]})
    slots = _slots(sheet, model, look)
    last = _HEAD + len(slots)
    work = Workings(model, sheets["Coding"], sheets["Products"], slots, none)
    for a, (axis, (_, _, choices)) in enumerate(zip(axes, work.levels, strict=True)):
        rule = {"validate": "list", "source": f"={choices}", "show_error": not axis.numeric}
        sheet.cells.data_validation(_HEAD + 1, 2 + a, last, 2 + a, rule)
    sheet.cells.data_validation(_HEAD + 1, 1, last, 1, {"validate": "list", "source": ["Yes", "No"]})

    alternatives = [*(slot.name for slot in slots), *market.alternatives[len(market.products) :]]
    starts = np.zeros((len(model.groups), len(slots) + 1))
    for shares, one in zip(starts, model.groups, strict=True):
        values = simulate(market.replace(fit=one.of(carried)), intervals=False).value[0]
        shares[[alternatives.index(name) for name in market.alternatives]] = values
    columns = [
        ("Group", [one.name for one in model.groups]),
        ("Respondents", [one.people for one in model.groups]),
    ]
    columns += [(f"Starting share {j + 1}", shares.tolist()) for j, shares in enumerate(starts.T)]
    numbers, names, people, *starting = work.table(
        "Groups", [("Number", range(1, len(starts) + 1)), *columns]
    )
    group = work.line("Group", [(f"=SUMPRODUCT(EXACT({names},{among})*{numbers})", 1)])[0][0]
    sheet.cells.data_validation(3, 1, 3, 1, {"validate": "list", "source": f"={names}"})
    count = f'=IF({group},INDEX({people},{group})&" respondents","Choose a group")'
    sheet.formula(3, 4, count, f"{model.groups[0].people} respondents")
    votes = work.line(
        "Weighted choices",
        [
            (f"=IF({work.usable}*{group},{formula},0)", value)
            for formula, value in write_draws(sheets["Draws"], work, carried, f"MAX(1,{group})")
        ],
    )
    total = f"SUM({votes[0][0]}:{votes[-1][0].partition('!')[2]})"
    _outputs(
        sheet,
        work,
        look,
        [(f"{at}/{total}", value) for at, value in votes],
        f"{work.usable}*{group}",
        [(f"INDEX({column},{group})", value) for column, value in zip(starting, starts[0], strict=True)],
    )

    right = len(axes) + 5 + (model.price is not None)
    ranges = [f"{axis.name} was tested {_tested(model, a)}." for a, axis in enumerate(axes) if axis.numeric]
    row = sheet.notes(last + 3, [" ".join(ranges)] * bool(ranges) + notes, right, 50 + 14 * right)
    _chart(sheet, look, row + 1, last + bool(market.study.none), len(axes) + 2)
    sheet.cells.set_column(0, 0, 26)
    sheet.cells.set_column(1, 1, 9)
    for a, axis in enumerate(axes):
        sheet.cells.set_column(2 + a, 2 + a, min(30, max(12, *(len(text) + 3 for text in axis.labels))))
    sheet.cells.set_column(2 + len(axes), right - 1, 13)
    sheet.cells.set_column(right, right, 32)
    sheets["Products"].cells.set_column(0, 0, 44)
    sheets["Coding"].cells.set_column(0, 40, 18)
    if look.logo_type in ("png", "jpeg"):
        scale = 56 / len(imread(BytesIO(look.logo), format=look.logo_type))
        sheet.cells.insert_image(
            0, right, "logo", {"image_data": BytesIO(look.logo), "x_scale": scale, "y_scale": scale}
        )


def _tested(model: Model, a: int) -> str:
    axis = model.axes[a]
    if not axis.unit and any(
        f"{at:g}" != label for label, at in zip(axis.labels, axis.positions, strict=True)
    ):
        return "at " + ", ".join(
            f"{label} (type {at:.15g})" for label, at in zip(axis.labels, axis.positions, strict=True)
        )
    low, high = (axis.labels[int(pick(axis.positions))] for pick in (np.argmin, np.argmax))
    return f"from {low} to {high}" + ", in ranges that depend on the product" * bool(
        a == model.price and model.price_ranges
    )


def _slots(sheet: Sheet, model: Model, look: Look) -> list[Slot]:
    """Write a row of entries for each product, and spare ones that are not on offer."""
    base = model.market
    units = [look.currency if a == model.price else axis.unit for a, axis in enumerate(model.axes)]
    headings = [
        f"{axis.name}, {unit}" if unit else axis.name for axis, unit in zip(model.axes, units, strict=True)
    ]
    for column, heading in enumerate(["Product", "On offer", *headings]):
        sheet.put(_HEAD, column, heading, "head")
    sheet.cells.set_row(_HEAD, 34)
    products = [
        (
            name,
            one is base and one.availability.get(name, 1) > 0,
            one.products[name],
            one.adjustments.get(name, 0.0),
        )
        for name, one in model.products.items()
    ]
    products += [(f"New product {number + 1}", False, products[0][2], 0.0) for number in range(_SPARE_SLOTS)]
    slots = []
    for row, (name, offered, levels, offset) in enumerate(products, _HEAD + 1):
        positions, entries = model.positions(levels), []
        for column, (axis, at) in enumerate(zip(model.axes, positions, strict=True), 2):
            entry = NOT_APPLICABLE if at is None else at if axis.numeric else axis.labels[int(at) - 1]
            # In a cell formatted as text, a level such as =1+1 stays text when it is picked.
            entries.append(sheet.put(row, column, entry, "input", "General" if axis.numeric else "@"))
        sheet.put(row, 0, name, "input bold", "@")
        slots.append(
            Slot(
                name,
                offered,
                positions,
                offset,
                sheet.put(row, 1, "Yes" if offered else "No", "input"),
                entries,
            )
        )
    return slots


def _outputs(
    sheet: Sheet,
    work: Workings,
    look: Look,
    shares: list[tuple[str, float]],
    usable: str,
    starts: list[tuple[str, float]],
) -> None:
    model, market = work.model, work.model.market
    left, revenue = 2 + len(model.axes), "Revenue" if market.size else "Revenue per potential buyer"
    headings = ["Share", "Starting share", "Change", *[revenue] * (model.price is not None), ""]
    for column, heading in enumerate(headings, left):
        sheet.put(_HEAD, column, heading, "head right")
    symbol = money_pattern(look.currency).format(0).removesuffix("0.00")
    money = "".join(f"\\{character}" for character in symbol) + ("#,##0" if market.size else "#,##0.00")
    if market.study.none:
        sheet.put(_HEAD + 1 + len(work.slots), 0, "None of these", "bold")
    for j in range(len(work.slots) + bool(market.study.none)):
        row, (on, is_on), (formula, value), (start, was) = _HEAD + 1 + j, work.on[j], shares[j], starts[j]
        share = sheet.formula(
            row, left, f'=IF({usable}*{on},{formula},"")', value if is_on else "", "bold right line", "0.0%"
        )
        before = sheet.formula(row, left + 1, f'=IF({usable},{start},"")', was, "right line", '0.0%;;""')
        change = f'=IF({usable},ROUND(N({share})-{before},6),"")'
        sheet.formula(row, left + 2, change, 0, "right line", '+0.0%;-0.0%;""')
        sheet.formula(row, left + len(headings) - 1, *work.problems[j], "problem")
        if model.price is not None and j < len(work.slots):
            price, amount = work.positions[model.price][j]
            earned = f'=IF({usable}*{on},{share}*N({price})*{market.size or 1},"")'
            sheet.formula(
                row,
                left + 3,
                earned,
                value * (amount or 0) * (market.size or 1) if is_on else "",
                "right line",
                money,
            )


def _chart(sheet: Sheet, look: Look, row: int, last: int, column: int) -> None:
    chart = sheet.book.add_chart({"type": "bar"})
    for at, name, colour in [(column, "Share", look.colours[0]), (column + 1, "Starting share", "#B8C2CC")]:
        ranges = {
            key: [sheet.name, _HEAD + 1, own, last, own] for key, own in [("categories", 0), ("values", at)]
        }
        chart.add_series({"name": name, **ranges, "fill": {"color": colour}, "gap": 60})
    chart.set_y_axis({"reverse": True})
    chart.set_x_axis(
        {"num_format": "0%", "min": 0, "major_gridlines": {"visible": True, "line": {"color": "#DDE2E8"}}}
    )
    chart.set_legend({"position": "bottom"})
    chart.set_chartarea({"border": {"none": True}})
    chart.set_size({"width": 760, "height": 90 + 26 * (last - _HEAD)})
    sheet.cells.insert_chart(row, 0, chart)
