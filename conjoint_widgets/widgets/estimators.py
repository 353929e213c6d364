"""The three estimators, each with its live plots."""

from collections.abc import Sequence
from typing import Any, ClassVar

import ipywidgets as w
import pandas as pd

from ..charts.chart import Chart
from ..charts.estimation import bootstrap_chart, coefficient_chart
from ..charts.formats import shown
from ..charts.sampler import level_name, sampler_charts, settling_chart
from ..charts.segments import criteria_chart, segment_worths_chart, size_chart, starts_chart
from ..core.answers import Answers
from ..core.progress import Job, Progress
from ..core.storage import fingerprint
from ..fit.hb import hb_job
from ..fit.hb_result import LEAST_ESS, MOST_R_HAT, HierarchicalFit
from ..fit.latent_class import latent_class_job
from ..fit.mnl import mnl_job
from ..fit.mnl_result import LogitFit
from ..fit.segment_result import SegmentFit
from .choosers import Picks
from .controls import Form, choice, number, offer, reveal, row, tick
from .jobs import JobPanel
from .markup import Name, call, cautions, table, tiles
from .model_form import ModelForm


class _Estimator(JobPanel):
    """model: settings that several estimators share, and their owner shows. By default it has its own."""

    takes = Answers
    without_source = "There are no current answers to fit. Read or simulate some first."
    remedy = "The answers or the settings have changed since this fit. Press Start to fit again."
    function: ClassVar[str]
    variable: ClassVar[str]

    def __init__(
        self, answers: Answers | None = None, *, model: ModelForm | None = None, **options: Any
    ) -> None:
        super().__init__()
        self.model = self.watch(model or ModelForm())
        self.form = self.watch(self.build_form())
        self.controls.children = [
            *([] if model else [self.model.box]),
            *self.build_controls(),
            self.form.note,
        ]
        with self.acting():
            if options:
                self.restore(options)
        self.begin(answers)

    def build_form(self) -> Form:
        raise NotImplementedError

    def build_controls(self) -> list[w.Widget]:
        return [self.form.row(), self.run_bar]

    @property
    def settings(self) -> dict[str, Any]:
        return self.model.values | self.form.values

    def restore(self, settings: dict[str, Any]) -> None:
        shared = self.model.controls
        self.model.values = {name: value for name, value in settings.items() if name in shared}
        self.form.values = {name: value for name, value in settings.items() if name not in shared}

    def connect(self) -> None:
        if self.source is not None:
            self.model.fit_to(self.source)

    def adopt(self, value: Any) -> None:
        super().adopt(value)
        if value is not None:
            self.model.describe(value)

    def belongs(self, value: Any) -> bool:
        if value is None or self.source is None:
            return True
        people = {fingerprint(one.respondents.ids) for one in (value.utilities, self.source)}
        return value.study == self.source.study and len(people) == 1

    def code(self) -> str:
        return f"{self.variable} = " + call(self.function, Name("answers"), **self.settings)


