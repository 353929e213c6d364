"""A logit's parameters: the coding's columns, then their interactions with respondent traits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ..core.answers import Answers
from ..core.coding import Coding, Effect
from ..core.errors import ConjointError, listing, suggestion
from ..core.labels import label_of, natural_order
from ..core.limits import check_limit
from ..core.respondents import Respondents
from ..core.study import MOST_NUMERIC_LEVELS, Attribute

_MOST_GROUPS = 50


@dataclass(frozen=True)
class Model:
    """Every parameter multiplies one column of the coding by one factor: 1, or a column of a trait.

    traits: how each trait is coded. A numeric one is centred on its mean.
    crossed: (term, trait) indices.
    """

    coding: Coding
    traits: tuple[Effect, ...] = ()
    crossed: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(
        cls, coding: Coding, people: Respondents, pairs: Sequence[Sequence[str]], grouped: Sequence[str]
    ) -> Model:
        """From (attribute, trait) names. Traits in `grouped` are categories even if they are numbers."""
        names = [term.name for term in coding.terms]
        folded = [name.casefold() for name in names]
        traits: list[str] = []
        crossed = []
        for pair in pairs:
            if isinstance(pair, str) or len(pair) != 2:
                raise ConjointError(
                    f'traits takes pairs of an attribute and a trait, as in [("Price", "income")]: {pair!r}.'
                )
            if label_of(pair[0]).casefold() not in folded:
                raise ConjointError(f'There is no attribute "{pair[0]}". {suggestion(pair[0], names)}')
            trait = str(people.trait(pair[1]).name)
            traits += [trait] * (trait not in traits)
            crossed.append((folded.index(label_of(pair[0]).casefold()), traits.index(trait)))
        groups = {name.casefold() for name in grouped}
        effects = tuple(_effect(_complete(people, name), name.casefold() in groups) for name in traits)
        model = cls(coding, effects, tuple(dict.fromkeys(crossed)))
        check_limit("parameters", len(model.columns), "Use fewer interactions with traits.")
        return model

    @cached_property
    def trait_factors(self) -> list[slice]:
        ends = np.cumsum([1, *(len(trait.columns) for trait in self.traits)]).tolist()
        return [slice(*ends[index : index + 2]) for index in range(len(self.traits))]

    @cached_property
    def _blocks(self) -> list[tuple[slice, int]]:
        return [(slice(0, self.coding.n_parameters), 0)] + [
            (self.coding.terms[term].columns, factor)
            for term, trait in self.crossed
            for factor in range(self.trait_factors[trait].start, self.trait_factors[trait].stop)
        ]

    @cached_property
    def columns(self) -> np.ndarray:
        """Each parameter's column of the coding."""
        return np.concatenate([np.r_[columns] for columns, _ in self._blocks])

    @cached_property
    def factors(self) -> np.ndarray:
        """Each parameter's factor."""
        return np.concatenate([np.full(part.stop - part.start, factor) for part, factor in self._blocks])

    def factor_values(self, people: Respondents) -> np.ndarray:
        """(respondent, factor)."""
        parts = [np.ones((len(people), 1))]
        for trait in self.traits:
            values = _complete(people, trait.attribute.name)
            if trait.form == "linear":
                parts.append(trait.at(values.to_numpy(dtype=float)))
            else:
                codes, labels = pd.factorize(values)
                parts.append(trait.table[[trait.attribute.index(label) for label in labels]][codes])
        return np.hstack(parts)

    def blocks(self, answers: Answers) -> Iterator[np.ndarray]:
        """The model matrix, in pieces (row, column) from left to right."""
        own = list(self.coding.blocks(answers.levels, answers.is_none))
        yield from own
        values = self.factor_values(answers.respondents)
        for term, trait in self.crossed:
            whole = own[term].dtype == np.int8 and self.traits[trait].form == "levels"
            for factor in values[:, self.trait_factors[trait]].T.astype(np.int8 if whole else float):
                yield own[term] * factor[answers.task_respondent[answers.row_task], None]

    def contrasts(self, of_coding: np.ndarray) -> np.ndarray:
        """The coding's map from standardised parameters, extended to the interactions with traits."""
        spreads = [1.0]
        for trait in self.traits:
            spreads += [np.abs(trait.table).max()] * len(trait.columns)
        return block_diag(*(of_coding[part, part] / spreads[factor] for part, factor in self._blocks))

    def coefficients(self, parameters: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(..., unit, column of the coding), from (..., parameter) and factors (unit, factor)."""
        table = np.zeros((*parameters.shape[:-1], values.shape[1], self.coding.n_parameters))
        table[..., self.factors, self.columns] = parameters
        return values @ table


def _complete(people: Respondents, name: str) -> pd.Series:
    values = people.trait(name)
    if missing := int(values.isna().sum()):
        raise ConjointError(
            f"{missing:,} of the respondents have no {name}. Fill it in, for example with a group of its own,"
            " or leave them out with answers.select_respondents."
        )
    return values


def _effect(values: pd.Series, grouped: bool) -> Effect:
    name, labels = str(values.name), natural_order(map(label_of, values.unique()))
    if len(labels) < 2:
        raise ConjointError(f"Everyone has {name} {listing(labels)}, so it explains nothing. Leave it out.")
    codes = len(labels) <= MOST_NUMERIC_LEVELS and labels == [str(n + 1) for n in range(len(labels))]
    if pd.api.types.is_numeric_dtype(values) and not (grouped or codes or len(labels) == 2):
        ends = (float(values.mean() - values.std()), float(values.mean() + values.std()))
        return Effect(Attribute(name, tuple(map(label_of, ends)), ends, continuous=True), "linear")
    if len(labels) > _MOST_GROUPS:
        raise ConjointError(
            f"{name} has {len(labels):,} values. Put them into {_MOST_GROUPS} groups or fewer."
        )
    return Effect(Attribute(name, tuple(labels)))
