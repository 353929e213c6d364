import gc
import weakref
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markets import PRODUCTS, known, phone_people, plain_shares, posterior, rows, softmax
from pytest import approx
from studies import PHONES, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.algorithms import threads
from conjoint_widgets.market import population
from conjoint_widgets.market.rules import RULES

PEOPLE = phone_people()
DRAWN = posterior(PEOPLE, draws=21)
RFC = "randomized_first_choice"

phones = st.fixed_dictionaries(
    {
        "Brand": st.sampled_from("ABC"),
        "Colour": st.sampled_from(["Black", "Blue", "Red", None]),
        "Price": st.sampled_from([100, 105, 115]) | st.floats(100, 115),
    }
)
markets = st.builds(
    lambda fit, listed, **options: cw.Market(fit, {f"P{n}": one for n, one in enumerate(listed)}, **options),
    st.sampled_from([PEOPLE, DRAWN]),
    st.lists(phones, min_size=1, max_size=6),
    none=st.booleans(),
    exponent=st.sampled_from([0.01, 1, 3, 1000]),
)
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize("rule", RULES)
@quick
@given(market=markets, available=st.sampled_from([1, 0.3]), seed=st.integers(0, 9))
def test_shares_sum_to_one_in_any_order(rule, market, available, seed):
    market = market.replace(rule=rule, availability={"P0": available})
    table = market.shares()
    assert (table["share"] >= 0).all()
    assert table["share"].sum() == approx(1, abs=1e-12)
    assert np.isfinite(table.to_numpy()).all() or market.utilities is PEOPLE
    order = np.random.default_rng(seed).permutation(list(market.products))
    shuffled = market.replace(products={name: market.products[name] for name in order}).shares()
    np.testing.assert_allclose(shuffled.loc[table.index], table, atol=1e-6)


@quick
@given(market=markets)
def test_a_clone_splits_only_its_originals_share(market):
    original = market.products["P0"]
    twins = [name for name, levels in market.products.items() if levels == original]
    before = market.shares(rule=RFC)["share"]
    after = market.change({"Clone": original}).shares(rule=RFC)["share"]
    assert after["Clone"] == approx(after["P0"], abs=1e-7)
    assert after[[*twins, "Clone"]].sum() == approx(before[twins].sum(), abs=1e-5)
    assert list(after.drop([*twins, "Clone"])) == approx(list(before.drop(twins)), abs=1e-5)


@pytest.mark.parametrize(("rule", "keep"), [("logit", None), ("top_n", 3), ("first_choice", 1)])
@pytest.mark.parametrize(("fit", "tolerance"), [(PEOPLE, 1e-12), (DRAWN, 1e-6)])
def test_agrees_with_plain_numpy(rule, keep, fit, tolerance):
    expected = plain_shares(fit, PRODUCTS, keep).columns("share", 0.9)
    table = cw.Market(fit, PRODUCTS).shares(rule=rule, confidence=0.9)
    assert list(table.index) == [*PRODUCTS, "None"]
    for column, values in expected.items():
        np.testing.assert_allclose(table[column], values, atol=tolerance)


def test_a_dominant_product_in_one_market_does_not_swamp_the_others():
    market = cw.Market(DRAWN, PRODUCTS, exponent=200)
    curve = market.demand_curve("Ours", points=2)["share"]
    alone = [market.change({"Ours": {"Price": price}}).shares()["share"]["Ours"] for price in curve.index]
    assert list(curve) == approx(alone, abs=1e-6)
    assert market.shares().to_numpy() == approx(market.shares(rule="first_choice").to_numpy(), abs=0.005)


