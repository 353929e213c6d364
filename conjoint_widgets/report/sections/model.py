"""What was analysed and how: the sample, the fit and its convergence, and the method."""

import numpy as np
import pandas as pd

from ...charts.formats import shown
from ...charts.results import trace_chart
from ...core.coding import Effect
from ...core.table import noted
from ...fit.scores import prediction_scores
from ...results.part_worths import reversals
from ..project import Project
from ..section import Section

_FEW_RESPONDENTS = 30
_METHODS = {"hmc": "Hamiltonian Monte Carlo", "metropolis": "Random-walk Metropolis within Gibbs"}
_PRIORS = {
    "learned": "Learns how much people differ from the answers (Huang and Wand, 2013)",
    "fixed": "Inverse Wishart with a fixed scale",
    "paper": "Inverse Wishart with a fixed scale in effects coding",
}


def sample(project: Project) -> Section:
    """The size of the study, as a row of figures under the cover."""
    answers = project.answers
    figures = {
        "respondents": f"{answers.n_respondents:,}",
        "choices analysed": f"{answers.n_tasks:,}",
        "attributes": str(len(answers.study.attributes)),
    }
    if answers.is_none.any():
        figures["of choices were None"] = shown(
            answers.is_none[answers.chosen[~answers.holdout]].mean(), "{:.0%}"
        )
    return Section().figures(figures)


def reliability(project: Project, *, holdouts: bool = True) -> Section:
    """How well the model explains the choices, and whether the sampler converged.

    Turn `holdouts` off beside the validation section, which scores those tasks itself.
    """
    fit, answers = project.hb, project.answers
    section = Section("How far the results can be trusted")
    for note in fit.notes:
        section.warning(note)
    if answers.n_respondents < _FEW_RESPONDENTS:
        section.warning(
            f"With fewer than {_FEW_RESPONDENTS} respondents, these figures describe the sample at best."
            " Their intervals may be too narrow for a wider population."
        )
    diagnostics = fit.diagnostics()
    sizes = answers.task_sizes[~answers.holdout]
    chance, rlh = shown(np.exp(-np.log(sizes).mean()), "{:.0%}"), shown(fit.rlh.mean(), "{:.0%}")
    section.finding(
        "The estimation converged." if fit.converged else "The estimation did not converge.",
        f"The model typically gives a respondent's actual choice a probability of {rlh}, where guessing"
        f" gives {chance}. That is measured on the choices that it was fitted to, so it would be lower on"
        " new ones.",
        key=False,
    )
    figures = {
        "root likelihood (RLH)": shown(fit.rlh.mean()),
        "percent certainty": shown(fit.percent_certainty, "{:.0%}"),
        "largest R-hat": shown(diagnostics["r_hat"].max(), "{:.3f}"),
        "smallest effective sample": shown(diagnostics["ess"].min(), "{:,.0f}"),
    }
    section.figures(figures).paragraph(
        "Percent certainty runs from 0% for guessing to 100% for a perfect fit. R-hat and the effective"
        " sample judge the sampler: its runs should agree, with R-hat at most 1.01, and hold at least 400"
        " draws' worth of information on the average and the spread of every part-worth."
    )
    if holdouts and answers.holdout.any():
        held = answers.select_tasks(answers.holdout)
        scores = prediction_scores(fit.predict(held)).iloc[0]
        if scores["tasks"]:
            section.paragraph(
                f"In {scores['tasks']:,.0f} hold-out choices, which the model did not see, its likeliest"
                f" option was the one chosen {scores['hit_rate']:.0%} of the time. Guessing would be right"
                f" {(1 / held.task_sizes).mean():.0%} of the time."
            )
    if diagnostics["ess"].notna().any():
        slowest = diagnostics.sort_values("ess").iloc[0]
        section.chart(trace_chart(fit.trace(), slowest["attribute"], slowest["level"], slowest["quantity"]))
        section.notes(["This is the slowest figure to settle. The chains should overlap and show no trend."])
    for name, count, _ in [] if fit.constraints else reversals(fit).itertuples(index=False):
        if count:
            section.paragraph(
                f"For {count:,} of {answers.n_respondents:,} respondents, at least one step in {name} is"
                " estimated to run against the expected order. Noise causes some of this, above all between"
                " levels that are close."
            )
    project.attach("convergence.csv", diagnostics)
    return section


def method(project: Project) -> Section:
    """The attributes, what the reader decided, and the model."""
    fit, answers = project.hb, project.answers
    coding = fit.utilities.coding
    tested = pd.DataFrame(
        {
            "attribute": answers.study.names,
            "levels tested": [_levels(effect) for effect in coding.effects],
            "fitted as": [_FORMS[effect.form] for effect in coding.effects],
        }
    )
    names = answers.study.names
    pairs = [f"{names[a]} and {names[b]} interact in the model." for a, b in coding.interactions]
    tasks = np.bincount(answers.task_respondent[~answers.holdout])
    products = np.add.reduceat(~answers.is_none, answers.task_starts[:-1], dtype=int)
    none = {False: "", True: ", or None", "dual": ", and then said whether they would buy it"}
    section = Section("Data and method").paragraph(
        f"Each respondent made {_span(tasks[tasks > 0])} choices among {_span(products)} products"
        f"{none[answers.study.none]}."
    )
    section.bullets(answers.notes).table(
        noted(tested.rename(columns=str.capitalize), pairs), "The attributes"
    )
    section.paragraph(
        "A hierarchical Bayes logit model estimates every respondent's part-worths from their own choices,"
        " and borrows from the rest of the sample where those say little. Figures are averages over the"
        " model's draws. Their 95% intervals cover the model's uncertainty and the sampling of respondents."
        " They do not cover an unrepresentative sample, or differences between these choices and others."
    )
    return section.facts(
        {
            "Sampler": f"{_METHODS[fit.method]}, {fit.iterations:,} iterations after warm-up"
            + (f" in each of {fit.chains} chains" if fit.chains > 1 else ""),
            "Prior": _PRIORS[fit.prior],
            **{f"Order imposed on {name}": " < ".join(order) for name, order in fit.constraints.items()},
        }
    )


_FORMS = {
    "levels": "A part-worth for each level",
    "linear": "A straight line",
    "log": "A logarithmic curve",
    "piecewise": "Joined straight lines",
}


def _levels(effect: Effect) -> str:
    levels = effect.shown_levels
    if effect.attribute.continuous:
        return f"{len(effect.attribute.levels):,} values from {levels[0]} to {levels[-1]}"
    return " · ".join(levels)


def _span(counts: np.ndarray) -> str:
    return f"{counts.min():,}" if counts.min() == counts.max() else f"{counts.min():,} to {counts.max():,}"
