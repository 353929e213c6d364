"""Annealing on the log determinant of the logit information, one task at a time.

A product is a short list of features: a level of each attribute and a cell of each interaction. The search
keeps the covariance of the features' estimated worths. It takes a task out of that matrix by rank-one
updates, scores each change to the task by a determinant no larger than the task, and puts the task back.
"""

from typing import NamedTuple

import numpy as np

from .compiled import inlined, kernel, subroutine
from .design_rules import Rules, compact, faults, uniform
from .lanes import LANES, aligned_zeros, filled, load, store


class Features(NamedTuple):
    """A model as lists of features. Feature 0 has no effect, and stands for what is not shown.

    terms: (term, 4) its first attribute, its second, and the start and row length of its part of `lookup`.
    lookup: the feature at start + (first level + 1) * row length + (second level + 1).
        A main effect names its attribute twice and has rows of length 0.
    touched: (attribute, slot) the terms that hold each attribute, ended by -1.
    none: the feature of the None option, or 0 if tasks have none.
    vague: (feature, feature) the covariance before any task, padded to a multiple of 16.
    """

    terms: np.ndarray
    lookup: np.ndarray
    touched: np.ndarray
    none: int
    vague: np.ndarray


class Goal(NamedTuple):
    """What a block of versions maximises: a weighted sum of log determinants, less penalties.

    odds: (draw, feature) the exponential of each feature's prior worth.
    weights: for each draw, the weight of a version's own matrix; then, with several versions, of their sum.
    balance: for each attribute, the penalty on the squared counts of its levels.
    overlapping: (version, attribute) how many tasks should repeat a level, or -1 to leave it free.
    """

    odds: np.ndarray
    weights: np.ndarray
    balance: np.ndarray
    overlapping: np.ndarray


class Run(NamedTuple):
    """The valid versions to improve, and how to go about it.

    levels: (version, task, alternative, attribute).
    locked: the cells that must stay, for each version or for all alike.
    keys: (version, task) fingerprints, as `repair` leaves them.
    moves: from `all_moves`. Each visit to a task tries a stretch of `tried` of them.
    schedule: (sweep, 3) the temperature, the strength of the penalties, and how often a move that repeats
        a level is tried.
    state: for `uniform`.
    """

    levels: np.ndarray
    locked: np.ndarray
    keys: np.ndarray
    moves: np.ndarray
    tried: int
    schedule: np.ndarray
    state: np.ndarray


class _Work(NamedTuple):
    covariance: np.ndarray  # (matrix, feature, feature)
    vectors: np.ndarray  # (3, feature) for a rank-one update
    features: np.ndarray  # (alternative, term) of the task in hand
    products: np.ndarray  # (matrix, alternative, feature): each alternative times the covariance
    gram: np.ndarray  # (2, matrix, alternative, alternative + 1) now and on trial, with the odds appended
    small: np.ndarray  # (alternative, alternative)
    edits: np.ndarray  # (edit, 4) alternative, term, old feature and new feature
    shown: np.ndarray  # how often the block shows each level
    held: np.ndarray  # how often the task in hand shows each level
    repeats: np.ndarray  # (2, attribute) repeats in the task in hand, and the version's tasks with any


_UNSEEN = 50.0  # the penalty for a level that never appears
_OFF_TARGET = 12.0  # the penalty for missing the overlap by all of a version's tasks


@inlined
def _feature(terms: np.ndarray, lookup: np.ndarray, term: int, tasks: np.ndarray, at: int, i: int) -> int:
    first, second = tasks[at, i, terms[term, 0]], tasks[at, i, terms[term, 1]]
    return lookup[terms[term, 2] + (first + 1) * terms[term, 3] + second + 1]


