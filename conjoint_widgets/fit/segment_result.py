"""A fitted latent class model: segments, their sizes, members and part-worths."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.confounding import Confounding
from ..core.errors import check_option
from ..core.table import Table, noted
from ..core.utilities import Utilities
from .base import Fit
from .contrasts import is_dummy, table_contrasts
from .inference import coefficient_table, standard_errors
from .model import Model


@dataclass(frozen=True, eq=False, repr=False)
class SegmentFit(Fit):
    """Segments, numbered from the largest. Read them with `sizes`, `table`, `membership` and `criteria`.

    log_likelihood: of the answers, without the prior.
    rule: what set the number of segments: "given", "elbow" or "lowest BIC".
    traces: each start's log-likelihood, step by step.
    classical, robust: covariances of each segment's coefficients in turn, and then of their log sizes.
    errors: the kind behind intervals. It is "classical" if respondents are too few to cluster by.
    undetermined: for each segment, the directions in which the answers give no finite estimate.
    """

    log_likelihood: float
    null_log_likelihood: float
    n_parameters: int
    comparison: pd.DataFrame
    rule: str
    traces: tuple[np.ndarray, ...]
    classical: np.ndarray
    robust: np.ndarray
    errors: str
    undetermined: tuple[Confounding, ...]
    converged: bool
    interrupted: bool
    penalty: float
    seed: int

    @property
    def n_segments(self) -> int:
        return len(self.utilities.units)

    @property
    def separated(self) -> bool:
        """Whether some segment has an effect that only the prior can keep finite."""
        return any(
            its.directions.size > self.utilities.confounding.directions.size for its in self.undetermined
        )

    def segment(self, number: int) -> Utilities:
        """One segment alone, for any summary or simulator."""
        return self.utilities.select_units([number])

    def criteria(self) -> Table:
        """A row for each number of segments that was tried: fit, criteria, entropy and agreeing starts.

        Lower is better for aic, bic, caic and icl, which is the white paper's complete-likelihood BIC.
        """
        notes = list(self.notes)
        if self.rule == "lowest BIC" and self.n_segments == self.comparison.index[-1]:
            notes.append(
                f"BIC was still falling at {self.n_segments} segments, the most that were tried. Preferences"
                " may vary gradually rather than in groups, so pick the number that is most useful."
            )
        return noted(self.comparison, notes)

    def sizes(self, *, confidence: float = 0.95) -> Table:
        """Each segment's share of the population, with se, low and high.

        respondents: those whose likeliest segment it is. certainty: their mean probability of belonging.
        """
        utilities, count = self.utilities, self.n_segments
        shares = utilities.evaluate(lambda _, weights: weights)
        slopes = np.diag(shares.value) - np.outer(shares.value, shares.value)
        membership = self._probabilities
        likeliest = membership.argmax(axis=1)
        members = np.bincount(likeliest, minlength=count)
        columns = {
            **shares.columns("share", confidence),
            "se": standard_errors(slopes, getattr(self, self.errors)[-count:, -count:]),
            "respondents": members,
            "certainty": np.bincount(likeliest, membership.max(axis=1), count)
            / np.where(members, members, np.nan),
        }
        return noted(pd.DataFrame(columns, index=utilities.units), self.notes)

    def membership(self) -> Table:
        """Each respondent's likeliest `segment`, then their probability of belonging to 1, 2 and so on."""
        people = pd.Index(self.utilities.respondents.ids, name="respondent")
        frame = pd.DataFrame(self._probabilities, index=people, columns=list(self.utilities.units))
        frame.insert(0, "segment", self._probabilities.argmax(axis=1) + 1)
        return noted(frame, self.notes)

    def table(
        self,
        *,
        errors: str | None = None,
        confidence: float = 0.95,
        coding: str | None = None,
        base: Mapping[str, Any] | None = None,
    ) -> Table:
        """A row per segment and term, with the columns and options of a logit's table.

        The status "prior" marks an estimate that only the prior keeps finite. Without a prior it is
        "separated": the point where the search stopped, whose size is arbitrary, with no error.
        """
        errors = errors or self.errors
        check_option("errors", errors, ("robust", "classical"))
        utilities, size = self.utilities, self.utilities.coding.n_parameters
        confounding = utilities.confounding
        contrasts = table_contrasts(Model(utilities.coding), is_dummy(coding, base), base or {}, confounding)
        rows, frames = contrasts.rows, []
        for index, (beta, its) in enumerate(zip(utilities.coefficients, self.undetermined, strict=True)):
            own = slice(index * size, (index + 1) * size)
            status = np.select(
                [~rows.any(axis=1), ~confounding.estimable(rows), ~its.estimable(rows)],
                ["base", "confounded", "prior" if self.penalty else "separated"],
                "",
            )
            covariances = {"classical": self.classical[own, own], "robust": self.robust[own, own]}
            frames.append(
                coefficient_table(contrasts, beta, covariances, status, errors=errors, confidence=confidence)
            )
            # Summaries and shares use the point where the search stopped, so the table shows it too.
            frames[-1].loc[status == "separated", "estimate"] = rows[status == "separated"] @ beta
            frames[-1].insert(0, "segment", index + 1)
        return noted(pd.concat(frames, ignore_index=True), self.notes)

    @property
    def _probabilities(self) -> np.ndarray:
        return np.asarray(self.utilities.membership)

    def __repr__(self) -> str:
        head = f"Segments: {self.n_segments} ({self.rule}), log-likelihood {self.log_likelihood:,.3f}"
        return f"{head}\n{self.sizes()!r}"
