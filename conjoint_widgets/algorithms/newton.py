"""Newton's method for the pooled logit, and refits of resampled respondents."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .choices import Choices
from .logit import Derivatives, derivatives, log_likelihoods, shared, workspace

TOLERANCE = 1e-10
"""The search ends when a full step promises less log-likelihood than this."""

_FLAT = 1e-8  # the share of its information at equal shares below which a direction is undetermined
_RIDGE = 1e-13
_MOST_STEPS = 200
_LEAST_SHRINKAGE = 3  # of the promised gain in one step, below which a borrowed curvature is too far off
_WELL_INFORMED = 1e-4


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


def maximise_near(
    choices: Choices,
    start: np.ndarray,
    basis: np.ndarray,
    weights: np.ndarray,
    covariance: np.ndarray,
    precision: float = 0.0,
) -> tuple[np.ndarray, np.ndarray] | None:
    """The maximum over start + basis @ free, by steps that borrow a similar problem's inverse information.

    Such a step costs a fraction of Newton's, which computes the information. Returns the coefficients and
    their scores (parameter, seat), or None if the steps do not close in quickly.

    weights: by seat. precision: that of a normal prior on each free parameter.
    """
    lanes, work = shared(choices, start), workspace(choices)
    values, scores = np.empty(len(weights)), np.empty((len(start), len(weights)))
    beta, free, promised = start, np.zeros(basis.shape[1]), np.inf
    while True:
        log_likelihoods(choices, lanes, values, scores, work)
        gradient = np.dot(scores, weights) @ basis - precision * free  # unlike @, dot releases the GIL here
        step = covariance @ gradient
        gain = gradient @ step
        if gain < TOLERANCE:
            return beta, scores
        if not gain < promised / _LEAST_SHRINKAGE:
            return None
        promised, free = gain, free + step
        beta = start + basis @ free
        lanes[:] = beta[:, None]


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
    def _counted(self) -> np.ndarray:
        return np.flatnonzero(self.weights)

    @cached_property
    def _covariance(self) -> np.ndarray:
        return np.linalg.inv(self.basis.T @ self.maximum.at.information @ self.basis)

    @cached_property
    def _influence(self) -> np.ndarray:
        return self.maximum.at.scores @ self.basis @ self._covariance @ self.basis.T

    def refit(self, resample: int) -> tuple[np.ndarray, np.ndarray]:
        """One resample's coefficients, and the directions (parameter, direction) that it leaves undetermined.

        Each resample has its own random stream, so the result does not depend on how they are shared out.
        """
        basis, counted = self.basis, self._counted
        drawn = counted[
            np.random.default_rng([self.seed, 1, resample]).integers(len(counted), size=len(counted))
        ]
        weights = self.weights * np.bincount(drawn, minlength=len(self.weights))
        # The first Newton step needs no pass over the data.
        start, seated = (
            self.maximum.coefficients + np.dot(weights, self._influence),
            self.choices.seated(weights),
        )
        if near := maximise_near(self.choices, start, basis, seated, self._covariance):
            beta, scores = near
            scores *= np.sqrt(seated)
            # A direction in which the drawn respondents' scores vary is one that their answers determine.
            if _exceeds(basis.T @ np.dot(scores, scores.T) @ basis, _WELL_INFORMED):
                return beta, basis[:, :0]
        refit = maximise(self.choices, start, basis, weights)
        return refit.coefficients, split_flat(basis, refit.at.information)[1] if refit.converged else basis


def _exceeds(matrix: np.ndarray, least: float) -> bool:
    """Whether every eigenvalue of a symmetric matrix is above `least`."""
    try:
        np.linalg.cholesky(matrix - least * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        return False
    return True
