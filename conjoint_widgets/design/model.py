"""The logit model that a design is made for, and the information that a design gives about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np

from ..algorithms.design_search import Features
from ..algorithms.lanes import LANES
from ..algorithms.logit import task_probabilities
from ..core.answers import NOT_SHOWN
from ..core.coding import Coding
from ..core.errors import ConjointError, check_option
from ..core.part_worths import Worths, nearest_coefficients, typed_coding, typed_part_worths
from ..core.study import Study

type Priors = Mapping[Any, Any] | str | None

_VAGUE = 1e4  # the prior variance that keeps the determinant of a version with few tasks above zero
_MOST_FEATURES = 1_000
_WIDEST_PRIOR = 20


def check_amount(name: str, value: object, *, least: float = 0, most: float = np.inf) -> None:
    """Refuse a keyword's value unless it is a number in range."""
    if not isinstance(value, Real) or not (isfinite(value) and least <= float(value) <= most):
        span = f"of at least {least:g}" if most == np.inf else f"from {least:g} to {most:g}"
        raise ConjointError(f"{name} must be a number {span}, not {value!r}.")


def ranked_part_worths(study: Study) -> dict[str, np.ndarray]:
    """Equally spaced part-worths for each ranked attribute, from -1 for its worst level to 1 for its best."""
    return {
        name: np.linspace(-1, 1, len(ranking))[np.argsort(ranking)]
        for name, ranking in zip(study.names, study.rankings, strict=True)
        if ranking
    }


