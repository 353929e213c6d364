"""What matters: attribute importance, level performance and zero-centred diffs. All rest on ranges."""

import numpy as np
import pandas as pd

from ..algorithms.threads import serial_blas
from ..core.answers import NOT_SHOWN
from ..core.confounding import Tangle
from ..core.table import Table, noted
from ..core.utilities import Utilities, utilities_of
from .pairs import main_effects_note
from .part_worths import level_table

TESTED_LEVELS = "Importance holds only for the levels tested: a wider range makes an attribute matter more."


@serial_blas()
def importance(fit: object, *, from_means: bool = False, confidence: float = 0.95) -> Table:
    """How much does each attribute matter? attribute, importance, low, high, as fractions that sum to one.

    For each respondent, an attribute's range of part-worths over the sum of all ranges; then the average.
    Attributes that the answers cannot tell apart share a row. `from_means` takes each respondent's mean
    part-worths as known, as Sawtooth Software does, and gives no interval.
    """
    utilities = _source(fit, from_means)
    spans, notes = _spans(utilities)

    def shares(draws: np.ndarray) -> np.ndarray:
        ranges = _ranges(spans, draws)
        total = ranges.sum(axis=-1, keepdims=True)
        return np.divide(ranges, total, out=np.full_like(ranges, 1 / len(spans)), where=total > 0)

    table = pd.DataFrame(
        {"attribute": list(spans), **utilities.average(shares).columns("importance", confidence)}
    )
    table.loc[[len(rows) < 2 for rows in spans.values()], ["importance", "low", "high"]] = np.nan
    return noted(table, (*utilities.notes, *notes, TESTED_LEVELS))


@serial_blas()
def level_performance(fit: object, *, from_means: bool = False, confidence: float = 0.95) -> Table:
    """How much does each level help or hurt? attribute, level, performance, low, high, as fractions.

    A level's average part-worth over the sum of the ranges of the averages. None has no row.
    """
    utilities = _source(fit, from_means)
    spans, notes = _spans(utilities)
    rows = utilities.confounding.part_worth_rows(utilities.coding)[1]

    def performance(draws: np.ndarray, weights: np.ndarray) -> np.ndarray:
        means = weights.swapaxes(0, 1) @ draws
        return (means @ rows.T * _per_total_range(spans, means)).swapaxes(0, 1)

    table = level_table(utilities, utilities.evaluate(performance).columns("performance", confidence), *notes)
    return table.iloc[: len(table) - bool(utilities.coding.study.none)]


@serial_blas()
def zero_centred_diffs(fit: object, *, from_means: bool = False, confidence: float = 0.95) -> Table:
    """Part-worths on a common scale: attribute, level, diff, low, high.

    Each respondent's are rescaled so that their attributes' ranges average 100, and then averaged.
    They are for display: shares come from the raw part-worths.
    """
    utilities = _source(fit, from_means)
    spans, notes = _spans(utilities)
    rows = utilities.confounding.part_worth_rows(utilities.coding)[1]
    scale = 100 * sum(len(span) > 1 for span in spans.values())
    rescaled = utilities.average(lambda draws: draws * _per_total_range(spans, draws))
    diffs = rescaled.map(lambda mean: scale * mean @ rows.T)
    return level_table(utilities, diffs.columns("diff", confidence), *notes)


def _source(fit: object, from_means: bool) -> Utilities:
    return utilities_of(fit).at_means() if from_means else utilities_of(fit)


def _ranges(spans: dict[str, np.ndarray], draws: np.ndarray) -> np.ndarray:
    """(draw, unit, span) from (draw, unit, parameter)."""
    ranges = np.zeros((len(draws), len(spans), draws.shape[1]), dtype=draws.dtype)
    for index, rows in enumerate(spans.values()):
        if len(rows) > 1:
            used = np.flatnonzero(rows.any(axis=0))
            columns = slice(used[0], used[-1] + 1)
            worths = rows[:, columns].astype(draws.dtype) @ draws[:, :, columns].swapaxes(1, 2)
            ranges[:, index] = np.ptp(worths, axis=1)
    return ranges.swapaxes(1, 2)


def _per_total_range(spans: dict[str, np.ndarray], draws: np.ndarray) -> np.ndarray:
    total = _ranges(spans, draws).sum(axis=-1, keepdims=True)
    return np.divide(1, total, out=np.zeros_like(total), where=total > 0)


def _spans(utilities: Utilities) -> tuple[dict[str, np.ndarray], list[str]]:
    """For each attribute, the rows (level, parameter) over which its range is taken, and notes on them."""
    coding, confounding = utilities.coding, utilities.confounding
    names = coding.study.names
    comparable = [confounding.comparable_levels(coding, index) for index in range(len(names))]
    spans = {index: (name, coding.level_rows(index)[comparable[index]]) for index, name in enumerate(names)}
    notes = main_effects_note(coding)
    for tangle in confounding.tangles:
        joint = joint_rows(utilities, tangle, comparable)
        if joint is not None and all(index in spans for index in tangle.attributes):
            name = " + ".join(spans.pop(index)[0] for index in tangle.attributes)
            spans[tangle.attributes[0]] = (name, joint)
            notes.append(f"{name} count as one attribute, over the combinations that were shown.")
    for index, (name, rows) in spans.items():
        if name == names[index] and not comparable[index].all():
            scope = "its other levels only" if len(rows) else "nothing, and the rest share the whole"
            notes.append(f"Without what cannot be estimated, the range of {name} covers {scope}.")
    return dict(spans[index] for index in sorted(spans)), notes


def joint_rows(utilities: Utilities, tangle: Tangle, comparable: list[np.ndarray]) -> np.ndarray | None:
    """The rows of the combinations shown, if the attributes are best treated as one."""
    coding, attributes, combinations = utilities.coding, tangle.attributes, tangle.combinations
    if len(attributes) < 2:
        return None
    odd = np.zeros(len(combinations), dtype=bool)
    for index, levels in zip(attributes, combinations.T, strict=True):
        if coding.effects[index].form == "levels":
            odd |= ~comparable[index][levels] & (levels != NOT_SHOWN)
    # One product with levels of its own, such as a status quo, is just set aside.
    if odd.sum() <= 1 and all(comparable[index].any() for index in attributes):
        return None
    levels = np.full((len(combinations), len(coding.effects)), NOT_SHOWN)
    levels[:, attributes] = combinations
    rows = coding.encode(levels)
    return rows if len(rows) > 1 and utilities.confounding.estimable(rows - rows[0]).all() else None
