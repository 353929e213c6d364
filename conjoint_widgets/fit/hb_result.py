"""A hierarchical Bayes fit: its utilities, its fit to the answers, and whether it converged."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..algorithms.convergence import r_hat_and_ess
from ..algorithms.hierarchy import SAMPLING
from ..algorithms.metropolis import THIN
from ..algorithms.threads import in_parallel
from ..core.errors import ConjointError, listing
from ..core.estimate import Estimate
from ..core.study import NONE
from ..core.table import Table, noted
from ..core.utilities import Utilities
from .base import Fit
from .hb_chain import Chain
from .hb_model import Setup

MOST_R_HAT = 1.01
LEAST_ESS = 400
_QUANTITIES = ("mean", "sd")


@dataclass(frozen=True, eq=False)
class RandomWalk:
    """How the source method's sampler went, with an entry for each chain.

    f, acceptance: the scale factor after the adaptive stage, and the share of proposals accepted since.
    geweke: (chain, 10) z-scores of the likelihood ratio index in the last round of equilibration.
    moving_average_sd: of that index, in the same round.
    equilibrated: at least five scores within 2.6, and that sd below 0.025.
    """

    f: np.ndarray
    acceptance: np.ndarray
    geweke: np.ndarray
    moving_average_sd: np.ndarray
    equilibrated: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class HierarchicalFit(Fit):
    """The result of `fit_hb`.

    population: (chain, draw, mean or sd, level), in the order of the columns of `part_worths`.
    r_hat, ess: (mean or sd, level).
    covariance: of the levels' part-worths between people.
    rlh: each respondent's root likelihood, averaged over draws.
    log_likelihood, percent_certainty: averaged over draws. The second is 0 at chance and 1 at a perfect fit.
    likelihood_ratio_index: (chain, iteration) that fraction as the chains ran, warm-up included.
    iterations: of each chain, after its warm-up.
    constraints: for each constrained attribute, its labels from least to most preferred.
    covariates, covariate_draws: each effect's (trait, value), and its draws (draw, effect, level).
    """

    prior: str
    method: str
    seed: int
    converged: bool
    interrupted: bool
    iterations: int
    population: np.ndarray
    r_hat: np.ndarray
    ess: np.ndarray
    covariance: pd.DataFrame
    rlh: pd.Series
    log_likelihood: float
    percent_certainty: float
    likelihood_ratio_index: np.ndarray
    random_walk: RandomWalk | None
    constraints: dict[str, list[str]]
    covariates: tuple[tuple[str, str], ...]
    covariate_draws: np.ndarray

    @property
    def chains(self) -> int:
        return len(self.population)

    def trace(self) -> Table:
        """Every draw of the population: chain, draw, attribute, level, mean, sd."""
        chains, draws, _, levels = self.population.shape
        chain, draw = np.indices((chains, draws)).reshape(2, -1).repeat(levels, axis=1) + 1
        values = {name: self.population[:, :, i].ravel().astype(float) for i, name in enumerate(_QUANTITIES)}
        return noted(
            pd.DataFrame({"chain": chain, "draw": draw, **self._levels(chains * draws), **values}), self.notes
        )

    def diagnostics(self, *, confidence: float = 0.95) -> Table:
        """Population means and sds: attribute, level, quantity, estimate, low, high, r_hat, ess."""
        draws = self.population.reshape(-1, *self.r_hat.shape).astype(float)
        columns = {
            **self._levels(2),
            "quantity": np.repeat(_QUANTITIES, self.r_hat.shape[1]),
            **Estimate(draws.mean(axis=0), draws).columns("estimate", confidence),
            "r_hat": self.r_hat.ravel(),
            "ess": self.ess.ravel(),
        }
        return noted(pd.DataFrame(columns), self.notes)

    def covariate_effects(self, *, confidence: float = 0.95) -> Table:
        """How do traits shift part-worths? trait, value, attribute, level, effect, low, high."""
        if not self.covariates:
            raise ConjointError('This fit has no covariates. Name traits, as in fit_hb(covariates=["Age"]).')
        draws = self.covariate_draws.astype(float)
        trait, value = np.repeat(self.covariates, draws.shape[2], axis=0).T
        effects = Estimate(draws.mean(axis=0), draws).columns("effect", confidence)
        columns = {"trait": trait, "value": value, **self._levels(len(self.covariates)), **effects}
        return noted(pd.DataFrame(columns), self.notes)

    def _levels(self, times: int) -> dict[str, np.ndarray]:
        keys = self.covariance.index
        return {
            name: np.tile(keys.get_level_values(name).to_numpy(), times) for name in ("attribute", "level")
        }

    def __repr__(self) -> str:
        verdict = Verdict(self.r_hat, self.ess)
        summary = (
            f"Hierarchical Bayes: {len(self.rlh):,} respondents, {self.prior} prior, seed {self.seed}\n"
            f"{'Converged' if self.converged else 'NOT CONVERGED'}: {verdict.figures}\n"
            f"Percent certainty {self.percent_certainty:.1%}, mean RLH {self.rlh.mean():.3f}"
        )
        return "\n".join([summary, *(f"- {note}" for note in self.notes)])


class Verdict(NamedTuple):
    """R-hat and effective sample size for (mean or sd, level). Levels that are not estimated hold NaN."""

    r_hat: np.ndarray
    ess: np.ndarray

    @property
    def worst_r_hat(self) -> float:
        return float(np.fmax.reduce(self.r_hat, axis=None))

    @property
    def least_ess(self) -> float:
        return float(np.fmin.reduce(self.ess, axis=None))

    @property
    def converged(self) -> bool:
        return self.worst_r_hat <= MOST_R_HAT and self.least_ess >= LEAST_ESS

    @property
    def figures(self) -> str:
        if np.isnan(self.least_ess):
            return "too few draws to judge"
        return f"R-hat up to {self.worst_r_hat:.3f}, effective sample size down to {self.least_ess:,.0f}"


def judge(chains: list[Chain]) -> Verdict:
    population = _aligned([chain.population.values for chain in chains])
    return Verdict(*np.stack(in_parallel(r_hat_and_ess, np.moveaxis(population, 2, 0)), axis=1))


def assemble(
    setup: Setup,
    chains: list[Chain],
    kept: int,
    verdict: Verdict | None,
    *,
    prior: str,
    method: str,
    seed: int,
    interrupted: bool,
) -> HierarchicalFit:
    """The fit as the chains stand, with `kept` draws of each respondent."""
    problem, seats, rows = setup.problem, setup.model.choices.seats, setup.level_rows
    verdict = verdict or judge(chains)
    sampling = all(chain.stage == SAMPLING for chain in chains)
    converged = sampling and verdict.converged
    count = sum(chain.draws for chain in chains)
    means: dict[str, Any] = {
        name: sum(chain.sums[name] for chain in chains) / count for name in chains[0].sums
    }

    stored = [draw for chain in chains for draw in chain.individuals]
    picks = np.linspace(0, len(stored) - 1, min(kept, len(stored))).round().astype(int)
    draws = np.empty((len(picks), len(seats), rows.shape[1]), dtype=np.float32)
    for draw, pick in zip(draws, picks, strict=True):
        draw[:] = stored[pick].T[seats]
    people = pd.Index(problem.answers.respondents.ids, name="respondent")
    utilities = Utilities(
        coding=problem.coding,
        coefficients=means["coefficients"].T[seats],
        units=people,
        draws=draws,
        weight_draws=np.random.default_rng([seed, 1]).exponential(size=draws.shape[:2]),
        posterior=True,
        respondents=problem.answers.respondents,
        membership=None,
        confounding=problem.confounding,
        caveats=(() if converged else (_not_converged(verdict, method, sampling, interrupted),))
        + _never_chosen(setup),
    )
    levels = pd.MultiIndex.from_tuples(setup.levels, names=["attribute", "level"])
    population = _aligned([chain.population.values for chain in chains])
    effects = np.concatenate([chain.effects.values[:: 1 + chain.draws // 2000] for chain in chains])
    iterations = population.shape[1] * (THIN if method == "metropolis" else 1)
    return HierarchicalFit(
        utilities=utilities,
        prior=prior,
        method=method,
        seed=seed,
        converged=converged,
        interrupted=interrupted,
        iterations=iterations,
        population=population,
        r_hat=verdict.r_hat,
        ess=verdict.ess,
        covariance=noted(pd.DataFrame(rows @ means["covariance"] @ rows.T, levels, levels), utilities.notes),
        rlh=pd.Series(means["rlh"], index=people, name="rlh"),
        log_likelihood=float(means["log_likelihood"]),
        percent_certainty=float(1 - means["log_likelihood"] / problem.null_log_likelihoods.sum()),
        likelihood_ratio_index=_aligned([chain.logs["likelihood_ratio_index"].values for chain in chains]),
        random_walk=_random_walk(chains, iterations) if sampling and method == "metropolis" else None,
        constraints=setup.orders,
        covariates=setup.covariates.effects,
        covariate_draws=(rows @ effects).swapaxes(1, 2).astype(np.float32),
    )


def _aligned(series: list[np.ndarray]) -> np.ndarray:
    """(chain, ...) with each chain cut to the latest entries that all have."""
    length = min(map(len, series))
    return np.stack([values[-length:] for values in series])


def _random_walk(chains: list[Chain], iterations: int) -> RandomWalk:
    return RandomWalk(
        f=np.array([float(chain.logs["f"].values[-1]) for chain in chains]),
        acceptance=np.array(
            [chain.logs["acceptance"].values[-iterations:].mean(dtype=float) for chain in chains]
        ),
        **{name: np.array([chain.figures[name] for chain in chains]) for name in chains[0].figures},
    )


def _not_converged(verdict: Verdict, method: str, sampling: bool, interrupted: bool) -> str:
    state = (
        f"{verdict.figures}; at most {MOST_R_HAT} and at least {LEAST_ESS} are needed"
        if sampling
        else "it was still warming up"
    )
    other_way = 'use method "hmc"' if method == "metropolis" else "fit fewer parameters"
    remedy = "Let it run to the end." if interrupted else f"Allow more draws, or {other_way}."
    return f"This fit has not converged ({state}), so its figures may be wrong. {remedy}"


def _never_chosen(setup: Setup) -> tuple[str, ...]:
    answers, coding = setup.problem.answers, setup.problem.coding
    picked = np.append(answers.chosen, answers.forced[answers.forced >= 0])
    unwanted = [NONE] if answers.is_none.any() and not answers.is_none[picked].any() else []
    for effect, column in zip(coding.effects, answers.levels.T, strict=True):
        if effect.form == "levels":
            size = len(effect.attribute.levels) + 1  # counting from NOT_SHOWN
            shown, won = (np.bincount(rows + 1, minlength=size)[1:] > 0 for rows in (column, column[picked]))
            if (shown & ~won).any():
                unwanted.append(
                    f"{effect.attribute.name} {listing(np.array(effect.shown_levels)[shown & ~won])}"
                )
    if not unwanted:
        return ()
    return (
        f"Nobody chose {' or '.join(unwanted)}. The answers show that it is unwanted but not by how much, so"
        " its part-worth, and any importance that rests on it, come largely from the prior.",
    )
