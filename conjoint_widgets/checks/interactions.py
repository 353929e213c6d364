"""Which pairs of attributes interact? Candidates are ranked by their gain on held-out tasks.

A pooled logit finds interactions wherever tastes go together: if the people who like a brand are also the
ones who ignore price, that brand seems less sensitive to price. So the search starts from each person's own
held-out predictions under hierarchical Bayes, and asks what an interaction adds to those.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ..algorithms.executors import in_waves
from ..algorithms.logit import derivatives, respondent_log_likelihoods
from ..algorithms.mixture import Mixture
from ..algorithms.newton import maximise_near
from ..algorithms.threads import serial_blas
from ..core.answers import Answers
from ..core.coding import Coding
from ..core.errors import ConjointError, listing
from ..core.executor import Executor
from ..core.progress import Job, Progress, run
from ..core.table import Table, noted
from ..fit.inference import relative_weights
from ..fit.problem import fitted_tasks, orthonormal_contrasts, pack_answers
from ..fit.scores import log_of
from .held_out import HeldOut, deal, held_out_job, specifications, terms_of
from .validation_result import task_mean

Pair = tuple[int, int]

_FOLDS = 5
_PRECISION = 4.0  # of a normal prior, which steadies combinations that were seldom shown
_MOST_PARAMETERS = 100  # of a pair that was not asked for
_LEAST_ERRORS, _LEAST_GAIN = 2.0, 0.002
_RULE = (
    f"An interaction is found if it raises the held-out log-likelihood by {_LEAST_ERRORS:g} standard errors"
    f" and by {_LEAST_GAIN:g} a task, beyond each respondent's own part-worths and any found before it."
)


def search_interactions(answers: Answers, *, progress: bool | None = None, **options: Any) -> Table:
    """Does one attribute's effect depend on another? A row for each pair, the largest gain first.

    Columns: first, second, parameters, gain (in held-out log-likelihood per task), se, and found.
    candidates: the pairs to try. The default is all that the model does not have yet.
    folds, seed, executor: as for `validate`. Other keywords describe the model, as for `fit_hb`.
    """
    return run(interaction_job(answers, **options), progress=progress)


def interaction_job(
    answers: Answers,
    *,
    candidates: Sequence[Sequence[str]] | None = None,
    folds: int | None = None,
    seed: int = 0,
    executor: Executor | None = None,
    **options: Any,
) -> Job[Table]:
    """`search_interactions` as a job. Only the last record has a result."""
    models = specifications(["hb"], options)
    Coding.of(fitted_tasks(answers).study, interactions=candidates or ())
    for record in held_out_job(answers, models, "tasks", folds, seed, executor):
        yield Progress(record.stage, record.done, record.total)
    assert record.result
    (model,) = models.values()
    yield from gains_job(record.result(), model, candidates, seed, executor)


def gains_job(
    held: HeldOut,
    model: Mapping[str, Any],
    candidates: Sequence[Sequence[str]] | None,
    seed: int,
    executor: Executor | None,
) -> Job[Table]:
    """The search, from one model's predictions. Each pair that is found joins the model for the rest."""
    held = held.comparable()
    # The predictions are of the final choice alone, also in dual response.
    answers = replace(held.answers, forced=np.full_like(held.answers.forced, -1))
    if (people := np.count_nonzero(answers.respondents.weights)) < 2 * _FOLDS:
        raise ConjointError(f"The search for interactions needs {2 * _FOLDS} respondents, and has {people}.")
    coding, names = Coding.of(answers.study, **terms_of(model)), answers.study.names
    sizes, notes = _candidates(coding, candidates)
    fold = deal(answers.n_respondents, _FOLDS, np.random.default_rng([seed, 2]))
    trial = _Trial(answers, log_of(held.probabilities[0]), coding, fold)
    tasks_each, waiting, rows = np.bincount(answers.task_respondent), list(sizes), []
    while waiting:
        with serial_blas():
            without = trial.log_likelihoods()
        gains: list[tuple[float, float]] = []
        for wave in in_waves(trial.log_likelihoods, waiting, executor):
            gains += [
                task_mean(answers, ((one - without) / tasks_each)[answers.task_respondent]) for one in wave
            ]
            yield Progress("Trying interactions", len(gains), len(waiting))
        ranked = sorted(zip(gains, waiting, strict=True), reverse=True)
        clear = [(gain, pair) for gain, pair in ranked if gain[0] > max(_LEAST_ERRORS * gain[1], _LEAST_GAIN)]
        for gain, pair in clear[:1] or ranked:
            rows.append((names[pair[0]], names[pair[1]], sizes[pair], *gain, bool(clear)))
            waiting.remove(pair)
        if clear:
            trial = replace(trial, coding=_with(trial.coding, clear[0][1]))
    frame = pd.DataFrame(rows, columns=["first", "second", "parameters", "gain", "se", "found"])
    table = noted(frame.astype({"gain": float, "se": float, "found": bool}), (*held.notes, *notes, _RULE))
    yield Progress("Trying interactions", 1, 1, lambda: table)


