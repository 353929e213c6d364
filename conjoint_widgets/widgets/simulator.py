"""The simulator panel: products, shares that follow each edit, curves, scenarios and product search."""

from copy import deepcopy
from functools import partial
from typing import Any

import ipywidgets as w

from ..charts.market import share_chart
from ..core.answers import Answers
from ..core.errors import ConjointError
from ..core.utilities import Utilities, utilities_of
from ..fit.base import Fit
from ..market.rules import RULES
from ..market.scenarios import Scenarios, illustration
from ..market.simulator import Market
from .choosers import Amounts, Picks
from .controls import Fold, Form, choice, field, html, number, offer, reveal, row, stack, tick
from .figures import Exhibit
from .market_plan import MarketPlan, edited, section_of, spread_products
from .market_views import BASE, MarketViews
from .markup import block, call, caption, cautions
from .panel import Panel
from .product_grid import ProductGrid
from .results import WITHOUT_FIT
from .subgroup import Subgroup

_EDITED = ("products", "scenarios", "ours", "costs", "availability", "known_shares")
# A heading, a tooltip, and the fraction that says nothing.
_PERCENTS = {
    "availability": ("Availability: the % of people who can buy it", "The availability of {}", 1),
    "known_shares": (
        "Known shares in %, to calibrate the base case. 0 is unknown.",
        "The known share of {}",
        0,
    ),
}


