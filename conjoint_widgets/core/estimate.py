"""A figure together with its uncertainty."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, floor

import numpy as np

from .errors import ConjointError


@dataclass(frozen=True, eq=False)
class Estimate:
    """`value` has any shape. `draws` has a draw axis before that shape, empty if nothing is known."""

    value: np.ndarray
    draws: np.ndarray

    def map(self, function: Callable[..., np.ndarray], *others: Estimate) -> Estimate:
        """A derived figure, draw by draw. `function` must work along the last axes only."""
        values = function(self.value, *(other.value for other in others))
        return Estimate(np.asarray(values), function(self.draws, *(other.draws for other in others)))

    def interval(self, confidence: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """The central interval of the draws, or NaN without draws."""
        check_confidence(confidence)
        if not len(self.draws):
            return np.full(self.value.shape, np.nan), np.full(self.value.shape, np.nan)
        ranked = np.moveaxis(self.draws, 0, -1).copy()
        ranked.sort()  # NumPy's vectorised sort is several times faster than the selection in its quantile
        return _quantile(ranked, (1 - confidence) / 2), _quantile(ranked, (1 + confidence) / 2)

    def columns(self, name: str, confidence: float = 0.95) -> dict[str, np.ndarray]:
        """The table columns `name`, low and high."""
        low, high = self.interval(confidence)
        return {name: self.value.ravel(), "low": low.ravel(), "high": high.ravel()}


def _quantile(ranked: np.ndarray, share: float) -> np.ndarray:
    """Along the last axis. With a few hundred draws, only Weibull's positions give the stated coverage."""
    place = min(max(share * (ranked.shape[-1] + 1) - 1, 0), ranked.shape[-1] - 1)
    below, above = (ranked[..., end].astype(float) for end in (floor(place), ceil(place)))
    return np.where(np.isnan(ranked[..., -1]), np.nan, below + (above - below) * (place % 1))


def check_confidence(confidence: float) -> None:
    if not isinstance(confidence, float) or not 0 < confidence < 1:
        raise ConjointError(f"confidence must be a fraction such as 0.95, not {confidence!r}.")