@dataclass(frozen=True, eq=False)
class _Trial:
    """A logit on top of held-out predictions, cross-validated over respondents.

    It may also rescale the predictions and shift the main effects, so that an interaction gets no credit for
    doing either.
    """

    answers: Answers
    offsets: np.ndarray
    coding: Coding
    fold: np.ndarray

    def log_likelihoods(self, pair: Pair | None = None) -> np.ndarray:
        """Each respondent's, with this interaction as fitted to the other folds."""
        answers, coding = self.answers, _with(self.coding, pair) if pair else self.coding
        blocks = [*coding.blocks(answers.levels, answers.is_none), self.offsets[:, None]]
        choices = pack_answers(answers, blocks, self.offsets)
        weights, result = relative_weights(answers.respondents.weights), np.empty(len(self.fold))
        zero = np.zeros(choices.n_parameters)
        information = derivatives(choices, zero).information
        spreads = np.sqrt(np.diag(information) / len(answers.chosen))
        basis = block_diag(orthonormal_contrasts(coding, spreads), 1.0)
        # The predictions leave little to explain, so the information at zero is near that of each fold.
        each = basis.T @ information @ basis / len(weights)
        for left_out in (self.fold == number for number in range(_FOLDS)):
            kept = weights * ~left_out
            covariance = np.linalg.inv(each * kept.sum() + _PRECISION * np.eye(len(each)))
            if near := maximise_near(choices, zero, basis, choices.seated(kept), covariance, _PRECISION):
                beta = near[0]
            else:
                logit = Mixture(choices, basis, kept, _PRECISION)
                beta = basis @ logit.climb(logit.at(zero[None], np.zeros(1)), 1e-7).point.free[0]
            result[left_out] = respondent_log_likelihoods(choices, beta)[left_out]
        return result


def _with(coding: Coding, pair: Pair) -> Coding:
    return replace(coding, interactions=(*coding.interactions, pair))


def _candidates(coding: Coding, asked: Sequence[Sequence[str]] | None) -> tuple[dict[Pair, int], list[str]]:
    """The pairs to try with their numbers of parameters, and a note on any that are too large."""
    study = coding.study
    pairs = (
        combinations(range(len(study.names)), 2)
        if asked is None
        else Coding.of(study, interactions=asked).interactions
    )
    widths = [len(effect.columns) for effect in coding.effects]
    sizes = {(a, b): widths[a] * widths[b] for a, b in pairs if (a, b) not in coding.interactions}
    large = [pair for pair, size in sizes.items() if size > _MOST_PARAMETERS and asked is None]
    note = (
        f"Not tried, for having over {_MOST_PARAMETERS} parameters:"
        f" {listing(f'{study.names[a]} × {study.names[b]}' for a, b in large)}. Try slopes instead."
    )
    return {pair: size for pair, size in sizes.items() if pair not in large}, [note] * bool(large)
