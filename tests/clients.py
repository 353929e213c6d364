"""A client at work on the exported simulators: in Chromium without a network, and in LibreOffice."""

import re
import subprocess
import zipfile
from dataclasses import dataclass, field
from html import escape
from itertools import takewhile
from pathlib import Path

import openpyxl

_ALWAYS_RECALCULATE = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Calc/Formula/Load">
<prop oor:name="OOXMLRecalcMode" oor:op="fuse"><value>0</value></prop></item></oor:items>"""
NOT_APPLICABLE = "(does not apply)"


@dataclass
class Trial:
    """What a client does: `changes` as for Market.change, the group to filter by, and the None switch."""

    changes: dict = field(default_factory=dict)
    group: str | None = None
    none: bool | None = None


class Page:
    """simulator.html. Every request but that for the file is refused, and counts as a fault."""

    def __init__(self, browser, path):
        self.page, self.faults, address = browser.new_page(offline=True), [], Path(path).resolve().as_uri()
        self.page.set_default_timeout(120_000)  # only a failure waits this long, and a busy machine is slow
        self.page.on("request", lambda sent: sent.url == address or self.faults.append(sent.url))
        self.page.on("console", lambda message: self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(error))
        self.page.goto(address)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def attempt(self, trial):
        """Make the changes in scenario B, starting from A."""
        self.page.get_by_role("button", name="Copy A").dispatch_event("click")
        for name, levels in trial.changes.items():
            if levels is None:
                self.field(f"B, {name}, on offer").uncheck()
            for attribute, level in (levels or {}).items():
                control = self.field(f"B, {name}, {attribute}")
                if control.get_attribute("type"):
                    control.fill("" if level is None else str(level), force=True)
                else:
                    control.select_option(label=level or NOT_APPLICABLE, force=True)
        if trial.group:
            self.page.locator("#group").select_option(label=trial.group)
        if trial.none is not None:
            self.page.locator("#none").set_checked(trial.none)
        return self

    def figures(self, column):
        """(value, low, high) by product, in the column "A", "B" or "change"."""
        self.page.locator("main[aria-busy=false]").wait_for()
        rows = self.page.locator("tbody tr").evaluate_all(
            "rows => rows.map(row => [row.cells[0].textContent, [...row.cells].map(c => ({...c.dataset}))])"
        )
        cells = {name: cells[2 + ["A", "B", "change"].index(column)] for name, cells in rows}
        return {
            _name(name): [float(own[key]) for key in ("value", "low", "high")]
            for name, own in cells.items()
            if own
        }

    def shares(self):
        return {name: value for name, (value, _, _) in self.figures("B").items()}

    def messages(self):
        self.page.locator("main[aria-busy=false]").wait_for()
        return self.page.locator("#messages").inner_text()


class Book:
    """The values in a workbook's first sheet."""

    def __init__(self, path):
        self.path = path
        self.rows = values(path, "Simulator")
        self.top = next(number for number, row in enumerate(self.rows) if row[:2] == ("Product", "On offer"))
        self.products = list(takewhile(lambda row: row[0], self.rows[self.top + 1 :]))

    def column(self, heading):
        index = self.rows[self.top].index(heading)
        return {_name(row[0]): row[index] for row in self.products if row[index] not in (None, "")}

    def shares(self):
        return self.column("Share")

    def messages(self):
        return " ".join(row[-1] for row in self.products if row[-1])

    def attempt(self, trial, attributes, copy):
        """Write a copy in which only the entries differ. Its formulas still have their old values."""
        entries = {"B4": trial.group, "B5": {True: "Yes", False: "No"}.get(trial.none)}
        for name, levels in trial.changes.items():
            row = self.top + 2 + [one[0] for one in self.products].index(name)
            entries[f"B{row}"] = "No" if levels is None else "Yes"
            for attribute, level in (levels or {}).items():
                column = openpyxl.utils.get_column_letter(3 + attributes.index(attribute))
                entries[f"{column}{row}"] = NOT_APPLICABLE if level is None else level

        def typed(cell):
            entry = entries.get(cell[1])
            if isinstance(entry, str):
                return f'<c r="{cell[1]}" t="inlineStr"><is><t>{escape(entry)}</t></is></c>'
            return cell[0] if entry is None else f'<c r="{cell[1]}"><v>{entry}</v></c>'

        with zipfile.ZipFile(self.path) as old, zipfile.ZipFile(copy, "w") as new:
            for name in old.namelist():
                content = old.read(name)
                if name == "xl/worksheets/sheet1.xml":
                    content = re.sub(r'<c r="(\w+)"[^>/]*>.*?</c>', typed, content.decode())
                new.writestr(name, content)
        return copy


def values(path, sheet):
    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    rows = list(book[sheet].iter_rows(values_only=True))
    book.close()
    return rows


def recalculated(program, paths, folder):
    """The workbooks after LibreOffice has computed every formula afresh."""
    profile = Path(folder, "profile")
    (profile / "user").mkdir(parents=True, exist_ok=True)
    (profile / "user" / "registrymodifications.xcu").write_text(_ALWAYS_RECALCULATE)
    options = [f"-env:UserInstallation={profile.as_uri()}", "--headless", "--convert-to", "xlsx"]
    subprocess.run(
        [program, *options, "--outdir", folder, *paths], check=True, capture_output=True, timeout=600
    )
    return [Book(Path(folder, Path(path).name)) for path in paths]


def _name(shown):
    return "None" if shown == "None of these" else shown
