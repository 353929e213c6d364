"""The simulated example study, which templates run on by default."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..answers.simulate import simulate_answers, simulate_respondents
from ..core.answers import Answers
from ..core.design import Design
from ..core.study import Study

# Bargain hunters, commuters who want quiet, and people loyal to one brand.
_SEGMENT_SIZES = [130, 100, 70]
_SEGMENT_WORTHS = [
    {"Brand": [0.2, 0.2, -0.1, -0.3], "Style": [0.4, -0.2, -0.2], "Noise cancelling": [-0.3, 0.1, 0.2],
     "Battery life": [-0.3, 0, 0.3], "Price": [1.9, 0.8, -0.7, -2.0], "None": 0.6},
    {"Brand": [0.2, 0.3, -0.1, -0.4], "Style": [-0.4, -0.3, 0.7], "Noise cancelling": [-1.8, 0.5, 1.3],
     "Battery life": [-0.6, 0.1, 0.5], "Price": [0.7, 0.4, -0.2, -0.9], "None": 0.3},
    {"Brand": [1.7, -0.1, -0.6, -1.0], "Style": [0.1, -0.3, 0.2], "Noise cancelling": [-0.5, 0.2, 0.3],
     "Battery life": [-0.2, 0, 0.2], "Price": [0.5, 0.3, -0.1, -0.7], "None": -0.4},
]  # fmt: skip
_COMMUTING = [0.35, 0.8, 0.45]


def example_answers(design: Design, seed: int = 0) -> Answers:
    """300 simulated people in three segments answer a design of the example study."""
    people = simulate_respondents(
        design.study, _SEGMENT_WORTHS, respondents=_SEGMENT_SIZES, spread=0.35, seed=seed
    )
    answers = simulate_answers(design, people, seed=seed)
    commutes = np.random.default_rng(seed).random(sum(_SEGMENT_SIZES)) < np.repeat(_COMMUTING, _SEGMENT_SIZES)
    traits = pd.DataFrame({"Commuter": np.where(commutes, "Yes", "No")})
    return replace(answers, respondents=replace(answers.respondents, traits=traits))


def shuffled_design(study: Study) -> Design:
    """30 versions of 12 tasks of 3, with no repeated level. With no search, it is the same anywhere."""
    rng = np.random.default_rng(0)
    columns = [rng.random((30, 12, count)).argsort()[..., :3] for count in study.level_counts]
    return Design(study, np.stack(columns, axis=-1))
