"""Long jobs as a stream of progress records, and the function call that drains one."""

import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm


@dataclass(frozen=True)
class Progress[ResultT]:
    """Where a job stands. Jobs yield one about every tenth of a second and begin nothing in between.

    done, total: the current stage's steps. `total` may be an estimate that changes.
    result: builds the result as it stands, until the job goes on. It is None while there is none yet.
    figures: what a live plot draws.
    """

    stage: str
    done: int
    total: int
    result: Callable[[], ResultT] | None = None
    figures: Mapping[str, Any] = field(default_factory=dict)


type Job[ResultT] = Generator[Progress[ResultT]]
"""Iterate to run it, leave off to stop it, and iterate again to continue. The last record is complete."""


def run[ResultT](job: Job[ResultT], *, progress: bool | None = None) -> ResultT:
    """Run a job to its end, or to an interrupt, and return its result so far.

    The bar shows in terminals and notebooks once a job has taken half a second, unless `progress` is given.
    """
    if progress is None:
        progress = watched()
    layout = "{desc}: {percentage:3.0f}%|{bar:24}| {elapsed}"
    bar = tqdm(total=1, disable=not progress, delay=0.5, leave=False, miniters=0, bar_format=layout)
    with closing(job), bar, _deferred_interrupt() as interrupted:
        for record in job:
            bar.set_description_str(record.stage, refresh=False)
            bar.total = max(record.total, record.done, 1)
            bar.update(record.done - bar.n)
            if interrupted.is_set():
                break
        if record.result is None:
            raise KeyboardInterrupt
        return record.result()


def watched() -> bool:
    """Whether progress would be seen, in a notebook or a terminal, and not end up in a log."""
    return type(sys.stderr).__module__.startswith("ipykernel") or bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first interrupt into a flag, so that it never lands in the middle of a step."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def note(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    previous = signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
