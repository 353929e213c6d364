"""The workbook's working sheets: formulas that lead from a client's entries to shares.

Coding holds the model's tables. Products turns each entry into the model's columns. Draws has a row for each
draw of each person, with their utility and odds for every product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_col_to_name

from ..core.study import NONE
from ..core.utilities import Utilities
from .export_draws import odds
from .export_model import NOT_APPLICABLE, Model
from .export_sheets import Sheet

_ABSENT = -1e9  # the utility of what is not on offer


@dataclass(frozen=True)
class Slot:
    """A row of the simulator: what it starts with, and the addresses of its entries."""

    name: str
    offered: bool
    positions: Sequence[float | None]
    offset: float
    switch: str
    entries: Sequence[str]


class Workings:
    """Fills Coding and Products. Each row of Products has a cell for each slot, and then one for None.

    problems: for each slot, the address and value of its message. usable: a test that there are shares.
    """

    def __init__(
        self, model: Model, coding: Sheet, products: Sheet, slots: Sequence[Slot], none: str
    ) -> None:
        self.model, self.coding, self.products, self.slots = model, coding, products, slots
        self._row, self._table_row = 0, 0
        market, count = model.market, len(slots)
        for column, name in enumerate(["Step", *(f"Product {j + 1}" for j in range(count)), NONE]):
            products.put(0, column, name, "head")
        switches = [(f'=IF({slot.switch}="Yes",1,0)', slot.offered) for slot in slots]
        self.on = self.line("On offer", [*switches, (f'=IF({none}="Yes",1,0)', market.none)])
        self._on_range = products.span(1, 1, 1, count)
        self.levels = [self._levels(a) for a in range(len(model.axes))]
        self.positions = self._positions()
        states = [self._state(a) for a in range(len(model.axes))]
        mains = [self._columns(a, state) for a, state in enumerate(states)]
        self._design(mains)
        offsets = [*(slot.offset for slot in slots), market.adjustments.get(NONE, 0.0)]
        given = self.line("Calibration", [(None, offset) for offset in offsets])
        self.offsets = self.line(
            "Constant",
            [
                (f"=IF({on},{at},{_ABSENT})", value if is_on else _ABSENT)
                for (on, is_on), (at, value) in zip(self.on, given, strict=True)
            ],
        )
        self.offset_range = products.span(self._row, 1, self._row, count + 1)
        self._verdicts(states)

    def line(self, label: str, cells: Sequence[tuple[str | None, Any]]) -> list[tuple[str, Any]]:
        """Write a row of (formula, value), and return (address, value)."""
        self._row += 1
        sheet, row = self.products, self._row
        sheet.put(row, 0, label)
        return [
            (sheet.formula(row, column, formula, value) if formula else sheet.put(row, column, value), value)
            for column, (formula, value) in enumerate(cells, 1)
        ]

    def table(self, title: str, columns: Sequence[tuple[str, Sequence[Any]]]) -> list[str]:
        """Write a table to Coding, and return each column's range."""
        top = self._table_row
        self.coding.put(top, 0, title, "heading")
        self._table_row += len(columns[0][1]) + 3
        return [
            self.coding.column(top + 1, at, heading, values) for at, (heading, values) in enumerate(columns)
        ]

    def _levels(self, a: int) -> tuple[str, str, str]:
        """The ranges of an attribute's labels, their positions, and its dropdown's choices."""
        axis = self.model.axes[a]
        labels, positions = self.table(axis.name, [("Level", axis.labels), ("Position", axis.positions)])
        top = self._table_row - len(axis.labels) - 1
        choices = [*(axis.positions if axis.numeric else axis.labels), NOT_APPLICABLE]
        offered = self.model.optional[a] or a in self.model.conditions
        return (
            labels,
            positions,
            self.coding.column(top - 1, 2, "Dropdown", choices[: None if offered else -1]),
        )

    def _positions(self) -> dict[int, list[tuple[str, Any]]]:
        """By attribute: its position, "" where it does not apply, or "?" if the entry cannot be read."""
        found: dict[int, list[tuple[str, Any]]] = {}
        conditions, axes = self.model.conditions, self.model.axes
        for a in [*(a for a in range(len(axes)) if a not in conditions), *conditions]:
            labels, positions, _ = self.levels[a]
            cells = []
            for j, slot in enumerate(self.slots):
                entry, start = slot.entries[a], slot.positions[a]
                # EXACT, because MATCH ignores letter case and reads * and ? as wildcards.
                known = f'IF(SUMPRODUCT(--EXACT({labels},{entry})),SUMPRODUCT(EXACT({labels},{entry})*{positions}),"?")'
                read = f"IF(ISNUMBER({entry}),{entry},{known})" if axes[a].numeric else known
                if a in conditions:
                    parent, at = conditions[a]
                    applies = "OR(" + ",".join(f"{found[parent][j][0]}={one!r}" for one in at) + ")"
                else:
                    applies = f'NOT(EXACT({entry},"{NOT_APPLICABLE}"))'
                cells.append(
                    (
                        f'=IF(AND({self.on[j][0]},{applies}),{read},"")',
                        start if slot.offered and start is not None else "",
                    )
                )
            found[a] = self.line(f"{axes[a].name}: position", cells)
        return found

    def _state(self, a: int) -> list[tuple[str, Any]]:
        axis, cells = self.model.axes[a], []
        for j, (at, value) in enumerate(self.positions[a]):
            low, high = self.model.limits(a, self.slots[j].positions)
            ends = (
                self._own_limits(j)
                if a == self.model.price and self.model.price_ranges
                else (repr(low), repr(high))
            )
            readable = f"IF(ISNUMBER({at}),{at}>0,FALSE)" if axis.log else f"ISNUMBER({at})"
            formula = f'=IF({at}="",0,IF({readable},IF(OR({at}<{ends[0]},{at}>{ends[1]}),1,0),2))'
            cells.append((formula, value != "" and not low <= value <= high))
        return self.line(f"{axis.name}: 1 if untested, 2 if unreadable", cells)

    def _own_limits(self, j: int) -> tuple[str, str]:
        """Formulas for the lowest and highest price that was shown with a slot's levels."""
        ranges = self.model.price_ranges
        by = list(ranges[0][0])
        if not j:
            keys = [(self.model.axes[a].name, [at[a] for at, _, _ in ranges]) for a in by]
            ends = [("Lowest", [low for _, low, _ in ranges]), ("Highest", [high for _, _, high in ranges])]
            self._price_table = self.table("Prices shown", keys + ends)
        *keys_at, lows, highs = self._price_table
        match = "*".join(f"({key}={self.positions[a][j][0]})" for a, key in zip(by, keys_at, strict=True))
        return f"SUMPRODUCT({match}*{lows})", f"SUMPRODUCT({match}*{highs})"

    def _columns(self, a: int, state: list[tuple[str, Any]]) -> list[list[tuple[str, float]]]:
        """For each of an attribute's columns, each slot's formula and value."""
        axis, effect = self.model.axes[a], self.model.market.utilities.coding.effects[a]
        knots, *tables = self.table(
            f"{axis.name}: the model's columns",
            [("Position", axis.knots.tolist()), *zip(effect.columns, axis.rows.T, strict=True)],
        )
        starts = [(-1, 0.0) if value == "" else axis.stretch(value) for _, value in self.positions[a]]
        lefts = self.line(
            f"{axis.name}: knot below",
            [
                (
                    f'=IF(OR({at}="",{fault}=2),0,MAX(1,MIN({len(axis.knots) - 1},SUMPRODUCT(--({knots}<={at})))))',
                    left + 1,
                )
                for (at, _), (fault, _), (left, _) in zip(self.positions[a], state, starts, strict=True)
            ],
        )
        scale, cells = "LN({})" if axis.log else "{}", []
        for (at, _), (left, _), (_, value) in zip(self.positions[a], lefts, starts, strict=True):
            start, here, end = map(scale.format, (f"INDEX({knots},{left})", at, f"INDEX({knots},{left}+1)"))
            cells.append((f"=IF({left},({here}-{start})/({end}-{start}),0)", value))
        alongs = self.line(f"{axis.name}: way to the next knot", cells)
        return [
            [
                (
                    f"=IF({left},(1-{along})*INDEX({table},{left})+{along}*INDEX({table},{left}+1),0)",
                    (1 - far) * values[knot - 1] + far * values[knot] if knot else 0.0,
                )
                for (left, knot), (along, far) in zip(lefts, alongs, strict=True)
            ]
            for table, values in zip(tables, axis.rows.T, strict=True)
        ]

    def _design(self, mains: list[list[list[tuple[str, float]]]]) -> None:
        """A row for each of the model's columns, in its order."""
        coding, count = self.model.market.utilities.coding, len(self.slots)
        names, self._top = iter(": ".join(dict.fromkeys(key)) for key in coding.columns), self._row + 1
        written = [[self.line(next(names), [*cells, (None, 0.0)]) for cells in main] for main in mains]
        rows = [row for main in written for row in main]
        for a, b in coding.interactions:
            for first in written[a]:
                for second in written[b]:
                    cells = [(f"={x}*{y}", u * v) for (x, u), (y, v) in zip(first, second, strict=True)]
                    rows.append(self.line(next(names), cells))
        if coding.study.none:
            rows.append(self.line(next(names), [(None, 0.0)] * count + [(None, 1.0)]))
        self.design = np.array([[value for _, value in row] for row in rows])
        self.design_range = self.products.span(self._top, 1, self._row, count + 1)

    def _verdicts(self, states: list[list[tuple[str, Any]]]) -> None:
        count, most = len(self.slots), 1 if self.model.market.extrapolate else 0
        worst = self.line(
            "Worst entry",
            [
                (f"=MAX({','.join(at for at, _ in own)})", max(value for _, value in own))
                for own in zip(*states, strict=True)
            ],
        )
        faults = f"MAX({self.products.span(self._row, 1, self._row, count)})<={most}"
        tangled = self._tangled()
        self.usable = self.line(
            "Shares can be given",
            [(f"=IF(AND({faults},SUM({self._on_range})>0,{'+'.join(at for at, _ in tangled)}=0),1,0)", 1)],
        )[0][0]
        self.problems = []
        for (on, _), (fault, state), (barred, is_barred), (lost, _) in zip(
            self.on, worst, self._barred(), tangled, strict=False
        ):
            words = [
                "Choose a level, or type a number",
                "Outside the tested range",
                "Cannot be compared: see the notes",
                "Prohibited: nobody was shown it",
            ]
            formula = f'=IF({on},IF({fault}=2,"{words[0]}",IF({lost},"{words[2]}",IF({fault}=1,"{words[1]}",IF({barred},"{words[3]}","")))),"")'
            self.problems.append((formula, words[1] if state else words[3] if is_barred else ""))
        self.problems.append((f'=IF({tangled[-1][0]},"{words[2]}","")', ""))

    def _tangled(self) -> list[tuple[str, Any]]:
        """Whether the answers leave each alternative's difference from the first product open."""
        confounding, count = self.model.market.utilities.confounding, len(self.slots)
        label, sheet = "Cannot be compared", self.products
        if not confounding.directions.size:
            return self.line(label, [(None, 0)] * (count + 1))
        directions = [
            (f"Direction {number + 1}", values) for number, values in enumerate(confounding.directions.T)
        ]
        scales, *ranges = self.table(
            "What the answers cannot tell", [("Scale", confounding.scales.tolist()), *directions]
        )
        first = next(j for j, slot in enumerate(self.slots) if slot.offered)
        bottom = self._top + len(self.design) - 1
        sheet.put(0, count + 2, "First on offer", "head")
        for row, values in enumerate(self.design, self._top):
            pick = f"=IFERROR(INDEX({sheet.span(row, 1, row, count)},MATCH(1,{self._on_range},0)),0)"
            sheet.formula(row, count + 2, pick, values[first])
        cells = []
        for column, (on, _) in enumerate(self.on, 1):
            gap = f"({sheet.span(self._top, column, bottom, column)}-{sheet.span(self._top, count + 2, bottom, count + 2)})"
            drift = "+".join(f"SUMPRODUCT({gap}*{one})^2" for one in ranges).replace(f"{sheet.name}!", "")
            cells.append(
                (f"=IF(SQRT({drift})>0.000001*SQRT(SUMPRODUCT(({gap}/{scales})^2))+1E-10,{on},0)", 0)
            )
        return self.line(label, cells)

    def _barred(self) -> list[tuple[str, Any]]:
        rules = [{a: ends for a, *ends in rule} for rule in self.model.prohibitions]
        terms: list[list[str]] = [[] for _ in self.slots]
        involved = sorted({a for rule in rules for a in rule})
        columns = [
            (
                f"{self.model.axes[a].name}: {word}",
                [[0, *rule[a]][part] if a in rule else 1 for rule in rules],
            )
            for a in involved
            for part, word in enumerate(["any", "above", "below"])
        ]
        ranges = iter(self.table("Prohibitions", columns) if rules else [])
        for a in involved:
            free, above, below = next(ranges), next(ranges), next(ranges)
            for own, (at, _) in zip(terms, self.positions[a], strict=True):
                own.append(f"({free}+ISNUMBER({at})*({above}<{at})*({below}>{at}))")
        cells = []
        for slot, own in zip(self.slots, terms, strict=True):
            at = slot.positions
            broken = [
                all(at[a] is not None and low < at[a] < high for a, (low, high) in rule.items())
                for rule in rules
            ]
            cells.append((f"=SUMPRODUCT({'*'.join(own)})" if rules else None, slot.offered * sum(broken)))
        return self.line("Prohibitions broken", cells)


