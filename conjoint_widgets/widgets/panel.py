"""What every panel has: a value, a source, staleness, errors in words, and the code that reproduces it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from typing import Any, ClassVar

import ipywidgets as w
import traitlets
from IPython import get_ipython

from ..core.errors import ConjointError
from ..core.storage import fingerprint
from .controls import Form, html, lean, mark, reveal, shared_parts, stack, style_sheet
from .markup import in_words, message
from .warning_filter import unwarned

LOCK = threading.RLock()
"""Held while any panel changes. Clicks, cells, jobs and timers each arrive on a thread of their own."""


class Held(traitlets.Any):
    """A trait that is compared by identity, because tables and fits have no plain equality."""

    def set(self, obj: Any, value: Any) -> None:
        before, value = obj._trait_values.get(self.name), self._validate(obj, value)
        obj._trait_values[self.name] = value
        if value is not before:
            obj._notify_trait(self.name, before, value)


class Panel(w.VBox):
    """One step of a study.

    value: what the panel has made. Python may read it, set it and observe it.
    source: what it works on, which is the value of the step before. `source_stale` says that this is old.
    stale: whether `value` no longer follows from the source and the settings shown.
    error: what last went wrong, in words. `failure` holds the exception.
    revision: counts changes of any kind.
    """

    value = Held(None, allow_none=True)
    source = Held(None, allow_none=True)
    source_stale = traitlets.Bool(False)
    stale = traitlets.Bool(False)
    error = traitlets.Unicode()
    revision = traitlets.Int()

    children: Any
    makes: ClassVar[Any] = object
    takes: ClassVar[Any] = object
    keeps_value: ClassVar[bool] = True  # False where the value follows at once from source and settings
    without_source: ClassVar[str] = ""
    without_value: ClassVar[str] = ""
    remedy: ClassVar[str] = ""

    def __init__(self) -> None:
        self._depth, self._publishing = 0, False
        self.given = False  # whether the value was set from Python, so that the settings may not explain it
        self.failure: Exception | None = None
        self.made_from = self.source_key = ""
        self.form = Form()
        self.controls, self.output = stack(), stack()
        self._banner, self._code = html(), html()
        self.show_code = lean(
            w.ToggleButton,
            description="Show the code",
            icon="code",
            tooltip="The Python that gives the same result",
            _dom_classes=("cw-small", "cw-code-toggle"),
        )
        parts = [style_sheet(), self.controls, self._banner, self.output, self.show_code, self._code]
        super().__init__(parts, _dom_classes=("cw-root", "cw-panel"), **shared_parts(w.VBox))
        self.show_code.observe(lambda _: self._write_code(), "value")

    # What each panel fills in.

    def connect(self) -> None:
        """Fit the controls to a new source."""

    def adopt(self, value: Any) -> None:
        """Fit the controls to a value that was set from Python."""

    def belongs(self, value: Any) -> bool:
        """Whether a value that was set from Python can have come from the source."""
        return True

    def draw(self) -> None:
        """Show the value."""

    def arrange(self) -> None:
        """Enable and reveal controls. This runs after every change, so it must be quick."""

    def code(self) -> str:
        """The Python that makes this panel's value."""
        raise NotImplementedError

    @property
    def settings(self) -> dict[str, Any]:
        """All that the user has entered, as plain data."""
        return self.form.values

    def restore(self, settings: dict[str, Any]) -> None:
        self.form.values = settings

    def recipe(self) -> str:
        """A checksum of all that decides the value, so that undoing a change makes it current again."""
        return fingerprint([self.source_key, sorted(self.settings.items())])

    def identify(self, source: Any) -> str:
        return fingerprint(source) if self.keeps_value else ""

    # Changes.

    @contextmanager
    def acting(self, *, keep_error: bool = False) -> Iterator[None]:
        """Make a change: show any error in the panel, and then bring the panel up to date."""
        with LOCK, unwarned():
            with self.quietly():
                if self._depth == 1 and not keep_error:
                    self.error, self.failure = "", None
                with self.caught():
                    yield
                if self._depth == 1:
                    with self.caught():
                        self._refresh()
                    self._banner.value = message(self.error, "error") + self.advice()
            if not self._depth:
                self.revision += 1

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Change the panel's own controls without its responding."""
        with LOCK:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error, self.failure = in_words(error), error

    def handler(self, action: Callable[[], object] | None) -> Callable[..., None]:
        """A callback for the user's changes. It ignores those that the panel makes to its own controls."""

        def respond(*_: object) -> None:
            with LOCK:
                if not self._depth:
                    with self.acting():
                        if action:
                            action()

        return respond

    def watch(self, control: Any, action: Callable[[], object] | None = None) -> Any:
        """Respond to a control, or to each control of a form, and hand it back."""
        for one in control.controls.values() if isinstance(control, Form) else [control]:
            one.observe(self.handler(action), "value")
        if isinstance(control, Form):
            control.clear.on_click(self.handler(action))
        return control

    def button(self, text: str, action: Callable[[], object], tip: str = "", **options: Any) -> w.Button:
        small = {} if text else {"_dom_classes": ("cw-small",)}
        button = lean(w.Button, description=text, tooltip=tip or text, **small, **options)
        button.on_click(self.handler(action))
        return button

    def publish(self, value: Any, made_from: str | None = None, *, given: bool = False) -> None:
        """Hold a value that was made from the recipe `made_from`, by default the present one."""
        self.given = given
        self.made_from = self.recipe() if made_from is None and self.keeps_value else made_from or ""
        self._publishing = True
        try:
            self.value = value
        finally:
            self._publishing = False
        reveal(self.output, False) if value is None else self._draw()

    def _draw(self) -> None:
        try:
            self.draw()
        except Exception:
            reveal(self.output, False)  # or the last value's figures would pass for this one's
            raise
        reveal(self.output, True)

    def recall(self, settings: dict[str, Any], value: Any, made_from: str, given: bool) -> None:
        """Go back to a saved state."""
        with self.acting():
            try:
                self.restore(settings)
            finally:
                if self.keeps_value or (value is not None and self.value is None):
                    self.publish(value, made_from, given=given)

    def insert(self, part: w.Widget, *, after: w.Widget) -> None:
        at = self.children.index(after) + 1
        self.children = (*self.children[:at], part, *self.children[at:])

    def redraw(self) -> None:
        if self.value is not None:
            self.draw()

    def begin(self, source: Any, value: Any = None) -> None:
        """The end of each constructor."""
        with self.acting():
            reveal(self.output, False)
            if source is None:
                self.connect()
        self.source = source
        if value is not None:
            self.value = value

    @traitlets.validate("value", "source")
    def _check(self, proposal: Any) -> Any:
        name = proposal.trait.name
        wanted = self.makes if name == "value" else self.takes
        if proposal.value is not None and not isinstance(proposal.value, wanted):
            kinds = " or ".join(kind.__name__ for kind in (wanted if isinstance(wanted, tuple) else [wanted]))
            raise ConjointError(
                f"The {name} of a {type(self).__name__} must be {kinds}, not {type(proposal.value).__name__}."
            )
        return proposal.value

    @traitlets.observe("value")
    def _value_set(self, change: Any) -> None:
        with LOCK:
            if not self._publishing:
                with self.acting():
                    self.adopt(change.new)
                    if self.keeps_value:
                        self.publish(change.new, None if self.belongs(change.new) else "", given=True)

    @traitlets.observe("source")
    def _source_set(self, change: Any) -> None:
        with self.acting():
            self.source_key = self.identify(change.new)
            self.connect()

    @traitlets.observe("source_stale")
    def _source_aged(self, _: Any) -> None:
        self.look_again()

    def look_again(self) -> None:
        """Judge again whether the value is stale."""
        with self.acting(keep_error=True):
            pass

    @property
    def is_old(self) -> bool:
        return self.source_stale or (self.keeps_value and self.made_from != self.recipe())

    @property
    def current(self) -> Any:
        """The value, or None if it is stale."""
        return None if self.stale else self.value

    def advice(self) -> str:
        """The band between the controls and the output, as HTML."""
        if self.stale:
            cause = (
                "An earlier step has changed: bring that up to date first."
                if self.source_stale
                else self.remedy
            )
            return message(f"Out of date. {cause}", "caution")
        if self.value is not None or self.error:
            return ""
        return message(self.without_source if self.source is None else self.without_value, "hint")

    def _refresh(self) -> None:
        self.stale = self.value is not None and self.is_old
        mark(self.output, "cw-stale", self.stale)
        self.arrange()
        self._write_code()

    def _write_code(self) -> None:
        code = escape(self.code()) if self.show_code.value else ""
        if code and self.given and self.value is not None:
            code = f"# The value shown was set from Python. The panel's own settings say:\n{code}"
        self._code.value = code and f'<pre class="cw-code">{code}</pre>'

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class Soon:
    """Calls a function once changes have paused. Outside a notebook it calls at once."""

    def __init__(self, seconds: float, function: Callable[[], None]) -> None:
        self._seconds, self._function = seconds, function
        self._timer: threading.Timer | None = None

    def __call__(self, *_: object) -> None:
        if not hasattr(get_ipython(), "kernel"):
            self._function()
            return
        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(self._seconds, self._function)
        self._timer.start()
