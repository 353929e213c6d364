"""Shares of preference in many markets at once, with sixteen draws side by side."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .compiled import inlined, kernel
from .lanes import LANES, aligned_zeros, exp, filled, intrinsic, load, maximum, minimum, store, total

ABSENT = -1
"""The row of an alternative that a market does not offer."""

_TIE = 1e-9  # utilities closer than this are equal
_SAFE_RANGE = 40  # utilities further apart than this cannot share one shift before exp
_FLUSH = 64  # terms summed in the working precision before they move to float64


class Markets(NamedTuple):
    """Alternatives as sparse rows, and the markets that are made of them.

    starts, columns, entries: the rows, in compressed sparse row form.
    offsets: (row) added to utility.
    members: (market, slot) a row, or ABSENT.
    counted: the slots whose shares are wanted.
    keep: only this many of a unit's best alternatives get a share. Zero keeps all.
    noise: (row, 2^n + 16) errors on utility, whose last 16 repeat the first, or (row, 0) for none.
    """

    starts: np.ndarray
    columns: np.ndarray
    entries: np.ndarray
    offsets: np.ndarray
    members: np.ndarray
    counted: np.ndarray
    keep: int
    noise: np.ndarray

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        offsets: np.ndarray,
        members: np.ndarray,
        counted: np.ndarray,
        keep: int,
        noise: np.ndarray,
    ) -> Markets:
        """From dense rows, in the precision of `noise`."""
        row, column = np.nonzero(rows)
        starts = np.searchsorted(row, np.arange(len(rows) + 1))
        entries, offsets = rows[row, column].astype(noise.dtype), offsets.astype(noise.dtype)
        return cls(starts, column.astype(np.uint64), entries, offsets, members, counted, keep, noise)


def side_by_side(draws: np.ndarray, dtype: Any) -> np.ndarray:
    """Up to 16 draws (draw, ...) as (..., 16). Spare lanes repeat the last draw."""
    lanes = aligned_zeros((*draws.shape[1:], LANES), dtype)
    lanes[..., : len(draws)] = np.moveaxis(draws, 0, -1)
    lanes[..., len(draws) :] = draws[-1][..., None]
    return lanes


@intrinsic
def _prefetch(_: Any, address: Any) -> Any:
    """Start to bring an address into the cache. It is only a hint, so any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
        builder.call(hint, [builder.inttoptr(args[0], cgutils.voidptr_t), word(0), word(3), word(1)])

    return types.none(address), emit


@inlined
def _positive(value: Any) -> Any:
    return minimum(maximum(value * 1e20, 0), 1)


@inlined
def _four_utilities(markets: Markets, beta: np.ndarray, first: int, work: np.ndarray) -> None:
    """Put four units' utilities in work[2:6]. One sum at a time would leave the processor waiting."""
    last = len(beta) - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    starts, columns, entries, offsets = markets[:4]
    for row in range(len(offsets)):
        u0 = u1 = u2 = u3 = filled(offsets[row], work)
        for k in range(starts[row], starts[row + 1]):
            entry, column = entries[np.uint64(k)], columns[np.uint64(k)]
            u0 += entry * load(beta, (first, column, 0), work)
            u1 += entry * load(beta, (second, column, 0), work)
            u2 += entry * load(beta, (third, column, 0), work)
            u3 += entry * load(beta, (fourth, column, 0), work)
        store(work, (2, row, 0), u0)
        store(work, (3, row, 0), u1)
        store(work, (4, row, 0), u2)
        store(work, (5, row, 0), u3)


@inlined
def _weigh(members: np.ndarray, market: int, keep: int, work: np.ndarray) -> None:
    """From the utilities work[0], put each member's unnormalised share in work[1]."""
    top = filled(-np.inf, work)
    for slot in range(members.shape[1]):
        if members[market, slot] != ABSENT:
            top = maximum(top, load(work, (0, members[market, slot], 0), work))
    for slot in range(members.shape[1]):
        row = members[market, slot]
        if row == ABSENT:
            continue
        own = load(work, (0, row, 0), work)
        weight = _positive(own - top + _TIE) if keep == 1 else exp(own - top)
        if keep > 1:
            above, level = filled(0, work), filled(0, work)
            for other in range(members.shape[1]):
                if members[market, other] != ABSENT:
                    gap = load(work, (0, members[market, other], 0), work) - own
                    above += _positive(gap - _TIE)
                    level += _positive(gap + _TIE)
            # Alternatives that tie for the last places share them equally.
            weight *= minimum(maximum((keep - above) / (level - above), 0), 1)
        store(work, (1, row, 0), weight)


