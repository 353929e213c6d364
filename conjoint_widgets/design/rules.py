"""A study's rules at work: valid tasks to start from, or the reason why there are none."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from ..algorithms.design_rules import Rules, faults, random_state, repair
from ..core.errors import ConjointError
from ..core.study import Combination, Study
lazy from ..algorithms.design_solver import Undecided, conflict, valid_tasks

_FREE = -1


def described(study: Study, combination: Iterable[tuple[int, int]]) -> str:
    """Levels for a sentence: `Brand "A" with Price "100"`."""
    labels = study.labels(tuple(part for part in combination if part[1] >= 0))
    return " with ".join(f'{name} "{level}"' for name, level in labels.items())


def bans_of(study: Study) -> list[Combination]:
    return sorted({*study.prohibited, *study.excluded})


def rules_of(study: Study, avoid_dominated: bool) -> Rules:
    offsets, bans = np.cumsum([0, *study.level_counts]), bans_of(study)
    width = max(map(len, bans), default=1)
    padded = np.array([ban + ban[:1] * (width - len(ban)) for ban in bans], dtype=np.int64)
    padded = padded.reshape(len(bans), width, 2)
    starts = np.searchsorted(offsets[padded[:, 0, 0]] + padded[:, 0, 1], np.arange(offsets[-1] + 1))
    ranks = [
        np.argsort(ranking) + 1 if ranking and avoid_dominated else np.zeros(count, dtype=np.int64)
        for ranking, count in zip(study.rankings, study.level_counts, strict=True)
    ]
    return Rules(offsets, padded, starts, np.concatenate(ranks))


def conflict_in(study: Study, rules: Rules, given: np.ndarray) -> str | None:
    """A sentence on the few rules that leave no task with the `given` levels, if they do."""
    numbers = conflict(rules, given)
    if not numbers:
        return None
    bans = bans_of(study)
    named = [f"no {described(study, bans[number])}" for number in numbers if number < len(bans)]
    if len(named) > 12:
        named[12:] = [f"{len(named) - 12:,} more"]
    if len(bans) in numbers:
        named.append("no dominated alternative (avoid_dominated)")
    if len(named) == 1:
        return f"This rule prevents it: {named[0]}. Remove it, or change the study."
    return f"These rules conflict: {'; '.join(named)}. Remove one of them."


@dataclass(frozen=True, eq=False)
class Frame:
    """What every version must respect.

    included: (product, attribute) the products that it shows.
    holdouts: (task, alternative, attribute) the fixed tasks, which it must not repeat.
    """

    study: Study
    rules: Rules
    tasks: int
    included: np.ndarray
    holdouts: np.ndarray

    @property
    def alternatives(self) -> int:
        return self.holdouts.shape[1]

    @property
    def comparisons(self) -> int:
        """How many parameters one version can estimate at most."""
        return self.tasks * (self.alternatives - 1 + (self.study.none is True))

    @cached_property
    def given(self) -> np.ndarray:
        """(task, alternative, attribute): the included products, dealt out over the tasks, and -1."""
        given = np.full((self.tasks, *self.holdouts.shape[1:]), _FREE, dtype=np.int32)
        alternative, task = np.divmod(np.arange(len(self.included)), self.tasks)
        given[task, alternative] = self.included
        return given

    @cached_property
    def locked(self) -> np.ndarray:
        return self.given != _FREE

    def fresh_keys(self) -> np.ndarray:
        """Room for one version's fingerprints, followed by those of the hold-out tasks."""
        keys = np.zeros(self.tasks + len(self.holdouts), dtype=np.uint64)
        for at in range(len(self.holdouts)):
            faults(self.rules, self.holdouts, at, keys[self.tasks :])
        return keys

    def start(
        self, versions: int, rng: np.random.Generator, *, dealt: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Random valid versions (version, task, alternative, attribute), and their tasks' fingerprints.

        dealt: show levels about equally often, and repeat none in a task until all have been shown.
        """
        counts, shape = self.study.level_counts, (versions, *self.given.shape)
        if dealt:
            columns = [_dealt(count, versions * self.tasks, self.alternatives, rng) for count in counts]
            drawn = np.stack(columns, axis=-1, dtype=np.int32).reshape(shape)
        else:
            drawn = rng.integers(counts, size=shape, dtype=np.int32)
        levels = np.where(self.locked, self.given, drawn)
        return levels, np.array([self.mend(tasks, self.locked, rng) for tasks in levels])

    def mend(self, tasks: np.ndarray, locked: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Make one version valid in place, and return its tasks' fingerprints."""
        keys, state = self.fresh_keys(), random_state(rng)
        if not repair(self.rules, tasks, locked, keys, state, 300):
            tasks[:], keys = self._solved, self.fresh_keys()
            repair(self.rules, tasks, self.locked, keys, state, 0)
        return keys

    @cached_property
    def _solved(self) -> np.ndarray:
        """One valid version from the exact solver, for rules too tight for a random walk."""
        needed, version = self.tasks + len(self.holdouts), self.given.copy()
        used = {_unordered(task) for task in self.holdouts}
        options: dict[bytes, np.ndarray] = {}
        for at, given in enumerate(self.given):
            try:
                if given.tobytes() not in options:
                    options[given.tobytes()] = valid_tasks(self.rules, given, needed)
            except Undecided:
                raise ConjointError(
                    "The rules are so tight that no valid tasks were found."
                    " Remove some prohibitions, or show fewer alternatives."
                ) from None
            task = next((task for task in options[given.tobytes()] if _unordered(task) not in used), None)
            if task is None:
                raise ConjointError(
                    self._why_none(given, len(valid_tasks(self.rules, given * 0 - 1, needed)))
                )
            version[at] = task
            used.add(_unordered(task))
        return version

    def _why_none(self, given: np.ndarray, possible: int) -> str:
        size, fixed = self.alternatives, len(self.holdouts)
        if not possible:
            reason = conflict_in(self.study, self.rules, np.full_like(given, _FREE))
            products = prod(self.study.level_counts)
            reason = reason or f"There are only {products} different products. Show fewer alternatives."
            return f"No task of {size} different products can be made. {reason}"
        if possible < self.tasks + fixed:
            counted = f", the {fixed} hold-out tasks included" if fixed else ""
            return (
                f"Only {possible} different tasks of {size} alternatives exist, so a version cannot have"
                f" {self.tasks + fixed}. Ask for at most {possible}{counted}, or add levels."
            )
        products_shown = " and ".join(described(self.study, enumerate(row)) for row in given if row[0] >= 0)
        reason = conflict_in(self.study, self.rules, given) or "Include fewer products, or change the tasks."
        return f"No further task can show the included {products_shown}. {reason}"


def _dealt(count: int, tasks: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """(task, alternative): each task takes the levels that have been shown least, in a random order."""
    shown, levels = np.zeros(count), np.empty((tasks, size), dtype=int)
    for task in levels:
        task[:] = np.resize(np.argsort(shown + rng.random(count)), size)
        shown += np.bincount(task, minlength=count)
    return rng.permuted(levels, axis=1)


def _unordered(task: np.ndarray) -> frozenset[bytes]:
    return frozenset(product.tobytes() for product in task)
