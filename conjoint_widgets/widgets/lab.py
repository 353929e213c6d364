"""Ways into the workbench: `conjoint lab`, and the `%conjoint` magic."""

import os
import re
from pathlib import Path
from typing import Any

lazy import nbformat
lazy from jupyterlab.labapp import LabApp
lazy from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
lazy from traitlets.config import Config

from ..core.errors import ConjointError
from ..core.files import write_text
lazy from .workbench import Workbench

_LARGEST_UPLOAD, _LONGEST_NAME = 500_000_000, 70


def launch(file: str | None = None) -> None:
    """Start JupyterLab in this folder, on a notebook that holds the workbench."""
    notebook = write_notebook(file)
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this environment's kernel, not the user's "python3"
    server = Config({"ServerApp": {"tornado_settings": {"websocket_max_message_size": _LARGEST_UPLOAD}}})
    LabApp.launch_instance([str(notebook)], config=server)


def write_notebook(file: str | None) -> Path:
    """The notebook for this file. One that is there already is the user's, and is kept as it is."""
    if file is not None and not Path(file).is_file():
        raise ConjointError(
            f"There is no file {file}. Give a study file, an answers file or a saved workbench."
        )
    # With its folders, since each wave of a study may have an answers.csv.
    name = "" if file is None else "-" + re.sub(r"[./\\:]", "-", str(Path(file)))[-_LONGEST_NAME:]
    path = Path(f"workbench{name}.ipynb")
    if not path.exists():
        code = (
            "# Press Shift+Enter to open the workbench. It saves your work as you go.\n"
            "import conjoint_widgets as cw\n\n"
            f"workbench = cw.Workbench({'' if file is None else repr(file)})\nworkbench"
        )
        after = "Cells below can use what the panels have made, as in `cw.importance(workbench.hb.value)`."
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        cells = [new_code_cell(code), new_markdown_cell(after)]
        write_text(path, nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel})))
    return path


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext conjoint_widgets` adds `%conjoint [file]`, which opens the workbench."""
    shell.register_magic_function(conjoint, "line")


def conjoint(line: str) -> Any:
    """%conjoint [file] opens the workbench, on a study file, an answers file or a saved workbench."""
    return Workbench(line.strip().strip("\"'") or None)
