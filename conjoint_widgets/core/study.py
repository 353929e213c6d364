"""A study's attributes, levels and rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, prod
from numbers import Real
from typing import Any, Literal

import numpy as np

from .errors import ConjointError, listing, suggestion
from .labels import label_of, values_of
from .limits import check_limit

NONE = "None"
"""How the None option is named in tables."""

MOST_NUMERIC_LEVELS = 12
"""A numeric attribute found in answers gets a part-worth per value up to this many, and a slope beyond."""

Combination = tuple[tuple[int, int], ...]
"""Levels that occur together, as (attribute, level) indices in attribute order."""


@dataclass(frozen=True)
class Attribute:
    """One attribute. `values` holds the number behind each label, if all have one.

    A `continuous` attribute has too many values for a part-worth each, and is always fitted as a curve.
    """

    name: str
    levels: tuple[str, ...]
    values: tuple[float, ...] | None = None
    continuous: bool = False

    def __post_init__(self) -> None:
        if not self.name:
            raise ConjointError("An attribute has no name. Give it one.")
        if len(self.levels) < 2:
            raise ConjointError(f"{self.name} needs at least two levels. Add one, or remove the attribute.")
        if "" in self.levels:
            raise ConjointError(f"{self.name} has an empty level. Name it or remove it.")
        if len(set(self.levels)) < len(self.levels):
            repeated = next(level for level in self.levels if self.levels.count(level) > 1)
            raise ConjointError(f'{self.name} has the level "{repeated}" twice. Remove one.')
        if self.values and (len(set(self.values)) < len(self.levels) or not all(map(isfinite, self.values))):
            raise ConjointError(f"Each level of {self.name} needs a different, finite value.")
        if self.continuous and not self.values:
            raise ConjointError(f"{self.name} cannot be continuous, because its levels are not all numbers.")
        if not self.continuous:
            check_limit("levels of one attribute", len(self.levels), f"Is {self.name} really an attribute?")

    @classmethod
    def of(cls, name: str, levels: Iterable[object] | Mapping[Any, float]) -> "Attribute":
        """From labels, whose values are read from their text, or from labels paired with values."""
        if isinstance(levels, str) or not isinstance(levels, Iterable):
            raise ConjointError(f'Give the levels of {name} as a list, such as ["Small", "Large"].')
        if not isinstance(levels, Mapping):
            given: list[Any] = list(levels)
            paired = all(isinstance(level, list | tuple) and len(level) == 2 for level in given)
            levels = dict(given) if paired else given
        labels = tuple(map(label_of, levels))
        if not isinstance(levels, Mapping):
            return cls(label_of(name), labels, values_of(labels))
        if not all(isinstance(value, Real) for value in levels.values()):
            raise ConjointError(f'Give each level of {name} a number, such as {{"Cheap": 9.99}}.')
        return cls(label_of(name), labels, tuple(map(float, levels.values())))

    def find(self, level: object) -> int | None:
        """The index of a level given by its label in any letter case, or by its value."""
        label = label_of(level)
        for key in (label, label.casefold()):
            if key in self._positions:
                return self._positions[key]
        return self._positions.get(self.value_of(level))

    def index(self, level: object) -> int:
        """As `find`, but an unknown level is an error that lists the valid ones."""
        found = self.find(level)
        if found is None:
            raise ConjointError(f'{self.name} has no level "{level}". {suggestion(level, self.levels)}')
        return found

    def value_of(self, level: object) -> float | None:
        """The amount that a number or a label such as "$1.75" stands for, if its unit fits."""
        if self.values is None or isinstance(level, bool):
            return None
        if isinstance(level, Real):
            return float(level) if isfinite(level) else None
        label = label_of(level)
        beside_a_level = values_of([label, self.levels[-1]]) or values_of([label, self.levels[0]])
        return beside_a_level[0] if beside_a_level else None

    @cached_property
    def cells(self) -> np.ndarray:
        """The levels as a table holds them: numbers if the labels are bare numbers, text otherwise."""
        if self.values and self.levels == tuple(map(label_of, self.values)):
            return np.array(self.values, dtype=int if all(v.is_integer() for v in self.values) else float)
        return np.array(self.levels, dtype=object)

    @cached_property
    def _positions(self) -> dict[object, int]:
        keys = (self.values or (), [level.casefold() for level in self.levels], self.levels)
        return {key: index for spelling in keys for index, key in enumerate(spelling)}


@dataclass(frozen=True, init=False)
class Study:
    """What products are made of, and which of them may be shown.

    attributes: each attribute's name and levels, in the order in which they are reported.
    price: the attribute that holds the price. Without one, money figures are left out.
    none: whether tasks offer "None of these"; "dual" asks it as a follow-up to a forced choice.
    prohibit: levels that never appear together, as in {"Brand": "A", "Price": [100, 105]}.
    include, exclude: whole products that a design must show, or must not.
    ranked: for attributes with an obvious order, the levels from least to most preferred.
    """

    attributes: tuple[Attribute, ...]
    price: str | None
    none: bool | Literal["dual"]
    prohibited: tuple[Combination, ...]
    included: tuple[Combination, ...]
    excluded: tuple[Combination, ...]
    rankings: tuple[tuple[int, ...] | None, ...]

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
    ) -> None:
        if none not in (True, False, "dual"):
            raise ConjointError(f'none must be true, false or "dual", not {none!r}.')
        fields = vars(self)  # frozen once built
        fields["attributes"] = _checked(attributes)
        fields["none"] = none if none == "dual" else bool(none)
        fields["price"] = None if price is None else self[price].name
        if price is not None and self[price].values is None:
            raise ConjointError(
                f"{price} cannot be the price: {listing(self[price].levels)} are not amounts in one currency."
                ' Write them as amounts, or give each a value, as in {"Cheap": 9.99}.'
            )
        fields["prohibited"] = self._combinations("prohibit", prohibit, whole=False)
        fields["included"] = self._combinations("include", include, whole=True)
        fields["excluded"] = self._combinations("exclude", exclude, whole=True)
        orders = {self.position(name): self._ranking(name, order) for name, order in (ranked or {}).items()}
        fields["rankings"] = tuple(orders.get(index) for index in range(len(self.attributes)))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(attribute.name for attribute in self.attributes)

    @property
    def level_counts(self) -> tuple[int, ...]:
        return tuple(len(attribute.levels) for attribute in self.attributes)

    def position(self, name: object) -> int:
        """The index of an attribute, named in any letter case."""
        folded = [known.casefold() for known in self.names]
        if label_of(name).casefold() not in folded:
            raise ConjointError(f'There is no attribute "{name}". {suggestion(name, self.names)}')
        return folded.index(label_of(name).casefold())

    def __getitem__(self, name: str) -> Attribute:
        return self.attributes[self.position(name)]

    def forbids(self, levels: np.ndarray) -> np.ndarray:
        """Which products, given as level indices (..., attribute), are prohibited or excluded."""
        broken = np.zeros(levels.shape[:-1], dtype=bool)
        for rule in self.prohibited + self.excluded:
            attributes, banned = zip(*rule, strict=True)
            broken |= (levels[..., attributes] == banned).all(axis=-1)
        return broken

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
        }

    def replace(self, **changes: Any) -> "Study":
        """A copy with some of the constructor's arguments changed."""
        return Study(**{"attributes": self.attributes, **self.rules(), **changes})

    def _combinations(self, keyword: str, rules: Sequence[Any], *, whole: bool) -> tuple[Combination, ...]:
        found: list[Combination] = []
        for rule in [rules] if isinstance(rules, Mapping) else rules:
            if not isinstance(rule, Mapping):
                raise ConjointError(f'Write each {keyword} rule as {{"Attribute": "level"}}, not {rule!r}.')
            options = {
                self.position(name): [self[name].index(level) for level in _as_list(levels)]
                for name, levels in rule.items()
            }
            missing = [name for index, name in enumerate(self.names) if index not in options]
            if whole and missing:
                raise ConjointError(
                    f"{keyword} takes whole products. Add {listing(missing)} to {dict(rule)}."
                )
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
            found += combinations
        return tuple(dict.fromkeys(found))

    def _ranking(self, name: str, order: Sequence[object]) -> tuple[int, ...]:
        ranking = tuple(self[name].index(level) for level in _as_list(order))
        if sorted(ranking) != list(range(len(self[name].levels))):
            raise ConjointError(f"Rank every level of {name} once, from least to most preferred.")
        return ranking


def _as_list(levels: object) -> list[object]:
    return list(levels) if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]


def _checked(given: Mapping[str, Any] | Sequence[Attribute]) -> tuple[Attribute, ...]:
    if isinstance(given, Mapping):
        given = [Attribute.of(name, levels) for name, levels in given.items()]
    if not isinstance(given, Sequence) or not given or not all(isinstance(one, Attribute) for one in given):
        raise ConjointError('A study needs attributes with their levels, such as {"Brand": ["A", "B"]}.')
    check_limit("attributes", len(given), "Name the columns that are attributes.")
    names = [attribute.name.casefold() for attribute in given]
    for attribute in given:
        if names.count(attribute.name.casefold()) > 1:
            raise ConjointError(f'Two attributes are called "{attribute.name}". Rename one.')
        if attribute.name == NONE:
            raise ConjointError(f'"{NONE}" names the None option in results. Rename that attribute.')
    return tuple(given)
