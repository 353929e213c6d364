"""What a template works on: one study's settings, answers and fits, each made when first needed."""

import warnings
from collections.abc import Callable
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..answers.read import read_study_answers
from ..charts.formats import csv_text, currency_of, money_pattern
from ..checks.quality import Quality, QualitySettings, apply_exclusions, check_quality
from ..core.answers import Answers
from ..core.coding import Coding
from ..core.design import Design
from ..core.errors import ConjointWarning
from ..core.files import write_text
from ..core.labels import label_of
from ..core.study import Study
from ..fit.hb import fit_hb
from ..fit.hb_result import HierarchicalFit
from .cache import key_of, remembered
from .example import example_answers, shuffled_design
from .groups import in_group
from .inputs import EXAMPLE, Inputs, Source


class Project:
    """A study, opened from a template's parameters.

    source: a study file (.toml) or an answers file. None opens the simulated example.
        {"file": "study.toml", "where": {"Country": "DE"}} opens one group of its respondents.
    seed: overrides the study file's.
    folder: where `attach` writes. Without one, nothing is written.
    cache: a folder in which fits are kept between runs.
    """

    def __init__(
        self,
        source: Source = None,
        *,
        seed: int | None = None,
        folder: str | PathLike[str] | None = None,
        cache: str | PathLike[str] | None = None,
    ) -> None:
        self.inputs = Inputs.read(source, seed)
        self.file = self.inputs.file
        self.seed = self.inputs.seed
        self.is_example = self.file.path == EXAMPLE
        self._folder = Path(folder) if folder else None
        self._cache = Path(cache) if cache else None
        self.fielded: Design | None = None  # set by `as_fielded`
        self._results: dict[str, Any] = {}

    @property
    def has_answers(self) -> bool:
        """False for a study that is still being planned."""
        return self.is_example or "answers" in self.file.sections or "attributes" not in self.file.sections

    @cached_property
    def all_answers(self) -> Answers:
        """The answers of the study or its group, before the exclusions of [quality]."""
        return in_group(self._as_read, self.inputs.where)

    @cached_property
    def _as_read(self) -> Answers:
        if self.is_example:
            assert self.file.study
            return example_answers(shuffled_design(self.file.study))
        return read_study_answers(self.file)

    @cached_property
    def answers(self) -> Answers:
        """The answers that every figure rests on."""
        answers, settings = self.all_answers, self.file.settings("quality", QualitySettings)
        if self.inputs.where and settings.exclude_respondents:
            others = set(map(label_of, self._as_read.respondents.ids))
            others -= set(map(label_of, answers.respondents.ids))
            listed = tuple(one for one in settings.exclude_respondents if label_of(one) not in others)
            settings = settings.model_copy(update={"exclude_respondents": listed})
        return apply_exclusions(answers, settings, lambda: self.quality)

    @cached_property
    def quality(self) -> Quality:
        """The checks on everyone who answered."""
        limits = self.file.settings("quality", QualitySettings).model_dump(
            include={"percentile", "speeder_share"}
        )
        return self.cached(
            check_quality, self.all_answers, self._fit_hb(self.all_answers), **limits, seed=self.seed
        )

    @cached_property
    def study(self) -> Study:
        """The study as the answers have it, or as the file declares it before there are any."""
        fielded = str(self.file.sections.get("answers", {}).get("file")) in self.inputs.paths()
        return self.all_answers.study if fielded else self.file.study or self.all_answers.study

    @cached_property
    def terms(self) -> dict[str, Any]:
        """The coding options of [model], as keywords for any fit."""
        terms = self.inputs.model.model_dump(include={"linear", "log", "piecewise", "interactions"})
        study = self.study
        with self.file.blamed():
            Coding.of(study, **terms)
        return {name: option for name, option in terms.items() if option}

    @cached_property
    def hb(self) -> HierarchicalFit:
        """The hierarchical Bayes fit that [model] describes."""
        return self._fit_hb(self.answers)

    def _fit_hb(self, answers: Answers) -> HierarchicalFit:
        options = self._hb_options()
        with self.file.blamed(), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConjointWarning)  # every table and chart of the fit says it
            return self.cached(fit_hb, answers, **options)

    def keep_hb(self, fit: HierarchicalFit) -> None:
        """Put a fit in the cache as `hb`. It must come from just these answers and settings."""
        if self._cache:
            remembered(self._cache, key_of(fit_hb, [self.answers], self._hb_options()), lambda: fit)

    def _hb_options(self) -> dict[str, Any]:
        model, constant = self.inputs.model, {trait.casefold() for trait in self.inputs.where}
        covariates = tuple(trait for trait in model.covariates if trait.casefold() not in constant)
        return {**model.model_dump(), **self.terms, "covariates": covariates, "seed": self.seed}

    @cached_property
    def currency(self) -> str:
        """The symbol that [report] sets, or else the one in the price levels, if any."""
        if self.inputs.report.currency is not None:
            return self.inputs.report.currency
        return currency_of(self.study[self.study.price].levels) if self.study.price else ""

    def money(self, decimals: int = 2) -> str:
        """The format string for amounts, such as "${:,.2f}"."""
        return money_pattern(self.currency, decimals)

    def cached[ResultT](self, function: Callable[..., ResultT], *arguments: Any, **options: Any) -> ResultT:
        """`function(*arguments, **options)`, computed once for the same content and versions.

        The arguments and the result must be things that `save` takes. Only this package's functions are kept
        between runs, because a change to any other would go unnoticed.
        """
        compute = partial(function, *arguments, **options)
        if (
            not getattr(function, "__module__", "").startswith("conjoint_widgets.")
            or "<" in function.__qualname__
        ):
            return compute()
        key = key_of(function, arguments, options)
        if key not in self._results:
            self._results[key] = remembered(self._cache, key, compute) if self._cache else compute()
        result: ResultT = self._results[key]
        return result

    def path(self, name: str) -> Path | None:
        """Where a file of this name belongs among the report's files, or None if nothing is written."""
        return self._folder / name if self._folder else None

    def attach(self, name: str, table: pd.DataFrame) -> None:
        """Write a CSV file beside the report. This is the place for anything that names respondents."""
        if self._folder:
            write_text(self._folder / name, csv_text(table))

    def __repr__(self) -> str:
        return f"Project({self.inputs.title!r}, seed={self.seed})"
