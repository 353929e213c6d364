"""The workbench's state on disk, so that a restart loses no edit and no finished fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from secrets import token_hex
from typing import Any

from ..core.errors import ConjointError
from ..core.files import write_text
from ..core.storage import load, save
lazy from .workbench import Workbench


@dataclass(frozen=True, eq=False)
class PanelState:
    """A panel's settings, its value, the recipe that made the value, and whether Python gave it."""

    settings: dict[str, Any]
    value: Any
    made_from: str
    given: bool


@dataclass(frozen=True, eq=False)
class WorkbenchState:
    """panels: by name. sections: those of an opened study file that no panel shows."""

    panels: Mapping[str, PanelState]
    sections: Mapping[str, Any]

    def is_same(self, other: WorkbenchState) -> bool:
        return self.sections == other.sections and all(
            a.value is b.value and (a.settings, a.made_from, a.given) == (b.settings, b.made_from, b.given)
            for a, b in zip(self.panels.values(), other.panels.values(), strict=True)
        )

    def __restored__(self) -> Any:
        return Workbench(self)


class Autosave:
    """A work folder. Edits are one small file, and each large value has its own, written when it changes.

    It never writes over work that it could not read or that another workbench has saved since. It moves to
    the next free folder instead: name, name-2, name-3. The last one with the same `origin` and `beside`
    is resumed, or with no origin the folder itself.

    origin, beside: the file that the work began from, and the folder of that file.
    """

    def __init__(self, folder: Path, origin: str | None, beside: str) -> None:
        self._stem, self._origin, self._beside = folder, origin, beside
        self._stamp: int | None = None
        self._written: dict[str, tuple[Any, str]] = {}
        self.folder = self._free()
        self.problems: list[str] = []

    def _numbered(self, number: int) -> Path:
        return self._stem if number == 1 else self._stem.with_name(f"{self._stem.name}-{number}")

    def _used(self) -> list[Path]:
        free = next(number for number in count(1) if not _edits(self._numbered(number)).exists())
        return [self._numbered(number) for number in range(1, free)]

    def _free(self) -> Path:
        return self._numbered(len(self._used()) + 1)

    def resume(self) -> WorkbenchState | None:
        for folder in self._used()[:1] if self._origin is None else reversed(self._used()):
            try:
                edits = load(_edits(folder))
                began = edits["origin"], edits.get("beside", self._beside)
                if self._origin is not None and began != (self._origin, self._beside):
                    continue
            except ConjointError as error:
                self.problems.append(f"{error} It has been left as it is.")
                continue
            self.folder, self._stamp, (self._origin, self._beside) = folder, _stamp(folder), began
            panels = {
                name: PanelState(settings, self._value(name, file), made_from, given)
                for name, (settings, file, made_from, given) in edits["panels"].items()
            }
            return WorkbenchState(panels, edits["sections"])
        return None

    def _value(self, name: str, file: str) -> Any:
        if not file:
            return None
        try:
            self._written[name] = load(_edits(self.folder).with_name(Path(file).name)), file
        except ConjointError as error:
            self.problems.append(f"{error} The rest of your work is restored.")
            return None
        return self._written[name][0]

    def save(self, state: WorkbenchState) -> None:
        if _stamp(self.folder) != self._stamp:
            taken, self.folder, self._written = self.folder, self._free(), {}
            if taken != self.folder:
                self.problems.append(
                    f"Another workbench has saved in {taken}, so this one now saves in {self.folder}."
                )
        edits, written = _edits(self.folder), {}
        if not edits.exists():  # it holds respondents' data, which must not reach a repository by accident
            write_text(edits.with_name(".gitignore"), "*\n")
        for name, panel in state.panels.items():
            if name in self._written and self._written[name][0] is panel.value:
                written[name] = self._written[name]
            elif panel.value is not None:
                # Under a new name, so that a crash halfway leaves the old edits with their own values.
                written[name] = panel.value, f"{name}-{token_hex(4)}.conjoint"
                save(panel.value, edits.with_name(written[name][1]))
        panels = {
            name: (panel.settings, written[name][1] if name in written else "", panel.made_from, panel.given)
            for name, panel in state.panels.items()
        }
        save(
            {
                "origin": self._origin or "",
                "beside": self._beside,
                "panels": panels,
                "sections": state.sections,
            },
            edits,
        )
        for _, file in self._written.values():
            if file not in [kept for _, kept in written.values()]:
                edits.with_name(Path(file).name).unlink(missing_ok=True)
        self._stamp, self._written = _stamp(self.folder), written


def _edits(folder: Path) -> Path:
    return folder / "autosave" / "edits.conjoint"


def _stamp(folder: Path) -> int | None:
    return _edits(folder).stat().st_mtime_ns if _edits(folder).exists() else None
