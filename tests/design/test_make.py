from itertools import combinations, product

import numpy as np
import pytest
from studies import PHONE_WORTHS, PHONES, appendix_design, numbered_study

import conjoint_widgets as cw
from conjoint_widgets.algorithms import executors, threads
from conjoint_widgets.algorithms.design_grouping import set_energy
from conjoint_widgets.algorithms.design_rules import random_state
from conjoint_widgets.algorithms.design_search import Goal, Run, all_moves, anneal
from conjoint_widgets.design.annealing import scaled_worths
from conjoint_widgets.design.model import Model, ranked_part_worths
from conjoint_widgets.design.rules import Frame, rules_of

METHODS = ["efficient", "annealing"]
BY_PRICE = {"Price": ["$115", "$110", "$105", "$100"]}


def quick(study, **options):
    return cw.make_design(study, **{"effort": 0.05, "versions": 10, **options})


def test_overlap_and_energy_of_section_1_5_1(worked):
    example = worked["design"]["overlap_1_5_1"]
    for labels, expected in zip(np.array(example["choice_set"]).T, example["overlap"], strict=True):
        tasks = np.unique(labels, return_inverse=True)[1].astype(np.int32).reshape(1, 3, 1)
        assert 2 * set_energy(tasks, 0, np.zeros((1, 3)), 0.0) ** 0.5 == expected

    design, checks = appendix_design(worked), worked["appendix_study"]["checks"]
    for ranked, key in [({}, "energy_unordered_overlap_0"), (BY_PRICE, "energy_price_ordered_overlap_0")]:
        worths = scaled_worths(Model.of(design.study.replace(ranked=ranked), "ranked"))
        energy = sum(set_energy(design.levels[0].astype(np.int32), at, worths, 0.0) for at in range(12))
        assert energy == pytest.approx(checks[key], abs=1e-5)


def test_ranked_priors_of_section_1_5_2(worked):
    study = cw.Study({"Size": list("ABCDE")}, ranked={"Size": list("BCDEA")})
    values = worked["design"]["prior_part_worths_1_5_2"]["values"]
    assert ranked_part_worths(study)["Size"].tolist() == [values[-1], *values[:-1]]


def test_annealing_matches_the_measured_efficiencies(worked):
    study, measured = (
        appendix_design(worked).study,
        worked["design"]["measured_grouping_efficiency"]["results"],
    )
    for overlap in (0, 1):
        design = cw.make_design(study, versions=1, method="annealing", overlap=overlap)
        low, high = measured[f"unordered_overlap_{overlap}"]["eff_zero_range"]
        assert low - 0.02 <= cw.judge_design(design).efficiency <= high + 0.02


@pytest.mark.parametrize("none", [False, True])
def test_annealing_never_leaves_a_ranked_price_unidentified(worked, none):
    study = appendix_design(worked).study.replace(ranked=BY_PRICE, none=none)
    design = cw.make_design(study, versions=1, method="annealing", overlap=1)
    assert cw.judge_design(design).efficiency > 0.3
    assert any("Utility balance was eased" in note for note in design.notes)


def test_the_search_scores_what_plain_algebra_scores_and_stops_at_a_local_optimum():
    study = PHONES.replace(prohibit=[{"Brand": "A", "Price": 100}])
    model = Model.of(study, PHONE_WORTHS, ["Price"], [("Brand", "Price"), ("Brand", "Colour")])
    rng, nothing = np.random.default_rng(0), np.zeros((0, 3, 3), dtype=np.int32)
    frame = Frame(study, rules_of(study, False), 14, nothing[:, 0], nothing)
    goal = Goal(model.odds(0, 1, rng), np.ones(1), np.zeros(3), np.full((1, 3), -1))
    gaps = []
    for sweeps in (0, 30):
        levels, keys = frame.start(1, rng)
        levels[0, 0, 0, 1] = -1 if not sweeps else levels[0, 0, 0, 1]  # an attribute that is not shown
        schedule, moves = np.tile([0.0, 0, 1], (sweeps, 1)), all_moves((3, 3, 4), 3)
        run = Run(levels, frame.locked, keys, moves, len(moves), schedule, random_state(rng))
        score = anneal(model.features, goal, frame.rules, run)
        best = np.linalg.slogdet(model.pooled(levels))[1]
        gaps.append(score - best)
    assert gaps[0] == pytest.approx(gaps[1], abs=0.01)
    for task, alternative, a, level in product(range(14), range(3), range(3), range(3)):
        changed = levels.copy()
        changed[0, task, alternative, a] = level
        if not cw.judge_design(cw.Design(study, changed.repeat(2, axis=0))).faults:
            assert np.linalg.slogdet(model.pooled(changed))[1] < best + 1e-3


