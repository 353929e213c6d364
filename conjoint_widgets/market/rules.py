"""From products and a choice rule to shares: the one path that every figure of the simulator takes."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np
lazy from scipy.special import ndtri
lazy from scipy.stats import qmc

from ..algorithms.lanes import LANES
from ..algorithms.shares import ABSENT, Markets
from ..core.coding import Coding
from ..core.errors import ConjointError
from ..core.estimate import Estimate
from .population import population_of
from .product import Product, amount_of
lazy from .simulator import Market

RULES = {
    "logit": "share of preference",
    "top_n": "top-N",
    "first_choice": "first choice",
    "randomized_first_choice": "randomized first choice",
}

type Variant = Mapping[str, Product | None]
"""The products that differ from the market's own. None takes one out."""

_MARKETS_AT_ONCE = 128  # keeps the kernel's sums in cache
_EXACT_STORES = 8  # up to this many partly available products, every combination is run
_ERRORS = 2**15
_GUMBEL_SD = np.pi / np.sqrt(6)


def simulate(
    market: Market,
    variants: Sequence[Variant] = ({},),
    counted: Sequence[str] | None = None,
    *,
    intervals: bool = True,
) -> Estimate:
    """Shares (variant, counted alternative). All alternatives are counted unless some are named."""
    names = market.alternatives
    slots = np.array([names.index(name) for name in (names if counted is None else counted)])
    on_shelf, chances = _stores(market)
    step = max(1, _MARKETS_AT_ONCE // len(chances))
    parts = [
        _batch(market, variants[start : start + step], slots, on_shelf, chances, intervals)
        for start in range(0, len(variants), step)
    ]
    shares = parts[0].map(lambda *pieces: np.concatenate(pieces, axis=-2), *parts[1:])
    if not np.isfinite(shares.value).all():
        raise ConjointError(
            "These products' utilities are too large to compute. Stay nearer the tested range."
        )
    if counted is None:  # removes the rounding of single precision
        return shares.map(lambda values: values / values.sum(axis=-1, keepdims=True))
    return shares


def rows_of(market: Market, variant: Variant) -> np.ndarray:
    """(alternative, parameter) for what is on offer."""
    offered = {**market.checked, **variant}
    rows = [one.row for name, one in offered.items() if one and market.availability.get(name, 1) > 0]
    return np.array([*rows, market.utilities.coding.none_row] if market.none else rows)


def comparable(market: Market, variant: Variant) -> bool:
    """Whether the answers determine the shares of this variant."""
    confounding = market.utilities.confounding
    if not confounding.directions.size:
        return True
    rows = rows_of(market, variant)
    return bool(confounding.estimable(rows - rows[:1]).all())


def _batch(
    market: Market,
    variants: Sequence[Variant],
    slots: np.ndarray,
    on_shelf: np.ndarray,
    chances: np.ndarray,
    intervals: bool,
) -> Estimate:
    coding, names, population = market.utilities.coding, market.alternatives, population_of(market.utilities)
    # Each distinct alternative gets one row, however many of the variants offer it.
    index: dict[tuple[Product | None, float], int] = {}

    def row(name: str, product: Product | None) -> int:
        return index.setdefault((product, market.adjustments.get(name, 0.0)), len(index))

    members = np.tile([row(name, market.checked.get(name)) for name in names], (len(variants), 1))
    for number, variant in enumerate(variants):
        if not comparable(market, variant):
            market.utilities.confounding.require_comparable(
                rows_of(market, variant), "These products' shares"
            )
        for name, product in variant.items():
            members[number, names.index(name)] = ABSENT if product is None else row(name, product)
    members = np.where(on_shelf, members[:, None], ABSENT)
    chances = chances * (members != ABSENT).any(axis=2)
    if not chances.any(axis=1).all():
        raise ConjointError("Nothing is on offer in this market. Add a product, or make one available.")
    chances /= chances.sum(axis=1, keepdims=True)

    products = [product for product, _ in index]
    keep = {"logit": 0, "top_n": market.top_n}.get(market.rule, 1)
    scale, noise = 1.0, np.zeros((len(products), 0), population.dtype)
    if market.rule == "randomized_first_choice":
        if market.product_error:  # Gumbel error on products has a closed form: the logit
            scale, keep = 1 / market.product_error, 0
        if market.attribute_error:
            noise = _noise(coding, products, scale * market.attribute_error, market.seed, population.dtype)
    rows = np.array([coding.none_row if product is None else product.row for product in products])
    offsets = np.array([offset for _, offset in index], dtype=float)
    with np.errstate(over="ignore"):
        markets = Markets.of(
            rows * scale * market.exponent,
            offsets * scale,
            members.reshape(-1, len(names)),
            slots,
            keep,
            noise,
        )
    return population.shares(markets, intervals=intervals).map(
        lambda shares: (
            shares.reshape(*shares.shape[:-2], *chances.shape, len(slots)) * chances[..., None]
        ).sum(-2)
    )


def _stores(market: Market) -> tuple[np.ndarray, np.ndarray]:
    """What a shopper may find on the shelf (store, alternative), and the chance of each store."""
    names = market.alternatives
    available = np.array([market.availability.get(name, 1.0) for name in names])
    partly = np.flatnonzero((available > 0) & (available < 1))
    count = 2 ** min(len(partly), _EXACT_STORES)
    on_shelf = np.tile(available > 0, (count, 1))
    if len(partly) <= _EXACT_STORES:
        on_shelf[:, partly] = (np.arange(count)[:, None] >> np.arange(len(partly))) & 1
        return on_shelf, np.where(on_shelf, available, 1 - available).prod(axis=1)
    for slot in partly:
        # Seeded by name, a product is in the same stores in every scenario and in any order.
        order = np.random.default_rng([market.seed, crc32(names[slot].encode())]).permutation(count)
        on_shelf[:, slot] = order < max(1, round(available[slot] * count))
    return on_shelf, np.full(count, 1 / count)


def _noise(
    coding: Coding, products: Sequence[Product | None], size: float, seed: int, dtype: np.dtype
) -> np.ndarray:
    """(product, error): the sum of its levels' errors. Price has none, so demand curves get no kinks."""
    study = coding.study
    effects = [one for one in coding.effects if one.attribute.name != study.price] or list(coding.effects)
    ends = np.cumsum([len(effect.shown_levels) for effect in effects])
    errors = _errors(int(ends[-1]) + 1, seed)
    noise = np.zeros((len(products), errors.shape[1]), dtype)
    for total, product in zip(noise, products, strict=True):
        if product is None:
            total += errors[-1]
            continue
        for effect, end in zip(effects, ends, strict=True):
            attribute, shown = effect.attribute, effect.shown_levels
            level, own = product.levels[attribute.name], errors[end - len(shown) : end]
            if level is None:
                continue
            if attribute.values is None:
                total += own[attribute.index(level)] / len(effects) ** 0.5
                continue
            # An amount between levels blends their errors, scaled so that its variance is the same.
            amounts = np.array([amount_of(attribute, label) for label in shown])
            order = np.argsort(amounts)
            place = float(np.interp(amount_of(attribute, level), amounts[order], np.arange(len(shown))))
            left = min(int(place), len(shown) - 2)
            blend = np.array([left + 1 - place, place - left])
            first, second = (blend / np.linalg.norm(blend) / len(effects) ** 0.5).tolist()
            total += first * own[order[left]] + second * own[order[left + 1]]
    noise *= size * _GUMBEL_SD
    return noise


@lru_cache(2)
def _errors(levels: int, seed: int) -> np.ndarray:
    """(level, error) standard normal, from a Sobol sequence, which is more even than random numbers."""
    rng = np.random.default_rng(seed)
    uniform = rng.permutation(qmc.Sobol(levels, seed=rng).random(_ERRORS)) + 2.0**-31
    return np.ascontiguousarray(ndtri(np.vstack([uniform, uniform[:LANES]])).T, dtype=np.float32)
