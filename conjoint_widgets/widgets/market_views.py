"""What the simulator shows below its shares: price curves, sensitivity, scenarios and product search."""

from collections.abc import Sequence
from typing import Any

from ..charts.chart import Chart
from ..charts.formats import shown
from ..charts.market import curve_chart, difference_chart, sensitivity_chart, share_chart
from ..core.errors import ConjointError
from ..core.progress import Job, Progress
from ..core.storage import fingerprint
from ..market.search import Search
from ..market.simulator import Market
from .choosers import Picks
from .controls import Form, choice, mark, number, offer, reveal, row, stack, tabs
from .figures import Exhibit
from .jobs import JobPanel
from .market_plan import section_of
from .markup import call, caption, in_words, message, table
from .panel import Soon
from .results import money_of
lazy from .simulator import SimulatorPanel

BASE = "Base case"
_VIEWS = {
    "curves": "Price curves",
    "sensitivity": "What if",
    "scenarios": "Compare scenarios",
    "search": "Product search",
}


def _measures(market: Market) -> dict[str, str]:
    priced = bool(market.study.price)
    available = {"share": True, "revenue": priced, "profit": priced and market.has_costs}
    return {name: name.capitalize() for name, has in available.items() if has}


def _amounts(market: Market) -> str:
    return money_of(market.study, 0 if (market.size or 0) >= 1000 else 2)


class MarketViews:
    """These take longer than shares, so they wait, dimmed, until a slider rests."""

    def __init__(self, panel: SimulatorPanel) -> None:
        self._panel, self._exhibit = panel, Exhibit()
        self._exhibit.add_class("cw-abreast")
        self._view = panel.watch(tabs({}, "cw-grow"), self._show)
        self._product = panel.watch(choice("Product", {}), self._show)
        self._measure = panel.watch(
            choice("Measure", {}, "Profit needs costs, under Market settings"), self._show
        )
        self.search = SearchPanel()
        reveal(self.search.show_code, False)  # the simulator's code includes it
        self._keep = panel.button("Keep the best as a scenario", self._keep_best)
        self.search.output.children += (row(self._keep),)
        self._soon = Soon(0.3, self._catch_up)
        self.box = stack(row(self._view, self._product, self._measure), self._exhibit, self.search)

    def outdate(self) -> None:
        mark(self._exhibit, "cw-stale", True)
        mark(self.search, "cw-stale", True)
        self._soon()

    def _catch_up(self) -> None:
        with self._panel.acting(keep_error=True):
            self._show()

    def _show(self) -> None:
        market = self._panel.value
        if market is None:
            return
        offer(
            self._view, {key: name for key, name in _VIEWS.items() if key != "curves" or market.study.price}
        )
        offer(self._product, {name: name for name in market.products})
        offer(self._measure, _measures(market))
        view = self._view.value
        reveal(self._product, view in ("curves", "sensitivity"))
        reveal(self._measure, view in ("sensitivity", "scenarios"))
        reveal(self.search, view == "search")
        if view == "search" or self.search.value is not None or self.search.running:
            self.search.source = market
        try:
            self._exhibit.show(*self._items(view, market), said=market.notes)
        except ConjointError as error:
            self._exhibit.show(message(in_words(error), "error"))
        mark(self._exhibit, "cw-stale", False)
        mark(self.search, "cw-stale", False)

    def _items(self, view: str, market: Market) -> Sequence[Chart | str]:
        product, measure = self._product.value, self._measure.value
        money = None if measure == "share" else _amounts(market)
        if view == "curves":
            return self._curves(market, product)
        if view == "sensitivity":
            return [sensitivity_chart(market.sensitivity(product, measure=measure), money=money)]
        cases = self._panel.scenarios
        if view == "search" or cases is None:
            return []
        if not cases.scenarios:
            return [
                message("Press New scenario, and change some products in it to see the difference.", "hint")
            ]
        title = f"Change for {' + '.join(cases.ours)}"
        charts = [difference_chart(cases.compare(measure=measure), title=title, money=money)]
        if name := self._panel.scenario:
            changes = cases.base.compare(market, measure=measure)
            charts.append(difference_chart(changes, title=f"{name}, against the base case", money=money))
        markets = {BASE: cases.base, **cases.scenarios}
        return [
            *charts,
            share_chart({name: one.shares() for name, one in markets.items()}, title="Shares by scenario"),
        ]

    def _curves(self, market: Market, product: str) -> list[Chart | str]:
        money, now = money_of(market.study), [(market.checked[product].price, "Now")]
        curves: dict[str, Any] = {
            "share": market.demand_curve,
            "revenue": market.revenue_curve,
            "profit": market.profit_curve,
        }
        items: list[Chart | str] = [
            curve_chart(curves[measure](product), money=money, amount=_amounts(market), marks=now)
            for measure in _measures(market)
        ]
        if not market.has_costs:
            items.append(caption("Enter costs under Market settings to see profit too."))
        if not market.size:
            items.append(caption("Money is per potential buyer, until you enter a market size."))
        return items

    def _keep_best(self) -> None:
        if self.search.current is None:
            raise ConjointError("The market has changed since this search. Search again.")
        plan = self._panel.plan
        name = plan.add_scenario(self._panel.scenario, "Best found")
        for product, levels in self.search.value.best.items():
            for attribute, level in levels.items():
                plan.set_level(name, product, attribute, level)
        self._panel.go_to(name)

    def code(self) -> str:
        view, product, measure = self._view.value, self._product.value, self._measure.value
        if view == "curves":
            curves = {"share": "demand", "revenue": "revenue", "profit": "profit"}
            return "\n".join(
                call(f"market.{curves[one]}_curve", product) for one in _measures(self._panel.value)
            )
        if view == "sensitivity":
            return call("market.sensitivity", product, measure=measure)
        return self.search.code() if view == "search" else ""


