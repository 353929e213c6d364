"""Trade-offs between attributes: marginal rates of substitution, and willingness to pay."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..algorithms.threads import serial_blas
from ..core.errors import ConjointError, ConjointWarning
from ..core.estimate import check_confidence
from ..core.labels import label_of
from ..core.table import Table, noted
from ..core.utilities import Utilities, utilities_of
from .pairs import main_effects_note

PER_UNIT = "per unit"
"""The level under which a slope's willingness to pay appears."""


def willingness_to_pay(
    fit: Any,
    *,
    base: Mapping[str, Any] | None = None,
    price: str | None = None,
    errors: str | None = None,
    confidence: float = 0.95,
) -> Table:
    """What rise in price would just cancel each level's appeal? attribute, level, versus, wtp, low, high.

    A negative amount is the discount needed to accept the level. Where people or segments differ, wtp is the
    median of their own ratios, and wrong_sign counts the respondents who seem to like a higher price.

    base: the level to compare with, as in {"Brand": "A"}. The default is the least preferred.
    price: the attribute that measures money, if the study names none.
    errors: for a logit, "robust" or "classical" for the delta method, or "bootstrap".
    """
    utilities, resampled = _with_errors(fit, errors)
    coding, study = utilities.coding, utilities.coding.study
    price = price or study.price
    if price is None:
        raise ConjointError('Willingness to pay needs a price. Name its attribute, as in price="Fee".')
    if not isinstance(base or {}, Mapping):
        raise ConjointError(f'Write base as {{"Brand": "A"}}, not {base!r}.')
    bases = {study.position(name): level for name, level in (base or {}).items()}
    slope, notes = _slope(utilities, study.position(price))
    average = utilities.weights @ utilities.coefficients
    keys, gains = [], [np.empty((0, coding.n_parameters))]
    for index, effect in enumerate(coding.effects):
        name = effect.attribute.name
        if index == study.position(price):
            continue
        if effect.form == "linear" and index not in bases:
            keys.append((name, PER_UNIT, ""))
            gains.append(_in_columns(utilities, index, np.ones((1, 1))))
            continue
        rows, labels = coding.level_rows(index), np.array(effect.shown_levels, dtype=object)
        comparable = utilities.confounding.comparable_levels(coding, index)
        versus = bases.get(index, labels[np.where(comparable, rows @ average, np.inf).argmin()])
        found = effect.attribute.find(versus)
        changes = rows - _in_columns(utilities, index, effect.row(versus))
        versus = label_of(versus) if found is None else effect.attribute.levels[found]
        keys += [(name, label, versus) for label in labels[labels != versus]]
        gains.append(changes[labels != versus])

    columns, clear = _ratios(utilities, np.vstack(gains), -slope, resampled, confidence)
    frame = pd.DataFrame(keys, columns=["attribute", "level", "versus"]).assign(
        wtp=columns.pop("value"), **columns
    )
    wrong = (utilities.coefficients @ slope >= 0) & utilities.confounding.estimable(slope)
    doubt = ""
    if not utilities.confounding.estimable(slope):
        doubt = f"The effect of {price} is not estimated, so neither is willingness to pay."
    elif utilities.weights @ wrong >= 0.5:
        doubt = f"A higher {price} does not put most respondents off, so there is no willingness to pay."
        frame.loc[:, "wtp":] = np.nan
    elif not clear:
        doubt = f"The effect of {price} is not clearly negative, so willingness to pay has no upper limit."
    if doubt:
        warnings.warn(doubt, ConjointWarning, stacklevel=2)
    if len(wrong) > 1:
        count = round((wrong if utilities.membership is None else utilities.membership @ wrong).sum())
        frame["wrong_sign"] = count
        doubtful = (
            f" For {count:,} of {len(utilities.respondents):,} the estimated effect of {price} is not"
            " negative, so their own ratios mean little."
        )
        notes.append("Each amount is the median over respondents." + (doubtful if count else ""))
    notes += main_effects_note(coding, "A market's willingness_to_pay gives a product's own amounts.")
    notes.append("These amounts ignore competitors, so they usually exceed what a market would bear.")
    return noted(frame, [*utilities.notes, *([doubt] if doubt else []), *notes])


def substitution_rate(
    fit: Any,
    change: str | Sequence[Any],
    against: str | Sequence[Any],
    *,
    errors: str | None = None,
    confidence: float = 0.95,
) -> Table:
    """How many times `against` is `change` worth? One row: change, against, rate, low, high.

    Each is a numeric attribute's name, for one more unit of it, or (attribute, from level, to level).
    Where people or segments differ, the rate is the median of their own. `errors` is as in
    `willingness_to_pay`.
    """
    utilities, resampled = _with_errors(fit, errors)
    (name, top, notes), (other, bottom, more) = _change(utilities, change), _change(utilities, against)
    if not bottom.any():
        raise ConjointError(f"{other} changes nothing. Give two different levels.")
    columns, clear = _ratios(utilities, top[None], bottom, resampled, confidence)
    if not clear:
        more.append(f"The effect of {other} is not clearly different from zero, so the rate has no limits.")
    frame = pd.DataFrame({"change": name, "against": other, "rate": columns.pop("value"), **columns})
    return noted(frame, [*utilities.notes, *notes, *more, *main_effects_note(utilities.coding)])


