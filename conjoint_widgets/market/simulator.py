"""A market: named products, a choice rule and a fit."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from typing import Any

import pandas as pd

from ..core.errors import (
    ConjointError,
    ConjointWarning,
    check_count,
    check_number,
    check_option,
    listing,
    suggestion,
)
from ..core.estimate import check_confidence
from ..core.labels import label_of
from ..core.structure import as_list
from ..core.study import NONE, Study
from ..core.table import Table, noted
from ..core.utilities import Utilities, utilities_of
from . import calibration, comparison, pricing, willingness
from . import search as searching
from .money import check_measure, checked_costs, outcomes
from .population import population_of
from .product import Product, adapted, is_status_quo, specify
from .rules import RULES, simulate
lazy from .imported import read_part_worths

MOST_PRODUCTS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Market:
    """What would people choose among these products?

    fit: any fit, Utilities, or a table of part-worths.
    products: each name with a level for every attribute. Numeric attributes take any amount in range.
        Alternative-specific attributes are left out where they do not apply.
    rule: "logit", "top_n", "first_choice" or "randomized_first_choice".
    none: whether people may choose None. By default they may if the study offered it.
    exponent: multiplies all utilities. Below 1, shares are flatter.
    top_n: how many alternatives keep a share under "top_n".
    attribute_error, product_error: randomized first choice's two errors, as multiples of the logit's own.
    availability: by product, the fraction of people who can buy it.
    adjustments: by product, a constant added to its utility. `calibrate` sets them.
    size: the number of potential buyers. Without it, revenue and profit are per potential buyer.
    costs, base_cost: unit costs by attribute and level, on top of one figure or one for each product.
    extrapolate: whether amounts may lie outside the tested range.
    """

    fit: Any
    products: Mapping[str, Mapping[str, Any]]
    _: KW_ONLY
    rule: str = "logit"
    none: bool | None = None
    exponent: float = 1.0
    top_n: int = 3
    attribute_error: float = 1.0
    product_error: float = 0.0
    availability: Mapping[str, float] = field(default_factory=dict)
    adjustments: Mapping[str, float] = field(default_factory=dict)
    size: float | None = None
    costs: Mapping[str, Any] = field(default_factory=dict)
    base_cost: float | Mapping[str, float] = 0.0
    extrapolate: bool = False
    confidence: float = 0.95
    seed: int = 0

    def __post_init__(self) -> None:
        own = vars(self)  # frozen once checked
        if isinstance(self.fit, pd.DataFrame | str | PathLike):
            own["fit"] = read_part_worths(self.fit)
        own["fit"] = utilities_of(self.fit)
        for name in ("none", "extrapolate"):
            if own[name] not in (None, True, False):
                raise ConjointError(f"{name} must be true or false, not {own[name]!r}.")
        if self.none and not self.study.none:
            raise ConjointError("This study has no None option, so None cannot be simulated.")
        own["none"] = bool(self.study.none if self.none is None else self.none)
        own["products"] = {name: dict(product.levels) for name, product in self.checked.items()}
        check_option("rule", self.rule, list(RULES))
        check_count("top_n", self.top_n)
        check_count("seed", self.seed, least=0)
        check_confidence(self.confidence)
        own["top_n"] = int(self.top_n)
        check_number("exponent", self.exponent, 0.001, 1000)
        check_number("attribute_error", self.attribute_error, 0, 1000)
        check_number("product_error", self.product_error, 0, 1000)
        if self.size is not None and check_number("size", self.size) <= 0:
            raise ConjointError(f"size must be above 0, not {self.size!r}. It counts the potential buyers.")
        own["availability"] = self._by_product("availability", self.availability, 0, 1)
        own["adjustments"] = self._by_product("adjustments", self.adjustments)
        own["costs"] = checked_costs(self.study, self.costs)
        if isinstance(self.base_cost, Mapping):
            own["base_cost"] = self._by_product("base_cost", self.base_cost)
        else:
            check_number("base_cost", self.base_cost)

    @property
    def utilities(self) -> Utilities:
        return utilities_of(self.fit)

    @property
    def study(self) -> Study:
        return self.utilities.coding.study

    @cached_property
    def checked(self) -> dict[str, Product]:
        """The products, with their columns and prices."""
        given = self.products.to_dict("index") if isinstance(self.products, pd.DataFrame) else self.products
        if not isinstance(given, Mapping) or not given:
            raise ConjointError(
                'A market needs named products, as in {"Ours": {"Brand": "A", "Price": 100}}.'
            )
        if len(given) > MOST_PRODUCTS:
            raise ConjointError(f"There are {len(given):,} products, and the limit is {MOST_PRODUCTS:,}.")
        products = {label_of(name): self.product(name, levels) for name, levels in given.items()}
        if len(products) < len(given) or "" in products:
            raise ConjointError("Each product needs a name of its own. Rename the empty or repeated one.")
        if NONE in products and self.study.none:
            raise ConjointError(f'"{NONE}" names the None option. Give the product another name.')
        return products

    @property
    def alternatives(self) -> list[str]:
        """The products' names, and then "None" if it is in."""
        return [*self.checked, NONE] if self.none else list(self.checked)

    @property
    def prohibited(self) -> tuple[str, ...]:
        """The products that the study prohibits."""
        return tuple(name for name, product in self.checked.items() if product.prohibited)

    @property
    def has_costs(self) -> bool:
        return bool(self.costs or self.base_cost)

    @property
    def flags(self) -> tuple[str, ...]:
        """A sentence for each product that respondents could not have been shown."""
        prohibited = [
            f'"{name}" is prohibited in the study: nobody was shown it.' for name in self.prohibited
        ]
        return *prohibited, *(
            f'"{name}" is extrapolated: it lies outside the tested range of {listing(product.outside)}.'
            for name, product in self.checked.items()
            if product.outside
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of any figure from this market must know."""
        notes = [*self.utilities.notes, *self.flags]
        for name, product in self.checked.items() if self.study.conditions else ():
            given = dict(enumerate(product.levels.values()))
            lacking = [
                a for a, _, _ in self.study.conditions if given[a] is None and self.study.has(a, given)
            ]
            if lacking and not is_status_quo(self.study, given):
                names = listing(self.study.names[a] for a in lacking)
                notes.append(f'"{name}" has no level of {names}, which counts as an average one.')
        if self.adjustments:
            notes.append("Utilities are adjusted by product, to match known shares.")
        if self.rule == "first_choice" and self.utilities.membership is not None:
            notes.append("This fit has no individual utilities, so first choices move whole groups at once.")
        return tuple(notes)

    def shares(self, **settings: Any) -> Table:
        """Who gets what share? By product (and "None"): share, low, high.

        Keywords such as rule="first_choice" override the market's own for this table.
        """
        market = self.replace(**settings) if settings else self
        if market.prohibited:
            warnings.warn(market.flags[0], ConjointWarning, stacklevel=2)
        columns = simulate(market).columns("share", market.confidence)
        return market.table(columns, pd.Index(market.alternatives, name="product"))

    def revenue(self) -> Table:
        """Price × share × size. By product: revenue, low, high."""
        return self._money("revenue")

    def profit(self) -> Table:
        """(Price − cost) × share × size. By product: profit, low, high."""
        return self._money("profit")

    def revenue_curve(self, product: str, **options: Any) -> Table:
        """By price: revenue, low, high. Takes `prices` and `points` as `demand_curve` does.

        also: products of the same firm, whose revenue counts too.
        """
        return pricing.money_curve(self, "revenue", product, **options)

    def profit_curve(self, product: str, **options: Any) -> Table:
        """By price: profit, low, high. Takes the keywords of `revenue_curve`."""
        return pricing.money_curve(self, "profit", product, **options)

    compare = comparison.compare
    sensitivity = comparison.sensitivity
    source_of_volume = comparison.source_of_volume
    demand_curve = pricing.demand_curve
    demand_curves = pricing.demand_curves
    best_price = pricing.best_price
    elasticity = pricing.elasticity
    cross_elasticities = pricing.cross_elasticities
    willingness_to_pay = willingness.willingness_to_pay
    calibrate = calibration.calibrate
    search = searching.search
    search_job = searching.search_job

    def replace(self, **changes: Any) -> Market:
        """A copy with some of the constructor's arguments changed."""
        for name in changes:
            check_option("A market's setting", name, [one.name for one in fields(self)])
        return replace(self, **changes)

    def change(self, products: Mapping[str, Mapping[str, Any] | None]) -> Market:
        """A scenario: {"Ours": {"Price": 100}} changes a product, a new name adds one, None removes one."""
        if not isinstance(products, Mapping):
            raise ConjointError('Give the changes by product, as in {"Ours": {"Price": 100}}.')
        changed = dict(self.products)
        for given, levels in products.items():
            name = label_of(given)
            if levels is None:
                del changed[self.names(name)[0]]
            elif name in changed:
                changed[name] = self.varied(name, levels).levels
            elif (
                isinstance(levels, Mapping)
                and len(levels) < len(self.study.names)
                and not self._is_whole(levels)
            ):
                raise ConjointError(
                    f'There is no product "{name}" to change. {suggestion(name, list(changed))}'
                    " A new product needs a level for every attribute."
                )
            else:
                changed[name] = levels
        settings = {key: getattr(self, key) for key in ("availability", "adjustments", "base_cost")}
        kept = {
            key: {name: value for name, value in values.items() if name in changed or name == NONE}
            for key, values in settings.items()
            if isinstance(values, Mapping)
        }
        return self.replace(products=changed, **kept)

    def where(self, **traits: Any) -> Market:
        """The same market among respondents with these traits, as in `where(country="DE")`.

        Its `size` is their part of the potential buyers.
        """
        return self.among(self.utilities.where(**traits))

    def segment(self, *labels: Any) -> Market:
        """The same market within these segments of a latent class fit, with their part of its `size`."""
        if self.utilities.units.name == "respondent" or not labels:
            raise ConjointError('Name a segment of a latent class fit. For a trait, use where(country="DE").')
        return self.among(self.utilities.select_units(labels))

    def among(self, group: Utilities) -> Market:
        """The same market for a selection from its utilities, with that group's part of its `size`."""
        part = float(group.respondents.weights.sum() / self.utilities.respondents.weights.sum())
        return self.replace(fit=group, size=self.size and self.size * part)

    def to_frame(self) -> pd.DataFrame:
        """The products, a row each."""
        return pd.DataFrame(
            list(self.products.values()), pd.Index(list(self.products), name="product"), dtype=object
        )

    def product(self, name: str, levels: Mapping[str, Any]) -> Product:
        """Check one product. Errors name it."""
        if not isinstance(levels, Mapping):
            raise ConjointError(f'Give "{name}" a level for each of {listing(self.study.names)}, by name.')
        try:
            return population_of(self.utilities).product(specify(levels, self.extrapolate))
        except ConjointError as error:
            raise ConjointError(f'Product "{name}": {error}') from error

    def varied(self, name: str, levels: Mapping[str, Any], *, keep_tier: bool = False) -> Product:
        """One of the products with some levels changed. `keep_tier` moves a conditional price along."""
        if isinstance(levels, Mapping):
            levels = adapted(self.study, self.checked[name], levels, keep_tier=keep_tier)
        return self.product(name, levels)

    def names(self, products: str | Iterable[str], *, among: Sequence[str] | None = None) -> list[str]:
        """One name or several as a list, refusing any that is not in the market."""
        names = [label_of(name) for name in as_list(products)]
        known = list(self.checked) if among is None else among
        for name in names:
            if name not in known:
                raise ConjointError(f'There is no product "{name}". {suggestion(name, known)}')
        return list(dict.fromkeys(names))

    def name(self, product: str) -> str:
        """One product's name, refused if it is not in the market."""
        return self.names([product])[0]

    def measured(self, measure: str) -> list[str]:
        """The alternatives that have this measure. None has only a share, and profit needs a base cost."""
        check_measure(self, measure)
        if measure == "profit" and isinstance(self.base_cost, Mapping) and self.base_cost:
            return [name for name in self.products if name in self.base_cost]
        return self.alternatives if measure == "share" else list(self.products)

    def table(self, columns: Mapping[str, Any], index: pd.Index, *notes: str) -> Table:
        """A result, with the market's notes."""
        return noted(pd.DataFrame(columns, index=index), self.notes + notes)

    def _is_whole(self, levels: Mapping[str, Any]) -> bool:
        return len(self.study.completed(levels)) == len(self.study.names)

    def _money(self, measure: str) -> Table:
        names = self.measured(measure)
        columns = outcomes(self, measure, [{}], names).columns(measure, self.confidence)
        return self.table(columns, pd.Index(names, name="product"))

    def _by_product(self, setting: str, values: Mapping[str, float], *limits: float) -> dict[str, float]:
        if not isinstance(values, Mapping):
            raise ConjointError(f'Give {setting} by product, as in {{"{self.alternatives[0]}": 0.8}}.')
        among = self.alternatives if setting == "adjustments" else None
        return {
            self.names(name, among=among)[0]: check_number(f'The {setting} of "{name}"', value, *limits)
            for name, value in values.items()
            if name != NONE or self.none
        }

    def __repr__(self) -> str:
        title = f"Market by {RULES[self.rule]}{', with None' if self.none else ''}"
        return f"{title}\n{noted(self.to_frame(), self.notes)!r}"

    def _repr_html_(self) -> str:
        return noted(self.to_frame(), self.notes)._repr_html_()