class SearchPanel(JobPanel):
    """Looks for the best product in a Market. `value` is the Search."""

    makes, takes = Search, Market
    verb = "Search"
    without_source = "There is no current market to search."
    without_value = "Press Search to find the best new product, or choose products to redesign."
    remedy = "The market or the settings have changed. Search again."

    def __init__(self, market: Market | None = None) -> None:
        super().__init__()
        self.form = self.watch(
            Form(
                measure=choice("Make the most of", {"share": "Share"}),
                new=number("New products", 0, "With 0, one is added unless you choose products to redesign"),
                products=Picks("Redesign"),
                keep=Picks("Leave unchanged", "Attributes at which the redesigned products stay as they are"),
            )
        )
        self.controls.children = [self.form.row(), self.run_bar]
        self.begin(market)

    def identify(self, source: Any) -> str:
        return (
            ""
            if source is None
            else fingerprint([section_of(source), source.utilities.coefficients, source.utilities.weights])
        )

    def connect(self) -> None:
        if self.source is not None:
            offer(self.form["measure"], _measures(self.source))
            offer(self.form["products"], {name: name for name in self.source.products})
            offer(self.form["keep"], {name: name for name in self.source.study.names})

    def job(self) -> Job[Any]:
        return self.source.search_job(**self.settings)

    def _format(self, market: Market, measure: str) -> str:
        return "{:.1%}" if measure == "share" else _amounts(market)

    def progress_charts(self, record: Progress[Any]) -> Sequence[Chart | str]:
        best = shown(record.figures["best"], self._format(self.source, self.form["measure"].value))
        return [caption(f"{record.figures['tried']:,} tried. The best so far gives {best}.")] * self.running

    def draw(self) -> None:
        found = self.value
        figures = found.ranking[[found.measure, "low", "high", "gain"]]
        ranking = figures.merge(
            found.products, left_index=True, right_index=True, suffixes=("", " (level)")
        ).reset_index()
        ranking.attrs = found.ranking.attrs
        formats = dict.fromkeys([found.measure, "low", "gain"], self._format(found.market, found.measure))
        self.exhibit.show(table(ranking, f"The best of {found.n_tried:,} tried", formats=formats))

    def code(self) -> str:
        return call("market.search", **self.settings)
