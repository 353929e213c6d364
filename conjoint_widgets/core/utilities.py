"""Fitted preferences, in the one form that every summary and simulator reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .coding import Coding
from .confounding import Confounding
from .errors import ConjointError, suggestion
from .estimate import Estimate
from .respondents import Respondents
from .table import Table, noted

Statistic = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From draws (draw, unit, parameter) and weights (weighting, draw, unit) to (weighting, draw, ...)."""

_CHUNK = 2_000_000  # coefficients handed to a statistic at once, which bounds its memory


@dataclass(frozen=True, eq=False, repr=False)
class Utilities:
    """Coefficients for each unit: the whole sample (logit), a segment, or a person (hierarchical Bayes).

    coefficients: (unit, parameter) in the columns of `coding`.
    units: the units' labels, with a name such as "respondent" or "segment".
    draws: (draw, unit, parameter) from the coefficients' uncertainty. There may be none.
    weight_draws: (draw, unit) factors on the units' weights, for the sampling of respondents.
    posterior: True if figures are averages over the draws, False if they are taken at `coefficients`.
    membership: (respondent, unit) probabilities, or None if the units are the respondents.
    caveats: sentences that go with every number from these utilities.
    """

    coding: Coding
    coefficients: np.ndarray
    units: pd.Index
    draws: np.ndarray
    weight_draws: np.ndarray
    posterior: bool
    respondents: Respondents
    membership: np.ndarray | None
    confounding: Confounding
    caveats: tuple[str, ...] = ()

    @cached_property
    def weights(self) -> np.ndarray:
        """Each unit's share of the population."""
        people = self.respondents.weights
        sizes = people if self.membership is None else people @ self.membership
        return sizes / sizes.sum()

    @property
    def notes(self) -> tuple[str, ...]:
        return self.caveats + self.confounding.notes

    @property
    def part_worths(self) -> Table:
        """Units by (attribute, level), centred within each attribute. NaN where the answers cannot tell."""
        keys, rows = self.confounding.part_worth_rows(self.coding)
        columns = pd.MultiIndex.from_tuples(keys, names=["attribute", "level"])
        return noted(pd.DataFrame(self.coefficients @ rows.T, index=self.units, columns=columns), self.notes)

    def evaluate(self, statistic: Statistic) -> Estimate:
        """A figure for the population, with draws that include the sampling of respondents.

        The weights that `statistic` gets sum to one over units. Two figures from the same utilities share
        their draws and weights, so their difference is paired.
        """
        step = max(1, _CHUNK // self.coefficients.size)
        chunks = [slice(start, start + step) for start in range(0, len(self.draws), step)]
        if self.posterior:
            figures = [statistic(self.draws[chunk], self._weightings(chunk)) for chunk in chunks]
            steady, resampled = np.concatenate(figures, axis=1)
            return Estimate(steady.mean(axis=0, dtype=float), resampled)
        value = np.asarray(statistic(self.coefficients[None], self.weights[None, None])[0, 0])
        if is_repeated(self.draws):  # only the weights differ
            figures = [statistic(self.draws[:1], self._weightings(slice(None))[1:].swapaxes(0, 1))[:, 0]]
        else:
            figures = [statistic(self.draws[chunk], self._weightings(chunk)[1:])[0] for chunk in chunks]
        return Estimate(value, np.concatenate([np.empty((0, *value.shape)), *figures]))

    def average(self, per_unit: Callable[[np.ndarray], np.ndarray]) -> Estimate:
        """The population's mean of a figure that maps (draw, unit, parameter) to (draw, unit, figure)."""
        return self.evaluate(lambda draws, weights: (weights.swapaxes(0, 1) @ per_unit(draws)).swapaxes(0, 1))

    @cached_property
    def means(self) -> Estimate:
        """The population's mean of each coefficient."""
        return self.average(lambda draws: draws)

    def at_means(self) -> Utilities:
        """The same, with each unit's coefficients taken as known."""
        return replace(self, draws=self.draws[:0], weight_draws=self.weight_draws[:0], posterior=False)

    def where(self, **traits: Any) -> Utilities:
        """The utilities of the respondents with these trait values, as in `where(country="DE")`."""
        return self.select_respondents(self.respondents.matching(traits))

    def select_respondents(self, keep: np.ndarray) -> Utilities:
        """The utilities of the respondents marked True."""
        indices = np.flatnonzero(self.respondents.marked(keep))
        people = self.respondents.take(indices)
        if not people.weights.sum() > 0:
            raise ConjointError("This group has nobody with a weight above zero. Ask for a wider group.")
        if self.membership is None:
            return replace(self._take_units(indices), respondents=people)
        # A subgroup's mix of units is less certain than the whole sample's.
        sizes = people.weights[:, None] * self.membership[indices]
        rng = np.random.default_rng(0)
        mixes = np.array([rng.exponential(size=len(people)) @ sizes for _ in self.draws])
        factors = mixes.reshape(self.weight_draws.shape) / np.maximum(sizes.sum(axis=0), 1e-300)
        return replace(
            self,
            respondents=people,
            membership=self.membership[indices],
            weight_draws=factors * self.weight_draws,
        )

    def select_units(self, labels: Sequence[Any]) -> Utilities:
        """Only these units, such as one segment."""
        names = [str(unit) for unit in self.units]
        for label in labels:
            if str(label) not in names:
                raise ConjointError(f'There is no {self.units.name} "{label}". {suggestion(label, names)}')
        indices = np.array([names.index(str(label)) for label in labels])
        if self.membership is None:
            return replace(self._take_units(indices), respondents=self.respondents.take(indices))
        inside = self.membership[:, indices].sum(axis=1)
        return replace(
            self._take_units(indices),
            respondents=replace(self.respondents, weights=self.respondents.weights * inside),
            membership=self.membership[:, indices] / np.maximum(inside, 1e-300)[:, None],
        )

    def _take_units(self, indices: np.ndarray) -> Utilities:
        distinct = self.draws[:1] if is_repeated(self.draws) else self.draws
        draws = distinct.take(indices, axis=1)
        return replace(
            self,
            coefficients=self.coefficients[indices],
            units=self.units[indices],
            draws=draws
            if distinct is self.draws
            else np.broadcast_to(draws, (len(self.draws), *draws.shape[1:])),
            weight_draws=self.weight_draws.take(indices, axis=1),
        )

    def _weightings(self, draws: slice) -> np.ndarray:
        """(weighting, draw, unit): the units' own weights, and then the resampled ones."""
        resampled = self.weights * self.weight_draws[draws]
        resampled /= resampled.sum(axis=1, keepdims=True)
        return np.stack([np.broadcast_to(self.weights, resampled.shape), resampled])

    def __repr__(self) -> str:
        units, parameters = self.coefficients.shape
        size = f"Utilities: {units:,} × {parameters} ({self.units.name} × parameter), {len(self.draws)} draws"
        return "\n".join([size, *(f"- {note}" for note in self.notes)])


def is_repeated(array: np.ndarray) -> bool:
    """Whether all rows are one row in memory, as the draws of imported part-worths are."""
    return array.ndim > 1 and array.size > 0 and len(array) > 1 and array.strides[0] == 0


def utilities_of(fit: object) -> Utilities:
    """The utilities of any fit. Utilities themselves pass through."""
    found = getattr(fit, "utilities", fit)
    if not isinstance(found, Utilities):
        raise ConjointError(
            f"This needs a fit, not {type(fit).__name__}. Make one with fit_hb, fit_latent_class or fit_mnl."
        )
    return found


def known_utilities(coding: Coding, coefficients: np.ndarray, respondents: Respondents) -> Utilities:
    """Utilities for people whose coefficients (respondent, parameter) are taken as known."""
    return Utilities(
        coding=coding,
        coefficients=coefficients,
        units=pd.Index(respondents.ids, name="respondent"),
        draws=np.zeros((0, *coefficients.shape), dtype=np.float32),
        weight_draws=np.zeros((0, len(coefficients))),
        posterior=False,
        respondents=respondents,
        membership=None,
        confounding=Confounding.absent(coding.n_parameters),
    )