@subroutine
def _absorb(
    model: Features, goal: Goal, work: _Work, tasks: np.ndarray, at: int, sign: float, first: int, last: int
) -> float:
    """Add a task to these matrices, or take it out. Returns the weighted change of their log determinants."""
    compact()
    terms, lookup, odds = model.terms, model.lookup, goal.odds
    covariance, vectors, features = work.covariance, work.vectors, work.features
    width, change = covariance.shape[1], 0.0
    for i in range(tasks.shape[1]):
        for term in range(len(terms)):
            features[i, term] = _feature(terms, lookup, term, tasks, at, i)
    for m in range(first, last):
        total = 0.0
        for i in range(len(features)):
            weight = 1.0
            for term in range(len(terms)):
                weight *= odds[m % len(odds), features[i, term]]
            work.gram[0, m, i, len(features)] = weight
            total += weight
        # A task's information is a sum of rank-one terms, one for each alternative's distance from the mean
        # of those before it. Row 0 holds that mean, row 1 the distance, and row 2 the covariance times it.
        before, ratio = 0.0, 1.0
        for i in range(len(features)):
            share = work.gram[0, m, i, len(features)] / total
            for f in range(0, width, LANES):
                if i == 0:
                    store(vectors, (0, f), 0)
                store(vectors, (1, f), 0 - load(vectors, (0, f), vectors))
            for term in range(len(terms)):
                vectors[1, features[i, term]] += 1
            part = share / (before + share)
            size, before, spread = sign * before * part, before + share, 0.0
            for f in range(0, width, LANES):
                distance = load(vectors, (1, f), vectors)
                store(vectors, (0, f), load(vectors, (0, f), vectors) + distance * part)
                image = filled(0, vectors)
                for g in range(width if i else 0):
                    image += load(covariance, (m, g, f), vectors) * vectors[1, g]
                store(vectors, (2, f), image)
            if i:
                for f in range(width):
                    spread += vectors[1, f] * vectors[2, f]
                ratio *= 1 + size * spread
                for f in range(0, width, LANES):
                    image = load(vectors, (2, f), vectors) * (size / (1 + size * spread))
                    for g in range(width):
                        entry = load(covariance, (m, g, f), vectors)
                        store(covariance, (m, g, f), entry - image * vectors[2, g])
        change += goal.weights[m] * np.log(ratio)
    return change


@inlined
def _worth(gram: np.ndarray, m: int, small: np.ndarray) -> float:
    """The factor by which the task on trial multiplies the determinant.

    With probabilities p and Gram matrix G it is det(I + (diag p - pp')G), which equals prod(p) times the
    determinant of G + diag(1/p) in differences from the last alternative.
    """
    last = len(small) - 1
    total, factor = 0.0, 1.0
    for i in range(last + 1):
        total += gram[1, m, i, last + 1]
    corner = total / gram[1, m, last, last + 1]
    factor /= corner
    corner += gram[1, m, last, last]
    for i in range(last):
        edge, rarity = corner - gram[1, m, i, last], total / gram[1, m, i, last + 1]
        pivot = gram[1, m, i, i] - gram[1, m, i, last] + edge + rarity
        for j in range(i):
            entry = gram[1, m, i, j] - gram[1, m, j, last] + edge
            for k in range(j):
                entry -= small[i, k] * small[k, j]
            small[i, j], small[j, i] = entry, entry * small[j, j]
            pivot -= entry * small[j, i]
        small[i, i] = 1 / pivot
        factor *= pivot / rarity
    return factor


