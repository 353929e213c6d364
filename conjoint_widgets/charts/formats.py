"""Numbers and tables as a reader sees them."""

import re
from collections.abc import Mapping
from math import isfinite
from numbers import Integral, Real
from typing import Any

import pandas as pd

MISSING = "–"
"""What stands for a figure that the data cannot tell."""


def shown(value: Any, pattern: str | None = None) -> str:
    """One cell's text. `pattern` is a format string for numbers, such as "{:.0%}" or "${:,.2f}"."""
    if pd.isna(value):
        return MISSING
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value)
    if not isfinite(value):
        return "∞" if float(value) > 0 else "−∞"
    pattern = pattern or ("{:,}" if isinstance(value, Integral) else "{:,.2f}")
    size, zero = pattern.format(abs(value)), pattern.format(0)
    signed = "+" in zero
    if size == zero:
        return size.replace("+", "", 1)
    if float(value) > 0:
        return size if not signed else "+" + size.replace("+", "", 1)
    # The sign goes before any currency symbol.
    return "−" + (size.replace("+", "", 1) if signed else size)


def interval(low: Any, high: Any, pattern: str | None = None) -> str:
    """An interval as "12% to 15%"."""
    return MISSING if pd.isna(low) or pd.isna(high) else f"{shown(low, pattern)} to {shown(high, pattern)}"


def money_pattern(currency: str, decimals: int = 2) -> str:
    """The format string for amounts in a currency such as "$", "CHF" or "" for none."""
    symbol = currency.replace("{", "{{").replace("}", "}}")
    return f"{symbol}{' ' if symbol[-1:].isalpha() else ''}{{:,.{decimals}f}}"


def currency_of(labels: tuple[str, ...]) -> str:
    """The currency symbol in price labels such as "$1.49" or "1,49 €", or "" if they have none."""
    found = re.search(r"[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|\b[A-Z]{3}\b", " ".join(labels))
    return found[0] if found else ""


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with any named index as columns, and one row of column names."""
    plain = pd.DataFrame(frame)
    if isinstance(plain.columns, pd.MultiIndex):
        plain = plain.set_axis([": ".join(dict.fromkeys(map(str, key))) for key in plain.columns], axis=1)
    if any(plain.index.names) or not pd.api.types.is_integer_dtype(plain.index):
        return plain.reset_index(names=[name or "" for name in plain.index.names], allow_duplicates=True)
    return plain.reset_index(drop=True)


def formatted(
    frame: pd.DataFrame, formats: Mapping[str, str] | str, headings: Mapping[str, str]
) -> list[tuple[str, list[str], bool]]:
    """Each column's heading, its cells' text, and whether it holds numbers.

    Columns `low` and `high` become one interval, in the format of the column before them.
    """
    table = flat(frame)
    names = [str(name) for name in table.columns]
    patterns = dict.fromkeys(names, formats) if isinstance(formats, str) else formats
    columns = []
    for index, name in enumerate(names):
        cells = table.iloc[:, index]
        if names[index : index + 2] == ["low", "high"]:
            pattern = patterns.get("low") or patterns.get(names[index - 1])
            ends = zip(cells, table.iloc[:, index + 1], strict=True)
            columns.append((headings.get(name, "95% interval"), [interval(*e, pattern) for e in ends], True))
        elif names[index - 1 : index + 1] != ["low", "high"]:
            numeric = pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells)
            heading = headings.get(name, _heading(name))
            columns.append((heading, [shown(cell, patterns.get(name)) for cell in cells], numeric))
    return columns


def _heading(name: str) -> str:
    """Column names in our own style become words. Anything else may be the user's text, and is kept."""
    return name.replace("_", " ").capitalize() if re.fullmatch(r"[a-z]+(_[a-z]+)*", name) else name


def csv_text(frame: pd.DataFrame) -> str:
    """The table, unrounded, as CSV in which a spreadsheet finds no formula."""

    def inert(cell: Any) -> Any:
        risky = isinstance(cell, str) and re.match(r"\s*[=@]|\s*[+-](?![\d.,]+%?$)|[\t\r]", cell)
        return f"'{cell}" if risky else cell

    table = flat(frame)
    header = [inert(str(name)) for name in table.columns]
    table = table.set_axis(range(len(header)), axis=1)
    for column in table.select_dtypes(exclude="number"):
        table[column] = table[column].astype(object).map(inert)
    # The byte order mark makes Excel read the file as UTF-8.
    return "\ufeff" + table.to_csv(index=False, header=header, lineterminator="\n")
