"""What every report has: the cover, the key findings, the appendix and the record."""

from collections.abc import Sequence

from ...core.errors import ConjointError, listing
from ..cover import IMAGE_TYPES, cover_section
from ..project import Project
from ..section import Section, finding_html


def cover(project: Project, kind: str) -> Section:
    """The title block, under a line such as "Conjoint analysis". It also sets the report's colours."""
    settings = project.inputs.report
    logo = project.file.locate(settings.logo) if settings.logo else None
    if logo and (logo.suffix.lower() not in IMAGE_TYPES or not logo.is_file()):
        raise ConjointError(
            f"{project.file.path}, [report]: the logo {logo} is missing or not an image."
            f" Name a {listing(IMAGE_TYPES, joined_by='or')} file."
        )
    return cover_section(kind, project.inputs.title, settings, logo)


def key_findings(*sections: Section, warnings_of: Sequence[Section] = ()) -> Section:
    """The key findings and the warnings of these sections, to open a report with.

    warnings_of: further sections, whose findings are too detailed for the opening.
    """
    opening = Section("Key findings")
    for text in (text for section in (*sections, *warnings_of) for text in section.warnings):
        opening.warning(text)
    items = "".join(
        f"<li>{finding_html(headline, detail)}</li>"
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
