"""The market: shares and scenarios, for the analysis report and the pricing report."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pandas as pd

from ...charts.formats import interval, shown
from ...charts.market import curve_chart, difference_chart, share_chart, signed
from ...core.errors import ConjointError, ConjointWarning
from ...core.study import NONE
from ...market.product import level_label, tested_range
from ...market.rules import RULES
from ...market.scenarios import MarketSettings, Scenarios, illustration, read_scenarios
from ...market.simulator import Market
from ..project import Project
from ..section import Section
from .findings import joined

_MOST_COLUMNS = 6


@dataclass(frozen=True)
class Case:
    """The market that a report is about, and how its figures are written.

    product: the one whose price and features are examined: our first, or an illustration's leader.
    """

    scenarios: Scenarios
    product: str
    illustrative: bool
    money: str
    amount: str

    @property
    def market(self) -> Market:
        return self.scenarios.base

    @property
    def others(self) -> list[str]:
        """Our other products in the market as it stands."""
        return [name for name in self.scenarios.ours if name in self.market.products and name != self.product]

    @property
    def measure(self) -> str:
        """The most telling measure that the market has the figures for."""
        return "share" if not self.market.study.price else "profit" if self.market.has_costs else "revenue"

    @property
    def basis(self) -> str:
        """What revenue and profit are counted over."""
        return f"from {self.market.size:,.0f} potential buyers" if self.market.size else "per potential buyer"

    def headline(self, sentence: str) -> str:
        return f"Illustration: {sentence}" if self.illustrative else sentence


@lru_cache(maxsize=1)  # every market section of a report asks
def case_of(project: Project) -> Case | None:
    """The study file's market, or else one of the tasks shown. None if no task can be simulated."""
    settings = project.file.settings("market", MarketSettings)
    illustrative = not (settings.products or settings.scenarios or settings.ours or settings.known_shares)
    if illustrative:
        fit, answers = project.hb, project.answers
        with project.file.blamed():
            market = illustration(fit, answers, seed=project.seed, **settings.options())
        if market is None:
            return None
        scenarios = Scenarios(
            market, ours=(str(_shares(market).loc[list(market.products), "share"].idxmax()),)
        )
    else:
        scenarios = read_scenarios(project.hb, project.file, seed=project.seed)
    market = scenarios.base
    low, high = tested_range(market.study[market.study.price]) if market.study.price else (0, 1)
    whole = high - low >= 50
    amount = project.money(0 if (market.size or 1) * high >= 5000 else 2)
    product = next(name for name in scenarios.ours if name in market.products)
    return Case(scenarios, product, illustrative, project.money(0 if whole else 2), amount)


@contextmanager
def unless_confounded(section: Section, market: Market, what: str) -> Iterator[None]:
    """Say so in the section, rather than fail, if the answers cannot tell what the block asks."""
    try:
        yield
    except ConjointError:
        if not market.utilities.confounding.tangles:
            raise
        section.paragraph(f"{what} cannot be estimated from these answers.").notes(market.notes)


def rounded(value: float) -> float:
    """Sentences give large amounts to three digits: the rest is noise."""
    return float(f"{value:.3g}") if abs(value) >= 1000 else value


def with_interval(row: Any, name: str, pattern: str, *, points: bool = False) -> str:
    """A row's figure in a sentence: "24% (95% interval 21% to 27%)". `points` words a change in share."""
    ends = [f"{name}_{end}" if f"{name}_{end}" in row else end for end in ("low", "high")]
    value, low, high = (row[column] * 100 if points else rounded(row[column]) for column in (name, *ends))
    span = "" if pd.isna(low) else f" (95% interval {interval(low, high, pattern)})"
    return f"{shown(value, pattern)}{' points' if points else ''}{span}"


def chance(probability: Any) -> str:
    """A few hundred draws cannot tell certainty from near certainty."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def labels(market: Market, levels: Mapping[Any, Any]) -> dict[str, str | None]:
    """A product's levels as text."""
    return {key: None if one is None else level_label(market.study[key], one) for key, one in levels.items()}


def levels_table(products: Mapping[str, Mapping[str, str | None]], kind: str) -> pd.DataFrame:
    """Products across if they fit, and otherwise down."""
    table = pd.DataFrame(products, dtype=object)
    return table.rename_axis("attribute") if len(products) <= _MOST_COLUMNS else table.T.rename_axis(kind)


def shares(project: Project, *, demand: bool = True) -> Section:
    """Shares in the market as it stands, its scenarios, and unless `demand` is off, a demand curve."""
    section, case = Section("Market shares"), case_of(project)
    if case is None:
        return section.paragraph(
            "No shares are given: the answers do not tell how the products shown compare."
        )
    market, table = case.market, _shares(case.market)
    section.finding(*_standing(case, table), key=not case.illustrative or not demand)
    if case.illustrative:
        section.paragraph("To simulate your own products, list them under [market] in a study file.")
    for flag in market.flags:
        section.warning(flag)
    products = {name: labels(market, levels) for name, levels in market.products.items()}
    section.table(levels_table(products, "product"), "The products", headings={one: one for one in products})
    section.chart(share_chart(table, title=case.headline("Share of preference")))
    section.table(table, "Shares", formats={"share": "{:.1%}"})
    section.notes([_reading(market)])
    if case.scenarios.scenarios:
        _scenarios(section, case)
    if demand and market.study.price:
        section.heading("If the price changes")
        with unless_confounded(section, market, "The effect of price"):
            add_demand(section, case, key=not case.illustrative)
    return section


