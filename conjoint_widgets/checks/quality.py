"""Which respondents to trust. Checks only flag; people are excluded on request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from pydantic import Field

from ..core.answers import Answers
from ..core.columns import Column
from ..core.errors import ConjointError, check_count, check_option, listing
from ..core.progress import Job, Progress, run
from ..core.study_file import Settings
from ..core.table import Table, noted
from ..fit.hb import hb_job
from ..fit.hb_result import HierarchicalFit
from ..fit.problem import fitted_tasks
from .counting import tied_to_position
from .habits import copied_from, seconds_taken, straight_liners
from .random_responders import yardstick

Flag = Literal["random", "straight_liner", "speeder", "duplicate", "always_none"]

FLAGS = {
    "random": "fit no better than random answers",
    "straight_liner": "same position nearly always",
    "speeder": "far faster than the median",
    "duplicate": "a copy of another respondent",
    "always_none": "None in every task",
}
_MOST_LOSS = 0.1  # of good respondents, beyond which a low RLH says too little about a person
_EXCLUDED = "Excluded on request:"


class QualitySettings(Settings):
    """A study file's [quality] section: whom to exclude, by flag or by identifier, and the thresholds."""

    exclude: tuple[Flag, ...] = ()
    exclude_respondents: tuple[int | str, ...] = ()
    percentile: float = Field(0.95, ge=0.5, lt=1)
    speeder_share: float = Field(0.4, gt=0, lt=1)


@dataclass(frozen=True, eq=False, repr=False)
class Quality:
    """The result of `check_quality`.

    respondents: by identifier: tasks, rlh, cutoff, seconds, a column for each flag, duplicate_of, flagged.
    expected_loss: the share of good respondents that the RLH cutoff is expected to flag.
    random_share: the estimated share of the sample that answered at random.
    random_rlh: of simulated random responders.
    suspect: the flags behind `flagged`. "random" is one only if it costs few good respondents.
    unchecked: the flags that these answers cannot show.
    """

    respondents: pd.DataFrame
    expected_loss: float
    random_share: float
    random_rlh: np.ndarray
    suspect: tuple[str, ...]
    unchecked: tuple[str, ...]
    percentile: float
    speeder_share: float
    seed: int
    interrupted: bool
    notes: tuple[str, ...]

    @property
    def cutoff(self) -> float:
        """The RLH cutoff for the usual number of tasks."""
        return float(self.respondents["cutoff"].median())

    def summary(self) -> Table:
        """How many people each check flags: check, meaning, respondents, share. It names nobody."""
        meanings = {flag: text for flag, text in FLAGS.items() if flag not in self.unchecked}
        flags = self.respondents[list(meanings)]
        table = {"meaning": meanings, "respondents": flags.sum(), "share": flags.mean()}
        return noted(pd.DataFrame(table).rename_axis("check").reset_index(), self.notes)

    def __repr__(self) -> str:
        flagged = self.respondents["flagged"]
        return f"Quality: {flagged.sum():,} of {len(flagged):,} respondents flagged\n{self.summary()!r}"


def check_quality(
    answers: Answers, fit: HierarchicalFit | None = None, *, progress: bool | None = None, **options: Any
) -> Quality:
    """Who answered at random, in a straight line, in haste, or twice? Takes the keywords of `quality_job`."""
    return run(quality_job(answers, fit, **options), progress=progress)


