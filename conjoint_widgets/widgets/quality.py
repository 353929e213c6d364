"""The data quality panel: which respondents look untrustworthy, and whom to leave out."""

from typing import Any

from ..checks.quality import FLAGS, Quality, exclude, quality_job
from ..core.answers import Answers
from ..core.progress import Job
from ..core.storage import fingerprint
from .controls import Form, Picks, html, number, offer
from .jobs import JobPanel
from .markup import Name, call, caption, message, table, tiles

_EXCLUSIONS = ("exclude", "exclude_respondents")


class QualityPanel(JobPanel):
    """Flags respondents. `value` is the Quality, and `kept` the answers after any exclusions.

    `kept` is None while exclusions are asked for and there is no current check to base them on.
    """

    makes, takes = Quality, Answers
    verb = "Check respondents"
    without_source = "There are no current answers to check."
    without_value = "Look for random answers, straight-liners, speeders and duplicates. Nobody is left out unless you ask."
    remedy = "The answers or the thresholds have changed. Check again."

    def __init__(self, answers: Answers | None = None) -> None:
        super().__init__()
        self.seed = 0
        self.kept: Answers | None = None
        self._kept_from: object = None
        self.form = Form(
            percentile=number(
                "Random to catch", 0.95, "The share of random responders that the cutoff catches"
            ),
            speeder_share=number("Speeder below", 0.4, "As a share of the median time"),
            exclude=Picks("Leave out", "Whom to leave out of every fit. The report says so."),
        )
        offer(
            self.form["exclude"], {flag: meaning[0].upper() + meaning[1:] for flag, meaning in FLAGS.items()}
        )
        self._outcome = html()
        self.controls.children = [self.watch(self.form).row(), self.form.note, self._outcome, self.run_bar]
        self.begin(answers)

    @property
    def _options(self) -> dict[str, Any]:
        thresholds = {name: value for name, value in self.settings.items() if name not in _EXCLUSIONS}
        return thresholds | ({"seed": self.seed} if self.seed else {})

    def recipe(self) -> str:
        return fingerprint([self.source_key, sorted(self._options.items())])

    def job(self) -> Job[Any]:
        return quality_job(self.source, **self._options)

    def arrange(self) -> None:
        super().arrange()
        flags, named = (self.settings.get(name, []) for name in _EXCLUSIONS)
        checked = self.value if flags and self.made_from == self.recipe() else None
        if self._kept_from == (basis := (self.source, checked, flags, named)):
            return
        self._kept_from, self.kept, self._outcome.value = None, None, ""
        if self.source is None or not (flags or named):
            self.kept = self.source
        elif flags and checked is None:
            self._outcome.value = message("Check the respondents, so that these can be left out.", "caution")
        else:
            self.kept = exclude(self.source, checked, flags, respondents=named)
            self._outcome.value = caption(self.kept.notes[-1])
        self._kept_from = basis

    def draw(self) -> None:
        quality = self.value
        people = quality.respondents
        figures = {
            "flagged": f"{people['flagged'].sum():,} of {len(people):,}",
            "RLH cutoff": f"{quality.cutoff:.2f}",
            "of good respondents fall below it": f"{quality.expected_loss:.1%}",
        }
        flagged = people[people["flagged"]].drop(columns=["flagged", *quality.unchecked]).sort_values("rlh")
        self.exhibit.show(
            tiles(figures),
            table(
                quality.summary().drop(columns="check"), "What the checks found", formats={"share": "{:.1%}"}
            ),
            table(flagged.dropna(axis=1, how="all"), "Who was flagged", headings={"rlh": "RLH"})
            if len(flagged)
            else "",
        )

    def code(self) -> str:
        code = "quality = " + call("cw.check_quality", Name("answers"), **self._options)
        flags, named = (self.settings.get(name, []) for name in _EXCLUSIONS)
        if flags or named:
            code += "\nanswers = " + call(
                "cw.exclude", Name("answers"), Name("quality"), flags, respondents=named
            )
        return code