def write_draws(sheet: Sheet, work: Workings, utilities: Utilities, group: str) -> list[tuple[str, float]]:
    """Fill Draws, and return the formula and value of each alternative's share. `group` holds a group's number."""
    model, cells = work.model, sheet.cells
    order = model.row_order(utilities.coefficients)
    draws = utilities.draws if utilities.posterior else utilities.coefficients[None]
    beta = draws[:, order].swapaxes(0, 1).reshape(-1, draws.shape[2])
    weights, rows = utilities.weights[order].repeat(len(draws)) / len(draws), len(beta)
    edge = 0

    def block(
        headings: Sequence[str], values: np.ndarray, *, array: str = "", each: str = ""
    ) -> tuple[str, str]:
        """Write columns, as numbers, one array formula or a formula a row. Returns their range, and row #'s."""
        nonlocal edge
        left, edge, table = edge, edge + len(headings), values.reshape(rows, -1).tolist()
        for column, heading in enumerate(headings, left):
            sheet.put(0, column, heading, "head")
        if array:
            cells.write_array_formula(1, left, rows, edge - 1, f"{{={array}}}", None, table[0][0])
        for row, numbers in enumerate(table, 1):
            for column, number in enumerate(numbers, left):
                if each:
                    cells.write_formula(row, column, each.replace("#", str(row + 1)), None, number)
                elif not (array and row == 1 and column == left):
                    cells.write_number(row, column, number)
        return sheet.span(1, left, rows, edge - 1), f"{xl_col_to_name(left)}#:{xl_col_to_name(edge - 1)}#"

    if utilities.membership is None:
        traits = list(dict.fromkeys(one.trait for one in model.groups[1:]))
        numbers = np.ones((len(order), 1 + len(traits)))
        for number, one in enumerate(model.groups[1:], 2):
            numbers[np.asarray(one.members)[order], 1 + traits.index(one.trait)] = number
        block(["Weight"], weights)
        _, own = block(
            ["Everyone", *(f"{trait or 'Segment'} (group)" for trait in traits)],
            numbers.repeat(len(draws), 0),
        )
        weight = f"A#*(COUNTIF({own},{group})>0)"
    else:
        table = np.array([one.spread(utilities, one.of(utilities).weights)[order] for one in model.groups]).T
        weight = f"INDEX({block([f'Weight in {one.name}' for one in model.groups], table)[1]},1,{group})"
    coefficients, _ = block([": ".join(dict.fromkeys(key)) for key in utilities.coding.columns], beta)
    names = [*(f"product {j + 1}" for j in range(len(work.slots))), NONE]
    utility = beta @ work.design * model.market.exponent + [value for _, value in work.offsets]
    formula = f"MMULT({coefficients},{work.design_range})*{model.market.exponent!r}+{work.offset_range}"
    all_utility, own = block([f"Utility of {name}" for name in names], utility, array=formula)
    formula = f"EXP({all_utility}-{block(['Highest'], utility.max(axis=1), each=f'=MAX({own})')[0]})"
    if 0 < (keep := model.keep) < len(names):
        cut = np.sort(utility)[:, [-keep]]
        cuts, its = block(["Last to count"], cut, each=f"=LARGE({own},{keep})")
        its = its.partition(":")[0]
        split = (keep - (utility > cut).sum(axis=1)) / (utility == cut).sum(axis=1)
        tie = f"=({keep}-SUMPRODUCT(--({own}>{its})))/SUMPRODUCT(--({own}={its}))"
        formula += (
            f"*(({all_utility}>{cuts})+({all_utility}={cuts})*{block(['Its part'], split, each=tie)[0]})"
        )
    chances, first = odds(utility.T, keep).T, edge
    _, own = block([f"Odds of {name}" for name in names], chances, array=formula)
    factors = weights / chances.sum(axis=1)
    scale, _ = block(["Weight over total odds"], factors, each=f"={weight}/SUM({own})")
    cells.freeze_panes(1, 0)
    cells.set_column(0, edge, 14)
    cells.set_row(0, 48)
    return [
        (f"SUMPRODUCT({scale},{sheet.span(1, column, rows, column)})", share)
        for column, share in enumerate((factors @ chances).tolist(), first)
    ]
