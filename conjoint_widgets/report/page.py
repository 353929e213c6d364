"""An executed notebook as one HTML page, with no code, script or network request."""

from collections.abc import Sequence
from copy import deepcopy
from importlib.resources import files
from typing import Any

lazy from nbconvert.exporters import TemplateExporter
lazy from nbformat import v4

SECTION_TYPE = "application/vnd.conjoint.section+json"
"""The output type in which a section passes on its title, warnings and files."""

HIDDEN_TAG = "hide"
"""The tag of a cell that is left out of the report."""

_SHOWN_TYPES = ["text/html", "text/markdown", "image/svg+xml", "image/png", "image/jpeg", "text/plain"]


def section_outputs(notebook: Any) -> list[Any]:
    """The outputs that display a section, in order."""
    cells = [cell for cell in notebook.cells if HIDDEN_TAG not in cell.metadata.get("tags", ())]
    return [out for cell in cells for out in cell.get("outputs", ()) if SECTION_TYPE in out.get("data", ())]


def page_html(notebook: Any, title: str) -> str:
    """The report's HTML."""
    notebook = deepcopy(notebook)
    notebook.cells = [cell for cell in notebook.cells if HIDDEN_TAG not in cell.metadata.get("tags", ())]
    contents = []
    for number, output in enumerate(section_outputs(notebook)):
        # Each section brings its style sheet for notebooks. The page needs it once.
        output.data["text/html"] = output.data["text/html"].partition("</style>")[2]
        output.metadata["anchor"] = f"section-{number}"
        if heading := output.data[SECTION_TYPE]["title"]:
            contents.append((f"section-{number}", heading))
    exporter = TemplateExporter(
        raw_template=asset("page.html.j2"),
        template_name="base",
        exclude_input=True,
        exclude_raw=True,
        config={"NbConvertBase": {"display_data_priority": _SHOWN_TYPES}},
    )
    footer = "".join(character if character.isalnum() else f"\\{ord(character):x} " for character in title)
    style = f':root {{ --cw-title: "{footer}"; }}{asset("section.css")}{asset("page.css")}'
    resources = {"title": title, "contents": contents, "style": style}
    return str(exporter.from_notebook_node(notebook, resources)[0])


def sections_html(sections: Sequence[Any], title: str) -> str:
    """A page of sections that needs no kernel."""
    outputs = [v4.new_output("display_data", section._repr_mimebundle_()) for section in sections]
    return page_html(v4.new_notebook(cells=[v4.new_code_cell(outputs=outputs)]), title)


def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
