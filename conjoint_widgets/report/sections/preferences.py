"""What people want: importance, the appeal of each level, and how much people differ."""

import warnings
from dataclasses import replace

import pandas as pd

from ...charts.results import importance_chart, part_worth_chart, spread_chart
from ...core.errors import ConjointWarning
from ...core.study import NONE
from ...core.table import noted, notes_of
from ...results.combinations import combination_part_worths
from ...results.importances import importance as importance_of
from ...results.importances import level_performance, zero_centred_diffs
from ...results.pairs import interaction_effects
from ...results.part_worths import heterogeneity, mean_part_worths
from ...results.ratios import willingness_to_pay
from ..project import Project
from ..section import Section
from .findings import (
    disagreement_finding,
    favourites_finding,
    importance_finding,
    long_lists_ranked,
    price_finding,
    worth_finding,
)

_MOST_PAIRS = 20  # more go to the appendix


def importance(project: Project) -> Section:
    """Which attributes drive choice."""
    table = importance_of(project.hb)
    section = Section("What matters most")
    if len(table) < 2:
        return section
    section.finding(*importance_finding(table)).paragraph(
        "An attribute's importance is the gap between its most and least liked levels, as a share of all such"
        " gaps. It is worked out for each person and then averaged, so an attribute that divides people"
        " counts in full."
    )
    study = project.hb.study
    if study.conditions:
        section.paragraph(
            " ".join(f"{study.condition(a)}." for a, _, _ in study.conditions)
            + " Such an attribute's importance holds for the products that have it."
        )
    if study.price_table:
        section.paragraph(
            f"Prices depended on {' and '.join(study.names[a] for a in study.price_table.by)}. The"
            f" importance of {study.price} spans the cheapest to the dearest of all products, and other"
            " attributes are compared at equal prices."
        )
    if table["importance"].notna().any():
        section.chart(importance_chart(table))
    ranked = table.sort_values("importance", ascending=False, kind="stable")
    section.appendix.table(ranked, "Importance", formats="{:.1%}")
    return section


def levels(project: Project) -> Section:
    """How much each level appeals on average. Each respondent's part-worths go to an attached file."""
    fit = project.hb
    diffs, worths = zero_centred_diffs(fit), mean_part_worths(fit)
    section = Section("What people prefer")
    for finding in (favourites_finding(worths, fit.study), price_finding(diffs, fit.study)):
        if finding:
            section.finding(*finding)
    section.paragraph(
        "Each bar shows how much more or less a level appeals than its attribute's average. A negative"
        " figure means less liked than the other levels, not disliked. Compare levels within an attribute,"
        " or compare gaps between attributes."
    )
    if diffs["diff"].notna().any():
        section.chart(part_worth_chart(long_lists_ranked(diffs, "diff", fit.study)))
    if len(combined := combination_part_worths(fit)):
        section.paragraph(
            "Some attributes cannot be told apart, but the combinations of them that were shown can be"
            " compared."
        )
        section.chart(replace(part_worth_chart(combined), title="Appeal of the combinations shown"))
        section.appendix.table(combined, "Part-worths of the combinations shown", formats="{:+.2f}")
    if fit.utilities.coding.interactions:
        _interactions(section, interaction_effects(fit))
    keys = ["attribute", "level"]
    performance = level_performance(fit)
    table = (
        pd.DataFrame(worths)
        .merge(diffs[[*keys, "diff"]], how="left", on=keys)
        .merge(performance[[*keys, "performance"]], how="left", on=keys)
    )
    notes = [
        "Part-worths are on the logit scale, from which shares are computed. Points are zero-centred diffs:"
        " each person's part-worths, scaled so that their average attribute spans 100. Performance is the"
        " average part-worth as a share of the sum of the attributes' ranges."
    ]
    if (table["attribute"] == NONE).any():
        notes.append("None is the appeal of buying nothing, compared with a product of average levels.")
    section.appendix.table(
        noted(table, [*notes_of(worths), *notes_of(diffs), *notes_of(performance), *notes]),
        "Average part-worths",
        formats={"part_worth": "{:+.2f}", "diff": "{:+.1f}", "performance": "{:+.1%}"},
        headings={"part_worth": "Part-worth", "diff": "Points"},
    )
    individuals = fit.part_worths.copy()
    individuals[("RLH", "RLH")] = fit.rlh
    project.attach("utilities.csv", individuals)
    return section


