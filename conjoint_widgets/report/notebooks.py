"""Finding template notebooks, and running them in this Python environment."""

import logging
import shutil
import sys
import weakref
from collections.abc import Mapping
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from tempfile import gettempdirb, mkdtemp
from threading import Event
from typing import Any

import nbformat
import papermill
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from papermill.parameterize import parameterize_notebook

from ..core.errors import ConjointError, suggestion
from ..core.files import write_text

_LONGEST_SOCKET_FOLDER = 80  # bytes; systems limit a socket's whole path to about 100
_PATIENCE = 300  # seconds for a busy computer to start the kernel, or to pass on a cell's output
# Imports and workbooks make many lasting objects, which Python would search for garbage again and again.
_FEWER_COLLECTIONS = "__import__('gc').set_threshold(100_000)"
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the templates inside the package. In a checkout they stand beside it.
TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"

ABANDONED: ContextVar[Event] = ContextVar("abandoned")
"""In a thread, which no interrupt reaches: once the event is set, that thread's kernel is ended."""

_RUNNING: ContextVar[bool] = ContextVar("running", default=False)
# The errors of our own runs are raised once, and need no log.
for _log in ("papermill", "papermill.translators"):
    logging.getLogger(_log).addFilter(lambda _: not _RUNNING.get())


def template_path(template: str | PathLike[str]) -> Path:
    """The file of one of our templates, named as in "analysis", or of the user's own notebook."""
    if Path(template).suffix == ".ipynb":
        return Path(template)
    names = sorted(path.stem for path in TEMPLATES.glob("*.ipynb"))
    if str(template) not in names:
        raise ConjointError(
            f'There is no template "{template}". {suggestion(template, names)} Or give your own .ipynb file.'
        )
    return TEMPLATES / f"{template}.ipynb"


def copy_template(name: str, path: str | PathLike[str] | None = None) -> Path:
    """Copy a template for the user to edit. An existing notebook is never overwritten."""
    original = template_path(name)
    target = Path(path or original.name)
    if target.exists():
        raise ConjointError(f"{target} already exists. Choose another name with -o.")
    return write_text(target, nbformat.writes(_read_notebook(original)) + "\n")


def _read_notebook(path: Path) -> Any:
    try:
        notebook = nbformat.read(path, as_version=4)
    except OSError as error:
        raise ConjointError(f"{path} cannot be read: {error.strerror}. Check the name.") from error
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ConjointError(f"{path} is not a notebook. Copy a template with `conjoint template`.") from error
    if not any("parameters" in cell.metadata.get("tags", ()) for cell in notebook.cells):
        raise ConjointError(
            f'{path} has no cell with the tag "parameters", so it cannot be given a study.'
            " Start from a copy made by `conjoint template`."
        )
    return notebook


class _OwnKernel(AsyncKernelManager):
    """Starts this interpreter, whichever "python3" kernel the user has registered."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        assert self.kernel_spec
        # Idle BLAS threads spin, which takes time from our own threads and from a batch's other kernels.
        self.kernel_spec.env = {"OPENBLAS_NUM_THREADS": "1"}
        if zmq.has("ipc") and sys.platform != "win32" and len(gettempdirb()) < _LONGEST_SOCKET_FOLDER:
            # Sockets in a private folder: other users cannot listen, and parallel runs race for no port.
            sockets = mkdtemp()
            weakref.finalize(self, shutil.rmtree, sockets, ignore_errors=True)
            self.transport, self.ip = "ipc", str(Path(sockets, "k"))
        elif zmq.has("curve"):
            self.transport_encryption = "required"  # or any user of this computer could read the outputs

    async def _async_is_alive(self) -> bool:
        """Asked every second while a cell runs."""
        if ABANDONED.get(Event()).is_set() and self.provisioner and self.has_kernel:
            await self.provisioner.kill()
        return await super()._async_is_alive()


def run_notebook(path: Path, parameters: Mapping[str, Any], *, progress: bool = False) -> Any:
    """The executed notebook, without progress bars or timings. Its ConjointError is raised here."""
    notebook = _read_notebook(path)
    running = _RUNNING.set(True)
    try:
        notebook = papermill.execute_notebook(
            notebook,
            None,
            parameters=dict(parameters),
            kernel_name="python3",
            language="python",
            kernel_manager_class=_OwnKernel,
            progress_bar=False,
            request_save_on_cell_execute=False,
            record_timing=False,
            start_timeout=_PATIENCE,
            iopub_timeout=_PATIENCE,
            shutdown_kernel="immediate",
            extra_arguments=["--log-level=ERROR", f"--IPKernelApp.exec_lines={_FEWER_COLLECTIONS}"],
            stderr_file=sys.stderr if progress else None,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename == ConjointError.__name__:
            raise ConjointError(error.evalue) from None
        line = error.source.strip().partition("\n")[0]
        raise ConjointError(
            f"{path} stopped in the cell that begins `{line}`, with {error.ename}: {error.evalue}."
            " Run the notebook in JupyterLab to see where."
        ) from error
    except DeadKernelError as error:
        raise ConjointError(
            f"Python stopped while running {path.name}, most likely for lack of memory."
            " Close other programs, or analyse fewer respondents at once."
        ) from error
    finally:
        _RUNNING.reset(running)
    if any(cell.metadata.papermill.status != "completed" for cell in notebook.cells):
        raise KeyboardInterrupt  # papermill swallows it, and hands back the cells that ran
    for key in ("papermill", "widgets"):
        notebook.metadata.pop(key, None)
    for cell in notebook.cells:
        del cell.metadata["papermill"]
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook


def notebook_text(notebook: Any, parameters: dict[str, Any]) -> str:
    """The notebook without the scratch folder among its parameters, and the same on every run."""
    notebook.metadata["papermill"] = {}
    notebook = parameterize_notebook(notebook, parameters, kernel_name="python3", language="python")
    del notebook.metadata["papermill"]
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.get("tags", ()):
            cell.id = "injected-parameters"
    return str(nbformat.writes(notebook))
