"""What every fit offers, whatever its model."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from ..algorithms.logit import task_probabilities
from ..algorithms.threads import serial_blas
from ..core.answers import Answers
from ..core.errors import ConjointError
from ..core.labels import label_of
from ..core.study import Study
from ..core.table import Table, noted
from ..core.utilities import Utilities

_STRANGER_DRAWS = 4000  # coefficient vectors that stand for the population
_ROWS_AT_ONCE = 500


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The base of each estimator's result."""

    utilities: Utilities

    @property
    def study(self) -> Study:
        return self.utilities.coding.study

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of any figure from this fit must know."""
        return self.utilities.notes

    @property
    def part_worths(self) -> Table:
        """Units by (attribute, level), centred within each attribute. None is ("None", "None")."""
        return self.utilities.part_worths

    def predict(self, answers: Answers) -> Table:
        """How likely is each alternative? A row each: respondent, task, alternative, chosen, probability.

        A respondent who was in the fit is predicted from their own utilities, anyone else from the
        population's. Probabilities are NaN in a task that compares levels which the fit cannot tell apart.
        """
        if not isinstance(answers, Answers):
            raise ConjointError(
                f"predict needs answers, not {type(answers).__name__}. Use read_answers first."
            )
        frame = answers.row_keys().assign(probability=probabilities(self.utilities, answers))
        return noted(frame, self.notes)


@serial_blas()
def probabilities(utilities: Utilities, answers: Answers) -> np.ndarray:
    """The probability of each row of `answers`, averaged over draws where the utilities are a posterior."""
    fitted = pd.Index([label_of(name) for name in utilities.respondents.ids])
    known = fitted.get_indexer(pd.Index([label_of(name) for name in answers.respondents.ids]))
    task_person = known[answers.task_respondent]
    population = _population(utilities)
    # Stretches of tasks that have one set of coefficients and are short enough to keep memory flat.
    breaks = (np.diff(answers.task_starts[:-1] // _ROWS_AT_ONCE) != 0) | (
        (np.diff(task_person) != 0) & utilities.posterior
    )
    edges = np.concatenate([[0], np.flatnonzero(breaks) + 1, [len(task_person)]])
    blocks = list(utilities.coding.blocks(answers.levels, answers.is_none, study=answers.study))
    result = np.empty(len(answers.levels))
    for first, last in pairwise(edges):
        starts = answers.task_starts[first : last + 1]
        rows = slice(starts[0], starts[-1])
        x = np.hstack([block[rows] for block in blocks], dtype=float)
        person = task_person[answers.row_task[rows]]
        result[rows] = _mixture(utilities, population, x, starts - starts[0], person)
        if utilities.confounding.tangles:
            sizes = np.diff(starts)
            fine = utilities.confounding.estimable(x - np.repeat(x[starts[:-1] - starts[0]], sizes, axis=0))
            result[rows][~np.repeat(np.logical_and.reduceat(fine, starts[:-1] - starts[0]), sizes)] = np.nan
    return result


def _population(utilities: Utilities) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (member, parameter) that stand for a stranger, and their weights."""
    if not utilities.posterior:
        return utilities.coefficients, utilities.weights
    n_draws, n_units = utilities.draws.shape[:2]
    if n_units > _STRANGER_DRAWS:  # evenly spaced by weight, so that a task costs no more in a larger study
        member = np.arange(_STRANGER_DRAWS)
        unit = np.searchsorted(utilities.weights.cumsum(), (member + 0.5) / len(member))
        return utilities.draws[member % n_draws, unit], np.full(len(member), 1 / len(member))
    member = np.arange(-(-_STRANGER_DRAWS // n_units) * n_units)
    unit = member % n_units
    weights = utilities.weights[unit]
    return utilities.draws[(member // n_units + unit * 7) % n_draws, unit], weights / weights.sum()


def _mixture(
    utilities: Utilities,
    population: tuple[np.ndarray, np.ndarray],
    x: np.ndarray,
    starts: np.ndarray,
    person: np.ndarray,
) -> np.ndarray:
    if utilities.posterior and person[0] >= 0:
        return task_probabilities(x @ utilities.draws[:, person[0]].T, starts).mean(axis=1)
    if not utilities.posterior and utilities.membership is None:
        own = task_probabilities((x * utilities.coefficients[person]).sum(axis=1), starts)
        if person.min() >= 0:
            return own
    members, weights = population
    each = task_probabilities(x @ members.T, starts)
    if utilities.posterior:
        return each @ weights
    if utilities.membership is not None:
        own = (each * utilities.membership[person]).sum(axis=1)
    return np.where(person >= 0, own, each @ weights)
