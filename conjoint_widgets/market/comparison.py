"""What changes between scenarios. Both sides of a difference use the same draws and weights."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from ..core.errors import ConjointError, listing
from ..core.estimate import Estimate
from ..core.table import Table
from .money import outcomes
from .product import amount_of, level_label, open_levels
from .rules import comparable, simulate
lazy from .simulator import Market


def beside(estimate: Estimate, name: str, confidence: float) -> dict[str, np.ndarray]:
    """The columns of a table's second figure: `name`, name_low and name_high."""
    columns = estimate.columns(name, confidence).values()
    return dict(zip((name, f"{name}_low", f"{name}_high"), columns, strict=True))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where there is next to no share to divide by."""
    return top / np.where(np.abs(bottom) > 1e-15, bottom, np.nan)


def compare(
    market: Market, scenario: Market, *, measure: str = "share", together: Sequence[str] = ()
) -> Table:
    """Is the scenario better? By product: before, after, difference, low, high, probability_higher.

    measure: "share", "revenue" or "profit". A product that one side lacks has zero there.
    together: products to add up in a last row, such as a firm's whole line.
    """
    if not isinstance(scenario, type(market)):
        raise ConjointError('compare needs another market, such as market.change({"Ours": {"Price": 100}}).')
    if len(scenario.utilities.draws) != len(market.utilities.draws):
        raise ConjointError(
            "These markets come from different fits, so their draws cannot be paired. Use one fit."
        )
    sides = [(side, side.measured(measure)) for side in (market, scenario)]
    everyone = dict.fromkeys([*market.products, *scenario.products, *sides[0][1], *sides[1][1]])
    names = [name for name in everyone if any(name in own for _, own in sides)]
    rows = {name: [name] for name in names}
    if line := market.names(together, among=names):
        rows[" + ".join(line)] = line

    def figures(side: Market, own: list[str]) -> Estimate:
        adding = np.array([[name in members for members in rows.values()] for name in own])
        return outcomes(side, measure, [{}], own).map(lambda values: values[..., 0, :] @ adding)

    before, after = (figures(*side) for side in sides)
    difference = after.map(np.subtract, before)
    # Rounding must not pass for a sure gain.
    signs = np.sign(difference.draws) * (np.abs(difference.draws) > 1e-6 * np.abs(before.draws) + 1e-15)
    columns = {
        "before": before.value,
        "after": after.value,
        **difference.columns("difference", market.confidence),
        "probability_higher": (1 + signs.mean(axis=0)) / 2 if len(signs) else np.nan,
    }
    return market.table(columns, pd.Index(list(rows), name="product"), *scenario.notes)


def sensitivity(market: Market, product: str, *, measure: str = "share") -> Table:
    """What if one level of the product changed? By (attribute, level): the measure and its change.

    The figures are NaN for a level that the answers cannot compare. `current` and `prohibited` mark rows.
    """
    name = market.name(product)
    keys, changed = [], []
    for attribute in market.study.attributes:
        own = market.products[name][attribute.name]
        levels = open_levels(market.study, market.checked[name], attribute)
        if attribute.tiers and levels:  # under the study's own labels, as `own` is
            levels = [market.varied(name, {attribute.name: at}).levels[attribute.name] for at in levels]
        if levels and own is not None and own not in levels:
            levels = sorted([*levels, own], key=partial(amount_of, attribute))
        for level in levels:
            keys.append((attribute.name, level_label(attribute, level), level == own))
            changed.append(market.varied(name, {attribute.name: level}, keep_tier=True))
    known = np.array([comparable(market, {name: one}) for one in changed])
    variants = [{name: one} if fine else {} for one, fine in zip(changed, known, strict=True)]
    both = outcomes(market, measure, [{}, *variants], [name])
    figure = both.map(lambda values: np.where(known, values[..., 1:, 0], np.nan))
    change = figure.map(lambda after, before: after - before[..., 0, :], both)
    columns = {
        **figure.columns(measure, market.confidence),
        **beside(change, "change", market.confidence),
        "current": [key[2] for key in keys],
        "prohibited": [one.prohibited for one in changed],
    }
    notes = []
    if table := market.study.price_table:
        by = " or ".join(market.study.names[a] for a in table.by)
        notes.append(f"With another {by}, the product keeps its price tier, so its price changes too.")
    if market.study.conditions:
        notes.append("An attribute that comes with a change of level counts at its average.")
    index = pd.MultiIndex.from_tuples([key[:2] for key in keys], names=["attribute", "level"])
    return market.table(columns, index, *notes)


def source_of_volume(market: Market, products: str | Sequence[str]) -> Table:
    """Whom does a product take its share from? By rival: fraction, low, high, and the share lost.

    `share_without` is also the fraction that the rival would give up if everyone lost in proportion.
    """
    new = market.names(products)
    others = [name for name in market.alternatives if name not in new]
    if not others:
        raise ConjointError(f"There is nobody for {listing(new)} to take share from. Add a rival.")
    shares = simulate(market, [dict.fromkeys(new), {}], others)
    lost = shares.map(lambda values: values[..., 0, :] - values[..., 1, :])
    fraction = lost.map(lambda values: ratio(values, values.sum(axis=-1, keepdims=True)))
    columns = {
        **fraction.columns("fraction", market.confidence),
        "share_without": shares.value[0],
        **beside(lost, "lost", market.confidence),
    }
    return market.table(columns, pd.Index(others, name="product"))
