"""A study while it is being typed: it may be incomplete, and its rules follow levels through renames."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from ..core.errors import ConjointError
from ..core.labels import label_of, values_of
from ..core.structure import STATUS_QUO
from ..core.study import Attribute, Study
from .draft_structure import KEYWORDS, Structure

RULE_KINDS = {"prohibit": "Never together", "include": "Must appear", "exclude": "Must not appear"}
_SHOWN = ("price", "none", "ranked", *RULE_KINDS)
_VALUED = re.compile(r"(.+?)\s+=\s+(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")

Key = tuple[int, int]
"""An attribute's and a level's identity, which a rename or a move does not change."""


@dataclass(frozen=True)
class Entry:
    """One attribute as typed.

    lines: each line's identity and text, empty lines included.
    gone: lines that were removed, so that one that is cut and pasted elsewhere keeps its rules.
    order: "" for none, "rising", "falling", or the identities from least to most preferred.
    original: the attribute that it was loaded from, whose other fields are kept.
    """

    key: int
    name: str = ""
    lines: tuple[tuple[int, str], ...] = ()
    gone: tuple[tuple[int, str], ...] = ()
    order: str | tuple[int, ...] = ""
    original: Attribute | None = None

    @property
    def text(self) -> str:
        return "\n".join(text for _, text in self.lines)

    @property
    def levels(self) -> dict[int, str]:
        """The labels by identity."""
        return {key: label for key, (label, _) in self._parsed().items()}

    def _parsed(self) -> dict[int, tuple[str, float | None]]:
        typed = {key: text.strip() for key, text in self.lines if text.strip()}
        valued = {key: match for key, text in typed.items() if (match := _VALUED.fullmatch(text))}
        if len(valued) == len(typed):
            return {key: (match[1], float(match[2])) for key, match in valued.items()}
        return {key: (text, None) for key, text in typed.items()}

    def retyped(self, text: str) -> Entry:
        """With new lines. An unchanged line keeps its identity, and so does one that was edited in place."""
        texts = re.split(r"[\n\t]", text)
        old, gone = list(self.lines), list(self.gone)
        keys: list[int | None] = [None] * len(texts)
        if len(texts) == len(old):  # while one line is typed, it may pass through another's text
            for at, line in enumerate(self.lines):
                if line[1] == texts[at]:
                    keys[at] = line[0]
                    old.remove(line)
        for at, new in enumerate(texts):
            if keys[at] is None and (line := _taken(old, new)):
                keys[at] = line[0]
        for at, new in enumerate(texts):
            in_place = old and len(texts) == len(self.lines) and old[0][1].strip()
            if keys[at] is None and not in_place and (line := _taken(gone, new)):
                keys[at] = line[0]
        fresh = max([-1, *(key for key, _ in self.lines + self.gone)]) + 1
        edited = [key for key, _ in old] if keys.count(None) == len(old) else []
        found = [
            key if key is not None else edited.pop(0) if edited else fresh + at for at, key in enumerate(keys)
        ]
        gone += [line for line in old if line[0] not in found]
        return replace(self, lines=tuple(zip(found, texts, strict=True)), gone=tuple(gone))

    def attribute(self) -> Attribute:
        labels, values = zip(*self._parsed().values(), strict=True) if self.levels else ((), (None,))
        parts = {"name": self.name.strip(), "levels": labels}
        amounts = values_of(labels) if None in values else values
        if self.original:
            unchanged = self.original.values is None and labels == self.original.levels
            return replace(self.original, **parts, values=None if unchanged else amounts)  # type: ignore[arg-type]
        return Attribute(self.name.strip(), labels, amounts)

    def ranking(self) -> list[str]:
        levels = self.levels
        if isinstance(self.order, tuple):
            return [levels[key] for key in self.order if key in levels]
        return list(levels.values())[:: {"rising": 1, "falling": -1}[self.order]]


def _taken(lines: list[tuple[int, str]], text: str) -> Any:
    line = next((line for line in lines if line[1].strip() == text.strip() != ""), None)
    if line:
        lines.remove(line)
    return line


@dataclass(frozen=True)
class Draft:
    """rules: each is a kind of `RULE_KINDS` with its levels. One whose level is gone lies dormant.

    others: its `structure`, and under their kinds the rules on real prices or the status quo, which have no
        line in an entry. Those are held under the names that the study was loaded with.
    """

    entries: tuple[Entry, ...] = (Entry(0), Entry(1))
    price: int | None = None
    none: bool | str = False
    rules: tuple[tuple[str, tuple[Key, ...]], ...] = ()
    others: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, study: Study) -> Draft:
        entries = []
        for key, (one, ranking) in enumerate(zip(study.declared, study.rankings, strict=False)):
            if ranking and study.price_table and key == study.price_table.price:
                own = study.price_table.rows[0][1]
                ranking = tuple(own.index(level) for level in ranking if level in own)
            texts: Iterable[str] = one.levels
            if one.values and one.values != values_of(one.levels):
                texts = (
                    f"{text} = {label_of(value)}" for text, value in zip(one.levels, one.values, strict=True)
                )
            rising = tuple(range(len(one.levels)))
            order = {rising: "rising", rising[::-1]: "falling"}.get(ranking or (), ranking or "")
            entries.append(Entry(key, one.name, tuple(enumerate(texts)), order=order, original=one))
        others = {name: value for name, value in study.rules().items() if name not in _SHOWN and value}
        typed = {key for key, one in enumerate(study.declared) if one is study.attributes[key]}
        rules = []
        for kind, found in zip(RULE_KINDS, (study.prohibited, study.included, study.excluded), strict=True):
            for rule in found:
                if typed.issuperset(dict(rule)):
                    rules.append((kind, rule))
                else:
                    others.setdefault(kind, []).append(study.labels(rule))
        return cls(
            tuple(entries),
            study.position(study.price) if study.price else None,
            study.none,
            tuple(rules),
            others,
        ).structured()

    def structured(self) -> Draft:
        """With a study's keywords in `others`, as version 0.1.0 also saved them, turned into a Structure."""
        if not any(name in self.others for name in KEYWORDS):
            return self
        rules = {name: one for name, one in self.others.items() if name not in KEYWORDS}
        return replace(self, others=rules).restructured(Structure.of(self._loaded, self.others))

    @property
    def structure(self) -> Structure:
        return self.others.get("structure") or Structure()

    def restructured(self, structure: Structure) -> Draft:
        return replace(self, others={**self.others, "structure": structure})

    @property
    def names(self) -> dict[int, str]:
        return {key: entry.name.strip() or "Unnamed" for key, entry in self.filled.items()}

    @property
    def filled(self) -> dict[int, Entry]:
        return {entry.key: entry for entry in self.entries if entry.name.strip() or entry.levels}

    def __getitem__(self, key: int) -> Entry:
        return next(entry for entry in self.entries if entry.key == key)

    def labels(self, rule: Iterable[Key]) -> dict[str, str] | None:
        """A rule by name, or None if one of its levels is gone."""
        filled = self.filled
        try:
            return {filled[key].name.strip(): filled[key].levels[level] for key, level in rule}
        except KeyError:
            return None

    def study(self) -> Study | None:
        """The study, or None while nothing is typed."""
        filled = self.filled
        if not filled:
            return None
        rules: dict[str, Any] = {
            kind: [labels for one, rule in self.rules if one == kind and (labels := self.labels(rule))]
            for kind in RULE_KINDS
        }
        for kind, _, labels in self.carried():
            rules[kind].append(labels)
        return Study(
            [entry.attribute() for entry in filled.values()],
            price=filled[self.price].name if self.price in filled else None,
            ranked={entry.name: entry.ranking() for entry in filled.values() if entry.order},
            none=self.none,  # type: ignore[arg-type]
            **rules,
            **self.structure.keywords(self),
        )

    def carried(self) -> list[tuple[str, Mapping[str, str], dict[str, str]]]:
        """The rules in `others` that still apply: each one's kind, itself, and itself under today's names."""
        found = (
            (kind, rule, self._followed(rule)) for kind in RULE_KINDS for rule in self.others.get(kind, ())
        )
        return [one for one in found if one[2]]

    def dropped(self, kind: str, carried: Mapping[str, str]) -> Draft:
        return replace(
            self, others={**self.others, kind: [one for one in self.others[kind] if one != carried]}
        )

    @property
    def _loaded(self) -> dict[str, Entry]:
        return {entry.original.name: entry for entry in self.filled.values() if entry.original}

    def _followed(self, rule: Mapping[str, str]) -> dict[str, str]:
        """Empty if one of its attributes or levels is gone."""
        followed = {}
        for name, label in rule.items():
            entry = self._loaded.get(name)
            if entry and entry.original:
                name, labels = entry.name.strip(), entry.original.levels
                label = entry.levels.get(labels.index(label), "") if label in labels else label
            elif name != STATUS_QUO.name or not self.structure.current(self):
                return {}
            followed[name] = label
        return followed if all(followed.values()) else {}

    def changed(self, entry: Entry) -> Draft:
        return replace(self, entries=tuple(entry if one.key == entry.key else one for one in self.entries))

    def added(self, name: str = "", text: str = "") -> Draft:
        used = [entry.key for entry in self.entries] + [key for _, rule in self.rules for key, _ in rule]
        entry = Entry(max([self.price or 0, *used, *self.structure.attributes]) + 1, name).retyped(text)
        return replace(self, entries=(*self.entries, entry))

    def removed(self, key: int) -> Draft:
        """Without an attribute. Whole products stay in the rules, and prohibitions that name it lapse."""
        rules = tuple(
            (kind, tuple(level for level in rule if level[0] != key) if kind == "include" else rule)
            for kind, rule in self.rules
        )
        return replace(self, entries=tuple(one for one in self.entries if one.key != key), rules=rules)

    def moved(self, key: int, step: int) -> Draft:
        entries = list(self.entries)
        at = entries.index(self[key])
        entries.insert(max(0, at + step), entries.pop(at))
        return replace(self, entries=tuple(entries))

    def toggled(self, kind: str, levels: Iterable[Key]) -> Draft:
        rule = (kind, tuple(sorted(levels)))
        others = tuple(one for one in self.rules if one != rule)
        return replace(self, rules=others if rule in self.rules else (*others, rule))

    def pasted(self, text: str, *, across: bool) -> Draft:
        """With the attributes of cells copied from a spreadsheet, whose names run across or down."""
        lines: Any = list(csv.reader(io.StringIO(text), delimiter="\t"))
        if across:
            lines = zip_longest(*lines, fillvalue="")
        cells = [found for line in lines if (found := [" ".join(c.split()) for c in line if c.strip()])]
        if not cells or min(map(len, cells)) < 2:
            raise ConjointError(
                "Each attribute needs its name and then its levels. Copy the cells straight from the"
                " spreadsheet, and check whether the names are in the first row or the first column."
            )
        draft = replace(self, entries=tuple(self.filled.values()))
        for name, *levels in cells:
            same = [one for one in draft.entries if one.name.strip().casefold() == name.casefold()]
            typed = "\n".join(levels)
            draft = draft.changed(same[0].retyped(typed)) if same else draft.added(name, typed)
        return draft
