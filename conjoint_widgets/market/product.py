"""One product, checked against a study: its columns, its price and what to flag about it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from ..core.answers import NOT_SHOWN
from ..core.coding import Coding
from ..core.errors import ConjointError
from ..core.labels import label_of
from ..core.study import Attribute

Specification: TypeAlias = tuple[tuple[tuple[str, str | float | None], ...], bool]
"""A product in hashable form: (attribute, level) pairs, and whether it may leave the tested range."""


@dataclass(frozen=True, eq=False)
class Product:
    """levels: by attribute in the study's order: a label, an amount, or None where it does not apply.

    price: NaN without one.
    outside: the attributes at which it leaves the tested range.
    """

    levels: dict[str, Any]
    row: np.ndarray
    price: float
    prohibited: bool
    outside: tuple[str, ...]


def specify(levels: Mapping[str, Any], extrapolate: bool) -> Specification:
    return tuple((name, _plain(level)) for name, level in levels.items()), extrapolate


def _plain(level: object) -> str | float | None:
    if level is None or isinstance(level, str):
        return level
    return float(level) if isinstance(level, Real) and not isinstance(level, bool) else label_of(level)


def build_product(coding: Coding, specification: Specification) -> Product:
    study, (pairs, extrapolate) = coding.study, specification
    given = {study.position(name): level for name, level in pairs}
    if len(given) < len(pairs):
        raise ConjointError("An attribute is given twice, in different letter case. Keep one.")
    row = coding.product(dict(pairs), extrapolate=extrapolate)
    levels: dict[str, Any] = {}
    neighbours = np.full((2, len(given)), NOT_SHOWN)
    outside = []
    for index, attribute in enumerate(study.attributes):
        level = given[index]
        found = None if level is None else attribute.find(level)
        if found is not None:
            level, neighbours[:, index] = level_at(attribute, found), found
        elif level is not None:
            level = amount_of(attribute, level)
            gaps = np.array(attribute.values) - level
            if gaps.min() > 0 or gaps.max() < 0:
                outside.append(attribute.name)
                neighbours[:, index] = np.abs(gaps).argmin()
            else:
                below, above = np.where(gaps < 0, gaps, -np.inf), np.where(gaps > 0, gaps, np.inf)
                neighbours[:, index] = below.argmax(), above.argmin()
        levels[attribute.name] = level
    price = np.nan if study.price is None else amount_of(study[study.price], levels[study.price])
    # An amount between two levels is prohibited if either is: the product was not shown on that side.
    return Product(levels, row, price, bool(study.forbids(neighbours).any()), tuple(outside))


def level_at(attribute: Attribute, index: int) -> Any:
    """A level as a user would type it: a number if its label is a bare number, otherwise the label."""
    return attribute.cells.item(index)


def level_label(attribute: Attribute, level: object) -> str:
    """A level's label. An amount between levels borrows their unit, so 129 beside "$149" is "$129"."""
    found = attribute.find(level)
    if found is not None:
        return attribute.levels[found]
    amount, model = amount_of(attribute, level), attribute.levels[-1]
    decimals = re.search(r"\.(\d*)", model)
    for digits in (f"{amount:.{len(decimals[1]) if decimals else 0}f}", label_of(amount)):
        label = re.sub(r"\d([\d.,]*\d)?", digits, model, count=1)
        if label != model and attribute.value_of(label) == amount:
            return label
    return label_of(amount)


def amount_of(attribute: Attribute, level: object) -> float:
    """The number behind a level of a numeric attribute. NaN where the attribute does not apply."""
    if level is None or attribute.values is None:
        return np.nan
    amount = attribute.value_of(level) if attribute.find(level) is None else None
    return attribute.values[attribute.index(level)] if amount is None else amount


def tested_range(attribute: Attribute) -> tuple[float, float]:
    if attribute.values is None:
        raise ConjointError(f"The levels of {attribute.name} are not amounts. Use sensitivity for it.")
    return min(attribute.values), max(attribute.values)


def tested_levels(attribute: Attribute, steps: int = 4) -> list[Any]:
    """The levels, or for a continuous attribute evenly spaced amounts across its range."""
    if not attribute.continuous:
        return attribute.cells.tolist()
    low, high = tested_range(attribute)
    digits = 2 - int(np.floor(np.log10((high - low) / steps)))
    return [low, *np.linspace(low, high, steps + 1)[1:-1].round(digits).tolist(), high]
