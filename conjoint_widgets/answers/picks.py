"""What the cell that answers a task means: which alternative was picked, and whether it would be bought."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.columns import NO_VALUE, Column
from ..core.errors import ConjointError, listing
from ..core.labels import label_of
from ..core.sheet import Sheet, plain_name
from .options import Options
from .rows import Groups, Rows

NONE_WORDS = re.compile(
    r"(none|neither|ningun[oa]|aucun|keine?[sr]?|nenhum|nessun[oa]|geen)\b.*|no[ _-]?(choice|buy|purchase)"
    r"|opt[ _-]?out|outside([ _]good)?|i would(n['’]t| not) (choose|buy|pick|select).*",
    re.IGNORECASE,
)
_POSITION = re.compile(r"(?:(\D*?)[ _#-]*(\d{1,3})(?:\.0)?|(?:(.*)[ _-])?([A-Za-z]))")
_NO = re.compile(
    r"(no|non|nein|n[aã]o|nee|nej|nie|n|false)\b.*|.*\b(would ?not|wouldn['’]t)\b.*", re.IGNORECASE
)
_YES = re.compile(r"(yes|y|s[ií]|sim|oui|ja|tak|true)\b.*|(i )?would (buy|purchase).*", re.IGNORECASE)

_UNANSWERED, _NONE, _UNKNOWN = -1, -2, -3


def positions(labels: Sequence[str]) -> list[int] | None:
    """The places that "2", "option_2" or "Community B" name, if the labels differ in nothing else."""
    matches = [match for label in labels if (match := _POSITION.fullmatch(label))]
    if len(matches) < len(labels) or len({plain_name(m[1] or m[3] or "") for m in matches}) > 1:
        return None
    return [int(match[2]) if match[2] else ord(match[4].lower()) - ord("a") + 1 for match in matches]


def is_gap(label: str) -> bool:
    """Whether this stands for a skipped question. Qualtrics writes -99 for one that was seen."""
    return label in NO_VALUE or label == "-99"


def resolve(rows: Rows, picks: Column, tasks: Groups, *, none: bool | None) -> tuple[np.ndarray, np.ndarray]:
    """From each task's cell: the rows that were chosen, and the tasks in which a None without a row was.

    none: whether tasks offered None, if the study or the user has said so.
    """
    names = [label.casefold() for label in rows.alternative.labels]
    products = [name for name in names if not NONE_WORDS.fullmatch(name)]
    places = dict(zip(positions(products) or (), map(names.index, products), strict=False))
    skipped = {label for label in picks.labels if is_gap(label) or (label == "0" and 0 not in places)}
    picks = picks.renamed(["" if label in skipped else label for label in picks.labels])
    if len(clashes := tasks.differs(picks.codes, picks.filled)):
        rows.fail(f"{rows.task_at(clashes[0])} has two different answers. Keep one.", clashes[0])

    worded = [label for label in picks.labels if label.casefold() not in names]
    worded = [label for label in worded if not NONE_WORDS.fullmatch(label)]
    numbers = dict(zip(worded, positions(worded) or (), strict=False))
    after_last = max(places, default=-9) + 1
    meanings = []
    for label in picks.labels:
        if label.casefold() in names:
            meanings.append(names.index(label.casefold()))
        elif NONE_WORDS.fullmatch(label) or (numbers.get(label) == after_last and none is not False):
            meanings.append(_NONE)
        else:
            meanings.append(places.get(numbers.get(label, -1), _UNKNOWN))
    answers = tasks.cells(picks)
    meant = answers.spread(meanings, _UNANSWERED)
    chosen = rows.alternative.codes == meant[tasks.of_row]
    declined = meant == _NONE
    if none:  # where tasks differ in size, None follows each one's last alternative
        declined |= ~tasks.any(chosen) & (answers.spread(answers.numbers, np.nan) == tasks.sizes + 1)
    unclear = (meant != _UNANSWERED) & ~declined & ~tasks.any(chosen) & ~tasks.any(rows.lost)
    if unclear.any():
        task = int(unclear.argmax())
        shown = [rows.alternative[row] for row in np.flatnonzero(tasks.of_row == task)]
        rows.fail(
            f'the answer "{answers[task]}" to {rows.task_at(tasks.starts[task])} is not one of its'
            f" alternatives, {listing(shown)}. Correct it, or list the answers that stand for the"
            " alternatives, in order, with alternatives=[...]. If it stands for None, pass none=True.",
            tasks.starts[task],
        )
    return chosen, declined


def as_positions(picks: Column, options: Options) -> Column:
    """The picks with the user's own names for the alternatives turned into 1, 2 and so on."""
    places = {name.casefold(): str(place) for place, name in enumerate(options.alternatives or (), 1)}
    return picks.renamed([places.get(label.casefold(), label) for label in picks.labels])


@dataclass(frozen=True)
class FollowUp:
    """The dual-response question: its columns, one per task, and the answers that mean "would not buy"."""

    columns: tuple[str, ...] = ()
    no: tuple[str, ...] = ()

    @classmethod
    def asked(cls, sheet: Sheet, options: Options) -> FollowUp | None:
        """From dual_response=, which may give the columns, the answer that means no, both, or just True."""
        given = options.dual_response
        if given is None or given is False:
            return None
        if isinstance(given, dict):
            if set(given) - {"column", "columns", "no"}:
                raise ConjointError(
                    'Write dual_response={"columns": [...], "no": "the answer that means no"}.'
                )
            columns, no = given.get("columns", given.get("column", ())), given.get("no", ())
        elif isinstance(given, tuple) or given is True:
            columns, no = () if given is True else given, ()
        elif not sheet.find(str(given)) and any(str(given) in c.labels for c in sheet.columns.values()):
            columns, no = (), given
        else:
            columns, no = str(given), ()
        columns, no = ([part] if isinstance(part, str | int) else part or () for part in (columns, no))
        return cls(tuple(sheet.named(str(name)) for name in columns), tuple(map(label_of, no)))

    def buys(self, sheet: Sheet, cells: Column) -> np.ndarray:
        """1 for "would buy", 0 for "would not" and -1 for no answer."""
        cells = cells.whole.renamed(["" if is_gap(label) else label for label in cells.whole.labels])
        labels = sorted(cells.labels)
        no = [answer.casefold() for answer in self.no]
        # In a column called "none", 1 could mean either.
        if not no and not any("none" in name.casefold() for name in self.columns):
            no = [label.casefold() for label in labels if _NO.fullmatch(label) or label == "0"]
            rest = [label for label in labels if label.casefold() not in no]
            if not all(_YES.fullmatch(label) or label == "1" for label in rest):
                no = []
            elif not no and "1" not in rest:
                no = ["no"]
        if not no or (len(labels) > 1 and not cells.among(no).any()):
            sheet.fail(
                f'which answer to the follow-up question means "would not buy"?'
                f" The answers are {listing(labels)}."
                f' Say so with dual_response={{"columns": {list(self.columns)}, "no": "..."}}.'
            )
        return np.where(cells.filled, ~cells.among(no), -1).astype(np.int8)
