"""Latent class segments against the white paper, reference results and simulated truth."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import chi2_contingency
from studies import PHONE_WORTHS, PHONES, appendix_design, appendix_worths, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.algorithms import executors, threads
from conjoint_widgets.algorithms.mixture import Mixture
from conjoint_widgets.core.coding import Coding
from conjoint_widgets.fit.inference import information_criteria
from conjoint_widgets.fit.problem import prepare
from conjoint_widgets.fit.segment_count import choose_count, elbow_ratios

OTHERS = {"Brand": [-1.5, 0, 1.5], "Colour": [-1, 0, 1], "Price": [0.5, 0.2, -0.2, -0.5]}


def two_segments(others=OTHERS, seed=0):
    people = cw.simulate_respondents(PHONES, [others, PHONE_WORTHS], respondents=[70, 130])
    return cw.simulate_answers(random_design(PHONES), people, seed=seed)


@pytest.fixture(scope="module")
def answers():
    return two_segments()


@pytest.fixture(scope="module")
def fit(answers):
    return cw.fit_latent_class(answers, segments=[1, 2, 3], starts=4)


def test_the_worked_examples(worked):
    elbow, bic = worked["segmentation"]["elbow_3_2_1"], worked["segmentation"]["bic_3_12"]
    printed = {int(count): value for count, value in elbow["printed_bic"].items()}
    assert elbow_ratios(printed) == {3: pytest.approx(elbow["ratio"], rel=1e-5)}
    assert choose_count(printed) == (elbow["elbow"], "elbow")
    found = information_criteria(bic["log_likelihood"], bic["parameters"], bic["respondents"])
    assert found["bic"] == pytest.approx(bic["bic"], abs=0.005)


@pytest.mark.parametrize(
    ("bic", "count"),
    [([10, 20, 19, 25], 1), ([10, 10, 10], 1), ([90, 60, 40, 30], 4), ([90, 50, 55, 20], 2), ([5], 1)],
)
def test_the_elbow_rule_always_answers(bic, count):
    assert choose_count(dict(enumerate(bic, start=1)))[0] == count


@pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")
@pytest.mark.parametrize(
    ("seed", "penalty", "segments"), [(0, 1, None), (4, 1, 3), (5, 1, 3), (4, 0, 3), (5, 0, 3)]
)
def test_appendix_a(worked, seed, penalty, segments):
    example, design = worked["appendix_a"], appendix_design(worked)
    limits, worths = (
        example["suggested_tolerances"],
        [appendix_worths(v) for v in example["true_part_worths"]],
    )
    people = cw.simulate_respondents(design.study, worths, respondents=example["segment_sizes"])
    answers = cw.simulate_answers(design, people, noise=example["gumbel_scale"], seed=seed)
    fit = cw.fit_latent_class(answers, segments=segments, penalty=penalty, seed=seed)
    assert (fit.n_segments, fit.n_parameters) == (limits["segments"], 23)
    assert limits["log_likelihood"][0] < fit.log_likelihood < limits["log_likelihood"][1]
    true_segment = np.array([2, 3, 1])  # by size
    found = true_segment[fit.membership()["segment"] - 1]
    assert (found != answers.traits["segment"]).sum() <= limits["misclassified_at_most"]
    worths = fit.part_worths.T
    ranges = (worths.groupby("attribute").max() - worths.groupby("attribute").min()).sum()
    errors = (
        100 * (worths / ranges).T.to_numpy() - np.array(example["true_performance_pct"])[true_segment - 1]
    )
    assert (
        np.abs(errors).max() <= limits["performance_points_" + ("weak_prior" if penalty else "unpenalised")]
    )


@pytest.mark.parametrize("segments", [2, 3, 4, 5])
def test_camera_reaches_the_reference(shared, references, segments):
    expected = references["latent_class"]["camera"]["classes"][str(segments)]
    answers = cw.read_answers(shared / "data" / "camera.csv")
    with warnings.catch_warnings(action="ignore", category=cw.ConjointWarning):
        fit = cw.fit_latent_class(answers, segments=segments, linear=["price"], penalty=0, seed=1)
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=0.2)
    assert fit.criteria()["bic"][segments] == pytest.approx(expected["bic_respondents"], abs=0.4)
    if segments < 5:
        assert fit.sizes()["share"].tolist() == pytest.approx(expected["class_shares"], abs=1e-4)
        slopes = 100 * fit.table().query("attribute == 'price'")["estimate"]
        assert slopes.tolist() == pytest.approx([one["price/100"] for one in expected["estimates"]], abs=1e-3)


def test_one_population_is_one_segment_and_equals_the_logit():
    answers = phone_answers(spread=0)
    fit, logit = cw.fit_latent_class(answers, starts=3, penalty=0), cw.fit_mnl(answers)
    assert (fit.n_segments, len(fit.criteria())) == (1, 6)
    pd.testing.assert_frame_equal(fit.table().drop(columns="segment"), logit.table(), atol=1e-5, rtol=1e-3)


def test_scores_and_information_match_finite_differences(answers):
    problem, rng = prepare(answers, Coding.of(PHONES)), np.random.default_rng(0)
    mixture = Mixture(problem.choices, problem.basis, rng.uniform(0.5, 1.5, 200), 0.0)
    centre, direction = rng.normal(0, 0.4, (2, 27))

    def at(step):
        place = centre + step * direction
        return mixture.at(place[:24].reshape(3, 8), place[24:])

    below, here, above = (at(step).log_likelihood for step in (-1e-4, 0, 1e-4))
    slopes = mixture.slopes(at(0))
    assert mixture.weights @ slopes.scores @ direction == pytest.approx((above - below) / 2e-4, rel=1e-5)
    curvature = direction @ (slopes.complete - slopes.missing) @ direction
    assert curvature == pytest.approx((2 * here - above - below) / 1e-8, rel=1e-4)


def test_membership_and_criteria_longhand(answers, fit):
    x = fit.utilities.coding.encode(answers.levels, answers.is_none)
    utility = x @ fit.utilities.coefficients.T
    logs = (utility[answers.chosen] - logsumexp(utility.reshape(-1, 4, 2), axis=1)).reshape(200, 12, 2)
    joint = logs.sum(axis=1) + np.log(fit.sizes()["share"].to_numpy())
    posterior = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    np.testing.assert_allclose(fit.membership()[[1, 2]], posterior, atol=1e-6)
    row = fit.criteria().loc[2]
    assert row["chosen"] and row["starts_at_best"] == 4
    assert row["log_likelihood"] == pytest.approx(logsumexp(joint, axis=1).sum())
    assert row["icl"] == pytest.approx(17 * np.log(200) - 2 * (posterior * joint).sum())
    assert row["caic"] == pytest.approx(17 * (np.log(200) + 1) - 2 * fit.log_likelihood)
    assert row["entropy"] == pytest.approx(1 + (posterior * np.log2(posterior)).sum() / 200)


def test_standard_errors_match_the_spread_over_samples():
    tables = [
        cw.fit_latent_class(two_segments(seed=seed), segments=2, starts=2).table() for seed in range(40)
    ]
    ratio = np.std([t["estimate"] for t in tables], axis=0) / np.mean(
        [t["se_robust"] for t in tables], axis=0
    )
    assert ratio.mean() == pytest.approx(1, abs=0.1)


def test_sizes_are_as_uncertain_as_a_proportion(fit):
    sizes = fit.sizes()
    assert sizes["share"].tolist() == pytest.approx([0.65, 0.35], abs=0.02)
    assert sizes["se"][1] == pytest.approx(np.sqrt(0.65 * 0.35 / 200), rel=0.1)
    assert sizes["high"][1] - sizes["low"][1] == pytest.approx(3.92 * sizes["se"][1], rel=0.1)


def test_weights_count_as_copies(answers):
    weights = np.where(answers.traits["segment"] == 1, 3.0, 1.0)
    weighted = replace(answers, respondents=replace(answers.respondents, weights=weights))
    assert cw.fit_latent_class(weighted, segments=2).sizes()["share"][1] == pytest.approx(210 / 340, abs=0.02)


@pytest.mark.parametrize(("penalty", "status"), [(1, "prior"), (0, "separated")])
def test_a_segment_that_never_picks_none_is_flagged(penalty, status):
    answers = two_segments({"Brand": [-3, 0, 3], "Colour": [-2, 0, 2], "None": -40})
    with pytest.warns(
        cw.ConjointWarning, match="separation in segment 2: nothing limits the effect of None,"
    ):
        fit = cw.fit_latent_class(answers, segments=2, penalty=penalty)
    row = fit.table().query("status != ''").set_index(["segment", "attribute"])
    assert row["status"].to_dict() == {(2, "None"): status}
    assert row["estimate"].item() == pytest.approx(fit.part_worths.loc[2, ("None", "None")])
    assert row["se"].notna().all() == bool(penalty)
    assert fit.table().query("status == ''")["se_robust"].lt(1).all()


def test_one_seed_gives_one_result_and_a_stopped_search_says_so(answers, fit, monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 1)
    monkeypatch.setattr(executors, "cores", lambda: 1)
    job = cw.latent_class_job(answers, segments=[1, 2, 3], starts=4)
    early = next(record for record in job if record.figures["segments"] == 2).result()
    assert early.interrupted and "stopped early" in repr(early)
    *_, last = job
    np.testing.assert_array_equal(last.result().utilities.draws, fit.utilities.draws)
    assert len(last.figures["traces"]) == 4


def test_segments_feed_the_simulator_and_summaries(fit, tmp_path):
    products = {"Ours": {"Brand": "A", "Colour": "Red", "Price": 100}}
    each = [cw.Market(fit.segment(number), products).shares()["share"]["Ours"] for number in (1, 2)]
    assert cw.Market(fit, products).shares()["share"]["Ours"] == pytest.approx(fit.sizes()["share"] @ each)
    importance = cw.segment_importance(fit).set_index(["segment", "attribute"])["importance"]
    assert importance[2, "Brand"] == pytest.approx(0.5, abs=0.05)
    assert importance[1, "Price"] == pytest.approx(2 / 3.6, abs=0.05)
    cw.save(fit, tmp_path / "fit.conjoint")
    pd.testing.assert_frame_equal(cw.load(tmp_path / "fit.conjoint").table(), fit.table())


def test_profiles_match_a_crosstab_and_name_nobody(fit):
    rng, segment = np.random.default_rng(0), fit.membership()["segment"].to_numpy()
    traits = pd.DataFrame(
        {
            "region": rng.choice(["East", "North", "West"], 200),
            "age": rng.normal(30 + 10 * segment, 5),
            "town": [f"Town {number}" for number in range(200)],
        }
    )
    people = replace(fit.utilities.respondents, traits=traits)
    profiles = cw.segment_profiles(
        replace(fit.utilities, respondents=people, membership=np.eye(2)[segment - 1])
    )
    counts = pd.crosstab(traits["region"], segment)
    np.testing.assert_allclose(profiles.loc["region", [1, 2]], counts / counts.sum())
    assert profiles.loc[("region", "East"), "p"] == pytest.approx(chi2_contingency(counts).pvalue)
    assert profiles.loc[("age", "mean"), 2] == pytest.approx(traits["age"][segment == 2].mean())
    assert "Town" not in repr(profiles)


@pytest.mark.parametrize(
    "options",
    [{"segments": 0}, {"segments": "3"}, {"segments": []}, {"segments": 999}, {"starts": 0}, {"penalty": -1}],
)
def test_faulty_options(answers, options):
    with pytest.raises(cw.ConjointError, match=next(iter(options))):
        cw.fit_latent_class(answers, **options)
