"""Part-worths for the population, for individuals, and how much people differ."""

from typing import Any

import numpy as np
import pandas as pd

from ..algorithms.threads import serial_blas
from ..core.estimate import Estimate
from ..core.orders import Constraints, gap_rows, level_orders
from ..core.table import Table, noted
from ..core.utilities import Utilities, utilities_of

_PERCENTILES = (5, 25, 50, 75, 95)
_SAMPLE = 40_000  # respondent draws that stand for the population's spread


def level_table(utilities: Utilities, columns: dict[str, Any], *notes: str) -> Table:
    """A row for each reported level, headed by attribute and level."""
    attribute, level = zip(*utilities.confounding.part_worth_rows(utilities.coding)[0], strict=True)
    return noted(
        pd.DataFrame({"attribute": attribute, "level": level, **columns}), (*utilities.notes, *notes)
    )


@serial_blas()
def mean_part_worths(fit: object, *, confidence: float = 0.95) -> Table:
    """How much is each level liked, on average? attribute, level, part_worth, low, high."""
    utilities = utilities_of(fit)
    rows = utilities.confounding.part_worth_rows(utilities.coding)[1]
    means = utilities.means.map(lambda mean: mean @ rows.T)
    return level_table(utilities, means.columns("part_worth", confidence))


@serial_blas()
def individual_part_worths(fit: object, *, confidence: float = 0.95) -> Table:
    """Each respondent's (or segment's) part-worths: the unit, attribute, level, part_worth, low, high."""
    utilities = utilities_of(fit)
    keys, rows = utilities.confounding.part_worth_rows(utilities.coding)
    parts = []
    for start in range(0, len(utilities.units), 200):
        units = slice(start, start + 200)
        worths = Estimate(utilities.coefficients[units] @ rows.T, utilities.draws[:, units] @ rows.T)
        parts.append(pd.DataFrame(worths.columns("part_worth", confidence)))
    attribute, level = np.tile(np.array(keys, dtype=object).T, len(utilities.units))
    names = {
        str(utilities.units.name): utilities.units.repeat(len(keys)),
        "attribute": attribute,
        "level": level,
    }
    return noted(pd.DataFrame(names).join(pd.concat(parts, ignore_index=True)), utilities.notes)


@serial_blas()
def heterogeneity(fit: object, *, confidence: float = 0.95) -> Table:
    """How much do people differ about each level?

    sd is the standard deviation of the part-worth between people, and p5 to p95 are its percentiles.
    favourite, with low and high, is the share of people who like the level best of its attribute.
    Respondents' draws are used, because their means lie closer together than people really do.
    """
    utilities = utilities_of(fit)
    keys, rows = utilities.confounding.part_worth_rows(utilities.coding)
    names = np.array([name for name, _ in keys], dtype=object)
    known = ~np.isnan(rows[:, 0])
    groups = [np.flatnonzero(known & (names == name)) for name in utilities.coding.study.names]

    def is_favourite(draws: np.ndarray) -> np.ndarray:
        every = np.nan_to_num(rows).astype(draws.dtype) @ draws.swapaxes(1, 2)
        result = np.full_like(every, np.nan)
        for group in filter(len, groups):
            worths = every[:, group]
            best = worths == worths.max(axis=1, keepdims=True)
            result[:, group] = best / best.sum(axis=1, keepdims=True, dtype=draws.dtype)
        return result.swapaxes(1, 2)

    members = utilities.draws if utilities.posterior else utilities.coefficients[None]
    members = members[:: max(1, len(members) * len(utilities.units) // _SAMPLE)]
    worths = np.nan_to_num(rows) @ members.reshape(-1, rows.shape[1]).T
    weights = np.tile(utilities.weights, len(members)) / len(members)
    spread = np.sqrt((worths - (worths @ weights)[:, None]) ** 2 @ weights)
    quantiles = [np.percentile(row, _PERCENTILES, weights=weights, method="inverted_cdf") for row in worths]
    figures = np.where(known, np.vstack([spread, np.transpose(quantiles)]), np.nan)
    columns = dict(zip(["sd", *(f"p{percentile}" for percentile in _PERCENTILES)], figures, strict=True))
    return level_table(utilities, columns | utilities.average(is_favourite).columns("favourite", confidence))


def reversals(fit: object, constraints: Constraints = True) -> Table:
    """Whose part-worths run against an obvious order? attribute, respondents, share.

    By default the orders are the study's rankings, and cheaper before dearer. It counts each respondent's
    own estimate, so noise alone causes some, above all between levels that are close.
    """
    utilities = utilities_of(fit)
    coding, people = utilities.coding, len(utilities.respondents)
    found = []
    for index, order in level_orders(coding, constraints).items():
        gaps = gap_rows(coding, index, order)
        gaps = gaps[utilities.confounding.estimable(gaps)]
        if len(gaps):
            against = (utilities.coefficients @ gaps.T < -1e-5).any(axis=1)
            count = against.sum() if utilities.membership is None else (utilities.membership @ against).sum()
            found.append((coding.study.names[index], min(round(count), people), utilities.weights @ against))
    return noted(pd.DataFrame(found, columns=["attribute", "respondents", "share"]), utilities.notes)
