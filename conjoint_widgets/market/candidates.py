"""The lines of products that a search may try."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice, product
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import ConjointError, check_count
from ..core.structure import STATUS_QUO, as_list
from .product import Product, amount_of, level_at, own_prices, tested_levels
from .rules import comparable
lazy from .simulator import Market

type Line = tuple[tuple[int, ...], ...]
"""For each product and attribute, the index of one of its options."""

_TRIES = 2000


class _Tier(NamedTuple):
    """A conditional price, whose amount follows from the product's other levels."""

    number: int


class Candidates:
    """market: the one searched, with a stand-in for each new product.

    options: for each product of the line and each attribute, the levels to try.
    """

    def __init__(
        self,
        market: Market,
        products: str | Sequence[str],
        new: int | None,
        keep: Sequence[str],
        levels: Mapping[str, Any],
    ) -> None:
        if not isinstance(levels, Mapping):
            raise ConjointError(f'Write levels as {{"Brand": ["A", "B"]}}, not {levels!r}.')
        study, old = market.study, market.names(products)
        self._study = study
        new = int(not old) if new is None else new
        check_count("new", new, least=0 if old else 1, most=20)
        kept = {study[name].name for name in as_list(keep)}
        if kept and not old:
            raise ConjointError('A new product has no levels to keep. Fix them with levels={"Brand": ["A"]}.')
        fresh = (name for n in count(1) if (name := f"New {n}") not in market.products)
        self.names = old + list(islice(fresh, new))
        any_product = next(iter(market.products))
        self.market = market.change(dict.fromkeys(self.names[len(old) :], market.products[any_product]))
        open_to = {attribute.name: tested_levels(attribute, 10) for attribute in study.attributes}
        if study.price and study.price_table:
            open_to[study.price] = [_Tier(at) for at in range(len(study[study.price].tiers))]
        for key, own in open_to.items():  # so that a product can stay at an amount between levels
            present = (market.products[name][key] for name in old)
            own += [level for level in dict.fromkeys(present) if level is not None and level not in own]
        for name, given in levels.items():
            key = study[name].name
            checked = (self._option(key, level) for level in as_list(given))
            open_to[key] = list(dict.fromkeys(checked))
            if not open_to[key]:
                raise ConjointError(f"No level of {key} is left to try. List one or more.")

        def options(name: str, key: str) -> list[Any]:
            own = self.market.products[name][key]
            if study.status_quo and key == STATUS_QUO.name:
                return [own if name in old else STATUS_QUO.levels[0]]
            lacking = own is None and key not in (study.names[a] for a, _, _ in study.conditions)
            return [own] if name in old and (key in kept or lacking) else open_to[key]

        self.options = [[options(name, key) for key in study.names] for name in self.names]
        self.counts = [[len(one) for one in own] for own in self.options]
        settings = [market.availability, market.adjustments, market.base_cost]
        self._standing = [
            tuple(setting.get(name) for setting in settings if isinstance(setting, Mapping))
            for name in self.names
        ]
        self.interchangeable = len(set(self._standing)) == 1 and all(
            own == self.options[0] for own in self.options
        )

    def _option(self, key: str, level: Any) -> Any:
        """A level to try, checked by itself, since whether it suits a product depends on the product."""
        study = self.market.study
        attribute = study[key]
        if (tier := attribute.tier(level)) is not None:
            return _Tier(tier)
        if level is None:
            return None
        self.market.utilities.coding.effects[study.position(key)].row(
            level, extrapolate=self.market.extrapolate
        )
        found = attribute.find(level)
        return amount_of(attribute, level) if found is None else level_at(attribute, found)

    def variant(self, line: Line) -> dict[str, Product] | None:
        """The line's products, or None if one is prohibited, repeated or beyond what the answers tell."""
        levels, market = self._levels(line), self.market
        # Under the logit rule a twin would win share that no real twin would.
        if len(set(levels)) < len(levels):
            return None
        if market.study.price_table and not all(map(self._is_priced_in_range, levels)):
            return None
        variant = {
            name: market.product(name, dict(zip(market.study.names, own, strict=True)))
            for name, own in zip(self.names, levels, strict=True)
        }
        allowed = not any(one.prohibited for one in variant.values()) and comparable(market, variant)
        return variant if allowed else None

    def identity(self, line: Line) -> frozenset[Any]:
        """Equal for lines that differ only in which name goes with which product."""
        return frozenset(zip(self._standing, self._levels(line), strict=True))

    def _levels(self, line: Line) -> list[tuple[Any, ...]]:
        return [
            self._settled(tuple(map(getitem, options, profile, strict=True)))
            for options, profile in zip(self.options, line, strict=True)
        ]

    def _settled(self, levels: tuple[Any, ...]) -> tuple[Any, ...]:
        """Without the attributes that do not apply, and with an amount for a tier."""
        study = self._study
        if not study.is_structured:
            return levels
        given = dict(enumerate(levels))
        given |= {a: None for a, _, _ in study.conditions if not study.has(a, given)}
        if table := study.price_table:
            price, level = study.attributes[table.price], given[table.price]
            if isinstance(level, _Tier):
                level = prices[level.number] if (prices := self._prices(levels)) else np.nan
            given[table.price] = level if (at := price.find(level)) is None else level_at(price, at)
        return tuple(given.values())

    def _prices(self, levels: tuple[Any, ...]) -> tuple[float, ...]:
        return own_prices(self._study, dict(zip(self._study.names, levels, strict=True)))

    def _is_priced_in_range(self, levels: tuple[Any, ...]) -> bool:
        at, prices = self._study.position(self._study.price), self._prices(levels)
        amount = amount_of(self._study.attributes[at], levels[at]) if prices else np.nan
        return levels[at] is None or bool(
            prices and (self.market.extrapolate or min(prices) <= amount <= max(prices))
        )

    def lines(self, start: Line = ()) -> Iterator[Line]:
        """Every line, one at a time, without the reorderings of interchangeable products."""
        for profile in product(*map(range, self.counts[len(start)])):
            if start and self.interchangeable and profile <= start[-1]:
                continue
            line = (*start, profile)
            yield from [line] if len(line) == len(self.names) else self.lines(line)

    def random_line(self, rng: np.random.Generator) -> Line:
        """An allowed line, if one turns up."""
        for _ in range(_TRIES):
            line = tuple(map(tuple, rng.integers(self.counts).tolist()))
            if self.variant(line) is not None:
                break
        return line
