"""Charts of held-out predictions."""

import numpy as np
import pandas as pd

from ..core.study import NONE
from ..core.table import notes_of
from .chart import Bars, Lines, Series

_LEAST_IN_BAND = 20
_MOST_PAIRS, _MOST_TASKS = 12, 4
_MARGIN = 1.96
_LONGEST_NAME = 80  # letters; an alternative is named by all its levels


def calibration_chart(table: pd.DataFrame, model: str | None = None) -> Lines:
    """From `Validation.calibration`, for one model: by default the best."""
    model, bands = _one_model(table, model)
    large = bands["alternatives"] >= _LEAST_IN_BAND
    bands = bands[large] if large.sum() > 1 else bands
    predicted = bands["predicted"].to_numpy()
    return Lines(
        title=f"Predicted and actual choices: {model}",
        value_label="Share that was chosen, with 95% interval",
        value_format="{:.0%}",
        x=predicted,
        x_label="Predicted probability",
        x_format="{:.0%}",
        series=(
            Series.of("Held-out alternatives", bands, "observed"),
            Series("Perfect calibration", predicted),
        ),
        notes=(
            "Alternatives are grouped by their predicted probability. A flatter line than the perfect one"
            " means that the model is too sure of itself.",
        ),
    )


def held_out_share_chart(table: pd.DataFrame, model: str | None = None) -> Bars:
    """From `Validation.shares`: the observed shares beside one model's, by default the best."""
    model, every = _one_model(table, model)
    first = every[every["task"] <= _MOST_TASKS]
    names = first["alternative"]
    if names.str.len().max() > _LONGEST_NAME:
        names = names.where(names == NONE, "Option " + (first.groupby("task").cumcount() + 1).astype(str))
    return Bars(
        title=f"Shares in the {'' if len(first) == len(every) else f'first {_MOST_TASKS} '}held-out tasks",
        value_label="Share of respondents",
        value_format="{:.0%}",
        labels=tuple(names),
        groups=tuple(f"Task {task} (n = {n:,})" for task, n in first[["task", "respondents"]].to_numpy()),
        series=(
            Series("Observed", first["observed"].to_numpy()),
            Series(f"Predicted: {model}", first["predicted"].to_numpy()),
        ),
    )


def interaction_chart(table: pd.DataFrame) -> Bars:
    """From `search_interactions`: the leading pairs."""
    top = table.head(_MOST_PAIRS)
    gain, margin = top["gain"].to_numpy(), _MARGIN * np.asarray(top["se"])
    return Bars(
        title="What each interaction would add"
        if len(top) == len(table)
        else "The most promising interactions",
        value_label="Gain in held-out log-likelihood per task, with 95% interval",
        value_format="{:+.4f}",
        labels=tuple(top["first"] + " × " + top["second"]),
        series=(Series("gain", gain, gain - margin, gain + margin),),
        points=True,
        notes=notes_of(table),
    )


def _one_model(table: pd.DataFrame, model: str | None) -> tuple[str, pd.DataFrame]:
    name = table["model"].iloc[0] if model is None else model
    return name, table[table["model"] == name]
