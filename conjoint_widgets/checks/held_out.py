"""Predictions of tasks that a model has not seen: the splits, and the short refits."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from inspect import Parameter, signature
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..algorithms.executors import in_waves
from ..core.answers import Answers
from ..core.coding import Coding
from ..core.errors import ConjointError, check_count, check_option, suggestion
from ..core.executor import Executor, check_executor
from ..core.progress import Job, Progress
from ..fit.hb import hb_job
from ..fit.latent_class import latent_class_job
from ..fit.mnl import mnl_job
from ..fit.problem import QUIET, fitted_tasks

ESTIMATORS = {"logit": "Pooled logit", "segments": "Segments", "hb": "Hierarchical Bayes"}
FOLDS = 4

Models = Sequence[str] | Mapping[str, Mapping[str, Any]]
"""Estimators, or named specifications such as {"Linear price": {"estimator": "hb", "linear": ["Price"]}}."""

_JOBS: dict[str, Callable[..., Job[Any]]] = {"logit": mnl_job, "segments": latent_class_job, "hb": hb_job}
_SHORT: dict[str, dict[str, int]] = {"logit": {}, "segments": {"starts": 4}, "hb": {"chains": 1}}
_NOT_FOR_REFITS = {"holdouts", "bootstrap", "seed", "executor"}
_SETTLED = 1.1  # R-hat. Predictions settle long before the intervals of the population's spread do.
_ENOUGH_TASKS = 20_000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Tasks, with what each model predicted for them when fitted without them.

    probabilities: (model, row). NaN where a fit cannot compare the task's levels.
    folds: how many fits of each model there were.
    """

    answers: Answers
    models: tuple[str, ...]
    probabilities: np.ndarray
    over: str
    folds: int
    notes: tuple[str, ...]
    interrupted: bool

    def select_tasks(self, keep: np.ndarray) -> HeldOut:
        rows = keep[self.answers.row_task]
        return replace(
            self, answers=self.answers.select_tasks(keep), probabilities=self.probabilities[:, rows]
        )

    def comparable(self) -> HeldOut:
        """Only the tasks that every model could predict."""
        known = np.isfinite(self.probabilities[:, self.answers.chosen]).all(axis=0)
        if known.all():
            return self
        if not self.answers.respondents.weights[self.answers.task_respondent[known]].any():
            raise ConjointError(
                "No held-out task can be predicted: each compares levels that the other tasks cannot tell"
                " apart. Use more answers or a smaller model."
            )
        note = (
            f"{(~known).sum():,} of {len(known):,} held-out tasks compare levels that a refit could not"
            " estimate. They are left out for every model."
        )
        return replace(self.select_tasks(known), notes=(*self.notes, note))


class _Refit(NamedTuple):
    probabilities: np.ndarray
    settled: bool
    segments: int | None