class SimulatorPanel(Panel):
    """What would people choose? Give it a fit or a Market.

    `value` is the Market on show, `scenarios` has them all, and `shares` is the table behind the bars.
    With `answers`, the first products are those of a task that respondents saw.
    """

    makes, takes = Market, (Fit, Utilities)
    keeps_value = False
    without_source = WITHOUT_FIT

    def __init__(self, fit: Any = None, answers: Answers | None = None) -> None:
        super().__init__()
        self.answers, self.fit_name, self.plan = answers, "fit", MarketPlan()
        self.scenarios: Scenarios | None = None
        self.shares: Any = None
        self._seed = 0
        self.form = Form(
            rule=choice("Choice rule", {key: name.capitalize() for key, name in RULES.items()}),
            none=tick("People may choose None", True),
            exponent=number("Exponent", 1.0, "Multiplies all utilities. Below 1, shares are flatter."),
            size=number(
                "Market size", 0.0, "Potential buyers. With 0, money is counted per potential buyer."
            ),
            base_cost=number("Base cost", 0.0, "The cost of one unit, before the costs of its levels"),
        )
        self.watch(self.form, self._simulate)
        self._subgroup = Subgroup()
        self.watch(self._subgroup.control, self._simulate)
        self._grid = ProductGrid(self, self._set_level, self._rename, self._remove)
        self._exhibit, self._illustrative = Exhibit(), html()
        self.views = MarketViews(self)
        self.controls.children = [
            self._scenario_bar(),
            self._settings_box(),
            self._illustrative,
            self._grid.box,
        ]
        self.output.children = [self._exhibit, self.views.box]
        self.begin(*((None, fit) if isinstance(fit, Market) else (fit,)))

    def _scenario_bar(self) -> w.Widget:
        self._scenario = self.watch(choice("Scenario", {"": BASE}), self._simulate)
        self._title = self.watch(field(w.Text, "Scenario's name", continuous_update=False), self._retitle)
        self._drop = self.button("Delete scenario", self._drop_scenario, icon="trash")
        self._reset = self.button(
            "Start afresh", self._start_afresh, "Forget these products, scenarios and costs"
        )
        return row(
            self._scenario,
            self._title,
            self.button("New scenario", self._add_scenario, "A copy to change and compare", icon="clone"),
            self._drop,
            self.button("Add product", self._add_product, icon="plus"),
            self._reset,
            html("", "cw-grow"),
            self._subgroup.control,
        )

    def _settings_box(self) -> w.Widget:
        self._ours = self.watch(
            Picks("Our products", "Scenarios are judged by these together"), self._set_ours
        )
        self._costed = self.watch(
            choice("Extra costs of", {}, "What each level adds to the base cost"), self._show_amounts
        )
        self._costs, self._others = self.watch(Amounts("The extra cost of {}"), self._set_costs), html()
        self._percents = {
            name: self.watch(Amounts(tip), partial(self._set_percents, name))
            for name, (_, tip, _) in _PERCENTS.items()
        }
        self._box = Fold(
            "Market settings: rule, size, costs, availability and known shares",
            self.form.row(),
            row(self._costed, self._costs),
            self._ours,
            *(
                stack(html(block(_PERCENTS[name][0], "cw-title")), one)
                for name, one in self._percents.items()
            ),
            self._others,
        )
        self._box.observe(self.handler(self._show_amounts), "selected_index")
        return self._box

    @property
    def scenario(self) -> str:
        """The name of the scenario on show, or "" for the base case."""
        return str(self._scenario.value or "")

    def connect(self) -> None:
        reveal(self.controls, self.source is not None)
        self._subgroup.fit_to(self.source)
        if self.source is None:
            self.publish(None)
            return
        study = utilities_of(self.source).coding.study
        self._seed = getattr(self.source, "seed", self._seed)
        # The same choice as a report's, so that both show the same products until the user sets some.
        shown = self.answers and self.answers.study == study and illustration(self.source, self.answers)
        self.plan.stand_in = (
            {name: dict(one) for name, one in shown.products.items()} if shown else spread_products(study)
        )
        reveal(self.form["none"], study.none)
        offer(
            self._costed,
            {
                one.name: one.name
                for one in study.attributes
                if not one.continuous and one.name != study.price
            },
        )
        self._simulate()

    def adopt(self, value: Market | None) -> None:
        if value is None:
            self.source = None
            return
        self._take(section_of(value))
        self._seed, self._subgroup.control.index = value.seed, 0
        if self.source is not None and utilities_of(self.source) is value.utilities:
            self.connect()
        else:
            self.source = value.utilities

    @property
    def settings(self) -> dict[str, Any]:
        return self.form.values | {
            name: deepcopy(part) for name, part in self.plan.section.items() if part not in ([], {})
        }

    def restore(self, settings: dict[str, Any]) -> None:
        self._take(settings)
        self.connect()

    def _take(self, section: dict[str, Any]) -> None:
        plain = {k: v for k, v in section.items() if k in self.form.controls and not isinstance(v, dict)}
        self.form.values = plain
        self.plan = MarketPlan({name: part for name, part in section.items() if name not in plain})

    def _simulate(self) -> None:
        """Show the products as they stand, and then their shares. Faulty products leave no shares on show."""
        if self.source is None:
            return
        plan, study = self.plan, utilities_of(self.source).coding.study
        offer(self._scenario, {"": BASE} | {name: name for name in plan.scenarios})
        self._title.value = self.scenario
        try:
            self.scenarios = plan.build(self.source, self._subgroup.fit, self.form.values, self._seed)
            self.publish(self.scenarios.scenarios.get(self.scenario, self.scenarios.base))
        except Exception:
            self.scenarios = self.shares = None
            self.publish(None)
            raise
        finally:
            if study.is_structured and self.scenarios:  # with the levels that go without saying
                self._grid.show(study, self.value.products, self.scenarios.base.products)
            else:
                self._grid.show(study, plan.products(self.scenario), plan.products())
            offer(self._ours, {name: name for name in plan.names}, tuple(plan.ours))
            self._show_amounts()

    def draw(self) -> None:
        self.shares = self.value.shares()
        self._exhibit.show(cautions(self.value.notes), share_chart(self.shares))
        self.views.outdate()

    def arrange(self) -> None:
        for control in (self._title, self._drop):
            reveal(control, self.scenario)
        reveal(self._reset, self.source is not None and self.value is None)
        hint = "These products are only an illustration. Name them and set their levels to match your market."
        self._illustrative.value = caption("" if self.plan.section.get("products") else hint)
        others = {name: part for name, part in self.plan.section.items() if name not in _EDITED}
        self._others.value = caption(
            "Also set: " + "; ".join(f"{k} = {v}" for k, v in others.items()) if others else ""
        )
        self.form["base_cost"].disabled = "base_cost" in others
        self.views.search.source_stale = self.source_stale

    def _set_level(self, product: str, attribute: str, level: Any) -> None:
        levels = {attribute: level}
        if self.value and self.value.study.is_structured:
            levels = edited(self.value, product, attribute, level)
        for name, one in levels.items():
            self.plan.set_level(self.scenario, product, name, one)
        self._simulate()

    def _rename(self, old: str, new: str) -> None:
        try:
            self.plan.rename(old, new)
        finally:
            self._simulate()

    def _remove(self, product: str) -> None:
        self.plan.remove(self.scenario, product)
        self._simulate()

    def _add_product(self) -> None:
        self.plan.add(self.scenario, list(self.plan.products(self.scenario).values())[-1])
        self._simulate()

    def _set_ours(self) -> None:
        self.plan.set_ours(list(self._ours.value))
        self._simulate()

    def _start_afresh(self) -> None:
        self.restore({})

    def _add_scenario(self) -> None:
        self.go_to(self.plan.add_scenario(self.scenario))

    def _retitle(self) -> None:
        old, new = self.scenario, self._title.value.strip()
        self._title.value = old
        if new == BASE:
            raise ConjointError(f'"{BASE}" is the market as it stands. Give the scenario another name.')
        self.plan.rename_scenario(old, new)
        self.go_to(new)

    def _drop_scenario(self) -> None:
        self.plan.remove_scenario(self.scenario)
        self.go_to("")

    def go_to(self, scenario: str) -> None:
        """Show a scenario, or with "" the base case."""
        with self.acting():
            offer(self._scenario, {"": BASE} | {name: name for name in self.plan.scenarios})
            self._scenario.value = scenario
            self._simulate()

    def _show_amounts(self) -> None:
        if not self._box.is_open or self.source is None:
            return
        name, section = self._costed.value, self.plan.section
        if name:
            attribute, costs = (
                utilities_of(self.source).coding.study[name],
                section.get("costs", {}).get(name),
            )
            if isinstance(costs, dict):
                given = {attribute.find(level): cost for level, cost in costs.items()}
            else:
                given = dict(enumerate(costs if isinstance(costs, list) else ()))
            self._costs.show({level: given.get(at, 0) for at, level in enumerate(attribute.levels)})
        products = {"availability": self.plan.names, "known_shares": self.plan.products()}
        for key, (_, _, usual) in _PERCENTS.items():
            fractions = section.get(key, {})
            names = [*products[key], *fractions]
            self._percents[key].show({one: round(100 * fractions.get(one, usual), 8) for one in names})

    def _set_costs(self) -> None:
        costs = {level: cost for level, cost in self._costs.value.items() if cost}
        self.plan.set_costs(self._costed.value, costs)
        self._simulate()

    def _set_percents(self, key: str) -> None:
        percents, usual = self._percents[key].value, _PERCENTS[key][2]
        if not all(0 <= one <= 100 for one in percents.values()):
            self._show_amounts()
            raise ConjointError("Type a percentage from 0 to 100.")
        self.plan.set_by_product(
            key, {name: one / 100 for name, one in percents.items() if one != 100 * usual}
        )
        self._simulate()

    def code(self) -> str:
        if self.value is None:
            return "# There is no market yet."
        settings = section_of(self.value) | ({"seed": self.value.seed} if self.value.seed else {})
        market = call("cw.Market", self._subgroup.code(self.fit_name), settings.pop("products"), **settings)
        return f"market = {market}\nmarket.shares()\n{self.views.code()}"
