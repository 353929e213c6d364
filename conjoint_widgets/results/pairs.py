"""What two levels are worth together, beyond what each is worth by itself."""

import numpy as np
import pandas as pd

from ..algorithms.threads import serial_blas
from ..core.coding import Coding
from ..core.errors import listing
from ..core.table import Table, noted
from ..core.utilities import utilities_of


def main_effects_note(coding: Coding, *advice: str) -> list[str]:
    """For a table that leaves the model's interactions out, a note that says so."""
    names = [term.name for term in coding.terms if len(term.attributes) == 2]
    note = (
        f"The model includes {listing(names, at_most=4)}. These figures take each level's effect at the"
        " average of the attribute that it interacts with, so they leave out what particular pairs add."
    )
    return [" ".join([note, *advice])] if names else []


@serial_blas()
def interaction_effects(fit: object, *, confidence: float = 0.95) -> Table:
    """Which levels go well together? interaction, first, second, effect, low, high.

    A row for each pair of levels: the population's average utility for the pair, less the two part-worths.
    Effects sum to zero over the levels of either attribute. Without interactions there are no rows.
    """
    utilities = utilities_of(fit)
    coding = utilities.coding
    keys, blocks = [], [np.empty((0, coding.n_parameters))]
    for (a, b), term in zip(coding.interactions, coding.terms[len(coding.effects) :], strict=False):
        first, second = coding.effects[a], coding.effects[b]
        keys += [(term.name, x, y) for x in first.shown_levels for y in second.shown_levels]
        blocks.append(np.zeros((len(first.shown_levels) * len(second.shown_levels), coding.n_parameters)))
        blocks[-1][:, term.columns] = np.kron(first.shown_table, second.shown_table)
    rows = np.vstack(blocks)
    rows[~utilities.confounding.estimable(rows)] = np.nan
    means = utilities.means.map(lambda mean: mean @ rows.T)
    table = pd.DataFrame(keys, columns=["interaction", "first", "second"])
    return noted(table.assign(**means.columns("effect", confidence)), utilities.notes)
