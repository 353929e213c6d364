"""From levels to the columns of a model, and back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from typing import Any, Literal

import numpy as np

from .errors import ConjointError, listing
from .labels import label_of
from .limits import check_limit
from .structure import as_list
from .study import NONE, Attribute, Study

SLOPE = "slope"
"""The level under which a linear term appears in tables."""

TERMS = ("linear", "log", "piecewise", "interactions")
"""The keywords that describe a model, wherever one is taken."""

Form = Literal["levels", "linear", "log", "piecewise"]


@dataclass(frozen=True)
class Effect:
    """How one attribute enters utility.

    "levels" is effects coding with the last level as reference. "piecewise" is effects coding of `knots`,
    with straight lines between them. "linear" and "log" are slopes. All are centred on `shown_levels`.
    """

    attribute: Attribute
    form: Form = "levels"
    knots: tuple[float, ...] = ()

    @cached_property
    def shown_levels(self) -> tuple[str, ...]:
        """The levels whose part-worths are reported: all, or a continuous attribute's ends or knots."""
        if not self.attribute.continuous:
            return self.attribute.levels
        return tuple(map(self.label_at, self._shown_values))

    @cached_property
    def shown_table(self) -> np.ndarray:
        """(shown level, column): multiplied by the coefficients, it gives centred part-worths."""
        return self.table if self.form == "levels" else self.at(self._shown_values)

    @cached_property
    def table(self) -> np.ndarray:
        """(level, column). Effects coding is held in int8, which the likelihood reads fastest."""
        if self.form == "levels":
            return _effects(len(self.attribute.levels))
        return self.at(np.array(self.attribute.values))

    @property
    def columns(self) -> tuple[str, ...]:
        if self.form == "levels":
            return self.attribute.levels[:-1]
        if self.form == "piecewise":
            return tuple(map(self.label_at, self.knots[:-1]))
        return (SLOPE if self.form == "linear" else f"log {SLOPE}",)

    def at(self, values: np.ndarray) -> np.ndarray:
        """(value, column) at any amounts. Past the tested range, the nearest stretch continues."""
        return self._uncentred(values) - self._uncentred(self._shown_values).mean(axis=0)

    def row(self, level: object, *, extrapolate: bool = False) -> np.ndarray:
        """The columns for a label or an amount. None stands for an attribute that does not apply."""
        attribute = self.attribute
        if level is None:
            return np.zeros(len(self.columns))
        value = attribute.value_of(level)
        if value is None or attribute.values is None or attribute.find(level) is not None:
            return self.table[attribute.index(level)].astype(float)
        low, high = min(attribute.values), max(attribute.values)
        if not extrapolate and not low <= value <= high:
            raise ConjointError(
                f"{attribute.name} {label_of(level)} is outside the tested range, {self.label_at(low)} to"
                f" {self.label_at(high)}. Stay inside it, or pass extrapolate=True."
            )
        return self.at(np.array([value]))[0]

    @cached_property
    def _shown_values(self) -> np.ndarray:
        values = np.array(self.attribute.values)
        return np.array(self.knots or (values.min(), values.max())) if self.attribute.continuous else values

    def label_at(self, value: float) -> str:
        """The label of the level with this value or, between levels, the bare number."""
        level = self.attribute.find(value)
        return label_of(value) if level is None else self.attribute.levels[level]

    def _uncentred(self, values: np.ndarray) -> np.ndarray:
        if self.form == "linear":
            return values[:, None].astype(float)
        if self.form == "log":
            if (values <= 0).any():
                raise ConjointError(
                    f"{self.attribute.name} has no logarithm at {values.min():g}. Use linear."
                )
            return np.log(values)[:, None]
        knots = np.array(self.knots or self.attribute.values)
        order = np.argsort(knots)
        above = np.clip(np.searchsorted(knots[order], values), 1, len(knots) - 1)
        left, right = order[above - 1], order[above]
        along = ((values - knots[left]) / (knots[right] - knots[left]))[:, None]
        table = _effects(len(knots))
        return (1 - along) * table[left] + along * table[right]


def _effects(levels: int) -> np.ndarray:
    return np.vstack([np.eye(levels - 1), -np.ones(levels - 1)]).astype(np.int8)


@dataclass(frozen=True)
class Term:
    """Adjacent columns that belong together: an attribute, an interaction of two, or None."""

    name: str
    attributes: tuple[int, ...]
    labels: tuple[str, ...]
    columns: slice = field(hash=False)


