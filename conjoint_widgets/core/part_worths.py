"""Part-worths as a user types them: a number for each level."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .errors import ConjointError, listing
from .study import NONE, Study


def typed_part_worths(study: Study, given: Mapping[str, Any]) -> tuple[list[np.ndarray], float]:
    """Each attribute's centred part-worths, and None's utility measured from the same centre.

    `given` maps an attribute to a list in level order or to {level: number}, and "None" to one number.
    What is left out counts as zero.
    """
    worths = [np.zeros(count) for count in study.level_counts]
    for name, numbers in given.items():
        if name == NONE:
            continue
        attribute, worth = study[name], worths[study.position(name)]
        by_label = isinstance(numbers, Mapping)
        levels = [attribute.index(level) for level in numbers] if by_label else list(range(len(worth)))
        remedy = f"Give {name} one number for each of {listing(attribute.levels)}."
        worth[levels] = _numbers(list(numbers.values()) if by_label else numbers, (len(levels),), remedy)
    centre = sum(worth.mean() for worth in worths)
    none = _numbers(given.get(NONE, centre), (), "Give None one number.") - centre
    return [worth - worth.mean() for worth in worths], float(none)


def _numbers(given: Any, shape: tuple[int, ...], remedy: str) -> np.ndarray:
    numbers = np.array(given, dtype=object)
    if numbers.shape != shape or not all(isinstance(x, int | float | np.number) for x in numbers.flat):
        raise ConjointError(f"{given!r} cannot be used as part-worths. {remedy}")
    if not np.isfinite(numbers.astype(float)).all():
        raise ConjointError(f"Part-worths must be finite, unlike {given!r}. {remedy}")
    return numbers.astype(float)