class HBPanel(_Estimator):
    """Hierarchical Bayes, live. Takes the keywords of `fit_hb`; `value` is the same fit."""

    makes = HierarchicalFit
    function, variable = "cw.fit_hb", "hb"
    without_value = "Press Start to estimate each respondent's part-worths. The report uses this fit."

    def build_form(self) -> Form:
        return Form(
            method=choice("Sampler", {"hmc": "Hamiltonian (fast)", "metropolis": "Random walk (classic)"}),
            prior=choice(
                "Prior",
                {"learned": "Learned from the answers", "fixed": "Fixed, as is usual", "paper": "Ruzzi's"},
                "How much people are assumed to differ",
            ),
            draws=number("Draws", 0, "Draws of each chain. With 0 it runs until it has converged."),
            constraints=tick(
                "Enforce obvious orders", False, "Nobody prefers a higher price or a lower rank"
            ),
            covariates=Picks("Covariates", "Traits that shift a respondent's expected part-worths"),
        )

    def build_controls(self) -> list[w.Widget]:
        self._traced = self.watch(choice("Trace of", {}, "The level whose draws are plotted"), self.replot)
        return [row(*self.form.controls.values(), self._traced), self.run_bar]

    def connect(self) -> None:
        super().connect()
        if self.source is not None:
            self.form.offer("covariates", {name: name for name in self.source.traits.columns})

    def adopt(self, value: Any) -> None:
        super().adopt(value)
        if value is not None:
            traits = list(dict.fromkeys(trait for trait, _ in value.covariates))
            chosen = {"prior": value.prior, "method": value.method, "covariates": traits}
            self.form.values = chosen | {"constraints": value.constraints or False}

    def job(self) -> Job[Any]:
        return hb_job(self.source, **self.settings)

    def progress_charts(self, record: Progress[Any]) -> Sequence[Chart | str]:
        figures = record.figures
        with self.quietly():
            offer(self._traced, {at: level_name(*level) for at, level in enumerate(figures["levels"])})
        charts = sampler_charts(figures, self._traced.value)
        if not self.running:
            return charts
        return [
            tiles(_convergence(figures.get("r_hat"), figures.get("ess"))),
            *charts,
            settling_chart(figures),
        ]

    def arrange(self) -> None:
        super().arrange()
        reveal(self._traced, self.live.items[:-1] or self.running)

    def draw(self) -> None:
        fit = self.value
        diagnostics = fit.diagnostics()
        figures = {
            "convergence": "Converged" if fit.converged else "Not converged",
            **_convergence(diagnostics["r_hat"].max(), diagnostics["ess"].min()),
            "percent certainty": shown(fit.percent_certainty, "{:.0%}"),
            "root likelihood (RLH)": shown(fit.rlh.mean()),
        }
        formats = {"r_hat": "{:.3f}", "ess": "{:,.0f}"}
        headings = {"r_hat": "R-hat", "ess": "Effective sample"}
        tables = [(diagnostics, "Each level's mean and spread between people")]
        if fit.covariates:
            tables.append((fit.covariate_effects(), "Effects of the covariates"))
        self.exhibit.show(
            cautions(fit.notes) + tiles(figures),
            *(table(one, title, said=fit.notes, formats=formats, headings=headings) for one, title in tables),
        )


def _convergence(r_hat: float | None, ess: float | None) -> dict[str, str]:
    return {
        f"largest R-hat (goal {MOST_R_HAT})": shown(r_hat, "{:.3f}"),
        f"least effective sample (goal {LEAST_ESS})": shown(ess, "{:,.0f}"),
    }


class SegmentPanel(_Estimator):
    """Latent class segments, live. Takes the keywords of `fit_latent_class`; `value` is the same fit."""

    makes = SegmentFit
    function, variable = "cw.fit_latent_class", "segments"
    without_value = "Press Start to look for groups of respondents who choose alike."

    def build_form(self) -> Form:
        counts = {0: "Try 1 to 6 and choose"} | {count: str(count) for count in range(1, 11)}
        return Form(
            segments=choice("Segments", counts),
            starts=number(
                "Starts", 0, "Random starts for each count. With 0, more segments get more starts."
            ),
        )

    @property
    def _options(self) -> dict[str, Any]:
        # In a study file's [segments], `traits` is for the report's profiles.
        return {name: value for name, value in self.settings.items() if name != "traits"}

    def job(self) -> Job[Any]:
        return latent_class_job(self.source, **self._options)

    def progress_charts(self, record: Progress[Any]) -> Sequence[Chart | str]:
        figures = record.figures
        charts = [starts_chart(figures["traces"])] if max(map(len, figures["traces"])) > 2 else []
        return charts + [criteria_chart(figures["criteria"])] * (len(figures["criteria"]) > 1)

    def draw(self) -> None:
        fit = self.value
        criteria = fit.criteria()
        formats = dict.fromkeys(("log_likelihood", "aic", "bic", "caic", "icl"), "{:,.0f}")
        self.exhibit.show(
            cautions(fit.notes),
            size_chart(fit.sizes()),
            segment_worths_chart(fit.part_worths),
            table(
                criteria,
                "Fit by number of segments",
                said=fit.notes,
                formats=formats,
                headings={name: name.upper() for name in list(formats)[1:]},
            ),
        )

    def code(self) -> str:
        return f"{self.variable} = " + call(self.function, Name("answers"), **self._options)


