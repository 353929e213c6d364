"""What every layout's reader hands to the one checker: a row for each alternative shown."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace
from typing import Any, NoReturn

import numpy as np

from ..core.columns import Column
from ..core.errors import ConjointError
from ..core.sheet import Sheet
from ..core.study import Study


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows:
    """Unchecked answers in any order. Every array and Column has an entry per row.

    lines: the row's number in the file.
    chosen, picks: the answer, either as a flag on the chosen row or as the task's cell ("2", "Option B").
    columns: whatever else describes the row. attributes: those that the layout says are attributes.
    coded: whether levels are numbers from 1, with 0 for "not shown".
    none: marks None's own rows. offers_none: marks tasks that offered None without giving it a row.
    lost: marks tasks whose levels the file does not have.
    buys: the dual-response follow-up: 1 would buy, 0 would not, -1 not asked.
    forced: marks the pick before "would not buy", where None is marked as chosen.
    people: a table with a row per respondent, and its column of identifiers.
    study: the study that came with a design or with labels.
    """

    source: str
    layout: str
    lines: np.ndarray
    respondent: Column
    task: Column
    alternative: Column
    columns: Mapping[str, Column]
    chosen: np.ndarray | None = None
    picks: Column | None = None
    attributes: tuple[str, ...] | None = None
    coded: bool = False
    none: np.ndarray | None = None
    offers_none: np.ndarray | None = None
    lost: np.ndarray | None = None
    holdout: np.ndarray | None = None
    buys: np.ndarray | None = None
    forced: np.ndarray | None = None
    people: tuple[Sheet, Column] | None = None
    study: Study | None = None
    notes: tuple[str, ...] = field(default=())

    def take(self, rows: np.ndarray, how: Callable[[Column, np.ndarray], Column] = Column.take) -> Rows:
        with ThreadPoolExecutor(2) as pool:
            taken = pool.map(lambda cells: how(cells, rows), self.columns.values())
            changes: dict[str, Any] = {"columns": dict(zip(self.columns, taken, strict=True))}
        for name in (part.name for part in fields(self)):
            if isinstance(cells := getattr(self, name), Column):
                changes[name] = how(cells, rows)
            elif isinstance(cells, np.ndarray):
                changes[name] = cells[rows]
        return replace(self, **changes)

    def fail(self, problem: str, row: int | np.integer | None = None) -> NoReturn:
        raise ConjointError(f"{self.source}{'' if row is None else f', row {self.lines[row]}'}: {problem}")

    def task_at(self, row: int | np.integer) -> str:
        return f"task {self.task[row]} of respondent {self.respondent[row]}"


@dataclass(frozen=True, eq=False)
class Groups:
    """Runs of adjacent rows, such as the tasks of sorted answers. `of_row` is each row's run."""

    starts: np.ndarray
    of_row: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> Groups:
        opens = np.append(True, keys[1:] != keys[:-1])
        return cls(np.flatnonzero(opens), np.cumsum(opens, dtype=np.int32) - 1)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.of_row))

    def count(self, marks: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row[marks], minlength=len(self.starts))

    def any(self, marks: np.ndarray | None) -> np.ndarray:
        return np.zeros(len(self.starts), dtype=bool) if marks is None else self.count(marks) > 0

    def highest(self, values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(values, self.starts)

    def differs(self, codes: np.ndarray, among: np.ndarray) -> np.ndarray:
        """The marked rows whose code is not that of the marked row before them in their run."""
        rows = np.flatnonzero(among)
        codes, runs = codes[rows], self.of_row[rows]
        return rows[1:][(codes[1:] != codes[:-1]) & (runs[1:] == runs[:-1])]

    def varies(self, codes: np.ndarray, among: np.ndarray) -> bool:
        """Whether any row `differs`. For an attribute, the first rows settle it."""
        return len(self.differs(codes, among[:2000])) > 0 or len(self.differs(codes, among)) > 0

    def cells(self, column: Column) -> Column:
        """Each run's cell, for a column that has one value in a run, perhaps among gaps."""
        return Column(self.highest(column.codes), column.labels)
