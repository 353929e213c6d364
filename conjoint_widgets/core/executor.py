"""What the keyword `executor` takes."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

from .errors import ConjointError


@runtime_checkable
class Executor(Protocol):
    """Anything that runs calls as `concurrent.futures` does, such as a process pool or a Dask client."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


def check_executor(executor: object) -> None:
    """Refuse anything but an executor or None."""
    if executor is not None and (not isinstance(executor, Executor) or isinstance(executor, type)):
        raise ConjointError(
            f"executor cannot be {executor!r}. Give ProcessPoolExecutor() from concurrent.futures, or"
            ' Client("tcp://scheduler:8786") from distributed.'
        )
