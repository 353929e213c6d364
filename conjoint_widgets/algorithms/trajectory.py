"""Hamiltonian motion of every respondent and the population together.

Gibbs steps alone crawl wherever the answers say little about individuals, because the population and its
respondents then pin each other down. Here a respondent is `means @ covariates + S A L z`: z is standard
normal, L is lower triangular, A is a fixed set of axes, and S holds the scales of the learned prior. Moving
L and S carries all respondents along, and moving z at the same time lets each stay true to their answers.
"""

from typing import NamedTuple

import numpy as np

from .compiled import allocating, kernel, subroutine
from .gibbs import SCALE_RATE, UpperLevel
from .hierarchy import Model, Scratch, evaluate
from .lanes import LANES, filled, load, store, total
from .matrices import add_into, invert_lower, multiply


class Frame(NamedTuple):
    """The axes A with their inverse, the scales relative to which S is measured, and the prior on L.

    L L' is inverse Wishart, and `prior_root` a root of its scale matrix.
    """

    axes: np.ndarray
    inverse_axes: np.ndarray
    scales: np.ndarray
    prior_root: np.ndarray


class Point(NamedTuple):
    """A position, a probe near it, a momentum, or the length of a step along each coordinate.

    people: (block, free, lane) z. In a probe the covariates follow, and never move.
    population: (free + 1, free + covariate) L beside the means on the axes, and S in the last row.
    """

    people: np.ndarray
    population: np.ndarray


class Shards(NamedTuple):
    """Runs of blocks that threads can move at the same time, and what each found at its latest stage.

    bounds: each shard's first block, with the total appended.
    sums: (shard, parameter, free + covariate) the likelihood's gradient with respect to the loadings.
    log_likelihoods: (seat).
    """

    bounds: np.ndarray
    sums: np.ndarray
    log_likelihoods: np.ndarray


@kernel
def loadings_at(groups: np.ndarray, axes: np.ndarray, population: np.ndarray) -> np.ndarray:
    """S A L beside the means. Times a probe's `people`, it gives the respondents' free parameters."""
    size = len(axes)
    loadings = axes @ population[:size]
    for row in range(size):
        scale = population[size, groups[row]]
        for k in range(size):
            loadings[row, k] *= scale
    return loadings


@kernel
def move(
    model: Model,
    frame: Frame,
    position: Point,
    probe: Point,
    momentum: Point,
    steps: Point,
    stages: np.ndarray,
    shards: Shards,
    first: int,
    last: int,
    scratch: Scratch,
    spare: np.ndarray,
    energies: np.ndarray,
) -> None:
    """For each stage, kick the momentum by the gradient at `probe`, and then let the position drift.

    stages: (stage, 3) the lengths of the kick and the drift, and how far along the gradient from the new
        position the next probe is.
    first, last: the parts to move. Those are the shards and, numbered after them, the population.
    spare: three matrices of scratch.
    energies: (stage, part, 2) receives each part's energy before its kick and after it.
    """
    size, width, rows = len(frame.axes), probe.people.shape[1], len(model.basis)
    tiles, forward, backward, turned = scratch.tiles, spare[0], spare[1], spare[2]
    people, places, speeds, lengths = probe.people, position.people, momentum.people, steps.people
    for stage in range(len(stages)):
        kick, drift, reach = stages[stage, 0], stages[stage, 1], stages[stage, 2]
        loadings = loadings_at(model.upper.groups, frame.axes, probe.population)
        folded = model.basis @ loadings
        for row in range(rows):
            for k in range(width):
                forward[row, k] = backward[k, row] = folded[row, k]

        for shard in range(first, min(last, len(shards.sums))):
            before = after = 0.0
            for block in range(shards.bounds[shard], shards.bounds[shard + 1]):
                multiply(tiles[0], forward, people[block], width, False)
                values = evaluate(model, block, scratch, True)
                store(shards.log_likelihoods, (block * LANES,), values)
                for lane in range(LANES):
                    for k in range(width):
                        turned[lane, k] = people[block, k, lane]
                multiply(shards.sums[shard], tiles[1], turned, LANES, block > shards.bounds[shard])
                multiply(tiles[0], backward, tiles[1], rows, False)
                potential, old, new = -2 * values, filled(0, tiles), filled(0, tiles)
                for k in range(size):
                    at = (block, k, 0)
                    z, speed, step = (
                        load(people, at, tiles),
                        load(speeds, at, tiles),
                        load(lengths, at, tiles),
                    )
                    force = step * (load(tiles, (0, k, 0), tiles) - z)
                    kicked = speed + kick * force
                    place = load(places, at, tiles) + drift * step * kicked
                    store(speeds, at, kicked)
                    store(places, at, place)
                    store(people, at, place + reach * step * force)
                    potential, old, new = potential + z * z, old + speed * speed, new + kicked * kicked
                before += total(potential + old) / 2
                after += total(potential + new) / 2
            energies[stage, shard, 0], energies[stage, shard, 1] = before, after

        if last > len(shards.sums):
            pulls = np.zeros(folded.shape)
            for shard in range(len(shards.sums)):
                add_into(pulls, 1.0, shards.sums[shard])
            energy, slope = _population_energy(
                model.upper, frame, probe.population, loadings, model.basis.T @ pulls
            )
            before, after = _move_population(
                position.population,
                probe.population,
                momentum.population,
                steps.population,
                slope,
                stages[stage],
            )
            energies[stage, -1, 0], energies[stage, -1, 1] = energy + before, energy + after


