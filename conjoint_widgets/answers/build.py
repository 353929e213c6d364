"""The one checker: from any layout's rows to Answers, with an account of what was left out."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.answers import NOT_SHOWN, Answers
from ..core.columns import Column
from ..core.errors import ConjointError, counted, listing, suggestion
from ..core.labels import label_of
from ..core.levels import attribute_columns, gap_notes, read_levels
from ..core.limits import check_limit
from ..core.sheet import Sheet
from ..core.study import NONE, Study
from .account import Account
from .options import Options
from .people import joined, readable, respondents
from .picks import resolve
from .roles import assign_roles, declared_columns, none_rows
from .rows import Groups, Rows


@dataclass(frozen=True, eq=False)
class _Choices:
    """Per row: is_none and chosen. Per task: whether None is offered without a row, and chosen there."""

    is_none: np.ndarray
    chosen: np.ndarray
    offered: np.ndarray
    declined: np.ndarray


def build(rows: Rows, options: Options, study: Study | None, traits: tuple[Sheet, Column] | None) -> Answers:
    """Check the rows and make Answers of them. `traits` is a second file, with its identifiers."""
    # Labels and designs may not know about None. Only the user's own word rules it out.
    none_said = (
        options.none if isinstance(options.none, bool) else None if study is None else bool(study.none)
    )
    study, account = study or rows.study, Account(list(rows.notes))
    if none_said is None and study is not None and study.none:
        none_said = True
    rows, tasks = _sorted(rows)
    declared = declared_columns(rows, attribute_columns(study, rows.columns) if study else options.attributes)
    choices = _choices(rows, tasks, none_rows(rows, tasks, declared), none_said, study)
    unanswered = ~tasks.any(choices.chosen) & ~choices.declined
    keep = _usable(rows, tasks, choices, unanswered, account)
    if not keep.all():
        kept = keep[tasks.of_row]
        rows, tasks = rows.take(kept), Groups.of(tasks.of_row[kept])
        choices = _Choices(
            choices.is_none[kept], choices.chosen[kept], choices.offered[keep], choices.declined[keep]
        )

    person, ids = rows.respondent.codes, rows.respondent.identifiers
    people, product = Groups.of(person), ~choices.is_none
    roles = assign_roles(
        rows, tasks, people, product, choices.chosen, declared=declared, constants=not study, account=account
    )
    read = read_levels(roles.attributes, rows.fail, study=study, coded=rows.coded, price=options.price)
    account.notes += read.notes
    account.notes += gap_notes(read, roles.attributes.values(), rows.alternative, product, rows.fail)
    for table in filter(None, [rows.people, traits]):
        roles.traits.update(joined(rows.respondent.take(people.starts), *table, account))

    # None gets a row at the end of each task that offered it without one.
    added = (tasks.starts + tasks.sizes)[choices.offered]
    starts = np.append(0, np.cumsum(tasks.sizes + choices.offered))
    is_none = np.insert(choices.is_none, added, True)
    chosen, forced, own_none = (
        _marked_row(marks, tasks, starts) for marks in (choices.chosen, rows.forced, choices.is_none)
    )
    if rows.buys is not None:
        forced = np.where((tasks.highest(rows.buys) == 0) & ~is_none[chosen], chosen, -1)
    none_row = np.where(choices.offered, starts[1:] - 1, own_none)
    forced[none_row < 0] = -1
    chosen = np.where(choices.declined | (forced >= 0), none_row, chosen)

    dual = rows.buys is not None or rows.forced is not None or (study is not None and study.none == "dual")
    none = bool(is_none.any()) and ("dual" if dual else True)
    holdout = _holdouts(rows, tasks, options)
    context = readable(roles.context, person[tasks.starts], options, account)
    everyone = respondents(ids, roles.traits, options, account, rows.fail)
    final = read.study if read.study.none == none else read.study.replace(none=none)
    account.notes[:0] = _summary(rows, final, len(ids), holdout, is_none[chosen])
    if len(context.columns):
        account.notes.append(f"Context of tasks: {listing(context.columns, at_most=8)}.")
    notes, left_out = account.close()
    return Answers(
        study=final,
        respondents=everyone,
        task_respondent=person[tasks.starts].astype(np.int64),
        task_labels=rows.task.identifiers[rows.task.codes[tasks.starts]],
        task_starts=starts,
        chosen=chosen,
        forced=forced,
        holdout=holdout,
        context=context,
        levels=np.insert(read.indices, added, NOT_SHOWN, axis=0) if len(added) else read.indices,
        is_none=is_none,
        alternative_labels=_alternative_labels(rows.alternative, added),
        notes=notes,
        n_unanswered=int(unanswered.sum()),
        left_out=left_out,
        layout=rows.layout,
    )


def _sorted(rows: Rows) -> tuple[Rows, Groups]:
    """The rows by respondent, task and alternative, so that the file's order cannot matter."""
    who, task, alternative = (cells.in_order() for cells in (rows.respondent, rows.task, rows.alternative))
    rows, person = replace(rows, respondent=who, task=task, alternative=alternative), who.codes
    keys = (person.astype(np.int64) * len(task.labels) + task.codes) * len(
        alternative.labels
    ) + alternative.codes
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys)
        rows, keys, person = rows.take(order, Column.reordered), keys[order], person[order]
    if len(repeats := np.flatnonzero(keys[1:] == keys[:-1])):
        first, second = sorted(repeats[0] + np.arange(2), key=lambda row: rows.lines[row])
        rows.fail(
            f"{rows.task_at(second)} has alternative {rows.alternative[second]} here and in row"
            f" {rows.lines[first]}. Delete the repeat, or give each respondent and task its own number.",
            second,
        )
    tasks = Groups.of(keys // len(alternative.labels))
    try:
        check_limit("respondents", len(who.labels), "Analyse a sample of them.")
        most = np.bincount(person[tasks.starts]).max()
        check_limit("tasks of one respondent", int(most), "Check the column of respondents.")
        check_limit("alternatives in one task", tasks.sizes.max(), "Check the column of tasks.")
    except ConjointError as error:
        rows.fail(str(error))
    return rows, tasks


def _choices(
    rows: Rows, tasks: Groups, is_none: np.ndarray, said: bool | None, study: Study | None
) -> _Choices:
    """`said` is whether tasks offered None, where the user has said so."""
    if rows.picks is not None:
        chosen, declined = resolve(
            rows, rows.picks, tasks, none=True if rows.offers_none is not None else said
        )
    else:
        chosen, declined = np.asarray(rows.chosen), tasks.any(None)
    for marks, what in ((chosen, "chosen alternatives"), (is_none, "None rows")):
        if (counts := tasks.count(marks)).max() > 1:
            marked = np.flatnonzero(marks & (tasks.of_row == (counts > 1).argmax()))
            lines = ", ".join(map(str, sorted(set(rows.lines[marked]))[:10]))
            rows.fail(
                f"{rows.task_at(marked[0])} has {len(marked)} {what} (rows {lines}). Keep one.", marked[1]
            )

    has_row = tasks.any(is_none)
    if rows.buys is not None:
        if len(clashes := tasks.differs(rows.buys, rows.buys >= 0)):
            rows.fail(f"{rows.task_at(clashes[0])} has two follow-up answers. Keep one.", clashes[0])
        offered = tasks.highest(rows.buys) >= 0
    elif rows.offers_none is not None:
        offered = tasks.any(rows.offers_none)
        if (unoffered := declined & ~offered).any():
            row = tasks.starts[unoffered.argmax()]
            rows.fail(f"{rows.task_at(row)} is answered with None, which it did not offer. Correct it.", row)
    else:
        offered = np.full(len(has_row), not has_row.any() and bool(said or declined.any()))
        if offered.any() and study is not None and study.none == "dual":
            rows.fail('the study has a dual-response None. Name the follow-up with dual_response="column".')
        if rows.picks is None:
            declined = offered & ~tasks.any(chosen)
    return _Choices(is_none, chosen, (offered | declined) & ~has_row, declined)


def _usable(
    rows: Rows, tasks: Groups, choices: _Choices, unanswered: np.ndarray, account: Account
) -> np.ndarray:
    """Which tasks to keep. The others go into the account, and so do people who have none left."""
    keep = np.ones(len(unanswered), dtype=bool)
    for reason, dropped in (
        ("whose levels are not in the file", tasks.any(rows.lost) & (~unanswered | _has_pick(rows, tasks))),
        ("with no answer", unanswered),
        ("with only one alternative", tasks.sizes + choices.offered < 2),
    ):
        first = tasks.starts[dropped & keep]
        who, which = (cells.labels[cells.codes[first]] for cells in (rows.respondent, rows.task))
        account.leave_out("task", reason, who, task=which, row=rows.lines[first])
        keep &= ~dropped
    if not keep.any():
        rows.fail(f"no task is left. {' '.join(account.notes)} Check the column that holds the choices.")
    person = rows.respondent.codes[tasks.starts]
    gone = np.bincount(person[keep], minlength=len(rows.respondent.labels)) == 0
    account.leave_out("respondent", "with no task left", np.sort(rows.respondent.labels[gone]))
    return keep


def _has_pick(rows: Rows, tasks: Groups) -> np.ndarray:
    return tasks.any(None if rows.picks is None else rows.picks.filled)


def _marked_row(marks: np.ndarray | None, tasks: Groups, starts: np.ndarray) -> np.ndarray:
    """Each task's marked row once tasks begin at `starts`, or -1."""
    found = np.full(len(tasks.starts), -1)
    if marks is not None:
        rows = np.flatnonzero(marks)
        task = tasks.of_row[rows]
        found[task] = rows - tasks.starts[task] + starts[task]
    return found


def _holdouts(rows: Rows, tasks: Groups, options: Options) -> np.ndarray:
    holdout = tasks.any(None if options.holdout is False else rows.holdout)
    if isinstance(options.holdout, tuple):
        for task in options.holdout:
            if not (marks := rows.task.among([label_of(task).casefold()])).any():
                rows.fail(
                    f'there is no task "{task}" to hold out. {suggestion(task, list(rows.task.labels))}'
                )
            holdout |= tasks.any(marks)
    if holdout.all():
        rows.fail("every task is a hold-out task, so none is left to fit. Pass holdout=False to fit them.")
    return holdout


def _alternative_labels(alternative: Column, added: np.ndarray) -> np.ndarray:
    ranks, labels = alternative.ranked()
    return np.insert(labels[ranks], added, NONE if labels.dtype == object else labels.max() + 1)


def _summary(rows: Rows, study: Study, people: int, holdout: np.ndarray, declined: np.ndarray) -> list[str]:
    notes = [
        f"Read as {rows.layout}: {counted(people, 'respondent')}, {counted(int((~holdout).sum()), 'task')}.",
        f"Attributes: {listing(study.names, at_most=30)}.",
        f'The price is "{study.price}".' if study.price else "There is no price, so no money figures.",
    ]
    if study.none:
        how = "asked after a forced choice" if study.none == "dual" else "on offer"
        notes.append(f"None was {how}, and chosen in {declined[~holdout].mean():.1%} of tasks.")
    if holdout.any():
        notes.append(f"Fits leave out {counted(int(holdout.sum()), 'answer')} to fixed hold-out tasks.")
    return notes
