"""The workbook's sheet Draws: a row for each draw of each person, with their odds for every product."""

from collections.abc import Sequence

import numpy as np
from xlsxwriter.utility import xl_col_to_name

from ..core.study import NONE
from ..core.utilities import Utilities
from .export_formulas import Workings
from .export_model import Model
from .export_sheets import Cell, Sheet


class _Columns:
    """Collects blocks of columns from left to right. The sheet is streamed, so it takes them row by row."""

    def __init__(self, sheet: Sheet, rows: int) -> None:
        self.sheet, self.rows = sheet, rows
        self._headings: list[str] = []
        self._blocks: list[tuple[int, np.ndarray, str, str]] = []

    @property
    def edge(self) -> int:
        return len(self._headings)

    def add(
        self, headings: Sequence[str], values: np.ndarray, *, array: str = "", each: str = ""
    ) -> tuple[str, str]:
        """Numbers, one `array` formula, or a formula for `each` row #. Returns their range, and row #'s."""
        left = self.edge
        self._headings += headings
        self._blocks.append((left, values.reshape(self.rows, -1), array, each))
        in_row = ":".join(f"{xl_col_to_name(column)}#" for column in sorted({left, self.edge - 1}))
        return self.sheet.span(1, left, self.rows, self.edge - 1), in_row

    def write(self) -> None:
        cells = self.sheet.cells
        cells.freeze_panes(1, 0)
        cells.set_column(0, self.edge, 14)
        cells.set_row(0, 48)
        for column, heading in enumerate(self._headings):
            self.sheet.put(0, column, heading, "head")
        for row in range(1, self.rows + 1):
            for left, values, array, each in self._blocks:
                numbers = values[row - 1].tolist()
                if each:
                    cells.write_formula(row, left, each.replace("#", str(row + 1)), None, numbers[0])
                    continue
                for column, number in enumerate(numbers, left):
                    cells.write_number(row, column, number)
                if array and row == 1:
                    cells.write_array_formula(1, left, self.rows, column, f"{{={array}}}", None, numbers[0])


def write_shares(sheet: Sheet, work: Workings, utilities: Utilities, group: str) -> list[Cell]:
    """Fill Draws, and return each alternative's weighted choices. `group` gives a group's number."""
    model = work.model
    order = model.row_order(utilities.coefficients)
    draws = utilities.draws if utilities.posterior else utilities.coefficients[None]
    beta = draws[:, order].swapaxes(0, 1).reshape(-1, draws.shape[2])
    columns = _Columns(sheet, len(beta))
    weight = _weight(columns, model, utilities, order.repeat(len(draws)), group)
    coefficients, _ = columns.add(model.column_names, beta)

    names, exponent = [*(f"product {j + 1}" for j in range(len(work.slots))), NONE], model.market.exponent
    utility = beta @ work.design * exponent + [cell.value for cell in work.offsets]
    formula = f"MMULT({coefficients},{work.design_range})*{exponent}+{work.offset_range}"
    every, own = columns.add([f"Utility of {name}" for name in names], utility, array=formula)
    highest, _ = columns.add(["Highest"], utility.max(axis=1), each=f"MAX({own})")
    formula, chances = f"EXP({every}-{highest})", np.exp(utility - utility.max(axis=1, keepdims=True))
    if 0 < (keep := model.keep) < len(names):
        cut = np.sort(utility)[:, [-keep]]
        cuts, its = columns.add(["Lowest that counts"], cut, each=f"LARGE({own},{keep})")
        split = (keep - (utility > cut).sum(axis=1)) / (utility == cut).sum(axis=1)
        tie = f"({keep}-SUMPRODUCT(--({own}>{its})))/SUMPRODUCT(--({own}={its}))"
        parts, _ = columns.add(["Its part of a place"], split, each=tie)
        formula += f"*(({every}>{cuts})+({every}={cuts})*{parts})"
        chances *= (utility > cut) + (utility == cut) * split[:, None]
    first = columns.edge
    _, own = columns.add([f"Odds of {name}" for name in names], chances, array=formula)
    factors = utilities.weights[order].repeat(len(draws)) / chances.sum(axis=1)
    scale, _ = columns.add(["Weight over total odds"], factors, each=f"{weight}/SUM({own})")

    columns.write()
    return [
        Cell(f"SUMPRODUCT({scale},{sheet.span(1, column, len(beta), column)})", total)
        for column, total in enumerate((factors @ chances).tolist(), first)
    ]


def _weight(columns: _Columns, model: Model, utilities: Utilities, units: np.ndarray, group: str) -> str:
    """Write what the filter reads, and return the formula for the weight of row #."""
    if utilities.membership is not None:
        table = np.array([one.spread(utilities, one.of(utilities).weights)[units] for one in model.groups])
        _, own = columns.add([f"Weight in {one.name}" for one in model.groups], table.T)
        return f"INDEX({own},1,{group})"
    traits = list(dict.fromkeys(one.trait for one in model.groups[1:]))
    numbers = np.ones((len(units), 1 + len(traits)))
    for number, one in enumerate(model.groups[1:], 2):
        numbers[np.asarray(one.members)[units], 1 + traits.index(one.trait)] = number
    _, weight = columns.add(["Weight"], utilities.weights[units])
    _, own = columns.add(["Everyone", *(f"Group by {trait or 'segment'}" for trait in traits)], numbers)
    return f"{weight}*(COUNTIF({own},{group})>0)"
