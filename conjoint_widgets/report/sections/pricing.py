"""The pricing report's own sections: price, competition, features and the best product."""

import pandas as pd

from ...charts.formats import interval, shown
from ...charts.market import (
    competitive_wtp_chart,
    cross_elasticity_chart,
    curve_chart,
    sensitivity_chart,
    signed,
    source_chart,
)
from ...core.study import NONE
from ...core.table import noted, notes_of
from ...market.scenarios import MarketSettings
from ..project import Project
from ..section import Section
from .market import (
    Case,
    add_demand,
    case_of,
    chance,
    changes,
    labels,
    levels_table,
    rounded,
    unless_confounded,
    with_interval,
)

_MOST_CURVES = 8


def price(project: Project) -> Section:
    """Demand, elasticity, revenue and profit, and the best price."""
    section, case = Section("Price"), case_of(project)
    if case is None:
        return Section()
    market, name = case.market, case.product
    if not market.study.price or pd.isna(market.checked[name].price):
        whose = name if market.study.price else "This study"
        return section.paragraph(f"{whose} has no price, so money figures are left out.")
    with unless_confounded(section, market, "The effect of price"):
        best = market.best_price(name, also=case.others)
        row, now = best.iloc[0], market.checked[name].price
        section.finding(*_best_price(case, best))
        curves = {"profit": market.profit_curve, "revenue": market.revenue_curve}
        for measure in dict.fromkeys([case.measure, "revenue"]):
            marks = {now: "Now"} | ({row["price"]: "Best"} if measure == case.measure else {})
            section.chart(
                curve_chart(
                    curves[measure](name, also=case.others),
                    title=f"{measure.capitalize()} {case.basis}, by the price of {name}",
                    money=case.money,
                    amount=case.amount,
                    marks=list(marks.items()),
                )
            )
        also = f" The figures include {' and '.join(case.others)}." if case.others else ""
        section.notes([f"Bands are 95% intervals. Rivals are assumed to keep their prices.{also}"])
        section.heading("Demand")
        add_demand(section, case, key=True)
        steps = market.elasticity(name)
        spans = [interval(a, b, case.money) for a, b in zip(steps["start"], steps["end"], strict=True)]
        steps.index = pd.Index([*spans[:-1], f"Average, {spans[-1]}"], name="price")
        section.table(steps.drop(columns=["start", "end"]), "Price elasticity")
        section.notes(["An elasticity of −2 means that a price 1% higher loses 2% of the product's buyers."])
    return section


def _best_price(case: Case, best: pd.DataFrame) -> tuple[str, str]:
    row, name, measure = best.iloc[0], case.product, case.measure
    price, now = shown(row["price"], case.money), shown(case.market.checked[name].price, case.money)
    headline = f"{name} brings most {measure} at {price}."
    gain = with_interval(row, "gain", signed(case.amount))
    details = [f"Moving from {now} to {price} changes {measure} {case.basis} by {gain}."]
    if price == now:
        details = ["That is its present price."]
    elif not row["gain_low"] > 0:
        headline = f"No other price for {name} clearly brings more {measure} than the present {now}."
        details.insert(0, f"The estimate peaks at {price}.")
    if row["low"] < row["high"]:
        span = interval(row["low"], row["high"], case.money)
        details.append(f"The best price's 95% interval is {span}.")
    details += [note for note in notes_of(best) if note not in case.market.notes]
    return case.headline(headline), " ".join(details)


def competition(project: Project) -> Section:
    """Whom the product takes its share from, and whose prices matter to whom."""
    section, case = Section("Competition"), case_of(project)
    if case is None or len(case.market.alternatives) < 3:
        return Section()
    market, name = case.market, case.product
    sources = market.source_of_volume(name)
    if sources["fraction"].notna().any():
        ranked = sources.sort_values("fraction", ascending=False)
        most, second = ranked.iloc[0], ranked.iloc[1]
        nobody = "people who would otherwise buy nothing"
        whom = [nobody if one == NONE and market.none else one for one in ranked.index]
        clear = bool(most["low"] > second["fraction"])
        section.finding(
            case.headline(f"{name} draws most on {' and on '.join(whom[: 2 - clear])}."),
            f"{with_interval(most, 'fraction', '{:.0%}')} of its share comes from {whom[0]}. If it drew on"
            f" all in proportion to their size, that would be {most['share_without']:.0%}.",
            key=clear,
        )
        section.chart(source_chart(sources, title=f"Where {name}'s share comes from"))
    if market.study.price and not pd.isna(market.checked[name].price):
        with unless_confounded(section, market, "The effect of rivals' prices"):
            section.chart(
                cross_elasticity_chart(market.cross_elasticities(), title="Whose price moves whose share")
            )
            if len(market.products) <= _MOST_CURVES:
                held = "their middle price" if market.study.price_table else "one price"
                title = f"Demand for each product, with the others at {held}"
                section.chart(curve_chart(market.demand_curves(), title=title, money=case.money))
    return section


