"""The upper level of the hierarchical model, and the Gibbs sweep over it that both samplers share."""

from typing import NamedTuple

import numpy as np

from .compiled import allocating, kernel
from .matrices import add_into, cholesky, copy_into, invert_lower

SCALE_RATE = 1 / 25
"""Under the learned prior, each squared scale is Gamma(1/2) with this rate."""


class UpperLevel(NamedTuple):
    """Each respondent's free parameters are normal, around `means @ covariates` with covariance V.

    covariates: (covariate, seat), ones first, uncorrelated and with mean square one. Empty seats hold zeros.
    mean_precision: of the normal prior on each of the means. Zero is a flat prior.
    degrees, scale_root: V is inverse Wishart with scale matrix S R R' S, where R is `scale_root` and the
        diagonal S holds the scale of each free parameter's group.
    learns_scales: if False, the scales stay at one.
    """

    respondents: int
    covariates: np.ndarray
    mean_precision: float
    degrees: float
    scale_root: np.ndarray
    groups: np.ndarray
    learns_scales: bool


class State(NamedTuple):
    """Where a chain stands. With a further first axis on every array, it is a chain's history."""

    individuals: np.ndarray  # (free, seat)
    means: np.ndarray  # (free, covariate)
    covariance: np.ndarray  # (free, free)
    scales: np.ndarray  # (group)
    log_likelihoods: np.ndarray  # (seat)


@allocating
def deviations(upper: UpperLevel, state: State) -> np.ndarray:
    """(free, seat): each respondent's distance from their expected value."""
    result = state.individuals.copy()
    add_into(result, -1.0, state.means @ upper.covariates)
    return result


@kernel
def draw_population(upper: UpperLevel, state: State, rng: np.random.Generator) -> None:
    """Overwrite the means, the scales and V with draws from their conditional distributions."""
    size = len(state.covariance)
    whiten = invert_lower(cholesky(state.covariance))
    precision = whiten.T @ whiten

    # The covariates are uncorrelated, so the columns of the means are independent and equally precise.
    mean_precision = np.zeros((size, size))
    add_into(mean_precision, float(upper.respondents), precision)
    for k in range(size):
        mean_precision[k, k] += upper.mean_precision
    root = invert_lower(cholesky(mean_precision))
    standardised = root @ (precision @ (state.individuals @ upper.covariates.T))
    for k in range(size):
        for covariate in range(len(upper.covariates)):
            standardised[k, covariate] += rng.standard_normal()
    copy_into(state.means, root.T @ standardised)

    if upper.learns_scales:
        for group in range(len(state.scales)):
            shape, rate = 0.5, SCALE_RATE
            for k in range(size):
                if upper.groups[k] == group:
                    shape += upper.degrees / 2
                    rate += upper.scale_root[k, k] * upper.scale_root[k, k] * precision[k, k] / 2
            state.scales[group] = np.sqrt(rng.standard_gamma(shape) / rate)

    spread = deviations(upper, state)
    scatter, prior = spread @ spread.T, upper.scale_root @ upper.scale_root.T
    bartlett = np.zeros((size, size))
    for row in range(size):
        for column in range(size):
            scales = state.scales[upper.groups[row]] * state.scales[upper.groups[column]]
            scatter[row, column] += scales * prior[row, column]
        for column in range(row):
            bartlett[row, column] = rng.standard_normal()
        bartlett[row, row] = np.sqrt(2 * rng.standard_gamma((upper.degrees + upper.respondents - row) / 2))
    factor = cholesky(scatter) @ invert_lower(bartlett).T
    copy_into(state.covariance, factor @ factor.T)