@pytest.mark.parametrize("method", METHODS)
def test_one_seed_gives_one_design_on_any_number_of_cores(method, monkeypatch):
    def made(cores, seed):
        for module in (threads, executors):
            monkeypatch.setattr(module, "cores", lambda: cores)
        return [quick(PHONES, method=method, versions=versions, seed=seed).levels for versions in (1, 25)]

    assert all(map(np.array_equal, made(1, 5), made(3, 5), strict=True))
    assert not any(map(np.array_equal, made(1, 5), made(1, 6), strict=True))


def test_versions_are_balanced_in_levels_and_positions():
    quality = cw.judge_design(quick(numbered_study([5, 4, 3, 2]), versions=40, effort=0.3))
    assert (quality.frequencies()["balance"] - 1).abs().max() < 0.02
    assert (quality.positions() - 1 / 3).abs().max().max() < 0.01
    assert quality.efficiency > 0.995
    assert quality.version_d_errors.max() < 1.06 * quality.d_error


def test_versions_too_short_to_stand_alone_are_good_together():
    quality = cw.judge_design(quick(numbered_study([6, 5, 4, 4, 3]), tasks=5, versions=6, effort=0.3))
    assert np.isinf(quality.version_d_errors).all()
    assert quality.efficiency > 0.97


def test_a_slope_still_shows_every_level_about_equally():
    shown = cw.judge_design(quick(PHONES, versions=1, linear=["Price"])).frequencies().loc["Price", "shown"]
    assert shown.between(8, 10).all()


@pytest.mark.parametrize("share", [0, 0.25, 0.6])
def test_the_share_of_overlap_is_met(share):
    overlap = cw.judge_design(quick(PHONES, overlap=share, priors=PHONE_WORTHS)).overlap()
    assert overlap["repeated"].to_numpy() == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("model", [{"priors": PHONE_WORTHS}, {"interactions": [("Brand", "Colour")]}])
def test_designing_for_a_model_beats_ignoring_it(model):
    aimed, plain = (cw.judge_design(quick(PHONES, **options), **model).d_error for options in (model, {}))
    assert aimed < 0.98 * plain


def test_uncertain_priors_protect_against_wrong_ones():
    study, rng = numbered_study([3, 3, 3]), np.random.default_rng(0)
    priors = dict.fromkeys(study.names, np.array([-1.5, 0, 1.5]))
    truths = [{name: worth + rng.normal(0, 1, 3) for name, worth in priors.items()} for _ in range(150)]
    sure, unsure = (
        np.mean([np.linalg.slogdet(Model.of(study, truth).pooled(design.levels))[1] for truth in truths])
        for design in (quick(study, versions=1, priors=priors, prior_sd=sd, effort=0.2) for sd in (0, 1))
    )
    assert unsure > sure


def test_hold_out_tasks_are_the_same_in_every_version():
    design = quick(PHONES, holdouts=2)
    assert design.levels.shape[1] == 14
    assert design.holdout_tasks == (4, 9)
    assert (design.levels[:, [4, 9]] == design.levels[0, [4, 9]]).all()

    task = [{"Brand": brand, "Colour": "Red", "Price": 105} for brand in "ABC"]
    frame = quick(PHONES, holdouts=[task]).to_frame()
    assert frame.query("version == 7 and task == 7")[list(PHONES.names)].to_dict("records") == task


def test_a_task_is_asked_twice_only_where_allowed_and_said():
    study = numbered_study([3, 3, 3])
    options = {"tasks": 9, "versions": 1, "priors": {name: [-1, 0, 1] for name in study.names}, "effort": 0.3}
    for allowed in (True, False):
        design = cw.make_design(study, allow_repeat=allowed, **options)
        tasks = [frozenset(map(tuple, task)) for task in design.levels[0]]
        assert len(set(tasks)) == 9 - allowed
        assert (tasks[0] == tasks[-1]) == allowed == any("allow_repeat" in note for note in design.notes)


