"""Files with a row per task and columns such as price_1 or time_bus, as Apollo, Biogeme and mlogit take."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..core.columns import Column, numbered_within
from ..core.errors import listing
from ..core.labels import natural_order
from ..core.sheet import Sheet, plain_name
from .long import holdout_column, other_columns, task_follow_up
from .options import Options
from .personal import is_bookkeeping
from .picks import as_positions, positions
from .rows import Rows

Grid = dict[tuple[str, str], str]
"""The column of each (attribute, alternative)."""

_AVAILABLE = ("av", "avail", "available", "availability")
_SPELLINGS = [
    r"(?P<attribute>.+)[_. ](?P<alternative>[^_. ]+)",
    r"(?P<alternative>[^_. ]+)[_. ](?P<attribute>.+)",
    r"(?P<attribute>.*[^\d_. ])(?P<alternative>\d+)",
    r"(?-i:(?P<attribute>.*[a-z])(?P<alternative>[A-Z]))",
]


def task_rows(
    sheet: Sheet,
    options: Options,
    row: np.ndarray,
    alternative: Column,
    levels: Mapping[str, Column],
    used: Sequence[str],
) -> Rows:
    """Rows from a sheet of tasks. `row` is the sheet's row for each alternative shown."""
    respondent, task = options.required(sheet, "respondent"), options.column(sheet, "task")
    chosen, holdout = _chosen(sheet, options), holdout_column(sheet, options)
    parts = [*used, respondent, task, chosen, holdout]
    follow_up, buys = task_follow_up(sheet, options, parts)
    people = sheet.complete(respondent)
    others = other_columns(sheet, options, [*parts, follow_up])
    return Rows(
        source=sheet.name,
        layout="a wide file with a row per task",
        lines=sheet.rows[row],
        respondent=people.take(row),
        task=(sheet.complete(task) if task else Column.of(numbered_within(people.codes))).take(row),
        alternative=alternative,
        picks=as_positions(sheet.codes(chosen), options).take(row),
        columns={**{name: column.take(row) for name, column in others.items()}, **levels},
        holdout=sheet.flags(holdout)[row] if holdout else None,
        buys=None if buys is None else buys[row],
    )


def read_wide(sheet: Sheet, options: Options) -> Rows | None:
    """The answers, if each row is a whole task."""
    respondent, task = options.column(sheet, "respondent"), options.column(sheet, "task")
    if options.column(sheet, "alternative") or not respondent:
        return None
    if not (options.choice_columns or options.column(sheet, "chosen")):
        return None
    people, chosen = sheet.codes(respondent), _chosen(sheet, options)
    if task:
        pairs = people.codes.astype(np.int64) * (len(sheet) + 1) + sheet.codes(task).codes
        if len(np.unique(pairs)) <= len(sheet) / 2:
            return None
    picks = sheet.codes(chosen)
    rest = sheet.without([respondent, task, chosen])
    grids = [grid for spelling in _SPELLINGS if (grid := _grid(rest, spelling, people, options))]
    if not grids:
        return None
    grid = max(grids, key=lambda grid: _plausibility(grid, picks, options))
    names = list(dict.fromkeys(alternative for _, alternative in grid))
    offered = np.ones((len(names), len(sheet)), dtype=bool)
    levels = {}
    for attribute in dict.fromkeys(attribute for attribute, _ in grid):
        columns = [grid.get((attribute, name)) for name in names]
        if attribute.casefold() in _AVAILABLE:
            offered = np.array(
                [sheet.flags(c) if c else every for c, every in zip(columns, offered, strict=True)]
            )
        else:
            levels[attribute] = Column.stacked([sheet[c] if c else Column.blank(len(sheet)) for c in columns])
    place, row = np.nonzero(offered)
    if not offered.any(axis=0).all():
        sheet.fail(
            "no alternative is available. Correct it, or delete the row.", offered.any(axis=0).argmin()
        )
    shown = {name: column.take(offered.ravel()) for name, column in levels.items()}
    rows = task_rows(sheet, options, row, Column.of(names).take(place), shown, list(grid.values()))
    if positions(names) or np.isnan(picks.numbers).all():
        return (
            rows if options.alternatives is None or positions(names) else replace(rows, picks=picks.take(row))
        )
    meaning = _numbered(sheet, options, names, picks, offered)
    note = f'In "{chosen}", {", ".join(f"{code} is {name}" for code, name in meaning.items())}.'
    named = picks.renamed([meaning.get(label, label) for label in picks.labels])
    return replace(rows, picks=named.take(row), notes=(note,))


def _chosen(sheet: Sheet, options: Options) -> str:
    if options.choice_columns and len(options.choice_columns) == 1:
        return sheet.named(options.choice_columns[0])
    return options.required(sheet, "chosen")


def _grid(sheet: Sheet, spelling: str, people: Column, options: Options) -> Grid:
    spelt: dict[str, str] = {}
    grid = {
        tuple(spelt.setdefault(m[part].casefold(), m[part]) for part in ("attribute", "alternative")): name
        for name, m in sheet.matching(spelling).items()
        if not is_bookkeeping(name)
    }
    named = {plain_name(name) for name in (*(options.attributes or ()), *_AVAILABLE)}
    # A battery of ratings (Q5_1, Q5_2) is spelt like an attribute, but stays the same for a respondent.
    moving = {
        a for (a, _), name in grid.items() if plain_name(a) in named or not _is_trait(sheet[name], people)
    }
    sizes = Counter(attribute for attribute, _ in grid if attribute in moving)
    alternatives = {alternative for attribute, alternative in grid if sizes[attribute] > 1}
    return {(a, b): name for (a, b), name in grid.items() if a in moving and b in alternatives}


def _is_trait(column: Column, people: Column) -> bool:
    theirs = np.zeros(len(people.labels) + 1, dtype=column.codes.dtype)
    theirs[people.codes] = column.codes
    repeated = len(people.labels) < len(people)
    return repeated and len(column.labels) != 1 and bool((theirs[people.codes] == column.codes).all())


def _plausibility(grid: Grid, picks: Column, options: Options) -> tuple[bool | int, ...]:
    """time_car could be the car's time or the time's car. The choices and availability tell which."""
    names = {alternative.casefold() for _, alternative in grid}
    return (
        any(name.casefold() in names for name in (*(options.alternatives or ()), *picks.labels)),
        positions(list(names)) is not None,
        any(attribute.casefold() in _AVAILABLE for attribute, _ in grid),
        len(names) == len(picks.labels),
        len(grid),
    )


def _numbered(
    sheet: Sheet, options: Options, names: Sequence[str], picks: Column, offered: np.ndarray
) -> dict[str, str]:
    """The alternative that each number stands for: as given, as availability proves, or in column order."""
    if options.alternatives:
        return {str(code): name for code, name in enumerate(options.alternatives, 1)}
    codes = [
        label for label in natural_order(picks.labels) if label.isdigit() and 0 < int(label) <= len(names)
    ]
    possible = {
        code: [name for name, where in zip(names, offered, strict=True) if where[picks.among([code])].all()]
        for code in codes
    }
    proven = {code: fitting[0] for code, fitting in possible.items() if len(fitting) == 1}
    if len(set(proven.values())) == len(codes):
        return proven
    if "0" in picks.labels or any(names[int(code) - 1] not in possible[code] for code in codes):
        sheet.fail(
            f"which number stands for which of {listing(names)}? Number them from 1, and list them in that"
            " order with alternatives=[...]. Only available alternatives can be chosen."
        )
    return {str(code): name for code, name in enumerate(names, 1)}
