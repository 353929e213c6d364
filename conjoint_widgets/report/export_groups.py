"""The groups by which a client may filter an exported simulator. None of them is small."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..charts.segments import segment_name
from ..core.errors import ConjointError
from ..core.labels import label_of, natural_order
from ..core.utilities import Utilities

SMALLEST_GROUP = 20
SMALLEST_CELL = 5
"""The files hold rows for each person, so no combination of traits in them may be rarer than this."""

_MOST_VALUES = 30
_REST = "(all others)"


@dataclass(frozen=True, eq=False)
class Group:
    """Some respondents, marked in `members`, or one `segment` of a latent class fit, or everyone."""

    name: str
    people: int
    trait: str = ""
    members: np.ndarray | None = None
    segment: int | None = None

    def of(self, utilities: Utilities) -> Utilities:
        if self.segment is not None:
            return utilities.select_units([utilities.units[self.segment]])
        return utilities if self.members is None else utilities.select_respondents(self.members)

    def fraction(self, utilities: Utilities) -> float:
        """The group's weighted share of the sample."""
        if self.segment is not None:
            return float(utilities.weights[self.segment])
        weights = utilities.respondents.weights
        return 1.0 if self.members is None else float(weights[self.members].sum() / weights.sum())

    def spread(self, utilities: Utilities, values: np.ndarray) -> np.ndarray:
        """Figures (..., unit) of this group, with zeros for the other segments if it is one."""
        return values if self.segment is None else values * np.eye(len(utilities.units))[self.segment]


def groups_of(
    utilities: Utilities, segments: Utilities | None, filters: Sequence[str] | None
) -> tuple[list[Group], list[str]]:
    """Everyone, the segments and the values of traits; and the names of the traits that were left out."""
    people = utilities.respondents
    groups = [Group("All respondents", len(people))]
    left_out: list[str] = []
    if len(utilities.units) == 1:
        return groups, left_out
    counted = people.weights > 0
    if utilities.units.name == "segment":
        sizes = np.rint(np.asarray(utilities.membership)[counted].sum(axis=0)).astype(int)
        groups += [
            Group(segment_name(unit), int(size), segment=index)
            for index, (unit, size) in enumerate(zip(utilities.units, sizes, strict=True))
            if size >= SMALLEST_GROUP
        ]
    elif segments is not None:
        if not np.array_equal(segments.respondents.ids, people.ids):
            raise ConjointError(
                "The segments are of other respondents than the fit. Fit both to one set of answers."
            )
        likeliest = segments.units[np.asarray(segments.membership).argmax(axis=1)]
        for label, members in _parts(pd.Series(likeliest.map(segment_name)), counted).items():
            groups.append(
                Group("Other segments" if label == _REST else label, int(members.sum()), "", members)
            )
    cells = np.zeros(len(people), dtype=int)
    names = people.traits.columns if filters is None else [filters] if isinstance(filters, str) else filters
    for name in dict.fromkeys(names):
        values = people.trait(str(name))
        parts = _parts(values, counted)
        codes = sum(number * members for number, members in enumerate(parts.values(), 1))
        finer = np.unique(cells * (_MOST_VALUES + 2) + codes, return_inverse=True)[1]
        rare = (
            utilities.membership is None
            and np.unique(finer[counted], return_counts=True)[1].min() < SMALLEST_CELL
        )
        if not parts and filters is not None:
            raise ConjointError(
                f"{values.name} cannot be a filter: it needs two groups of {SMALLEST_GROUP} people or more."
                " Merge its values, or leave it out."
            )
        if not parts or (rare and filters is None):
            left_out.append(str(values.name))
            continue
        cells = finer
        for label, members in parts.items():
            groups.append(Group(f"{values.name}: {label}", int(members.sum()), str(values.name), members))
    return groups, left_out


def _parts(values: pd.Series, counted: np.ndarray) -> dict[str, np.ndarray]:
    """Who has each common value, and who is left. The rest is never a few, whom subtraction would reveal."""
    labels = values.astype(object).map(label_of, na_action="ignore").where(counted)
    sizes = labels.value_counts()
    sizes = sizes[(sizes >= SMALLEST_GROUP) & (sizes.index != _REST)][:_MOST_VALUES]
    if 0 < counted.sum() - sizes.sum() < SMALLEST_GROUP:
        sizes = sizes[:-1]
    parts = {label: (labels == label).to_numpy(dtype=bool) for label in natural_order(sizes.index)}
    if (rest := counted & ~labels.isin(sizes.index).to_numpy()).any():
        parts[_REST] = rest
    return parts if len(parts) > 1 else {}
