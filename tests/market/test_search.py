from itertools import combinations, product

import numpy as np
import pytest
from markets import PRODUCTS, known, phone_people, posterior, softmax
from pytest import approx

import conjoint_widgets as cw

MARKET = cw.Market(posterior(phone_people()), PRODUCTS, base_cost=90)


@pytest.mark.parametrize("seed", range(20))
def test_both_methods_find_the_optimum_of_a_random_problem(seed):
    rng = np.random.default_rng(seed)
    size, measure = 1 + seed % 2, ["share", "revenue", "profit"][seed % 3]
    levels = {name: list("vwxyz"[: rng.integers(2, 7 - 2 * size + 1)]) for name in "ABC"} | {
        "Price": [10, 15, 20]
    }
    study = cw.Study(
        levels, price="Price", none=True, prohibit=[{"A": "v", "B": "w"}, {"C": "v", "Price": 10}]
    )
    coding = cw.Coding.of(study, interactions=[("A", "C")] if seed % 4 == 0 else [])
    people = known(coding, rng.normal(0, 1.2, (30, coding.n_parameters)))
    costs = {name: dict(zip(levels[name], rng.uniform(0, 4, 5), strict=False)) for name in "AB"}
    rivals = {name: {key: rng.choice(own) for key, own in levels.items()} for name in ("R1", "R2")}

    allowed = [dict(zip(levels, one, strict=True)) for one in product(*levels.values())]
    allowed = [p for p in allowed if (p["A"], p["B"]) != ("v", "w") and (p["C"], p["Price"]) != ("v", 10)]
    margins = [
        {"share": 1, "revenue": p["Price"], "profit": p["Price"] - costs["A"][p["A"]] - costs["B"][p["B"]]}[
            measure
        ]
        for p in allowed
    ]
    x = np.array([*map(coding.product, [*allowed, *rivals.values()]), coding.none_row])
    lines = np.array(list(combinations(range(len(allowed)), size)))
    utility = (people.coefficients @ x.T)[:, np.hstack([lines, np.tile([-3, -2, -1], (len(lines), 1))])]
    values = (softmax(utility).mean(axis=0)[:, :size] * np.array(margins)[lines]).sum(axis=1)

    market = cw.Market(people, rivals, costs=costs)
    full, local = (market.search(new=size, measure=measure, method=method) for method in ("auto", "local"))
    assert (full.method, full.n_tried, local.method) == ("exhaustive", len(lines), "local")
    assert list(full.ranking[measure]) == approx(np.sort(values)[::-1][:10])
    assert local.ranking[measure][1] == approx(values.max())


def test_a_redesign_keeps_what_it_is_told_to_and_counts_cannibalisation():
    found = MARKET.search(
        "Ours", measure="profit", keep=["brand"], levels={"Price": [102.5, 112]}, also=["Budget"]
    )
    assert found.n_tried == 6
    assert set(found.products["Brand"]) == {"A"}
    best = found.ranking.loc[1]
    line = MARKET.compare(found.market, measure="profit", together=["Ours", "Budget"]).iloc[-1]
    assert list(best[["profit", "gain", "gain_low"]]) == approx(
        list(line[["after", "difference", "low"]]), abs=1e-4
    )
    assert found.ranking["probability_best"].sum() == approx(1)
    assert "exhaustive" in repr(found)


def test_a_line_is_listed_once_whichever_name_goes_with_which_product():
    found = MARKET.search("Ours", new=1, keep="Brand")
    lines = {frozenset(map(tuple, found.products.loc[rank].to_numpy())) for rank in found.ranking.index}
    assert len(lines) == 10


def test_a_large_search_is_local_and_a_stopped_one_says_so():
    assert cw.Market(phone_people(5), PRODUCTS).search(new=5, starts=1).method == "local"
    first = next(MARKET.search_job(new=2))
    assert first.done < first.total
    assert first.result().method == "stopped"
    with pytest.raises(cw.ConjointError, match="No line is allowed"):
        MARKET.search(new=2, levels={"Brand": "A", "Colour": "Red", "Price": 100})
    with pytest.raises(cw.ConjointError, match="too many"):
        MARKET.search(new=12, method="exhaustive")
