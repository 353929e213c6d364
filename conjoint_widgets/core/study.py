"""A study's attributes, levels and rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, Literal

import numpy as np

from .attribute import Attribute as Attribute
from .errors import ConjointError, listing, suggestion
from .labels import folded, label_of
from .limits import check_limit
from .structure import STATUS_QUO, Condition, PriceTable, as_list, conditions_of

NONE = "None"
"""How the None option is named in tables."""

MOST_NUMERIC_LEVELS = 12
"""A numeric attribute found in answers gets a part-worth per value up to this many, and a slope beyond."""

Combination = tuple[tuple[int, int], ...]
"""Levels that occur together, as (attribute, level) indices in attribute order."""


@dataclass(frozen=True, init=False)
class Study:
    """What products are made of, and which of them may be shown.

    attributes: each attribute's name and levels, in the order in which they are reported.
    price: the attribute that holds the price. Without one, money figures are left out.
    none: whether tasks offer "None of these"; "dual" asks it as a follow-up to a forced choice.
    prohibit: levels that never appear together, as in {"Brand": "A", "Price": [100, 105]}.
    include, exclude: whole products that a design must show, or must not.
    ranked: for attributes with an obvious order, the levels from least to most preferred.
    only_with: attributes that only some products have, as in {"Wait": {"Mode": ["Bus", "Train"]}}.
    conditional_prices: if the price's levels are tiers, the real prices at those tiers, in rows such as
        {"Size": "Small", "Price": [2, 3, 4]}. The real prices then become the attribute's levels.
    status_quo: a product that every task shows last. It adds the attribute "Status quo", No or Yes.
    """

    attributes: tuple[Attribute, ...]
    price: str | None
    none: bool | Literal["dual"]
    prohibited: tuple[Combination, ...]
    included: tuple[Combination, ...]
    excluded: tuple[Combination, ...]
    rankings: tuple[tuple[int, ...] | None, ...]
    conditions: tuple[Condition, ...]
    price_table: PriceTable | None
    status_quo: Combination

    def __init__(
        self,
        attributes: Mapping[str, Any] | Sequence[Attribute],
        *,
        price: str | None = None,
        none: bool | Literal["dual"] = False,
        prohibit: Sequence[Mapping[str, Any]] = (),
        include: Sequence[Mapping[str, Any]] = (),
        exclude: Sequence[Mapping[str, Any]] = (),
        ranked: Mapping[str, Sequence[object]] | None = None,
        only_with: Mapping[str, Mapping[str, Any]] | None = None,
        conditional_prices: Sequence[Mapping[str, Any]] = (),
        status_quo: Mapping[str, Any] | None = None,
    ) -> None:
        if none not in (True, False, "dual"):
            raise ConjointError(f'none must be true, false or "dual", not {none!r}.')
        if not isinstance(ranked or {}, Mapping):
            raise ConjointError('Write ranked as {"Size": ["S", "M", "L"]}, from least to most preferred.')
        fields = vars(self)  # frozen once built
        fields["attributes"] = _checked(attributes, marked=bool(status_quo))
        fields["none"] = none if none == "dual" else bool(none)
        fields["price"] = None if price is None else self[price].name
        fields["price_table"] = None
        if conditional_prices:
            table, real = PriceTable.of(self, conditional_prices)
            fields["price_table"] = table
            fields["attributes"] = tuple(real if one.name == real.name else one for one in self.attributes)
        if price is not None and self[price].values is None:
            raise ConjointError(
                f"{price} cannot be the price: {listing(self[price].levels)} are not amounts in one currency."
                ' Write them as amounts, or give each a value, as in {"Cheap": 9.99}.'
            )
        fields["conditions"] = conditions_of(self, only_with or {})
        fields["status_quo"] = self._status_quo(status_quo) if status_quo else ()
        fields["prohibited"] = self._combinations("prohibit", prohibit, whole=False)
        fields["included"] = self._combinations("include", include, whole=True)
        fields["excluded"] = self._combinations("exclude", exclude, whole=True)
        orders = {self.position(name): self._ranking(name, order) for name, order in (ranked or {}).items()}
        fields["rankings"] = tuple(orders.get(index) for index in range(len(self.attributes)))
        if self.price_table:
            self.price_table.require_complete(self)

    @property
    def declared(self) -> tuple[Attribute, ...]:
        """The attributes as they were typed: tiers for conditional prices, and no "Status quo"."""
        typed = self.attributes[: -1 if self.status_quo else None]
        return tuple(Attribute.of(one.name, one.tiers) if one.tiers else one for one in typed)

    @property
    def is_structured(self) -> bool:
        """Whether products are more than free combinations of all the levels."""
        return bool(self.conditions or self.price_table or self.status_quo)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(attribute.name for attribute in self.attributes)

    @property
    def level_counts(self) -> tuple[int, ...]:
        return tuple(len(attribute.levels) for attribute in self.attributes)

    def position(self, name: object) -> int:
        """The index of an attribute, named in any letter case."""
        found = self._positions.get(name) if isinstance(name, str) else None
        if found is None and (found := self._positions.get(folded(label_of(name)))) is None:
            raise ConjointError(f'There is no attribute "{name}". {suggestion(name, self.names)}')
        return found

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {spell(name): index for spell in (folded, str) for index, name in enumerate(self.names)}

    def __getitem__(self, name: str) -> Attribute:
        return self.attributes[self.position(name)]

    def forbids(self, levels: np.ndarray) -> np.ndarray:
        """Which products, given as level indices (..., attribute), are prohibited or excluded."""
        broken = np.zeros(levels.shape[:-1], dtype=bool)
        for rule in self.prohibited + self.excluded:
            attributes, banned = zip(*rule, strict=True)
            broken |= (levels[..., attributes] == banned).all(axis=-1)
        return broken

    def applies(self, levels: np.ndarray) -> np.ndarray:
        """Which attributes each product (..., attribute) can have, going by its other levels."""
        applies = np.ones(levels.shape, dtype=bool)
        for attribute, parent, allowed in self.conditions:
            applies[..., attribute] = applies[..., parent] & np.isin(levels[..., parent], allowed)
        return applies

    def condition(self, attribute: int) -> str:
        """Where an alternative-specific attribute is shown, for a sentence."""
        parent, allowed = next((self.attributes[p], own) for a, p, own in self.conditions if a == attribute)
        levels = listing((parent.levels[level] for level in allowed), joined_by="or")
        return f"{self.names[attribute]} is shown only with {parent.name} {levels}"

    def structure(self) -> list[str]:
        """A sentence on each way in which products are more than free combinations of levels."""
        sentences = [f"{self.condition(a)}." for a, _, _ in self.conditions]
        if self.price_table:
            by = " and ".join(self.names[a] for a in self.price_table.by)
            sentences.append(f"{self.price} is looked up from a tier and {by}.")
        if self.status_quo:
            levels = ", ".join(f"{name} {level}" for name, level in self.labels(self.status_quo[:-1]).items())
            sentences.append(f"Every task shows the status quo: {levels}.")
        return sentences

    def indices(self, combination: Combination) -> np.ndarray:
        """A level index for every attribute, with -1 where the combination has none."""
        given = dict(combination)
        return np.array([given.get(a, -1) for a in range(len(self.attributes))], dtype=np.int32)

    def whole(self, combination: Combination, what: str, *, gaps: bool = False) -> Combination:
        """A product, checked to have just the attributes that apply to it. `gaps` lets it have fewer."""
        levels, named = self.indices(combination), self.labels(combination)
        if self.status_quo and levels[-1] < 0:
            levels[-1] = combination == self.status_quo[:-1]
        applies, is_status_quo = self.applies(levels), bool(self.status_quo and levels[-1])
        if (missing := applies & (levels < 0)).any() and not (gaps or is_status_quo):
            raise ConjointError(f"{what} Add {listing(np.array(self.names)[missing])} to {named}.")
        for a in np.flatnonzero(~applies & (levels >= 0)):
            raise ConjointError(f"{self.condition(int(a))}. Remove it from {named}.")
        if self.price_table and not (gaps or is_status_quo) and self.price_table.strays(levels):
            raise ConjointError(f"{named} is not at one of its conditional prices. Change its {self.price}.")
        return tuple((a, int(level)) for a, level in enumerate(levels) if level >= 0)

    def completed(self, product: Mapping[str, Any]) -> dict[int, Any]:
        """A product's levels by attribute index, with those filled in that go without saying."""
        given = {self.position(name): level for name, level in product.items()}
        for attribute, parent, _ in self.conditions:
            if attribute not in given and parent in given and not self.has(attribute, given):
                given[attribute] = None
        if self.status_quo:
            last, own = len(self.attributes) - 1, dict(self.status_quo)
            if last not in given:
                found = {a: self.attributes[a].find(one) for a, one in given.items() if one is not None}
                given[last] = STATUS_QUO.levels[found | {last: 1} == own]
            if STATUS_QUO.find(given[last]):
                given = (
                    dict.fromkeys(range(last)) | {a: self.attributes[a].levels[own[a]] for a in own} | given
                )
        return given

    def has(self, attribute: int, product: Mapping[int, Any]) -> bool:
        """Whether an attribute applies to a product whose levels are given by attribute index."""
        return all(
            product.get(parent) is not None
            and self.attributes[parent].find(product[parent]) in allowed
            and self.has(parent, product)
            for own, parent, allowed in self.conditions
            if own == attribute
        )

    def labels(self, combination: Combination) -> dict[str, str]:
        """A combination by name, as the constructor takes it."""
        return {self.attributes[a].name: self.attributes[a].levels[level] for a, level in combination}

    def rules(self) -> dict[str, Any]:
        """The constructor's keywords for this study."""
        return {
            "price": self.price,
            "none": self.none,
            "prohibit": [self.labels(rule) for rule in self.prohibited],
            "include": [self.labels(product) for product in self.included],
            "exclude": [self.labels(product) for product in self.excluded],
            "ranked": {
                attribute.name: [attribute.levels[level] for level in order]
                for attribute, order in zip(self.attributes, self.rankings, strict=True)
                if order
            },
            "only_with": {
                self.names[a]: {self.names[parent]: [self.attributes[parent].levels[at] for at in allowed]}
                for a, parent, allowed in self.conditions
            },
            "conditional_prices": self.price_table.written(self) if self.price_table else [],
            "status_quo": self.labels(self.status_quo[:-1]),
        }

    def replace(self, **changes: Any) -> Study:
        """A copy with some of the constructor's arguments changed."""
        return Study(**{"attributes": self.declared, **self.rules(), **changes})

    def _status_quo(self, product: Mapping[str, Any]) -> Combination:
        if not isinstance(product, Mapping):
            raise ConjointError('Write status_quo as one product, such as {"Brand": "A", "Price": 100}.')
        levels = {self.position(name): self[name].index(level) for name, level in product.items()}
        vars(self)["status_quo"] = tuple(sorted((levels | {len(self.attributes) - 1: 1}).items()))
        return self.whole(self.status_quo, "")

    def _combinations(self, keyword: str, rules: Sequence[Any], *, whole: bool) -> tuple[Combination, ...]:
        found: list[Combination] = []
        for rule in [rules] if isinstance(rules, Mapping | str) else rules or ():
            if not isinstance(rule, Mapping):
                raise ConjointError(f'Write each {keyword} rule as {{"Attribute": "level"}}, not {rule!r}.')
            given = {self.position(name): as_list(levels) for name, levels in rule.items()}
            table = self.price_table
            if table and (priced := table.without_tiers(self, given)) is not None:
                found += self._combinations(keyword, priced, whole=whole)
                continue
            options = {a: list(map(self.attributes[a].index, levels)) for a, levels in given.items()}
            if not whole and len(options) < 2:
                raise ConjointError(
                    f"The prohibition {dict(rule)} needs two attributes or more."
                    " To ban a level altogether, remove it from the study."
                )
            check_limit("combinations in one rule", prod(map(len, options.values())), "Split the rule.")
            combinations: list[Combination] = [()]
            for index in sorted(options):
                combinations = [
                    (*start, (index, level)) for start in combinations for level in options[index]
                ]
            found += [
                self.whole(one, f"{keyword} takes whole products.") if whole else one for one in combinations
            ]
        return tuple(dict.fromkeys(found))

    def _ranking(self, name: str, order: Sequence[object]) -> tuple[int, ...]:
        attribute, order = self[name], as_list(order)
        if self.price_table and attribute.tiers and sorted(map(label_of, order)) == sorted(attribute.tiers):
            worst, best = (
                self.price_table.rows[0][1][attribute.tiers.index(label_of(order[at]))] for at in (0, -1)
            )
            order = list(attribute.levels[:: 1 if worst < best else -1])
        ranking = tuple(map(attribute.index, order))
        if sorted(ranking) != list(range(len(self[name].levels))):
            raise ConjointError(f"Rank every level of {name} once, from least to most preferred.")
        return ranking


def _checked(given: Mapping[str, Any] | Sequence[Attribute], *, marked: bool) -> tuple[Attribute, ...]:
    if isinstance(given, Mapping):
        given = [Attribute.of(name, levels) for name, levels in given.items()]
    if not isinstance(given, Sequence) or not given or not all(isinstance(one, Attribute) for one in given):
        raise ConjointError('A study needs attributes with their levels, such as {"Brand": ["A", "B"]}.')
    if marked:
        given = [*(one for one in given if one != STATUS_QUO), STATUS_QUO]
    check_limit("attributes", len(given), "Name the columns that are attributes.")
    names = [attribute.name.casefold() for attribute in given]
    for attribute in given:
        if names.count(attribute.name.casefold()) > 1:
            raise ConjointError(f'Two attributes are called "{attribute.name}". Rename one.')
        if attribute.name == NONE:
            raise ConjointError(f'"{NONE}" names the None option in results. Rename that attribute.')
    return tuple(given)
