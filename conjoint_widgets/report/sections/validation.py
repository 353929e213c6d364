"""The section on validation: how well the models predict choices that they have not seen."""

import numpy as np
import pandas as pd

from ...charts.formats import shown
from ...charts.validation import calibration_chart, held_out_share_chart, interaction_chart
from ...checks.held_out import ESTIMATORS
from ...checks.validation import ValidationSettings, model_keywords, validate
from ...checks.validation_result import Validation
from ...core.errors import ConjointError
from ...core.table import noted, notes_of
from ...fit.latent_class import SegmentSettings
from ..project import Project
from ..section import Section
from .findings import joined

_FORMATS = {
    "log_likelihood_per_task": "{:.3f}",
    "difference": "{:+.3f}",
    "se": "{:.3f}",
    "hit_rate": "{:.1%}",
    "share_error": "{:.1%}",
}
_HEADINGS = {
    "log_likelihood_per_task": "Log-likelihood per task",
    "difference": "Against the best",
    "se": "Standard error",
}
_TITLE = "How well the model predicts"
_LEAST_RESPONDENTS = 25
_MOST_ROWS_FOR_SEGMENTS = 100_000
_SPLITS = {
    "holdouts": "The models were fitted without the survey's fixed hold-out tasks, and then predicted them.",
    "tasks": "Some of each respondent's tasks were set aside, in turn, and predicted from the rest.",
    "respondents": "Some respondents were set aside, in turn, and their choices predicted from the others'.",
}


def validation(project: Project) -> Section:
    """The comparison that [validation] asks for, or by default that of logit, segments and HB."""
    answers, asked = project.answers, "validation" in project.file.sections
    options = project.file.settings("validation", ValidationSettings).model_dump()
    if not asked and answers.n_respondents < _LEAST_RESPONDENTS:
        return Section()
    if options["models"] is None and len(answers.levels) > _MOST_ROWS_FOR_SEGMENTS:
        options["models"] = [one for one in ESTIMATORS if one != "segments" or one in project.file.sections]
    segments = project.file.settings("segments", SegmentSettings).options
    options |= model_keywords(project.inputs.model.model_dump() | project.terms | segments)
    try:
        with project.file.blamed():
            result = project.cached(validate, answers, **options | {"seed": project.seed})
    except ConjointError as error:
        if asked:
            raise
        return Section(_TITLE).paragraph(f"The model could not be validated. {error.__cause__}")
    return _described(result)


def featured(result: Validation) -> str:
    """The model to describe: the one behind a report's figures, or else the best."""
    return ESTIMATORS["hb"] if ESTIMATORS["hb"] in result.held_out.models else result.best


def verdict(result: Validation) -> tuple[str, str]:
    """Which model is best and how surely, and then how often the featured one is right."""
    table, answers, name = result.table(), result.held_out.answers, featured(result)
    close = table.index[~(-table["difference"] > 2 * table["se"])]
    if not table["rho_squared"].iloc[0] > 0:
        headline = "Held-out choices are predicted no better than by guessing."
    elif len(table) == 1:
        headline = "Held-out choices are predicted better than by guessing."
    elif len(close) > 1:
        headline = f"{joined(close)} predict held-out choices about equally well."
    else:
        headline = f"The best predictions of held-out choices come from {result.best}."
    weights = answers.respondents.weights[answers.task_respondent]
    return headline, (
        f"In {len(weights):,} choices that it had not seen, {name} picked the right option"
        f" {shown(table['hit_rate'][name], '{:.0%}')} of the time. Guessing would be right"
        f" {np.average(1 / answers.task_sizes, weights=weights):.0%} of the time."
    )


def interaction_verdict(table: pd.DataFrame) -> tuple[str, str]:
    """What the search found, and what follows from it."""
    found = table[table["found"]]
    tried = (
        f"{len(table):,} {'pair of attributes was' if len(table) == 1 else 'pairs of attributes were'} tried."
    )
    if found.empty:
        return "No further interaction clearly improves the predictions.", tried
    return (
        f"Predictions improve with {joined(found['first'] + ' × ' + found['second'])}.",
        f"{tried} Where two attributes interact, the effect of one depends on the other. The model does not"
        " include this yet: add it to the interactions, and validate again.",
    )


def score_table(section: Section, result: Validation) -> Section:
    """Adds the comparison of the models."""
    table = result.table()
    columns = [name for name in _FORMATS if len(table) > 1 or name not in ("difference", "se")]
    scores = noted(table[columns], notes_of(table))
    return section.table(scores, "Predictions of held-out choices", formats=_FORMATS, headings=_HEADINGS)


def _described(result: Validation) -> Section:
    table, calibration, section = result.table(), result.calibration(), Section(_TITLE)
    headline, detail = verdict(result)
    section.finding(headline, detail, key=False)
    if not table["rho_squared"].iloc[0] > 0:
        section.warning(f"{headline} Do not rely on simulated shares.")
    section.paragraph(
        f"{_SPLITS[result.over]} Log-likelihood rewards giving a high probability to what was really chosen,"
        " and is better the closer it is to zero. A difference under two standard errors may be chance."
        " This tests the model against the survey, not against a real market."
    )
    score_table(section, result)
    section.chart(calibration_chart(calibration, featured(result)))
    if result.has_shares:
        chart = held_out_share_chart(result.shares(), featured(result))
        (section if result.over == "holdouts" else section.appendix).chart(chart)
    if result.interactions is not None and len(result.interactions):
        section.finding(
            *interaction_verdict(result.interactions), key=bool(result.interactions["found"].any())
        )
        section.chart(interaction_chart(result.interactions))
    if len(table) > 2:
        section.appendix.table(
            noted(result.differences()[["model", "versus", "difference", "se"]], ()),
            "Differences in held-out log-likelihood per task",
            formats=_FORMATS,
            headings={"se": "Standard error", "versus": "Compared with"},
        )
    return section
