"""Hamiltonian steps that move every respondent and the population together.

Gibbs steps alone crawl wherever the answers say little about individuals, because the population and its
respondents then pin each other down. Here a respondent is `means @ covariates + S A L z`: z is standard
normal, L is lower triangular, A is a fixed set of axes, and S holds the scales of the learned prior. Moving
L and S carries all respondents along, and moving z at the same time lets each stay true to their answers.
"""

from typing import NamedTuple

import numpy as np

from .compiled import kernel, subroutine
from .hierarchy import (
    SCALE_RATE,
    Model,
    Scratch,
    State,
    cholesky,
    copy_into,
    deviations,
    draw_population,
    evaluate,
    invert_lower,
    record,
)
from .lanes import aligned_zeros


class Frame(NamedTuple):
    """The axes A with their inverse, and the scales relative to which S is measured."""

    axes: np.ndarray
    inverse_axes: np.ndarray
    scales: np.ndarray


class Point(NamedTuple):
    """A position, a gradient, or the length of a step along each coordinate.

    people: (free + covariate, seat) z, then the covariates, which never move.
    population: (free + 1, free + covariate) L beside the means on the axes, and S in the last row.
    """

    people: np.ndarray
    population: np.ndarray


def new_point(model: Model) -> Point:
    size = model.basis.shape[1]
    width = size + len(model.covariates)
    return Point(aligned_zeros((width, model.choices.n_seats), np.float32), np.zeros((size + 1, width)))


@kernel
def locate(model: Model, frame: Frame, state: State, point: Point) -> None:
    """Overwrite `point` with the coordinates of `state`."""
    size = len(frame.axes)
    for group in range(len(frame.scales)):
        point.population[size, group] = state.scales[group] / frame.scales[group]
    onto_axes = frame.inverse_axes.copy()
    for row in range(size):
        for k in range(size):
            onto_axes[row, k] /= point.population[size, model.groups[k]]
    lower = cholesky(onto_axes @ state.covariance @ onto_axes.T)
    means = frame.inverse_axes @ state.means
    for row in range(size):
        copy_into(point.population[row, :size], lower[row])
        copy_into(point.population[row, size:], means[row])
    copy_into(point.people[:size], (invert_lower(lower) @ onto_axes) @ deviations(model, state))
    copy_into(point.people[size:], model.covariates)


@subroutine
def _loadings(model: Model, frame: Frame, population: np.ndarray) -> np.ndarray:
    """S A L beside the means. Times a point's `people`, it gives the respondents' free parameters."""
    size = len(frame.axes)
    loadings = frame.axes @ population[:size]
    for row in range(size):
        scale = population[size, model.groups[row]]
        for k in range(size):
            loadings[row, k] *= scale
    return loadings


@kernel
def log_posterior(model: Model, frame: Frame, point: Point, gradient: Point, scratch: Scratch) -> float:
    """The log posterior at `point`, less the term in z alone. Overwrites `gradient` with that of all."""
    size, width = len(frame.axes), len(point.people)
    population, slope = point.population, gradient.population
    loadings = _loadings(model, frame, population)
    single = np.empty((len(model.basis), width), dtype=np.float32)
    copy_into(single, model.basis @ loadings)
    np.dot(single, point.people, scratch.latent)
    evaluate(model, scratch, True)
    np.dot(single.T, scratch.scores, gradient.people)
    for row in range(size):
        for seat in range(point.people.shape[1]):
            gradient.people[row, seat] -= point.people[row, seat]
    np.dot(scratch.scores, point.people.T, single)
    double = np.empty(single.shape)
    copy_into(double, single)
    by_loadings = model.basis.T @ double

    density = 0.0
    for seat in range(len(scratch.values)):
        density += scratch.values[seat]
    for group in range(len(frame.scales)):
        pull = SCALE_RATE * frame.scales[group] ** 2 * population[size, group]
        density -= pull * population[size, group]
        slope[size, group] = -2 * pull
    prior_root = model.scale_root.copy()
    for row in range(size):
        group = model.groups[row]
        scale, along = population[size, group], 0.0
        for k in range(size):
            along += by_loadings[row, k] * loadings[row, k]
            by_loadings[row, k] *= scale
            prior_root[row, k] *= frame.scales[group]
        slope[size, group] += along / scale
        for k in range(size, width):
            density -= model.mean_precision * loadings[row, k] ** 2 / 2
            by_loadings[row, k] -= model.mean_precision * loadings[row, k]
    copy_into(slope[:size], frame.axes.T @ by_loadings)

    # L L' is inverse Wishart. The powers of the diagonal include the Jacobian of the Cholesky factor.
    inverse = invert_lower(population[:size])
    relative = inverse @ (frame.inverse_axes @ prior_root)
    squared = relative @ relative.T
    pulls = inverse.T @ squared
    for row in range(size):
        power = model.degrees + 1 + row
        density -= power * np.log(population[row, row]) + squared[row, row] / 2
        slope[row, row] -= power / population[row, row]
        for k in range(row + 1):
            slope[row, k] += pulls[row, k]
    return density


