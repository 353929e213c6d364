"""Many reports at once, here or on a cluster, with an index that compares them."""

import hashlib
import json
import re
import sys
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from threading import Event
from typing import Any

from tqdm import tqdm

from ..algorithms.executors import standard
from ..algorithms.threads import cores
from ..core.errors import ConjointError, ConjointWarning, check_count
from ..core.executor import Executor, check_executor
from ..core.files import write_text
from ..core.progress import watched
from ..core.tables import read_bytes
from .batch_index import Outcome, write_index
from .batch_parcel import Parcel
from .batch_plan import Entry, plan
from .notebooks import ABANDONED, template_path
from .rendering import (
    CACHE,
    RECORD,
    Draft,
    chosen_template,
    files_in,
    folder_of,
    parameters_of,
    publish,
    write_files,
)

_MOST_SENT = 32  # to an executor whose size is unknown; each parcel holds a copy of its study's data
_SECONDS_TO_CONNECT = 15


@dataclass(frozen=True)
class Batch:
    """A finished batch. notes: on answers that are in no report."""

    index: Path
    reports: tuple[Outcome, ...]
    notes: tuple[str, ...]

    @property
    def failed(self) -> tuple[Outcome, ...]:
        return tuple(report for report in self.reports if report.error)

    def __repr__(self) -> str:
        return "\n".join([f"Batch: {self.index}", *(f"- {line}" for line in (*self.reports, *self.notes))])


