"""What makes products differ in kind: attributes that only some have, and prices that depend on others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

import numpy as np

from .attribute import Attribute
from .errors import ConjointError, listing
from .labels import label_of, values_of
from .limits import check_limit
lazy from .study import Study

STATUS_QUO = Attribute("Status quo", ("No", "Yes"))
"""The attribute that marks the constant alternative, and so gives it a utility of its own."""

type Condition = tuple[int, int, tuple[int, ...]]
"""An attribute, the attribute that it depends on, and the levels of that with which it is shown."""

_EXAMPLE = '[{"Size": "Small", "Price": [2, 3, 4]}, {"Size": "Large", "Price": [4, 6, 8]}]'


def as_list(levels: object) -> list[Any]:
    return list(levels) if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]


def conditions_of(study: Study, only_with: Mapping[str, Any]) -> tuple[Condition, ...]:
    """The conditions, ordered so that each follows that of the attribute which it depends on."""
    example = 'Write only_with as {"Wait": {"Mode": ["Bus", "Train"]}}, with one attribute to depend on.'
    if not isinstance(only_with, Mapping):
        raise ConjointError(example)
    waiting = {}
    for name, rule in only_with.items():
        if not isinstance(rule, Mapping) or len(rule) != 1:
            raise ConjointError(f"{name} cannot be shown only with {rule!r}. {example}")
        ((parent, levels),) = rule.items()
        indices = tuple(sorted({study[parent].index(level) for level in as_list(levels)}))
        if not indices:
            raise ConjointError(f"{name} would never be shown. List the levels of {parent} that have it.")
        if study[parent].continuous:
            raise ConjointError(f"{name} cannot depend on {parent}, which is a curve. Use one with levels.")
        waiting[study.position(name)] = (study.position(name), study.position(parent), indices)
    ordered: list[Condition] = []
    while waiting:
        ready = sorted(a for a, (_, parent, _) in waiting.items() if parent not in waiting)
        if not ready:
            circle = listing(study.names[a] for a in waiting)
            raise ConjointError(f"only_with runs in a circle among {circle}. Remove one of these rules.")
        ordered += [waiting.pop(a) for a in ready]
    return tuple(ordered)


@dataclass(frozen=True)
class PriceTable:
    """The prices that each kind of product is shown at.

    price, by: the price attribute, and those that it is looked up by.
    rows: the levels of `by`, each with the index of its price at every tier.
    """

    price: int
    by: tuple[int, ...]
    rows: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...]

    @classmethod
    def of(cls, study: Study, rules: Sequence[Mapping[str, Any]]) -> tuple[PriceTable, Attribute]:
        """The table, and the attribute of real prices that takes the place of the study's tiers."""
        if study.price is None:
            raise ConjointError('Conditional prices need a price attribute. Name it, as in price="Price".')
        price, given = study.position(study.price), study[study.price]
        tiers = given.tiers or given.levels
        by, typed = _typed_prices(study, rules, tiers)
        labels = list(dict.fromkeys(label for row in typed.values() for label in row))
        amounts = dict(zip(labels, values_of(labels) or (), strict=False))
        if not amounts:
            raise ConjointError(f"The conditional prices {listing(labels)} are not amounts in one currency.")
        spelling = {amounts[label]: label for label in reversed(labels)}
        values = sorted(spelling)
        rows = {key: tuple(values.index(amounts[label]) for label in row) for key, row in typed.items()}
        for key, row in rows.items():
            if len(set(row)) < len(row):
                named = study.labels(tuple(zip(by, key, strict=True)))
                raise ConjointError(f"{named} has one price at two tiers. Give each tier its own.")
        real = Attribute(given.name, tuple(spelling[v] for v in values), tuple(values), True, tiers)
        if given.tiers and given.values != real.values:
            raise ConjointError(
                f"The levels of {given.name} come from conditional_prices. Change them there."
            )
        return cls(price, by, tuple(sorted(rows.items()))), real

    @cached_property
    def lookup(self) -> dict[tuple[int, ...], tuple[int, ...]]:
        return dict(self.rows)

    def offered(self, levels: np.ndarray) -> np.ndarray:
        """(..., tier) the price levels of products (..., attribute), or -1 where the table has no row."""
        keys, prices = (np.array(part) for part in zip(*self.rows, strict=True))
        # One slot more than any row uses takes the levels that no row has, and -1.
        table = np.full((*(keys.max(axis=0) + 2), prices.shape[1]), -1, dtype=np.int32)
        table[tuple(keys.T)] = prices
        own = np.minimum(levels[..., self.by], keys.max(axis=0) + 1)
        return np.asarray(table[tuple(np.moveaxis(own, -1, 0))])

    def at_tiers(self, levels: np.ndarray) -> np.ndarray:
        """The price level of each product (..., attribute) whose price is given as a tier."""
        tiers = levels[..., self.price]
        prices = np.take_along_axis(self.offered(levels), tiers[..., None], axis=-1)[..., 0]
        return np.where(tiers < 0, tiers, prices)

    def strays(self, levels: np.ndarray) -> np.ndarray:
        """Which products (..., attribute) have a price that is not one of their own."""
        prices = levels[..., self.price]
        return np.asarray((prices >= 0) & (self.offered(levels) != prices[..., None]).all(axis=-1))

    def written(self, study: Study) -> list[dict[str, Any]]:
        """The table as the study's constructor takes it."""
        price = study.attributes[self.price]
        return [
            {
                **study.labels(tuple(zip(self.by, key, strict=True))),
                price.name: price.cells[list(row)].tolist(),
            }
            for key, row in self.rows
        ]

    def without_tiers(self, study: Study, rule: Mapping[int, list[Any]]) -> list[dict[str, Any]] | None:
        """A rule that names tiers, as rules with the real prices of each row. None if it names no tier."""
        price, named = study.attributes[self.price], rule.get(self.price, [])
        tiers = list(map(price.tier, named))
        if all(tier is None for tier in tiers):
            return None
        rules = []
        for key, own in self.rows:
            kind = tuple(zip(self.by, key, strict=True))
            if all(a not in rule or at in map(study.attributes[a].index, rule[a]) for a, at in kind):
                amounts = [
                    x if tier is None else price.levels[own[tier]]
                    for x, tier in zip(named, tiers, strict=True)
                ]
                rules.append(
                    {study.names[a]: rule[a] for a in rule} | study.labels(kind) | {price.name: amounts}
                )
        return rules

    def require_complete(self, study: Study) -> None:
        for key in product(*(range(study.level_counts[a]) for a in self.by)):
            parts = tuple(zip(self.by, key, strict=True))
            free = any(
                a == self.price and dict(parts).get(parent, own[0]) not in own
                for a, parent, own in study.conditions
            )
            if not (key in self.lookup or free or any(set(ban) <= set(parts) for ban in study.prohibited)):
                raise ConjointError(
                    f"conditional_prices has no prices for {study.labels(parts)}. Add them, or prohibit it."
                )
        if dependent := [study.names[a] for a, _, _ in study.conditions if a in self.by]:
            raise ConjointError(f"Prices cannot be looked up by {dependent[0]}, which some products lack.")


