"""The [design] section of a study file."""

from typing import Any, Literal

from ..core.study_file import Settings


class DesignSettings(Settings):
    """The keywords of `make_design`, and for the design's report the planned `respondents` and the
    `difference` in part-worths that they should detect. `question` heads each task of the questionnaire.
    `file` names a design to judge instead of making one."""

    file: str = ""
    tasks: int = 12
    alternatives: int = 3
    versions: int = 300
    method: Literal["efficient", "annealing"] = "efficient"
    priors: Literal["ranked", "zero"] | dict[str, Any] = "ranked"
    prior_sd: float = 0.0
    linear: tuple[str, ...] = ()
    log: tuple[str, ...] = ()
    piecewise: dict[str, tuple[float, ...]] | None = None
    interactions: tuple[tuple[str, ...], ...] = ()
    attributes_shown: int | None = None
    always_shown: tuple[str, ...] = ()
    overlap: float | None = None
    holdouts: int | tuple[tuple[dict[str, Any], ...], ...] = 0
    avoid_dominated: bool = True
    allow_repeat: bool = True
    effort: float = 1.0
    time_limit: float | None = None
    respondents: int = 300
    difference: float = 0.2
    question: str = ""
