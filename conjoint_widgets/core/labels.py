"""What a level's label says: its text, the number in it, and its place in a natural order."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from numbers import Real

_NUMERIC = re.compile(
    r"(?P<sign>[-+−]?)\s*"
    r"(?P<before>(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|CNY|INR|SEK|NOK|DKK|PLN|BRL|MXN|ZAR|Rs\.?|kr\.?"
    r"|[A-Z]{0,2}[$€£¥₹₩₽₺₪฿])?)\s*"
    r"(?P<late_sign>[-−]?)"
    r"(?P<digits>\d{1,3}(?:[ \u00a0\u202f'’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)"
    r"(?P<power>[eE][-+]?\d{1,2})?\s*"
    r"(?:(?P<times>(?i:thousand|million|billion))\b\s*)?"
    r"(?P<after>\D*)"
)
_TIMES = {"": 1, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_DIGITS = re.compile(r"(\d+)")
_ZERO_WORDS = {"free", "gratis"}
_SCALES = [
    ["no", "yes"],
    ["false", "true"],
    ["off", "on"],
    ["absent", "present"],
    ["without", "with"],
    ["not included", "included"],
    ["none", "very low", "low", "mid", "medium", "moderate", "high", "very high"],
    ["extra small", "small", "medium", "regular", "large", "extra large"],
    ["xs", "s", "m", "l", "xl", "xxl"],
    ["none", "basic", "standard", "plus", "premium"],
    ["very poor", "poor", "fair", "average", "good", "very good", "excellent"],
    ["short", "medium", "long"],
    ["slow", "medium", "fast"],
]


def label_of(level: object) -> str:
    """The text of a level. 100, 100.0 and " 100 " are all "100"."""
    if isinstance(level, Real) and not isinstance(level, bool):
        return f"{float(level):.15g}"
    return str(level).strip()


def folded(text: str) -> str:
    """What texts share that differ only in letter case, spacing or how their accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def values_of(labels: Sequence[str]) -> tuple[float, ...] | None:
    """The numbers in one attribute's labels, or None unless each is a different amount of the same unit.

    "$1.49", "1,49 €", "64 GB" and "Free" have values. "Brand 1" has none, nor has "512 MB" beside "2 GB".
    """
    values = amounts_of(labels)
    return values if values and len(set(values)) == len(values) else None


def amounts_of(labels: Iterable[str]) -> tuple[float, ...] | None:
    """As `values_of`, but two labels may spell the same amount."""
    parts: list[re.Match[str] | None] = []
    for label in labels:
        parts.append(_NUMERIC.fullmatch(label))
        if parts[-1] is None and label.casefold() not in _ZERO_WORDS:
            return None
    written = [part for part in parts if part]
    units = {(part["before"], re.sub(r"s\b", "", part["after"].casefold())) for part in written}
    if not written or len(units - {("", "")}) > 1:
        return None
    decimal = _decimal_mark([part["digits"] for part in written])
    try:
        return tuple(_amount(part, decimal) if part else 0.0 for part in parts)
    except ValueError:  # several decimal marks: a date or a version number
        return None


def _decimal_mark(numerals: Sequence[str]) -> str:
    """Which of "." and "," marks the decimals, judged from all of an attribute's numerals."""
    for numeral in numerals:
        marks = re.findall(r"[.,]", numeral)
        if not marks:
            continue
        if not re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+|[1-9]\d{0,2}(,\d{3})+", numeral):
            return marks[-1]
        if len(marks) > 1:
            return "," if marks[0] == "." else "."
    # Only forms like 1.299 are left. Beside 999 it is a thousand and more; beside 2 or 1.399 it is not.
    return (
        "," if any("." in n for n in numerals) and any(re.fullmatch(r"\d{3}", n) for n in numerals) else "."
    )


def _amount(part: re.Match[str], decimal: str) -> float:
    digits = re.sub(rf"[^\d{decimal}]", "", part["digits"]).replace(",", ".")
    size = float(digits + (part["power"] or "")) * _TIMES[(part["times"] or "").lower()]
    return -size if part["late_sign"] or part["sign"] in ("-", "−") else size


def natural_order(labels: Iterable[str]) -> list[str]:
    """Distinct labels as a reader expects them: by value, along a known scale, or "A2" before "A10"."""
    distinct = sorted(set(labels))
    if values := values_of(distinct):
        return [label for _, label in sorted(zip(values, distinct, strict=True))]
    for scale in _SCALES:
        if all(label.casefold() in scale for label in distinct):
            return sorted(distinct, key=lambda label: scale.index(label.casefold()))
    return sorted(distinct, key=_padded)


def _padded(label: str) -> str:
    parts = _DIGITS.split(label.casefold())
    parts[1::2] = [digits.zfill(20) for digits in parts[1::2]]
    return "".join(parts)
