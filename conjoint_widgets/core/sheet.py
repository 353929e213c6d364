"""A table whose columns are found however they are spelt, and whose errors name the file and row."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from .columns import NO_VALUE, Column
from .errors import ConjointError, suggestion
from .labels import folded

_FLAGS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y", "x", "chosen", "selected", "wahr", "ja", "oui"], 1),
    **dict.fromkeys(["0", "false", "f", "no", "n", "not chosen", "not selected", "falsch", "nein"], 0),
    **dict.fromkeys(["non", *(gap.casefold() for gap in NO_VALUE)], 0),
}


def plain_name(name: object) -> str:
    """A column's name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", folded(str(name)))


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table without its empty rows.

    rows: each row's number as a spreadsheet shows it. header: the column names as they were written.
    questions: the text behind a column's name, where the file has it.
    uncoded: SPSS columns as their numbers, where `columns` holds their value labels.
    """

    name: str
    columns: Mapping[str, Column]
    rows: np.ndarray
    header: tuple[str, ...] = ()
    checksum: str = ""
    questions: Mapping[str, str] = field(default_factory=dict)
    uncoded: Mapping[str, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.named(name)]

    def find(self, *names: str) -> str | None:
        """The first of these columns that is there, however its name is spelt."""
        for name in names:
            if name in self.columns:
                return name
            if plain_name(name) in self._by_plain_name:
                return self._by_plain_name[plain_name(name)]
        return None

    @cached_property
    def _by_plain_name(self) -> dict[str, str]:
        return {plain: name for name in reversed(list(self.columns)) if (plain := plain_name(name))}

    def named(self, name: str) -> str:
        """As `find`, but a missing column is an error that lists the others."""
        return self.find(name) or self.fail(
            f'there is no column "{name}". {suggestion(name, list(self.columns))}'
        )

    def matching(self, pattern: str) -> dict[str, re.Match[str]]:
        """The columns whose whole names fit a pattern, in any letter case."""
        matches = {name: re.fullmatch(pattern, name, re.IGNORECASE) for name in self.columns}
        return {name: match for name, match in matches.items() if match}

    def codes(self, name: str) -> Column:
        """A column as it is stored, without SPSS value labels."""
        return self.uncoded.get(self.named(name), self[name]).whole

    def complete(self, name: str) -> Column:
        """A column of identifiers, which must have no gaps."""
        column = self.codes(name)
        if not column.filled.all():
            self.fail(f'"{name}" is empty. Fill it in, or delete the row.', int(column.filled.argmin()))
        return column

    def is_flag(self, name: str) -> bool:
        return len(self[name].labels) < 20 and all(t.casefold() in _FLAGS for t in self.codes(name).labels)

    def flags(self, name: str) -> np.ndarray:
        """A column of 1 and 0, true and false, or yes and no. An empty cell is 0."""
        column = self.codes(name)
        flags = column.spread(np.array([_FLAGS.get(t.casefold(), 2) for t in column.labels], np.int8), False)
        if (flags == 2).any():
            row = int(flags.argmax())
            self.fail(f'"{name}" holds "{column[row]}". It must be 1 or 0.', row)
        return flags == 1

    def take(self, rows: np.ndarray) -> Sheet:
        return replace(
            self,
            columns={name: column.take(rows) for name, column in self.columns.items()},
            uncoded={name: column.take(rows) for name, column in self.uncoded.items()},
            rows=self.rows[rows],
        )

    def without(self, names: Iterable[str | None]) -> Sheet:
        dropped = set(names)
        return replace(self, columns={name: c for name, c in self.columns.items() if name not in dropped})

    def headless(self, names: Sequence[str]) -> Sheet:
        """For a file that has no header: its first row as data, under these names."""
        cells = zip(names, self.header, self.columns.values(), strict=True)
        columns = {name: Column.stacked([Column.of([first]), rest]) for name, first, rest in cells}
        return replace(
            self, columns=columns, rows=np.append(self.rows[0] - 1, self.rows), header=tuple(names)
        )

    def preview(self, rows: int = 10) -> pd.DataFrame:
        """The first rows as text, indexed by their row numbers."""
        first = self.take(np.arange(min(rows, len(self))))
        return pd.DataFrame({n: c.spread(c.labels, "") for n, c in first.columns.items()}, index=first.rows)

    def fail(self, problem: str, row: int | np.integer | None = None) -> NoReturn:
        """Refuse the file, naming it and the row at this index."""
        raise ConjointError(f"{self.name}{'' if row is None else f', row {self.rows[row]}'}: {problem}")
