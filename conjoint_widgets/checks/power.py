"""Power by simulation: how many respondents it takes to detect a difference between two levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from ..algorithms.executors import in_waves
from ..algorithms.newton import maximise, maximise_near
from ..answers.simulate import simulate_answers, simulate_respondents
from ..core.coding import Coding
from ..core.design import Design
from ..core.errors import ConjointError, check_count
from ..core.estimate import check_confidence
from ..core.executor import Executor, check_executor
from ..core.progress import Job, Progress, run
from ..core.study import NONE
from ..core.table import noted
from ..design.judge import DesignQuality, judge_design
from ..design.model import Priors, check_amount
from ..fit.inference import sandwich, standard_errors
from ..fit.problem import pack_answers

_USUAL_SIZES = np.array([30, 50, 75, 100, 150, 200, 300, 400, 600, 800, 1200, 1600, 2400])


@dataclass(frozen=True, eq=False, repr=False)
class Power:
    """The test statistics of simulated studies.

    pairs: the attribute and the two levels of each comparison.
    z: (simulation, sample size, pair) each estimated difference over its standard error.
    """

    pairs: tuple[tuple[str, str, str], ...]
    respondents: np.ndarray
    z: np.ndarray
    difference: float
    spread: float
    confidence: float
    target: float
    seed: int
    interrupted: bool

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            f"From {len(self.z):,} simulated studies of each size. The two levels' part-worths differ by"
            f" {self.difference:g} on average, and people vary around each by {self.spread:g}. Each study is"
            f" fitted by a pooled logit and tested at {self.confidence:.0%}, clustered by respondent.",
        )

    @property
    def _critical(self) -> float:
        return NormalDist().inv_cdf((1 + self.confidence) / 2)

    def curve(self) -> pd.DataFrame:
        """The share of studies that found the difference, by respondents (rows) and attribute (columns)."""
        found = (self.z > self._critical).mean(axis=0)
        index = pd.Index(self.respondents, name="respondents")
        return noted(pd.DataFrame(found, index, [name for name, _, _ in self.pairs]), self.notes)

    def table(self) -> pd.DataFrame:
        """The respondents needed for the target power, with a 95% interval for the simulation's error."""
        # A z statistic grows with the root of the sample size, so all sizes inform one slope.
        slopes = np.sqrt(self.respondents) @ self.z / self.respondents.sum()
        slope, error = slopes.mean(axis=0), 1.96 * slopes.std(axis=0) / np.sqrt(len(slopes))
        reach = self._critical + NormalDist().inv_cdf(self.target)
        frame = pd.DataFrame(self.pairs, columns=["attribute", "level", "against"]).set_index("attribute")
        for name, value in {"respondents": slope, "low": slope + error, "high": slope - error}.items():
            frame[name] = np.ceil((reach / np.where(value > 0, value, np.nan)) ** 2)
        outside = ~frame["respondents"].between(self.respondents.min(), self.respondents.max())
        extended = ["Figures outside the simulated sample sizes are extrapolated."] if outside.any() else []
        return noted(frame, [*self.notes, *extended])

    def __repr__(self) -> str:
        return repr(self.table())


@dataclass(frozen=True, eq=False)
class _Trial:
    """All that one simulated study needs, so that studies can be run anywhere and in any order.

    part_worths: with the first level of each pair ahead, and with the second. Studies take them in turn,
        because a pooled logit of people who differ leans a little one way, which is not power.
    """

    design: Design
    coding: Coding
    part_worths: tuple[dict[str, Any], dict[str, Any]]
    spread: float
    contrasts: np.ndarray
    priors: np.ndarray
    information: np.ndarray
    seed: int

    def z(self, sizes: Sequence[int], simulation: int) -> np.ndarray:
        return np.array([self._study(simulation, respondents) for respondents in sizes])

    def _study(self, simulation: int, respondents: int) -> np.ndarray:
        rng = np.random.default_rng([self.seed, simulation, respondents])
        seed, study = int(rng.integers(2**32)), self.design.study
        dealt = Design(study, self.design.levels[rng.permutation(len(self.design.levels))[:respondents]])
        people = simulate_respondents(
            study, self.part_worths[simulation % 2], respondents=respondents, spread=self.spread, seed=seed
        )
        answers = simulate_answers(dealt, people, seed=seed)
        choices = pack_answers(answers, self.coding.blocks(answers.levels, answers.is_none))
        basis = np.linalg.inv(np.linalg.cholesky(self.information * respondents)).T
        weights = np.ones(respondents)
        # The design's own information steers most of the way, which leaves Newton's method one pass.
        near = maximise_near(choices, self.priors, basis, choices.seated(weights), np.eye(len(basis)))
        fit = maximise(choices, near[0] if near else self.priors, basis, weights)
        classical = basis @ np.linalg.pinv(basis.T @ fit.at.information @ basis, hermitian=True) @ basis.T
        errors = standard_errors(self.contrasts, sandwich(classical, fit.at.scores, weights))
        # A level that was always or never chosen has no finite estimate, and counts as not detected.
        differences = self.contrasts @ fit.coefficients * (-1) ** simulation
        finite = fit.converged & (errors > 1e-6) & (np.abs(differences) < 12)
        return np.where(finite, differences / np.maximum(errors, 1e-6), 0.0)


