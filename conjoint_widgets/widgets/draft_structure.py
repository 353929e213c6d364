"""A draft's dependent attributes, conditional prices and status quo, held by identity like its rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

from ..core.errors import ConjointError, listing
from ..core.labels import label_of
from ..core.limits import check_limit
from ..core.structure import as_list
lazy from .draft import Draft, Entry, Key

KEYWORDS = ("only_with", "conditional_prices", "status_quo")


@dataclass(frozen=True)
class Structure:
    """Whatever names an attribute or a level that is gone lies dormant.

    only_with: for an attribute, the one that it depends on and the levels of that which have it.
    priced_by: the attributes that prices are looked up by.
    prices: for their levels, the price as typed at each tier.
    status_quo: for an attribute, its level, or a conditional price as typed.
    """

    only_with: Mapping[int, tuple[int, tuple[int, ...]]] = field(default_factory=dict)
    priced_by: tuple[int, ...] = ()
    prices: Mapping[tuple[Key, ...], Mapping[int, str]] = field(default_factory=dict)
    status_quo: Mapping[int, int | str] = field(default_factory=dict)

    @classmethod
    def of(cls, entries: Mapping[str, Entry], rules: Mapping[str, Any]) -> Structure:
        """From a study's keywords, and the entries that were made of its attributes, by name."""

        def level(name: str, label: str) -> int | str:
            labels = entries[name].original.levels  # type: ignore[union-attr]
            return labels.index(label) if label in labels else label

        only_with: dict[int, Any] = {
            entries[name].key: (entries[parent].key, tuple(level(parent, one) for one in as_list(levels)))
            for name, rule in rules.get("only_with", {}).items()
            for parent, levels in rule.items()
            if {name, parent} <= set(entries)
        }
        prices: dict[Any, dict[int, str]] = {}
        price = None
        for row in rules.get("conditional_prices", ()):
            if set(row) <= set(entries):
                *kind, (price, amounts) = row.items()
                levels = tuple(sorted((entries[name].key, level(name, one)) for name, one in kind))
                prices[levels] = dict(enumerate(map(label_of, amounts)))
        status_quo = {
            entries[name].key: label if name == price else level(name, label)
            for name, label in rules.get("status_quo", {}).items()
            if name in entries
        }
        return cls(only_with, tuple(key for key, _ in next(iter(prices), ())), prices, status_quo)

    @property
    def attributes(self) -> set[int]:
        """Every identity in use, which a new attribute must not take."""
        parents = [parent for parent, _ in self.only_with.values()]
        priced = [key for kind in self.prices for key, _ in kind]
        return {*self.only_with, *parents, *self.priced_by, *priced, *self.status_quo}

    def dependent(self, draft: Draft) -> dict[int, tuple[int, tuple[int, ...]]]:
        filled = draft.filled
        return {
            key: (parent, tuple(level for level in filled[parent].levels if level in levels))
            for key, (parent, levels) in self.only_with.items()
            if key in filled and parent in filled
        }

    def by(self, draft: Draft) -> list[int]:
        filled = draft.filled
        return [
            key for key in filled if key in self.priced_by and key != draft.price and draft.price in filled
        ]

    def kinds(self, draft: Draft) -> list[tuple[Key, ...]]:
        """The rows of the price table."""
        levels = [[(key, level) for level in draft[key].levels] for key in self.by(draft)]
        check_limit("combinations in one rule", prod(map(len, levels)), "Look prices up by fewer attributes.")
        return [tuple(sorted(kind)) for kind in product(*levels)] if levels else []

    def keywords(self, draft: Draft) -> dict[str, Any]:
        """Those of `Study`, under today's names."""
        filled = draft.filled
        names = {key: entry.name.strip() for key, entry in filled.items()}
        return {
            "only_with": {
                names[key]: {names[parent]: [filled[parent].levels[level] for level in levels]}
                for key, (parent, levels) in self.dependent(draft).items()
            },
            "conditional_prices": self._rows(draft),
            "status_quo": {names[key]: label for key, label in self.current(draft).items()},
        }

    def current(self, draft: Draft) -> dict[int, str]:
        """The status quo's labels."""
        filled = draft.filled
        labels = {
            key: level if isinstance(level, str) else filled[key].levels.get(level)
            for key, level in self.status_quo.items()
            if key in filled
        }
        return {key: label for key, label in labels.items() if label}

    def _rows(self, draft: Draft) -> list[dict[str, Any]]:
        kinds = self.kinds(draft)
        if draft.price is None or not kinds:
            return []
        price, rows = draft[draft.price], []
        for kind in kinds:
            typed = [self.prices.get(kind, {}).get(tier, "") for tier in price.levels]
            labels = draft.labels(kind) or {}
            if any(typed) and not all(typed):
                raise ConjointError(f"Type a price at every tier for {listing(labels.values())}.")
            if any(typed):  # a row may stay empty if its products are prohibited, or have no price
                rows.append(labels | {price.name.strip(): typed})
        if not rows:
            raise ConjointError("Type the real prices under Conditional prices.")
        return rows
