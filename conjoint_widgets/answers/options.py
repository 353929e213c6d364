"""What the user says about a file that the file cannot tell."""

from collections.abc import Sequence
from typing import Any

from pydantic import field_validator

from ..core.errors import suggestion
from ..core.sheet import Sheet
from ..core.study_file import Settings

USUAL_NAMES = {
    "respondent": (
        *("respondent", "respondent_id", "sys_RespNum", "ResponseId", "session_id", "resp_id", "resp"),
        *("participant", "participant_id", "UnitID", "unit", "resp_num", "person", "person_id", "subject"),
        *("individual", "case_id", "session", "id"),
    ),
    "task": (
        *("task", "choice_set", "qes", "set", "qID", "question", "ques", "task_id", "choice_task"),
        *("choice_situation", "scenario", "obsID", "chid"),
    ),
    "alternative": ("alternative", "concept", "alt", "altID", "alternative_id", "option", "profile", "LABEL"),
    "chosen": ("chosen", "choice_indicator", "choice", "response", "selected", "choice_made", "picked", "y"),
    "version": ("version", "design_version", "vers_CBCONJOINT", "question_set", "block", "respID"),
    "seconds": ("seconds", "task_seconds", "Duration (in seconds)", "sys_SumPageTimes"),
}
"""For each part that a column can play, the names under which it is recognised, the likeliest first."""


class Options(Settings):
    """The keywords of `read_answers` that are neither files nor the study. Its docstring explains them."""

    respondent: str | None = None
    task: str | None = None
    alternative: str | None = None
    chosen: str | None = None
    version: str | None = None
    seconds: str | None = None
    none: bool | str | None = None
    holdout: bool | str | tuple[int | str, ...] = True
    attributes: tuple[str, ...] | None = None
    alternatives: tuple[str, ...] | None = None
    choice_columns: tuple[str, ...] | None = None
    dual_response: bool | int | str | tuple[str, ...] | dict[str, Any] | None = None
    price: str | None = None
    weight: str | None = None
    keep: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None

    @field_validator("attributes", "alternatives", "choice_columns", "keep", mode="before")
    @classmethod
    def _one_or_several(cls, names: Any) -> Any:
        return [names] if isinstance(names, str) else names

    def column(self, sheet: Sheet, part: str, besides: Sequence[str | None] = ()) -> str | None:
        """The column that plays a part: the one named by the user, or one with a usual name."""
        if given := getattr(self, part):
            return sheet.named(given)
        found = sheet.without([*besides, *(self.attributes or ())]).find(*USUAL_NAMES[part])
        # Conjointly's word for the position is a likely attribute anywhere else.
        return None if found and found.casefold() == "label" and not sheet.find("choice_set") else found

    def required(self, sheet: Sheet, part: str, besides: Sequence[str | None] = ()) -> str:
        return self.column(sheet, part, besides) or sheet.fail(
            f'there is no column "{part}". Rename the column that holds it, or name that with {part}="...". '
            + suggestion(part, [name for name in sheet.columns if name not in besides])
        )
