"""The hierarchical logit model, and the Gibbs steps that both of its samplers share.

Each respondent's free parameters are normal, around `means @ covariates` with covariance V.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .choices import Choices
from .compiled import kernel, subroutine
from .lanes import LANES, aligned_zeros, exp, load, log, maximum, minimum, store
from .logit import log_likelihoods, workspace

SCALE_RATE = 1 / 25
"""Under the learned prior, each squared scale is Gamma(1/2) with this rate."""

_SHARPNESS = 2.0  # of the softplus: gaps above about 1 are left as they are


class Model(NamedTuple):
    """The data and the prior.

    n_constrained: the first so many free parameters are gaps between levels, which a softplus keeps positive.
    mix: (parameter, free) from the free parameters, after that softplus, to the coefficients.
    basis: from the free parameters to what `evaluate` takes. Without constraints that is `mix`, which
        samplers fold into their own matrices. With them it is the identity.
    covariates: (covariate, seat), ones first, uncorrelated and with mean square one. Empty seats hold zeros.
    mean_precision: of the normal prior on each of the means. Zero is a flat prior.
    degrees, scale_root: V is inverse Wishart with scale matrix S R R' S, where R is `scale_root` and the
        diagonal S holds the scale of each free parameter's group.
    learns_scales: if False, the scales stay at one.
    """

    choices: Choices
    basis: np.ndarray
    n_constrained: int
    mix: np.ndarray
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


class Stretch(NamedTuple):
    """What a chain yields as it runs: its stage and its latest draws.

    series: the sampler's own figures for each of those iterations. figures: those that stand for the stage.
    """

    stage: str
    done: int
    total: int
    history: State
    series: Mapping[str, np.ndarray]
    figures: Mapping[str, Any]


SAMPLING = "Sampling"
"""The stage whose draws count. It lasts for as long as the chain is iterated."""


class Scratch(NamedTuple):
    """One chain's working memory. `latent` goes into `evaluate`; `values` and `scores` come out."""

    latent: np.ndarray
    values: np.ndarray
    scores: np.ndarray
    spare: np.ndarray
    work: np.ndarray


def new_scratch(model: Model) -> Scratch:
    seats = model.choices.n_seats
    latent, scores = aligned_zeros((2, len(model.basis), seats), np.float32)
    spare = aligned_zeros((3 if model.n_constrained else 0, len(model.mix), seats), np.float32)
    return Scratch(latent, aligned_zeros((seats,), np.float32), scores, spare, workspace(model.choices))


def new_state(model: Model, mean: np.ndarray, individuals: np.ndarray, covariance: np.ndarray) -> State:
    """A chain's start, from `individuals` (free, respondent)."""
    means = np.zeros((len(mean), len(model.covariates)))
    means[:, 0] = mean
    seated = model.choices.seated(individuals).astype(float)
    values = np.zeros(model.choices.n_seats, dtype=np.float32)
    return State(seated, means, covariance.copy(), np.ones(model.groups.max() + 1), values)


def new_history(state: State, length: int) -> State:
    individuals = np.empty((length, *state.individuals.shape), dtype=np.float32)
    return State(individuals, *(np.empty((length, *part.shape), part.dtype) for part in state[1:]))


def work_of_one_pass(model: Model) -> int:
    """About how many nanoseconds a gradient takes. Chains use it only to pace their reports."""
    size = model.choices.n_parameters
    return 5000 + len(model.choices.offsets) * (size + 4) + model.choices.n_seats * size * size // 8


def coefficients_of(model: Model, individuals: np.ndarray) -> np.ndarray:
    """From free parameters (draw, free, seat) to coefficients (draw, parameter, seat)."""
    latent = model.basis.astype(np.float32) @ individuals.astype(np.float32, copy=False)
    if not model.n_constrained:
        return latent
    slopes = np.empty_like(latent[0])
    for draw in latent:
        _keep_positive(draw, model.n_constrained, slopes)
    return model.mix @ latent


@kernel
def _keep_positive(latent: np.ndarray, rows: int, slopes: np.ndarray) -> None:
    """Overwrite the first rows with their softplus, and those of `slopes` with its derivative."""
    for row in range(rows):
        for seat in range(0, latent.shape[1], LANES):
            x = load(latent, (row, seat), latent) * _SHARPNESS
            denominator = 1 + exp(minimum(x, 0 - x))
            store(latent, (row, seat), (maximum(x, 0) + log(denominator)) * (1 / _SHARPNESS))
            store(slopes, (row, seat), exp(minimum(x, 0)) / denominator)


