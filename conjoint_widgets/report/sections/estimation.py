"""The sections of the estimation report: a pooled logit with its tests, trade-offs, fit and outliers."""

from typing import Any

import numpy as np
import pandas as pd

from ...charts.estimation import coefficient_chart, interval_chart, outlier_chart, willingness_chart
from ...charts.formats import interval, shown
from ...checks.validation import validate
from ...checks.validation_result import weighted_scores
from ...core.errors import ConjointError
from ...core.study import NONE
from ...core.table import noted, notes_of
from ...fit.comparison import compare_models, likelihood_ratio_test
from ...fit.mnl import LogitSettings, fit_mnl
from ...fit.mnl_result import LogitFit
from ...fit.scores import HIT_RATE_CAVEAT
from ...results.poor_fit import outliers
from ...results.ratios import PER_UNIT, willingness_to_pay
from ..project import Project
from ..section import Section
from .findings import joined

_LEAST_TO_SPLIT = 25
_STATUS = {"base": "base level", "confounded": "not identified", "separated": "no finite estimate"}


def logit(project: Project) -> LogitFit:
    """The pooled logit that [model] and [logit] describe, with its bootstrap."""
    resamples = project.file.settings("logit", LogitSettings).bootstrap
    return _fit(project, bootstrap=resamples if project.answers.n_respondents > 1 else 0)


def estimates(project: Project) -> Section:
    """The coefficient table and chart."""
    fit = logit(project)
    table, section = fit.table(), Section("Estimates")
    for note in fit.notes:
        section.warning(note)
    p = fit.attribute_tests()["p"].drop(NONE, errors="ignore")
    clear, unclear = p.index[p < 0.05], p.index[p >= 0.05]
    if len(p):
        headline = f"Choices clearly depend on {joined(clear)}." if len(clear) else "No effect is clear."
        rest = f"No clear effect was found for {joined(unclear)}. " if len(clear) and len(unclear) else ""
        section.finding(headline, f"{rest}Each attribute's levels are tested together, at the 5% level.")
    against = "its attribute's base level" if fit.dummy else "its attribute's average"
    section.paragraph(
        f"An estimate is the utility of a level against {against}; a slope is the utility of one more unit."
        " Only signs and ratios have meaning, because the scale depends on how consistently people choose."
        " Of intervals made in this way, 95% cover the true value."
    )
    chart = coefficient_chart(noted(table, fit.notes))
    if chart.labels:
        section.chart(chart)
    error = "se_robust" if fit.errors == "robust" else "se"
    frame = table[["attribute", "level", "estimate", "low", "high", error, "t"]].assign(p=table["p"].map(_p))
    if (table["status"] != "").any():
        frame["note"] = table["status"].replace(_STATUS)
    pattern = _pattern(table["se"])
    formats = {"estimate": pattern, error: pattern, "t": "{:.1f}"}
    headings = {error: f"{fit.errors.capitalize()} s.e.", "t": "t-ratio", "p": "p (two-sided)"}
    return section.table(noted(frame, fit.notes), "Coefficients", formats=formats, headings=headings)


def errors(project: Project) -> Section:
    """Classical, robust and bootstrap errors side by side."""
    fit = logit(project)
    table = fit.table()
    kept = table[table["status"] == ""]
    if fit.errors != "robust" or kept.empty:
        return Section()
    kinds = ["classical", "robust", *(["bootstrap"] if len(fit.resamples) else [])]
    ratio = float((kept["se_robust"] / kept["se"]).median())
    section = Section("How sure are the estimates?").finding(
        f"Robust errors are typically {ratio:.2f} times the classical ones.",
        "Classical errors take every choice as independent. Robust errors allow for one person's choices"
        " being alike, so this report uses them."
        + (
            f" The bootstrap checks them by resampling respondents {len(fit.resamples):,} times."
            * len(kinds[2:])
        ),
        key=False,
    )
    section.chart(interval_chart({kind: fit.table(errors=kind) for kind in kinds}))
    headings = {"se": "Classical", "se_robust": "Robust", "se_bootstrap": "Bootstrap"}
    frame = kept[["attribute", "level", "estimate", *(name for name in headings if name in kept)]]
    return section.table(frame, "Standard errors", formats=_pattern(table["se"]), headings=headings)


