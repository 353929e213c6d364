"""How well each model predicted the held-out tasks."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..core.answers import Answers
from ..core.errors import ConjointError
from ..core.estimate import check_confidence
from ..core.table import Table, noted
from ..fit.inference import sandwich, z_tests
from ..fit.scores import HIT_RATE_CAVEAT, log_of, prediction_scores
from .held_out import HeldOut
from .share_errors import LEAST_SEEN, mean_error, pair_shares, row_weights, task_shares

_BANDS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """The result of `validate`. Read it with `table`, `differences`, `calibration` and `shares`.

    interactions: the table of `search_interactions`, if a search was asked for.
    """

    held_out: HeldOut
    seed: int
    interrupted: bool
    interactions: pd.DataFrame | None = None

    @property
    def over(self) -> str:
        """What was held out: "holdouts", "tasks" or "respondents"."""
        return self.held_out.over

    @property
    def notes(self) -> tuple[str, ...]:
        return self.held_out.notes

    @property
    def best(self) -> str:
        """The model with the highest held-out log-likelihood."""
        return next(iter(self._ranked()))

    def table(self) -> Table:
        """A row for each model, the best first, with the columns of `prediction_scores` and share_error.

        difference, se: log-likelihood per task less the best model's, and its error, paired by respondent.
        """
        held, ranked = self.held_out, self._ranked()
        best, rows = self.best, {}
        seen = task_shares(held.answers, held.probabilities)
        cells = seen if len(seen) else pair_shares(held.answers, held.probabilities)
        for name, logs in ranked.items():
            index = held.models.index(name)
            scores = weighted_scores(held.answers, held.probabilities[index]).iloc[0]
            difference, error = task_mean(held.answers, logs - ranked[best])
            rows[name] = {
                **scores[["log_likelihood", "log_likelihood_per_task"]],
                "difference": difference,
                "se": np.nan if name == best else error,
                "hit_rate": scores["hit_rate"],
                "share_error": mean_error(cells, index),
                **scores[["rho_squared", "average_probability"]],
                "tasks": int(scores["tasks"]),
            }
        frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
        return noted(frame, (*self.notes, _share_note(seen, cells), HIT_RATE_CAVEAT))

    def differences(self, *, confidence: float = 0.95) -> Table:
        """Each pair of models, in log-likelihood per task: model, versus, difference, se, t, p, low, high."""
        ranked = self._ranked()
        rows = [
            (one, other, *task_mean(self.held_out.answers, ranked[one] - ranked[other]))
            for one, other in combinations(ranked, 2)
        ]
        frame = pd.DataFrame(rows, columns=["model", "versus", "difference", "se"])
        tests = z_tests(frame["difference"].to_numpy(float), frame["se"].to_numpy(float), confidence)
        return noted(frame.assign(**tests), self.notes)

    def calibration(self, *, confidence: float = 0.95) -> Table:
        """Are alternatives chosen as often as predicted? A row for each model and tenth of probability.

        Columns: model, alternatives, predicted, observed, and low and high for the observed share.
        """
        check_confidence(confidence)
        answers, rows = self.held_out.answers, []
        person, weights = answers.task_respondent[answers.row_task], answers.respondents.weights
        chosen = answers.row_keys()["chosen"].to_numpy()
        for name in self._ranked():
            predicted = self.held_out.probabilities[self.held_out.models.index(name)]
            band = np.minimum(predicted * _BANDS, _BANDS - 1).astype(int)
            for inside in (band == one for one in np.unique(band[weights[person] > 0])):
                expected, observed = (
                    np.average(values[inside], weights=weights[person[inside]])
                    for values in (predicted, chosen)
                )
                error = clustered_mean((chosen - predicted)[inside], person[inside], weights)[1]
                # As many independent choices as would give this error, but no more than there are.
                variance = observed * (1 - observed)
                count = min(inside.sum(), variance / error**2 if variance and error > 0 else np.inf)
                rows.append(
                    (name, int(inside.sum()), expected, observed, *_wilson(observed, count, confidence))
                )
        columns = ["model", "alternatives", "predicted", "observed", "low", "high"]
        return noted(pd.DataFrame(rows, columns=columns), self.notes)

    @property
    def has_shares(self) -> bool:
        """Whether most held-out tasks were seen by enough respondents for `shares`."""
        return len(task_shares(self.held_out.answers, self.held_out.probabilities)) > 0

    def shares(self) -> Table:
        """Shares in the tasks that many saw: model, task, alternative, respondents, observed, predicted."""
        held = self.held_out
        seen = task_shares(held.answers, held.probabilities)
        if seen.empty:
            raise ConjointError(
                f"Most held-out tasks were seen by under {LEAST_SEEN} respondents, too few to compare shares."
                " Give the design fixed hold-out tasks."
            )
        common = seen[["task", "alternative", "respondents", "observed"]]
        frames = {name: common.assign(predicted=seen[held.models.index(name)]) for name in self._ranked()}
        return noted(pd.concat(frames, names=["model"]).reset_index(0).reset_index(drop=True), self.notes)

    def _ranked(self) -> dict[str, np.ndarray]:
        """Each model's log-likelihood in every task, the best model first."""
        held = self.held_out
        logs = log_of(held.probabilities[:, held.answers.chosen])
        totals = logs @ held.answers.respondents.weights[held.answers.task_respondent]
        return {held.models[index]: logs[index] for index in np.argsort(-totals, kind="stable")}

    def __repr__(self) -> str:
        found = "" if self.interactions is None else f"\n\n{self.interactions!r}"
        return f"Validation over {self.over}, seed {self.seed}\n{self.table()!r}{found}"


def weighted_scores(answers: Answers, probabilities: np.ndarray) -> Table:
    """`prediction_scores` of a probability for each row, under the respondents' weights."""
    # Tasks go by position, because their labels may repeat between hold-out tasks and others.
    return prediction_scores(
        answers.row_keys().assign(
            task=answers.row_task, probability=probabilities, weight=row_weights(answers)
        )
    )


def task_mean(answers: Answers, values: np.ndarray) -> tuple[float, float]:
    """`clustered_mean` of a value for each task."""
    return clustered_mean(values, answers.task_respondent, answers.respondents.weights)


def clustered_mean(values: np.ndarray, person: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The weighted mean of values that belong to respondents, and its error, clustered by respondent."""
    total = weights[person].sum()
    mean = weights[person] @ values / total
    present, index = np.unique(person, return_inverse=True)
    variance = sandwich(np.array([[1 / total]]), np.bincount(index, values - mean)[:, None], weights[present])
    return float(mean), float(np.sqrt(variance[0, 0]))


def _wilson(share: float, count: float, confidence: float) -> tuple[float, float]:
    pull = ndtri((1 + confidence) / 2) ** 2 / count
    centre, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max((centre - margin) / (1 + pull), 0.0), min((centre + margin) / (1 + pull), 1.0)


def _share_note(seen: pd.DataFrame, cells: pd.DataFrame) -> str:
    if cells.empty:
        return "There are too few held-out answers to compare predicted and observed shares."
    what = (
        f"in the tasks that {LEAST_SEEN} or more respondents saw"
        if len(seen)
        else "of products with each pair of levels, since each task was seen by few respondents"
    )
    # The mean absolute deviation of a normal variable is sqrt(2 / pi) of its sd.
    spread = np.sqrt(2 / np.pi * cells["observed"] * (1 - cells["observed"]) / cells["respondents"])
    return (
        f"The share error is the mean gap between predicted and observed shares {what}. Chance alone moves"
        f" such a share by about {100 * np.average(spread, weights=cells['weight']):.1f} points."
    )