@kernel
def _add_shares(
    markets: Markets,
    beta: np.ndarray,
    steady: np.ndarray,
    resampled: np.ndarray,
    iterations: int,
    at: int,
    work: np.ndarray,
    partial: np.ndarray,
    sums: np.ndarray,
) -> None:
    offsets, members, counted, keep, noise = markets[3:]
    pending = 0
    for unit in range(len(beta)):
        # Rows skip about among the columns, which the processor cannot foresee.
        ahead = np.intp(beta.ctypes.data) + (unit + 8) * beta.strides[0]
        for byte in range(0, beta.strides[0], 64):
            _prefetch(ahead + byte)
        if unit % 4 == 0:
            _four_utilities(markets, beta, unit, work)
        plain, drawn = filled(steady[unit], work), load(resampled, (unit, 0), work)
        for iteration in range(iterations):
            top, bottom = filled(-np.inf, work), filled(np.inf, work)
            # An odd stride takes every lane through all of the errors, and no two through the same at once.
            at = (at + LANES + 1) & (noise.shape[1] - LANES - 1)
            for row in range(len(offsets)):
                utility = load(work, (2 + unit % 4, row, 0), work)
                if noise.size:
                    utility += load(noise, (row, at), work)
                store(work, (0, row, 0), utility)
                top, bottom = maximum(top, utility), minimum(bottom, utility)
            shared = keep == 0 and total(maximum(top - bottom - _SAFE_RANGE, 0)) == 0
            if shared:
                for row in range(len(offsets)):
                    store(work, (1, row, 0), exp(load(work, (0, row, 0), work) - top))
            for market in range(len(members)):
                if not shared:
                    _weigh(members, market, keep, work)
                denominator = filled(0, work)
                for slot in range(members.shape[1]):
                    if members[market, slot] != ABSENT:
                        denominator += load(work, (1, members[market, slot], 0), work)
                inverse = 1 / denominator
                for index in range(len(counted)):
                    row, place = members[market, np.uint64(counted[index])], market * len(counted) + index
                    if row != ABSENT:
                        share = load(work, (1, row, 0), work) * inverse
                        store(partial, (2 * place, 0), load(partial, (2 * place, 0), work) + plain * share)
                        place = 2 * place + 1
                        store(partial, (place, 0), load(partial, (place, 0), work) + drawn * share)
            pending += 1
            if pending == _FLUSH or (unit == len(beta) - 1 and iteration == iterations - 1):
                pending = 0
                for place in range(len(sums)):
                    store(sums, (place, 0), load(sums, (place, 0), sums) + load(partial, (place, 0), sums))
                    store(partial, (place, 0), 0)


def block_shares(
    markets: Markets, beta: np.ndarray, steady: np.ndarray, resampled: np.ndarray, iterations: int, block: int
) -> np.ndarray:
    """(weighting, lane, market, counted): shares under the steady and the resampled weights.

    beta: (unit, parameter, 16). steady: (unit). resampled: (unit, 16).
    Each unit chooses `iterations` times, and `block` picks the errors that it starts from.
    """
    shape = (len(markets.members), len(markets.counted), 2, LANES)
    work = aligned_zeros((6, len(markets.offsets), LANES), beta.dtype)
    partial = aligned_zeros((shape[0] * shape[1] * 2, LANES), beta.dtype)
    sums = np.zeros(partial.shape)
    _add_shares(markets, beta, steady, resampled, iterations, block * 7919, work, partial, sums)
    return sums.reshape(shape).transpose(2, 3, 0, 1) / iterations
