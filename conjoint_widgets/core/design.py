"""A questionnaire: the products that each version shows in each task."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .answers import level_columns
from .errors import ConjointError
from .study import Study


def spaced_holdouts(tasks: int, holdouts: int) -> tuple[int, ...]:
    """The indices of hold-out tasks that are spread evenly among `tasks` others."""
    return tuple((k + 1) * tasks // (holdouts + 1) + k for k in range(holdouts))


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """levels: (version, task, alternative, attribute) level indices. None has no row.

    holdout_tasks: the indices of the fixed tasks, which are the same in every version.
    notes: how it was made, and anything that it falls short of.
    """

    study: Study
    levels: np.ndarray
    holdout_tasks: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def estimation_levels(self) -> np.ndarray:
        """`levels` without the hold-out tasks."""
        return np.delete(self.levels, list(self.holdout_tasks), axis=1)

    def to_frame(self) -> pd.DataFrame:
        """version, task and alternative, counted from 1, then a column of labels for each attribute."""
        if taken := {"version", "task", "alternative"} & set(self.study.names):
            raise ConjointError(f'"{min(taken)}" names a column of every design. Rename that attribute.')
        version, task, alternative = np.indices(self.levels.shape[:3]).reshape(3, -1) + 1
        labels = level_columns(self.study, self.levels.reshape(len(version), -1))
        return pd.DataFrame({"version": version, "task": task, "alternative": alternative, **labels})

    def __repr__(self) -> str:
        size = "Design: {:,} versions of {} tasks of {} alternatives".format(*self.levels.shape[:3])
        return "\n".join([size, *(f"- {note}" for note in self.notes)])
