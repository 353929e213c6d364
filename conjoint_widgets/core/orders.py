"""Orders that preferences should follow, such as "a higher price is never preferred"."""

from collections.abc import Mapping, Sequence
from itertools import pairwise, product

import numpy as np

from .coding import Coding, Effect
from .errors import ConjointError, listing

type Constraints = bool | Mapping[str, str | Sequence[str | float]]
"""For each attribute "increasing", "decreasing", or levels from least to most preferred.

True stands for the study's ranked attributes, and for a price that is never preferred higher.
"""


def level_orders(coding: Coding, constraints: Constraints) -> dict[int, list[str]]:
    """For each constrained attribute, its labels from least to most preferred."""
    study = coding.study
    if isinstance(constraints, bool):
        obvious = ({study.price: "decreasing"} if study.price else {}) | study.rules()["ranked"]
        constraints = obvious if constraints else {}
    if not isinstance(constraints, Mapping):
        raise ConjointError(
            f'Give constraints as True or like {{"Price": "decreasing"}}, not {constraints!r}.'
        )
    positions = {study.position(name): order for name, order in constraints.items()}
    return {index: _order(coding.effects[index], order) for index, order in positions.items()}


def gap_rows(coding: Coding, attribute: int, order: Sequence[str]) -> np.ndarray:
    """(gap, parameter): the gain from each level to the next, beside each level that it interacts with."""
    names = coding.study.names
    partners = [b if a == attribute else a for a, b in coding.interactions if attribute in (a, b)]
    rows = []
    for beside in product(*(_corners(coding.effects[partner]) for partner in partners)):
        rest = dict.fromkeys(names) | {
            names[index]: level for index, level in zip(partners, beside, strict=True)
        }
        products = [coding.product(rest | {names[attribute]: level}) for level in order]
        rows += [better - worse for worse, better in pairwise(products)]
    return np.array(rows)


def _corners(effect: Effect) -> list[str]:
    """The labels between which an attribute's utility runs one way, from the lowest value up."""
    attribute = effect.attribute
    if effect.form == "levels":
        return [attribute.levels[i] for i in np.argsort(attribute.values or range(len(attribute.levels)))]
    values = attribute.values or ()
    return [effect.label_at(value) for value in effect.knots or (min(values), max(values))]


def _order(effect: Effect, order: str | Sequence[str | float]) -> list[str]:
    attribute = effect.attribute
    if isinstance(order, str):
        if order not in ("increasing", "decreasing"):
            raise ConjointError(
                f'Constrain {attribute.name} with "increasing", "decreasing" or a list of its levels'
                f' from least to most preferred, not "{order}".'
            )
        return _corners(effect)[:: 1 if order == "increasing" else -1]
    indices = [attribute.index(level) for level in order]
    labels = [attribute.levels[index] for index in indices]
    if len(set(labels)) < max(len(labels), 2):
        raise ConjointError(f"The order for {attribute.name} needs two levels or more, each once.")
    if effect.form == "levels":
        return labels
    steps = np.diff(np.array(attribute.values)[indices])
    if not ((steps > 0).all() or (steps < 0).all()):
        raise ConjointError(
            f"{attribute.name} is fitted as a curve, so it cannot follow the order {listing(labels)}."
            ' Use "increasing" or "decreasing".'
        )
    return _order(effect, "increasing" if steps[0] > 0 else "decreasing")
