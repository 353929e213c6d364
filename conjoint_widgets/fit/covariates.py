"""Respondents' traits as predictors of their part-worths."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.coding import SLOPE
from ..core.errors import ConjointError, listing
from ..core.labels import label_of, natural_order, values_of
from ..core.respondents import Respondents
from ..core.study import MOST_NUMERIC_LEVELS

_MOST_CATEGORIES = 30


@dataclass(frozen=True, eq=False)
class Covariates:
    """Centred, uncorrelated columns (column, respondent) with mean square one.

    effects: (trait, value) for each effect that is reported: a value against the trait's first, or a slope.
    changes: (column, effect) how much each of those moves the columns.
    """

    columns: np.ndarray
    effects: tuple[tuple[str, str], ...]
    changes: np.ndarray


def code_covariates(respondents: Respondents, traits: Sequence[str]) -> Covariates:
    """Text and codes from 1 become categories. Other numbers get a slope.

    Unequal weights get a column too, whose effect is not reported. Without it, a scarce group would be
    pulled towards the rest of the sample, and weighting it up afterwards would not bring its tastes back.
    """
    effects, raw = [], np.zeros((0, len(respondents)))
    for name in [traits] if isinstance(traits, str) else traits:
        trait = respondents.trait(name)
        if missing := int(trait.isna().sum()):
            raise ConjointError(
                f"{name} is missing for {missing:,} respondents, so it cannot be a covariate."
                ' Fill the gaps, for instance with "Unknown".'
            )
        labels = np.array([label_of(value) for value in trait])
        distinct = natural_order(labels.tolist())
        values = values_of(distinct)
        codes = values == tuple(range(1, len(distinct) + 1)) and len(distinct) <= MOST_NUMERIC_LEVELS
        if values and len(distinct) > 2 and not codes:
            by_label = dict(zip(distinct, values, strict=True))
            effects.append((name, SLOPE))
            raw = np.vstack([raw, [by_label[label] for label in labels]])
        elif 2 <= len(distinct) <= _MOST_CATEGORIES:
            effects += [(name, f"{label} against {distinct[0]}") for label in distinct[1:]]
            raw = np.vstack([raw, labels == np.array(distinct[1:])[:, None]])
        else:
            raise ConjointError(
                f"A covariate needs 2 to {_MOST_CATEGORIES} categories, and {name} has {len(distinct):,}."
                " Group its values, or leave it out."
            )
    centred, spreads = raw - raw.mean(axis=1, keepdims=True), raw.std(axis=1)
    standard = centred / spreads[:, None]
    sizes, vectors = np.linalg.eigh(standard @ standard.T / len(respondents))
    if (sizes < 1e-9).any():
        involved = dict.fromkeys(effects[i][0] for i in np.flatnonzero(np.abs(vectors[:, 0]) > 1e-6))
        raise ConjointError(f"The covariates {listing(involved)} say the same thing. Leave one out.")
    changes = (vectors / np.sqrt(sizes)) @ vectors.T / spreads
    columns = changes @ centred
    weights = respondents.weights / respondents.weights.mean() - 1
    unexplained = weights - columns @ weights @ columns / len(respondents)
    if unexplained.std() > 1e-6:
        columns = np.vstack([columns, unexplained / unexplained.std()])
        changes = np.vstack([changes, np.zeros(len(effects))])
    return Covariates(columns, tuple(effects), changes)