def simulate_power(design: Design, *, progress: bool | None = None, **options: Any) -> Power:
    """How many respondents does it take to detect a difference between two levels of each attribute?

    difference: in part-worths. 0.2 is a preference of 55% to 45% between otherwise equal products.
    compare: the two levels to test, as in {"Brand": ["A", "B"]}. By default every attribute is tested, on
        the two levels that the design compares worst among neighbours in the priors, or on a slope's ends.
    spread: the standard deviation of people's own part-worths around the average.
    respondents: the sample sizes to simulate. By default, five around the likely answer.
    simulations: studies of each size. target: the power wanted. confidence: that of the test.
    priors, linear, log, piecewise, interactions: as for `make_design`. Priors give the other part-worths.
    executor: a process pool or a Dask client to simulate on. The result is the same without one.
    """
    return run(power_job(design, **options), progress=progress)


def power_job(
    design: Design,
    *,
    difference: float = 0.2,
    compare: Mapping[str, Sequence[object]] | None = None,
    spread: float = 0.5,
    respondents: Sequence[int] | None = None,
    simulations: int = 100,
    target: float = 0.8,
    confidence: float = 0.95,
    priors: Priors = "ranked",
    seed: int = 0,
    executor: Executor | None = None,
    **terms: Any,
) -> Job[Power]:
    """`simulate_power` step by step. Every record has a result, from the simulations so far."""
    check_amount("difference", difference, most=5)
    check_amount("spread", spread, most=5)
    check_amount("target", target, least=0.5, most=0.999)
    check_count("simulations", simulations, least=10, most=100_000)
    check_count("seed", seed, least=0)
    check_confidence(confidence)
    check_executor(executor)
    quality = judge_design(design, priors=priors, **terms)
    if not np.isfinite(quality.d_error):
        raise ConjointError(f"No number of respondents is enough. {quality.faults[-1]} Change the design.")
    study, model = design.study, quality.model
    if compare is not None and not (isinstance(compare, Mapping) and compare):
        raise ConjointError('compare names two levels of an attribute, as in {"Brand": ["A", "B"]}.')
    worths: dict[str, Any] = {**dict(zip(study.names, model.worths, strict=True)), NONE: model.none_utility}
    truths, pairs, contrasts = (worths, dict(worths)), [], []
    for name in compare or [attribute.name for attribute in study.declared]:
        a = study.position(name)
        effect = model.coding.effects[a]
        first, second = _pair(quality, a, compare[name] if compare else None)
        row = np.zeros(model.coding.n_parameters)
        row[model.coding.terms[a].columns] = effect.table[first] - effect.table[second]
        # The smallest change to the part-worths, within the model, that gives the pair its difference.
        table, worth = effect.table - effect.table.mean(axis=0), model.worths[a]
        projection = table @ np.linalg.pinv(table)
        worth, along = projection @ worth, projection[first] - projection[second]
        for truth, gap in zip(truths, (difference, -difference), strict=True):
            truth[study.names[a]] = worth + along * (gap - worth[first] + worth[second]) / (along @ along)
        pairs.append((study.names[a], effect.attribute.levels[first], effect.attribute.levels[second]))
        contrasts.append(row)

    sizes = _sizes(quality, np.array(contrasts), difference, respondents)
    fielded = Design(study, design.estimation_levels)
    trial = _Trial(
        fielded,
        model.coding,
        truths,
        spread,
        np.array(contrasts),
        model.coefficients,
        quality.information,
        seed,
    )
    z = np.zeros((simulations, len(sizes), len(pairs)))
    done = 0
    for wave in in_waves(partial(trial.z, sizes.tolist()), range(simulations), executor):
        z[done : done + len(wave)] = wave
        done += len(wave)
        settings = (difference, spread, confidence, target, seed, done < simulations)
        yield Progress(
            "Simulating studies", done, simulations, partial(Power, tuple(pairs), sizes, z[:done], *settings)
        )


def _pair(quality: DesignQuality, a: int, named: Sequence[object] | None) -> tuple[int, int]:
    """The two levels to compare, with the one that the priors prefer first."""
    effect, worth = quality.model.coding.effects[a], quality.model.worths[a]
    attribute = effect.attribute
    if named is not None:
        levels = (
            []
            if isinstance(named, str) or not isinstance(named, Sequence)
            else list(map(attribute.index, named))
        )
        if len(levels) != 2 or levels[0] == levels[1]:
            raise ConjointError(f"compare needs two different levels of {attribute.name}, not {named!r}.")
    elif effect.form == "levels":
        rows = quality.model.coding.level_rows(a)
        rank = np.unique(worth.round(9), return_inverse=True)[1]
        variances = quality.variances(rows[:, None] - rows) * (np.abs(rank[:, None] - rank) <= 1)
        levels = list(divmod(int(np.round(variances / variances.max(), 9).argmax()), len(rows)))
    else:
        levels = [int(np.argmin(attribute.values or ())), int(np.argmax(attribute.values or ()))]
    first, second = sorted(levels, key=lambda level: -worth[level])
    return first, second


def _sizes(quality: DesignQuality, contrasts: np.ndarray, difference: float, given: Any) -> np.ndarray:
    # Clustered errors need more respondents than parameters.
    least = max(20, quality.model.coding.n_parameters + 1)
    if given is not None:
        listed = list(np.atleast_1d(np.array(given, dtype=object))) or [None]
        for size in listed:
            check_count("respondents", size, least=least, most=20_000)
        return np.unique(np.array(listed, dtype=int))
    likely = 12 * quality.variances(contrasts).max() / max(difference, 0.01) ** 2
    usable = _USUAL_SIZES[least <= _USUAL_SIZES]
    last = np.clip(np.searchsorted(usable, 1.5 * likely), 4, len(usable) - 1)
    steps = 2 if last >= 8 else 1
    return usable[last::-steps][4::-1]
