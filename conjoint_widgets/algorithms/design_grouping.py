"""Simulated annealing of products into choice sets, for utility balance and a target overlap."""

import numpy as np

from .compiled import kernel
from .design_rules import Rules, faults, uniform

_FAULT = 10.0  # more than any swap can gain, so a broken rule is always mended and never made


@kernel
def set_energy(tasks: np.ndarray, at: int, worths: np.ndarray, overlap: float) -> float:
    """The variance of one set's utilities, plus the mean squared distance of its overlaps from the target.

    worths: (attribute, level) part-worths over the greatest utility, or zeros.
    """
    _, size, attributes = tasks.shape
    total = squares = off_target = 0.0
    for i in range(size):
        utility = 0.0
        for a in range(attributes):
            utility += worths[a, tasks[at, i, a]]
        total += utility
        squares += utility**2
    for a in range(attributes):
        repeats = 0
        for i in range(size):
            repeated = False
            for j in range(i):
                repeated |= tasks[at, i, a] == tasks[at, j, a]
            repeats += repeated
        off_target += ((repeats - overlap) / max(size - 1, 1)) ** 2
    return squares / size - (total / size) ** 2 + off_target / attributes


@kernel
def group(
    rules: Rules,
    tasks: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    worths: np.ndarray,
    overlap: float,
    temperatures: np.ndarray,
    proposals: int,
    sets: np.ndarray,
    energies: np.ndarray,
    state: np.ndarray,
) -> None:
    """Swap products between `tasks` (task, alternative, attribute), and their `rows` with them.

    sets: (2, task) scratch for each set's energy and faults.
    energies: overwritten with the total energy at each temperature.
    """
    count, size, attributes = tasks.shape
    for step in range(len(temperatures)):
        for at in range(count):
            sets[0, at], sets[1, at] = set_energy(tasks, at, worths, overlap), faults(rules, tasks, at, keys)
        for _ in range(proposals if count > 1 else 0):
            s, i, j = int(uniform(state) * count), int(uniform(state) * size), int(uniform(state) * size)
            t = (s + 1 + int(uniform(state) * (count - 1))) % count
            room = sets[0, s] + sets[0, t] + _FAULT * (sets[1, s] + sets[1, t])
            room -= temperatures[step] * np.log(1 - uniform(state))
            kept = keys[s], keys[t]
            for undoing in range(2):
                for a in range(attributes):
                    tasks[s, i, a], tasks[t, j, a] = tasks[t, j, a], tasks[s, i, a]
                if undoing:
                    keys[s], keys[t] = kept
                    break
                first, second = set_energy(tasks, s, worths, overlap), set_energy(tasks, t, worths, overlap)
                if first + second <= room:
                    keys[t] = 0
                    broken = faults(rules, tasks, s, keys), faults(rules, tasks, t, keys)
                    if first + second + _FAULT * (broken[0] + broken[1]) <= room:
                        sets[0, s], sets[0, t], sets[1, s], sets[1, t] = first, second, broken[0], broken[1]
                        rows[s, i], rows[t, j] = rows[t, j], rows[s, i]
                        break
        energies[step] = 0
        for at in range(count):
            energies[step] += sets[0, at]
