"""Sawtooth's .cho file: lines of whole numbers, respondent by respondent and task by task."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..core.columns import Column
from ..core.errors import ConjointError
from ..core.tables import read_sheet
from .options import Options
from .picks import FollowUp
from .rows import Rows


@dataclass
class _Lines:
    name: str
    lines: Iterator[tuple[int, list[str]]]
    number: int = 0

    def read(self, what: str, least: int, most: int | None = None) -> list[int]:
        self.number, cells = next(self.lines, (self.number, []))
        if not cells:
            raise ConjointError(f"{self.name} ends at line {self.number}, before {what}. Export it again.")
        if least <= len(cells) <= (most or least) and all(
            cell.removeprefix("-").isdecimal() for cell in cells
        ):
            return list(map(int, cells))
        raise ConjointError(
            f"{self.name}, line {self.number}: expected {what}, as {least} whole numbers. Export it again."
        )


def read_cho(name: str, text: str, options: Options) -> Rows:
    filled = [(number, cells) for number, line in enumerate(text.splitlines(), 1) if (cells := line.split())]
    if not filled:
        raise ConjointError(f"{name} is empty. Export it again.")
    lines = _Lines(name, iter(filled))
    people: list[list[int]] = []
    tasks: list[tuple[int, ...]] = []
    concepts: list[list[int]] = []
    while lines.number < filled[-1][0]:
        who, extras, attributes, count, none = lines.read(
            "a respondent's number, extra variables, attributes, tasks and None flag", 5
        )
        people.append([who, *(lines.read("the extra variables", extras) if extras else [])])
        width = len(concepts[0]) if concepts else attributes
        for task in range(1, count + 1):
            size, depth = lines.read("a task's number of concepts and its depth", 2)
            if depth != 1:
                raise ConjointError(
                    f"{name}, line {lines.number}: this is an allocation or best-worst task. Only single"
                    " choices can be read."
                )
            concepts += [lines.read("a concept's levels", width) for _ in range(size)]
            answer = lines.read("the concept chosen and the seconds taken", 2, 4 if none == 2 else 2)
            tasks.append((lines.number, who, task, size, none, *[*answer, -1][:3]))
    if not concepts:
        raise ConjointError(f"{name} has no tasks. Export it again.")

    line, ids, number, sizes, flag, pick, seconds, follow_up = np.array(tasks).T
    row = np.repeat(np.arange(len(sizes)), sizes)
    levels = {f"Att {a + 1}": Column.of(codes) for a, codes in enumerate(np.array(concepts).T)}
    frame = pd.DataFrame(people).rename(columns=lambda index: f"Extra {index}" if index else "id")
    extra = replace(read_sheet(frame), name=name)
    buys = None
    if (flag == 2).any() and options.dual_response is not False:
        # How the follow-up is coded has not been confirmed on a real file, so the user says.
        asked = replace(extra, columns={"none": Column.of(follow_up).only(follow_up >= 0)})
        no = (FollowUp.asked(asked, options) or FollowUp()).no
        buys = FollowUp(("none",), no).buys(asked, asked["none"])[row]
    return Rows(
        source=name,
        layout="a Sawtooth .cho file",
        lines=line[row],
        respondent=Column.of(ids[row]),
        task=Column.of(number[row]),
        alternative=Column.of(np.arange(len(row)) - (np.cumsum(sizes) - sizes)[row] + 1),
        picks=Column.of(pick[row]),
        columns={**levels, "seconds": Column.of(seconds[row])},
        attributes=tuple(levels),
        coded=True,
        none=np.zeros(len(row), dtype=bool),
        offers_none=flag[row] == 1,
        buys=buys,
        people=(extra.without(["id"]), extra["id"]),
    )
