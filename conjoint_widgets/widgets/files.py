"""Choosing a file: by its path, or by an upload whose loss does not go unnoticed."""

import os
import threading
from functools import lru_cache
from hashlib import file_digest
from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets as w
import traitlets

from ..core.errors import ConjointError
from ..core.files import replacing
from .controls import field, refill
from .markup import caption
from .panel import Panel

FOLDER = "conjoint-work"
"""Where panels keep their files, unless they are given another folder."""

_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".sav", ".parquet", ".cho", ".ngd")
_PATIENCE, _SLOWEST = 4, 2_000_000  # seconds, and bytes a second


class _Announcement(w.HTML):
    """The browser copies an upload's name and size here, without its content, before it sends it."""

    files = traitlets.Any().tag(sync=True)


class FilePicker(w.HBox):
    """`value` is a path. Uploads are written to the panel's folder, so that they outlive the kernel.

    A Jupyter server drops an upload above its message limit, 10 MB by default, and tells nobody.
    """

    value = traitlets.Unicode()

    def __init__(self, panel: Panel, label: str, tip: str = "") -> None:
        self._panel: Any = panel
        self._path = field(
            w.Combobox, label, tip, wide=True, placeholder="Choose, or type a path", continuous_update=False
        )
        self._notice, self._slot = _Announcement(), w.Box()
        self._timer: threading.Timer | None = None
        super().__init__([self._path, self._slot, self._notice], _dom_classes=("cw-row",))
        traitlets.link((self, "value"), (self._path, "value"))
        self._notice.observe(self._expect, "files")
        self._renew()

    def _renew(self) -> None:
        """A fresh button, because one that has lost an upload never sends again."""
        self.upload = w.FileUpload(accept=",".join(_SUFFIXES), tooltip=f"Upload: {self._path.description}")
        self.upload.observe(self._receive, "value")
        w.jsdlink((self.upload, "value"), (self._notice, "files"))
        refill(self._slot, [self.upload])

    def _expect(self, change: Any) -> None:
        if change.new:
            name, size = change.new[0]["name"], change.new[0]["size"]
            self._notice.value = caption(f"Uploading {size / 1e6:,.1f} MB…")
            self._timer = threading.Timer(_PATIENCE + size / _SLOWEST, self._give_up, [name, size])
            self._timer.daemon = True
            self._timer.start()

    def _give_up(self, name: str, size: int) -> None:
        with self._panel.acting():
            self._notice.value = ""
            self._renew()
            raise ConjointError(
                f"{name} ({size / 1e6:,.0f} MB) did not arrive: this Jupyter server takes no upload that"
                " large. Drag it into JupyterLab's file list on the left, and then type its name in the box."
            )

    def _receive(self, change: Any) -> None:
        if self._timer:
            self._timer.cancel()
        with self._panel.acting():
            self._notice.value = ""
            upload = change.new[0]
            self.value = str(keep_upload(self._panel.folder, upload["name"], bytes(upload["content"])))
            self._renew()
            self._panel.read()

    def suggest(self, names: tuple[str, ...]) -> None:
        self._path.options = names


def keep_upload(folder: Path, name: str, content: bytes) -> Path:
    """Write an upload, and never over another file."""
    plain = Path(Path(name.replace("\\", "/")).name)
    candidates = (
        folder / "uploads" / (plain if n == 1 else f"{plain.stem}-{n}{plain.suffix}") for n in count(1)
    )
    path = next(one for one in candidates if not one.exists() or one.read_bytes() == content)
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return path


def data_files(folder: Path) -> tuple[str, ...]:
    places = [place for place in (Path(), folder, folder / "uploads") if place.is_dir()]
    return tuple(
        str(path) for place in places for path in sorted(place.iterdir()) if path.suffix.lower() in _SUFFIXES
    )[:200]


def content_of(name: str) -> str:
    """A checksum of a file, or "" if it cannot be read."""
    try:
        status = (path := Path(name).expanduser().resolve()).stat()
        return _checksum(path, status.st_mtime_ns, status.st_size)
    except OSError, ValueError, RuntimeError:
        return ""


@lru_cache(64)
def _checksum(path: Path, *_: int) -> str:
    with path.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()


def seen_from(folder: Path, path: str | Path) -> str:
    """A path as a study file in this folder would name it."""
    try:
        return Path(os.path.relpath(Path(path).expanduser().resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return str(Path(path).expanduser().resolve())
