"""Files with a row per alternative: the plain layout, Sawtooth's single CSV, Conjointly and ChoiceModelR."""

import re

import numpy as np

from ..core.columns import Column, numbered_within
from ..core.errors import listing
from ..core.sheet import Sheet
from .options import Options
from .picks import FollowUp, as_positions
from .rows import Rows

_TOOLS = [  # the columns that give a tool away, its layout, and whether it writes level codes
    (("sys_RespNum", "Concept"), "a Sawtooth single CSV", True),
    (("CHOICE_SET", "CHOICE_INDICATOR"), "a Conjointly export", False),
    (("PARTICIPANT", "QES", "ALT"), "a Conjointly upload", True),
    (("UnitID", "Set", "Alt"), "ChoiceModelR data", False),
    ((), "the long layout, with a row per alternative", False),
]


def read_long(sheet: Sheet, options: Options) -> Rows:
    layout, coded = next((name, coded) for marks, name, coded in _TOOLS if all(map(sheet.find, marks)))
    respondent, task = options.required(sheet, "respondent"), options.required(sheet, "task")
    chosen = options.required(sheet, "chosen", [respondent, task])
    alternative = options.column(sheet, "alternative", [respondent, task, chosen])
    none, holdout = flag_column(sheet, options.none, "none", "no_choice"), holdout_column(sheet, options)
    forced = None if options.dual_response is False else flag_column(sheet, None, "forced_choice")
    used = [respondent, task, chosen, alternative, none, holdout, sheet.find("forced_choice")]
    follow_up, buys = task_follow_up(sheet, options, used)

    people, tasks = sheet.complete(respondent), sheet.complete(task)
    if alternative is None:
        places = Column.of(numbered_within(people.codes.astype(np.int64) * len(tasks.labels) + tasks.codes))
    else:
        sheet.complete(alternative)
        places = sheet[alternative].whole
    # ChoiceModelR puts the chosen alternative's number on the first row; other files repeat it on each.
    answer = sheet.codes(chosen)
    flagged = sheet.is_flag(chosen) or _mostly_flags(answer, layout)
    columns = other_columns(sheet, options, [*used, follow_up])
    if layout == "a Conjointly export":
        columns = {name: _without_zeros(column) for name, column in columns.items()}
    return Rows(
        source=sheet.name,
        layout=layout,
        lines=sheet.rows,
        respondent=people,
        task=tasks,
        alternative=places,
        chosen=sheet.flags(chosen) if flagged else None,
        picks=None if flagged else as_positions(answer, options),
        columns=columns,
        coded=coded,
        none=sheet.flags(none) if none else None,
        holdout=sheet.flags(holdout) if holdout else None,
        forced=sheet.flags(forced) if forced else None,
        buys=buys,
    )


def flag_column(sheet: Sheet, given: object, *usual: str) -> str | None:
    """The column that the user named, or one of 1 and 0 with a usual name."""
    if isinstance(given, str):
        return sheet.named(given)
    found = sheet.find(*usual)
    return found if found and sheet.is_flag(found) else None


def holdout_column(sheet: Sheet, options: Options) -> str | None:
    return flag_column(sheet, options.holdout, "holdout", "fixed_task")


def other_columns(sheet: Sheet, options: Options, used: list[str | None]) -> dict[str, Column]:
    """The columns that play no part, with the one that holds time taken called "seconds"."""
    seconds = options.column(sheet, "seconds", used)
    columns = dict(sheet.without([*used, seconds]).columns)
    if seconds:
        columns["seconds"] = sheet[seconds].renamed([_in_seconds(text) for text in sheet[seconds].labels])
    return columns


def _in_seconds(text: str) -> str:
    """Sawtooth writes "0h 3m 17s", and spreadsheets "0:03:17"."""
    match = re.fullmatch(r"(\d+)(?:h |:)(\d+)(?:m |:)(\d+)s?", text)
    return str(3600 * int(match[1]) + 60 * int(match[2]) + int(match[3])) if match else text


def task_follow_up(
    sheet: Sheet, options: Options, used: list[str | None]
) -> tuple[str | None, np.ndarray | None]:
    """The one column that holds the dual-response answer of each task, and what its rows say."""
    follow_up = FollowUp.asked(sheet, options)
    if follow_up is None or (not follow_up.columns and sheet.find("forced_choice")):
        return None, None
    rest = sheet.without(used)
    candidates = [name for name, column in rest.columns.items() if len(column.labels) == 2]
    if follow_up.no:
        candidates = [name for name in candidates if set(follow_up.no) & set(sheet[name].labels)]
    usual = rest.find("would_buy", "dual_response", "purchase", "buy")
    columns = follow_up.columns or ([usual] if usual else candidates if follow_up.no else [])
    if len(columns) != 1:
        sheet.fail(
            'which column holds the follow-up question? Name one with dual_response="column".'
            f" Those with two answers are {listing(candidates) or 'none'}."
        )
    return columns[0], FollowUp((columns[0],), follow_up.no).buys(sheet, sheet[columns[0]])


def _mostly_flags(answer: Column, layout: str) -> bool:
    """Whether this is a column of 1 and 0 with a few slips, which are then named as such."""
    ones, zeros = answer.among(["1", "true", "yes"]).sum(), answer.among(["0", "false", "no"]).sum()
    others = answer.filled.sum() - ones - zeros
    return layout != "ChoiceModelR data" and zeros > 0 and others <= max(0.05 * ones, 1)


def _without_zeros(column: Column) -> Column:
    """Conjointly writes 0 among level texts for an attribute that is not shown."""
    if "0" in column.labels and np.isnan(column.numbers).sum() == len(column.labels) - 1 > 0:
        return column.only(~column.among(["0"]))
    return column
