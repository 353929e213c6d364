"""Real JupyterLab in Chromium on loopback, for the browser tests and the browser benchmark."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 180_000  # milliseconds, enough for a first compilation on a busy machine
_SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
}


@contextmanager
def jupyter_lab(folder, *arguments, upload_limit=None, theme="JupyterLab Light"):
    """Run `conjoint lab` in a folder, with settings of its own, and yield the address that it would open."""
    home, token = Path(folder, ".jupyter"), secrets.token_hex(16)
    server = {"ip": "127.0.0.1", "port": 0, "open_browser": False, "allow_root": True}
    if upload_limit:
        server["tornado_settings"] = {"websocket_max_message_size": upload_limit}
    config = {
        "ServerApp": server,
        "IdentityProvider": {"token": token},
        "LabApp": {"open_browser": False, "extension_manager": "readonly", "news_url": None},
    }
    home.mkdir(exist_ok=True)
    (home / "jupyter_server_config.json").write_text(json.dumps(config))
    for name, values in (_SETTINGS | {"@jupyterlab/apputils-extension:themes": {"theme": theme}}).items():
        path = home / "lab" / "user-settings" / f"{name.replace(':', '/')}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    places = dict.fromkeys(
        ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"], str(home)
    )
    command = [
        sys.executable,
        "-c",
        "import sys, conjoint_widgets.cli as c; sys.exit(c.main())",
        "lab",
        *arguments,
    ]
    with (home / "log.txt").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | places, stdout=log, stderr=log)
    try:
        opener, deadline = home / f"jpserver-file-to-run-{process.pid}-open.html", time.monotonic() + 90
        while not (opener.exists() and (found := re.search(r'href="(http[^"]+)"', opener.read_text()))):
            assert process.poll() is None and time.monotonic() < deadline, (home / "log.txt").read_text()
            time.sleep(0.1)
        yield found[1]
    finally:
        process.terminate()
        process.wait(30)


@contextmanager
def workbench_page(address, *, height=1500):
    """A Bench on the notebook at this address, after its first cell has been run."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        try:
            bench = Bench(browser.new_page(viewport={"width": 1400, "height": height}))
            bench.page.goto(address)
            bench.page.locator(".jp-Notebook .jp-Cell").first.wait_for()
            bench.page.locator(".lm-TabBar-tab[data-id=filebrowser]").click()
            bench.run_cell()
            yield bench
        finally:
            browser.close()


class Bench:
    """What a user can do to the workbench. Only what is visible can be reached."""

    def __init__(self, page):
        self.page, self.dialogs = page, []
        self.root = page.locator(".cw-workbench")
        page.set_default_timeout(PATIENCE)
        page.on("dialog", lambda dialog: (self.dialogs.append(dialog.message), dialog.dismiss()))

    def run_cell(self):
        self.page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]").wait_for()
        prompt = self.page.locator(".jp-CodeCell .jp-InputPrompt").first
        before = prompt.inner_text()
        for _ in range(30):  # JupyterLab ignores the keys until it has finished starting
            self.page.locator(".jp-CodeCell .cm-content").first.click()
            self.page.keyboard.press("Control+Enter")
            self.page.wait_for_timeout(1000)
            if prompt.inner_text() != before:
                break
        self.root.locator(".lm-TabBar-tab").first.wait_for()

    def find(self, selector):
        return self.root.locator(selector).filter(visible=True)

    def tab(self, name):
        self.find(f".lm-TabBar-tab:has-text('{name}')").click()

    def button(self, text):
        return self.find("button").filter(has_text=re.compile(rf"^\s*{re.escape(text)}\s*$"))

    def click(self, text):
        self.button(text).first.click()

    def unfold(self, title):
        self.find(".jupyter-widget-Collapse-header").filter(has_text=title).click()

    def field(self, label):
        return self.root.get_by_label(label, exact=True).filter(visible=True)

    def enter(self, label, text):
        self.field(label).fill(str(text))
        self.field(label).press("Enter")

    def choose(self, label, option):
        self.field(label).select_option(label=option)

    def sees(self, text):
        self.root.get_by_text(text).filter(visible=True).first.wait_for()

    def sees_no(self, selector):
        expect(self.find(selector)).to_have_count(0, timeout=PATIENCE)

    def download(self, text):
        with self.page.expect_download() as started:
            self.find("a.cw-download").filter(has_text=text).click()
        return Path(started.value.path()).read_bytes()

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.find("button.widget-upload").first.click()
        chooser.value.set_files(path)

    def restart(self):
        """Restart the kernel and run all cells."""
        self.page.locator("[data-command='notebook:restart-run-all']").click()
        self.page.locator(".jp-Dialog .jp-mod-accept").click()
