"""The white paper's layout: a row for each row of the design, and a column of 0 and 1 for each respondent."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from ..core.columns import Column, numbered_within
from ..core.design_files import DesignRows
from ..core.sheet import Sheet, plain_name
from .long import flag_column, holdout_column
from .options import Options
from .rows import Rows

_LAYOUT = "design rows by respondent columns"


def read_matrix(sheet: Sheet, design: DesignRows | None, options: Options) -> Rows | None:
    """The answers, if respondents are columns. The design is beside them, or in its own file."""
    if options.choice_columns or options.column(sheet, "respondent") or options.column(sheet, "chosen"):
        return None
    if set(sheet.header) <= {"0", "1"}:
        sheet = sheet.headless([str(number + 1) for number in range(len(sheet.columns))])
    task, alternative = (
        sheet.find("Choice set index") or options.column(sheet, "task"),
        options.column(sheet, "alternative"),
    )
    none, holdout = flag_column(sheet, options.none, "none"), holdout_column(sheet, options)
    rest = sheet.without([task, alternative, none, holdout])
    people = _respondent_columns(rest, options)
    if len(people) < 2 or len(people) < len(rest.columns) / 2:
        return None
    if design is not None:
        shown = _from_design(sheet, design, task, alternative)
    elif task is None:
        sheet.fail('respondents seem to be its columns. Pass their design with design="...".')
    else:
        # A task's number may stand on its first row alone.
        cells = sheet[task]
        tasks = cells.take(np.maximum.accumulate(np.where(cells.filled, np.arange(len(sheet)), 0)))
        if not tasks.filled.all():
            sheet.complete(task)
        shown = Rows(
            source=sheet.name,
            layout=_LAYOUT,
            lines=sheet.rows,
            respondent=tasks,
            task=tasks,
            alternative=sheet.complete(alternative)
            if alternative
            else Column.of(numbered_within(tasks.codes)),
            columns=rest.without(people).columns,
            none=sheet.flags(none) if none else None,
            holdout=sheet.flags(holdout) if holdout else None,
        )
    person, row = np.divmod(np.arange(len(people) * len(sheet)), len(sheet))
    chosen = np.concatenate([sheet.flags(name) for name in people])
    return replace(shown.take(row), respondent=Column.of(people).take(person), chosen=chosen)


def _respondent_columns(sheet: Sheet, options: Options) -> list[str]:
    """Columns of 0 and 1. An attribute can look like one, so where most are numbered alike, only those."""
    attributes = set(map(plain_name, options.attributes or ()))
    flags = [name for name in sheet.columns if sheet.is_flag(name) and plain_name(name) not in attributes]
    stems = {name: re.sub(r"\d+", "", name).casefold() for name in sheet.columns}
    for stem, count in Counter(stems[name] for name in flags).most_common(1):
        if count > len(flags) / 2:
            return [name for name in sheet.columns if stems[name] == stem]
    return [name for name in flags if set(sheet[name].labels) <= {"0", "1"}]


def _from_design(sheet: Sheet, design: DesignRows, task: str | None, alternative: str | None) -> Rows:
    if len(design.version.labels) > 1:
        sheet.fail("respondents are its columns, so all must have seen one version. Pass a design with one.")
    numbers, places = design.task_numbers(), design.alternative.ranked()[0]
    tasks, products = int(numbers.max()), int(places.max()) + 1
    if len(sheet) not in (len(numbers), len(numbers) + tasks) or len(numbers) != tasks * products:
        sheet.fail(
            f"it has {len(sheet)} rows, and the design has {tasks} tasks of {products} alternatives."
            " Give it a row for each, and one more in each task for None if there is one."
        )
    at, place = np.divmod(np.arange(len(sheet)), len(sheet) // tasks)
    if task and alternative:
        at, place = sheet.complete(task).ranked()[0], sheet.complete(alternative).ranked()[0]
        if at.max() >= tasks or place.max() > products:
            sheet.fail(
                "it has tasks or alternatives that the design does not. Pass the design that was fielded."
            )
    is_none = place == products
    row = np.lexsort([places, numbers])[at * products + place * ~is_none]
    return Rows(
        source=sheet.name,
        layout=_LAYOUT,
        lines=sheet.rows,
        respondent=Column.blank(len(sheet)),
        task=Column.of(at + 1),
        alternative=Column.of(place + 1),
        columns={name: column.take(row) for name, column in design.attributes.columns.items()},
        attributes=tuple(design.attributes.columns),
        coded=design.coded,
        none=is_none,
        holdout=design.holdout[row],
        study=design.study,
    )
