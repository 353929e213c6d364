"""Each kind of model recovers a simulated truth through design, answers, fit and shares."""

import numpy as np
import pytest
from structures import CASES, COFFEE, CROSSED, DUAL, EVERYTHING

import conjoint_widgets as cw

pytestmark = pytest.mark.filterwarnings("ignore:.*converge")
SHORT = {"draws": 150, "max_draws": 150}

# The products' utilities, added up by hand from the part-worths as they are typed.
UTILITIES = {
    "travel": [0.4 - 0.4 + 0, -0.5 + 0.6 + 0.6],
    "coffee": [0.5 - 0.6 - 0.4 * (2.5 - 4.6), 0 + 0.6 - 0.4 * (7 - 4.6), -0.3],
    "switching": [-0.6 + 0 + 0.4 + 0.8, 0.6 - 0.3 - 1.2],
    "dual": [-0.6 + 0 + 0.4, 0.6 - 0.3 - 1.2, 0.5],
    "log": [-0.6 - 2 * np.log(30), 0.3 - 2 * np.log(60)],
    "bent": [-0.6 - 0.1, 0.3 - 2],
    "crossed": [-0.6 + 0.4, 0.6 - 0.3 - 1.2 + 0.9],
    "partial": [1, 2.1 - 1],
    "everything": [
        0.5 + 0.3 - 1.2 * np.log(6) + 0.25,
        -0.8 - 0.05 * (10 - 35 / 3) + 0.3 - 1.2 * np.log(2.5) - 0.25,
        0.3 - 0.05 * (5 - 35 / 3) + 0.3 - 1.2 * np.log(6) - 0.25,
        -1.2 * np.log([1, 2, 3, 4, 6, 9]).mean(),
    ],
}


def true_shares(name):
    odds = np.exp(UTILITIES[name])
    return odds / odds.sum()


@pytest.mark.parametrize("name", CASES)
def test_simulated_people_have_the_typed_utilities(name):
    case = CASES[name]
    assert cw.Market(case.people, case.products).shares()["share"].tolist() == pytest.approx(
        true_shares(name)
    )


@pytest.mark.parametrize("name", CASES)
def test_a_logit_recovers_the_truth_from_a_file(name, tmp_path):
    case = CASES[name]
    case.answers.to_frame().to_csv(tmp_path / "answers.csv", index=False)
    fit = cw.fit_mnl(cw.read_answers(tmp_path / "answers.csv", study=case.study), **case.terms)
    assert fit.log_likelihood == pytest.approx(case.fit.log_likelihood)
    errors = fit.utilities.draws[:, 0].std(axis=0)
    assert np.abs((fit.utilities.coefficients[0] - case.people.coefficients[0]) / errors).max() < 3.5
    shares = cw.Market(fit, case.products, confidence=0.999).shares()
    assert ((shares["low"] < true_shares(name)) & (true_shares(name) < shares["high"])).all()
    assert shares["share"].tolist() == pytest.approx(true_shares(name), abs=0.04)


@pytest.mark.parametrize("name", CASES)
def test_hierarchical_bayes_recovers_the_shares_of_people_who_differ(name):
    case = CASES[name]
    people = cw.simulate_respondents(case.study, case.truth, respondents=400, spread=0.5, **case.terms)
    answers = cw.simulate_answers(case.design, people, seed=2)
    fit = cw.fit_hb(answers, **SHORT, **case.terms)
    truth = cw.Market(people, case.products).shares()["share"]
    shares = cw.Market(fit, case.products, confidence=0.999).shares()
    assert ((shares["low"] < truth) & (truth < shares["high"])).all()
    assert cw.importance(fit)["importance"].sum() == pytest.approx(1)


def test_segments_are_found_with_every_feature_at_once():
    case = EVERYTHING
    truths = [case.truth, case.truth | {"Mode": [-1.5, 1.5, 0], "Status quo": [0, -0.5]}]
    people = cw.simulate_respondents(case.study, truths, respondents=[400, 200], **case.terms)
    fit = cw.fit_latent_class(cw.simulate_answers(case.design, people), segments=2, **case.terms)
    assert sorted(fit.utilities.weights) == pytest.approx([1 / 3, 2 / 3], abs=0.03)
    shares, truth = (cw.Market(one, case.products).shares()["share"].tolist() for one in (fit, people))
    assert shares == pytest.approx(truth, abs=0.03)


def test_interaction_effects_are_the_double_centred_table():
    typed = np.zeros((3, 3))
    typed[2, 2] = 0.9
    centred = (typed - typed.mean(axis=0) - typed.mean(axis=1)[:, None] + typed.mean()).ravel()
    assert cw.interaction_effects(CROSSED.people)["effect"].tolist() == pytest.approx(centred)
    table = cw.interaction_effects(CROSSED.fit, confidence=0.999)
    assert table.iloc[-1, :3].tolist() == ["Speed × Contract", "500", "2 years"]
    assert ((table["low"] < centred) & (centred < table["high"])).all()
    assert cw.interaction_effects(DUAL.fit).empty


def test_each_size_can_have_its_own_slope_on_the_real_price():
    truth = {"Size": [0, 1], ("Size", "Price"): [-0.6, -0.2]}
    people = cw.simulate_respondents(COFFEE.study, truth, respondents=1000)
    fit = cw.fit_mnl(cw.simulate_answers(COFFEE.design, people), interactions=[("Size", "Price")])
    for source, margin in ((people, 1e-6), (fit, 0.06)):
        for name, slope in (("Ours", -0.6), ("Rival", -0.2)):
            curve = cw.Market(source, COFFEE.products).demand_curve(name)["share"]
            assert np.polyfit(curve.index, np.log(curve / (1 - curve)), 1)[0] == pytest.approx(
                slope, abs=margin
            )


@pytest.mark.parametrize("estimator", ["fit_mnl", "fit_latent_class", "fit_hb"])
def test_weights_restore_the_population_under_dual_response(estimator):
    keen = DUAL.truth | {"Speed": [-1.5, 0, 1.5], "Price": [0.3, 0.1, -0.1, -0.3], "None": -0.5}
    sample, population = (
        cw.simulate_respondents(DUAL.study, [DUAL.truth, keen], respondents=sizes)
        for sizes in ([400, 100], [100, 400])
    )
    frame = cw.simulate_answers(DUAL.design, sample).to_frame()
    frame["w"] = np.where(frame["segment"] == 1, 0.25, 4.0)
    answers = cw.read_answers(frame, weight="w")
    options = {"fit_latent_class": {"segments": 2}, "fit_hb": SHORT}
    fit = getattr(cw, estimator)(answers, **options.get(estimator, {}))
    assert answers.study.none == "dual" and answers.n_tasks == 500 * 12

    def figures(source):
        shares = cw.Market(source, DUAL.products).shares()["share"].to_numpy()
        speed = cw.importance(source).set_index("attribute").loc["Speed", "importance"]
        return np.append(shares, speed)

    assert np.abs(figures(sample) - figures(population)).max() > 0.25
    assert figures(fit) == pytest.approx(figures(population), abs=0.1)