@dataclass(frozen=True)
class Coding:
    """A model's columns: each attribute's effect, then interactions, then a constant for None.

    None has zeros in every other column, and so has an attribute that an alternative does not show.
    Build one with `Coding.of`.
    """

    study: Study
    effects: tuple[Effect, ...]
    interactions: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(
        cls,
        study: Study,
        *,
        linear: Sequence[str] = (),
        log: Sequence[str] = (),
        piecewise: Mapping[str, Sequence[float]] | None = None,
        interactions: Sequence[Sequence[str]] = (),
        **unknown: Any,
    ) -> Coding:
        """Effects coding, except for the attributes named as slopes or as bending at given values."""
        for keyword in unknown:  # callers pass on whatever keywords they do not know themselves
            near = "".join(f'Did you mean "{one}"? ' for one in get_close_matches(keyword, TERMS, n=1))
            raise ConjointError(
                f'There is no option "{keyword}". {near}The model is described by {listing(TERMS)},'
                " and the function's help lists its other options."
            )
        if not isinstance(piecewise or {}, Mapping):
            raise ConjointError('Give piecewise the amounts at which to bend, as in {"Price": [150]}.')
        effects = [Effect(one, "linear" if one.continuous else "levels") for one in study.attributes]
        curves: list[tuple[Form, Any]] = [("linear", linear), ("log", log), ("piecewise", piecewise or {})]
        shaped: set[int] = set()
        for form, names in curves:
            for name in [names] if isinstance(names, str) else names:
                position = study.position(name)
                if position in shaped:
                    raise ConjointError(f"{name} is named twice among linear, log and piecewise. Keep one.")
                shaped.add(position)
                effects[position] = _curve(study[name], form, names[name] if form == "piecewise" else ())
        pairs = []
        for pair in interactions:
            positions = () if isinstance(pair, str) else sorted({study.position(name) for name in pair})
            if len(positions) != 2:
                raise ConjointError(
                    f'An interaction joins two attributes, as in ("Brand", "Price"): {pair!r}.'
                )
            pairs.append((positions[0], positions[1]))
        coding = cls(study, tuple(effects), tuple(dict.fromkeys(pairs)))
        check_limit("parameters", coding.n_parameters, "Use fewer levels, or slopes for numeric attributes.")
        return coding

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        parts: list[tuple[str, tuple[int, ...], tuple[str, ...]]] = [
            (effect.attribute.name, (index,), effect.columns) for index, effect in enumerate(self.effects)
        ]
        for a, b in self.interactions:
            labels = tuple(f"{x} × {y}" for x in self.effects[a].columns for y in self.effects[b].columns)
            parts.append((f"{self.study.names[a]} × {self.study.names[b]}", (a, b), labels))
        if self.study.none:
            parts.append((NONE, (), (NONE,)))
        ends = np.cumsum([len(labels) for _, _, labels in parts]).tolist()
        return tuple(
            Term(name, attributes, labels, slice(end - len(labels), end))
            for (name, attributes, labels), end in zip(parts, ends, strict=True)
        )

    @property
    def n_parameters(self) -> int:
        return self.terms[-1].columns.stop

    @property
    def columns(self) -> list[tuple[str, str]]:
        """(attribute, level) for each column."""
        return [(term.name, label) for term in self.terms for label in term.labels]

    @property
    def none_row(self) -> np.ndarray:
        """The columns of the None option."""
        if not self.study.none:
            raise ConjointError("This study has no None option, so None cannot be simulated.")
        return np.eye(self.n_parameters)[-1]

    def blocks(
        self, levels: np.ndarray, is_none: np.ndarray | None = None, *, study: Study | None = None
    ) -> Iterator[np.ndarray]:
        """(row, column) for each term in turn, from level indices (row, attribute).

        Pass `study` if the indices are another study's: its attributes and levels are matched by name.
        """
        mains = []
        for index, effect in enumerate(self.effects):
            table = effect.table
            if study is not None and study.attributes != self.study.attributes:
                index = study.position(effect.attribute.name)
                theirs = study.attributes[index].levels
                table = np.array([effect.row(level, extrapolate=effect.form != "levels") for level in theirs])
            # NOT_SHOWN is -1, so it picks the added row of zeros.
            mains.append(np.vstack([table, np.zeros_like(table[:1])]).take(levels[:, index], axis=0))
        return self._joined(mains, np.zeros(len(levels), dtype=bool) if is_none is None else is_none)

    def encode(
        self, levels: np.ndarray, is_none: np.ndarray | None = None, *, study: Study | None = None
    ) -> np.ndarray:
        """(row, parameter): all of `blocks`, side by side."""
        return np.hstack(list(self.blocks(levels, is_none, study=study)), dtype=float)

    def product(self, product: Mapping[str, object], *, extrapolate: bool = False) -> np.ndarray:
        """The columns of one product, given by labels or by amounts between the tested levels."""
        given = self.study.completed(product)
        if missing := [name for index, name in enumerate(self.study.names) if index not in given]:
            raise ConjointError(f"The product has no {listing(missing)}. Give a level for every attribute.")
        mains = [effect.row(given[a], extrapolate=extrapolate)[None] for a, effect in enumerate(self.effects)]
        return np.hstack(list(self._joined(mains, np.zeros(1, dtype=bool))), dtype=float)[0]

    def level_rows(self, attribute: int) -> np.ndarray:
        """(shown level, parameter): multiplied by coefficients, it gives one attribute's part-worths."""
        table = self.effects[attribute].shown_table
        rows = np.zeros((len(table), self.n_parameters))
        rows[:, self.terms[attribute].columns] = table
        return rows

    def _joined(self, mains: list[np.ndarray], is_none: np.ndarray) -> Iterator[np.ndarray]:
        if is_none.any() and not self.study.none:
            raise ConjointError("These tasks offer None, which the model's study does not have.")
        yield from mains
        for a, b in self.interactions:
            yield (mains[a][:, :, None] * mains[b][:, None, :]).reshape(len(is_none), -1)
        if self.study.none:
            yield is_none.astype(np.int8)[:, None]


def _curve(attribute: Attribute, form: Form, bends: Sequence[float]) -> Effect:
    if attribute.values is None:
        raise ConjointError(
            f"{attribute.name} cannot be {form}: {listing(attribute.levels)} are not amounts in one unit."
            " Leave it as levels, or give each level a value in the study."
        )
    if form != "piecewise":
        return Effect(attribute, form)
    low, high = min(attribute.values), max(attribute.values)
    inner = [attribute.value_of(bend) for bend in as_list(bends)]
    if not all(bend is not None and low <= bend <= high for bend in inner):
        raise ConjointError(f"{attribute.name} can only bend at amounts from {low:g} to {high:g}.")
    return Effect(attribute, form, tuple(sorted({low, high, *(bend for bend in inner if bend is not None)})))
