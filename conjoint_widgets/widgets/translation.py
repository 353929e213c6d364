"""Between the workbench's panels and the sections of a study file, in both directions."""

from copy import deepcopy
from pathlib import Path

from ..core.answers import Answers
from ..core.coding import TERMS
from .export import Export
lazy from .workbench import Workbench


def export_of(bench: Workbench) -> Export:
    """What the panels say, as a study file."""
    answers, planned = bench.answers, bench.design.settings
    # A study file has one seed.
    differs = planned.pop("seed", 0) != bench.model["seed"].value or bench.design.paused or bench.design.given
    unplanned = {
        "interactions" if name == "interactions" else "linear" for name in bench.model.values if name in TERMS
    }
    sections = bench.other_sections | {
        # Without terms of its own, [design] would take those of [model].
        "design": {name: [] for name in sorted(unplanned)} | planned,
        "answers": answers.keywords if answers.from_file else {},
        "quality": bench.quality.settings,
        "model": bench.hb.settings,
        "segments": bench.segments.form.values,
        "logit": bench.logit.form.values,
        "validation": bench.validation.settings,
        "market": bench.simulator.settings | deepcopy(bench.simulator.plan.built),
    }
    written = None if answers.from_file else answers.current
    study = answers.study if answers.keywords else bench.study.current
    if written:
        study = written.study if typable(written) else None
    return Export(
        study,
        sections,
        written,
        bench.hb.value,
        None if bench.hb.given else bench.hb.source,
        bench.design.current if differs else None,
    )


def open_in(bench: Workbench, path: Path) -> None:
    """Fill the panels from a study file or an answers file."""
    opened = Export.read(path)
    sections = {name: dict(keys) for name, keys in opened.sections.items()}
    bench.study.value = opened.study
    if "answers" in sections:
        bench.answers.load(sections.pop("answers"))
    model = sections.get("model", {})
    shared = {name: value for name, value in model.items() if name in bench.model.controls}
    inherited = dict.fromkeys(("hb", "segments", "logit"), shared)
    own_curves = sections.get("design", {}).keys() & (set(TERMS) - {"interactions"})
    planned = ("seed", "interactions") if own_curves else ("seed", *TERMS)  # as a design report does
    inherited["design"] = {name: model[name] for name in planned if name in model}
    owners = {
        "design": "design",
        "quality": "quality",
        "model": "hb",
        "segments": "segments",
        "logit": "logit",
        "validation": "validation",
        "market": "simulator",
        "report": "report",
    }
    for section, name in owners.items():
        with bench.panels[name].acting():
            bench.panels[name].restore(inherited.get(name, {}) | sections.pop(section, {}))
    bench.other_sections = sections


def typable(answers: Answers | None) -> bool:
    """Whether a study file can list their attributes. Continuous ones are left for the reader to find."""
    return answers is not None and not any(one.continuous for one in answers.study.declared)
