"""The answers panel: a file as it comes, simulated respondents, or the pilot's answers."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import ipywidgets as w

from ..answers.read import read_answers
from ..answers.simulate import simulate_answers, simulate_respondents
from ..core.answers import Answers
from ..core.design import Design
from ..core.errors import ConjointError
from ..core.storage import fingerprint
from ..core.study import Study
from ..core.tables import read_sheet
from .controls import Fold, Form, choice, field, html, mark, number, reveal, row, stack, tabs, tick
from .files import FOLDER, FilePicker, content_of, data_files
from .markup import Name, call, caption, message, table, tiles
from .panel import Panel

FILES = ("file", "design", "labels", "traits")
_ORIGINS = {"file": "From a file", "simulated": "Simulate respondents", "pilot": "Pilot answers"}
_COLUMNS = {
    "respondent": "Respondent",
    "task": "Task",
    "alternative": "Alternative",
    "chosen": "Chosen",
    "version": "Version",
    "none": "None flag",
    "price": "Price",
    "weight": "Weight",
    "seconds": "Seconds taken",
}
_LISTS = {
    "attributes": "Attributes",
    "choice_columns": "Questions with the choices",
    "dual_response": "Would-you-buy questions",
}
_ENCODINGS = {
    None: "Unicode",
    "cp1252": "Western European (Windows)",
    "cp1250": "Central European (Windows)",
    "cp932": "Japanese",
    "gb18030": "Chinese",
}
_PREVIEWED = 40  # columns


class AnswersPanel(Panel):
    """Reads or simulates answers. Takes a file and the keywords of `read_answers`; `value` is the Answers.

    `source` is the Study, if there is one. Simulation needs a Design, given to `use`.
    """

    makes, takes = Answers, Study
    remedy = (
        "The study, the design, the file or the settings have changed. Read or simulate the answers again."
    )

    def __init__(
        self,
        file: str | PathLike[str] = "",
        *,
        study: Study | None = None,
        folder: str | PathLike[str] = FOLDER,
        **options: Any,
    ) -> None:
        super().__init__()
        self.folder = Path(folder)
        self._inputs: dict[str, tuple[Any, str]] = {"simulated": (None, ""), "pilot": (None, "")}
        self._previewed: object = None
        self.origin = self.watch(tabs(_ORIGINS))
        self._with_study = self.watch(
            tick("Match the file to the study's attributes and levels", True), self._changed
        )
        self.form = self.watch(self._reading_form(), self._changed)
        self.people = Form(
            respondents=number("Respondents", 300),
            spread=number("Spread", 0.8, "How much people differ, as a standard deviation of part-worths"),
            seed=number("Seed", 0),
        )
        self._preview, self._account = html("", "cw-preview"), html()
        self._questions = Fold(
            "Columns: only for what the file cannot tell",
            self.form.row(*_COLUMNS, "declined", "sheet", "encoding"),
            self.form.row(*_LISTS),
        )
        primary = {"button_style": "primary", "icon": "play"}
        self._pages = {
            "file": stack(
                row(self.form["file"], self.button("Read", self.read, "Read the file again", **primary)),
                self._with_study,
                Fold(
                    "Further files: the design, level labels, traits",
                    *(self.form[name] for name in FILES[1:]),
                ),
                self._questions,
                self.form.note,
                self._preview,
            ),
            "simulated": row(
                *self.watch(self.people).controls.values(), self.button("Simulate", self.simulate, **primary)
            ),
            "pilot": row(self.button("Use the pilot answers", self._take_pilot, **primary)),
        }
        self.controls.children = [self.origin, *self._pages.values()]
        self.output.children = [self._account]
        self.begin(study)
        if file:
            self.load({"file": file, **options})

    def _reading_form(self) -> Form:
        return Form(
            file=FilePicker(
                self, "Answers file", "CSV, Excel, SPSS, Parquet or .cho, as your survey tool exports it"
            ),
            design=FilePicker(
                self, "Design file", "If the answers hold only each respondent's version and picks"
            ),
            labels=FilePicker(self, "Labels file", "A column of level labels for each attribute"),
            traits=FilePicker(self, "Traits file", "A row for each respondent, joined by identifier"),
            **{name: choice(label, {None: "Find it"}, f"{name}=") for name, label in _COLUMNS.items()},
            **{
                name: field(
                    w.SelectMultiple,
                    label,
                    f"{name}=. Hold Shift or Ctrl to pick several.",
                    rows=7,
                    wide=True,
                )
                for name, label in _LISTS.items()
            },
            declined=field(w.Text, 'The answer for "would not buy"', continuous_update=False),
            sheet=field(w.Text, "Sheet", placeholder="The first", continuous_update=False),
            encoding=choice("Text encoding", _ENCODINGS),
        )

    def use(self, design: Design | None, pilot: Answers | None = None) -> None:
        """Give the design that simulated people answer, and the pilot's answers."""
        for origin, value in (("simulated", design), ("pilot", pilot)):
            if value is not self._inputs[origin][0]:
                with self.acting(keep_error=True):
                    self._inputs[origin] = value, fingerprint(value)

    @property
    def keywords(self) -> dict[str, Any]:
        """The study file's [answers] section."""
        values = self.form.values
        if declined := values.pop("declined", ""):
            columns = values.get("dual_response")
            values["dual_response"] = {"columns": columns, "no": declined} if columns else declined
        return values

    @property
    def study(self) -> Study | None:
        """The study that a file is read with."""
        return self.source if self._with_study.value else None

    def load(self, keywords: dict[str, Any]) -> None:
        """Fill the form from the keywords of `read_answers`, with `file`, and read."""
        with self.acting():
            self.origin.value = "file"
            self.form.values = {k: str(v) if isinstance(v, PathLike) else v for k, v in keywords.items()}
            self.read()

    def _changed(self) -> None:
        if self.form["file"].value:
            self.read()

    def read(self) -> None:
        with self.acting():
            self._show_preview()
            keywords = self.keywords
            if "file" not in keywords:
                raise ConjointError("Choose the answers file, or upload it.")
            if self.study is not None and self.source_stale:
                raise ConjointError(
                    "The study is not complete. Finish it, or read the file without matching it."
                )
            self.publish(read_answers(keywords.pop("file"), study=self.study, **keywords))

    def simulate(self) -> None:
        with self.acting():
            self.origin.value, design = "simulated", self._inputs["simulated"][0]
            if design is None:
                raise ConjointError("Simulated people need a current design to answer. Make one first.")
            people = simulate_respondents(design.study, **self._simulation)
            self.publish(simulate_answers(design, people, seed=self._simulation["seed"]))

    @property
    def _simulation(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.people.controls.items()}

    def _take_pilot(self) -> None:
        if (pilot := self._inputs["pilot"][0]) is None:
            raise ConjointError(
                "There are no pilot answers. Answer some tasks under Design, Preview and pilot."
            )
        self.publish(replace(pilot, notes=("These are pilot answers.", *pilot.notes)))

    def _show_preview(self) -> None:
        """The file's first rows, and its columns as the choices of the form."""
        name, how = self.form["file"].value, {key: self.keywords.get(key) for key in ("sheet", "encoding")}
        if self._previewed == (previewed := (content_of(name), how)):
            return
        self._previewed, self._preview.value = previewed, ""
        try:
            sheet = read_sheet(name, **how)
        except ConjointError:  # reading says why, unless the file is no table at all, as a .cho file is not
            return
        columns = {column: column for column in sheet.columns}
        for key in (*_COLUMNS, *_LISTS):
            self.form.offer(key, columns if key in _LISTS else {None: "Find it", **columns})
        first = sheet.preview(5).iloc[:, :_PREVIEWED].rename_axis("Row")
        title = f"The first of {len(sheet):,} rows" + (
            f", and of {len(columns):,} columns" if len(columns) > _PREVIEWED else ""
        )
        self._preview.value = table(first, title, tidy=False, headings=columns)

    def recipe(self) -> str:
        if self.given:
            return "given"
        origin = self.origin.value
        if origin != "file":
            return fingerprint([origin, self._inputs[origin][1], origin == "simulated" and self._simulation])
        values = self.keywords
        contents = [content_of(values[name]) for name in FILES if name in values]
        return fingerprint([sorted(values.items()), contents, self.study])

    @property
    def from_file(self) -> bool:
        return self.origin.value == "file" and not self.given

    @property
    def is_old(self) -> bool:
        return (
            self.from_file and self.study is not None and self.source_stale
        ) or self.made_from != self.recipe()

    def arrange(self) -> None:
        for origin, page in self._pages.items():
            reveal(page, origin == self.origin.value)
        reveal(self._with_study, self.source is not None)
        names = data_files(self.folder)
        for name in FILES:
            self.form[name].suggest(names)
        # The reader asks for what it lacks by keyword. Point at the control that answers it.
        for name, control in self.form.controls.items():
            mark(control, "cw-asked", f"{name}=" in self.error)
            if f"{name}=" in self.error:
                self._pages["file"].children[2 if name in FILES else 3].selected_index = 0

    def advice(self) -> str:
        if self.value is None and not self.error:
            return message(
                "Choose or upload the answers. Before fieldwork, simulate some to try the study.",
                "hint",
            )
        return super().advice()

    def draw(self) -> None:
        answers = self.value
        figures = {
            "respondents": answers.n_respondents,
            "choices": answers.n_tasks,
            "attributes": len(answers.study.declared),
        }
        parts = [
            tiles({label: f"{count:,}" for label, count in figures.items()}),
            *map(caption, answers.notes),
        ]
        if len(answers.left_out):
            parts.append(table(answers.left_out, "What was left out"))
        self._account.value = "".join(parts)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "origin": self.origin.value,
            "with_study": self._with_study.value,
            "file": self.form.values,
            "people": self.people.values,
        }

    def restore(self, settings: dict[str, Any]) -> None:
        self.origin.value, self._with_study.value = settings["origin"], settings["with_study"]
        self.form.values, self.people.values = settings["file"], settings["people"]
        if self.form["file"].value:
            self._show_preview()

    def code(self) -> str:
        if self.origin.value == "pilot":
            return "# The pilot's own panel shows the code for its answers."
        if self.origin.value == "simulated":
            people = call("cw.simulate_respondents", Name("study"), **self._simulation)
            seed = self._simulation["seed"]
            return f"people = {people}\nanswers = cw.simulate_answers(design, people, seed={seed})"
        keywords = self.keywords | ({} if self.study is None else {"study": Name("study")})
        return "answers = " + call("cw.read_answers", keywords.pop("file", "answers.csv"), **keywords)
