"""The workbench: every panel of a study in one widget, each feeding the next."""

import threading
from os import PathLike
from pathlib import Path
from typing import Any

import ipywidgets as w

from ..checks.validation import model_keywords
from ..core.errors import ConjointError
from ..core.storage import load
from .answers import AnswersPanel
from .autosave import Autosave, PanelState, WorkbenchState
from .controls import Fold, choice, html, lean, offer, reveal, row, stack, style_sheet, tabs
from .design import DesignPanel
from .estimators import HBPanel, LogitPanel, SegmentPanel
from .files import FOLDER, content_of, seen_from
from .markup import caption, cautions, download, in_words, message
from .model_form import ModelForm
from .panel import LOCK, Panel, Soon
from .quality import QualityPanel
from .report import ReportPanel
from .results import ResultsPanel
from .simulator import SimulatorPanel
from .study import StudyPanel
from .translation import export_of, open_in, typable
from .validation_panel import ValidationPanel

_FITS = {"hb": "Hierarchical Bayes", "segments": "Segments", "logit": "Pooled logit"}
_ESTIMATE_PAGES = _FITS | {"validation": "Compare and validate"}
_TABS = {
    "Study": ("study",),
    "Design": ("design",),
    "Answers": ("answers", "quality"),
    "Estimate": tuple(_FITS),
    "Results": ("results",),
    "Simulator": ("simulator",),
    "Report": ("report",),
}


