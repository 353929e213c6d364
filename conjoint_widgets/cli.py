"""The `conjoint` command. Each subcommand imports what it needs, so that --help answers at once."""

import argparse
import atexit
import gc
import sys
from collections.abc import Callable, Sequence
from glob import glob
from pathlib import Path

from . import __version__
from .core.errors import ConjointError, listing
lazy from .report.batches import batch
lazy from .report.demo import run_demo
lazy from .report.design_files import write_design_files
lazy from .report.notebooks import copy_template
lazy from .report.rendering import Report, render
lazy from .widgets.lab import launch

_FIRST_RUN = "(The first run after installing takes longer, because it compiles code.)"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit code: 1 for input that cannot be used, 130 after an interrupt."""
    parser = _parser()
    options = parser.parse_args(arguments)
    if "run" not in options:
        parser.print_help()
        return 0
    if arguments is None and options.run is not _lab:
        _hasten()
    try:
        return options.run(options) or 0
    except ConjointError as error:
        _say(f"Error: {error}")
        return 1
    except KeyboardInterrupt:
        _say("Interrupted. No file was left half-written.")
        return 130


def _hasten() -> None:
    """Shortcuts for a process that is the command's own, and soon ends."""
    # jsonschema would spend a second on this grammar, which no notebook uses.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # Searching the libraries for garbage takes a quarter of the time to load and unload them.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="conjoint",
        description="Choice-based conjoint analysis, from a list of attributes to the client's report.",
        epilog="New here? Run `conjoint demo`, then `conjoint report answers.csv` on your own answers.",
    )
    parser.add_argument("--version", action="version", version=f"conjoint-widgets {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], int | None]) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        added.set_defaults(run=run)
        return added

    demo = command("demo", _demo)
    demo.add_argument("-o", "--output", metavar="DIR", default="conjoint-demo", help="default: %(default)s")

    report = command("report", _report)
    report.add_argument("source", metavar="FILE", help="an answers file, or a study file (.toml)")
    report.add_argument("-o", "--output", metavar="OUT.html", help="default: FILE's name with .html")
    report.add_argument("--no-cache", action="store_true", help="neither reuse nor keep fits")

    batch = command("batch", _batch)
    batch.add_argument("sources", metavar="FILE", nargs="+", help="study files (.toml) or answers files")
    batch.add_argument("-o", "--output", metavar="DIR", default="batch", help="default: %(default)s")
    batch.add_argument("--by", metavar="TRAIT", help="a report for each value of this trait, such as Country")
    batch.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    batch.add_argument("--jobs", type=int, metavar="N", help="reports at once; default: one for each core")
    for templated in (report, batch):
        templated.add_argument(
            "--template", metavar="NAME", help="a template's name, or your own .ipynb file"
        )

    design = command("design", _design)
    design.add_argument("source", metavar="STUDY.toml", help="a study file with attributes and levels")
    design.add_argument("-o", "--output", metavar="DIR", default="design", help="default: %(default)s")
    for seeded in (report, batch, design):
        seeded.add_argument("--seed", type=int, metavar="N", help="default: the study file's, or 0")

    template = command("template", _template)
    template.add_argument("name", metavar="NAME", nargs="?", default="analysis", help="default: %(default)s")
    template.add_argument("-o", "--output", metavar="OUT.ipynb", help="default: NAME.ipynb")

    lab = command("lab", _lab)
    lab.add_argument("file", metavar="FILE", nargs="?", help="a study file, answers or a saved workbench")
    return parser


def _demo(options: argparse.Namespace) -> None:
    """run a simulated example study from design to report"""
    _say(f"Running the example study. {_FIRST_RUN}")
    _announce(run_demo(Path(options.output), _say))


def _report(options: argparse.Namespace) -> None:
    """analyse answers and write an HTML report"""
    _say(f"Analysing {options.source}. {_FIRST_RUN}")
    output = options.output or f"{Path(options.source).stem}.html"
    cache = not options.no_cache
    _announce(render(options.source, output, template=options.template, seed=options.seed, cache=cache))


def _batch(options: argparse.Namespace) -> int:
    """write many reports in parallel, and an index that compares them"""
    _say(f"Writing reports into {options.output}. {_FIRST_RUN}")
    chosen = {name: getattr(options, name) for name in ("by", "template", "seed", "jobs", "scheduler")}
    sources = [path for name in options.sources for path in _matches(name)]
    done = batch(sources, options.output, **chosen, progress=True)
    for warning in (*done.notes, *(f"{one.label}: {text}" for one in done.reports for text in one.warnings)):
        _say(f"Warning: {warning}")
    print(f"Wrote {done.index}, with {len(done.reports) - len(done.failed)} of {len(done.reports)} reports.")
    if done.failed:
        _say(f"Error: {listing(one.label for one in done.failed)} failed. Mend the cause and run this again.")
    return 1 if done.failed else 0


def _matches(name: str) -> list[str]:
    """Windows leaves it to the program to expand *.toml."""
    return [name] if Path(name).exists() else sorted(glob(name)) or [name]  # noqa: PTH207


def _design(options: argparse.Namespace) -> None:
    """make a design, with files for survey tools and a report on its quality"""
    _say(f"Designing {options.source}. {_FIRST_RUN}")
    for path in write_design_files(options.source, Path(options.output), seed=options.seed):
        print(f"Wrote {path}")


def _template(options: argparse.Namespace) -> None:
    """copy a report template, to edit it and run it with `report --template`"""
    print(f"Wrote {copy_template(options.name, options.output)}")


def _lab(options: argparse.Namespace) -> None:
    """open the workbench in JupyterLab"""
    launch(options.file)


def _announce(report: Report) -> None:
    for warning in report.warnings:
        _say(f"Warning: {warning}")
    print(f"Wrote {report.path}. Its tables, charts and other files are in {report.folder}.")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
