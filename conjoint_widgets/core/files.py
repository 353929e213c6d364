"""Writing a file so that a failure leaves the old one untouched."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from .errors import ConjointError


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, with the same suffix, and move it into place on success."""
    if not isinstance(path, str | PathLike) or not Path(path).name:
        raise ConjointError("The file's name is missing. Give what to write first, and then the name.")
    target = Path(path).expanduser()
    scratch = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise ConjointError(
            f"{target} cannot be written: {error.strerror}. Close it if it is open, or choose another place."
        ) from error


def write_text(path: str | PathLike[str], text: str) -> Path:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
    return Path(path).expanduser()
