"""From a study to a questionnaire that is ready to field."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

import numpy as np

from ..algorithms.design_rules import even_positions, random_state
from ..algorithms.threads import serial_blas
from ..core.design import Design, spaced_holdouts
from ..core.errors import ConjointError, check_count, check_option
from ..core.limits import check_limit
from ..core.progress import Job, Progress, run
from ..core.study import Study
from .annealing import Annealing
from .efficient import Search, Step
from .model import Model, Priors, check_amount
from .rules import Frame, conflict_in, described, rules_of
from .structured import Structure
from .verify import dominated, prohibited_products, repeats, why_not_estimable

Holdouts = int | Sequence[Sequence[Mapping[str, Any]]]

_MOST_TASKS, _MOST_ALTERNATIVES = 2_000, 40


def make_design(study: Study, *, progress: bool | None = None, **options: Any) -> Design:
    """Which products should each respondent see?

    tasks, alternatives: per version, and per task. Hold-out tasks, a status quo and None come on top.
    versions: how many different questionnaires.
    method: "efficient" minimises the D-error. "annealing" groups a nearly orthogonal array into tasks.
    priors: guessed part-worths, as in {"Price": [1, 0, -1]}. Ranked attributes that are left out run from
        -1 to 1, and the others are zero. "zero" ignores the rankings too.
    prior_sd: how far each true part-worth may be from its prior, as a standard deviation.
    linear, log, piecewise, interactions: the model that will be fitted, as for `fit_mnl`.
    attributes_shown: for partial profiles, how many attributes a task shows, `always_shown` among them.
    overlap: the share of tasks in which an attribute repeats a level. Left out, efficiency decides.
    holdouts: how many fixed tasks to add to every version, or those tasks as lists of products.
    avoid_dominated: never show a product beside one that is the same but for better-ranked levels.
    allow_repeat: whether a design of one version, with priors, may ask one task twice where that lowers its
        D-error by more than 0.5%. No other design ever repeats a task.
    effort: multiplies the number of search steps.
    time_limit: seconds after which the best design so far is returned, as it is on an interrupt.
    seed: one seed gives one design, unless the search is stopped early.
    """
    return run(design_job(study, **options), progress=progress)


def design_job(
    study: Study,
    *,
    tasks: int = 12,
    alternatives: int = 3,
    versions: int = 300,
    method: str = "efficient",
    priors: Priors = "ranked",
    prior_sd: float = 0.0,
    attributes_shown: int | None = None,
    always_shown: Sequence[str] = (),
    overlap: float | None = None,
    holdouts: Holdouts = 0,
    avoid_dominated: bool = True,
    allow_repeat: bool = True,
    effort: float = 1.0,
    time_limit: float | None = None,
    seed: int = 0,
    **terms: Any,
) -> Job[Design]:
    """`make_design` step by step. `design_progress_charts` draws the records' figures."""
    began = monotonic()
    if not isinstance(study, Study):
        raise ConjointError(f"A design needs a study, not {type(study).__name__}. Make one with Study first.")
    check_option("method", method, ("efficient", "annealing"))
    check_count("tasks", tasks, most=_MOST_TASKS)
    fewest = 1 if study.none is True or study.status_quo else 2
    check_count("alternatives", alternatives, least=fewest, most=_MOST_ALTERNATIVES)
    check_count("versions", versions)
    check_count("seed", seed, least=0)
    check_limit("rows", versions * tasks * alternatives, "Use fewer versions: 300 serve any sample.")
    check_amount("prior_sd", prior_sd, most=3)
    check_amount("effort", effort, least=0.01, most=1000)
    check_amount("overlap", overlap or 0, most=1 if method == "efficient" else alternatives - 1)
    check_amount("time_limit", time_limit or 0)
    if prior_sd and method == "annealing":
        raise ConjointError('method="annealing" cannot use uncertain priors. Leave out prior_sd or method.')
    model = Model.of(study, priors, **terms)
    frame = _frame(study, tasks, alternatives, avoid_dominated)
    structure = Structure.of(model, frame, attributes_shown, always_shown)
    frame = replace(frame, holdouts=_holdouts(model, frame, structure, holdouts, seed))
    if structure is None:
        frame.start(1, np.random.default_rng(seed))  # impossible rules are refused here, before any search
    _require_enough(model, frame, versions)
    has_priors = any(map(np.any, model.worths))
    may_repeat = bool(
        allow_repeat and versions == 1 and method == "efficient" and has_priors and not structure
    )
    search = Search(model, frame, versions, prior_sd, overlap, effort, seed, may_repeat)
    annealing = Annealing(model, frame, versions, overlap or 0, effort, seed)
    for step in _steps(search if method == "efficient" else annealing, structure):
        result = None if step.levels is None else partial(_finished, model, frame, step, seed, may_repeat)
        out_of_time = result is not None and time_limit is not None and monotonic() - began >= time_limit
        yield Progress(step.stage, step.done, step.done if out_of_time else step.total, result, step.figures)
        if out_of_time:
            return


def _steps(method: Search | Annealing, structure: Structure | None) -> Iterator[Step]:
    return method.steps() if structure is None else replace(structure, frame=method.frame).steps(method)


