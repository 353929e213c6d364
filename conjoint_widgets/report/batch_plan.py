"""Which reports a batch consists of, and what their files are called."""

import hashlib
import ntpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from ..core.errors import ConjointError
from ..core.study_file import Settings
from .groups import groups_of
from .inputs import Inputs
from .rendering import slug
lazy from ..answers.read import read_study_answers


class BatchSettings(Settings):
    """The study file's [batch] section. `by` is the trait that gives each of its values a report."""

    by: str | None = None


@dataclass(frozen=True)
class Entry:
    """One report to make.

    label: its name in the index. stem: its file's name. inputs: None if `error` says why there are none.
    """

    source: Path
    label: str
    stem: str
    inputs: Inputs | None = None
    error: str = ""


def plan(
    sources: Sequence[str | PathLike[str]], by: str | None, seed: int | None
) -> tuple[list[Entry], list[str]]:
    """The entries, with distinct labels and file names, and notes on answers that are in none of them."""
    paths = list({Path(source).resolve(): Path(source) for source in sources}.values())
    stems = Counter(path.stem.casefold() for path in paths)
    entries, notes = [], []
    for path in paths:
        # As with de/study.toml and fr/study.toml, the folder may be what tells studies apart.
        name = path.stem if stems[path.stem.casefold()] == 1 else f"{path.resolve().parent.name}/{path.name}"
        stem = slug(name.removesuffix(".toml"))
        try:
            inputs = Inputs.read(path, seed)
            trait = by or inputs.file.settings("batch", BatchSettings).by
            if not trait:
                entries.append(Entry(path, inputs.report.title or name, stem, inputs))
                continue
            trait, values, missing = _groups(inputs, trait)
        except ConjointError as error:
            entries.append(Entry(path, name, stem, error=str(error)))
            continue
        if missing:
            notes.append(
                f"{name}: {trait} is missing for {missing:,} respondents. Their answers are in no report."
            )
        for value in values:
            own = replace(inputs, where={trait: value})
            label = own.group if len(paths) == 1 else f"{inputs.report.title or name}, {own.group}"
            entries.append(Entry(path, label, "-".join(filter(None, [stem, slug(value)])), own))
    return _distinct(entries), notes


def _groups(inputs: Inputs, trait: str) -> tuple[str, list[str], int]:
    answers = read_study_answers(inputs.file)
    with inputs.file.blamed():
        return groups_of(answers, trait)


def _distinct(entries: list[Entry]) -> list[Entry]:
    """Names that clash get a mark from their source, which stays the same in whatever order they come."""
    stems, labels = Counter(entry.stem for entry in entries), Counter(entry.label for entry in entries)
    distinct = []
    for entry in entries:
        identity = f"{entry.source.resolve()}\n{entry.inputs.group if entry.inputs else ''}"
        stem, label = entry.stem, entry.label
        if stems[stem] > 1 or stem in ("", "index") or ntpath.isreserved(stem):
            stem = f"{stem or 'report'}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
        distinct.append(replace(entry, stem=stem, label=f"{label} ({stem})" if labels[label] > 1 else label))
    return distinct
