"""What the client takes away: the two simulators, written into the report's folder."""

from typing import Any

from ...core.errors import listing
from ..export_html import write_simulator
from ..export_workbook import write_workbook
from ..project import Project
from ..section import Section
from .market import case_of

SIMULATOR, WORKBOOK = "simulator.html", "simulator.xlsx"


def deliverables(project: Project, segments: Any = None) -> Section:
    """Writes the files and says what they are. `segments` is a latent class fit, if the report has one."""
    case, page, book = case_of(project), project.path(SIMULATOR), project.path(WORKBOOK)
    if case is None or page is None or book is None:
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
    with project.file.blamed():
        export = write_simulator(case.scenarios, page, **options)
        write_workbook(case.scenarios, book, **options)
    section = Section("Try it yourself").paragraph(
        "Two files come with this report, in the folder of the same name. Neither needs a network or names anyone."
    )
    section.facts(
        {
            SIMULATOR: "Open it in a browser. Edit products, move prices, and compare two scenarios with intervals.",
            WORKBOOK: "Importances, utilities and a simulator for Excel, with dropdowns and no macros.",
        }
    )
    notes = [f"Filters: {listing(export.filters[1:])}."] * (len(export.filters) > 1)
    if export.left_out:
        notes.append(
            f"Not offered as filters, because they could single people out: {listing(export.left_out)}."
        )
    return section.notes(
        [
            *notes,
            "Both may carry only some of the fit's draws, so their shares can differ slightly from this report's.",
        ]
    )
