"""The white paper's worked examples, and faults that users of other simulators have met."""

import numpy as np
import pandas as pd
import pytest
from markets import PRODUCTS, known, phone_people, softmax
from pytest import approx

import conjoint_widgets as cw


def market_of(utilities, names):
    """A market whose products have these utilities (respondent, product)."""
    table = pd.DataFrame(utilities, columns=pd.MultiIndex.from_product([["Option"], names]))
    return cw.Market(table, {name: {"Option": name} for name in names})


def market_with_demand(prices, shares, **settings):
    """One person who buys with these probabilities."""
    worths = {
        ("Price", price): np.log(share / (1 - share)) for price, share in zip(prices, shares, strict=True)
    }
    return cw.Market(
        pd.DataFrame([worths | {("None", "None"): 0}]).set_axis(
            pd.MultiIndex.from_tuples([*worths, ("None", "None")]), axis=1
        ),
        {"Ours": {"Price": 110}},
        **settings,
    )


@pytest.mark.parametrize("name", ["bus_three", "bus_four"])
def test_buses(worked, name):
    example = worked["simulators"][name]
    market = market_of([example["utilities"]], example["products"])
    assert list(market.shares()["share"]) == approx(example["shares"], abs=1e-6)
    if name == "bus_four":
        assert list(market.shares(rule="top_n")["share"]) == approx(example["derived_top_3_shares"], abs=1e-5)


def test_top_n(worked):
    example = worked["simulators"]["top_n"]
    utilities, names = np.log(example["probabilities"]), list("ABCDE")
    shares = market_of(utilities, names).shares(rule="top_n", top_n=example["n"])["share"]
    assert list(shares) == approx(example["shares"], abs=1e-6)
    assert list(shares * 2) == approx(example["totals"], abs=1e-6)
    for own, rescaled in zip(utilities, example["rescaled"], strict=True):
        assert list(market_of([own], names).shares(rule="top_n")["share"]) == approx(rescaled, abs=1e-6)


def test_ties_share_the_last_places():
    market = market_of([[np.log(2), 0, 0, -1]], list("ABCD"))
    assert list(market.shares(rule="top_n", top_n=2)["share"]) == approx([2 / 3, 1 / 6, 1 / 6, 0])
    assert list(market_of([[0.3, 0.1 + 0.2, 0]], list("ABC")).shares(rule="first_choice")["share"]) == [
        0.5,
        0.5,
        0,
    ]


def test_demand_revenue_and_elasticity(worked):
    example = worked["simulators"]["demand"]
    market = market_with_demand(example["prices"], example["shares"], size=example["buyers"])
    assert list(market.demand_curve("Ours", prices=example["prices"])["share"]) == approx(example["shares"])
    assert list(market.revenue_curve("Ours", prices=example["prices"])["revenue"]) == approx(
        example["revenue"]
    )
    table = market.elasticity("Ours")
    expected = [*example["signed_step_elasticities"], example["signed_average_elasticity_5_7"]]
    assert list(table["elasticity"]) == approx(expected, abs=1e-4)
    assert round(-table["elasticity"].iloc[0], 2) == example["printed_first_step_absolute"]
    assert set(table["demand"]) == {"elastic"}
    smooth = cw.smooth_curve(market.demand_curve("Ours", points=2), points=7)
    assert list(smooth.loc[example["derived_midpoints"], "share"]) == approx(
        example["derived_pchip"], abs=1e-6
    )


def test_flat_demand_is_inelastic_and_no_demand_is_undefined():
    assert set(market_with_demand([100, 110], [0.5, 0.49]).elasticity("Ours")["demand"]) == {"inelastic"}
    nobody = market_with_demand([100, 110], [0.2, 0.1], rule="first_choice")
    assert set(nobody.elasticity("Ours")["demand"]) == {"undefined"}


def test_smooth_curves_never_overshoot(worked):
    example = worked["simulators"]["derived_spline_overshoot"]
    curve = pd.Series(example["shares"], example["prices"], name="share")
    smooth = cw.smooth_curve(curve, points=601)["share"]
    assert list(smooth.iloc[[100, 300, 500]]) == approx(example["pchip"], abs=1e-5)
    assert smooth.is_monotonic_decreasing


def test_a_price_between_levels_is_interpolated_for_each_respondent():
    study = cw.Study({"Brand": ["A", "B"], "Price": [2, 4, 6]}, price="Price")
    people = cw.simulate_respondents(study, respondents=20, spread=1.5)
    u = people.part_worths
    ours = u["Brand", "A"] + 0.75 * u["Price", "4"] + 0.25 * u["Price", "6"]
    expected = softmax(np.column_stack([ours, u["Brand", "B"] + u["Price", "2"]])).mean(axis=0)
    market = cw.Market(people, {"Ours": {"Brand": "A", "Price": 4.5}, "Rival": {"Brand": "B", "Price": 2}})
    assert list(market.shares()["share"]) == approx(expected, abs=1e-12)
    with pytest.raises(cw.ConjointError, match=r"Ours.*60 is outside the tested range, 2 to 6"):
        market.change({"Ours": {"Price": 60}})
    with pytest.raises(cw.ConjointError, match="outside the tested range"):
        market.demand_curve("Ours", prices=[2, 60])
    assert "extrapolated" in repr(market.replace(extrapolate=True).change({"Ours": {"Price": 60}}).shares())


def test_users_type_real_prices_and_an_inapplicable_attribute_adds_nothing():
    study = cw.Study({"Brand": ["A", "B"], "Price": [1, 2, 3]}, price="Price", none=True)
    person = known(cw.Coding.of(study, linear=["Price"]), [0.5, -1.0, 0.0])
    shares = cw.Market(person, {"Own label": {"Brand": None, "Price": 2}}).shares()["share"]
    assert list(shares) == approx([0.5, 0.5])


def test_willingness_to_pay_is_not_the_mean_of_wild_ratios():
    study = cw.Study({"Feature": ["No", "Yes"], "Price": [100, 150, 200]}, price="Price", none=True)
    slopes = np.array([-0.02, -0.0001, 0.01])
    people = known(cw.Coding.of(study, linear=["Price"]), [[-0.5, slope, 0] for slope in slopes])
    market = cw.Market(people, {"Ours": {"Feature": "No", "Price": 100}})
    row = market.willingness_to_pay("Ours").loc["Feature", "Yes"]
    assert 100 < row["wtp"] < 1000  # the mean of the ratios is 3,317
    assert row["extrapolated"]
    assert cw.willingness_to_pay(people)["wtp"].abs().max() == approx(50)


def test_a_prohibited_product_is_flagged_and_never_recommended():
    people = phone_people()
    study = people.coding.study.replace(prohibit=[{"Brand": "A", "Price": 100}])
    market = cw.Market(known(cw.Coding.of(study), people.coefficients), PRODUCTS)
    assert not market.prohibited
    cut = market.change({"Ours": {"Price": 100}})
    with pytest.warns(cw.ConjointWarning, match="Ours.*prohibited"):
        assert "prohibited" in repr(cut.shares())
    assert "prohibited" in repr(market.compare(cut))
    assert "prohibited" in repr(market.demand_curve("Ours"))
    assert market.best_price("Ours")["price"].item() == 105
    for method in ("exhaustive", "local"):
        listed = market.search(method=method, top=100).products
        assert not ((listed["Brand"] == "A") & (listed["Price"] == 100)).any()
