"""Charts of a hierarchical Bayes fit while it runs, from the figures of its progress records."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core.study import NONE
from .chart import Bars, Lines, Series

_POINTS, _WINDOW, _RECENT = 150, 100, 500
_GEWEKE_LIMIT = 2.6


def level_name(attribute: str, level: str) -> str:
    return attribute if attribute == NONE else f"{attribute}: {level}"


def sampler_charts(figures: Mapping[str, Any], level: int) -> list[Lines]:
    """One level's trace, the likelihood ratio index and, for the random walk, f and Geweke's scores."""
    x, traces = _thinned([chain[:, 0, level] for chain in figures["population"]])
    title = f"Trace of {level_name(*figures['levels'][level])}"
    charts = [_over_time(title, "Population mean", x, traces, "Draw of this stage"), _index_chart(figures)]
    if "f" in figures:
        charts.append(_over_time("Scale factor f", "Size of the proposed steps", *_thinned(figures["f"])))
    if "geweke" in figures:
        scores = np.array(figures["geweke"], dtype=float)
        charts.append(
            Lines(
                title="Geweke statistics",
                value_label="z-score",
                value_format="{:.1f}",
                x=np.arange(1, scores.shape[1] + 1),
                x_label="Part of the last round",
                series=_by_chain(scores),
                value_marks=((_GEWEKE_LIMIT, "Limit"), (-_GEWEKE_LIMIT, "")),
            )
        )
    return charts


def settling_chart(figures: Mapping[str, Any]) -> Bars:
    """The population's mean part-worths over the latest draws."""
    recent = np.concatenate([chain[-_RECENT:, 0] for chain in figures["population"]])
    attributes, levels = zip(*figures["levels"], strict=True)
    return Bars(
        title="Part-worths over the latest draws",
        value_label="Population mean, with the middle 95% of draws",
        value_format="{:+.2f}",
        labels=levels,
        groups=attributes,
        series=(Series("Mean", recent.mean(axis=0), *np.quantile(recent, [0.025, 0.975], axis=0)),),
        points=True,
    )


def _index_chart(figures: Mapping[str, Any]) -> Lines:
    x, series = _thinned(figures["likelihood_ratio_index"])
    sums = np.append(
        0,
        np.mean([chain[: x[-1]] for chain in figures["likelihood_ratio_index"]], axis=0).cumsum(dtype=float),
    )
    starts = np.maximum(x - _WINDOW, 0)
    average = Series(f"Moving average of {_WINDOW}", (sums[x] - sums[starts]) / (x - starts))
    # The first steps are far from the rest, and would flatten it.
    keep = x >= x[-1] // 20
    lines = tuple(Series(one.name, one.values[keep]) for one in (*series, average))
    return _over_time("Likelihood ratio index", "", x[keep], lines)


def _thinned(chains: Sequence[np.ndarray]) -> tuple[np.ndarray, tuple[Series, ...]]:
    length = min(map(len, chains))
    at = np.arange(0, length, -(-length // _POINTS))
    return at + 1, _by_chain([chain[at] for chain in chains])


def _by_chain(values: Any) -> tuple[Series, ...]:
    return tuple(Series(f"Chain {number}", one) for number, one in enumerate(values, 1))


def _over_time(
    title: str, label: str, x: np.ndarray, series: tuple[Series, ...], x_label: str = "Iteration"
) -> Lines:
    return Lines(
        title=title,
        value_label=label,
        value_format="{:.3g}",
        x=x,
        x_label=x_label,
        x_format="{:,.0f}",
        series=series,
    )
