import numpy as np
import pytest
from markets import PRODUCTS, known, linear_phones, phone_people, plain_shares, posterior
from pytest import approx
from scipy.optimize import brentq, minimize_scalar
from studies import PHONES

import conjoint_widgets as cw

DRAWN = posterior(phone_people(), sd=0.2)
MARKET = cw.Market(DRAWN, PRODUCTS, size=1000, base_cost=80, costs={"Colour": {"Red": 3}})


def share(market, name="Ours", **levels):
    return market.change({name: levels}).shares()["share"][name]


def test_a_difference_is_paired():
    cut = MARKET.change({"Ours": {"Price": 107}})
    table = MARKET.compare(cut, together=["Ours", "Budget"])
    draws = plain_shares(DRAWN, cut.products).draws - plain_shares(DRAWN, PRODUCTS).draws
    for name, column in [("Ours", draws[:, 0]), ("Ours + Budget", draws[:, 0] + draws[:, 2])]:
        ends = np.quantile(column, [0.025, 0.975], method="weibull")
        assert list(table.loc[name, ["low", "high"]]) == approx(ends, abs=1e-6)
        assert table.loc[name, "probability_higher"] == (column > 0).mean()
    assert table.loc["Ours", "low"] > 0
    assert cut.shares().loc["Ours", "low"] < MARKET.shares().loc["Ours", "high"]
    reordered = MARKET.replace(products=dict(reversed(PRODUCTS.items())))
    assert set(MARKET.compare(reordered)["probability_higher"]) == {0.5}


def test_products_that_come_and_go_count_as_zero():
    table = MARKET.compare(MARKET.change({"Budget": None, "New": PRODUCTS["Rival"]}), measure="profit")
    assert list(table.index) == [*PRODUCTS, "New"]
    assert table.loc["Budget", "after"] == table.loc["New", "before"] == 0
    assert table.loc["Ours", "before"] == approx(share(MARKET) * 1000 * (107.5 - 83))
    with pytest.raises(cw.ConjointError, match='Did you mean "Ours"'):
        MARKET.change({"ours": {"Price": 100}})


def test_costs():
    market = MARKET.replace(costs={"Price": [0, 1, 3, 4], "brand": {"a": 10}}, base_cost={"Ours": 50})
    assert market.profit()["profit"].to_dict() == approx({"Ours": share(market) * 1000 * (107.5 - 62)})
    with pytest.raises(cw.ConjointError, match="no base cost"):
        market.profit_curve("Rival")
    with pytest.raises(cw.ConjointError, match="needs costs"):
        cw.Market(DRAWN, PRODUCTS).profit()


def test_curves_equal_markets_built_one_by_one():
    curve = MARKET.demand_curve("Ours")
    assert len(curve) == 25
    assert list(curve["share"]) == approx([share(MARKET, Price=price) for price in curve.index], abs=1e-6)
    level = MARKET.change({name: {"Price": 105} for name in PRODUCTS})
    assert MARKET.demand_curves().loc[("Budget", 115), "share"] == approx(
        share(level, "Budget", Price=115), abs=1e-6
    )
    line = MARKET.profit_curve("Ours", prices=[115], also=["Budget"])["profit"].item()
    assert line == approx(
        MARKET.change({"Ours": {"Price": 115}}).profit()["profit"].drop("Rival").sum(), 1e-5
    )
    table = MARKET.sensitivity("Ours")
    assert table.loc[("Colour", "Blue"), "change"] == approx(
        share(MARKET, Colour="Blue") - share(MARKET), abs=1e-6
    )
    assert list(table.index[table["current"]]) == [("Brand", "A"), ("Colour", "Red"), ("Price", "107.5")]


def test_any_numeric_attribute_has_a_curve_and_no_price_means_no_money():
    study = cw.Study({"Storage": ["64 GB", "256 GB"], "Brand": ["A", "B"]}, none=True)
    market = cw.Market(known(cw.Coding.of(study), [-1, 0, 0]), {"P": {"Storage": "128 GB", "Brand": "A"}})
    assert market.demand_curve("P", attribute="Storage", points=3).loc[160, "share"] == approx(0.5)
    for asked in (market.revenue, market.cross_elasticities, lambda: market.best_price("P")):
        with pytest.raises(cw.ConjointError, match="needs a price"):
            asked()


