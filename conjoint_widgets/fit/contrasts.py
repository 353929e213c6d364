"""The rows of a coefficient table, as combinations of a model's parameters.

A model is fitted once, in one coding. Dummy coding and base levels only change what each row compares.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.coding import Effect
from ..core.confounding import Confounding
from ..core.errors import ConjointError, check_option, suggestion
from ..core.labels import label_of
from ..core.study import NONE
from .model import Model


@dataclass(frozen=True, eq=False)
class Contrasts:
    """keys: (attribute, level) of each row of `rows` (row, parameter). A base level's row is zero."""

    model: Model
    keys: tuple[tuple[str, str], ...]
    rows: np.ndarray

    def pick(self, keyword: str, given: Mapping[str, Any]) -> Iterator[tuple[int, Any]]:
        """(row, value) for settings such as {"Price": value} and {"Brand": {"A": value}}."""
        if not isinstance(given, Mapping):
            raise ConjointError(f'Write {keyword} as {{"Price": ...}} or {{"Brand": {{"A": ...}}}}.')
        names = list(dict.fromkeys(name for name, _ in self.keys))
        for asked, setting in given.items():
            name = names[_find(asked, names, f"{keyword} names no term")]
            rows = [row for row, key in enumerate(self.keys) if key[0] == name]
            if not isinstance(setting, Mapping):
                yield from ((row, setting) for row in rows if self.rows[row].any())
                continue
            for level, value in setting.items():
                label = _label(self.model, name, level)
                yield rows[_find(label, [self.keys[row][1] for row in rows], f"{name} has no level")], value


class _Side(NamedTuple):
    """One attribute or trait: its rows' labels, their columns less the reference, and that reference."""

    labels: tuple[str, ...]
    rows: np.ndarray
    reference: np.ndarray


def is_dummy(coding: str | None, base: Mapping[str, Any] | None) -> bool:
    """Naming a base level asks for dummy coding, unless the coding is given."""
    if coding is None:
        return bool(base)
    check_option("coding", coding, ("effects", "dummy"))
    return coding == "dummy"


def table_contrasts(
    model: Model, dummy: bool, base: Mapping[str, Any], confounding: Confounding | None = None
) -> Contrasts:
    """Levels against the attribute's average, or with `dummy` against its base level.

    None is measured from the average product, or from the product of base levels with slopes at zero.
    Averages and default bases keep to the levels that `confounding` leaves comparable.
    """
    coding, effects = model.coding, (*model.coding.effects, *model.traits)
    names = [effect.attribute.name for effect in effects]
    if not isinstance(base, Mapping):
        raise ConjointError(f'Write base as {{"Brand": "A"}}, not {base!r}.')
    bases = {_find(name, names, "base names no attribute"): level for name, level in base.items()}
    sides = []
    for index, effect in enumerate(effects):
        usable = np.ones(len(effect.shown_levels), dtype=bool)
        if confounding is not None and index < len(coding.effects):
            usable = confounding.comparable_levels(coding, index)
        sides.append(_side(model, effect, dummy, bases.get(index), usable if usable.any() else ~usable))

    def columns(changed: Mapping[int, np.ndarray]) -> np.ndarray:
        """How utility moves as these attributes leave the reference, net of lower-order effects."""
        row = np.zeros(coding.n_parameters)
        for term in coding.terms:
            if term.attributes and set(changed) <= set(term.attributes):
                parts = [changed.get(index, sides[index].reference) for index in term.attributes]
                row[term.columns] = np.outer(*parts).ravel() if len(parts) == 2 else parts[0]
        return row

    by_term: list[list[tuple[str, np.ndarray]]] = []
    for term in coding.terms:
        if not term.attributes:
            by_term.append([(NONE, coding.none_row - columns({}))])
        elif len(term.attributes) == 1:
            side = sides[term.attributes[0]]
            pairs = zip(side.labels, side.rows, strict=True)
            by_term.append([(label, columns({term.attributes[0]: row})) for label, row in pairs])
        else:
            a, b = term.attributes
            crossed = [(x, y) for x in _moving(sides[a]) for y in _moving(sides[b])]
            by_term.append([(f"{x[0]} × {y[0]}", columns({a: x[1], b: y[1]})) for x, y in crossed])

    trait_sides = sides[len(coding.effects) :]
    usual = np.concatenate([[1.0], *(side.reference for side in trait_sides)])
    found = [
        (term.name, label, row, usual)
        for term, entries in zip(coding.terms, by_term, strict=True)
        for label, row in entries
    ]
    for index, trait in model.crossed:
        name = f"{coding.terms[index].name} × {model.traits[trait].attribute.name}"
        for group, shift in _moving(trait_sides[trait]):
            factors = np.zeros(len(usual))
            factors[model.trait_factors[trait]] = shift
            found += [(name, f"{x} × {group}", row, factors) for x, row in by_term[index] if row.any()]
    rows = np.array([row[model.columns] * factors[model.factors] for _, _, row, factors in found])
    return Contrasts(model, tuple((name, label) for name, label, _, _ in found), rows)


def _side(model: Model, effect: Effect, dummy: bool, base: Any, usable: np.ndarray) -> _Side:
    name = effect.attribute.name
    if effect.form in ("linear", "log"):
        if base is not None:
            raise ConjointError(f"{name} is a slope, so it has no base level. Leave it out of base.")
        zero = effect.at(np.array([float(effect.form == "log")]))[0]
        return _Side(effect.columns, np.ones((1, 1)), zero if dummy else np.zeros(1))
    table, level = effect.shown_table.astype(float), int(usable.argmax())
    if base is not None:
        level = _find(_label(model, name, base), list(effect.shown_levels), f"{name} has no level")
    reference = table[level] if dummy else table[usable].mean(axis=0)
    return _Side(effect.shown_levels, table - reference, reference)


def _moving(side: _Side) -> list[tuple[str, np.ndarray]]:
    return [(label, row) for label, row in zip(side.labels, side.rows, strict=True) if row.any()]


def _label(model: Model, name: str, level: object) -> str:
    """A level's own label, so that 100 finds "$100"."""
    study = model.coding.study
    found = study[name].find(level) if name in study.names else None
    return label_of(level) if found is None else study[name].levels[found]


def _find(asked: object, names: list[str], fault: str) -> int:
    label, folded = label_of(asked), [name.casefold() for name in names]
    if label.casefold() not in folded:
        raise ConjointError(f'{fault} "{asked}". {suggestion(asked, names)}')
    return names.index(label) if label in names else folded.index(label.casefold())
