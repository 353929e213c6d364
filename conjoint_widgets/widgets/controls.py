"""Plain controls in the workbench's style, and forms that turn them into keywords."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import ipywidgets as w
from traitlets import TraitError, Tuple, observe

from ..report.page import asset
from .markup import caption


@cache
def style_sheet() -> w.HTML:
    own = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    return w.HTML(f"<style>{asset('section.css')}{own}</style>", layout={"display": "none"})


@cache
def _shared(kind: Any) -> w.Widget:
    return kind()


def lean(kind: Any, *arguments: Any, **options: Any) -> Any:
    """A widget that shares its layout and style with others. The style sheet sets the look, and by default
    each widget sends two more of its own to the browser.
    """
    traits = kind.class_traits()
    parts = {name: _shared(traits[name].klass) for name in ("layout", "style") if name in traits}
    return kind(*arguments, **parts, **options)


def html(markup: str = "", *classes: str) -> w.HTML:
    # Without these two classes, MathJax reads "$100 to $200" as a formula.
    return lean(w.HTML, markup, _dom_classes=("mathjax_ignore", "tex2jax_ignore", *classes))


def row(*children: w.Widget, classes: Sequence[str] = ()) -> w.HBox:
    return lean(w.HBox, children, _dom_classes=("cw-row", *classes))


def stack(*children: w.Widget) -> w.VBox:
    return lean(w.VBox, children, _dom_classes=("cw-stack",))


def fold(title: str, *children: w.Widget) -> w.Accordion:
    return w.Accordion([stack(*children)], titles=[title])


def grid() -> w.GridBox:
    return w.GridBox(_dom_classes=("cw-grid",))


def field(kind: type, label: str = "", tip: str = "", *, wide: bool = False, **options: Any) -> Any:
    """A control under its label. The label must be our own text, because Jupyter typesets it."""
    classes = ("cw-field", "cw-wide") if wide else ("cw-field",)
    return lean(kind, description=label, tooltip=tip or None, _dom_classes=classes, **options)


def choice(label: str, options: Mapping[Any, str], tip: str = "", **more: Any) -> w.Dropdown:
    """A drop-down list, from each value to its wording."""
    return field(w.Dropdown, label, tip, options=[(text, value) for value, text in options.items()], **more)


def number(label: str, value: float, tip: str = "") -> Any:
    return field(w.IntText if isinstance(value, int) else w.FloatText, label, tip, value=value)


def tick(label: str, value: bool, tip: str = "") -> w.Checkbox:
    return w.Checkbox(value, description=label, tooltip=tip or None, indent=False)


def mark(widget: w.DOMWidget, kind: str, on: object) -> None:
    """Give a widget a CSS class, or take it away."""
    if bool(on) != (kind in widget._dom_classes):
        (widget.add_class if on else widget.remove_class)(kind)


def reveal(widget: w.DOMWidget, shown: object) -> None:
    mark(widget, "cw-hidden", not shown)


def offer(control: Any, options: Mapping[Any, str]) -> None:
    """Change what a list offers, and keep the selection where it is still on offer."""
    pairs, before = tuple((text, value) for value, text in options.items()), control.value
    if pairs == tuple(control.options):
        return
    control.options = pairs
    if isinstance(control, w.SelectMultiple | Picks):
        control.value = tuple(one for one in before if one in options)
    elif options:
        control.index = list(options).index(before) if before in options else 0


def refill(box: w.Box, children: Iterable[w.Widget]) -> None:
    """Replace a box's children, and free those that leave."""
    before, box.children = box.children, tuple(children)
    for child in before:
        if child not in box.children:
            _free(child)


def _free(widget: w.Widget) -> None:
    parts = [
        *getattr(widget, "children", ()),
        getattr(widget, "layout", None),
        getattr(widget, "style", None),
    ]
    widget.close()
    for part in parts:
        if isinstance(part, w.Widget) and (
            isinstance(part, w.DOMWidget) or part is not _shared(part.__class__)
        ):
            _free(part)


class Picks(w.HBox):
    """Several choices from a list: each is added from a drop-down, and removed by a click on it."""

    options = Tuple()
    value = Tuple()

    def __init__(self, label: str, tip: str = "") -> None:
        self._adder, self._chips = field(w.Dropdown, label, tip), row()
        super().__init__([self._adder, self._chips], _dom_classes=("cw-row",))
        self._adder.observe(self._add, "value")
        self._show()

    def _add(self, change: Any) -> None:
        if change.new is not None:
            self.value = (*self.value, change.new)

    @observe("options", "value")
    def _show(self, _: object = None) -> None:
        texts = {value: text for text, value in self.options}
        left = [(text, value) for value, text in texts.items() if value not in self.value]
        self._adder.index = None
        self._adder.options = [("Add…" if left else "Nothing to add", None), *left]
        self._adder.index, self._adder.disabled = 0, not left
        refill(self._chips, [self._chip(one, texts.get(one, str(one))) for one in self.value])

    def _chip(self, value: Any, text: str) -> w.Button:
        chip = w.Button(description=text, icon="times", tooltip=f"Remove {text}", _dom_classes=("cw-chip",))
        chip.on_click(lambda _: setattr(self, "value", tuple(one for one in self.value if one != value)))
        return chip


class Form:
    """Controls by keyword. `values` holds those that differ from their defaults, as a study file would.

    A setting that no control can show is carried along, until its control is changed or it is cleared.
    """

    def __init__(self, **controls: Any) -> None:
        self.controls = controls
        self._listed, self.clear = html(), w.Button(description="Clear", tooltip="Drop these settings")
        self.note = row(self._listed, self.clear, classes=["cw-middle", "cw-hidden"])
        self.clear.on_click(lambda _: self._drop(*self._carried))
        self._defaults = {name: control.value for name, control in controls.items()}
        self._carried: dict[str, Any] = {}
        for name, control in controls.items():
            control.observe(lambda _, name=name: self._drop(name), "value")

    def __getitem__(self, name: str) -> Any:
        return self.controls[name]

    def row(self, *names: str) -> w.HBox:
        return row(*(self.controls[name] for name in names or self.controls))

    @property
    def values(self) -> dict[str, Any]:
        changed = {name: c.value for name, c in self.controls.items() if c.value != self._defaults[name]}
        return {name: _nested(list, value) for name, value in changed.items()} | self._carried

    @values.setter
    def values(self, values: Mapping[str, Any]) -> None:
        carried = {name: value for name, value in values.items() if name not in self.controls}
        for name, control in self.controls.items():
            value = _nested(tuple, values.get(name, self._defaults[name]))
            try:
                control.value = value
            except TraitError, TypeError, ValueError:
                control.value = self._defaults[name]
            if control.value != value:
                control.value, carried[name] = self._defaults[name], values[name]
        self._carried = carried
        self._drop()

    def offer(self, name: str, options: Mapping[Any, str]) -> None:
        """Change a list's options. A choice that is no longer among them is carried, never dropped unseen."""
        values = self.values
        offer(self.controls[name], options)
        self.values = values

    def _drop(self, *names: str) -> None:
        self._carried = {name: value for name, value in self._carried.items() if name not in names}
        listed = "; ".join(f"{key} = {value}" for key, value in self._carried.items())
        self._listed.value = caption(f"Also set: {listed}")
        reveal(self.note, listed)


def _nested(kind: type, value: Any) -> Any:
    return kind(_nested(kind, one) for one in value) if isinstance(value, list | tuple) else value
