"""Part-worths that another program estimated."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.coding import Coding
from ..core.errors import ConjointError, check_count, listing
from ..core.labels import label_of
from ..core.limits import check_limit
from ..core.respondents import Respondents
from ..core.sheet import Sheet, plain_name
from ..core.study import NONE, Study
from ..core.tables import Source, read_sheet
from ..core.utilities import Utilities, known_utilities

_RESAMPLES = 400
_IDENTIFIERS = ("respondent", "respondentid", "id")
_CAVEAT = (
    "These part-worths were estimated elsewhere. Intervals allow for the sampling of respondents, but not for"
    " the uncertainty in each one's part-worths."
)

Keys = dict[str, tuple[str, str]]
"""Each part-worth column's attribute and level."""


def read_part_worths(
    source: Source,
    *,
    study: Study | None = None,
    price: str | None = None,
    weight: str | Sequence[float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
) -> Utilities:
    """Raw part-worths, a row per respondent, as utilities that every summary and the simulator take.

    Columns are (attribute, level) pairs as in `fit.part_worths`, two header rows, or "Brand: A". With a
    study, they may also be bare level names. Of the other columns, one called respondent or id, or
    else a leading one, identifies the respondent and the rest are traits.
    weight: a column's name, or a number for each row.
    """
    check_count("seed", seed, least=0)
    table, keys = _keyed(source, study, sheet, encoding)
    check_limit("respondents", len(table), f"Split {table.name}.")
    worths = {key: _numbers(table, column) for column, key in keys.items()}
    if len(worths) < len(keys):
        twice = next(key for key in worths if list(keys.values()).count(key) > 1)
        table.fail(f'two columns hold {twice[0]} "{twice[1]}". Delete one.')
    none = worths.pop((NONE, NONE), None)
    try:
        study = study or _study(list(worths))
        study = study.replace(price=price or study.price, none=none is not None and (study.none or True))
        by_index = {
            (study.position(name), study[name].index(level)): x for (name, level), x in worths.items()
        }
    except ConjointError as error:
        table.fail(str(error))
    coding = Coding.of(study)
    blocks = []
    for index, attribute in enumerate(study.attributes):
        if missing := [level for at, level in enumerate(attribute.levels) if (index, at) not in by_index]:
            table.fail(
                f"{attribute.name} has no column for {listing(missing)}. Add it, with 0 for a base level."
            )
        blocks.append(np.column_stack([by_index[index, at] for at in range(len(attribute.levels))]))
    if np.allclose(sum(np.ptp(block, axis=1) for block in blocks), 100 * len(blocks), rtol=0.01):
        table.fail("these are zero-centred diffs, whose scale gives wrong shares. Export the raw utilities.")
    columns = [
        (block - block.mean(axis=1, keepdims=True)) @ np.linalg.pinv(effect.table).T
        for block, effect in zip(blocks, coding.effects, strict=True)
    ]
    if none is not None:
        columns.append((none - sum(block.mean(axis=1) for block in blocks))[:, None])
    people, unit = _respondents(table, keys, weight)
    utilities = known_utilities(coding, np.hstack(columns), people)
    if unit == "segment" or len(people) == 1:  # rows that are not a sample of people
        note = "These part-worths were estimated elsewhere, so they come without intervals."
        return replace(utilities, units=utilities.units.rename(unit), caveats=(note,))
    return replace(
        utilities,
        draws=np.broadcast_to(utilities.coefficients, (_RESAMPLES, *utilities.coefficients.shape)),
        weight_draws=np.random.default_rng(seed).exponential(size=(_RESAMPLES, len(people))),
        caveats=(_CAVEAT,),
    )


def _keyed(
    source: Source, study: Study | None, sheet: str | None, encoding: str | None
) -> tuple[Sheet, Keys]:
    """The table, and which of its columns hold part-worths."""
    if isinstance(source, pd.DataFrame) and isinstance(source.columns, pd.MultiIndex):
        pairs = [(label_of(key[0]), label_of(key[-1])) for key in source.columns]
        titles = [f"{name}: {level}" if level else name for name, level in pairs]
        table = read_sheet(pd.DataFrame(source).set_axis(titles, axis=1))
        return table, _paired(table, [("", "")] * (len(table.columns) - len(pairs)) + pairs)
    table = read_sheet(source, sheet=sheet, encoding=encoding)
    header = list(table.header)
    corner = plain_name(header[0])
    keys = _bare(table, study) or _paired(table, [_split(title, study) for title in header])
    if not keys.keys() - {table.find(NONE)}:
        # Each attribute's name repeats in the header, above a row of levels.
        below = zip(header, table.columns.values(), strict=True)
        keys = _paired(table, [(name, cells[0] if header.count(name) > 1 else "") for name, cells in below])
        if len(table) < 2 or corner == "level" or not keys.keys() - {table.find(NONE)}:
            table.fail(
                'no column is named like "Brand: A". Name them so, or pass the study whose levels they name.'
            )
        table = table.take(np.arange(1, len(table)))
    if corner in ("attribute", "level") and len(table) > 1 and not any(table.columns[key][0] for key in keys):
        # pandas gives the name of its index a row of its own.
        (_, first), *rest = table.columns.items()
        table = replace(table, columns=dict([(first[0], first), *rest])).take(np.arange(1, len(table)))
    return table, keys


def _split(title: str, study: Study | None) -> tuple[str, str]:
    for name in sorted(study.names if study else (), key=len, reverse=True):
        if title.casefold().startswith(f"{name.casefold()}:"):
            return name, title[len(name) + 1 :].strip()
    name, _, level = title.partition(":")
    return name.strip(), level.strip()


def _paired(table: Sheet, pairs: Sequence[tuple[str, str]]) -> Keys:
    return {
        column: (NONE, NONE) if plain_name(name) == "none" else (name, level)
        for column, (name, level) in zip(table.columns, pairs, strict=True)
        if (name and level) or plain_name(name) == "none"
    }


def _bare(table: Sheet, study: Study | None) -> Keys:
    """Columns named by level alone, with each attribute's side by side. Empty if they are not."""
    free = list(zip(table.columns, table.header, strict=True))
    keys: Keys = {}
    for attribute in study.attributes if study else ():
        count, found = len(attribute.levels), [attribute.find(title) for _, title in free]
        starts = [at for at in range(len(free)) if set(found[at : at + count]) == set(range(count))]
        if not starts:
            return {}
        keys |= {column: (attribute.name, title) for column, title in free[starts[0] : starts[0] + count]}
        del free[starts[0] : starts[0] + count]
    return keys and keys | {column: (NONE, NONE) for column, title in free if plain_name(title) == "none"}


def _study(keys: Sequence[tuple[str, str]]) -> Study:
    levels: dict[str, list[str]] = {}
    for name, level in keys:
        levels.setdefault(name, []).append(level)
    study = Study(levels)
    prices = [one.name for one in study.attributes if one.values and one.name.casefold() in ("price", "cost")]
    return study.replace(price=max(prices, key=str.casefold, default=None))


def _numbers(table: Sheet, name: str) -> np.ndarray:
    column = table.columns[name]
    numbers = column.spread(column.numbers, np.nan)
    if np.isnan(numbers).any():
        row = int(np.isnan(numbers).argmax())
        held = f'holds "{column[row]}"' if column[row] else "is empty"
        table.fail(f'"{name}" {held}. It must be a number, with a point for decimals.', row)
    return numbers


def _respondents(table: Sheet, keys: Keys, weight: Any) -> tuple[Respondents, str]:
    """The rows as people, and whether the table calls them respondents or segments."""
    others = [name for name in table.columns if name not in keys]
    first = table.without(keys).find(*_IDENTIFIERS) or next(iter(table.columns))
    if weight is None:
        weight = table.find("weight")
    if isinstance(weight, str):
        others = [name for name in others if name != table.named(weight)]
        weights = _numbers(table, table.named(weight))
    else:
        weights = (
            np.ones(len(table))
            if weight is None
            else np.asarray(pd.to_numeric(weight, errors="coerce"), float)
        )
    if (
        weights.shape != (len(table),)
        or not np.isfinite(weights).all()
        or weights.min() < 0
        or not weights.any()
    ):
        table.fail("weights must be numbers of zero or more, one for each row, and not all zero.")
    ids = np.arange(1, len(table) + 1)
    if first in others and len(table.columns[first].labels) == len(table):
        others.remove(first)
        ranks, known = table.columns[first].ranked()
        ids = known[ranks]
    elif first in others and plain_name(first) in _IDENTIFIERS:
        repeated = int(pd.Series(table.complete(first).codes).duplicated().argmax())
        table.fail(f'"{first}" repeats an earlier row. Give each respondent one row.', repeated)
    unit = "segment" if plain_name(first) == "segment" and first not in others else "respondent"
    if unit == "segment" and weight is None and len(table) > 1:
        table.fail("its rows are segments, so their sizes are needed. Pass them as weight=[...].")
    traits = pd.DataFrame({name: table.columns[name].series() for name in others}, index=range(len(table)))
    return Respondents(ids, traits, weights), unit
