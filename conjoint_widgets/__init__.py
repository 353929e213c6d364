"""Choice-based conjoint analysis, from a list of attributes to the client's report."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each stage lists its public names in its __init__.pyi and imports them on first use.
_STAGES = ("core", "design", "answers", "fit", "results", "market", "checks", "charts", "report", "widgets")
_HOMES = {
    name: stage
    for stage in (import_module(f".{part}", __name__) for part in _STAGES)
    for name in stage.__all__
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_HOMES[name], name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext conjoint_widgets` adds `%conjoint [file]`, which opens the workbench."""
    shell.register_magic_function(import_module(".widgets.lab", __name__).conjoint, "line")
