"""Reading answers from a file as it comes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from pydantic import ValidationError

from ..core.answers import Answers
from ..core.design import Design
from ..core.design_files import DesignRows, design_rows
from ..core.errors import ConjointError
from ..core.levels import attribute_name, find_price
from ..core.sheet import Sheet
from ..core.study import Attribute, Study
from ..core.study_file import StudyFile
from ..core.tables import Source, as_utf8, checksum, read_bytes, read_sheet
from .build import build
from .cho import read_cho
from .designed import SAWTOOTH_QUESTION, read_designed
from .long import read_long
from .matrix import read_matrix
from .options import Options
from .qualtrics import read_fields, without_extra_headers
from .rows import Rows
from .wide import read_wide


def read_answers(
    source: Source,
    *,
    study: Study | None = None,
    design: Design | Source | None = None,
    labels: Source | None = None,
    traits: Source | None = None,
    price: str | None = None,
    attributes: Sequence[str] | None = None,
    choice_columns: Sequence[str] | None = None,
    alternatives: Sequence[str] | None = None,
    dual_response: bool | int | str | Sequence[str] | Mapping[str, Any] | None = None,
    none: bool | str | None = None,
    holdout: bool | str | Sequence[int | str] = True,
    weight: str | None = None,
    keep: Sequence[str] = (),
    respondent: str | None = None,
    task: str | None = None,
    alternative: str | None = None,
    chosen: str | None = None,
    version: str | None = None,
    seconds: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Answers:
    """What did each respondent see and choose? Reads CSV, TSV, xlsx, .sav, Parquet, .cho or a DataFrame.

    The layout is recognised, and keywords are needed only for what the file cannot tell. The result's
    `notes` say what was decided, and `left_out` lists whatever was not used.

    study: gives the attributes, the order of their levels, and labels for level codes.
    design: a Design or its file, where the answers hold only each respondent's version and picks.
    labels: a table with a column of level labels for each attribute, in place of a study.
    traits: a second table, with a row per respondent, joined by identifier.
    price, attributes, weight: the columns that hold these.
    choice_columns: in a file with a row per respondent, the questions that hold the choices, in task order.
    alternatives: the answers that stand for the first alternative, the second and so on. In a file with a
        row per task, the alternatives' names in the order of their numbers.
    dual_response: the "would you really buy it?" column or columns, True to find them, the answer that
        means no, or {"columns": [...], "no": "2"}. False ignores the follow-up.
    none: True if tasks offered None without a row for it, or the column that flags its rows.
    holdout: the tasks to hold out of fits, or the column that flags them. False fits fixed tasks too.
    keep: columns to keep as traits although they look personal.
    respondent, task, alternative, chosen, version, seconds: your own names for these columns.
    sheet: a workbook's sheet, if not the first. encoding: a text file's, if not UTF-8 or marked UTF-16.
    """
    given = {name: value for name, value in locals().items() if name in Options.model_fields}
    try:
        options = Options.model_validate(given)
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        raise ConjointError(f"{name} cannot be {given[name]!r}. See help(read_answers).") from error
    if study is not None and not isinstance(study, Study):
        raise ConjointError("study must be a Study. Make one with Study(...) or read_study(path).")
    plan = None if design is None else design_rows(design, study, encoding=encoding)
    if str(source if isinstance(source, str | PathLike) else "").lower().endswith(".cho"):
        name, data = read_bytes(source)
        rows, sources = (
            read_cho(name, as_utf8(name, data, encoding).decode(), options),
            [(name, checksum(data))],
        )
    else:
        table = read_sheet(source, sheet=sheet, encoding=encoding)
        rows, sources = (
            _recognise(without_extra_headers(table), plan, options),
            [(table.name, table.checksum)],
        )
    if plan is not None:
        sources.append((plan.attributes.name, plan.attributes.checksum))
    people = None
    if traits is not None:
        second = without_extra_headers(read_sheet(traits, encoding=encoding))
        key = (respondent and second.find(respondent)) or Options().required(second, "respondent")
        people = (second.without([key]), second.complete(key))
        sources.append((second.name, second.checksum))
    if labels is not None:
        rows = replace(rows, study=_labelled_study(read_sheet(labels, encoding=encoding)))
    answers = build(rows, options, study, people)
    return replace(answers, sources=tuple(source for source in sources if source[1]))


def _recognise(sheet: Sheet, design: DesignRows | None, options: Options) -> Rows:
    if design is None and _is_design(sheet, options):
        sheet.fail("it looks like a design, with no answers. Pass it as design=, beside the answers.")
    if rows := read_matrix(sheet, design, options):
        return rows
    if design is not None:
        return read_designed(sheet, design, options)
    if rows := read_fields(sheet, options) or read_wide(sheet, options):
        return rows
    if not options.column(sheet, "task") and (
        options.choice_columns or sheet.matching(rf"{SAWTOOTH_QUESTION}|cbc_q\d+|vers_CBCONJOINT")
    ):
        sheet.fail('it holds choices but not the levels shown. Pass the design\'s file with design="...".')
    if all(cell.isdigit() for cell in sheet.header):
        sheet.fail("it has no header. Add a first row of names: respondent, task, alternative, chosen, ...")
    return read_long(sheet, options)


def _is_design(sheet: Sheet, options: Options) -> bool:
    anonymous, unanswered = (options.column(sheet, part) is None for part in ("respondent", "chosen"))
    if sheet.find("question_set", "Choice situation", "Version (0 = Fixed Task)"):
        return anonymous
    if sheet.find("altID") and sheet.find("respID"):
        return unanswered
    versioned = anonymous and unanswered and sheet.find("version") is not None
    return versioned and sum(map(sheet.is_flag, sheet.columns)) <= 10  # more are columns of respondents


def _labelled_study(sheet: Sheet) -> Study:
    """From a table with a column for each attribute, and its levels from the top."""
    try:
        attributes = [
            Attribute.of(attribute_name(name), column.labels[column.codes[column.filled]])
            for name, column in sheet.columns.items()
        ]
        return Study(attributes, price=find_price(attributes, []))
    except ConjointError as error:
        sheet.fail(str(error))


class AnswersSettings(Options):
    """A study file's [answers] section: `file`, and the keywords of `read_answers`."""

    file: str | None = None
    design: str | None = None
    labels: str | None = None
    traits: str | None = None


def read_study_answers(file: StudyFile) -> Answers:
    """The answers that a study file's [answers] section names, before any exclusions."""
    keywords = dict(file.settings("answers", AnswersSettings))
    if keywords["file"] is None:
        raise ConjointError(f'{file.path} names no answers. Add [answers] with file = "answers.csv".')
    for name in ("file", "design", "labels", "traits"):
        keywords[name] = keywords[name] and file.locate(keywords[name])
    return read_answers(keywords.pop("file"), study=file.study, **keywords)
