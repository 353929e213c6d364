"""The logit against a plain longhand version, and its behaviour on awkward data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2
from studies import PHONE_WORTHS, PHONES, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.algorithms import executors, threads


@pytest.fixture(scope="module")
def answers():
    plain, rng = phone_answers(respondents=150), np.random.default_rng(1)
    traits = pd.DataFrame(
        {"region": rng.choice(["East", "North", "West"], 150), "income": rng.normal(5e4, 1e4, 150)}
    )
    return with_people(plain, traits=traits)


def with_people(answers, **changes):
    return replace(answers, respondents=replace(answers.respondents, **changes))


def by_term(table):
    return table.set_index(["attribute", "level"])


def columns_of(answers):
    frame = answers.to_frame()
    dummies = {
        (a, level): frame[a].eq(level).fillna(False).astype(int)
        for a in ("Brand", "Colour")
        for level in PHONES[a].levels[1:]
    }
    price = frame["Price"].astype(float).fillna(0)
    return frame, {**dummies, ("Price", "slope"): price, ("None", "None"): frame["none"]}


def longhand(answers, columns, offset=0.0):
    """Estimates, classical and robust errors and the log-likelihood, for tasks of four."""
    x = (
        np.column_stack(list(columns.values()))
        .astype(float)
        .reshape(answers.n_respondents, -1, 4, len(columns))
    )
    y = answers.row_keys()["chosen"].to_numpy().reshape(x.shape[:3])
    weights, beta = answers.respondents.weights / answers.respondents.weights.mean(), np.zeros(len(columns))
    for _ in range(12):
        p = np.exp(x @ beta + offset)
        p /= p.sum(axis=2, keepdims=True)
        centred = x - (p[..., None] * x).sum(axis=2, keepdims=True)
        scores = weights[:, None] * (y[..., None] * centred).sum(axis=(1, 2))
        inverse = np.linalg.inv(np.einsum("n,ntj,ntja,ntjb->ab", weights, p, centred, centred, optimize=True))
        beta += inverse @ scores.sum(axis=0)
    robust = inverse @ scores.T @ scores @ inverse * len(x) / (len(x) - 1)
    found = np.column_stack([beta, np.sqrt(np.diag(inverse)), np.sqrt(np.diag(robust))])
    return found, weights @ (y * np.log(p)).sum(axis=(1, 2))


def assert_matches(fit, answers, columns, offset=0.0):
    expected, value = longhand(answers, columns, offset)
    found = by_term(fit.table()).loc[list(columns), ["estimate", "se", "se_robust"]]
    np.testing.assert_allclose(found, expected, rtol=1e-4)
    assert fit.log_likelihood == pytest.approx(value, abs=1e-6)
    assert fit.n_parameters == len(columns)


def without_choices_of(answers, attribute, level):
    return answers.select_tasks(answers.levels[answers.chosen, attribute] != level)


def test_weights(answers):
    weighted = with_people(answers, weights=np.random.default_rng(0).uniform(100, 900, 150))
    assert_matches(cw.fit_mnl(weighted, linear=["Price"], coding="dummy"), weighted, columns_of(answers)[1])


def test_a_weight_of_zero_is_the_same_as_absence(answers):
    keep = np.arange(150) % 3 > 0
    zeroed, absent = with_people(answers, weights=keep * 1.0), answers.select_respondents(keep)
    pd.testing.assert_frame_equal(cw.fit_mnl(zeroed).table(), cw.fit_mnl(absent).table())


def test_interactions_between_attributes_and_with_traits(answers):
    frame, columns = columns_of(answers)
    price = columns["Price", "slope"]
    for brand in "BC":
        columns["Brand × Price", f"{brand} × slope"] = columns["Brand", brand] * price
    for region in ("North", "West"):
        columns["None × region", f"None × {region}"] = frame["none"] * frame["region"].eq(region).astype(int)
    for colour in ("Blue", "Red"):
        columns["Colour × income", f"{colour} × slope"] = columns["Colour", colour] * frame["income"]
    columns["None × income", "None × slope"] = frame["none"] * frame["income"]
    traits = [("None", "region"), ("colour", "income"), ("None", "income")]
    fit = cw.fit_mnl(
        answers, linear=["Price"], interactions=[("Brand", "Price")], traits=traits, coding="dummy"
    )
    assert_matches(fit, answers, columns)


@pytest.mark.parametrize("trait", ["region", "income"])
def test_trait_interactions_feed_predictions_and_simulators(answers, trait):
    fit = cw.fit_mnl(answers, linear=["Price"], traits=[("Price", trait)])
    own = cw.prediction_scores(fit.predict(answers))["log_likelihood"][0]
    assert own == pytest.approx(fit.log_likelihood)
    strangers = with_people(answers, ids=answers.respondents.ids + 1000)
    assert cw.prediction_scores(fit.predict(strangers))["log_likelihood"][0] == pytest.approx(own)
    shares = cw.Market(fit, {"Ours": {"Brand": "A", "Colour": "Red", "Price": 107}}).shares()
    assert (shares["low"] < shares["share"]).all() and (shares["share"] < shares["high"]).all()
    assert cw.willingness_to_pay(fit)[["wtp", "low", "high"]].notna().all(axis=None)


def test_a_fixed_parameter(answers):
    _, columns = columns_of(answers)
    offset = 0.7 * columns.pop(("Brand", "B")).to_numpy(dtype=float).reshape(150, -1, 4)
    fit = cw.fit_mnl(answers, linear=["Price"], coding="dummy", fixed={"Brand": {"B": 0.7}})
    assert_matches(fit, answers, columns, offset)
    row = by_term(fit.table()).loc["Brand", "B"]
    assert (row["estimate"], row["status"]) == (pytest.approx(0.7), "fixed") and np.isnan(row["se"])


def test_all_parameters_may_be_fixed(answers):
    fit = cw.fit_mnl(answers, fixed={"Brand": 0, "Colour": 0, "Price": 0, "None": 0})
    assert fit.log_likelihood == pytest.approx(-1800 * np.log(4))


def test_none_is_recovered_with_a_finite_error():
    study = cw.Study({"A": [1, 2, 3], "B": [10, 20, 30], "C": [5, 6, 7], "D": ["no", "yes"]}, none=True)
    people = cw.simulate_respondents(
        study, {"A": [-0.5, 0, 0.5], "D": [-0.3, 0.3], "None": -2}, respondents=600
    )
    fit = cw.fit_mnl(cw.simulate_answers(random_design(study, tasks=8), people), linear=["A", "B", "C"])
    row = by_term(fit.table()).loc["None", "None"]
    assert row["low"] < -2 < row["high"] and row["se_robust"] < 0.15


def test_units_change_no_t_ratio(answers):
    levels = {"Brand": PHONES["Brand"].levels, "Colour": PHONES["Colour"].levels}
    dearer = PHONES.replace(attributes={**levels, "Price": [100_000, 105_000, 110_000, 115_000]})
    one, other = (cw.fit_mnl(replace(answers, study=s), linear=["Price"]).table() for s in (PHONES, dearer))
    np.testing.assert_allclose(one["t"], other["t"], rtol=1e-7)


@pytest.mark.parametrize(
    ("extra", "remedy"), [("copy", "cannot tell Colour apart from Extra"), ("trait", "as a trait")]
)
def test_a_duplicated_column_or_a_trait_is_named(extra, remedy):
    study = cw.Study([*PHONES.attributes, replace(PHONES["Colour"], name="Extra")])
    forced = cw.simulate_answers(
        random_design(PHONES.replace(none=False)), cw.simulate_respondents(PHONES.replace(none=False))
    )
    column = forced.levels[:, 1] if extra == "copy" else forced.task_respondent[forced.row_task] % 3
    with pytest.warns(cw.ConjointWarning, match=remedy):
        fit = cw.fit_mnl(replace(forced, study=study, levels=np.column_stack([forced.levels, column])))
    table = by_term(fit.table())
    assert table.loc["Extra", "estimate"].isna().all()
    pd.testing.assert_frame_equal(table.loc["Brand"], by_term(cw.fit_mnl(forced).table()).loc["Brand"])


def test_a_level_that_nobody_chose_has_no_estimate_anywhere(answers):
    with pytest.warns(cw.ConjointWarning, match='Perfect separation.*Brand "A"'):
        fit = cw.fit_mnl(without_choices_of(answers, 0, 0), bootstrap=20)
    assert fit.separated and fit.converged
    for coding in ("effects", "dummy"):
        table = by_term(fit.table(coding=coding))
        assert table.index[table["estimate"].isna()].tolist() == [("Brand", "A")]
        assert table.loc[("Brand", "A"), "status"] == "separated"
        assert table["estimate"].abs().max() < 3 and table["se_bootstrap"].max() < 0.3
    assert fit.part_worths.iloc[0].isna().tolist() == [True] + [False] * 10
    assert cw.willingness_to_pay(fit)["wtp"].isna().tolist() == [True, False, False, False]
    product = {"Brand": "B", "Colour": "Red", "Price": 100}
    assert 0.2 < cw.Market(fit, {"Ours": product}).shares()["share"]["Ours"] < 0.9
    with pytest.raises(cw.ConjointError, match="Perfect separation"):
        cw.Market(fit, {"Ours": {**product, "Brand": "A"}}).shares()
    assert np.isfinite(fit.statistics()["value"]).all()


def test_a_level_that_was_chosen_once_is_estimated_but_not_bootstrapped(answers):
    picked = answers.levels[answers.chosen, 0] == 2
    fit = cw.fit_mnl(answers.select_tasks(~picked | (picked.cumsum() == 1)), coding="dummy", bootstrap=50)
    table = by_term(fit.table(errors="bootstrap"))
    assert not fit.separated and table.loc[("Brand", "C"), "estimate"] < -4
    assert table.loc[("Brand", "C"), ["se_bootstrap", "low"]].isna().all()
    assert table.loc[("Brand", "B"), ["se_bootstrap", "low"]].notna().all()
    amounts = cw.willingness_to_pay(fit, base={"Brand": "A"}, errors="bootstrap").set_index("level")
    assert amounts.loc[["B", "C"], "low"].isna().tolist() == [False, True]
    assert "rests on very few respondents" in repr(table)


def test_a_level_that_one_respondent_saw_is_not_bootstrapped(answers):
    shows = np.logical_or.reduceat(answers.levels[:, 0] == 2, answers.task_starts[:-1])
    witness = np.bincount(answers.task_respondent, answers.levels[answers.chosen, 0] == 2).argmax()
    fit = cw.fit_mnl(
        answers.select_tasks(~shows | (answers.task_respondent == witness)), coding="dummy", bootstrap=50
    )
    table = by_term(fit.table()).loc["Brand"]
    assert table.loc["C", "status"] == "" and 5 < fit.n_unsteady < 35
    assert table.loc[["B", "C"], "se_bootstrap"].isna().tolist() == [False, True]


def test_answers_without_error_give_no_estimate():
    people = cw.simulate_respondents(PHONES, {**PHONE_WORTHS, "Colour": [0.23, 0.11, -0.34]}, respondents=50)
    with pytest.warns(cw.ConjointWarning, match="Perfect separation"):
        fit = cw.fit_mnl(cw.simulate_answers(random_design(PHONES), people, noise=1e-9))
    assert fit.table()["estimate"].isna().all() and fit.part_worths.isna().all(axis=None)


def test_separation_within_one_group_of_respondents(answers):
    west = (answers.traits["region"] == "West").to_numpy()[answers.task_respondent]
    some = answers.select_tasks(~west | ~answers.is_none[answers.chosen])
    with pytest.warns(cw.ConjointWarning, match="estimate for None,"):
        fit = cw.fit_mnl(some, traits=[("None", "region")], coding="dummy")
    table = fit.table()
    assert table["level"][table["status"] == "separated"].tolist() == ["None × West"]


def test_one_respondent_gets_classical_errors():
    with pytest.warns(cw.ConjointWarning, match="too few respondents"):
        fit = cw.fit_mnl(phone_answers(respondents=1, tasks=400))
    assert fit.errors == "classical" and fit.table()["low"].notna().all()


def test_the_bootstrap_is_the_same_on_any_number_of_cores_and_can_be_stopped(answers, monkeypatch):
    whole = cw.fit_mnl(answers, bootstrap=120, seed=3)
    monkeypatch.setattr(threads, "cores", lambda: 5)
    monkeypatch.setattr(executors, "cores", lambda: 5)
    records = list(cw.mnl_job(answers, bootstrap=120, seed=3))
    np.testing.assert_array_equal(records[-1].result().resamples, whole.resamples)
    early = next(record for record in records if record.done >= 20)
    assert early.result().interrupted and not whole.interrupted
    np.testing.assert_array_equal(early.result().resamples, whole.resamples[: early.done])
    assert early.figures["resamples"].shape == (early.done, len(whole.table()))


def test_a_resample_is_a_refit_of_whole_respondents(answers):
    drawn = np.random.default_rng([0, 1, 4]).choice(np.arange(150), 150)
    again = cw.fit_mnl(with_people(answers, weights=np.bincount(drawn, minlength=150) * 1.0))
    np.testing.assert_allclose(cw.fit_mnl(answers, bootstrap=20).resamples[4], again.parameters, atol=1e-5)


def test_statistics(answers):
    fit = cw.fit_mnl(answers)
    value, counts = fit.statistics()["value"], np.bincount(answers.chosen % 4)
    assert value["log_likelihood_observed_shares"] == pytest.approx(counts @ np.log(counts / 1800))
    assert value["log_likelihood_start"] == pytest.approx(1800 * np.log(0.25))
    assert value["rho_squared"] == pytest.approx(1 - fit.log_likelihood / (1800 * np.log(0.25)))
    assert value["aic"] == pytest.approx(16 - 2 * fit.log_likelihood)
    assert value["bic"] == pytest.approx(8 * np.log(150) - 2 * fit.log_likelihood)
    assert value["bic_tasks"] == pytest.approx(8 * np.log(1800) - 2 * fit.log_likelihood)
    np.testing.assert_allclose(np.sqrt(np.diag(fit.covariance())), fit.table()["se_robust"])


def test_the_likelihood_ratio_test(answers):
    full, held = (
        cw.fit_mnl(answers, linear=["Price"]),
        cw.fit_mnl(answers, linear=["Price"], fixed={"Price": -0.11}),
    )
    test = cw.likelihood_ratio_test(full, held).iloc[0]
    slope = by_term(full.table()).loc["Price", "slope"]
    assert test["p"] == pytest.approx(chi2.sf(2 * (full.log_likelihood - held.log_likelihood), 1))
    assert test["wald"] == pytest.approx(((slope["estimate"] + 0.11) / slope["se_robust"]) ** 2)
    levels = cw.fit_mnl(answers)
    assert cw.likelihood_ratio_test(full, levels)["df"][0] == 2
    with pytest.raises(cw.ConjointError, match="does not apply"):
        cw.likelihood_ratio_test(held, cw.fit_mnl(answers, log=["Price"]))
    with pytest.raises(cw.ConjointError, match="different answers"):
        cw.compare_models({"one": full, "other": cw.fit_mnl(phone_answers(respondents=150, seed=1))})
    models = {"Slope": full, "Levels": levels}
    assert cw.compare_models(models)["parameters"].tolist() == [6, 8]
    assert cw.compare_estimates(models).loc[("Price", "slope"), ("Slope", "estimate")] == slope["estimate"]


def test_an_attribute_test_is_the_same_in_any_coding_and_equals_dropping_it(answers):
    full = cw.fit_mnl(answers)
    tests = full.attribute_tests()
    pd.testing.assert_frame_equal(tests[:3], cw.fit_mnl(answers, coding="dummy").attribute_tests()[:3])
    dropped = cw.likelihood_ratio_test(full, cw.fit_mnl(answers, fixed={"Colour": 0}))
    assert tests.loc["Colour", ["wald", "df"]].tolist() == pytest.approx([dropped["wald"][0], 2])


def test_a_fit_survives_saving(answers, tmp_path):
    fit = cw.fit_mnl(answers, traits=[("Price", "region")], base={"Price": 110}, bootstrap=20)
    cw.save(fit, tmp_path / "fit.conjoint")
    pd.testing.assert_frame_equal(cw.load(tmp_path / "fit.conjoint").table(), fit.table())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base": {"Brand": "Z"}}, 'Brand has no level "Z"'),
        ({"base": {"Brnd": "A"}}, 'Did you mean "Brand"'),
        ({"base": {"Price": 100}, "linear": ["Price"]}, "no base level"),
        ({"base": "A"}, "Write base as"),
        ({"coding": "dumy"}, 'Did you mean "dummy"'),
        ({"fixed": {"Brand": 1}}, "contradict"),
        ({"fixed": {"Brand": {"A": 1}}, "coding": "dummy"}, "contradict"),
        ({"fixed": {"Brand": {"A": "low"}}}, "must be a number"),
        ({"traits": ["region"]}, "takes pairs"),
        ({"traits": [("Price", "age")]}, 'no trait "age"'),
        ({"bootstrap": True}, "whole number"),
    ],
)
def test_faulty_options(answers, options, message):
    with pytest.raises(cw.ConjointError, match=message):
        cw.fit_mnl(answers, **options)
