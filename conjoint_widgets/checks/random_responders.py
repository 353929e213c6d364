"""The RLH that random responders would reach in this study, and how many good ones fall below it."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy.special import softmax

from ..algorithms.choices import Choices
from ..algorithms.lanes import LANES
from ..algorithms.logit import log_likelihoods, workspace
from ..algorithms.threads import in_parallel, serial_blas
from ..core.answers import Answers
from ..core.coding import Coding
from ..core.progress import Progress
from ..core.utilities import Utilities
from ..fit.problem import pack_answers

_SIMULATED = 1000  # of each kind, shared among the bands of task counts
_LEAST_IN_BAND = 150
_WARM_UP, _STEPS, _BATCH = 300, 1200, 50
_PIECE_CELLS, _MOST_PIECES = 1_000_000, 8  # cells of the model matrix


@dataclass(frozen=True, eq=False)
class Yardstick:
    """cutoffs: one for each respondent. random: the RLH of random stand-ins, in the sample's mix.

    loss: the share of good respondents expected below their cutoffs.
    random_share: the share of the sample estimated to answer at random.
    """

    cutoffs: np.ndarray
    random: np.ndarray
    loss: float
    random_share: float


def repeated(answers: Answers, who: np.ndarray) -> Answers:
    """The tasks of these respondents, who may occur several times."""
    first = np.searchsorted(answers.task_respondent, np.arange(answers.n_respondents + 1))
    tasks = _ranges(first[who], np.diff(first)[who])
    sizes = answers.task_sizes[tasks]
    starts = np.append(0, np.cumsum(sizes))
    rows, moved = _ranges(answers.task_starts[tasks], sizes), starts[:-1] - answers.task_starts[tasks]
    return replace(
        answers,
        respondents=answers.respondents.take(who),
        task_respondent=np.repeat(np.arange(len(who)), np.diff(first)[who]),
        task_labels=answers.task_labels[tasks],
        task_starts=starts,
        chosen=answers.chosen[tasks] + moved,
        forced=np.where(answers.forced[tasks] >= 0, answers.forced[tasks] + moved, -1),
        holdout=answers.holdout[tasks],
        context=answers.context.iloc[tasks],
        levels=answers.levels[rows],
        is_none=answers.is_none[rows],
        alternative_labels=answers.alternative_labels[rows],
    )


def _ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


def packed(answers: Answers, coding: Coding) -> Choices:
    return pack_answers(answers, coding.blocks(answers.levels, answers.is_none))


def yardstick(
    answers: Answers, utilities: Utilities, rlh: np.ndarray, percentile: float, rng: np.random.Generator
) -> Generator[Progress, None, Yardstick]:
    """Let random and good stand-ins answer the respondents' own tasks, and score them as the fit would."""
    # Few tasks are easy to fit, so people are compared with stand-ins who had about as many.
    band = np.unique(np.round(2 * np.log2(np.bincount(answers.task_respondent))), return_inverse=True)[1]
    sizes = np.bincount(band)
    wanted = np.maximum(_LEAST_IN_BAND, _SIMULATED * sizes // sizes.sum())
    who = np.concatenate(
        [np.resize(rng.permutation(np.flatnonzero(band == b)), n) for b, n in enumerate(wanted)]
    )
    coding, population = utilities.coding, _population(utilities.draws)
    stands_for = (sizes / wanted)[band[who]] / sizes.sum()
    parts = _parts(len(who), len(answers.levels) / answers.n_respondents * coding.n_parameters)
    streams = [rng, *rng.spawn(len(parts) - 1)]
    pieces = [
        (part, repeated(answers, who[part]), stream) for part, stream in zip(parts, streams, strict=True)
    ]

    def scored(tastes: np.ndarray) -> Generator[Progress, None, np.ndarray]:
        chains = [
            _posterior_rlh(_answered(tasks, coding, tastes[part], stream), coding, population, stream)
            for part, tasks, stream in pieces
        ]
        for done in range(0, _STEPS, _BATCH):
            yield Progress("Scoring simulated respondents", done, _STEPS)
            found = in_parallel(next, chains)
        return np.concatenate(found)

    random = yield from scored(np.zeros((len(who), coding.n_parameters)))
    cutoffs = np.array([np.quantile(random[band[who] == b], percentile) for b in range(len(sizes))])[band]
    edges = np.sort([1, *np.quantile(random / cutoffs[who], [0.2, 0.45, 0.7, 0.995])])
    tastes = utilities.draws[rng.integers(len(utilities.draws), size=len(who)), who]
    # Random responders in the sample blur everyone's tastes, which overstates the loss. So where there
    # seem to be some, the good stand-ins are drawn again with that blur taken out.
    for rounds_left in (2, 1, 0):
        good = yield from scored(tastes)
        ratios = (rlh / cutoffs, random / cutoffs[who], good / cutoffs[who])
        attentive = _chance_attentive([np.digitize(ratio, edges) for ratio in ratios], who, stands_for)
        if attentive.mean() > 0.99 or not rounds_left:
            break
        tastes = _attentive_tastes(utilities, attentive, who, rng)
    weights = stands_for * attentive[who] / (stands_for @ attentive[who])
    mixed = random[rng.choice(len(who), 4 * _SIMULATED, p=stands_for)]
    return Yardstick(cutoffs, mixed, float(weights @ (good < cutoffs[who])), float(1 - attentive.mean()))


def _parts(people: int, cells_each: float) -> list[slice]:
    """The stand-ins in pieces for the cores, of whole blocks and with enough work to be worth a thread."""
    count = min(_MOST_PIECES, ceil(people * cells_each / _PIECE_CELLS))
    size = ceil(people / count / LANES) * LANES
    return [slice(first, first + size) for first in range(0, people, size)]


def _chance_attentive(graded: list[np.ndarray], who: np.ndarray, stands_for: np.ndarray) -> np.ndarray:
    """Each respondent's chance of not being a random responder, by EM on grades of RLH."""
    real, random, good = graded
    attentive, grades = np.full(len(real), 0.9), max(real.max(), random.max(), good.max()) + 1
    if_random = np.bincount(random, stands_for, grades)[real]
    for _ in range(200):
        weights = stands_for * attentive[who] + 1e-12
        if_good = attentive.mean() * np.bincount(good, weights / weights.sum(), grades)[real] + 1e-12
        attentive = if_good / (if_good + (1 - attentive.mean()) * if_random)
    return attentive


@serial_blas()
def _attentive_tastes(
    utilities: Utilities, attentive: np.ndarray, who: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A draw for each of `who`, reweighted from the fitted population to that of attentive people."""
    people, index = np.unique(who, return_inverse=True)
    draws = utilities.draws[:: 1 + len(utilities.draws) // 250, people]
    mean, root = _population(draws)
    z = ((draws - mean) @ np.linalg.pinv(root)).reshape(-1, len(root))
    ratios = np.full(draws.shape[:2], 1 / len(draws))
    for _ in range(10):
        weights = (ratios * attentive[people]).ravel() / attentive[people].sum()
        centred = z - weights @ z
        precision = np.linalg.inv(centred.T @ (centred * weights[:, None]) + 1e-6 * np.eye(len(root)))
        logs = 0.5 * (z**2 - centred @ precision * centred).sum(axis=1).reshape(ratios.shape)
        ratios = softmax(logs, axis=0)
    picks = (np.log(ratios[:, index] + 1e-300) + rng.gumbel(size=(len(draws), len(who)))).argmax(axis=0)
    return draws[picks, index]


@serial_blas()
def _population(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of everyone's draws, and a root (direction, parameter) of their covariance."""
    everyone = draws[:: 1 + draws[..., 0].size // 200_000].reshape(-1, draws.shape[2]).astype(float)
    scales = np.maximum(everyone.std(axis=0), 1e-100)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(everyone / scales, rowvar=False)))
    varying = variances > 1e-9  # levels that cannot be told apart leave directions with no spread
    return everyone.mean(axis=0), (scales[:, None] * axes[:, varying] * np.sqrt(variances[varying])).T


def _answered(answers: Answers, coding: Coding, tastes: np.ndarray, rng: np.random.Generator) -> Answers:
    """The same tasks, answered by the logit rule. Tastes of zero give random answers."""
    person, utility = answers.task_respondent[answers.row_task], rng.gumbel(size=len(answers.levels))
    for term, block in zip(coding.terms, coding.blocks(answers.levels, answers.is_none), strict=True):
        utility += (block * tastes[person, term.columns]).sum(axis=1)

    def best(values: np.ndarray) -> np.ndarray:
        return np.lexsort([-values, answers.row_task])[answers.task_starts[:-1]]

    chosen, forced = best(utility), np.full(len(answers.chosen), -1)
    if answers.study.none == "dual":
        # Someone who clicks at random says no half of the time, however many products there are.
        clicking = (tastes == 0).all(axis=1).take(person) & answers.is_none
        chosen = best(np.where(clicking, rng.choice([-np.inf, np.inf], len(utility)), utility))
        forced = np.where(answers.is_none[chosen], best(np.where(answers.is_none, -np.inf, utility)), -1)
    return replace(answers, chosen=chosen, forced=forced)


def _posterior_rlh(
    answers: Answers, coding: Coding, population: tuple[np.ndarray, np.ndarray], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """The RLH, averaged over draws, that these people would get as members of the fitted `population`.

    Yields after each batch of steps. Only the last value is complete.

    The population is held fixed, so each person has a chain of their own, with the preconditioned
    Crank-Nicolson steps of Cotter, Roberts, Stuart and White (2013).
    """
    (mean, root), choices, count = population, packed(answers, coding), answers.n_respondents
    # The chains are kept as the likelihood reads them: (direction, seat).
    order = np.argsort(choices.seats)
    beta, values, work = (
        choices.seated(np.zeros((len(mean), count))),
        np.empty(choices.n_seats),
        workspace(choices),
    )

    def fit_at(position: np.ndarray) -> np.ndarray:
        np.add(root.T @ position, mean[:, None], out=beta[:, :count])
        log_likelihoods(choices, beta, values, beta[:0], work)
        return values[:count].copy()

    position, step = np.zeros((len(root), count)), np.full(count, 0.3)
    fit, total, tasks = fit_at(position), np.zeros(count), np.bincount(answers.task_respondent)[order]
    for iteration in range(_STEPS):
        proposal = np.sqrt(1 - step**2) * position
        proposal += step * rng.standard_normal((count, len(root)), np.float32)[order].T
        proposed_fit = fit_at(proposal)
        accepted = proposed_fit - fit > -rng.exponential(size=count)[order]
        position, fit = np.where(accepted, proposal, position), np.where(accepted, proposed_fit, fit)
        if iteration < _WARM_UP:
            step = np.minimum(step * np.exp(0.1 * (accepted - 0.3)), 1)
        else:
            total += np.exp(fit / tasks)
        if (iteration + 1) % _BATCH == 0:
            yield total[choices.seats] / (_STEPS - _WARM_UP)