def willingness(project: Project) -> Section:
    """Willingness to pay, with delta-method and bootstrap intervals. It is empty without a price."""
    fit = logit(project)
    if fit.study.price is None or len(fit.study.attributes) < 2:
        return Section()
    table, section = willingness_to_pay(fit), Section("Willingness to pay")
    known = table.dropna(subset="wtp")
    if known.empty:
        return section.notes(notes_of(table))
    money = project.money(0 if known["wtp"].abs().min() >= 10 else 2)
    levels = known[(known["level"] != PER_UNIT) & known["low"].notna()]
    if len(levels):
        top = levels.nlargest(1, "wtp").iloc[0]
        section.finding(
            f"The most valued change is {top['attribute']} from {top['versus']} to {top['level']}, at"
            f" {shown(top['wtp'], money)}.",
            f"The 95% interval is {interval(top['low'], top['high'], money)}. It is the rise in"
            f" {fit.study.price} that would leave respondents indifferent.",
        )
    section.chart(willingness_chart(table, money))
    frame = table[["attribute", "level", "versus", "wtp", "low", "high"]]
    if len(fit.resamples):
        resampled = willingness_to_pay(fit, errors="bootstrap")
        ends = zip(resampled["low"], resampled["high"], strict=True)
        frame = noted(frame.assign(bootstrap=[interval(*pair, money) for pair in ends]), notes_of(resampled))
    headings = {"versus": "Compared with", "wtp": "Amount", "bootstrap": "Bootstrap interval"}
    return section.table(frame, "Amounts and their intervals", formats=money, headings=headings)


def goodness(project: Project) -> Section:
    """Log-likelihoods, criteria, and validation on respondents who were held back."""
    fit = logit(project)
    value, chance = fit.statistics()["value"], float((1 / fit.answers.task_sizes).mean())
    section = Section("Model fit").finding(
        f"The model gives the chosen alternative {value['average_probability']:.0%} on average.",
        f"Guessing would give it {chance:.0%}. Rho-squared is {shown(value['rho_squared'], '{:.3f}')}.",
    )
    section.figures({name: f"{value[name]:,.0f}" for name in ("respondents", "tasks", "parameters")})
    lines = {
        "log_likelihood_start": ("LL at the start", "{:,.2f}"),
        "log_likelihood_equal_shares": ("LL at equal shares", "{:,.2f}"),
        "log_likelihood_observed_shares": ("LL at observed shares", "{:,.2f}"),
        "log_likelihood": ("LL at convergence", "{:,.2f}"),
        "rho_squared": ("Rho², equal shares", "{:.3f}"),
        "rho_squared_adjusted": ("Adjusted rho²", "{:.3f}"),
        "rho_squared_observed_shares": ("Rho², observed shares", "{:.3f}"),
        "aic": ("AIC", "{:,.1f}"),
        "bic": ("BIC, counting respondents", "{:,.1f}"),
        "bic_tasks": ("BIC, counting tasks", "{:,.1f}"),
        "hit_rate": ("Hit rate", "{:.1%}"),
    }
    section.facts({name: shown(value[key], pattern) for key, (name, pattern) in lines.items()})
    section.notes(["LL is the log-likelihood.", HIT_RATE_CAVEAT])
    if fit.answers.n_respondents >= _LEAST_TO_SPLIT and not fit.model.traits:
        try:
            checked = project.cached(
                validate, project.answers, "logit", over="respondents", seed=project.seed, **_options(project)
            )
        except ConjointError as error:
            return section.notes([f"The model could not be tried on respondents who were held back. {error}"])
        own = weighted_scores(fit.answers, fit.predict(fit.answers)["probability"].to_numpy())
        table = pd.concat([own, checked.table()]).set_axis(["Those it was fitted to", "Those held back"])
        formats = {"log_likelihood_per_task": "{:.3f}", "average_probability": "{:.1%}", "hit_rate": "{:.1%}"}
        section.table(
            noted(table[list(formats)].rename_axis("respondents"), checked.notes),
            "Refitted without a quarter of the respondents at a time, and tried on those",
            formats=formats,
            headings={"log_likelihood_per_task": "Log-likelihood per task"},
        )
    return section


