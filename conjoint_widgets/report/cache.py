"""Fits kept on disk under a checksum of everything that decides them."""

import hashlib
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ..core.errors import ConjointError
from ..core.files import write_text
from ..core.storage import fingerprint, load, save
from .inputs import versions

_NUMERICAL_PARTS = ("algorithms", "core", "design", "answers", "fit", "checks", "market", "results")


def key_of(function: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]) -> str:
    """A checksum of a call: the function, the content of what it is given, and the versions."""
    name = f"{function.__module__}.{function.__qualname__}"
    return fingerprint([name, list(arguments), sorted(options.items()), versions(), code_checksum()])


def remembered[ResultT](folder: Path, key: str, compute: Callable[[], ResultT]) -> ResultT:
    """The result stored under `key`. If there is none, or it is damaged, it is computed and stored."""
    path = folder / f"{key[:32]}.conjoint"
    with suppress(ConjointError):
        stored: Any = load(path)
        with suppress(OSError):
            os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))  # a batch drops fits never read
        return stored
    result = compute()
    if not getattr(result, "interrupted", False):
        # Fits hold respondents' data, which must not reach a repository by accident.
        write_text(folder / ".gitignore", "*\n")
        save(result, path)
    return result


@cache
def code_checksum(parts: Sequence[str] = _NUMERICAL_PARTS) -> str:
    """Changes with the code of these parts, which a checkout's version number does not."""
    package = Path(__file__).parents[1]
    files = (path for part in parts for path in sorted((package / part).rglob("*")))
    sources = (path for path in files if path.suffix in (".py", ".css", ".js", ".j2"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
