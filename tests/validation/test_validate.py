import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import PHONE_WORTHS, PHONES, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.checks import held_out
from conjoint_widgets.fit import base

LOGITS = {"Levels": {"estimator": "logit"}, "Blind to price": {"estimator": "logit", "fixed": {"Price": 0}}}


@pytest.fixture(scope="module")
def answers():
    return phone_answers(respondents=120, spread=1.0)


@pytest.fixture(scope="module")
def with_holdouts():
    """Everyone's last two tasks are the same, and are held out."""
    levels = random_design(PHONES).levels
    levels[:, -2:] = [[[0, 0, 3], [1, 1, 1], [2, 2, 0]], [[0, 2, 0], [0, 2, 0], [1, 0, 2]]]
    people = cw.simulate_respondents(PHONES, PHONE_WORTHS, respondents=150, spread=0.5)
    answers = cw.simulate_answers(cw.Design(PHONES, levels), people)
    return replace(answers, holdout=answers.task_labels > 10)


def held_out_predictions(answers, **options):
    return cw.fit_mnl(answers, **options).predict(answers.select_tasks(answers.holdout))


def test_every_score_matches_plain_arithmetic(with_holdouts):
    result = cw.validate(with_holdouts, LOGITS)
    full, blind = held_out_predictions(with_holdouts), held_out_predictions(with_holdouts, fixed={"Price": 0})
    logs = [np.log(one.query("chosen == 1").set_index("respondent")["probability"]) for one in (full, blind)]
    each = (logs[1] - logs[0]).groupby("respondent").mean()
    shares = full.groupby(["task", "alternative"])[["chosen", "probability"]].mean()
    table = result.table()
    assert (result.over, result.best, table["tasks"].tolist()) == ("holdouts", "Levels", [300, 300])
    assert table["log_likelihood"].tolist() == pytest.approx([one.sum() for one in logs])
    assert table.loc["Blind to price", ["difference", "se"]].tolist() == pytest.approx(
        [each.mean(), each.sem()]
    )
    assert result.differences().loc[0, ["difference", "se"]].tolist() == pytest.approx(
        [-each.mean(), each.sem()]
    )
    assert table["hit_rate"]["Levels"] == pytest.approx(cw.prediction_scores(full)["hit_rate"][0])
    assert table["share_error"]["Levels"] == pytest.approx(
        (shares["chosen"] - shares["probability"]).abs().mean()
    )
    own = result.shares().query("model == 'Levels'")
    np.testing.assert_allclose(own[["observed", "predicted"]], shares)
    assert own["alternative"].tolist()[:4] == ["A, Black, 115", "B, Blue, 105", "C, Red, 100", "None"]


def test_a_weight_of_two_counts_as_two_respondents(with_holdouts):
    twice = np.arange(150) < 50
    weighted = replace(with_holdouts, respondents=replace(with_holdouts.respondents, weights=1.0 + twice))
    frame = with_holdouts.to_frame()
    copies = frame[frame["respondent"] <= 50].assign(respondent=lambda rows: rows["respondent"] + 1000)
    doubled = cw.read_answers(pd.concat([frame, copies]), study=PHONES)
    columns = ["log_likelihood_per_task", "difference", "hit_rate", "share_error"]
    one, other = (cw.validate(answers, LOGITS).table()[columns] for answers in (weighted, doubled))
    np.testing.assert_allclose(one, other, atol=1e-6)


def test_people_who_differ_favour_hb_and_it_is_calibrated(answers):
    result = cw.validate(answers, segments=2)
    table = result.table()
    assert table.index.tolist() == ["Hierarchical Bayes", "Segments", "Pooled logit"]
    assert (table["tasks"] == answers.n_tasks).all() and (table["difference"] < -2 * table["se"])[1:].all()
    bands = result.calibration(confidence=0.99).query("model == 'Hierarchical Bayes'")
    assert bands["predicted"].between(bands["low"], bands["high"]).mean() >= 0.9
    assert bands["alternatives"].sum() == len(answers.levels)
    assert table["share_error"].notna().all() and not result.has_shares


@pytest.mark.parametrize("over", ["tasks", "respondents"])
def test_nothing_leaks_so_random_answers_cannot_be_predicted(over):
    answers = phone_answers(respondents=60)
    picks = np.random.default_rng(0).integers(4, size=answers.n_tasks)
    result = cw.validate(replace(answers, chosen=answers.task_starts[:-1] + picks), "hb", over=over, folds=2)
    assert result.table()["rho_squared"].iloc[0] < 0.005


