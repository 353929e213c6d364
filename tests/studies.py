"""Small simulated studies that many tests share."""

import numpy as np

import conjoint_widgets as cw

PHONES = cw.Study(
    {"Brand": ["A", "B", "C"], "Colour": ["Black", "Blue", "Red"], "Price": [100, 105, 110, 115]},
    price="Price",
    none=True,
)
PHONE_WORTHS = {
    "Brand": [0.6, -0.1, -0.5],
    "Colour": [0.2, 0.1, -0.3],
    "Price": [1, 0.3, -0.3, -1],
    "None": 0.2,
}


def random_design(study, *, tasks=12, alternatives=3, versions=50, seed=0):
    """Levels drawn independently, with no regard to the study's rules."""
    shape = (versions, tasks, alternatives, len(study.attributes))
    return cw.Design(study, np.random.default_rng(seed).integers(study.level_counts, size=shape))


def phone_answers(*, respondents=200, tasks=12, spread=0.6, seed=0):
    people = cw.simulate_respondents(PHONES, PHONE_WORTHS, respondents=respondents, spread=spread, seed=seed)
    return cw.simulate_answers(random_design(PHONES, tasks=tasks, seed=seed), people, seed=seed)


def numbered_study(level_counts, *, none=False):
    levels = {f"Attribute {a + 1}": [f"L{i + 1}" for i in range(n)] for a, n in enumerate(level_counts)}
    return cw.Study(levels, none=none)


def simulated_answers(level_counts, *, respondents, tasks, alternatives, none=False, spread=0.8, seed=0):
    """Answers of any shape, from made-up part-worths."""
    study = numbered_study(level_counts, none=none)
    design = random_design(study, tasks=tasks, alternatives=alternatives, versions=300, seed=seed)
    people = cw.simulate_respondents(study, respondents=respondents, spread=spread, seed=seed)
    return cw.simulate_answers(design, people, seed=seed)


def appendix_design(worked):
    """The 12 tasks of the white paper's appendices."""
    example = worked["appendix_study"]
    study = cw.Study(example["attributes"], price="Price")
    levels = [
        [
            [attribute.index(label) for attribute, label in zip(study.attributes, product, strict=True)]
            for product in task
        ]
        for task in example["choice_sets"]
    ]
    return cw.Design(study, np.array([levels]))


def appendix_worths(values):
    return {"Brand": values[:3], "Colour": values[3:6], "Price": values[6:]}
