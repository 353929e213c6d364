"""The white paper's method: a nearly orthogonal array of products, annealed into choice sets."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..algorithms.design_arrays import coincidences, j2, j2_bounds
from ..algorithms.design_grouping import group
from ..algorithms.design_rules import random_state
from ..algorithms.executors import in_waves
from ..core.errors import ConjointError, listing
from .arrays import MOST_RUNS, ArraySearch, judge_array
from .efficient import Step, block_size
from .model import Model, d_error
from .rules import Frame, bans_of

_HOTTEST, _COLDEST = 0.2, 0.0005
_BALANCE_WEIGHTS = (1.0, 0.5, 0.25, 0.1, 0.0, 0.0, 0.0)


class _Version(NamedTuple):
    tasks: np.ndarray
    energies: np.ndarray
    balance_weight: float
    altered: bool


def scaled_worths(model: Model) -> np.ndarray:
    """(attribute, level): the prior part-worths over the greatest utility, or zeros without priors."""
    table = np.zeros((len(model.worths), max(map(len, model.worths))))
    for row, worth in zip(table, model.worths, strict=True):
        row[: len(worth)] = worth
    return table / (table.max(axis=1).sum() or 1)


@dataclass(frozen=True, eq=False)
class Annealing:
    """Each version gets an array of its own. The first is searched for longest."""

    model: Model
    frame: Frame
    versions: int
    overlap: float
    effort: float
    seed: int

    @cached_property
    def _search(self) -> ArraySearch:
        frame, runs = self.frame, self.frame.tasks * self.frame.alternatives
        if runs > MOST_RUNS:
            raise ConjointError(
                f'method="annealing" takes up to {MOST_RUNS:,} products in a version, and there are {runs:,}.'
                " Use fewer tasks, or the default method."
            )
        return ArraySearch(frame.study.level_counts, runs, bans_of(frame.study), frame.included)

    @cached_property
    def _temperatures(self) -> np.ndarray:
        steps = self.effort * (150 if self.versions <= 10 else 30)
        return np.geomspace(_HOTTEST, _COLDEST, max(5, round(steps)))

    def _version(self, first: np.ndarray, version: int) -> _Version:
        rng, search = np.random.default_rng([self.seed, 5, version]), self._search
        # Utility balance can put one price in each set, which leaves price unknown. Then it has to give way.
        comparisons = self.frame.tasks * (self.frame.alternatives - 1)
        alone = comparisons >= self.model.forced.coding.n_parameters or self.versions == 1
        array, made = first, []
        for number, weight in enumerate(_BALANCE_WEIGHTS):
            if (version and not number) or number > 4:
                array = search.shuffled(first, rng)
                for a in rng.permutation(len(search.counts)):
                    array = search.rebuilt(array, [a], 10, rng)
            made.append(self._grouped(array, weight, rng))
            if self._informative(made[-1].tasks, alone):
                return made[-1]
        return made[-1]

    def _informative(self, tasks: np.ndarray, alone: bool) -> bool:
        """Whether the version estimates the model, or, if it is too short for that, varies each attribute."""
        if self.frame.alternatives == 1:
            return True
        if alone:  # None would estimate, but barely, an attribute that is the same throughout each task
            return bool(np.isfinite(d_error(self.model.forced.information(tasks))))
        return bool(np.ptp(tasks, axis=1).any(axis=0).all())

    def _grouped(self, array: np.ndarray, weight: float, rng: np.random.Generator) -> _Version:
        frame = self.frame
        rows = rng.permutation(len(array)).reshape(frame.tasks, frame.alternatives)
        tasks, energies = array[rows], np.zeros(len(self._temperatures))
        group(
            frame.rules,
            tasks,
            rows,
            frame.fresh_keys(),
            scaled_worths(self.model) * weight**0.5,
            float(self.overlap),
            self._temperatures,
            20 * len(array),
            np.zeros((2, frame.tasks)),
            energies,
            random_state(rng),
        )
        frame.mend(tasks, np.repeat(rows[..., None] < len(frame.included), array.shape[1], axis=2), rng)
        return _Version(tasks, energies, weight, bool((tasks != array[rows]).any()))

    def steps(self) -> Iterator[Step]:
        frame, search = self.frame, self._search
        yield Step("Searching for an orthogonal array", 0, 1, None, {})
        valid = frame.start(1, np.random.default_rng([self.seed, 4]))[0][0]
        fallback = valid.swapaxes(0, 1).reshape(search.runs, -1)  # the included products first
        first = search.best(self.effort / 2, [self.seed, 4], fallback)
        counts = search.counts
        figures = {
            "j2": np.array(
                [j2(coincidences(first[:, : k + 1], counts[: k + 1])) for k in range(len(counts))]
            ),
            "j2_bound": j2_bounds(search.runs, counts, counts),
            "temperature": self._temperatures,
        }
        made: list[_Version] = []
        levels = np.zeros((self.versions, *frame.given.shape), dtype=np.int32)
        enough, energy = min(self.versions, block_size(self.model, frame)), np.zeros(len(self._temperatures))
        for wave in in_waves(partial(self._version, first), range(self.versions)):
            levels[len(made) : len(made) + len(wave)] = [version.tasks for version in wave]
            made += wave
            energy = sum((version.energies for version in wave), energy)
            yield Step(
                "Grouping products into tasks",
                len(made),
                self.versions,
                levels[: len(made)] if len(made) >= enough else None,
                figures | {"energy": energy / len(made)},
                partial(self._notes, first, made),
            )

    def _notes(self, first: np.ndarray, made: list[_Version]) -> list[str]:
        study = self.frame.study
        quality = judge_array(first, study.level_counts)
        notes = [
            f"Made by annealing. The first version's array has J2 {quality.j2:,} against a bound of"
            f" {quality.j2_bound:,.0f}, and A2 {quality.a2:.3f}; its first {quality.orthogonal_columns} of"
            f" {len(study.names)} columns are orthogonal."
        ]
        spreads = [np.ptp(np.bincount(first[:, a], minlength=n)) for a, n in enumerate(study.level_counts)]
        if uneven := [name for name, spread in zip(study.names, spreads, strict=True) if spread > 1]:
            notes.append(f"The rules did not let the levels of {listing(uneven)} appear equally often.")
        if eased := sum(
            version.balance_weight < 1 and any(map(np.any, self.model.worths)) for version in made
        ):
            notes.append(
                f"Utility balance was eased in {eased:,} of {len(made):,} versions, for estimability."
            )
        if altered := sum(version.altered for version in made):
            notes.append(
                f"Some products were changed in {altered:,} of {len(made):,} versions, to obey the rules."
            )
        if len(made) < self.versions:
            notes.append(f"It has {len(made):,} of the {self.versions:,} versions that were asked for.")
        return notes
