"""Exports that hold each respondent's levels: Qualtrics conjoint projects, embedded data and the like."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.columns import BLANK, Column
from ..core.limits import check_limit
from ..core.sheet import Sheet, plain_name
from .options import Options
from .personal import is_bookkeeping
from .rows import Rows
from .survey import Question, ask_for_choices, choice_columns, holds_picks, survey_rows

_PIPED = re.compile(r"\[Field-([^\]]+)\]|\$\{e://Field/([^}]+)\}", re.IGNORECASE)
_TASK, _PROFILE = "task|set|round|cbc|t|q|s", "alternative|alt|concept|profile|option|opt|a|c|p"


@dataclass(frozen=True)
class Field:
    """A column of levels. Its attribute is `name`, or, where rows were shuffled, in the column `named_in`."""

    column: str
    task: int
    profile: int
    name: str = ""
    named_in: str | None = None


def without_extra_headers(sheet: Sheet) -> Sheet:
    """Qualtrics puts the questions' text under the column names, and since 2016 a row of import ids."""
    if len(sheet) < 2:
        return sheet
    first, second = ({name: column[row] for name, column in sheet.columns.items()} for row in (0, 1))
    imports = [any("importid" in cell.casefold() for cell in row.values()) for row in (first, second)]
    echoes = sum(plain_name(cell) == plain_name(name) for name, cell in first.items() if not cell.isdigit())
    if not any(imports) and (echoes < 2 or echoes == len(first)) and "ResponseID" not in first.values():
        return sheet
    sheet = replace(sheet.take(np.arange(1 + imports[1], len(sheet))), questions={} if imports[0] else first)
    # Older exports call their standard columns V1, V2, ..., and name them in the second row.
    names = {name: first[name] for name in sheet.matching(r"V\d+") if first[name] and not imports[0]}
    return replace(sheet, columns={names.get(name, name): column for name, column in sheet.columns.items()})


def read_fields(sheet: Sheet, options: Options) -> Rows | None:
    """The answers, if the sheet has a column for each level of each profile of each task."""
    for layout, find in (
        ("a Qualtrics conjoint project", _project_fields),
        ("Qualtrics embedded data", _embedded_fields),
        ("a wide file with a row per respondent", _named_fields),
    ):
        if fields := find(sheet, options):
            return _rows(sheet, options, layout, fields)
    return None


def _project_fields(sheet: Sheet, options: Options) -> list[Field]:
    matches = sheet.matching(r"(.+)\.(\d+)\.(\d+)_CBCONJOINT")
    # An attribute's name stands before its field in the question, after whatever heads the profile.
    before: dict[str, list[str]] = {match[1].casefold(): [] for match in matches.values()}
    for text in sheet.questions.values() if matches else ():
        parts = _PIPED.split(text)
        for lead, plain, coded in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
            before.get((plain or coded).rsplit(".", 2)[0].casefold(), []).append(lead)
    names = {
        key: _common_ending(leads).strip(" :\r\n").split("\n")[-1] or f"Attribute {number}"
        for number, (key, leads) in enumerate(sorted(before.items()), 1)
    }
    return [
        Field(column, int(m[2]), int(m[3]), names[m[1].casefold()], sheet.find(f"{m[1]}.DISPLAY_NAME"))
        for column, m in matches.items()
    ]


def _common_ending(texts: Sequence[str]) -> str:
    ending = min(texts, key=len, default="")
    while not all(text.endswith(ending) for text in texts):
        ending = ending[1:]
    return ending


def _embedded_fields(sheet: Sheet, options: Options) -> list[Field]:
    """F-task-row names the attribute in a row of the table, and F-task-profile-row holds its level."""
    names = {
        (m[1].casefold(), int(m[2]), int(m[3])): column
        for column, m in sheet.matching(r"([a-z]+)[-._](\d+)[-._](\d+)").items()
    }
    fields = [
        Field(column, int(m[2]), int(m[3]), named_in=names[key])
        for column, m in sheet.matching(r"([a-z]+)[-._](\d+)[-._](\d+)[-._](\d+)").items()
        if (key := (m[1].casefold(), int(m[2]), int(m[4]))) in names
    ]
    prefixes = sorted({re.split(r"[-._]", one.column)[0].upper() for one in fields})
    if len(prefixes) > 1:
        sheet.fail(f"it holds several experiments, with fields {prefixes}. Keep the columns of one.")
    return fields


