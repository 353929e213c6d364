"""One Hamiltonian chain: a warm-up that tunes its axes and steps, then draws for as long as it is asked."""

from collections.abc import Iterator

import numpy as np

from .gibbs import SCALE_RATE, State, UpperLevel, draw_population
from .hierarchy import SAMPLING, Model, Stretch, new_history, record, work_of_one_pass
from .hmc import Mover, in_blocks, new_frame, population_at
from .lanes import aligned_zeros
from .trajectory import Frame, Point, loadings_at

WARM_UP = "Warming up"

# Iterations between tunings. Until the population has been found, Gibbs steps alone move it.
_SETTLING = (4, 8, 16)
_TUNING = (16, 24, 40)
_FINAL = 40
_STEPS = (8, 130)  # of one trajectory
_DURATIONS = (3.2, 7.0)
_BOOST = 1.8  # the population has few coordinates and far to go, so its steps are longer
_ACCEPTANCE = 0.8
_TUNING_STATES = 30


def hmc_chain(model: Model, state: State, rng: np.random.Generator, threads: int = 1) -> Iterator[Stretch]:
    """Warm up from `state`, then sample. Nothing is tuned once sampling has begun."""
    mover = Mover(model, threads)
    state.log_likelihoods[:] = mover.scores(state.individuals)[0]

    def iterate(history: State, draw: int, count: int) -> float:
        draw_population(model.upper, state, rng)
        # Varying the length keeps the chain out of resonance, and gets it through stiff places.
        chance = mover.step(state, frame, steps, step_size * rng.uniform(0.7, 1.15), count, rng)
        record(state, history, draw)
        return chance

    pace = int(np.clip(2e6 // work_of_one_pass(model), 1, 50))
    windows = (*_SETTLING, *_TUNING, _FINAL)
    states, step_size, done = [state], 0.6, 0
    for index, length in enumerate(windows):
        frame, steps = _tune(mover, states[-_TUNING_STATES:], move_population=index >= len(_SETTLING))
        if index == len(_SETTLING):
            step_size *= 0.7
        states, sizes = [], []
        for iteration in range(length):
            history = new_history(state, 1)
            chance = iterate(history, 0, _steps(model, step_size) // (1 if index > len(_SETTLING) else 2))
            step_size = min(step_size * np.exp((chance - _ACCEPTANCE) / (iteration + 3) ** 0.6), 3.0)
            sizes.append(step_size)
            if iteration >= length // 4 and index < len(windows) - 1:
                states.append(State(*(part[0] for part in history)))
            done += 1
            if done % pace == 0:
                yield Stretch(WARM_UP, done, sum(windows), history, {}, {})
    step_size = float(np.exp(np.log(sizes[_FINAL // 4 :]).mean()))
    count = _steps(model, step_size)
    while True:
        history = new_history(state, pace)
        accepted = np.mean([iterate(history, draw, count) for draw in range(pace)])
        yield Stretch(SAMPLING, 0, 0, history, {}, {"acceptance": accepted, "step_size": step_size})


def _steps(model: Model, step_size: float) -> int:
    """Learned scales wander the further, the more parameters share them, and need longer trajectories."""
    duration = np.clip(len(model.upper.groups) / 10 * model.upper.learns_scales, *_DURATIONS)
    return int(np.clip(round(duration / step_size), *_STEPS))


def _tune(mover: Mover, states: list[State], *, move_population: bool) -> tuple[Frame, Point]:
    """Axes, and steps that make the curvature one along every coordinate, from a chain's recent states."""
    upper, size, seats = mover.model.upper, mover.size, mover.model.choices.seats
    scores = [mover.scores(state.individuals)[1] for state in states]
    frame = _frame(upper, states, scores)
    people, population = np.zeros(scores[0].shape), np.zeros(mover.position.population.shape)
    for state, score in zip(states, scores, strict=True):
        for total, part in zip((people, population), _curvatures(upper, frame, state, score), strict=True):
            total += part / len(states)

    # One respondent's curvatures are noisy, so they lean on the pattern of all respondents.
    own = people[:, seats]
    typical = own.mean(axis=1, keepdims=True)
    trust = len(states) / (len(states) + 12)
    pattern = typical * (trust * (own / typical).mean(axis=0) + 1 - trust)
    seated = mover.model.choices.seated(np.maximum(trust * own + (1 - trust) * pattern, 1) ** -0.5)
    steps = Point(aligned_zeros(mover.momentum.people.shape, np.float32), np.zeros(population.shape))
    steps.people[:] = in_blocks(seated)
    if move_population:
        moves = np.tril(np.ones(population.shape, dtype=bool))
        moves[:size, size:] = True
        moves[size] = np.arange(moves.shape[1]) < len(frame.scales) * upper.learns_scales
        steps.population[moves] = _BOOST / np.sqrt(population[moves])
    return frame, steps


def _frame(upper: UpperLevel, states: list[State], scores: list[np.ndarray]) -> Frame:
    """Axes on which both V and the curvature are diagonal, the best-informed one first."""
    scales = np.sqrt(np.mean([state.scales**2 for state in states], axis=0))
    factors = ((scales / state.scales)[upper.groups] for state in states)
    covariances = [np.outer(by, by) * state.covariance for by, state in zip(factors, states, strict=True)]
    root = np.linalg.cholesky(np.mean(covariances, axis=0))
    information = np.sum([score @ score.T for score in scores], axis=0, dtype=float)
    return new_frame(upper, root @ np.linalg.eigh(root.T @ information @ root)[1][:, ::-1], scales)


def _curvatures(
    upper: UpperLevel, frame: Frame, state: State, score: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Along each z and each of the population's coordinates. A squared gradient estimates a curvature."""
    size, (population, z) = len(frame.axes), population_at(upper, frame, state)
    lower, scales = population[:size, :size], population[size, upper.groups]
    root = loadings_at(upper.groups, frame.axes, population)[:, :size]
    curvature = np.zeros(population.shape)

    inverse = np.linalg.inv(lower)
    curvature[:size, :size] = (
        ((scales[:, None] * frame.axes).T @ score) ** 2 @ z.T**2
        + np.outer((inverse**2).sum(axis=0), ((inverse @ frame.prior_root) ** 2).sum(axis=1))
        + np.diag((upper.degrees + 1 + np.arange(size)) / np.diag(lower) ** 2)
    )
    curvature[:size, size:] = (frame.axes.T @ score) ** 2 @ upper.covariates.T**2
    curvature[:size, size:] += upper.mean_precision * (frame.axes**2).sum(axis=0)[:, None]
    members = upper.groups == np.arange(len(frame.scales))[:, None]
    by_scales = (members / scales) @ (score * (root @ z))
    curvature[size, : len(members)] = (by_scales**2).sum(axis=1) + 2 * SCALE_RATE * frame.scales**2
    return (root.T @ score - z) ** 2, curvature
