"""Designs with alternative-specific attributes, partial profiles, conditional prices or a status quo.

They take two stages, as in Kessels, Jones and Goos, "Bayesian optimal designs for discrete choice experiments
with partial profiles". A design of plain products, with tiers for prices, settles what kind of product each
alternative is and what it shows. That is then held, while the levels shown are searched for the real model.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..algorithms.design_rules import random_state, repair
from ..core.answers import NOT_SHOWN
from ..core.coding import Coding, Effect
from ..core.design import Design
from ..core.errors import ConjointError, check_count, listing
from ..core.structure import as_list
from ..core.study import Combination, Study
from .annealing import Annealing
from .efficient import Search, Step
from .model import Model
from .rules import Frame, bans_of, described, rules_of

_REDRAWS = 30  # for each task of a version


@dataclass(frozen=True, eq=False)
class Structure:
    """rotating: the attributes that take turns to be shown, `turns` of them in each task."""

    model: Model
    frame: Frame
    rotating: tuple[int, ...]
    turns: int

    @classmethod
    def of(
        cls, model: Model, frame: Frame, shown: int | None = None, always: Sequence[str] = ()
    ) -> Structure | None:
        """None if the design is a plain one."""
        study = frame.study
        if study.status_quo and study.forbids(study.indices(study.status_quo)):
            raise ConjointError(
                f"The status quo, {described(study, study.status_quo[:-1])}, is prohibited."
                ' To ban it only among the other products, add "Status quo": "No" to the rule.'
            )
        if shown is not None:
            check_count("attributes_shown", shown, most=len(study.names))
        elif always:
            raise ConjointError("always_shown is for partial profiles. Give attributes_shown too.")
        if shown in (None, len(study.names)):
            return cls(model, frame, (), 0) if study.is_structured else None
        if study.status_quo or study.included:
            raise ConjointError(
                "A status quo and included products are whole products, which partial profiles do not show."
                " Leave out attributes_shown, or them."
            )
        fixed = {*map(study.position, as_list(always)), *_deciding(study)}
        if shown is None or shown <= len(fixed):
            raise ConjointError(
                f"Every task shows {listing(study.names[a] for a in sorted(fixed))}, so attributes_shown must"
                f" be above {len(fixed)}."
            )
        rotating = tuple(a for a in range(len(study.names)) if a not in fixed)
        return cls(model, frame, rotating, shown - len(fixed))

    def steps(self, method: Search | Annealing) -> Iterator[Step]:
        """Annealing has no second stage, and tiers alone need none."""
        study, rng = self.frame.study, np.random.default_rng([method.seed, 6])
        twice = isinstance(method, Search) and bool(study.conditions or study.status_quo or self.rotating)
        self._plain_frame.start(1, rng)  # impossible rules are refused here, before any search
        effort = method.effort / (4 if twice else 1)
        for step in replace(method, model=self._plain_model, frame=self._plain_frame, effort=effort).steps():
            if step.done < step.total:  # without its figures, which are of the plain model
                yield Step("Laying out the products", step.done, step.total, None, {})
        assert step.levels is not None
        levels, locked = self._realised(step.levels, rng)
        if twice and isinstance(method, Search):
            for step in replace(method, frame=self._guarded_frame, start=(levels, locked)).steps():
                yield step._replace(notes=self._notes)
        else:
            yield step._replace(levels=levels, figures={}, notes=self._notes)

    def _notes(self) -> list[str]:
        study, notes = self.frame.study, self.frame.study.structure()
        if self.rotating:
            shown = len(study.names) - len(self.rotating) + self.turns
            notes.append(f"Each task shows {shown} of the {len(study.names)} attributes.")
        return notes

    @cached_property
    def _guarded_frame(self) -> Frame:
        """The frame, with bans on others' prices and on products that would pass for the status quo."""
        study, bans = self.frame.study, bans_of(self.frame.study)
        ordinary = ((len(study.names) - 1, 0),) if study.status_quo else ()
        levels = study.indices(study.status_quo)
        if study.status_quo and (study.applies(levels) == (levels >= 0)).all():
            bans.append(study.status_quo[:-1] + ordinary)
        if table := study.price_table:
            for key, own in table.rows:
                others = set(range(study.level_counts[table.price])) - set(own)
                kind = [*zip(table.by, key, strict=True), *ordinary]
                bans += [tuple(sorted([*kind, (table.price, price)])) for price in others]
        guarded = _with(study, prohibited=tuple(bans))
        return replace(self.frame, study=guarded, rules=rules_of(guarded, bool(self.frame.rules.ranks.any())))

    def _plain_rules(self, rules: Iterable[Combination]) -> Iterator[Combination]:
        """The same combinations for the plain study: with tiers, and without the status quo's mark."""
        study, table = self.frame.study, self.frame.study.price_table
        for parts in map(dict, rules):
            if study.status_quo and parts.pop(len(study.names) - 1, 0):
                continue
            if table is None or table.price not in parts:
                yield tuple(parts.items())
                continue
            for key, own in table.rows:
                kind = dict(zip(table.by, key, strict=True))
                if parts[table.price] in own and kind | parts == parts | kind:
                    yield tuple(sorted((parts | kind | {table.price: own.index(parts[table.price])}).items()))

    @cached_property
    def _plain_frame(self) -> Frame:
        frame, study, table = self.frame, self.frame.study, self.frame.study.price_table
        rankings = list(study.rankings[: len(study.declared)])
        if table:
            if order := rankings[table.price]:
                rankings[table.price] = tuple(
                    np.argsort([order.index(at) for at in table.rows[0][1]]).tolist()
                )
            for a in table.by:  # at one tier a better product also costs more, so it does not dominate
                rankings[a] = None
        plain = _with(
            Study(study.declared, none=bool(study.status_quo) or study.none),  # None stands in for it
            prohibited=tuple(self._plain_rules(bans_of(self._guarded_frame.study))),
            rankings=tuple(rankings),
        )
        wanted = (tuple((a, at) for a, at in enumerate(row) if at >= 0) for row in frame.included.tolist())
        included = [np.maximum(plain.indices(product), 0) for product in self._plain_rules(wanted)]
        size = (frame.alternatives - bool(study.status_quo), len(plain.names))
        return Frame(
            plain,
            rules_of(plain, bool(frame.rules.ranks.any())),
            frame.tasks,
            np.array(included, dtype=np.int32).reshape(-1, size[1]),
            np.zeros((0, *size), dtype=np.int32),
        )

    @cached_property
    def _plain_model(self) -> Model:
        model, study, table = self.model, self._plain_frame.study, self.frame.study.price_table
        count = len(study.names)
        effects, worths = list(model.coding.effects[:count]), list(model.worths[:count])
        if table:
            keys, prices = (np.array(part) for part in zip(*table.rows, strict=True))
            priced = worths[table.price][prices] - worths[table.price][prices].mean()
            effects[table.price], worths[table.price] = (
                Effect(study.attributes[table.price]),
                priced.mean(axis=0),
            )
            for a, levels in zip(table.by, keys.T, strict=True):
                size = len(worths[a])
                totals = np.bincount(levels, priced.mean(axis=1), size)
                worths[a] = worths[a] + totals / np.maximum(np.bincount(levels, minlength=size), 1)
        interactions = tuple(pair for pair in model.coding.interactions if max(pair) < count)
        return Model(Coding(study, tuple(effects), interactions), tuple(worths), model.none_utility)

    def _shown(self, plain: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        """Plain tasks (..., alternative, attribute) as people see them. hidden: (..., attribute)."""
        study, levels = self.frame.study, plain.copy()
        if study.price_table:
            levels[..., study.price_table.price] = study.price_table.at_tiers(levels)
        levels[~study.applies(levels) | hidden[..., None, :]] = NOT_SHOWN
        if not study.status_quo:
            return levels
        marked = np.concatenate([levels, np.zeros_like(levels[..., :1])], axis=-1)
        constant = np.broadcast_to(study.indices(study.status_quo), marked[..., :1, :].shape)
        return np.concatenate([marked, constant], axis=-2)

    def _hidden(self, versions: int, rng: np.random.Generator) -> np.ndarray:
        """(version, task, attribute). Attributes take even turns in each version, and pairs do over all."""
        hidden = np.zeros((versions, self.frame.tasks, len(self._plain_frame.study.names)), dtype=bool)
        rotating = np.array(self.rotating, dtype=int)
        together = np.zeros((len(rotating), len(rotating)))
        for version in hidden if self.rotating else ():
            seen = np.zeros(len(rotating))
            for task in version:
                cost = seen * 1e9 + together.diagonal() + rng.random(len(rotating))
                picked = []
                for _ in range(self.turns):
                    picked.append(int(cost.argmin()))
                    cost += together[picked[-1]]
                    cost[picked[-1]] = np.inf
                seen[picked] += 1
                together[np.ix_(picked, picked)] += 1
                task[np.delete(rotating, picked)] = True
        return hidden

    def _realised(self, plain: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Valid versions of the real products, and the cells that the second stage must hold."""
        frame, study, hidden = self._guarded_frame, self.frame.study, self._hidden(len(plain), rng)
        levels = self._shown(plain, hidden)
        held = np.zeros(levels.shape[1:], dtype=bool)
        held[:, : plain.shape[2], : plain.shape[3]] = self._plain_frame.locked
        held[..., _deciding(study)] = True
        if study.status_quo:
            held[:, -1] = held[..., -1] = True
        for tasks, gaps in zip(levels, hidden, strict=True):
            for _ in range(_REDRAWS * frame.tasks):
                keys = frame.fresh_keys()
                if repair(frame.rules, tasks, held | (tasks < 0), keys, random_state(rng), 100):
                    break
                at = np.flatnonzero(keys[: frame.tasks])[-1]  # where the repair gave up
                tasks[at] = self._shown(self._plain_frame.start(1, rng)[0][0, at], gaps[at])
            else:
                raise ConjointError(
                    f"No {frame.tasks} different tasks of {plain.shape[2]} different products were found."
                    " Use fewer tasks or alternatives, or show more attributes in each product."
                )
        if study.price_table:
            held[..., study.price_table.price] = True
        return levels, held | (levels < 0)


def as_varied(design: Design) -> Design:
    """What the design balances: tiers in place of prices, and the products apart from the status quo."""
    study, table = design.study, design.study.price_table
    levels = design.levels[:, :, : -1 if study.status_quo else None, : len(study.declared)].copy()
    if table:
        prices = levels[..., table.price]
        tiers = (table.offered(levels) == prices[..., None]).argmax(axis=-1)
        levels[..., table.price] = np.where(prices < 0, NOT_SHOWN, tiers)
    plain = Study(study.declared, none=study.none, only_with=study.rules()["only_with"])
    return Design(plain, levels, design.holdout_tasks)


def _deciding(study: Study) -> list[int]:
    """The attributes whose levels decide what else a product shows."""
    by = study.price_table.by if study.price_table else ()
    return sorted({*(parent for _, parent, _ in study.conditions), *by})


def _with(study: Study, **fields: object) -> Study:
    """A copy with rules that are already indices, which need not be ones that a user may type."""
    changed = copy(study)
    vars(changed).update(fields)
    return changed
