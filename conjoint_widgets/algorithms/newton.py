"""Newton's method for the pooled logit, and refits of resampled respondents."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .choices import Choices
from .logit import Derivatives, derivatives

TOLERANCE = 1e-10
"""The search ends when a full step promises less log-likelihood than this."""

_FLAT = 1e-8  # the share of its information at equal shares below which a direction is undetermined
_RIDGE = 1e-13
_MOST_STEPS = 200


class Maximum(NamedTuple):
    coefficients: np.ndarray
    at: Derivatives
    steps: int
    converged: bool


def whitened(basis: np.ndarray, information: np.ndarray) -> np.ndarray:
    """A basis (parameter, direction) of the same space in which `information` is the identity."""
    sizes, vectors = np.linalg.eigh(basis.T @ information @ basis)
    return basis @ vectors / np.sqrt(sizes)


def maximise(choices: Choices, start: np.ndarray, basis: np.ndarray, weights: np.ndarray) -> Maximum:
    """The weighted maximum likelihood over start + basis @ free, for a basis whitened at equal shares.

    Under perfect separation it follows the likelihood until that is flat: see `split_flat`.
    """
    beta, at = start, derivatives(choices, start, weights)
    ridge = _RIDGE * np.eye(basis.shape[1])
    for steps in range(_MOST_STEPS):
        value, gradient = weights @ at.log_likelihoods, weights @ at.scores @ basis
        step = np.linalg.solve(basis.T @ at.information @ basis + ridge, gradient)
        if abs(gradient @ step) < TOLERANCE:
            return Maximum(beta, at, steps, True)
        for _ in range(60):
            trial = beta + basis @ step
            there = derivatives(choices, trial, weights)
            if weights @ there.log_likelihoods >= value - 1e-13 * abs(value):
                break
            step /= 2
        else:
            break
        beta, at = trial, there
    return Maximum(beta, at, steps, False)


def split_flat(basis: np.ndarray, information: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A whitened basis, split into the directions that a maximum determines and those that it does not.

    Alternatives that are ruled out with certainty carry no information, so what is lost between equal
    shares and the maximum is just what perfect separation sends to infinity.
    """
    sizes, vectors = np.linalg.eigh(basis.T @ information @ basis)
    return basis @ vectors[:, sizes >= _FLAT], basis @ vectors[:, sizes < _FLAT]


@dataclass(frozen=True, eq=False)
class Resampling:
    """All that a worker needs for a share of the bootstrap."""

    choices: Choices
    maximum: Maximum
    basis: np.ndarray
    weights: np.ndarray
    seed: int

    @cached_property
    def _influence(self) -> np.ndarray:
        basis, at = self.basis, self.maximum.at
        return at.scores @ basis @ np.linalg.solve(basis.T @ at.information @ basis, basis.T)

    def refit(self, resample: int) -> tuple[np.ndarray, np.ndarray]:
        """One resample's coefficients, and the directions (parameter, direction) that it leaves undetermined.

        Each resample has its own random stream, so the result does not depend on how they are shared out.
        """
        basis, counted = self.basis, np.flatnonzero(self.weights)
        drawn = np.random.default_rng([self.seed, 1, resample]).choice(counted, len(counted))
        weights = self.weights * np.bincount(drawn, minlength=len(self.weights))
        # The first Newton step needs no pass over the data.
        refit = maximise(self.choices, self.maximum.coefficients + weights @ self._influence, basis, weights)
        return refit.coefficients, split_flat(basis, refit.at.information)[1] if refit.converged else basis
