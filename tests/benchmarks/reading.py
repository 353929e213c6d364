"""How long does it take to read and check a long CSV, beside pandas.read_csv alone?

    python tests/benchmarks/reading.py

Each reading runs in a fresh process, and the best of three counts. Memory is the rise in that
process's peak, and is not measured on Windows.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import conjoint_widgets as cw


def write(path, rows, kind):
    rng = np.random.default_rng(0)
    person, task, alternative = np.indices((rows // 50, 10, 5)).reshape(3, -1) + 1
    none = alternative == 5
    frame = pd.DataFrame({"respondent": person, "task": task, "alternative": alternative})
    frame["chosen"] = (alternative == rng.integers(1, 6, rows // 5).repeat(5)).astype(int)
    frame["none"] = none.astype(int)
    for index, count in enumerate([6, 4, 3, 3, 2, 2]):
        frame[f"feature {index}"] = np.where(
            none, "", np.char.add("level ", rng.integers(count, size=rows).astype(str))
        )
    prices = (
        rng.uniform(1, 100, rows).round(6)
        if kind == "all prices differ"
        else rng.choice([79, 129, 179], rows)
    )
    frame["price"] = np.where(none, "", prices.astype(str))
    frame["region"] = rng.choice(["North", "South"], rows // 50).repeat(50)
    if kind == "shuffled, text ids":
        frame = frame.assign(respondent=np.char.add("R_", person.astype(str))).sample(frac=1, random_state=0)
    frame.to_csv(path, index=False)


def peak_megabytes():
    status = Path("/proc/self/status")
    if status.exists():  # Linux hands ru_maxrss down from the parent process
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    if sys.platform == "win32":
        return float("nan")
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def measure(reader, path):
    read = {"ours": cw.read_answers, "pandas": pd.read_csv}[reader]
    before, times = peak_megabytes(), []
    for _ in range(3):
        start = time.perf_counter()
        read(path)
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            memory = peak_megabytes() - before
    print(min(times), memory)


def main():
    print(f"{'file':20}{'rows':>10}{'ours, s':>9}{'pandas, s':>11}{'ratio':>7}{'ours, MB':>10}{'pandas':>8}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "answers.csv"
        for kind in ("in order", "shuffled, text ids", "all prices differ"):
            for rows in (100_000, 1_000_000):
                write(path, rows, kind)
                (ours, memory), (theirs, their_memory) = (
                    map(float, subprocess.check_output([sys.executable, __file__, reader, path]).split())
                    for reader in ("ours", "pandas")
                )
                times = f"{ours:9.3f}{theirs:11.3f}{ours / theirs:7.2f}"
                print(f"{kind:20}{rows:10,}{times}{memory:10.0f}{their_memory:8.0f}", flush=True)


if __name__ == "__main__":
    measure(*sys.argv[1:]) if len(sys.argv) > 1 else main()
