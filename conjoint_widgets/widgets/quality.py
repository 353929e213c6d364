"""The data quality panel: which respondents look untrustworthy, and whom to leave out."""

from typing import Any

from ..charts.quality import rlh_chart
from ..checks.quality import FLAGS, Quality, QualitySettings, apply_exclusions, quality_job
from ..core.answers import Answers
from ..core.progress import Job, Progress
from ..core.storage import fingerprint
from ..fit.hb import hb_job
from .choosers import Picks
from .controls import Form, html, number, offer
from .jobs import JobPanel
from .markup import Name, call, caption, message, table, tiles

_EXCLUSIONS = ("exclude", "exclude_respondents")


class QualityPanel(JobPanel):
    """Flags respondents. `value` is the Quality, and `kept` the answers after any exclusions.

    `kept` is None while exclusions are asked for and there is no current check to base them on.
    `model` holds the keywords of `fit_hb` for the check, and `fit` is that fit if it has been made.
    """

    makes, takes = Quality, Answers
    verb = "Check respondents"
    without_source = "There are no current answers to check."
    without_value = "Look for random answers, straight-liners, speeders and duplicates. It only flags."
    remedy = "The answers, the model or the thresholds have changed. Check again."

    def __init__(self, answers: Answers | None = None) -> None:
        super().__init__()
        self.model: dict[str, Any] = {}
        self.fit: Any = None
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
        return thresholds | {name: value for name, value in self.model.items() if name == "seed"}

    def recipe(self) -> str:
        return fingerprint([self.source_key, sorted(self._options.items()), sorted(self.model.items())])

    def job(self) -> Job[Any]:
        return _check(self.source, self.fit, self.model, self._options)

    def arrange(self) -> None:
        super().arrange()
        asked = {name: value for name, value in self.settings.items() if name in _EXCLUSIONS}
        checked = self.value if "exclude" in asked and self.made_from == self.recipe() else None
        if self._kept_from == (basis := (self.source, checked, asked)):
            return
        self._kept_from, self.kept, self._outcome.value = None, None, ""
        if self.source is None or not asked:
            self.kept = self.source
        elif "exclude" in asked and checked is None:
            self._outcome.value = message("Check the respondents, so that these can be left out.", "caution")
        else:
            self.kept = apply_exclusions(self.source, QualitySettings(**asked), lambda: self.value)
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
        flagged.index = flagged.index.astype(str)
        self.exhibit.show(
            tiles(figures),
            rlh_chart(people["rlh"].to_numpy(), quality.random_rlh, quality.cutoff),
            table(
                quality.summary().drop(columns="check"), "What the checks found", formats={"share": "{:.1%}"}
            ),
            table(flagged, "Who was flagged", headings={"rlh": "RLH"}) if len(flagged) else "",
        )

    def code(self) -> str:
        fit = Name(call("cw.fit_hb", Name("answers"), **self.model))
        code = "quality = " + call("cw.check_quality", Name("answers"), fit, **self._options)
        flags, named = (self.settings.get(name, []) for name in _EXCLUSIONS)
        if flags or named:
            code += "\nanswers = " + call(
                "cw.exclude", Name("answers"), Name("quality"), flags, respondents=named
            )
        return code


def _check(answers: Answers, fit: Any, model: dict[str, Any], options: dict[str, Any]) -> Job[Quality]:
    if fit is None:
        for record in hb_job(answers, **model):
            yield Progress(record.stage, record.done, record.total)
        assert record.result
        fit = record.result()
    yield from quality_job(answers, fit, **options)
