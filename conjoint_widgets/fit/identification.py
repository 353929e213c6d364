"""Finding and naming the levels that a set of answers cannot tell apart."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import null_space, orth
from scipy.sparse.csgraph import connected_components

from ..core.answers import NOT_SHOWN, Answers
from ..core.coding import Coding, Term
from ..core.confounding import Confounding, Tangle
from ..core.errors import ConjointError, listing


def find_confounding(
    answers: Answers, coding: Coding, contrasts: np.ndarray, information: np.ndarray
) -> tuple[Confounding, np.ndarray, np.ndarray]:
    """The confounding, a basis of what is left to estimate, and the group of each of its columns.

    `information` is taken at equal shares, where it is singular in just the undetermined directions.
    Terms that share such a direction become one group.
    """
    sizes, vectors = np.linalg.eigh(contrasts.T @ information @ contrasts)
    unknown = vectors[:, sizes <= 1e-11 * max(sizes[-1], 1.0)]
    if unknown.shape[1] == coding.n_parameters:
        raise ConjointError(
            "No attribute varies within a task, so nothing can be estimated. Check the answers."
        )
    column_term = np.repeat(np.arange(len(coding.terms)), [len(term.labels) for term in coding.terms])
    membership = np.eye(len(coding.terms))[column_term]
    linked = membership.T @ (np.abs(unknown @ unknown.T) > 1e-7) @ membership
    term_group = connected_components(linked)[1]

    confounding = Confounding(contrasts @ unknown, 1 / np.linalg.norm(contrasts, axis=1))
    bases, tangles = [], []
    for group in range(term_group.max() + 1):
        inside = term_group[column_term] == group
        basis = contrasts[:, inside]
        if linked[term_group == group].any():
            basis = basis @ null_space(orth(unknown[inside], rcond=1e-6).T)
            terms = [term for term, its in zip(coding.terms, term_group, strict=True) if its == group]
            tangles.append(_tangle(answers, coding, confounding, terms))
        bases.append(basis)
    bases = [basis for basis in bases if basis.size]
    groups = np.repeat(np.arange(len(bases)), [basis.shape[1] for basis in bases])
    return replace(confounding, tangles=tuple(tangles)), np.hstack(bases), groups


def _tangle(answers: Answers, coding: Coding, confounding: Confounding, terms: list[Term]) -> Tangle:
    attributes = sorted({attribute for term in terms for attribute in term.attributes})
    shown = pd.DataFrame(answers.levels[~answers.is_none][:, attributes])
    combinations = shown.drop_duplicates().to_numpy() if attributes else np.zeros((0, 0), dtype=int)
    unseen, lost = [], []
    for column, index in enumerate(attributes):
        effect = coding.effects[index]
        apart = ~confounding.comparable_levels(coding, index)
        if effect.form == "levels":
            seen = np.isin(
                np.arange(len(apart)), combinations[:, column][combinations[:, column] != NOT_SHOWN]
            )
            if not seen.all():
                unseen.append(f"{effect.attribute.name} {listing(np.array(effect.shown_levels)[~seen])}")
            apart &= seen
        if apart.any():
            levels = "" if apart.all() else f" {listing(np.array(effect.shown_levels)[apart])}"
            lost.append(effect.attribute.name + levels)
    sentences = [f"No task shows {' or '.join(unseen)}, so there is no estimate for it."] if unseen else []
    if lost or not unseen:
        lost += [term.name for term in terms if len(term.attributes) != 1]
        sentences.append(_describe(lost))
    return Tangle(tuple(attributes), combinations, " ".join(sentences))


def _describe(lost: list[str]) -> str:
    if len(lost) == 1:
        return (
            f"The effect of {lost[0]} cannot be estimated, because it does not vary enough within tasks."
            " If it describes the respondent, use it as a trait."
        )
    return (
        f"The answers cannot tell {lost[0]} apart from {' and '.join(lost[1:])}: they change together in"
        " every task. Their separate effects are not estimated."
    )
