"""Spreading independent pieces of work over the cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_holders_lock = Lock()
_holders: list[Any] = []


def cores() -> int:
    """The number of cores that this process may use."""
    return os.process_cpu_count() or 1


def in_parallel[ItemT, ResultT](work: Callable[[ItemT], ResultT], items: Iterable[ItemT]) -> list[ResultT]:
    """`work` on each item, in threads, with results in order.

    Split a job into pieces that do not depend on the number of cores, each with its own random generator.
    """
    with serial_blas(), ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(work, items))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread: its own threads compete with ours, and their number changes its rounding."""
    with _holders_lock:
        _holders.append(_holders[0] if _holders else _controller().limit(limits=1, user_api="blas"))
        # Until a thread leaves a limit's `with`, threadpoolctl ignores what other threads ask of OpenBLAS.
        with _controller().limit():
            pass
    try:
        yield
    finally:
        with _holders_lock:
            limit = _holders.pop()
            if not _holders:
                with limit:  # leaving it restores the old limits
                    pass


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (kernels call SciPy's BLAS, which must be loaded to be found)

    return ThreadpoolController()