def test_randomized_first_choice_matches_a_direct_simulation():
    products = PRODUCTS | {"Sister": {"Brand": "A", "Colour": "Blue", "Price": 110}}
    rng = np.random.default_rng(1)
    errors = rng.normal(0, np.pi / np.sqrt(12), (7, 5000, 60))
    noise = [errors[b] + errors[3 + c] for b, c in [(0, 2), (1, 1), (2, 0), (0, 1)]] + [
        errors[6] * np.sqrt(2)
    ]
    utility = PEOPLE.coefficients @ rows(PEOPLE, products).T + np.stack(noise, axis=-1)
    market = cw.Market(PEOPLE, products, rule=RFC)
    assert list(market.shares()["share"]) == approx(softmax(utility, 1).mean(axis=(0, 1)), abs=0.003)
    both = softmax(utility + rng.gumbel(0, 0.5, utility.shape), 1).mean(axis=(0, 1))
    assert list(market.shares(product_error=0.5)["share"]) == approx(both, abs=0.003)
    logit = market.shares(rule="logit")["share"]
    assert list(market.shares(attribute_error=0, product_error=1)["share"]) == approx(list(logit))


def test_an_amount_between_levels_has_a_levels_error():
    study = cw.Study({"Weight": [1, 2, 3]}, none=True)
    person = known(cw.Coding.of(study), [0, 0, 1])
    shares = [
        cw.Market(person, {"P": {"Weight": at}}, rule=RFC).shares()["share"]["P"] for at in (1, 1.5, 2.8)
    ]
    assert shares == approx([0.2907] * 3, abs=0.002)  # the normal distribution at -1 / (pi / sqrt(3))


def test_availability_is_the_mix_of_shelves():
    market, available = cw.Market(DRAWN, PRODUCTS), {"Ours": 0.3, "Rival": 0.8}
    expected = 0
    for shelf in product([True, False], repeat=2):
        chance = np.prod([a if there else 1 - a for a, there in zip(available.values(), shelf, strict=True)])
        gone = {name: None for name, there in zip(available, shelf, strict=True) if not there}
        expected += chance * market.change(gone).shares()["share"].reindex(market.alternatives, fill_value=0)
    assert list(market.shares(availability=available)["share"]) == approx(list(expected), abs=1e-6)
    with pytest.raises(cw.ConjointError, match="Nothing is on offer"):
        market.shares(none=False, availability=dict.fromkeys(PRODUCTS, 0))


def test_many_partly_available_products_are_sampled():
    products = {f"P{n}": PRODUCTS["Ours"] for n in range(10)}
    market = cw.Market(
        known(cw.Coding.of(PHONES), np.zeros(8)), products, availability=dict.fromkeys(products, 0.5)
    )
    assert market.shares()["share"]["None"] == approx((1 - 0.5**11) / 5.5, abs=0.01)  # E 1 / (1 + binomial)


def test_subgroups_and_segments_add_up():
    market = cw.Market(DRAWN, PRODUCTS)
    french = DRAWN.weights[::3].sum()
    parts = french * market.where(Country="FR").shares() + (1 - french) * market.where(country="DE").shares()
    assert list(parts["share"]) == approx(list(market.shares()["share"]), abs=1e-6)

    people = cw.simulate_respondents(PHONES, [{"Brand": [2, 0, -2]}, {"Brand": [-2, 0, 2]}], respondents=120)
    fit = cw.fit_latent_class(cw.simulate_answers(random_design(PHONES), people), segments=2)
    market = cw.Market(fit, PRODUCTS)
    each = [market.segment(label).shares()["share"] for label in fit.utilities.units]
    assert list(fit.utilities.weights @ each) == approx(list(market.shares()["share"]))


def test_interactions_and_full_precision_from_a_logit_fit():
    fit = cw.fit_mnl(phone_answers(), linear=["Price"], interactions=[("Brand", "Price")])
    table = cw.Market(fit, PRODUCTS).shares()
    for column, values in plain_shares(fit.utilities, PRODUCTS).columns("share").items():
        np.testing.assert_allclose(table[column], values, atol=1e-12 if column == "share" else 1e-6)


