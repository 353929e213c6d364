"""Answers made ready for an estimator, with what they cannot tell apart set aside."""

import warnings
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag, helmert

from ..algorithms.choices import Choices, pack_choices
from ..algorithms.logit import derivatives
from ..core.answers import Answers
from ..core.coding import Coding
from ..core.confounding import Confounding
from ..core.errors import ConjointError, ConjointWarning
from .identification import find_confounding

QUIET = ContextVar("QUIET", default=False)
"""Set by a caller that fits parts of the answers, and itself reports what those cannot tell apart."""


@dataclass(frozen=True, eq=False)
class Problem:
    """What every estimator starts from.

    answers: the tasks to fit.
    basis: (parameter, free parameter). Estimators work on free parameters: orthonormal contrasts and
        standardised slopes, so that neither the order of levels nor units can matter, without the
        directions that the answers do not determine. `basis @ free` gives the coding's coefficients.
    groups: for each free parameter, a number that it shares with the others of its attribute.
    null_log_likelihoods: each respondent's log-likelihood at equal shares.
    """

    answers: Answers
    coding: Coding
    choices: Choices
    basis: np.ndarray
    groups: np.ndarray
    confounding: Confounding
    null_log_likelihoods: np.ndarray


def fitted_tasks(answers: Answers, *, holdouts: bool = False) -> Answers:
    """The tasks that a fit uses: all but the hold-out tasks, unless those are asked for."""
    if not isinstance(answers, Answers):
        raise ConjointError(f"A fit needs answers, not {type(answers).__name__}. Use read_answers first.")
    return answers.select_tasks(holdouts | ~answers.holdout)


def prepare(answers: Answers, coding: Coding) -> Problem:
    """Code all of `answers`, and find what they cannot tell apart."""
    choices = pack_answers(answers, coding.blocks(answers.levels, answers.is_none))
    at_zero = derivatives(choices, np.zeros(coding.n_parameters))
    contrasts = orthonormal_contrasts(coding, np.sqrt(np.diag(at_zero.information) / len(answers.chosen)))
    confounding, basis, groups = find_confounding(answers, coding, contrasts, at_zero.information)
    for note in () if QUIET.get() else confounding.notes:
        warnings.warn(note, ConjointWarning, stacklevel=2)
    return Problem(answers, coding, choices, basis, groups, confounding, at_zero.log_likelihoods)


def pack_answers(
    answers: Answers, blocks: Iterable[np.ndarray], offsets: np.ndarray | None = None
) -> Choices:
    """The likelihood's terms for a model matrix with a row for each of the answers' rows.

    In dual response, "would not buy" is two terms: None among everything, and the pick among the products.
    """
    tasks, declined = answers.row_task, answers.forced >= 0
    rows = np.arange(len(tasks))
    passed_over = rows[declined[tasks] & ~answers.is_none & (rows != answers.forced[tasks])]
    sizes = np.bincount(tasks[passed_over], minlength=len(declined))[declined]
    return pack_choices(
        blocks,
        np.append(rows[rows != answers.chosen[tasks]], passed_over),
        np.append(answers.chosen, answers.forced[declined]),
        np.append(answers.task_sizes - 1, sizes),
        np.append(answers.task_respondent, answers.task_respondent[declined]),
        offsets=offsets,
    )


def orthonormal_contrasts(coding: Coding, spreads: np.ndarray) -> np.ndarray:
    """(parameter, parameter): from orthonormal contrasts and standardised slopes to the coding's columns."""
    mains = []
    for effect, term in zip(coding.effects, coding.terms, strict=False):
        if effect.form in ("levels", "piecewise"):
            mains.append(helmert(len(effect.columns) + 1).T[:-1])
        else:
            mains.append(np.array([[1 / (spreads[term.columns.start] or 1.0)]]))
    crossed = [np.kron(mains[a], mains[b]) for a, b in coding.interactions]
    return block_diag(*mains, *crossed, *([1.0] if coding.study.none else []))
