"""Whether Markov chains have converged.

R-hat and effective sample size follow Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021),
"Rank-normalization, folding, and localization". The spectral estimate follows Heidelberger and Welch (1981).
"""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtri


def r_hat_and_ess(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rank-normalised split R-hat and bulk effective sample size, for draws (chain, draw, quantity).

    Both are NaN for a quantity that is NaN or never moves, and with fewer than eight draws a chain.
    """
    half = draws.shape[1] // 2
    r_hat, ess = np.full((2, draws.shape[2]), np.nan)
    if half < 4:
        return r_hat, ess
    moving = np.ptp(draws, axis=(0, 1)) > 0
    split = np.concatenate([draws[:, :half], draws[:, -half:]]).transpose(2, 0, 1)[moving]
    bulk = _normal_scores(split)
    tails = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
    with np.errstate(divide="ignore", invalid="ignore"):  # chains that are stuck have no variance
        r_hat[moving] = np.sqrt(np.fmax(*(np.divide(*_variances(scores)) for scores in (bulk, tails))))
    ess[moving] = _ess(bulk)
    return r_hat, ess


def _normal_scores(chains: np.ndarray) -> np.ndarray:
    size = chains.shape[1] * chains.shape[2]
    flat = chains.reshape(len(chains), size)
    scores = np.empty(flat.shape)
    np.put_along_axis(scores, np.argsort(flat), ndtri((np.arange(size) + 0.625) / (size + 0.25)), axis=1)
    return scores.reshape(chains.shape)


def _variances(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pooled and the within-chain variance of (quantity, chain, draw)."""
    length = chains.shape[2]
    within = chains.var(axis=2, ddof=1).mean(axis=1)
    return within * (length - 1) / length + chains.mean(axis=2).var(axis=1, ddof=1), within


def _ess(chains: np.ndarray) -> np.ndarray:
    length, size = chains.shape[2], chains.shape[1] * chains.shape[2]
    padded = next_fast_len(2 * length, real=True)
    power = np.abs(rfft(chains - chains.mean(axis=2, keepdims=True), padded)) ** 2
    covariances = irfft(power.mean(axis=1), padded)[:, : length - length % 2] / length
    pooled, within = _variances(chains)
    correlations = 1 - (within[:, None] - covariances) / pooled[:, None]
    correlations[:, 0] = 1
    # Geyer's initial monotone sequence: sums of adjacent lags, while they are positive and falling.
    pairs = np.minimum.accumulate(correlations[:, ::2] + correlations[:, 1::2], axis=1)
    return size / np.maximum(2 * pairs.clip(min=0).sum(axis=1) - 1, 1 / np.log10(size))


def spectral_density_at_zero(chain: np.ndarray) -> float:
    """S(0), from a cubic fitted to the logarithm of the smoothed periodogram. Zero for a constant chain."""
    length, points = len(chain), len(chain) // 4
    periodogram = np.abs(rfft(chain - chain.mean())[1 : 2 * points + 1]) ** 2 / length
    smoothed = periodogram.reshape(points, 2).mean(axis=1)
    if np.ptp(chain) == 0 or not smoothed.all():
        return 0.0
    powers = np.vander((4 * np.arange(1, points + 1) - 1) / (2 * length), 4, increasing=True)
    inverse = np.linalg.inv(powers.T @ powers)
    intercept = inverse[0] @ powers.T @ (0.270 + np.log(smoothed))
    return float(np.exp(intercept - 0.645 * inverse[0, 0] / 2))


def geweke(chain: np.ndarray) -> float:
    """The z-score of the mean of a chain's first tenth against that of its last half."""
    early, late = chain[: len(chain) // 10], chain[-(len(chain) // 2) :]
    gap = early.mean() - late.mean()
    variance = sum(spectral_density_at_zero(part) / len(part) for part in (early, late))
    if variance == 0:
        return 0.0 if np.isclose(gap, 0) else float(np.copysign(np.inf, gap))
    return float(gap / np.sqrt(variance))


def moving_average(chain: np.ndarray) -> np.ndarray:
    """The exponential moving average that keeps 99% at each step, started at the first value."""
    averages, average = np.empty(len(chain)), chain[0]
    for index, value in enumerate(chain.tolist()):
        averages[index] = average = 0.99 * average + 0.01 * value
    return averages
