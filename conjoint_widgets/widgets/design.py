"""The design panel: the search with its live plot, the design's quality and power, and its downloads."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from ..charts import design as charts
from ..charts.chart import Chart
from ..charts.formats import MISSING, shown
from ..checks.power import Power, power_job
from ..core.coding import TERMS
from ..core.design import Design
from ..core.design_files import read_design
from ..core.progress import Job, Progress
from ..core.storage import fingerprint
from ..core.study import Study
from ..design.judge import DesignQuality, judge_design
from ..report.design_export import write_design, write_questionnaire
from .choosers import Picks
from .controls import Fold, Form, choice, html, number, offer, reveal, row, tabs, tick
from .figures import Exhibit
from .files import FOLDER
from .jobs import JobPanel
from .markup import Name, call, caption, cautions, download, table, tiles
from .model_form import pairs_of, slopes_of
from .pilot import PilotPanel
from .priors import Priors
lazy from ..design.make import design_job

_VIEWS = {
    "balance": "Balance",
    "overlap": "Overlap",
    "precision": "Precision",
    "power": "Power",
    "pilot": "Preview and pilot",
    "files": "Download",
}
_FILES = {
    "design.csv": ("A table with labels (CSV)", "plain"),
    "design.xlsx": ("A table with labels (Excel)", "plain"),
    "design-sawtooth.csv": ("For Sawtooth Software", "sawtooth"),
    "design-qualtrics.csv": ("For Qualtrics", "qualtrics"),
    "questionnaire.html": ("A questionnaire to print", ""),
}
_NOT_KEYWORDS = ("file", "respondents", "difference", "question")
_MODEL = ("priors", *TERMS)


class DesignPanel(JobPanel):
    """Makes a questionnaire for a Study. Takes the keywords of `make_design`; `value` is the same Design.

    `power` and `pilot` are panels within it. Downloads are also written to `folder`.
    """

    makes, takes = Design, Study
    verb = "Make the design"
    without_source = "A design needs a complete study. List the attributes and their levels first."
    without_value = "Set the size of the questionnaire, and press Make the design."
    remedy = "The study or the settings have changed since this design. Make the design again."

    def __init__(
        self, study: Study | None = None, *, folder: str | PathLike[str] = FOLDER, **options: Any
    ) -> None:
        super().__init__()
        self.folder, self.power, self.pilot = Path(folder), PowerPanel(), PilotPanel()
        self._quality: DesignQuality | None = None
        self.form = Form(
            tasks=number("Tasks", 12, "Choices that each respondent makes"),
            alternatives=number("Alternatives", 3, "Products in each task, apart from None"),
            versions=number("Versions", 300, "Different questionnaires. Use a few for paper."),
            holdouts=number("Hold-out tasks", 0, "Fixed tasks that are added to test the model"),
            method=choice(
                "Method",
                {"efficient": "Efficient (lowest D-error)", "annealing": "Annealed orthogonal array"},
            ),
            effort=number("Effort", 1.0, "Multiplies the length of the search"),
            seed=number("Seed", 0, "The same seed gives the same design"),
            avoid_dominated=tick("Avoid obviously worse products", True, "Judged by the study's rankings"),
            linear=Picks("Will be fitted as a straight line"),
            interactions=Picks("Interactions to measure"),
            attributes_shown=number("Attributes shown", 0, "How many a task shows. With 0 it shows all."),
            always_shown=Picks("Always shown", "If a task shows only some attributes"),
            priors=Priors(),
        )
        self.watch(self.form)
        self.form.values = options
        names = list(self.form.controls)
        self.controls.children = [
            self.form.row(*names[:5]),
            Fold("More settings", *(self.form.row(*part) for part in (names[5:8], names[8:-1], names[-1:]))),
            self.form.note,
            self.run_bar,
        ]
        self._view = self.watch(tabs(_VIEWS), self._show_view)
        self._first, self._second = (
            self.watch(choice(label, {}), self._show_view) for label in ("Rows", "Columns")
        )
        self._file = self.watch(
            choice("File", {name: text for name, (text, _) in _FILES.items()}, wide=True), self._show_view
        )
        self._pair, self._detail, self._summary = row(self._first, self._second), Exhibit(), html()
        self.output.children = [
            self._summary,
            self._view,
            self._pair,
            self._file,
            self._detail,
            self.power,
            self.pilot,
        ]
        self.begin(study)

    @property
    def _options(self) -> dict[str, Any]:
        # A study file's [design] also has keys for the design's report.
        return {name: value for name, value in self.settings.items() if name not in _NOT_KEYWORDS}

    def connect(self) -> None:
        if self.source is not None:
            self.form.offer("linear", slopes_of(self.source))
            self.form.offer("interactions", pairs_of(self.source))
            self.form.offer("always_shown", {one.name: one.name for one in self.source.declared})
            self.form["priors"].fit_to(self.source)

    def adopt(self, value: Design | None) -> None:
        super().adopt(value)
        if value is not None:
            versions, tasks, alternatives, _ = value.levels.shape
            fixed = len(value.holdout_tasks)
            self.form.values = {
                "tasks": tasks - fixed,
                "alternatives": alternatives - bool(value.study.status_quo),
                "versions": versions,
                "holdouts": fixed,
            }
            if value.study != self.source:
                self.source = value.study

    def job(self) -> Job[Any]:
        if "file" in self.settings:
            return _read(self.settings["file"], self.source)
        return design_job(self.source, **self._options)

    def progress_charts(self, record: Progress[Any]) -> Sequence[Chart | str]:
        return charts.design_progress_charts(record.figures)

    def draw(self) -> None:
        design = self.value
        # An old design is judged as it is, since the settings may name attributes that it lacks.
        model = (
            {} if self.made_from != self.recipe() else {k: v for k, v in self.settings.items() if k in _MODEL}
        )
        self._quality = quality = judge_design(design, **model)
        figures = {
            "versions × tasks × alternatives": " × ".join(f"{size:,}" for size in design.levels.shape[:3]),
            "D-error (lower is better)": shown(quality.d_error, "{:.4f}"),
        }
        if (efficiency := shown(quality.efficiency, "{:.0%}")) != MISSING:
            figures["efficiency, against a perfect design"] = efficiency
        self._summary.value = cautions(quality.faults) + tiles(figures) + "".join(map(caption, design.notes))
        self.power.model = model
        self.power.source = self.pilot.source = design
        self._show_view()

    def arrange(self) -> None:
        super().arrange()
        self.power.source_stale = self.pilot.source_stale = self.stale
        self._file.disabled = self.stale

    def _show_view(self) -> None:
        view, quality = self._view.value, self._quality
        if quality is None:
            return
        names = quality.design.study.names
        offer(self._first, {name: name for name in names})
        offer(self._second, {name: name for name in names if name != self._first.value})
        for part, key in ((self.power, "power"), (self.pilot, "pilot"), (self._file, "files")):
            reveal(part, view == key)
        reveal(self.show_code, view not in ("power", "pilot"))  # those have their own
        reveal(self._pair, view == "balance" and len(names) > 1)
        items: list[Chart | str] = []
        if view == "balance":
            if len(names) > 1:
                items.append(
                    charts.pair_chart(quality.pair_frequencies(self._first.value, self._second.value))
                )
            items.append(charts.position_chart(quality.positions()))
        elif view == "overlap":
            items.append(charts.overlap_chart(quality.overlap()))
        elif view == "precision":
            items.append(
                charts.precision_chart(quality.standard_errors(self.settings.get("respondents", 300)))
            )
        elif view == "files" and self.made_from == self.recipe():
            # Named by content, because an earlier design may be in the field, and its answers need it.
            name = self._file.value.replace(
                ".", f"-{fingerprint([self.value.study, self.value.levels])[:6]}."
            )
            path, layout = self.folder / name, _FILES[self._file.value][1]
            written = (
                write_design(self.value, path, layout=layout)
                if layout
                else write_questionnaire(self.value, path)
            )
            items.append(download(written, "Download the file"))
        self._detail.show(*items)

    def code(self) -> str:
        model = {name: value for name, value in self.settings.items() if name in _MODEL}
        made = call("cw.make_design", Name("study"), **self._options)
        if "file" in self.settings:
            made = call("cw.read_design", self.settings["file"], Name("study"))
        return f"design = {made}\n{call('cw.judge_design', Name('design'), **model)}"


class PowerPanel(JobPanel):
    """Simulates studies on a Design, to see how many respondents it needs. `value` is the Power."""

    makes, takes = Power, Design
    verb, plots_results = "Simulate studies", True
    without_source = "There is no current design."
    without_value = "Simulate studies of several sizes, to see how many respondents can detect a difference."
    remedy = "The design or the settings have changed. Simulate again."

    def __init__(self, design: Design | None = None) -> None:
        super().__init__()
        self.model: dict[str, Any] = {}
        self.form = Form(
            difference=number("Difference", 0.2, "In part-worths. 0.2 is a preference of 55% to 45%."),
            target=number("Power wanted", 0.8, "The chance of detecting that difference"),
            simulations=number("Simulations", 100, "Studies of each size"),
        )
        self.controls.children = [self.watch(self.form).row(), self.run_bar]
        self.begin(design)

    def job(self) -> Job[Any]:
        return power_job(self.source, **self.model, **self.settings)

    def progress_charts(self, record: Progress[Any]) -> Sequence[Chart | str]:
        return [_curve(record.result())] if record.result and self.running else []

    def draw(self) -> None:
        needed = self.value.table()
        self.exhibit.show(_curve(self.value), table(needed, "Respondents needed", formats="{:,.0f}"))

    def code(self) -> str:
        return "power = " + call("cw.simulate_power", Name("design"), **self.model, **self.settings)


def _read(file: str, study: Study) -> Job[Design]:
    design = read_design(file, study)
    yield Progress("Read", 1, 1, lambda: design)


def _curve(power: Power) -> Chart:
    return charts.power_chart(power.curve(), power.target)
