"""The few draws that a workbook can recalculate quickly, chosen so that they give the full fit's shares."""

from dataclasses import replace

import numpy as np

from ..core.utilities import Utilities
from .export_model import Model

_USUAL_ROWS = 4000
_PROBES = 60
_PROBE_SIZE = 4


def odds(utility: np.ndarray, keep: int) -> np.ndarray:
    """From utilities (alternative, ...) to numbers in proportion to shares. Ties split the last places."""
    result = np.exp(utility - utility.max(axis=0))
    if 0 < keep < len(utility):
        cut = np.sort(utility, axis=0)[-keep]
        above, tied = utility > cut, utility == cut
        result *= above + tied * (keep - above.sum(axis=0)) / tied.sum(axis=0)
    return result


def few_draws(model: Model) -> Utilities:
    """A few of each person's draws, or the coefficients themselves where shares rest on those.

    Each draw is the one that brings the running total of shares in trial markets nearest to that of all draws
    (herding). People are taken group by group, so the errors cancel within each filter as well.
    """
    full = model.market.utilities
    total, units, _ = full.draws.shape
    count = min(total, max(1, _USUAL_ROWS // units))
    if not full.posterior:
        return full.at_means()
    picks = np.tile(np.arange(count)[:, None], units)
    if count < total:
        rows, offsets = _trial_markets(model)
        inside = np.array([np.ones(units) if one.members is None else one.members for one in model.groups])
        # A group's share is an average over its own people, so a small group's error counts for more.
        pull = inside * full.weights / (inside @ full.weights)[:, None]
        errors = np.zeros((len(inside), offsets.size))
        for unit in np.argsort(-full.weights, kind="stable")[: np.count_nonzero(full.weights)]:
            each = odds(rows @ full.draws[:, unit].T.astype(np.float32) + offsets[..., None], model.keep)
            shares = (each / each.sum(axis=0)).reshape(offsets.size, total)
            gaps = shares - shares.mean(axis=1, keepdims=True)
            sizes, strength = (gaps**2).sum(axis=0) / 2, pull[:, unit]
            owed = (strength @ errors / (strength @ strength)).astype(np.float32)
            before = owed.copy()
            for number in range(count):
                picks[number, unit] = best = np.argmin(owed @ gaps + sizes)
                owed += gaps[:, best]
                sizes[best] = np.inf
            errors += np.outer(strength, owed - before)
    draws = full.draws[picks, np.arange(units)].astype(float)
    return replace(full, draws=draws, weight_draws=np.ones((count, units)))


def _trial_markets(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Columns (alternative, market, parameter) and constants: the study's markets, changed, and others."""
    base, rng = model.market, np.random.default_rng(0)
    coding, markets = base.utilities.coding, list(model.markets.values())[: _PROBES // 4]
    size = max(_PROBE_SIZE, min(12, max(len(one.products) for one in markets)))
    levels = rng.integers(base.study.level_counts, size=((size + 1) * _PROBES, len(model.axes)))
    rows = coding.encode(levels).reshape(size + 1, _PROBES, -1)
    offsets = np.zeros(rows.shape[:2])
    offsets[_PROBE_SIZE:, _PROBES // 2 :] = -1e9
    for probe in range(_PROBES // 2):
        market = markets[probe % len(markets)]
        names = list(market.products)[:size]
        offsets[len(names) :, probe] = -1e9
        changed = rng.integers(len(names)) if probe >= len(markets) else -1
        for slot, name in enumerate(names):
            offsets[slot, probe] = market.adjustments.get(name, 0)
            if slot != changed:
                rows[slot, probe] = market.checked[name].row
    if base.none:
        rows[-1], offsets[-1] = coding.none_row, base.adjustments.get(base.alternatives[-1], 0)
    return (rows * base.exponent).astype(np.float32), offsets.astype(np.float32)
