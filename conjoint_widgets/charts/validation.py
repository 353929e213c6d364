"""Charts of held-out predictions."""

import numpy as np
import pandas as pd

from ..core.table import notes_of
from .chart import Bars, Lines, Series

_LEAST_IN_BAND = 20
_MOST_PAIRS, _MOST_TASKS = 12, 4
_MARGIN = 1.96


def calibration_chart(table: pd.DataFrame, model: str | None = None) -> Lines:
    """From `Validation.calibration`, for one model: by default the best."""
    model = table["model"].iloc[0] if model is None else model
    bands = table[table["model"] == model]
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
            Series(
                "Held-out alternatives", *(bands[name].to_numpy() for name in ("observed", "low", "high"))
            ),
            Series("Perfect calibration", predicted),
        ),
        notes=(
            "Alternatives are grouped by their predicted probability. A flatter line than the perfect one"
            " means that the model is too sure of itself.",
        ),
    )


def held_out_share_chart(table: pd.DataFrame) -> Bars:
    """From `Validation.shares`: the observed shares beside the best model's."""
    every = table[table["model"] == table["model"].iloc[0]]
    best = every[every["task"] <= _MOST_TASKS]
    return Bars(
        title=f"Shares in the {'' if len(best) == len(every) else f'first {_MOST_TASKS} '}held-out tasks",
        value_label="Share of respondents",
        value_format="{:.0%}",
        labels=tuple(best["alternative"]),
        groups=tuple(f"Held-out task {task}" for task in best["task"]),
        series=(
            Series("Observed", best["observed"].to_numpy()),
            Series(f"Predicted: {best['model'].iloc[0]}", best["predicted"].to_numpy()),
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
        value_format="{:+.3f}",
        labels=tuple(top["first"] + " × " + top["second"]),
        series=(Series("gain", gain, gain - margin, gain + margin),),
        points=True,
        notes=notes_of(table),
    )
