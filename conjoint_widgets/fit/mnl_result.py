"""A fitted pooled logit: its table, covariances and measures of fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.answers import Answers
from ..core.confounding import Confounding
from ..core.errors import ConjointError, check_option
from ..core.estimate import Estimate
from ..core.table import Table, noted
from ..core.utilities import Utilities, known_utilities
from .base import Fit
from .contrasts import Contrasts, is_dummy, table_contrasts
from .inference import coefficient_table, information_criteria, normal_draws, wald_test
from .model import Model
from .scores import HIT_RATE_CAVEAT, observed_shares_log_likelihood, task_scores

_MOST_GROUPS = 100  # with more kinds of respondent than this, each respondent is a unit
_MOST_DRAWN = 20_000_000  # coefficients over all draws


@dataclass(frozen=True, eq=False, repr=False)
class LogitFit(Fit):
    """A pooled logit. Read it with `table`, `statistics` and `covariance`.

    parameters: the model's, with their `classical` and `robust` covariances and bootstrap `resamples`.
    basis: (parameter, direction) in which they were free to move.
    errors: the kind of error behind this fit's tests and intervals, and those of all figures made from it.
    confounded, undetermined: the directions that the design leaves open, and those with separation added.
    unsteady: the directions that some resample left open; `n_unsteady` counts such resamples.
    interrupted: whether the bootstrap has fewer resamples than were asked for.
    """

    answers: Answers
    model: Model
    dummy: bool
    base: tuple[tuple[str, Any], ...]
    parameters: np.ndarray
    basis: np.ndarray
    classical: np.ndarray
    robust: np.ndarray
    resamples: np.ndarray
    errors: str
    confounded: Confounding
    undetermined: Confounding
    unsteady: Confounding
    n_unsteady: int
    log_likelihood: float
    start_log_likelihood: float
    null_log_likelihood: float
    converged: bool
    seed: int
    interrupted: bool = False

    @property
    def n_parameters(self) -> int:
        """The parameters that were estimated: neither fixed nor confounded."""
        return self.basis.shape[1]

    @property
    def n_respondents(self) -> int:
        """Those with a weight above zero."""
        return int(np.count_nonzero(self.answers.respondents.weights))

    @property
    def separated(self) -> bool:
        """Whether some effect has no finite estimate."""
        return self.undetermined.directions.size > self.confounded.directions.size

    def table(
        self,
        *,
        errors: str | None = None,
        confidence: float = 0.95,
        expect: Mapping[str, Any] | None = None,
        coding: str | None = None,
        base: Mapping[str, Any] | None = None,
    ) -> Table:
        """A row per term: attribute, level, estimate, se (classical), se_robust, t, p, low, high, status.

        errors: "robust", "classical" or "bootstrap", for t, p and the interval. A bootstrap interval is
            the middle of the resampled estimates.
        expect: signs predicted before seeing the data, as in {"Price": "negative"}, for p_one_sided.
        coding, base: show the same fit in another coding.
        status is "base", "fixed", "confounded" or "separated" where a row is not an ordinary estimate.
        """
        errors = self._checked(errors)
        contrasts = self.contrasts(coding, base)
        status = self.status(contrasts)
        options: dict[str, Any] = {"errors": errors, "confidence": confidence, "expect": expect}
        frame = coefficient_table(contrasts, self.parameters, self._covariances, status, **options)
        notes = list(self.notes)
        if "confounded" in status:
            notes.append("Fixing one of the confounded levels at a value identifies the rest.")
        if len(self.resamples):
            steady = (status == "") & self.unsteady.estimable(contrasts.rows)
            frame.loc[~steady, "se_bootstrap"] = np.nan
            if errors == "bootstrap":
                resampled = Estimate(frame["estimate"].to_numpy(), self.resamples @ contrasts.rows.T)
                frame["low"], frame["high"] = resampled.interval(confidence)
                frame.loc[~steady, "t":"high"] = np.nan
            notes += self._bootstrap_notes
        return noted(frame, notes)

    def covariance(self, errors: str | None = None) -> Table:
        """The covariance of the table's rows. It is NaN for those that are not estimated."""
        errors, contrasts = self._checked(errors), self.contrasts()
        fine = self.undetermined.estimable(contrasts.rows)
        if errors == "bootstrap":
            fine &= self.unsteady.estimable(contrasts.rows)
        rows = np.where(fine[:, None], contrasts.rows, np.nan)
        keys = pd.MultiIndex.from_tuples(contrasts.keys, names=["attribute", "level"])
        return noted(pd.DataFrame(rows @ self._covariances[errors] @ rows.T, keys, keys), self.notes)

    def attribute_tests(self, errors: str | None = None) -> Table:
        """Does each attribute or interaction matter at all? A joint test of its levels: wald, df and p."""
        table, covariance = self.table(), self.covariance(errors).to_numpy()
        clusters = None if self._checked(errors) == "classical" else self.n_respondents
        tested = table[(table["status"] == "") & (np.diag(covariance) > 0)]
        tests = {
            name: wald_test(rows["estimate"].to_numpy(), covariance[rows.index][:, rows.index], clusters)
            for name, rows in tested.groupby("attribute", sort=False)
        }
        frame = pd.DataFrame(
            list(tests.values()), pd.Index(list(tests), name="attribute"), ["wald", "df", "p"]
        )
        return noted(frame, self.notes)

    def statistics(self) -> Table:
        """How well does it fit? A `value` for each measure, from log-likelihoods to the hit rate."""
        value, null, size = self.log_likelihood, self.null_log_likelihood, self.n_parameters
        shares = observed_shares_log_likelihood(self.answers)
        people, tasks = self.n_respondents, len(self.answers.chosen)
        criteria = information_criteria(value, size, people)
        # Separation leaves the fitted tasks' own probabilities well defined.
        limit = replace(self.utilities, confounding=Confounding.absent(self.model.coding.n_parameters))
        weights = self.answers.respondents.weights[self.answers.task_respondent]
        scores = task_scores(Fit(limit).predict(self.answers), self.answers.row_task)
        measures = {
            "respondents": people,
            "tasks": tasks,
            "parameters": size,
            "log_likelihood_start": self.start_log_likelihood,
            "log_likelihood_equal_shares": null,
            "log_likelihood_observed_shares": shares,
            "log_likelihood": value,
            "rho_squared": 1 - value / null,
            "rho_squared_adjusted": 1 - (value - size) / null,
            "rho_squared_observed_shares": 1 - value / min(shares, -1e-9),
            "aic": criteria["aic"],
            "bic": criteria["bic"],
            "bic_tasks": information_criteria(value, size, tasks)["bic"],
            "average_probability": np.average(scores["probability"], weights=weights),
            "hit_rate": np.average(scores["hit"], weights=weights),
        }
        frame = pd.DataFrame({"value": pd.Series(measures, dtype=float)}).rename_axis("measure")
        return noted(frame, (*self.notes, HIT_RATE_CAVEAT))

    def with_errors(self, errors: str) -> LogitFit:
        """The same fit, with this kind of error behind its tests and every interval made from it."""
        errors, old = self._checked(errors), self.utilities
        spread = self.resamples if errors == "bootstrap" else self._covariances[errors]
        caveats = tuple(note for note in old.caveats if note not in self._bootstrap_notes)
        caveats += self._bootstrap_notes if errors == "bootstrap" else ()
        shared = (self.answers, self.model, self.parameters, spread, old.confounding, caveats, self.seed)
        return replace(
            self, errors=errors, utilities=logit_utilities(*shared, resampled=errors == "bootstrap")
        )

    def predict(self, answers: Answers) -> Table:
        """How likely is each alternative? Interactions with traits use each respondent's own traits."""
        if not self.model.traits or not isinstance(answers, Answers):
            return super().predict(answers)
        own = self.model.coefficients(self.parameters, self.model.factor_values(answers.respondents))
        people = known_utilities(self.model.coding, own, answers.respondents)
        old = self.utilities
        return Fit(replace(people, confounding=old.confounding, caveats=old.caveats)).predict(answers)

    def contrasts(self, coding: str | None = None, base: Mapping[str, Any] | None = None) -> Contrasts:
        """The table's rows as combinations of `parameters`."""
        dummy = self.dummy if coding is None and not base else is_dummy(coding, base)
        return table_contrasts(
            self.model, dummy, dict(self.base) | dict(base or {}), self.utilities.confounding
        )

    def status(self, contrasts: Contrasts) -> np.ndarray:
        """Why each row is not an ordinary estimate, or "" if it is one."""
        rows = contrasts.rows
        reasons = {
            "base": ~rows.any(axis=1),
            "confounded": ~self.confounded.estimable(rows),
            "separated": ~self.undetermined.estimable(rows),
            "fixed": np.abs(rows @ self.basis).sum(axis=1)
            <= 1e-9 * np.abs(rows) @ np.abs(self.basis).sum(axis=1),
        }
        return np.select(list(reasons.values()), list(reasons), "")

    def steady(self, rows: np.ndarray) -> np.ndarray:
        """Which combinations (row, column of the coding) had a finite estimate in every resample."""
        columns, factors = self.model.columns, self.model.factors
        return np.all(
            [self.unsteady.estimable(rows[:, columns] * (factors == f)) for f in set(factors)], axis=0
        )

    @property
    def _covariances(self) -> dict[str, np.ndarray]:
        found = {"classical": self.classical, "robust": self.robust}
        if len(self.resamples):
            found["bootstrap"] = np.atleast_2d(np.cov(self.resamples.T))
        return found

    @property
    def _bootstrap_notes(self) -> tuple[str, ...]:
        note = (
            f"In {self.n_unsteady:,} of {len(self.resamples):,} resamples some effect had no finite estimate,"
            " because it rests on very few respondents. It has no bootstrap error."
        )
        return (note,) if self.n_unsteady else ()

    def _checked(self, errors: str | None) -> str:
        errors = self.errors if errors is None else errors
        check_option("errors", errors, ("robust", "classical", "bootstrap"))
        if errors == "bootstrap" and not len(self.resamples):
            raise ConjointError("This fit has no bootstrap. Fit it with fit_mnl(answers, bootstrap=1000).")
        if errors == "robust" and np.isnan(self.robust).any():
            raise ConjointError('Robust errors need more than one respondent. Use errors="classical".')
        return errors

    def __repr__(self) -> str:
        head = (
            f"Pooled logit: {self.n_respondents:,} respondents, {self.n_parameters} parameters,"
            f" log-likelihood {self.log_likelihood:,.3f}, {self.errors} errors"
        )
        return f"{head}\n{self.table()!r}"


