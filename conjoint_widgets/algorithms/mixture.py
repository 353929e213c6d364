"""A finite mixture of logits by EM (Greene and Hensher 2003), which turns into Newton's method near the top.

The observed information is the complete-data information less the missing information (Louis 1982).
A step that leaves the missing part out is an EM step, and one that includes all of it is Newton's.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from .choices import Choices
from .logit import derivatives, respondent_log_likelihoods

_EM_STEPS = 4  # plain EM steps, which find the broad basins, before any bolder one
_MOST_STEPS = 500
_LONGEST_STEP = 5.0


class Point(NamedTuple):
    """free: (segment, free parameter). membership: (segment, respondent). objective includes the prior."""

    free: np.ndarray
    log_sizes: np.ndarray
    membership: np.ndarray
    log_likelihood: float
    objective: float


class Slopes(NamedTuple):
    """Derivatives of the log-likelihood in all segments' free parameters, then their log sizes.

    scores: (respondent, parameter), unweighted. complete, missing: the two parts of the information.
    """

    scores: np.ndarray
    complete: np.ndarray
    missing: np.ndarray


class Climb(NamedTuple):
    """trace: the log-likelihood after each step."""

    point: Point
    trace: np.ndarray
    converged: bool


class Mixture(NamedTuple):
    """All that a worker needs to run a start.

    basis: (parameter, free parameter). precision: that of a normal prior on each free parameter.
    """

    choices: Choices
    basis: np.ndarray
    weights: np.ndarray
    precision: float

    def at(self, free: np.ndarray, log_sizes: np.ndarray) -> Point:
        """The E step."""
        log_sizes = log_sizes - np.logaddexp.reduce(log_sizes)
        joint = np.array([respondent_log_likelihoods(self.choices, beta) for beta in free @ self.basis.T])
        joint += log_sizes[:, None]
        top = joint.max(axis=0)
        membership = np.exp(np.maximum(joint - top, -200))  # subnormal products are very slow
        sums = membership.sum(axis=0)
        value = float(self.weights @ (top + np.log(sums)))
        return Point(free, log_sizes, membership / sums, value, value - self.precision * (free**2).sum() / 2)

    def slopes(self, point: Point, *, with_missing: bool = True) -> Slopes:
        (segments, size), sizes = point.free.shape, np.exp(point.log_sizes)
        first_size = segments * size
        scores = np.empty((len(self.weights), first_size + segments))
        complete, squares = np.zeros((2, scores.shape[1], scores.shape[1]))
        for segment, (beta, members) in enumerate(
            zip(point.free @ self.basis.T, point.membership, strict=True)
        ):
            own, weights = slice(segment * size, (segment + 1) * size), self.weights * members
            at = derivatives(self.choices, beta, weights)
            alone = at.scores @ self.basis
            scores[:, own] = members[:, None] * alone
            complete[own, own] = self.basis.T @ at.information @ self.basis
            if with_missing:
                place = first_size + segment
                squares[own, own] = alone.T @ (weights[:, None] * alone)
                squares[own, place] = squares[place, own] = weights @ alone
                squares[place, place] = weights.sum()
        complete[first_size:, first_size:] = self.weights.sum() * (np.diag(sizes) - np.outer(sizes, sizes))
        scores[:, first_size:] = point.membership.T
        # The missing information is the variance, over segments, of each respondent's complete-data score.
        missing = squares - scores.T @ (self.weights[:, None] * scores) if with_missing else squares
        scores[:, first_size:] -= sizes
        return Slopes(scores, complete, missing)

    def prior_information(self, point: Point) -> np.ndarray:
        """The prior's, plus a term that pins the largest log size, since only their differences count."""
        sizes = np.eye(len(point.free))[point.log_sizes.argmax()] * self.weights.sum() * 1e6
        return np.diag(np.append(np.full(point.free.size, self.precision), sizes))

    def climb(self, point: Point, tolerance: float, em_steps: int = 0) -> Climb:
        """Go uphill until a step that is all but Newton's gains less than `tolerance`."""
        trace, caution = [point.log_likelihood], 1.0 if em_steps else 1e-3
        for count in range(_MOST_STEPS):
            slopes = self.slopes(point, with_missing=count >= em_steps)
            gradient = self.weights @ slopes.scores
            gradient[: point.free.size] -= self.precision * point.free.ravel()
            complete = slopes.complete + self.prior_information(point) + 1e-11 * np.eye(len(gradient))
            caution = 1.0 if count < em_steps else caution / 4
            higher = None
            while higher is None:
                _, step, failed = dposv(complete - (1 - caution) * slopes.missing, gradient)
                if not failed:
                    higher = self._along(point, step, tries=30 if caution == 1 else 2)
                if higher is None and caution == 1:
                    return Climb(point, np.array(trace), not failed)
                if higher is None:
                    caution = min(1.0, max(caution * 3, 1e-3))
            gain, point = higher.objective - point.objective, higher
            trace.append(point.log_likelihood)
            if gain < tolerance * (1 if caution < 0.01 else 1e-3):
                return Climb(point, np.array(trace), True)
        return Climb(point, np.array(trace), False)

    def start(self, pooled: np.ndarray, segments: int, seed: int, number: int) -> Climb:
        """One climb from segments scattered round the pooled fit, with a random stream of its own."""
        rng = np.random.default_rng([seed, 3, segments, number])
        free = pooled + rng.standard_normal((segments, len(pooled))) * 10 ** rng.uniform(-1.5, -0.1)
        return self.climb(self.at(free, np.zeros(segments)), 1e-3, _EM_STEPS)

    def _along(self, point: Point, step: np.ndarray, tries: int) -> Point | None:
        step = step / max(1, np.abs(step).max() / _LONGEST_STEP)
        split = point.free.size
        for _ in range(tries):
            there = self.at(
                point.free + step[:split].reshape(point.free.shape), point.log_sizes + step[split:]
            )
            if there.objective >= point.objective - 1e-13 * abs(point.objective):
                return there
            step = step / 2
        return None
