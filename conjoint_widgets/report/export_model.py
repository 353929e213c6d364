"""What the two exported simulators share: a market as plain tables, its filters, and the look."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..core.answers import NOT_SHOWN
from ..core.coding import Effect
from ..core.errors import ConjointError
from ..core.study import Combination
from ..core.utilities import Utilities, utilities_of
from ..market.money import MEASURES
from ..market.product import amount_of, level_at
from ..market.rules import RULES, comparable, simulate
from ..market.scenarios import Scenarios
from ..market.simulator import Market
from .export_groups import Group, groups_of

NOT_APPLICABLE = "(does not apply)"
MOST_PRODUCTS = 100

type Rule = list[tuple[int, float, float]]
"""(attribute, above, below). It holds for a product whose positions lie strictly inside all of them."""

type Kind = list[tuple[int, float, float, float]]
"""(attribute, above, level, below). A product's weight is 1 at the level, and falls to 0 at the two ends."""


class TooLarge(ConjointError):
    """The study is beyond what this kind of file can hold. A report goes on without it."""


@dataclass(frozen=True)
class Export:
    """A written simulator.

    market: the starting market on just the draws in the file, so it gives the file's shares.
    filters, left_out: the groups that it offers, and the traits that might have singled people out.
    notes: what the file tells its reader.
    """

    path: Path
    market: Market
    filters: tuple[str, ...]
    left_out: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Axis:
    """An attribute as a line, on which a level's position is its amount or else its number.

    rows: (knot, column) as the coding has them. Between knots they are straight, in the logarithm if `log`.
    """

    name: str
    numeric: bool
    labels: tuple[str, ...]
    positions: tuple[float, ...]
    knots: np.ndarray
    rows: np.ndarray
    log: bool

    @classmethod
    def of(cls, effect: Effect) -> Axis:
        attribute, labels = effect.attribute, effect.shown_levels
        if attribute.values is None:
            numbers = np.arange(1.0, len(labels) + 1)
            return cls(
                attribute.name,
                False,
                labels,
                tuple(numbers.tolist()),
                numbers,
                effect.table.astype(float),
                False,
            )
        ends = (min(attribute.values), max(attribute.values))
        knots = np.unique(attribute.values if effect.form == "levels" else effect.knots or ends)
        amounts = tuple(float(amount_of(attribute, label)) for label in labels)
        return cls(attribute.name, True, labels, amounts, knots, effect.at(knots), effect.form == "log")

    @property
    def unit(self) -> str:
        """What the labels put around their amounts, such as "hours"."""
        parts = [re.fullmatch(r"(\D*?)(-?\d[\d,]*\.?\d*)(\D*)", label) for label in self.labels]
        units = {
            (part[1] + part[3]).strip() if part and float(part[2].replace(",", "")) == position else ""
            for part, position in zip(parts, self.positions, strict=True)
        }
        return units.pop() if self.numeric and len(units) == 1 else ""

    def stretch(self, position: float) -> tuple[int, float]:
        """The knot at which a position's stretch starts, and how far along that stretch it lies."""
        left = int(np.clip(np.searchsorted(self.knots, position, "right") - 1, 0, len(self.knots) - 2))
        points = np.array([self.knots[left], position, self.knots[left + 1]])
        start, at, end = np.log(points) if self.log else points
        return left, float((at - start) / (end - start))


@dataclass(frozen=True)
class Offer:
    """A product as positions, with None where an attribute does not apply. Its base `cost` may be unknown."""

    name: str
    at: list[float | None]
    offered: bool
    offset: float
    cost: float | None


def nearness(kind: Kind, at: Sequence[float | None]) -> float:
    return prod(
        0.0 if (place := at[a]) is None else float(np.interp(place, span, [0, 1, 0])) for a, *span in kind
    )


def inside(rule: Rule, at: Sequence[float | None]) -> bool:
    return all((place := at[a]) is not None and above < place < below for a, above, below in rule)


