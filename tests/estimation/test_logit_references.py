"""The logit against published tables and other programs' results."""

import numpy as np
import pandas as pd
import pytest

import conjoint_widgets as cw
from conjoint_widgets.fit.inference import z_tests

MODES = {
    "linear": ["time", "access", "cost"],
    "base": {"alternative": "car", "service": "no frills"},
    "fixed": {"service": {"not offered": 0}},
}
SLIDE_ROWS = {
    "asc_bus": ("alternative", "bus"),
    "asc_air": ("alternative", "air"),
    "asc_rail": ("alternative", "rail"),
    "b_tt": ("time", "slope"),
    "b_access": ("access", "slope"),
    "b_cost": ("cost", "slope"),
    "b_wifi": ("service", "wifi"),
    "b_food": ("service", "food"),
}
SPECIFICATIONS = {
    "camera": {"linear": ["price"], "coding": "dummy"},
    "camera_all_categorical": {"coding": "dummy"},
    "apollo_mode_choice_sp": MODES,
    "electricity": {
        "linear": ["fixed_price", "contract_years"],
        "base": {"supplier": "unfamiliar", "rate": "fixed"},
    },
    "yogurt": {"linear": ["price"], "base": {"brand": "dannon"}},
}


@pytest.fixture(scope="module")
def modes(shared):
    return cw.read_answers(shared / "data" / "apollo_mode_choice_sp_long.csv")


def by_term(table):
    return table.set_index(["attribute", "level"])


def test_the_mode_choice_table_of_the_slides(modes, worked):
    table = by_term(cw.fit_mnl(modes, bootstrap=1000, **MODES).table())
    for printed in worked["slides"]["mode_choice"]["rows"]:
        row = table.loc[SLIDE_ROWS[printed["name"]]]
        assert row["estimate"] == pytest.approx(printed["estimate"], abs=2e-5)
        digit = 1e-8 if printed["name"] == "b_tt" else 1e-6
        assert row["se"] == pytest.approx(printed["se"], rel=1e-4, abs=digit / 2)
        assert row["se_robust"] == pytest.approx(printed["robust_se"], rel=1e-4, abs=digit / 2)
        assert row["estimate"] / row["se"] == pytest.approx(printed["printed_t"], abs=0.02)
        assert row["t"] == pytest.approx(printed["printed_robust_t"], abs=0.02)
        # Each bootstrap error has a relative noise of about 2 to 3%.
        assert row["se_bootstrap"] == pytest.approx(printed["bootstrap_se"], rel=0.1)
    assert table.loc[("alternative", "car"), ["estimate", "status"]].tolist() == [0, "base"]
    assert table.loc[("service", "not offered"), ["estimate", "status"]].tolist() == [0, "fixed"]


def test_a_level_confounded_with_the_constants_is_named_and_not_shown(modes, references):
    with pytest.warns(cw.ConjointWarning, match="not offered"):
        fit = cw.fit_mnl(modes, linear=MODES["linear"])
    expected = references["models"]["apollo_mode_choice_sp"]
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-3)
    assert fit.n_parameters == 8
    table = by_term(fit.table(base=MODES["base"]))
    hidden = table[table["status"] == "confounded"]
    assert set(hidden.index) == {("alternative", "air"), ("alternative", "rail"), ("service", "not offered")}
    assert hidden.drop(columns="status").isna().all(axis=None)
    assert table.loc[("service", "wifi"), "estimate"] == pytest.approx(0.951501, abs=1e-5)


def test_every_reference_model_has_a_specification(references):
    assert set(references["models"]) == set(SPECIFICATIONS)


@pytest.mark.parametrize("name", SPECIFICATIONS)
def test_reference_models(name, shared, references):
    expected = references["models"][name]
    fit = cw.fit_mnl(cw.read_answers(shared / "data" / expected["file"]), **SPECIFICATIONS[name])
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-3)
    assert fit.null_log_likelihood == pytest.approx(expected["log_likelihood_0"], abs=1e-3)
    assert fit.n_parameters == expected["parameters"]
    factor = np.sqrt(expected["respondents"] / (expected["respondents"] - 1))
    for key, theirs in expected["coefficients"].items():
        attribute, _, level = key.partition("=")
        table, sign, unit = by_term(fit.table()), 1, 1
        if name == "camera" and attribute == "brand":  # measured from None
            table, attribute, sign = by_term(fit.table(base={"brand": level})), "none", -1
        if key == "price/100":
            attribute, unit = "price", 100
        row = table.loc[("None", "None") if attribute == "none" else (attribute, level or "slope")]
        assert sign * unit * row["estimate"] == pytest.approx(theirs["estimate"], abs=1e-5)
        assert unit * row["se"] == pytest.approx(theirs["se"], rel=1e-5)
        assert unit * row["se_robust"] == pytest.approx(theirs["se_robust"] * factor, rel=1e-5)


@pytest.mark.parametrize("model", ["model_1", "model_2"])
def test_the_hit_rate_example(model, worked):
    example = worked["slides"]["hit_rate"]
    rows = [
        (person, 1, int(choice == option), p if option == "A" else 1 - p)
        for person, (choice, p) in enumerate(zip(example["choices"], example[model]["p_A"], strict=True))
        for option in "AB"
    ]
    scores = cw.prediction_scores(pd.DataFrame(rows, columns=["respondent", "task", "chosen", "probability"]))
    expected = [example[model][key] for key in ("log_likelihood", "mean_p_chosen", "hit_rate")]
    assert scores.loc[0, ["log_likelihood", "average_probability", "hit_rate"]].tolist() == pytest.approx(
        expected, abs=1e-5
    )
    assert "worse model" in repr(scores)


def test_critical_values_and_p_values(worked):
    slides, one = worked["slides"], np.ones(1)
    critical = slides["critical_values"]
    for confidence, two_sided, one_sided in zip(
        *(critical[k] for k in ("confidence", "two_sided", "one_sided")), strict=True
    ):
        assert z_tests(0 * one, one, confidence)["high"] == pytest.approx(two_sided, abs=1e-5)
        assert z_tests(one_sided * one, one, signs=one)["p_one_sided"] == pytest.approx(
            1 - confidence, rel=1e-4
        )
    tests = z_tests(np.array(slides["p_values"]["t"]), one, signs=one)
    assert tests["p"] == pytest.approx(slides["p_values"]["two_sided"], rel=1e-5)
    assert tests["p_one_sided"] == pytest.approx(slides["p_values"]["one_sided"], rel=1e-5)
    cost = slides["one_sided_example"]
    tests = z_tests(cost["estimate"] * one, cost["se"] * one, signs=np.array([-1, 1]))
    assert tests["p_one_sided"] == pytest.approx([cost["p_one_sided"], 1 - cost["p_one_sided"]], rel=1e-5)
    for row in slides["mode_choice"]["rows"]:
        p = z_tests(row["estimate"] * one, row["se"] * one)["p"]
        assert p == pytest.approx(row["p_two_sided"], rel=1e-5, abs=0)


def test_observed_shares_allow_for_availability(modes):
    constants_only = {**MODES, "fixed": {"time": 0, "access": 0, "cost": 0, "service": 0}}
    shares = cw.fit_mnl(modes, **MODES).statistics()["value"]["log_likelihood_observed_shares"]
    assert shares == pytest.approx(cw.fit_mnl(modes, **constants_only).log_likelihood, abs=1e-6)
