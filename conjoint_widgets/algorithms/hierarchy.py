"""The hierarchical logit model as both of its samplers see it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .choices import Choices
from .compiled import kernel, spliced
from .gibbs import State, UpperLevel
from .lanes import LANES, exp, load, log, maximum, minimum, store
from .logit import block_log_likelihoods, block_scores, workspace
from .matrices import multiply, padded_zeros

_SHARPNESS = 2.0  # of the softplus: gaps above about 1 are left as they are


class Model(NamedTuple):
    """The data and the prior.

    n_constrained: the first so many free parameters are gaps between levels, which a softplus keeps positive.
    mix: (parameter, free) from the free parameters, after that softplus, to the coefficients.
    basis: from the free parameters to what `evaluate` takes. Without constraints that is `mix`, which
        samplers fold into their own matrices. With them it is the identity.
    """

    choices: Choices
    basis: np.ndarray
    n_constrained: int
    mix: np.ndarray
    upper: UpperLevel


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
    """One thread's working memory for a block of respondents.

    tiles: (5, parameter, lane). The first goes into `evaluate`, and the scores come out in the second.
    mixes: the model's `mix` and its transpose.
    """

    tiles: np.ndarray
    mixes: np.ndarray
    work: np.ndarray


def new_scratch(model: Model) -> Scratch:
    parameters, free = model.mix.shape
    mixes = padded_zeros(2, parameters, parameters)
    mixes[0, :parameters, :free], mixes[1, :free, :parameters] = model.mix, model.mix.T
    return Scratch(padded_zeros(5, parameters, LANES), mixes, workspace(model.choices))


def new_state(model: Model, mean: np.ndarray, individuals: np.ndarray, covariance: np.ndarray) -> State:
    """A chain's start, from `individuals` (free, respondent)."""
    means = np.zeros((len(mean), len(model.upper.covariates)))
    means[:, 0] = mean
    seated = model.choices.seated(individuals).astype(float)
    values = np.zeros(model.choices.n_seats, dtype=np.float32)
    return State(seated, means, covariance.copy(), np.ones(model.upper.groups.max() + 1), values)


def new_history(state: State, length: int) -> State:
    individuals = np.empty((length, *state.individuals.shape), dtype=np.float32)
    return State(individuals, *(np.empty((length, *part.shape), part.dtype) for part in state[1:]))


def record(state: State, history: State, draw: int) -> None:
    for past, part in zip(history, state, strict=True):
        past[draw] = part


def work_of_one_pass(model: Model) -> int:
    """About how many nanoseconds a gradient takes. Chains use it to pace their reports and to share work."""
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


@spliced
def evaluate(model: Model, block: int, scratch: Scratch, with_scores: bool) -> Any:
    """The log-likelihoods of a block's respondents, at the first tile. Their scores go in the second."""
    tiles, gaps = scratch.tiles, model.n_constrained
    beta, scores = (tiles[2], tiles[3]) if gaps else (tiles[0], tiles[1])
    if gaps:
        _keep_positive(tiles[0], gaps, tiles[4])
        multiply(beta, scratch.mixes[0], tiles[0], model.mix.shape[1], False)
    values = block_log_likelihoods(model.choices, block, beta, 0, scratch.work)
    if with_scores:
        block_scores(model.choices, block, scores, 0, scratch.work)
        if gaps:
            multiply(tiles[1], scratch.mixes[1], scores, len(model.mix), False)
            for row in range(gaps):
                store(tiles, (1, row, 0), load(tiles, (1, row, 0), tiles) * load(tiles, (4, row, 0), tiles))
    return values
