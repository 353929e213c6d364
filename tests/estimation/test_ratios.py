"""Willingness to pay, rates of substitution and outliers."""

from dataclasses import replace

import numpy as np
import pytest
from studies import PHONE_WORTHS, PHONES, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.core.coding import Coding
from conjoint_widgets.core.respondents import Respondents
from conjoint_widgets.core.utilities import known_utilities


def people_with(slopes, weights=None):
    coding = Coding.of(
        cw.Study({"Feature": ["no", "yes"], "Price": [1, 2, 3]}, price="Price"), linear=["Price"]
    )
    people = Respondents.plain(range(len(slopes)))
    people = replace(people, weights=np.array(weights or people.weights, dtype=float))
    return known_utilities(coding, np.array([[-0.5, slope] for slope in slopes]), people)


def test_the_phone_example_of_the_slides(worked):
    example = worked["slides"]["phone"]
    beta = example["estimates"]
    brands, speeds = ["Huawei", "Samsung", "Apple"], ["3G", "4G", "5G"]
    study = cw.Study(
        {
            "Cost": [100, 900],
            "Memory": [64, 256],
            "Speed": dict(zip(speeds, [3, 4, 5], strict=True)),
            "Brand": brands,
        },
        price="Cost",
    )
    centred = [np.array([beta[name] for name in names]) for names in (speeds, brands)]
    row = np.concatenate([[beta["cost"], beta["memory_gb"]], *((x - x.mean())[:-1] for x in centred)])
    phones = known_utilities(Coding.of(study, linear=["Cost", "Memory"]), row[None], Respondents.plain([1]))

    def rate(change, against):
        return cw.substitution_rate(phones, change, against)["rate"][0]

    assert rate("Memory", "Cost") == pytest.approx(example["memory_over_cost"])
    assert rate(("Brand", "Samsung", "Apple"), ("Speed", "3G", "5G")) == pytest.approx(1)
    assert rate(("Brand", "Huawei", "Apple"), "Cost") == pytest.approx(example["huawei_to_apple_over_cost"])
    wtp = cw.willingness_to_pay(phones).set_index("level")["wtp"]
    assert wtp["per unit"] == pytest.approx(example["wtp_per_gb"])
    assert wtp["Apple"] == pytest.approx(example["wtp_huawei_to_apple"])
    accept = cw.willingness_to_pay(phones, base={"Brand": "Apple"}).set_index("level")["wtp"]
    assert accept["Huawei"] == pytest.approx(-350)


@pytest.mark.parametrize("errors", ["robust", "classical"])
def test_the_delta_method_longhand(errors):
    fit = cw.fit_mnl(phone_answers(), linear=["Price"], base={"Brand": "C"})
    keys = [("Brand", "A"), ("Price", "slope")]
    gain, slope = fit.table().set_index(["attribute", "level"]).loc[keys, "estimate"]
    gradient = np.array([-1 / slope, gain / slope**2])
    error = np.sqrt(gradient @ fit.covariance(errors).loc[keys, keys].to_numpy() @ gradient)
    row = cw.willingness_to_pay(fit, errors=errors, confidence=0.9).iloc[0]
    expected = [-gain / slope, error, -gain / slope + 1.6448536 * error]
    assert row[["wtp", "se", "high"]].tolist() == pytest.approx(expected)


def test_bootstrap_intervals_are_the_middle_of_the_resampled_ratios():
    fit = cw.fit_mnl(phone_answers(), linear=["Price"], base={"Brand": "C"}, bootstrap=199)
    contrasts = fit.contrasts()
    gain, slope = (
        fit.resamples @ contrasts.rows[contrasts.keys.index(key)]
        for key in [("Brand", "A"), ("Price", "slope")]
    )
    row = cw.willingness_to_pay(fit, errors="bootstrap").iloc[0]
    assert [row["low"], row["high"]] == pytest.approx(np.sort(-gain / slope)[[4, 194]])


def test_price_levels_give_the_slope_of_a_line_through_them():
    table = cw.willingness_to_pay(cw.simulate_respondents(PHONES, PHONE_WORTHS, respondents=1))
    assert table["wtp"][0] == pytest.approx(
        -1.1 / np.polyfit([100, 105, 110, 115], PHONE_WORTHS["Price"], 1)[0]
    )
    assert "straight line" in repr(table)


def test_individual_ratios_give_a_median_and_a_count_of_wrong_signs():
    row = cw.willingness_to_pay(people_with([-0.02, -0.0001, 0.01])).iloc[0]
    assert (row["wtp"], row["wrong_sign"]) == (pytest.approx(50), 1)
    assert cw.willingness_to_pay(people_with([-1, -0.5, -0.25, -0.1]))["wtp"][0] == pytest.approx(3)
    assert cw.willingness_to_pay(people_with([-1, -0.5, -0.25], [5, 1, 1]))["wtp"][0] == pytest.approx(1)


def test_a_price_that_attracts_gives_no_amounts():
    with pytest.warns(cw.ConjointWarning, match="does not put most respondents off"):
        assert cw.willingness_to_pay(people_with([0.3]))["wtp"].isna().all()


def test_an_unclear_price_effect_gives_no_interval():
    people = cw.simulate_respondents(PHONES, {**PHONE_WORTHS, "Price": [0.03, 0, 0, -0.03]}, respondents=60)
    fit = cw.fit_mnl(cw.simulate_answers(random_design(PHONES), people), linear=["Price"])
    with pytest.warns(cw.ConjointWarning):
        assert cw.willingness_to_pay(fit)[["low", "high"]].isna().all(axis=None)


def test_without_a_price():
    study = PHONES.replace(price=None)
    people = cw.simulate_respondents(study, PHONE_WORTHS, respondents=1)
    with pytest.raises(cw.ConjointError, match="needs a price"):
        cw.willingness_to_pay(people)
    assert len(cw.willingness_to_pay(people, price="Price")) == 4


def test_someone_who_chooses_backwards_is_the_first_outlier():
    design = random_design(PHONES)
    people = cw.simulate_respondents(PHONES, PHONE_WORTHS, respondents=100)
    people.coefficients[41] *= -2
    answers = cw.simulate_answers(design, people, noise=0.6)
    fit = cw.fit_mnl(answers)
    found = cw.outliers(fit)
    chosen = fit.predict(answers).query("chosen == 1")
    assert len(found.respondents) == 100 and found.respondents.index[0] == 42
    assert found.respondents["average_probability"][42] == pytest.approx(
        chosen.query("respondent == 42")["probability"].mean()
    )
    assert found.choices["probability"].tolist() == sorted(chosen["probability"])[:20]
