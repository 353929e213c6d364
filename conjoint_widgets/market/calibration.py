"""Making a market's shares match the ones that are known."""

from collections.abc import Callable, Mapping

import numpy as np
lazy from scipy.optimize import minimize_scalar

from ..core.errors import ConjointError, check_number, check_option, listing
from ..core.labels import label_of
from ..core.study import NONE
from .rules import simulate
lazy from .simulator import Market

_ROUNDING = 0.015  # published shares are rounded, and may miss one by this much
_CLOSE_ENOUGH = 0.002  # first choices come in whole respondents, so they cannot match exactly


def calibrate(market: Market, shares: Mapping[str, float], *, by: str = "adjustments") -> Market:
    """The market, tuned so that it gives these known shares. Its scenarios keep the tuning.

    shares: fractions by product. If they sum to one without "None", they are shares among buyers.
        Otherwise the alternatives that are left out split the rest as they did before.
    by: "adjustments" adds a constant to each product's utility, which matches the shares.
        "exponent" only finds the scale that comes closest.
    """
    check_option("by", by, ["adjustments", "exponent"])
    target = _target(market, shares)
    if by == "exponent":
        return _by_exponent(market, target)
    constants = _by_adjustments(market, target).adjustments
    # A common constant changes no share here, but it would decide the share of a product added later.
    # That product is taken to be like those that were not calibrated, or else like the average one.
    typical = [name for name in market.products if name not in map(label_of, shares)] or list(market.products)
    centre = float(np.mean([constants.get(name, 0.0) for name in typical]))
    return market.replace(adjustments={name: constant - centre for name, constant in constants.items()})


def _shares(market: Market) -> np.ndarray:
    return simulate(market, intervals=False).value[0]


def _target(market: Market, shares: Mapping[str, float]) -> Callable[[np.ndarray], np.ndarray]:
    """From simulated shares to the ones that all alternatives should have."""
    if not isinstance(shares, Mapping) or not shares:
        raise ConjointError('Give the known shares by product, as in {"Ours": 0.25}.')
    names = market.alternatives
    known = np.zeros(len(names))
    for name, share in shares.items():
        what = f'The known share of "{name}", as a fraction,'
        known[names.index(market.names(name, among=names)[0])] = check_number(what, share, 1e-6, 1)
    rest = [name for name, share in zip(names, known, strict=True) if not share]
    on_offer = [name for name in rest if market.availability.get(name, 1) > 0]
    whole = abs(known.sum() - 1) <= _ROUNDING and on_offer in ([], [NONE])
    if not whole and (known.sum() >= 1 or not on_offer):
        remedy = f"Leave some for {listing(rest)}." if on_offer else "They must sum to 1."
        raise ConjointError(f"The known shares sum to {known.sum():g}. {remedy}")

    def target(simulated: np.ndarray) -> np.ndarray:
        others = np.where(known > 0, 0, simulated)
        if whole:
            return known / known.sum() * (1 - others.sum()) + others
        return known + others * (1 - known.sum()) / max(others.sum(), 1e-300)

    return target


def _by_exponent(market: Market, target: Callable[[np.ndarray], np.ndarray]) -> Market:
    if market.rule == "first_choice":
        raise ConjointError("The exponent changes no first choice. Calibrate under another rule.")

    def miss(log_exponent: float) -> float:
        shares = _shares(market.replace(exponent=float(np.exp(log_exponent))))
        wanted = target(shares)
        # Relative to buyers, or driving everyone to None would count as a match.
        buyers = max(wanted[: len(market.products)].sum(), 1e-12)
        return float(np.square((shares - wanted) / buyers).sum())

    tried = np.linspace(np.log(0.02), np.log(20), 16)
    best = int(np.argmin([miss(one) for one in tried]))
    found = minimize_scalar(
        miss, bounds=(tried[max(best - 1, 0)], tried[min(best + 1, 15)]), method="bounded"
    )
    return market.replace(exponent=float(np.exp(found.x)))


def _by_adjustments(market: Market, target: Callable[[np.ndarray], np.ndarray]) -> Market:
    """Berry's contraction, with a step that grows while it helps and shrinks when it overshoots."""
    names, shares = market.alternatives, _shares(market)
    wanted, step = target(shares), 1.0
    for _ in range(500):
        if np.abs(shares - wanted).max() < 1e-7 or step < 1e-4:
            break
        move = np.clip(np.log((wanted + 1e-12) / (shares + 1e-12)), -2, 2)
        constants = np.array([market.adjustments.get(name, 0.0) for name in names]) + step * move
        trial = market.replace(adjustments=dict(zip(names, constants.tolist(), strict=True)))
        after = _shares(trial)
        # Shares are the gradient of a convex function, so a step helps as long as this slope stays positive.
        if move @ (wanted - after) > -0.5 * move @ (wanted - shares):
            market, shares, step = trial, after, min(step * 1.3, 50)
        else:
            step /= 2
    worst = int(np.abs(shares - wanted).argmax())
    if abs(shares - wanted)[worst] > _CLOSE_ENOUGH:
        raise ConjointError(
            f'"{names[worst]}" cannot be brought to {wanted[worst]:.1%}: it stays at {shares[worst]:.1%}.'
            ' Check that its availability allows that share, or calibrate with rule="logit".'
        )
    return market
