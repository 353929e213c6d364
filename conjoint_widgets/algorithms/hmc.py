"""One Hamiltonian step of a chain: from its state to coordinates, along a trajectory, and back."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .gibbs import State, UpperLevel
from .hierarchy import Model, new_scratch, work_of_one_pass
from .lanes import LANES, aligned_zeros
from .matrices import padded_zeros
from .trajectory import Frame, Point, Shards, loadings_at, move

# One step as (kick, drift, reach) stages: the fourth-order force-gradient integrator of Omelyan, Mryglod and
# Folk, with Yin and Mawhinney's probe in place of the Hessian. Leapfrog's errors add up over the respondents
# whenever the population's scale moves, so its steps would have to shrink as a study grows.
_STEP = np.array([[1 / 3, 1 / 2, 0], [0, 0, 1 / 24], [2 / 3, 1 / 2, 0]])

_SHARD_WORK = 250_000  # nanoseconds: less is not worth handing to a thread
_MOST_SHARDS = 48


def new_frame(upper: UpperLevel, axes: np.ndarray, scales: np.ndarray) -> Frame:
    inverse = np.linalg.inv(axes)
    return Frame(axes, inverse, scales, inverse @ (scales[upper.groups, None] * upper.scale_root))


def in_blocks(seated: np.ndarray) -> np.ndarray:
    """A view of (row, seat) as (block, row, lane)."""
    return seated.reshape(len(seated), -1, LANES).swapaxes(0, 1)


def in_seats(blocks: np.ndarray, dtype: type) -> np.ndarray:
    """From (block, row, lane) to (row, seat)."""
    return blocks.swapaxes(0, 1).astype(dtype, order="C").reshape(blocks.shape[1], -1)


def population_at(upper: UpperLevel, frame: Frame, state: State) -> tuple[np.ndarray, np.ndarray]:
    """The population's coordinates, and the respondents' z as (free, seat)."""
    size, relative = len(frame.axes), state.scales / frame.scales
    onto_axes = frame.inverse_axes / relative[upper.groups]
    population = np.zeros((size + 1, size + len(upper.covariates)))
    population[:size, :size] = lower = np.linalg.cholesky(onto_axes @ state.covariance @ onto_axes.T)
    population[:size, size:] = frame.inverse_axes @ state.means
    population[size, : len(relative)] = relative
    return population, np.linalg.solve(lower, onto_axes) @ (
        state.individuals - state.means @ upper.covariates
    )


class Mover:
    """One chain's position and momentum. Its results do not depend on the number of `threads`."""

    def __init__(self, model: Model, threads: int = 1) -> None:
        self.model, self.size = model, model.basis.shape[1]
        width, blocks = self.size + len(model.upper.covariates), model.choices.n_seats // LANES
        self.position, self.momentum, self._probe = (
            Point(aligned_zeros((blocks, rows, LANES), np.float32), np.zeros((self.size + 1, width)))
            for rows in (self.size, self.size, width)
        )
        self._probe.people[:, self.size :] = in_blocks(model.upper.covariates)
        count = int(np.clip(work_of_one_pass(model) // _SHARD_WORK, 1, min(_MOST_SHARDS, blocks)))
        values = aligned_zeros((model.choices.n_seats,), np.float32)
        self._shards = Shards(_split(blocks, count), padded_zeros(count, len(model.mix), width), values)
        self._parts = _split(count, min(threads, count))
        longest = max(len(model.mix), width, LANES)
        self._scratch = [(new_scratch(model), padded_zeros(3, longest, longest)) for _ in self._parts[1:]]

    def locate(self, frame: Frame, state: State) -> None:
        self.position.population[:], z = population_at(self.model.upper, frame, state)
        self.position.people[:] = in_blocks(z)

    def move(self, frame: Frame, steps: Point, stages: np.ndarray) -> np.ndarray:
        """Take these stages. Returns the energy before and after each kick."""
        self._probe.people[:, : self.size], self._probe.population[:] = self.position
        count = len(self._shards.sums)
        energies = np.empty((len(stages), count + 1, 2))

        def run(when: slice, first: int, last: int, thread: int = 0) -> None:
            points, (scratch, spare) = (self.position, self._probe, self.momentum), self._scratch[thread]
            parts = (self._shards, first, last)
            move(self.model, frame, *points, steps, stages[when], *parts, scratch, spare, energies[when])

        if len(self._scratch) == 1:
            run(slice(None), 0, count + 1)
        else:
            bounds, helpers = self._parts.tolist(), range(1, len(self._scratch))
            with ThreadPoolExecutor(len(helpers)) as pool:
                for stage in range(len(stages)):
                    when = slice(stage, stage + 1)
                    others = [pool.submit(run, when, bounds[i], bounds[i + 1], i) for i in helpers]
                    run(when, *bounds[:2])
                    for other in others:
                        other.result()
                    run(when, count, count + 1)
        return energies.sum(axis=1)

    def follow(self, frame: Frame, steps: Point, length: float, count: int) -> float:
        """Take `count` steps of this `length`. Returns the energy lost, which exact motion would conserve."""
        stages = np.concatenate([*[_STEP] * count, _STEP[:1]]) * [length, length, length**2]
        stages[[0, -1], 0] /= 2
        stages[-1, 1:] = 0
        with np.errstate(invalid="ignore", over="ignore"):  # a trajectory that flies off has no finite energy
            energies = self.move(frame, steps, stages)
            return float(energies[0, 0] - energies[-1, 1])

    def scores(self, individuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each seat's log-likelihood, and its gradient (free, seat)."""
        # Where z is the individuals themselves, one kick from rest gives that gradient less z.
        size, people, population = self.size, *self.position
        people[:], population[:size], population[size] = in_blocks(individuals), 0, 1
        population[:size, :size] = identity = np.eye(size)
        self.momentum.people[:] = 0
        steps = Point(np.ones_like(self.momentum.people), np.zeros_like(population))
        self.move(Frame(identity, identity, np.ones(0), identity), steps, np.array([[1.0, 0.0, 0.0]]))
        scores = in_seats(self.momentum.people + people, np.float32)
        return self._shards.log_likelihoods.copy(), scores

    def step(
        self, state: State, frame: Frame, steps: Point, length: float, count: int, rng: np.random.Generator
    ) -> float:
        """Follow a trajectory from `state`, and perhaps overwrite that. Returns the chance of it."""
        self.locate(frame, state)
        for part in self.momentum:
            rng.standard_normal(dtype=part.dtype, out=part)
        gain = self.follow(frame, steps, length, count)
        chance = float(np.exp(min(gain, 0.0))) if np.isfinite(gain) else 0.0
        if rng.random() < chance:
            self._settle(frame, state)
        return chance

    def _settle(self, frame: Frame, state: State) -> None:
        size, (people, population) = self.size, self._probe
        loadings = loadings_at(self.model.upper.groups, frame.axes, population)
        np.matmul(loadings, in_seats(people, float), out=state.individuals)
        state.means[:] = loadings[:, size:]
        state.covariance[:] = loadings[:, :size] @ loadings[:, :size].T
        state.scales[:] = population[size, : len(frame.scales)] * frame.scales
        state.log_likelihoods[:] = self._shards.log_likelihoods


def _split(total: int, parts: int) -> np.ndarray:
    return np.arange(parts + 1) * total // parts