@subroutine
def _draw_momentum(momentum: np.ndarray, steps: np.ndarray, rng: np.random.Generator) -> None:
    for row in range(steps.shape[0]):
        for column in range(steps.shape[1]):
            momentum[row, column] = rng.standard_normal() if steps[row, column] else 0.0


@subroutine
def _leap(
    position: np.ndarray,
    momentum: np.ndarray,
    gradient: np.ndarray,
    steps: np.ndarray,
    kick: float,
    drift: float,
) -> None:
    kick, drift = position.dtype.type(kick), position.dtype.type(drift)
    for row in range(steps.shape[0]):
        for column in range(steps.shape[1]):
            moved = momentum[row, column] + kick * steps[row, column] * gradient[row, column]
            momentum[row, column] = moved
            position[row, column] += drift * steps[row, column] * moved


@subroutine
def _energy(point: Point, momentum: Point, density: float) -> float:
    size, squares = len(point.population) - 1, 0.0
    for row in range(size):
        for seat in range(point.people.shape[1]):
            squares += float(point.people[row, seat]) ** 2 + float(momentum.people[row, seat]) ** 2
    for value in momentum.population.reshape(-1):
        squares += value**2
    return squares / 2 - density


@kernel
def sample(
    model: Model,
    frame: Frame,
    steps: Point,
    step_size: float,
    duration: float,
    state: State,
    points: tuple[Point, Point, Point],
    scratch: Scratch,
    history: State,
    rng: np.random.Generator,
) -> float:
    """Fill `history` with iterations of a Gibbs sweep and one trajectory. Returns the mean acceptance."""
    point, momentum, gradient = points
    size, accepted = len(frame.axes), 0.0
    for draw in range(len(history.means)):
        draw_population(model, state, rng)
        locate(model, frame, state, point)
        _draw_momentum(momentum.people, steps.people, rng)
        _draw_momentum(momentum.population, steps.population, rng)
        # Varying both keeps the chain out of resonance, and gets it through stiff places.
        step = step_size * (0.7 + 0.45 * rng.random())
        leaps = min(int(duration * (0.6 + 0.8 * rng.random()) / step_size) + 1, 400)
        start = density = 0.0
        for leap in range(leaps + 1):
            density = log_posterior(model, frame, point, gradient, scratch)
            if leap == 0:
                start = _energy(point, momentum, density)
                copy_into(state.log_likelihoods, scratch.values)
            if not abs(density) < 1e15:
                break
            kick, drift = step if 0 < leap < leaps else step / 2, step if leap < leaps else 0.0
            _leap(point.people, momentum.people, gradient.people, steps.people, kick, drift)
            _leap(point.population, momentum.population, gradient.population, steps.population, kick, drift)
            for group in range(len(frame.scales)):
                if point.population[size, group] < 0:  # a scale bounces off zero
                    point.population[size, group] *= -1
                    momentum.population[size, group] *= -1
        gain = start - _energy(point, momentum, density)
        chance = np.exp(min(gain, 0.0)) if abs(density) < 1e15 and abs(gain) < 1e15 else 0.0
        accepted += chance
        if rng.random() < chance:
            _settle(model, frame, point, state)
            copy_into(state.log_likelihoods, scratch.values)
        record(state, history, draw)
    return accepted / len(history.means)


@subroutine
def _settle(model: Model, frame: Frame, point: Point, state: State) -> None:
    """Overwrite `state` with the one at `point`."""
    size = len(frame.axes)
    loadings, root = _loadings(model, frame, point.population), np.empty((size, size))
    for row in range(size):
        copy_into(root[row], loadings[row, :size])
        copy_into(state.means[row], loadings[row, size:])
    copy_into(state.covariance, root @ root.T)
    people = np.empty(point.people.shape)
    copy_into(people, point.people)
    copy_into(state.individuals, loadings @ people)
    for group in range(len(frame.scales)):
        state.scales[group] = point.population[size, group] * frame.scales[group]
