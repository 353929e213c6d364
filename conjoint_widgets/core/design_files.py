"""Reading a design: our own export, or Sawtooth's, Qualtrics', surveydown's or Ngene's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from .answers import level_columns
from .columns import Column, numbered_within
from .design import Design, spaced_holdouts
from .errors import ConjointError, listing
from .levels import attribute_columns, gap_notes, match_columns, read_levels
from .sheet import Sheet
from .study import Study
from .tables import Source, as_utf8, checksum, from_text, read_bytes, read_sheet

_LAYOUTS = [  # the names of version, task and alternative, and whether levels are codes
    ("Sawtooth", ("Version (0 = Fixed Task)",), "Task", "Concept", True),
    ("Sawtooth", ("Version",), "Task", "Concept", True),
    ("Qualtrics", ("question_set",), "question", "choice", True),
    ("surveydown", ("blockID", "respID"), "qID", "altID", False),
    ("plain", ("version", "block"), "task", "alternative", False),
]
_RENUMBERED = "The design's versions were renumbered from 1. To read answers, pass its file itself."
_NOT_ATTRIBUTES = r"(profile|obs|resp|block)[_ ]?id|images?(_?(url|path))?|unnamed: \d+"


@dataclass(frozen=True, eq=False, kw_only=True)
class DesignRows:
    """A design as its file has it, with a row per alternative and the file's own version numbers.

    attributes: a sheet of just their columns.
    shared: marks the fixed tasks that Sawtooth files under version 0, and that every version shows.
    none: whether the file says that tasks offer None. study: known if the design came as an object.
    """

    layout: str
    version: Column
    task: Column
    alternative: Column
    attributes: Sheet
    holdout: np.ndarray
    shared: np.ndarray
    coded: bool = False
    none: bool = False
    study: Study | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def unplaced(self) -> bool:
        """Whether fixed tasks are numbered apart, so that the file does not say when they were shown."""
        return bool(np.isin(self.task.codes[self.shared], self.task.codes[~self.shared]).any())

    def task_numbers(self) -> np.ndarray:
        """Each row's task, counted from 1. Fixed tasks without a place are spread evenly."""
        ranks, labels = self.task.ranked()
        if not self.unplaced:
            return ranks + 1
        order = np.unique(ranks + len(labels) * self.shared, return_inverse=True)[1]
        tasks, fixed = len(np.unique(ranks[~self.shared])), len(np.unique(ranks[self.shared]))
        places = spaced_holdouts(tasks, fixed)
        return np.append(np.delete(np.arange(tasks + fixed), places), places)[order] + 1


def read_design(source: Source, study: Study | None = None, *, encoding: str | None = None) -> Design:
    """The design in a file or DataFrame. A study gives labels to level codes, and its rules to the design."""
    rows = design_rows(source, study, encoding=encoding)
    sheet = rows.attributes
    names = list(sheet.columns)
    if study:
        names = match_columns(attribute_columns(study, names), names, sheet.fail)
    read = read_levels({name: sheet[name] for name in names}, sheet.fail, study=study, coded=rows.coded)
    version, versions = rows.version.only(~rows.shared).ranked()
    alternative = rows.alternative.ranked()[0]
    task = rows.task_numbers() - 1
    source_row = np.full((len(versions), task.max() + 1, alternative.max() + 1), -1)
    own = np.flatnonzero(~rows.shared)
    source_row[version[own], task[own], alternative[own]] = own
    source_row[:, task[rows.shared], alternative[rows.shared]] = np.flatnonzero(rows.shared)
    if (source_row < 0).any():
        v, t, a = np.argwhere(source_row < 0)[0]
        sheet.fail(
            f"version {versions[v]} has no alternative {a + 1} in its task {t + 1}."
            " Give every version the same number of tasks and alternatives."
        )
    notes = [f"Read from {sheet.name}, in the {rows.layout} layout.", *rows.notes, *read.notes]
    notes += gap_notes(
        read, map(sheet.__getitem__, names), rows.alternative, np.ones(len(sheet), bool), sheet.fail
    )
    if unused := [name for name in sheet.columns if name not in names]:
        notes.append(f"Columns that are not attributes of the study were left out: {', '.join(unused)}.")
    if list(versions) != [*range(1, len(versions) + 1)]:
        notes.append(_RENUMBERED)
    found = read.study.replace(none=True) if rows.none and not read.study.none else read.study
    holdouts = tuple(np.unique(task[rows.holdout]).tolist())
    return Design(found, read.indices[source_row], holdouts, tuple(notes))


def design_rows(source: Design | Source, study: Study | None, *, encoding: str | None = None) -> DesignRows:
    if isinstance(source, Design):
        if _RENUMBERED in source.notes:
            raise ConjointError(_RENUMBERED)
        frame = source.to_frame()
        columns = level_columns(source.study, source.levels.reshape(len(frame), -1))
        version, task, alternative = (Column.of(frame.iloc[:, index]) for index in range(3))
        return DesignRows(
            layout="plain",
            version=version,
            task=task,
            alternative=alternative,
            attributes=Sheet(
                "the design", {n: Column.of(c) for n, c in columns.items()}, np.arange(len(frame)) + 1
            ),
            holdout=np.isin(frame.iloc[:, 1] - 1, source.holdout_tasks),
            shared=np.zeros(len(frame), dtype=bool),
            study=source.study,
        )
    specification = ""
    if not isinstance(source, pd.DataFrame) and Path(str(source)).suffix.lower() == ".ngd":
        name, data = read_bytes(source)
        text = as_utf8(name, data, encoding).decode()
        table, specification, *_ = [*re.split(r"\|{4,}", text, maxsplit=1), ""]
        sheet = replace(from_text(name, table.encode()), checksum=checksum(data))
    else:
        sheet = read_sheet(source, encoding=encoding)
    rows = (
        _ngene(sheet, specification)
        if sheet.find("Choice situation")
        else _long(sheet, study.names if study else ())
    )
    keys = pd.MultiIndex.from_arrays([rows.version.keys(), rows.task.keys(), rows.alternative.keys()])
    if keys.has_duplicates:
        row = int(keys.duplicated().argmax())
        rows.attributes.fail(
            f"version {rows.version[row]}, task {rows.task[row]} has alternative {rows.alternative[row]}"
            " twice. Delete one, or add a column of versions.",
            row,
        )
    return rows


