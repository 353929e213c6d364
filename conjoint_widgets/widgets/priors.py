"""The control for a design's expected preferences."""

from numbers import Real
from typing import Any

import ipywidgets as w
from traitlets import Dict, Enum, observe

from ..core.study import Study
from .choosers import Amounts
from .controls import choice, html, offer, reveal, row, shared_parts
from .markup import caption

_KINDS = {"ranked": "From the rankings", "zero": "None", "typed": "Typed part-worths"}


class Priors(w.VBox):
    """The keyword `priors`. Part-worths in a form that has no boxes, such as a slope, are kept and listed."""

    value = Enum(["ranked", "zero"], "ranked") | Dict()

    def __init__(self) -> None:
        self._levels: dict[str, tuple[str, ...]] = {}
        self._showing = False
        self._kind = choice("Expected preferences", _KINDS, "Good guesses make a design more precise")
        self._attribute = choice("Part-worths of", {}, "A gap of 1 is a preference of 73% to 27%")
        self._amounts, self._listed = Amounts("The expected part-worth of {}"), html()
        parts = [row(self._kind, self._attribute, self._amounts), self._listed]
        super().__init__(parts, **shared_parts(w.VBox))
        self._kind.observe(self._set_kind, "value")
        self._attribute.observe(self._show, "value")
        self._amounts.observe(self._set_amounts, "value")
        self._show()

    def fit_to(self, study: Study) -> None:
        self._levels = {one.name: one.levels for one in study.declared if not one.continuous}
        self._show()

    @observe("value")
    def _show(self, _: object = None) -> None:
        if self._showing:
            return
        self._showing, typed = True, isinstance(self.value, dict)
        self._kind.value = "typed" if typed else self.value
        for part in (self._attribute, self._amounts, self._listed):
            reveal(part, typed)
        if typed:
            offer(self._attribute, {name: name for name in self._levels})
            levels = self._levels.get(self._attribute.value, ())
            self._amounts.show(_by_level(levels, self.value.get(self._attribute.value)))
            listed = "".join(f"{name}: {worths}. " for name, worths in self.value.items())
            self._listed.value = caption(f"{listed}Attributes that you leave alone follow their rankings.")
        self._showing = False

    def _set_kind(self, change: Any) -> None:
        if not self._showing:
            self.value = {} if change.new == "typed" else change.new

    def _set_amounts(self, change: Any) -> None:
        if not self._showing:
            self.value = self.value | {self._attribute.value: list(change.new.values())}


def _by_level(levels: tuple[str, ...], worths: Any) -> dict[str, float]:
    if isinstance(worths, list | tuple):
        worths = dict(zip(levels, worths, strict=False))
    given = {str(level): one for level, one in worths.items()} if isinstance(worths, dict) else {}
    return {level: float(one) if isinstance(one := given.get(level), Real) else 0.0 for level in levels}
