"""Dividing a study's answers by country, wave or any other trait."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.answers import Answers
from ..core.errors import ConjointError, suggestion
from ..core.labels import label_of, natural_order

_MOST_GROUPS = 200


def groups_of(answers: Answers, by: str) -> tuple[str, list[str], int]:
    """The trait's own name, its values, and the number of respondents with tasks that are in no group."""
    labels = _task_labels(answers, by)
    values = natural_order(labels.dropna().unique())
    if not 0 < len(values) <= _MOST_GROUPS:
        raise ConjointError(
            f"{labels.name} has {len(values):,} values, and a batch takes 1 to {_MOST_GROUPS} groups."
            " Group its values in a new column, or choose another trait."
        )
    return str(labels.name), values, len(np.unique(answers.task_respondent[labels.isna().to_numpy()]))


def in_group(answers: Answers, where: Mapping[str, Any]) -> Answers:
    """Only the answers with these traits, with a note that says so."""
    whole = answers
    for trait, value in where.items():
        labels = _task_labels(answers, trait)
        keep = (labels == label_of(value)).to_numpy(dtype=bool, na_value=False)
        if not keep.any():
            raise ConjointError(
                f'Nobody has {trait} "{value}". {suggestion(value, natural_order(labels.dropna().unique()))}'
            )
        group = answers.select_tasks(keep)
        note = "The points above describe the whole file. " * (answers is whole and bool(answers.notes)) + (
            f'Only the answers with {labels.name} "{value}" are analysed: those of {group.n_respondents:,} of'
            f" the {answers.n_respondents:,} respondents."
        )
        answers = replace(group, notes=(*group.notes, note))
    return answers


def _task_labels(answers: Answers, name: str) -> pd.Series:
    """Each task's value of a trait. Where the same people answer in several waves, the wave is context."""
    traits = {str(column): answers.traits[column] for column in answers.traits}
    columns = traits | {str(column): answers.context[column] for column in answers.context}
    found = name if name in columns else {key.casefold(): key for key in columns}.get(name.casefold())
    if found is None:
        raise ConjointError(f'Respondents have no trait "{name}". {suggestion(name, list(columns))}')
    labels = columns[found].astype(object).map(label_of, na_action="ignore")
    return labels.iloc[answers.task_respondent] if found in traits else labels