@dataclass(frozen=True, eq=False)
class Model:
    """markets: the starting market and then the scenarios, by name. ours: the client's products."""

    markets: dict[str, Market]
    ours: tuple[str, ...]
    axes: tuple[Axis, ...]
    groups: list[Group]
    left_out: tuple[str, ...]
    segments: Utilities | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, source: Any, segments: Any, filters: Sequence[str] | None) -> Model:
        if not isinstance(source, Scenarios):
            source = Scenarios(
                source if isinstance(source, Market) else _starting_market(utilities_of(source))
            )
        markets, notes = _plain({"Starting market": source.base, **source.scenarios})
        utilities = source.base.utilities
        found = utilities if utilities.units.name == "segment" else segments and utilities_of(segments)
        if found and found.units.name != "segment":
            raise ConjointError("segments takes a latent class fit. Make one with fit_latent_class.")
        groups, left_out = groups_of(utilities, found, filters)
        if found is not utilities and any(not group.trait for group in groups[1:]):
            notes.append("The filter counts each respondent in the segment to which they most likely belong.")
        axes = tuple(map(Axis.of, utilities.coding.effects))
        model = cls(markets, source.ours, axes, groups, tuple(left_out), found, tuple(notes))
        if len(model.products) > MOST_PRODUCTS:
            raise TooLarge(
                f"There are {len(model.products):,} products, and an export takes {MOST_PRODUCTS}. Use fewer."
            )
        return model

    @property
    def market(self) -> Market:
        return next(iter(self.markets.values()))

    @property
    def keep(self) -> int:
        """How many of a person's best alternatives get a share, or 0 for all."""
        return {"logit": 0, "top_n": self.market.top_n}.get(self.market.rule, 1)

    @cached_property
    def products(self) -> list[Offer]:
        """The starting market's products, and then those that only scenarios have, which are not on offer."""
        products = {offer.name: offer for offer in self.offers(self.market)}
        for offer in (offer for market in self.markets.values() for offer in self.offers(market)):
            products.setdefault(offer.name, replace(offer, offered=False))
        return list(products.values())

    @cached_property
    def blank(self) -> Offer:
        """What a new product starts as. It is not calibrated, and not the status quo."""
        marked = bool(self.market.study.status_quo)
        first = next((one for one in self.products if not marked or one.at[-1] == 1), self.products[0])
        return replace(first, offset=0.0, offered=True)

    def offers(self, market: Market) -> list[Offer]:
        base = market.base_cost or 0.0
        return [
            Offer(
                name,
                [
                    None if level is None else self.position(a, level)
                    for a, level in enumerate(levels.values())
                ],
                market.availability.get(name, 1) > 0,
                market.adjustments.get(name, 0.0),
                base.get(name) if isinstance(base, Mapping) else float(base),
            )
            for name, levels in market.products.items()
        ]

    def position(self, attribute: int, level: Any) -> float:
        known = self.market.study.attributes[attribute]
        return known.index(level) + 1.0 if known.values is None else float(amount_of(known, level))

    @cached_property
    def column_names(self) -> list[str]:
        return [": ".join(dict.fromkeys(key)) for key in self.market.utilities.coding.columns]

    @cached_property
    def price(self) -> int | None:
        study = self.market.study
        return study.position(study.price) if study.price else None

    @property
    def measures(self) -> list[str]:
        return list(MEASURES[: 1 if self.price is None else 3 if self.market.has_costs else 2])

    @cached_property
    def costs(self) -> dict[int, Axis]:
        """By attribute, its cost as an axis with one column."""
        study, axes = self.market.study, {}
        for name, costs in self.market.costs.items():
            a = study.position(name)
            labels = costs if study[name].continuous else study[name].levels
            table = np.array(sorted((self.position(a, label), costs.get(label, 0.0)) for label in labels))
            axes[a] = replace(self.axes[a], knots=table[:, 0], rows=table[:, 1:], log=False)
        return axes

    @cached_property
    def conditions(self) -> dict[int, tuple[int, list[float]]]:
        """By attribute, parents first: its parent, and the parent's positions at which it applies."""
        conditions = self.market.study.conditions
        return {a: (parent, [self.axes[parent].positions[at] for at in own]) for a, parent, own in conditions}

    @cached_property
    def optional(self) -> list[bool]:
        """For each attribute, whether some product goes without it where it could have it."""
        products = [offer.at for market in self.markets.values() for offer in self.offers(market)]

        def lacks(at: Sequence[float | None], a: int) -> bool:
            parent, allowed = self.conditions.get(a, (a, [None]))
            return at[a] is None and at[parent] in allowed

        return [any(lacks(at, a) for at in products) for a in range(len(self.axes))]

    @cached_property
    def prohibitions(self) -> list[Rule]:
        study = self.market.study
        return [self._rule(combination) for combination in study.prohibited + study.excluded]

    @cached_property
    def price_rows(self) -> list[tuple[Kind, list[float]]]:
        """With conditional prices, each kind of product with its price at every tier."""
        study, rows = self.market.study, []
        if table := study.price_table:
            # The status quo is of no kind, because it may have any price that was tested.
            new = ((len(self.axes) - 1, 0),) if study.status_quo else ()
            for key, tiers in table.rows:
                levels = (*zip(table.by, key, strict=True), *new)
                kind = [
                    (a, above, self._places(a)[level].item(), below)
                    for (a, above, below), (_, level) in zip(self._rule(levels), levels, strict=True)
                ]
                rows.append((kind, self._places(table.price)[list(tiers)].tolist()))
        return rows

    def _places(self, attribute: int) -> np.ndarray:
        return np.array(self.market.study.attributes[attribute].values or self.axes[attribute].positions)

    def _rule(self, combination: Combination) -> Rule:
        """An amount between two levels counts as either, because it is interpolated from both."""
        rule = []
        for a, level in combination:
            places = self._places(a)
            lower, higher = places[places < places[level]], places[places > places[level]]
            rule.append((a, float(lower.max(initial=-1e300)), float(higher.min(initial=1e300))))
        return rule

    def row_order(self, coefficients: np.ndarray) -> np.ndarray:
        """Units in an order that says nothing of the answers file's, without those who weigh nothing."""
        order = np.lexsort(coefficients.T)
        return order[self.market.utilities.weights[order] > 0]

    def export(self, path: Path, carried: Utilities, notes: Sequence[str]) -> Export:
        names = tuple(group.name for group in self.groups)
        return Export(path, self.market.replace(fit=carried), names, self.left_out, tuple(notes))


