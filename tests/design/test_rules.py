from itertools import permutations, product

import numpy as np
import pytest
from studies import PHONES, numbered_study

import conjoint_widgets as cw

METHODS = ["efficient", "annealing"]


def random_request(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(2, 6, size=rng.integers(2, 6))
    attributes = {f"A{a}": list(range(count)) for a, count in enumerate(counts)}

    def combinations(most, sizes):
        chosen = (rng.permutation(len(counts))[: rng.choice(sizes)] for _ in range(rng.integers(most + 1)))
        return [{f"A{a}": int(rng.integers(counts[a])) for a in some} for some in chosen]

    rules = {
        "prohibit": combinations(5, [2, 2, 3]),
        "exclude": combinations(2, [9]),
        "include": combinations(2, [9]),
        "ranked": {
            name: rng.permutation(levels).tolist()
            for name, levels in attributes.items()
            if rng.random() < 0.4
        },
        "none": [False, True, "dual"][rng.integers(3)],
    }
    sizes = {"tasks": (4, 14), "alternatives": (2, 5), "versions": (1, 5), "holdouts": (0, 3)}
    options = {name: int(rng.integers(*span)) for name, span in sizes.items()}
    return attributes, rules, options | {"overlap": [None, 0, 0.5][rng.integers(3)]}


def check_rules(design, attributes, rules, options):
    """Checks the exported table with none of the package's own checks."""

    def matches(shown, rule):
        return all(shown[name] == level for name, level in rule.items())

    def no_worse(one, other):
        orders = rules["ranked"]
        return all(
            orders[name].index(one[name]) >= orders[name].index(other[name])
            if name in orders
            else one[name] == other[name]
            for name in attributes
        )

    frame = design.to_frame()
    size, count = options["alternatives"], options["tasks"] + options["holdouts"]
    assert len(frame) == options["versions"] * count * size
    differences = []
    for _, version in frame.groupby("version"):
        shown = version[list(attributes)].to_dict("records")
        tasks = [shown[start : start + size] for start in range(0, len(shown), size)]
        assert not any(matches(one, rule) for one in shown for rule in rules["prohibit"] + rules["exclude"])
        assert all(wanted in shown for wanted in rules["include"])
        assert not any(no_worse(*pair) for task in tasks for pair in permutations(task, 2))
        repeat = any("allow_repeat" in note for note in design.notes)
        assert len({frozenset(tuple(one.values()) for one in task) for task in tasks}) == count - repeat
        for task in (task for number, task in enumerate(tasks) if number not in design.holdout_tasks):
            x = np.array(
                [[one[name] == level for name in attributes for level in attributes[name]] for one in task]
            )
            differences += list(x - (0.0 if rules["none"] else 1.0) * x[0])
    parameters = sum(map(len, attributes.values())) - len(attributes) + bool(rules["none"])
    assert np.linalg.matrix_rank(differences) == parameters


@pytest.mark.parametrize("method", METHODS)
def test_random_studies_break_no_rule(method):
    made = 0
    for seed in range(50):
        attributes, rules, options = random_request(seed)
        try:
            design = cw.make_design(
                cw.Study(attributes, **rules), method=method, effort=0.02, seed=seed, **options
            )
        except cw.ConjointError as refusal:
            assert "No valid design was found" not in str(refusal)
            continue
        check_rules(design, attributes, rules, options)
        made += 1
    assert made >= 25


@pytest.mark.parametrize("method", METHODS)
def test_a_prohibited_pair_never_comes_back(method):
    attributes = {"Brand": ["A", "B"], "Price": [20, 25, 30], "Size": ["S", "L"]}
    study = cw.Study(attributes, prohibit=[{"Brand": "A", "Price": 20}])
    frame = cw.make_design(study, tasks=12, alternatives=4, versions=30, method=method, effort=0.1).to_frame()
    assert frame.query("Brand == 'A' and Price == 20").empty
    assert len(frame.query("Price == 20")) > 200


@pytest.mark.parametrize("method", METHODS)
def test_too_many_tasks_are_refused_with_the_largest_number(method):
    with pytest.raises(cw.ConjointError, match=r"Only 4 different tasks.*at most 4"):
        cw.make_design(numbered_study([2, 2]), tasks=8, alternatives=3, method=method)


@pytest.mark.parametrize("method", METHODS)
def test_only_the_rules_that_conflict_are_named(method):
    rules = [{"Brand": "A", "Colour": ["Black", "Blue"]}, {"Colour": "Red", "Price": [100, 105]}]
    rules += [{"Brand": "A", "Price": [110, 115]}, {"Brand": "B", "Colour": "Blue"}]
    with pytest.raises(cw.ConjointError, match='Brand "A" can never be shown') as refusal:
        cw.make_design(PHONES.replace(prohibit=rules), method=method, versions=2, effort=0.05)
    assert str(refusal.value).count("no ") == 6
    assert 'Brand "B"' not in str(refusal.value)


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        (numbered_study([2, 2]), {"alternatives": 5}, "only 4 different products"),
        (numbered_study([5, 5]), {"tasks": 3, "versions": 1}, "at least 4 tasks"),
        (cw.Study({"Size": [1, 2, 3]}, ranked={"Size": [1, 2, 3]}), {}, "avoid_dominated"),
        (
            PHONES.replace(
                include=[{"Brand": "A", "Colour": "Red", "Price": 100}],
                prohibit=[{"Brand": "A", "Price": 100}],
            ),
            {},
            'included Brand "A".*no Brand "A" with Price "100"',
        ),
        (
            PHONES.replace(
                prohibit=[{"Brand": "A", "Price": [100, 105]}, {"Brand": ["B", "C"], "Price": [110, 115]}]
            ),
            {},
            '"Brand" and "Price" could not be estimated',
        ),
    ],
)
def test_impossible_requests_name_the_cause(study, options, message):
    with pytest.raises(cw.ConjointError, match=message):
        cw.make_design(study, **options)


def test_rules_too_tight_for_random_products_are_still_met():
    # Each attribute must be within one level of the next, which one product in 40,000 is.
    study = numbered_study([8] * 11)
    rules = [
        {study.names[a]: f"L{x + 1}", study.names[a + 1]: f"L{y + 1}"}
        for a, x, y in product(range(10), range(8), range(8))
        if abs(x - y) > 1
    ]
    design = cw.make_design(study.replace(prohibit=rules), versions=10, effort=0.05)
    assert np.abs(np.diff(design.levels, axis=3)).max() == 1
