"""Keeps a panel's own warnings off the notebook, since the panel shows the same words."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..core.errors import ConjointWarning

_IN_A_PANEL = ContextVar("in a panel", default=False)


class _WhereRaised(type):
    def __subclasscheck__(cls, kind: type) -> bool:
        return _IN_A_PANEL.get() and issubclass(kind, ConjointWarning)


class _PanelWarning(Warning, metaclass=_WhereRaised):
    """To a filter, any ConjointWarning that is raised within `unwarned`."""


@contextmanager
def unwarned() -> Iterator[None]:
    """For this thread alone. Unless Python was started with context-aware warnings, `catch_warnings` would
    also silence the cells that the user runs while a job goes on.
    """
    warnings.simplefilter("ignore", _PanelWarning)
    with _IN_A_PANEL.set(True):
        yield