def _plain(markets: dict[str, Market]) -> tuple[dict[str, Market], list[str]]:
    """The markets without what only Python simulates, and what their reader must know."""
    base = next(iter(markets.values()))
    shares = simulate(base, intervals=False).value[0]
    partly = any(0 < share < 1 for market in markets.values() for share in market.availability.values())
    dropped = ["randomized first choice"] * (base.rule == "randomized_first_choice")
    dropped += ["partial availability"] * partly
    rule = "logit" if dropped or base.rule == "logit" else RULES[base.rule].replace("-N", f"-{base.top_n}")
    notes = [
        f"Shares follow the {rule} rule. They show preference, and are not a sales forecast.",
        *(note for note in base.notes if note not in base.flags),
    ]
    if not dropped:
        return markets, notes

    def plain(market: Market, adjustments: Mapping[str, float]) -> Market:
        gone = {name: 0 for name, share in market.availability.items() if not share}
        own = {name: one for name, one in adjustments.items() if name in market.alternatives}
        return market.replace(rule="logit", availability=gone, adjustments={**market.adjustments, **own})

    pairs = zip(base.alternatives, shares.tolist(), strict=True)
    known = {name: max(share, 1e-6) for name, share in pairs if base.availability.get(name, 1)}
    adjustments = plain(base, {}).calibrate(known).adjustments
    notes.append(
        f"The full analysis uses {' and '.join(dropped)}, which this simulator does not. It is tuned to"
        " start from the same shares, but the effect of a change can differ."
    )
    return {name: plain(market, adjustments) for name, market in markets.items()}, notes


def arbitrary_levels(utilities: Utilities, count: int) -> np.ndarray:
    """(product, attribute) level indices at random, in combinations of the kind that were shown."""
    study, rng = utilities.coding.study, np.random.default_rng(0)
    levels = rng.integers(study.level_counts, size=(count, len(study.attributes)))
    for tangle in utilities.confounding.tangles:
        if tangle.attributes and len(tangle.combinations):
            levels[:, tangle.attributes] = rng.choice(tangle.combinations, len(levels))
    if study.status_quo:
        levels[:, -1] = 0
    if table := study.price_table:
        levels[:, table.price] = table.offered(levels)[:, 0]
    levels[~study.applies(levels)] = NOT_SHOWN
    return levels


def _starting_market(utilities: Utilities) -> Market:
    """Up to three arbitrary products that the study allows and the answers can compare."""
    study, levels = utilities.coding.study, arbitrary_levels(utilities, 300)
    products: dict[str, Any] = {}
    for row in levels[~study.forbids(levels)]:
        product = {
            one.name: None if at == NOT_SHOWN else level_at(one, at)
            for one, at in zip(study.attributes, row, strict=True)
        }
        wider = {**products, f"Product {len(products) + 1}": product}
        if (
            len(products) < 3
            and product not in products.values()
            and comparable(Market(utilities, wider), {})
        ):
            products = wider
    if not products:
        raise ConjointError(
            "No product to start from was found. Export a Market with products that were shown."
        )
    return Market(utilities, products)