class LogitPanel(_Estimator):
    """The pooled logit. Takes the keywords of `fit_mnl`; `value` is the same fit, with the errors chosen."""

    makes = LogitFit
    function, variable = "cw.fit_mnl", "logit"
    without_value = "Press Start to estimate one set of part-worths for the whole sample."

    def build_form(self) -> Form:
        codings = {"effects": "The attribute's average", "dummy": "A base level"}
        return Form(
            coding=choice("Compare levels with", codings),
            bootstrap=number(
                "Resamples", 0, "How many times to resample respondents and refit, such as 1000"
            ),
        )

    def build_controls(self) -> list[w.Widget]:
        self._errors = self.watch(choice("Errors", {}, "Behind every test and interval"), self._change_errors)
        self._term = self.watch(
            choice("Resamples of", {}, "The term whose resamples are plotted"), self.replot
        )
        return [row(*self.form.controls.values(), self._errors, self._term), self.run_bar]

    def job(self) -> Job[Any]:
        return mnl_job(self.source, **self.settings)

    def progress_charts(self, record: Progress[Any]) -> Sequence[Chart | str]:
        terms, resamples = record.figures["terms"], record.figures["resamples"]
        known = pd.notna(resamples).any(axis=0)
        with self.quietly():
            offer(self._term, {at: level_name(*term) for at, term in enumerate(terms) if known[at]})
        at = self._term.value
        return [] if at is None else [bootstrap_chart(resamples[:, at], level_name(*terms[at]), float("nan"))]

    def _change_errors(self) -> None:
        self.publish(self.value.with_errors(self._errors.value), self.made_from, given=self.given)

    def arrange(self) -> None:
        super().arrange()
        reveal(self._errors, self.value is not None)
        reveal(self._term, self.form["bootstrap"].value and (self.live.items[:-1] or self.running))

    def draw(self) -> None:
        fit = self.value
        kinds = {"robust": "Robust, by respondent", "classical": "Classical"}
        offer(self._errors, kinds | ({"bootstrap": "Bootstrap"} if len(fit.resamples) > 1 else {}))
        self._errors.value = fit.errors
        measures, terms = fit.statistics()["value"], fit.table()
        figures = {
            "log-likelihood": shown(measures["log_likelihood"], "{:,.1f}"),
            "rho squared": shown(measures["rho_squared"], "{:.3f}"),
            "hit rate": shown(measures["hit_rate"], "{:.0%}"),
            "BIC": shown(measures["bic"], "{:,.0f}"),
        }
        headings = {
            "se": "Classical SE",
            "se_robust": "Robust SE",
            "se_bootstrap": "Bootstrap SE",
            "t": "t",
            "p": "p",
        }
        formats = dict.fromkeys(["estimate", "low", "p", *headings], "{:.3f}") | {"t": "{:.1f}"}
        chart = coefficient_chart(terms)
        self.exhibit.show(
            cautions(fit.notes) + tiles(figures),
            table(terms, "Coefficients", said=fit.notes, formats=formats, headings=headings),
            *[chart] * bool(chart.labels),
        )

    def code(self) -> str:
        other = self.value is not None and self.value.errors != "robust"
        return super().code() + (f".with_errors({self.value.errors!r})" if other else "") + "\nlogit.table()"
