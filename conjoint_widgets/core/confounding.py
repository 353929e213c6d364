"""What a set of answers cannot tell apart, and what can still be said."""

from dataclasses import dataclass

import numpy as np

from .coding import Coding
from .errors import ConjointError
from .study import NONE


@dataclass(frozen=True, eq=False)
class Tangle:
    """Attributes whose effects the answers cannot separate.

    combinations: (combination, attribute) level indices that were shown, whose joint effects are known.
    """

    attributes: tuple[int, ...]
    combinations: np.ndarray
    description: str


@dataclass(frozen=True, eq=False)
class Confounding:
    """The directions in which the coefficients are arbitrary.

    directions: (parameter, direction). Adding any mix of them changes no answer's probability.
    scales: each column's spread, which puts slopes and part-worths on one footing.
    """

    directions: np.ndarray
    scales: np.ndarray
    tangles: tuple[Tangle, ...] = ()

    @classmethod
    def absent(cls, n_parameters: int) -> Confounding:
        return cls(np.zeros((n_parameters, 0)), np.ones(n_parameters))

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(tangle.description for tangle in self.tangles)

    def estimable(self, rows: np.ndarray) -> np.ndarray:
        """For each row (..., parameter), whether the answers determine row @ coefficients."""
        size = np.linalg.norm(rows / self.scales, axis=-1)
        return np.linalg.norm(rows @ self.directions, axis=-1) <= 1e-6 * size + 1e-10

    def require_comparable(self, rows: np.ndarray, what: str) -> None:
        """Refuse alternatives (alternative, parameter) whose utility differences are not determined."""
        if not self.estimable(rows - rows[0]).all():
            reasons = " ".join(self.notes)
            raise ConjointError(f"{what} cannot be estimated. {reasons} Use combinations that were shown.")

    def comparable_levels(self, coding: Coding, attribute: int) -> np.ndarray:
        """Marks the largest set of an attribute's shown levels that can be compared with each other."""
        rows = coding.level_rows(attribute)
        if not self.directions.size:
            return np.ones(len(rows), dtype=bool)
        largest = max((self.estimable(rows - row) for row in rows), key=np.sum)
        return largest & (largest.sum() > 1)

    def part_worth_rows(self, coding: Coding) -> tuple[list[tuple[str, str]], np.ndarray]:
        """Each (attribute, level), and the matrix (level, parameter) that gives its centred part-worth.

        Levels are centred among those that can be compared, and None is measured from the same centre.
        The row of a level that the answers do not determine is NaN.
        """
        keys, blocks = [], []
        centre = np.zeros(coding.n_parameters)
        for index, effect in enumerate(coding.effects):
            rows, comparable = coding.level_rows(index), self.comparable_levels(coding, index)
            middle = rows[comparable].mean(axis=0) if comparable.any() else 0.0
            centre += middle
            keys += [(effect.attribute.name, level) for level in effect.shown_levels]
            blocks.append(np.where(comparable[:, None], rows - middle, np.nan))
        if coding.study.none:
            row = coding.none_row - centre
            keys.append((NONE, NONE))
            blocks.append(np.where(self.estimable(row), row, np.nan)[None])
        return keys, np.vstack(blocks)
