"""Exports with a row per respondent: finding the choice questions, and laying out their answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from ..core.columns import Column
from ..core.errors import listing
from ..core.labels import natural_order
from ..core.sheet import Sheet
from .long import other_columns
from .options import Options
from .personal import is_bookkeeping
from .picks import NONE_WORDS, FollowUp, as_positions, is_gap, positions
from .rows import Rows


@dataclass(frozen=True)
class Question:
    """The column that answers one task."""

    column: str
    task: str
    holdout: bool = False


def holds_picks(column: Column, alternatives: int, options: Options) -> bool:
    """Whether every answer names one of so many alternatives, or None."""
    labels = as_positions(column, options).labels
    places = positions([label for label in labels if not is_gap(label) and not NONE_WORDS.fullmatch(label)])
    return places is not None and len(labels) > 0 and all(0 <= place <= alternatives + 1 for place in places)


def choice_columns(sheet: Sheet, options: Options, tasks: int, alternatives: int) -> list[str]:
    """A column for each task: those named, or the one family of questions that can be meant."""
    if options.choice_columns is not None:
        named = [sheet.named(name) for name in options.choice_columns]
        if len(named) != tasks or len(set(named)) < tasks:
            sheet.fail(f"there are {tasks} tasks. Give choice_columns one column for each, in their order.")
        return named
    candidates = [
        name
        for name in sheet.columns
        if not is_bookkeeping(name) and holds_picks(sheet.codes(name), alternatives, options)
    ]
    for by_text in (True, False):
        families: dict[tuple[str, str], list[str]] = {}
        for name in candidates:
            text = re.sub(r"\d+", "", sheet.questions.get(name, "")) if by_text else ""
            families.setdefault((re.sub(r"\d+", "", name).casefold(), text), []).append(name)
        fitting = [names for names in families.values() if len(names) == tasks]
        if len(fitting) == 1 and _order_is_clear(fitting[0]):
            return natural_order(fitting[0])
    return ask_for_choices(sheet, tasks, candidates)


def ask_for_choices(sheet: Sheet, tasks: int, candidates: Sequence[str]) -> NoReturn:
    sheet.fail(
        f"which columns hold the choices? Name the {tasks} of them, in the order of the tasks, with"
        f" choice_columns=[...]. The candidates are {listing(candidates or list(sheet.columns), at_most=60)}."
    )


def _order_is_clear(names: Sequence[str]) -> bool:
    """Questions are numbered as written, so Q12 may be asked before Q5. Q2.3 is numbered by place."""
    numbers = sorted(int(re.findall(r"\d+", "0 " + name)[-1]) for name in names)
    in_blocks = all(re.search(r"\d\.\d", name) for name in names)
    return list(names) == natural_order(names) or in_blocks or numbers == [*range(1, len(names) + 1)]


def _follow_up(sheet: Sheet, options: Options, questions: Sequence[Question]) -> tuple[FollowUp | None, str]:
    """The dual-response question of each task, or else a note if there seems to be one."""
    asked, choices = FollowUp.asked(sheet, options), [question.column for question in questions]
    if options.dual_response is False or (asked and len(asked.columns) == len(choices)):
        return asked, ""
    suffixed = [sheet.find(f"{name}_none") for name in choices]
    if all(suffixed):  # Sawtooth: 1 would buy, 2 would not
        return FollowUp(tuple(filter(None, suffixed)), asked.no if asked and asked.no else ("2",)), ""
    after = dict(zip(sheet.columns, list(sheet.columns)[1:], strict=False))
    following = [after[name] for name in choices if name in after and after[name] not in choices]
    found = len(following) == len(choices) and len({t for n in following for t in sheet[n].labels}) == 2
    if asked is None:
        note = "A question with two answers follows each task. It is not read as a dual-response None."
        return None, note if found else ""
    if not found or not set(asked.columns) <= set(following):
        two = [name for name, c in sheet.without(choices).columns.items() if len(c.labels) == 2]
        sheet.fail(
            f"which columns hold the follow-up? Name {len(choices)}, in the order of the tasks, with"
            f" dual_response=[...]. The candidates are {listing(two, at_most=60) or 'none'}."
        )
    return replace(asked, columns=tuple(following)), ""


def survey_rows(
    sheet: Sheet,
    options: Options,
    layout: str,
    questions: Sequence[Question],
    *,
    cell: np.ndarray,
    alternative: Column,
    levels: Mapping[str, Column],
    lost: np.ndarray,
    used: Sequence[str | None],
) -> Rows:
    """Rows from the alternatives that were shown.

    cell: for each alternative, where its answer is: question index × respondents + row of the sheet.
    used: the columns that held levels or versions. The rest describe respondents.
    """
    question, person = np.divmod(cell, len(sheet))
    choices = [one.column for one in questions]
    follow_up, note = _follow_up(sheet, options, questions)
    notes = [f"The choices are in {listing(choices, at_most=4)}.", *filter(None, [note])]
    buys = None
    if follow_up:
        cells = [sheet.codes(n) if follow_up.no == ("2",) else sheet[n] for n in follow_up.columns]
        buys = follow_up.buys(sheet, Column.stacked(cells))[cell]
    respondent = options.column(sheet, "respondent", used)
    if respondent is None:
        notes.append("No column identifies respondents, so they are numbered by their rows.")
    ids = sheet.complete(respondent) if respondent else Column.of(sheet.rows)
    if status := sheet.find("Status"):
        trials = sheet[status].among(["survey preview", "survey test", "spam"]).sum()
        notes += [f'"{status}" marks {trials} rows as previews, tests or spam. They are kept.'] * bool(trials)
    traits = other_columns(sheet, options, [*used, *choices, respondent, *(follow_up or FollowUp()).columns])
    answers = Column.stacked([sheet.codes(name) for name in choices])
    return Rows(
        source=sheet.name,
        layout=layout,
        lines=sheet.rows[person],
        respondent=ids.take(person),
        task=Column.of([one.task for one in questions]).take(question),
        alternative=alternative,
        picks=as_positions(answers, options).take(cell),
        columns=levels,
        attributes=tuple(levels),
        none=np.zeros(len(cell), dtype=bool),
        lost=lost,
        holdout=np.array([one.holdout for one in questions])[question],
        buys=buys,
        people=(replace(sheet, columns=traits), ids),
        notes=tuple(notes),
    )
