"""The sections of the design report."""

from itertools import combinations
from math import exp

import numpy as np

from ...algorithms.design_arrays import a2
from ...charts import design as charts
from ...charts.formats import shown
from ...checks.power import simulate_power
from ...checks.sample_sizes import margin_of_error, sample_size
from ...core.coding import TERMS
from ...core.errors import listing
from ...design.judge import DesignQuality, judge_design
from ...design.rules import bans_of, described
from ...design.structured import as_varied
from ..design_export import QUESTION, TASK_STYLE, price_key, task_html
from ..design_files import design_settings, planned_model, project_design
from ..project import Project
from ..section import Section

_USUAL_ERROR = 0.05  # the rule of thumb for a main effect's standard error
_LOW_EFFICIENCY = 0.6


def _judged(project: Project) -> DesignQuality:
    return project.cached(judge_design, project_design(project), **planned_model(project))


def questionnaire(project: Project) -> Section:
    """What respondents will see."""
    design = project_design(project)
    study, (versions, tasks, alternatives, _) = design.study, design.estimation_levels.shape
    counts = {"versions": versions, "tasks each": tasks, "hold-out tasks": len(design.holdout_tasks)}
    counts |= {"products in a task": alternatives}
    section = Section("The questionnaire").figures({name: f"{n:,}" for name, n in counts.items() if n})
    section.facts({attribute.name: " · ".join(attribute.levels) for attribute in study.declared})
    if study.price_table:
        section.table(
            price_key(study), "The prices shown", headings={one: one for one in price_key(study).columns}
        )
    if design.holdout_tasks:
        numbers = listing(task + 1 for task in design.holdout_tasks).replace('"', "")
        section.paragraph(
            f"The hold-out tasks (at {numbers}) are the same for everyone. They test the model's predictions,"
            " so they are left out of the fit and of the figures below."
        )
    example = task_html(design, 0, 0, design_settings(project).question or QUESTION)
    section.heading("A task as respondents see it").html(f"<style>{TASK_STYLE}</style>{example}")
    return section.notes(design.notes)


def efficiency(project: Project) -> Section:
    """How near the design comes to a perfect one, and how precise its estimates will be."""
    quality, respondents = _judged(project), design_settings(project).respondents
    section = Section("Efficiency and precision")
    for fault in quality.faults:
        section.warning(fault)
    if quality.efficiency < _LOW_EFFICIENCY:
        section.warning(
            "The design is far from a perfect one for main effects. Check that its prohibitions, overlap,"
            " priors and method are meant."
        )
    if np.isfinite(quality.efficiency):
        aimed = quality.model.coefficients.any() or any(planned_model(project)[key] for key in TERMS)
        section.finding(
            f"The design is {quality.efficiency:.1%} efficient.",
            "That compares it with a perfect design of the same size, for main effects when all products are"
            " equally attractive."
            + " This one gives up some of that to suit its priors and model."
            * bool(aimed),
        )
    figures = {"D-error": shown(quality.d_error, "{:.4f}")}
    alone = np.isfinite(quality.version_d_errors)
    if len(alone) > 1 and alone.all():
        figures["D-error of the worst version"] = shown(quality.version_d_errors.max(), "{:.4f}")
    plain = not quality.design.study.is_structured  # otherwise attributes are meant to depend on each other
    if plain:
        figures["A2"] = shown(quality.a2, "{:.4f}")
    section.figures(figures | {"parameters": str(len(quality.information))})
    section.paragraph(
        "The D-error is the typical variance of an estimate from one respondent: lower is better."
        + " A2 is zero when the attributes vary independently of each other." * plain
    )
    if len(alone) > 1 and not alone.all():
        section.paragraph(
            f"{(~alone).sum():,} of the {len(alone):,} versions cannot estimate every parameter alone."
            " The sample's results do not need that, but each person's own will lean more on other people's."
        )
    errors = quality.standard_errors(respondents)
    if not np.isfinite(quality.d_error):
        return section.chart(charts.precision_chart(errors))
    mains = errors["se"][errors.index.isin(quality.design.study.names, level="attribute")]
    attribute, level = mains.index[int(mains.round(9).argmax())]
    section.finding(
        f"With {respondents:,} respondents, no level's standard error is above {mains.max():.3f}.",
        f"That is {'within' if mains.max() <= _USUAL_ERROR else 'above'} the usual aim of {_USUAL_ERROR}."
        f" The largest is for {attribute} “{level}”.",
    )
    return section.chart(charts.precision_chart(errors))


