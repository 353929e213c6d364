"""The logit likelihood with its score and information, in the precision of the coefficients."""

from typing import Any, NamedTuple

import numpy as np

from .choices import ROW_GROUP, Choices
from .compiled import inlined, kernel, spliced
from .lanes import LANES, aligned_zeros, exp, filled, load, log, maximum, prefetch, store


@inlined
def _add_utilities(
    x: np.ndarray, columns: np.ndarray, first: int, rows: int, beta: np.ndarray, seat: int, work: np.ndarray
) -> None:
    # The coefficients are copied side by side, because in `beta` they can all fall on one set of the cache.
    near = len(work) - len(columns)
    for k in range(len(columns)):
        store(work, (near + k, 0), load(beta, (columns[k], seat), work))
    for row in range(0, rows, ROW_GROUP):
        at = first + row
        u0, u1 = load(work, (row, 0), work), load(work, (row + 1, 0), work)
        u2, u3 = load(work, (row + 2, 0), work), load(work, (row + 3, 0), work)
        for k in range(len(columns)):
            b = load(work, (near + k, 0), work)
            u0 += b * load(x, (at, k, 0), work)
            u1 += b * load(x, (at + 1, k, 0), work)
            u2 += b * load(x, (at + 2, k, 0), work)
            u3 += b * load(x, (at + 3, k, 0), work)
        store(work, (row, 0), u0)
        store(work, (row + 1, 0), u1)
        store(work, (row + 2, 0), u2)
        store(work, (row + 3, 0), u3)


@inlined
def _write_scores(
    x: np.ndarray, columns: np.ndarray, first: int, rows: int, scores: np.ndarray, seat: int, work: np.ndarray
) -> None:
    near = len(work) - len(columns)
    for k in range(len(columns)):
        store(work, (near + k, 0), 0)
    for row in range(0, rows, ROW_GROUP):
        at = first + row
        p0, p1 = load(work, (row, 0), work), load(work, (row + 1, 0), work)
        p2, p3 = load(work, (row + 2, 0), work), load(work, (row + 3, 0), work)
        for k in range(len(columns)):
            prefetch(x, (at + rows, ROW_GROUP * k, 0))  # the next block, a cache line at a time
            score = load(work, (near + k, 0), work) - p0 * load(x, (at, k, 0), work)
            score -= p1 * load(x, (at + 1, k, 0), work)
            score -= p2 * load(x, (at + 2, k, 0), work)
            store(work, (near + k, 0), score - p3 * load(x, (at + 3, k, 0), work))
    for k in range(len(columns)):
        store(scores, (columns[k], seat), load(work, (near + k, 0), work))


@inlined
def block_log_likelihoods(choices: Choices, block: int, beta: np.ndarray, seat: int, work: np.ndarray) -> Any:
    """The log-likelihood of one block's respondents. Leaves each row's probability in `work`."""
    first = choices.block_rows[block]
    rows = choices.block_rows[block + 1] - first
    offsets, slot_rows = choices.offsets, choices.slot_rows
    for row in range(rows):
        store(work, (row, 0), load(offsets, (first + row, 0), work))
    _add_utilities(choices.whole, choices.whole_columns, first, rows, beta, seat, work)
    if len(choices.real_columns):
        _add_utilities(choices.real, choices.real_columns, first, rows, beta, seat, work)
    value, product, stop = filled(0, work), filled(1, work), 0
    for slot in range(choices.block_slots[block], choices.block_slots[block + 1]):
        start, stop = slot_rows[slot, 0] - first, slot_rows[slot, 1] - first
        top = filled(0, work)  # the chosen alternative's utility
        for row in range(start, stop):
            top = maximum(top, load(work, (row, 0), work))
        denominator = exp(0 - top)
        for row in range(start, stop):
            weight = exp(load(work, (row, 0), work) - top)
            store(work, (row, 0), weight)
            denominator += weight
        inverse = 1 / denominator
        for row in range(start, stop):
            store(work, (row, 0), load(work, (row, 0), work) * inverse)
        value -= top
        # A denominator is at most the size of its task, so eight can share one logarithm.
        product *= denominator
        if slot & 7 == 7:
            value -= log(product)
            product = filled(1, work)
    for row in range(stop, rows):
        store(work, (row, 0), 0)
    return value - log(product)


@spliced
def block_scores(choices: Choices, block: int, scores: np.ndarray, seat: int, work: np.ndarray) -> None:
    """Write the gradient of the log-likelihoods that `work` was last used for."""
    first = choices.block_rows[block]
    rows = choices.block_rows[block + 1] - first
    _write_scores(choices.whole, choices.whole_columns, first, rows, scores, seat, work)
    if len(choices.real_columns):
        _write_scores(choices.real, choices.real_columns, first, rows, scores, seat, work)


def workspace(choices: Choices) -> np.ndarray:
    """Scratch memory for `log_likelihoods`. Each thread needs its own."""
    return aligned_zeros(
        (np.diff(choices.block_rows).max() + choices.n_parameters, LANES), choices.offsets.dtype
    )


@kernel
def log_likelihoods(
    choices: Choices, beta: np.ndarray, values: np.ndarray, scores: np.ndarray, work: np.ndarray
) -> None:
    """Overwrite `values` (seat) with each respondent's log-likelihood, and `scores` with its gradient.

    beta: (parameter, seat), or (parameter, 16) with equal columns if everyone shares the coefficients.
    scores: (parameter, seat), or empty if they are not wanted.
    """
    for block in range(len(choices.block_rows) - 1):
        seat = block * LANES
        store(
            values,
            (seat,),
            block_log_likelihoods(choices, block, beta, seat if beta.shape[1] > LANES else 0, work),
        )
        if scores.size:
            block_scores(choices, block, scores, seat, work)


