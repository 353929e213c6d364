"""Costs, and what a share is worth."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.errors import ConjointError, check_number, check_option
from ..core.estimate import Estimate
from ..core.study import Attribute, Study
from .product import Product, amount_of, own_attribute
from .rules import Variant, simulate
lazy from .simulator import Market

MEASURES = ("share", "revenue", "profit")


def checked_costs(study: Study, costs: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """Costs by attribute and level, under the study's own spelling."""
    if not isinstance(costs, Mapping):
        raise ConjointError('Give costs by level, as in {"Size": {"Large": 2.5}}. One figure is a base_cost.')
    checked = {}
    for name, given in costs.items():
        attribute = study[name]
        if isinstance(given, list | tuple | np.ndarray) and len(given) == len(attribute.levels):
            given = dict(zip(attribute.levels, given, strict=True))
        if not isinstance(given, Mapping):
            raise ConjointError(f'Give the costs of {name} by level, as in {{"{attribute.levels[0]}": 2.5}}.')
        if attribute.continuous and len(given) < 2:
            raise ConjointError(f"{name} is continuous. Give its cost at two amounts or more.")
        checked[attribute.name] = {
            _key(attribute, level): check_number(f"The cost of {name} {level}", cost)
            for level, cost in given.items()
        }
    return checked


def _key(attribute: Attribute, level: object) -> str:
    if attribute.continuous and attribute.find(level) is None:
        return f"{amount_of(attribute, level):.15g}"
    return attribute.levels[attribute.index(level)]


def unit_cost(market: Market, name: str, product: Product) -> float:
    """The base cost plus the costs of the levels. Amounts between levels cost in proportion."""
    if isinstance(market.base_cost, Mapping) and market.base_cost and name not in market.base_cost:
        raise ConjointError(f'"{name}" has no base cost. Add it to base_cost, or give one figure for all.')
    cost = market.base_cost.get(name, 0.0) if isinstance(market.base_cost, Mapping) else market.base_cost
    for attribute_name, costs in market.costs.items():
        attribute, level = market.study[attribute_name], product.levels[attribute_name]
        if level is None:
            continue
        if not attribute.continuous and attribute.find(level) is not None:
            cost += costs.get(_key(attribute, level), 0.0)
            continue
        labels = costs if attribute.continuous else attribute.levels
        x, y = np.array(sorted((amount_of(attribute, label), costs.get(label, 0.0)) for label in labels)).T
        amount = amount_of(attribute, level)
        right = np.clip(np.searchsorted(x, amount), 1, len(x) - 1)
        cost += y[right] + (amount - x[right]) * (y[right] - y[right - 1]) / (x[right] - x[right - 1])
    return float(cost)


def price_attribute(market: Market, product: str | None = None) -> Attribute:
    """The price, as it was tested for one product if that is named."""
    if market.study.price is None:
        raise ConjointError('This needs a price, and the study has none. Name it, as in price="Price".')
    price = market.study[market.study.price]
    return price if product is None else own_attribute(market.checked[market.name(product)], price)


def check_measure(market: Market, measure: str) -> None:
    check_option("measure", measure, MEASURES)
    if measure != "share":
        price_attribute(market)
    if measure == "profit" and not market.has_costs:
        raise ConjointError("Profit needs costs. Give the market costs={...} by level, or a base_cost.")


def worth(market: Market, measure: str, variants: Sequence[Variant], names: Sequence[str]) -> np.ndarray:
    """(variant, product): what turns a share into the measure."""
    check_measure(market, measure)
    factors = np.ones((len(variants), len(names)))
    if measure != "share":
        for row, variant in zip(factors, variants, strict=True):
            for column, name in enumerate(names):
                product = variant.get(name) or market.checked[name]
                cost = unit_cost(market, name, product) if measure == "profit" else 0.0
                row[column] = (np.nan_to_num(product.price) - cost) * (market.size or 1)
    return factors


def outcomes(
    market: Market,
    measure: str,
    variants: Sequence[Variant],
    names: Sequence[str],
    *,
    intervals: bool = True,
) -> Estimate:
    """(variant, product) share, revenue or profit."""
    factors = worth(market, measure, variants, names)
    return simulate(market, variants, names, intervals=intervals).map(lambda shares: shares * factors)
