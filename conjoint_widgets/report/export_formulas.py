"""The workbook's formulas from a client's entries to the model's columns.

The sheet Coding holds the model's tables. Products has a column for each product and a row for each step.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.study import NONE
from .export_model import NOT_APPLICABLE, Axis, Model, Offer, inside, nearness
from .export_sheets import Cell, Sheet

_ABSENT = -1e9  # the utility of what is not on offer
_WHOLE = 0.999999999  # weights that sum to 1
_UNREADABLE = "Choose a level, or type a number"
_TANGLED = "Cannot be compared: see the notes"
_UNTESTED = "Outside the tested range"
_PROHIBITED = "Prohibited: nobody was shown it"


@dataclass(frozen=True)
class Slot:
    """A row of the simulator: the product that it starts with, and the cells that the client changes."""

    start: Offer
    switch: Cell
    entries: Sequence[Cell]


class Workings:
    """Fills Coding and Products. `on`, `offsets`, `problems` and `design` have an entry for None last.

    usable: 1 unless some entry would make the shares wrong. problems: what to tell the client, by product.
    """

    def __init__(
        self, model: Model, coding: Sheet, products: Sheet, slots: Sequence[Slot], none: str
    ) -> None:
        self.model, self.coding, self.products, self.slots = model, coding, products, slots
        self._row = self._table_row = 0
        for column, name in enumerate(["Step", *(f"Product {j + 1}" for j in range(len(slots))), NONE]):
            products.put(0, column, name, "head")
        switches = [Cell(f'IF({slot.switch}="Yes",1,0)', slot.start.offered) for slot in slots]
        self.on = self.line("On offer", [*switches, Cell(f'IF({none}="Yes",1,0)', model.market.none)])
        self._on_range = products.span(1, 1, 1, len(slots))
        self.dropdowns: dict[int, str] = {}
        self.positions: dict[int, list[Cell]] = {}
        for a in [*(a for a in range(len(model.axes)) if a not in model.conditions), *model.conditions]:
            self.positions[a] = self._positions(a)
        self._states = [self._state(a) for a in range(len(model.axes))]
        self._design([self._look_up(a, axis, axis.name) for a, axis in enumerate(model.axes)])
        self.offsets = self._offsets()
        self.offset_range = products.span(self._row, 1, self._row, len(slots) + 1)
        self.costs = self._costs() if model.market.has_costs else []
        self.usable, self.problems = self._verdicts()

    def line(self, label: str, cells: Sequence[Cell | float]) -> list[Cell]:
        """Write a row of formulas and plain numbers to Products, and return references to them."""
        self._row += 1
        self.products.put(self._row, 0, label)
        return [self.products.put(self._row, column, cell) for column, cell in enumerate(cells, 1)]

    def table(self, title: str, columns: Sequence[tuple[str, Sequence[Any]]]) -> list[str]:
        """Write a table to Coding, and return each column's range."""
        top = self._table_row
        self.coding.put(top, 0, title, "heading")
        self._table_row += max(len(values) for _, values in columns) + 3
        return [self.coding.column(top + 1, at, *column) for at, column in enumerate(columns)]

    def _positions(self, a: int) -> list[Cell]:
        """An attribute's position, "" where it does not apply, or "?" if the entry cannot be read."""
        axis, optional = self.model.axes[a], self.model.optional[a]
        choices = [*(axis.positions if axis.numeric else axis.labels), *[NOT_APPLICABLE] * optional]
        labels, positions, self.dropdowns[a] = self.table(
            axis.name, [("Level", axis.labels), ("Position", axis.positions), ("Dropdown", choices)]
        )
        cells = []
        for j, slot in enumerate(self.slots):
            entry, start, tests = slot.entries[a], slot.start.at[a], [str(self.on[j])]
            # MATCH would ignore letter case, and read * and ? as wildcards.
            same = f"EXACT({labels},{entry})"
            read = f'IF(SUMPRODUCT(--{same}),SUMPRODUCT({same}*{positions}),"?")'
            if axis.numeric:
                read = f"IF(ISNUMBER({entry}),{entry},{read})"
            if optional:
                tests.append(f'{entry}<>"{NOT_APPLICABLE}"')
            if a in self.model.conditions:
                parent, allowed = self.model.conditions[a]
                tests.append(f"OR({','.join(f'{self.positions[parent][j]}={at}' for at in allowed)})")
            value = start if slot.start.offered and start is not None else ""
            cells.append(Cell(f'IF(AND({",".join(tests)}),{read},"")', value))
        return self.line(f"{axis.name}: position", cells)

    def _state(self, a: int) -> list[Cell]:
        axis, cells = self.model.axes[a], []
        ends = [Cell(str(knot), knot) for knot in axis.knots[[0, -1]].tolist()]
        ranges: Sequence[Sequence[Cell]] = [ends] * len(self.slots)
        if a == self.model.price and self.model.price_rows:
            ranges = self._price_ranges(ends)
        for at, (low, high) in zip(self.positions[a], ranges, strict=True):
            readable = f"N({at})>0" if axis.log else f"ISNUMBER({at})"
            formula = f'IF({at}="",0,IF({readable},IF(OR({at}<{low},{at}>{high}),1,0),2))'
            cells.append(Cell(formula, at.value != "" and not low.value <= at.value <= high.value))
        return self.line(f"{axis.name}: 1 if untested, 2 if unreadable", cells)

    def _price_ranges(self, widest: Sequence[Cell]) -> list[tuple[Cell, ...]]:
        """Each slot's lowest and highest conditional price. Between two sizes, they lie between theirs."""
        kinds, prices = zip(*self.model.price_rows, strict=True)
        factors = []
        for spans in zip(*kinds, strict=True):
            attributes, *parts = zip(*spans, strict=True)
            columns = list(zip(["Above", "Level", "Below"], parts, strict=True))
            above, level, below = self.table(f"Prices shown: {self.model.axes[attributes[0]].name}", columns)
            rising = f"(#>{above})*(#<{level})*(#-{above})/({level}-{above})"
            falling = f"(#>={level})*(#<{below})*({below}-#)/({below}-{level})"
            tent = f"({rising}+{falling})"
            places = self.positions[attributes[0]]
            factors.append([f"ISNUMBER({at})*{tent.replace('#', f'N({at})')}" for at in places])
        weights = []
        for slot, *own in zip(self.slots, *factors, strict=True):
            start = np.array([slot.start.offered * nearness(kind, slot.start.at) for kind in kinds])
            weights.append(Cell("*".join(own), start))
        listed = self.line(
            "Has prices of its own", [Cell(f"SUMPRODUCT({w})", w.value.sum()) for w in weights]
        )
        tiers = [(f"Tier {number}", own) for number, own in enumerate(zip(*prices, strict=True), 1)]
        lines = [
            self.line(name, [Cell(f"SUMPRODUCT({w}*{column})", w.value @ own) for w in weights])
            for column, (name, own) in zip(self.table("Prices shown", tiers), tiers, strict=True)
        ]
        ends, slack = [], 1e-12 * float(np.abs(prices).max())  # for rounding in the sums
        for label, pick, margin, end in zip(
            ["Lowest price", "Highest price"], [min, max], [-slack, slack], widest, strict=True
        ):
            cells = []
            for has, *own in zip(listed, *lines, strict=True):
                formula = f"{pick.__name__.upper()}({','.join(map(str, own))}){margin:+E}"
                value = pick(one.value for one in own) + margin if has.value > _WHOLE else end.value
                cells.append(Cell(f"IF({has}>{_WHOLE},{formula},{end})", value))
            ends.append(self.line(label, cells))
        return list(zip(*ends, strict=True))

    def _inside(self, title: str, rules: Sequence[Sequence[tuple[int, float, float]]]) -> list[str]:
        """Write rules to Coding. Returns, for each slot, an array that marks those which it lies inside."""
        spans = [{a: (0, above, below) for a, above, below in rule} for rule in rules]
        involved = sorted({a for span in spans for a in span})
        columns = [
            (f"{self.model.axes[a].name}: {word}", [span.get(a, (1, 0, 0))[part] for span in spans])
            for a in involved
            for part, word in enumerate(["any", "above", "below"])
        ]
        ranges, terms = iter(self.table(title, columns)), []
        for a in involved:
            free, above, below = next(ranges), next(ranges), next(ranges)
            terms.append(
                [f"({free}+ISNUMBER({at})*({above}<{at})*({below}>{at}))" for at in self.positions[a]]
            )
        return ["*".join(own) for own in zip(*terms, strict=True)]

    def _look_up(self, a: int, axis: Axis, title: str) -> list[list[Cell]]:
        """For each column of an axis, the formula that gives it at each slot's position."""
        columns = [(f"Column {number}", values) for number, values in enumerate(axis.rows.T.tolist(), 1)]
        knots, *tables = self.table(f"{title}, by position", [("Position", axis.knots.tolist()), *columns])
        places = self.positions[a]
        starts = [(-1, 0.0) if at.value == "" else axis.stretch(at.value) for at in places]
        cells = []
        for at, state, (knot, _) in zip(places, self._states[a], starts, strict=True):
            below = f"MAX(1,MIN({len(axis.knots) - 1},SUMPRODUCT(--({knots}<={at}))))"
            cells.append(Cell(f'IF(OR({at}="",{state}=2),0,{below})', knot + 1))
        lefts = self.line(f"{title}: row below", cells)
        scale, cells = "LN({})" if axis.log else "{}", []
        for at, left, (_, along) in zip(places, lefts, starts, strict=True):
            start, here, end = map(scale.format, (f"INDEX({knots},{left})", at, f"INDEX({knots},{left}+1)"))
            cells.append(Cell(f"IF({left},({here}-{start})/({end}-{start}),0)", along))
        alongs = self.line(f"{title}: way to the next row", cells)

        def blend(table: str, values: Sequence[float], left: Cell, along: Cell) -> Cell:
            formula = f"IF({left},(1-{along})*INDEX({table},{left})+{along}*INDEX({table},{left}+1),0)"
            value = (1 - along.value) * values[left.value - 1] + along.value * values[left.value]
            return Cell(formula, value if left.value else 0.0)

        return [
            [blend(table, values, *place) for place in zip(lefts, alongs, strict=True)]
            for table, (_, values) in zip(tables, columns, strict=True)
        ]

    def _design(self, mains: list[list[list[Cell]]]) -> None:
        """A row for each of the model's columns, in its order."""
        coding, count = self.model.market.utilities.coding, len(self.slots)
        names, self._top = iter(self.model.column_names), self._row + 1
        written = [[self.line(next(names), [*cells, 0.0]) for cells in main] for main in mains]
        rows = [row for main in written for row in main]
        for first, second in ((x, y) for a, b in coding.interactions for x in written[a] for y in written[b]):
            cells = [Cell(f"{x}*{y}", x.value * y.value) for x, y in zip(first, second, strict=True)]
            rows.append(self.line(next(names), cells))
        if coding.study.none:
            rows.append(self.line(next(names), [0.0] * count + [1.0]))
        self.design = np.array([[cell.value for cell in row] for row in rows])
        self.design_range = self.products.span(self._top, 1, self._row, count + 1)

    def _offsets(self) -> list[Cell]:
        offsets = [*(slot.start.offset for slot in self.slots), self.model.market.adjustments.get(NONE, 0.0)]
        pairs = zip(self.on, self.line("Calibration", offsets), strict=True)
        cells = [Cell(f"IF({on},{own},{_ABSENT})", own.value if on.value else _ABSENT) for on, own in pairs]
        return self.line("Constant", cells)

    def _costs(self) -> list[Cell]:
        parts = [self.line("Base cost", [slot.start.cost or 0.0 for slot in self.slots])]
        for a, axis in self.model.costs.items():
            title = f"Cost of {axis.name}"
            parts.append(self.line(title, self._look_up(a, axis, title)[0]))
        sums = [
            Cell("+".join(map(str, own)), sum(part.value for part in own)) for own in zip(*parts, strict=True)
        ]
        return self.line("Unit cost", sums)

    def _verdicts(self) -> tuple[Cell, list[Cell]]:
        by_slot = zip(*self._states, strict=True)
        worst = [Cell(f"MAX({','.join(map(str, own))})", max(one.value for one in own)) for own in by_slot]
        worst = self.line("Worst entry", worst)
        tests = [f"MAX({self._last_row()})<={int(self.model.market.extrapolate)}", f"SUM({self._on_range})>0"]
        tangled = self.line("Cannot be compared", self._tangled())
        tests.append(f"SUM({self._last_row()},{tangled[-1]})=0")
        (usable,) = self.line("Shares can be given", [Cell(f"IF(AND({','.join(tests)}),1,0)", 1)])
        barred, problems = self.line("Prohibitions broken", self._barred()), []
        for state, lost, broken in zip(worst, tangled, barred, strict=False):
            flags = f'IF({state}=1,"{_UNTESTED}",IF({broken},"{_PROHIBITED}",""))'
            formula = f'IF({state}=2,"{_UNREADABLE}",IF({lost},"{_TANGLED}",{flags}))'
            problems.append(Cell(formula, _UNTESTED if state.value else _PROHIBITED if broken.value else ""))
        return usable, [*problems, Cell(f'IF({tangled[-1]},"{_TANGLED}","")', "")]

    def _last_row(self) -> str:
        return self.products.span(self._row, 1, self._row, len(self.slots))

    def _tangled(self) -> Sequence[Cell | float]:
        """Whether the answers leave open how each alternative differs from the first product on offer."""
        confounding, sheet, count = self.model.market.utilities.confounding, self.products, len(self.slots)
        if not confounding.directions.size:
            return [0.0] * (count + 1)
        (scales,) = self.table("The columns' spread", [("Spread", confounding.scales.tolist())])
        columns = list(zip(self.model.column_names, confounding.directions.tolist(), strict=True))
        ranges = self.table("Directions that the answers leave open", columns)
        directions = f"{ranges[0].partition(':')[0]}:{ranges[-1].partition(':')[2]}"
        first = next(j for j, slot in enumerate(self.slots) if slot.start.offered)
        sheet.put(0, count + 2, "First on offer", "head")
        for row, values in enumerate(self.design, self._top):
            pick = f"IFERROR(INDEX({sheet.span(row, 1, row, count)},MATCH(1,{self._on_range},0)),0)"
            sheet.put(row, count + 2, Cell(pick, values[first]))
        *own, reference = (sheet.span(self._top, column, row, column) for column in range(1, count + 3))
        cells = []
        for on, gap in zip(self.on, (f"({one}-{reference})" for one in own), strict=True):
            drift, size = (
                f"SQRT(SUMPRODUCT({x}^2))" for x in (f"MMULT({directions},{gap})", f"({gap}/{scales})")
            )
            cells.append(Cell(f"IF({drift}>0.000001*{size}+1E-10,{on},0)", 0))
        return cells

    def _barred(self) -> Sequence[Cell | float]:
        rules = self.model.prohibitions
        if not rules:
            return [0.0] * len(self.slots)
        return [
            Cell(
                f"SUMPRODUCT({test})", slot.start.offered * sum(inside(rule, slot.start.at) for rule in rules)
            )
            for slot, test in zip(self.slots, self._inside("Prohibitions", rules), strict=True)
        ]
