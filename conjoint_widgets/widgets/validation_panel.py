"""The validation panel: which model predicts held-out choices best, and whether attributes interact."""

from typing import Any

from ..charts.chart import Chart
from ..charts.validation import calibration_chart, held_out_share_chart, interaction_chart
from ..checks.held_out import ESTIMATORS, FOLDS
from ..checks.validation import validation_job
from ..checks.validation_result import Validation
from ..core.answers import Answers
from ..core.progress import Job
from ..core.storage import fingerprint
from ..report.section import Section
from ..report.sections.validation import featured, interaction_verdict, score_table, verdict
from .choosers import Picks
from .controls import Form, choice, number, offer, tick
from .jobs import JobPanel
from .markup import Name, call

_OVER = {
    "": "Hold-out tasks, or else tasks",
    "holdouts": "The fixed hold-out tasks",
    "tasks": "Tasks, a part at a time",
    "respondents": "Respondents, a part at a time",
}


class ValidationPanel(JobPanel):
    """Compares models on held-out choices. Takes the keywords of `validate`; `value` is the same result.

    `model` holds further keywords that the models share, such as the seed and the slopes.
    """

    makes, takes = Validation, Answers
    verb = "Validate"
    without_source = "There are no current answers to validate on. Read or simulate some first."
    without_value = "Press Validate to refit each model without some choices, and see how it predicts them."
    remedy = "The answers, the model or the settings have changed. Validate again."

    def __init__(self, answers: Answers | None = None, **options: Any) -> None:
        super().__init__()
        self.model: dict[str, Any] = {}
        self.form = Form(
            over=choice("Hold out", _OVER, "Respondents test predictions for people who were not surveyed"),
            folds=number("Folds", 0, f"How many parts are held out in turn. With 0 there are {FOLDS}."),
            models=Picks("Compare only", "With none picked, all three are compared"),
            search=tick("Search for interactions", False, "Try every pair of attributes"),
        )
        offer(self.form["models"], ESTIMATORS)
        self.controls.children = [self.watch(self.form).row(), self.form.note, self.run_bar]
        with self.acting():
            self.restore(options)
        self.begin(answers)

    def recipe(self) -> str:
        return fingerprint([self.source_key, sorted((self.model | self.settings).items())])

    def job(self) -> Job[Any]:
        return validation_job(self.source, **self.model | self.settings)

    def draw(self) -> None:
        result = self.value
        parts: list[Chart | str] = [
            score_table(Section().finding(*verdict(result)), result).to_html(),
            calibration_chart(result.calibration(), featured(result)),
        ]
        if result.has_shares:
            parts.append(held_out_share_chart(result.shares(), featured(result)))
        if result.interactions is not None and len(result.interactions):
            found = Section().finding(*interaction_verdict(result.interactions))
            parts += [found.to_html(), interaction_chart(result.interactions)]
        self.exhibit.show(*parts)

    def code(self) -> str:
        return "validation = " + call("cw.validate", Name("answers"), **self.model | self.settings)
