"""The study editor's rules: a click grid for prohibited pairs, and products that must or must not appear."""

from functools import partial

import ipywidgets as w

from ..core.errors import ConjointError
from .controls import choice, fold, grid, html, lean, offer, refill, row, stack
from .draft import RULE_KINDS, Key
from .markup import block, caption
lazy from .study import StudyPanel

_MOST_CELLS, _MOST_LISTED = 900, 60


class RuleEditor:
    """Each part is built only while its fold is open, so that typing stays quick."""

    def __init__(self, panel: StudyPanel) -> None:
        self._panel = panel
        self._down, self._across = (panel.watch(choice(name, {}), self.show) for name in ("Rows", "Columns"))
        self._grid, self._pickers, self._list = grid(), row(), stack()
        self._cells: dict[tuple[Key, ...], w.ToggleButton] = {}
        self._levels: dict[int, w.Dropdown] = {}
        self._drawn: object = None
        hint = html(
            caption("Click the pairs that must never be shown together. Each one costs some precision.")
        )
        adders = [panel.button(text, partial(self._add, kind)) for kind, text in RULE_KINDS.items()]
        self.folds = [
            fold("", row(self._down, self._across), hint, self._grid),
            fold("", self._pickers, row(*adders), self._list),
        ]
        for one in self.folds:
            one.observe(panel.handler(self.show), "selected_index")

    def names(self) -> dict[int, str]:
        return {key: entry.name.strip() or "Unnamed" for key, entry in self._panel.draft.filled.items()}

    def show(self) -> None:
        draft = self._panel.draft
        live = [(kind, rule, labels) for kind, rule in draft.rules if (labels := draft.labels(rule))]
        pairs = sum(kind == "prohibit" and len(rule) == 2 for kind, rule, _ in live)
        others = [(kind, rule, labels) for kind, rule, labels in live if kind != "prohibit" or len(rule) != 2]
        self.folds[0].titles = [f"Prohibited pairs ({pairs})"]
        self.folds[1].titles = [f"Products that must or must not appear ({len(others)})"]
        if self.folds[0].selected_index is not None:
            self._show_grid()
        if self.folds[1].selected_index is not None:
            self._show_pickers()
            refill(self._list, [self._line(*one) for one in others[:_MOST_LISTED]])

    def _show_grid(self) -> None:
        draft, names = self._panel.draft, self.names()
        offer(self._down, names)
        offer(self._across, {key: name for key, name in names.items() if key != self._down.value})
        keys = (self._down.value, self._across.value)
        rows, columns = (draft[key].levels if key in names else {} for key in keys)
        if self._drawn != (drawn := (keys, list(rows.items()), list(columns.items()))):
            self._drawn, self._cells = drawn, {}
            if not 0 < len(rows) * len(columns) <= _MOST_CELLS:
                refill(
                    self._grid,
                    [html(caption(f"A grid needs two attributes, with up to {_MOST_CELLS} pairs."))],
                )
                self._grid.layout.grid_template_columns = "auto"
                return
            cells = [
                html("<div></div>"),
                *(html(block(text), "cw-heading", "cw-centred") for text in columns.values()),
            ]
            for down, label in rows.items():
                cells.append(html(block(label), "cw-heading"))
                for across, text in columns.items():
                    pair = tuple(sorted(zip(keys, (down, across), strict=True)))
                    self._cells[pair] = lean(w.ToggleButton, tooltip=f"{label} with {text}")
                    cells.append(
                        self._panel.watch(self._cells[pair], partial(self._toggle, "prohibit", pair))
                    )
            self._grid.layout.grid_template_columns = (
                f"fit-content(260px) repeat({len(columns)}, minmax(92px, 150px))"
            )
            refill(self._grid, cells)
        for pair, cell in self._cells.items():
            cell.value = ("prohibit", pair) in draft.rules
            cell.description = "Prohibited" if cell.value else "Allowed"

    def _show_pickers(self) -> None:
        names = self.names()
        if list(names) != list(self._levels):
            self._levels = {key: choice("", {}) for key in names}
            refill(self._pickers, [w.VBox([html(), picker]) for picker in self._levels.values()])
        for box, (key, picker) in zip(self._pickers.children, self._levels.items(), strict=True):
            box.children[0].value, box.layout.width = caption(names[key]), "190px"
            picker.tooltip = f"The level of {names[key]}"
            offer(picker, {None: "Any level", **self._panel.draft[key].levels})

    def _line(self, kind: str, rule: tuple[Key, ...], labels: dict[str, str]) -> w.Widget:
        remove = self._panel.button("", partial(self._toggle, kind, rule), "Remove this rule", icon="times")
        text = f"{RULE_KINDS[kind]}: " + " · ".join(f"{name} {level}" for name, level in labels.items())
        return row(remove, html(block(text), "cw-grow"), classes=["cw-middle"])

    def _toggle(self, kind: str, rule: tuple[Key, ...]) -> None:
        self._panel.edit(self._panel.draft.toggled(kind, rule))

    def _add(self, kind: str) -> None:
        rule = tuple(sorted((key, one.value) for key, one in self._levels.items() if one.value is not None))
        if kind == "prohibit" and len(rule) < 2:
            raise ConjointError("Choose levels of at least two attributes that must never appear together.")
        if kind != "prohibit" and (not rule or len(rule) < len(self._levels)):
            raise ConjointError("This rule is for a whole product. Choose a level of every attribute.")
        if (kind, rule) not in self._panel.draft.rules:
            self._toggle(kind, rule)
