"""How kernels are compiled and cached."""

import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

import numba


def kernel[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile on first use, keep the result on disk, and release the GIL while it runs."""
    # numba notices edits to a kernel's own file only. It names the cache after the function, so a digest
    # of the imported files in that name makes it notice edits to a callee too.
    function.__qualname__ += "_" + _imports_digest(Path(function.__code__.co_filename))
    return _compile(function, nogil=True, cache=True)


def inlined[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile a helper that only kernels call, as part of each caller."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def spliced[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """As `inlined`, for a short helper around long ones, which would otherwise be compiled once more."""
    return _compile(function, inline="always")


def subroutine[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile a helper that only kernels call and that makes no arrays, so that it counts no references."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False)


def allocating[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile a helper that only kernels call, and that makes arrays."""
    return _compile(function, no_cpython_wrapper=True)


def _compile[FunctionT: Callable[..., Any]](function: FunctionT, **options: Any) -> FunctionT:
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(FunctionT, numba.njit(**options)(function))


@cache
def _imports_digest(path: Path) -> str:
    digest = sha256()
    for name in re.findall(r"^from \.(\w+) import", path.read_text(encoding="utf-8"), flags=re.MULTILINE):
        imported = path.with_name(f"{name}.py")
        digest.update(imported.read_bytes() + _imports_digest(imported).encode())
    return digest.hexdigest()[:8]