def _interactions(section: Section, effects: pd.DataFrame) -> None:
    section.heading("Levels that go together").paragraph(
        "An interaction is what a pair of levels adds to, or takes from, the sum of their own part-worths."
    )
    for name, own in effects.groupby("interaction", sort=False):
        clear = own[(own["low"] > 0) | (own["high"] < 0)]
        if len(clear):
            top = clear.iloc[int((clear["effect"] + 1e-6).abs().argmax())]  # of mirrored pairs, the gain
            how = "better" if top["effect"] > 0 else "worse"
            section.paragraph(
                f"In {name}, “{top['first']}” with “{top['second']}” does {how}"
                f" than the two would suggest, by {abs(top['effect']):.2f} on the logit scale. Of"
                f" {own['effect'].count()} pairs, {len(clear)} have an interval that excludes zero."
            )
        else:
            section.paragraph(f"In {name}, no pair of levels clearly differs from the sum of its parts.")
        (section if len(own) <= _MOST_PAIRS else section.appendix).table(
            noted(own.drop(columns="interaction").reset_index(drop=True), notes_of(effects)),
            f"Interaction of {name}",
            formats={"effect": "{:+.2f}"},
            headings={"first": "Level", "second": "With"},
        )


def differences(project: Project) -> Section:
    """How far individuals are from the average."""
    table = heterogeneity(project.hb)
    section = Section("How much people differ")
    if table["sd"].isna().all():
        return section
    if finding := disagreement_finding(table, project.hb.study):
        section.finding(*finding)
    section.paragraph(
        "Averages hide disagreement. Each band spans the middle 90% of people, and its dot is the median"
        " person. Where a band lies on both sides of zero, the level attracts some people and puts others"
        " off."
    )
    partial = table.loc[table["attribute"] != NONE, "favourite"].isna().any()
    among = ["A level that has no estimate is left out when favourites are counted."] if partial else []
    section.chart(spread_chart(long_lists_ranked(table, "p50", project.hb.study)))
    section.appendix.table(
        noted(table[["attribute", "level", "sd", "favourite", "low", "high"]], [*notes_of(table), *among]),
        "Who likes what best",
        formats={"favourite": "{:.0%}"},
        headings={"sd": "Spread (sd)", "favourite": "Like it best"},
    )
    if project.hb.covariates:
        _trait_effects(section, project.hb.covariate_effects())
    return section


def _trait_effects(section: Section, effects: pd.DataFrame) -> None:
    clear = effects[(effects["low"] > 0) | (effects["high"] < 0)]
    section.heading("Differences by trait").paragraph(
        f"Of {effects['effect'].count():,} effects of a trait on a part-worth, {len(clear):,} have an"
        " interval that excludes zero. Chance alone would put about one in twenty there."
    )
    if len(clear):
        section.table(clear, "Clear effects of traits on part-worths", formats={"effect": "{:+.2f}"})
    section.appendix.table(effects, "How traits shift part-worths", formats={"effect": "{:+.2f}"})


def worth(project: Project) -> Section:
    """What each level is worth in money, if the study has a price whose effect is clear."""
    section = Section("What features are worth")
    if project.hb.study.price is None:
        return section
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConjointWarning)  # the table's notes say the same
        table = willingness_to_pay(project.hb)
    if table["wtp"].isna().all():
        return section
    prices = project.hb.study[project.hb.study.price].values or (0,)
    money = project.money(0 if max(prices) - min(prices) >= 50 else 2)
    if finding := worth_finding(table, money):
        section.finding(*finding)
    section.paragraph(
        "Willingness to pay is the rise in price that would just cancel a level's appeal for the median"
        " person. It ranks features in money. It is not a price to charge."
    )
    if (table["wtp"].abs() > max(prices) - min(prices)).any():
        beyond = "An amount larger than the tested range of prices is an extrapolation."
        table = noted(table, [*notes_of(table), beyond])
    return section.table(
        table[["attribute", "level", "versus", "wtp", "low", "high"]],
        "Willingness to pay",
        formats={"wtp": money},
        headings={"versus": "In place of", "wtp": "Worth"},
    )
