"""`plot`: the usual chart of any result."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from ..charts import design, estimation, market, quality, segments, validation
from ..charts import results as summaries
from ..charts.chart import Chart
from ..checks.counting import counts
from ..checks.power import Power
from ..checks.quality import Quality
from ..checks.validation_result import Validation
from ..core.answers import Answers
from ..core.design import Design
from ..core.errors import ConjointError
from ..core.utilities import Utilities
from ..design.judge import DesignQuality, judge_design
from ..fit.base import Fit
from ..fit.mnl_result import LogitFit
from ..fit.segment_result import SegmentFit
from ..market.scenarios import Scenarios
from ..market.search import Search
from ..market.simulator import Market
from ..report.section import Section
from ..results.importances import importance
from ..results.part_worths import mean_part_worths
from ..results.poor_fit import Outliers
from .controls import style_sheet
from .figures import Exhibit
from .market_views import BASE

# The first kind that fits is used.
_RESULTS: dict[Any, Callable[[Any], Sequence[Any]]] = {
    Design: lambda made: [judge_design(made)],
    DesignQuality: lambda one: [design.balance_chart(one.frequencies()), design.overlap_chart(one.overlap())],
    Power: lambda power: [design.power_chart(power.curve(), power.target)],
    LogitFit: lambda fit: [fit.table()],
    SegmentFit: lambda fit: [
        segments.size_chart(fit.sizes()),
        segments.segment_worths_chart(fit.part_worths),
    ],
    Fit | Utilities: lambda fit: [importance(fit), mean_part_worths(fit)],
    Answers: lambda answers: [counts(answers)],
    Quality: lambda one: [quality.rlh_chart(one.respondents["rlh"].to_numpy(), one.random_rlh, one.cutoff)],
    Validation: lambda result: [result.calibration()],
    Outliers: lambda found: [estimation.outlier_chart(found.respondents)],
    Market: lambda one: [one.shares()],
    Search: lambda found: [found.market],
    Scenarios: lambda cases: [
        market.share_chart(
            {name: one.shares() for name, one in {BASE: cases.base, **cases.scenarios}.items()}
        )
    ],
}
# A table is known by the names of its columns and index.
_TABLES: dict[str, Callable[[Any], Chart]] = {
    "segment importance": segments.segment_importance_chart,
    "attribute importance": summaries.importance_chart,
    "level diff": summaries.part_worth_chart,
    "level performance": summaries.part_worth_chart,
    "level favourite": summaries.spread_chart,
    "versus wtp extrapolated": market.competitive_wtp_chart,
    "versus wtp": estimation.willingness_chart,
    "shown chosen share": quality.counts_chart,
    "alternative expected": quality.position_chart,
    "alternatives predicted observed": validation.calibration_chart,
    "task predicted observed": validation.held_out_share_chart,
    "first second gain": validation.interaction_chart,
    "bic chosen": segments.criteria_chart,
    "share certainty": segments.size_chart,
    "change current": market.sensitivity_chart,
    "difference probability_higher": market.difference_chart,
    "fraction share_without": market.source_chart,
    "price_of share_of": market.cross_elasticity_chart,
    **{f"price {measure}": market.curve_chart for measure in ("share", "revenue", "profit")},
    "product share": market.share_chart,
    "level part_worth": summaries.part_worth_chart,
    "level estimate se": estimation.coefficient_chart,
}


class Plot(Exhibit):
    """Live in JupyterLab, and a picture wherever the notebook is shown without a kernel."""

    children: Any

    def __init__(self, charts: Sequence[Chart]) -> None:
        super().__init__()
        self.charts = tuple(charts)
        self.show(*charts)
        self.children = (style_sheet(), *self.children)
        self.add_class("cw-root")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        section = Section()
        for chart in self.charts:
            section.chart(chart)
        return {**super()._repr_mimebundle_(**options), "text/html": section._repr_mimebundle_()["text/html"]}

    def __repr__(self) -> str:
        return f"Plot({', '.join(repr(chart.title) for chart in self.charts)})"


def plot(result: Any) -> Plot:
    """Draw a design, a fit, a market, a Chart, or a table of results such as that of `importance`."""
    return Plot(_charts(result))


def _charts(result: Any) -> list[Chart]:
    if isinstance(result, Chart):
        return [result]
    if isinstance(result, pd.DataFrame):
        names = {*result.columns, *result.index.names}
        for needed, builder in _TABLES.items():
            # A table with a row for each respondent or segment is not the summary that the chart expects.
            if names >= set(needed.split()) and not ({"respondent", "segment"} & set(result.columns)) - set(
                needed.split()
            ):
                return [builder(result)]
    for kind, parts in _RESULTS.items():
        if isinstance(result, kind):
            return [chart for part in parts(result) for chart in _charts(part)]
    raise ConjointError(
        f"There is no usual chart of this {type(result).__name__}. plot draws a design, a fit, a market,"
        " and tables such as those of importance, part-worths, willingness to pay, shares and curves."
    )