def test_folds_take_whole_respondents_or_an_even_part_of_each(answers):
    for over, people, tasks in [("respondents", 30, 12), ("tasks", 120, 3)]:
        fold = held_out._task_folds(answers, over, None, np.random.default_rng(0))
        for number in range(4):
            counts = pd.Series(answers.task_respondent[fold == number]).value_counts()
            assert len(counts) == people and (counts == tasks).all()


def test_a_large_study_runs_fewer_folds_unless_asked(answers, monkeypatch):
    monkeypatch.setattr(held_out, "_ENOUGH_TASKS", 500)
    assert cw.validate(answers, "logit").table()["tasks"].iloc[0] == 720
    assert cw.validate(answers, "logit", folds=4).table()["tasks"].iloc[0] == 1440


def test_a_stopped_job_says_so(answers):
    job = cw.validation_job(answers, LOGITS, folds=50)
    result = next(record for record in job if record.result).result()
    assert result.interrupted and "stopped after" in result.table().attrs["notes"][0]


def test_one_seed_gives_one_result_anywhere_and_it_can_be_saved(tmp_path):
    class Pickling(ThreadPoolExecutor):
        def submit(self, *call):
            return super().submit(*pickle.loads(pickle.dumps(call)))

    answers, options = phone_answers(respondents=30), {"folds": 2, "segments": 2, "search": True}
    cw.save(cw.validate(answers, **options), tmp_path / "checked.conjoint")
    with Pickling(1) as executor:
        shipped = cw.validate(answers, **options, executor=executor)
    assert repr(cw.load(tmp_path / "checked.conjoint")) == repr(shipped)
    assert repr(cw.validate(answers, "logit", seed=1).table()) != repr(cw.validate(answers, "logit").table())


def test_a_task_that_one_model_cannot_predict_is_left_out_for_all(with_holdouts):
    levels = with_holdouts.levels.copy()
    levels[~with_holdouts.holdout[with_holdouts.row_task] & (levels[:, 1] == 1), 1] = (
        0  # Blue is never fitted
    )
    result = cw.validate(replace(with_holdouts, levels=levels), LOGITS)
    assert result.table()["tasks"].tolist() == [150, 150] and "150 of 300" in result.notes[-1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"models": ["HB"]}, 'Did you mean "hb"'),
        ({"models": {}}, "Give the models as"),
        (
            {"models": {"Mine": {"lineer": ["Price"]}}},
            '"Mine" has no setting "lineer". Did you mean "linear"',
        ),
        ({"models": {"Mine": {"estimator": "logit", "prior": "fixed"}}}, 'no setting "prior"'),
        ({"models": {"Mine": {"prior": "flat"}}}, "Mine, fitted without the held-out tasks: prior cannot"),
        ({"holdouts": True}, 'no setting "holdouts"'),
        ({"linear": ["Cost"]}, "Cost"),
        ({"over": "holdouts"}, "no hold-out tasks"),
        ({"over": "people"}, "over cannot be"),
        ({"folds": 1}, "folds must be"),
    ],
)
def test_bad_options_are_refused_in_words(answers, options, words):
    with pytest.raises(cw.ConjointError, match=words):
        cw.validate(answers, **options)


def test_a_refit_takes_the_draws_that_were_asked_for(with_holdouts, monkeypatch):
    monkeypatch.setattr(held_out, "_SETTLED", 100)
    short, long = (cw.validate(with_holdouts, "hb", draws=n).held_out.probabilities for n in (400, 800))
    assert 0 < np.abs(short - long).mean() < 0.02


@pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")
def test_strangers_are_predicted_from_a_bounded_number_of_people(answers, monkeypatch):
    people = replace(answers.respondents, weights=np.repeat([3.0, 0.0, 1.0], 40))
    fit = cw.fit_hb(replace(answers, respondents=people), draws=300, chains=1, progress=False)
    others = replace(answers, respondents=replace(people, ids=people.ids + 1000))
    everyone = fit.predict(others)["probability"]
    monkeypatch.setattr(base, "_STRANGER_DRAWS", 100)
    assert len(base._population(fit.utilities)[0]) == 100
    assert (fit.predict(others)["probability"] - everyone).abs().mean() < 0.03
