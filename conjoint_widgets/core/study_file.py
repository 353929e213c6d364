"""The study file: a study and the settings of each of its stages, in TOML."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import tomli_w
from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import ConjointError, check_option, suggestion
from .files import write_text
from .labels import folded, label_of, values_of
from .limits import check_limit
from .structure import as_list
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
_SLASHES = 'Write a path with forward slashes, as in "C:/data/answers.csv".'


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
        path = Path(path).expanduser()
        try:
            sections = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise ConjointError(f"{path} cannot be read: {error.strerror}. Check the name.") from error
        except UnicodeDecodeError as error:
            raise ConjointError(
                f"{path} is not UTF-8 text. Save it again with the encoding UTF-8."
            ) from error
        except tomllib.TOMLDecodeError as error:
            raise ConjointError(f"{path} is not valid TOML: {error}. {_remedy(error)}") from error
        for name, section in sections.items():
            if not isinstance(section, dict):
                raise ConjointError(f'{path}: "{name}" stands above the first [section]. Move it into one.')
            if name not in SECTIONS:
                raise ConjointError(f"{path}: there is no section [{name}]. {suggestion(name, SECTIONS)}")
        return cls(path, sections)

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
        if not name.isprintable():  # "data\new.csv" holds a line break in TOML
            raise ConjointError(f"{self.path}: {name!r} is not a file's name. {_SLASHES}")
        return self.path.parent / Path(name).expanduser()

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name this file in any error that its contents cause."""
        try:
            yield
        except ConjointError as error:
            raise ConjointError(f"{self.path}: {error}") from error


def _remedy(error: tomllib.TOMLDecodeError) -> str:
    line = error.doc.split("\n")[error.lineno - 1]
    if "\\" in line:
        return _SLASHES
    if set(line) & set("“”„‘’"):
        return 'Replace the curly quotes with "straight" ones.'
    if "\u00a0" in line:
        return "Type the spaces of that line again: they are no-break spaces."
    if re.search(r"=\s*(True|False|TRUE|FALSE)\b", line):
        return "Write true and false in small letters."
    return 'Text, and names with spaces, need "quotes".'


def read_study(path: str | PathLike[str]) -> Study:
    """The study that a TOML file describes."""
    study = StudyFile.read(path).study
    if study is None:
        raise ConjointError(f'{path} has no attributes. Add [attributes] with lines like Brand = ["A", "B"].')
    return study


def study_text(study: Study | None, **sections: Mapping[str, Any]) -> str:
    """The TOML for a study and further sections, such as design={"tasks": 12}."""
    if not isinstance(study, Study | None):
        raise ConjointError(
            f"This writes a Study, not {type(study).__name__}. Give the study first, and then the file."
        )
    for name in sections:
        check_option("A section", name, SECTIONS)
    if study is not None:
        rules = {key: value for key, value in study.rules().items() if value}
        levels = {attribute.name: _written_levels(attribute) for attribute in study.declared}
        sections = {"study": rules, "attributes": levels, **sections}
    return tomli_w.dumps({name: _plain(section) for name, section in sections.items() if section})


def write_study(study: Study | None, path: str | PathLike[str], **sections: Mapping[str, Any]) -> Path:
    """Write a study file that `read_study` and the `conjoint` command take."""
    if isinstance(study, Study):
        # The file lists levels, so an attribute with too many values for that must say that it is a slope.
        model = dict(sections.get("model", {}))
        named = {
            folded(name) for key in ("linear", "log", "piecewise") for name in as_list(model.get(key, ()))
        }
        slopes = [one for one in study.declared if one.continuous]
        for one in slopes:
            check_limit(
                "levels of one attribute",
                len(one.levels),
                f"Pass None as the study, and {one.name} is found in the answers.",
            )
        if unnamed := [one.name for one in slopes if folded(one.name) not in named]:
            sections["model"] = model | {"linear": [*as_list(model.get("linear", ())), *unnamed]}
    return write_text(path, study_text(study, **sections))


def _plain(value: Any) -> Any:
    """As TOML holds it: paths as text, NumPy's numbers as Python's, and no key for None."""
    if isinstance(value, Mapping):
        return {
            key if isinstance(key, str) else label_of(key): _plain(one)
            for key, one in value.items()
            if one is not None
        }
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    return value.as_posix() if isinstance(value, Path) else value


def _written_levels(attribute: Attribute) -> list[Any]:
    if attribute.values and attribute.values != values_of(attribute.levels):
        # Pairs, because a table would be written after the other attributes and change their order.
        return list(zip(attribute.levels, attribute.values, strict=True))
    return attribute.cells.tolist()
