"""Which columns hold personal details or a survey tool's bookkeeping, and so are not read."""

import re

import numpy as np

from ..core.columns import Column

PERSONAL = "it looks personal or like free text"
BOOKKEEPING = "it is bookkeeping"

_PERSONAL_NAME = re.compile(
    r"\b(e ?mail|ip|ipaddress|address|street|(tele)?phone (number|no)|postcode|postal|zip|zipcode|latitude"
    r"|longitude|lat|lon|lng|recipient|external|password|user ?agent|ssn|iban|birth(day|date)?|dob"
    r"|(first|last|full|sur|user|respondent|contact|customer) ?name|timestamp|date|(start|end) time"
    r"|time (start|end)|comments?|feedback|verbatim|open end(ed)?|id|pid|uuid|token)\b"
    r"|^(name|(tele)?phone|mobile|tel|notes?)$| text$"
    # Upper-case headers run their words together.
    r"|email|address|latitude|longitude|recipient|externalref|(first|last)name|(start|end|recorded)date"
)
_PERSONAL_CELL = re.compile(
    r"[^@\s]+@[^@\s]+\.\w+|^\d{1,3}(\.\d{1,3}){3}$|^[0-9a-f]{0,4}(:[0-9a-f]{0,4}){3,7}$"
    r"|^\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T]\d\d?:\d\d|^\+\d[\d ()-]{8,}$"
)
_BOOKKEEPING_NAME = re.compile(
    r"^(unnamed \d+|index|row( (id|number|no))?|(profile|obs|alt|q|resp|concept|survey) ?id|images?|img"
    r"|picture|(image|img) (url|path|file)|sys .*|.* cbconjoint|distribution ?channel|response ?set|progress"
    r"|.* (first click|last click|page submit|click count))$"
)


def _words(name: str) -> str:
    """ "RecipientLastName" and "recipient_last_name" as "recipient last name"."""
    return " ".join(re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)).lower().strip()


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING_NAME.match(_words(name)))


def is_personal(name: str, column: Column, person: np.ndarray, *, varies_in_tasks: bool = False) -> bool:
    """Whether a column is personal, by its name, by its cells, or because few people share any of its texts.

    A product can have a "name", a "date" or an "address". So where a column varies within tasks,
    its name counts only if its values are also particular to single respondents.
    """
    words = np.isnan(column.numbers)
    if any(_PERSONAL_CELL.search(label) for label in column.labels[words][:200]):
        return True
    named = bool(_PERSONAL_NAME.search(_words(name)))
    if named and not varies_in_tasks:
        return True
    if not len(words) or not (named or (words.mean() > 0.5 and not column.numeric())):
        return False
    if not named and varies_in_tasks and len(words) <= 12:
        return False
    someone = np.zeros(len(words) + 1, dtype=person.dtype)
    someone[column.codes] = person
    shared = np.zeros(len(words) + 1, dtype=bool)
    shared[column.codes[someone[column.codes] != person]] = True
    own = column.labels[~shared[:-1]]
    if person.min() == person.max() or len(own) <= len(words) / 2:
        return False
    # A few texts that nobody shares, among many empty cells, are answers to an optional open question.
    sparse = len(own) == len(words) and len(person) > 10 and column.filled.mean() < 0.5
    return named or len(own) > 12 or (not varies_in_tasks and (sparse or max(map(len, own)) > 40))
