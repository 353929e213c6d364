"""The checks that every design passes before it is handed back or written, apart from the search's own."""

import numpy as np

from ..algorithms.design_rules import Rules
from ..core.design import Design
from ..core.errors import listing
from ..core.study import NONE, Study
from .model import SINGULAR, Model, unit_scaled
from .rules import bans_of, conflict_in, described


def _first(found: np.ndarray, what: str) -> list[str]:
    """A sentence on the tasks (version, task) that have a fault, if any do."""
    if not found.any():
        return []
    version, task = np.argwhere(found)[0] + 1
    more = f" So do {found.sum() - 1:,} more tasks." if found.sum() > 1 else ""
    return [f"Version {version}, task {task} {what}.{more}"]


def prohibited_products(design: Design) -> list[str]:
    study, banned = design.study, design.study.forbids(design.levels)
    if not banned.any():
        return _out_of_structure(design)
    product = design.levels[banned][0]
    ban = next(ban for ban in bans_of(study) if all(product[a] == level for a, level in ban))
    return _first(np.any(banned, axis=2), f"shows a prohibited product ({described(study, ban)})")


def _out_of_structure(design: Design) -> list[str]:
    study, levels = design.study, design.levels
    misplaced = (levels >= 0) & ~study.applies(levels)
    found = _first(np.any(misplaced, axis=(2, 3)), "shows an attribute with a product that does not have it")
    if study.price_table:
        strays = study.price_table.strays(levels) & (levels != study.indices(study.status_quo)).any(axis=3)
        found += _first(np.any(strays, axis=2), "shows a product at a price that is not one of its own")
    return found


def _numbered(rows: np.ndarray) -> np.ndarray:
    """A number for each row (..., column), which equal rows share."""
    whole = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[-1]}")
    return np.unique(whole.ravel(), return_inverse=True)[1].reshape(rows.shape[:-1])


def repeats(design: Design, allowed: int = 0) -> list[str]:
    """Sentences on products that a task shows twice, and on repeated tasks if more than `allowed`."""
    products = np.sort(_numbered(design.levels), axis=2)
    twice = (np.diff(products, axis=2) == 0).any(axis=2)
    twice[:, list(design.holdout_tasks)] = False  # a fixed task may do so on purpose, to test attention
    tasks = _numbered(products)
    order = np.argsort(tasks, axis=1, kind="stable")
    again = np.zeros_like(twice)
    np.put_along_axis(again, order[:, 1:], np.diff(np.take_along_axis(tasks, order, axis=1)) == 0, axis=1)
    again[:, list(design.holdout_tasks)] = False
    again &= again.sum() > allowed
    return _first(twice, "shows one product twice") + _first(again, "repeats an earlier task")


def dominated(study: Study, levels: np.ndarray) -> np.ndarray:
    """Which tasks (..., alternative, attribute) hold a product that another beats or ties on everything."""
    size = levels.shape[-2]
    no_worse = np.broadcast_to(~np.eye(size, dtype=bool), (*levels.shape[:-1], size)).copy()
    for a, ranking in enumerate(study.rankings):
        mine, theirs = levels[..., :, None, a], levels[..., None, :, a]
        ranks = np.append(np.argsort(ranking), np.nan) if ranking else np.full(study.level_counts[a], np.nan)
        no_worse &= (mine == theirs) | (ranks[mine] > ranks[theirs])
    return np.any(no_worse, axis=(-2, -1))


def unseen_levels(study: Study, levels: np.ndarray) -> list[tuple[int, int]]:
    return [
        (a, int(level))
        for a, count in enumerate(study.level_counts)
        if not study.attributes[a].tiers  # a curve does not need every real price
        for level in np.flatnonzero(np.bincount(levels[..., a].ravel() + 1, minlength=count + 1)[1:] == 0)
    ]


def undetermined(model: Model, information: np.ndarray) -> list[str]:
    """The terms that have a parameter which this information does not determine."""
    values, vectors = np.linalg.eigh(unit_scaled(information)[0])
    loose = np.abs(vectors[:, values <= SINGULAR]).max(axis=1, initial=0) > 1e-6
    names = [term.name for term in model.coding.terms if loose[term.columns].any()]
    return [name for name in names if name != NONE] or names  # None is measured from the others


def why_not_estimable(model: Model, rules: Rules, levels: np.ndarray) -> str | None:
    """The cause and the remedy, if the tasks leave out a level or leave a parameter undetermined."""
    study = model.coding.study
    unseen, names = unseen_levels(study, levels), undetermined(model, model.pooled(levels))
    for a, level in unseen[:20]:
        given = np.full(levels.shape[2:], -1)
        given[0, a] = level
        if reason := conflict_in(study, rules, given):
            return f"{described(study, [(a, level)])} can never be shown. {reason}"
    if not names:
        return (
            f"{described(study, unseen[:1])} is never shown. Use more tasks or versions." if unseen else None
        )
    involved = {a for term in model.coding.terms if term.name in names for a in term.attributes}
    bans = [described(study, ban) for ban in bans_of(study) if sum(a in involved for a, _ in ban) > 1]
    remedies = [f"remove one of the prohibitions on {'; '.join(bans[:12])}"] if bans else []
    remedies += ["pass avoid_dominated=False"] if rules.ranks.any() else []
    if (
        any(a in involved and parent in involved for a, parent, _ in study.conditions)
        and model.coding.interactions
    ):
        remedies.append("drop the interaction of an attribute with the one that it depends on")
    remedies += ["include fewer products"] if study.included else []
    remedy = ", or ".join(remedies or ["use more tasks or versions, less overlap, or the default method"])
    return f"The effects of {listing(names)} could not be estimated from this design. To mend it, {remedy}."
