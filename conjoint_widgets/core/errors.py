"""The one error that faulty input raises, and the wording that its messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any


class ConjointError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class ConjointWarning(UserWarning):
    """A result that must not be taken at face value, such as a fit that has not converged."""


def listing(names: Iterable[object], *, joined_by: str = "and", at_most: int = 15) -> str:
    """Quote names for a sentence: `"A", "B" and "C"`."""
    quoted = [f'"{name}"' for name in names]
    if len(quoted) > at_most:
        quoted[at_most:] = [f"{len(quoted) - at_most:,} more"]
    return f" {joined_by} ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(wrong: object, valid: Sequence[str]) -> str:
    """The remedy for an unknown name: the nearest valid one, if any is near, and then all of them."""
    by_case = {name.casefold(): name for name in valid[:1000]}
    near = get_close_matches(str(wrong).casefold(), by_case, n=1)
    hint = f'Did you mean "{by_case[near[0]]}"? ' if near else ""
    return f"{hint}Choose from {listing(valid, joined_by='or', at_most=40)}." if valid else "There are none."


def check_option(name: str, value: object, valid: Sequence[str]) -> None:
    """Refuse a keyword's value unless it is one of `valid`."""
    if value not in valid:
        raise ConjointError(f'{name} cannot be "{value}". {suggestion(value, valid)}')


def check_number(name: str, value: Any, least: float = -inf, most: float = inf) -> float:
    """`value` as a float, or an error unless it is a finite number in range."""
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        raise ConjointError(f"{name} must be a number, not {value!r}.")
    if not least <= float(value) <= most:
        span = f"at least {least:g}" if most == inf else f"from {least:g} to {most:g}"
        raise ConjointError(f"{name} must be {span}, not {value!r}.")
    return float(value)


def check_count(name: str, value: object, *, least: int = 1, most: int | None = None) -> None:
    """Refuse a keyword's value unless it is a whole number in range."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or int(str(value)) < least or (most is not None and int(str(value)) > most):
        span = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise ConjointError(f"{name} must be a whole number {span}, not {value!r}.")
