import numpy as np
import pytest
from studies import PHONES

import conjoint_widgets as cw
from conjoint_widgets.fit.problem import orthonormal_contrasts


def test_effects_coding_with_none(worked):
    example = worked["estimation"]["effects_coding_2_1"]
    study = cw.Study({"Size": ["Small", "Medium", "Large"]}, none=True)
    coding = cw.Coding.of(study)
    rows = coding.encode(np.array([[0], [1], [2], [-1]]), np.array([False, False, False, True]))
    assert rows.tolist() == [example[name] for name in ("Small", "Medium", "Large", "none_option")]
    assert [level for _, level in coding.columns] == example["columns"]
    assert cw.Coding.of(study.replace(none=False)).n_parameters == example["parameters_without_none"]


@pytest.mark.parametrize(("levels", "key"), [(3, "three_levels"), (4, "four_levels")])
def test_unit_variance_in_contrasts_is_the_papers_initial_covariance(worked, levels, key):
    basis = orthonormal_contrasts(cw.Coding.of(cw.Study({"A": range(levels)})), np.ones(levels - 1))
    np.testing.assert_allclose(basis @ basis.T, worked["estimation"]["derived_initial_V"][key], atol=1e-6)


def test_amounts_between_levels_are_interpolated_and_outside_refused():
    coding = cw.Coding.of(cw.Study({"Price": ["$6", "$2", "$4"]}))
    at = lambda price, **options: coding.product({"Price": price}, **options)  # noqa: E731
    np.testing.assert_allclose(at("$4.50"), 0.75 * at(4) + 0.25 * at(6))
    np.testing.assert_allclose(at(8, extrapolate=True), 2 * at(6) - at(4))
    with pytest.raises(cw.ConjointError, match=r"outside the tested range, \$2 to \$6"):
        at(60)


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ({"linear": ["Price"]}, np.array([[100], [105], [110], [115]])),
        ({"log": ["Price"]}, np.log([[100], [105], [110], [115]])),
        ({"piecewise": {"Price": [105]}}, np.array([[1, 0], [0, 1], [-0.5, 0], [-1, -1]])),
    ],
)
def test_curves_are_centred_on_the_tested_levels(terms, expected):
    effect = cw.Coding.of(PHONES, **terms).effects[2]
    np.testing.assert_allclose(effect.table, expected - expected.mean(axis=0), atol=1e-12)


def test_an_interaction_is_the_product_of_its_attributes_columns():
    coding = cw.Coding.of(PHONES, linear=["Price"], interactions=[("Price", "Brand")])
    row = coding.product({"Brand": "C", "Colour": "Blue", "Price": 115})
    assert row.tolist() == [-1, -1, 0, 1, 7.5, -7.5, -7.5, 0]
    assert coding.encode(np.array([[2, 1, 3]]))[0].tolist() == row.tolist()
