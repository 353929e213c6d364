"""The title block of a page."""

import datetime
from base64 import b64encode
from html import escape
from pathlib import Path

from .inputs import ReportSettings
from .section import Section

IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".svg": "svg+xml", ".webp": "webp"}


def cover_section(kind: str, title: str, settings: ReportSettings, logo: Path | None) -> Section:
    """The title, under a line such as "Conjoint analysis". It also sets the page's colours."""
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
        _image(logo) if logo and logo.suffix.lower() in IMAGE_TYPES else "",
        f'<p class="cw-kind">{escape(kind)}</p><h1>{escape(title)}</h1>',
        settings.subtitle and f'<p class="cw-subtitle">{escape(settings.subtitle)}</p>',
        byline and f"<p>{escape(byline)}</p>",
    ]
    return Section().html(f'<header class="cw-cover">{"".join(parts)}</header>')


def _image(path: Path) -> str:
    data = b64encode(path.read_bytes()).decode()
    return f'<img alt="Logo" src="data:image/{IMAGE_TYPES[path.suffix.lower()]};base64,{data}">'
