"""The section on data quality: who was flagged or excluded, and what the raw choices show."""

from ...charts.formats import shown
from ...charts.quality import counts_chart, position_chart, rlh_chart
from ...checks.counting import counts, position_bias, tied_to_position
from ...checks.quality import exclusion_note
from ...core.table import noted
from ..project import Project
from ..section import Section
from .findings import long_lists_ranked

_MANY = 0.2  # of respondents flagged, for a warning


def quality(project: Project) -> Section:
    """Flags on all who answered, any exclusions, and in the appendix the counts."""
    checked, answers, section = project.quality, project.answers, Section("The quality of the answers")
    people = checked.respondents
    flagged = int(people["flagged"].sum())
    kept = int(people["flagged"].reindex(answers.respondents.ids).sum())
    excluded = exclusion_note(answers)
    decisive = "random" in checked.suspect
    section.finding(
        f"Signs of careless answering were found in {flagged:,} of {len(people):,} respondents."
        if flagged
        else f"The checks{'' if decisive else ' that apply'} found no signs of careless answering.",
        excluded or ("They are flagged, and kept in every figure." if flagged else "Nobody was excluded."),
        key=bool(excluded),
    )
    if excluded and kept:
        section.paragraph(f"Of those flagged, the figures still include {kept:,}.")
    if kept / len(people) > _MANY:
        section.warning(
            f"{shown(kept / len(people), '{:.0%}')} of respondents show signs of careless answering and are"
            " included. Careless answers flatten preferences and overstate what people would pay."
        )
    summary = checked.summary()
    summary["meaning"] = summary["meaning"].str[0].str.upper() + summary["meaning"].str[1:]
    if not decisive:
        section.paragraph(
            "Random answering cannot be told person by person in this study. With these tasks and tastes,"
            f" the usual test would flag {checked.expected_loss:.0%} of attentive respondents too."
        )
        summary = noted(summary[summary["check"] != "random"], checked.notes[2:])
    if "always_none" not in checked.unchecked:
        summary.attrs["notes"] += ("Always choosing None is not counted as careless.",)
    section.table(
        summary.drop(columns="check"),
        "Respondents flagged by each check",
        formats={"share": "{:.1%}"},
        headings={"meaning": "Check"},
    )
    (section if decisive else section.appendix).chart(
        rlh_chart(people["rlh"].to_numpy(), checked.random_rlh, checked.cutoff)
    )

    if not tied_to_position(answers):
        places = position_bias(answers)
        if places["p_value"].min() < 0.05 / len(places):
            most = max(places.to_dict("records"), key=lambda place: place["share"] - place["expected"])
            section.finding(
                "Position on the screen swayed some choices.",
                f"Position {most['alternative']} drew {shown(most['share'], '{:.0%}')} of the products"
                f" picked, against {shown(most['expected'], '{:.0%}')} if all were alike. Where levels rotate"
                " through the positions, this adds noise and favours none of them.",
                key=False,
            )
        else:
            section.paragraph("No position on the screen drew clearly more choices than the others.")
        section.appendix.chart(position_chart(places))
    section.appendix.chart(counts_chart(long_lists_ranked(counts(answers), "share", answers.study)))
    project.attach("respondent_quality.csv", people)
    if len(answers.left_out):
        project.attach("left_out.csv", answers.left_out)
    return section
