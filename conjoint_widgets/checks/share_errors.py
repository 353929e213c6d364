"""Observed and predicted shares, in groups of alternatives that are alike."""

from itertools import combinations

import numpy as np
import pandas as pd

from ..core.answers import Answers
from ..core.study import NONE

LEAST_SEEN = 20
_MOST_PAIRED_LEVELS = 100


def task_shares(answers: Answers, probabilities: np.ndarray) -> pd.DataFrame:
    """`_shares` of each product in the tasks that many saw, with the task's number and its own levels.

    Tasks are the same if they hold the same products, in any order. If most tasks were seen by few, there
    are no rows, because a handful that repeat by accident would not speak for the rest.
    """
    product = pd.util.hash_pandas_object(pd.DataFrame(answers.levels), index=False).to_numpy()
    task = pd.factorize(np.add.reduceat(product, answers.task_starts[:-1]))[0]
    rows = pd.DataFrame({"task": task[answers.row_task], "product": product, "showing": answers.row_task})
    rows["copy"] = rows.groupby(["showing", "product"]).cumcount()
    group = rows.groupby(["task", "product", "copy"], sort=False).ngroup().to_numpy()
    shares = _shares(answers, probabilities, group)
    if 2 * shares["respondents"].sum() < np.count_nonzero(row_weights(answers)):
        shares = shares[:0]
    first = np.unique(group, return_index=True)[1][shares.index]
    return shares.assign(
        task=pd.factorize(rows["task"].to_numpy()[first])[0] + 1,
        alternative=[_described(answers, row) for row in first],
    )


def pair_shares(answers: Answers, probabilities: np.ndarray) -> pd.DataFrame:
    """`_shares` of the products with each pair of levels, or with each level of a lone attribute."""
    counts = np.array(answers.study.level_counts)
    usable = np.flatnonzero(counts <= _MOST_PAIRED_LEVELS)
    groups = (
        np.ravel_multi_index(tuple(answers.levels[:, pair].T + 1), counts[pair] + 1)
        for pair in map(list, combinations(usable, min(2, len(usable))))
        if pair
    )
    # Group 0 holds None, which would otherwise count once for every pair.
    parts = [_shares(answers, probabilities, group).drop(0, errors="ignore") for group in groups]
    return pd.concat(parts) if parts else pd.DataFrame()


def mean_error(shares: pd.DataFrame, model: int) -> float:
    """The mean absolute error of one model's shares. Groups count by their size."""
    if shares.empty:
        return np.nan
    return float(np.average((shares[model] - shares["observed"]).abs(), weights=shares["weight"]))


def _shares(answers: Answers, probabilities: np.ndarray, group: np.ndarray) -> pd.DataFrame:
    """For each large group of rows: respondents, weight, observed, and each model's share under its index."""
    weights = row_weights(answers)
    count, total = np.bincount(group, weights > 0).astype(int), np.bincount(group, weights)
    large = np.flatnonzero(count >= LEAST_SEEN)
    chosen = np.bincount(answers.chosen, minlength=len(group))
    shares = {
        name: np.bincount(group, weights * values)[large] / total[large]
        for name, values in [("observed", chosen), *enumerate(probabilities)]
    }
    return pd.DataFrame({"respondents": count[large], "weight": total[large], **shares}, index=large)


def row_weights(answers: Answers) -> np.ndarray:
    """The weight of each row's respondent."""
    return answers.respondents.weights[answers.task_respondent[answers.row_task]]


def _described(answers: Answers, row: int) -> str:
    shown = zip(answers.study.attributes, answers.levels[row], strict=True)
    return ", ".join(attribute.levels[level] for attribute, level in shown if level >= 0) or NONE
