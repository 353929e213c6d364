"""How quickly the workbench answers in real JupyterLab, with 1,000 respondents. Needs Chromium on the PATH.

Times are taken inside the page, from the user's event to the frame after the change.
"""

import re
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))

import nbformat
from browsing import jupyter_lab, workbench_page
from nbformat.v4 import new_code_cell, new_notebook
from studies import numbered_study, random_design

import conjoint_widgets as cw

ROUNDS = 5
# The box is this benchmark's own: it switches the live plot off, for the fit to compare with.
CELL = """
import conjoint_widgets as cw, ipywidgets as w
bench = cw.Workbench("answers.csv")
plot = w.Checkbox(True, description="Live plot")
plot.observe(lambda change: setattr(bench.hb, "live_plot", change.new), "value")
bench.children += (plot,)
bench
"""
WATCH = """([event, selector, pattern]) => {
  const read = () => [...document.querySelectorAll(selector)].filter(e => e.checkVisibility())
    .map(e => e.getAttribute("d") ?? e.textContent).join();
  const before = read();
  window.taken = new Promise(resolve => document.addEventListener(event, ({timeStamp}) => {
    const look = () => (pattern ? read().includes(pattern) : read() !== before)
      ? setTimeout(() => resolve(performance.now() - timeStamp)) : requestAnimationFrame(look);
    requestAnimationFrame(look);
  }, {once: true, capture: true}));
}"""


def timed(bench, act, event, selector, pattern=""):
    bench.page.evaluate(WATCH, [event, selector, pattern])
    act()
    return bench.page.evaluate("window.taken")


def seconds_of_a_fit(bench, *, plot):
    bench.field("Live plot").set_checked(plot)
    bench.click("Start")
    bench.sees("Estimate …")
    bench.page.wait_for_function("!document.querySelector('.cw-busy')", polling=500)
    seconds = float(re.search(r"after ([\d.]+)", bench.find(".cw-status").inner_text())[1])
    bench.page.wait_for_timeout(3000)  # for the autosave
    return seconds


def milliseconds_to_stop(bench, wait):
    bench.click("Start")
    bench.sees("Sampling")
    bench.page.wait_for_timeout(wait)
    taken = timed(bench, lambda: bench.click("Stop"), "click", ".cw-status", "Stopped after")
    bench.sees("Stopped early")
    bench.page.wait_for_timeout(2000)
    return taken


def milliseconds_to_repaint(bench, key):
    bench.page.wait_for_timeout(1200)
    bars = ".cw-panel .cw-bars .curve path.line"
    return timed(bench, lambda: bench.find(".noUi-handle").first.press(key), "keydown", bars)


def main():
    levels = numbered_study([5, 5, 4, 4, 4, 3, 3]).attributes
    study = cw.Study(
        {one.name: one.levels for one in levels} | {"Price": [10, 14, 18, 22]}, price="Price", none=True
    )
    people = cw.simulate_respondents(study, respondents=1000, spread=0.8)
    answers = cw.simulate_answers(random_design(study, alternatives=4, versions=300), people)
    with TemporaryDirectory() as folder:
        answers.to_frame().to_csv(Path(folder, "answers.csv"), index=False)
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(
            new_notebook(cells=[new_code_cell(CELL.strip())], metadata=kernel),
            Path(folder, "workbench.ipynb"),
        )
        with jupyter_lab(folder) as address, workbench_page(address, height=1000) as bench:
            bench.tab("Estimate")
            bench.enter("Draws", 20_000)  # so that it cannot finish before Stop is pressed
            stops = [milliseconds_to_stop(bench, 130 * round_) for round_ in range(ROUNDS)]
            bench.enter("Draws", 600)
            fits = [[seconds_of_a_fit(bench, plot=plot) for plot in (True, False)] for _ in range(3)]
            bench.tab("Simulator")
            handle = bench.find(".noUi-handle").first
            keys = ["PageUp", "PageDown"][:: 1 if float(handle.get_attribute("aria-valuenow")) < 20 else -1]
            slides = [milliseconds_to_repaint(bench, key) for key in keys * ROUNDS]
    live, plain = map(median, zip(*fits, strict=True))
    print("1,000 respondents, 12 tasks of 4 and None, 25 parameters")
    print(f"slider to repaint  median {median(slides):4.0f} ms, slowest {max(slides):4.0f} ms")
    print(f"Stop to stopped    median {median(stops):4.0f} ms, slowest {max(stops):4.0f} ms")
    print(
        f"fit                {live:.1f} s with the live plot, {plain:.1f} s without: {live / plain - 1:+.0%}"
    )


if __name__ == "__main__":
    main()
