"""From a study to its report: the HTML page, and a folder of files that go with it."""

import json
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from papermill.parameterize import parameterize_notebook

from ..charts.chart import recoloured
from ..core.errors import ConjointError
from ..core.files import replacing, write_text
from .inputs import Inputs
from .notebooks import run_notebook, template_path
from .page import SECTION_TYPE, page_html, section_outputs

CACHE = ".conjoint-cache"
_RECORD = "record.json"


@dataclass(frozen=True)
class Report:
    """A written report.

    folder: holds the executed notebook, the record, each table and chart, and what names respondents.
    warnings: what its reader must not miss, such as a fit that has not converged.
    """

    path: Path
    folder: Path
    warnings: tuple[str, ...]


def render(
    source: str | PathLike[str] | None,
    output: str | PathLike[str],
    *,
    template: str | PathLike[str] | None = None,
    seed: int | None = None,
    cache: bool = True,
    progress: bool | None = None,
) -> Report:
    """Write the HTML report of a study file or an answers file. A failure leaves any old report untouched.

    template: one of ours by name, or your own notebook. The default is the study file's, or else "analysis".
    cache: whether fits are kept beside the report, to be reused while their data and settings stay the same.
    """
    path, inputs = Path(output), Inputs.read(source, seed)
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise ConjointError(f"The report is an HTML file, and {path} is not. Name it as in report.html.")
    folder = path.with_name(f"{path.stem}-files")
    chosen = inputs.report.template or "analysis"
    notebook_path = template_path(template or (inputs.file.locate(chosen) if "." in chosen else chosen))
    record = {"template": notebook_path.name, **inputs.record()}
    parameters = {
        "source": None if source is None else str(source),
        "seed": inputs.seed,
        "cache": str(path.parent / CACHE) if cache else None,
    }
    if progress is None:
        progress = type(sys.stderr).__module__.startswith("ipykernel") or bool(
            sys.stderr and sys.stderr.isatty()
        )
    with TemporaryDirectory() as scratch:
        notebook = run_notebook(notebook_path, {**parameters, "folder": scratch}, progress=progress)
        html = page_html(notebook, inputs.title)
        sections = [output.data.pop(SECTION_TYPE) for output in section_outputs(notebook)]
        _write_exhibits(sections, Path(scratch), inputs.report.colours)
        write_text(Path(scratch, "notebook.ipynb"), _notebook_text(notebook, parameters))
        with replacing(path) as page:
            page.write_text(html, encoding="utf-8")
            _publish(Path(scratch), folder, record)
    return Report(path, folder, tuple(dict.fromkeys(text for one in sections for text in one["warnings"])))


def _notebook_text(notebook: Any, parameters: dict[str, Any]) -> str:
    """The notebook without the scratch folder among its parameters, and the same on every run."""
    notebook.metadata["papermill"] = {}
    notebook = parameterize_notebook(notebook, parameters, kernel_name="python3", language="python")
    del notebook.metadata["papermill"]
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", ()):
            cell.id = "injected-parameters"
    return str(nbformat.writes(notebook))


def _write_exhibits(sections: list[Any], folder: Path, colours: tuple[str, ...]) -> None:
    """Each table and chart, numbered in the report's order. A title may hold any text, so it is tamed."""
    counts = {"tables": 0, "charts": 0}
    for kind, name, text in (file for section in sections for file in section["files"]):
        counts[kind] += 1
        title, _, suffix = name.rpartition(".")
        words = re.sub(r"\W+", "-", title.lower())[:60].strip("-")
        content = recoloured(text, colours) if kind == "charts" else text
        write_text(folder / kind / f"{counts[kind]:02}-{words}.{suffix}", content)


def _publish(scratch: Path, folder: Path, record: dict[str, Any]) -> None:
    """Move the files into place, and remove those that only an earlier run wrote. Others' files stay."""
    names = sorted(file.relative_to(scratch).as_posix() for file in scratch.rglob("*") if file.is_file())
    earlier: set[str] = set()
    with suppress(OSError, ValueError, LookupError, TypeError):
        earlier = set(json.loads((folder / _RECORD).read_text(encoding="utf-8"))["files"])
    for name in names:
        with replacing(folder / name) as target:
            shutil.copyfile(scratch / name, target)
    for file in list(folder.rglob("*")):
        if file.relative_to(folder).as_posix() in earlier.difference(names):
            file.unlink()
    text = json.dumps({**record, "files": names}, indent=2, ensure_ascii=False, default=str)
    write_text(folder / _RECORD, text + "\n")