@subroutine
def _revise(
    model: Features,
    goal: Goal,
    work: _Work,
    rules: Rules,
    tasks: np.ndarray,
    at: int,
    locked: np.ndarray,
    keys: np.ndarray,
    wanted: np.ndarray,
    moves: np.ndarray,
    heat: np.ndarray,
    state: np.ndarray,
) -> None:
    """Try each move on a task that has been taken out of the matrices."""
    compact()
    terms, lookup, touched, odds, weights = model.terms, model.lookup, model.touched, goal.odds, goal.weights
    covariance, _, features, products, gram, small, edits, shown, held, repeats = work
    offsets, balance = rules.offsets, goal.balance
    temperature, stiffness, straying = heat[0], heat[1], heat[2]
    size, width = len(features), covariance.shape[1]
    for m in range(len(weights)):
        for i in range(size):
            for f in range(0, width, LANES):
                image = filled(0, products)
                for term in range(len(terms)):
                    image += load(covariance, (m, features[i, term], f), products)
                store(products, (m, i, f), image)
            for j in range(i + 1):
                entry = 0.0
                for term in range(len(terms)):
                    entry += products[m, i, features[j, term]]
                gram[0, m, i, j] = gram[0, m, j, i] = entry
    for f in range(len(held)):
        held[f] = 0
    for a in range(tasks.shape[2]):
        repeats[0, a] = 0
        for i in range(tasks.shape[1]):
            if tasks[at, i, a] >= 0:
                repeats[0, a] += held[offsets[a] + tasks[at, i, a]] > 0
                held[offsets[a] + tasks[at, i, a]] += 1

    current = -np.inf
    for move in range(-1, len(moves)):  # the first pass changes nothing, and scores the task as it stands
        a, i, j = moves[move, 0], moves[move, 1], moves[move, 2]
        old, new = tasks[at, i, a], moves[move, 3] if i == j else tasks[at, j, a]
        count, more, cost = 0, 0, 0.0
        leaving, coming = offsets[a] + old, offsets[a] + new
        if move >= 0:
            if old == new or locked[at, i, a] or locked[at, j, a]:
                continue
            if i == j:
                if held[coming] and uniform(state) >= straying:
                    continue
                more = int(held[coming] > 0) - int(held[leaving] > 1)
                cost = stiffness * balance[a] * 2 * (shown[coming] - shown[leaving] + 1)
                cost += stiffness * _UNSEEN * (int(shown[leaving] == 1) - int(shown[coming] == 0))
                if wanted[a] >= 0:
                    miss = repeats[1, a] - wanted[a]
                    step = int(repeats[0, a] + more > 0) - int(repeats[0, a] > 0)
                    cost += stiffness * _OFF_TARGET / len(tasks) * (abs(miss + step) - abs(miss))
            tasks[at, j, a] = old
            tasks[at, i, a] = new
            for side in range(1 if i == j else 2):
                k, slot = j if side else i, 0
                while touched[a, slot] >= 0:
                    term = touched[a, slot]
                    edits[count, 0], edits[count, 1], edits[count, 2] = k, term, features[k, term]
                    edits[count, 3] = _feature(terms, lookup, term, tasks, at, k)
                    count, slot = count + 1, slot + 1

        value = 0.0
        for m in range(len(weights)):
            draw = m if m < len(odds) else m - len(odds)
            for k in range(size):
                for other in range(size + 1):
                    gram[1, m, k, other] = gram[0, m, k, other]
            for edit in range(count):
                row, gone, come = edits[edit, 0], edits[edit, 2], edits[edit, 3]
                gram[1, m, row, size] *= odds[draw, come] / odds[draw, gone]
                for k in range(size):
                    entry = products[m, k, come] - products[m, k, gone]
                    gram[1, m, row, k] += entry
                    gram[1, m, k, row] += entry
                for other in range(count):
                    out, into = edits[other, 2], edits[other, 3]
                    entry = covariance[m, come, into] - covariance[m, come, out]
                    entry -= covariance[m, gone, into] - covariance[m, gone, out]
                    gram[1, m, row, edits[other, 0]] += entry
            value += weights[m] * np.log(_worth(gram, m, small))

        if move >= 0:
            # The margin keeps rounding from deciding between equally good tasks.
            loss = current - value + cost + 1e-7
            taken = loss < 0 or (loss < 20 * temperature and uniform(state) < np.exp(-loss / temperature))
            key = keys[at]
            if not taken or faults(rules, tasks, at, keys):
                tasks[at, j, a] = new
                tasks[at, i, a] = old
                keys[at] = key
                continue
            if i == j:
                held[leaving], shown[leaving] = held[leaving] - 1, shown[leaving] - 1
                held[coming], shown[coming] = held[coming] + 1, shown[coming] + 1
                repeats[1, a] += int(repeats[0, a] + more > 0) - int(repeats[0, a] > 0)
                repeats[0, a] += more
        current = value
        for m in range(len(weights)):
            for k in range(size):
                for other in range(size + 1):
                    gram[0, m, k, other] = gram[1, m, k, other]
            for edit in range(count):
                row, gone, come = edits[edit, 0], edits[edit, 2], edits[edit, 3]
                features[row, edits[edit, 1]] = come
                for f in range(0, width, LANES):
                    image = load(covariance, (m, come, f), products) - load(
                        covariance, (m, gone, f), products
                    )
                    store(products, (m, row, f), load(products, (m, row, f), products) + image)


