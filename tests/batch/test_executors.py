from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import conjoint_widgets as cw
from conjoint_widgets.algorithms.executors import in_waves


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        yield executor


@pytest.mark.parametrize("count", [0, 1, 7, 1000])
def test_results_come_in_order_wherever_they_are_made(count):
    with ThreadPoolExecutor(3) as threads:
        for executor in (None, threads):
            found = [text for wave in in_waves(str, range(count), executor) for text in wave]
            assert found == list(map(str, range(count)))


def test_a_bootstrap_is_the_same_in_another_process(pool):
    answers = cw.Project().answers
    here, there = (cw.fit_mnl(answers, bootstrap=70, seed=3, executor=e) for e in (None, pool))
    assert here.resamples.std(axis=0).all()
    np.testing.assert_array_equal(here.resamples, there.resamples)


def test_a_power_simulation_is_the_same_in_another_process(pool):
    design = cw.make_design(cw.Study({"A": [1, 2, 3], "B": ["x", "y"]}), tasks=6, alternatives=2, versions=4)
    options = {"respondents": [30, 60], "simulations": 11}
    here, there = (cw.simulate_power(design, **options, executor=e) for e in (None, pool))
    assert here.z.std(axis=0).all()
    np.testing.assert_array_equal(here.z, there.z)


@pytest.mark.parametrize("wrong", [4, "tcp://127.0.0.1:8786", ProcessPoolExecutor])
def test_anything_else_is_refused(wrong):
    with pytest.raises(cw.ConjointError, match="executor cannot be"):
        cw.fit_mnl(cw.Project().answers, bootstrap=20, executor=wrong)
