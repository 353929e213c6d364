"""The random-walk sampler of Ruzzi's "Choice-Based Conjoint Experiment", with its three stages."""

from collections.abc import Generator, Iterator

import numpy as np

from .compiled import allocating, kernel
from .convergence import geweke, moving_average
from .gibbs import State, deviations, draw_population
from .hierarchy import SAMPLING, Model, Scratch, Stretch, evaluate, new_history, new_scratch, work_of_one_pass
from .lanes import LANES, load, store
from .matrices import add_into, cholesky, copy_into, invert_lower

THIN = 5
_ADAPTIVE = 3000
_ROUND = 10_000  # the first round of equilibration is preceded by as many discarded iterations
_MOST_ROUNDS = 5
_ACCEPTANCE = 0.23


def metropolis_chain(
    model: Model, state: State, null_log_likelihood: float, rng: np.random.Generator
) -> Iterator[Stretch]:
    """Adapt the factor f, run until the likelihood ratio index has settled, then sample every fifth state.

    The series are f, the acceptance and that index. The sampling stage's figures are the verdict on
    equilibration.
    """
    scratch = new_scratch(model)
    fitting = 4e7 // work_of_one_pass(model)
    pace = next(length for length in (1000, 500, 100, 20, THIN) if length <= max(fitting, THIN))

    def stage(
        name: str, iterations: int, f: float, adapt: bool = False, **verdict: object
    ) -> Generator[Stretch, None, dict[str, np.ndarray]]:
        log = np.empty((iterations, 3))
        for start in range(0, iterations, pace):
            history, part = new_history(state, pace // THIN), log[start : start + pace]
            f = _iterate(model, state, f, adapt, scratch, history, part, rng)
            part[:, 2] = 1 - part[:, 2] / null_log_likelihood
            yield Stretch(name, start + pace, iterations, history, _named(part), verdict)
        return _named(log)

    adaptive = yield from stage("Adapting", _ADAPTIVE, 0.25, adapt=True)
    f = float(adaptive["f"][_ADAPTIVE // 2 :].mean())
    index = (yield from stage("Equilibrating", 2 * _ROUND, f))["likelihood_ratio_index"]
    for rounds in range(1, _MOST_ROUNDS + 1):
        scores = np.array([geweke(part) for part in np.split(index[-_ROUND:], 10)])
        drift = float(moving_average(index[-_ROUND:]).std())
        equilibrated = bool((np.abs(scores) <= 2.6).sum() >= 5 and drift < 0.025)
        if equilibrated or rounds == _MOST_ROUNDS:
            break
        index = (yield from stage(f"Equilibrating, round {rounds + 1}", _ROUND, f))["likelihood_ratio_index"]
    while True:
        yield from stage(SAMPLING, pace, f, geweke=scores, moving_average_sd=drift, equilibrated=equilibrated)


def _named(log: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(("f", "acceptance", "likelihood_ratio_index"), log.T, strict=True))


@kernel
def _iterate(
    model: Model,
    state: State,
    f: float,
    adapt: bool,
    scratch: Scratch,
    history: State,
    log: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """An iteration for each row of `log`, which receives f, the acceptance and the log-likelihood."""
    size, seats = len(state.covariance), model.choices.seats
    steps = np.zeros(state.individuals.shape)
    values = np.zeros(len(state.log_likelihoods), dtype=np.float32)
    _log_likelihoods(model, state.individuals, scratch, state.log_likelihoods)
    for iteration in range(len(log)):
        draw_population(model.upper, state, rng)
        root = cholesky(state.covariance)
        whitened = invert_lower(root) @ deviations(model.upper, state)
        gains, reach = np.zeros(len(seats)), np.sqrt(f)
        for k in range(size):
            for seat in range(len(seats)):
                step = steps[k, seat] = reach * rng.standard_normal()
                gains[seat] -= step * (whitened[k, seat] + step / 2)
        proposal = root @ steps
        add_into(proposal, 1.0, state.individuals)
        _log_likelihoods(model, proposal, scratch, values)
        accepted, total = 0, 0.0
        for seat in range(len(seats)):
            if gains[seat] + values[seat] - state.log_likelihoods[seat] > -rng.standard_exponential():
                accepted += 1
                state.log_likelihoods[seat] = values[seat]
                for k in range(size):
                    state.individuals[k, seat] = proposal[k, seat]
            total += state.log_likelihoods[seat]
        log[iteration, 0], log[iteration, 1], log[iteration, 2] = f, accepted / len(seats), total
        if adapt:
            f *= 0.9 if accepted / len(seats) < _ACCEPTANCE else 1.1
        if iteration % THIN == THIN - 1:
            draw = iteration // THIN
            copy_into(history.individuals[draw], state.individuals)
            copy_into(history.means[draw], state.means)
            copy_into(history.covariance[draw], state.covariance)
            for seat in range(len(values)):
                history.log_likelihoods[draw, seat] = state.log_likelihoods[seat]
            for group in range(len(state.scales)):
                history.scales[draw, group] = state.scales[group]
    return f


@allocating
def _log_likelihoods(model: Model, individuals: np.ndarray, scratch: Scratch, values: np.ndarray) -> None:
    latent = model.basis @ individuals
    for seat in range(0, len(values), LANES):
        for row in range(len(latent)):
            store(scratch.tiles, (0, row, 0), load(latent, (row, seat), values))
        store(values, (seat,), evaluate(model, seat // LANES, scratch, False))
