"""Whole studies in real JupyterLab, by clicks and typing alone."""

import html

import numpy as np
import pytest
from browsing import CHROMIUM, PATIENCE, jupyter_lab, workbench_page
from panels import HOSTILE
from playwright.sync_api import expect

import conjoint_widgets as cw

pytestmark = [
    pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH, as chromium"),
    pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning"),
]


def fit_with_a_stop(bench, draws):
    """Start, see the trace move, stop, continue, and wait for the end."""
    bench.tab("Estimate")
    bench.enter("Draws", draws)
    bench.click("Start")
    trace = bench.find(".cw-live .cw-lines").first.locator(".curve path.line[d^=M]").first
    expect(trace).not_to_have_attribute("d", trace.get_attribute("d"), timeout=PATIENCE)
    bench.click("Stop")
    bench.sees("Stopped early")
    bench.click("Continue")
    bench.sees("Finished after")
    bench.sees("percent certainty")


def move_a_slider(bench):
    """The shares on show, which must have changed."""
    bench.tab("Simulator")
    figures = bench.find(".cw-bars").first.locator(".cw-values b")
    before = figures.first.inner_text()
    handle = bench.find(".noUi-handle").first
    at_top = handle.get_attribute("aria-valuenow") == handle.get_attribute("aria-valuemax")
    track = bench.find(".noUi-base").first
    handle.drag_to(
        track, target_position={"x": 3 if at_top else track.bounding_box()["width"] - 3, "y": 2}, force=True
    )
    expect(figures.first).not_to_have_text(before, timeout=PATIENCE)
    bench.sees_no(".cw-stale")
    return figures.all_inner_texts()


def download_the_report(bench):
    bench.tab("Report")
    bench.click("Make the report")
    bench.find("a.cw-download, .cw-error").first.wait_for()
    assert not bench.find(".cw-error").all_inner_texts()
    return bench.download("Download the report").decode()


def assert_literal(bench):
    for label in HOSTILE:
        bench.find(".widget-html, select").filter(has_text=label).first.wait_for()
    assert bench.root.locator("img, mjx-container, .cw-error").count() == 0 and not bench.dialogs


def test_from_an_empty_study_to_a_report_and_through_a_restart(tmp_path):
    with jupyter_lab(tmp_path) as address, workbench_page(address) as bench:
        bench.click("Add attribute")
        study = {"Odd": HOSTILE, "Size": ["Small", "Large"], "Price": ["$10", "$15", "$20"]}
        for number, (name, levels) in enumerate(study.items()):
            bench.field("Attribute").nth(number).fill(name)
            bench.field("Levels, one on a line").nth(number).fill("\n".join(levels))
        bench.choose("Price attribute", "Price")
        bench.choose("None option", "Offered in each task")
        bench.unfold("Prohibited pairs")
        bench.click("Allowed")
        bench.sees("Prohibited pairs (1)")
        assert_literal(bench)

        bench.tab("Design")
        bench.enter("Versions", 10)
        bench.click("Make the design")
        assert_literal(bench)
        bench.click("Preview and pilot")
        bench.click("Choose")
        bench.sees("tasks answered")
        bench.click("Download")
        assert "日本語" in bench.download("Download the file").decode()

        bench.tab("Answers")
        bench.click("Simulate respondents")
        bench.click("Simulate")
        bench.sees("These answers are simulated")
        fit_with_a_stop(bench, 5000)
        assert_literal(bench)
        bench.tab("Results")
        bench.click("Part-worths")
        assert_literal(bench)
        shares = move_a_slider(bench)
        bench.click("What if")
        bench.sees("One change at a time")
        assert_literal(bench)
        report = download_the_report(bench)
        assert all(html.escape(label) in report for label in HOSTILE) and "<img src=x" not in report
        assert all(f">{share}<" in report for share in shares)

        bench.tab("Study")
        bench.field("Attribute").first.fill("Edited just before the restart")
        bench.sees("Report (old)")
        bench.sees("Saved in")
        bench.restart()
        bench.sees("Resumed your work")
        expect(bench.field("Attribute").first).to_have_value("Edited just before the restart")
        bench.tab("Simulator")
        bench.sees("Now")  # drawn a moment after opening, which must not count as an edit
        bench.sees("Resumed your work")
        bench.tab("Study")
        bench.field("Attribute").first.fill("Odd")
        bench.tab("Simulator")
        expect(bench.find(".cw-bars").first.locator(".cw-values b")).to_have_text(shares, timeout=PATIENCE)
        bench.sees_no(".cw-stale")


def test_camera_from_an_upload_to_a_report(tmp_path, shared):
    camera, large = shared / "data" / "camera.csv", tmp_path / "large.csv"
    large.write_bytes(camera.read_bytes() * 3)
    with jupyter_lab(tmp_path, upload_limit=2_000_000) as address, workbench_page(address) as bench:
        bench.tab("Answers")
        bench.upload(large)
        bench.sees("did not arrive")
        bench.upload(camera)
        bench.sees("5,312")
        bench.tab("Estimate")
        bench.unfold("Model")
        bench.enter("Seed", 7)
        fit_with_a_stop(bench, 3000)
        shares = move_a_slider(bench)
        report = download_the_report(bench)
        assert all(f">{share}<" in report for share in shares)
    (saved,) = tmp_path.glob("conjoint-work/autosave/hb-*.conjoint")
    expected = cw.fit_hb(cw.read_answers(camera), draws=3000, seed=7)
    np.testing.assert_array_equal(cw.load(saved).utilities.draws, expected.utilities.draws)