@pytest.mark.filterwarnings("ignore:The answers cannot tell")
def test_levels_that_cannot_be_told_apart_are_refused(shared):
    answers = cw.read_answers(shared / "data" / "electricity.csv", price="fixed_price")
    shown = {"fixed_price": 7, "contract_years": 5, "supplier": "local", "rate": "fixed"}
    seasonal = shown | {"fixed_price": 0, "rate": "seasonal"}
    market = cw.Market(cw.fit_mnl(answers), {"Fixed": shown, "Seasonal": seasonal})
    assert market.shares()["share"].sum() == approx(1)
    with pytest.raises(cw.ConjointError, match="cannot be estimated"):
        market.change({"Seasonal": {"fixed_price": 9}}).shares()
    assert market.demand_curve("Fixed").index.min() == 7
    unknown = market.sensitivity("Fixed")["share"].isna()
    assert {level for _, level in unknown.index[unknown]} == {"0", "seasonal", "time-of-day"}
    best = market.search().products
    assert ((best["fixed_price"] == 0) == (best["rate"] != "fixed")).all()


def test_threads_and_the_memory_limit_change_nothing(monkeypatch):
    expected = cw.Market(DRAWN, PRODUCTS, rule=RFC).shares()
    monkeypatch.setattr(population, "_WORTH_THREADS", 0)
    monkeypatch.setattr(population, "_KEPT_BYTES", 0)
    monkeypatch.setattr(threads, "cores", lambda: 3)
    assert cw.Market(posterior(PEOPLE, draws=21), PRODUCTS, rule=RFC).shares().equals(expected)


def test_a_market_is_saved_and_does_not_keep_its_fit_alive(tmp_path):
    market = cw.Market(posterior(PEOPLE), PRODUCTS, costs={"Colour": {"Red": 2}}, availability={"Ours": 0.5})
    cw.save(market.search(top=2), tmp_path / "search.conjoint")
    assert cw.load(tmp_path / "search.conjoint").market.profit().equals(market.search(top=2).market.profit())
    fit = weakref.ref(market.utilities)
    del market
    gc.collect()
    assert fit() is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"products": {"X": PRODUCTS["Ours"] | {"Colour": "Blak"}}}, '"X".*"Black", "Blue" or "Red"'),
        ({"products": {"X": {"Brand": "A"}}}, 'no "Colour" and "Price"'),
        ({"products": {"X": PRODUCTS["Ours"] | {"Size": 1}}}, 'no attribute "Size"'),
        ({"products": {"X": PRODUCTS["Ours"] | {"Price": float("nan")}}}, "no level"),
        ({"products": {"X": PRODUCTS["Ours"] | {"Price": [100, 105]}}}, "no level"),
        ({"products": {"X": PRODUCTS["Ours"] | {"price": 100}}}, "twice"),
        ({"products": {"None": PRODUCTS["Ours"]}}, "another name"),
        ({"products": PRODUCTS["Ours"]}, "a level for each"),
        ({"products": {}}, "named products"),
        ({"fit": 3}, "needs a fit"),
        ({"rule": "rfc"}, "randomized_first_choice"),
        ({"exponent": 0}, "exponent must be"),
        ({"availability": {"Ours": 80}}, "from 0 to 1"),
        ({"availability": {"Our": 0.5}}, 'Did you mean "Ours"'),
        ({"costs": {"Colour": {"Pink": 1}}}, 'no level "Pink"'),
        ({"costs": 5}, "base_cost"),
        ({"confidence": 95}, "fraction"),
        ({"products": {"X": PRODUCTS["Ours"] | {"Price": 1e300}}, "extrapolate": True}, "too large"),
    ],
)
def test_faulty_input(arguments, message):
    with pytest.raises(cw.ConjointError, match=message):
        cw.Market(**{"fit": DRAWN, "products": PRODUCTS, **arguments}).shares()


def test_the_revenues_of_groups_add_up_to_the_whole():
    people = cw.Market(posterior(phone_people()), PRODUCTS, size=1000)
    classes = cw.Market(cw.fit_latent_class(phone_answers(respondents=40), segments=2), PRODUCTS, size=1000)
    countries = [people.where(Country=country) for country in ("DE", "FR")]
    for whole, groups in ((people, countries), (classes, [classes.segment(1), classes.segment(2)])):
        total = sum(group.revenue()["revenue"] for group in groups)
        np.testing.assert_allclose(total, whole.revenue()["revenue"], rtol=1e-5)
