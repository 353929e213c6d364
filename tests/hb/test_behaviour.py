"""What a hierarchical Bayes fit promises, whatever the data."""

import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from studies import PHONES, phone_answers
from threadpoolctl import threadpool_info

import conjoint_widgets as cw
from conjoint_widgets.algorithms import hmc, threads
from conjoint_widgets.fit import hb
from conjoint_widgets.fit.hb_chain import Chain

short_runs = pytest.mark.filterwarnings("ignore:This fit has not converged")


@pytest.fixture(scope="module")
def answers():
    return phone_answers(respondents=120)


@pytest.fixture(scope="module")
def fit(answers):
    return cw.fit_hb(answers)


def assert_same_posterior(one, other):
    """Population figures differ by no more than their Monte Carlo errors allow."""
    keys = ["attribute", "level", "quantity"]
    a, b = (fit.diagnostics().set_index(keys).sort_index() for fit in (one, other))
    errors = (a["high"] - a["low"]) / 3.92 * np.sqrt(1 / a["ess"] + 1 / b["ess"])
    assert ((a["estimate"] - b["estimate"]).abs() / errors).max() < 4


def test_the_order_of_levels_changes_nothing(answers, fit):
    backwards = PHONES.replace(attributes={one.name: one.levels[::-1] for one in PHONES.attributes})
    levels = np.where(answers.levels < 0, -1, np.array(PHONES.level_counts) - 1 - answers.levels)
    other = cw.fit_hb(replace(answers, study=backwards, levels=levels))
    assert_same_posterior(fit, other)
    assert np.sqrt(((fit.part_worths - other.part_worths) ** 2).mean().mean()) < 0.04


@short_runs
@pytest.mark.parametrize("prior", ["learned", "paper"])
def test_the_units_of_a_slope_change_nothing(answers, prior):
    levels = {"Brand": PHONES["Brand"].levels, "Colour": PHONES["Colour"].levels}
    in_cents = PHONES.replace(attributes={**levels, "Price": {str(p): 100 * p for p in (100, 105, 110, 115)}})
    fits = [
        cw.fit_hb(replace(answers, study=study), linear=["Price"], prior=prior)
        for study in (PHONES, in_cents)
    ]
    assert_same_posterior(*fits)


def test_the_two_samplers_agree_under_the_learned_prior():
    answers = phone_answers(respondents=40, spread=1.0)
    assert_same_posterior(cw.fit_hb(answers, draws=4000), cw.fit_hb(answers, method="metropolis"))


def test_one_seed_gives_one_result_on_any_number_of_cores(answers, fit, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 1)
    np.testing.assert_array_equal(cw.fit_hb(answers).utilities.draws, fit.utilities.draws)
    assert not np.array_equal(cw.fit_hb(answers, seed=1).part_worths, fit.part_worths)


def test_threads_that_share_a_chain_do_not_change_its_draws(answers, monkeypatch):
    monkeypatch.setattr(hmc, "_SHARD_WORK", 1000)
    draws = []
    for cores in (1, 3):
        monkeypatch.setattr(hb, "cores", lambda cores=cores: cores)
        *_, last = cw.hb_job(answers, chains=1, draws=10)
        draws.append(last.result().utilities.draws)
    np.testing.assert_array_equal(*draws)
    assert np.ptp(draws[0], axis=0).min() > 0


def test_blas_is_serial_in_a_thread_that_follows_another():
    def blas_threads():
        with threads.serial_blas():
            return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    before = threadpool_info()
    with ThreadPoolExecutor(1) as other:
        assert blas_threads() == other.submit(blas_threads).result() == {1}
    assert threadpool_info()[: len(before)] == before


def test_looking_at_a_running_job_does_not_change_its_result(answers, fit):
    results = [record.result() for record in cw.hb_job(answers)]
    assert [result.converged for result in results[:2]] == [False, False]
    pd.testing.assert_frame_equal(results[-1].part_worths, fit.part_worths)


def test_an_interrupt_keeps_the_draws_so_far(answers, monkeypatch):
    advance = Chain.advance

    def interrupted(chain, most):
        advance(chain, most)
        if chain.draws == 100 and not sent:
            sent.append(signal.raise_signal(signal.SIGINT))

    sent = []
    monkeypatch.setattr(threads, "cores", lambda: 1)
    monkeypatch.setattr(Chain, "advance", interrupted)
    with pytest.warns(cw.ConjointWarning, match="not converged"):
        fit = cw.fit_hb(answers)
    assert (fit.interrupted, fit.converged, fit.iterations) == (True, False, 100)
    assert np.isfinite(cw.importance(fit)["high"]).all()


def test_a_fit_that_has_not_converged_says_so_with_all_its_numbers(answers):
    with pytest.warns(cw.ConjointWarning, match="not converged"):
        fit = cw.fit_hb(answers, max_draws=20)
    market = cw.Market(fit, {"Ours": {"Brand": "A", "Colour": "Red", "Price": 100}})
    summaries = (
        cw.importance,
        cw.level_performance,
        cw.zero_centred_diffs,
        cw.heterogeneity,
        cw.willingness_to_pay,
    )
    tables = [fit.part_worths, fit.trace(), fit.covariance, fit.predict(answers), market.shares()]
    for table in tables + [summary(fit) for summary in summaries]:
        assert "not converged" in repr(table.head())
        assert "not converged" in table._repr_html_()


def test_fit_measures_and_predictions_average_over_draws(answers, fit):
    x = fit.utilities.coding.encode(answers.levels, answers.is_none).reshape(120, 12, 4, -1)
    chances = softmax(np.einsum("ntjk,dnk->dntj", x, fit.utilities.draws), axis=-1).reshape(-1, 120 * 48)
    logs = np.log(chances[:, answers.chosen]).reshape(-1, 120, 12)
    np.testing.assert_allclose(fit.predict(answers)["probability"], chances.mean(axis=0), atol=1e-9)
    np.testing.assert_allclose(fit.rlh, np.exp(logs.mean(axis=2)).mean(axis=0), atol=0.01)
    assert fit.percent_certainty == pytest.approx(1 - logs.mean() / np.log(1 / 4), abs=0.003)


def test_strangers_are_predicted_from_the_whole_population(answers, fit):
    strangers = replace(answers, respondents=replace(answers.respondents, ids=answers.respondents.ids + 1000))
    x = fit.utilities.coding.encode(answers.levels[:4], answers.is_none[:4])
    expected = softmax(fit.utilities.draws @ x.T, axis=-1).mean(axis=(0, 1))
    np.testing.assert_allclose(fit.predict(strangers)["probability"][:4], expected, atol=0.01)


def test_the_trace_has_every_centred_level_of_every_draw(fit):
    trace = fit.trace()
    assert list(trace.columns) == ["chain", "draw", "attribute", "level", "mean", "sd"]
    assert len(trace) == 2 * fit.iterations * 11
    sums = trace[trace["attribute"] != "None"].groupby(["chain", "draw", "attribute"])["mean"].sum()
    np.testing.assert_allclose(sums, 0, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "fixd"}, 'Did you mean "fixed"'),
        ({"method": "nuts"}, '"hmc"'),
        ({"linear": ["Brand"]}, "amounts"),
    ],
)
def test_faulty_options_are_refused(answers, options, message):
    with pytest.raises(cw.ConjointError, match=message):
        cw.fit_hb(answers, **options)
