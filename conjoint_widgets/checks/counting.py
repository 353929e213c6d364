"""What the answers show before any model: how often levels won, and whether position mattered."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from ..core.answers import NOT_SHOWN, Answers
from ..core.errors import ConjointError
from ..core.study import NONE
from ..core.table import Table, noted
from ..fit.problem import fitted_tasks

_BANDS = 5  # into which a continuous attribute is cut


def picked_rows(answers: Answers) -> np.ndarray:
    """Each task's pick. In dual response that is the forced choice, bought or not."""
    return np.where(answers.forced >= 0, answers.forced, answers.chosen)


def counts(answers: Answers, *attributes: str) -> Table:
    """How often did a product win when it had each level? Name two attributes for their combinations.

    One-way: attribute, level, shown, chosen, share, and the chi_square and p_value of the attribute.
    Two-way: a column for each attribute in place of the first two, and the test is of their interaction.
    Shares follow the respondents' weights, and do not sum to 1. Hold-out tasks are left out.
    """
    answers = fitted_tasks(answers)
    if len(attributes) > 2 or len(set(map(answers.study.position, attributes))) < len(attributes):
        raise ConjointError("counts takes no attribute, one, or two different ones.")
    notes = [
        "A share is the times that a product with the level won, over the times that one was shown.",
        "The tests treat tasks as independent, so they are a first look and no substitute for a model.",
    ]
    if len(attributes) == 2:
        return noted(_tally(answers, attributes), notes)
    tables = []
    for name in attributes or answers.study.names:
        table = _tally(answers, [name])
        table = table.set_axis(["level", *table.columns[1:]], axis=1)
        table.insert(0, "attribute", answers.study[name].name)
        tables.append(table)
    if answers.is_none.any() and not attributes:
        shown, chosen = answers.is_none.sum(), answers.is_none[answers.chosen].sum()
        row = {
            "attribute": NONE,
            "level": NONE,
            "shown": shown,
            "chosen": chosen,
            "share": none_rate(answers),
        }
        tables.append(pd.DataFrame([row]))
    if answers.study.none == "dual":
        notes.append("Levels count the forced choice, and None the follow-up.")
    return noted(pd.concat(tables, ignore_index=True), notes)


def none_rate(answers: Answers) -> float:
    """The share of the tasks offering None in which it was chosen, weighted. NaN if there are none."""
    answers = fitted_tasks(answers)
    weights = answers.respondents.weights[answers.task_respondent]
    offered = weights[answers.row_task[answers.is_none]].sum()
    return float(weights[answers.is_none[answers.chosen]].sum() / offered) if offered else np.nan


def position_bias(answers: Answers) -> Table:
    """Did a place on the screen attract choices? alternative, chosen, share, low, high, expected, p_value.

    Shares are of the tasks in which a product was picked, and `expected` is the share if places were alike.
    Intervals (95%) and tests are clustered by respondent.
    """
    answers = fitted_tasks(answers)
    picked, product = picked_rows(answers), ~answers.is_none
    rows = np.flatnonzero(product & product[picked][answers.row_task])
    if not len(rows):
        raise ConjointError("Every answer is None, so positions cannot be compared.")
    task = answers.row_task[rows]
    place, labels = pd.factorize(answers.alternative_labels[rows], sort=True)
    cell, shape = answers.task_respondent[task] * len(labels) + place, (answers.n_respondents, len(labels))
    chosen, chance = (
        np.bincount(cell, values, np.prod(shape)).reshape(shape)
        for values in (picked[task] == rows, 1 / np.bincount(task)[task])
    )
    total, excess = chosen.sum(), chosen - chance
    spread = excess - chosen.sum(axis=1, keepdims=True) * excess.sum(axis=0) / total
    error, share = np.sqrt((spread**2).sum(axis=0)) / total, chosen.sum(axis=0) / total
    z = np.abs(excess.sum(axis=0)) / total / np.maximum(error, 1e-12)
    table = {
        "alternative": labels,
        "chosen": chosen.sum(axis=0).astype(int),
        "share": share,
        "low": (share - 1.96 * error).clip(0),
        "high": (share + 1.96 * error).clip(max=1),
        "expected": chance.sum(axis=0) / total,
        "p_value": 2 * ndtr(-z),
    }
    tied = tied_to_position(answers)
    notes = [f'"{tied}" goes with position, so these differences are also its effect.'] if tied else []
    return noted(pd.DataFrame(table), notes)


