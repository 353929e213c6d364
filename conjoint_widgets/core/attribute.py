"""One attribute: its levels, and the amounts that they stand for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, isnan
from numbers import Real
from typing import Any

import numpy as np

from .errors import ConjointError, suggestion
from .labels import folded, label_of, natural_order, values_of
from .limits import check_limit


@dataclass(frozen=True)
class Attribute:
    """One attribute. `values` holds the number behind each label, if all have one.

    A `continuous` attribute has too many values for a part-worth each, and is always fitted as a curve.
    `tiers` names the steps of a conditional price, whose levels are all the real prices.
    """

    name: str
    levels: tuple[str, ...]
    values: tuple[float, ...] | None = None
    continuous: bool = False
    tiers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.name:
            raise ConjointError("An attribute has no name. Give it one.")
        if len(self.levels) < 2:
            raise ConjointError(f"{self.name} needs at least two levels. Add one, or remove the attribute.")
        if not self.continuous:  # a curve's labels are only its values in words, and there may be millions
            self._check_labels()
        elif not self.values:
            raise ConjointError(f"{self.name} cannot be continuous, because its levels are not all numbers.")
        if self.values:
            values = np.sort(np.fromiter(self.values, float, len(self.values)))
            if len(values) != len(self.levels) or not (np.isfinite(values).all() and np.diff(values).all()):
                raise ConjointError(f"Each level of {self.name} needs a different, finite value.")

    def _check_labels(self) -> None:
        if "" in self.levels:
            raise ConjointError(f"{self.name} has an empty level. Name it or remove it.")
        if len(set(self.levels)) < len(self.levels):
            repeated = next(level for level in self.levels if self.levels.count(level) > 1)
            raise ConjointError(f'{self.name} has the level "{repeated}" twice. Remove one.')
        check_limit("levels of one attribute", len(self.levels), f"Is {self.name} really an attribute?")

    @classmethod
    def of(cls, name: str, levels: Iterable[object] | Mapping[Any, float]) -> Attribute:
        """From labels, whose values are read from their text, or from labels paired with values."""
        if isinstance(levels, str) or not isinstance(levels, Iterable):
            raise ConjointError(f'Give the levels of {name} as a list, such as ["Small", "Large"].')
        if not isinstance(levels, Mapping):
            # A set's own order changes from run to run, and with it every design and fit.
            given: list[Any] = (
                natural_order(map(label_of, levels)) if isinstance(levels, set | frozenset) else list(levels)
            )
            paired = all(isinstance(level, list | tuple) and len(level) == 2 for level in given)
            levels = dict(given) if paired else given
        # NaN is how pandas hands over the empty cells under a short column.
        labels = tuple(
            "" if isinstance(level, float) and isnan(level) else label_of(level) for level in levels
        )
        if not isinstance(levels, Mapping):
            return cls(label_of(name), labels, values_of(labels))
        if not all(isinstance(value, Real) for value in levels.values()):
            raise ConjointError(f'Give each level of {name} a number, such as {{"Cheap": 9.99}}.')
        return cls(label_of(name), labels, tuple(map(float, levels.values())))

    def find(self, level: object) -> int | None:
        """The index of a level given by its label in any letter case, or by its value."""
        label = label_of(level)
        if label in self._positions:
            return self._positions[label]
        if (key := folded(label)) in self._positions:
            return self._positions[key]
        return self._positions.get(self.value_of(level))

    def tier(self, level: object) -> int | None:
        """The index of the tier that a word names, unless it is also a real price."""
        tiers = [tier.casefold() for tier in self.tiers]
        named = isinstance(level, str) and level.casefold() in tiers and self.find(level) is None
        return tiers.index(str(level).casefold()) if named else None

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
        keys = (self.values or (), map(folded, self.levels), self.levels)
        return {key: index for spelling in keys for index, key in enumerate(spelling)}
