"""From a column of a file to an attribute and each row's level."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from .answers import NOT_SHOWN
from .columns import Column
from .errors import ConjointError, counted, listing, suggestion
from .labels import label_of, natural_order
from .sheet import plain_name
from .structure import STATUS_QUO, PriceTable
from .structured_levels import found_conditions, marked_status_quo, where_applicable
from .study import MOST_NUMERIC_LEVELS, Attribute, Study

Fail = Callable[..., NoReturn]
"""Refuses the file, given the problem and perhaps a row's index."""

_STRAY_GAPS = 0.025  # fewer empty cells than this share are mistakes, not a partial-profile design
_NUMBERED = re.compile(r"(?:att|attr|attribute|a|x|v)[ _]?(\d+)", re.IGNORECASE)
_CELL_ERROR = re.compile(r"#(DIV/0!|REF!|VALUE!|NAME\?|NUM!|N/A)|#{3,}")
_PRICE = re.compile(r"(price|cost)( ?[(\[].*[)\]]|[ _](in )?(usd|eur|gbp|[$€£]))?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Levels:
    """A study, the level indices (row, attribute), and what was decided on the way."""

    study: Study
    indices: np.ndarray
    notes: tuple[str, ...]


def attribute_name(column: str) -> str:
    """The name without the "Att 3 - " that Sawtooth puts before it."""
    return re.sub(r"^Att ?\d+ ?- ?(?=\S)", "", column, flags=re.IGNORECASE)


def match_columns(names: Sequence[str], columns: Sequence[str], fail: Fail) -> list[str]:
    """Each attribute's column: by name, or by number where columns are called "Att 1" and so on."""
    known: dict[str, str] = {}
    for spell in (lambda c: plain_name(attribute_name(c)), plain_name, attribute_name, str):
        known |= {spell(column): column for column in columns}
    found = [known.get(name) or known.get(plain_name(name) or name) for name in names]
    numbered = {int(match[1]): column for column in columns if (match := _NUMBERED.fullmatch(column))}
    if not any(found) and sorted(numbered) == list(range(1, len(names) + 1)):
        return [numbered[number] for number in sorted(numbered)]
    for name, column in zip(names, found, strict=True):
        if column is None:
            fail(f'there is no column for the attribute "{name}". {suggestion(name, columns)}')
    return [column for column in found if column]


def attribute_columns(study: Study, columns: Iterable[str]) -> tuple[str, ...]:
    """The attributes to look for. A file need not mark the status quo, which its levels give away."""
    marked = plain_name(STATUS_QUO.name) in (plain_name(attribute_name(column)) for column in columns)
    return study.names[: -1 if study.status_quo and not marked else None]


def read_levels(
    columns: Mapping[str, Column], fail: Fail, *, study: Study | None, coded: bool, price: str | None = None
) -> Levels:
    """Attributes from their columns, which are in the study's order if there is one.

    coded: whether the layout writes levels as numbers from 1, with 0 for an attribute that is not shown.
    """
    notes: list[str] = []
    if study is None:
        apart: dict[str, list[str]] = {name: [] for name in columns}  # keeps the notes in the columns' order
        with ThreadPoolExecutor(2) as pool:
            found = [
                *pool.map(lambda n: _found(attribute_name(n), columns[n], coded, fail, apart[n]), columns)
            ]
        notes += [note for own in apart.values() for note in own]
    else:
        pairs = list(zip(study.attributes, columns.values(), strict=False))
        # One column of 1, 2, 3 may be amounts with a mistake. A whole file of them is codes.
        coded = coded or (
            len(pairs) > 1
            and all(_are_codes(column, len(one.levels)) for one, column in pairs)
            and any(one.find(label) is None for one, column in pairs for label in column.labels)
        )
        found = _in_study(study, [column for _, column in pairs], coded, fail, notes)
    attributes, indices = [one for one, _ in found], np.array([own for _, own in found]).T.copy()
    try:
        if study is None:
            study = Study(
                attributes,
                price=(price and attribute_name(price)) or find_price(attributes, notes),
                only_with=found_conditions(attributes, indices),
            )
        elif price or tuple(attributes) != study.attributes:
            study = study.replace(attributes=attributes, price=price or study.price)
    except ConjointError as error:
        fail(str(error))
    return Levels(study, indices, (*notes, *study.structure()))


def gap_notes(
    read: Levels, columns: Iterable[Column], alternative: Column, product: np.ndarray, fail: Fail
) -> list[str]:
    """An empty level means "not shown" where that is the design, and is refused where it is a slip."""
    study, notes = read.study, []
    if study.status_quo:  # which has the levels that the study gives it
        product = product & (read.indices[:, -1] != 1)
    applies = study.applies(read.indices) if study.conditions else None
    for a, (name, column) in enumerate(zip(study.names, columns, strict=False)):
        gaps = (read.indices[:, a] == NOT_SHOWN) & product
        if applies is not None:
            gaps &= applies[:, a]
        if not (count := int(gaps.sum())):
            continue
        usually_shown = np.bincount(alternative.codes, product & ~gaps) > 0
        stray = gaps & usually_shown[alternative.codes] & ~column.among(["0"])
        if 0 < stray.sum() <= max(_STRAY_GAPS * product.sum(), 1):
            fail(f'"{name}" has no level here. Fill it in, or delete the task.', stray.argmax())
        notes.append(f'"{name}" is empty in {counted(count, "alternative")}, and counts there as not shown.')
    return notes


def _in_study(
    study: Study, columns: Sequence[Column], coded: bool, fail: Fail, notes: list[str]
) -> list[tuple[Attribute, np.ndarray]]:
    """Each of the study's attributes with its rows' levels. An attribute follows those that it depends on."""
    attributes, table = list(study.attributes), study.price_table
    levels = np.full((len(attributes), len(columns[0])), NOT_SHOWN, dtype=np.int32).T
    dependent = [a for a, _, _ in study.conditions]
    for a in [*(a for a in range(len(columns)) if a not in dependent), *dependent]:
        column = columns[a]
        if a in dependent:
            column = where_applicable(study, a, column, levels, fail)
        if table and a == table.price:
            prices = column
        else:
            attributes[a], levels[:, a] = _declared(attributes[a], column, coded, fail, notes)
    if table:
        levels[:, table.price] = _conditional(study, table, prices, levels, coded, fail, notes)
    if len(columns) < len(attributes):
        levels[:, -1] = marked_status_quo(study, levels, fail)
    return list(zip(attributes, levels.T, strict=True))


def _conditional(
    study: Study,
    table: PriceTable,
    column: Column,
    levels: np.ndarray,
    coded: bool,
    fail: Fail,
    notes: list[str],
) -> np.ndarray:
    """Each row's real price, from a column of real prices or of tiers."""
    price, levels = study.attributes[table.price], levels.copy()
    tiers = Attribute.of(price.name, price.tiers)
    real = not coded and all(price.find(label) is not None for label in column.labels)
    named = not coded and any(label.casefold() in map(str.casefold, price.tiers) for label in column.labels)
    numbered = _are_codes(column, len(tiers.levels))
    if (numbered and len(price.levels) > len(tiers.levels)) or (not real and (numbered or named)):
        levels[:, table.price] = _declared(tiers, column, coded, fail, [])[1]
        notes.append(f'"{price.name}" holds tiers, which were looked up in the conditional prices.')
        prices = table.at_tiers(levels)
        unknown = (prices < 0) & (levels[:, table.price] >= 0)
    else:
        prices = levels[:, table.price] = _declared(
            replace(price, continuous=False), column, coded, fail, []
        )[1]
        usual = study.indices(study.status_quo)[:-1]
        unknown = table.strays(levels) & (levels[:, :-1] != usual).any(axis=1)
    if unknown.any():
        row = int(unknown.argmax())
        kind = " with ".join(
            f'{study.names[a]} "{study.attributes[a].levels[levels[row, a]] if levels[row, a] >= 0 else ""}"'
            for a in table.by
        )
        fail(f'conditional_prices has no "{column[row]}" for {kind}. Correct the row, or the study.', row)
    return prices


def _are_codes(column: Column, most: float) -> bool:
    numbers = column.numbers
    return bool(((numbers >= 0) & (numbers <= most) & (numbers % 1 == 0)).all())


def _counts_from_one(values: Sequence[float] | None) -> bool:
    return values is not None and values[-1] == len(values) and list(values) == [*range(1, len(values) + 1)]


def find_price(attributes: Sequence[Attribute], notes: list[str]) -> str | None:
    called = sorted(
        (one for one in attributes if _PRICE.fullmatch(one.name)), key=lambda one: one.name.lower()
    )
    if not called:
        return None
    price = called[-1]  # "price" before "cost"
    if price.values is None or (len(attributes) > 1 and all(_counts_from_one(a.values) for a in attributes)):
        notes.append(f'"{price.name}" holds codes or words, not amounts. A study can give it amounts.')
        return None
    return price.name


def _found(
    name: str, column: Column, coded: bool, fail: Fail, notes: list[str]
) -> tuple[Attribute, np.ndarray]:
    """An attribute with the levels that the column holds."""
    values: tuple[float, ...] | None = None
    if coded and _are_codes(column, 2 * len(column.labels) + 2):
        codes = np.unique(column.numbers[column.numbers > 0])
        labels = list(map(label_of, codes))
        ranks = np.where(column.numbers > 0, np.searchsorted(codes, column.numbers), NOT_SHOWN)
    elif (numeric := column.numeric()) and _one_meaning_each(*numeric):
        column, amounts = numeric
        distinct, ranks = np.unique(_denoised(amounts), return_inverse=True)
        values = tuple(distinct.tolist())
        worded = [column.labels[index] for index in np.flatnonzero(np.isnan(column.numbers))]
        if any(re.search(r"[^-+\d., ]", label) for label in worded):
            labels = list(column.merged(ranks).labels)
        else:
            labels = _number_labels(distinct)
    else:
        _refuse_slips(name, column, fail)
        spellings, column = len(column.labels), column.unified()
        labels = natural_order(column.labels)
        ranks = pd.Index(labels).get_indexer(pd.Index(column.labels))
        if len(labels) < spellings:
            notes.append(f'Levels of "{name}" that differ only in letter case or spacing count as one.')
        if len(labels) > 1 and (rare := column.counts < np.median(column.counts) / 20).any():
            notes.append(
                f'"{name}" is very seldom {listing(column.labels[rare], joined_by="or")}: a misspelling?'
            )
    continuous = len(labels) > MOST_NUMERIC_LEVELS and values is not None and not _counts_from_one(values)
    if continuous:
        notes.append(f'"{name}" has {len(labels):,} different values, so it gets a slope.')
    try:
        attribute = Attribute(name, tuple(labels), values, continuous)
    except ConjointError as error:
        fail(f"{error} attributes=[...] names the columns to use.")
    return attribute, column.spread(ranks.astype(np.int32), np.int32(NOT_SHOWN))


def _refuse_slips(name: str, column: Column, fail: Fail) -> None:
    """A few words among numbers, or a spreadsheet's error, would otherwise turn amounts into categories."""
    words, counts = np.isnan(column.numbers), column.counts
    slips = np.array([bool(_CELL_ERROR.fullmatch(label)) for label in column.labels], dtype=bool)
    if (~words).sum() > 1 and counts[words].sum() < max(0.01 * counts.sum(), np.median(counts[~words]) / 4):
        slips |= words
    if slips.any():
        row = int(column.spread(slips, False).argmax())
        fail(
            f'"{name}" holds "{column[row]}", which looks like a slip. Correct it, or list it in a study.',
            row,
        )


def _one_meaning_each(column: Column, amounts: np.ndarray) -> bool:
    """Whether labels of equal amount say the same, as "$5" and "5.00" do, and "5" and "5+" do not."""
    if not np.isnan(column.numbers).any():
        return True
    words = [re.sub(r"[-\d\s.,$€£]|s\b", "", label.casefold()) for label in column.labels]
    return len(set(zip(amounts, words, strict=True))) == len(set(amounts))


def _number_labels(values: np.ndarray) -> list[str]:
    """`label_of` for each value, fast enough for a million prices."""
    labels = pa.array(values).cast(pa.string()).to_numpy(zero_copy_only=False)
    extreme = (np.abs(values) < 1e-3) | (np.abs(values) >= 1e9)  # where exponents are written differently
    labels[extreme] = list(map(label_of, values[extreme]))
    return list(labels.tolist())


def _denoised(amounts: np.ndarray) -> np.ndarray:
    """Without the noise of binary storage: 6.1000001 (single precision) and 0.30000000000000004 (double)."""
    size = np.floor(np.log10(np.abs(np.where(amounts == 0, 1, amounts))))
    for digits, noise in ((6, 2e-7), (14, 1.0)):
        scale = 10.0 ** np.clip(digits - 1 - size, 0, 22)
        rounded = np.round(amounts * scale) / scale
        if (np.abs(rounded - amounts) <= noise * np.abs(amounts)).all():
            break
    return rounded + 0.0  # and no negative zero


def _declared(
    attribute: Attribute, column: Column, coded: bool, fail: Fail, notes: list[str]
) -> tuple[Attribute, np.ndarray]:
    """The study's attribute, with the column matched to its levels by label, amount or code."""
    if attribute.continuous and (numeric := column.numeric()):
        column, amounts = numeric
        known, amounts = np.array(attribute.values), _denoised(amounts)
        if not np.isin(amounts, known).all():
            known = np.union1d(known, amounts)
            attribute = Attribute(attribute.name, tuple(map(label_of, known)), tuple(known.tolist()), True)
        order = np.argsort(known)
        ranks = order[np.searchsorted(known[order], amounts)]
        return attribute, column.spread(ranks.astype(np.int32), np.int32(NOT_SHOWN))
    found = [attribute.find(label) for label in column.labels]
    if None in found and attribute.values and (numeric := column.numeric()):
        column = numeric[0]
        by_amount = zip(column.labels, _denoised(numeric[1]), strict=True)
        found = [attribute.find(amount if attribute.find(t) is None else t) for t, amount in by_amount]
    if _are_codes(column, len(attribute.levels)) and (coded or set(found) == {None}):
        # Only a survey tool's 0 means "not shown". Elsewhere it suggests codes that count from 0.
        found = [int(code) - 1 if code or coded else None for code in column.numbers]
    if None in found:
        row = int(column.spread([level is None for level in found], False).argmax())
        fail(
            f'{attribute.name} has no level "{column[row]}". {suggestion(column[row], attribute.levels)}', row
        )
    if unseen := [label for level, label in enumerate(attribute.levels) if level not in set(found)]:
        notes.append(f'"{attribute.name}" is never shown at {listing(unseen, joined_by="or")}.')
    return attribute, column.spread(np.array(found, dtype=np.int32), np.int32(NOT_SHOWN))
