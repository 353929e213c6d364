"""The respondents and choices that a fit explains worst."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.answers import Answers, level_columns
from ..core.errors import ConjointError, check_count
from ..core.table import Table, noted, notes_of

KEEP_THEM = (
    "Nobody has been removed. A poor fit may point to an error in the data, or to something that the model"
    " lacks. Correct the first, and improve the model for the second."
)


@dataclass(frozen=True, eq=False, repr=False)
class Outliers:
    """Two tables, each with the worst explained first.

    respondents: tasks, average_probability, chance, lowest_probability.
    choices: respondent, task, alternative, probability, chance and what was chosen.
    """

    respondents: Table
    choices: Table

    def __repr__(self) -> str:
        return f"{pd.DataFrame(self.respondents.head(10))!r}\n\n{self.choices.head(10)!r}"


def outliers(fit: Any, answers: Answers | None = None, *, choices: int = 20) -> Outliers:
    """Whose choices does the fit find least likely? A logit knows its `answers`; other fits need them."""
    check_count("choices", choices)
    answers = getattr(fit, "answers", None) if answers is None else answers
    if answers is None or not hasattr(fit, "predict"):
        raise ConjointError("This needs a fit and its answers, as in outliers(fit, answers).")
    predictions = fit.predict(answers)
    tasks = pd.DataFrame(predictions).iloc[answers.chosen].drop(columns="chosen").reset_index(drop=True)
    tasks["chance"] = 1 / answers.task_sizes
    known = tasks.dropna(subset="probability")
    people = known.groupby("respondent", sort=False).agg(
        tasks=("probability", "size"),
        average_probability=("probability", "mean"),
        chance=("chance", "mean"),
        lowest_probability=("probability", "min"),
    )
    people = people.iloc[np.argsort(people["average_probability"] / people["chance"], kind="stable")]
    worst = known.nsmallest(choices, "probability")
    rows = answers.chosen[worst.index]
    levels = level_columns(answers.study, answers.levels[rows])
    described = [
        "None"
        if none
        else ", ".join(f"{name} {cells[row]}" for name, cells in levels.items() if pd.notna(cells[row]))
        for row, none in enumerate(answers.is_none[rows])
    ]
    notes = [*notes_of(predictions), KEEP_THEM]
    if len(known) < len(tasks):
        notes.append(f"{len(tasks) - len(known):,} tasks show levels without an estimate and are left out.")
    return Outliers(noted(people, notes), noted(worst.assign(chose=described).reset_index(drop=True), notes))
