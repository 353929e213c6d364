"""How many segments? Information criteria, and the elbow rule of the white paper's section 3.2.1."""

from collections.abc import Mapping

import numpy as np
from scipy.special import entr

from ..algorithms.mixture import Point
from .inference import information_criteria

ELBOW_RATIO = 0.1


def criteria(point: Point, weights: np.ndarray) -> dict[str, float]:
    """One solution's measures of fit.

    icl is the paper's equation 3.12, a BIC of the complete likelihood, which also penalises overlap.
    entropy runs from 0 to 1, where everyone's segment is certain.
    """
    segments = len(point.free)
    parameters = point.free.size + segments - 1
    found = information_criteria(point.log_likelihood, parameters, int(np.count_nonzero(weights)))
    doubt = float(weights @ entr(point.membership).sum(axis=0))
    return {
        "log_likelihood": point.log_likelihood,
        "parameters": parameters,
        **found,
        "icl": found["bic"] + 2 * doubt,
        "entropy": 1 - doubt / (weights.sum() * np.log(segments)) if segments > 1 else np.nan,
        "smallest_segment": float((point.membership @ weights).min() / weights.sum()),
    }


def elbow_ratios(bic: Mapping[int, float]) -> dict[int, float]:
    """For each inner count that BIC falls to, the slope after it over the slope before it."""
    counts = sorted(bic)
    slopes = np.diff([bic[count] for count in counts]) / np.diff(counts)
    pairs = zip(counts[1:], slopes, slopes[1:], strict=False)
    return {count: float(after / before) for count, before, after in pairs if before < 0}


def choose_count(bic: Mapping[int, float]) -> tuple[int, str]:
    """The number of segments, and the rule that gave it: "elbow" or "lowest BIC".

    The paper's rule cannot answer with the first or last count. So an elbow must end an unbroken fall from
    the first count, and without one the lowest BIC decides.
    """
    counts, ratios = sorted(bic), elbow_ratios(bic)
    for count in counts[1:]:
        if count not in ratios:
            break
        if ratios[count] < ELBOW_RATIO:
            return count, "elbow"
    return min(counts, key=lambda count: bic[count]), "lowest BIC"
