"""Using panels without a browser: find a control as a user would, and read what is on show."""

import html
import re

import ipywidgets as w

import conjoint_widgets as cw

HOSTILE = ["<img src=x onerror=alert(1)>", "$100 to $200", "日本語"]


def visible(widget):
    if "cw-hidden" not in widget._dom_classes:
        yield widget
        for child in getattr(widget, "children", ()):
            yield from visible(child)


def controls(panel, name, kind=w.Widget):
    """The visible controls with this label or tooltip."""
    named = (one for one in visible(panel) if name in (getattr(one, "description", None), one.tooltip))
    return [one for one in named if isinstance(one, kind)]


def put(panel, label, value, number=0):
    controls(panel, label)[number].value = value


def click(panel, text, number=0):
    button = controls(panel, text, w.Button)[number]
    assert not button.disabled
    button.click()


def pick(panel, text):
    """Choose one of a row of tabs."""
    rows = (one for one in visible(panel) if isinstance(one, w.ToggleButtons))
    tabs = next(one for one in rows if text in dict(one.options))
    tabs.value = dict(tabs.options)[text]


def unfold(panel, title):
    next(
        one for one in visible(panel) if isinstance(one, w.Accordion) and title in one.titles[0]
    ).selected_index = 0


def markup(panel):
    return " ".join(one.value for one in visible(panel) if isinstance(one, w.HTML))


def text(panel):
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", markup(panel), flags=re.S))


def run_code(*panels, **names):
    """The variables that these panels' code leaves."""
    names["cw"] = cw
    for panel in panels:
        exec(panel.code(), names)
    return names