@dataclass(frozen=True, eq=False)
class Model:
    """The columns to estimate, with a guess at each attribute's centred part-worths and at None's utility."""

    coding: Coding
    worths: tuple[np.ndarray, ...]
    none_utility: float
    crossed: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        study: Study,
        priors: Priors,
        linear: Sequence[str] = (),
        interactions: Sequence[Sequence[str]] = (),
        **curves: Any,
    ) -> Model:
        if priors is not None and not isinstance(priors, Mapping):
            check_option("priors", str(priors), ("ranked", "zero"))
        given: dict[Any, Any] = {} if priors == "zero" else ranked_part_worths(study)
        if isinstance(priors, Mapping):
            given |= priors
        coding = typed_coding(study, [given], linear=linear, interactions=interactions, **curves)
        worths, none, crossed = typed_part_worths(coding, given)
        for name, spread in zip([*study.names, "None"], [*map(np.ptp, worths), abs(none)], strict=True):
            if spread > _WIDEST_PRIOR:
                raise ConjointError(
                    f"The priors for {name} span {spread:g}, which would decide every choice."
                    " Give them as logit part-worths, which mostly lie between -2 and 2."
                )
        return cls(coding, worths, none, crossed)

    @cached_property
    def coefficients(self) -> np.ndarray:
        """The coefficients that come nearest to the priors."""
        return nearest_coefficients(self.coding, Worths(self.worths, self.none_utility, self.crossed))

    @cached_property
    def forced(self) -> Model:
        """The same model without None."""
        return replace(self, coding=replace(self.coding, study=self.coding.study.replace(none=False)))

    def information(self, levels: np.ndarray) -> np.ndarray:
        """(..., parameter, parameter) from one answer to each of (..., task, alternative, attribute)."""
        size, none = levels.shape[-2], self.coding.study.none
        x = self.coding.encode(levels.reshape(-1, levels.shape[-1])).reshape(-1, size, len(self.coefficients))
        if none:
            x = np.concatenate([x, np.broadcast_to(self.coding.none_row, x[:, :1].shape)], axis=1)
        utilities = (x @ self.coefficients).ravel()
        p = task_probabilities(utilities, np.arange(len(x) + 1) * x.shape[1]).reshape(len(x), -1, 1)
        if none == "dual":  # a choice among the products, then one between all of them together and None
            declining = p[:, size:].copy()
            p[:, :size] /= p[:, :size].sum(axis=1, keepdims=True)
            mean = (p * x)[:, :size].sum(axis=1, keepdims=True)
            p[:, size:] = declining * (1 - declining)
        else:
            mean = (p * x).sum(axis=1, keepdims=True)
        scaled = (np.sqrt(p) * (x - mean)).reshape(*levels.shape[:-3], -1, x.shape[-1])
        return scaled.swapaxes(-1, -2) @ scaled

    def pooled(self, levels: np.ndarray) -> np.ndarray:
        """The information from one respondent, averaged over the versions."""
        tasks = levels.reshape(-1, *levels.shape[2:])
        return np.sum([self.information(part) for part in self.in_parts(tasks, 0)], axis=0) / len(levels)

    def in_parts(self, levels: np.ndarray, matrices: int) -> list[np.ndarray]:
        """Slices of the first axis that are small enough to code, with so many matrices for each entry."""
        size = len(self.coefficients)
        step = 1 + 2_000_000 // (size * (levels[0, ..., 0].size + matrices * size))
        return [levels[start : start + step] for start in range(0, len(levels), step)]

    @cached_property
    def _tabulated(self) -> tuple[Features, np.ndarray]:
        coding, counts = self.coding, self.coding.study.level_counts
        parts = [term for term in coding.terms if term.attributes]
        cells = sum(np.prod([counts[a] for a in term.attributes]) for term in parts)
        if cells > _MOST_FEATURES:
            raise ConjointError(
                f"There are {cells:,} levels and pairs of interacting levels, and the limit for a design is"
                f" {_MOST_FEATURES:,}. Use fewer levels or interactions."
            )
        rows = np.zeros((-(-(cells + 2) // LANES) * LANES, coding.n_parameters))
        vague, terms, used = np.zeros((len(rows), len(rows))), [], 1
        lookup: list[np.ndarray] = []
        for term in parts:
            shape = [counts[a] for a in term.attributes]
            own = slice(used, used := used + int(np.prod(shape)))
            levels = np.full((own.stop - own.start, len(counts)), NOT_SHOWN)
            levels[:, term.attributes] = np.indices(shape).reshape(len(shape), -1).T
            rows[own, term.columns] = coding.encode(levels)[:, term.columns]
            # A projection, which is the same whatever the reference level or the unit.
            basis = np.linalg.qr(rows[own, term.columns])[0]
            vague[own, own] = np.round(basis @ basis.T, 13) * _VAGUE
            table = np.zeros(np.add(shape, 1), dtype=np.uint32)
            table[(slice(1, None),) * len(shape)] = np.arange(own.start, own.stop).reshape(shape)
            start, length = sum(map(len, lookup)), shape[1] + 1 if len(shape) == 2 else 0
            terms.append((term.attributes[0], term.attributes[-1], start, length))
            lookup.append(table.ravel())
        none = used if coding.study.none is True else 0
        if none:
            rows[none], vague[none, none] = coding.none_row, _VAGUE
        touched = np.full((len(counts), len(coding.interactions) + 2), -1)
        for a in range(len(counts)):
            holding = [index for index, term in enumerate(parts) if a in term.attributes]
            touched[a, : len(holding)] = holding
        return Features(np.array(terms, dtype=np.uint32), np.concatenate(lookup), touched, none, vague), rows

    @property
    def features(self) -> Features:
        """The model as the search reads it."""
        return self._tabulated[0]

    def odds(self, sd: float, draws: int, rng: np.random.Generator) -> np.ndarray:
        """(draw, feature): the exponential of each feature's worth, for part-worths `sd` from the priors."""
        features, rows = self._tabulated
        worths = (rows @ self.coefficients)[None]
        if sd:
            # Mirrored Latin hypercube draws, centred within each term by the projection.
            half = draws // 2
            points = np.array([NormalDist().inv_cdf((k + 0.5) / half) for k in range(half)])
            noise = rng.permuted(np.tile(points / points.std(), (len(rows), 1)), axis=1).T
            worths = worths + sd * np.vstack([noise, -noise]) @ features.vague / _VAGUE
        return np.exp(worths).astype(np.float32).astype(float)  # rounded, to be the same on any machine


def unit_scaled(information: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Information scaled to a unit diagonal, so that units do not decide what is singular, and the scales."""
    scales = np.sqrt(np.maximum(np.diagonal(information, axis1=-2, axis2=-1), 0))
    scales = np.where(scales > 1e-10, scales, 1.0)
    return information / scales[..., None] / scales[..., None, :], scales


SINGULAR = 1e-10
"""Scaled information with an eigenvalue below this leaves a parameter undetermined."""


def d_error(information: np.ndarray) -> np.ndarray:
    """det(information) ** (-1 / parameters) for each matrix, or infinity where it is singular."""
    scaled, scales = unit_scaled(information)
    values = np.linalg.eigvalsh(scaled)
    logs = np.log(np.maximum(values, SINGULAR)) + 2 * np.log(scales)
    return np.where(values[..., 0] > SINGULAR, np.exp(-logs.mean(axis=-1)), np.inf)


def d_error_bound(counts: Sequence[int], tasks: int, alternatives: int) -> float:
    """The least D-error for main effects at zero part-worths without None: that of a perfect design."""
    levels = np.array(counts)
    each, extra = np.divmod(alternatives, levels)
    variety = 1 - (extra * (each + 1) ** 2 + (levels - extra) * each**2) / alternatives**2
    logs = np.log(levels) + (levels - 1) * np.log(tasks * variety / (levels - 1))
    return float(np.exp(-logs.sum() / (levels - 1).sum()))
