"""The report panel: one click renders the report and offers it."""

from os import PathLike
from pathlib import Path
from typing import Any

import ipywidgets as w
import numpy as np

from ..core.answers import Answers
from ..core.errors import ConjointError
from ..core.progress import Job, Progress
from ..core.storage import fingerprint
from ..report.rendering import CACHE, Report, render
from .controls import Form, choice, field, html
from .export import Export
from .files import FOLDER
from .jobs import JobPanel
from .markup import call, caption, cautions, download
lazy from ..report.project import Project

# Listed here, because the module that finds the templates takes a second to load.
_KINDS = ("analysis", "design", "estimation", "pricing", "segments", "study")
_ON_THE_FIT = ("analysis", "pricing", "study")  # the templates that show the hierarchical Bayes fit


class ReportPanel(JobPanel):
    """Renders the report of a study file or an answers file into `folder`. `value` is the Report."""

    makes, takes = Report, Export
    verb, can_stop = "Make the report", False
    preparing = "Starting."
    without_source = "There is nothing to report on yet."
    without_value = "Fill in the cover if you like, and press Make the report."
    remedy = "Something has changed since this report. Make it again."

    def __init__(
        self, file: str | PathLike[str] | None = None, *, folder: str | PathLike[str] = FOLDER
    ) -> None:
        super().__init__()
        self.folder = Path(folder)
        self.obstacles = ("", "")  # why the design, and why the analysis, cannot be reported yet
        self.form = Form(
            template=choice("Kind of report", {name: name.capitalize() for name in _KINDS}, value="analysis"),
            title=field(w.Text, "Title", wide=True),
            subtitle=field(w.Text, "Subtitle", wide=True),
            client=field(w.Text, "Client"),
            author=field(w.Text, "Author"),
        )
        self.aside = html()
        self.controls.children = [
            self.watch(self.form).row("template", "client", "author"),
            self.form.row("title", "subtitle"),
            self.form.note,
            self.aside,
            self.run_bar,
        ]
        self.begin(None)
        if file:
            with self.acting():
                self.source = Export.read(Path(file))
                self.form.values = self.source.sections.get("report", {})

    @property
    def cover(self) -> dict[str, Any]:
        """The [report] section. Answers that were simulated are called so, whatever else the cover says."""
        cover = {"title": "Conjoint study"} | self.settings
        answers = self.source and self.source.answers
        origin = [
            note for note in (answers.notes if answers else ()) if "simulated" in note or "pilot" in note
        ]
        return cover | (
            {"subtitle": " ".join([cover.get("subtitle", ""), *origin]).strip()} if origin else {}
        )

    def identify(self, source: Export | None) -> str:
        fit = source and source.fit
        return fingerprint(
            source and [source.study, source.sections, fit and fit.log_likelihood, source.design]
        )

    @property
    def _blocked(self) -> str:
        template = self.form["template"].value
        if self.source is None:
            return self.without_source
        return self.obstacles[template != "design"]

    @property
    def ready(self) -> bool:
        return not self._blocked

    def advice(self) -> str:
        if self._blocked and not self.running:
            return cautions([("Out of date. " if self.stale else "") + self._blocked])
        return super().advice()

    def start(self) -> ReportPanel:
        with self.acting():
            if self._blocked:
                raise ConjointError(self._blocked)
            super().start()
        return self

    @property
    def is_old(self) -> bool:
        return super().is_old or bool(self._blocked and not self.given)

    @property
    def _template(self) -> str | None:
        """The panel's default is not written to the file, whose own default is the whole study."""
        return None if "template" in self.cover else self.form["template"].value

    def job(self) -> Job[Any]:
        path = self.source.write(self.folder / "study.toml", report=self.cover)
        return _render(self.source, path, self.form["template"].value, self._template)

    def draw(self) -> None:
        report = self.value
        if not report.path.is_file():
            raise ConjointError(f"The report {report.path} is no longer there. Make it again.")
        self.exhibit.show(
            cautions(report.warnings),
            download(report.path, "Download the report"),
            caption(f"Its tables, charts and each respondent's part-worths are in {report.folder}."),
        )

    def code(self) -> str:
        study, page = (str(self.folder / name) for name in ("study.toml", "report.html"))
        chosen = {"template": self._template} if self._template else {}
        command = ["conjoint", "report", study, "-o", page, *(f"--template={one}" for one in chosen.values())]
        typed = " ".join(f'"{part}"' if " " in part else part for part in command)
        return f"report = {call('cw.render', study, page, **chosen)}\n# In a terminal: {typed}"


def _choices(answers: Answers) -> str:
    """A checksum of what a fit depends on, whichever file it came from."""
    rows = [answers.task_respondent, answers.task_starts, answers.chosen, answers.forced, answers.levels]
    flags = [answers.is_none, answers.holdout]
    return fingerprint([answers.study, answers.respondents, [part.astype(int) for part in rows + flags]])


def _render(export: Export, path: Path, kind: str, template: str | None) -> Job[Report]:
    yield Progress("Writing the report", 0, 1)
    fit = export.fit if kind in _ON_THE_FIT else None
    if fit is not None:
        project = Project(path, cache=path.parent / CACHE)
        if export.fitted is not None and _choices(export.fitted) == _choices(project.answers):
            project.keep_hb(fit)
        ours, its = fit.utilities.coefficients, project.hb.utilities.coefficients
        if ours.shape != its.shape or not np.allclose(ours, its, atol=1e-6):
            raise ConjointError(
                "The report would not show the same fit as the panels: the answers and settings now give"
                " another. Read the answers again if their file has changed, and then fit again."
            )
    report = render(path, path.with_name("report.html"), template=template, progress=False)
    yield Progress("Written", 1, 1, lambda: report)
