"""What a report is made from: its study file, the settings of [model] and [report], and their record."""

import datetime
import hashlib
import os
import platform
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from ..core.errors import ConjointError, check_count
from ..core.study_file import Settings, StudyFile

EXAMPLE = Path(__file__).parent / "assets" / "example.toml"
_LIBRARIES = ("numpy", "scipy", "pandas", "numba")

type Source = str | PathLike[str] | Mapping[str, Any] | None
"""A study file, an answers file, None for the example, or {"file": ..., "where": {"Country": "DE"}}."""


class ModelSettings(Settings):
    """The [model] section: how attributes are coded, and how hierarchical Bayes runs."""

    linear: tuple[str, ...] = ()
    log: tuple[str, ...] = ()
    piecewise: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    interactions: tuple[tuple[str, str], ...] = ()
    prior: Literal["learned", "fixed", "paper"] = "learned"
    method: Literal["hmc", "metropolis"] = "hmc"
    covariates: tuple[str, ...] = ()
    constraints: bool | dict[str, Any] = False
    draws: int | None = None
    max_draws: int | None = None
    seed: int = Field(0, ge=0)


def _hex_colour(colour: str) -> str:
    if len(colour) not in (4, 7) or colour[0] != "#" or set(colour[1:].lower()) - set("0123456789abcdef"):
        raise ValueError('write each colour in hexadecimal, as in "#0072B2"')
    return colour


class ReportSettings(Settings):
    """The [report] section: the cover and the look."""

    title: str = ""
    subtitle: str = ""
    client: str = ""
    author: str = ""
    date: datetime.date | str = Field("", union_mode="left_to_right")
    logo: str = ""
    colours: tuple[Annotated[str, AfterValidator(_hex_colour)], ...] = ()
    currency: str | None = None
    png: bool = False
    template: str = ""
    filters: tuple[str, ...] | None = None


@dataclass(frozen=True)
class _ShippedFile(StudyFile):
    """A study file on a worker, which has copies of it and of the files that it names."""

    copies: Mapping[str, str] = field(default_factory=dict)

    def locate(self, name: str) -> Path:
        return Path(self.copies[name]) if name in self.copies else super().locate(name)


@dataclass(frozen=True)
class Inputs:
    """A study file with its checked settings. A bare answers file stands as a study file that names it.

    where: the traits of the only respondents to analyse.
    """

    file: StudyFile
    model: ModelSettings
    report: ReportSettings
    seed: int
    where: Mapping[str, Any]

    @classmethod
    def read(cls, source: Source, seed: int | None = None) -> Inputs:
        """`seed` overrides the file's."""
        given: Mapping[str, Any] = source if isinstance(source, Mapping) else {"file": source}
        if "file" not in given or not isinstance(given.get("where", {}), Mapping):
            raise ConjointError('Name one group as in {"file": "study.toml", "where": {"Country": "DE"}}.')
        path, copies = Path(given["file"] or EXAMPLE).expanduser(), given.get("copies", {})
        local = Path(copies.get(path.name, path))
        if path.suffix.lower() == ".toml":
            sections = StudyFile.read(local).sections
        elif local.is_file():
            sections = {"answers": {"file": path.name}}
        else:
            raise ConjointError(f"There is no file {path}. Give an answers file or a study file (.toml).")
        file = _ShippedFile(path, sections, copies) if copies else StudyFile(path, sections)
        model = file.settings("model", ModelSettings)
        seed = model.seed if seed is None else seed
        check_count("The seed", seed, least=0)
        return cls(file, model, file.settings("report", ReportSettings), seed, given.get("where", {}))

    @property
    def group(self) -> str:
        """`where` in words, such as "Country: DE"."""
        return ", ".join(f"{trait}: {value}" for trait, value in self.where.items())

    @property
    def title(self) -> str:
        """The title that is set, or else the file's name in words, and any group."""
        words = self.file.path.stem.replace("_", " ").replace("-", " ").strip()
        title = self.report.title or words[:1].upper() + words[1:]
        return f"{title} ({self.group})" if self.where else title

    def paths(self) -> dict[str, Path]:
        """The source and every file that it names."""
        sections = {name: keys for name, keys in self.file.sections.items() if name != "attributes"}
        names = [text for text in _texts(sections) if 0 < len(Path(text).suffix) < 10]
        names += _texts(
            [sections.get("answers", {}).get(key) for key in ("file", "design", "labels", "traits")]
        )
        located = {name: os.path.expanduser(self.file.locate(name)) for name in [self.file.path.name, *names]}  # noqa: PTH111
        return {name: Path(path) for name, path in located.items() if os.path.isfile(path)}  # noqa: PTH113

    def record(self) -> dict[str, Any]:
        """All that decides the numbers: seed, settings, input checksums and versions."""
        return {
            "seed": self.seed,
            **({"where": dict(self.where)} if self.where else {}),
            "settings": {**self.file.sections, "model": self.model.model_dump() | {"seed": self.seed}},
            "sha256": {name: _checksum(path) for name, path in self.paths().items()},
            "versions": versions(),
        }


@cache
def versions() -> dict[str, str]:
    ours = {"conjoint-widgets": version("conjoint-widgets"), "Python": platform.python_version()}
    return ours | {name: version(name) for name in _LIBRARIES}


def _checksum(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise ConjointError(f"{path} cannot be read: {error.strerror}. Close it if it is open.") from error


def _texts(setting: Any) -> Iterator[str]:
    if isinstance(setting, str):
        yield setting
    elif isinstance(setting, Mapping | list):
        for part in setting.values() if isinstance(setting, Mapping) else setting:
            yield from _texts(part)
