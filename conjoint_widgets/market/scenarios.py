"""A study's markets: from its file's [market] section, or one of its tasks as an illustration."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..core.answers import NOT_SHOWN, Answers
from ..core.errors import ConjointError
from ..core.study_file import Settings, StudyFile
from ..core.table import Table, noted, notes_of
from ..core.utilities import utilities_of
from .product import level_at
from .rules import simulate
from .simulator import Market

_TASKS_CONSIDERED = 200


class SearchSettings(Settings):
    """[market.search]: the keywords of `Market.search`."""

    products: tuple[str, ...] | str | None = None
    new: int | None = None
    measure: str | None = None
    keep: tuple[str, ...] | str = ()
    levels: dict[str, Any] | None = None


class MarketSettings(Settings):
    """[market]. Any setting left out has `Market`'s default."""

    products: dict[str, dict[str, Any]] | None = None
    ours: tuple[str, ...] | str = ()
    scenarios: dict[str, dict[str, dict[str, Any] | Literal[False]]] | None = None
    known_shares: dict[str, float] | None = None
    search: SearchSettings = SearchSettings()
    rule: str | None = None
    none: bool | None = None
    exponent: float | None = None
    top_n: int | None = None
    attribute_error: float | None = None
    product_error: float | None = None
    availability: dict[str, float] | None = None
    adjustments: dict[str, float] | None = None
    size: float | None = None
    costs: dict[str, Any] | None = None
    base_cost: float | dict[str, float] | None = None
    extrapolate: bool | None = None

    def options(self) -> dict[str, Any]:
        """The settings that are keywords of `Market`."""
        others = {"products", "ours", "scenarios", "known_shares", "search"}
        return self.model_dump(exclude=others, exclude_none=True)


@dataclass(frozen=True, eq=False)
class Scenarios:
    """base: the market as it stands. scenarios: changes to it, by name. ours: the client's products."""

    base: Market
    scenarios: Mapping[str, Market] = field(default_factory=dict)
    ours: tuple[str, ...] = ()

    def compare(self, *, measure: str = "share") -> Table:
        """Our products together, by scenario: before, after, difference, low, high, probability_higher."""
        rows, notes = {}, [*self.base.notes]
        for name, scenario in self.scenarios.items():
            line = [one for one in self.ours if one in self.base.products or one in scenario.products]
            table = self.base.compare(scenario, measure=measure, together=line)
            rows[name] = table.loc[" + ".join(line)]
            notes += notes_of(table)
        return noted(pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="scenario")), notes)


def read_scenarios(fit: Any, source: str | PathLike[str] | StudyFile, *, seed: int = 0) -> Scenarios:
    """The markets of a study file's [market] section."""
    file = source if isinstance(source, StudyFile) else StudyFile.read(source)
    settings = file.settings("market", MarketSettings)
    options = settings.options()
    place = "market"
    try:
        if not settings.products:
            raise ConjointError(
                "there are no products. Add [market.products.Ours] with a level for every attribute."
            )
        # Settings may name products that only a scenario adds, so each market takes those that apply to it.
        changes = settings.scenarios or {}
        added = {name: None for change in changes.values() for name, levels in change.items() if levels}
        later = [name for name in added if name not in settings.products]
        by_product = {key: one for key, one in options.items() if isinstance(one, dict) and key != "costs"}
        for key, values in by_product.items():
            options[key] = {name: value for name, value in values.items() if name not in later}
        base = Market(fit, settings.products, seed=seed, **options)
        if settings.known_shares:
            base = base.calibrate(settings.known_shares)
        ours = base.names(settings.ours or next(iter(base.products)), among=[*base.products, *later])
        if not set(ours) & set(base.products):
            raise ConjointError("ours must name at least one of [market.products].")
        simulate(base, intervals=False)
        scenarios = {}
        for name, change in changes.items():
            place = f'market.scenarios."{name}"'
            market = base.change(
                {product: None if levels is False else levels for product, levels in change.items()}
            )
            own = [product for product in later if product in market.products]
            scenarios[name] = market.replace(
                **{
                    key: getattr(market, key) | {one: values[one] for one in own if one in values}
                    for key, values in by_product.items()
                }
            )
            simulate(scenarios[name], intervals=False)
    except ConjointError as error:
        raise ConjointError(f"{file.path}, [{place}]: {error}") from error
    return Scenarios(base, scenarios, tuple(ours))


def illustration(fit: Any, answers: Answers, **settings: Any) -> Market | None:
    """One of the tasks shown, as a market: of the usual size, and as evenly contested as can be found.

    It is None if the fit can compare the alternatives of none of the tasks considered.
    """
    utilities, study = utilities_of(fit), answers.study
    counts = np.add.reduceat((~answers.is_none).astype(int), answers.task_starts[:-1])
    usual = np.flatnonzero(counts == np.bincount(counts).argmax())
    average = utilities.weights @ utilities.coefficients
    best, best_score = None, (False, -np.inf)
    for task in usual[:: max(1, len(usual) // _TASKS_CONSIDERED) | 1]:
        rows = slice(*answers.task_starts[task : task + 2])
        x = utilities.coding.encode(answers.levels[rows], answers.is_none[rows], study=study)
        score = (len(np.unique(x, axis=0)) == len(x), -float(np.ptp(x @ average)))
        if score > best_score and utilities.confounding.estimable(x - x[0]).all():
            best, best_score = rows, score
    if best is None:
        return None
    offered = ~answers.is_none[best]
    products = [
        {
            one.name: None if at == NOT_SHOWN else level_at(one, at)
            for one, at in zip(study.attributes, levels, strict=True)
        }
        for levels in answers.levels[best][offered]
    ]
    brands = [[product[name] for product in products] for name in study.names if name.casefold() == "brand"]
    numbered = [f"Product {number + 1}" for number in range(len(products))]
    names: list[Any] = next(
        filter(_are_names, [answers.alternative_labels[best][offered].tolist(), *brands, numbered])
    )
    return Market(
        utilities, dict(zip(names, products, strict=True)), **{"none": not offered.all(), **settings}
    )


def _are_names(labels: list[Any]) -> bool:
    words = all(isinstance(label, str) and len(label) > 1 and label != "None" for label in labels)
    return words and len(set(labels)) == len(labels)
