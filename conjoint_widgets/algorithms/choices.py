"""Choice tasks laid out for the likelihood, with one respondent in each vector lane."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .lanes import LANES, aligned_zeros

ROW_GROUP = 4
"""The likelihood takes this many rows at a time, so each block has a multiple of it."""

_ABSENT = -1e30  # the utility of a row that only pads a block


class Choices(NamedTuple):
    """Every rejected alternative, as its difference from the chosen one.

    Respondents sit in seats, 16 to a block, with those who have similar amounts of data together.
    A slot holds one task of each respondent in a block, and a row one alternative of each.

    whole, real: (row, column, lane) differences, in int8 for coded levels and in floats for slopes.
    whole_columns, real_columns: the parameter that each of their columns belongs to.
    offsets: (row, lane) utility that is added whatever the coefficients.
    block_slots, block_rows: each block's first slot and row, with the totals appended.
    slot_rows: (slot, 2) each slot's first row and the row after its last.
    seats: each respondent's seat.
    """

    whole: np.ndarray
    real: np.ndarray
    whole_columns: np.ndarray
    real_columns: np.ndarray
    offsets: np.ndarray
    block_slots: np.ndarray
    block_rows: np.ndarray
    slot_rows: np.ndarray
    seats: np.ndarray

    @property
    def n_parameters(self) -> int:
        return len(self.whole_columns) + len(self.real_columns)

    @property
    def n_seats(self) -> int:
        return (len(self.block_rows) - 1) * LANES

    def seated(self, values: np.ndarray) -> np.ndarray:
        """From (..., respondent) to (..., seat), in the likelihood's precision. Empty seats hold zeros."""
        result = aligned_zeros((*values.shape[:-1], self.n_seats), self.offsets.dtype)
        result[..., self.seats] = values
        return result


def pack_choices(
    blocks: Iterable[np.ndarray],
    rejected: np.ndarray,
    chosen: np.ndarray,
    task_sizes: np.ndarray,
    task_respondent: np.ndarray,
    *,
    offsets: np.ndarray | None = None,
    dtype: type = np.float64,
) -> Choices:
    """Lay out tasks for the likelihood.

    blocks: (row, column) pieces of the model matrix, left to right. int8 pieces hold -1, 0 and 1 only.
    rejected: the rows that were not chosen, task by task; `task_sizes` counts them for each task.
    chosen, task_respondent: each task's chosen row and respondent.
    offsets: a fixed utility for each row.
    """
    tasks_each = np.bincount(task_respondent)
    order = np.lexsort((-np.bincount(task_respondent, task_sizes), -tasks_each))
    seats = np.argsort(order)
    task_seat = seats[task_respondent]

    # A respondent's largest task goes in the block's first slot, which keeps padding small.
    by_size = np.lexsort((-task_sizes, task_respondent))
    rank = np.empty_like(by_size)
    rank[by_size] = _count_within(tasks_each)
    block_slots = np.append(0, np.cumsum(tasks_each[order][::LANES]))
    task_slot = block_slots[task_seat // LANES] + rank
    widths = np.zeros(block_slots[-1], dtype=np.int64)
    np.maximum.at(widths, task_slot, task_sizes)

    ends = np.append(0, np.cumsum(widths))
    block_rows = np.append(0, np.cumsum(-(-np.diff(ends[block_slots]) // ROW_GROUP) * ROW_GROUP))
    starts = ends[:-1] + np.repeat(block_rows[:-1] - ends[block_slots[:-1]], np.diff(block_slots))
    row = np.repeat(starts[task_slot], task_sizes) + _count_within(task_sizes)
    place = row * LANES + np.repeat(task_seat % LANES, task_sizes)

    # Padding compares a row with itself, which gives zeros.
    this, against = np.zeros((2, block_rows[-1] * LANES), dtype=np.int64)
    this[place], against[place] = rejected, np.repeat(chosen, task_sizes)
    pieces = list(blocks)
    is_whole = np.concatenate([np.full(piece.shape[1], piece.dtype == np.int8) for piece in pieces])
    whole = aligned_zeros((block_rows[-1], is_whole.sum(), LANES), np.int8)
    real = aligned_zeros((block_rows[-1], (~is_whole).sum(), LANES), dtype)
    for target, coded in ((whole, True), (real, False)):
        columns = (column for piece in pieces if (piece.dtype == np.int8) == coded for column in piece.T)
        for index, column in enumerate(columns):
            target[:, index] = (column[this] - column[against]).reshape(-1, LANES)
    shifts = aligned_zeros((block_rows[-1], LANES), dtype)
    shifts[:] = _ABSENT
    shifts.flat[place] = 0 if offsets is None else offsets[rejected] - offsets[against[place]]
    slot_rows = np.column_stack([starts, starts + widths])
    whole_columns, real_columns = np.flatnonzero(is_whole), np.flatnonzero(~is_whole)
    return Choices(
        whole, real, whole_columns, real_columns, shifts, block_slots, block_rows, slot_rows, seats
    )


def _count_within(sizes: np.ndarray) -> np.ndarray:
    """0, 1, 2, ... afresh within each of consecutive groups."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
