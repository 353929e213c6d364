"""The study editor: attributes, levels, the price and None, with undo."""

import tomllib
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as w

from ..checks.sample_sizes import sample_size
from ..core.coding import Coding
from ..core.errors import ConjointError
from ..core.study import Study
from ..core.study_file import read_study, study_text
from ..report.inputs import EXAMPLE
from .controls import Fold, choice, field, html, lean, mark, offer, refill, row, shared_parts, stack
from .draft import Draft, Entry
from .markup import call, caption, message, tiles
from .panel import Panel
from .study_rules import Pairs, Products
from .study_structure import ConditionalPrices, Dependencies, StatusQuo

_MOST_UNDOS, _SHORT_LABEL = 200, 28
_ORDERS = {
    "": "No obvious order",
    "rising": "Later levels are better",
    "falling": "Earlier levels are better",
}
_NONES = {False: "Not offered", True: "Offered in each task", "dual": "Asked after each choice"}
_IN_THE_EDITOR = {
    '{"Cheap": 9.99}.': '"Cheap = 9.99" on each line. If they are tiers, fill in Conditional prices.',
    "conditional_prices has": "The table of conditional prices has",
    "only_with runs": '"Only with" runs',
}


class StudyPanel(Panel):
    """Type or paste a study. `value` is the Study, and is stale while what is typed is incomplete."""

    makes = Study
    keeps_value = False
    without_source = (
        "Name each attribute of your product, such as Brand or Price, and type its levels, one on a line."
        " If you already have answers, go straight to the Answers tab."
    )

    def __init__(self, study: Study | None = None) -> None:
        super().__init__()
        self.draft = Draft()
        self.questionnaire = {"tasks": 12, "alternatives": 3}
        self._past: list[Draft] = []
        self._future: list[Draft] = []
        self._typing: object = None
        self._problem = ""
        self._cards: dict[int, _Card] = {}
        self._deck, self._summary = lean(w.Box, _dom_classes=("cw-cards",)), html()
        self._undo = self.button("Undo", self.undo, icon="undo")
        self._redo = self.button("Redo", self.redo, icon="repeat")
        self._price = choice(
            "Price attribute", {None: "No price"}, "Needed for revenue and willingness to pay"
        )
        self._none = choice("None option", _NONES, 'Whether respondents may answer "None of these"')
        self.watch(self._price, lambda: self.edit(replace(self.draft, price=self._price.value)))
        self.watch(self._none, lambda: self.edit(replace(self.draft, none=self._none.value)))
        self._parts = [kind(self) for kind in (Pairs, Products, Dependencies, ConditionalPrices, StatusQuo)]
        buttons = [
            self.button(
                "Add attribute", lambda: self.edit(self.draft.added()), icon="plus", button_style="primary"
            ),
            self._undo,
            self._redo,
            self.button("Load the example", lambda: self.adopt(read_study(EXAMPLE)), "A study of headphones"),
        ]
        self.controls.children = [
            row(*buttons, html("", "cw-grow"), self._price, self._none),
            self._deck,
        ]
        self.output.children = [self._summary]
        self.insert(stack(self._paste_box(), *(part.fold for part in self._parts)), after=self.output)
        self.begin(None, study)

    def _paste_box(self) -> w.Widget:
        cells = field(w.Textarea, "Cells", wide=True, placeholder="Copy the cells, and paste them here")
        across = choice("Attribute names are", {True: "In the first row", False: "In the first column"})

        def paste() -> None:
            self.edit(self.draft.pasted(cells.value, across=across.value))
            cells.value = ""

        return Fold("Paste from a spreadsheet", row(cells, across, self.button("Add to the study", paste)))

    def edit(self, draft: Draft, typing: object = None) -> None:
        """Move to a new draft. Keystrokes in one box, named by `typing`, make one step of undo."""
        if draft != self.draft and (typing is None or typing != self._typing):
            self._past = [*self._past[-_MOST_UNDOS:], self.draft]
        self._future, self._typing = [], typing
        self._show(draft)

    def undo(self) -> None:
        self._step(self._past, self._future)

    def redo(self) -> None:
        self._step(self._future, self._past)

    def _step(self, origin: list[Draft], destination: list[Draft]) -> None:
        with self.acting():
            if origin:
                destination.append(self.draft)
                self._typing = None
                self._show(origin.pop())

    def _show(self, draft: Draft) -> None:
        self.draft, self._problem = draft, ""
        self._cards = {one.key: self._cards.get(one.key) or _Card(self, one.key) for one in draft.entries}
        for entry in draft.entries:
            self._cards[entry.key].show(entry)
        refill(self._deck, self._cards.values())
        texts = [text for one in draft.entries for text in (one.name, *one.levels.values())]
        mark(self._deck, "cw-long", max(map(len, ["", *texts])) > _SHORT_LABEL)
        offer(self._price, {None: "No price", **draft.names}, draft.price)
        self._none.value = draft.none
        try:
            for part in self._parts:
                part.show()
            study = draft.study()
        except ConjointError as error:
            self._problem = str(error)
            for keyword, words in _IN_THE_EDITOR.items():
                self._problem = self._problem.replace(keyword, words)
        else:
            self.publish(self.value if study == self.value else study)

    def connect(self) -> None:
        self._show(self.draft)

    def adopt(self, value: Study | None) -> None:
        self.edit(Draft() if value is None else Draft.of(value))

    def draw(self) -> None:
        study, size = self.value, self.questionnaire
        needed = sample_size(study, **size)["respondents"]
        figures = {
            "attributes": str(len(study.declared)),
            "levels": str(sum(len(one.levels) for one in study.declared)),
            "parameters to estimate": str(Coding.of(study).n_parameters),
            "respondents, by rules of thumb": f"{needed.min():,} to {needed.max():,}",
        }
        rules = "; ".join(f"{rule}: {count:,}" for rule, count in needed.items())
        self._summary.value = tiles(figures) + caption(
            f"Respondents for {size['tasks']} tasks of {size['alternatives']} alternatives, in each group"
            f" that you report on. {rules}."
        )
        if study.is_structured:
            self._summary.value += caption(" ".join(study.structure()))

    def plan(self, tasks: int, alternatives: int) -> None:
        """Base the advice on a questionnaire of this size."""
        size = {"tasks": max(tasks, 1), "alternatives": max(alternatives, 1)}
        if size != self.questionnaire:
            self.questionnaire = size
            with self.acting(keep_error=True):
                self.redraw()

    def arrange(self) -> None:
        self._undo.disabled, self._redo.disabled = not self._past, not self._future

    @property
    def is_old(self) -> bool:
        return bool(self._problem)

    def advice(self) -> str:
        return message(f"Not complete yet. {self._problem}", "caution") if self._problem else super().advice()

    @property
    def settings(self) -> dict[str, Any]:
        return {"draft": self.draft}

    def restore(self, settings: dict[str, Any]) -> None:
        self._show(settings["draft"].structured())

    def code(self) -> str:
        if self.current is None:
            return "# The study is not complete yet."
        rules = {name: rule for name, rule in self.value.rules().items() if rule}
        return "study = " + call("cw.Study", tomllib.loads(study_text(self.value))["attributes"], **rules)


