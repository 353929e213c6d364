"""Charts of a logit's estimates, their intervals, willingness to pay and outliers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..core.table import notes_of
from .chart import Bars, Lines, Series


def coefficient_chart(table: pd.DataFrame) -> Bars:
    """A logit's table as dots with intervals. Slopes have units of their own, and are left out."""
    shown = table[~table["level"].str.contains(r"(?:^|× )(?:log )?slope(?:$| ×)")]
    return Bars(
        title="Estimated part-worths",
        value_label="Utility",
        labels=tuple(shown["level"]),
        groups=tuple(shown["attribute"]),
        series=(Series.of("Estimate", shown, "estimate"),),
        points=True,
        notes=notes_of(table),
    )


def interval_chart(tables: Mapping[str, pd.DataFrame]) -> Bars:
    """The same terms' intervals under each kind of error, from {kind: fit.table(errors=kind)}.

    Each is drawn round its estimate in robust standard errors, which puts all terms on one scale.
    """
    first = next(iter(tables.values()))
    keep = (first["status"] == "") & (first["se_robust"] > 0)
    # The two levels of an attribute in effects coding are one estimate twice.
    pairs = keep.groupby(first["attribute"]).transform("sum") == 2
    keep &= ~(pairs & np.isclose(first["estimate"], -first["estimate"].shift(-1)))
    centre, unit = first["estimate"][keep], first["se_robust"][keep]
    series = []
    for kind, table in tables.items():
        low, high = (((table[end][keep] - centre) / unit).to_numpy() for end in ("low", "high"))
        series.append(Series(kind.capitalize(), (low + high) / 2, low, high))
    return Bars(
        title="Intervals by kind of error",
        value_label="Distance from the estimate, in robust standard errors",
        value_format="{:+.1f}",
        labels=tuple(first["level"][keep]),
        groups=tuple(first["attribute"][keep]),
        series=tuple(series),
        points=True,
        notes=(
            "A dot, and the figure beside it, is the middle of an interval. Only a bootstrap interval can"
            " lean to one side.",
            *(note for table in tables.values() for note in notes_of(table)),
        ),
    )


def bootstrap_chart(resamples: np.ndarray, term: str, estimate: float) -> Lines:
    """How one term's resampled estimates spread, as the bootstrap fills."""
    known = resamples[np.isfinite(resamples)]
    counts, edges = np.histogram(known, bins=min(40, 5 + int(len(known) ** 0.5)))
    return Lines(
        title=f"{term}: {len(resamples):,} resamples",
        value_label="Resamples",
        value_format="{:,.0f}",
        x=(edges[:-1] + edges[1:]) / 2,
        x_label="Estimate",
        x_format="{:.3g}",
        series=(Series(term, counts.astype(float)),),
        x_marks=((estimate, "Whole sample"),) if np.isfinite(estimate) else (),
    )


def willingness_chart(table: pd.DataFrame, money: str = "{:,.2f}") -> Bars:
    """The table of `willingness_to_pay` as bars."""
    headings = zip(table["attribute"], table["versus"], strict=True)
    return Bars(
        title="Willingness to pay",
        value_label="Rise in price that cancels the change",
        value_format=money,
        labels=tuple(table["level"]),
        groups=tuple(f"{name}, compared with {versus}" if versus else name for name, versus in headings),
        series=(Series.of("Willingness to pay", table, "wtp"),),
        notes=notes_of(table),
    )


def outlier_chart(respondents: pd.DataFrame) -> Lines:
    """Respondents' average probabilities in rising order, against chance. It names nobody."""
    positions = np.linspace(0, 1, min(len(respondents), 201))
    return Lines(
        title="How well each respondent is explained",
        value_label="Average probability of the chosen alternative",
        value_format="{:.0%}",
        x=positions,
        x_label="Respondents, from the worst explained to the best",
        x_format="{:.0%}",
        series=(Series("Respondents", np.quantile(respondents["average_probability"], positions)),),
        value_marks=((float(respondents["chance"].mean()), "Chance"),),
        notes=notes_of(respondents),
    )
