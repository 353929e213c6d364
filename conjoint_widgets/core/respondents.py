"""The people behind a set of answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .errors import ConjointError, suggestion
from .labels import label_of, natural_order
from .structure import as_list


@dataclass(frozen=True, eq=False)
class Respondents:
    """Identifiers, traits (a row each, in the same order) and sampling weights."""

    ids: np.ndarray
    traits: pd.DataFrame
    weights: np.ndarray

    @classmethod
    def plain(cls, ids: Iterable[Any]) -> Respondents:
        """People with equal weights and no traits."""
        known = pd.Index(list(ids)).to_numpy()
        return cls(known, pd.DataFrame(index=pd.RangeIndex(len(known))), np.ones(len(known)))

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, indices: np.ndarray) -> Respondents:
        traits = self.traits.iloc[indices].reset_index(drop=True)
        return Respondents(self.ids[indices], traits, self.weights[indices])

    def marked(self, keep: Any) -> np.ndarray:
        """A mark for each person, checked so that a list of identifiers cannot pass for one."""
        marks = np.asarray(keep)
        if marks.shape != (len(self),) or not np.isin(marks, [0, 1]).all():
            raise ConjointError(f"Mark each of the {len(self):,} respondents True or False, in their order.")
        return marks.astype(bool)

    def trait(self, name: str) -> pd.Series:
        """One trait, named in any letter case."""
        columns = [str(column) for column in self.traits.columns]
        for column in columns:
            if column == name or (name not in columns and column.casefold() == name.casefold()):
                return self.traits[column]
        raise ConjointError(f'Respondents have no trait "{name}". {suggestion(name, columns)}')

    def matching(self, wanted: Mapping[str, Any]) -> np.ndarray:
        """Who has each of these traits at the given value, or at one in a list of values."""
        keep = np.ones(len(self), dtype=bool)
        for name, values in wanted.items():
            labels = self.trait(name).astype(object).map(label_of, na_action="ignore")
            asked = [label_of(value) for value in as_list(values)]
            for value in asked:
                if not (labels == value).any():
                    valid = natural_order(labels.dropna())
                    raise ConjointError(f'Nobody has {name} "{value}". {suggestion(value, valid)}')
            keep &= labels.isin(asked).to_numpy()
        if not keep.any():
            raise ConjointError(f"Nobody has all of {dict(wanted)}. Ask for a wider group.")
        return keep
