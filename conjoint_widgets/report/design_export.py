"""A design on its way to the field: tables for survey tools, and a questionnaire to print."""

from collections.abc import Sequence
from html import escape
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ..charts.formats import csv_text
from ..core.design import Design, spaced_holdouts
from ..core.errors import ConjointError, check_count, check_option
from ..core.files import replacing, write_text
from ..core.structure import STATUS_QUO
from ..core.study import Study
from ..design.verify import prohibited_products

LAYOUTS = ("plain", "sawtooth", "qualtrics")
QUESTION = "If these were your only options, which would you choose?"
_PRINTED_VERSIONS = 20
_SHEET_ROWS = 1_048_575


def _require_allowed(design: Design) -> None:
    if broken := prohibited_products(design):
        raise ConjointError(f"This design is not fit to field. {broken[0]} Make it again with `make_design`.")


def design_table(design: Design, layout: str = "plain") -> pd.DataFrame:
    """A row per alternative. The survey tools' layouts hold level numbers from 1, and 0 for not shown."""
    check_option("layout", layout, LAYOUTS)
    _require_allowed(design)
    names, codes = design.study.names, design.levels.reshape(-1, design.levels.shape[-1]) + 1
    keys = np.indices(design.levels.shape[:3]).reshape(3, -1).T + 1
    fixed = np.isin(keys[:, 1] - 1, design.holdout_tasks)
    if layout == "sawtooth":
        tasks = design.estimation_levels.shape[1]
        if design.holdout_tasks == spaced_holdouts(tasks, len(design.holdout_tasks)):
            # Sawtooth numbers each kind of task from 1. Hold-outs in other places keep their own numbers.
            for kind in (fixed, ~fixed):
                keys[kind, 1] = np.unique(keys[kind, 1], return_inverse=True)[1] + 1
        order = np.append(np.flatnonzero(fixed & (keys[:, 0] == 1)), np.flatnonzero(~fixed))
        keys[fixed, 0] = 0
        headings = ["Version (0 = Fixed Task)", "Task", "Concept"]
        headings += [f"Att {number} - {name}" for number, name in enumerate(names, 1)]
        return pd.DataFrame(np.hstack([keys, codes])[order], columns=headings)
    if layout == "qualtrics":
        table = pd.DataFrame(np.hstack([keys, codes]), columns=["question_set", "question", "choice", *names])
    else:
        table = design.to_frame()
    if fixed.any():
        table.insert(
            3 if layout == "plain" else table.shape[1], "holdout", fixed.astype(int), allow_duplicates=True
        )
    return table


def level_key(study: Study) -> pd.DataFrame:
    """The label behind each level number."""
    rows = [
        (one.name, number, level) for one in study.attributes for number, level in enumerate(one.levels, 1)
    ]
    return pd.DataFrame(rows, columns=["attribute", "number", "level"])


def price_key(study: Study) -> pd.DataFrame:
    """The conditional prices: a row for each kind of product, and a column for each tier."""
    assert study.price_table
    table, price = study.price_table, study.attributes[study.price_table.price]
    rows = [
        [*study.labels(tuple(zip(table.by, key, strict=True))).values(), *(price.levels[at] for at in own)]
        for key, own in table.rows
    ]
    return pd.DataFrame(rows, columns=[*(study.names[a] for a in table.by), *price.tiers])


def write_design(design: Design, path: str | PathLike[str], *, layout: str = "plain") -> Path:
    """Write a .csv or .xlsx file that `read_design` reads back. A workbook also lists the level numbers.

    layout: "plain" has labels; "sawtooth" and "qualtrics" are those tools' design files.
    """
    table, suffix = design_table(design, layout), Path(path).suffix.lower()
    if suffix == ".csv":
        text = csv_text(table)
        # The byte order mark is for Excel. A survey tool would take it for part of the first heading.
        return write_text(path, text if layout == "plain" else text.removeprefix("\ufeff"))
    if suffix != ".xlsx":
        raise ConjointError(f"{path} must end in .csv or .xlsx.")
    if len(table) > _SHEET_ROWS:
        raise ConjointError(f"The design's {len(table):,} rows do not fit on a sheet. Write it as .csv.")
    options = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    with (
        replacing(path) as scratch,
        pd.ExcelWriter(scratch, engine="xlsxwriter", engine_kwargs=options) as book,
    ):
        for name, frame in {"Design": table, "Levels": level_key(design.study)}.items():
            frame.to_excel(book, sheet_name=name, index=False, freeze_panes=(1, 0))
            book.sheets[name].autofit()
    return Path(path)