def features(project: Project) -> Section:
    """What each level would do for the product, in share and in money."""
    section, case = Section("Features"), case_of(project)
    if case is None:
        return Section()
    market, name = case.market, case.product
    table = market.sensitivity(name)
    attributes = table.index.get_level_values("attribute")
    is_feature = (attributes != market.study.price) & ~attributes.isin(_brand(case))
    gains = table[is_feature & ~table["prohibited"] & (table["change_low"] > 0)].sort_values("change")
    if len(gains):
        attribute, level = gains.index[-1]
        points = with_interval(gains.iloc[-1], "change", "{:.1f}", points=True)
        headline = f"{name} would gain most share by changing {attribute} to {level}."
        section.finding(case.headline(headline), f"With nothing else changed, that adds {points}.")
    else:
        section.finding(case.headline(f"No single change of feature clearly raises {name}'s share."))
    section.chart(sensitivity_chart(table, title=f"{name}, with one level changed at a time"))
    priced = market.study.price and not pd.isna(market.checked[name].price)
    held = [one for one in market.study.declared if market.products[name][one.name] is not None]
    if priced and len(market.alternatives) > 1 and len(held) > 1:
        section.heading("What each feature is worth")
        with unless_confounded(section, market, "Willingness to pay"):
            worth = market.willingness_to_pay(name, progress=False)
            section.paragraph(
                f"This is how much more {name} could charge with a level, and still keep the share that it"
                " has with the least popular one. It follows the buyers who might switch to a rival, so it"
                " can lie below or above the median person's willingness to pay."
            )
            section.chart(
                competitive_wtp_chart(worth, title="Willingness to pay against rivals", money=case.money)
            )
    return section


def best_product(project: Project) -> Section:
    """The search that [market.search] describes. By default it redesigns our product, but not its brand."""
    section, case = Section("The best product"), case_of(project)
    if case is None:
        return Section()
    market, settings = case.market, project.file.settings("market", MarketSettings).search
    products = settings.products or (() if settings.new else case.product)
    keep = settings.keep if "keep" in settings.model_fields_set or not products else _brand(case)
    measure = settings.measure or case.measure
    with project.file.blamed():
        found = market.search(
            products,
            new=settings.new,
            measure=measure,
            keep=keep,
            levels=settings.levels,
            also=[name for name in case.scenarios.ours if name in market.products],
            top=5,
            progress=False,
        )
    first, names = found.ranking.iloc[0], list(found.best)
    pattern = "{:.1%}" if measure == "share" else case.amount
    kind, basis = "line" if len(names) > 1 else "product", "" if measure == "share" else f" {case.basis}"
    described = changes(market, found.market)
    if described == changes(market, market):
        section.finding(case.headline(f"No {kind} was found that beats the present one for {measure}."))
    else:
        result = shown(rounded(first[measure]), pattern)
        gain = with_interval(first, "gain", "{:+.1f}" if not basis else signed(pattern), points=not basis)
        section.finding(
            case.headline(f"The best {kind} found brings our {measure} to {result}{basis}."),
            f"{described}. The change from today is {gain}."
            + ("" if measure == "profit" else " Costs are not counted."),
        )
    options = {
        f"Rank {rank}" + (f": {name}" if len(names) > 1 else ""): labels(market, levels)
        for (rank, name), levels in zip(found.products.index, found.products.to_dict("records"), strict=True)
    }
    section.table(levels_table(options, "option"), f"The leading {kind}s")
    ranking = found.ranking[[measure, "low", "high", "behind"]].assign(
        chance=found.ranking["probability_best"].map(chance)
    )
    caution = "The winner of many options tends to do a little worse than its estimate."
    return section.table(
        noted(ranking, [*notes_of(found.ranking), caution]),
        "How they compare",
        formats={measure: pattern, "behind": pattern},
        headings={"behind": "Behind the best", "chance": "Chance of being the best of these"},
    )


def _brand(case: Case) -> list[str]:
    """A firm can change anything about its product but this."""
    return [name for name in case.market.study.names if name.casefold() == "brand"]


def method(project: Project) -> Section:
    """How the figures were made, and what was assumed."""
    section, case = Section("Method"), case_of(project)
    answers = project.answers
    section.paragraph(
        f"{answers.n_respondents:,} respondents answered {answers.n_tasks:,} choice tasks. Each one's"
        " preferences were estimated by hierarchical Bayes, and the simulator lets each of them choose among"
        " the products. Intervals allow both for the uncertainty in those preferences and for the sampling of"
        " respondents. A difference uses the same draws on both sides, so it is often clear even where the"
        " two intervals overlap."
    )
    for caveat in project.hb.utilities.caveats:
        section.warning(caveat)
    section.notes([*answers.notes, *project.hb.notes])
    if case is None:
        return section
    market = case.market
    base = market.base_cost
    costs = (
        [f"{name}: {shown(cost, project.money())}" for name, cost in base.items()]
        if isinstance(base, dict)
        else []
    )
    facts = {
        "Exponent": market.exponent != 1 and f"{market.exponent:g}",
        "Availability": ", ".join(f"{name}: {share:.0%}" for name, share in market.availability.items()),
        "Base cost": ", ".join(costs) or (base and shown(base, project.money())),
        **{
            f"Cost of {name}": ", ".join(
                f"{level}: {shown(cost, project.money())}" for level, cost in own.items()
            )
            for name, own in market.costs.items()
        },
    }
    assumed = {name: value for name, value in facts.items() if value}
    return section.heading("Assumptions").facts(assumed) if assumed else section
