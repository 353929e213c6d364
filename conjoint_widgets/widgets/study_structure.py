"""The study editor's controls for dependent attributes, conditional prices and a status quo."""

from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as w

from ..core.labels import natural_order
from .choosers import LevelPickers, Picks
from .controls import choice, field, html, offer, row, stack
from .draft import Key
from .markup import caption
from .study_rules import Crosstab, Part


class _Structural(Part):
    def _change(self, **changes: Any) -> None:
        draft = self._panel.draft
        self._panel.edit(draft.restructured(replace(draft.structure, **changes)))


class Dependencies(_Structural):
    title = "Attributes that only some products have"

    def _build(self) -> list[w.Widget]:
        panel = self._panel
        self._attribute = panel.watch(choice("Show", {}, "The attribute that some products lack"), self.show)
        self._parent = panel.watch(choice("Only with certain levels of", {}), self._set_parent)
        self._levels = panel.watch(Picks("These levels"), self._set_levels)
        hint = "For example, a waiting time that is shown only with the modes Bus and Train."
        return [html(caption(hint)), row(self._attribute, self._parent, self._levels)]

    def _count(self) -> int:
        return len(self._panel.draft.structure.dependent(self._panel.draft))

    def _fill(self) -> None:
        draft = self._panel.draft
        offer(self._attribute, draft.names)
        key = self._attribute.value
        parent, levels = draft.structure.dependent(draft).get(key, (None, ()))
        others = {one: name for one, name in draft.names.items() if one != key}
        offer(self._parent, {None: "Always show it", **others}, parent)
        offer(self._levels, {} if parent is None else draft[parent].levels, levels)

    def _set_parent(self) -> None:
        self._set(())

    def _set_levels(self) -> None:
        self._set(self._levels.value)

    def _set(self, levels: tuple[int, ...]) -> None:
        key, parent = self._attribute.value, self._parent.value
        rules = {one: rule for one, rule in self._panel.draft.structure.only_with.items() if one != key}
        self._change(only_with=rules if parent is None else rules | {key: (parent, levels)})


class ConditionalPrices(_Structural):
    title = "Conditional prices"

    def _build(self) -> list[w.Widget]:
        self._by = self._panel.watch(
            Picks("Prices depend on"), lambda: self._change(priced_by=self._by.value)
        )
        self._grid = Crosstab(self._cell, "minmax(80px, 120px)")
        hint = (
            "For prices that differ by brand or size. Choose the price attribute above, give it tiers as its"
            " levels, such as Low, Mid and High, and type the real prices here."
        )
        return [html(caption(hint)), self._by, self._grid.box]

    def _count(self) -> int:
        return len(self._panel.draft.structure.by(self._panel.draft))

    def _fill(self) -> None:
        draft, structure = self._panel.draft, self._panel.draft.structure
        priced = draft.price in draft.names
        others = {key: name for key, name in draft.names.items() if priced and key != draft.price}
        offer(self._by, others, tuple(structure.by(draft)))
        rows = {kind: " · ".join((draft.labels(kind) or {}).values()) for kind in structure.kinds(draft)}
        tiers = draft[draft.price].levels if rows and draft.price is not None else {}
        for (kind, tier), cell in self._grid.show(rows, tiers).items():
            cell.value = structure.prices.get(kind, {}).get(tier, "")

    def _cell(self, kind: tuple[Key, ...], tier: int, tip: str) -> w.Text:
        cell = field(w.Text, tip=tip, continuous_update=False)
        return self._panel.watch(cell, lambda: self._set(kind, tier, cell.value.strip()))

    def _set(self, kind: tuple[Key, ...], tier: int, typed: str) -> None:
        prices = self._panel.draft.structure.prices
        self._change(prices={**prices, kind: {**prices.get(kind, {}), tier: typed}})


class StatusQuo(_Structural):
    title = "Status quo"

    def _build(self) -> list[w.Widget]:
        self._pickers = self._panel.watch(LevelPickers("The status quo's {}", "Not shown"), self._set)
        remove = self._panel.button(
            "Remove the status quo", partial(self._change, status_quo={}), icon="trash"
        )
        hint = 'A product that every task shows last, such as "keep what I have". Choose its levels.'
        return [html(caption(hint)), stack(self._pickers, row(remove))]

    def _count(self) -> int:
        return int(bool(self._panel.draft.structure.current(self._panel.draft)))

    def _fill(self) -> None:
        draft, structure = self._panel.draft, self._panel.draft.structure
        levels: dict[int, dict[Any, str]] = {key: entry.levels for key, entry in draft.filled.items()}
        if draft.price is not None and (kinds := structure.kinds(draft)):
            typed = [text for kind in kinds for text in structure.prices.get(kind, {}).values() if text]
            levels[draft.price] = {text: text for text in natural_order(set(typed))}
        for key, level in structure.status_quo.items():
            if key in levels and isinstance(level, str):  # it may be spelt otherwise in the table
                levels[key] = levels[key] | {level: level}
        self._pickers.show(draft.names, levels, structure.status_quo)

    def _set(self) -> None:
        self._change(status_quo=self._pickers.value)
