"""A column of a user's table, held as its distinct texts and an index per row.

Whatever depends on the text is worked out once per distinct text, so a million rows cost little more
than their parsing.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .labels import amounts_of, folded, natural_order
from .limits import LIMITS

BLANK = -1

NO_VALUE = ("NA", "N/A", "#N/A", "#NULL!", "NULL", "NaN", "nan", "n/a", "null", ".", "-")
"""How programs write a gap among numbers. Among texts these are levels like any other."""

GROUPED = "-?[1-9][0-9]{0,2}(?:[., \u00a0\u202f'’][0-9]{3})+(?:[.,][0-9]+)?"
"""A number with marks between its thousands."""

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?$"


@dataclass(frozen=True, eq=False)
class Column:
    """labels: distinct texts, without stray spaces. codes: each row's index into them, or BLANK."""

    codes: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, cells: Any) -> Column:
        """From cells of any type. 3, 3.0 and " 3" all become "3"."""
        codes, distinct = pd.factorize(cells if hasattr(cells, "dtype") else np.array(cells, dtype=object))
        texts = [
            str(int(c)) if isinstance(c, float) and c.is_integer() else str(c) for c in distinct.tolist()
        ]
        return cls.tidied(codes, pa.array(texts, pa.string()))

    @classmethod
    def tidied(cls, codes: np.ndarray, texts: pa.Array) -> Column:
        """From distinct texts as they were typed."""
        tidy = pc.utf8_trim_whitespace(texts)
        if pc.any(pc.starts_with(tidy, "'")).as_py():  # the guard that keeps text from running as a formula
            tidy = pc.replace_substring_regex(tidy, r"^'([-+=@])", r"\1")
        column = cls(codes.astype(np.int32, copy=False), tidy.to_numpy(zero_copy_only=False))
        if not tidy.equals(texts):
            return column.renamed(column.labels)
        empty = pc.index(tidy, "").as_py()
        if empty < 0:
            return column
        shifted = np.insert(np.arange(len(tidy) - 1, dtype=np.int32), empty, BLANK)
        return cls(column.spread(shifted, np.int32(BLANK)), np.delete(column.labels, empty))

    @classmethod
    def stacked(cls, columns: Sequence[Column]) -> Column:
        """One column after another."""
        offsets = np.cumsum([0, *(len(column.labels) for column in columns)])
        codes = [np.where(c.filled, c.codes + at, BLANK) for c, at in zip(columns, offsets, strict=False)]
        labels = np.concatenate([column.labels for column in columns])
        return cls(np.concatenate(codes), labels).renamed(labels)

    @classmethod
    def blank(cls, rows: int) -> Column:
        return cls(np.full(rows, BLANK, dtype=np.int32), np.array([], dtype=object))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int | np.integer) -> str:
        return "" if self.codes[row] == BLANK else self.labels[self.codes[row]]

    @property
    def filled(self) -> np.ndarray:
        return self.codes != BLANK

    def spread(self, per_label: Any, blank: Any) -> np.ndarray:
        """A value for each row, from a value for each label and one for empty cells."""
        return np.append(per_label if len(per_label) else np.array([blank])[:0], blank).take(self.codes)

    def among(self, words: Iterable[str]) -> np.ndarray:
        """Which rows hold one of these lower-case words, in any letter case."""
        wanted = set(words)
        return self.spread([label.casefold() in wanted for label in self.labels], False)

    def take(self, rows: np.ndarray) -> Column:
        """These rows, by index or mask, with only the labels that they use."""
        return Column(self.codes[rows], self.labels)._compact()

    def reordered(self, order: np.ndarray) -> Column:
        """As `take`, for an order that holds every row."""
        return Column(self.codes.take(order), self.labels)

    def only(self, keep: np.ndarray) -> Column:
        """The same rows, emptied unless marked True."""
        if not (self.filled & ~keep).any():
            return self._compact()
        return Column(np.where(keep, self.codes, BLANK), self.labels)._compact()

    def renamed(self, labels: Any) -> Column:
        """With a new text for each label. Equal texts merge, and "" empties the cell."""
        texts = np.array(labels, dtype=object)
        codes, distinct = pd.factorize(np.where(texts == "", np.array(None), texts))
        return Column(self.spread(codes.astype(np.int32), np.int32(BLANK)), distinct)

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each label's number if it is written as a program writes one, otherwise NaN."""
        texts = pa.array(self.labels, pa.string())
        plain = pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, None)
        return plain.cast(pa.float64()).to_numpy(zero_copy_only=False)

    @cached_property
    def whole(self) -> Column:
        """With 4.0 and 4.00E+00 as 4, for identifiers and codes that passed through a spreadsheet."""
        written = pc.match_substring_regex(pa.array(self.labels, pa.string()), r"^-?\d+\.(00?|\d*[eE].*)$")
        pointed = np.flatnonzero(written.to_numpy(zero_copy_only=False))
        pointed = pointed[self.numbers[pointed] % 1 == 0] if len(pointed) else pointed
        if not len(pointed):
            return self
        labels = self.labels.copy()
        labels[pointed] = [f"{number:.0f}" for number in self.numbers[pointed]]
        return self.renamed(labels)

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each label occurs."""
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    def merged(self, groups: np.ndarray) -> Column:
        """With each group of labels, numbered from 0, spelt in its most frequent way and in that order."""
        usual = {
            group: label for group, _, label in sorted(zip(groups, self.counts, self.labels, strict=True))
        }
        return Column(
            self.spread(groups.astype(np.int32), np.int32(BLANK)), np.array([*usual.values()], object)
        )

    def unified(self) -> Column:
        """With one spelling for texts that differ only in letter case, spacing or a final full stop."""
        if (
            len(self.labels) > LIMITS["levels of one attribute"]
        ):  # amounts or identifiers, of which there may be millions
            return self
        keys = [folded(label).rstrip(".") for label in self.labels]
        if len(set(keys)) == len(keys):
            return self
        return self.merged(np.unique(np.array(keys, dtype=object), return_inverse=True)[1])

    def numeric(self) -> tuple[Column, np.ndarray] | None:
        """The column without marks for gaps, and each label's amount, if all its labels are amounts."""
        words = np.flatnonzero(np.isnan(self.numbers))
        gaps = [index for index in words if self.labels[index] in NO_VALUE]
        kept = np.delete(np.arange(len(self.labels)), gaps)
        column = self.only(~np.isin(self.codes, gaps)) if gaps else self
        # 1.299 may be more than a thousand, unless some other label shows that the point is a decimal one.
        clear = any(re.search(r"\.(?!\d{3}$)|\d{4}", label) for label in column.labels[:200])
        if len(gaps) == len(words) and clear:
            return column, self.numbers[kept]
        amounts = amounts_of(column.labels)
        return None if amounts is None else (column, np.array(amounts))

    @cached_property
    def identifiers(self) -> np.ndarray:
        """The labels, as integers if all are written as such."""
        whole = pc.match_substring_regex(pa.array(self.labels, pa.string()), r"^(0|-?[1-9]\d{0,14})$")
        return self.numbers.astype(np.int64) if pc.all(whole, min_count=0).as_py() else self.labels

    def in_order(self) -> Column:
        """With its labels in natural order, so that a row's code is its rank."""
        if self.identifiers.dtype == object:
            order = pd.Index(self.labels).get_indexer(pd.Index(natural_order(self.labels)))
        else:
            order = np.argsort(self.identifiers)
        if (order[1:] > order[:-1]).all():
            return self
        return Column(self.spread(np.argsort(order).astype(np.int32), np.int32(BLANK)), self.labels[order])

    def ranked(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's rank, and the identifiers in that order."""
        ordered = self.in_order()
        return ordered.codes, ordered.identifiers

    def keys(self) -> np.ndarray:
        """Each row's text for joining two files, in which 7, 7.0 and 007 agree, and so do letter cases."""
        exact = np.abs(self.numbers) < 1e15
        keys = [
            f"{number:.15g}" if short else label.casefold()
            for label, number, short in zip(self.labels, self.numbers, exact, strict=True)
        ]
        return self.spread(np.array(keys, dtype=object), "")

    def series(self) -> pd.Series:
        """Numbers if every cell is a bare number, and text otherwise."""
        words = self.labels[np.isnan(self.numbers)]
        gaps = np.isin(words, NO_VALUE)
        if gaps.all() and not 0 < len(gaps) == len(self.labels):
            numbers = self.spread(self.numbers, np.nan)
        elif all(re.fullmatch(GROUPED, word) for word in words[~gaps]) and (numeric := self.numeric()):
            numbers = numeric[0].spread(numeric[1], np.nan)
        else:
            return pd.Series(self.spread(self.labels, None))
        whole = (np.abs(numbers) < 1e15).all() and (numbers % 1 == 0).all()
        return pd.Series(numbers.astype(np.int64) if whole else numbers)

    def _compact(self) -> Column:
        if len(self.labels) < 100 and len(np.unique(np.append(self.codes[:2000], BLANK))) > len(self.labels):
            return self  # the first rows already use every label
        used = np.zeros(len(self.labels) + 1, dtype=bool)
        used[self.codes] = True
        if used[:-1].all():
            return self
        ranks = np.cumsum(used[:-1], dtype=np.int32) - 1
        return Column(self.spread(ranks, np.int32(BLANK)), self.labels[used[:-1]])


def numbered_within(keys: np.ndarray) -> np.ndarray:
    """1 for each key's first row, 2 for its second, and so on."""
    return pd.Series(keys).groupby(keys).cumcount().to_numpy() + 1
