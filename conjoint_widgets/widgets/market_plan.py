"""The simulator's state, which is a study file's [market] section, and the edits that can be made to it."""

from copy import deepcopy
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..core.errors import ConjointError
from ..core.study import Study
from ..core.study_file import StudyFile
from ..core.utilities import utilities_of
from ..market.product import adapted, level_at, own_prices
from ..market.scenarios import MarketSettings, Scenarios, read_scenarios
from ..market.simulator import Market

_BY_PRODUCT = ("availability", "adjustments", "base_cost", "known_shares")


class MarketPlan:
    """Edits take a scenario's name, or "" for the base case.

    section: all but the settings that the panel's form holds.

    stand_in: the products shown until the user edits one. A report calls them an illustration.
    built: the section as it was last simulated.
    """

    def __init__(self, section: dict[str, Any] | None = None) -> None:
        self.section: dict[str, Any] = deepcopy(section or {})
        self.stand_in: dict[str, dict[str, Any]] = {}
        self.built: dict[str, Any] = {}

    @property
    def scenarios(self) -> dict[str, dict[str, Any]]:
        return self.section.get("scenarios", {})

    @property
    def ours(self) -> list[str]:
        named = self.section.get("ours", [])
        return [named] if isinstance(named, str) else list(named)

    def products(self, scenario: str = "") -> dict[str, dict[str, Any]]:
        products = dict(self.section.get("products") or self.stand_in)
        for name, levels in self.scenarios.get(scenario, {}).items():
            if levels is False:
                products.pop(name, None)
            else:
                products[name] = products.get(name, {}) | levels
        return products

    def build(self, fit: Any, group: Any, settings: dict[str, Any], seed: int) -> Scenarios:
        """The markets among a `group` of the fit's respondents, made the way a report makes them."""
        study = utilities_of(fit).coding.study
        known = {name.casefold() for name in study.names}

        def fitting(part: Any) -> Any:
            """Without attributes that the study no longer has, which no control could remove."""
            # A study file has no None.
            return part and {
                name: "" if one is None else one for name, one in part.items() if name.casefold() in known
            }

        section = settings | self.section
        section["products"] = {name: fitting(levels) for name, levels in self.products().items()}
        section["scenarios"] = {
            name: {product: fitting(levels) for product, levels in changes.items()}
            for name, changes in self.scenarios.items()
        }
        section["costs"] = fitting(section.get("costs"))
        self.built = {name: part for name, part in section.items() if name in self.section and part}
        try:
            # Known shares and the market's size are those of everyone, so a group is taken afterwards.
            whole = read_scenarios(fit, StudyFile(Path("The simulator"), {"market": section}), seed=seed)
        except ConjointError as error:
            cause = error.__cause__
            raise (cause if isinstance(cause, ConjointError) else error) from None
        if group is fit:
            return whole
        changed = {name: one.among(group) for name, one in whole.scenarios.items()}
        return replace(whole, base=whole.base.among(group), scenarios=changed)

    def _own(self, scenario: str) -> dict[str, Any]:
        """What an edit of this scenario changes: the products themselves, or its differences from them."""
        products = self.section["products"] = deepcopy(self.products())
        return self.scenarios[scenario] if scenario else products

    def set_level(self, scenario: str, product: str, attribute: str, level: Any) -> None:
        own = self._own(scenario)
        own.setdefault(product, {})[attribute] = level
        if scenario and self.products().get(product, {}).get(attribute) == level:
            del own[product][attribute]
            if not own[product]:
                del own[product]

    def add(self, scenario: str, levels: dict[str, Any]) -> None:
        self._own(scenario)[unused("Product", self.names, len(self.products(scenario)) + 1)] = dict(levels)

    def remove(self, scenario: str, product: str) -> None:
        if len(self.products(scenario)) < 2:
            raise ConjointError("A market needs a product. Add another before you remove this one.")
        own = self._own(scenario)
        if not scenario:
            self._replace(product, None)
        elif product in self.products():
            own[product] = False
        else:
            del own[product]
            if product not in self.names:
                self._replace(product, None)

    def rename(self, old: str, new: str) -> None:
        if not new or new in self.names or new == "None":
            raise ConjointError(f'A product cannot be called "{new}". Give it a name of its own.')
        self._own("")
        self._replace(old, new)

    def set_ours(self, names: list[str]) -> None:
        self._own("")
        self.section["ours"] = names

    def set_by_product(self, setting: str, values: dict[str, float]) -> None:
        self._own("")
        self.section[setting] = values

    def set_costs(self, attribute: str, costs: dict[str, float]) -> None:
        others = {name: one for name, one in self.section.get("costs", {}).items() if name != attribute}
        self.section["costs"] = others | ({attribute: costs} if costs else {})

    def add_scenario(self, like: str, name: str = "Scenario") -> str:
        self._own("")
        name = unused(name, self.scenarios, 1)
        self.section.setdefault("scenarios", {})[name] = deepcopy(self.scenarios.get(like, {}))
        return name

    def rename_scenario(self, old: str, new: str) -> None:
        if not new or new in self.scenarios:
            raise ConjointError(f'A scenario cannot be called "{new}". Give it a name of its own.')
        self.section["scenarios"] = _rekeyed(self.scenarios, old, new)

    def remove_scenario(self, name: str) -> None:
        added = set(self.scenarios.pop(name))
        for product in added - set(self.names):
            self._replace(product, None)

    @property
    def names(self) -> list[str]:
        """Of the products of the base case and of every scenario."""
        return list(
            dict.fromkeys([*self.products(), *(name for one in self.scenarios.values() for name in one)])
        )

    def _replace(self, old: str, new: str | None) -> None:
        """Rename a product, or with None forget it, wherever the section names it."""
        section = self.section
        for key in ("products", *_BY_PRODUCT):
            if isinstance(section.get(key), dict):
                section[key] = _rekeyed(section[key], old, new)
        for name, changes in self.scenarios.items():
            self.scenarios[name] = _rekeyed(changes, old, new)
        section["ours"] = list(_rekeyed(dict.fromkeys(self.ours), old, new))
        search = section.get("search", {})
        if old in (
            [search["products"]] if isinstance(search.get("products"), str) else search.get("products", ())
        ):
            del search["products"]


