"""Which rows are None, and which columns are attributes, traits of respondents or context of tasks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.columns import NO_VALUE, Column
from ..core.errors import listing
from ..core.levels import match_columns
from ..core.sheet import plain_name
from .account import Account
from .personal import BOOKKEEPING, PERSONAL, is_bookkeeping, is_personal
from .picks import NONE_WORDS, positions
from .rows import Groups, Rows

ALTERNATIVE = "alternative"
"""The attribute that gives named alternatives their constants."""

_MOST_NAMED = 50  # more names than this are identifiers of profiles
_EMPTY = ("0", "0.0", "none", *(gap.casefold() for gap in NO_VALUE))


@dataclass(frozen=True, eq=False)
class Roles:
    """Attributes have a cell per row, empty for None; context has one per task, and traits per respondent."""

    attributes: dict[str, Column]
    context: dict[str, Column]
    traits: dict[str, Column]


def declared_columns(rows: Rows, names: Sequence[str] | None) -> list[str] | None:
    """The attributes' columns, if the user, the study or the layout has named them."""
    if names is None:
        return None if rows.attributes is None else list(rows.attributes)
    return match_columns(names, [*rows.columns, *({ALTERNATIVE} - set(rows.columns))], rows.fail)


def none_rows(rows: Rows, tasks: Groups, declared: Sequence[str] | None) -> np.ndarray:
    """Rows flagged as None, called None, or with nothing in any attribute."""
    if rows.none is not None:
        return rows.none
    called = rows.alternative.spread([bool(NONE_WORDS.fullmatch(t)) for t in rows.alternative.labels], False)
    if called.any():
        return called
    bare, blank, zero_elsewhere = np.ones(len(called), dtype=bool), np.ones(len(called), dtype=bool), []
    for name, column in rows.columns.items():
        if (name in declared) if declared is not None else _could_be_attribute(name, column, tasks):
            blank &= ~column.filled
            empty = column.spread(_is_empty(column), True)
            bare &= empty
            zero_elsewhere.append(empty)
            if not bare.any():
                return bare
    if not zero_elsewhere or (_is_named(rows.alternative) and blank.any()):
        return np.zeros_like(bare)  # "stay at home" has its own constant
    # Zeros mean None only if some attribute is never zero in a product.
    apart = len(zero_elsewhere) > 1 and any((empty == bare).all() for empty in zero_elsewhere)
    return bare if rows.coded or apart else blank


def _is_empty(column: Column) -> np.ndarray:
    empty = column.numbers == 0
    for index in np.flatnonzero(np.isnan(column.numbers)):
        empty[index] = column.labels[index].casefold() in _EMPTY
    return empty


def _could_be_attribute(name: str, column: Column, tasks: Groups) -> bool:
    if _is_bookkeeping(name, column):
        return False
    return tasks.varies(column.codes, column.filled) and not is_personal(
        name, column, tasks.of_row, varies_in_tasks=True
    )


def _is_bookkeeping(name: str, column: Column) -> bool:
    """A product can have an "image" or a "row", so file names or running numbers must bear that out."""
    ordinary = name.isalpha() and not name.casefold().endswith("id") and len(column.labels) <= _MOST_NAMED
    files = any(re.search(r"\.(png|jpe?g|gif|svg|webp)$", label.casefold()) for label in column.labels[:20])
    return (is_bookkeeping(name) and (files or not ordinary)) or _counts_rows(column)


def _counts_rows(column: Column) -> bool:
    distinct = len(column.labels)
    return (
        distinct == len(column) > 50
        and bool((column.numbers % 1 == 0).all())
        and np.ptp(column.numbers) < 1.5 * distinct
    )


def _is_named(alternative: Column) -> bool:
    """Whether alternatives are "car" and "bus", and not "1" and "2" or "A" and "B"."""
    labels = list(alternative.labels)
    if not 1 < len(labels) <= _MOST_NAMED or not np.isnan(alternative.numbers).any():
        return False
    if all(re.fullmatch("left|middle|cent(re|er)|right|first|second|third", t.lower()) for t in labels):
        return False
    return positions(labels) is None


