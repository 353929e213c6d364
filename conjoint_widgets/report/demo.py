"""The example study, run from design to report in a folder that the user can then edit."""

from collections.abc import Callable
from pathlib import Path

from ..core.errors import ConjointError
from ..core.files import write_text
from .design_files import project_design, write_design_files
from .example import example_answers
from .inputs import EXAMPLE
from .project import Project
from .rendering import CACHE, Report, render


def run_demo(folder: Path, say: Callable[[str], None]) -> Report:
    """Write the study file, its design, simulated answers and the report. `say` is told each step."""
    source = folder / "study.toml"
    text = EXAMPLE.read_text(encoding="utf-8") + '\n[answers]\nfile = "answers.csv"\n'
    if source.is_file() and source.read_bytes() != text.encode():
        raise ConjointError(
            f"{source} differs from the example, and the demo would overwrite it."
            f" Run it with `conjoint report {source}`, or give the demo another folder with -o."
        )
    write_text(source, text)
    say(f"1/3 Designing the study in {source}.")
    write_design_files(source, folder / "design")
    say("2/3 Simulating 300 respondents' answers.")
    design = project_design(Project(source, cache=folder / "design" / CACHE))
    write_text(folder / "answers.csv", example_answers(design).to_frame().to_csv(index=False))
    say("3/3 Analysing them.")
    return render(source, folder / "report.html")
