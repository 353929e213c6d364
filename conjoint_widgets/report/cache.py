"""Fits kept on disk under a checksum of everything that decides them."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ..core.errors import ConjointError
from ..core.files import write_text
from ..core.storage import fingerprint, load, save
from .inputs import versions

ResultT = TypeVar("ResultT")

_NUMERICAL_PARTS = ("algorithms", "core", "design", "answers", "fit", "checks", "market", "results")


def key_of(function: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]) -> str:
    """A checksum of a call: the function, the content of what it is given, and the versions."""
    name = f"{function.__module__}.{function.__qualname__}"
    return fingerprint([name, list(arguments), sorted(options.items()), versions(), _code_checksum()])


def remembered(folder: Path, key: str, compute: Callable[[], ResultT]) -> ResultT:
    """The result stored under `key`. If there is none, or it is damaged, it is computed and stored."""
    path = folder / f"{key[:32]}.conjoint"
    with suppress(ConjointError):
        stored: Any = load(path)
        return stored
    result = compute()
    if not getattr(result, "interrupted", False):
        # Fits hold respondents' data, which must not reach a repository by accident.
        write_text(folder / ".gitignore", "*\n")
        save(result, path)
    return result


@cache
def _code_checksum() -> str:
    """Changes with the numerical code, which a checkout's version number does not."""
    package = Path(__file__).parents[1]
    sources = (path for part in _NUMERICAL_PARTS for path in sorted((package / part).rglob("*.py")))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
