"""Willingness to pay against competitors: the price rise that a feature makes up for."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import ConjointError, check_count
from ..core.estimate import Estimate
from ..core.progress import Job, Progress, run
from ..core.table import Table
from .money import price_attribute
from .pricing import grid
from .product import Product, adapted, is_status_quo, level_label, open_levels, own_attribute, tested_range
from .rules import comparable, simulate
lazy from .simulator import Market

Contrast = tuple[str, Any, Any]
"""An attribute, a level, and the level that it is measured from."""

_UNBOUNDED = 1e200  # stands for infinity, which quantiles cannot interpolate
_TRIES = 1000


def willingness_to_pay(
    market: Market,
    product: str,
    *,
    base: Mapping[str, Any] | None = None,
    random_markets: int = 0,
    progress: bool | None = None,
) -> Table:
    """How much more can the product charge with a level, and keep the share that it has without?

    By (attribute, level): versus, wtp, low, high, extrapolated.
    base: by attribute, the level to measure from. By default it is the one that sells least.
    random_markets: give the median over this many markets, in which all products' levels are drawn at random.
    """
    name, price = market.name(product), price_attribute(market)
    check_count("random_markets", random_markets, least=0, most=10_000)
    if len(market.alternatives) < 2 or np.isnan(market.checked[name].price):
        raise ConjointError(f'"{name}" needs a price, and a rival or None to lose share to. Add one.')
    if not isinstance(base or {}, Mapping):
        raise ConjointError(f'Write base as {{"Brand": "A"}}, not {base!r}.')
    given = {market.study[key].name: level for key, level in (base or {}).items()}
    contrasts: list[Contrast] = []
    for attribute in market.study.attributes:
        if attribute is not price and market.products[name][attribute.name] is not None:
            contrasts += _contrasts(market, name, attribute.name, given.get(attribute.name))
    if not contrasts:
        raise ConjointError(f"No attribute besides {price.name} has levels that can be compared.")
    return run(_job(market, name, contrasts, random_markets), progress=progress)


def _contrasts(market: Market, name: str, attribute: str, base: Any) -> list[Contrast]:
    variants = {
        level: {name: market.varied(name, {attribute: level}, keep_tier=True)}
        for level in open_levels(market.study, market.checked[name], market.study[attribute])
    }
    priced = {level: variant for level, variant in variants.items() if not np.isnan(variant[name].price)}
    levels = [level for level, variant in priced.items() if comparable(market, variant)]
    if base is not None:
        without = market.varied(name, {attribute: base}, keep_tier=True)
        if np.isnan(without.price):
            raise ConjointError(f'With {attribute} "{base}" there is no price. Measure from another level.')
        base = without.levels[attribute]
    elif levels:
        shares = simulate(market, [variants[level] for level in levels], [name], intervals=False)
        base = levels[shares.value.argmin()]
    return [(attribute, level, base) for level in levels if level != base]


def _job(market: Market, name: str, contrasts: list[Contrast], random_markets: int) -> Job[Table]:
    rng = np.random.default_rng(market.seed)
    rises: list[Estimate] = []
    outside: list[np.ndarray] = []

    def table() -> Table:
        rise = rises[0].map(lambda *each: np.median(each, axis=0), *rises[1:])
        figures = rise.columns("wtp", market.confidence)
        columns: dict[str, Any] = {
            "versus": [level_label(market.study[key], base) for key, _, base in contrasts],
            **{key: np.where(np.abs(x) > 1e100, np.copysign(np.inf, x), x) for key, x in figures.items()},
            "extrapolated": np.mean(outside, axis=0) >= 0.5,
        }
        notes = []
        if columns["extrapolated"].any():
            notes.append(
                "Extrapolated figures take the price outside the tested range, so treat them as rough."
            )
        if any(np.isinf(columns[key]).any() for key in figures):
            notes.append("An infinite figure means that no price brings the share back.")
        if random_markets:
            notes.append(f"Figures are medians over {len(rises):,} random markets.")
        keys = [(key, level_label(market.study[key], level)) for key, level, _ in contrasts]
        return market.table(columns, pd.MultiIndex.from_tuples(keys, names=["attribute", "level"]), *notes)

    for done in range(max(random_markets, 1)):
        one = _random_market(market, name, contrasts, rng) if random_markets else market
        each, beyond = zip(*_rises(one, name, contrasts, coarse=bool(random_markets)), strict=True)
        rises.append(each[0].map(lambda *columns: np.stack(columns, axis=-1), *each[1:]))
        outside.append(np.array(beyond))
        yield Progress("Willingness to pay", done + 1, max(random_markets, 1), table)


def _rises(
    market: Market, name: str, contrasts: list[Contrast], *, coarse: bool
) -> Iterator[tuple[Estimate, bool]]:
    """Each contrast's rise in price, and whether that leaves the range tested with the level."""
    price, grids = price_attribute(market), {}
    # Under conditional prices, the price without the level may be one that was never shown with it.
    free = market.replace(extrapolate=True) if price.tiers else market
    for attribute, level, base in contrasts:
        without, changed = (market.varied(name, {attribute: one}, keep_tier=True) for one in (base, level))
        own = own_attribute(changed, price)
        if (key := (changed.prices, without.price)) not in grids:
            grids[key] = _prices(free, name, [*grid(own, 9 if coarse else 41), without.price])
        rise = _rise(free, name, without, {attribute: level}, grids[key])
        low, high = tested_range(own)
        yield rise, not low <= without.price + rise.value <= high


