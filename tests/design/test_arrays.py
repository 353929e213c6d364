from itertools import combinations

import numpy as np
import pytest

import conjoint_widgets as cw
from conjoint_widgets.algorithms.design_arrays import best_column, coincidences, even_column, j2, j2_bounds
from conjoint_widgets.algorithms.design_fields import field_array
from conjoint_widgets.algorithms.design_solver import candidate_columns
from conjoint_widgets.design.arrays import ArraySearch


def is_orthogonal(array, counts):
    cells = (
        np.bincount(array[:, a] * counts[b] + array[:, b], minlength=counts[a] * counts[b])
        for a, b in combinations(range(len(counts)), 2)
    )
    return all(len(set(cell)) == 1 for cell in cells)


def test_the_orthogonal_plan_of_section_1_2(worked):
    example = worked["design"]["omep_1_2"]
    columns = [np.unique(column, return_inverse=True)[1] for column in np.array(example["rows"]).T]
    quality = cw.judge_array(np.column_stack(columns))
    assert (quality.j2, quality.j2_bound, quality.a2) == (
        example["J2"],
        example["lower_bound"],
        example["A2"],
    )
    assert quality.orthogonal_columns == 3


def test_run_sizes_of_section_1_3(worked):
    example = worked["design"]["run_size_1_3"]
    quality = cw.judge_array(cw.orthogonal_array(example["levels"], runs=30, effort=0.1))
    assert quality.orthogonal_multiple == example["orthogonal_multiple"]
    assert quality.balanced_multiple == example["balanced_multiple"]
    assert quality.balanced
    assert quality.a2 == pytest.approx((quality.j2 - quality.j2_bound) / 30**2)


def test_coincidences_of_equation_1_1(worked):
    example = worked["design"]["coincidences_1_1"]
    assert coincidences(np.array(example["matrix"]), [1] * 4)[tuple(example["rows"])] == example["delta"]


@pytest.mark.parametrize("natural", [False, True])
def test_the_swap_of_section_1_3_1(worked, natural):
    example = worked["design"]["swap_1_3_1"]
    figures = example["derived_natural_weights"] if natural else example
    weights, x = figures["weights"], np.array(example["X"])
    before, after = (coincidences(np.c_[x, example[key]], weights) for key in ("column", "column_after"))
    assert (before / weights[0]).tolist() == example["delta_before"]
    assert (after / weights[0]).tolist() == example["delta_after"]
    assert (j2(before), j2(after)) == (figures["J2_before"], figures["J2_after"])
    assert j2(before) - j2(after) == 2 * figures["Delta"]
    assert j2_bounds(4, [2, 2, 2], weights)[2] == figures["L3"]
    assert coincidences(x, [1, 1]).tolist() == example["delta_X"]
    assert (j2(coincidences(x, [1, 1])), j2_bounds(4, [2, 2], [1, 1])[1]) == (example["J2_X"], example["L2"])

    found, start = np.zeros(4, dtype=np.int32), np.array([example["column"]], dtype=np.int32)
    scratch, state = np.zeros((2, 4), dtype=np.int64), np.ones(1, dtype=np.uint64)
    best_column(
        coincidences(x, weights[:2]), start, np.ones((4, 2), dtype=bool), 1, 0.0, scratch, found, state
    )
    assert j2(coincidences(np.c_[x, found], weights)) == figures["J2_after"]


def test_inclusions_of_section_1_4_1(worked):
    example = worked["design"]["inclusions_1_4_1"]
    included = np.array(example["must_include"], dtype=np.int32)
    assert even_column(9, 3, included[:, 0], np.random.default_rng(0)).tolist() == example["first_column"]
    array = ArraySearch((3, 3, 3), 9, included=included).best(1, [0])
    assert array[:2].tolist() == example["must_include"]
    assert is_orthogonal(array, [3, 3, 3])


def test_candidate_columns_of_section_1_4_2(worked):
    example = worked["design"]["exclusions_1_4_2"]
    x, ban = np.c_[example["X"], [-1] * 6], ((1, 2), (2, 0))
    allowed = ArraySearch((3, 3, 2), 6, [ban]).allowed(x, 2)
    assert [np.flatnonzero(~level).tolist() for level in allowed.T] == example["rows_closed_to_level"]
    columns = sorted(candidate_columns(allowed, 100).tolist())
    assert columns == example["feasible_columns"]
    assert [j2(coincidences(np.c_[x[:, :2], column], example["weights"])) for column in columns] == example[
        "J2"
    ]
    pinned = ArraySearch((3, 3, 2), 6, [ban], np.array([[0, 0, 1]])).allowed(x, 2)
    assert candidate_columns(pinned, 100).tolist() == [example["only_column_with_level_1_in_row_0"]]


def test_balance_gives_way_when_the_rules_leave_no_even_column():
    allowed = np.array([[True, True]] * 2 + [[False, True]] * 4)
    assert candidate_columns(allowed, 10).tolist() == [[0, 0, 1, 1, 1, 1]]


@pytest.mark.parametrize(
    ("counts", "runs"),
    [([2] * 31, 32), ([4] * 21, 64), ([5] * 6, 25), ([8] * 9, 64), ([9] * 10, 81), ([4, 4, *[2] * 9], 16),
     ([9, *[3] * 36], 81), ([8, 4, 4, 2], 64), ([7] * 8, 49)],
)  # fmt: skip
def test_finite_fields_give_orthogonal_arrays(counts, runs):
    assert is_orthogonal(field_array(counts, runs), counts)
    assert is_orthogonal(cw.orthogonal_array(counts, runs=runs, seed=3), counts)


@pytest.mark.parametrize(("counts", "runs"), [([3, 3, 3, 2], 18), ([2] * 11, 12), ([3, 3, 4], 36), ([2], 2)])
def test_search_finds_orthogonal_arrays_with_different_rows(counts, runs):
    array = cw.orthogonal_array(counts, runs=runs, seed=1)
    assert is_orthogonal(array, counts)
    assert len(np.unique(array, axis=0)) == runs


def test_columns_that_cannot_be_balanced_are_as_even_as_possible():
    array = cw.orthogonal_array([3, 3, 5, 2], runs=12, effort=0.2)
    assert [sorted(np.bincount(column)) for column in array.T] == [[4] * 3, [4] * 3, [2, 2, 2, 3, 3], [6, 6]]


@pytest.mark.parametrize(("levels", "runs"), [([3, 1], 6), ([5, 2], 4), ([], 4), ("33", 9), ([2, 2], 10**6)])
def test_faulty_requests_are_refused(levels, runs):
    with pytest.raises(cw.ConjointError):
        cw.orthogonal_array(levels, runs=runs)
