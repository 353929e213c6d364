import numpy as np
import pytest
from scipy.signal import lfilter

from conjoint_widgets.algorithms.convergence import (
    geweke,
    moving_average,
    r_hat_and_ess,
    spectral_density_at_zero,
)


def autoregressive(correlation, shape, seed=0):
    return lfilter([1], [1, -correlation], np.random.default_rng(seed).normal(size=shape), axis=1)


@pytest.mark.parametrize("correlation", [-0.3, 0, 0.5, 0.9])
def test_effective_sample_size_of_a_known_process(correlation):
    r_hat, ess = r_hat_and_ess(autoregressive(correlation, (2, 10_000, 10)))
    assert ess.mean() == pytest.approx(20_000 * (1 - correlation) / (1 + correlation), rel=0.08)
    assert r_hat.max() < 1.01


@pytest.mark.parametrize("fault", ["shifted", "wider", "climbing"])
def test_r_hat_notices_chains_that_disagree(fault):
    draws = autoregressive(0, (2, 1000, 1))
    draws[0] = {
        "shifted": draws[0] + 0.5,
        "wider": 2 * draws[0],
        "climbing": draws[0] + np.linspace(-1, 1, 1000)[:, None],
    }[fault]
    assert r_hat_and_ess(draws)[0][0] > 1.01


def test_the_spectral_estimate_and_geweke_score_of_the_worked_series(worked):
    example = worked["estimation"]["derived_spectral"]
    t = np.arange(1, 1001)
    series = np.sin(0.7 * t**2) + 0.5 * np.cos(t / 3)
    assert spectral_density_at_zero(series[:100]) == pytest.approx(example["S0_N100"], abs=1e-6)
    assert geweke(series) == pytest.approx(example["geweke_z_N1000"], abs=1e-6)


def test_a_constant_chain_has_a_geweke_score_of_zero():
    assert geweke(np.full(1000, 0.7)) == 0


def test_the_moving_average_starts_at_the_first_value():
    np.testing.assert_allclose(moving_average(np.array([1.0, 0.0, 2.0])), [1, 0.99, 1.0001])
