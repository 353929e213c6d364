"""Clicks as a study file, and a study file's paths as the workbench sees them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.answers import Answers
from ..core.design import Design
from ..core.files import replacing
from ..core.study import Study
from ..core.study_file import StudyFile, write_study
from ..fit.hb_result import HierarchicalFit
from ..report.design_export import write_design
from .answers import FILES
from .files import seen_from

_PATHS = {"answers": FILES, "design": ("file",), "report": ("logo", "template")}
_WRITTEN_ANSWERS = "answers-used.parquet"


@dataclass(frozen=True, eq=False)
class Export:
    """All that a study file says. Its paths are relative to the working directory until it is written.

    answers: those that have no file of their own, such as simulated ones. They are written beside it.
    fit: the one on show, which a report must agree with.
    fitted: the answers from which these settings made that fit, if they did.
    design: one that the settings would not make again, such as that of a stopped search. It is written too.
    """

    study: Study | None
    sections: Mapping[str, Mapping[str, Any]]
    answers: Answers | None = None
    fit: HierarchicalFit | None = None
    fitted: Answers | None = None
    design: Design | None = None

    @classmethod
    def read(cls, path: str | Path) -> Export:
        """From a study file, or from a bare answers file."""
        if Path(path).suffix.lower() != ".toml":
            return cls(None, {"answers": {"file": str(path)}})
        file = StudyFile.read(path)
        sections = {name: keys for name, keys in file.sections.items() if name not in ("study", "attributes")}
        return cls(file.study, _moved(sections, lambda name: seen_from(Path(), file.locate(name))))

    def holds_the_same(self, other: Export) -> bool:
        return all(getattr(self, name) is getattr(other, name) for name in ("answers", "fit", "design"))

    def write(self, path: Path, **more: Mapping[str, Any]) -> Path:
        sections = _moved({**self.sections, **more}, lambda name: seen_from(path.parent, name))
        if self.answers is not None:
            # Parquet holds text as it is, which a CSV file made safe for spreadsheets would not.
            name = f"{path.stem}-{_WRITTEN_ANSWERS}"
            with replacing(path.with_name(name)) as scratch:
                self.answers.to_frame().to_parquet(scratch)
            sections["answers"] = {"file": name}
        if self.design is not None:
            name = write_design(self.design, path.with_name(f"{path.stem}-design-used.csv")).name
            sections["design"] = {**sections.get("design", {}), "file": name}
        return write_study(self.study, path, **sections)


def _moved(sections: Mapping[str, Mapping[str, Any]], move: Callable[[str], str]) -> dict[str, Any]:
    def is_path(section: str, key: str, value: Any) -> bool:
        return key in _PATHS.get(section, ()) and isinstance(value, str) and bool(Path(value).suffix)

    return {
        section: {key: move(value) if is_path(section, key, value) else value for key, value in keys.items()}
        for section, keys in sections.items()
    }