def tied_to_position(answers: Answers) -> str | None:
    """An attribute that has the same level whenever it is in the same place, such as a column per brand."""
    place = pd.factorize(answers.alternative_labels[~answers.is_none])[0]
    for name, levels in zip(answers.study.names, answers.levels[~answers.is_none].T, strict=True):
        usual = np.zeros(place.max() + 1, dtype=levels.dtype)
        usual[place] = levels
        if (usual[place] == levels).all():
            return name
    return None


def _banded(answers: Answers, name: str) -> tuple[np.ndarray, list[str]]:
    """Each row's level and the labels, with a continuous attribute cut into bands of about equal size."""
    attribute, levels = answers.study[name], answers.levels[:, answers.study.position(name)]
    if not attribute.continuous:
        return levels, list(attribute.levels)
    values = np.array(attribute.values)
    edges = np.unique(np.quantile(values[levels[levels >= 0]], np.arange(_BANDS) / _BANDS, method="lower"))
    band = (np.searchsorted(edges, values, side="right") - 1).clip(0)
    ends = pd.Series(values).groupby(band).agg(["idxmin", "idxmax"]).to_numpy()
    labels = [" to ".join(dict.fromkeys(attribute.levels[end] for end in pair)) for pair in ends]
    return np.append(band, NOT_SHOWN)[levels], labels


def _tally(answers: Answers, names: tuple[str, ...] | list[str]) -> pd.DataFrame:
    levels, labels = zip(*(_banded(answers, name) for name in names), strict=True)
    shape = tuple(map(len, labels))
    rows = np.flatnonzero((np.array(levels) != NOT_SHOWN).all(axis=0))
    cell, task = np.ravel_multi_index([one[rows] for one in levels], shape), answers.row_task[rows]
    won, weight = (
        picked_rows(answers)[task] == rows,
        answers.respondents.weights[answers.task_respondent[task]],
    )
    products = np.bincount(answers.row_task, ~answers.is_none)[task]
    shown, chosen, exposure, weighted_shown, weighted_chosen = (
        np.bincount(cell, values, np.prod(shape))
        for values in (None, won, 1 / products, weight, weight * won)
    )
    chi_square, p_value = _test(chosen.reshape(shape), exposure.reshape(shape))
    share = np.divide(
        weighted_chosen, weighted_shown, out=np.full(len(shown), np.nan), where=weighted_shown > 0
    )
    keys: pd.MultiIndex = pd.MultiIndex.from_product(
        labels, names=[answers.study[name].name for name in names]
    )
    figures = {"shown": shown, "chosen": chosen.astype(int), "share": share}
    figures |= {"chi_square": chi_square, "p_value": p_value}
    return pd.concat([keys.to_frame(index=False), pd.DataFrame(figures)], axis=1)


def _test(chosen: np.ndarray, exposure: np.ndarray) -> tuple[np.float64, np.float64]:
    """Pearson's test of wins against equal levels or, in two ways, against the two main effects alone."""
    expected = exposure * chosen.sum() / max(exposure.sum(), 1e-300)
    freedom = (exposure > 0).sum() - 1
    if chosen.ndim == 2:
        for axis in (0, 1) * 50:  # iterative proportional fitting
            fitted = expected.sum(axis, keepdims=True)
            expected *= chosen.sum(axis, keepdims=True) / np.maximum(fitted, 1e-300)
        freedom -= sum(exposure.any(axis=axis).sum() - 1 for axis in (0, 1))
    statistic = ((chosen - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()
    return statistic, chdtrc(freedom, statistic) if freedom > 0 else np.float64("nan")
