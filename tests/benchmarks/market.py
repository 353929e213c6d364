"""The simulator's speed and memory, or with `coverage`, how often its intervals hold the truth.

python tests/benchmarks/market.py
python tests/benchmarks/market.py coverage [REPLICATIONS]

The peer is a plain NumPy softmax over the same draws, so nothing needs installing.
"""

import sys
import time
import tracemalloc
import warnings
from itertools import count
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from markets import covered, phone_people, posterior, rows, sample, softmax, surveyed
from studies import PHONE_WORTHS, PHONES

import conjoint_widgets as cw


def milliseconds(call, repeats=15):
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * np.median(times)


def setting(level_counts, respondents, draws, products):
    levels = {f"A{a}": [f"L{i}" for i in range(n)] for a, n in enumerate(level_counts)}
    levels["Price"] = [100, 125, 150, 175, 200]
    study = cw.Study(levels, price="Price", none=True)
    fit = posterior(cw.simulate_respondents(study, respondents=respondents, spread=0.8), draws=draws)
    rng = np.random.default_rng(0)
    return fit, {f"P{n}": {name: rng.choice(own) for name, own in levels.items()} for n in range(products)}


def speed(title, fit, products):
    x = rows(fit, products).astype(np.float32)
    weights = (fit.weights * fit.weight_draws).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)

    def plain():
        shares = (weights[:, None] @ softmax(fit.draws @ x.T))[:, 0]
        return shares.mean(axis=0), np.quantile(shares, [0.025, 0.975], axis=0)

    moves = count()

    def slid():
        """A new market at a price that no earlier call has seen."""
        return cw.Market(fit, products | {"P0": products["P0"] | {"Price": 100 + next(moves) / 7}})

    market, ours, peer = slid(), milliseconds(lambda: slid().shares()), milliseconds(plain, 5)
    print(f"\n{title}: {fit.draws.shape} draws, {len(products)} products and None")
    print(f"  {'NumPy softmax, float32':34}{peer:8.1f} ms")
    print(f"  {'new market, shares and intervals':34}{ours:8.1f} ms  {peer / ours:.1f} times faster")
    for name, call in {
        "25-point demand curve": lambda: slid().demand_curve(
            "P0", prices=np.linspace(100, 199, 25) + next(moves) / 1e4
        ),
        "top-N": lambda: slid().shares(rule="top_n"),
        "first choice": lambda: slid().shares(rule="first_choice"),
        "randomized first choice": lambda: slid().shares(rule="randomized_first_choice"),
        "sensitivity": lambda: market.sensitivity("P0"),
        "best price": lambda: market.best_price("P0"),
        "willingness to pay": lambda: market.willingness_to_pay("P0"),
    }.items():
        took = milliseconds(call, 7 if "curve" in name else 3)
        print(f"  {name:34}{took:8.1f} ms  {took / ours:.1f} calls")


def memory(fit, products):
    print("\nExhaustive search")
    market = cw.Market(fit, products)
    for fixed in (3, 2, 0):
        levels = {f"A{a}": "L0" for a in range(fixed)}
        start = time.perf_counter()
        found = market.search(levels=levels, method="exhaustive")
        took = time.perf_counter() - start
        tracemalloc.start()
        market.search(levels=levels, method="exhaustive")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"  {found.n_tried:7,} products {took:6.2f} s  peak {peak / 1e6:.1f} MB")


def coverage(replications):
    warnings.simplefilter("ignore", cw.ConjointWarning)
    mixed, alike = phone_people(100_000, spread=0.8), phone_people(1, spread=0)
    other = {"Brand": [-1, 1.2, -0.2], "Colour": [-0.8, 0, 0.8], "Price": [0.4, 0.2, -0.1, -0.5]}
    two = cw.simulate_respondents(PHONES, [PHONE_WORTHS, other], respondents=[6, 4])
    print(f"{'Coverage of 95% intervals':40}shares  differences  ({replications} samples of 200)")
    for name, people, fit in [
        ("logit, one kind of person", alike, cw.fit_mnl),
        ("latent class, two segments", two, lambda answers: cw.fit_latent_class(answers, segments=2)),
        ("part-worths from elsewhere", mixed, None),
        ("hierarchical Bayes, normal population", mixed, cw.fit_hb),
    ]:

        def fitted(seed, people=people, fit=fit):
            return fit(surveyed(people, 200, seed)) if fit else sample(people, 200, seed).part_worths

        print("{:40}{:6.1%}{:13.1%}".format(name, *covered(fitted, people, replications)), flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["coverage"]:
        coverage(int(sys.argv[2]) if sys.argv[2:] else 200)
    else:
        usual = setting([5, 5, 4, 4, 4, 4], 1000, 200, 10)
        speed("Usual", *usual)
        speed("Few attributes", *setting([4, 3], 1000, 200, 10))
        speed("Shelf", *setting([70, 6], 500, 400, 30))
        memory(*usual)