class Workbench(w.VBox):
    """A whole study without code. Its panels are `study`, `design`, `answers`, `quality`, `hb`, `segments`,
    `logit`, `validation`, `results`, `simulator` and `report`, and each has a `value`.

    file: a study file (.toml), an answers file, or a saved workbench (.conjoint) to start from.
    folder: where it saves itself and writes its files. If that holds earlier work on the same file, the
        work is resumed. The default is "conjoint-work", or the file's name with "-work".
    """

    def __init__(
        self,
        file: str | PathLike[str] | WorkbenchState | None = None,
        *,
        folder: str | PathLike[str] | None = None,
    ) -> None:
        path = None if file is None or isinstance(file, WorkbenchState) else Path(file).expanduser()
        # An answers file may grow while work on it goes on. Any other file that has changed is opened afresh.
        origin = (
            ""
            if path is None
            else path.name + (content_of(str(path)) if path.suffix.lower() in (".toml", ".conjoint") else "")
        )
        place = Path(folder or (f"{path.stem}-work" if path else "loaded-work" if file else FOLDER))
        if path and path.resolve() == (place / "study.toml").resolve():
            raise ConjointError(f"The workbench would write over {path}. Give it a folder of its own.")
        beside = seen_from(Path(), path.parent) if path else "."
        self._autosave = Autosave(place.expanduser(), None if folder and not file else origin, beside)
        self.other_sections: dict[str, Any] = {}
        self._linking, self._again, self._saving = True, False, threading.Lock()
        self._error, self._save_soon = "", Soon(0.7, self._save)
        self._known: WorkbenchState | None = None
        self._fits: dict[str, Any] = {}
        self._shown_fit: Any = None
        self._build()
        resumed = None if isinstance(file, WorkbenchState) else self._autosave.resume()
        self._linking = False
        try:
            if resumed:
                self.value = resumed
            elif isinstance(file, WorkbenchState):
                self.value = file
            elif path:
                self._open(path)
        except Exception as error:
            self._error = in_words(error)
        self._link()
        self._known = self.value  # merely opening writes nothing
        self._show_status(f"Resumed your work from {self.folder}." if resumed else "")

    def _build(self) -> None:
        self.model = ModelForm()
        self.study, self.design, self.answers, self.quality = (
            StudyPanel(),
            DesignPanel(),
            AnswersPanel(),
            QualityPanel(),
        )
        self.hb, self.segments, self.logit = (
            kind(model=self.model) for kind in (HBPanel, SegmentPanel, LogitPanel)
        )
        self.validation = ValidationPanel()
        self.results, self.simulator, self.report = ResultsPanel(), SimulatorPanel(), ReportPanel()
        # In the order in which data flows.
        self.panels: dict[str, Panel] = {
            "study": self.study,
            "design": self.design,
            "power": self.design.power,
            "pilot": self.design.pilot,
        }
        self.panels |= {
            name: getattr(self, name)
            for name in ("answers", "quality", *_FITS, "validation", "results", "simulator", "report")
        }
        self._copy = self.answers.button(
            "Copy its attributes to the Study tab",
            self._copy_study,
            "To reorder or rank the levels, or to design a new wave",
        )
        self.answers.output.children += (row(self._copy),)
        self._estimator = tabs(_ESTIMATE_PAGES)
        self._fit = choice("Figures from", {}, "The fit behind the Results and Simulator tabs")
        pages = [
            self.study,
            self.design,
            stack(self.answers, Fold("Data quality: flag and leave out respondents", self.quality)),
            stack(self.model.box, self._estimator, self.hb, self.segments, self.logit, self.validation),
            stack(row(self._fit), self.results),
            stack(row(self._fit), self.simulator),
            self.report,
        ]
        self.tabs = w.Tab(pages, titles=list(_TABS))
        self._status, self._alerts, self._link_box = html("", "cw-grow"), html(), html()
        export = lean(
            w.Button,
            description="Export the study file",
            icon="file-text-o",
            tooltip="These settings as a file for `conjoint report`",
        )
        export.on_click(lambda _: self._offer_export())
        footer = row(self._status, self._link_box, export, classes=["cw-middle"])
        super().__init__(
            [style_sheet(), self._alerts, self.tabs, footer],
            _dom_classes=("cw-root", "cw-workbench", "cw-stack"),
        )
        for panel in self.panels.values():
            panel.observe(self._link, "revision")
        self._estimator.observe(self._link, "value")
        self._fit.observe(self._link, "value")
        # The files may have changed on disk.
        self.tabs.observe(lambda _: self.answers.look_again(), "selected_index")
        self.design.observe(self._study_of_design, "source")

    @property
    def folder(self) -> Path:
        return self._autosave.folder

    # Each panel feeds the next.

    def _link(self, _: object = None) -> None:
        """Pass every value on. A change that this causes is passed on in a further round."""
        with LOCK:
            self._again = True
            if self._linking:
                return
            self._linking = True
            try:
                while self._again:
                    self._again = False
                    self._pass_on()
            finally:
                self._linking = False
            self._label_tabs()
            # A redraw is no edit. Saving it would take the folder from another workbench on the same work.
            if self._known is None or self._known.is_same(state := self.value):
                return
            self._known, self._link_box.value = state, ""
        self._status.value = caption("Saving…")
        self._save_soon()

    def _pass_on(self) -> None:
        self.design.folder = self.answers.folder = self.report.folder = self.folder
        self.study.plan(self.design.form["tasks"].value, self.design.form["alternatives"].value)
        for panel in (self.design, self.answers):
            _feed(panel, self.study.value, self.study.stale)
        self.answers.use(self.design.current, self.design.pilot.current)
        reveal(
            self._copy,
            self.answers.from_file and self.answers.study is None and typable(self.answers.current),
        )
        if self.quality.model != self.hb.settings:  # a report judges respondents by the same model
            self.quality.model = self.hb.settings
            self.quality.look_again()
        _feed(self.quality, self.answers.value, self.answers.stale)
        kept = self.quality.kept
        if self.validation.model != (model := model_keywords(self.hb.settings | self.segments.settings)):
            self.validation.model = model
            self.validation.look_again()
        for name in _ESTIMATE_PAGES:
            estimator = self.panels[name]
            _feed(estimator, kept or estimator.source, self.answers.stale or kept is None)
            reveal(estimator, name == self._estimator.value)
        of_everyone = self.hb.source is self.answers.value and not self.hb.given
        self.quality.fit = self.hb.current if of_everyone and self._finished() else None
        self._choose_fit()
        chosen = self.panels[self._fit.value or "hb"]
        # Only a new fit is passed on, so that one which Python gave to these two panels stays there.
        arrived, self._shown_fit = chosen.value is not self._shown_fit, chosen.value
        for reader in (self.results, self.simulator):
            if arrived:
                reader.answers, reader.fit_name = chosen.source, self._fit.value
            _feed(reader, chosen.value if arrived else reader.source, chosen.stale)
        self._feed_report()

    def _finished(self) -> bool:
        return self.hb.current is not None and not self.hb.value.interrupted

    def _choose_fit(self) -> None:
        """Offer the fits that exist, and move to one that has just arrived."""
        fits = {name: self.panels[name].value for name in _FITS if self.panels[name].value is not None}
        offer(self._fit, {name: _FITS[name] for name in fits})
        reveal(self._fit, len(fits) > 1)
        if arrived := [name for name, fit in fits.items() if self._fits.get(name) is not fit]:
            self._fit.value = "hb" if self.hb.current is not None else arrived[0]
        self._fits = fits

    def _feed_report(self) -> None:
        report, export = self.report, export_of(self)
        obstacles = (self._design_obstacle(), self._obstacle())
        other = self._fit.value not in (None, "hb")
        aside = (
            "The report uses hierarchical Bayes, but the Results and Simulator tabs are set to another fit."
        )
        report.aside.value = cautions([aside] * other)
        if (
            obstacles != report.obstacles
            or report.identify(export) != report.source_key
            or not export.holds_the_same(report.source)
        ):
            with report.acting():
                report.obstacles, report.source = obstacles, export

    def _design_obstacle(self) -> str:
        if self.design.current is None:
            return "A design report needs a current design. Make it in the Design tab."
        return ""

    def _obstacle(self) -> str:
        """Why a report would not show what the panels show."""
        if self.answers.current is None:
            return "The report needs current answers. Read or simulate them in the Answers tab."
        if not self._finished():
            return "The report needs a current, finished fit. Run hierarchical Bayes in the Estimate tab."
        if self.simulator.value is None:
            return "The simulator's products have a fault. Correct it in the Simulator tab."
        return ""

    def _label_tabs(self) -> None:
        titles = []
        for number, (title, names) in enumerate(_TABS.items(), 1):
            panels = [self.panels[name] for name in names]
            running = any(getattr(panel, "running", False) for panel in panels)
            # One current fit is enough to go on with.
            old = (all if title == "Estimate" else any)(
                [one.stale for one in panels if one.value is not None] or [False]
            )
            done = any(panel.value is not None for panel in panels)
            titles.append(f"{number} {title}{' …' if running else ' (old)' if old else ' ✓' if done else ''}")
        self.tabs.titles = titles

    def _study_of_design(self, change: Any) -> None:
        """A design that is set from Python brings its study."""
        if not self._linking and change.new is not None:
            self._linking = True
            try:
                self.study.value = change.new
            finally:
                self._linking = False

    def _copy_study(self) -> None:
        self.study.value = self.answers.value.study
        self.answers.load(self.answers.keywords)

    # The study file.

    def export(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the study file that `conjoint report` takes, by default study.toml in the work folder."""
        with LOCK:
            if self.study.stale:
                raise ConjointError(
                    "The study is not complete. Finish it in the Study tab, and export it then."
                )
            return export_of(self).write(Path(path or self.folder / "study.toml"), report=self.report.cover)

    def _offer_export(self) -> None:
        try:
            self._link_box.value = download(self.export(), "Download study.toml")
        except Exception as error:
            self._link_box.value = message(in_words(error), "error")

    def _open(self, path: Path) -> None:
        if path.suffix.lower() == ".conjoint":
            saved = load(path)
            if not isinstance(saved, Workbench):
                raise ConjointError(
                    f"{path} holds a {type(saved).__name__}, not a workbench. Open it with cw.load."
                )
            self.value = saved.value
            return
        open_in(self, path)
        if self.answers.keywords:
            self.tabs.selected_index = list(_TABS).index("Answers")

    # Saving.

    @property
    def value(self) -> Any:
        """Everything in the workbench, which `cw.save` takes. Set it to go back to that state."""
        with LOCK:
            panels = {
                name: PanelState(
                    one.settings,
                    one.value if one.keeps_value or name == "study" else None,
                    one.made_from,
                    one.given,
                )
                for name, one in self.panels.items()
            }
            return WorkbenchState(panels, dict(self.other_sections))

    @value.setter
    def value(self, state: WorkbenchState) -> None:
        if not isinstance(state, WorkbenchState):
            raise ConjointError(
                f"A workbench's value is another workbench's value, not {type(state).__name__}."
            )
        for name, panel in self.panels.items():
            if saved := state.panels.get(name):
                panel.recall(saved.settings, saved.value, saved.made_from, saved.given)
        self.other_sections = dict(state.sections)
        self._link()

    def __saved__(self) -> WorkbenchState:
        return self.value

    def _save(self) -> None:
        try:
            with self._saving:  # the latest state, so that a slow save is never followed by an older one
                self._autosave.save(self._known or self.value)
        except Exception as error:
            self._show_status("", f"Your work is NOT being saved. {in_words(error)}")
        else:
            self._error = ""
            self._show_status(f"Saved in {self.folder}.")

    def _show_status(self, status: str, failure: str = "") -> None:
        self._status.value = caption(
            status or ("" if failure else f"Your work saves itself in {self.folder}.")
        )
        self._alerts.value = message(failure or self._error, "error") + cautions(self._autosave.problems)

    def __repr__(self) -> str:
        return "Workbench()"


def _feed(panel: Panel, source: Any, stale: bool) -> None:
    """In this order, a panel never passes through a state in which old figures look current."""
    if stale:
        panel.source_stale = True
    panel.source = source
    panel.source_stale = stale