def _frame(study: Study, tasks: int, alternatives: int, avoid_dominated: bool) -> Frame:
    rules, width = rules_of(study, avoid_dominated), len(study.attributes)
    included = np.array([*map(study.indices, study.included)], dtype=np.int32).reshape(-1, width)
    for product in included[study.forbids(included)]:
        reason = conflict_in(study, rules, product[None])
        raise ConjointError(f"The included {described(study, enumerate(product))} cannot be shown. {reason}")
    if len(included) > tasks * alternatives:
        raise ConjointError(
            f"{len(included)} products must be included, and a version shows only {tasks * alternatives}."
            " Use more tasks, or include fewer."
        )
    size = alternatives + bool(study.status_quo)
    return Frame(study, rules, tasks, included, np.zeros((0, size, width), dtype=np.int32))


def _holdouts(
    model: Model, frame: Frame, structure: Structure | None, given: Holdouts, seed: int
) -> np.ndarray:
    study, tasks = frame.study, frame.tasks
    if isinstance(given, Sequence) and not isinstance(given, str):
        fixed = [
            _typed_task(frame, task, number, bool(structure and structure.rotating))
            for number, task in enumerate(given, 1)
        ]
        return np.array(fixed, dtype=np.int32).reshape(-1, frame.alternatives, len(study.names))
    check_count("holdouts", given, least=0, most=_MOST_TASKS)
    if not given:
        return frame.holdouts
    # The last tasks of one longer version, so that enough valid tasks are left for the others.
    longer = replace(frame, tasks=tasks + given, included=frame.included[:tasks])
    *_, step = _steps(Search(model, longer, 1, effort=0.01, seed=seed + 1), structure)
    assert step.levels is not None
    return np.asarray(step.levels[0, tasks:])


def _typed_task(frame: Frame, task: Any, number: int, partial_profiles: bool) -> list[np.ndarray]:
    study, name = frame.study, f"Hold-out task {number}"
    size = frame.alternatives - bool(study.status_quo)
    if not isinstance(task, Sequence) or len(task) != size:
        raise ConjointError(f"{name} must be a list of {size} products, like the other tasks.")
    products = []
    for product in task:
        given = product.items() if isinstance(product, Mapping) else ()
        levels = tuple(sorted((study.position(key), study[key].index(level)) for key, level in given))
        lacking = [
            one.name
            for a, one in enumerate(study.declared)
            if a not in dict(levels) and study.applies(study.indices(levels))[a]
        ]
        what = f"{name} has a product without {' and '.join(lacking)}."
        products.append(study.whole(levels, what, gaps=partial_profiles and bool(levels)))
        if study.forbids(study.indices(products[-1])):
            raise ConjointError(f"{name} shows the prohibited {described(study, levels)}. Change it.")
    return [study.indices(product) for product in [*products, study.status_quo] if product]


def _require_enough(model: Model, frame: Frame, versions: int) -> None:
    parameters = model.coding.n_parameters
    each = frame.alternatives - 1 + bool(frame.study.none)
    needed = -(-parameters // each)
    if frame.tasks * versions < needed:
        raise ConjointError(
            f"{parameters} parameters need at least {needed} tasks of {frame.alternatives} alternatives over"
            f" all versions, and there are {frame.tasks * versions}. Use more tasks or versions."
        )


def _asked_twice(tasks: np.ndarray) -> list[int]:
    sets = [frozenset(map(bytes, task)) for task in tasks]
    return [at for at, products in enumerate(sets) if sets.count(products) > 1]


@serial_blas()
def _finished(model: Model, frame: Frame, step: Step, seed: int, may_repeat: bool) -> Design:
    """The method's tasks in a random order, with positions evened out and the hold-out tasks, checked."""
    assert step.levels is not None
    study, rng, versions = frame.study, np.random.default_rng([seed, 3]), len(step.levels)
    if reason := why_not_estimable(model, frame.rules, step.levels):
        raise ConjointError(reason)
    order = rng.permuted(np.tile(np.arange(frame.tasks), (versions, 1)), axis=1)
    levels = step.levels[np.arange(versions)[:, None], order]
    size = frame.alternatives - bool(study.status_quo)  # which stays last
    varied = np.ascontiguousarray(levels[:, :, :size])
    seen = np.zeros((2, *varied.shape[2:], max(study.level_counts) + 1), dtype=np.int64)
    even_positions(varied, seen, 6 + 2000 // (versions * frame.tasks), random_state(rng))
    levels[:, :, :size] = varied

    notes = step.notes()
    if may_repeat and (twins := _asked_twice(levels[0])):
        # As far apart as they can be, and with their products in another order.
        again = np.roll(levels[0, twins[0]], 1, axis=0)
        levels[0] = [levels[0, twins[0]], *np.delete(levels[0], twins, axis=0), again]
        notes.append(
            "The last task shows the same products as the first, which lowers the D-error under these priors."
            " Pass allow_repeat=False for tasks that all differ."
        )
    if step.done < step.total:
        notes.append("The search was stopped early, so this is the best design that it had found by then.")
    places = spaced_holdouts(frame.tasks, len(frame.holdouts))
    before = [place - earlier for earlier, place in enumerate(places)]
    design = Design(study, np.insert(levels, before, frame.holdouts, axis=1), places, tuple(notes))
    broken = prohibited_products(design) + repeats(design, allowed=may_repeat)
    if frame.rules.ranks.any() and dominated(study, levels).any():
        broken.append("A task shows a dominated alternative.")
    if not all((levels == product).all(axis=3).any(axis=(1, 2)).all() for product in frame.included):
        broken.append("A version lacks an included product.")
    if broken:
        raise ConjointError(f"No valid design was found. {' '.join(broken)} Try another seed or method.")
    return design
