"""What every report has: the cover, the key findings, the appendix and the record."""

import datetime
from base64 import b64encode
from html import escape

from ...core.errors import ConjointError, listing
from ..project import Project
from ..section import Section

_IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".svg": "svg+xml", ".webp": "webp"}


def cover(project: Project, kind: str) -> Section:
    """The title block, under a line such as "Conjoint analysis". It also sets the report's colours."""
    settings = project.inputs.report
    date = settings.date
    credits = [
        settings.client and f"Prepared for {settings.client}",
        settings.author,
        f"{date.day} {date:%B %Y}" if isinstance(date, datetime.date) else date,
    ]
    byline = " · ".join(filter(None, credits))
    colours = "".join(f"--cw-colour-{index}: {colour};" for index, colour in enumerate(settings.colours))
    parts = [
        colours and f"<style>:root {{{colours}}}</style>",
        _logo(project) if settings.logo else "",
        f'<p class="cw-kind">{escape(kind)}</p><h1>{escape(project.inputs.title)}</h1>',
        settings.subtitle and f'<p class="cw-subtitle">{escape(settings.subtitle)}</p>',
        byline and f"<p>{escape(byline)}</p>",
    ]
    return Section().html(f'<header class="cw-cover">{"".join(parts)}</header>')


def key_findings(*sections: Section) -> Section:
    """The key findings and the warnings of these sections, to open a report with."""
    opening = Section("Key findings")
    for text in (text for section in sections for text in section.warnings):
        opening.warning(text)
    items = "".join(
        f"<li><strong>{escape(headline)}</strong> {escape(detail)}</li>"
        for section in sections
        for headline, detail in section.key_findings
    )
    return opening.html(items and f'<ol class="cw-key">{items}</ol>')


def appendix(*sections: Section) -> Section:
    """What these sections have put in their appendices."""
    collected = Section("The figures in full")
    for section in sections:
        collected.extend(section.appendix)
    return collected


def record(project: Project) -> Section:
    """The seed, versions and checksums with which the report can be made again."""
    facts = project.inputs.record()
    return (
        Section("Record")
        .paragraph("The same files, seed and versions give the same numbers.")
        .facts(
            {
                **{name: f"SHA-256 {checksum}" for name, checksum in facts["sha256"].items()},
                "Seed": facts["seed"],
                "Versions": ", ".join(f"{name} {version}" for name, version in facts["versions"].items()),
            }
        )
    )


def _logo(project: Project) -> str:
    path = project.file.locate(project.inputs.report.logo)
    if path.suffix.lower() not in _IMAGE_TYPES or not path.is_file():
        raise ConjointError(
            f"{project.file.path}, [report]: the logo {path} is missing or not an image."
            f" Name a {listing(_IMAGE_TYPES, joined_by='or')} file."
        )
    data = b64encode(path.read_bytes()).decode()
    return f'<img alt="Logo" src="data:image/{_IMAGE_TYPES[path.suffix.lower()]};base64,{data}">'
