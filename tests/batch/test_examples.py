"""The rendered examples in reports/."""

import hashlib
import shutil
from pathlib import Path

import pytest

REPORTS = Path(__file__).parents[2] / "reports"
PAGES = [REPORTS / "coffee.html", *sorted(REPORTS.glob("broadband/*.html"))]


def test_each_example_was_rendered_from_its_study_file_as_it_stands():
    for study in REPORTS.glob("*.toml"):
        checksum = hashlib.sha256(study.read_text("utf-8").encode()).hexdigest()
        pages = [page for page in PAGES if page.name.startswith(study.stem)]
        assert pages
        assert all(checksum in page.read_text("utf-8") for page in pages), "run `make reports`"


def test_they_load_without_a_request_or_an_error_and_say_that_they_are_simulated():
    chromium, events = shutil.which("chromium") or pytest.skip("needs Chromium"), []
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        for path in PAGES:
            page.goto(path.as_uri())
            assert "simulated answers" in page.locator("header").inner_text()
    assert events == [path.as_uri() for path in PAGES]
