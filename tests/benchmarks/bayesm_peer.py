"""Runs bayesm's hierarchical logit on our answers, as two processes at once."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from peers import ONE_THREAD, rscript

SCRIPT = """
arguments <- commandArgs(TRUE)
folder <- arguments[1]; chain <- as.integer(arguments[2]); iterations <- as.integer(arguments[3])
k <- as.integer(arguments[4]); p <- as.integer(arguments[5]); keep <- as.integer(arguments[6])
numbers <- function(name) readBin(file.path(folder, name), "double", file.size(file.path(folder, name)) / 8)
x <- matrix(numbers("x"), ncol = k, byrow = TRUE); y <- numbers("y"); person <- numbers("person")
people <- lapply(split(seq_along(y), person), function(tasks)
  list(y = y[tasks], X = x[((min(tasks) - 1) * p + 1):(max(tasks) * p), , drop = FALSE]))
prior <- list(ncomp = 1)
if (arguments[7] == "fixed") prior <- c(prior, list(nu = k + 5, V = (k + 5) * diag(k), Amu = matrix(1e-4)))
set.seed(chain)
mcmc <- list(R = iterations, keep = keep, nprint = 0)
fit <- bayesm::rhierMnlRwMixture(list(p = p, lgtdata = people), prior, mcmc)
population <- sapply(fit$nmix$compdraw, function(draw) c(draw[[1]]$mu, solve(tcrossprod(draw[[1]]$rooti))))
writeBin(as.vector(population), file.path(folder, paste0("population", chain)))
last <- dim(fit$betadraw)[3]
some <- round(seq(last / 5 + 1, last, length.out = 200))
writeBin(as.vector(fit$betadraw[, , some]), file.path(folder, paste0("people", chain)))
"""


def run_bayesm(answers, x, *, iterations, fixed_prior):
    """The seconds taken and, without the first fifth of each chain, its draws.

    Those are the means (chain, draw, parameter), the covariances (chain, draw, parameter, parameter), and 400
    draws of the respondents (draw, respondent, parameter). `x` is the model matrix of equally large tasks.
    """
    size, program = x.shape[1], rscript("bayesm")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fit.R").write_text(SCRIPT)
        picks = answers.chosen - answers.task_starts[:-1] + 1
        for file, values in {"x": x, "y": picks, "person": answers.task_respondent}.items():
            values.astype(float).tofile(folder / file)
        settings = [
            iterations,
            size,
            answers.task_sizes[0],
            max(1, iterations // 2500),
            "fixed" if fixed_prior else "own",
        ]
        start = time.perf_counter()
        runs = [
            subprocess.Popen(
                [program, folder / "fit.R", folder, chain, *map(str, settings)],
                stdout=subprocess.DEVNULL,
                env=ONE_THREAD,
            )
            for chain in "12"
        ]
        if any(run.wait() for run in runs):
            raise RuntimeError("bayesm failed.")
        seconds = time.perf_counter() - start
        population = np.array(
            [np.fromfile(folder / f"population{c}").reshape(-1, size + size**2) for c in "12"]
        )
        people = np.concatenate([np.fromfile(folder / f"people{c}").reshape(200, size, -1) for c in "12"])
    population = population[:, population.shape[1] // 5 :]
    return (
        seconds,
        population[..., :size],
        population[..., size:].reshape(2, -1, size, size),
        people.swapaxes(1, 2),
    )
