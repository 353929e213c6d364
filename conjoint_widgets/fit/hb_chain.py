"""What is kept of a running chain, in memory that stays flat as the chain grows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..algorithms.gibbs import State
from ..algorithms.hierarchy import SAMPLING, Stretch, coefficients_of
from ..algorithms.population import covariate_effects, population_moments
from .hb_model import Setup


class Log:
    """An array that grows along its first axis."""

    def __init__(self) -> None:
        self._store: np.ndarray = np.empty(0, dtype=np.float32)
        self._length = 0

    def extend(self, rows: np.ndarray) -> None:
        end = self._length + len(rows)
        if end > len(self._store):
            grown = np.empty((2 * end, *rows.shape[1:]), dtype=np.float32)
            if self._length:
                grown[: self._length] = self.values
            self._store = grown
        self._store[self._length : end], self._length = rows, end

    @property
    def values(self) -> np.ndarray:
        return self._store[: self._length]


class Chain:
    """Sums and thinned draws of a chain's current stage, so that a fit cut short still has figures.

    population: (draw, 2, level) every draw of each level's population mean and sd.
    individuals: evenly spaced draws (parameter, seat), in the end between `keep` and twice as many.
    logs: the sampler's figures for each iteration, over all stages.
    """

    def __init__(self, setup: Setup, stretches: Iterator[Stretch], keep: int) -> None:
        self._setup, self._stretches, self._keep = setup, stretches, keep
        self.logs: defaultdict[str, Log] = defaultdict(Log)
        self.figures: dict[str, Any] = {}
        self.done = self.total = 0
        self._begin("")

    def _begin(self, stage: str) -> None:
        self.stage, self.draws, self._stride = stage, 0, 1
        self.population, self.effects = Log(), Log()
        self.individuals: list[np.ndarray] = []
        self.sums: defaultdict[str, Any] = defaultdict(float)

    def advance(self, most_draws: int) -> None:
        stretch = next(self._stretches)
        if stretch.stage != self.stage:
            self._begin(stretch.stage)
        self.done, self.total, self.figures = stretch.done, stretch.total, dict(stretch.figures)
        history = stretch.history
        if self.stage == SAMPLING:
            history = State(*(part[: most_draws - self.draws] for part in history))
        fits = history.log_likelihoods.sum(axis=1, dtype=float)
        series = {"likelihood_ratio_index": 1 - fits / self._setup.problem.null_log_likelihoods.sum()}
        for name, values in (series | dict(stretch.series)).items():
            self.logs[name].extend(values)
        self._add(history)

    def _add(self, history: State) -> None:
        setup, model = self._setup, self._setup.model
        mean, root = population_moments(model, history)
        spreads = np.linalg.norm(setup.level_rows @ root, axis=2)
        self.population.extend(np.stack([mean @ setup.level_rows.T, spreads], axis=1))
        coefficients = coefficients_of(model, history.individuals)
        fits = history.log_likelihoods[:, model.choices.seats]
        self.sums["coefficients"] += coefficients.sum(axis=0, dtype=float)
        self.sums["covariance"] += np.tensordot(root, root, axes=([0, 2], [0, 2]))
        self.sums["log_likelihood"] += fits.sum(dtype=float)
        self.sums["rlh"] += np.exp(fits / setup.tasks_each).sum(axis=0, dtype=float)
        self.effects.extend(covariate_effects(model, history, setup.covariates.changes))
        for draw in coefficients:
            if self.draws % self._stride == 0:
                self.individuals.append(draw.copy())
                if len(self.individuals) == 2 * self._keep:
                    self.individuals, self._stride = self.individuals[::2], 2 * self._stride
            self.draws += 1