def _long(sheet: Sheet, attributes: Sequence[str]) -> DesignRows:
    fitting = [one for one in _LAYOUTS if sheet.find(one[2]) and sheet.find(one[3])]
    fitting.sort(key=lambda one: not sheet.find(*one[1]))
    layout, versions, task, alternative, coded = (fitting or _LAYOUTS[-1:])[0]
    task, alternative, version = sheet.named(task), sheet.named(alternative), sheet.find(*versions)
    holdout = sheet.find("holdout")
    extras = set(sheet.matching(_NOT_ATTRIBUTES if layout == "surveydown" else r"unnamed: \d+"))
    used = [
        version,
        task,
        alternative,
        holdout,
        sheet.find("no_choice"),
        *extras - {*map(sheet.find, attributes)},
    ]
    levels = sheet.without(used).columns.values()
    # Some tools give None a row with nothing in it.
    bare = np.all([~c.filled | (c.among(["na"]) | (coded & c.among(["0"]))) for c in levels], axis=0)
    if not levels or bare.all():
        sheet.fail("it has no attributes. Add a column of levels for each.")
    sheet = sheet.take(~bare)
    labels = sheet.complete(version) if version else Column.of(np.ones(len(sheet), dtype=int))
    shared = labels.among(["0"]) & (layout == "Sawtooth") & (len(labels.labels) > 1)
    tasks = labels.codes.astype(np.int64) * len(sheet) + sheet.complete(task).codes
    _, first, which, sizes = np.unique(tasks, return_index=True, return_inverse=True, return_counts=True)
    if sizes.min() == 1 < np.median(sizes):
        sheet.fail("no other row has this version and task. Correct them.", first[sizes.argmin()])
    fixed = [
        name
        for name, column in sheet.without([*used, *map(sheet.find, attributes)]).columns.items()
        if (column.codes[first][which] == column.codes).all() or len(column.labels) < 2
    ]
    return DesignRows(
        layout=layout,
        version=labels,
        task=sheet.complete(task),
        alternative=sheet.complete(alternative),
        attributes=sheet.without([*used, *fixed]),
        holdout=shared | sheet.flags(holdout) if holdout else shared,
        shared=shared,
        coded=coded,
        none=bool(bare.any()),
        notes=(f"Left out of the design, as never varying in a task: {listing(fixed)}.",) * bool(fixed),
    )


def _ngene(sheet: Sheet, specification: str) -> DesignRows:
    """A row per task, with columns such as alt1.price. Blocks are versions."""
    notes = []
    if sheet.find("Design") and len(numbers := sheet.complete("Design").ranked()[1]) > 1:
        notes.append(f"The file holds {len(numbers)} designs, of which the first was read.")
        sheet = sheet.take(sheet["Design"].ranked()[0] == 0)
    sheet = sheet.take(np.argsort(sheet.complete("Choice situation").ranked()[0], kind="stable"))
    cells = {(m[1].lower(), m[2]): sheet[name] for name, m in sheet.matching(r"([^.]+)\.(.+)").items()}
    if not cells:
        sheet.fail('it has no columns such as "alt1.price". Export the design from Ngene again.')
    listed = re.search(r";\s*alts\s*=([^;]*)", specification, re.IGNORECASE)
    declared = re.findall(r"\w+", listed[1].lower()) if listed else []
    shown = {alternative for alternative, _ in cells}
    names = [name for name in declared if name in shown] + sorted(shown - set(declared))
    if bare := [name for name in declared if name not in shown]:
        notes.append(f'"{bare[0]}" has no attributes, and is read as None.')
    columns = {
        attribute: Column.stacked([cells.get((name, attribute), Column.blank(len(sheet))) for name in names])
        for _, attribute in cells
    }
    place = np.repeat(np.arange(len(names)), len(sheet))
    if len({re.sub(r"(\d+|(?<=alt)[a-z])$", "", name) for name in names}) > 1:
        columns = {"alternative": Column.of(np.array(names, dtype=object)[place]), **columns}
    block = sheet.complete("Block") if sheet.find("Block") else Column.of(np.ones(len(sheet), dtype=int))
    task = np.tile(np.arange(len(sheet)), len(names))
    return DesignRows(
        layout="Ngene",
        version=block.take(task),
        task=Column.of(numbered_within(block.codes)[task]),
        alternative=Column.of(place + 1),
        attributes=replace(sheet, columns=columns, rows=sheet.rows[task]),
        holdout=np.zeros(len(task), dtype=bool),
        shared=np.zeros(len(task), dtype=bool),
        none=bool(bare),
        notes=tuple(notes),
    )
