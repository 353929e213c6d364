"""Simulated respondents and their answers, for trying a study before fieldwork."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.answers import NOT_SHOWN, Answers
from ..core.design import Design
from ..core.errors import ConjointError, check_count, check_number
from ..core.limits import LIMITS, check_limit
from ..core.part_worths import Worths, nearest_coefficients, typed_coding, typed_part_worths
from ..core.respondents import Respondents
from ..core.structure import as_list
from ..core.study import Study
from ..core.utilities import Utilities, known_utilities, utilities_of


def simulate_respondents(
    study: Study,
    part_worths: Mapping[Any, Any] | Sequence[Mapping[Any, Any]] | None = None,
    *,
    respondents: int | Sequence[int] = 300,
    spread: float = 0.0,
    seed: int = 0,
    **terms: Any,
) -> Utilities:
    """People with known preferences.

    part_worths: the population's, as in {"Price": [1, 0, -1], "None": 0.5}, or a list with one such
        mapping for each segment. Left out, they are made up, with cheaper and higher-ranked levels better.
        One number is a slope, and ("Brand", "Size") takes a table of what each pair of levels adds.
    respondents: how many, in all or in each segment. A segment's members have the trait "segment".
    spread: the standard deviation of each person's own part-worths around those, before centring.
    terms: linear, log and piecewise, as for `Coding.of`. People follow the nearest such curve.
    """
    if not isinstance(study, Study):
        raise ConjointError(f"Respondents are simulated for a Study, not {type(study).__name__}.")
    check_count("seed", seed, least=0)
    check_number("spread", spread, 0)
    rng = np.random.default_rng([seed, 0])
    given = _made_up(study, rng) if part_worths is None else part_worths
    segments = [given] if isinstance(given, Mapping) else as_list(given)
    if not segments or not all(isinstance(one, Mapping) for one in segments):
        raise ConjointError(
            'Write part_worths as {"Price": [1, 0, -1]}, and the number of people as respondents=200.'
        )
    if not isinstance(respondents, Sequence):
        check_count("respondents", respondents, most=LIMITS["respondents"])
        respondents = [len(part) for part in np.array_split(np.arange(respondents), len(segments))]
    if len(respondents) != len(segments):
        raise ConjointError(f"There are {len(segments)} segments. Give a number of respondents for each.")
    for size in respondents:
        check_count("respondents in a segment", size, most=LIMITS["respondents"])
    segment = np.repeat(np.arange(len(segments)), respondents)
    coding = typed_coding(study, segments, **terms)
    typed = [nearest_coefficients(coding, typed_part_worths(coding, one)) for one in segments]
    own = tuple(spread * rng.standard_normal((len(segment), count)) for count in study.level_counts)
    coefficients = np.array(typed)[segment] + nearest_coefficients(coding, Worths(own, 0.0, {}))
    if study.none:
        coefficients[:, -1] += rng.normal(0, spread, len(segment))
    people = Respondents.plain(range(1, len(segment) + 1))
    if len(segments) > 1:
        people = replace(people, traits=pd.DataFrame({"segment": segment + 1}))
    return known_utilities(coding, coefficients, people)


def simulate_answers(design: Design, people: Any, *, noise: float = 1.0, seed: int = 0) -> Answers:
    """What would these people choose? They take the design's versions in turn.

    people: from `simulate_respondents`, or any fit, whose respondents then answer again.
    noise: the scale of the Gumbel error on each alternative. Fitted part-worths are the true ones over it.
    """
    if not isinstance(design, Design):
        raise ConjointError(f"Answers need a design, not {type(design).__name__}. Make one with make_design.")
    check_count("seed", seed, least=0)
    check_number("noise", noise, 0)
    utilities, study, rng = utilities_of(people), design.study, np.random.default_rng([seed, 1])
    count = len(utilities.respondents)
    versions, tasks, products, attributes = design.levels.shape
    size = products + bool(study.none)
    check_limit("rows", count * tasks * size, "Simulate fewer respondents.")
    coefficients = utilities.coefficients
    if utilities.membership is not None:
        coefficients = coefficients[rng.multinomial(1, utilities.membership).argmax(axis=1)]

    shown = np.full((versions, tasks, size, attributes), NOT_SHOWN, dtype=np.int32)
    shown[:, :, :products] = design.levels
    levels = shown[np.arange(count) % versions].reshape(-1, attributes)
    is_none = np.tile(np.arange(size) == products, count * tasks)
    utility = rng.gumbel(0.0, noise, (count, tasks * size))
    blocks = utilities.coding.blocks(levels, is_none, study=study)
    for term, block in zip(utilities.coding.terms, blocks, strict=True):
        utility += np.einsum(
            "nrk,nk->nr", block.reshape(count, tasks * size, -1), coefficients[:, term.columns]
        )
    utility = utility.reshape(-1, size)

    starts = np.arange(count * tasks + 1) * size
    chosen = starts[:-1] + utility.argmax(axis=1)
    declined = is_none[chosen] & (study.none == "dual")
    return Answers(
        study=study,
        respondents=utilities.respondents,
        task_respondent=np.repeat(np.arange(count), tasks),
        task_labels=np.tile(np.arange(1, tasks + 1), count),
        task_starts=starts,
        chosen=chosen,
        forced=np.where(declined, starts[:-1] + utility[:, :products].argmax(axis=1), -1),
        holdout=np.tile(np.isin(np.arange(tasks), design.holdout_tasks), count),
        context=pd.DataFrame(index=pd.RangeIndex(count * tasks)),
        levels=levels,
        is_none=is_none,
        alternative_labels=np.tile(np.arange(1, size + 1), count * tasks),
        notes=("These answers are simulated.",),
    )


def _made_up(study: Study, rng: np.random.Generator) -> dict[str, np.ndarray]:
    worths = {}
    for attribute, ranking in zip(study.attributes, study.rankings, strict=True):
        worth = rng.uniform(0.3, 1.0) * np.linspace(-1, 1, len(attribute.levels))
        if attribute.name == study.price and attribute.values:
            order = np.argsort(attribute.values)[::-1]
        else:
            order = rng.permutation(len(worth))
        worths[attribute.name] = worth[np.argsort(ranking or order)]
    return worths
