"""One product, checked against a study: its columns, its price and what to flag about it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product as every
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from ..core.answers import NOT_SHOWN
from ..core.coding import Coding
from ..core.errors import ConjointError
from ..core.labels import label_of
from ..core.structure import STATUS_QUO
from ..core.study import Attribute, Study

type Specification = tuple[tuple[tuple[str, str | float | None], ...], bool]
"""A product in hashable form: (attribute, level) pairs, and whether it may leave the tested range."""


@dataclass(frozen=True, eq=False)
class Product:
    """levels: by attribute in the study's order: a label, an amount, or None where it does not apply.

    price: NaN without one.
    outside: the attributes at which it leaves the tested range.
    prices: under conditional prices, its own at each tier.
    """

    levels: dict[str, Any]
    row: np.ndarray
    price: float
    prohibited: bool
    outside: tuple[str, ...]
    prices: tuple[float, ...] = ()


def specify(levels: Mapping[str, Any], extrapolate: bool) -> Specification:
    return tuple((name, _plain(level)) for name, level in levels.items()), extrapolate


def _plain(level: object) -> str | float | None:
    if level is None or isinstance(level, str):
        return level or None  # a study file can only say it with an empty text
    return float(level) if isinstance(level, Real) and not isinstance(level, bool) else label_of(level)


def build_product(coding: Coding, specification: Specification) -> Product:
    study, (pairs, extrapolate) = coding.study, specification
    if len({study.position(name) for name, _ in pairs}) < len(pairs):
        raise ConjointError("An attribute is given twice, in different letter case. Keep one.")
    given, prices = study.completed(dict(pairs)), own_prices(study, dict(pairs))
    for a, _, _ in study.conditions:
        if (
            given.get(a) is not None
            and given.keys() >= {parent for _, parent, _ in study.conditions}
            and not study.has(a, given)
        ):
            raise ConjointError(f"{study.condition(a)}. Leave it out of this product.")
    outside = []
    if prices and given.get(at := study.position(study.price)) is not None:
        tier = study.attributes[at].tier(given[at])
        given[at] = amount_of(study.attributes[at], given[at]) if tier is None else prices[tier]
        if not is_status_quo(study, given) and not min(prices) <= given[at] <= max(prices):
            outside.append(study.names[at])
            if not extrapolate:
                raise ConjointError(
                    f"{study.price} {given[at]:g} is outside the range tested for such a product,"
                    f" {min(prices):g} to {max(prices):g}. Give it a price there, or pass extrapolate=True."
                )
    row = coding.product({study.names[a]: level for a, level in given.items()}, extrapolate=extrapolate)
    levels: dict[str, Any] = {}
    neighbours = np.full((2, len(given)), NOT_SHOWN)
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
    return Product(
        levels, row, price, bool(study.forbids(neighbours).any()), tuple(dict.fromkeys(outside)), prices
    )


def is_status_quo(study: Study, given: Mapping[int, Any]) -> bool:
    return bool(study.status_quo and STATUS_QUO.find(given[len(study.names) - 1]))


def own_prices(study: Study, levels: Mapping[str, Any]) -> tuple[float, ...]:
    """A product's conditional price at each tier, if any. Between two sizes, they lie between theirs."""
    if study.price_table is None:
        return ()
    table, given = study.price_table, study.completed(levels)
    values = np.array(study.attributes[table.price].values)
    total = np.zeros(len(table.rows[0][1]))
    for corner in every(*(_nearest(study.attributes[a], given.get(a)) for a in table.by)):
        if (row := table.lookup.get(tuple(level for level, _ in corner))) is None:
            return ()
        total += prod(weight for _, weight in corner) * values[list(row)]
    return tuple(float(f"{price:.15g}") for price in total)


def _nearest(attribute: Attribute, level: object) -> list[tuple[int, float]]:
    """The level, or those on either side of an amount, with their weights."""
    if level is None:
        return [(NOT_SHOWN, 1.0)]
    if attribute.find(level) is not None or attribute.value_of(level) is None:
        return [(attribute.index(level), 1.0)]
    order = np.argsort(attribute.values or ())
    amounts = np.array(attribute.values)[order]
    weights = [
        float(np.interp(amount_of(attribute, level), amounts, order == at)) for at in range(len(order))
    ]
    return [(at, weight) for at, weight in enumerate(weights) if weight]


def own_attribute(product: Product, attribute: Attribute) -> Attribute:
    """The attribute as it was tested for this product, which for a conditional price is narrower."""
    if not (attribute.tiers and product.prices):
        return attribute
    amounts = tuple(sorted(product.prices))
    return Attribute(attribute.name, tuple(map(label_of, amounts)), amounts)


def open_levels(study: Study, product: Product, attribute: Attribute, steps: int = 4) -> list[Any]:
    """The levels that an analysis may move a product to. It cannot become the status quo, or cease to."""
    given = study.completed(product.levels)
    if (study.status_quo and attribute == STATUS_QUO) or not study.has(study.position(attribute.name), given):
        return []
    return tested_levels(own_attribute(product, attribute), steps)


def adapted(study: Study, product: Product, changes: Mapping[str, Any], *, keep_tier: bool) -> dict[str, Any]:
    """A product's levels after changes. It loses attributes that no longer apply, and may keep its tier."""
    changed = {study[key].name: level for key, level in changes.items()}
    levels = product.levels | changed
    for a, _, _ in study.conditions:
        if study.names[a] not in changed and not study.has(a, dict(enumerate(levels.values()))):
            levels[study.names[a]] = None
    if keep_tier and study.price and study.price not in changed and levels[study.price] is not None:
        prices = sorted(own_prices(study, levels))
        # A prohibited product may have no tiers, and then its price only moves into the new range.
        if prices and prices != (before := sorted(product.prices)):
            levels[study.price] = float(f"{np.interp(product.price, before or prices, prices):.15g}")
    return levels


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
