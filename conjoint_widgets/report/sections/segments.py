"""Latent class segments: the section of the analysis report, and those of the segments report."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ...charts.formats import shown
from ...charts.segments import (
    criteria_chart,
    segment_importance_chart,
    segment_name,
    segment_worths_chart,
    size_chart,
)
from ...core.errors import ConjointWarning
from ...core.study import NONE
from ...core.table import noted, notes_of
from ...fit.latent_class import SegmentSettings, fit_latent_class
from ...fit.segment_result import SegmentFit
from ...results.ratios import willingness_to_pay
from ...results.segments import MEAN, segment_importance, segment_profiles
from ..project import Project
from ..section import Section
from .findings import joined

_MOST_ROWS_UNASKED = 100_000
_FEW_STARTS = 5
_CLEAR_LEAD = 0.04  # of the sum of a segment's ranges


def segment_fit(project: Project, **changes: Any) -> SegmentFit:
    """The segments that [model] and [segments] describe."""
    answers, options = project.answers, project.file.settings("segments", SegmentSettings).options
    terms = project.terms
    with project.file.blamed(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConjointWarning)  # the sections show the fit's notes
        return project.cached(fit_latent_class, answers, seed=project.seed, **(options | changes), **terms)


def searched(project: Project) -> SegmentFit | None:
    """The segments of a report that is about more. A large study must ask for them.

    Unless it asks, a short search will do if two of its starts agree on the solution.
    """
    if "segments" in project.file.sections:
        return segment_fit(project)
    if len(project.answers.levels) > _MOST_ROWS_UNASKED:
        return None
    fit = segment_fit(project, starts=_FEW_STARTS)
    confirmed = fit.n_segments == 1 or fit.comparison["starts_at_best"][fit.n_segments] > 1
    return fit if confirmed else segment_fit(project)


def segments(project: Project) -> Section:
    """The segments in brief."""
    if (fit := searched(project)) is None:
        return Section("Segments").paragraph(
            "Segments were not searched for, because that takes minutes in a study of this size. To include"
            " them, add a [segments] section to the study file or use the segments template."
        )
    return _summary(project, fit, Section("Segments"), alone=False).notes(fit.notes)


def overview(project: Project) -> Section:
    """How many segments there are, how large, and what matters to each, to open a report on them."""
    fit, section = segment_fit(project), Section("Segments")
    for note in fit.notes:
        # Separation that the prior has dealt with is small print.
        if not (fit.penalty and note.startswith("Perfect separation")):
            section.warning(note)
    _summary(project, fit, section, alone=True)
    return section.chart(size_chart(fit.sizes())) if fit.n_segments > 1 else section


def _summary(project: Project, fit: SegmentFit, section: Section, *, alone: bool) -> Section:
    """Adds the finding, a line on each segment and their importances. Members go to an attached file."""
    if fit.n_segments == 1:
        if fit.rule == "given":
            return section
        return section.finding(
            "No distinct segments were found.",
            f"Up to {fit.comparison.index[-1]} were tried. No split fits enough better than one group to"
            " justify its complexity, as measured by BIC.",
        )
    project.attach("segment membership.csv", fit.membership())
    sizes, importance = fit.sizes(), segment_importance(fit)
    shares = [shown(share, "{:.0%}") for share in sizes["share"]]
    gradual = [note for note in notes_of(fit.criteria()) if note not in fit.notes]
    verb = "can be divided" if gradual or fit.rule == "given" else "fall"
    detail = f"They hold {joined(shares)} of the sample."
    ends = importance.dropna(subset="importance").groupby("attribute")["importance"].agg(["min", "max"])
    if len(ends) > 1:
        widest = ends.iloc[int((ends["max"] - ends["min"]).argmax())]
        detail += (
            f" The importance of {widest.name} varies most, from {widest['min']:.0%} to {widest['max']:.0%}."
        )
    section.finding(f"Respondents {verb} into {fit.n_segments} segments.", detail, key=alone or not gradual)
    section.bullets(
        f"{segment_name(number)} ({share}) {_portrait(fit, importance, number)}."
        for number, share in zip(sizes.index, shares, strict=True)
    )
    return section.notes(gradual).chart(segment_importance_chart(importance))


def preferences(project: Project) -> Section:
    """Each segment's part-worths and willingness to pay."""
    fit = segment_fit(project)
    project.attach("segment coefficients.csv", fit.table())
    if fit.n_segments == 1:
        return Section()
    section = Section("What each segment prefers").paragraph(
        "Compare levels within a segment. Between segments, larger part-worths throughout only mean more"
        " consistent choices. The files beside this report give every standard error."
    )
    section.chart(segment_worths_chart(fit.part_worths))
    if fit.study.price is None or len(fit.study.attributes) < 2:
        return section
    overall = willingness_to_pay(fit)
    base = {name: level for name, level in zip(overall["attribute"], overall["versus"], strict=True) if level}
    frame = pd.DataFrame(overall[["attribute", "level", "versus"]])
    for number in fit.utilities.units:
        own = willingness_to_pay(fit.segment(number), base=base)
        frame[segment_name(number)] = own["wtp"].where(own["low"].notna())
    frame = frame.dropna(subset=frame.columns[3:], how="all")
    if frame.empty:
        return section
    amounts = frame.iloc[:, 3:].abs().stack()
    notes = [notes_of(overall)[-1]]
    if frame.isna().any(axis=None):
        notes.append("A dash marks what cannot be estimated, as when price hardly puts a segment off.")
    return section.table(
        noted(frame, notes),
        "Willingness to pay by segment",
        formats=project.money(0 if amounts.median() >= 10 else 2),
        headings={"versus": "In place of"},
    )


