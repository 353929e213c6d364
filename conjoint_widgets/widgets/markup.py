"""Text as HTML and as Python code. Everything that a user wrote passes through here, and stays literal."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from pprint import pformat
from typing import Any

import pandas as pd

from ..core.errors import ConjointError
from ..core.table import noted, notes_of
from ..report.section import Section

_LARGEST_DOWNLOAD = 30_000_000
_CODE_WIDTH, _MOST_ROWS = 100, 200


def block(text: object, kind: str = "") -> str:
    return f'<div class="{kind}">{escape(str(text))}</div>' if text != "" else ""


def caption(text: object) -> str:
    return block(text, "cw-caption")


def message(text: str, kind: str) -> str:
    """A coloured band: a "hint", a "caution" or an "error"."""
    return block(text, f"cw-message cw-{kind}")


def cautions(notes: Iterable[str]) -> str:
    return "".join(message(note, "caution") for note in notes)


def table(
    frame: pd.DataFrame, title: str = "", *, said: Sequence[str] = (), tidy: bool = True, **options: Any
) -> str:
    """A table as reports show it, without the notes already `said` or, if `tidy`, its empty columns.

    Takes the keywords of `Section.table`.
    """
    blank = [name for name, cells in frame.items() if len(cells) and (cells.isna() | (cells == "")).all()]
    notes = [note for note in notes_of(frame) if note not in said]
    cut = [f"The first {_MOST_ROWS} of {len(frame):,} rows."] * (len(frame) > _MOST_ROWS)
    return (
        Section()
        .table(
            noted(frame.head(_MOST_ROWS).drop(columns=blank if tidy else []), notes + cut), title, **options
        )
        .to_html()
    )


def tiles(figures: Mapping[str, str]) -> str:
    return Section().figures(figures).to_html()


def link(name: str, content: bytes, label: str) -> str:
    """A button that saves a file through the browser."""
    address = f"data:application/octet-stream;base64,{b64encode(content).decode()}"
    return f'<a class="cw-download" download="{escape(name)}" href="{address}">{escape(label)}</a>'


def download(path: Path, label: str) -> str:
    """As `link`, for a file that has been written, with its place."""
    if path.stat().st_size > _LARGEST_DOWNLOAD:
        return caption(f"Saved as {path}. It is large: download it from JupyterLab's file list.")
    place = f'<span class="cw-caption">Also saved as {escape(str(path))}</span>'
    return f"{link(path.name, path.read_bytes(), label)} {place}"


def in_words(error: Exception) -> str:
    if isinstance(error, ConjointError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Close other notebooks, or try a smaller job."
    return (
        f"This did not work, through no fault of yours ({type(error).__name__}: {error}). Your work is kept."
    )


class Name(str):
    """An argument of `call` that is code, not text."""

    def __repr__(self) -> str:
        return str(self)


def call(function: str, /, *arguments: Any, **keywords: Any) -> str:
    """The code of a function call, on one line if it fits."""
    parts = [("", value) for value in arguments] + [(f"{key}=", value) for key, value in keywords.items()]
    line = f"{function}({', '.join(f'{key}{value!r}' for key, value in parts)})"
    if len(line) <= _CODE_WIDTH:
        return line
    texts = (
        key
        + pformat(value, width=_CODE_WIDTH, sort_dicts=False, compact=True).replace(
            "\n", "\n" + " " * len(key)
        )
        for key, value in parts
    )
    return "\n    ".join([f"{function}(", *(text.replace("\n", "\n    ") + "," for text in texts)]) + "\n)"
