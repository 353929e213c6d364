"""Intervals against a known population. The benchmark does the same at length, for every model."""

from dataclasses import replace

import numpy as np
from markets import covered, phone_people, sample, surveyed

import conjoint_widgets as cw


def within_bounds(rates):
    return ((rates >= 0.90) & (rates <= 0.99)).all()


def test_pooled_logit():
    people = phone_people(1, spread=0)
    assert within_bounds(covered(lambda seed: cw.fit_mnl(surveyed(people, 150, seed, 8)), people, 150))


def test_part_worths_from_elsewhere():
    people = phone_people(20_000)
    assert within_bounds(covered(lambda seed: sample(people, 150, seed).part_worths, people, 100))


def test_individual_draws_with_the_sampling_of_respondents():
    """A hierarchical normal model, whose posterior is exact and so needs no sampler."""
    people, count, draws = phone_people(1, spread=0), 100, 200
    mean, size = people.coefficients[0], people.coding.n_parameters
    world = sample(people, 50_000, 0)
    world = replace(world, coefficients=np.random.default_rng(0).normal(mean, 0.7, (50_000, size)))

    def fit(seed):
        rng, sampled = np.random.default_rng([1, seed]), sample(world, count, seed)
        seen = rng.normal(sampled.coefficients, 0.7)
        centre = rng.normal(seen.mean(axis=0), np.sqrt(2 * 0.49 / count), (draws, 1, size))
        drawn = rng.normal((seen + centre) / 2, np.sqrt(0.49 / 2)).astype(np.float32)
        return replace(
            sampled, draws=drawn, weight_draws=rng.exponential(size=(draws, count)), posterior=True
        )

    assert within_bounds(covered(fit, world, 150))