@subroutine
def evaluate(model: Model, scratch: Scratch, with_scores: bool) -> None:
    """Each respondent's log-likelihood at `scratch.latent`, and its gradient with respect to that."""
    beta, scores = scratch.latent, scratch.scores
    if model.n_constrained:
        beta, scores = scratch.spare[0], scratch.spare[1]
        _keep_positive(scratch.latent, model.n_constrained, scratch.spare[2])
        np.dot(model.mix, scratch.latent, beta)
    log_likelihoods(model.choices, beta, scratch.values, scores[: len(scores) * with_scores], scratch.work)
    if model.n_constrained and with_scores:
        np.dot(model.mix.T, scores, scratch.scores)
        for row in range(model.n_constrained):
            for seat in range(beta.shape[1]):
                scratch.scores[row, seat] *= scratch.spare[2, row, seat]


@subroutine
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """`target[...] = source` for contiguous arrays of one size. numba's own is far slower to compile."""
    into, out_of = target.reshape(-1), source.reshape(-1)
    for index in range(len(into)):
        into[index] = out_of[index]


@subroutine
def add_into(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    """`target += factor * source` for matrices."""
    for row in range(target.shape[0]):
        for column in range(target.shape[1]):
            target[row, column] += factor * source[row, column]


@subroutine
def invert_lower(lower: np.ndarray) -> np.ndarray:
    """The inverse of the lower triangle in a matrix's first columns."""
    size = len(lower)
    inverse = np.zeros((size, size))
    for row in range(size):
        inverse[row, row] = 1.0
        for above in range(row):
            factor = lower[row, above]
            for column in range(above + 1):
                inverse[row, column] -= factor * inverse[above, column]
        reciprocal = 1 / lower[row, row]
        for column in range(row + 1):
            inverse[row, column] *= reciprocal
    return inverse


@subroutine
def cholesky(matrix: np.ndarray) -> np.ndarray:
    lower = np.empty(matrix.shape)
    factor = np.linalg.cholesky(matrix)
    for row in range(len(lower)):
        for column in range(len(lower)):
            lower[row, column] = factor[row, column]
    return lower


@subroutine
def deviations(model: Model, state: State) -> np.ndarray:
    """(free, seat): each respondent's distance from their expected value."""
    result = state.individuals.copy()
    add_into(result, -1.0, state.means @ model.covariates)
    return result


@subroutine
def draw_population(model: Model, state: State, rng: np.random.Generator) -> None:
    """Overwrite the means, the scales and V with draws from their conditional distributions."""
    size, people = len(state.covariance), len(model.choices.seats)
    whiten = invert_lower(cholesky(state.covariance))
    precision = whiten.T @ whiten

    # The covariates are uncorrelated, so the columns of the means are independent and equally precise.
    mean_precision = np.zeros((size, size))
    add_into(mean_precision, float(people), precision)
    for k in range(size):
        mean_precision[k, k] += model.mean_precision
    root = invert_lower(cholesky(mean_precision))
    standardised = root @ (precision @ (state.individuals @ model.covariates.T))
    for k in range(size):
        for covariate in range(len(model.covariates)):
            standardised[k, covariate] += rng.standard_normal()
    copy_into(state.means, root.T @ standardised)

    if model.learns_scales:
        for group in range(len(state.scales)):
            shape, rate = 0.5, SCALE_RATE
            for k in range(size):
                if model.groups[k] == group:
                    shape += model.degrees / 2
                    rate += model.scale_root[k, k] ** 2 * precision[k, k] / 2
            state.scales[group] = np.sqrt(rng.standard_gamma(shape) / rate)

    spread = deviations(model, state)
    scatter, prior = spread @ spread.T, model.scale_root @ model.scale_root.T
    bartlett = np.zeros((size, size))
    for row in range(size):
        for column in range(size):
            scales = state.scales[model.groups[row]] * state.scales[model.groups[column]]
            scatter[row, column] += scales * prior[row, column]
        for column in range(row):
            bartlett[row, column] = rng.standard_normal()
        bartlett[row, row] = np.sqrt(2 * rng.standard_gamma((model.degrees + people - row) / 2))
    factor = cholesky(scatter) @ invert_lower(bartlett).T
    copy_into(state.covariance, factor @ factor.T)


@subroutine
def record(state: State, history: State, draw: int) -> None:
    copy_into(history.individuals[draw], state.individuals)
    copy_into(history.means[draw], state.means)
    copy_into(history.covariance[draw], state.covariance)
    copy_into(history.scales[draw], state.scales)
    copy_into(history.log_likelihoods[draw], state.log_likelihoods)
