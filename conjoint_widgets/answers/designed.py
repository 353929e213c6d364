"""Answers that hold only versions and picks, joined to their design: Sawtooth, surveydown or our own."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.columns import Column
from ..core.design_files import DesignRows
from ..core.errors import listing
from ..core.sheet import Sheet
from .long import read_long
from .options import Options
from .rows import Groups, Rows
from .survey import Question, choice_columns, survey_rows
from .wide import task_rows

SAWTOOTH_QUESTION = r"(.+)_(Random|Fixed)(\d+)"


def read_designed(sheet: Sheet, design: DesignRows, options: Options) -> Rows:
    numbers = design.task_numbers()
    if all(cell.isdigit() or not cell for cell in sheet.header):
        sheet = _compact(sheet, design, numbers)
    asked = options.choice_columns or sheet.matching(rf"{SAWTOOTH_QUESTION}|cbc_q\d+")
    if asked or not options.column(sheet, "task"):
        rows = _by_respondent(sheet, design, numbers, options)
    else:
        rows = _by_task(sheet, design, numbers, options)
    joined = f"Levels are from {design.attributes.name}, joined by version and task."
    if design.unplaced and not sheet.matching(SAWTOOTH_QUESTION):
        places = ", ".join(map(str, np.unique(numbers[design.shared])))
        joined += f" It does not say when its fixed tasks were shown. They are taken to be tasks {places}."
    offered = np.ones(len(rows.lines), dtype=bool) if design.none else None
    return replace(
        rows,
        attributes=tuple(design.attributes.columns),
        coded=design.coded,
        study=design.study,
        offers_none=offered,
        notes=(joined, *design.notes, *rows.notes),
    )


def _compact(sheet: Sheet, design: DesignRows, numbers: np.ndarray) -> Sheet:
    """Sawtooth's responses file has no header: respondent, version, then each answer and any follow-up."""
    tasks, answers = int(numbers.max()), len(sheet.columns) - 2
    if design.shared.any() or answers not in (tasks, 2 * tasks):
        sheet.fail(
            "it has no header, so its columns cannot be matched to the design's tasks."
            " Add a first row such as: respondent, version, CBC_Random1, CBC_Random2, CBC_Fixed1."
        )
    endings = ["", "_none"][: answers // tasks]
    return sheet.headless(
        ["respondent", "version", *(f"task{t + 1}{e}" for t in range(tasks) for e in endings)]
    )


def _version(
    sheet: Sheet, design: DesignRows, options: Options, exercise: str = ""
) -> tuple[str | None, Column]:
    """The column of versions, which a design with only one does not need."""
    name = options.version or sheet.find(f"sys_CBCVersion_{exercise}") or options.column(sheet, "version")
    versions = design.version.take(~design.shared)
    if name is None and len(versions.labels) == 1:
        return None, versions.take(np.zeros(len(sheet), dtype=int))
    name = sheet.named(name or options.required(sheet, "version"))
    column = sheet.codes(name)
    if (unknown := column.filled & ~pd.Index(column.keys()).isin(versions.keys())).any():
        row = int(unknown.argmax())
        sheet.fail(
            f"version {column[row]} is not in {design.attributes.name}. Pass the design that was fielded,"
            ' or name the right column with version="...".',
            row,
        )
    return name, column


def _join(
    design: DesignRows, numbers: np.ndarray, version: np.ndarray, task: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For (version key, task number) pairs: each pair's index once per alternative, and the design's row.

    A pair that the design does not have gets one entry, with row -1.
    """
    everyone = np.isin(task, numbers[design.shared])
    asked = pd.DataFrame({"version": np.where(everyone, "", version), "task": task, "pair": range(len(task))})
    known = pd.DataFrame(
        {
            "version": np.where(design.shared, "", design.version.keys()),
            "task": numbers,
            "row": range(len(numbers)),
        }
    )
    found = asked.merge(known, how="left", on=["version", "task"])
    return found["pair"].to_numpy(), found["row"].fillna(-1).to_numpy(dtype=int)


def _levels(design: DesignRows, row: np.ndarray) -> dict[str, Column]:
    return {name: column.take(row).only(row >= 0) for name, column in design.attributes.columns.items()}


def _by_respondent(sheet: Sheet, design: DesignRows, numbers: np.ndarray, options: Options) -> Rows:
    fixed = set(numbers[design.holdout].tolist())
    matches = sheet.matching(SAWTOOTH_QUESTION)
    if options.choice_columns:
        matches = {
            name: matches[name] for name in map(sheet.named, options.choice_columns) if name in matches
        }
    exercises = sorted({match[1].casefold() for match in matches.values()})
    if len(exercises) > 1:
        sheet.fail(
            f"it holds the exercises {listing(exercises)}. Name the columns of the one that this design"
            f" belongs to with choice_columns=[...]. The candidates are {listing(matches, at_most=60)}."
        )
    version, versions = _version(sheet, design, options, *exercises)
    if matches:
        tasks = {name: _sawtooth_task(sheet, design, numbers, match) for name, match in matches.items()}
    else:
        rest = sheet.without([version, options.column(sheet, "respondent"), *sheet.matching(".*_none")])
        names = choice_columns(rest, options, int(numbers.max()), len(design.alternative.labels))
        tasks = {name: number for number, name in enumerate(names, 1)}
    tasks = dict(sorted(tasks.items(), key=lambda item: item[1]))
    if matches and options.choice_columns and len(matches) < len(options.choice_columns):
        sheet.fail(f"choice_columns mixes {listing(matches, at_most=3)} with other columns. Keep one kind.")
    cell, row = _join(
        design, numbers, np.tile(versions.keys(), len(tasks)), np.repeat(list(tasks.values()), len(sheet))
    )
    tool = (
        "Sawtooth responses" if matches else "surveydown responses" if design.layout == "surveydown" else ""
    )
    return survey_rows(
        sheet,
        options,
        f"{tool or 'responses'} with their design",
        [Question(name, str(number), number in fixed) for name, number in tasks.items()],
        cell=cell,
        alternative=design.alternative.take(row),
        levels=_levels(design, row),
        lost=row < 0,
        used=[version],
    )


def _sawtooth_task(sheet: Sheet, design: DesignRows, numbers: np.ndarray, match: re.Match[str]) -> int:
    """The design's task behind a column such as CBC_Random7 or CBC_Fixed1."""
    kind = design.holdout == (match[2].casefold() == "fixed")
    labels, tasks = design.task.keys(), np.unique(numbers[kind])
    if np.isin(labels[design.holdout], labels[~design.holdout]).any() or not design.holdout.any():
        found = numbers[kind & (labels == str(int(match[3])))]
    else:  # fixed tasks have numbers between the others, which the survey counts apart
        found = tasks[int(match[3]) - 1 :]
    if not len(found):
        sheet.fail(
            f'"{match[0]}" answers a task that {design.attributes.name} does not have. Export the design'
            " with all its tasks, or list the columns to read with choice_columns=[...]."
        )
    return int(found[0])


def _by_task(sheet: Sheet, design: DesignRows, numbers: np.ndarray, options: Options) -> Rows:
    """A row per task with its pick, or a row per alternative with a flag."""
    task = sheet.complete(options.required(sheet, "task"))
    version, versions = _version(sheet, design, options)
    labels, own = design.task.keys(), ~design.shared if design.unplaced else slice(None)
    known = dict(zip(labels[own], numbers[own], strict=True))
    if design.unplaced and not set(task.keys()) <= set(known):  # the answers count fixed tasks too
        known = {str(number): number for number in numbers}
    asked = pd.Series(task.keys()).map(known).fillna(0).to_numpy(dtype=int)
    pair, row = _join(design, numbers, versions.keys(), asked)
    if (row < 0).any():
        at = pair[row.argmin()]
        sheet.fail(f'the design has no task {task[at]} in version "{versions[at]}". Correct it.', at)
    sheet = sheet.without([version, *map(sheet.find, design.attributes.columns)])
    if alternative := options.column(sheet, "alternative"):
        same = sheet.complete(alternative).keys()[pair] == design.alternative.keys()[row]
        tasks = Groups.of(pair)
        own = tasks.highest(np.where(same, row, -1))
        # A row that the design lacks can only be None, which comes last.
        beyond = sheet.codes(alternative).keys() != (tasks.sizes + 1).astype(str)
        if (stray := (own < 0) & beyond & ~sheet[alternative].among(["none"])).any():
            sheet.fail("the design does not have this alternative. Correct it.", int(stray.argmax()))
        rows = read_long(sheet, options)
        rows = replace(rows, columns={**_levels(design, own), **rows.columns}, none=own < 0)
        row = row[tasks.starts]
    else:
        rows = task_rows(sheet, options, pair, design.alternative.take(row), _levels(design, row), [])
    holdout = design.holdout[row] | (False if rows.holdout is None else rows.holdout)
    return replace(rows, layout="responses with their design", holdout=holdout)
