"""Controls that hold several choices: picks from a list, and a level or an amount for each of some things."""

from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as w
from traitlets import Dict, Tuple, observe

from .controls import choice, field, html, lean, number, offer, refill, row, shared_parts
from .markup import caption


class Picks(w.HBox):
    """Several choices from a list: each is added from a drop-down, and removed by a click on it."""

    options = Tuple()
    value = Tuple()

    def __init__(self, label: str, tip: str = "") -> None:
        self._adder, self._chips = field(w.Dropdown, label, tip), row()
        super().__init__([self._adder, self._chips], _dom_classes=("cw-row",), **shared_parts(w.HBox))
        self._adder.observe(self._add, "value")
        self._show()

    def _add(self, change: Any) -> None:
        if change.new is not None:
            self.value = (*self.value, change.new)

    @observe("options", "value")
    def _show(self, _: object = None) -> None:
        texts = {value: text for text, value in self.options}
        left = [(text, value) for value, text in texts.items() if value not in self.value]
        self._adder.index = None
        self._adder.options = [("Add…" if left else "Nothing to add", None), *left]
        self._adder.index, self._adder.disabled = 0, not left
        refill(self._chips, [self._chip(one, texts.get(one, str(one))) for one in self.value])

    def _chip(self, value: Any, text: str) -> w.Button:
        chip = lean(
            w.Button, description=text, icon="times", tooltip=f"Remove {text}", _dom_classes=("cw-chip",)
        )
        chip.on_click(lambda _: setattr(self, "value", tuple(one for one in self.value if one != value)))
        return chip


class _ByKey(w.HBox):
    """A row of controls, each under a label of the user's. `value` changes when the user edits one."""

    value: Any = Dict()

    def __init__(self, tip: str) -> None:
        super().__init__(_dom_classes=("cw-row",), **shared_parts(w.HBox))
        self._tip, self._showing = tip, False
        self._controls: dict[Any, Any] = {}

    def _lay_out(self, labels: Mapping[Any, str], make: Callable[[], Any]) -> None:
        if list(labels) != list(self._controls):
            self._controls = {key: make() for key in labels}
            for control in self._controls.values():
                control.observe(self._edited, "value")
            boxes = ([html(), control] for control in self._controls.values())
            refill(self, [lean(w.VBox, box, _dom_classes=("cw-labelled",)) for box in boxes])
        for box, label in zip(self.children, labels.values(), strict=True):
            box.children[0].value, box.children[1].tooltip = caption(label), self._tip.format(label)

    def _edited(self, _: object = None) -> None:
        if not self._showing:
            self.value = {key: one.value for key, one in self._controls.items() if one.value is not None}


class Amounts(_ByKey):
    """A number for each of some levels or products. `tip` has {} for the label."""

    def show(self, amounts: Mapping[str, float]) -> None:
        self._showing = True
        self._lay_out({label: label for label in amounts}, lambda: number("", 0.0))
        for label, amount in amounts.items():
            self._controls[label].value = amount
        self._showing = False
        self._edited()


class LevelPickers(_ByKey):
    """A level, or none, for each attribute. `blank` is the wording for none."""

    def __init__(self, tip: str, blank: str) -> None:
        super().__init__(tip)
        self._blank = blank

    def show(
        self, names: Mapping[int, str], levels: Mapping[int, Mapping[Any, str]], chosen: Mapping[int, Any]
    ) -> None:
        self._showing = True
        self._lay_out(names, lambda: choice("", {}))
        for key, picker in self._controls.items():
            offer(picker, {None: self._blank, **levels[key]}, chosen.get(key))
        self._showing = False
        self._edited()
