"""Demand, revenue and profit as a price moves, the best price, and elasticities."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.interpolate import PchipInterpolator

from ..core.errors import ConjointError, check_count, check_number, listing
from ..core.estimate import Estimate
from ..core.study import Attribute
from ..core.table import Table, noted, notes_of
from .comparison import beside, ratio
from .money import outcomes, price_attribute, worth
from .product import Product, amount_of, level_label, own_attribute, tested_range
from .rules import comparable, simulate
lazy from .simulator import Market

_MOST_POINTS = 10_000


def grid(attribute: Attribute, points: int) -> list[float]:
    """Evenly spaced amounts over the tested range, with the tested levels among them."""
    check_count("points", points, least=2, most=_MOST_POINTS)
    low, high = tested_range(attribute)
    tested = np.array((low, high) if attribute.continuous else attribute.values)
    even = np.linspace(low, high, points).round(5 - int(np.floor(np.log10(high - low))))
    apart = np.abs(even[:, None] - tested).min(axis=1) > (high - low) * 1e-4
    return sorted([*tested.tolist(), *even[apart].tolist()])


def _moved(
    market: Market, name: str, attribute: Attribute, given: Iterable[Any] | None, points: int
) -> tuple[np.ndarray, list[dict[str, Product]]]:
    """Amounts, and the product at each. A grid of ours leaves out what the answers cannot compare."""
    if isinstance(given, str) or not isinstance(given, Iterable | None):
        raise ConjointError(f"Give the prices as a list, such as {list(tested_range(attribute))}.")
    amounts = grid(attribute, points) if given is None else list(given)
    check_count("The number of prices", len(amounts), most=_MOST_POINTS + len(attribute.levels))
    variants = [{name: market.varied(name, {attribute.name: amount}, keep_tier=True)} for amount in amounts]
    if given is None:
        known = [variant for variant in variants if comparable(market, variant)]
        variants = known if len(known) > 1 else variants
    return np.array([amount_of(attribute, one[name].levels[attribute.name]) for one in variants]), variants


def _flags(name: str, amounts: np.ndarray, variants: Sequence[dict[str, Product]]) -> list[str]:
    kinds = {
        "prohibited in the study": [one[name].prohibited for one in variants],
        "extrapolated": [bool(one[name].outside) for one in variants],
    }
    return [
        f'"{name}" is {kind} at {listing([f"{amount:g}" for amount in amounts[marked]], at_most=6)}.'
        for kind, marked in kinds.items()
        if any(marked)
    ]


def _curve(
    market: Market,
    measure: str,
    product: str,
    attribute: Attribute,
    prices: Iterable[Any] | None,
    points: int,
    also: Sequence[str] = (),
) -> Table:
    name = market.name(product)
    amounts, variants = _moved(market, name, attribute, prices, points)
    total = outcomes(market, measure, variants, market.names([name, *market.names(also)]))
    columns = total.map(lambda values: values.sum(axis=-1)).columns(measure, market.confidence)
    index = pd.Index(amounts, name="price" if attribute.name == market.study.price else attribute.name)
    return market.table(columns, index, *_flags(name, amounts, variants))


def demand_curve(
    market: Market,
    product: str,
    *,
    prices: Iterable[Any] | None = None,
    points: int = 25,
    attribute: str | None = None,
) -> Table:
    """How does share respond to the product's price, with rivals unchanged? By price: share, low, high.

    prices: the prices to simulate. By default, `points` across the tested range, and the tested ones.
    attribute: another numeric attribute to move instead of the price.
    """
    named = price_attribute(market) if attribute is None else market.study[attribute]
    moving = own_attribute(market.checked[market.name(product)], named)
    tested_range(moving)
    return _curve(market, "share", product, moving, prices, points)


def money_curve(
    market: Market,
    measure: str,
    product: str,
    *,
    prices: Iterable[Any] | None = None,
    points: int = 25,
    also: Sequence[str] = (),
) -> Table:
    """Revenue or profit by price."""
    return _curve(market, measure, product, price_attribute(market, product), prices, points, also)


def demand_curves(
    market: Market, *, around: Any = None, prices: Iterable[Any] | None = None, points: int = 25
) -> Table:
    """Each product's demand while all the others sell at one price. By (product, price): share, low, high.

    around: that price. By default it is the middle tested one. Under conditional prices it is a tier.
    """
    price = price_attribute(market)
    priced = [name for name, one in market.checked.items() if not np.isnan(one.price)]
    tested = {name: sorted(price_attribute(market, name).values or ()) for name in priced}
    middle = {name: amounts[(len(amounts) - 1) // 2] for name, amounts in tested.items()}
    level = market.change({name: {price.name: middle[name] if around is None else around} for name in priced})
    prices = list(prices) if isinstance(prices, Iterable) and not isinstance(prices, str) else prices
    curves = {name: demand_curve(level, name, prices=prices, points=points) for name in priced}
    notes = [note for curve in curves.values() for note in notes_of(curve)]
    labels = dict.fromkeys(level_label(price, level.checked[name].price) for name in priced)
    own = ", each within its own range" if len(labels) > 1 else ""
    held = f"The other products are priced at {' or '.join(labels)}{own}."
    return noted(pd.concat(curves, names=["product"]), [*notes, held])


def best_price(
    market: Market,
    product: str,
    *,
    measure: str | None = None,
    prices: Iterable[Any] | None = None,
    also: Sequence[str] = (),
) -> Table:
    """Which price earns most, if rivals stand still? One row: price, low, high, share, the measure, gain.

    measure: "profit" or "revenue". By default it is profit if the market has costs.
    low, high: where the best price lies, draw by draw. `gain` is over the product's present price.
    """
    name, measure = market.name(product), measure or ("profit" if market.has_costs else "revenue")
    amounts, variants = _moved(market, name, price_attribute(market, name), prices, 151)
    allowed = np.array([not one[name].prohibited for one in variants])
    allowed |= not allowed.any()  # prohibited whatever its price: flagged, like its other figures
    amounts, tried = (
        amounts[allowed],
        [*(one for one, fine in zip(variants, allowed, strict=True) if fine), {}],
    )
    line = market.names([name, *market.names(also)])
    factors, shares = worth(market, measure, tried, line), simulate(market, tried, line)
    total = shares.map(lambda values: (values * factors).sum(axis=-1))
    best = int(total.value[:-1].argmax())
    columns = {
        **total.map(lambda values: amounts[values[..., :-1].argmax(axis=-1)]).columns(
            "price", market.confidence
        ),
        **beside(shares.map(lambda values: values[..., best, 0]), "share", market.confidence),
        **beside(total.map(lambda values: values[..., best]), measure, market.confidence),
        **beside(total.map(lambda values: values[..., best] - values[..., -1]), "gain", market.confidence),
    }
    notes = _flags(name, amounts[best : best + 1], tried[best : best + 1])
    if amounts[best] in (amounts.min(), amounts.max()):
        end = "lowest" if amounts[best] == amounts.min() else "highest"
        notes.append(f"The best price is the {end} one considered, so a better one may lie beyond it.")
    return market.table(columns, pd.Index([name], name="product"), *notes)


def elasticity(market: Market, product: str, *, prices: Iterable[Any] | None = None) -> Table:
    """How sensitive is demand? By step between prices: start, end, elasticity, low, high, demand.

    A step's elasticity is the relative change in share over the relative change in price, both measured from
    its start. The last row, "average", spans the lowest to the highest price and measures from midpoints.
    Demand is "elastic" from a size of 1. `prices` are by default the tested ones.
    """
    name, price = market.name(product), price_attribute(market, product)
    amounts, variants = _moved(market, name, price, prices, 5 if price.continuous else 2)
    if len(amounts) < 2 or not np.diff(amounts).all():
        raise ConjointError("An elasticity needs two different prices or more, as in prices=[100, 105].")
    steps = [*pairwise(range(len(amounts))), (int(amounts.argmin()), int(amounts.argmax()))]
    start, end = np.array(steps).T
    along = np.append(np.zeros(len(steps) - 1), 0.5)

    def relative(values: np.ndarray) -> np.ndarray:
        change = values[..., end] - values[..., start]
        return ratio(change, values[..., start] + along * change)

    figure = simulate(market, variants, [name]).map(
        lambda shares: relative(shares[..., 0]) / relative(amounts)
    )
    columns = {
        "start": amounts[start],
        "end": amounts[end],
        **figure.columns("elasticity", market.confidence),
        "demand": [_kind(value) for value in figure.value],
    }
    labels = [f"{amounts[a]:g} to {amounts[b]:g}" for a, b in steps[:-1]]
    return market.table(
        columns, pd.Index([*labels, "average"], name="step"), *_flags(name, amounts, variants)
    )


def _kind(elasticity: float) -> str:
    return "undefined" if np.isnan(elasticity) else "elastic" if abs(elasticity) >= 1 else "inelastic"


def cross_elasticities(market: Market, *, step: float = 0.02) -> Table:
    """If one price rises by 1%, by how many percent does each share move? By (price_of, share_of).

    step: how far each price moves up and down, as a fraction of the tested range.
    """
    price = price_attribute(market)
    fraction = check_number("step", step, 0.001, 1)
    priced = {name: one.price for name, one in market.checked.items() if not np.isnan(one.price)}
    ends = np.zeros((len(priced), 2))
    for pair, (name, at) in zip(ends, priced.items(), strict=True):
        low, high = tested_range(price_attribute(market, name))
        pair[:] = np.clip(at + np.array([-1, 1]) * fraction * (high - low), min(low, at), max(high, at))
    variants = [
        {name: market.varied(name, {price.name: end})}
        for name, pair in zip(priced, ends, strict=True)
        for end in pair
    ]
    per_change = (np.array(list(priced.values())) / (ends[:, 1] - ends[:, 0]))[:, None]
    figure: Estimate = simulate(market, [{}, *variants]).map(
        lambda shares: ratio(shares[..., 2::2, :] - shares[..., 1::2, :], shares[..., :1, :]) * per_change
    )
    index = pd.MultiIndex.from_product([list(priced), market.alternatives], names=["price_of", "share_of"])
    return market.table(figure.columns("elasticity", market.confidence), index)


def smooth_curve(curve: pd.DataFrame | pd.Series, *, points: int = 101) -> Table:
    """A curve indexed by price, filled in with monotone cubics (PCHIP), which never overshoot its points."""
    check_count("points", points, least=2, most=_MOST_POINTS)
    frame = pd.DataFrame(curve).sort_index().select_dtypes("number")
    if not pd.api.types.is_numeric_dtype(frame.index) or not frame.index.is_unique or len(frame) < 2:
        raise ConjointError("smooth_curve needs one curve, with two different prices or more as its index.")
    known = frame.index.to_numpy(float)
    x = np.linspace(known[0], known[-1], points)
    columns = {
        name: PchipInterpolator(known, values)(x) if np.isfinite(values).all() else np.nan
        for name, values in frame.items()
    }
    return noted(pd.DataFrame(columns, index=pd.Index(x, name=frame.index.name)), notes_of(frame))
