import numpy as np
import pytest
from scipy.special import log_softmax
from studies import PHONES, random_design, simulated_answers

import conjoint_widgets as cw
from conjoint_widgets.algorithms.choices import pack_choices
from conjoint_widgets.algorithms.logit import derivatives, log_likelihoods, workspace
from conjoint_widgets.fit.problem import prepare


def ragged_tasks(seed, dtype):
    """Unequal numbers of tasks, of unequal sizes, with coded and real columns mixed."""
    rng = np.random.default_rng(seed)
    respondent = np.repeat(np.arange(37), rng.integers(1, 20, 37))
    sizes = rng.integers(1, 7, len(respondent))
    starts = np.append(0, np.cumsum(sizes))
    blocks = [rng.integers(-1, 2, (starts[-1], 3)).astype(np.int8), rng.normal(size=(starts[-1], 2))]
    blocks.append(rng.integers(0, 2, (starts[-1], 2)).astype(np.int8))
    chosen = starts[:-1] + rng.integers(sizes)
    rejected = np.setdiff1d(np.arange(starts[-1]), chosen)
    choices = pack_choices(blocks, rejected, chosen, sizes - 1, respondent, dtype=dtype)
    return choices, np.hstack(blocks), starts, chosen, respondent


def longhand(x, starts, chosen, respondent, betas):
    values, scores = np.zeros(len(betas)), np.zeros(betas.shape)
    information = np.zeros((len(betas), x.shape[1], x.shape[1]))
    for task, person in enumerate(respondent):
        rows, pick = x[starts[task] : starts[task + 1]], chosen[task] - starts[task]
        logs = log_softmax(rows @ betas[person])
        centred = rows - np.exp(logs) @ rows
        values[person] += logs[pick]
        scores[person] += centred[pick]
        information[person] += centred.T @ (np.exp(logs)[:, None] * centred)
    return values, scores, information


@pytest.mark.parametrize("scale", [1, 500])
@pytest.mark.parametrize("seed", range(3))
def test_the_pooled_likelihood_matches_longhand_even_where_exp_would_overflow(seed, scale):
    choices, *tasks = ragged_tasks(seed, np.float64)
    rng = np.random.default_rng(seed)
    beta, weights = scale * rng.normal(size=7), rng.uniform(size=37)
    values, scores, information = longhand(*tasks, np.tile(beta, (37, 1)))
    found = derivatives(choices, beta, weights)
    np.testing.assert_allclose(found.log_likelihoods, values, rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(found.scores, scores, atol=1e-10)
    np.testing.assert_allclose(found.information, np.tensordot(weights, information, 1), atol=1e-9)


@pytest.mark.parametrize("scale", [1, 100])
def test_the_samplers_single_precision_likelihood_matches_longhand(scale):
    choices, *tasks = ragged_tasks(0, np.float32)
    betas = scale * np.random.default_rng(0).normal(size=(37, 7))
    values, scores = choices.seated(np.zeros(37)), choices.seated(np.zeros((7, 37)))
    log_likelihoods(choices, choices.seated(betas.T), values, scores, workspace(choices))
    expected = longhand(*tasks, betas)
    np.testing.assert_allclose(values[choices.seats], expected[0], rtol=1e-6, atol=2e-5)
    np.testing.assert_allclose(scores.T[choices.seats], expected[1], atol=2e-5 * scale)


def test_the_null_likelihood_counts_every_option_shown(worked):
    example = worked["estimation"]["null_likelihood_2_16"]
    answers = simulated_answers(
        [3, 3], respondents=20, tasks=example["sets"], alternatives=example["set_size"]
    )
    null = prepare(answers, cw.Coding.of(answers.study)).null_log_likelihoods
    np.testing.assert_allclose(null, example["log_likelihood"], atol=1e-5)

    answers = cw.simulate_answers(random_design(PHONES), cw.simulate_respondents(PHONES, respondents=20))
    null = prepare(answers, cw.Coding.of(PHONES)).null_log_likelihoods
    without_none = 1 - null.sum() / (answers.n_tasks * np.log(1 / 3))
    assert without_none == pytest.approx(
        worked["estimation"]["derived_null_with_none"]["r2_if_none_is_not_counted"], abs=1e-5
    )