def assign_roles(
    rows: Rows,
    tasks: Groups,
    people: Groups,
    product: np.ndarray,
    chosen: np.ndarray,
    *,
    declared: Sequence[str] | None,
    constants: bool,
    account: Account,
) -> Roles:
    """Sort the columns by where they vary. `constants` allows an attribute for named alternatives."""
    roles = Roles({}, {}, {})
    alternative = rows.alternative.only(product)
    for name in declared or ():
        column = roles.attributes[name] = rows.columns.get(name, alternative).only(product)
        if not tasks.varies(column.codes, product):
            rows.fail(
                f'the attribute "{name}" never varies within a task, so choices say nothing about it.'
                " Remove it from the attributes. If it describes respondents, it is read as a trait."
            )
    for name, column in rows.columns.items():
        if name in roles.attributes:
            continue
        filled, spelt, column = column.filled & product, column, column.unified()
        varies = tasks.varies(column.codes, product)
        if varies and not tasks.varies(column.codes, filled):
            # Gaps alone make an attribute only if some alternatives have it, task after task.
            varies = name != "seconds" and people.count(filled).max() > 1
            varies &= len(column.labels) == 1 or people.varies(column.codes, filled)
        if not varies and people.varies(column.codes, filled):
            roles.context[name] = tasks.cells(column.only(product))
        elif not varies:
            roles.traits[name] = people.cells(column.only(product))
        elif reason := _no_attribute(name, column := column.only(product), people, product, chosen, declared):
            account.leave_out_column(name, reason)
        elif len(column.labels) == 1:
            account.notes.append(f'An empty cell of "{name}" is read as a level of its own, "(empty)".')
            labels = np.append(column.labels, "(empty)")
            roles.attributes[name] = Column(np.where(product & ~filled, 1, column.codes), labels)
        elif (row := _slip_in_trait(column, tasks, people, filled)) is not None:
            before = column[np.flatnonzero(filled[:row])[-1]]
            rows.fail(
                f'"{name}" changes from "{before}" to "{column[row]}" within a respondent, though it hardly'
                " ever does elsewhere. Correct it or, if it describes products, list it in attributes=[...].",
                row,
            )
        else:
            roles.attributes[name] = spelt.only(product)
    if constants and _is_named(alternative) and ALTERNATIVE not in map(plain_name, roles.attributes):
        twins = [name for name, column in roles.attributes.items() if _same_split(column, alternative)]
        if not twins:
            account.notes.append(
                f"The alternatives {listing(sorted(alternative.labels))} each get a constant."
            )
            roles = Roles({ALTERNATIVE: alternative, **roles.attributes}, roles.context, roles.traits)
    if not roles.attributes:
        rows.fail("no column varies within a task, so there are no attributes. Add a column for each.")
    return roles


def _no_attribute(
    name: str,
    column: Column,
    people: Groups,
    product: np.ndarray,
    chosen: np.ndarray,
    declared: Sequence[str] | None,
) -> str | None:
    """Why a column that varies within tasks is still not an attribute."""
    if _is_bookkeeping(name, column):
        return BOOKKEEPING
    if is_personal(name, column, people.of_row, varies_in_tasks=True):
        return PERSONAL
    if declared is not None:
        return "it is not among the attributes named"
    if len(np.unique(column.codes[:2000][(product[:2000] & ~chosen[:2000])])) > 1:
        return None
    passed_over = column.codes[product & ~chosen]
    if (
        len(passed_over) > 50
        and np.ptp(passed_over) == 0
        and not (column.codes[chosen] == passed_over[0]).any()
    ):
        return "it only repeats the choice"
    if len(passed_over) > 50 and (passed_over < 0).all():
        return "it is filled in only for what was chosen"
    return None


def _slip_in_trait(column: Column, tasks: Groups, people: Groups, filled: np.ndarray) -> int | None:
    """A row whose mistyped trait would otherwise turn the whole column into an attribute."""
    most = 2 + len(people.starts) // 50  # a slip makes two changes
    if len(tasks.starts) < 10 * most or len(people.differs(column.codes, filled[: 100 * most])) > most:
        return None
    changes = people.differs(column.codes, filled)
    return int(changes[0]) if 0 < len(changes) <= most else None


def _same_split(one: Column, other: Column) -> bool:
    if len(one.labels) != len(other.labels):
        return False
    partner = np.zeros(len(other.labels) + 1, dtype=one.codes.dtype)
    partner[other.codes] = one.codes
    return bool((partner[other.codes] == one.codes).all())
