import os
import shutil

import pytest
from browsing import CHROMIUM
from clients import Page
from playwright.sync_api import sync_playwright


def required(program, name):
    if not program:
        if os.environ.get("CONJOINT_REQUIRE_SHARED"):
            pytest.fail(f"{name} is not installed.")
        pytest.skip(f"needs {name}")
    return program


@pytest.fixture(scope="session")
def libreoffice():
    return required(shutil.which("soffice"), "LibreOffice Calc")


@pytest.fixture(scope="module")
def chromium():
    program = required(CHROMIUM, "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def opened(chromium):
    """Opens a simulator. The test fails if the page makes a request or logs anything."""
    pages = []
    yield lambda path: pages.append(Page(chromium, path)) or pages[-1]
    for page in pages:
        page.page.close()
        assert page.faults == []
