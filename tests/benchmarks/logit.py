"""The pooled logit and its bootstrap beside xlogit, on the camera study in ../shared/data.

    python tests/benchmarks/logit.py

xlogit is installed from PyPI into an environment of its own. Both programs start from data in memory, fit
the same model with robust errors, and are timed after a first, untimed fit.
"""

import json
import subprocess
import tempfile
import timeit
from pathlib import Path
from statistics import median

import pandas as pd
from peers import pip_peer

import conjoint_widgets as cw

CAMERA = Path(__file__).resolve().parents[3] / "shared" / "data" / "camera.csv"

XLOGIT = """
import json, statistics, sys, timeit
import pandas as pd, xlogit
data = pd.read_csv(sys.argv[1])
x = pd.get_dummies(data["brand"])
for name in ("pixels", "zoom", "video", "swivel", "wifi"):
    x[name] = data[name].isin(["high", "yes"])
x["price"] = data["price"].fillna(0) / 100
tasks = data.groupby(["respondent", "task"]).ngroup().to_numpy()
given = (x.to_numpy(float), data["chosen"].to_numpy(), list(x), data["alternative"].to_numpy(), tasks)
model = xlogit.MultinomialLogit()
times = timeit.repeat(lambda: model.fit(*given, robust=True, verbose=0), number=1, repeat=int(sys.argv[2]))
print(json.dumps([statistics.median(times[1:]), model.loglikelihood]))
"""


def seconds(work, repeats):
    return median(timeit.repeat(work, number=1, repeat=repeats)[1:])


def compare(copies, repeats, folder):
    one = pd.read_csv(CAMERA, dtype=str, keep_default_na=False)
    path = Path(folder) / f"camera{copies}.csv"
    pd.concat(one.assign(respondent=f"{copy}-" + one["respondent"]) for copy in range(copies)).to_csv(
        path, index=False
    )
    command = [pip_peer("xlogit", "pandas"), "-c", XLOGIT, path, str(repeats)]
    theirs, their_value = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    answers = cw.read_answers(path)
    ours = seconds(lambda: cw.fit_mnl(answers, linear=["price"]), repeats)
    return answers, ours, theirs, cw.fit_mnl(answers, linear=["price"]).log_likelihood - their_value


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        camera, *small = compare(1, 16, folder)
        _, *large = compare(30, 4, folder)
    resampled = seconds(lambda: cw.fit_mnl(camera, linear=["price"], bootstrap=1000, progress=False), 4)
    rows = {
        "camera": [*small, 5],
        "30 copies": [*large, 10],
        "1,000 bootstrap refits, against 50 fits": [resampled, 50 * small[1], None, 1],
    }
    table = pd.DataFrame(rows, index=["ours, s", "xlogit, s", "log-likelihood gap", "target"]).T
    table.insert(3, "times faster", table["xlogit, s"] / table["ours, s"])
    print(table.to_string(float_format="{:.3g}".format, na_rep=""))
