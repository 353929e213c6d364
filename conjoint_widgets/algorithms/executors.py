"""Running seeded pieces of work here, in threads, or elsewhere, through an executor."""

import pickle
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from math import ceil
from threading import Event
from time import perf_counter
from typing import Any

from .threads import cores, serial_blas

_WAVE = 0.1  # seconds
_MOST_SHIPMENTS = 64  # each carries its own copy of the data


def in_waves[PieceT, ResultT](
    work: Callable[[PieceT], ResultT], pieces: Sequence[PieceT], executor: Any = None
) -> Generator[list[ResultT]]:
    """`work` on each piece. Yields the results in order, a few at a time, so that a job can report on them.

    Without an executor, threads do the work. Between waves they finish the pieces in hand, and begin none.
    With one, `work` and the pieces must be picklable. Each piece needs its own seed, so that results do not
    depend on where it runs.
    """
    return _threaded(work, pieces) if executor is None else _shipped(work, pieces, standard(executor))


def standard(executor: Any) -> Any:
    """A Dask client as a `concurrent.futures` executor. Any other executor is returned as it is."""
    return executor.get_executor() if hasattr(executor, "get_executor") else executor


def _threaded[PieceT, ResultT](
    work: Callable[[PieceT], ResultT], pieces: Sequence[PieceT]
) -> Generator[list[ResultT]]:
    # Each thread takes the next piece when it is free, so none waits for a slower one at the end of a wave.
    waiting, wanted, threads = deque(range(len(pieces))), Event(), cores()
    results: dict[int, ResultT] = {}
    errors: dict[int, Exception] = {}

    def serve(until: float) -> None:
        with serial_blas():  # a piece may outlast its wave
            while wanted.is_set():
                try:
                    index = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[index] = work(pieces[index])
                except Exception as error:  # raised in its turn, so that the cores do not decide which
                    errors[index] = error
                    waiting.clear()
                if perf_counter() > until:
                    return

    pool, done = ThreadPoolExecutor(threads), 0
    serving: set[Future[None]] = set()
    try:
        while done < len(pieces):
            wanted.set()
            with serial_blas():
                while done not in results:
                    if done in errors:
                        raise errors[done]
                    until = perf_counter() + (_WAVE if done else 0)
                    serving = {one for one in serving if not one.done() or one.exception()}
                    serving |= {pool.submit(serve, until) for _ in range(threads - len(serving)) if waiting}
                    for ended in wait(serving, return_when=FIRST_COMPLETED).done:
                        ended.result()
            wanted.clear()
            wave = []
            while done in results:
                wave.append(results.pop(done))
                done += 1
            yield wave
    finally:
        wanted.clear()
        pool.shutdown(wait=False)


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


def _unpacked(work: bytes, pieces: bytes) -> list[Any]:
    with serial_blas():
        return list(map(pickle.loads(work), pickle.loads(pieces)))