@pytest.mark.parametrize("method", METHODS)
def test_an_ordinary_design_reports_progress_and_can_be_cut_short(method):
    study, options = numbered_study([3] * 4, none=True), {"versions": 24, "method": method}
    records = list(cw.design_job(study, effort=0.2, **options))
    assert records[-1].done == records[-1].total
    assert not cw.judge_design(records[-1].result()).faults
    assert all("<svg" in cw.to_svg(chart) for chart in cw.design_progress_charts(records[-1].figures))

    hurried = cw.make_design(study, time_limit=0, **options | {"versions": 500})
    assert not cw.judge_design(hurried).faults
    assert any("stopped early" in note for note in hurried.notes)


@pytest.mark.parametrize("method", METHODS)
def test_twenty_attributes_of_ten_levels(method):
    study = numbered_study([10] * 20).replace(prohibit=[{"Attribute 1": "L1", "Attribute 2": "L2"}])
    quality = cw.judge_design(quick(study, alternatives=4, versions=15, method=method))
    assert not quality.faults
    assert quality.efficiency > (0.9 if method == "efficient" else 0.7)


def test_none_is_recovered_from_a_design_of_numeric_attributes():
    study = cw.Study(
        {"Price": [1, 2, 3], "Size": [1, 2, 4], "Speed": [5, 10, 15], "Box": ["A", "B"]}, none=True
    )
    linear = ["Price", "Size", "Speed"]
    people = cw.simulate_respondents(study, {"Price": [0.5, 0, -0.5], "None": -2}, respondents=1000)
    answers = cw.simulate_answers(quick(study, tasks=8, linear=linear), people)
    none = cw.fit_mnl(answers, linear=linear).table().iloc[-1]
    assert abs(none["estimate"] + 2) < 3 * none["se"] < 0.3


@pytest.mark.parametrize(
    "options",
    [{"tasks": 0}, {"alternatives": 2.5}, {"method": "best"}, {"priors": "none"}, {"overlap": 30},
     {"priors": {"Price": [100, 105, 110, 150]}}, {"priors": {"Cost": [1]}}, {"prior_sd": -1},
     {"holdouts": [[{"Brand": "A"}] * 3]}, {"holdouts": "two"}, {"versions": 10**8},
     {"prior_sd": 1, "method": "annealing"}, {"seed": -1}],
)  # fmt: skip
def test_faulty_options_are_refused(options):
    with pytest.raises(cw.ConjointError):
        cw.make_design(PHONES, **options)


def test_one_product_against_none():
    quality = cw.judge_design(quick(PHONES, alternatives=1))
    assert not quality.faults
    assert (quality.frequencies()["balance"] - 1).abs().max() < 0.05


def test_every_possible_task_can_be_asked():
    design = quick(numbered_study([2, 2, 2]), tasks=28, alternatives=2, versions=2)
    everything = {frozenset(pair) for pair in combinations(product(range(2), repeat=3), 2)}
    assert all({frozenset(map(tuple, task)) for task in tasks} == everything for tasks in design.levels)


def test_a_shelf_is_balanced_though_few_of_its_moves_are_tried():
    study = numbered_study([40, 6]).replace(prohibit=[{"Attribute 1": "L1", "Attribute 2": "L2"}])
    quality = cw.judge_design(quick(study, tasks=6, alternatives=24, versions=20))
    assert not quality.faults
    assert quality.efficiency > 0.995
    assert (quality.frequencies()["balance"] - 1).abs().max() < 0.05


def test_annealing_that_is_cut_short_has_enough_versions_for_the_model():
    options = {"tasks": 2, "alternatives": 2, "versions": 500, "method": "annealing", "time_limit": 0}
    assert not cw.judge_design(quick(numbered_study([4, 4, 4]), **options)).faults


@pytest.mark.parametrize("function", [cw.make_design, cw.judge_design, cw.simulate_power, cw.counts])
def test_a_file_name_in_place_of_an_object_is_refused(function):
    with pytest.raises(cw.ConjointError, match="not str"):
        function("study.toml")