def specifications(project: Project) -> Section:
    """For each numeric attribute with part-worths, a test of whether a straight line would do."""
    fit, options = logit(project), _options(project)
    models, tests = {"As reported": fit}, {}
    named = {name.casefold() for name in [*options.get("base", ()), *options.get("fixed", ())]}
    for effect in fit.model.coding.effects:
        name = effect.attribute.name
        if (
            effect.form == "levels"
            and len(effect.attribute.values or ()) > 2
            and name.casefold() not in named
        ):
            straight = _fit(project, linear=[*options.get("linear", ()), name])
            if straight.n_parameters < fit.n_parameters:
                models[f"Linear {name}"], tests[name] = straight, likelihood_ratio_test(straight, fit)
    if not tests:
        return Section()
    found = pd.concat(tests).droplevel(1)
    bent = found.index[found["p_robust"].fillna(found["p"]) < 0.05]
    section = Section("Would a straight line do?").finding(
        f"The effect of {joined(bent)} is not a straight line."
        if len(bent)
        else f"A straight line describes the effect of {joined(tests)} well enough.",
        "Each test compares a part-worth for every level with one slope.",
        key=False,
    )
    table = compare_models(models)[["parameters", "log_likelihood", "rho_squared_adjusted", "aic", "bic"]]
    section.table(
        noted(table, ()),
        "Models side by side",
        formats={
            "log_likelihood": "{:,.1f}",
            "rho_squared_adjusted": "{:.3f}",
            "aic": "{:,.1f}",
            "bic": "{:,.1f}",
        },
        headings={
            "log_likelihood": "Log-likelihood",
            "rho_squared_adjusted": "Adjusted rho²",
            "aic": "AIC",
            "bic": "BIC",
        },
    )
    found = found.assign(p=found["p"].map(_p), p_robust=found["p_robust"].map(_p)).rename_axis("attribute")
    headings = {
        "statistic": "Likelihood ratio",
        "df": "Degrees of freedom",
        "p": "p",
        "p_robust": "Robust p",
        "wald": "Robust Wald",
    }
    caveat = notes_of(next(iter(tests.values())))[-1:]
    return section.table(noted(found, caveat), "Tests against a straight line", headings=headings)


def poor_fits(project: Project) -> Section:
    """The spread of respondents' fit, and the least likely choices. Identifiers go to attached files."""
    found = outliers(logit(project), choices=10)
    people = found.respondents
    if people.empty:
        return Section()
    project.attach("respondent fit.csv", people)
    project.attach("least likely choices.csv", found.choices)
    below = int((people["average_probability"] < people["chance"]).sum())
    section = Section("Outliers").finding(
        f"{below:,} of {len(people):,} respondents are explained less well than by chance.",
        "Some are expected, because one set of part-worths cannot describe everyone. The files beside this"
        " report list every respondent.",
        key=False,
    )
    if len(people) > 1:
        section.chart(outlier_chart(people))
    frame = found.choices[["probability", "chose"]]
    return section.table(
        frame, "The least likely choices", formats="{:.2%}", headings={"chose": "What was chosen"}
    )


def method(project: Project) -> Section:
    return (
        Section("Method")
        .paragraph(
            "A multinomial logit with one set of part-worths for all respondents was fitted by maximum"
            " likelihood. Robust errors are the sandwich estimate, clustered by respondent. Intervals for"
            " willingness to pay use the delta method, and bootstrap intervals are the middle 95% of the"
            " resampled estimates."
        )
        .bullets(project.answers.notes)
    )


def _options(project: Project) -> dict[str, Any]:
    return {
        **project.terms,
        **project.file.settings("logit", LogitSettings).model_dump(
            exclude={"bootstrap"}, exclude_defaults=True
        ),
    }


def _fit(project: Project, **changes: Any) -> LogitFit:
    answers, options = project.answers, _options(project) | changes
    with project.file.blamed():
        return project.cached(fit_mnl, answers, seed=project.seed, **options)


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else shown(value, "{:.3f}")


def _pattern(errors: pd.Series) -> str:
    """Enough decimals for two digits of the smallest standard error."""
    smallest = errors[errors > 0].min()
    return f"{{:.{3 if pd.isna(smallest) else int(np.clip(1 - np.floor(np.log10(smallest)), 2, 8))}f}}"