def specifications(models: Models, shared: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each model's estimator and keywords. A shared keyword goes to every estimator that takes it."""
    if not isinstance(models, Mapping):
        listed: list[Any] = list(models) if isinstance(models, list | tuple) else [models]
        for estimator in listed:
            check_option("A model", estimator, list(ESTIMATORS))
        models = {ESTIMATORS[estimator]: {"estimator": estimator} for estimator in listed}
    if not models or not all(isinstance(own, Mapping) for own in models.values()):
        raise ConjointError(
            'Give the models as ["logit", "hb"], or name the keywords of each, as in'
            ' {"Linear price": {"estimator": "hb", "linear": ["Price"]}}.'
        )
    _check_keywords("Validation", shared, list(ESTIMATORS))
    found = {}
    for name, own in models.items():
        options = dict(own)
        estimator = options.pop("estimator", "hb")
        check_option(f'The estimator of "{name}"', estimator, list(ESTIMATORS))
        _check_keywords(f'The model "{name}"', options, [estimator])
        taken = {key: value for key, value in shared.items() if key in _keywords(_JOBS[estimator], Coding.of)}
        found[str(name)] = {"estimator": estimator, **taken, **options}
    return found


def terms_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords for `Coding.of` among a model's."""
    return {key: value for key, value in options.items() if key in _keywords(Coding.of)}


def held_out_job(
    answers: Answers,
    models: Mapping[str, Mapping[str, Any]],
    over: str | None,
    folds: int | None,
    seed: int,
    executor: Executor | None,
) -> Job[HeldOut]:
    """Refit each of `specifications` without each fold. There is a result once a fold is complete."""
    check_count("seed", seed, least=0)
    check_executor(executor)
    fitted_tasks(answers)
    over = ("holdouts" if answers.holdout.any() and folds is None else "tasks") if over is None else over
    check_option("over", over, ("holdouts", "tasks", "respondents"))
    for options in models.values():
        Coding.of(answers.study, **terms_of(options))
    answers = replace(answers, context=answers.context[[]], left_out=answers.left_out[:0])
    fold = _task_folds(answers, over, folds, np.random.default_rng([seed, 0]))
    pieces = [(name, number) for number in range(fold.max() + 1) for name in models]
    refits: list[_Refit] = []
    yield Progress("Refitting", 0, len(pieces))
    with closing(in_waves(partial(_refit, answers, fold, dict(models), seed), pieces, executor)) as waves:
        for wave in waves:
            refits = refits + wave
            result = partial(_gathered, answers, fold, tuple(models), refits, over)
            yield Progress(
                "Refitting", len(refits), len(pieces), result if refits[len(models) - 1 :] else None
            )


def deal(count: int, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each of `count` respondents, at random and in equal numbers."""
    return rng.permutation(count) % folds


def _task_folds(answers: Answers, over: str, folds: int | None, rng: np.random.Generator) -> np.ndarray:
    """The fold in which each task is held out, or -1."""
    if over == "holdouts":
        if not answers.holdout.any():
            raise ConjointError('These answers have no hold-out tasks. Validate over "tasks" instead.')
        if folds is not None:
            raise ConjointError('Hold-out tasks need no folds. Leave folds out, or validate over "tasks".')
        return np.where(answers.holdout, 0, -1)
    person = answers.task_respondent[~answers.holdout]
    people = np.unique(person, return_inverse=True)[1]
    units = int(people.max()) + 1 if over == "respondents" else len(person)
    if units < 2:
        raise ConjointError(f"Validation over {over} needs two or more of them. Use more answers.")
    count = min(FOLDS, units) if folds is None else folds
    check_count("folds", count, least=2, most=min(units, 100))
    if over == "respondents":
        dealt = deal(units, count, rng)[people]
    else:  # dealt in turn, so that each respondent loses about as many tasks to every fold
        dealt = np.argsort(np.lexsort((rng.random(len(person)), person))) % count
    needed = ceil(_ENOUGH_TASKS * count / len(person)) if folds is None else count
    fold = np.full(len(answers.chosen), -1)
    fold[~answers.holdout] = np.where(dealt < needed, dealt, -1)
    return fold


def _refit(
    answers: Answers,
    fold: np.ndarray,
    models: Mapping[str, Mapping[str, Any]],
    seed: int,
    piece: tuple[str, int],
) -> _Refit:
    name, number = piece
    options = dict(models[name])
    estimator = options.pop("estimator")
    given = {key: value for key, value in options.items() if value is not None}
    own_seed = int(np.random.SeedSequence([seed, 1, number]).generate_state(1)[0])
    job = _JOBS[estimator](answers.select_tasks(fold != number), seed=own_seed, **_SHORT[estimator] | given)
    try:
        with closing(job), QUIET.set(True):  # `comparable` counts the tasks that confounding costs
            for record in job:
                settled = record.figures.get("r_hat", np.inf) <= _SETTLED
                if settled and "draws" not in given:
                    break
            assert record.result
            fit = record.result()
        probabilities = fit.predict(answers.select_tasks(fold == number))["probability"].to_numpy()
    except ConjointError as error:
        raise ConjointError(f"{name}, fitted without the held-out tasks: {error}") from error
    return _Refit(probabilities, settled or fit.converged, getattr(fit, "n_segments", None))


def _gathered(
    answers: Answers, fold: np.ndarray, models: tuple[str, ...], refits: list[_Refit], over: str
) -> HeldOut:
    complete, row_fold = len(refits) // len(models), fold[answers.row_task]
    probabilities, notes = np.full((len(models), len(row_fold)), np.nan), []
    for index, name in enumerate(models):
        own = refits[index :: len(models)][:complete]
        for number, refit in enumerate(own):
            probabilities[index, row_fold == number] = refit.probabilities
        if not all(refit.settled for refit in own):
            notes.append(f"{name}: a refit did not converge, so the model may predict better than shown.")
        if counts := sorted({refit.segments for refit in own if refit.segments}):
            span = " to ".join(map(str, pd.unique(np.array(counts)[[0, -1]])))
            notes.append(f"{name}: fitted with {span} segment{'s' * (counts[-1] > 1)}.")
    if interrupted := bool(complete <= fold.max()):
        notes.insert(0, f"Validation was stopped after {complete} of {fold.max() + 1} folds.")
    everything = HeldOut(answers, models, probabilities, over, complete, tuple(notes), interrupted)
    return everything.select_tasks((fold >= 0) & (fold < complete))


def _keywords(*functions: Callable[..., Any]) -> list[str]:
    parameters = (one for function in functions for one in signature(function).parameters.values())
    names = [one.name for one in parameters if one.kind == Parameter.KEYWORD_ONLY]
    return [name for name in dict.fromkeys(names) if name not in _NOT_FOR_REFITS]


def _check_keywords(owner: str, options: Mapping[str, Any], estimators: Sequence[str]) -> None:
    valid = _keywords(Coding.of, *(_JOBS[estimator] for estimator in estimators))
    for key in options:
        if key not in valid:
            raise ConjointError(f'{owner} has no setting "{key}". {suggestion(key, valid)}')
