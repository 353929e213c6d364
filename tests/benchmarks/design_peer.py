"""Runs choicedesign's default search on one case for ten seconds, in that package's own Python.

Reads the case as JSON, and writes its last design with the seconds that it took to get there.
"""

import contextlib
import io
import json
import sys
import time
from types import SimpleNamespace

import choicedesign.design as peer
from choicedesign import algorithms
from choicedesign.expressions import Attribute, Parameter

case = json.load(sys.stdin)
counts, size = case["levels"], case["alternatives"]
priors = case["prior"] or [[0.0] * count for count in counts]
columns = [[Attribute(f"alt{j}_x{a}", list(range(n))) for a, n in enumerate(counts)] for j in range(size)]
betas = [[Parameter(f"b{a}_{k}", worth) for k, worth in enumerate(row[:-1])] for a, row in enumerate(priors)]
utilities = {
    j + 1: sum(
        beta * ((column == level) - (column == count - 1))
        for column, own, count in zip(product, betas, counts, strict=True)
        for level, beta in enumerate(own)
    )
    for j, product in enumerate(columns)
}
conditions = [
    f"if alt{j}_x{a} == {x} then alt{j}_x{b} != {y}"
    for j in range(size)
    for (a, x), (b, y) in case["prohibitions"]
]

best, scored = {"d_error": float("inf")}, peer._derr


def timed(design, model):
    error = scored(design, model)
    if error < best["d_error"] * (1 - 1e-9):
        best.update(d_error=error, seconds=time.process_time() - began)
    return error


peer._derr = timed
algorithms.time = SimpleNamespace(time=time.process_time)  # its ten seconds in full, even on a busy machine
search = peer.EffDesign([column for product in columns for column in product], case["tasks"])
start = search.gen_initdesign(cond=conditions or None, seed=case["seed"])
began = time.process_time()
with contextlib.redirect_stdout(io.StringIO()):
    found = search.optimise(start, V=utilities, time_lim=10 / 60, seed=case["seed"])[0]
levels = found.drop(columns="CS").to_numpy().astype(int).reshape(1, case["tasks"], size, len(counts))
json.dump({"levels": levels.tolist(), "seconds": best["seconds"]}, sys.stdout)
