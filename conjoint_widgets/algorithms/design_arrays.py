"""The J2 criterion and its column search, from Xu, "An algorithm for constructing orthogonal and
nearly-orthogonal arrays with mixed levels and small runs"."""

from collections.abc import Sequence

import numpy as np

from .compiled import kernel
from .design_rules import uniform


def coincidences(array: np.ndarray, weights: Sequence[int] | np.ndarray) -> np.ndarray:
    """(row, row): the total weight of the columns in which two rows agree."""
    return (array[:, None] == array) @ np.asarray(weights, dtype=np.int64)


def j2(delta: np.ndarray) -> int:
    """The sum of squared coincidences over pairs of rows."""
    return int((delta**2).sum() - (delta.diagonal() ** 2).sum()) // 2


def j2_bounds(runs: int, counts: Sequence[int], weights: Sequence[int]) -> np.ndarray:
    """The least J2 of the first 1, 2, ... columns. They reach it exactly if they are orthogonal."""
    each = runs * np.divide(weights, counts)
    return (
        each.cumsum() ** 2 + (np.subtract(counts, 1) * each**2).cumsum() - runs * np.cumsum(weights) ** 2
    ) / 2


def a2(array: np.ndarray, counts: Sequence[int]) -> float:
    """How far the pairs of columns are from orthogonal: the sum of their chi-squares over the runs.

    For balanced columns this is J2's excess over its bound, with natural weights, over the squared runs.
    Unlike that excess, it does not count a column's own imbalance. Rows with a -1 are left out of a pair.
    """
    total = 0.0
    for second in range(len(counts)):
        for first in range(second):
            cells = pair_counts(array, counts, first, second)
            expected = np.outer(cells.sum(axis=1), cells.sum(axis=0)) / max(cells.sum(), 1)
            total += ((cells - expected) ** 2 / np.maximum(expected, 1e-300)).sum() / max(cells.sum(), 1)
    return float(total)


def pair_counts(array: np.ndarray, counts: Sequence[int], first: int, second: int) -> np.ndarray:
    """(level, level): how many rows have each pair of levels of two columns."""
    shape = (counts[first] + 1, counts[second] + 1)
    cells = np.bincount(
        (array[:, first] + 1) * shape[1] + array[:, second] + 1, minlength=shape[0] * shape[1]
    )
    return cells.reshape(shape)[1:, 1:]


def even_column(runs: int, count: int, pinned: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A column that starts with `pinned` and is otherwise sorted, with its levels as even as can be."""
    # Each level's turns, less those that the pinned rows have taken. Chance picks who gets a spare row.
    turns = np.bincount(pinned, minlength=count)[:, None] + np.arange(runs) + rng.random((count, 1))
    rest = np.argsort(turns, axis=None)[: runs - len(pinned)] // runs
    return np.concatenate([pinned, np.sort(rest)]).astype(np.int32)


@kernel
def best_column(
    delta: np.ndarray,
    candidates: np.ndarray,
    allowed: np.ndarray,
    tries: int,
    enough: float,
    sums: np.ndarray,
    best: np.ndarray,
    state: np.ndarray,
) -> int:
    """Write to `best` the column that agrees least with an array whose coincidences are `delta`.

    Each try takes the next candidate, shuffles it once all have had a turn, and then makes the best swap
    until none helps. The agreement is the sum of `delta` over the pairs of rows that share a level: J2
    rises by twice that times the column's weight, plus a constant. Returns it; `enough` ends the search.

    allowed: (row, level) where each level may stand. sums: (level, row) scratch.
    """
    runs, least = len(delta), -1
    for attempt in range(tries):
        column = candidates[attempt % len(candidates)]
        for _ in range(3 * runs if attempt >= len(candidates) else 0):
            a, b = int(uniform(state) * runs), int(uniform(state) * runs)
            if allowed[a, column[b]] and allowed[b, column[a]]:
                column[a], column[b] = column[b], column[a]
        for level in range(len(sums)):
            for row in range(runs):
                sums[level, row] = 0
        for a in range(runs):
            level = column[a]
            for row in range(runs):
                sums[level, row] += delta[a, row]
        agreement = 0
        for row in range(runs):
            agreement += sums[column[row], row] - delta[row, row]
        agreement //= 2
        while agreement > enough:
            gain = first = second = 0
            for a in range(runs):
                x = column[a]
                own = sums[x, a] - 2 * delta[a, a]
                for b in range(a):
                    y = column[b]
                    saved = own - sums[y, a] + sums[y, b] - sums[x, b] + 2 * delta[a, b]
                    if saved > gain and allowed[a, y] and allowed[b, x]:
                        gain, first, second = saved, a, b
            if not gain:
                break
            x, y = column[first], column[second]
            column[first], column[second] = y, x
            for row in range(runs):
                sums[x, row] += delta[second, row] - delta[first, row]
                sums[y, row] += delta[first, row] - delta[second, row]
            agreement -= gain
        if least < 0 or agreement < least:
            least = agreement
            for row in range(runs):
                best[row] = column[row]
        if least <= enough:
            break
    return least
