"""The default method: search directly for the lowest D-error, in each version and in all together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ..algorithms.design_rules import random_state
from ..algorithms.design_search import Goal, Run, all_moves, anneal
from ..algorithms.executors import in_waves
from .model import Model, d_error, d_error_bound
from .rules import Frame

_BLOCK = 10  # versions that are searched together; blocks are independent, so time is linear in versions
_POOLED = 3.0  # the weight of a block's pooled determinant against those of its versions
_HOTTEST, _COLDEST = 0.4, 0.04  # as shares of what a typical move costs
_REPEAT_GAIN = 0.005  # by how much asking a task twice must lower the D-error
_EVENNESS = 0.5  # with several versions, a little D-error is given up for levels that are shown more evenly
_STEPS = 5_000_000  # the default effort for one block, in moves scored
_STEPS_PER_VERSION = 50_000  # and for each version of many
_LEAST_SWEEPS = 6
_SHELF = 8  # alternatives, beyond which a task has too many moves, each too slow, to try them all
_SHELF_STEPS = 1500  # the least effort for one visit to such a task


class Step(NamedTuple):
    """Where a method stands. `levels` holds all versions, or is None while some are missing."""

    stage: str
    done: int
    total: int
    levels: np.ndarray | None
    figures: dict[str, Any]
    notes: Callable[[], list[str]] = list


class _Found(NamedTuple):
    sweeps: int
    block: int
    score: float
    levels: np.ndarray
    information: np.ndarray  # summed over the block's versions


def block_size(model: Model, frame: Frame) -> int:
    """How many versions have enough tasks between them to estimate the model, and so to balance it."""
    return max(_BLOCK, 3 * model.coding.n_parameters // frame.comparisons)


@dataclass(frozen=True, eq=False)
class Search:
    """Independent annealing runs for each block of versions, of which the best is kept.

    start: valid versions to begin each run with, and the cells that must stay. By default, random ones.
    """

    model: Model
    frame: Frame
    versions: int
    prior_sd: float = 0.0
    overlap: float | None = None
    effort: float = 1.0
    seed: int = 0
    may_repeat: bool = False
    start: tuple[np.ndarray, np.ndarray] | None = None

    @cached_property
    def _blocks(self) -> list[np.ndarray]:
        size = block_size(self.model, self.frame)
        return np.array_split(np.arange(self.versions), max(1, self.versions // size))

    @cached_property
    def _moves(self) -> np.ndarray:
        return all_moves(self.frame.study.level_counts, self.frame.alternatives)

    @property
    def _draws(self) -> int:
        """Each block has its own draws of uncertain priors, so many blocks need fewer each."""
        return 1 if not self.prior_sd else 48 if len(self._blocks) == 1 else 12

    @property
    def _move_steps(self) -> float:
        """The average cost of a move. About half are passed over without being scored."""
        return max(1, self.frame.alternatives / 4) ** 2 / 2

    @property
    def _visits(self) -> int:
        """How often a sweep of one version takes up a task, counting each matrix."""
        return self.frame.tasks * self._draws * min(self.versions, 2)

    @cached_property
    def _tried(self) -> int:
        """How many moves are tried in one visit to a task."""
        if self.frame.alternatives <= _SHELF:
            return len(self._moves)
        steps = max(_SHELF_STEPS, _STEPS / self.versions / _LEAST_SWEEPS**2 / self._visits)
        return min(len(self._moves), round(steps / self._move_steps))

    @cached_property
    def _sweep_steps(self) -> float:
        """The cost of one sweep of one version, in moves."""
        updates = self.frame.alternatives * len(self.model.features.vague) ** 2 / 200
        return self._visits * (self._tried * self._move_steps + updates)

    def _runs(self) -> list[int]:
        """The sweeps of each run. Short runs come first, so that there soon is a good design to stop with."""
        # A tiny problem is solved long before the whole effort is spent.
        steps = max(min(_STEPS / self.versions, 15_000 * self._sweep_steps), _STEPS_PER_VERSION) * self.effort
        sweeps = max(_LEAST_SWEEPS, round(steps / self._sweep_steps), round(_LEAST_SWEEPS * self.effort))
        if len(self._blocks) > 1:
            return [1, sweeps]
        # A small problem gains more from many runs, and a large one from long runs.
        longest = min(
            max(_LEAST_SWEEPS, sweeps // 4), round(100 * self.effort**0.5 * (1 + self._sweep_steps / 500))
        )
        short = [length for length in (6, 24, 96) if 4 * length <= longest for _ in range(2)]
        return [2, *short] + [longest] * max(2, sweeps // longest // 2 * 2)

    def _goal(self, block: int) -> Goal:
        versions, frame, counts = self._blocks[block], self.frame, np.array(self.frame.study.level_counts)
        odds = self.model.odds(self.prior_sd, self._draws, np.random.default_rng([self.seed, 1, block]))
        weights = [1.0] if len(versions) == 1 else np.array([1, _POOLED * len(versions)]) / (1 + _POOLED)
        # A slope is best estimated from its extremes alone, so its levels are held in balance.
        sloped = np.array([effect.form != "levels" for effect in self.model.coding.effects])
        gentle = 1e-4 if self.versions == 1 else _EVENNESS / len(versions)
        balance = np.where(sloped, 1.5, gentle) / (frame.tasks * frame.alternatives)
        overlapping = np.full((len(versions), len(counts)), -1)
        if self.overlap is not None:
            so_far = np.round(np.append(versions, versions[-1] + 1) * frame.tasks * self.overlap)
            overlapping[:, counts >= frame.alternatives] = np.diff(so_far)[:, None]
        return Goal(odds, np.repeat(weights, len(odds)) / len(odds), balance, overlapping)

    def _schedule(self, sweeps: int) -> np.ndarray:
        frame, along = self.frame, np.arange(1, sweeps + 1) / sweeps
        # A move costs about the square of a comparison's leverage, shared out over the attributes.
        leverage = min(1, self.model.coding.n_parameters / frame.comparisons)
        scale = leverage**2 / len(frame.study.attributes) * (1 if self.versions == 1 else 1 / (1 + _POOLED))
        temperature = scale * _HOTTEST * (_COLDEST / _HOTTEST) ** along
        temperature[-1 - sweeps // 12 :] = 0
        # Without priors, rules or interactions, a repeated level seldom helps, so it is seldom tried.
        uneven = (
            self.prior_sd,
            self.model.coefficients.any(),
            frame.rules.bans.size,
            frame.rules.ranks.any(),
        )
        repeats_pay = any(uneven) or self.overlap or self.model.coding.interactions or self.start
        straying = np.full(sweeps, 0.6 if repeats_pay else 0.15)
        straying[[0, -1]] = 1
        return np.column_stack([temperature, np.minimum(1, along * 1.25) ** 3, straying])

    def _run(self, piece: tuple[int, int, int]) -> _Found:
        number, sweeps, block = piece
        frame, rng = self.frame, np.random.default_rng([self.seed, 2, block, number])
        if self.start is None:
            # A search that tries few of the moves could not even out a random start.
            levels, keys = frame.start(len(self._blocks[block]), rng, dealt=self._tried < len(self._moves))
            locked = frame.locked
        else:
            levels, locked = (part[self._blocks[block]] for part in self.start)
            keys = np.array(
                [frame.mend(tasks, held, rng) for tasks, held in zip(levels, locked, strict=True)]
            )
        rules = frame.rules._replace(may_repeat=self.may_repeat and number % 2 == 1)
        moves, schedule = rng.permutation(self._moves), self._schedule(sweeps)
        run = Run(levels, locked, keys, moves, self._tried, schedule, random_state(rng))
        score = anneal(self.model.features, self._goal(block), rules, run, bool(frame.study.status_quo))
        if len(set(keys[0, : frame.tasks])) < frame.tasks:
            score -= _REPEAT_GAIN * self.model.coding.n_parameters
        return _Found(sweeps, block, score, levels, self.model.pooled(levels) * len(levels))

    @cached_property
    def _bound(self) -> float:
        """The D-error that cannot be beaten, or NaN if none is known for this model."""
        coding, study = self.model.coding, self.frame.study
        plain = not (study.none or coding.interactions or self.prior_sd or self.model.coefficients.any())
        if plain and self.start is None and all(effect.form == "levels" for effect in coding.effects):
            return d_error_bound(study.level_counts, self.frame.tasks, self.frame.alternatives)
        return np.nan

    def _waves(self) -> Iterator[list[_Found]]:
        """The runs of each length end before longer ones begin, which a perfect design makes needless."""
        for sweeps, runs in groupby(enumerate(self._runs()), key=lambda run: run[1]):
            pieces = [(number, sweeps, block) for number, _ in runs for block in range(len(self._blocks))]
            yield from in_waves(self._run, pieces)

    def steps(self) -> Iterator[Step]:
        blocks = self._blocks
        levels = np.zeros((self.versions, *self.frame.given.shape), dtype=np.int32)
        scores, information = np.full(len(blocks), np.nan), np.zeros((self.model.coding.n_parameters,) * 2)
        done, total, history = 0, sum(self._runs()) * len(blocks), []
        may_be_perfect = self.versions == 1 and not self.overlap
        for wave in self._waves():
            for sweeps, block, score, found, gained in wave:
                done += sweeps
                if np.isnan(scores[block]) or score > scores[block] + 1e-6:
                    if not np.isnan(scores[block]):
                        gained = gained - self.model.pooled(levels[blocks[block]]) * len(found)
                    scores[block], levels[blocks[block]] = np.nan_to_num(score, nan=-np.inf), found
                    information += gained
                    if may_be_perfect and d_error(information) <= self._bound * (1 + 1e-9):
                        done = total
                        break
            complete = not np.isnan(scores).any()
            error = float(d_error(information / self.versions))
            if complete and np.isfinite(error):
                history.append((done, error))
            elif complete and len(blocks) > 1:
                done = total  # so many versions would have every effect by now, if the rules allowed it
            steps, errors = np.array(history).reshape(-1, 2).T
            figures = {"steps": steps, "d_error": errors, "bound": self._bound}
            yield Step("Searching for a design", done, total, levels if complete else None, figures)
            if done == total:
                return
