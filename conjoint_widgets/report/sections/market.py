"""The market: shares and scenarios, for the analysis report and the pricing report."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd

from ...charts.formats import interval, shown
from ...charts.market import curve_chart, difference_chart, share_chart
from ...core.errors import ConjointError, ConjointWarning
from ...core.study import NONE
from ...market.product import level_label, tested_range
from ...market.rules import RULES
from ...market.scenarios import MarketSettings, Scenarios, illustration, read_scenarios
from ...market.simulator import Market
from ..project import Project
from ..section import Section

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


def with_interval(row: pd.Series, name: str, pattern: str, scale: float = 1) -> str:
    """A figure in a sentence: "24% (95% interval 21% to 27%)"."""
    ends = [f"{name}_{end}" if f"{name}_{end}" in row else end for end in ("low", "high")]
    value, low, high = (row[column] * scale for column in (name, *ends))
    return shown(value, pattern) + ("" if pd.isna(low) else f" (95% interval {interval(low, high, pattern)})")


def chance(probability: float) -> str:
    """A few hundred draws cannot tell certainty from near certainty."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def _products(market: Market) -> pd.DataFrame:
    """Levels as text, with the products across if they fit."""
    levels = {
        name: {
            one.name: None if levels[one.name] is None else level_label(one, levels[one.name])
            for one in market.study.attributes
        }
        for name, levels in market.products.items()
    }
    table = pd.DataFrame(levels, dtype=object)
    return table.rename_axis("attribute") if len(levels) <= _MOST_COLUMNS else table.T.rename_axis("product")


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
        section.paragraph(
            "This is an illustration, not a real market: the products are those of one task that respondents were"
            " shown. To simulate your own, list them under [market] in a study file."
        )
    for flag in market.flags:
        section.warning(flag)
    section.table(_products(market), "The products")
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
            f"{name}'s share {verb} from {first:.0%} at {shown(low, case.money)} to {last:.0%} at"
            f" {shown(high, case.money)}."
        ),
        f"The average price elasticity is {with_interval(average, 'elasticity', '{:.2f}')}"
        + (f", so demand is {average['demand']}." if clear else ", so price has no clear downward pull."),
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
        place = "The largest share goes to" if rivals.max() > own["share"] else "Next comes"
        details.append(f"{place} {rivals.idxmax()}, with {rivals.max():.0%}.")
    if case.market.none:
        details.append(f"{table.loc[NONE, 'share']:.0%} would choose none of the products.")
    return case.headline(f"{name} wins {own['share']:.0%} of preference."), " ".join(details)


def _reading(market: Market) -> str:
    known = "; they are calibrated to known shares" if market.adjustments else ""
    return (
        f"Shares follow the {RULES[market.rule].replace('share of preference', 'logit')} rule{known}. They measure"
        " preference among people who know all the products, and are not a sales forecast."
    )


def _scenarios(section: Section, case: Case) -> None:
    scenarios, measure = case.scenarios, case.measure
    ours = " and ".join(name for name in scenarios.ours if name in case.market.products)
    tables = {one: scenarios.compare(measure=one) for one in dict.fromkeys(["share", measure])}
    section.heading("Scenarios")
    best = str(tables[measure]["difference"].idxmax())
    row, points = (
        tables[measure].loc[best],
        with_interval(tables["share"].loc[best], "difference", "{:+.1f}", 100),
    )
    detail = f"Our share changes by {points.replace(' (', ' points (', 1)}"
    if measure != "share":
        signed = case.amount.replace("{:", "{:+")
        detail += f", and {measure} {case.basis} by {with_interval(row, 'difference', signed)}"
    verdict = (
        f'"{best}" is the best scenario for {measure}.'
        if len(scenarios.scenarios) > 1
        else f'"{best}" raises {measure}.'
    )
    if not row["low"] > 0:
        verdict = f'No scenario clearly raises {measure}; "{best}" comes closest.'
    section.finding(
        verdict, f"{detail}. The chance that {measure} rises is {chance(row['probability_higher'])}."
    )
    section.bullets(f"{name}: {_changes(case.market, one)}." for name, one in scenarios.scenarios.items())
    for flag in (
        f"{name}: {flag}"
        for name, one in scenarios.scenarios.items()
        for flag in one.flags
        if flag not in case.market.flags
    ):
        section.warning(flag)
    section.chart(difference_chart(tables["share"], title="Change in our share, by scenario"))
    for one, table in tables.items():
        pattern = "{:.1%}" if one == "share" else case.amount
        formats = {"before": pattern, "after": pattern, "difference": pattern.replace("{:", "{:+")}
        section.table(
            table.assign(probability_higher=table["probability_higher"].map(chance)),
            "Our share" if one == "share" else f"Our {one} {case.basis}",
            formats=formats,
            headings={
                "before": "As now",
                "after": "In the scenario",
                "probability_higher": "Chance of a gain",
            },
        )
    everyone = {name: _shares(one)["share"] for name, one in scenarios.scenarios.items()}
    grid = pd.concat({"": _shares(case.market)["share"], **everyone}, axis=1).rename(columns={"": "As now"})
    grid = grid.loc[sorted(grid.index, key=lambda name: name == NONE)].rename_axis("product")
    section.table(grid, "Every product's share, by scenario", formats="{:.1%}")
    added = [name for name in scenarios.ours if name not in case.market.products]
    section.notes(
        [f'"Our" figures count {ours}' + (f", and {' and '.join(added)} where offered." if added else ".")]
    )


def _changes(base: Market, scenario: Market) -> str:
    changes = [f"{name} is withdrawn" for name in base.products if name not in scenario.products]
    for name, levels in scenario.products.items():
        new = [
            f"{key} {'does not apply' if level is None else level_label(base.study[key], level)}"
            for key, level in levels.items()
            if name not in base.products or level != base.products[name][key]
        ]
        if new:
            changes.append(
                f"{name} {'moves to' if name in base.products else 'enters with'} {', '.join(new)}"
            )
    return "; ".join(changes) or "nothing changes"
