"""Which model predicts choices that it has not seen?"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import pandas as pd

from ..core.answers import Answers
from ..core.executor import Executor
from ..core.progress import Job, Progress, run
from ..core.study_file import Settings
from .held_out import ESTIMATORS, HeldOut, Models, held_out_job, specifications
from .interactions import gains_job, interaction_job
from .validation_result import Validation

_BLIND_TO_TRAITS = (
    "Hierarchical Bayes predicts a new respondent from the whole population, without their traits. Judge"
    ' covariates over "tasks".'
)


class ValidationSettings(Settings):
    """The study file's [validation] section: keywords of `validate`."""

    models: tuple[str, ...] | dict[str, dict[str, Any]] | None = None
    over: Literal["holdouts", "tasks", "respondents"] | None = None
    folds: int | None = None
    search: bool = False


def model_keywords(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a study's settings that say what its models are, and not how long to fit them."""
    effort = ("method", "draws", "max_draws", "chains", "starts", "traits")
    return {name: value for name, value in settings.items() if name not in effort}


def validate(
    answers: Answers, models: Models | None = None, *, progress: bool | None = None, **options: Any
) -> Validation:
    """Which model predicts best? Fits each without some tasks, and scores it on those.

    models: any of "logit", "segments" and "hb" (by default all), or named specifications, as in
        {"Levels": {}, "Linear price": {"linear": ["Price"]}}, whose "estimator" is "hb" unless it is given.
    over: "holdouts" for the design's fixed tasks, or cross-validation over "tasks" or "respondents".
        The default is hold-out tasks where there are any, and otherwise tasks.
    folds: of the cross-validation. The default is 4, of which a large study runs only as many as it needs.
    search: whether to run `search_interactions` too.
    executor: a process pool or Dask client for the refits.
    Any other keyword of a fit, such as linear or covariates, goes to every model whose estimator takes it.
    """
    return run(validation_job(answers, models, **options), progress=progress)


def validation_job(
    answers: Answers,
    models: Models | None = None,
    *,
    over: str | None = None,
    folds: int | None = None,
    search: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    **shared: Any,
) -> Job[Validation]:
    """`validate` as a job. Records have a result once every model has predicted the first fold."""
    specified = specifications(list(ESTIMATORS) if models is None else models, shared)
    blind = over == "respondents" and any(model.get("covariates") for model in specified.values())

    def result(gather: Callable[[], HeldOut], found: Callable[[], pd.DataFrame] | None = None) -> Validation:
        held = gather().comparable()
        held = replace(held, notes=held.notes + (_BLIND_TO_TRAITS,) * blind)
        return Validation(held, seed, held.interrupted or (search and not found), found() if found else None)

    for record in held_out_job(answers, specified, over, folds, seed, executor):
        yield Progress(
            record.stage, record.done, record.total, record.result and partial(result, record.result)
        )
    if not search:
        return
    assert record.result
    held, (plain,) = record.result(), specifications(["hb"], shared).values()
    if held.over == "tasks" and plain in specified.values():
        index = list(specified.values()).index(plain)
        own = replace(held, probabilities=held.probabilities[[index]], notes=())
        searching = gains_job(own, plain, None, seed, executor)
    else:
        searching = interaction_job(answers, folds=folds, seed=seed, executor=executor, **shared)
    for step in searching:
        yield Progress(step.stage, step.done, step.total, partial(result, record.result, step.result))