def profiles(project: Project, fit: SegmentFit | None = None) -> Section:
    """The segments by respondent traits. It is empty without traits."""
    fit, asked = fit or segment_fit(project), project.file.settings("segments", SegmentSettings).traits
    if fit.n_segments == 1:
        return Section()
    with project.file.blamed():
        table = segment_profiles(fit, asked)
    if table.empty:
        return Section()
    p = table["p"].groupby("trait", sort=False).first()
    # Many traits are tested at once, so each has its share of the 5%.
    differing = p[p < 0.05 / len(p)].sort_values().index
    numbers = table.drop(columns="p").set_axis([*map(segment_name, fit.utilities.units), "All"], axis=1)
    rows = zip(table.index.get_level_values("value"), numbers.to_numpy(), strict=True)
    texts = pd.DataFrame([_cells(value, row) for value, row in rows], table.index, numbers.columns)
    section = Section("Who is in each segment")
    if len(differing):
        own = numbers.iloc[:, :-1].to_numpy()
        # The last of two values that mirror each other, such as no and yes, reads best.
        gaps = np.where(
            table.index.get_level_values("trait") == differing[0], np.ptp(own, axis=1).round(9), -1
        )
        row = len(gaps) - 1 - int(gaps[::-1].argmax())
        (trait, value), ends = table.index[row], (int(own[row].argmax()), int(own[row].argmin()))
        figure = "the average" if value == MEAN else f"the share of “{value}”"
        contrast = " and ".join(f"{texts.iloc[row, end]!s} in {texts.columns[end]}" for end in ends)
        traits = joined(f"“{name}”" for name in differing)
        section.finding(f"The segments differ by {traits}.", f"For “{trait}”, {figure} is {contrast}.")
    else:
        section.finding("No trait sets the segments apart.", key=False)
    project.attach("segment profiles.csv", table)
    notes = [note for note in notes_of(table) if note not in fit.notes]
    return section.table(noted(texts, notes), "Traits by segment")


