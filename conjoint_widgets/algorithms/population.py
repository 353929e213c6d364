"""What a draw of the hierarchical model says about the population's coefficients."""

from functools import cache

import numpy as np

from .gibbs import State
from .hierarchy import Model, coefficients_of

_POINTS = 512  # that stand for the normal distribution where constraints bend it


def population_moments(model: Model, history: State) -> tuple[np.ndarray, np.ndarray]:
    """The mean (draw, parameter), and a root (draw, parameter, column) of the covariance between people."""
    if not model.n_constrained:
        root = np.concatenate([np.linalg.cholesky(history.covariance), history.means[:, :, 1:]], axis=2)
        return history.means[:, :, 0] @ model.basis.T, model.basis @ root
    members = _members(model, history, 0.0)
    mean = members.mean(axis=2, dtype=float)
    return mean, (members - mean[:, :, None]) / np.sqrt(members.shape[2])


def covariate_effects(model: Model, history: State, changes: np.ndarray) -> np.ndarray:
    """(draw, parameter, effect): how the mean moves when the covariates move by each column of `changes`."""
    shifts = history.means[:, :, 1:] @ changes
    if not model.n_constrained or not changes.size:
        return model.basis @ shifts
    halves = np.moveaxis(shifts, 2, 0)[..., None] / 2
    moves = [
        (_members(model, history, half) - _members(model, history, -half)).mean(axis=2) for half in halves
    ]
    return np.stack(moves, axis=2)


def _members(model: Model, history: State, shift: np.ndarray | float) -> np.ndarray:
    """(draw, parameter, point): the coefficients of people spread evenly over the population."""
    normals = _normal_points(model.basis.shape[1])
    seats = np.tile(np.linspace(0, len(model.choices.seats) - 1, normals.shape[1] // 2).astype(int), 2)
    covariates = model.upper.covariates[:, seats]
    covariates[1:] -= covariates[1:].mean(axis=1, keepdims=True)
    free = history.means @ covariates + np.linalg.cholesky(history.covariance) @ normals
    return coefficients_of(model, free + shift)


@cache
def _normal_points(size: int) -> np.ndarray:
    """Mirrored normal draws with exactly the identity as covariance."""
    half = np.random.default_rng(0).standard_normal((size, _POINTS // 2 * (1 + size // 128)))
    return np.linalg.solve(np.linalg.cholesky(half @ half.T / half.shape[1]), np.hstack([half, -half]))
