"""The pooled multinomial logit, by maximum likelihood, and its bootstrap."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from ..algorithms.executors import in_waves
from ..algorithms.logit import derivatives
from ..algorithms.newton import Resampling, maximise, split_flat, whitened
from ..algorithms.threads import serial_blas
from ..core.answers import Answers
from ..core.coding import Coding
from ..core.errors import ConjointError, ConjointWarning, check_count
from ..core.executor import Executor, check_executor
from ..core.progress import Job, Progress, run
from ..core.study_file import Settings
from .contrasts import is_dummy, table_contrasts
from .inference import relative_weights, sandwich
from .mnl_result import LogitFit, logit_utilities
from .model import Model
from .problem import fitted_tasks, orthonormal_contrasts, pack_answers
from .undetermined import arbitrary, coding_confounding

LEAST_RESAMPLES = 20
_FEW_RESPONDENTS = 30


class LogitSettings(Settings):
    """The study file's [logit] section: keywords of `fit_mnl` for the estimation report."""

    coding: str | None = None
    base: dict[str, Any] | None = None
    fixed: dict[str, Any] | None = None
    traits: tuple[tuple[str, str], ...] = ()
    bootstrap: int = 500


def fit_mnl(answers: Answers, *, progress: bool | None = None, **options: Any) -> LogitFit:
    """What does the sample prefer as a whole? One set of part-worths, with errors clustered by respondent.

    linear, log, piecewise, interactions: attributes that are slopes, or that interact with each other.
    traits: (attribute, trait) pairs, for effects that differ between kinds of respondent.
    coding: "effects" shows each level against its attribute's average, "dummy" against a base level.
    base: base levels, as in {"Brand": "A"}. They imply dummy coding.
    fixed: rows of the table to hold at a value, as in {"Price": -0.05, "Brand": {"B": 0}}.
    bootstrap: how many times to resample respondents and refit, such as 1000.
    holdouts: whether to fit the hold-out tasks too.
    seed: for the bootstrap, and for the draws behind the intervals of shares and summaries.
    executor: a process pool or a Dask client for the bootstrap. The result is the same without one.
    """
    fit = run(mnl_job(answers, **options), progress=progress)
    for note in fit.notes:
        warnings.warn(note, ConjointWarning, stacklevel=2)
    return fit


def mnl_job(
    answers: Answers,
    *,
    traits: Sequence[Sequence[str]] = (),
    coding: str | None = None,
    base: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    bootstrap: int = 0,
    holdouts: bool = False,
    seed: int = 0,
    executor: Executor | None = None,
    **terms: Any,
) -> Job[LogitFit]:
    """`fit_mnl` as a job. Every record has a result.

    figures: "terms" names the table's rows, and "resamples" holds their estimates so far (resample, row).
    """
    check_count("seed", seed, least=0)
    check_executor(executor)
    if bootstrap != 0:
        check_count("bootstrap", bootstrap, least=LEAST_RESAMPLES, most=100_000)
    answers = fitted_tasks(answers, holdouts=holdouts)
    dummy, base = is_dummy(coding, base), base or {}
    model = Model.of(Coding.of(answers.study, **terms), answers.respondents, traits, list(base))
    with serial_blas():
        fit, resampling, contrasts = _fit(answers, model, dummy, base, fixed or {}, seed)
    fit = replace(fit, interrupted=bootstrap > 0)
    yield Progress("Fitting the logit", 1, 1, lambda: fit)
    if not bootstrap:
        return

    table = fit.contrasts()
    rows = np.where(fit.status(table)[:, None] == "", table.rows, np.nan)
    resamples, shown = np.empty((bootstrap, len(fit.parameters))), np.empty((bootstrap, len(rows)))
    flat: list[np.ndarray] = []

    def so_far(count: int) -> LogitFit:
        if count < LEAST_RESAMPLES:
            return fit
        unsteady = arbitrary(np.hstack([contrasts[:, :0], *flat]), contrasts)
        return replace(
            fit,
            resamples=resamples[:count],
            unsteady=unsteady,
            n_unsteady=len(flat),
            interrupted=count < bootstrap,
        )

    done = 0
    for wave in in_waves(resampling.refit, range(bootstrap), executor):
        for found, lost in wave:
            resamples[done], shown[done] = found, rows @ found
            flat += [lost] if lost.size else []
            done += 1
        figures = {"terms": table.keys, "resamples": shown[:done]}
        yield Progress("Bootstrap", done, bootstrap, partial(so_far, done), figures)