def test_the_logits_closed_forms():
    market = cw.Market(linear_phones(), PRODUCTS, base_cost=95)
    shares = market.shares()["share"]
    cross = market.cross_elasticities()["elasticity"]
    assert cross["Ours", "Ours"] == approx(-0.1 * 107.5 * (1 - shares["Ours"]), rel=1e-3)
    assert cross["Rival", "None"] == approx(0.1 * 105 * shares["Rival"], rel=1e-3)
    sources = market.source_of_volume("Ours")
    assert list(sources["fraction"]) == approx(list(shares.drop("Ours") / (1 - shares["Ours"])))
    worth = market.willingness_to_pay("Ours")
    assert list(worth["wtp"]) == approx([11, 4, 5, 4])
    assert list(worth["extrapolated"]) == [True, False, False, False]
    assert market.willingness_to_pay("Ours", base={"brand": "A"}).loc["Brand", "wtp"].tolist() == approx(
        [-7, -11]
    )
    assert list(market.willingness_to_pay("Ours", random_markets=5)["wtp"]) == approx([11, 4, 5, 4])
    best = minimize_scalar(lambda p: -(p - 95) * share(market, Price=p), bounds=(100, 115), method="bounded")
    assert market.best_price("Ours")["price"].item() == approx(best.x, abs=0.06)
    assert "lowest one considered" in repr(market.best_price("Ours", measure="revenue"))


def test_willingness_to_pay_restores_the_share():
    market = MARKET.change({"Ours": {"Price": 100}})
    price = brentq(lambda p: share(market, Colour="Blue", Price=p) - share(market), 100, 115)
    row = market.willingness_to_pay("Ours").loc["Colour", "Blue"]
    assert row["wtp"] == approx(price - 100, abs=0.01)
    assert row["low"] < row["wtp"] < row["high"]
    assert "no price brings" in repr(cw.Market(linear_phones(0.01), PRODUCTS).willingness_to_pay("Ours"))


def test_a_similar_product_is_the_main_source_of_volume():
    people = cw.simulate_respondents(PHONES, [{"Brand": [3, 0, 0]}, {"Brand": [0, 3, 0]}], respondents=2)
    sources = cw.Market(people, PRODUCTS | {"Sister": PRODUCTS["Ours"]}).source_of_volume("Sister")
    assert sources.loc["Ours", "fraction"] > 1.5 * sources.loc["Ours", "share_without"]


@pytest.mark.parametrize(
    ("rule", "tolerance"),
    [("logit", 1e-6), ("top_n", 1e-3), ("first_choice", 2e-3), ("randomized_first_choice", 1e-4)],
)
def test_calibration(rule, tolerance):
    market = MARKET.replace(rule=rule)
    before = market.shares()["share"]
    among_buyers = market.calibrate({"Ours": 0.6, "Rival": 0.1, "Budget": 0.3}).shares()["share"]
    assert list(among_buyers) == approx(
        [*np.array([0.6, 0.1, 0.3]) * (1 - before["None"]), before["None"]], abs=tolerance
    )
    partly = market.calibrate({"Ours": 0.05}).shares()["share"]
    assert list(partly) == approx([0.05, *before[1:] * 0.95 / (1 - before["Ours"])], abs=tolerance)


def test_a_product_added_after_calibration_is_like_the_uncalibrated_ones():
    market = cw.Market(linear_phones(), PRODUCTS).calibrate({"Ours": 0.6})
    shares = market.change({"Twin": PRODUCTS["Rival"]}).shares()["share"]
    assert shares["Twin"] == approx(shares["Rival"])


def test_calibration_of_the_exponent_and_what_it_refuses():
    flatter = MARKET.shares(exponent=0.4)["share"]
    assert MARKET.calibrate(flatter.to_dict(), by="exponent").exponent == approx(0.4, abs=0.002)
    with pytest.raises(cw.ConjointError, match="as a fraction"):
        MARKET.calibrate({"Ours": 25})
    with pytest.raises(cw.ConjointError, match=r"sum to 1\.2"):
        MARKET.calibrate({"Ours": 0.6, "Rival": 0.6})
    with pytest.raises(cw.ConjointError, match="availability"):
        MARKET.replace(availability={"Ours": 0.2}).calibrate({"Ours": 0.5})
