"""One Hamiltonian chain: a warm-up that tunes its axes and steps, then draws for as long as it is asked."""

from collections.abc import Iterator

import numpy as np

from .hierarchy import SAMPLING, Model, State, Stretch, new_history, new_scratch, work_of_one_pass
from .hmc import Frame, Point, locate, log_posterior, new_point, sample

WARM_UP = "Warming up"

# Iterations between tunings. Until the population has been found, Gibbs steps alone move it.
_SETTLING = (4, 8, 16)
_TUNING = (16, 24, 40)
_FINAL = 40
_DURATION = 4.5
_ACCEPTANCE = 0.75
_TUNING_STATES = 30


def hmc_chain(model: Model, state: State, rng: np.random.Generator) -> Iterator[Stretch]:
    """Warm up from `state`, then sample. Nothing is tuned once sampling has begun."""
    scratch, tuner = new_scratch(model), _Tuner(model)
    points = (new_point(model), new_point(model), new_point(model))
    pace = int(np.clip(2e6 // work_of_one_pass(model), 1, 50))
    windows = (*_SETTLING, *_TUNING, _FINAL)
    states, step_size, done = [state], 0.3, 0
    for index, length in enumerate(windows):
        settling = index < len(_SETTLING)
        frame, steps = tuner.tune(states[-_TUNING_STATES:], move_population=not settling)
        duration = _DURATION if index > len(_SETTLING) else _DURATION / 2
        if index == len(_SETTLING):
            step_size *= 0.7
        states, sizes = [], []
        for iteration in range(length):
            history = new_history(state, 1)
            accepted = sample(model, frame, steps, step_size, duration, state, points, scratch, history, rng)
            step_size = min(step_size * np.exp((accepted - _ACCEPTANCE) / (iteration + 3) ** 0.6), 1.0)
            sizes.append(step_size)
            if iteration >= length // 4:
                states.append(State(*(part[0] for part in history)))
            done += 1
            if done % pace == 0:
                yield Stretch(WARM_UP, done, sum(windows), history, {}, {})
    step_size = float(np.exp(np.log(sizes[_FINAL // 4 :]).mean()))
    del states
    while True:
        history = new_history(state, pace)
        accepted = sample(model, frame, steps, step_size, _DURATION, state, points, scratch, history, rng)
        yield Stretch(SAMPLING, 0, 0, history, {}, {"acceptance": accepted, "step_size": step_size})


class _Tuner:
    """Learns from a chain's recent states. The mean square of a gradient measures the curvature."""

    def __init__(self, model: Model) -> None:
        self.model, self.scratch = model, new_scratch(model)
        self.point, self.gradient = new_point(model), new_point(model)
        self.size, self.people = model.basis.shape[1], len(model.choices.seats)

    def tune(self, states: list[State], *, move_population: bool) -> tuple[Frame, Point]:
        frame = self._frame(states)
        people, population = squares = new_point(self.model)
        for _ in self._visit(frame, states):
            for total, part in zip(squares, self.gradient, strict=True):
                total += part**2 / len(states)
        steps = new_point(self.model)
        seats, size = self.model.choices.seats, self.size

        # One respondent's squares are noisy, so they lean on the pattern of all respondents.
        own = people[:size, seats]
        typical = own.mean(axis=1, keepdims=True)
        trust = len(states) / (len(states) + 12)
        pattern = typical * (trust * (own / typical).mean(axis=0) + 1 - trust)
        steps.people[:size, seats] = np.maximum(trust * own + (1 - trust) * pattern, 1) ** -0.5

        if move_population:
            moves = np.tril(np.ones(population.shape, dtype=bool))
            moves[:size, size:] = True
            moves[size] = np.arange(len(people)) < len(frame.scales) * self.model.learns_scales
            # The error of a trajectory grows with the fourth power of each coordinate's step. The
            # population has few coordinates and far to go, so it gets as large a part of that as the people.
            boost = max(1.0, (size * self.people / moves.sum()) ** 0.25)
            steps.population[moves] = boost / np.sqrt(population[moves])
        return frame, steps

    def _frame(self, states: list[State]) -> Frame:
        """Axes on which both V and the curvature are diagonal, the best-informed one first."""
        size = self.size
        scales = np.sqrt(np.mean([state.scales**2 for state in states], axis=0))
        covariance, information = np.zeros((size, size)), np.zeros((len(self.model.basis),) * 2)
        for _ in self._visit(Frame(np.eye(size), np.eye(size), scales), states):
            lower = self.point.population[:size, :size]
            covariance += lower @ lower.T / len(states)
            information += self.scratch.scores @ self.scratch.scores.T
        root = np.linalg.cholesky(covariance)
        spread = self.model.basis @ root
        axes = root @ np.linalg.eigh(spread.T @ information @ spread)[1][:, ::-1]
        return Frame(axes, np.linalg.inv(axes), scales)

    def _visit(self, frame: Frame, states: list[State]) -> Iterator[None]:
        """Put `point` and `gradient` at each state in turn."""
        for state in states:
            locate(self.model, frame, state._replace(individuals=state.individuals.astype(float)), self.point)
            log_posterior(self.model, frame, self.point, self.gradient, self.scratch)
            yield