def _named_fields(sheet: Sheet, options: Options) -> list[Field]:
    """Columns such as task1_alt2_price or price_1_2, in which the task comes first."""
    place = rf"(?:{_TASK})?[ _.]?(?P<task>\d+)(?:[ _.]?(?:{_PROFILE})[ _.]?|[ _.])(?P<profile>\d+)"
    name = r"(?P<name>[^\W\d_]{2}\D*?)"
    matches = {**sheet.matching(rf"{name}[ _.]{place}"), **sheet.matching(rf"{place}[ _.]{name}")}
    fields = [
        Field(column, int(m["task"]), int(m["profile"]), m["name"])
        for column, m in matches.items()
        if not is_bookkeeping(column)
    ]
    several = len({one.task for one in fields}) > 1 and len({one.profile for one in fields}) > 1
    return fields if several and not options.column(sheet, "task") else []


def _rows(sheet: Sheet, options: Options, layout: str, fields: Sequence[Field]) -> Rows:
    people, tasks = len(sheet), sorted({one.task for one in fields})
    slots = {slot: index for index, slot in enumerate(sorted({(one.task, one.profile) for one in fields}))}
    levels = Column.stacked([sheet[one.column] for one in fields])
    names = Column.stacked(
        [
            sheet[one.named_in] if one.named_in else Column.of([one.name]).take(np.zeros(people, int))
            for one in fields
        ]
    )
    names = names.unified() if fields[0].named_in else names
    check_limit("attributes", len(names.labels), f"Check the columns of {sheet.name} that name attributes.")
    row = (
        np.array([slots[one.task, one.profile] for one in fields])[:, None] * people + np.arange(people)
    ).ravel()
    if (unnamed := levels.filled & ~names.filled).any():
        field, person = divmod(int(unnamed.argmax()), people)
        sheet.fail(f'"{fields[field].named_in}" is empty, so a level has no attribute. Fill it in.', person)
    shown = np.flatnonzero(levels.filled)
    table = np.full((len(names.labels), len(slots) * people), BLANK, dtype=np.int32)
    table[names.codes[shown], row[shown]] = levels.codes[shown]
    if (clashes := table[names.codes[shown], row[shown]] != levels.codes[shown]).any():
        at = shown[clashes.argmax()]
        sheet.fail(
            f'a profile has two levels of "{names[at]}". Give each attribute its own name.', at % people
        )
    # Where each respondent saw the attributes in another order, none of those orders is the study's.
    order = np.argsort(names.labels) if fields[0].named_in else range(len(names.labels))
    used = [column for one in fields for column in (one.column, one.named_in)]
    columns = _choice_columns(sheet.without(used), options, fields, tasks)
    question = np.array([tasks.index(task) for task, _ in slots])
    return survey_rows(
        sheet,
        options,
        layout,
        [Question(column, str(task)) for column, task in zip(columns, tasks, strict=True)],
        cell=(question[:, None] * people + np.arange(people)).ravel(),
        alternative=Column.of(np.repeat([profile for _, profile in slots], people)),
        levels={names.labels[a]: Column(table[a], levels.labels).only(table[a] != BLANK) for a in order},
        lost=(table == BLANK).all(axis=0),
        used=used,
    )


def _choice_columns(
    sheet: Sheet, options: Options, fields: Sequence[Field], tasks: Sequence[int]
) -> list[str]:
    """The question that shows each task's fields. Of several, the one that most people answered."""
    profiles, by_name = max(one.profile for one in fields), {plain_name(f.column): f for f in fields}
    showing: dict[int, list[str]] = {task: [] for task in tasks}
    for name, text in sheet.questions.items():
        piped = [by_name[key] for found in _PIPED.findall(text) if (key := plain_name(found)) in by_name]
        unswapped = piped and piped[0].profile == min(one.profile for one in piped)
        if unswapped and name in sheet.columns and holds_picks(sheet.codes(name), profiles, options):
            showing[piped[0].task].append(name)
    if options.choice_columns is not None or not all(showing.values()):
        return choice_columns(sheet, options, len(tasks), profiles)
    columns = []
    for names in showing.values():
        answered = [int(sheet[name].filled.sum()) for name in names]
        if answered.count(max(answered)) > 1:
            ask_for_choices(sheet, len(tasks), [name for names in showing.values() for name in names])
        columns.append(names[int(np.argmax(answered))])
    return columns
