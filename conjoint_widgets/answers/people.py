"""Respondents with their traits and weights, from the answers file or joined from another."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..core.columns import BLANK, Column
from ..core.errors import counted, listing, suggestion
from ..core.levels import Fail
from ..core.respondents import Respondents
from ..core.sheet import Sheet, plain_name
from .account import Account
from .options import Options
from .personal import BOOKKEEPING, PERSONAL, is_bookkeeping, is_personal

APPLIED_WEIGHT = "applied_weight"
"""The column in which `Answers.to_frame` writes weights. Any other must be named, for it may be kilograms."""


def joined(ids: Column, sheet: Sheet, theirs: Column, account: Account) -> dict[str, Column]:
    """A table's columns for these respondents, matched by identifier."""
    mine, keys = ids.spread(ids.labels, ""), theirs.spread(theirs.labels, "")
    if not pd.Index(mine).isin(keys).all():
        mine, keys = ids.keys(), theirs.keys()
    index = pd.Index(keys)
    if index.has_duplicates:
        row = int(index.duplicated().argmax())
        sheet.fail(f"respondent {theirs[row]} has a second row. Keep one, or give each its own id.", row)
    rows = index.get_indexer(pd.Index(mine))
    if (rows < 0).all():
        sheet.fail(f'none of its respondents, such as "{theirs[0]}", is in the answers, such as "{ids[0]}".')
    if (rows < 0).any():
        missing = counted(int((rows < 0).sum()), "respondent")
        account.notes.append(f"{sheet.name} has no row for {missing}, whose traits are empty.")
    return {name: column.take(rows).only(rows >= 0) for name, column in sheet.columns.items()}


def wanted(name: str, options: Options) -> bool:
    return plain_name(name) in {
        plain_name(asked) for asked in (*options.keep, options.weight or APPLIED_WEIGHT)
    }


def readable(
    columns: Mapping[str, Column], person: np.ndarray, options: Options, account: Account
) -> pd.DataFrame:
    """The columns that are neither personal nor bookkeeping, or that were asked for."""
    kept = {}
    for name, column in columns.items():
        if not wanted(name, options) and is_bookkeeping(name):
            account.leave_out_column(name, BOOKKEEPING)
        elif not wanted(name, options) and is_personal(name, column, person):
            account.leave_out_column(name, PERSONAL)
        elif not len(column.labels):
            account.leave_out_column(name, "it is empty")
        else:
            kept[name] = column.unified().series()
    return pd.DataFrame(kept, index=pd.RangeIndex(len(person)))


def respondents(
    ids: np.ndarray, columns: dict[str, Column], options: Options, account: Account, fail: Fail
) -> Respondents:
    """People with these columns as traits, apart from the one that holds their weights."""
    by_name = {plain_name(name): name for name in columns}
    name = by_name.get(plain_name(options.weight or APPLIED_WEIGHT))
    weights = np.ones(len(ids))
    if options.weight and name is None:
        fail(
            f'there is no column "{options.weight}" with one weight for each respondent. '
            + suggestion(options.weight, list(columns))
        )
    if name is not None:
        column = columns.pop(name)
        weights = _weights(column)
        if not (weights >= 0).all() or not weights.any():
            who = int((weights >= 0).argmin())
            fail(
                f'respondent {ids[who]} has the weight "{column[who]}" in "{name}".'
                " Give everyone a weight of 0 or more, and someone more than 0."
            )
        account.notes.append(f'Respondents are weighted by "{name}".')
    elif "weight" in by_name:
        account.notes.append(f'"{by_name["weight"]}" is read as a trait: respondents are not weighted by it.')
    traits = readable(columns, np.arange(len(ids)), options, account)
    if len(traits.columns):
        account.notes.append(f"Traits of respondents: {listing(traits.columns, at_most=8)}.")
    return Respondents(ids, traits, weights)


def _weights(column: Column) -> np.ndarray:
    """Weights are near 1, so "1,250" has a decimal comma."""
    pointed = Column(np.array([BLANK]), np.array([t.replace(",", ".") for t in column.labels], dtype=object))
    return column.spread(pointed.numbers, np.nan)