def _rekeyed(mapping: dict[str, Any], old: str, new: str | None) -> dict[str, Any]:
    return {new if key == old and new else key: value for key, value in mapping.items() if new or key != old}


def unused(stem: str, taken: Any, number: int) -> str:
    while f"{stem} {number}" in taken:
        number += 1
    return f"{stem} {number}"


def section_of(market: Market) -> dict[str, Any]:
    """The section that gives this market."""
    usual = {one.name: one.default for one in fields(market)} | {"none": bool(market.study.none)}
    settings = {name: getattr(market, name) for name in MarketSettings.model_fields if name in usual}
    return {name: one for name, one in settings.items() if one != usual[name] and one != {}}


def spread_products(study: Study) -> dict[str, dict[str, Any]]:
    """Three products that differ in every attribute."""
    products = {}
    for at in range(3):
        given = {a: level_at(one, at * len(one.levels) // 3) for a, one in enumerate(study.declared)}
        levels = {study.names[a]: level if study.has(a, given) else None for a, level in given.items()}
        prices = own_prices(study, levels)
        if study.price and prices and levels[study.price] is not None:
            levels[study.price] = prices[at * len(prices) // 3]
        products[f"Product {at + 1}"] = levels
    return products


def edited(market: Market, product: str, attribute: str, level: Any) -> dict[str, Any]:
    """A product after one edit. Its price keeps its tier, and attributes that it gains get a level."""
    study, before = market.study, market.checked[product]
    levels = adapted(study, before, {attribute: level}, keep_tier=True)
    for a, _, _ in study.conditions:
        had, has = (study.has(a, dict(enumerate(one.values()))) for one in (before.levels, levels))
        if has and not had:
            gained = study.attributes[a]
            levels[gained.name] = min(own_prices(study, levels)) if gained.tiers else level_at(gained, 0)
    return levels
