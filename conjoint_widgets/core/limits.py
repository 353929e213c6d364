"""The largest studies that are accepted. Each limit is well above real use."""

from .errors import ConjointError

LIMITS = {
    "attributes": 100,
    "levels of one attribute": 500,
    "parameters": 500,
    "combinations in one rule": 100_000,
    "respondents": 500_000,
    "tasks of one respondent": 20_000,
    "alternatives in one task": 500,
    "rows": 20_000_000,
    "columns": 100_000,
    "megabytes in one file": 2_000,
}


def check_limit(what: str, count: int, remedy: str) -> None:
    """Refuse a study with more of `what`, a key of `LIMITS`, than the limit."""
    if count > LIMITS[what]:
        raise ConjointError(f"There are {count:,} {what}, and the limit is {LIMITS[what]:,}. {remedy}")
