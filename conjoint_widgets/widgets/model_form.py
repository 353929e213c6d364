"""The model settings that the estimators share."""

from itertools import combinations
from typing import Any

from ..core.answers import Answers
from ..core.study import Study
from .controls import Form, Picks, fold, number


def slopes_of(study: Study) -> dict[str, str]:
    return {one.name: one.name for one in study.attributes if one.values}


def pairs_of(study: Study) -> dict[tuple[str, str], str]:
    return {pair: " × ".join(pair) for pair in combinations(study.names, 2)}


class ModelForm(Form):
    """How attributes are coded, and the seed: the part of [model] that applies to every estimator."""

    def __init__(self) -> None:
        super().__init__(
            linear=Picks("Fit as a straight line", "One slope, instead of a part-worth for each level"),
            log=Picks("Fit as a logarithmic curve", "A slope on the logarithm of the amount"),
            interactions=Picks("Interactions", "Pairs of attributes whose effects depend on each other"),
            seed=number("Seed", 0, "The same seed gives the same result"),
        )
        self.box = fold("Model: slopes, interactions and seed", *self.controls.values(), self.note)

    def fit_to(self, answers: Answers) -> None:
        self.offer("linear", slopes_of(answers.study))
        self.offer("log", slopes_of(answers.study))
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
