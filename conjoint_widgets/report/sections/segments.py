"""Latent class segments: the section of the analysis report, and those of the segments report."""

import pandas as pd

from ...charts.formats import shown
from ...charts.segments import (
    criteria_chart,
    segment_importance_chart,
    segment_name,
    segment_worths_chart,
    size_chart,
)
from ...core.table import noted, notes_of
from ...fit.latent_class import SegmentSettings, fit_latent_class
from ...fit.segment_result import SegmentFit
from ...results.ratios import willingness_to_pay
from ...results.segments import MEAN, segment_importance, segment_profiles
from ..project import Project
from ..section import Section


def segment_fit(project: Project) -> SegmentFit:
    """The segments that [model] and [segments] describe."""
    answers, options = project.answers, project.file.settings("segments", SegmentSettings).options
    terms = project.terms
    with project.file.blamed():
        return project.cached(fit_latent_class, answers, seed=project.seed, **options, **terms)


def segments(project: Project) -> Section:
    """How many segments there are, how large, and what matters to each. Members go to an attached file."""
    fit, section = segment_fit(project), Section("Segments")
    for note in fit.notes:
        # Separation that the prior has dealt with is small print.
        if not (fit.penalty and note.startswith("Perfect separation")):
            section.warning(note)
    if fit.n_segments == 1:
        if fit.rule == "given":
            return Section()
        return section.finding(
            "No distinct segments were found.",
            f"Up to {fit.comparison.index[-1]} were tried, and none fitted enough better than a single group.",
        )
    project.attach("segment membership.csv", fit.membership())
    sizes, importance = fit.sizes(), segment_importance(fit)
    portraits = [_portrait(fit, importance, number) for number in sizes.index]
    shares = [shown(share, "{:.0%}") for share in sizes["share"]]
    gradual = [note for note in notes_of(fit.criteria()) if note not in fit.notes]
    section.finding(
        f"Respondents {'can be divided' if gradual or fit.rule == 'given' else 'fall'} into {fit.n_segments} segments.",
        f"The largest ({shares[0]}) {portraits[0]}. The next ({shares[1]}) {portraits[1]}.",
    )
    section.bullets(
        f"{segment_name(number)} ({share}) {portrait}."
        for number, share, portrait in zip(sizes.index, shares, portraits, strict=True)
    )
    return section.notes(gradual).chart(size_chart(sizes)).chart(segment_importance_chart(importance))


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
    amounts = frame.iloc[:, 3:].abs().stack()
    notes = [
        "A dash marks an amount that cannot be estimated, as when price does not clearly put the segment off.",
        notes_of(overall)[-1],
    ]
    return section.table(
        noted(frame, notes[amounts.count() == frame.iloc[:, 3:].size :]),
        "Willingness to pay by segment",
        formats=project.money(0 if amounts.median() >= 10 else 2),
        headings={"versus": "Compared with"},
    )


def profiles(project: Project) -> Section:
    """The segments by respondent traits. It is empty without traits."""
    fit, asked = segment_fit(project), project.file.settings("segments", SegmentSettings).traits
    if fit.n_segments == 1:
        return Section()
    with project.file.blamed():
        table = segment_profiles(fit, asked)
    if table.empty:
        return Section()
    p = table["p"].groupby("trait", sort=False).first()
    # Many traits are tested at once, so each has its share of the 5%.
    differing = p.index[p < 0.05 / len(p)]
    section = Section("Who is in each segment").finding(
        f"The segments differ by {', '.join(differing)}."
        if len(differing)
        else "No trait sets the segments apart.",
        "The table shows each segment's make-up beside that of the whole sample.",
        key=bool(len(differing)),
    )
    frame = pd.DataFrame(
        [
            [
                shown(cell, "{:.0%}" if value != MEAN else "{:,.0f}" if row.abs().max() > 100 else "{:.2f}")
                for cell in row
            ]
            for (_, value), row in table.drop(columns="p").iterrows()
        ],
        index=table.index,
        columns=[*map(segment_name, fit.utilities.units), "All"],
    )
    project.attach("segment profiles.csv", table)
    return section.table(
        noted(frame, [n for n in notes_of(table) if n not in fit.notes]), "Traits by segment"
    )


def number(project: Project) -> Section:
    """The criteria behind the number of segments, and how reliable the solution is."""
    fit = segment_fit(project)
    table, count = fit.criteria(), fit.n_segments
    row = table.loc[count]
    reason = {
        "given": "The number of segments was set in the study file.",
        "elbow": f"BIC falls steeply up to {count} segments, and the next step gains less than a tenth as much.",
        "lowest BIC": f"BIC is lowest with {count} segment{'s' * (count > 1)}.",
    }[fit.rule]
    section = Section("How many segments?").paragraph(reason)
    if count > 1:
        sizes = fit.sizes()
        certainty = (sizes["certainty"] * sizes["respondents"]).sum() / sizes["respondents"].sum()
        section.figures(
            {
                "mean probability of a respondent's likeliest segment": f"{certainty:.0%}",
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
            "A latent class logit gives each segment its own part-worths, and each respondent a probability of"
            " belonging to each segment. It was fitted by the EM algorithm from many random starts."
            f" {prior}Segments are numbered from the largest. Intervals are 95% intervals that take the number"
            " of segments as known. Entropy is 1 when everyone's segment is certain."
        )
        .bullets(project.answers.notes)
    )


def _portrait(fit: SegmentFit, importance: pd.DataFrame, segment: int) -> str:
    """What a segment cares about most, and the level that it favours most beyond the other segments."""
    own = importance[importance["segment"] == segment].dropna(subset="importance")
    parts = []
    if len(own):
        top = own.loc[own["importance"].idxmax()]
        parts.append(f"cares most about {top['attribute']} ({top['importance']:.0%})")
    worths = pd.DataFrame(fit.part_worths).dropna(axis=1)
    # Segments differ in scale, so each is compared by shape.
    shapes = worths.div(worths.abs().sum(axis=1), axis=0)
    lead = (shapes.loc[[segment]].iloc[0] - shapes.drop(index=segment).mean())[
        shapes.loc[[segment]].iloc[0] > 0
    ]
    lead = lead[[name != fit.study.price for name, _ in lead.index]]
    if len(lead) and lead.max() > 0:
        name, level = lead.index[lead.argmax()]
        parts.append(
            "leans to buying nothing"
            if name == level == "None"
            else f"stands out for favouring {name}: {level}"
        )
    return " and ".join(parts) or "has no clear favourite"