@kernel
def _anneal(model: Features, goal: Goal, work: _Work, rules: Rules, run: Run) -> float:
    compact()
    levels, locked, keys, moves, tried, schedule, state = run
    own, matrices = len(goal.odds), len(goal.weights)
    zero = own * 0  # a literal 0 would have `_absorb` compiled a second time
    covariance, repeats, score = work.covariance, work.repeats, 0.0
    # Each sweep builds the matrices afresh, so that rounding never adds up. An extra sweep only scores.
    for sweep in range(len(schedule) + 1):
        score = 0.0
        for v in range(-1, len(levels)):  # the pooled matrices first, then each version's own
            first, last = (own, matrices) if v < 0 else (zero, own)
            for m in range(first, last):
                for g in range(covariance.shape[1]):
                    for f in range(0, covariance.shape[1], LANES):
                        store(covariance, (m, g, f), load(model.vague, (g, f), covariance))
            for counted in range(max(v, 0), v + 1 if v >= 0 else len(levels) * (first < last)):
                for at in range(levels.shape[1]):
                    score += _absorb(model, goal, work, levels[counted], at, 1.0, first, last)
            if v < 0:
                continue
            tasks, wanted = levels[v], goal.overlapping[v]
            for a in range(len(wanted)):
                repeats[1, a] = 0
                for at in range(len(tasks) if wanted[a] >= 0 else 0):
                    repeated = False
                    for i in range(tasks.shape[1]):
                        for j in range(i):
                            repeated |= tasks[at, i, a] == tasks[at, j, a] >= 0
                    repeats[1, a] += repeated
                score -= _OFF_TARGET / len(tasks) * abs(repeats[1, a] - max(wanted[a], 0))
            for at in range(len(tasks) if sweep < len(schedule) else 0):
                _absorb(model, goal, work, tasks, at, -1.0, zero, matrices)
                skipped = int(uniform(state) * (len(moves) - tried + 1)) if tried < len(moves) else 0
                some, heat = moves[skipped : skipped + tried], schedule[sweep]
                _revise(model, goal, work, rules, tasks, at, locked[v], keys[v], wanted, some, heat, state)
                _absorb(model, goal, work, tasks, at, 1.0, zero, matrices)
    return score


def anneal(model: Features, goal: Goal, rules: Rules, run: Run, constant: int = 0) -> float:
    """Improve the run's versions in place, and return their score.

    constant: how many alternatives at the end of each task do not count towards balance.
    """
    levels = run.levels
    matrices, width, counts = len(goal.weights), len(model.vague), np.diff(rules.offsets)
    size = levels.shape[2] + bool(model.none)
    varied = levels[:, :, : levels.shape[2] - constant]
    shown = np.bincount((varied + rules.offsets[:-1])[varied >= 0], minlength=rules.offsets[-1])
    features = np.zeros((size, len(model.terms)), dtype=np.uint32)
    features[-1, 0] = model.none
    work = _Work(
        covariance=aligned_zeros((matrices, width, width), float),
        vectors=aligned_zeros((3, width), float),
        features=features,
        products=aligned_zeros((matrices, size, width), float),
        gram=np.zeros((2, matrices, size, size + 1)),
        small=np.zeros((size, size)),
        edits=np.zeros((2 * len(model.terms), 4), dtype=np.uint32),
        shown=shown,
        held=np.zeros_like(shown),
        repeats=np.zeros((2, len(counts)), dtype=np.int64),
    )
    locked = np.broadcast_to(run.locked, levels.shape).copy()
    score = _anneal(model, goal, work, rules, run._replace(locked=locked))
    return float(score - (np.repeat(goal.balance, counts) * shown**2 + _UNSEEN * (shown == 0)).sum())


def all_moves(counts: tuple[int, ...], size: int) -> np.ndarray:
    """(move, 4): an attribute, two alternatives that swap it, or one alternative twice and its new level."""
    swaps = [(a, i, j, 0) for a in range(len(counts)) for i in range(size) for j in range(i)]
    changes = [
        (a, i, i, level) for a, count in enumerate(counts) for i in range(size) for level in range(count)
    ]
    return np.array(swaps + changes, dtype=np.uint32)