def _prices(market: Market, name: str, amounts: list[float]) -> np.ndarray:
    """Where to look for the price that restores the share."""
    price, prices = price_attribute(market), np.unique(amounts)
    prices = prices[[comparable(market, {name: market.varied(name, {price.name: at})}) for at in prices]]
    if len(prices) < 2:
        reasons = " ".join(market.utilities.confounding.notes)
        raise ConjointError(f'The effect of price on "{name}" cannot be estimated. {reasons}')
    return prices


def _rise(
    market: Market, name: str, without: Product, change: Mapping[str, Any], prices: np.ndarray
) -> Estimate:
    start, price = without.price, price_attribute(market).name
    variants = [{name: market.varied(name, {**change, price: at})} for at in prices]
    shares = simulate(market, [{name: without}, *variants], [name])
    at = int(np.searchsorted(prices, start))

    def solve(values: np.ndarray) -> np.ndarray:
        # On the scale of log odds, a logit's share is a straight line in a linear price.
        bounded = np.clip(values[..., 0], 1e-15, 1 - 1e-15)
        odds = np.log(bounded / (1 - bounded))
        gap = odds[..., 1:] - odds[..., :1]
        # Past the tested prices, the curve goes on at its average slope. Each respondent's own last
        # stretch would be too noisy to continue.
        fall = (gap[..., 0] - gap[..., -1]) / (prices[-1] - prices[0])
        up = _crossing(gap[..., at:], prices[at:] - start, fall)
        down = _crossing(-gap[..., at::-1], start - prices[at::-1], fall)
        return np.where(gap[..., at] > 0, up, 0 - down)

    return shares.map(solve)


def _crossing(gap: np.ndarray, distance: np.ndarray, fall: np.ndarray) -> np.ndarray:
    """The first distance at which `gap` (..., distance) has fallen to zero, going on at the rate `fall`."""
    after = (gap <= 0).argmax(axis=-1)[..., None]
    before = np.maximum(after - 1, 0)
    high, low = np.take_along_axis(gap, before, -1), np.take_along_axis(gap, after, -1)
    found = distance[before] + (distance[after] - distance[before]) * high / np.where(
        high > low, high - low, 1
    )
    beyond = np.where(fall > 0, distance[-1] + gap[..., -1] / np.maximum(fall, 1e-90), _UNBOUNDED)
    return np.where((gap <= 0).any(axis=-1), found[..., 0], beyond)


def _random_market(market: Market, name: str, contrasts: list[Contrast], rng: np.random.Generator) -> Market:
    study, changes = market.study, {}
    # The contrasts need their attributes, so whatever those depend on stays as it is.
    needed = {study.names[parent] for _, parent, _ in study.conditions}
    for each, own in market.checked.items():
        options = {
            one.name: open_levels(study, own, one)
            for one in study.attributes
            if own.levels[one.name] is not None and one.name not in needed
        }
        for _ in range(
            0 if is_status_quo(study, dict(enumerate(own.levels.values()))) and each != name else _TRIES
        ):
            drawn = {key: levels[rng.integers(len(levels))] for key, levels in options.items() if levels}
            # The price is drawn among the product's own, and its tier is kept through the other changes.
            priced = market.varied(each, {key: drawn.pop(key) for key in list(drawn) if study[key].tiers})
            tried = [drawn, *({key: level} for key, level, _ in contrasts if each == name)]
            products = [market.product(each, adapted(study, priced, tried[0], keep_tier=True))]
            products += [
                market.product(each, adapted(study, products[0], one, keep_tier=True)) for one in tried[1:]
            ]
            if not products[0].prohibited and all(comparable(market, {each: one}) for one in products):
                changes[each] = products[0].levels
                break
    return market.change(changes)
