"""The account of a read: what was decided, and each thing that was left out, with its reason."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..core.answers import LEFT_OUT
from ..core.errors import counted, listing
from .personal import PERSONAL


@dataclass
class Account:
    """Sentences fit for a client's report, and apart from them the details, which name respondents."""

    notes: list[str] = field(default_factory=list)
    _details: list[pd.DataFrame] = field(default_factory=list)
    _columns: dict[str, list[str]] = field(default_factory=dict)

    def leave_out(self, what: str, reason: str, names: np.ndarray, **where: Any) -> None:
        if len(names):
            self.notes.append(f"Left out {counted(len(names), what)} {reason}.")
            self._add(what, reason, names, **where)

    def leave_out_column(self, name: str, reason: str) -> None:
        self._columns.setdefault(reason, []).append(name)

    def close(self) -> tuple[tuple[str, ...], pd.DataFrame]:
        for reason, names in self._columns.items():
            which = "" if reason == PERSONAL else f" ({listing(names, at_most=6)})"
            each = "because" if len(names) == 1 else "each because"
            self.notes.append(f"Left out {counted(len(names), 'column')}{which}, {each} {reason}.")
            self._add("column", reason, names)
        details = pd.concat(self._details, ignore_index=True) if self._details else pd.DataFrame()
        return tuple(self.notes), details.reindex(columns=LEFT_OUT)

    def _add(self, what: str, reason: str, names: Iterable[Any], task: Any = "", row: Any = "") -> None:
        cells = {"what": what, "name": names, "task": task, "row": row, "reason": reason}
        self._details.append(pd.DataFrame(cells).astype(str))
