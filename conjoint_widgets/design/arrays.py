"""Orthogonal and nearly orthogonal arrays, with a study's rules or without."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from math import lcm, prod

import numpy as np

from ..algorithms.design_arrays import a2, best_column, coincidences, even_column, j2, j2_bounds, pair_counts
from ..algorithms.design_fields import field_array
from ..algorithms.design_rules import random_state
from ..algorithms.threads import in_parallel
from ..core.errors import ConjointError, check_count
from ..core.limits import LIMITS
from ..core.study import Combination
from .model import check_amount
lazy from ..algorithms.design_solver import candidate_columns

MOST_RUNS = 1_024
_TRIES = 100  # random starts for each column, as Xu recommends
_FINALISTS = 4  # the arrays that are improved further


@dataclass(frozen=True)
class ArrayQuality:
    """How near an array is to orthogonal. It is orthogonal if `j2` equals `j2_bound`, and `a2` is then 0.

    orthogonal_columns: how many of the first columns form an orthogonal array.
    orthogonal_multiple, balanced_multiple: the runs must be a multiple of these for each property.
    """

    j2: int
    j2_bound: float
    a2: float
    balanced: bool
    orthogonal_columns: int
    unique_rows: int
    orthogonal_multiple: int
    balanced_multiple: int


def judge_array(array: np.ndarray, levels: Sequence[int] | None = None) -> ArrayQuality:
    """How near to orthogonal is an array (run, column) of levels counted from 0? J2 has natural weights."""
    array = np.asarray(array)
    if array.ndim != 2 or not array.size or array.dtype.kind not in "iu" or array.min() < 0:
        raise ConjointError("An array needs rows of whole numbers from 0, with a column for each attribute.")
    array = array.astype(np.int64)
    counts = (array.max(axis=0) + 1).tolist() if levels is None else list(levels)
    if len(counts) != array.shape[1] or (array >= counts).any():
        raise ConjointError(
            "levels must give each column's number of levels, which is above all its entries."
        )
    check_count("runs", len(array), most=MOST_RUNS)
    even = [not np.ptp(np.bincount(column, minlength=n)) for column, n in zip(array.T, counts, strict=True)]
    orthogonal = [
        even[k] and not any(np.ptp(pair_counts(array, counts, earlier, k)) for earlier in range(k))
        for k in range(len(counts))
    ]
    return ArrayQuality(
        j2=j2(coincidences(array, counts)),
        j2_bound=float(j2_bounds(len(array), counts, counts)[-1]),
        a2=a2(array, counts),
        balanced=all(even),
        orthogonal_columns=[*orthogonal, False].index(False),
        unique_rows=len(np.unique(array, axis=0)),
        orthogonal_multiple=lcm(*counts, *(x * y for x, y in combinations(counts, 2))),
        balanced_multiple=lcm(*counts),
    )


def orthogonal_array(levels: Sequence[int], *, runs: int, effort: float = 1.0, seed: int = 0) -> np.ndarray:
    """An integer array (run, attribute) whose columns are as balanced and orthogonal as could be found.

    levels: each attribute's number of levels. effort: multiplies the length of the search.
    """
    if not isinstance(levels, Sequence | np.ndarray) or not 0 < len(levels) <= LIMITS["attributes"]:
        raise ConjointError("Give the number of levels of 1 to 100 attributes, as in [3, 3, 2].")
    for count in levels:
        check_count("A number of levels", count, least=2, most=LIMITS["levels of one attribute"])
    check_count("runs", runs, least=max(levels), most=MOST_RUNS)
    check_count("seed", seed, least=0)
    check_amount("effort", effort, least=0.01, most=1000)
    search = ArraySearch(tuple(map(int, levels)), int(runs))
    return search.best(effort, [seed]).astype(np.int64)


@dataclass(frozen=True, eq=False)
class ArraySearch:
    """Xu's column-by-column search. The `included` products (product, attribute) take the first rows."""

    counts: tuple[int, ...]
    runs: int
    bans: Sequence[Combination] = ()
    included: np.ndarray = field(default_factory=lambda: np.zeros((0, LIMITS["attributes"]), dtype=np.int32))

    def best(self, effort: float, seed: Sequence[int], fallback: np.ndarray | None = None) -> np.ndarray:
        """The array with the lowest J2, and of those the one with the most different rows.

        fallback: a valid array, which is improved instead if the rules lead every attempt to a dead end.
        """
        rng = np.random.default_rng(seed)
        built = None if self.bans or len(self.included) else field_array(self.counts, self.runs)
        if built is not None:
            relabelled = [rng.permutation(n)[column] for n, column in zip(self.counts, built.T, strict=True)]
            return rng.permutation(np.column_stack(relabelled)).astype(np.int32)
        # Under prohibitions, the order in which the columns are added matters, so more orders are tried.
        attempts = 2 if self.runs > 150 else max(2, round(24 * effort)) if self.bans else _FINALISTS
        found = [array for array in in_parallel(self._built, rng.spawn(attempts)) if array is not None]
        if not found:
            assert fallback is not None
            found = [fallback]
        finalists = sorted(found, key=self._rank)[:_FINALISTS]
        patience = round(effort * min(4 + 0.7 * len(self.counts) ** 2, 2e7 / self.runs**3 / len(self.counts)))
        starts = zip(finalists, rng.spawn(len(finalists)), strict=True)
        return min(in_parallel(lambda start: self._improved(*start, patience), starts), key=self._rank)

    def _rank(self, array: np.ndarray) -> tuple[int, int]:
        return j2(coincidences(array, self.counts)), -len({*map(bytes, array)})

    @cached_property
    def _ruled(self) -> list[int]:
        return sorted({a for ban in self.bans for a, _ in ban})

    def _built(self, rng: np.random.Generator) -> np.ndarray | None:
        # Free columns first, from most levels to fewest and with the unbalanced last; then the others.
        free = [a for a in range(len(self.counts)) if a not in self._ruled]
        free.sort(key=lambda a: (self.runs % self.counts[a] > 0, -self.counts[a]))
        array = np.full((self.runs, len(self.counts)), -1, dtype=np.int32)
        delta = np.zeros((self.runs, self.runs), dtype=np.int64)
        for a in [*free, *rng.permutation(self._ruled)]:
            allowed = self.allowed(array, a)
            if allowed[len(self.included) :].all():
                candidates = even_column(self.runs, self.counts[a], self.included[:, a], rng)[None]
                rng.shuffle(candidates[0, len(self.included) :])
            else:
                candidates = candidate_columns(allowed, _TRIES // 4)
                if not len(candidates):
                    return None
            self._place(array, a, delta, candidates, _TRIES, rng)
        return array

    def _improved(self, array: np.ndarray, rng: np.random.Generator, patience: int) -> np.ndarray:
        """Take out about half of the columns and add them again, until `patience` turns have not helped."""
        width, rank, left = len(self.counts), self._rank(array), patience
        ideal = (j2_bounds(self.runs, self.counts, self.counts)[-1], -min(self.runs, prod(self.counts)))
        for _ in range(4 * patience):
            if rank <= ideal or not left:
                break
            chosen = rng.permutation(width)[
                : rng.integers(max(2, width // 3), max(3, width * 2 // 3) + 1)
            ].tolist()
            # With only one ruled column out, its old self is still a valid start for it.
            spare = [a for a in chosen if a in self._ruled][1:]
            trial = self.rebuilt(array, [a for a in chosen if a not in spare], _TRIES // 3, rng)
            trial_rank = self._rank(trial)
            left = patience if trial_rank < rank else left - 1
            if trial_rank <= rank:
                array, rank = trial, trial_rank
        return array

    def rebuilt(
        self, array: np.ndarray, columns: list[int], tries: int, rng: np.random.Generator
    ) -> np.ndarray:
        """A copy in which these columns have been taken out together, and searched for again in turn."""
        trial = array.copy()
        trial[:, columns] = -1
        delta = coincidences(trial, np.where(trial[0] < 0, 0, self.counts))
        for a in columns:
            candidates = array[None, :, a].copy()
            if a not in self._ruled:
                rng.shuffle(candidates[0, len(self.included) :])
            self._place(trial, a, delta, candidates, tries, rng)
        return trial

    def shuffled(self, array: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A copy with each column's levels swapped at random, as far as the rules allow."""
        array = array.copy()
        for a in rng.permutation(len(self.counts)):
            column, allowed = array[:, a], self.allowed(array, a)
            for _ in range(3):
                first, second = rng.permutation(self.runs)[: self.runs // 2 * 2].reshape(2, -1)
                free = allowed[first, column[second]] & allowed[second, column[first]]
                column[first[free]], column[second[free]] = column[second[free]], column[first[free]]
        return array

    def allowed(self, array: np.ndarray, a: int) -> np.ndarray:
        """(row, level): which levels of column `a` break no rule beside the columns that are not -1."""
        allowed = np.ones((self.runs, self.counts[a]), dtype=bool)
        for ban in self.bans:
            others = dict(ban)
            if (level := others.pop(a, None)) is not None:
                allowed[(array[:, list(others)] == list(others.values())).all(axis=1), level] = False
        allowed[: len(self.included)] = np.arange(self.counts[a]) == self.included[:, a, None]
        return allowed

    def _place(
        self,
        array: np.ndarray,
        a: int,
        delta: np.ndarray,
        candidates: np.ndarray,
        tries: int,
        rng: np.random.Generator,
    ) -> None:
        """Fill column `a` with the best that the candidates lead to, and add it to the coincidences."""
        count, runs, placed = self.counts[a], self.runs, np.array(self.counts)[array[0] >= 0]
        orthogonal = (runs**2 / count - runs * placed).sum() / 2  # the agreement of an orthogonal column
        best, sums = np.empty(runs, dtype=np.int32), np.empty((count, runs), dtype=np.int64)
        tries = max(len(candidates) + 1, min(tries, 100_000_000 // runs**3))
        costs = delta
        if len(placed) == len(self.counts) - 1:  # J2 misses equal rows, so the last column parts them
            twins = delta == delta[0, 0]
            each, spare = np.divmod(twins.sum(axis=1), count)
            unavoidable = ((count * each * (each - 1) / 2 + spare * each) / twins.sum(axis=1)).sum()
            costs, orthogonal = 2 * delta + twins, 2 * orthogonal + round(unavoidable)
        best_column(
            costs, candidates, self.allowed(array, a), tries, orthogonal, sums, best, random_state(rng)
        )
        array[:, a] = best
        delta += coincidences(best[:, None], [count])
