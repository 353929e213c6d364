"""From a study file to a folder that is ready for the field."""

from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..charts.formats import csv_text
from ..core.coding import TERMS
from ..core.design import Design
from ..core.design_files import read_design
from ..core.errors import ConjointError, check_count
from ..core.files import replacing, write_text
from ..core.study_file import read_study
from ..core.tables import checksum, read_bytes
from ..design.make import make_design
from ..design.model import check_amount
from ..design.settings import DesignSettings
from ..fit.problem import fitted_tasks
from .design_export import QUESTION, design_table, level_key, write_design, write_questionnaire
from .project import Project
from .rendering import CACHE, render

_MOST_TASKS = 60
_MOST_VERSIONS = 1000


def design_settings(project: Project) -> DesignSettings:
    return project.file.settings("design", DesignSettings)


def planned_model(project: Project) -> dict[str, Any]:
    """The priors and terms to design for. Without its own terms, [design] takes those of [model]."""
    settings = design_settings(project)
    given = settings.model_dump(include=set(TERMS) & settings.model_fields_set)
    inherited = project.inputs.model.model_dump(include=set(TERMS))
    if given.keys() - {"interactions"}:  # or one attribute could be two kinds of curve
        inherited |= {"linear": (), "log": (), "piecewise": {}}
    return {"priors": settings.priors, **inherited, **given}


def project_design(project: Project) -> Design:
    """The design that the study file's [design] section names, or describes and is made once."""
    if project.fielded is not None:
        return project.fielded
    study, settings = project.file.study or read_study(project.file.path), design_settings(project)
    options = settings.model_dump(exclude={"file", "respondents", "difference", "question"}) | planned_model(
        project
    )
    with project.file.blamed():
        check_count("respondents", settings.respondents)
        check_amount("difference", settings.difference, least=0.01, most=5)
        if settings.file:
            return read_design(project.file.locate(settings.file), study)
        return project.cached(make_design, study, **options, seed=project.seed)


def as_fielded(project: Project) -> Project | None:
    """The project, with the tasks that its respondents really saw as its design.

    It is None unless most of them saw equally many tasks of one size, made of levels that can be counted.
    """
    answers = fitted_tasks(project.answers, holdouts=False)
    sizes = np.add.reduceat(~answers.is_none, answers.task_starts[:-1], dtype=int)
    tasks = np.bincount(answers.task_respondent)
    usual = tasks == np.bincount(tasks).argmax()
    continuous = any(attribute.continuous for attribute in answers.study.attributes)
    if continuous or sizes.min() < max(sizes.max(), 2) or usual.mean() < 0.5 or tasks[usual][0] > _MOST_TASKS:
        return None
    rows = usual[answers.task_respondent[answers.row_task]] & ~answers.is_none
    levels = answers.levels[rows].reshape(usual.sum(), -1, sizes[0], answers.levels.shape[1])
    fielded = copy(project)
    fielded.fielded = Design(answers.study, levels[:: -(-len(levels) // _MOST_VERSIONS)])
    settings = {**project.file.sections.get("design", {}), "respondents": answers.n_respondents}
    fielded.file = replace(project.file, sections={**project.file.sections, "design": settings})
    return fielded


def _kept_aside(path: Path, design: Design) -> list[Path]:
    """A copy of any other design at `path`: it may be in the field, and its answers need it."""
    if not path.is_file() or (old := read_bytes(path)[1]) == csv_text(design_table(design)).encode():
        return []
    copy = path.parent / "earlier" / f"design-{checksum(old)[:8]}.csv"
    with replacing(copy) as scratch:
        scratch.write_bytes(old)
    return [copy]


def write_design_files(
    source: str | PathLike[str], folder: str | PathLike[str], *, seed: int | None = None
) -> list[Path]:
    """Write a study file's design in every layout, its questionnaire and its report. Returns their paths."""
    if Path(source).suffix.lower() != ".toml":
        raise ConjointError(f"A design is made from a study file (.toml), and {source} is not one.")
    folder = Path(folder).expanduser()
    project = Project(source, seed=seed, cache=folder / CACHE)
    design, question = project_design(project), design_settings(project).question or QUESTION
    # The report comes first, since it explains why a design that the user brought cannot be exported.
    report = render(source, folder / "design.html", template="design", seed=seed)
    return [
        *_kept_aside(folder / "design.csv", design),
        write_design(design, folder / "design.csv"),
        write_design(design, folder / "design.xlsx"),
        write_design(design, folder / "design-sawtooth.csv", layout="sawtooth"),
        write_design(design, folder / "design-qualtrics.csv", layout="qualtrics"),
        write_text(folder / "levels.csv", csv_text(level_key(design.study))),
        write_questionnaire(
            design, folder / "questionnaire.html", title=project.inputs.title, question=question
        ),
        report.path,
    ]
