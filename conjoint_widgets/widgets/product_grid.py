"""Products as columns of drop-down lists, with sliders for the price."""

from collections.abc import Callable, Mapping
from functools import partial
from math import floor, log10
from typing import Any

import ipywidgets as w

from ..core.study import Attribute, Study
from ..market.product import level_at, tested_range
from .controls import field, grid, html, mark, refill, row
from .markup import block
from .panel import Panel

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
        self._names: list[str] = []
        self._labels: list[w.Widget] = []
        self._columns: list[list[Any]] = []

    def show(self, study: Study, products: Products, base: Products) -> None:
        """Levels that differ from `base` are marked. Controls are kept, and only their values change."""
        if study != self._study:
            self._study, self._columns = study, []
            self._labels = [html(block(name), "cw-heading") for name in ("Product", *study.names)]
        self._names = list(products)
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
            for cell, attribute in zip(cells, study.attributes, strict=True):
                level = levels.get(attribute.name)
                _select(cell, attribute, level)
                mark(cell, "cw-changed", level != base.get(name, {}).get(attribute.name))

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
        self._set_level(
            self._names[at], attribute.name, level if found is None else level_at(attribute, found)
        )


def _list(attribute: Attribute) -> w.Dropdown:
    return field(w.Dropdown, tip=attribute.name, options=attribute.levels)


def _slider(attribute: Attribute) -> w.FloatSlider:
    low, high = tested_range(attribute)
    digits = -floor(log10((high - low) / 100))
    exact = next((d for d in range(max(digits, 0), 7) if round(low, d) == low and round(high, d) == high), 6)
    step = 10.0 ** -(exact if exact > max(digits, 0) else digits)
    tip = "Drag, use the arrow keys, or click the number and type"
    return w.FloatSlider(low, min=low, max=high, step=step, readout_format=f".{exact}f", tooltip=tip)


def _select(cell: Any, attribute: Attribute, level: Any) -> None:
    found = None if level is None else attribute.find(level)
    if isinstance(cell, w.FloatSlider):
        amount = attribute.value_of(level) if found is None else (attribute.values or ())[found]
        if amount is not None:
            # A study file may extrapolate, and the slider must show what is simulated.
            cell.min, cell.max = min(cell.min, amount), max(cell.max, amount)
            cell.value = amount
        return
    between = found is None and level is not None and attribute.value_of(level) is not None
    options = (*attribute.levels, str(level)) if between else attribute.levels
    if cell.options != options:
        cell.options = options
    cell.index = len(attribute.levels) if between else found