class _Card(w.VBox):
    """One attribute's controls."""

    def __init__(self, panel: StudyPanel, key: int) -> None:
        self._name = field(w.Text, "Attribute", placeholder="Such as Brand")
        tip = "Type, paste or reorder lines. To give a label an amount, write Cheap = 9.99 on each line."
        self._levels = field(w.Textarea, "Levels, one on a line", tip)
        self._order = choice("Ranking", _ORDERS, "A design avoids tasks with an obviously best product")

        def change(control: Any, edited: Any) -> None:
            panel.edit(
                panel.draft.changed(edited(panel.draft[key], control.value)), (key, control.description)
            )

        panel.watch(self._name, partial(change, self._name, lambda entry, name: replace(entry, name=name)))
        panel.watch(self._levels, partial(change, self._levels, Entry.retyped))
        panel.watch(
            self._order, partial(change, self._order, lambda entry, order: replace(entry, order=order))
        )
        tools = row(
            panel.button(
                "", lambda: panel.edit(panel.draft.moved(key, -1)), "Move earlier", icon="arrow-left"
            ),
            panel.button("", lambda: panel.edit(panel.draft.moved(key, 1)), "Move later", icon="arrow-right"),
            html("", "cw-grow"),
            panel.button("", lambda: panel.edit(panel.draft.removed(key)), "Delete attribute", icon="trash"),
        )
        super().__init__(
            [self._name, self._levels, self._order, tools], _dom_classes=("cw-card",), **shared_parts(w.VBox)
        )

    def show(self, entry: Entry) -> None:
        self._name.value, self._levels.value = entry.name, entry.text
        own = {entry.order: " < ".join(entry.ranking())} if isinstance(entry.order, tuple) else {}
        offer(self._order, {**_ORDERS, **own}, entry.order)