def _typed_prices(
    study: Study, rules: Sequence[Mapping[str, Any]], tiers: Sequence[str]
) -> tuple[tuple[int, ...], dict[tuple[int, ...], list[str]]]:
    if not isinstance(rules, Sequence) or not all(isinstance(rule, Mapping) for rule in rules):
        raise ConjointError(f"Write conditional_prices as a list of rows, such as {_EXAMPLE}.")
    price = study.position(study.price)
    by = tuple(sorted({study.position(name) for rule in rules for name in rule} - {price}))
    if not by:
        raise ConjointError(f"Conditional prices need an attribute to be looked up by, as in {_EXAMPLE}.")
    check_limit("combinations in one rule", prod(study.level_counts[a] for a in by), "Use fewer attributes.")
    typed: dict[tuple[int, ...], list[str]] = {}
    for rule in rules:
        cells = {study.position(name): as_list(levels) for name, levels in rule.items()}
        if len(cells.get(price, ())) != len(tiers):
            raise ConjointError(f"{dict(rule)} needs one {study.price} for each of {listing(tiers)}.")
        levels = [map(study.attributes[a].index, cells.get(a, study.attributes[a].levels)) for a in by]
        for key in product(*levels):
            if key in typed:
                named = study.labels(tuple(zip(by, key, strict=True)))
                raise ConjointError(f"conditional_prices has two rows for {named}. Remove one.")
            typed[key] = list(map(label_of, cells[price]))
    return by, typed
