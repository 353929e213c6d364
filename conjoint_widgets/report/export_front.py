"""The workbook's first sheet, on which a client changes products and reads their shares."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from io import BytesIO

import numpy as np
lazy from matplotlib.image import imread

from ..core.labels import label_of
from ..core.utilities import Utilities
from ..market.rules import simulate
from .export_formulas import Slot, Workings
from .export_look import Look
from .export_model import NOT_APPLICABLE, Model
from .export_shares import write_shares
from .export_sheets import Cell, Sheet

_SPARE_SLOTS = 2
_HEAD = 6  # the row of the products' headings
_YES_OR_NO = {"validate": "list", "source": ["Yes", "No"]}


def write_front(
    sheets: Mapping[str, Sheet], model: Model, look: Look, carried: Utilities, notes: list[str]
) -> None:
    """Fill Simulator, and the working sheets behind it."""
    sheet, market, axes = sheets["Simulator"], model.market, model.axes
    sheet.put(0, 0, look.title, "title")
    sheet.cells.set_row(0, 30)
    sheet.put(1, 0, "Change the yellow cells. An amount may be any number in its tested range.")
    none = '"No"'
    if market.study.none:
        sheet.put(4, 0, "People may choose none", "bold")
        none = str(sheet.put(4, 1, "Yes" if market.none else "No", "input"))
        sheet.cells.data_validation(4, 1, 4, 1, _YES_OR_NO)
    work = Workings(model, sheets["Coding"], sheets["Products"], _slots(sheet, model, look), none)
    last = _HEAD + len(work.slots)
    sheet.cells.data_validation(_HEAD + 1, 1, last, 1, _YES_OR_NO)
    for a, axis in enumerate(axes):
        rule = {"validate": "list", "source": f"={work.dropdowns[a]}", "show_error": not axis.numeric}
        sheet.cells.data_validation(_HEAD + 1, 2 + a, last, 2 + a, rule)
        sheet.cells.set_column(2 + a, 2 + a, min(30, max(12, *(len(text) + 3 for text in axis.labels))))

    group, buyers, starts = _groups(sheet, work, carried)
    usable = f"{work.usable}*{group}"
    totals = write_shares(sheets["Draws"], work, carried, f"MAX(1,{group})")
    totals = work.line("Weighted choices", [Cell(f"IF({usable},{one},0)", one.value) for one in totals])
    whole = f"SUM({totals[0]}:{totals[-1].text.partition('!')[2]})"
    shares = [Cell(f"{one}/{whole}", one.value / sum(each.value for each in totals)) for one in totals]
    right = _outputs(sheet, work, look, usable, shares, starts, buyers)

    tested = " ".join(_tested(model, a) for a, axis in enumerate(axes) if axis.numeric)
    row = sheet.notes(last + 3, filter(None, [tested, *notes]), right, 50 + 12 * right)
    _chart(sheet, look, row + 1, last + bool(market.study.none), len(axes) + 2)
    sheet.cells.set_column(0, 0, 26)
    sheet.cells.set_column(1, 1, 9)
    sheet.cells.set_column(2 + len(axes), right - 1, 13)
    sheet.cells.set_column(right, right, 32)
    sheet.cells.freeze_panes(0, 1)
    sheets["Products"].cells.set_column(0, 0, 44)
    sheets["Products"].cells.set_column(1, len(work.slots) + 2, 13)
    sheets["Coding"].cells.set_column(0, 40, 18)
    if look.logo_type in ("png", "jpeg"):
        scale = 56 / len(imread(BytesIO(look.logo), format=look.logo_type))
        image = {"image_data": BytesIO(look.logo), "x_scale": scale, "y_scale": scale}
        sheet.cells.insert_image(0, right, "logo", image)


def _slots(sheet: Sheet, model: Model, look: Look) -> list[Slot]:
    """Write a row of entries for each product, and spare ones that are not on offer."""
    for column, heading in enumerate(["Product", "On offer", *look.headings(model)]):
        sheet.put(_HEAD, column, heading, "head")
    sheet.cells.set_row(_HEAD, 48)
    spare = [replace(model.blank, name=f"New product {n + 1}", offered=False) for n in range(_SPARE_SLOTS)]
    slots = []
    for row, offer in enumerate([*model.products, *spare], _HEAD + 1):
        entries = []
        for column, (axis, at) in enumerate(zip(model.axes, offer.at, strict=True), 2):
            entry = NOT_APPLICABLE if at is None else at if axis.numeric else axis.labels[int(at) - 1]
            # In a cell formatted as text, a level such as =1+1 stays text when it is picked.
            entries.append(sheet.put(row, column, entry, "input", "General" if axis.numeric else "@"))
        sheet.put(row, 0, offer.name, "input bold", "@")
        slots.append(Slot(offer, sheet.put(row, 1, "Yes" if offer.offered else "No", "input"), entries))
    return slots


def _groups(sheet: Sheet, work: Workings, carried: Utilities) -> tuple[Cell, Cell, list[Cell]]:
    """Write the filter. Returns the chosen group's number, its buyers, and its shares at the start."""
    market, groups = work.model.market, work.model.groups
    starts = np.zeros((len(groups), len(work.slots) + 1))
    places = [*range(len(market.products)), *[-1] * bool(market.none)]
    for shares, one in zip(starts, groups, strict=True):
        shares[places] = simulate(market.replace(fit=one.of(carried)), intervals=False).value[0]
    sizes = [market.size * one.fraction(carried) if market.size else 1.0 for one in groups]
    columns = [
        ("Number", range(1, len(groups) + 1)),
        ("Group", [one.name for one in groups]),
        ("Respondents", [one.people for one in groups]),
        ("Potential buyers", sizes),
        *((f"Starting share {number}", shares) for number, shares in enumerate(starts.T.tolist(), 1)),
    ]
    numbers, names, people, buyers, *starting = work.table("Groups", columns)
    sheet.put(3, 0, "Among", "bold")
    sheet.cells.merge_range(3, 1, 3, 3, "", sheet.style("input", "@"))
    among = sheet.put(3, 1, groups[0].name, "input", "@")
    sheet.cells.data_validation(3, 1, 3, 1, {"validate": "list", "source": f"={names}"})
    (group,) = work.line("Group", [Cell(f"SUMPRODUCT(EXACT({names},{among})*{numbers})", 1)])
    count = f'IF({group}," "&INDEX({people},{group})&" respondents"," Choose a group")'
    sheet.put(3, 4, Cell(count, f" {groups[0].people} respondents"))
    chosen = [
        Cell(f"INDEX({column},{group})", value) for column, value in zip(starting, starts[0], strict=True)
    ]
    return group, Cell(f"INDEX({buyers},{group})", sizes[0]), chosen


