"""What each respondent saw and chose."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .errors import ConjointError
from .respondents import Respondents
from .study import Study

NOT_SHOWN = -1
"""The level index of an attribute that an alternative does not have. None has it throughout."""

LEFT_OUT = ["what", "name", "task", "row", "reason"]


@dataclass(frozen=True, eq=False, repr=False)
class Answers:
    """A study with its answered tasks, sorted by respondent. Readers check the input; this only holds it.

    A row is one alternative of one task, and None has a row wherever it was on offer.

    Per task:
        task_respondent: index into `respondents`, never decreasing; everyone has a task.
        task_labels: the task's number or name in the source.
        task_starts: its first row, with the number of rows appended.
        chosen: the row chosen.
        forced: in dual response, the row picked before the respondent said "would not buy"; otherwise -1.
        holdout: whether it is a fixed task, which fits leave out unless asked.
        context: columns that are constant within a task, such as seconds taken.
    Per row:
        levels: (row, attribute) level indices.
        is_none: whether it is the None option.
        alternative_labels: its position or name in the source.
    notes: what the reader decided and left out, in sentences that hold no personal details.
    left_out: each task, respondent and column that was not used: what, name, task, row and reason.
        It holds identifiers, so it is for the analyst and not for a report.
    layout: the kind of file that was found. sources: the name and SHA-256 of each file read.
    """

    study: Study
    respondents: Respondents
    task_respondent: np.ndarray
    task_labels: np.ndarray
    task_starts: np.ndarray
    chosen: np.ndarray
    forced: np.ndarray
    holdout: np.ndarray
    context: pd.DataFrame
    levels: np.ndarray
    is_none: np.ndarray
    alternative_labels: np.ndarray
    notes: tuple[str, ...] = ()
    n_unanswered: int = 0
    left_out: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=LEFT_OUT))
    layout: str = ""
    sources: tuple[tuple[str, str], ...] = ()

    @property
    def n_respondents(self) -> int:
        return len(self.respondents)

    @property
    def n_tasks(self) -> int:
        """Answered tasks over all respondents, apart from hold-out tasks."""
        return int((~self.holdout).sum())

    @property
    def traits(self) -> pd.DataFrame:
        return self.respondents.traits

    @cached_property
    def task_sizes(self) -> np.ndarray:
        """The number of alternatives in each task, None included."""
        return np.diff(self.task_starts)

    @cached_property
    def row_task(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.chosen)), self.task_sizes)

    def select_tasks(self, keep: np.ndarray) -> Answers:
        """Only the tasks marked True. Respondents who have none left go too."""
        if keep.all():
            return self
        if not keep.any():
            raise ConjointError("No task is left after this selection. Select more.")
        rows = keep[self.row_task]
        new_row = np.cumsum(rows) - 1
        present, task_respondent = np.unique(self.task_respondent[keep], return_inverse=True)
        return replace(
            self,
            respondents=self.respondents.take(present),
            task_respondent=task_respondent,
            task_labels=self.task_labels[keep],
            task_starts=np.append(0, np.cumsum(self.task_sizes[keep])),
            chosen=new_row[self.chosen[keep]],
            forced=np.where(self.forced[keep] >= 0, new_row[self.forced[keep]], -1),
            holdout=self.holdout[keep],
            context=self.context[keep].reset_index(drop=True),
            levels=self.levels[rows],
            is_none=self.is_none[rows],
            alternative_labels=self.alternative_labels[rows],
        )

    def select_respondents(self, keep: np.ndarray) -> Answers:
        """Only the respondents marked True."""
        return self.select_tasks(self.respondents.marked(keep)[self.task_respondent])

    def where(self, **traits: Any) -> Answers:
        """Only the respondents with these trait values, as in `where(country="DE")`."""
        return self.select_respondents(self.respondents.matching(traits))

    def row_keys(self) -> pd.DataFrame:
        """respondent, task, alternative and chosen (1 or 0) for every row."""
        chosen = np.zeros(len(self.levels), dtype=int)
        chosen[self.chosen] = 1
        return pd.DataFrame(
            {
                "respondent": self.respondents.ids[self.task_respondent[self.row_task]],
                "task": self.task_labels[self.row_task],
                "alternative": self.alternative_labels,
                "chosen": chosen,
            }
        )

    def to_frame(self) -> pd.DataFrame:
        """The plain long layout, with a row per alternative. `read_answers` reads it back."""
        frame, person = self.row_keys(), self.task_respondent[self.row_task]
        if self.is_none.any():
            frame["none"] = self.is_none.astype(int)
        if self.study.none == "dual":
            frame["forced_choice"] = np.isin(np.arange(len(frame)), self.forced).astype(int)
        if self.holdout.any():
            frame["holdout"] = self.holdout[self.row_task].astype(int)
        if (self.respondents.weights != 1).any():
            frame["applied_weight"] = self.respondents.weights[person]
        levels = pd.DataFrame(level_columns(self.study, self.levels))
        if self.alternative_labels.dtype == object:  # named alternatives are their own attribute
            levels = levels.drop(columns="alternative", errors="ignore")
        others = [self.context.iloc[self.row_task], self.traits.iloc[person]]
        return pd.concat([frame, levels, *(other.reset_index(drop=True) for other in others)], axis=1)

    def __repr__(self) -> str:
        size = f"Answers: {self.n_respondents:,} respondents, {self.n_tasks:,} tasks"
        return "\n".join([size, *(f"- {note}" for note in self.notes)])


def level_columns(study: Study, levels: np.ndarray) -> dict[str, pd.Series]:
    """Each attribute's labels for level indices (row, attribute), empty where it is not shown."""
    columns = {}
    for attribute, indices in zip(study.attributes, levels.T, strict=True):
        cells = pd.Series(attribute.cells)
        if (indices == NOT_SHOWN).any():
            cells = cells.convert_dtypes()  # so that whole numbers stay whole beside a gap
        columns[attribute.name] = pd.Series(cells.array.take(indices, allow_fill=True))
    return columns
