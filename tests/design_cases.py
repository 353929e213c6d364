"""The outside design cases: running them, and scoring them with none of the package's own code."""

import json
from itertools import combinations

import numpy as np

import conjoint_widgets as cw


def load(shared):
    cases = json.loads((shared / "data" / "design_cases.json").read_text(encoding="utf-8"))["cases"]
    return {case["id"]: case for case in cases}


def request(case):
    """The study and the keywords for a choice case."""
    study = cw.Study(
        {f"A{a}": list(range(count)) for a, count in enumerate(case["levels"])},
        prohibit=[{f"A{a}": level for a, level in pair} for pair in case["prohibitions"]],
    )
    priors = dict(zip(study.names, case["prior"] or [], strict=False))
    return study, {"priors": priors, **{key: case[key] for key in ("tasks", "alternatives", "versions")}}


def solve(case, seed):
    if case["kind"] == "array":
        return cw.orthogonal_array(case["levels"], runs=case["runs"], seed=seed)
    study, options = request(case)
    return cw.make_design(study, seed=seed, **options).levels


def score(case, found):
    """The figures that the case's targets name."""
    counts = case["levels"]
    if case["kind"] == "array":
        runs, a2 = case["runs"], 0.0
        for column, count in zip(found.T, counts, strict=True):
            assert np.bincount(column).tolist() == [runs // count] * count
        for k, m in combinations(range(len(counts)), 2):
            cells = np.bincount(found[:, k] * counts[m] + found[:, m])
            a2 += (counts[k] * counts[m] * int((cells**2).sum()) - runs**2) / runs**2
        return {"A2": a2}
    assert found.shape == (case["versions"], case["tasks"], case["alternatives"], len(counts))
    tables = [np.vstack([np.eye(count - 1), -np.ones(count - 1)]) for count in counts]
    size = sum(counts) - len(counts)
    beta = np.concatenate([worths[:-1] for worths in case["prior"]]) if case["prior"] else np.zeros(size)
    matrices = np.zeros((len(found), size, size))
    for matrix, version in zip(matrices, found, strict=True):
        for task in version:
            x = np.hstack([table[levels] for table, levels in zip(tables, task.T, strict=True)])
            p = np.exp(x @ beta) / np.exp(x @ beta).sum()
            matrix += (x - p @ x).T @ np.diag(p) @ (x - p @ x)
    errors = np.linalg.det([matrices.mean(axis=0), *matrices]) ** (-1 / size)
    return {"d_error": errors[0], "version_worst": errors[1:].max()}


def is_valid(case, found):
    """No prohibited pair, and no two identical alternatives in a task."""
    if case["kind"] == "array":
        return True
    banned = any(
        ((found[..., a] == x) & (found[..., b] == y)).any() for (a, x), (b, y) in case["prohibitions"]
    )
    return not banned and all(len({*map(tuple, task)}) == len(task) for tasks in found for task in tasks)


def meets(case, found):
    figures = score(case, found)
    return all(figures[key] <= most for key, most in case["target_at_most"][0].items() if key != "cpu_s")
