"""Running seeded pieces of work here, in threads, or elsewhere, through an executor."""

import pickle
from collections.abc import Callable, Generator, Sequence
from functools import partial
from math import ceil
from time import perf_counter
from typing import Any

from .threads import cores, in_parallel, serial_blas

_QUICK_WAVE = 0.07  # seconds
_MOST_SHIPMENTS = 64  # each carries its own copy of the data


def in_waves[PieceT, ResultT](
    work: Callable[[PieceT], ResultT], pieces: Sequence[PieceT], executor: Any = None
) -> Generator[list[ResultT]]:
    """`work` on each piece. Yields the results in order, a few at a time, so that a job can report on them.

    Without an executor, threads do the work, and none runs between waves. With one, `work` and the pieces
    must be picklable. Each piece needs its own seed, so that results do not depend on where it runs.
    """
    if executor is not None:
        yield from _shipped(work, pieces, standard(executor))
        return
    done, size = 0, 1
    while done < len(pieces):
        began, stop = perf_counter(), done + size * cores()
        shares = _split(pieces[done:stop], cores())
        results = [result for share in in_parallel(partial(_each, work), shares) for result in share]
        done, size = stop, size * 2 if perf_counter() - began < _QUICK_WAVE else size
        yield results


def standard(executor: Any) -> Any:
    """A Dask client as a `concurrent.futures` executor. Any other executor is returned as it is."""
    return executor.get_executor() if hasattr(executor, "get_executor") else executor


def _shipped[PieceT, ResultT](
    work: Callable[[PieceT], ResultT], pieces: Sequence[PieceT], executor: Any
) -> Generator[list[ResultT]]:
    # As bytes, the data is pickled once, and Dask does not search it for tasks of its own.
    packed = pickle.dumps(work)
    futures = [
        executor.submit(_unpacked, packed, pickle.dumps(share)) for share in _split(pieces, _MOST_SHIPMENTS)
    ]
    try:
        for future in futures:
            yield future.result()
    finally:
        for future in futures:
            future.cancel()


def _split[PieceT](pieces: Sequence[PieceT], most: int) -> list[Sequence[PieceT]]:
    size = ceil(len(pieces) / most) or 1
    return [pieces[first : first + size] for first in range(0, len(pieces), size)]


def _each[PieceT, ResultT](work: Callable[[PieceT], ResultT], pieces: Sequence[PieceT]) -> list[ResultT]:
    return [work(piece) for piece in pieces]


def _unpacked(work: bytes, pieces: bytes) -> list[Any]:
    with serial_blas():
        return _each(pickle.loads(work), pickle.loads(pieces))