def _outputs(
    sheet: Sheet,
    work: Workings,
    look: Look,
    usable: str,
    shares: Sequence[Cell],
    starts: Sequence[Cell],
    buyers: Cell,
) -> int:
    """Write the figures beside the products, and return the last column."""
    model, market = work.model, work.model.market
    amounts = [
        f"{word.capitalize()}{'' if market.size else ' per potential buyer'}" for word in model.measures[1:]
    ]
    headings, left = ["Share", "Starting share", "Change", *amounts, ""], 2 + len(model.axes)
    for column, heading in enumerate(headings, left):
        sheet.put(_HEAD, column, heading, "head right")
    money = "".join(f"\\{character}" for character in look.symbol) + ("#,##0" if market.size else "#,##0.00")
    if market.study.none:
        sheet.put(_HEAD + 1 + len(work.slots), 0, "None of these", "bold")
    for j, on in enumerate(work.on[: len(work.slots) + bool(market.study.none)]):
        row = _HEAD + 1 + j

        def offered(formula: str, value: float, on: Cell = on) -> Cell:
            return Cell(f'IF({usable}*{on},{formula},"")', value if on.value else "")

        share = sheet.put(row, left, offered(str(shares[j]), shares[j].value), "bold right line", "0.0%")
        before = Cell(f'IF({usable},{starts[j]},"")', starts[j].value)
        before = sheet.put(row, left + 1, before, "right line", '0.0%;;""')
        change = Cell(f'IF({usable},ROUND(N({share})-{before},6),"")', 0)
        sheet.put(row, left + 2, change, "right line", '+0.0%;-0.0%;""')
        if model.price is not None and j < len(work.slots):
            price = work.positions[model.price][j]
            margins = [Cell(f"N({price})", price.value or 0)]
            if work.costs and work.slots[j].start.cost is not None:
                margins.append(Cell(f"(N({price})-{work.costs[j]})", margins[0].value - work.costs[j].value))
            for column, margin in enumerate(margins, left + 3):
                earned = offered(f"{share}*{margin}*{buyers}", shares[j].value * margin.value * buyers.value)
                sheet.put(row, column, earned, "right line", money)
        sheet.put(row, left + len(headings) - 1, work.problems[j], "problem")
    return left + len(headings) - 1


def _tested(model: Model, a: int) -> str:
    axis = model.axes[a]
    levels = sorted(zip(axis.positions, axis.labels, strict=True))
    if not axis.unit and any(label_of(at) != label for at, label in levels):
        listed = ", ".join(f"{label} (type {label_of(at)})" for at, label in levels)
        return f"{axis.name} was tested at {listed}."
    own = ", in a range that depends on the product" if a == model.price and model.price_rows else ""
    return f"{axis.name} was tested from {levels[0][1]} to {levels[-1][1]}{own}."


def _chart(sheet: Sheet, look: Look, row: int, last: int, column: int) -> None:
    chart = sheet.book.add_chart({"type": "bar"})
    names = [sheet.name, _HEAD + 1, 0, last, 0]
    for at, name, colour in [(column, "Share", look.colours[0]), (column + 1, "Starting share", "#B8C2CC")]:
        values = [sheet.name, _HEAD + 1, at, last, at]
        chart.add_series(
            {"name": name, "categories": names, "values": values, "fill": {"color": colour}, "gap": 60}
        )
    grid = {"visible": True, "line": {"color": "#DDE2E8"}}
    chart.set_x_axis({"num_format": "0%", "min": 0, "major_gridlines": grid})
    chart.set_y_axis({"reverse": True})
    chart.set_legend({"position": "bottom"})
    chart.set_chartarea({"border": {"none": True}})
    chart.set_size({"width": 760, "height": 90 + 26 * (last - _HEAD)})
    sheet.cells.insert_chart(row, 0, chart)
