"""How good a design is, whoever made it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..algorithms.design_arrays import a2, pair_counts
from ..algorithms.threads import serial_blas
from ..core.confounding import Confounding
from ..core.design import Design
from ..core.errors import ConjointError, check_count, listing
from ..core.table import noted
from .efficient import Search
from .model import SINGULAR, Model, Priors, d_error, d_error_bound, unit_scaled
from .rules import Frame, described, rules_of
from .structured import Structure
from .verify import dominated, prohibited_products, repeats, undetermined, unseen_levels


@serial_blas()
def judge_design(
    design: Design,
    *,
    priors: Priors = "ranked",
    **terms: Any,
) -> DesignQuality:
    """Will this design answer the question? The options are those of `make_design`.

    Hold-out tasks are left out of every figure, as they are left out of fits.
    """
    if not isinstance(design, Design):
        raise ConjointError(
            f"This needs a design, not {type(design).__name__}. Use make_design or read_design."
        )
    study, levels = design.study, design.estimation_levels
    if not levels.size:
        raise ConjointError("This design has only hold-out tasks, so there is nothing to judge.")
    model = Model.of(study, priors, **terms)
    information = model.pooled(levels)
    faults = prohibited_products(design) + repeats(design, allowed=levels.shape[0] == 1)
    if unseen := unseen_levels(study, levels):
        names = "; ".join(described(study, [level]) for level in unseen[:10])
        faults.append(f"{len(unseen):,} of the levels never appear: {names}.")
    if loose := undetermined(model, information):
        faults.append(f"The effects of {listing(loose)} cannot all be estimated from this design.")
    return DesignQuality(
        design=design,
        model=model,
        information=information,
        d_error=float(d_error(information)),
        version_d_errors=np.concatenate(
            [d_error(model.information(part)) for part in model.in_parts(levels, 3)]
        ),
        efficiency=_efficiency(design),
        a2=a2(levels.reshape(-1, levels.shape[-1]), study.level_counts),
        faults=tuple(faults),
    )


def _efficiency(design: Design) -> float:
    levels = design.estimation_levels
    curved = any(one.continuous for one in design.study.attributes)
    if levels.shape[2] < 2 or (levels < 0).any() or curved or design.study.status_quo:
        return np.nan  # the bound is for choices among whole products, with a part-worth for each level
    plain = Model.of(design.study, "zero").forced
    bound = d_error_bound(design.study.level_counts, *levels.shape[1:3])
    return min(1.0, bound / float(d_error(plain.pooled(levels))))


@dataclass(frozen=True, eq=False, repr=False)
class DesignQuality:
    """The verdict on a design.

    information: the logit information from one respondent, averaged over the versions.
    d_error: its determinant to the power -1 / parameters. Lower is better, and infinity is unusable.
    version_d_errors: the same for each version by itself.
    efficiency: the D-error of a perfect design of this size over this one's, both for main effects at zero
        part-worths and without None. 0.8 means that a perfect design would need 80% of the respondents.
    a2: how far the attributes are from independent over all the products shown. 0 is orthogonal.
    faults: what makes the design unfit to field.
    """

    design: Design
    model: Model
    information: np.ndarray
    d_error: float
    version_d_errors: np.ndarray
    efficiency: float
    a2: float
    faults: tuple[str, ...]

    def summary(self) -> pd.DataFrame:
        """The headline figures, in one column."""
        levels = self.design.estimation_levels
        figures = {
            "Parameters": self.model.coding.n_parameters,
            "D-error": self.d_error,
            "D-error of the median version": np.median(self.version_d_errors),
            "D-error of the worst version": self.version_d_errors.max(),
            "Efficiency": self.efficiency,
            "A2": self.a2,
        }
        if any(self.design.study.rankings):
            figures["Tasks with a dominated alternative"] = dominated(self.design.study, levels).mean()
        frame = pd.DataFrame({"value": figures}, dtype=float).rename_axis("measure")
        return noted(frame, [*self.faults, *self.design.notes])

    def _by_level(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        keys = [(one.name, level) for one in self.design.study.attributes for level in one.levels]
        return pd.DataFrame(columns, index=pd.MultiIndex.from_tuples(keys, names=["attribute", "level"]))

    def _counts(self, levels: np.ndarray) -> np.ndarray:
        counts = enumerate(self.design.study.level_counts)
        return np.concatenate(
            [np.bincount(levels[..., a].ravel() + 1, minlength=n + 1)[1:] for a, n in counts]
        )

    def frequencies(self) -> pd.DataFrame:
        """How often each level is shown, its share of its attribute, and that share over an even one."""
        table = self._by_level({"shown": self._counts(self.design.estimation_levels)})
        attribute = table["shown"].groupby("attribute")
        table["share"] = table["shown"] / attribute.transform("sum")
        table["balance"] = table["share"] * attribute.transform("size")
        return table

    def pair_frequencies(self, first: str, second: str) -> pd.DataFrame:
        """How many products have each level of `first` (rows) with each level of `second` (columns)."""
        study, levels = self.design.study, self.design.estimation_levels
        rows = levels.reshape(-1, levels.shape[-1])
        cells = pair_counts(rows, study.level_counts, study.position(first), study.position(second))
        index, columns = (pd.Index(study[name].levels, name=study[name].name) for name in (first, second))
        return pd.DataFrame(cells, index, columns)

    def positions(self) -> pd.DataFrame:
        """The share of each level's appearances that fall in each position of a task."""
        levels = self.design.estimation_levels
        counts = self._by_level({str(i + 1): self._counts(levels[:, :, i]) for i in range(levels.shape[2])})
        return counts.div(counts.sum(axis=1), axis=0).rename_axis(columns="position")

    def overlap(self) -> pd.DataFrame:
        """For each attribute, the share of tasks that repeat a level, and that show one level throughout."""
        study, ordered = self.design.study, np.sort(self.design.estimation_levels, axis=2)
        same = (np.diff(ordered, axis=2) == 0) & (ordered[:, :, 1:] >= 0)
        repeated = same.any(axis=2).mean(axis=(0, 1))
        size = ordered.shape[2]
        words = [
            f"tasks with a repeated level: {share:.0%}"
            + (f" (unavoidable with {count} levels and {size} alternatives)" if count < size else "")
            for share, count in zip(repeated, study.level_counts, strict=True)
        ]
        columns = {
            "repeated": repeated,
            "all_alike": same.all(axis=2).mean(axis=(0, 1)) * (size > 1),
            "in_words": words,
        }
        return pd.DataFrame(columns, index=pd.Index(study.names, name="attribute"))

    def variances(self, rows: np.ndarray) -> np.ndarray:
        """The variance from one respondent of each row (..., parameter) times the estimates, or infinity."""
        scaled, scales = unit_scaled(self.information)
        values, vectors = np.linalg.eigh(scaled)
        known = values > SINGULAR
        variance = (((rows / scales) @ vectors[:, known]) ** 2 / values[known]).sum(axis=-1)
        estimable = Confounding(vectors[:, ~known] / scales[:, None], scales).estimable(rows)
        return np.where(estimable, variance, np.inf)

    def standard_errors(self, respondents: int = 300) -> pd.DataFrame:
        """The standard error of each centred part-worth that a pooled logit would get from so many people."""
        check_count("respondents", respondents)
        coding = self.model.coding
        keys, rows = Confounding.absent(coding.n_parameters).part_worth_rows(coding)
        for term in coding.terms[len(coding.effects) :][: len(coding.interactions)]:
            keys += [(term.name, label) for label in term.labels]
            rows = np.vstack([rows, np.eye(coding.n_parameters)[term.columns]])
        index = pd.MultiIndex.from_tuples(keys, names=["attribute", "level"])
        frame = pd.DataFrame({"se": np.sqrt(self.variances(rows) / respondents)}, index=index)
        assumed = (
            f"For {respondents:,} respondents who all have the prior part-worths."
            " Differences between people make real errors larger."
        )
        return noted(frame, [*self.faults, assumed])

    def prohibition_cost(self) -> pd.DataFrame:
        """How many more respondents the rules cost for each attribute, and for all effects together.

        It compares two fresh designs of this size, one with the prohibitions and exclusions and one without.
        0.25 means a quarter more respondents for the same precision.
        """
        study, levels, coding = self.design.study, self.design.estimation_levels, self.model.coding
        versions = min(len(levels), max(20, 4 * coding.n_parameters // levels.shape[1]))
        variances = []
        for rules in (study, study.replace(prohibit=(), exclude=())):
            frame = Frame(rules, rules_of(rules, False), levels.shape[1], levels[0, 0, :0], levels[0, :0])
            search, structure = (
                Search(self.model, frame, versions, effort=0.3),
                Structure.of(self.model, frame),
            )
            *_, step = structure.steps(search) if structure else search.steps()
            assert step.levels is not None
            fresh = replace(self, information=self.model.pooled(step.levels))
            each = [fresh.variances(coding.level_rows(a)).mean() for a in range(len(study.attributes))]
            variances.append(np.array([*each, d_error(fresh.information)]))
        with np.errstate(invalid="ignore"):
            extra = variances[0] / variances[1] - 1
        return pd.DataFrame(
            {"extra_respondents": extra}, pd.Index([*study.names, "All effects"], name="attribute")
        )

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return str(self.summary()._repr_html_())  # type: ignore[operator]