def batch(
    sources: str | PathLike[str] | Sequence[str | PathLike[str]],
    output: str | PathLike[str],
    *,
    by: str | None = None,
    template: str | PathLike[str] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Batch:
    """Write a report for each study file or answers file, and `index.html`, into the folder `output`.

    A study that fails is listed in the result's `failed` and stops no other. A rerun makes only the reports
    that are missing, or whose files, settings or versions have changed.

    by: a trait, such as "Country", to give each of its values a report.
    template, seed: as for `render`.
    jobs: how many reports are made at once. The default is one for each core, or each thread of a cluster.
    scheduler: a Dask scheduler's address. executor: a Dask client or any other executor, in its place.
    """
    sources = [sources] if isinstance(sources, str | PathLike) else list(sources)
    folder = Path(output).expanduser()
    _check(sources, folder, template, seed, jobs)
    with _workers(scheduler, executor, jobs) as workers:
        entries, notes = plan(sources, by, seed)
        write_text(folder / CACHE / ".gitignore", "*\n")  # fits hold respondents' data
        _remove_leftovers(folder, entries)
        outcomes = {}
        shown = watched() if progress is None else progress
        layout = "{n} of {total} reports |{bar:24}| {elapsed}"
        with tqdm(
            total=len(entries), disable=not (shown and watched()), leave=False, bar_format=layout
        ) as bar:
            for entry, outcome in _outcomes(entries, folder, template, workers, jobs):
                outcomes[entry.stem] = outcome
                if shown:
                    bar.write(f"{len(outcomes)}/{len(entries)} {outcome}", file=sys.stderr)
                bar.update()
    reports = tuple(outcomes[entry.stem] for entry in entries)
    readable = [entry.inputs for entry in entries if entry.inputs]
    return Batch(write_index(folder, reports, notes, readable), reports, tuple(notes))


def _check(sources: list[Any], folder: Path, template: Any, seed: int | None, jobs: int | None) -> None:
    """Refuse at once what would make every report fail."""
    if not sources:
        raise ConjointError("A batch needs at least one study file or answers file.")
    if folder.is_file() or folder.suffix.lower() == ".html":
        raise ConjointError(f"A batch is written into a folder, and {folder} is not one. Name a folder.")
    if template:
        read_bytes(template_path(template))
    check_count("The seed", 0 if seed is None else seed, least=0)
    check_count("jobs", 1 if jobs is None else jobs)


@contextmanager
def _workers(scheduler: str | None, executor: Executor | None, jobs: int | None) -> Iterator[Any]:
    check_executor(executor)
    if scheduler and executor:
        raise ConjointError("Give either a scheduler or an executor, not both.")
    with ExitStack() as stack:
        if scheduler:
            executor = stack.enter_context(_client(scheduler))
        elif executor is None:
            # Each report runs in a kernel, which is a process of its own. Threads only wait for those, so a
            # script needs no `if __name__ == "__main__"`, and a kernel that dies takes no other with it.
            left = Event()
            executor = stack.enter_context(ThreadPoolExecutor(jobs or cores(), "", ABANDONED.set, (left,)))
            stack.callback(left.set)
        yield executor


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ConjointError("A scheduler needs Dask. Run: pip install distributed") from error
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConjointError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` printed."
        ) from error
    if not client.nthreads():
        warnings.warn(
            f"{address} has no workers yet. The batch waits for one.", ConjointWarning, stacklevel=5
        )
    return client


def _room(workers: Any) -> int:
    """How many parcels to have under way. A cluster may grow or shrink, so it is asked each time."""
    if isinstance(workers, ThreadPoolExecutor):
        return cores()
    return sum(workers.nthreads().values()) + 1 if hasattr(workers, "nthreads") else _MOST_SENT


@contextmanager
def _reaching_workers() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # by design, as no disk is shared
            yield
    except Exception as error:  # each kind of executor has errors of its own
        raise ConjointError(
            f"The workers cannot be reached ({type(error).__name__}). The finished reports are kept, so start"
            " the workers and the batch again."
        ) from error


def _outcomes(
    entries: list[Entry], folder: Path, template: Any, workers: Any, jobs: int | None
) -> Iterator[tuple[Entry, Outcome]]:
    """Each entry's outcome, as soon as it is known."""
    waiting, executor = deque(entries), standard(workers)
    running: dict[Future[Any], tuple[Entry, str]] = {}
    try:
        while waiting or running:
            with _reaching_workers():
                room = jobs or _room(workers)
            while waiting and len(running) < room:
                entry = waiting.popleft()
                try:
                    parcel = _parcel(entry, folder, template)
                except ConjointError as error:
                    yield entry, Outcome(entry.label, error=str(error))
                    continue
                if outcome := _finished(entry, folder, key := parcel.key()):
                    yield entry, outcome
                else:
                    parcel = replace(parcel, fits=files_in(folder / CACHE / entry.stem))
                    with _reaching_workers():
                        running[executor.submit(parcel.make)] = (entry, key)
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                entry, key = running.pop(future)
                try:
                    outcome = _keep(entry, folder, key, *future.result())
                except Exception as error:  # whatever befell this one, the others go on
                    reason = (
                        str(error) if isinstance(error, ConjointError) else f"{type(error).__name__}: {error}"
                    )
                    outcome = Outcome(entry.label, error=reason)
                yield entry, outcome
    finally:
        for future in running:
            future.cancel()


def _parcel(entry: Entry, folder: Path, template: Any) -> Parcel:
    if entry.inputs is None:
        raise ConjointError(entry.error)
    files = {name: read_bytes(path)[1] for name, path in entry.inputs.paths().items()}
    parameters = parameters_of(entry.inputs, folder / CACHE / entry.stem)
    return Parcel(entry.inputs, parameters, files, read_bytes(chosen_template(entry.inputs, template)), {})


def _keep(entry: Entry, folder: Path, key: str, made: Draft, fits: dict[str, bytes]) -> Outcome:
    """Put a report in place. The receipt is written last, so that a crash leaves the report to be redone."""
    cache, receipt = folder / CACHE / entry.stem, folder / CACHE / f"{entry.stem}.json"
    receipt.unlink(missing_ok=True)
    write_files(cache, fits)
    for unused in [file for file in cache.glob("*") if file.name not in fits]:
        unused.unlink()
    report = publish(made, folder / f"{entry.stem}.html")
    facts = {"key": key, "page": _digest(report.path), "files": [*made.files, RECORD]}
    write_text(receipt, json.dumps({**facts, "warnings": report.warnings}))
    return Outcome(entry.label, report.path, report.warnings)


def _finished(entry: Entry, folder: Path, key: str) -> Outcome | None:
    """The outcome of an earlier run, if it had the same inputs and all that it wrote is still there."""
    page = folder / f"{entry.stem}.html"
    with suppress(OSError, ValueError, LookupError, TypeError):
        receipt = json.loads((folder / CACHE / f"{entry.stem}.json").read_text(encoding="utf-8"))
        whole = all((folder_of(page) / name).is_file() for name in receipt["files"])
        if whole and (receipt["key"], receipt["page"]) == (key, _digest(page)):
            return Outcome(entry.label, page, tuple(receipt["warnings"]), reused=True)
    return None


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _remove_leftovers(folder: Path, entries: list[Entry]) -> None:
    """The scratch files of `replacing`, which stay behind only when a run is killed."""
    ours = [folder / CACHE, *(folder_of(folder / f"{entry.stem}.html") for entry in entries)]
    for file in [*folder.glob(".*"), *(file for place in ours for file in place.rglob(".*"))]:
        if re.fullmatch(r"\.[0-9a-f]{12}(\.\w+)?", file.name) and file.is_file():
            file.unlink()
