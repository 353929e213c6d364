"""Signs of careless answering that need no cutoff: one position throughout, haste, and copies."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc, logsumexp

from ..algorithms.logit import respondent_log_likelihoods
from ..core.answers import Answers
from ..core.utilities import Utilities
from .counting import picked_rows, tied_to_position
from .random_responders import packed, repeated

_SAME_PLACE = 0.9  # of a straight-liner's tasks, at the least
_BY_CHANCE = 0.01  # a straight line is flagged only if chance would give it less often than this
_HONEST_TWIN = 0.001  # and a copy, only if an honest match is rarer than this


def straight_liners(answers: Answers) -> np.ndarray:
    """Who picked the same position nearly always. Nobody, if a position always holds the same level."""
    if tied_to_position(answers):
        return np.zeros(answers.n_respondents, dtype=bool)
    picked, person = picked_rows(answers), answers.task_respondent
    place = picked - answers.task_starts[:-1]
    places, bought = place.max() + 1, ~answers.is_none[picked]
    same = (
        np.bincount(person * places + place, bought, answers.n_respondents * places)
        .reshape(-1, places)
        .max(1)
    )
    tasks = np.bincount(person)
    products = np.bincount(person[answers.row_task], ~answers.is_none) / tasks
    by_chance = products * bdtrc(same - 1, tasks, 1 / products)
    return (same >= _SAME_PLACE * tasks) & (by_chance < _BY_CHANCE)


def seconds_taken(answers: Answers) -> np.ndarray:
    """Each respondent's mean time for a task, or else their time for the survey. NaN where unknown."""
    for table, person in ((answers.context, answers.task_respondent), (answers.traits, answers.traits.index)):
        if "seconds" in table:
            seconds = pd.to_numeric(table["seconds"], errors="coerce").astype(float)
            return seconds.where(seconds >= 0).groupby(np.asarray(person)).mean().to_numpy()
    return np.full(answers.n_respondents, np.nan)


def copied_from(answers: Answers, utilities: Utilities, rng: np.random.Generator) -> np.ndarray:
    """For someone with the very tasks and answers of an earlier respondent, that one's index; otherwise -1.

    People who share a version can agree honestly, as when both always take the cheapest. So a match counts
    only if the fitted population would seldom give those answers.
    """
    first = np.searchsorted(answers.task_respondent, np.arange(answers.n_respondents + 1))
    rows, picks = answers.task_starts[first], np.column_stack([answers.chosen, picked_rows(answers)])
    picks = picks - answers.task_starts[:-1, None]
    version, pattern = (
        pd.factorize(np.array([part.tobytes() for part in np.split(values, ends[1:-1])], dtype=object))[0]
        for values, ends in ((answers.levels, rows), (picks, first))
    )
    _, earliest, group, copies = np.unique(
        version * len(pattern) + pattern, return_index=True, return_inverse=True, return_counts=True
    )
    suspicious = copies > 1
    if suspicious.any():
        originals = earliest[suspicious]
        choices = packed(repeated(answers, originals), utilities.coding)
        # Every respondent's tastes are tried, or a large sample's, on every pattern that occurs twice.
        who = np.resize(rng.permutation(answers.n_respondents), 1000)
        tastes = utilities.draws[rng.integers(len(utilities.draws), size=len(who)), who].astype(float)
        fits = [respondent_log_likelihoods(choices, one) for one in tastes]
        chance = np.exp(logsumexp(fits, axis=0)) / len(who)
        suspicious[suspicious] = chance * (np.bincount(version)[version[originals]] - 1) < _HONEST_TWIN
    return np.where(suspicious[group] & (earliest[group] != np.arange(len(group))), earliest[group], -1)