def logit_utilities(
    answers: Answers,
    model: Model,
    parameters: np.ndarray,
    spread: np.ndarray,
    confounding: Confounding,
    caveats: tuple[str, ...],
    seed: int,
    *,
    resampled: bool = False,
) -> Utilities:
    """One unit for the sample, or with traits one for each kind of respondent.

    spread: the parameters' covariance or, if `resampled`, their bootstrap estimates.
    """
    people = answers.respondents
    draws = spread if resampled else normal_draws(parameters, spread, seed)
    membership: np.ndarray | None = np.ones((len(people), 1))
    values, units, weight_draws = np.ones((1, 1)), pd.Index(["All"], name="sample"), np.ones((len(draws), 1))
    if model.traits:
        each = model.factor_values(people)
        values, first, kind = np.unique(each, axis=0, return_index=True, return_inverse=True)
        if len(values) <= _MOST_GROUPS:
            traits = people.traits.iloc[first][[trait.attribute.name for trait in model.traits]]
            labels = [
                ", ".join(f"{name} {value}" for name, value in row.items())
                for row in traits.to_dict("records")
            ]
            membership, units = np.eye(len(values))[kind], pd.Index(labels, name="group")
        else:
            values, kind = each, np.arange(len(people))
            membership, units = None, pd.Index(people.ids, name="respondent")
        draws = draws[: max(200, _MOST_DRAWN // (len(values) * model.coding.n_parameters))]
        # Kish's effective size of each unit sets how much its share varies between samples.
        sizes = np.bincount(kind, people.weights) ** 2 / np.maximum(
            np.bincount(kind, people.weights**2), 1e-300
        )
        sizes = np.maximum(sizes, 1)
        weight_draws = np.random.default_rng([seed, 2]).gamma(sizes, 1 / sizes, (len(draws), len(values)))
    return Utilities(
        coding=model.coding,
        coefficients=model.coefficients(parameters, values),
        units=units,
        draws=model.coefficients(draws, values),
        weight_draws=weight_draws,
        posterior=False,
        respondents=people,
        membership=membership,
        confounding=confounding,
        caveats=caveats,
    )
