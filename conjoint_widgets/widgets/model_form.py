"""The model settings that the estimators share."""

from itertools import combinations
from typing import Any

import ipywidgets as w
from traitlets import Dict, observe

from ..core.answers import Answers
from ..core.labels import label_of
from ..core.structure import as_list
from ..core.study import Study
from .choosers import Picks
from .controls import Fold, Form, number, offer, shared_parts

_MOST_BENDS = 50


def slopes_of(study: Study) -> dict[str, str]:
    return {one.name: one.name for one in study.attributes if one.values}


def pairs_of(study: Study) -> dict[tuple[str, str], str]:
    return {pair: " × ".join(pair) for pair in combinations(study.names, 2)}


class Bends(w.HBox):
    """The keyword `piecewise`: for attributes with amounts, the levels at which their lines may bend."""

    value = Dict()

    def __init__(self) -> None:
        self._picks = Picks(
            "Fit as a line that bends at", "Straight pieces, such as up to a price and beyond"
        )
        self._levels: dict[tuple[str, Any], str] = {}
        self._showing = False
        super().__init__([self._picks], **shared_parts(w.HBox))
        self._picks.observe(self._picked, "value")

    def fit_to(self, study: Study) -> None:
        self._levels = {
            (one.name, int(amount) if amount.is_integer() else amount): f"{one.name} {label}"
            for one in study.attributes
            if one.values and len(one.values) <= _MOST_BENDS
            for amount, label in sorted(zip(one.values, one.levels, strict=True))[1:-1]
        }
        self._show()

    @observe("value")
    def _show(self, _: object = None) -> None:
        chosen = {
            (name, at): f"{name} {label_of(at)}" for name, all_ in self.value.items() for at in as_list(all_)
        }
        self._showing = True
        offer(self._picks, chosen | self._levels, tuple(chosen))
        self._showing = False

    def _picked(self, change: Any) -> None:
        if not self._showing:
            self.value = {name: [at for one, at in change.new if one == name] for name, _ in change.new}


class ModelForm(Form):
    """How attributes are coded, and the seed: the part of [model] that applies to every estimator."""

    def __init__(self) -> None:
        super().__init__(
            linear=Picks("Fit as a straight line", "One slope, instead of a part-worth for each level"),
            log=Picks("Fit as a logarithmic curve", "A slope on the logarithm of the amount"),
            piecewise=Bends(),
            interactions=Picks("Interactions", "Pairs of attributes whose effects depend on each other"),
            seed=number("Seed", 0, "The same seed gives the same result"),
        )
        self.box = Fold("Model: slopes, interactions and seed", self.row(), self.note)

    def fit_to(self, answers: Answers) -> None:
        self.offer("linear", slopes_of(answers.study))
        self.offer("log", slopes_of(answers.study))
        self["piecewise"].fit_to(answers.study)
        self.offer("interactions", pairs_of(answers.study))

    def describe(self, fit: Any) -> None:
        """Take the settings that a fit was made with."""
        coding, names = fit.utilities.coding, fit.study.names
        free = [
            effect for effect in coding.effects if effect.form != "linear" or not effect.attribute.continuous
        ]
        terms: dict[str, Any] = {
            form: [effect.attribute.name for effect in free if effect.form == form]
            for form in ("linear", "log")
        }
        terms["piecewise"] = {e.attribute.name: list(e.knots[1:-1]) for e in free if e.form == "piecewise"}
        terms["interactions"] = [[names[a], names[b]] for a, b in coding.interactions]
        self.values = {name: value for name, value in (terms | {"seed": fit.seed}).items() if value}
