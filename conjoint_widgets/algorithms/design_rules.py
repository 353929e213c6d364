"""What makes a choice task valid, and how to reach valid tasks from random ones."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from .compiled import inlined, kernel
from .lanes import intrinsic


class Rules(NamedTuple):
    """A study's rules as arrays.

    offsets: where each attribute's levels start in a list of all levels, with the total appended.
    bans: (ban, part, 2) the (attribute, level) parts of each banned combination, padded with its first part.
    ban_starts: for each level, the first of the bans that begin with it, with the total appended.
    ranks: for each level, its rank in its attribute from 1, or 0 if the attribute has no order to respect.
    may_repeat: whether a version may ask one of its tasks twice.
    """

    offsets: np.ndarray
    bans: np.ndarray
    ban_starts: np.ndarray
    ranks: np.ndarray
    may_repeat: bool = False


@intrinsic
def compact(_: Any) -> Any:
    """Compile the calling kernel for size. Its loops are too short to gain from unrolling, which is slow."""

    def emit(context: Any, builder: Any, *_: Any) -> None:
        builder.function.attributes.add("optsize")
        builder.function.attributes.add("noinline")

    return types.none(), emit


@inlined
def _mixed(bits: Any) -> Any:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(state: np.ndarray) -> float:
    """The next number in [0, 1) from SplitMix64, whose one-word state costs far less than a Generator's."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return (_mixed(state[0]) >> np.uint64(11)) / 2.0**53


def random_state(rng: np.random.Generator) -> np.ndarray:
    """A state for `uniform`."""
    return rng.integers(2**63, size=1, dtype=np.uint64)


@kernel
def faults(rules: Rules, tasks: np.ndarray, at: int, keys: np.ndarray) -> int:
    """How many rules the task `tasks[at]` (alternative, attribute) breaks.

    It must hold no banned product, no product that equals or dominates another, and differ from the other
    tasks, whose fingerprints are in `keys`. Its own is written to `keys[at]`.
    """
    compact()
    offsets, bans, ban_starts, ranks, may_repeat = rules
    found, key = 0, np.uint64(0)
    for i in range(tasks.shape[1]):
        product = np.uint64(1)
        for a in range(tasks.shape[2]):
            level = tasks[at, i, a]
            product = _mixed(product + np.uint64(level + 2))
            if level >= 0:
                for ban in range(ban_starts[offsets[a] + level], ban_starts[offsets[a] + level + 1]):
                    part = 1
                    while part < bans.shape[1] and tasks[at, i, bans[ban, part, 0]] == bans[ban, part, 1]:
                        part += 1
                    found += part == bans.shape[1]
        key += product
        for j in range(i):
            better = worse = False
            for a in range(tasks.shape[2]):
                mine, theirs = tasks[at, i, a], tasks[at, j, a]
                if mine != theirs:
                    lead = ranks[offsets[a] + mine] - ranks[offsets[a] + theirs]
                    unordered = mine < 0 or theirs < 0
                    better |= unordered or lead >= 0
                    worse |= unordered or lead <= 0
                    if better and worse:
                        break
            found += not (better and worse)
    keys[at] = key
    for other in range(len(keys)):
        if other != at and keys[other] == key:
            pairs = 0
            for s in range(len(keys) if may_repeat else 0):
                for t in range(s):
                    pairs += keys[s] == keys[t]
            found += pairs != 1 or other >= len(tasks)
    return found


@kernel
def repair(
    rules: Rules, tasks: np.ndarray, locked: np.ndarray, keys: np.ndarray, state: np.ndarray, patience: int
) -> bool:
    """Change levels of one version's tasks at random until no rule is broken, or give up and return False.

    keys: zeros for these tasks, then the fingerprints of any others that they must differ from.
    """
    compact()
    for at in range(len(tasks)):
        left = faults(rules, tasks, at, keys)
        for _ in range(patience * tasks.shape[1] * tasks.shape[2]):
            if not left:
                break
            i, a = int(uniform(state) * tasks.shape[1]), int(uniform(state) * tasks.shape[2])
            if not locked[at, i, a]:
                old = tasks[at, i, a]
                tasks[at, i, a] = int(uniform(state) * (rules.offsets[a + 1] - rules.offsets[a]))
                now = faults(rules, tasks, at, keys)
                if now <= left or uniform(state) < 0.03:
                    left = now
                else:
                    tasks[at, i, a] = old
        if left:
            return False
    return True


@kernel
def even_positions(levels: np.ndarray, seen: np.ndarray, passes: int, state: np.ndarray) -> None:
    """Reorder each task's alternatives so that every level takes every position about equally often.

    levels: (version, task, alternative, attribute).
    seen: (2, position, attribute, level + 1) zeros, for the counts in this version and in all so far.
    """
    compact()
    _, tasks, size, attributes = levels.shape
    for version in range(len(levels)):
        # The first pass counts the version's levels, and the last one takes them out of its own count.
        for step in range(passes + 2):
            for t in range(tasks):
                for i in range(size):
                    if step == 0 or step > passes:
                        for a in range(attributes):
                            seen[0, i, a, levels[version, t, i, a]] += 1 if step == 0 else -1
                            seen[1, i, a, levels[version, t, i, a]] += step == 0
                        continue
                    for j in range(i):
                        rise = 0
                        for a in range(attributes):
                            x, y = levels[version, t, i, a], levels[version, t, j, a]
                            for k in range(2 if x != y else 0):
                                rise += seen[k, i, a, y] + seen[k, j, a, x] + 2
                                rise -= seen[k, i, a, x] + seen[k, j, a, y]
                        if rise > -np.log(1 - uniform(state)) * 4 * (passes - step) / passes:
                            continue
                        for a in range(attributes):
                            x, y = levels[version, t, i, a], levels[version, t, j, a]
                            levels[version, t, i, a], levels[version, t, j, a] = y, x
                            for k in range(2):
                                seen[k, i, a, x] -= 1
                                seen[k, j, a, y] -= 1
                                seen[k, i, a, y] += 1
                                seen[k, j, a, x] += 1