def quality_job(
    answers: Answers,
    fit: HierarchicalFit | None = None,
    *,
    percentile: float = 0.95,
    speeder_share: float = 0.4,
    seed: int = 0,
) -> Job[Quality]:
    """`check_quality`, step by step.

    fit: a hierarchical Bayes fit of these answers. Without one, the default model is fitted first.
    percentile: the share of random responders that the RLH cutoff is set to catch.
    speeder_share: a speeder takes less than this share of the median time.
    """
    check_count("seed", seed, least=0)
    if not (0.5 <= percentile < 1 and 0 < speeder_share < 1):
        raise ConjointError("Give percentile from 0.5 to 0.999, and speeder_share between 0 and 1.")
    answers = fitted_tasks(answers)
    if fit is None:
        for record in hb_job(answers, seed=seed):
            yield Progress(record.stage, record.done, record.total)
        fit = record.result() if record.result else None
    ids = answers.respondents.ids
    if not isinstance(fit, HierarchicalFit) or not np.array_equal(fit.rlh.index, ids):
        raise ConjointError("The checks need fit_hb's fit of these very respondents. Pass that, or no fit.")
    rng, rlh = np.random.default_rng(seed), fit.rlh.to_numpy(dtype=float)
    measure = yield from yardstick(answers, fit.utilities, rlh, percentile, rng)
    seconds, original = seconds_taken(answers), copied_from(answers, fit.utilities, rng)
    timed, tied = bool((seconds > 0).any()), tied_to_position(answers)
    people = pd.DataFrame(
        {
            "tasks": np.bincount(answers.task_respondent),
            "rlh": rlh,
            "cutoff": measure.cutoffs,
            "seconds": seconds,
            "random": rlh < measure.cutoffs,
            "straight_liner": straight_liners(answers),
            "speeder": seconds < speeder_share * (np.nanmedian(seconds) if timed else 0),
            "duplicate": original >= 0,
            "always_none": np.bincount(answers.task_respondent, ~answers.is_none[answers.chosen]) == 0,
            "duplicate_of": np.where(original >= 0, ids[original].astype(str), ""),
        },
        index=pd.Index(ids, name="respondent"),
    )
    # Someone who always chooses None may simply not be a buyer.
    suspect = ["random"] * (measure.loss <= _MOST_LOSS) + ["straight_liner", "speeder", "duplicate"]
    people["flagged"] = people[suspect].any(axis=1)
    unchecked = {
        "speeder": None if timed else "The answers hold no times, so speed was not checked.",
        "straight_liner": tied and f'"{tied}" goes with position, so staying in one position is not flagged.',
        "always_none": None if answers.study.none else "",
    }
    notes = [
        f"The RLH cutoff catches {percentile:.0%} of simulated random responders, and is expected to flag"
        f" {measure.loss:.1%} of good respondents too.",
        *["That is too many, so a low RLH does not count as careless here."] * ("random" not in suspect),
        *filter(None, unchecked.values()),
        *fit.utilities.caveats,
    ]
    quality = Quality(
        respondents=people,
        expected_loss=measure.loss,
        random_share=measure.random_share,
        random_rlh=measure.random,
        suspect=tuple(suspect),
        unchecked=tuple(flag for flag, reason in unchecked.items() if reason is not None),
        percentile=percentile,
        speeder_share=speeder_share,
        seed=seed,
        interrupted=fit.interrupted,
        notes=tuple(notes),
    )
    yield Progress("Checked", 1, 1, result=lambda: quality)


def exclude(
    answers: Answers,
    quality: Quality | None = None,
    flags: Sequence[str] | None = None,
    *,
    respondents: Sequence[int | str] = (),
) -> Answers:
    """The answers without those whom `quality` gives any of these flags, and without the respondents named.

    By default the flags are those behind `flagged`.
    The result's notes say how many went and why, and its `left_out` says who.
    """
    ids = answers.respondents.ids
    known, named = (
        Column.of(ids),
        Column.of([respondents] if isinstance(respondents, str) else list(respondents)),
    )
    if unknown := sorted(set(named.labels) - set(known.labels)):
        raise ConjointError(f"There is no respondent {listing(unknown, joined_by='or')} to exclude.")
    reasons: pd.Series[Any] = pd.Series(
        np.where(known.spread(np.isin(known.labels, named.labels), False), "listed by the analyst", "")
    )
    if quality is not None:
        for flag in quality.suspect if flags is None else [flags] if isinstance(flags, str) else flags:
            check_option("A flag", flag, get_args(Flag))
            marked = quality.respondents[flag].reindex(ids, fill_value=False).to_numpy()
            reasons = reasons.mask(marked & (reasons == ""), FLAGS[flag])
    gone = (reasons != "").to_numpy()
    if gone.all():
        raise ConjointError("These exclusions leave no respondent. Exclude fewer.")
    why = "; ".join(f"{reason}: {count:,}" for reason, count in reasons[gone].value_counts().items())
    note = f"{_EXCLUDED} {gone.sum():,} of {len(ids):,} respondents" + (f" ({why})." if why else ".")
    if quality is not None and (reasons == FLAGS["random"]).any():
        note += f" The test of fit is expected to take {quality.expected_loss:.1%} of good respondents too."
    details = pd.DataFrame({"what": "respondent", "name": ids, "task": "", "row": "", "reason": reasons})
    return replace(
        answers.select_respondents(~gone),
        notes=(*answers.notes, note),
        left_out=pd.concat([answers.left_out, details[gone].astype(str)], ignore_index=True),
    )


def exclusion_note(answers: Answers) -> str:
    """What `exclude` recorded in these answers, if anything."""
    return " ".join(note for note in answers.notes if note.startswith(_EXCLUDED))


def apply_exclusions(answers: Answers, settings: QualitySettings, check: Callable[[], Quality]) -> Answers:
    """The answers after a study file's exclusions. `check` is called only if flags are to be excluded."""
    if not settings.exclude and not settings.exclude_respondents:
        return answers
    quality = check() if settings.exclude else None
    return exclude(answers, quality, settings.exclude, respondents=settings.exclude_respondents)
