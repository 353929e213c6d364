"""The study file: a study and the settings of each of its stages, in TOML."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import ConjointError, suggestion
from .files import write_text
from .labels import values_of
from .study import Attribute, Study

SECTIONS = (
    "study",
    "attributes",
    "design",
    "answers",
    "quality",
    "model",
    "logit",
    "validation",
    "batch",
    "segments",
    "market",
    "report",
)


class Settings(BaseModel):
    """The keys of one section. Each stage declares its own, and a misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class _Rules(Settings):
    price: str | None = None
    none: bool | Literal["dual"] = False
    prohibit: tuple[dict[str, Any], ...] = ()
    include: tuple[dict[str, Any], ...] = ()
    exclude: tuple[dict[str, Any], ...] = ()
    ranked: dict[str, list[Any]] | None = None
    only_with: dict[str, dict[str, Any]] | None = None
    conditional_prices: tuple[dict[str, Any], ...] = ()
    status_quo: dict[str, Any] | None = None


@dataclass(frozen=True)
class StudyFile:
    """A parsed study file. File names in it are relative to its folder."""

    path: Path
    sections: Mapping[str, Any]

    @classmethod
    def read(cls, path: str | PathLike[str]) -> StudyFile:
        try:
            sections = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise ConjointError(f"{path} cannot be read: {error.strerror}. Check the name.") from error
        except UnicodeDecodeError as error:
            raise ConjointError(
                f"{path} is not UTF-8 text. Save it again with the encoding UTF-8."
            ) from error
        except tomllib.TOMLDecodeError as error:
            raise ConjointError(
                f'{path} is not valid TOML: {error}. Text, and names with spaces, need "quotes".'
            ) from error
        for name, section in sections.items():
            if not isinstance(section, dict):
                raise ConjointError(f'{path}: "{name}" stands above the first [section]. Move it into one.')
            if name not in SECTIONS:
                raise ConjointError(f"{path}: there is no section [{name}]. {suggestion(name, SECTIONS)}")
        return cls(Path(path), sections)

    @property
    def study(self) -> Study | None:
        """The study, or None if the file lists no attributes and leaves them to the answers."""
        if "attributes" not in self.sections:
            if self.sections.get("study"):
                raise ConjointError(
                    f"{self.path}: [study] needs an [attributes] section. Add the attributes."
                )
            return None
        rules = self.settings("study", _Rules)
        with self.blamed():
            return Study(self.sections["attributes"], **dict(rules))

    def settings[SettingsT: Settings](self, section: str, model: type[SettingsT]) -> SettingsT:
        """One section, checked against its stage's settings. An absent section gives the defaults."""
        try:
            return model.model_validate(self.sections.get(section, {}))
        except ValidationError as error:
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
                problem = f'there is no setting "{key}". {suggestion(key, list(model.model_fields))}'
            else:
                problem = f"{key}: {fault['msg']}."
            raise ConjointError(f"{self.path}, [{section}]: {problem}") from error

    def locate(self, name: str) -> Path:
        """The path of a file that this one names."""
        return self.path.parent / name

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name this file in any error that its contents cause."""
        try:
            yield
        except ConjointError as error:
            raise ConjointError(f"{self.path}: {error}") from error


def read_study(path: str | PathLike[str]) -> Study:
    """The study that a TOML file describes."""
    study = StudyFile.read(path).study
    if study is None:
        raise ConjointError(f'{path} has no attributes. Add [attributes] with lines like Brand = ["A", "B"].')
    return study


def study_text(study: Study | None, **sections: Mapping[str, Any]) -> str:
    """The TOML for a study and further sections, such as design={"tasks": 12}."""
    if study is not None:
        rules = {key: value for key, value in study.rules().items() if value}
        levels = {attribute.name: _written_levels(attribute) for attribute in study.declared}
        sections = {"study": rules, "attributes": levels, **sections}
    return tomli_w.dumps({name: section for name, section in sections.items() if section})


def write_study(study: Study | None, path: str | PathLike[str], **sections: Mapping[str, Any]) -> Path:
    """Write a study file that `read_study` and the `conjoint` command take."""
    return write_text(path, study_text(study, **sections))


def _written_levels(attribute: Attribute) -> list[Any]:
    if attribute.values and attribute.values != values_of(attribute.levels):
        # Pairs, because a table would be written after the other attributes and change their order.
        return list(zip(attribute.levels, attribute.values, strict=True))
    return attribute.cells.tolist()
