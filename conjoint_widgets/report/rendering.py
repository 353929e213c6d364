"""From a study to its report: the HTML page, and a folder of files that go with it."""

import json
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..charts.chart import recoloured
from ..core.errors import ConjointError
from ..core.files import replacing, write_text
from ..core.progress import watched
from .inputs import EXAMPLE, Inputs, Source
from .page import SECTION_TYPE, page_html, section_outputs
lazy from .notebooks import notebook_text, run_notebook, template_path

CACHE = ".conjoint-cache"
RECORD = "record.json"


@dataclass(frozen=True)
class Report:
    """A written report.

    folder: holds the executed notebook, the record, each table and chart, and what names respondents.
    warnings: what its reader must not miss, such as a fit that has not converged.
    """

    path: Path
    folder: Path
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Draft:
    """A report that is made but not yet in place, with its files by their names within its folder."""

    html: str
    files: Mapping[str, bytes]
    record: Mapping[str, Any]
    warnings: tuple[str, ...]


def render(
    source: Source,
    output: str | PathLike[str],
    *,
    template: str | PathLike[str] | None = None,
    seed: int | None = None,
    cache: bool = True,
    progress: bool | None = None,
) -> Report:
    """Write the HTML report of a study file or an answers file. A failure leaves any old report untouched.

    source: the file, or one group of its respondents: {"file": "study.toml", "where": {"Country": "DE"}}.
    template: one of ours by name, or your own notebook. The default is the study file's, or else "study"
        for a study file and "analysis" for an answers file.
    cache: whether fits are kept beside the report, to be reused while their data and settings stay the same.
    """
    path, inputs = Path(output).expanduser(), Inputs.read(source, seed)
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise ConjointError(f"The report is an HTML file, and {path} is not. Name it as in report.html.")
    parameters = parameters_of(inputs, path.parent / CACHE if cache else None)
    progress = watched() if progress is None else progress
    return publish(draft(chosen_template(inputs, template), parameters, progress=progress), path)


def chosen_template(inputs: Inputs, template: str | PathLike[str] | None) -> Path:
    """The notebook that was asked for, or else the study file's, or else the one that suits the source."""
    chosen = inputs.report.template or ("study" if inputs.file.path.suffix.lower() == ".toml" else "analysis")
    return template_path(template or (inputs.file.locate(chosen) if "." in chosen else chosen))


def parameters_of(inputs: Inputs, cache: Path | None) -> dict[str, Any]:
    """The parameters with which a template makes this report."""
    file = None if inputs.file.path == EXAMPLE else str(inputs.file.path)
    source = {"file": file, "where": dict(inputs.where)} if inputs.where else file
    return {"source": source, "seed": inputs.seed, "cache": str(cache) if cache else None}


def draft(template: Path, parameters: dict[str, Any], *, progress: bool = False, **here: Any) -> Draft:
    """Run a template. `here` replaces parameters for this run, but not in the notebook that is kept."""
    used = parameters | here
    inputs = Inputs.read(used["source"], used["seed"])
    record = {"template": template.name, **inputs.record()}
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(import_module, "nbconvert.exporters")
        notebook = run_notebook(template, {**used, "folder": scratch}, progress=progress)
        files = files_in(Path(scratch))
    html = page_html(notebook, inputs.title)
    sections = [output.data.pop(SECTION_TYPE) for output in section_outputs(notebook)]
    files |= _exhibits(sections, inputs.report.colours)
    files["notebook.ipynb"] = notebook_text(notebook, parameters).encode()
    return Draft(
        html, files, record, tuple(dict.fromkeys(text for one in sections for text in one["warnings"]))
    )


def files_in(folder: Path) -> dict[str, bytes]:
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


def folder_of(page: Path) -> Path:
    """The folder of the files that go with a report."""
    return page.with_name(f"{page.stem}-files")


def slug(text: str) -> str:
    """Any text, tamed for use in a file's name."""
    return re.sub(r"\W+", "-", text.lower()).encode()[:60].decode(errors="ignore").strip("-")


def _exhibits(sections: list[Any], colours: tuple[str, ...]) -> dict[str, bytes]:
    """Each table and chart, numbered in the report's order."""
    counts, files = {"tables": 0, "charts": 0}, {}
    for kind, name, text in (file for section in sections for file in section["files"]):
        counts[kind] += 1
        title, _, suffix = name.rpartition(".")
        content = recoloured(text, colours) if kind == "charts" else text
        files[f"{kind}/{counts[kind]:02}-{slug(title)}.{suffix}"] = content.encode()
    return files


def publish(made: Draft, path: Path) -> Report:
    """Put a report in place, and remove the files that only an earlier run wrote. Others' files stay."""
    folder, earlier = folder_of(path), set()
    with suppress(OSError, ValueError, LookupError, TypeError):
        earlier = set(json.loads((folder / RECORD).read_text(encoding="utf-8"))["files"])
    present = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*")}
    old = {name: file for name, file in present.items() if name in earlier or name in made.files}
    for file in filter(Path.exists, [path, *old.values()]):
        _check_closed(file)
    with replacing(path) as page:
        page.write_bytes(made.html.encode())
        write_files(folder, made.files)
        for name in old.keys() - made.files.keys():
            old[name].unlink()
        record = {**made.record, "files": sorted(made.files)}
        write_text(folder / RECORD, json.dumps(record, indent=2, ensure_ascii=False, default=str) + "\n")
    return Report(path, folder, made.warnings)


def _check_closed(file: Path) -> None:
    """Windows cannot replace a file that Excel has open. Finding out midway would mix two reports' files."""
    try:
        file.open("r+b").close()
    except OSError as error:
        raise ConjointError(
            f"{file} cannot be replaced: {error.strerror}. Close it if it is open, and run this again."
        ) from error


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with replacing(folder / name) as target:
            target.write_bytes(content)
