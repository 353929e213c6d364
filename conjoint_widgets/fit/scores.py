"""How well probabilities match the choices that were made."""

import numpy as np
import pandas as pd

from ..algorithms.logit import derivatives
from ..algorithms.newton import maximise, whitened
from ..core.answers import Answers
from ..core.errors import ConjointError, listing
from ..core.table import Table, noted, notes_of
from .inference import relative_weights
from .problem import pack_answers

HIT_RATE_CAVEAT = (
    "The hit rate treats the likeliest alternative as certain, so a worse model can score higher on it."
    " Compare models by log-likelihood."
)
_MOST_CONSTANTS = 100


def prediction_scores(predictions: pd.DataFrame) -> Table:
    """How good are these predictions, such as `fit.predict(other_answers)`?

    Every task counts equally, unless there is a column `weight`.
    One row: tasks, log_likelihood, log_likelihood_per_task, rho_squared (against equal shares),
    average_probability of the chosen alternative, and hit_rate.
    """
    needed = ["respondent", "task", "chosen", "probability"]
    if not isinstance(predictions, pd.DataFrame) or not set(needed) <= set(predictions.columns):
        raise ConjointError(f"Predictions need the columns {listing(needed)}. Make them with fit.predict.")
    task = predictions.groupby(needed[:2], sort=False, dropna=False).ngroup().to_numpy()
    if not len(task) or (np.bincount(task, predictions["chosen"] == 1) != 1).any():
        raise ConjointError("Each task in the predictions needs one chosen alternative. Keep tasks whole.")
    every = task_scores(predictions, task)
    scores, notes = every.dropna(), [*notes_of(predictions), HIT_RATE_CAVEAT]
    if len(scores) < len(every):
        notes.append(f"{len(every) - len(scores):,} tasks have no prediction and are left out.")
    weights = scores["weight"] / scores["weight"].mean()
    means = scores.assign(chance=-np.log(scores["size"])).mul(weights, axis=0).mean()
    summary = {
        "tasks": len(scores),
        "log_likelihood": means["log_likelihood"] * len(scores),
        "log_likelihood_per_task": means["log_likelihood"],
        "rho_squared": 1 - means["log_likelihood"] / means["chance"],
        "average_probability": means["probability"],
        "hit_rate": means["hit"],
    }
    return noted(pd.DataFrame([summary]), notes)


def task_scores(predictions: pd.DataFrame, task: np.ndarray) -> pd.DataFrame:
    """Each task's size and weight, the choice's probability and its log, and the hit, which ties share."""
    probability, chosen = predictions["probability"].to_numpy(), predictions["chosen"].to_numpy() == 1
    top = probability >= pd.Series(probability).groupby(task).transform("max").to_numpy() - 1e-12
    hit = top / np.maximum(np.bincount(task, top), 1)[task]
    columns = {
        "size": np.bincount(task)[task],
        "weight": np.asarray(predictions.get("weight", np.ones(len(task)))),
        "probability": probability,
        "log_likelihood": log_of(probability),
        "hit": hit,
    }
    return pd.DataFrame({name: column[chosen] for name, column in columns.items()})


def log_of(probabilities: np.ndarray) -> np.ndarray:
    """Their logarithms, which stay finite where a probability has been rounded to zero."""
    return np.log(np.maximum(probabilities, np.finfo(float).tiny))


def observed_shares_log_likelihood(answers: Answers) -> float:
    """The log-likelihood with only a constant for each alternative's name or position, and for None."""
    constant = pd.factorize(answers.alternative_labels)[0]
    if constant.max() >= _MOST_CONSTANTS:  # serial numbers, which name no alternative
        constant = np.arange(len(constant)) - answers.task_starts[answers.row_task]
    constant = np.where(answers.is_none, 0, constant + 1)
    size = constant.max() + 1
    choices = pack_answers(answers, [np.eye(size, dtype=np.int8)[constant]])
    weights = relative_weights(answers.respondents.weights)
    information = derivatives(choices, np.zeros(size), weights).information
    sizes, vectors = np.linalg.eigh(information)
    basis = whitened(vectors[:, sizes > 1e-11 * sizes[-1]], information)
    return float(weights @ maximise(choices, np.zeros(size), basis, weights).at.log_likelihoods)
