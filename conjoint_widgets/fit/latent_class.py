"""Segments of respondents with like preferences: latent class logit (white paper, chapter 3)."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..algorithms.executors import in_waves
from ..algorithms.mixture import Climb, Mixture
from ..algorithms.threads import serial_blas
from ..core.answers import Answers
from ..core.coding import Coding
from ..core.errors import ConjointError, ConjointWarning, check_count
from ..core.progress import Job, Progress, run
from ..core.study_file import Settings
from .inference import relative_weights
from .problem import Problem, fitted_tasks, prepare
from .segment_count import choose_count, criteria
from .segment_errors import segment_fit
from .segment_result import SegmentFit

PRIOR_VARIANCE = 25.0
MOST_SEGMENTS = 30
_USUAL_MOST = 6
_STARTS = 10
_SMALL = 50_000  # rows, up to which a solution that only one start found earns more starts
_MOST_PARAMETERS = 3000
_SAME_SOLUTION = 0.05  # log-likelihood


class SegmentSettings(Settings):
    """The study file's [segments] section. `traits` limits those that a report profiles the segments by."""

    segments: int | tuple[int, ...] | None = None
    starts: int | None = None
    penalty: float = 1.0
    traits: tuple[str, ...] | None = None

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for `fit_latent_class`."""
        return self.model_dump(exclude={"traits"})


def fit_latent_class(answers: Answers, *, progress: bool | None = None, **options: Any) -> SegmentFit:
    """Which groups of respondents choose alike? Each segment has its own part-worths, the largest first.

    segments: how many, or several counts to choose among. Left out, it tries 1 to 6.
    starts: random starts for each count. The default is 10 for each segment after the first.
    penalty: the strength of a weak prior that keeps part-worths finite. 0 gives plain maximum likelihood.
    linear, log, piecewise, interactions: attributes that are slopes, or that interact with each other.
    holdouts: whether to fit the hold-out tasks too.
    seed: for the starts, and for the draws behind intervals.
    """
    fit = run(latent_class_job(answers, **options), progress=progress)
    for note in fit.utilities.caveats:
        warnings.warn(note, ConjointWarning, stacklevel=2)
    return fit


def latent_class_job(
    answers: Answers,
    *,
    segments: int | Iterable[int] | None = None,
    starts: int | None = None,
    penalty: float = 1.0,
    holdouts: bool = False,
    seed: int = 0,
    **terms: Any,
) -> Job[SegmentFit]:
    """`fit_latent_class` as a job. Every record has a result: the best so far.

    figures: "segments" is the count being fitted, "traces" its starts' log-likelihoods step by step, and
    "criteria" the table of `SegmentFit.criteria` so far.
    """
    check_count("seed", seed, least=0)
    if starts is not None:
        check_count("starts", starts, most=10_000)
    if not isinstance(penalty, Real) or not isfinite(penalty) or penalty < 0:
        raise ConjointError(f"penalty must be 0 or a positive number such as 1, not {penalty!r}.")
    answers = fitted_tasks(answers, holdouts=holdouts)
    weights = relative_weights(answers.respondents.weights)
    with serial_blas():
        problem = prepare(answers, Coding.of(answers.study, **terms))
        counts = _counts(segments, int(np.count_nonzero(weights)), problem.basis.shape[1])
        mixture = Mixture(problem.choices, problem.basis, weights, penalty / PRIOR_VARIANCE)
        # The prior keeps the centre of the starts finite, whatever the penalty.
        centre = mixture._replace(precision=1 / PRIOR_VARIANCE)
        origin = centre.at(np.zeros((1, problem.basis.shape[1])), np.zeros(1))
        (pooled,) = centre.climb(origin, 1e-6).point.free

    planned = {count: 1 if count == 1 else starts or _STARTS * (count - 1) for count in counts}
    best: dict[int, Climb] = {}
    tried: dict[int, list[tuple[float, np.ndarray]]] = {count: [] for count in counts}

    def waves(count: int) -> Iterator[list[Climb]]:
        while (first := len(tried[count])) < planned[count]:  # the plan may grow at its end
            yield from in_waves(partial(mixture.start, pooled, count, seed), range(first, planned[count]))

    for count in counts:
        for wave in waves(count):
            for climb in wave:
                tried[count].append((climb.point.objective, climb.trace))
                if count not in best or climb.point.objective > best[count].point.objective:
                    best[count] = climb
            if last := len(tried[count]) == planned[count]:
                with serial_blas():
                    best[count] = mixture.climb(best[count].point, 1e-10)
            table = _criteria(best, tried, weights)
            if last and not starts:
                if not table["chosen"][count]:
                    # Past the elbow, larger counts only complete the curve.
                    planned |= {later: _STARTS for later in counts if later > count}
                elif count > 1 and table["starts_at_best"][count] == 1 and len(answers.levels) <= _SMALL:
                    planned[count] = min(planned[count] + 2 * _STARTS, 3 * _STARTS * (count - 1))
            done, total = sum(n * len(tried[n]) for n in counts), sum(n * planned[n] for n in counts)
            result = partial(_result, problem, mixture, best, tried, table, seed, done == total)
            figures = {"segments": count, "traces": [trace for _, trace in tried[count]], "criteria": table}
            yield Progress(f"{count} segment{'s' * (count > 1)}", done, total, result, figures)


def _counts(segments: int | Iterable[int] | None, respondents: int, size: int) -> list[int]:
    most = min(MOST_SEGMENTS, respondents, _MOST_PARAMETERS // size)
    if segments is None:
        return list(range(1, min(_USUAL_MOST, most) + 1))
    asked: list[Any] = list(segments) if isinstance(segments, Iterable) else [segments]
    for count in [segments] if isinstance(segments, str) or not asked else asked:
        check_count("segments", count, most=most)
    return sorted(set(map(int, asked)))


def _criteria(
    best: Mapping[int, Climb], tried: Mapping[int, Sequence[tuple[float, np.ndarray]]], weights: np.ndarray
) -> pd.DataFrame:
    rows = {}
    for count, climb in best.items():
        ends = np.array([objective for objective, _ in tried[count]])
        starts = {"starts": len(ends), "starts_at_best": int((ends > ends.max() - _SAME_SOLUTION).sum())}
        rows[count] = {**criteria(climb.point, weights), **starts}
    chosen = choose_count({count: row["bic"] for count, row in rows.items()})[0]
    return pd.DataFrame(
        [row | {"chosen": count == chosen} for count, row in rows.items()],
        pd.Index(list(rows), name="segments"),
    )


def _result(
    problem: Problem,
    mixture: Mixture,
    best: Mapping[int, Climb],
    tried: Mapping[int, Sequence[tuple[float, np.ndarray]]],
    table: pd.DataFrame,
    seed: int,
    complete: bool,
) -> SegmentFit:
    count, rule = choose_count(dict(zip(table.index, table["bic"], strict=True)))
    caveats = []
    if not complete:
        caveats.append("The search for segments was stopped early, so a better solution may exist.")
    elif count > 1 and table["starts_at_best"][count] == 1:
        caveats.append("Only one start reached this solution, so a better one may exist. Try more starts.")
    if not best[count].converged:
        caveats.append("The segments did not converge, so do not rely on their figures. Try fewer segments.")
    traces = tuple(trace for _, trace in tried[count])
    with serial_blas():
        return segment_fit(
            problem,
            mixture,
            best[count].point,
            caveats,
            seed,
            comparison=table,
            rule=rule if len(table) > 1 else "given",
            traces=traces,
            converged=complete and best[count].converged,
            interrupted=not complete,
            penalty=mixture.precision * PRIOR_VARIANCE,
        )
