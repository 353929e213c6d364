"""Part-worths as a user types them, and the coefficients that come nearest to them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .coding import Coding, Effect
from .errors import ConjointError, listing
from .study import NONE, Study

_CROSS = " × "


class Worths(NamedTuple):
    """mains: each attribute's centred part-worths. none: None's utility, measured from the same centre.

    crossed: for pairs of attribute indices, what each pair of levels adds. Rows and columns sum to zero.
    """

    mains: tuple[np.ndarray, ...]
    none: float
    crossed: dict[tuple[int, int], np.ndarray]


def typed_coding(study: Study, typed: Sequence[Mapping[Any, Any]], **terms: Any) -> Coding:
    """The model of `terms`, with any further interactions that the part-worths give figures for."""
    pairs = [pair for given in typed for key in given if (pair := _pair(study, key))]
    return Coding.of(study, **{**terms, "interactions": [*terms.get("interactions", ()), *pairs]})


def typed_part_worths(coding: Coding, given: Mapping[Any, Any]) -> Worths:
    """`given` maps an attribute to a list in level order or to {level: number}, and "None" to one number.

    A numeric attribute also takes one number, its slope, and a curve takes {amount: number} to run through.
    ("Brand", "Size") or "Brand × Size" takes a table, as rows or as {brand: {size: number}}.
    What is left out counts as zero.
    """
    study, crossed = coding.study, {}
    worths = [np.zeros(count) for count in study.level_counts]
    for key, numbers in given.items():
        if key != NONE and not _pair(study, key):
            worths[study.position(key)] = _row(study, coding.effects[study.position(key)], numbers)
    for key, numbers in given.items():
        if pair := _pair(study, key):
            a, b = map(study.position, pair)
            table = _table(study, coding.effects[a], coding.effects[b], numbers)
            worths[a] += table.mean(axis=1)
            table -= table.mean(axis=1, keepdims=True)
            worths[b] += table.mean(axis=0)
            table -= table.mean(axis=0)
            crossed[min(a, b), max(a, b)] = table if a < b else table.T
    centre = sum(worth.mean() for worth in worths)
    none = _numbers(given.get(NONE, centre), (), "Give None one number.") - centre
    return Worths(tuple(worth - worth.mean() for worth in worths), float(none), crossed)


def nearest_coefficients(coding: Coding, worths: Worths) -> np.ndarray:
    """(..., parameter) by least squares. `mains` and `none` may have a leading axis of people."""
    beta = np.zeros((*worths.mains[0].shape[:-1], coding.n_parameters))
    # A continuous attribute's columns are centred on its ends, and the part-worths on all its levels.
    centres = [effect.table.mean(axis=0) * effect.attribute.continuous for effect in coding.effects]
    inverses = [
        # The inverse of effects coding is known, and a power simulation asks for it thousands of times.
        np.eye(len(one.table))[:-1] - 1 / len(one.table)
        if one.form == "levels"
        else np.linalg.pinv(one.table - centre)
        for one, centre in zip(coding.effects, centres, strict=True)
    ]
    none = np.array(worths.none, dtype=float)
    for term, worth, inverse, centre in zip(coding.terms, worths.mains, inverses, centres, strict=False):
        beta[..., term.columns] = (worth - worth.mean(axis=-1, keepdims=True)) @ inverse.T
        none = none + beta[..., term.columns] @ centre
    for (a, b), term in zip(coding.interactions, coding.terms[len(centres) :], strict=False):
        if (a, b) in worths.crossed:
            table = inverses[a] @ worths.crossed[a, b] @ inverses[b].T
            beta[..., term.columns] = table.ravel()
            beta[..., coding.terms[a].columns] -= table @ centres[b]
            beta[..., coding.terms[b].columns] -= centres[a] @ table
            none = none - centres[a] @ table @ centres[b]
    if coding.study.none:
        beta[..., -1] = none
    return beta


def _pair(study: Study, key: object) -> tuple[str, ...]:
    if isinstance(key, str):
        return tuple(key.split(_CROSS)) if _CROSS in key and key not in study.names else ()
    return key if isinstance(key, tuple) else ()


def _table(study: Study, first: Effect, second: Effect, rows: Any) -> np.ndarray:
    attribute = first.attribute
    if isinstance(rows, Sequence | np.ndarray) and len(rows) == len(attribute.levels):
        rows = dict(zip(attribute.levels, rows, strict=True))
    if not isinstance(rows, Mapping):
        raise ConjointError(
            f"Give {attribute.name}{_CROSS}{second.attribute.name} a row for each of"
            f" {listing(attribute.levels)}."
        )
    table = np.zeros((len(attribute.levels), len(second.attribute.levels)))
    for level, numbers in rows.items():
        table[attribute.index(level)] = _row(study, second, numbers)
    return table


def _row(study: Study, effect: Effect, numbers: Any) -> np.ndarray:
    """A number for each of the attribute's levels."""
    attribute, values = effect.attribute, np.array(effect.attribute.values or ())
    remedy = f"Give {attribute.name} one number for each of {listing(attribute.tiers or attribute.levels)}."
    if len(values) and isinstance(numbers, int | float | np.number):
        scale = np.log(values) if effect.form == "log" else values
        return np.asarray(_numbers(numbers, (), remedy) * (scale - scale.mean()))
    if isinstance(numbers, Mapping) and attribute.tiers and set(numbers) == set(attribute.tiers):
        numbers = [numbers[tier] for tier in attribute.tiers]
    if isinstance(numbers, Mapping):
        figures = _numbers(list(numbers.values()), (len(numbers),), remedy)
        if effect.form != "levels" and len(numbers) > 1:
            found = [attribute.find(level) for level in numbers]
            amounts = [
                attribute.value_of(x) if at is None else values[at]
                for x, at in zip(numbers, found, strict=True)
            ]
            if None not in amounts:
                order = np.argsort(np.array(amounts))
                return np.asarray(np.interp(values, np.array(amounts)[order], figures[order]))
        worth = np.zeros(len(attribute.levels))
        worth[[attribute.index(level) for level in numbers]] = figures
        return worth
    by_tier = isinstance(numbers, Sequence | np.ndarray) and len(numbers) == len(attribute.tiers) != len(
        values
    )
    if by_tier and attribute.tiers and study.price_table:
        # The slope that gives these part-worths to the tiers of an average product.
        scale = np.log(values) if effect.form == "log" else values
        tiers = scale[np.array([row for _, row in study.price_table.rows])].mean(axis=0)
        return _row(study, effect, np.polyfit(tiers, _numbers(numbers, tiers.shape, remedy), 1)[0])
    return _numbers(numbers, (len(attribute.levels),), remedy)


def _numbers(given: Any, shape: tuple[int, ...], remedy: str) -> np.ndarray:
    numbers = np.array(given, dtype=object)
    if numbers.shape != shape or not all(isinstance(x, int | float | np.number) for x in numbers.flat):
        raise ConjointError(f"{given!r} cannot be used as part-worths. {remedy}")
    if not np.isfinite(numbers.astype(float)).all():
        raise ConjointError(f"Part-worths must be finite, unlike {given!r}. {remedy}")
    return numbers.astype(float)
