"""A DataFrame that keeps its caveats in sight."""

from collections.abc import Iterable
from html import escape
from typing import Any

import pandas as pd


class Table(pd.DataFrame):
    """An ordinary DataFrame whose `attrs["notes"]` are shown under it, in a terminal or a notebook."""

    @property
    def _constructor(self) -> type[Table]:
        return Table

    def __repr__(self) -> str:
        # Outside a notebook pandas hides the middle columns of a wide table, which here are the figures.
        most = pd.get_option("display.max_columns")
        with pd.option_context("display.max_columns", 20 if most == 0 else most):
            return "\n".join([super().__repr__(), *(f"Note: {note}" for note in notes_of(self))])

    def _repr_html_(self) -> str:
        body: Any = pd.DataFrame(self)
        notes = "".join(f"<p>{escape(note)}</p>" for note in notes_of(self))
        # Without these classes, MathJax reads "$100 to $200" as a formula.
        return f'<div class="mathjax_ignore tex2jax_ignore">{body._repr_html_() or ""}{notes}</div>'


def noted(frame: pd.DataFrame, notes: Iterable[str]) -> Table:
    """The frame as a Table with these notes."""
    table = Table(frame)
    table.attrs["notes"] = tuple(dict.fromkeys(notes))
    return table


def notes_of(frame: pd.DataFrame) -> tuple[str, ...]:
    return tuple(frame.attrs.get("notes", ()))