@subroutine
def _move_population(
    position: np.ndarray,
    probe: np.ndarray,
    momentum: np.ndarray,
    steps: np.ndarray,
    slope: np.ndarray,
    stage: np.ndarray,
) -> tuple[float, float]:
    """Returns the kinetic energy before the kick and after it."""
    kick, drift, reach = stage[0], stage[1], stage[2]
    before = after = 0.0
    for row in range(len(position)):
        for k in range(position.shape[1]):
            step, speed = steps[row, k], momentum[row, k]
            kicked = speed + kick * step * slope[row, k]
            place = position[row, k] + drift * step * kicked
            if row == len(position) - 1 and place < 0:  # a scale bounces off zero
                place, kicked = -place, -kicked
            position[row, k], momentum[row, k] = place, kicked
            probe[row, k] = place + reach * step * step * slope[row, k]
            before, after = before + speed * speed, after + kicked * kicked
    return before / 2, after / 2


@allocating
def _population_energy(
    upper: UpperLevel, frame: Frame, population: np.ndarray, loadings: np.ndarray, pulls: np.ndarray
) -> tuple[float, np.ndarray]:
    """Minus the log prior, and the log posterior's gradient. Overwrites `pulls`, that of the loadings."""
    size, width = loadings.shape
    energy, slope = 0.0, np.zeros(population.shape)
    for group in range(len(frame.scales)):
        pull = SCALE_RATE * frame.scales[group] * frame.scales[group] * population[size, group]
        energy += pull * population[size, group]
        slope[size, group] = -2 * pull
    for row in range(size):
        group = upper.groups[row]
        scale, along = population[size, group], 0.0
        for k in range(size):
            along += pulls[row, k] * loadings[row, k]
            pulls[row, k] *= scale
        slope[size, group] += along / scale
        for k in range(size, width):
            energy += upper.mean_precision * loadings[row, k] * loadings[row, k] / 2
            pulls[row, k] -= upper.mean_precision * loadings[row, k]
    add_into(slope[:size], 1.0, frame.axes.T @ pulls)

    # The powers of the diagonal include the Jacobian of the Cholesky factor.
    inverse = invert_lower(population[:size])
    relative = inverse @ frame.prior_root
    squared = relative @ relative.T
    add_into(slope[:size, :size], 1.0, inverse.T @ squared)
    for row in range(size):
        power = upper.degrees + 1 + row
        energy += power * np.log(population[row, row]) + squared[row, row] / 2
        slope[row, row] -= power / population[row, row]
    return energy, slope
