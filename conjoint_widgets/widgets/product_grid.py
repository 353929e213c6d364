"""Products as columns of drop-down lists, with sliders for the price."""

from collections.abc import Callable, Mapping
from functools import partial
from math import floor, log10
from typing import Any

import ipywidgets as w
import numpy as np

from ..core.errors import ConjointError
from ..core.study import Attribute, Study
from ..market.product import level_at, own_prices, tested_range
from .controls import field, grid, html, mark, refill, row
from .markup import block
from .panel import Panel

_FITTING = 20  # letters of a level that a list surely has room for
Products = Mapping[str, Mapping[str, Any]]


class ProductGrid:
    """Tells its owner of each change, by `set_level(product, attribute, level)`, `rename` and `remove`."""

    def __init__(
        self,
        panel: Panel,
        set_level: Callable[[str, str, Any], None],
        rename: Callable[[str, str], None],
        remove: Callable[[str], None],
    ) -> None:
        self._panel, self._set_level, self._rename, self._remove = panel, set_level, rename, remove
        self.box = grid()
        self._study: Study | None = None
        self._products: Products = {}
        self._labels: list[w.Widget] = []
        self._columns: list[list[Any]] = []

    def show(self, study: Study, products: Products, base: Products) -> None:
        """Levels that differ from `base` are marked. Controls are kept, and only their values change."""
        if study != self._study:
            self._study, self._columns = study, []
            self._labels = [html(block(name), "cw-heading") for name in ("Product", *study.names)]
        self._products = products
        if len(self._columns) != len(products):
            added = [self._column(study, at) for at in range(len(self._columns), len(products))]
            self._columns = self._columns[: len(products)] + added
            self.box.layout.grid_template_columns = (
                f"fit-content(280px) repeat({len(products)}, minmax(170px, 300px))"
            )
            refill(
                self.box, [cell for line in zip(self._labels, *self._columns, strict=True) for cell in line]
            )
        for (head, *cells), (name, levels) in zip(self._columns, products.items(), strict=True):
            head.children[0].value = name
            given = dict(enumerate(map(levels.get, study.names)))
            for a, (cell, attribute) in enumerate(zip(cells, study.attributes, strict=True)):
                level = levels.get(attribute.name)
                _select(cell, attribute, level, _own_range(study, levels) if attribute.tiers else ())
                # A level that does not apply stays editable, since it may be what is wrong.
                cell.disabled = level is None and not study.has(a, given)
                mark(cell, "cw-changed", level != base.get(name, {}).get(attribute.name))

    @property
    def _names(self) -> list[str]:
        return list(self._products)

    def _column(self, study: Study, at: int) -> list[Any]:
        panel, name = self._panel, field(w.Text, tip="The product's name", continuous_update=False)
        panel.watch(name, lambda: self._rename(self._names[at], name.value.strip()))
        remove = panel.button("", lambda: self._remove(self._names[at]), "Remove this product", icon="times")
        cells = [
            _slider(one) if one.continuous or one.name == study.price else _list(one)
            for one in study.attributes
        ]
        for cell, attribute in zip(cells, study.attributes, strict=True):
            panel.watch(cell, partial(self._changed, at, attribute, cell))
        return [row(name, remove), *cells]

    def _changed(self, at: int, attribute: Attribute, cell: Any) -> None:
        level = round(cell.value, 10) if isinstance(cell, w.FloatSlider) else cell.value
        found = attribute.find(level)
        level, name = level if found is None else level_at(attribute, found), self._names[at]
        if level != self._products[name].get(attribute.name):  # the browser may echo a value, rounded its way
            self._set_level(name, attribute.name, level)


def _list(attribute: Attribute) -> w.Dropdown:
    return field(w.Dropdown, tip=attribute.name, options=attribute.levels)


def _slider(attribute: Attribute) -> w.FloatSlider:
    low, high = tested_range(attribute)
    return w.FloatSlider(
        low, min=low, max=high, tooltip="Drag, use the arrow keys, or click the number and type"
    )


def _decimals(attribute: Attribute, amount: float) -> int:
    """Enough for a hundred steps and for every amount, which the browser would otherwise move to a step."""
    low, high = tested_range(attribute)
    amounts, least = np.append(attribute.values or (), amount), max(0, -floor(log10((high - low) / 100)))
    return next(
        (one for one in range(least, 9) if np.allclose(amounts.round(one), amounts, rtol=1e-12, atol=0)), 9
    )


def _own_range(study: Study, levels: Mapping[str, Any]) -> tuple[float, ...]:
    try:
        return own_prices(study, levels)
    except ConjointError:  # the panel says what is wrong with the product
        return ()


def _select(cell: Any, attribute: Attribute, level: Any, own: tuple[float, ...]) -> None:
    found = None if level is None else attribute.find(level)
    if isinstance(cell, w.FloatSlider):
        amount = attribute.value_of(level) if found is None else (attribute.values or ())[found]
        if amount is not None:
            # A study file may extrapolate, and the slider must show what is simulated.
            with cell.hold_sync():
                cell.min, cell.max = min(cell.min, amount), max(cell.max, amount)
                decimals = _decimals(attribute, amount)
                cell.step, cell.readout_format, cell.value = 10.0**-decimals, f".{decimals}f", amount
                if own:
                    cell.min, cell.max = min(*own, amount), max(*own, amount)
        return
    between = found is None and level is not None and attribute.value_of(level) is not None
    options = (*attribute.levels, str(level)) if between else attribute.levels
    if cell.options != options:
        cell.options = options
    cell.index = len(attribute.levels) if between else found
    cell.tooltip = attribute.name if len(cell.label or "") <= _FITTING else cell.label
