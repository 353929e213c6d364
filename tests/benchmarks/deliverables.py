"""The exported simulators: time, size, and the largest gap from the full fit in 100 random markets."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))
from studies import simulated_answers

import conjoint_widgets as cw

CASES = [(60, [3, 3, 4], 8), (300, [4, 3, 3, 3, 4], 12), (1000, [5] * 8, 10), (5000, [4] * 5, 8)]


def largest_gap(full, few, rng):
    gaps = []
    for _ in range(100):
        products = {
            f"P{j}": {one.name: rng.choice(one.levels) for one in full.coding.study.attributes}
            for j in range(4)
        }
        gaps.append(
            (cw.Market(full, products).shares() - cw.Market(few, products).shares())["share"].abs().max()
        )
    return 100 * max(gaps)


print("respondents parameters file  draws  CPU s     MB  gap in points")
for respondents, levels, tasks in CASES:
    answers = simulated_answers(levels, respondents=respondents, tasks=tasks, alternatives=3, none=True)
    full = cw.fit_hb(answers, draws=400, progress=False).utilities
    for write, kind in [(cw.write_simulator, "html"), (cw.write_workbook, "xlsx")]:
        with TemporaryDirectory() as folder:
            start = time.process_time()
            export = write(full, Path(folder, f"simulator.{kind}"))
            seconds, size = time.process_time() - start, export.path.stat().st_size / 1e6
        few = export.market.utilities
        print(
            f"{respondents:11} {full.coding.n_parameters:10} {kind} {len(few.draws):6} {seconds:6.2f}"
            f" {size:6.1f} {largest_gap(full, few, np.random.default_rng(1)):14.2f}"
        )
