"""What a logit leaves undetermined: levels that cannot be told apart, and perfect separation."""

from dataclasses import replace

import numpy as np
from scipy.linalg import orth

from ..core.answers import NOT_SHOWN, Answers
from ..core.coding import Coding
from ..core.confounding import Confounding, Tangle
from ..core.errors import listing
from ..core.study import NONE
from .identification import find_confounding
from .model import Model


def arbitrary(directions: np.ndarray, contrasts: np.ndarray) -> Confounding:
    """Directions (parameter, direction) of any length, scaled as `Confounding.estimable` needs them."""
    if directions.size:
        standard = np.linalg.solve(contrasts, directions)
        directions = contrasts @ orth(standard / np.linalg.norm(standard, axis=0), rcond=1e-6)
    return Confounding(directions, 1 / np.linalg.norm(contrasts, axis=1))


def coding_confounding(
    answers: Answers, model: Model, contrasts: np.ndarray, confounded: np.ndarray, separated: np.ndarray
) -> Confounding:
    """The same for the coding's columns, in words too. What is undetermined for anyone is so for all.

    contrasts: the coding's. confounded, separated: (the model's parameter, direction).
    """
    coding = model.coding

    def in_columns(directions: np.ndarray) -> Confounding:
        if not model.traits or not directions.size:
            return arbitrary(directions[: coding.n_parameters], contrasts)
        people = np.unique(model.factor_values(answers.respondents), axis=0)
        each = model.coefficients(directions.T, people) @ np.linalg.inv(contrasts).T
        spans = np.vstack([orth(one.T, rcond=1e-6).T for one in each])
        return arbitrary(contrasts @ spans.T, contrasts)

    found = in_columns(confounded)
    if confounded.size:
        # find_confounding reads the null space of an information matrix, so give it one with ours.
        inverse = np.linalg.inv(contrasts)
        known = inverse - inverse @ found.directions @ (inverse @ found.directions).T @ inverse
        found = find_confounding(answers, coding, contrasts, known.T @ known)[0]
    if not separated.size:
        return found
    both = in_columns(np.hstack([confounded, separated]))
    return replace(both, tangles=(*found.tangles, _separation(answers, coding, found, both)))


def lost_levels(coding: Coding, before: Confounding, after: Confounding) -> dict[str, str]:
    """For each term that `after` leaves less determined than `before`, words for what is lost."""
    lost = {}
    for index, effect in enumerate(coding.effects):
        gone = before.comparable_levels(coding, index) & ~after.comparable_levels(coding, index)
        if gone.any():
            levels = "" if gone.all() else f" {listing(np.array(effect.shown_levels)[gone])}"
            lost[effect.attribute.name] = effect.attribute.name + levels
    for term in coding.terms[len(coding.effects) :]:
        rows = np.eye(coding.n_parameters)[term.columns]
        if term.name == NONE:
            rows = np.array([one.part_worth_rows(coding)[1][-1] for one in (before, after)])
            gone = np.isfinite(rows[0]) & np.isnan(rows[1])
        else:
            gone = before.estimable(rows) & ~after.estimable(rows)
        if gone.any():
            lost[term.name] = term.name
    return lost


def _separation(answers: Answers, coding: Coding, before: Confounding, after: Confounding) -> Tangle:
    lost = lost_levels(coding, before, after)
    attributes = [index for index, name in enumerate(coding.study.names) if name in lost]
    shown = np.full_like(answers.levels[~answers.is_none], NOT_SHOWN)
    shown[:, attributes] = answers.levels[~answers.is_none][:, attributes]
    shown = np.unique(shown, axis=0)
    rows = coding.encode(shown)
    finite = max((after.estimable(rows - row) for row in rows[:: len(rows) // 50 + 1]), key=np.sum)
    return Tangle(
        tuple(attributes),
        shown[finite][:, attributes],
        f"Perfect separation: there is no finite estimate for {' and '.join(lost.values()) or 'some levels'},"
        " as when a level is never or always chosen, so no figure is shown. Hierarchical Bayes gives one.",
    )
