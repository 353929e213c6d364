"""What the client takes away: the two simulators and the charts as PNG, in the report's folder."""

from typing import Any

from ...charts.svg import to_png
from ...core.errors import ConjointError, listing
from ..export_html import write_simulator
from ..export_model import TooLarge
from ..export_workbook import write_workbook
from ..project import Project
from ..rendering import slug, write_files
from ..section import Section
from .market import case_of

SIMULATOR, WORKBOOK = "simulator.html", "simulator.xlsx"


def deliverables(project: Project, segments: Any = None) -> Section:
    """Writes the files and says what they are. `segments` is a latent class fit, if the report has one."""
    page, book = project.path(SIMULATOR), project.path(WORKBOOK)
    if page is None or book is None or (case := case_of(project)) is None:
        return Section()
    settings = project.inputs.report
    options: dict[str, Any] = {
        "segments": segments,
        "filters": settings.filters,
        "title": project.inputs.title,
        "logo": project.file.locate(settings.logo) if settings.logo else None,
        "colours": settings.colours,
        "currency": project.currency,
    }
    files, notes, export = {}, [], None
    for path, write, use in [
        (
            page,
            write_simulator,
            "Open it in a browser. Edit products, move prices and compare two scenarios.",
        ),
        (book, write_workbook, "Importances, utilities and a simulator for Excel, with no macros."),
    ]:
        try:
            with project.file.blamed():
                export = write(case.scenarios, path, **options)
            files[path.name] = use
        except ConjointError as error:
            if not isinstance(error.__cause__, TooLarge):
                raise
            notes.append(f"{path.name} was not written. {error.__cause__}")
    section = Section("Try it yourself")
    if export:
        section.paragraph("These files come with the report. They need no network, and name nobody.").facts(
            files
        )
        if groups := export.filters[1:]:
            notes.append(f"They can be filtered to {listing(groups, joined_by='or')}.")
        if export.left_out:
            notes.append(
                f"Left out of the filters, so that nobody is singled out: {listing(export.left_out)}."
            )
        notes.append("They may carry only some of the fit's draws, so shares can differ slightly from these.")
    return section.notes(notes)


def pictures(project: Project, *sections: Section) -> None:
    """Writes these sections' charts as PNG files, if [report] asks for them."""
    settings, folder = project.inputs.report, project.path("png")
    if settings.png and folder:
        charts = enumerate((chart for section in sections for chart in section.charts), 1)
        write_files(
            folder, {f"{n:02}-{slug(one.title)}.png": to_png(one, settings.colours) for n, one in charts}
        )
