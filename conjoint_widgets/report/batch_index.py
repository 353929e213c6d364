"""A batch's index page: what became of each report, and their figures side by side."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from ..charts.chart import Bars, Chart, HeatMap, Series
from ..charts.formats import MISSING, csv_text, shown
from ..core.files import write_text
from .cover import cover_section
from .inputs import Inputs, ReportSettings
from .page import sections_html
from .rendering import folder_of
from .section import Section

SUMMARY = "summary.json"
"""The file in which a report leaves its main figures for the index."""

_COLUMNS = ["measure", "group", "name", "value", "low", "high"]
_MOST_BARS = 4


@dataclass(frozen=True)
class Outcome:
    """What became of one report.

    path: None if it failed, and `error` says why. reused: whether an earlier run had already made it.
    """

    label: str
    path: Path | None = None
    warnings: tuple[str, ...] = ()
    error: str = ""
    reused: bool = False

    def __str__(self) -> str:
        state = (
            f"failed. {self.error}" if self.error else "up to date" if self.reused else f"wrote {self.path}"
        )
        return f"{self.label}: {state}"


def write_index(
    folder: Path, reports: Sequence[Outcome], notes: Sequence[str], inputs: Sequence[Inputs]
) -> Path:
    """Write index.html, and its figures as comparison.csv."""
    files = {report.label: folder_of(report.path) / SUMMARY for report in reports if report.path}
    summaries = {label: json.loads(file.read_bytes()) for label, file in files.items() if file.is_file()}
    rows = [[label, *row] for label, summary in summaries.items() for row in summary["figures"]]
    figures = pd.DataFrame(rows, columns=["report", *_COLUMNS]).astype(dict.fromkeys(_COLUMNS[3:], float))
    write_text(folder / "comparison.csv", csv_text(figures))

    families: dict[frozenset[str], list[str]] = {}
    for label, summary in summaries.items():
        families.setdefault(frozenset(summary["levels"]), []).append(label)
    alike = [labels for labels in families.values() if len(labels) > 1]
    sections = [_listing(reports, summaries, notes)]
    for labels in alike:
        title = "Side by side" if len(alike) == 1 else f"Side by side: {labels[0]} and others like it"
        levels = [summaries[label]["levels"] for label in labels]
        sections.append(_comparison(title, figures[figures["report"].isin(labels)], levels))
    if len(summaries) > 1 and sum(map(len, alike)) < len(summaries):
        sections[0].notes(["Only studies with the same attributes are compared."])
    title, cover = _cover(inputs)
    return write_text(folder / "index.html", sections_html([cover, *sections], title))


def _cover(inputs: Sequence[Inputs]) -> tuple[str, Section]:
    """With the settings on which all the studies agree."""
    settings = [one.report.model_dump(exclude={"template"}) for one in inputs]
    shared = (
        {key: value for key, value in settings[0].items() if all(s[key] == value for s in settings)}
        if inputs
        else {}
    )
    logo = inputs[0].paths().get(shared.pop("logo", "")) if inputs else None
    title, traits = (
        shared.get("title") or "Conjoint studies",
        {trait for one in inputs for trait in one.where},
    )
    kind = f"Reports by {min(traits)}" if len(traits) == 1 else "Reports compared"
    return title, cover_section(kind, title, ReportSettings(**shared), logo)


def _listing(reports: Sequence[Outcome], summaries: Mapping[str, Any], notes: Sequence[str]) -> Section:
    section = Section("The reports")
    if failed := [report for report in reports if report.error]:
        section.warning(
            f"{len(failed):,} of {len(reports):,} reports could not be made. The reasons are below."
        )
    for note in notes:
        section.warning(note)
    rows = []
    for report in reports:
        summary, name = summaries.get(report.label, {}), escape(report.label)
        ranked = [row for row in summary.get("figures", ()) if row[0] == "importance" and row[3] is not None]
        top = max(ranked, key=lambda row: row[3], default=None)
        count = len(report.warnings)
        state = "Failed" if report.error else f"{count} warning{'s' * (count > 1)}" if count else "Complete"
        link = f'<a href="{quote(report.path.name)}">{name}</a>' if report.path else name
        rows.append(
            f'<tr><td>{link}</td><td class="cw-number">{shown(summary.get("respondents"))}</td>'
            f"<td>{escape(f'{top[2]} ({top[3]:.0%})') if top else MISSING}</td><td>{state}</td></tr>"
        )
    head = '<th>Report</th><th class="cw-number">Respondents</th><th>Most important</th><th>Status</th>'
    section.html(f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>")
    if failed:
        section.heading("What failed").facts({report.label: report.error for report in failed})
    if warned := {report.label: " ".join(report.warnings) for report in reports if report.warnings}:
        section.heading("Warnings").facts(warned)
    return section


def _comparison(title: str, figures: pd.DataFrame, levels: Sequence[Mapping[str, list[str]]]) -> Section:
    section = Section(title).paragraph(
        "Each report is estimated from its own answers alone. A difference is called clear where the 95%"
        " intervals do not overlap. Among many reports, a few such differences arise by chance."
    )
    if differing := [
        name for name in levels[0] if any(set(own[name]) != set(levels[0][name]) for own in levels)
    ]:
        section.warning(
            f"The studies tested different levels of {', '.join(differing)}. An attribute's importance grows"
            " with the range that was tested, so compare with care."
        )
    for measure, (heading, what, pattern) in _MEASURES.items():
        own = figures[figures["measure"] == measure].dropna(subset="value")
        own = own[own.duplicated(["group", "name"], keep=False)]
        if measure == "importance":
            own = own.iloc[
                np.argsort(-own.groupby("name")["value"].transform("mean").to_numpy(), kind="stable")
            ]
        if len(own):
            section.heading(heading).finding(*_widest(own, what, pattern)).chart(_chart(own, what, pattern))
    return section


_MEASURES = {
    "importance": ("What matters most", "importance", "{:.0%}"),
    "share": ("Market shares", "share", "{:.0%}"),
    "points": ("What people prefer", "appeal", "{:+.0f}"),
}


def _widest(figures: pd.DataFrame, what: str, pattern: str) -> tuple[str, str]:
    """The largest clear difference."""
    gaps = []
    for (group, name), own in figures.groupby(["group", "name"], sort=False):
        top, bottom = (own.iloc[int(at)] for at in (own["value"].argmax(), own["value"].argmin()))
        if top["low"] > bottom["high"]:
            ends = (f"{shown(end['value'], pattern)} in “{end['report']}”" for end in (top, bottom))
            subject = f"{group} “{name}”" if group else name
            gaps.append((top["value"] - bottom["value"], subject, " and ".join(ends)))
    if not gaps:
        return f"No difference in {what} is clear.", ""
    _, subject, contrast = max(gaps)
    return f"The {what} of {subject} differs most.", f"It is {contrast}."


def _chart(figures: pd.DataFrame, what: str, pattern: str) -> Chart:
    reports, keys = (
        list(figures["report"].unique()),
        pd.MultiIndex.from_frame(figures[["group", "name"]]).unique(),
    )
    table = figures.pivot(index=["group", "name"], columns="report", values=_COLUMNS[3:]).reindex(keys)
    groups, names = (tuple(keys.get_level_values(part)) for part in ("group", "name"))
    title, unit = f"{what.capitalize()} in each report", "Points" if what == "appeal" else what.capitalize()
    notes = ("Points are zero-centred diffs, which are on the same scale in every report.",) * (
        what == "appeal"
    )
    if len(reports) <= _MOST_BARS:
        return Bars(
            title=title,
            value_label=f"{unit}, with 95% interval",
            value_format=pattern,
            labels=names,
            groups=groups if any(groups) else None,
            series=tuple(
                Series(one, *(table[part, one].to_numpy() for part in _COLUMNS[3:])) for one in reports
            ),
            notes=notes,
        )
    labels, values = tuple(": ".join(filter(None, key)) for key in keys), table["value"][reports].to_numpy()
    across = len(reports) <= len(labels)
    return HeatMap(
        title=title,
        value_label=unit,
        value_format=pattern,
        rows=labels if across else tuple(reports),
        columns=tuple(reports) if across else labels,
        values=values if across else values.T,
        centre=0.0 if what == "appeal" else None,
        notes=notes,
    )
