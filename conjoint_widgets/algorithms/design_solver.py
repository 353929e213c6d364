"""Exact answers from CP-SAT: columns and tasks that obey the rules, or a few rules that conflict."""

from collections.abc import Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from .design_rules import Rules

_PATIENCE = 20.0  # in the solver's deterministic seconds, so that every machine gives up at the same point


class Undecided(Exception):
    """The solver could neither find a solution nor prove that there is none."""


class _Collector(cp_model.CpSolverSolutionCallback):
    def __init__(self, cells: Sequence[Sequence[Any]], most: int) -> None:
        super().__init__()
        self.levels = [cp_model.LinearExpr.weighted_sum(cell, range(len(cell))) for cell in cells]
        self.most = most
        self.found: list[list[int]] = []

    def on_solution_callback(self) -> None:
        self.found.append([self.value(level) for level in self.levels])
        if len(self.found) >= self.most:
            self.stop_search()


def _solver() -> Any:
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_deterministic_time = _PATIENCE
    solver.parameters.catch_sigint_signal = False
    return solver


def _solutions(model: Any, cells: Sequence[Sequence[Any]], most: int) -> np.ndarray:
    """(solution, cell) the level that each cell takes."""
    solver, collector = _solver(), _Collector(cells, most)
    solver.parameters.enumerate_all_solutions = True
    status = solver.solve(model, collector)
    if len(collector.found) < most and status not in (cp_model.OPTIMAL, cp_model.INFEASIBLE):
        raise Undecided
    return np.array(collector.found[:most], dtype=np.int32).reshape(-1, len(cells))


def _cell(model: Any, count: int) -> list[Any]:
    cell = [model.new_bool_var("") for _ in range(count)]
    model.add_exactly_one(cell)
    return cell


def candidate_columns(allowed: np.ndarray, most: int) -> np.ndarray:
    """(candidate, row) columns that keep to `allowed` (row, level), as evenly spread as it lets them be.

    There are none only if some row allows no level.
    """
    rows, count = allowed.shape
    # No slack helps below what the rows with one option, and the levels with few rows, already force.
    forced = allowed[allowed.sum(axis=1) == 1].sum(axis=0).max()
    least = max(0, forced - -(-rows // count), rows // count - allowed.sum(axis=0).min())
    for slack in range(least, rows + 1 if allowed.any(axis=1).all() else 0):
        model = cp_model.CpModel()
        cells = [_cell(model, count) for _ in range(rows)]
        model.add_bool_and([~cells[row][level] for row, level in np.argwhere(~allowed)])
        for level in range(count):
            fewest = max(
                rows // count - slack, int(slack < rows // 2 and count <= rows and allowed[:, level].any())
            )
            model.add_linear_constraint(sum(cell[level] for cell in cells), fewest, -(-rows // count) + slack)
        if len(found := _solutions(model, cells, most)):
            return found
    return np.zeros((0, rows), dtype=np.int32)


def _task_model(rules: Rules, given: np.ndarray) -> tuple[Any, list[Any], list[Any]]:
    """A task that has the levels of `given` (alternative, attribute) that are not negative.

    Returns the model, its cells, and a switch for each ban followed by one for dominance.
    """
    model, counts = cp_model.CpModel(), np.diff(rules.offsets).tolist()
    products = [[_cell(model, count) for count in counts] for _ in given]
    switches = [model.new_bool_var("") for _ in range(len(rules.bans) + 1)]
    model.add_bool_and([products[i][a][given[i, a]] for i, a in np.argwhere(given >= 0)])
    for product in products:
        for ban, switch in zip(rules.bans.tolist(), switches, strict=False):
            model.add_bool_or([~switch, *(~product[a][level] for a, level in ban)])
    orders = [rules.ranks[start:stop].tolist() for start, stop in pairwise(rules.offsets)]
    for i, j in combinations(range(len(given)), 2):
        ahead, behind, apart = [], [], []
        for mine, theirs, ranks in zip(products[i], products[j], orders, strict=True):
            scores = ranks if ranks[0] else range(len(ranks))
            lead = cp_model.LinearExpr.weighted_sum([*mine, *theirs], [*scores, *(-s for s in scores)])
            ahead.append(_truth(model, lead >= 1, lead <= 0))
            behind.append(_truth(model, lead <= -1, lead >= 0))
            apart += [] if ranks[0] else [ahead[-1], behind[-1]]
        model.add_bool_or(ahead + behind)
        for leads in (ahead, behind):
            model.add_bool_or([~switches[-1], *apart, *leads])
        if (given[[i, j]] < 0).all():  # free alternatives in sorted order, so that each task counts once
            for a, lag in enumerate(behind):
                model.add_bool_or([~lag, *ahead[:a]])
    return model, [cell for product in products for cell in product], switches


def _truth(model: Any, holds: Any, fails: Any) -> Any:
    flag = model.new_bool_var("")
    model.add(holds).only_enforce_if(flag)
    model.add(fails).only_enforce_if(~flag)
    return flag


def valid_tasks(rules: Rules, given: np.ndarray, most: int) -> np.ndarray:
    """(task, alternative, attribute): all the different valid tasks that complete `given`, up to `most`."""
    model, cells, switches = _task_model(rules, given)
    model.add_bool_and(switches)
    return _solutions(model, cells, most).reshape(-1, *given.shape)


def conflict(rules: Rules, given: np.ndarray) -> list[int] | None:
    """Rules that together leave no task that completes `given`, or None if there is such a task.

    Each is the index of a ban, or one past the last ban for dominance. None of them can be left out.
    """
    model, _, switches = _task_model(rules, given)
    numbers = {switch.index: number for number, switch in enumerate(switches)}

    def core(among: Sequence[int]) -> list[int] | None:
        model.clear_assumptions()
        model.add_assumptions([switches[number] for number in among])
        solver = _solver()
        if solver.solve(model) != cp_model.INFEASIBLE:
            return None
        return sorted(numbers[index] for index in solver.sufficient_assumptions_for_infeasibility())

    needed = core(range(len(switches)))
    for number in (needed or [])[:50]:
        if needed and number in needed:
            smaller = core([other for other in needed if other != number])
            needed = needed if smaller is None else smaller
    return needed
