"""Covariances, tests and intervals for estimates that are asymptotically normal."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, ndtr, ndtri

from ..core.errors import check_option
from ..core.estimate import check_confidence
from .contrasts import Contrasts

DRAWS = 1000


def sandwich(inverse_information: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The covariance clustered by respondent, times G / (G - 1). `scores` is (respondent, parameter)."""
    clusters = np.count_nonzero(weights)
    influence = (weights[:, None] * scores) @ inverse_information
    return influence.T @ influence * (clusters / (clusters - 1) if clusters > 1 else np.nan)


def standard_errors(rows: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The errors of the combinations `rows` (row, parameter)."""
    return np.sqrt(np.maximum(((rows @ covariance) * rows).sum(axis=1), 0))


def normal_draws(mean: np.ndarray, covariance: np.ndarray, seed: int) -> np.ndarray:
    """(draw, parameter) with exactly this mean and covariance, so that the delta method can read them."""
    noise = np.random.default_rng([seed, 0]).standard_normal((DRAWS, len(mean)))
    if len(mean) < DRAWS:
        noise -= noise.mean(axis=0)
        noise = noise @ np.linalg.inv(np.linalg.cholesky(noise.T @ noise / (DRAWS - 1))).T
    spreads = np.sqrt(np.maximum(np.diag(covariance), 0))
    units = np.where(spreads > 0, spreads, 1)
    sizes, vectors = np.linalg.eigh(covariance / np.outer(units, units))
    # The symmetric root is unique, whereas the eigenvectors' signs vary between machines.
    return mean + noise @ ((vectors * np.sqrt(np.where(sizes > 1e-13, sizes, 0))) @ vectors.T) * spreads


def z_tests(
    estimates: np.ndarray, errors: np.ndarray, confidence: float = 0.95, signs: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The columns t, p (two-sided), low and high, and p_one_sided where a sign of 1 or -1 was predicted."""
    check_confidence(confidence)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = estimates / errors
    margin = ndtri((1 + confidence) / 2) * errors
    one_sided = {} if signs is None else {"p_one_sided": ndtr(-signs * t)}
    return {
        "t": t,
        "p": 2 * ndtr(-np.abs(t)),
        **one_sided,
        "low": estimates - margin,
        "high": estimates + margin,
    }


def wald_test(estimates: np.ndarray, covariance: np.ndarray, clusters: int | None) -> dict[str, float]:
    """Are all of these estimates zero? Any that follow from the others add no degree of freedom.

    A covariance that comes from `clusters` respondents is itself noisy, which Hotelling's F allows for.
    """
    spreads = np.sqrt(np.diag(covariance))
    sizes, vectors = np.linalg.eigh(covariance / np.outer(spreads, spreads))
    kept = sizes > 1e-10
    statistic = float((((estimates / spreads) @ vectors[:, kept]) ** 2 / sizes[kept]).sum())
    freedom = int(kept.sum())
    p = chdtrc(freedom, statistic)
    if clusters:
        p = fdtrc(freedom, clusters - freedom, statistic * (clusters - freedom) / (freedom * (clusters - 1)))
    return {"wald": statistic, "df": freedom, "p": p}


def coefficient_table(
    contrasts: Contrasts,
    parameters: np.ndarray,
    covariances: Mapping[str, np.ndarray],
    status: np.ndarray,
    *,
    errors: str,
    confidence: float,
    expect: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """A row for each contrast. `status` says why a row is no ordinary estimate, and blanks what it lacks."""
    frame = pd.DataFrame(list(contrasts.keys), columns=["attribute", "level"])
    unknown = np.isin(status, ("confounded", "separated"))
    frame["estimate"] = np.where(unknown, np.nan, (contrasts.rows @ parameters).round(14) + 0.0)
    blank = unknown | np.isin(status, ("base", "fixed"))
    for kind, covariance in covariances.items():
        frame[error_column(kind)] = np.where(blank, np.nan, standard_errors(contrasts.rows, covariance))
    signs = np.full(len(frame), np.nan)
    for row, sign in contrasts.pick("expect", expect or {}):
        check_option("An expected sign", sign, ("positive", "negative"))
        signs[row] = 1 if sign == "positive" else -1
    estimates, spreads = frame["estimate"].to_numpy(), frame[error_column(errors)].to_numpy()
    return frame.assign(**z_tests(estimates, spreads, confidence, signs if expect else None), status=status)


def error_column(kind: str) -> str:
    return "se" if kind == "classical" else f"se_{kind}"


def information_criteria(log_likelihood: float, parameters: int, respondents: int) -> dict[str, float]:
    """AIC, and BIC and CAIC with respondents as the sample's size."""
    bic = float(parameters * np.log(respondents) - 2 * log_likelihood)
    return {"aic": 2 * parameters - 2 * log_likelihood, "bic": bic, "caic": bic + parameters}


def relative_weights(weights: np.ndarray) -> np.ndarray:
    """Weights that average one over the respondents who count, so that their scale changes nothing."""
    return weights * (np.count_nonzero(weights) / weights.sum())