def number(project: Project) -> Section:
    """The criteria behind the number of segments, and how reliable the solution is."""
    fit = segment_fit(project)
    table, count = fit.criteria(), fit.n_segments
    table = noted(table, [note for note in notes_of(table) if note not in fit.notes])
    row = table.loc[count]
    reason = {
        "given": "The number of segments was set in advance.",
        "elbow": f"BIC falls steeply up to {count} segments, and hardly any further.",
        "lowest BIC": f"BIC is lowest with {count} segment{'s' * (count > 1)}.",
    }[fit.rule]
    section = Section("How many segments?").paragraph(reason)
    if count > 1:
        sizes = fit.sizes()
        certainty = (sizes["certainty"] * sizes["respondents"]).sum() / sizes["respondents"].sum()
        section.figures(
            {
                "average certainty of membership": f"{certainty:.0%}",
                "random starts reached this solution": f"{row['starts_at_best']} of {row['starts']}",
            }
        )
    if len(table) > 1:
        section.chart(criteria_chart(table))
    formats = dict.fromkeys(["log_likelihood", "bic", "caic", "icl"], "{:,.1f}")
    formats |= {"entropy": "{:.2f}", "smallest_segment": "{:.0%}"}
    agreeing = [
        f"{best} of {starts}" for best, starts in zip(table["starts_at_best"], table["starts"], strict=True)
    ]
    headings = {"log_likelihood": "Log-likelihood", "bic": "BIC", "caic": "CAIC", "icl": "ICL"}
    frame = table[list(formats)].assign(starts_agreeing=agreeing)
    return section.table(frame, "Criteria", formats=formats, headings=headings)


def method(project: Project) -> Section:
    prior = "A weak prior keeps part-worths finite. " if segment_fit(project).penalty else ""
    return (
        Section("Method")
        .paragraph(
            "A latent class logit gives each segment its own part-worths, and each respondent a"
            " probability of belonging to each segment. It was fitted by the EM algorithm from many random"
            f" starts. {prior}Segments are numbered from the largest. The 95% intervals take the number of"
            " segments as known. Entropy is 1 when everyone's segment is certain."
        )
        .bullets(project.answers.notes)
    )


def _cells(value: str, row: np.ndarray) -> list[str]:
    pattern = "{:.0%}" if value != MEAN else "{:,.0f}" if np.abs(row).max() > 100 else "{:.2f}"
    return [shown(cell, pattern) for cell in row]


def _portrait(fit: SegmentFit, importance: pd.DataFrame, segment: int) -> str:
    """What a segment cares about most, and any favourite level that it likes far more than others do."""
    own = importance[importance["segment"] == segment].dropna(subset="importance").nlargest(1, "importance")
    parts = [
        f"cares most about {row.attribute} ({row.importance:.0%} importance)" for row in own.itertuples()
    ]
    worths = pd.DataFrame(fit.part_worths).dropna(axis=1).T
    attributes = worths.index.get_level_values("attribute")
    # Segments differ in scale, so each is measured against the sum of its ranges.
    grouped = worths.groupby("attribute")
    shapes = worths / (grouped.max() - grouped.min()).sum()
    lead = shapes[segment] - shapes.drop(columns=segment).mean(axis=1)
    curves = [effect.attribute.name for effect in fit.utilities.coding.effects if effect.form != "levels"]
    favourite = worths[segment] == grouped[segment].transform("max")
    clear = lead[favourite & (lead > _CLEAR_LEAD) & ~attributes.isin([*curves, fit.study.price, NONE])]
    parts += [
        f"favours {name} “{level}” more than others do" for name, level in clear.nlargest(1).index.to_list()
    ]
    if NONE in attributes:
        none = worths[attributes == NONE].iloc[0]
        ends = {"most": none.idxmax(), "least": none.idxmin()}
        parts += [
            f"is the {end} likely to reject an average product" for end, its in ends.items() if its == segment
        ]
    return joined(parts) if parts else "has no clear favourite"