@kernel
def _pooled(
    choices: Choices,
    beta: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    x: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
    information: np.ndarray,
) -> None:
    """As `log_likelihoods` for shared coefficients, and adds the weighted information to its lower triangle.

    x: (2, parameter, row, lane) scratch for a batch of rows, bare and weighted.
    """
    size = len(beta)
    whole, real, used = choices.whole, choices.real, 0
    for block in range(len(choices.block_rows) - 1):
        seat, first = block * LANES, choices.block_rows[block]
        store(values, (seat,), block_log_likelihoods(choices, block, beta, 0, work))
        weight = load(weights, (seat,), work)
        for slot in range(choices.block_slots[block], choices.block_slots[block + 1]):
            start, stop = choices.slot_rows[slot, 0], choices.slot_rows[slot, 1]
            # A task's information is the sum of p x x' over its rows, less the outer product of their mean.
            for k in range(size):
                coded = k < whole.shape[1]
                column = choices.whole_columns[k] if coded else choices.real_columns[k - whole.shape[1]]
                mean = filled(0, work)
                for row in range(start, stop):
                    entry = (
                        load(whole, (row, k, 0), work)
                        if coded
                        else load(real, (row, k - whole.shape[1], 0), work)
                    )
                    share = entry * load(work, (row - first, 0), work)
                    store(x, (0, column, used + row - start, 0), entry)
                    store(x, (1, column, used + row - start, 0), share * weight)
                    mean += share
                store(x, (0, column, used + stop - start, 0), mean)
                store(x, (1, column, used + stop - start, 0), 0 - mean * weight)
                store(scores, (column, seat), load(scores, (column, seat), work) - mean)
            used += stop - start + 1
            if used >= _BATCH or slot == len(choices.slot_rows) - 1:
                _add_products(x, used, information)
                used = 0


_BATCH = 16


@inlined
def _add_products(x: np.ndarray, rows: int, sums: np.ndarray) -> None:
    """Add the products of weighted and bare columns to `sums`, two columns by two. Their number is even."""
    for a in range(0, x.shape[1], 2):
        for b in range(0, a + 1, 2):
            s00, s01 = load(sums, (a, b, 0), x), load(sums, (a, b + 1, 0), x)
            s10, s11 = load(sums, (a + 1, b, 0), x), load(sums, (a + 1, b + 1, 0), x)
            for row in range(rows):
                a0, a1 = load(x, (1, a, row, 0), x), load(x, (1, a + 1, row, 0), x)
                b0, b1 = load(x, (0, b, row, 0), x), load(x, (0, b + 1, row, 0), x)
                s00, s01, s10, s11 = s00 + a0 * b0, s01 + a0 * b1, s10 + a1 * b0, s11 + a1 * b1
            store(sums, (a, b, 0), s00)
            store(sums, (a, b + 1, 0), s01)
            store(sums, (a + 1, b, 0), s10)
            store(sums, (a + 1, b + 1, 0), s11)


class Derivatives(NamedTuple):
    """Each respondent's log-likelihood and score (respondent, parameter), and the weighted information."""

    log_likelihoods: np.ndarray
    scores: np.ndarray
    information: np.ndarray


def derivatives(choices: Choices, beta: np.ndarray, weights: np.ndarray | None = None) -> Derivatives:
    """The likelihood when all respondents share `beta`. `weights` count in the information only."""
    size, dtype = choices.n_parameters, choices.offsets.dtype
    even = size + size % 2
    seated = choices.seated(np.ones(len(choices.seats)) if weights is None else weights)
    x = aligned_zeros((2, even, (_BATCH + np.diff(choices.slot_rows).max()) | 1, LANES), dtype)
    values, scores = aligned_zeros((choices.n_seats,), dtype), aligned_zeros((size, choices.n_seats), dtype)
    sums = aligned_zeros((even, even, LANES), dtype)
    _pooled(choices, shared(choices, beta), seated, workspace(choices), x, values, scores, sums)
    lower, index = sums[:size, :size].sum(axis=2, dtype=float), np.arange(size)
    information = np.where(index[:, None] >= index, lower, lower.T)
    return Derivatives(values[choices.seats], scores.T[choices.seats], information)


def shared(choices: Choices, beta: np.ndarray) -> np.ndarray:
    """One set of coefficients, as `log_likelihoods` takes it for all respondents."""
    lanes = aligned_zeros((len(beta), LANES), choices.offsets.dtype)
    lanes[:] = beta[:, None]
    return lanes


def respondent_log_likelihoods(choices: Choices, beta: np.ndarray) -> np.ndarray:
    """Each respondent's log-likelihood under shared coefficients, or under (respondent, parameter) ones."""
    lanes = shared(choices, beta) if beta.ndim == 1 else choices.seated(beta.T)
    values = np.empty(choices.n_seats, dtype=lanes.dtype)
    log_likelihoods(choices, lanes, values, lanes[:0], workspace(choices))
    return values[choices.seats]


def task_probabilities(utilities: np.ndarray, task_starts: np.ndarray) -> np.ndarray:
    """Every alternative's probability, from utilities (row, ...) whose tasks begin at `task_starts`."""
    starts, sizes = task_starts[:-1], np.diff(task_starts)
    weights = np.exp(utilities - np.repeat(np.maximum.reduceat(utilities, starts), sizes, axis=0))
    return weights / np.repeat(np.add.reduceat(weights, starts), sizes, axis=0)
