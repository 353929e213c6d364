"""The options that both exported simulators take."""

from collections.abc import Callable, Sequence
from functools import update_wrapper
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.errors import ConjointError
from .export_look import Look
from .export_model import Export, Model


def exporter(suffix: str) -> Callable[[Callable[[Model, Look, Path], Export]], Callable[..., Export]]:
    """Give a writer of this kind of file its public signature, and check what it is given."""

    def public(writer: Callable[[Model, Look, Path], Export]) -> Callable[..., Export]:
        def write(
            source: Any,
            path: str | PathLike[str],
            *,
            segments: Any = None,
            filters: Sequence[str] | None = None,
            title: str = "Market simulator",
            logo: str | PathLike[str] | None = None,
            colours: Sequence[str] = (),
            currency: str | None = None,
        ) -> Export:
            if Path(path).suffix.lower() != suffix:
                raise ConjointError(f"{path} must end in {suffix}.")
            model = Model.of(source, segments, filters)
            return writer(model, Look.of(model, title, logo, colours, currency), Path(path))

        update_wrapper(write, writer, ("__module__", "__name__", "__qualname__", "__doc__"))
        del vars(write)["__wrapped__"]  # or help would show the writer's own arguments
        return write

    return public
