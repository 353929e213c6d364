"""Hierarchical Bayes: part-worths for every respondent."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from ..algorithms.hierarchy import SAMPLING
from ..algorithms.hmc_chain import hmc_chain
from ..algorithms.metropolis import metropolis_chain
from ..algorithms.threads import cores, in_parallel, serial_blas
from ..core.answers import Answers
from ..core.coding import Coding
from ..core.errors import ConjointWarning, check_count, check_option
from ..core.orders import Constraints
from ..core.progress import Job, Progress, run
from .hb_chain import Chain
from .hb_model import Prior, Setup, pooled_estimate, scattered_start, set_up, zero_start
from .hb_result import LEAST_ESS, HierarchicalFit, Verdict, assemble, judge
from .problem import fitted_tasks, prepare

Method = Literal["hmc", "metropolis"]

# Draws of one chain: before the first check of convergence, and at the most.
_LENGTHS = {"hmc": (300, 10_000), "metropolis": (2000, 100_000)}
_KEPT = (100, 400)  # draws kept of each respondent, as many as fit in:
_KEPT_BYTES = 100_000_000


def fit_hb(answers: Answers, *, progress: bool | None = None, **options: Any) -> HierarchicalFit:
    """What does each respondent prefer? Takes the keywords of `hb_job`.

    Runs until R-hat is at most 1.01 and the effective sample size at least 400 for every level's population
    mean and sd, or until a cap. An interrupt returns the draws so far. Check `converged`.
    """
    fit = run(hb_job(answers, **options), progress=progress)
    if not fit.converged:
        warnings.warn(fit.notes[0], ConjointWarning, stacklevel=2)
    return fit


def hb_job(
    answers: Answers,
    *,
    prior: Prior = "learned",
    method: Method = "hmc",
    covariates: Sequence[str] = (),
    constraints: Constraints = False,
    draws: int | None = None,
    max_draws: int | None = None,
    chains: int = 2,
    holdouts: bool = False,
    seed: int = 0,
    **terms: Any,
) -> Job[HierarchicalFit]:
    """`fit_hb`, step by step.

    prior: on the population covariance. "learned" takes each attribute's scale from the answers, "fixed" is
        the trade's usual form, and "paper" is the source method's.
    method: Hamiltonian steps, or the source method's random walk.
    covariates: traits that shift a respondent's expected part-worths.
    constraints: orders that every draw of every respondent obeys, as in {"Price": "decreasing"}.
    draws: take just this many from each chain, converged or not. max_draws: move the cap instead.
    holdouts: fit the hold-out tasks too.
    terms: linear, log, piecewise and interactions, as for `Coding.of`.

    A record's figures are "levels" and, with an array for each chain, "population" (draw, mean or sd, level),
    "likelihood_ratio_index", and for the random walk "f", "acceptance" and "geweke". From the first check
    on, "r_hat" and "ess" hold the worst of each.
    """
    check_option("method", method, get_args(Method))
    check_count("chains", chains, most=64)
    check_count("seed", seed, least=0)
    first, cap = _LENGTHS[method]
    for name, count in (("max_draws", max_draws), ("draws", draws)):
        if count is not None:
            check_count(name, count, least=10, most=1_000_000)
            cap = count
    goal = min(first, cap)
    fitted = fitted_tasks(answers, holdouts=holdouts)
    with serial_blas():
        setup = set_up(prepare(fitted, Coding.of(fitted.study, **terms)), prior, covariates, constraints)
        kept = int(np.clip(_KEPT_BYTES // (4 * setup.model.choices.n_seats * len(setup.model.basis)), *_KEPT))
        running = _start(setup, method, chains, seed, -(-kept // chains))
    result = partial(assemble, setup, running, kept, prior=prior, method=method, seed=seed)

    verdict, finished = None, False
    while not finished:
        # A chain that has begun sampling waits for the others, so that all have equally many draws.
        behind = [chain for chain in running if chain.stage != SAMPLING] or running
        in_parallel(lambda chain: chain.advance(cap), behind)
        slowest = min(running, key=lambda chain: chain.stage == SAMPLING)
        sampling = slowest.stage == SAMPLING
        if checked := sampling and slowest.draws >= goal:
            verdict = judge(running)
            finished = (verdict.converged and draws is None) or slowest.draws >= cap
            later = 2 * slowest.draws if draws else _next_check(slowest.draws, verdict)
            goal = slowest.draws if finished else min(cap, later)
        yield Progress(
            slowest.stage,
            *((slowest.draws, draws or goal) if sampling else (slowest.done, slowest.total)),
            result=partial(result, verdict if checked else None, interrupted=not finished),
            figures=_figures(setup, running, verdict),
        )


def _start(setup: Setup, method: Method, chains: int, seed: int, keep: int) -> list[Chain]:
    model, generators = setup.model, np.random.default_rng(seed).spawn(chains)
    if method == "metropolis":
        null = setup.problem.null_log_likelihoods.sum()
        samplers = [metropolis_chain(model, zero_start(model), null, rng) for rng in generators]
    else:
        centre, threads = pooled_estimate(setup), max(1, cores() // chains)
        samplers = [hmc_chain(model, scattered_start(model, centre, rng), rng, threads) for rng in generators]
    return [Chain(setup, sampler, keep) for sampler in samplers]


def _next_check(draws: int, verdict: Verdict) -> int:
    shortfall = 1.05 * LEAST_ESS / verdict.least_ess if verdict.least_ess > 0 else np.inf
    return int(draws * np.clip(shortfall, 1.15, 2))


def _figures(setup: Setup, chains: list[Chain], verdict: Verdict | None) -> dict[str, Any]:
    figures: dict[str, Any] = {name: [chain.logs[name].values for chain in chains] for name in chains[0].logs}
    figures |= {"levels": setup.levels, "population": [chain.population.values for chain in chains]}
    if all("geweke" in chain.figures for chain in chains):
        figures["geweke"] = [chain.figures["geweke"] for chain in chains]
    if verdict is not None:
        figures |= {"r_hat": verdict.worst_r_hat, "ess": verdict.least_ess}
    return figures