def balance(project: Project) -> Section:
    """How evenly levels, pairs of levels and positions are used, and how often a task repeats a level."""
    quality = _judged(project)
    if quality.design.study.price_table or quality.design.study.status_quo:
        quality = judge_design(as_varied(quality.design), priors="zero")
    study, levels = quality.design.study, quality.design.estimation_levels
    frequencies, overlap = quality.frequencies(), quality.overlap()
    shares = frequencies["balance"]
    lean = np.nanmax((quality.positions() - 1 / levels.shape[2]).abs())
    headline = "The levels of each attribute are shown about equally often."
    if (shares - 1).abs().max() > 0.05:
        headline = f"Levels are shown from {shares.min():.2f} to {shares.max():.2f} times their even share."
    section = Section("Balance and overlap").finding(
        headline,
        f"No level's share of any position in a task is more than {lean * 100:.1f} points from even.",
    )
    section.chart(charts.balance_chart(frequencies))
    rows, counts = levels.reshape(-1, levels.shape[-1]), study.level_counts
    related = {frozenset(condition[:2]) for condition in study.conditions}
    met = (pair for pair in combinations(range(len(counts)), 2) if (rows[:, pair] >= 0).all(axis=1).any())
    if pairs := [pair for pair in met if frozenset(pair) not in related]:
        first, second = max(pairs, key=lambda pair: a2(rows[:, pair], [counts[a] for a in pair]))
        section.paragraph(
            f"The least evenly combined pair is {study.names[first]} and {study.names[second]}."
        )
        section.chart(charts.pair_chart(quality.pair_frequencies(study.names[first], study.names[second])))
    section.paragraph(
        "Overlap is a level that appears more than once in a task. Main effects are measured best with none."
        " With some, people who insist on one level still reveal what else matters to them."
    )
    headings = {"repeated": "Tasks with a repeated level", "all_alike": "Tasks with one level throughout"}
    section.table(overlap[list(headings)], "Overlap", formats="{:.0%}", headings=headings)
    few = [name for name, count in zip(study.names, counts, strict=True) if count < levels.shape[2]]
    return section.notes(
        [f"Repeats are unavoidable for {listing(few)}: a task has more products than levels."] if few else []
    )


def prohibitions(project: Project) -> Section:
    """The rules, and what they cost in precision. Empty without any."""
    quality = _judged(project)
    bans = [described(quality.design.study, ban) for ban in bans_of(quality.design.study)]
    if not bans:
        return Section()
    cost = project.cached(DesignQuality.prohibition_cost, quality)
    each, overall = cost["extra_respondents"].iloc[:-1], cost["extra_respondents"].iloc[-1]
    return (
        Section("Prohibitions")
        .finding(
            f"The prohibitions cost {max(overall, 0):.0%} more respondents for the same precision.",
            f"They cost most for {each.idxmax()}: {max(each.max(), 0):.0%}.",
        )
        .paragraph("No task shows any of these:")
        .bullets([*bans[:20], *([f"{len(bans) - 20:,} more"] if len(bans) > 20 else [])])
        .table(cost, "What the prohibitions cost", formats="{:+.0%}")
    )


def respondents(project: Project) -> Section:
    """The sample that is needed, by simulation and by the rules of thumb."""
    design, settings = project_design(project), design_settings(project)
    if not np.isfinite(_judged(project).d_error):
        return Section()
    options = {"difference": settings.difference, "seed": project.seed, **planned_model(project)}
    power = project.cached(simulate_power, design, **options)
    table, planned = power.table(), settings.respondents
    needed = table["respondents"].fillna(np.inf)
    split = 1 / (1 + exp(-power.difference))
    section = Section("Sample size")
    if np.isfinite(needed.max()):
        rounded = float(f"{needed.max():.2g}")
        headline = (
            f"It takes about {rounded:,.0f} respondents to detect a difference of {power.difference:g}."
        )
    else:
        headline = f"A difference of {power.difference:g} is too small to detect in {needed.idxmax()}."
    short = list(needed.index[needed > planned])
    section.finding(
        headline,
        f"That is a preference of {split:.0%} to {1 - split:.0%} between two levels of any attribute, found"
        f" in {power.target:.0%} of studies. The planned {planned:,} are "
        + (f"too few for {listing(short)}." if short else "enough."),
    )
    section.chart(charts.power_chart(power.curve(), power.target))
    section.table(table, f"Respondents for {power.target:.0%} power", formats="{:,.0f}")
    section.table(sample_size(design), "Rules of thumb")
    return section.paragraph(
        f"With {planned:,} respondents, a share has a margin of error of at most"
        f" ±{100 * margin_of_error(planned):.1f} points."
    )
