"""From a latent class solution to its result: a stable order, separation, standard errors and draws."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import softmax

from ..algorithms.logit import derivatives
from ..algorithms.mixture import Mixture, Point
from ..algorithms.newton import split_flat, whitened
from ..core.confounding import Confounding
from ..core.utilities import Utilities
from .inference import normal_draws, sandwich
from .problem import Problem
from .segment_result import SegmentFit
from .undetermined import lost_levels


def segment_fit(
    problem: Problem, mixture: Mixture, point: Point, caveats: list[str], seed: int, **fields: Any
) -> SegmentFit:
    """`fields` are those of `SegmentFit` that describe the search."""
    order = np.lexsort((point.free[:, 0], -(point.membership @ mixture.weights).round(6)))
    point = mixture.at(point.free[order], point.log_sizes[order])
    (count, size), basis, weights = point.free.shape, problem.basis, mixture.weights
    finite, flat = zip(*_split_segments(mixture, point), strict=True)
    undetermined = tuple(
        replace(problem.confounding, directions=np.hstack([problem.confounding.directions, basis @ lost]))
        for lost in flat
    )
    separated = any(lost.size for lost in flat)
    caveats = caveats + _separation_notes(problem, undetermined, held=mixture.precision > 0)

    slopes, prior = mixture.slopes(point), mixture.prior_information(point)
    kept = block_diag(*([np.eye(size)] * count if mixture.precision else finite), np.eye(count))
    information = kept.T @ (slopes.complete - slopes.missing + prior) @ kept
    scale = 1 / np.sqrt(np.abs(np.diag(information)))
    regular = np.linalg.eigvalsh(information * np.outer(scale, scale))[0] > 1e-9
    classical = kept @ np.linalg.inv(information) @ kept.T if regular else np.full(prior.shape, np.nan)
    robust = sandwich(classical, slopes.scores, weights)
    # The scores say nothing of what the prior holds, so there the prior's own uncertainty is added.
    held = block_diag(*(lost @ lost.T for lost in flat), np.zeros((count, count)))
    robust += held @ classical @ held
    errors = "robust" if np.count_nonzero(weights) > 2 * len(prior) else "classical"
    if not regular:
        caveats.append("Some segments are empty or alike, so there are no intervals. Try fewer segments.")

    draws = np.empty((0, len(prior)))
    if regular and (mixture.precision or not separated):
        centre = np.append(point.free, point.log_sizes)
        draws = normal_draws(centre, robust if errors == "robust" else classical, seed)
    utilities = Utilities(
        coding=problem.coding,
        coefficients=point.free @ basis.T,
        units=pd.RangeIndex(1, count + 1, name="segment"),
        draws=draws[:, :-count].reshape(len(draws), count, size) @ basis.T,
        weight_draws=softmax(draws[:, -count:], axis=1) / np.exp(point.log_sizes),
        posterior=False,
        respondents=problem.answers.respondents,
        membership=point.membership.T,
        confounding=problem.confounding,
        caveats=tuple(caveats),
    )
    to_coding = block_diag(*[basis] * count, np.eye(count))
    return SegmentFit(
        utilities=utilities,
        log_likelihood=point.log_likelihood,
        null_log_likelihood=float(weights @ problem.null_log_likelihoods),
        n_parameters=point.free.size + count - 1,
        classical=to_coding @ classical @ to_coding.T,
        robust=to_coding @ robust @ to_coding.T,
        errors=errors,
        undetermined=undetermined,
        seed=seed,
        **fields,
    )


def _split_segments(mixture: Mixture, point: Point) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each segment, orthonormal free directions with a finite maximum without the prior, and the rest."""
    basis, choices = mixture.basis, mixture.choices
    limit = mixture._replace(precision=0.0)
    point = limit.climb(limit.at(point.free, point.log_sizes), 1e-10).point
    at_zero = derivatives(choices, np.zeros(len(basis)), mixture.weights).information
    white = whitened(np.eye(basis.shape[1]), basis.T @ at_zero @ basis + 1e-9 * np.eye(basis.shape[1]))
    parts = []
    for free, members in zip(point.free, point.membership, strict=True):
        information = derivatives(choices, basis @ free, mixture.weights * members).information
        flat = split_flat(white, basis.T @ information @ basis)[1]
        whole = np.linalg.qr(flat, mode="complete")[0]
        parts.append((whole[:, flat.shape[1] :], whole[:, : flat.shape[1]]))
    return parts


def _separation_notes(problem: Problem, undetermined: tuple[Confounding, ...], *, held: bool) -> list[str]:
    notes = []
    for segment, its in enumerate(undetermined, start=1):
        if its.directions.size > problem.confounding.directions.size:
            lost = " and ".join(lost_levels(problem.coding, problem.confounding, its).values())
            consequence = (
                "The direction of the effect is clear, but its size rests on a weak prior."
                if held
                else "Its size is arbitrary, and there are no intervals. Leave the penalty at 1 to get both."
            )
            notes.append(
                f"Perfect separation in segment {segment}: nothing limits the effect of"
                f" {lost or 'some levels'}, as when a level is never or always chosen. {consequence}"
            )
    return notes
