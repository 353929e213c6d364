"""What can still be said about attributes that the answers cannot tell apart."""

import numpy as np
import pandas as pd

from ..algorithms.threads import serial_blas
from ..core.answers import NOT_SHOWN
from ..core.table import Table, noted
from ..core.utilities import utilities_of
from .importances import joint_rows

_MOST_COMBINATIONS = 30


@serial_blas()
def combination_part_worths(fit: object, *, confidence: float = 0.95) -> Table:
    """How much is each combination of confounded attributes liked? attribute, level, part_worth, low, high.

    Such attributes count as one, as in `importance`, and its levels are the combinations that were shown,
    if those are few. Without confounding there are no rows.
    """
    utilities = utilities_of(fit)
    coding, confounding = utilities.coding, utilities.confounding
    comparable = [confounding.comparable_levels(coding, index) for index in range(len(coding.effects))]
    keys, blocks = [], [np.empty((0, coding.n_parameters))]
    for tangle in confounding.tangles:
        rows = joint_rows(utilities, tangle, comparable)
        if rows is None or len(rows) > _MOST_COMBINATIONS:
            continue
        attributes = [coding.study.attributes[index] for index in tangle.attributes]
        order = np.lexsort(tangle.combinations.T[::-1])
        for levels in tangle.combinations[order]:
            pairs = zip(attributes, levels, strict=True)
            label = " + ".join("–" if level == NOT_SHOWN else one.levels[level] for one, level in pairs)
            keys.append((" + ".join(one.name for one in attributes), label))
        blocks.append(rows[order] - rows.mean(axis=0))
    means = utilities.means.map(lambda mean: mean @ np.vstack(blocks).T)
    table = pd.DataFrame(keys, columns=["attribute", "level"])
    return noted(table.assign(**means.columns("part_worth", confidence)), utilities.notes)
