"""Plain controls in the workbench's style, and forms that turn them into keywords."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ipywidgets as w
from traitlets import TraitError, observe

from ..report.page import asset
from .markup import caption

_AS_IT_IS = sentinel("_AS_IT_IS")
_SHARED: dict[Any, Any] = {}


def _shared(make: Callable[[], Any]) -> Any:
    """One widget for all, made again if it has been closed, as `Widget.close_all` does."""
    if make not in _SHARED or _SHARED[make].comm is None:
        _SHARED[make] = make()
    return _SHARED[make]


def _new_style_sheet() -> w.HTML:
    own = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    return w.HTML(f"<style>{asset('section.css')}{own}</style>", layout={"display": "none"})


def style_sheet() -> w.HTML:
    return _shared(_new_style_sheet)


def shared_parts(kind: Any) -> dict[str, Any]:
    """One layout and one style for all. The style sheet sets the look, and by default each widget sends two
    more widgets of its own to the browser.
    """
    return {name: _shared(getattr(kind, name).klass) for name in ("layout", "style") if hasattr(kind, name)}


def lean(kind: Any, *arguments: Any, **options: Any) -> Any:
    return kind(*arguments, **shared_parts(kind), **options)


def html(markup: str = "", *classes: str) -> w.HTML:
    # Without these two classes, MathJax reads "$100 to $200" as a formula.
    return lean(w.HTML, markup, _dom_classes=("mathjax_ignore", "tex2jax_ignore", *classes))


def row(*children: w.Widget, classes: Sequence[str] = ()) -> w.HBox:
    return lean(w.HBox, children, _dom_classes=("cw-row", *classes))


def stack(*children: w.Widget) -> w.VBox:
    return lean(w.VBox, children, _dom_classes=("cw-stack",))


class Fold(w.Accordion):
    """A part that starts closed. `build` makes its contents when it is first opened."""

    def __init__(
        self, title: str, *children: w.Widget, build: Callable[[], Sequence[w.Widget]] | None = None
    ) -> None:
        self._build = build
        super().__init__([stack(*children)], titles=[title], **shared_parts(w.Accordion))

    @property
    def is_open(self) -> bool:
        return self.selected_index is not None

    @observe("selected_index")
    def _opened(self, _: object) -> None:
        if self.is_open and self._build:
            self.children[0].children, self._build = self._build(), None


def tabs(options: Mapping[Any, str] = frozendict(), *classes: str) -> w.ToggleButtons:
    return lean(w.ToggleButtons, options=_pairs(options), _dom_classes=classes)


def _pairs(options: Mapping[Any, str]) -> tuple[tuple[str, Any], ...]:
    return tuple((text, value) for value, text in options.items())


def grid() -> w.GridBox:
    return w.GridBox(_dom_classes=("cw-grid",))


def field(kind: type, label: str = "", tip: str = "", *, wide: bool = False, **options: Any) -> Any:
    """A control under its label. The label must be our own text, because Jupyter typesets it."""
    classes = ("cw-field", "cw-wide") if wide else ("cw-field",)
    return lean(kind, description=label, tooltip=tip or None, _dom_classes=classes, **options)


class _List(w.Dropdown):
    """An option may have the value None, as "Everyone" has.

    A plain Dropdown goes blank when that is chosen, and with some hash seeds it also starts blank.
    """

    @observe("value")
    def _propagate_value(self, change: Any) -> None:
        if change.new is None and None in self._options_values:
            self.index = self._options_values.index(None)
        else:
            super()._propagate_value(change)


def choice(label: str, options: Mapping[Any, str], tip: str = "", **more: Any) -> w.Dropdown:
    """A drop-down list, from each value to its wording."""
    return field(_List, label, tip, options=_pairs(options), **more)


def number(label: str, value: float, tip: str = "") -> Any:
    return field(w.IntText if isinstance(value, int) else w.FloatText, label, tip, value=value)


def tick(label: str, value: bool, tip: str = "") -> w.Checkbox:
    return lean(w.Checkbox, value, description=label, tooltip=tip or None, indent=False)


def mark(widget: w.DOMWidget, kind: str, on: object) -> None:
    """Give a widget a CSS class, or take it away."""
    if bool(on) != (kind in widget._dom_classes):
        (widget.add_class if on else widget.remove_class)(kind)


def reveal(widget: w.DOMWidget, shown: object) -> None:
    mark(widget, "cw-hidden", not shown)


def offer(control: Any, options: Mapping[Any, str], chosen: Any = _AS_IT_IS) -> None:
    """Change what a list offers, and select `chosen`, or what was selected, as far as that is on offer."""
    pairs, wanted = _pairs(options), control.value if chosen is _AS_IT_IS else chosen
    if pairs == tuple(control.options) and wanted == control.value:
        return
    control.options = pairs
    if isinstance(control, w.SelectMultiple) or not hasattr(control, "index"):
        control.value = tuple(one for one in wanted if one in options)
    elif options:
        control.index = list(options).index(wanted) if wanted in options else 0


def refill(box: w.Box, children: Iterable[w.Widget]) -> None:
    """Replace a box's children, and free those that leave."""
    before, box.children = box.children, tuple(children)
    for child in set(before) - set(box.children):
        free(child)


def free(widget: w.Widget) -> None:
    """Close a widget and all that it is made of, which the kernel and the browser would otherwise keep."""
    parts = [
        *(one for name in ("children", "marks") for one in getattr(widget, name, ())),
        *(getattr(widget, name, None) for name in ("layout", "style", "tooltip")),
    ]
    widget.close()
    for part in parts:
        if isinstance(part, w.Widget) and part not in _SHARED.values():
            free(part)


class Form:
    """Controls by keyword. `values` holds those that differ from their defaults, as a study file would.

    A setting that no control can show is carried along, until its control is changed or it is cleared.
    """

    def __init__(self, **controls: Any) -> None:
        self.controls = controls
        self._listed, self.clear = html(), lean(w.Button, description="Clear", tooltip="Drop these settings")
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