def _with_errors(fit: Any, errors: str | None) -> tuple[Utilities, Any]:
    """The utilities, and the fit if their draws are its bootstrap resamples."""
    if errors is not None:
        if not hasattr(fit, "with_errors"):
            raise ConjointError("Only a fit from fit_mnl has a choice of errors. Leave errors out.")
        fit = fit.with_errors(errors)
    return utilities_of(fit), fit if getattr(fit, "errors", None) == "bootstrap" else None


def _in_columns(utilities: Utilities, attribute: int, own: np.ndarray) -> np.ndarray:
    """From one attribute's columns to all of the coding's."""
    rows = np.zeros((*own.shape[:-1], utilities.coding.n_parameters))
    rows[..., utilities.coding.terms[attribute].columns] = own
    return rows


def _slope(utilities: Utilities, attribute: int) -> tuple[np.ndarray, list[str]]:
    """The row that gives utility per unit, with a note if that takes a straight line through a curve."""
    coding, effect = utilities.coding, utilities.coding.effects[attribute]
    name, amounts = effect.attribute.name, effect.attribute.values
    if amounts is None:
        raise ConjointError(
            f"{name} has no amounts, so it has no effect per unit. Compare two of its levels."
        )
    notes: list[str] = []
    if effect.form == "linear":
        return _in_columns(utilities, attribute, np.ones(1)), notes
    comparable = utilities.confounding.comparable_levels(coding, attribute)
    used = comparable if comparable.any() and not effect.attribute.continuous else np.ones(len(amounts), bool)
    centred = np.array(amounts)[used] - np.array(amounts)[used].mean()
    levels = np.array(effect.attribute.levels)[used][centred.argsort()]
    if len(levels) > 2:
        notes.append(
            f"The effect of {name} per unit is that of a straight line through its part-worths, from"
            f" {levels[0]} to {levels[-1]}."
        )
    line = centred @ effect.table[used] / (centred @ centred)
    return _in_columns(utilities, attribute, line), notes


def _change(utilities: Utilities, change: str | Sequence[Any]) -> tuple[str, np.ndarray, list[str]]:
    study = utilities.coding.study
    if isinstance(change, str):
        return (f"one unit of {study[change].name}", *_slope(utilities, study.position(change)))
    if not isinstance(change, Sequence) or len(change) != 3:
        raise ConjointError(f'Write a change as "Memory" or as ("Brand", "A", "B"), not {change!r}.')
    name, before, after = change[0], change[1], change[2]
    effect = utilities.coding.effects[study.position(name)]
    row = _in_columns(utilities, study.position(name), effect.row(after) - effect.row(before))
    return f"{effect.attribute.name} from {label_of(before)} to {label_of(after)}", row, []


@serial_blas()
def _ratios(
    utilities: Utilities, tops: np.ndarray, bottom: np.ndarray, resampled: Any, confidence: float
) -> tuple[dict[str, np.ndarray], bool]:
    """value, low and high of each ratio, and whether the denominator is clearly not zero."""
    check_confidence(confidence)
    known = utilities.confounding.estimable(tops) & utilities.confounding.estimable(bottom)
    tops = np.where(known[:, None], tops, np.nan)

    def medians(draws: np.ndarray, weights: np.ndarray) -> np.ndarray:
        figures = np.vstack([tops, bottom]) @ draws.swapaxes(1, 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            figures[:, :-1] /= figures[:, -1:]
            return _weighted_medians(figures, weights)

    estimate = utilities.evaluate(medians)
    low, high = estimate.interval(confidence)
    clear = not low[-1] <= 0 <= high[-1]
    columns = {"value": estimate.value[:-1], "low": low[:-1], "high": high[:-1]}
    if len(utilities.units) == 1 and not resampled and not utilities.posterior and len(utilities.draws):
        # The delta method. A logit's draws have exactly its covariance.
        slopes = (tops - columns["value"][:, None] * bottom) / estimate.value[-1]
        errors = (utilities.draws[:, 0] @ slopes.T).std(axis=0, ddof=1)
        margin = ndtri((1 + confidence) / 2) * errors
        columns |= {"low": columns["value"] - margin, "high": columns["value"] + margin, "se": errors}
    if resampled:
        steady = resampled.steady(tops) & resampled.steady(bottom[None])
        columns |= {end: np.where(steady, columns[end], np.nan) for end in ("low", "high")}
    if not clear:
        columns |= {name: np.full(len(tops), np.nan) for name in columns if name != "value"}
    return columns, clear or not known.any()


def _weighted_medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(weighting, draw, figure), from values (draw, figure, unit) and weights (weighting, draw, unit)."""
    order = values.argsort(axis=2)
    # Indices into the flattened weights, which are several times faster than take_along_axis.
    places = order + values.shape[2] * np.arange(len(values))[:, None, None]
    medians = []
    for weighting in weights:
        below = weighting.take(places)
        below.cumsum(axis=2, out=below)
        ends = np.stack([(below >= half).argmax(axis=2) for half in (0.5 - 1e-9, 0.5 + 1e-9)], axis=2)
        medians.append(np.take_along_axis(values, np.take_along_axis(order, ends, 2), 2).mean(axis=2))
    return np.array(medians)
