"""Alternative-specific attributes and a status quo, as a file's rows show them."""

from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np

from .answers import NOT_SHOWN
from .columns import Column
from .study import Attribute, Study


def found_conditions(attributes: Sequence[Attribute], levels: np.ndarray) -> dict[str, dict[str, list[str]]]:
    """`only_with` for the attributes whose gaps follow exactly from the level of another."""
    gaps = levels == NOT_SHOWN
    if (gaps == gaps[:, :1]).all():
        return {}
    product = ~gaps.all(axis=1)  # None has no level at all
    levels, gaps, found = levels[product], gaps[product], {}
    parents = [a for a, one in enumerate(attributes) if not one.continuous]
    parents.sort(key=lambda a: (gaps[:, a].sum(), len(attributes[a].levels)))
    for a in np.flatnonzero(gaps.any(axis=0)).tolist():
        for parent in parents:
            labels = attributes[parent].levels
            shown, hidden = (
                np.bincount(levels[:, parent] + 1, marks, len(labels) + 1) > 0
                for marks in (~gaps[:, a], gaps[:, a])
            )
            if hidden[1:].any() and not shown[0] and not (shown & hidden).any():
                found[attributes[a].name] = {
                    attributes[parent].name: [labels[at] for at in np.flatnonzero(shown[1:])]
                }
                break
    return found


def where_applicable(
    study: Study, attribute: int, column: Column, levels: np.ndarray, fail: Callable[..., NoReturn]
) -> Column:
    """The column without the fillers, such as "n/a" or 0, in rows whose product lacks the attribute."""
    applies, own = study.applies(levels)[:, attribute], study.attributes[attribute]
    is_level = [
        own.find(label) is not None and label.casefold() not in ("0", "none") for label in column.labels
    ]
    if (misplaced := column.spread(is_level, False) & ~applies).any():
        row = int(misplaced.argmax())
        fail(
            f'{study.condition(attribute)}, but here is "{column[row]}". Empty it, or change only_with.',
            row,
        )
    return column.only(applies)


def marked_status_quo(study: Study, levels: np.ndarray, fail: Callable[..., NoReturn]) -> np.ndarray:
    """The level of "Status quo" for rows whose other levels are known."""
    same = (levels[:, :-1] == study.indices(study.status_quo)[:-1]).all(axis=1)
    if not same.any():
        fail(
            f"no row has just the levels of the status quo, {study.labels(study.status_quo[:-1])}."
            ' Correct status_quo, or add a column "Status quo" with Yes or No.'
        )
    return np.where((levels[:, :-1] == NOT_SHOWN).all(axis=1), NOT_SHOWN, same)
