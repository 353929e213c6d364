"""What sets segments apart: what matters to each, and who is in it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ..core.errors import ConjointError
from ..core.labels import label_of, natural_order
from ..core.study import MOST_NUMERIC_LEVELS
from ..core.table import Table, noted, notes_of
from ..core.utilities import Utilities, utilities_of
from .importances import importance

MEAN = "mean"
"""The value under which a numeric trait's average appears."""

_SMALLEST_GROUP = 5
_MOST_GROUPS = 30
_RARE, _MISSING = "(other)", "(not given)"


def segment_importance(fit: Any, *, confidence: float = 0.95) -> Table:
    """What matters to each segment? The table of `importance` for each one, under a `segment` column."""
    utilities = _segments(fit)
    tables = {
        unit: importance(utilities.select_units([unit]), confidence=confidence) for unit in utilities.units
    }
    frame = pd.concat({unit: pd.DataFrame(table) for unit, table in tables.items()}, names=["segment"])
    frame = frame.reset_index("segment").reset_index(drop=True)
    return noted(frame, [note for table in tables.values() for note in notes_of(table)])


def segment_profiles(fit: Any, traits: Sequence[str] | None = None) -> Table:
    """Who is in each segment? A row per (trait, value), with a column per segment, "all" and p.

    A cell is the share of the segment with that value or, for a numeric trait, its mean. Respondents count by
    their weight and their probability of belonging. p tests whether the trait differs between segments.
    Unless `traits` names them, those with many rare values are left out, and rare values are merged.
    """
    utilities = _segments(fit)
    people, membership = utilities.respondents, np.asarray(utilities.membership)
    weights = people.weights[:, None] * np.column_stack([membership, np.ones(len(people))])
    names = people.traits.columns if traits is None else [traits] if isinstance(traits, str) else traits
    keys, rows, left_out = [], [], []
    for name in names:
        values = people.trait(str(name))
        columns = _indicators(values, asked=traits is not None)
        if columns is None:
            left_out.append(str(values.name))
            continue
        known = columns.notna().all(axis=1).to_numpy()
        x = columns.to_numpy(dtype=float)[known]
        with np.errstate(invalid="ignore"):
            means = x.T @ weights[known] / weights[known].sum(axis=0)
        p = _independence(x, membership[known], people.weights[known])
        keys += [(str(values.name), label) for label in columns.columns]
        rows += [[*row, p] for row in means]
    index = pd.MultiIndex.from_tuples(keys, names=["trait", "value"])
    notes = [f"Too varied or too uniform to profile: {', '.join(left_out)}."] if left_out else []
    frame = pd.DataFrame(rows, index=index, columns=[*utilities.units, "all", "p"], dtype=float)
    return noted(frame, [*utilities.caveats, *notes])


def _segments(fit: Any) -> Utilities:
    utilities = utilities_of(fit)
    if utilities.units.name != "segment":
        raise ConjointError("This needs segments. Find them with fit_latent_class.")
    return utilities


def _indicators(values: pd.Series, *, asked: bool) -> pd.DataFrame | None:
    """A numeric trait as it stands, or a column of 0 and 1 for each value of any other."""
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > MOST_NUMERIC_LEVELS:
        return pd.DataFrame({MEAN: values.astype(float)})
    labels = values.astype(object).map(label_of, na_action="ignore")
    if not asked:
        labels = labels.mask(labels.map(labels.value_counts()) < _SMALLEST_GROUP, _RARE)
    order = natural_order(labels[labels != _RARE].dropna())
    if not asked and not (0 < len(order) <= _MOST_GROUPS and labels.nunique(dropna=False) > 1):
        return None
    labels = labels.fillna(_MISSING)
    return pd.DataFrame(
        {label: labels == label for label in [*order, _RARE, _MISSING] if (labels == label).any()}
    )


def _independence(x: np.ndarray, membership: np.ndarray, weights: np.ndarray) -> float:
    """The p-value of a score test that the columns of `x` are unrelated to membership.

    With equal weights and certain membership it is Pearson's chi-square test.
    """
    bases = []
    for columns in (x, membership):
        centred = np.sqrt(weights)[:, None] * (columns - np.average(columns, axis=0, weights=weights))
        vectors, sizes, _ = np.linalg.svd(centred, full_matrices=False)
        bases.append(vectors[:, sizes > 1e-8 * max(sizes[0], 1)])
    freedom = bases[0].shape[1] * bases[1].shape[1]
    effective = weights.sum() ** 2 / (weights**2).sum()
    return float(chdtrc(freedom, effective * ((bases[0].T @ bases[1]) ** 2).sum())) if freedom else np.nan
