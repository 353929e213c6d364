"""Choosing the draws that an exported simulator has room for, so that they give the full fit's shares."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import ceil

import numpy as np
from scipy.sparse import csr_array

from ..algorithms.threads import serial_blas
from ..core.study import NONE
from ..core.utilities import Utilities
from .export_model import Model, arbitrary_levels

_LEAST_ROWS, _MOST_ROWS = 1500, 24_000
_TOLERANCE = 0.0005  # a share's typical error: a tenth of half a point, because rare markets are far worse
_TRIALS, _HELD_OUT = 1200, 200
_TRIAL_PRODUCTS = 256
_TRIAL_SIZES = (2, 2, 3, 3, 4, 6)


@serial_blas()
def few_draws(model: Model) -> Utilities:
    """As few of each person's draws as give the full fit's shares. Other fits need only coefficients."""
    full = model.market.utilities
    if not full.posterior:
        return full.at_means()
    total, units, _ = full.draws.shape
    most = min(total, ceil(_MOST_ROWS / units))
    # The trials only approximate a rule that counts the best few, so they cannot vouch for fewer draws.
    count, draws = most if model.keep else min(most, ceil(_LEAST_ROWS / units)), full.draws
    while count < total:
        picks, error = _herded(model, count)
        if error <= _TOLERANCE or count == most:
            draws = draws[picks, np.arange(units)]
            break
        count = min(most, ceil(1.2 * count * (error / _TOLERANCE) ** 1.5))
    return replace(full, draws=draws.astype(float), weight_draws=np.ones((count, units)))


def _herded(model: Model, count: int) -> tuple[np.ndarray, float]:
    """Draws' numbers (count, unit), and the typical error that they leave in markets that played no part.

    Each draw is the one that best offsets the error so far in the trial markets, within every filter group.
    """
    full = model.market.utilities
    rows, offsets, markets, watched = _trial_markets(model)
    everyone, picks = np.ones(len(full.units)), np.zeros((count, len(full.units)), dtype=int)
    inside = np.array([everyone if one.members is None else one.members for one in model.groups])
    # A group's share is an average over its own people, so each counts for more in a small group.
    pulls = inside * full.weights / (inside @ full.weights)[:, None]
    errors = np.zeros((len(inside), len(watched)))

    def gaps_of(unit: int) -> np.ndarray:
        """(market, draw) how far each of a person's draws puts the watched share from that of all."""
        utility = rows @ full.draws[:, unit].T.astype(np.float32) + offsets
        odds = np.exp(np.clip(utility - utility.mean(axis=0), -40, 40))
        gaps = odds[watched] / (markets @ odds)
        gaps -= gaps.mean(axis=1, keepdims=True)
        return np.asarray(gaps)

    units = np.argsort(-full.weights, kind="stable")[: np.count_nonzero(full.weights)]
    with ThreadPoolExecutor(1) as ahead:
        for unit, gaps in zip(units, ahead.map(gaps_of, units, buffersize=2), strict=True):
            used, pull = gaps[:-_HELD_OUT], pulls[:, unit]
            # At their full weight, the gaps' own sizes favour central draws, which exaggerates shares.
            sizes = np.einsum("ij,ij->j", used, used) / 4
            owed = (pull @ errors[:, :-_HELD_OUT] / (pull @ pull)).astype(np.float32)
            for number in range(count):
                picks[number, unit] = best = np.argmin(owed @ used + sizes)
                owed += used[:, best]
                sizes[best] = np.inf
            errors += np.outer(pull, gaps[:, picks[:, unit]].sum(axis=1))
    return picks, float(np.sqrt(np.mean(errors[0, -_HELD_OUT:] ** 2)) / count)


def balanced_draws(utilities: Utilities, count: int) -> np.ndarray:
    """The numbers of `count` whole draws, one from each stretch of the chain.

    Each is the one that best offsets the error so far in the population's means and mean squares.
    """
    total = len(utilities.draws)
    if count == total:
        return np.arange(total)
    moments = np.array([utilities.weights @ np.hstack([draw, draw**2]) for draw in utilities.draws])
    moments = (moments - moments.mean(axis=0)) / np.maximum(moments.std(axis=0), 1e-30)
    error, kept = np.zeros(moments.shape[1]), []
    for stretch in np.array_split(np.arange(total), count):
        kept.append(stretch[np.argmin(moments[stretch] @ error)])
        error += moments[kept[-1]]
    return np.array(kept)


def _trial_markets(model: Model) -> tuple[np.ndarray, np.ndarray, csr_array, np.ndarray]:
    """Products' columns and constants, which of them each trial market offers, and whose share it watches.

    The markets are the study's own, those with one more product, and arbitrary ones.
    """
    base, rng = model.market, np.random.default_rng(0)
    coding = base.utilities.coding
    rows = list(coding.encode(arbitrary_levels(base.utilities, _TRIAL_PRODUCTS)))
    if base.study.none:
        rows[::16] = [coding.none_row] * (_TRIAL_PRODUCTS // 16)
    offsets, own = [0.0] * len(rows), []
    for market in list(model.markets.values())[:10]:
        names = [name for name in market.alternatives if market.availability.get(name, 1)]
        own.append(np.arange(len(rows), len(rows) + len(names)))
        rows += [
            coding.none_row if name == NONE and market.none else market.checked[name].row for name in names
        ]
        offsets += [market.adjustments.get(name, 0.0) for name in names]
    trials = [np.roll(members, turn) for members in own for turn in range(min(len(members), 12))]
    trials += [rng.permutation([*own[0], newcomer]) for newcomer in range(_TRIAL_PRODUCTS // 2)]
    sizes = np.resize(_TRIAL_SIZES, _TRIALS - len(trials))
    trials += [rng.choice(_TRIAL_PRODUCTS, size, replace=False) for size in sizes]
    members, starts = np.concatenate(trials), np.cumsum([0, *map(len, trials)])
    markets = csr_array((np.ones(len(members), np.float32), members, starts), (len(trials), len(rows)))
    # A steeper logit stands in for the rules that count only a person's best few.
    steepness = 1 + 3 / model.keep if model.keep else 1
    columns, constants = np.array(rows) * base.exponent * steepness, np.array(offsets)[:, None] * steepness
    return columns.astype(np.float32), constants.astype(np.float32), markets, members[starts[:-1]]
