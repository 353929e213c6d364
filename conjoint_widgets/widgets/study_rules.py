"""The study editor's rules: a click grid for prohibited pairs, and products that must or must not appear."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import ipywidgets as w

from ..core.errors import ConjointError
from .choosers import LevelPickers
from .controls import Fold, choice, grid, html, lean, offer, refill, row, stack
from .draft import RULE_KINDS, Draft, Key
from .markup import block, caption
lazy from .study import StudyPanel

_MOST_CELLS, _MOST_LISTED = 900, 60


class Part:
    """A fold of the editor. Its controls are made when it is first opened, and follow only while it is."""

    title: str

    def __init__(self, panel: StudyPanel) -> None:
        self._panel = panel
        self.fold = Fold(self.title, build=self._build)
        self.fold.observe(panel.handler(self.show), "selected_index")

    def _build(self) -> list[w.Widget]:
        raise NotImplementedError

    def _count(self) -> int:
        raise NotImplementedError

    def _fill(self) -> None:
        raise NotImplementedError

    def show(self) -> None:
        count = self._count()
        self.fold.titles = [f"{self.title} ({count})" if count else self.title]
        if self.fold.is_open:
            self._fill()


class Crosstab:
    """A control for each row and column, which `cell(row, column, tooltip)` makes."""

    def __init__(self, cell: Callable[[Any, Any, str], Any], width: str) -> None:
        self.box, self._cell, self._width = grid(), cell, width
        self._cells: dict[tuple[Any, Any], Any] = {}
        self._drawn: object = None

    def show(self, rows: Mapping[Any, str], columns: Mapping[Any, str]) -> dict[tuple[Any, Any], Any]:
        """The controls. They are made anew only if the headings have changed."""
        if self._drawn == (drawn := (list(rows.items()), list(columns.items()))):
            return self._cells
        self._drawn, self._cells = drawn, {}
        if 0 < (count := len(rows) * len(columns)) <= _MOST_CELLS:
            template = f"fit-content(300px) repeat({len(columns)}, {self._width})"
            cells = [
                html("<div></div>"),
                *(html(block(x), "cw-heading", "cw-centred") for x in columns.values()),
            ]
            for down, label in rows.items():
                line = {
                    (down, at): self._cell(down, at, f"{label} with {text}") for at, text in columns.items()
                }
                self._cells |= line
                cells += [html(block(label), "cw-heading"), *line.values()]
        else:
            too_many = f"This grid would have over {_MOST_CELLS} cells. Write these in the study file."
            template, cells = "auto", [html(caption(too_many if count else ""))]
        self.box.layout.grid_template_columns = template
        refill(self.box, cells)
        return self._cells


def _is_pair(kind: str, rule: tuple[Key, ...]) -> bool:
    return kind == "prohibit" and len(rule) == 2


class Pairs(Part):
    title = "Prohibited pairs"

    def _build(self) -> list[w.Widget]:
        self._down, self._across = (self._panel.watch(choice(x, {}), self.show) for x in ("Rows", "Columns"))
        self._grid = Crosstab(self._cell, "minmax(92px, 150px)")
        hint = "Click the pairs of levels that must never be shown together. Each costs some precision."
        return [html(caption(hint)), row(self._down, self._across), self._grid.box]

    def _count(self) -> int:
        draft = self._panel.draft
        return sum(bool(_is_pair(kind, rule) and draft.labels(rule)) for kind, rule in draft.rules)

    def _fill(self) -> None:
        draft, names = self._panel.draft, self._panel.draft.names
        offer(self._down, names)
        offer(self._across, {key: name for key, name in names.items() if key != self._down.value})
        rows, columns = (
            {(key, level): label for level, label in draft[key].levels.items()} if key in names else {}
            for key in (self._down.value, self._across.value)
        )
        rules = set(draft.rules)
        for pair, cell in self._grid.show(rows, columns).items():
            cell.value = ("prohibit", tuple(sorted(pair))) in rules
            cell.description = "Prohibited" if cell.value else "Allowed"

    def _cell(self, down: Key, across: Key, tip: str) -> w.ToggleButton:
        panel = self._panel
        return panel.watch(
            lean(w.ToggleButton, tooltip=tip),
            lambda: panel.edit(panel.draft.toggled("prohibit", (down, across))),
        )


class Products(Part):
    title = "Products that must or must not appear"

    def _build(self) -> list[w.Widget]:
        self._pickers, self._list = LevelPickers("The level of {}", "Any level"), stack()
        adders = [self._panel.button(text, partial(self._add, kind)) for kind, text in RULE_KINDS.items()]
        return [self._pickers, row(*adders), self._list]

    def _rules(self) -> list[tuple[str, dict[str, str], Callable[[], Draft]]]:
        """Each rule's kind, its labels, and what gives the draft without it."""
        draft = self._panel.draft
        typed = [
            (kind, labels, partial(draft.toggled, kind, rule))
            for kind, rule in draft.rules
            if not _is_pair(kind, rule) and (labels := draft.labels(rule))
        ]
        return [
            *typed,
            *((kind, now, partial(draft.dropped, kind, rule)) for kind, rule, now in draft.carried()),
        ]

    def _count(self) -> int:
        return len(self._rules())

    def _fill(self) -> None:
        draft, rules = self._panel.draft, self._rules()
        levels = {key: entry.levels for key, entry in draft.filled.items()}
        self._pickers.show(draft.names, levels, self._pickers.value)
        more = [html(caption(f"The first {_MOST_LISTED} are listed."))] if len(rules) > _MOST_LISTED else []
        refill(self._list, [*(self._line(*one) for one in rules[:_MOST_LISTED]), *more])

    def _line(self, kind: str, labels: dict[str, str], without: Callable[[], Draft]) -> w.Widget:
        remove = self._panel.button("", lambda: self._panel.edit(without()), "Remove this rule", icon="times")
        text = f"{RULE_KINDS[kind]}: " + " · ".join(f"{name} {level}" for name, level in labels.items())
        return row(remove, html(block(text), "cw-grow"), classes=["cw-middle"])

    def _add(self, kind: str) -> None:
        draft, chosen = self._panel.draft, self._pickers.value
        if kind == "prohibit" and len(chosen) < 2:
            raise ConjointError("Choose levels of at least two attributes that must never appear together.")
        needed = set(draft.filled) - set(draft.structure.dependent(draft))
        if kind != "prohibit" and not (chosen and needed <= set(chosen)):
            raise ConjointError("This rule is for a whole product. Choose a level of every attribute.")
        if (kind, tuple(sorted(chosen.items()))) not in draft.rules:
            self._panel.edit(draft.toggled(kind, chosen.items()))
