"""The results panel: one summary of a fit at a time, for everyone or for a subgroup."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..charts.chart import Chart
from ..charts.estimation import outlier_chart, willingness_chart
from ..charts.formats import csv_text, currency_of, money_pattern
from ..charts.results import importance_chart, part_worth_chart, spread_chart
from ..charts.segments import segment_importance_chart, segment_name
from ..core.answers import Answers
from ..core.study import Study
from ..core.utilities import Utilities, utilities_of
from ..fit.base import Fit
from ..fit.segment_result import SegmentFit
from ..results.importances import importance, level_performance, zero_centred_diffs
from ..results.part_worths import heterogeneity
from ..results.poor_fit import outliers
from ..results.ratios import willingness_to_pay
from ..results.segments import segment_importance, segment_profiles
from .controls import html, mark, offer, reveal, row, tabs
from .figures import Exhibit
from .markup import Name, call, caption, cautions, link, table
from .panel import Panel
from .subgroup import Subgroup

WITHOUT_FIT = "There is no fit yet. Estimate a model first."


def money_of(study: Study, decimals: int = 2) -> str:
    """The format of the study's amounts."""
    return money_pattern(currency_of(study[study.price].levels) if study.price else "", decimals)


@dataclass(frozen=True)
class _Summary:
    """A tab: its name, what it shows, and whether it can be had from a fit with these answers."""

    name: str
    meaning: str
    applies: Callable[[Any, Answers | None], object] = lambda fit, answers: True


_SUMMARIES = {
    "importance": _Summary(
        "Importance", "The gap between an attribute's best and worst level, as a share of all such gaps."
    ),
    "zero_centred_diffs": _Summary(
        "Part-worths", "Zero-centred diffs: scaled so that the average attribute spans 100 points."
    ),
    "level_performance": _Summary(
        "Level performance", "How much each level helps or hurts, as a share of all the attributes' ranges."
    ),
    "heterogeneity": _Summary(
        "Spread",
        "How much people differ. The dot is the median person, and the line spans nine people in ten.",
        lambda fit, _: len(utilities_of(fit).units) > 1,
    ),
    "segment_importance": _Summary(
        "Segment profiles",
        "What matters to each segment, and who is in it.",
        lambda fit, _: isinstance(fit, SegmentFit),
    ),
    "willingness_to_pay": _Summary(
        "Willingness to pay",
        "The rise in price that would just cancel a level's appeal, without regard to rivals.",
        lambda fit, _: utilities_of(fit).coding.study.price,
    ),
    "outliers": _Summary(
        "Outliers",
        "The respondents and the choices that the model explains worst.",
        lambda fit, answers: isinstance(fit, Fit) and (answers or hasattr(fit, "answers")),
    ),
}
_TABLES: dict[str, Callable[[Any], pd.DataFrame]] = {
    "importance": importance,
    "zero_centred_diffs": zero_centred_diffs,
    "level_performance": level_performance,
    "heterogeneity": heterogeneity,
    "segment_importance": segment_importance,
    "willingness_to_pay": willingness_to_pay,
}
_UNFILTERED = ("segment_importance", "outliers")


class ResultsPanel(Panel):
    """Summaries of any fit. `value` is the fit, and `table` the figures on show. Outliers need `answers`."""

    makes = takes = (Fit, Utilities)
    keeps_value = False
    without_source = WITHOUT_FIT

    def __init__(self, fit: Any = None, answers: Answers | None = None) -> None:
        super().__init__()
        self.answers, self.fit_name = answers, "fit"
        self.table: pd.DataFrame | None = None
        self._made: dict[Any, tuple[pd.DataFrame, list[Chart | str]]] = {}  # so that going back is instant
        self._subgroup, self._exhibit = Subgroup(), Exhibit()
        self._summary = self.watch(tabs({}, "cw-grow"), self._show)
        self.watch(self._subgroup.control, self._show)
        self.controls.children = [row(self._summary, self._subgroup.control)]
        self._download = html()
        self.output.children = [self._exhibit, self._download]
        self.begin(fit)

    def connect(self) -> None:
        fit, self._made = self.source, {}
        self._subgroup.fit_to(fit)
        if fit is not None:
            offer(
                self._summary,
                {key: one.name for key, one in _SUMMARIES.items() if one.applies(fit, self.answers)},
            )
        reveal(self.controls, fit is not None)
        self._show()

    def adopt(self, value: Any) -> None:
        self.source = value

    def _show(self) -> None:
        self.table = None
        mark(self.output, "cw-stale", True)  # until the new figures are there
        self.publish(self.source)

    def draw(self) -> None:
        key = self._summary.value
        self._subgroup.control.disabled = key in _UNFILTERED
        if key in _UNFILTERED:
            self._subgroup.control.index = 0
        fit = self._subgroup.fit
        if (view := (key, self._subgroup.control.value)) not in self._made:
            self._made[view] = self._figures(key, fit)
        self.table, items = self._made[view]
        self._exhibit.show(cautions(fit.notes) + caption(_SUMMARIES[key].meaning), *items)
        self._download.value = link(f"{key}.csv", csv_text(self.table).encode(), "Download the table")

    def _figures(self, key: str, fit: Any) -> tuple[pd.DataFrame, list[Chart | str]]:
        if key == "outliers":
            found = outliers(fit, self.answers)
            worst = found.respondents.head(10).rename(index=str)
            shares = dict.fromkeys(
                ["average_probability", "chance", "lowest_probability", "probability"], "{:.1%}"
            )
            return found.respondents, [
                outlier_chart(found.respondents),
                table(
                    worst,
                    "The worst explained respondents",
                    said=fit.notes,
                    formats=shares,
                ),
                table(
                    found.choices.astype({"respondent": str}),
                    "The least likely choices",
                    said=found.choices.attrs["notes"],
                    formats=shares,
                ),
            ]
        figures = _TABLES[key](fit)
        if key == "willingness_to_pay":
            return figures, [willingness_chart(figures, money_of(utilities_of(fit).coding.study))]
        if key == "segment_importance":
            items: list[Chart | str] = [segment_importance_chart(figures)]
            if len(fit.utilities.respondents.traits.columns) and fit.n_segments > 1:
                names = {str(one): segment_name(one) for one in range(1, fit.n_segments + 1)} | {"p": "p"}
                title = "Who is in each segment: shares, or the means of numeric traits"
                items.append(table(segment_profiles(fit), title, said=fit.notes, headings=names))
            return figures, items
        builder = {"importance": importance_chart, "heterogeneity": spread_chart}.get(key, part_worth_chart)
        return figures, [builder(figures)]

    def code(self) -> str:
        key = self._summary.value or "importance"
        arguments = [
            self._subgroup.code(self.fit_name),
            *[Name("answers")] * (key == "outliers" and bool(self.answers)),
        ]
        return f"table = {call(f'cw.{key}', *arguments)}\ncw.plot(table)"