def add_demand(section: Section, case: Case, *, key: bool) -> None:
    """A finding on how share responds to price, and the demand curve."""
    market, name = case.market, case.product
    if pd.isna(market.checked[name].price):
        section.paragraph(f"{name} has no price.")
        return
    curve, average = market.demand_curve(name), market.elasticity(name).loc["average"]
    (low, first), (high, last) = ((curve.index[at], curve["share"].iloc[at]) for at in (0, -1))
    verb = "falls" if last < first else "goes"
    clear = average["high"] < 0
    section.finding(
        case.headline(
            f"{name}'s share {verb} from {first:.0%} to {last:.0%} as its price goes from"
            f" {interval(low, high, case.money)}."
        ),
        f"The average price elasticity is {with_interval(average, 'elasticity', '{:.2f}')}"
        + (f", so demand is {average['demand']!s} overall." if clear else ", so price has no clear pull."),
        key=key,
    )
    now = [(market.checked[name].price, "Now")]
    section.chart(
        curve_chart(curve, title=f"Demand for {name}, with rivals unchanged", money=case.money, marks=now)
    )


def _shares(market: Market) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConjointWarning)  # the section shows the flags itself
        return market.shares()


def _standing(case: Case, table: pd.DataFrame) -> tuple[str, str]:
    name, own = case.product, table.loc[case.product]
    rivals = table.loc[[other for other in case.market.products if other != name], "share"]
    details = [f"Its 95% interval is {interval(own['low'], own['high'], '{:.0%}')}."]
    if len(rivals):
        best, top = str(rivals.idxmax()), f"{rivals.max():.0%}"
        if top == f"{own['share']:.0%}":
            details.append(f"{best} is level with it.")
        else:
            details.append(f"{best} {'leads' if rivals.max() > own['share'] else 'comes next'}, with {top}.")
    if case.market.none:
        details.append(f"Another {table['share'][NONE]:.0%} would choose none of the products.")
    if case.illustrative:
        details.append("The products are those of one task that respondents were shown, not a real market.")
    return case.headline(f"{name} wins {own['share']:.0%} of preference."), " ".join(details)


def _reading(market: Market) -> str:
    rule = "logit" if market.rule == "logit" else RULES[market.rule]
    return (
        f"Shares follow the {rule} rule. They measure preference among people who know all the products,"
        " and are not a sales forecast."
    )


def _scenarios(section: Section, case: Case) -> None:
    scenarios, base = case.scenarios, case.market
    tables = {
        measure: scenarios.compare(measure=measure) for measure in dict.fromkeys(["share", case.measure])
    }
    section.heading("Scenarios").finding(*_verdict(case, tables))
    section.bullets(f"{name}: {changes(base, one)}." for name, one in scenarios.scenarios.items())
    for name, scenario in scenarios.scenarios.items():
        for flag in scenario.flags:
            section.warning(flag if flag in base.flags else f"In the scenario “{name}”, {flag}")
    section.chart(difference_chart(tables["share"], title="Change in our share, by scenario"))
    for measure, table in tables.items():
        table["probability_higher"] = table["probability_higher"].map(chance)
        level, change, heading = case.amount, signed(case.amount), "Change"
        if measure == "share":
            table[["difference", "low", "high"]] *= 100
            level, change, heading = "{:.1%}", "{:+.1f}", "Change, in points"
        section.table(
            table,
            "Our share" if measure == "share" else f"Our {measure} {case.basis}",
            formats={"before": level, "after": level, "difference": change},
            headings={"before": "Now", "difference": heading, "probability_higher": "Chance of a gain"},
        )
    markets = [base, *scenarios.scenarios.values()]
    grid = pd.concat([_shares(one)["share"] for one in markets], axis=1)
    grid = grid.set_axis(["Now", *scenarios.scenarios], axis=1).rename_axis("product")
    last = sorted(grid.index, key=lambda name: name == NONE)
    as_typed = {name: name for name in scenarios.scenarios}
    section.table(grid.loc[last], "Every product's share, by scenario", formats="{:.1%}", headings=as_typed)
    wherever = ", wherever they are on offer" if len(scenarios.ours) > 1 else ""
    section.notes([f"Our figures are those of {joined(scenarios.ours)}{wherever}."])


def _verdict(case: Case, tables: Mapping[str, pd.DataFrame]) -> tuple[str, str]:
    measure = case.measure
    best = str(tables[measure]["difference"].idxmax())
    row, only = tables[measure].loc[best], len(tables[measure]) == 1
    if row["low"].item() > 0:
        verdict = f"“{best}” raises {measure}." if only else f"“{best}” is the best scenario for {measure}."
    elif only:
        verdict = f"“{best}” {'lowers' if row['high'].item() < 0 else 'does not clearly change'} {measure}."
    else:
        verdict = f"No scenario clearly raises {measure}; “{best}” comes closest."
    points = with_interval(tables["share"].loc[best], "difference", "{:+.1f}", points=True)
    detail = f"Our share changes by {points}"
    if measure != "share":
        detail += f", and {measure} {case.basis} by {with_interval(row, 'difference', signed(case.amount))}"
    return verdict, f"{detail}. The chance that {measure} rises is {chance(row['probability_higher'])}."


def changes(base: Market, scenario: Market) -> str:
    """What a scenario does to the products, in words."""
    said = [f"{name} is withdrawn" for name in base.products if name not in scenario.products]
    for name, levels in scenario.products.items():
        words = {key: text or "not applicable" for key, text in labels(base, levels).items()}
        if name not in base.products:
            said.append(f"{name} is added ({', '.join(f'{key}: {text}' for key, text in words.items())})")
        elif moved := [f"{key} to {words[key]}" for key in levels if levels[key] != base.products[name][key]]:
            said.append(f"{name} changes {joined(moved)}")
    return "; ".join(said) or "nothing changes"
