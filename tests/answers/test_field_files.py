"""Real exports, against the counts and log-likelihoods that other programs get from them."""

import numpy as np
import pandas as pd
import pytest

import conjoint_widgets as cw

KEYWORDS = {
    "sawtooth_solar_with_fixed_task": {"holdout": False},
    "qualtrics_cbc_chile_dual_response": {"dual_response": True},
}
KEYS = [
    *KEYWORDS,
    *["sawtooth_single", "sawtooth_solar", "sawtooth_cruise", "sawtooth_cruise_none_edited", "surveydown"],
    *["qualtrics_cbc_chile", "qualtrics_embedded_communities", "qualtrics_legacy_candidates"],
    "choicemodelr_datar",
]


def read(files, key):
    return cw.read_answers(files[0], design=files[1] if len(files) > 1 else None, **KEYWORDS.get(key, {}))


@pytest.mark.parametrize("key", KEYS)
def test_counts_and_log_likelihood(shared, references, key):
    expected = references["field"][key]
    answers = read([shared / "data" / name for name in expected["file"]], key)
    fitted = answers.select_tasks(~answers.holdout)
    assert answers.n_respondents == expected["respondents"]
    assert answers.n_tasks + (answers.forced >= 0).sum() == expected["tasks"]
    assert fitted.is_none[fitted.chosen].sum() == expected["none_chosen"]
    fit = cw.fit_mnl(answers)
    assert fit.n_parameters == expected["parameters"]
    assert fit.log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-3)
    if counts := expected.get("counts"):
        by_position = pd.Series(fitted.alternative_labels[fitted.chosen]).astype(str).value_counts()
        assert by_position.to_dict() == counts["choices_by_position"]
        assert len(fitted.levels) == counts["rows"]
        assert dict(zip(answers.study.names, answers.study.level_counts, strict=True)) == {
            name.split(" - ")[-1].strip(): count for name, count in counts["levels"].items()
        }


@pytest.mark.parametrize("key", [key for key in KEYS if "cruise" not in key and "dual" not in key])
def test_the_order_of_rows_and_columns_does_not_matter(shared, references, key):
    expected, rng, frames = references["field"][key], np.random.default_rng(1), []
    headers = 1 if "legacy" in key else 2 if "qualtrics" in key else 0
    for name in expected["file"]:
        frame = pd.read_csv(
            shared / "data" / name, sep=";" if "single" in key else ",", dtype=str, na_filter=False
        )
        rows = [*range(headers), *headers + rng.permutation(len(frame) - headers)]
        frames.append(frame.iloc[rows, rng.permutation(frame.shape[1])])
    assert cw.fit_mnl(read(frames, key)).log_likelihood == pytest.approx(expected["log_likelihood"], abs=1e-3)


@pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")
@pytest.mark.parametrize(
    ("key", "linear"),
    [
        ("camera", ["price"]),
        ("camera_all_categorical", []),
        ("electricity", ["fixed_price", "contract_years"]),
        ("yogurt", []),
        ("apollo_mode_choice_sp", ["access"]),
    ],
)
def test_long_files(shared, references, key, linear):
    expected = references["models"][key]
    answers = cw.read_answers(shared / "data" / expected["file"])
    assert (answers.n_respondents, answers.n_tasks) == (expected["respondents"], expected["tasks"])
    assert cw.fit_mnl(answers, linear=linear).log_likelihood == pytest.approx(
        expected["log_likelihood"], abs=1e-4
    )


@pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")
def test_apollo_wide_agrees_with_its_long_form_in_any_column_order(shared, references):
    path = shared / "data" / "apollo_mode_choice_wide.csv"
    assert cw.read_answers(path).n_tasks == 8000
    stated = pd.read_csv(path).query("SP == 1")
    for frame in (stated, stated.iloc[::-1, ::-1]):
        answers = cw.read_answers(frame)
        assert set(answers.study.names) == {"alternative", "time", "cost", "access", "service"}
        expected = references["models"]["apollo_mode_choice_sp"]["log_likelihood"]
        assert cw.fit_mnl(answers, linear=["access"]).log_likelihood == pytest.approx(expected, abs=1e-3)


def test_cho_takes_labels(shared):
    field = shared / "data" / "field"
    plain = cw.read_answers(field / "sawtooth_cruise.cho")
    labelled = cw.read_answers(field / "sawtooth_cruise.cho", labels=field / "sawtooth_cruise_labels.xlsx")
    assert labelled.study["Att 4"].levels == ("Feature 1", "Feature 2", "Feature 3")
    assert np.array_equal(plain.levels, labelled.levels)


def test_design_only_files_load(shared):
    donors = cw.read_design(shared / "data" / "field" / "qualtrics_cbc_design_donors.csv")
    assert donors.levels.shape == (130, 12, 3, 6)
    assert donors.study.level_counts == (4, 4, 2, 2, 3, 3)
    agora = cw.read_design(shared / "data" / "field" / "ngene_agora.ngd")
    assert agora.levels.shape == (2, 9, 2, 4)
    assert agora.study.none
    assert agora.to_frame().iloc[0].tolist() == [1, 1, 1, 1, 0, 1, 41]