TASK_STYLE = """
.cw-task { break-inside: avoid; margin: 0 0 1.6em; }
.cw-task p { margin: .5em 0; }
.cw-task table { width: 100%; border-collapse: collapse; table-layout: fixed; margin: 0; }
div.cw-task table tr > :is(th, td):nth-child(n) { border: 1px solid #9aa3ab; padding: .3em .5em;
  text-align: center; overflow-wrap: anywhere; }
div.cw-task table tr > th[scope=row]:first-child { text-align: left; }
.cw-task table thead th, .cw-task table tfoot tr { background: #8882; print-color-adjust: exact; }
.cw-box { display: inline-block; width: .95em; height: .95em; border: 1.5px solid; vertical-align: -.15em; }
"""
_PAGE_STYLE = """
@page { margin: 16mm; }
body { font: 11pt/1.35 system-ui, sans-serif; max-width: 48em; margin: 2em auto; padding: 0 1em; }
article + article { break-before: page; margin-top: 4em; }
header { display: flex; justify-content: space-between; align-items: baseline; gap: 2em; margin-bottom: 1em;
  border-bottom: 2px solid; }
header span { white-space: nowrap; }
h1 { font-size: 1.4em; margin: 0 0 .3em; }
aside { background: #fff4d6; padding: .6em 1em; margin-bottom: 2em; }
@media print { body { margin: 0; padding: 0; max-width: none; } aside { display: none; }
  article + article { margin-top: 0; } }
"""
_BOX = '<span class="cw-box"></span>'


def task_html(design: Design, version: int, task: int, question: str = QUESTION) -> str:
    """One task as a respondent sees it, for `TASK_STYLE`. Both numbers count from 0."""
    study, products = design.study, design.levels[version, task]
    titles = [f"Option {number + 1}" for number in range(len(products))]
    if study.status_quo:
        titles = [
            STATUS_QUO.name if mark else title for title, mark in zip(titles, products[:, -1], strict=True)
        ]
    head = "".join(f'<th scope="col">{title}</th>' for title in titles)
    rows = "".join(
        f'<tr><th scope="row">{escape(attribute.name)}</th>'
        + "".join(f"<td>{escape(attribute.levels[level]) if level >= 0 else ''}</td>" for level in levels)
        + "</tr>"
        for attribute, levels in zip(study.attributes[: len(study.declared)], products.T, strict=False)
        if (levels >= 0).any()
    )
    boxes = f'<tr><th scope="row">Your choice</th>{f"<td>{_BOX}</td>" * len(products)}</tr>'
    after = {
        False: "",
        True: f"<p>{_BOX} I would not choose any of these.</p>",
        "dual": f"<p>Would you really buy the one that you chose? &ensp;{_BOX} Yes &ensp;{_BOX} No</p>",
    }
    return (
        f'<div class="cw-task"><p><b>{task + 1}.</b> {escape(question)}</p><table><thead><tr><th></th>{head}'
        f"</tr></thead><tbody>{rows}</tbody><tfoot>{boxes}</tfoot></table>{after[study.none]}</div>"
    )


def write_questionnaire(
    design: Design,
    path: str | PathLike[str],
    *,
    versions: Sequence[int] | None = None,
    title: str = "Questionnaire",
    question: str = QUESTION,
) -> Path:
    """Write an HTML page to print, on which each version starts a new sheet.

    versions: which ones, counted from 1. By default, the first 20.
    """
    _require_allowed(design)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ConjointError(f"The questionnaire is an HTML file, and {path} is not. End its name in .html.")
    available, tasks = design.levels.shape[:2]
    chosen = (
        range(1, min(available, _PRINTED_VERSIONS) + 1) if versions is None else np.ravel(versions).tolist()
    )
    parts = []
    if len(chosen) < available:
        parts.append(f"<aside>{len(chosen):,} of {available:,} versions. This note is not printed.</aside>")
    for version in chosen:
        check_count("A version", version, most=available)
        header = (
            f"<header><h1>{escape(title)}</h1><span>Version {version} · Respondent ________</span></header>"
        )
        shown = "".join(task_html(design, version - 1, task, question) for task in range(tasks))
        parts.append(f"<article>{header}{shown}</article>\n")
    return write_text(
        path,
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f"<style>{_PAGE_STYLE}{TASK_STYLE}</style></head>\n<body>{''.join(parts)}</body></html>\n",
    )
