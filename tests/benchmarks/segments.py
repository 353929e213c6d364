"""Latent class beside flexmix, and how reliably it finds the best solution, on ../shared/data/camera.csv.

    python tests/benchmarks/segments.py

R and flexmix are installed from conda-forge. Our time is that of a whole one-start fit, with standard errors.
"""

import json
import subprocess
import time
import warnings
from pathlib import Path

import numpy as np
from peers import rscript

import conjoint_widgets as cw

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"

FLEXMIX = """
suppressMessages({library(flexmix); library(survival)})
d <- read.csv(commandArgs(TRUE)[1])
for (name in c("Canon", "Nikon", "Panasonic", "Sony")) d[[name]] <- as.numeric(d$brand == name)
for (name in c("pixels", "zoom", "video", "swivel", "wifi"))
  d[[name]] <- as.numeric(d[[name]] %in% c("high", "yes"))
d$price <- ifelse(is.na(d$price), 0, d$price / 100)
d$set <- as.integer(factor(paste(d$respondent, d$task)))
model <- chosen ~ Canon + Nikon + Panasonic + Sony + pixels + zoom + video + swivel + wifi +
  price | respondent
for (seed in 1:3) {
  set.seed(seed)
  took <- system.time(fit <- flexmix(model, data = d, k = 3, model = FLXMRcondlogit(strata = ~set)))
  cat(took[["elapsed"]], logLik(fit), "\\n")
}
"""


def timed(answers, **options):
    began = time.perf_counter()
    fit = cw.fit_latent_class(answers, linear=["price"], penalty=0, progress=False, **options)
    return time.perf_counter() - began, fit.log_likelihood


if __name__ == "__main__":
    warnings.simplefilter("ignore", cw.ConjointWarning)
    command = [rscript("flexmix", "survival"), "-", DATA / "camera.csv"]
    printed = subprocess.run(command, input=FLEXMIX, text=True, check=True, stdout=subprocess.PIPE).stdout
    theirs = np.median(np.loadtxt(printed.splitlines()), axis=0)
    camera = cw.read_answers(DATA / "camera.csv")
    ours = np.median([timed(camera, segments=3, starts=1, seed=seed) for seed in range(10)][1:], axis=0)
    print(f"One start, 3 segments: ours {ours[0]:.3f} s (log-likelihood {ours[1]:.2f}),", end=" ")
    print(f"flexmix {theirs[0]:.1f} s ({theirs[1]:.2f}): {theirs[0] / ours[0]:.0f} times faster (target 50)")

    classes = json.loads((DATA / "references.json").read_text())["latent_class"]["camera"]["classes"]
    print("segments  seconds  worst shortfall over 5 seeds (target 0.2)")
    for count, reference in classes.items():
        times, values = np.transpose([timed(camera, segments=int(count), seed=seed) for seed in range(1, 6)])
        print(f"{count:>8}  {np.median(times):7.2f}  {reference['log_likelihood'] - values.min():.3f}")
    print(f"Choosing among 1 to 6 segments: {timed(camera)[0]:.1f} s")
