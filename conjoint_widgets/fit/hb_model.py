"""From a problem, a prior, covariates and constraints to the arrays that the samplers take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.linalg import null_space

from ..algorithms.gibbs import State, UpperLevel
from ..algorithms.hierarchy import Model, new_state
from ..algorithms.lanes import aligned_zeros
from ..algorithms.logit import derivatives
from ..core.errors import ConjointError, check_option, listing
from ..core.orders import Constraints, gap_rows, level_orders
from .covariates import Covariates, code_covariates
from .problem import Problem

Prior = Literal["learned", "fixed", "paper"]

_MEAN_SD = 5.0
_NU = 2  # makes every correlation uniform under the learned prior


@dataclass(frozen=True, eq=False)
class Setup:
    """What all chains of one fit share.

    levels, level_rows: each reported (attribute, level), and the matrix that gives its part-worth.
    orders: for each constrained attribute, its labels from least to most preferred.
    """

    problem: Problem
    model: Model
    covariates: Covariates
    orders: dict[str, list[str]]
    levels: list[tuple[str, str]]
    level_rows: np.ndarray
    tasks_each: np.ndarray


def set_up(problem: Problem, prior: Prior, traits: Sequence[str], constraints: Constraints) -> Setup:
    coding, answers = problem.coding, problem.answers
    if answers.n_respondents < 2:
        raise ConjointError("Hierarchical Bayes needs two respondents or more. For one, use fit_mnl.")
    orders = level_orders(coding, constraints)
    if constraints is True and not orders:
        raise ConjointError(
            'The study has no price and no ranking. Give constraints like {"Size": "increasing"}.'
        )
    named = {coding.study.names[index]: order for index, order in orders.items()}
    gaps = np.vstack(
        [np.zeros((0, coding.n_parameters)), *(gap_rows(coding, *item) for item in orders.items())]
    )
    if not problem.confounding.estimable(gaps).all():
        reasons = " ".join(problem.confounding.notes)
        raise ConjointError(f"Only levels that can be compared can be constrained. {reasons}")
    if len(gaps) and np.linalg.matrix_rank(gaps / problem.confounding.scales) < len(gaps):
        raise ConjointError(
            f"The order of {listing(named)} cannot be held under these interactions. A constrained attribute"
            " can interact with one other, which must be unconstrained."
        )
    covariates = code_covariates(answers.respondents, traits)
    model = _model(problem, prior, covariates.columns, gaps)
    levels, level_rows = problem.confounding.part_worth_rows(coding)
    tasks_each = np.bincount(answers.task_respondent).astype(np.float32)
    return Setup(problem, model, covariates, named, levels, level_rows, tasks_each)


def _model(problem: Problem, prior: Prior, covariates: np.ndarray, gaps: np.ndarray) -> Model:
    check_option("prior", prior, get_args(Prior))
    basis, groups = _gaps_first(problem, gaps) if len(gaps) else (problem.basis, problem.groups)
    size = len(groups)
    if prior == "learned":  # Huang and Wand (2013)
        degrees, scale_root = _NU + size - 1, np.sqrt(2 * _NU) * np.eye(size)
    elif prior == "fixed":
        degrees, scale_root = size + 5, np.sqrt(size + 5) * np.eye(size)
    else:  # an identity matrix in effects coding
        effects = _standardised_slopes(problem)[:, None] * basis
        degrees, scale_root = size, np.linalg.cholesky(size * np.linalg.inv(effects.T @ effects))

    choices = problem.choices._replace(
        real=_single(problem.choices.real), offsets=_single(problem.choices.offsets)
    )
    seated = np.zeros((1 + len(covariates), choices.n_seats))
    seated[0, choices.seats], seated[1:, choices.seats] = 1, covariates
    upper = UpperLevel(
        respondents=len(choices.seats),
        covariates=seated,
        # A gap that the answers push against zero has no finite mean under a flat prior.
        mean_precision=_MEAN_SD**-2 if prior == "learned" or len(gaps) else 0.0,
        degrees=float(degrees),
        scale_root=np.ascontiguousarray(scale_root),
        groups=groups,
        learns_scales=prior == "learned",
    )
    folded = np.eye(size) if len(gaps) else np.ascontiguousarray(basis)
    return Model(choices, folded, len(gaps), basis.astype(np.float32, order="C"), upper)


def _gaps_first(problem: Problem, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A basis whose first free parameters are the gaps, and its groups.

    Each gap has a scale of its own: one that the answers push against zero varies unlike its neighbours.
    """
    rows = gaps @ problem.basis
    touched = np.isin(problem.groups, problem.groups[np.abs(rows).max(axis=0) > 1e-9])
    axes = np.eye(len(touched))
    across = null_space(rows[:, touched]).T @ axes[touched]
    labels = np.concatenate([-2 - np.arange(len(gaps)), np.full(len(across), -1), problem.groups[~touched]])
    basis = problem.basis @ np.linalg.inv(np.vstack([rows, across, axes[~touched]]))
    return basis, np.unique(labels, return_inverse=True)[1]


def zero_start(model: Model) -> State:
    """Everyone at zero, and V at the covariance of effects-coded levels, as the random-walk sampler asks."""
    size = model.basis.shape[1]
    return new_state(model, np.zeros(size), np.zeros((size, len(model.choices.seats))), np.eye(size))


def pooled_estimate(setup: Setup) -> np.ndarray:
    """Roughly the pooled logit's free parameters, held finite by a ridge."""
    basis, free = setup.model.mix.astype(float), np.zeros(len(setup.model.upper.groups))
    for _ in range(3):
        _, scores, information = derivatives(setup.problem.choices, basis @ free)
        curvature = basis.T @ information @ basis + np.eye(len(free))
        step = np.linalg.solve(curvature, basis.T @ scores.sum(axis=0) - free)
        free += step / max(1.0, np.abs(step).max() / 2)
    return free


def scattered_start(model: Model, centre: np.ndarray, rng: np.random.Generator) -> State:
    """A start near `centre`, at another scale for each chain, so that R-hat can tell if they fail to meet."""
    mean, spread = centre * rng.uniform(1, 2), rng.uniform(0.5, 1)
    individuals = rng.normal(mean[:, None], spread, (len(mean), len(model.choices.seats)))
    return new_state(model, mean, individuals, spread**2 * np.eye(len(mean)))


def _standardised_slopes(problem: Problem) -> np.ndarray:
    """For each parameter, its column's spread if it holds a slope, and otherwise one."""
    factors = np.ones(problem.coding.n_parameters)
    slopes = problem.choices.real_columns
    factors[slopes] = problem.confounding.scales[slopes]
    return factors


def _single(array: np.ndarray) -> np.ndarray:
    result = aligned_zeros(array.shape, np.float32)
    result[:] = array
    return result
