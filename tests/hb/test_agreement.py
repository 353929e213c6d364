"""Hierarchical Bayes against bayesm, the white paper's Appendix B, and simulated truth."""

import numpy as np
import pandas as pd
import pytest
from studies import PHONE_WORTHS, PHONES, appendix_design, appendix_worths, random_design, simulated_answers

import conjoint_widgets as cw


@pytest.mark.parametrize("options", [{"method": "hmc"}, {"method": "metropolis", "draws": 30_000}])
@pytest.mark.filterwarnings("ignore:This fit has not converged")
def test_both_methods_agree_with_bayesm_on_camera(shared, options):
    fit = cw.fit_hb(cw.read_answers(shared / "data" / "camera.csv"), prior="fixed", seed=1, **options)
    text = {"dtype": {"level": str}, "keep_default_na": False}
    theirs = pd.read_csv(shared / "data" / "camera_hb_population.csv", **text)
    both = fit.diagnostics().merge(theirs, on=["quantity", "attribute", "level"])
    assert len(both) == len(theirs)
    assert ((both["estimate"] - both["posterior_mean"]).abs() / both["posterior_sd"]).max() < 0.4

    ours = fit.part_worths
    theirs = pd.read_csv(shared / "data" / "camera_hb_individual.csv", index_col="respondent")
    theirs = theirs.loc[ours.index.astype(int), [f"{a}={b}".removeprefix("None=") for a, b in ours.columns]]
    deviations = [(table - table.mean()).to_numpy().ravel() for table in (ours, theirs)]
    assert np.corrcoef(deviations)[0, 1] > 0.995


def appendix_b(worked, seed):
    example, design = worked["appendix_b"], appendix_design(worked)
    worths = appendix_worths(example["true_part_worths"])
    people = cw.simulate_respondents(design.study, worths, respondents=example["respondents"])
    return cw.simulate_answers(design, people, noise=example["gumbel_scale"], seed=seed)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.filterwarnings("ignore:This fit has not converged")
def test_the_papers_sampler_reproduces_appendix_b(worked, seed):
    example = worked["appendix_b"]
    allowed = example["suggested_tolerances"]
    fit = cw.fit_hb(appendix_b(worked, seed), method="metropolis", prior="paper", draws=2000, seed=seed)
    walk = fit.random_walk
    assert (
        fit.likelihood_ratio_index.shape[1]
        == sum(example["iterations"].values()) - example["iterations"]["thin"]
    )
    for name, values in {
        "f": walk.f,
        "acceptance": walk.acceptance,
        "mean_r2": fit.percent_certainty,
    }.items():
        assert np.all((allowed[name][0] <= values) & (values <= allowed[name][1])), name
    assert (np.abs(walk.geweke) <= 2.6).sum(axis=1).min() >= allowed["geweke_within_at_least"]
    assert walk.moving_average_sd.max() < allowed["moving_average_sd_below"]
    performance = 100 * cw.level_performance(fit, from_means=True)["performance"]
    assert (performance - example["true_performance_pct"]).abs().max() < allowed["performance_points"]


def test_the_default_prior_converges_to_the_true_scale_of_appendix_b(worked):
    truth = np.array(worked["appendix_b"]["true_part_worths"])
    fits = [cw.fit_hb(appendix_b(worked, seed), seed=seed) for seed in range(5)]
    assert all(fit.converged for fit in fits)
    scales = [fit.part_worths.mean() @ truth / (truth @ truth) for fit in fits]
    assert np.mean(scales) == pytest.approx(worked["appendix_b"]["logit_scale_factor"], rel=0.2)


@pytest.mark.parametrize("name", ["camera", "electricity", "yogurt"])
@pytest.mark.filterwarnings("ignore:The answers cannot tell")
def test_default_fits_converge_on_real_studies(shared, name):
    fit = cw.fit_hb(cw.read_answers(shared / "data" / f"{name}.csv"))
    assert fit.converged
    assert np.nanmax(fit.r_hat) <= 1.01
    assert np.nanmin(fit.ess) >= 400


def test_a_short_study_converges():
    answers = simulated_answers([5, 4, 4, 3, 3, 3, 2], respondents=400, tasks=6, alternatives=4)
    fit = cw.fit_hb(answers)
    assert fit.utilities.coding.n_parameters == 17
    assert fit.converged


def test_a_level_that_nobody_chose_converges_and_is_named():
    people = cw.simulate_respondents(
        PHONES, {**PHONE_WORTHS, "Brand": {"C": -30}}, respondents=300, spread=0.6
    )
    fit = cw.fit_hb(cw.simulate_answers(random_design(PHONES), people))
    assert fit.converged
    assert 'Nobody chose Brand "C"' in repr(cw.importance(fit))


def test_simulated_people_are_recovered_within_their_intervals():
    people = cw.simulate_respondents(PHONES, PHONE_WORTHS, respondents=600, spread=0.8)
    fit = cw.fit_hb(cw.simulate_answers(random_design(PHONES, tasks=15), people))
    truth = people.part_worths
    table = cw.individual_part_worths(fit, confidence=0.9)
    covered = (table["low"] <= truth.to_numpy().ravel()) & (truth.to_numpy().ravel() <= table["high"])
    assert covered.mean() == pytest.approx(0.9, abs=0.03)
    np.testing.assert_allclose(fit.part_worths.mean(), truth.mean(), atol=0.12)
    np.testing.assert_allclose(fit.covariance, truth.cov(), atol=0.25)
    np.testing.assert_allclose(
        cw.importance(fit)["importance"], cw.importance(people)["importance"], atol=0.025
    )
