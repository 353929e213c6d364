"""The parts of the whole study's report, each a list of the smaller templates' sections that apply."""

from ...core.errors import ConjointError
from ..design_files import as_fielded
from ..project import Project
from ..section import Section
from . import design, market, pricing, segments


def plan(project: Project) -> list[Section]:
    """The design of a study that has no answers yet."""
    notice = Section().warning(
        'The study has no answers yet, so only its design is shown. Add [answers] with file = "answers.csv".'
    )
    parts = (design.questionnaire, design.efficiency, design.respondents, design.balance, design.prohibitions)
    return [notice, *(part(project) for part in parts)]


def fieldwork(project: Project) -> list[Section]:
    """The quality of the design, judged from the tasks that respondents saw."""
    if (fielded := as_fielded(project)) is None:
        return []
    section = Section("The quality of the design").paragraph(
        "This judges the tasks that respondents really answered, apart from any hold-out tasks. Each"
        " respondent's tasks count as one version."
    )
    try:
        section.extend(design.efficiency(fielded))
        section.appendix.heading("The design's balance").extend(design.balance(fielded))
    except ConjointError as error:  # answers may lie beyond the limits of a design
        return [Section(section.title).paragraph(f"The design was not judged. {error}")]
    return [section]


def segmentation(project: Project) -> list[Section]:
    """The segments, and who is in them. Their part-worths too, if [segments] asks for a segmentation."""
    if (fit := segments.searched(project)) is None:
        return [segments.segments(project)]
    detail = [segments.preferences(project)] if "segments" in project.file.sections else []
    return [segments.segments(project), *detail, segments.profiles(project, fit)]


def market_and_price(project: Project) -> list[Section]:
    """Shares, and for a real market its best price and product."""
    if not _has_market(project):
        return [market.shares(project)]
    return [market.shares(project, demand=False), pricing.price(project), pricing.best_product(project)]


def market_details(project: Project) -> list[Section]:
    """Competition and features. An illustration has none."""
    parts = (pricing.competition, pricing.features) if _has_market(project) else ()
    return [part(project) for part in parts]


def market_method(project: Project) -> Section:
    """What the market's figures assume, without the notes on the answers, which the main method has."""
    if not _has_market(project):
        return Section()
    return Section("How the market is simulated").extend(
        pricing.method(project), without=project.answers.notes
    )


def _has_market(project: Project) -> bool:
    case = market.case_of(project)
    return case is not None and not case.illustrative
