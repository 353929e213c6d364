"""Installs the programs that benchmarks compare with, each apart from the project's own environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HOME = Path(os.environ.get("CONJOINT_PEERS", Path(__file__).resolve().parents[2] / ".peers"))
CONJOINT = [sys.executable, "-c", "from conjoint_widgets.cli import main; raise SystemExit(main())"]
ONE_THREAD = os.environ | {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "NPROC": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
}
"""The environment of a peer's chain, which has one core to itself."""


def rscript(*packages):
    """The path of an Rscript that has these packages, from conda-forge."""
    prefix = HOME / "r"
    if not all((prefix / "lib" / "R" / "library" / package).exists() for package in packages):
        conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
        if conda is None:
            sys.exit("This benchmark installs R from conda-forge. Put micromamba, mamba or conda on PATH.")
        action = "install" if prefix.exists() else "create"
        wanted = ["r-base", *(f"r-{package}" for package in packages)]
        subprocess.run([conda, action, "-y", "-q", "-p", prefix, "-c", "conda-forge", *wanted], check=True)
    return prefix / "bin" / "Rscript"


def pip_peer(*packages):
    """The path of a Python that has these packages."""
    prefix = HOME / packages[0]
    python = prefix / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (prefix / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        (prefix / "installed").touch()
    return python