def _fit(
    answers: Answers, model: Model, dummy: bool, base: Mapping[str, Any], fixed: Mapping[str, Any], seed: int
) -> tuple[LogitFit, Resampling, np.ndarray]:
    weights = relative_weights(answers.respondents.weights)
    choices = pack_answers(answers, model.blocks(answers))
    at_zero = derivatives(choices, np.zeros(choices.n_parameters), weights)
    spreads = np.sqrt(np.diag(at_zero.information) / len(answers.chosen))
    of_coding = orthonormal_contrasts(model.coding, spreads[: model.coding.n_parameters])
    contrasts = model.contrasts(of_coding)

    start, free = _restricted(model, dummy, base, fixed, contrasts)
    sizes, vectors = np.linalg.eigh(free.T @ at_zero.information @ free)
    known = sizes > 1e-11 * sizes.max(initial=1.0)
    confounded, basis = free @ vectors[:, ~known], whitened(free @ vectors[:, known], at_zero.information)
    maximum = maximise(choices, start, basis, weights)
    finite, separated = split_flat(basis, maximum.at.information)
    confounding = coding_confounding(answers, model, of_coding, confounded, separated)

    classical = finite @ np.linalg.solve(finite.T @ maximum.at.information @ finite, finite.T)
    covariances = {"classical": classical, "robust": sandwich(classical, maximum.at.scores, weights)}
    clusters, errors, caveats = np.count_nonzero(weights), "robust", []
    if clusters <= max(basis.shape[1], 1):
        errors = "classical"
        caveats.append(
            "There are too few respondents to cluster by, so intervals use classical errors. They describe"
            " these respondents, not a population."
        )
    elif clusters < _FEW_RESPONDENTS:
        caveats.append(f"With only {clusters} respondents, intervals are likely to be too narrow.")
    if not maximum.converged:
        caveats.append("The logit did not converge, so do not rely on its figures. Check any fixed values.")

    # The fit keeps its answers for later statistics, but not their other columns.
    kept = replace(answers, context=pd.DataFrame(index=answers.context.index))
    beta = maximum.coefficients
    at_start = derivatives(choices, start) if start.any() else at_zero
    fit = LogitFit(
        utilities=logit_utilities(kept, model, beta, covariances[errors], confounding, tuple(caveats), seed),
        answers=kept,
        model=model,
        dummy=dummy,
        base=tuple(base.items()),
        parameters=beta,
        basis=basis,
        classical=classical,
        robust=covariances["robust"],
        resamples=np.empty((0, len(beta))),
        errors=errors,
        confounded=arbitrary(confounded, contrasts),
        undetermined=arbitrary(np.hstack([confounded, separated]), contrasts),
        unsteady=arbitrary(contrasts[:, :0], contrasts),
        n_unsteady=0,
        log_likelihood=float(weights @ maximum.at.log_likelihoods),
        start_log_likelihood=float(weights @ at_start.log_likelihoods),
        null_log_likelihood=float(weights @ at_zero.log_likelihoods),
        converged=maximum.converged,
        seed=seed,
    )
    return fit, Resampling(choices, maximum, finite, weights, seed), contrasts


def _restricted(
    model: Model, dummy: bool, base: Mapping[str, Any], fixed: Mapping[str, Any], contrasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Parameters that meet the fixed values, and the directions in which they are still free."""
    table = table_contrasts(model, dummy, base)
    held = dict(table.pick("fixed", fixed))
    if not held:
        return np.zeros(len(contrasts)), contrasts
    for value in held.values():
        if not isinstance(value, Real) or not isfinite(value):
            raise ConjointError(f"A fixed value must be a number, not {value!r}.")
    rows, values = table.rows[list(held)] @ contrasts, np.array(list(held.values()), dtype=float)
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = 1
    start = np.linalg.lstsq(rows / lengths[:, None], values / lengths)[0]
    if not np.allclose(rows @ start, values, atol=1e-9):
        raise ConjointError(
            "The fixed values contradict the coding: a base level is 0 in dummy coding, and an attribute's"
            " levels sum to 0 in effects coding. Fix fewer levels, or choose another base."
        )
    return contrasts @ start, contrasts @ null_space(rows / lengths[:, None])
