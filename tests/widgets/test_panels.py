import threading
import warnings

import ipywidgets as w
import numpy as np
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from panels import click, controls, markup, pick, put, run_code, text, unfold, visible
from studies import PHONES, phone_answers, random_design

import conjoint_widgets as cw
from conjoint_widgets.charts.chart import Bars, HeatMap, Lines, Series
from conjoint_widgets.widgets import estimators
from conjoint_widgets.widgets.files import keep_upload

pytestmark = pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")


@pytest.fixture(scope="module")
def answers():
    frame = phone_answers(respondents=60).to_frame()
    return cw.read_answers(
        frame.assign(Region=np.where(frame["respondent"] % 2, "North", "South")), study=PHONES
    )


@pytest.fixture(scope="module")
def hb(answers):
    return cw.fit_hb(answers, draws=60, seed=3)


def stopped_at_once(panel, job):
    """The job, with Stop pressed while it takes its first step."""
    panel.stop()
    yield from job


@pytest.mark.parametrize(
    ("kind", "function", "options"),
    [
        ("HBPanel", "fit_hb", {"draws": 60, "seed": 3, "linear": ["Price"], "covariates": ["Region"]}),
        ("HBPanel", "fit_hb", {"draws": 20, "method": "metropolis", "prior": "paper"}),
        ("SegmentPanel", "fit_latent_class", {"segments": [1, 2], "seed": 2}),
        ("LogitPanel", "fit_mnl", {"bootstrap": 60, "interactions": [["Brand", "Colour"]]}),
    ],
)
def test_a_fit_that_is_stopped_and_continued_equals_the_functions_and_the_codes(
    answers, kind, function, options
):
    panel = getattr(cw, kind)(answers, **options)
    job = panel.job()
    panel.job = lambda: stopped_at_once(panel, job)
    panel.start().wait()
    assert panel.paused and "Stopped early" in text(panel)
    click(panel, "Continue")
    fit = panel.wait()
    assert not panel.paused and not fit.interrupted and not panel.stale
    for other in (
        getattr(cw, function)(answers, **options),
        run_code(panel, answers=answers)[panel.variable],
    ):
        np.testing.assert_array_equal(fit.utilities.draws, other.utilities.draws)
    if options.get("method"):
        assert "Geweke" in text(panel) and "Scale factor f" in text(panel)


def test_changed_settings_make_a_fit_stale_until_they_are_changed_back(answers):
    panel = cw.LogitPanel(answers)
    panel.start().wait()
    put(panel, "Errors", "classical")
    assert panel.current.errors == run_code(panel, answers=answers)["logit"].errors == "classical"
    put(panel, "Seed", 5)
    assert panel.stale and "Out of date" in text(panel) and "cw-stale" in panel.output._dom_classes
    put(panel, "Seed", 0)
    assert not panel.stale


def test_failures_are_shown_in_words(answers, monkeypatch):
    panel = cw.HBPanel(answers, draws=3)
    with pytest.raises(cw.ConjointError):
        panel.start().wait()
    assert "draws must be a whole number" in text(panel) and not panel.running
    monkeypatch.setattr(estimators, "hb_job", lambda *_, **__: 1 / 0)
    click(panel, "Start")
    assert "no fault of yours (ZeroDivisionError" in text(panel)


def test_a_jobs_warnings_stay_in_its_panel_and_a_cells_do_not(answers):
    panel, working, warned = cw.LogitPanel(answers), threading.Event(), threading.Event()

    def job(steps=panel.job()):  # noqa: B008
        warnings.warn("from the job", cw.ConjointWarning, stacklevel=1)
        working.set()
        warned.wait()
        yield from steps

    panel.job = job
    with warnings.catch_warnings(record=True, action="always") as shown:
        panel.start()
        working.wait()
        warnings.warn("from a cell", cw.ConjointWarning, stacklevel=1)
        warned.set()
        panel.wait()
    assert [str(one.message) for one in shown] == ["from a cell"]


def test_a_bend_is_picked(answers):
    panel = cw.LogitPanel(answers, piecewise={"Price": [107]})
    put(panel, "Fit as a line that bends at", ("Price", 110))
    click(panel, "Price 107")
    assert panel.settings == {"piecewise": {"Price": [110]}}
    assert panel.start().wait().log_likelihood == cw.fit_mnl(answers, **panel.settings).log_likelihood
    click(panel, "Price 110")
    assert not panel.settings


def test_priors_are_typed_and_profiles_made_partial():
    panel = cw.DesignPanel(PHONES, versions=2, effort=0.1, priors={"Price": -0.1})
    put(panel, "The expected part-worth of A", 0.5)
    put(panel, "Part-worths of", "Colour")
    put(panel, "The expected part-worth of Red", -1)
    assert panel.settings["priors"] == {"Price": -0.1, "Brand": [0.5, 0, 0], "Colour": [0, 0, -1]}
    put(panel, "Attributes shown", 2)
    put(panel, "Always shown", "Price")
    levels = panel.start().wait().levels
    assert ((levels >= 0).sum(axis=-1) == 2).all() and (levels[..., 2] >= 0).all()
    np.testing.assert_array_equal(levels, run_code(panel, study=PHONES)["design"].levels)
    put(panel, "Expected preferences", "ranked")
    assert "priors" not in panel.settings


def test_a_fit_of_other_answers_is_stale(answers, hb):
    panel = cw.HBPanel(answers)
    panel.value = hb
    assert not panel.stale and panel.settings == {"seed": 3}
    panel = cw.HBPanel(answers.where(Region="North"))
    panel.value = hb
    assert panel.stale


@pytest.mark.parametrize("method", ["efficient", "annealing"])
def test_design(method):
    panel = cw.DesignPanel(PHONES, versions=2, method=method, effort=0.1)
    design = panel.start().wait()
    np.testing.assert_array_equal(design.levels, run_code(panel, study=PHONES)["design"].levels)
    assert ("D-error of" if method == "efficient" else "J2") in text(panel.live)
    pick(panel, "Download")
    np.testing.assert_array_equal(
        cw.read_design(next(panel.folder.glob("design-*.csv")), PHONES).levels, design.levels
    )


@pytest.mark.parametrize("none", [False, True, "dual"])
def test_the_pilot_records_what_was_clicked(none):
    design = random_design(PHONES.replace(none=none), tasks=3, versions=2)
    panel = cw.PilotPanel(design)
    for option in (1, 0, 2, 2, 1):
        click(panel, "Choose", option)
        if none == "dual":
            click(panel, "Yes" if option else "No")
    click(panel, "Take back the last answer")
    answers = panel.value
    assert (answers.n_respondents, answers.n_tasks) == (2, 4)
    picked = np.where(answers.forced >= 0, answers.forced, answers.chosen)
    np.testing.assert_array_equal(
        answers.levels[picked], design.levels[[0, 0, 0, 1], [0, 1, 2, 0], [1, 0, 2, 2]]
    )
    assert answers.is_none[answers.chosen].sum() == (none == "dual")
    np.testing.assert_array_equal(run_code(panel, study=design.study)["answers"].chosen, answers.chosen)


def test_columns_are_mapped_and_a_changed_file_is_noticed(answers, tmp_path):
    frame = answers.to_frame().rename(columns={"chosen": "took"})
    frame.to_csv("mine.csv", index=False)
    panel = cw.AnswersPanel("mine.csv")
    assert panel.value is None and "mine.csv" in panel.error and "took" in text(panel)
    assert "cw-asked" in controls(panel, "Chosen")[0]._dom_classes
    put(panel, "Chosen", "took")
    assert panel.current.n_tasks == answers.n_tasks == run_code(panel)["answers"].n_tasks
    frame.loc[1, "Brand"] = "Z"
    frame.to_csv("mine.csv", index=False)
    panel.look_again()
    assert panel.stale
    panel.source = PHONES
    click(panel, "Read")
    assert "row 3" in panel.error and panel.stale


def test_a_mapping_that_the_next_file_lacks_can_be_cleared(answers):
    answers.to_frame().rename(columns={"chosen": "took"}).to_csv("first.csv", index=False)
    answers.to_frame().to_csv("second.csv", index=False)
    panel = cw.AnswersPanel("first.csv", chosen="took")
    put(panel, "Answers file", "second.csv")
    assert panel.stale and "Also set: chosen = took" in text(panel)
    click(panel, "Clear")
    assert panel.current.n_tasks == answers.n_tasks


def test_survey_exports(shared):
    field = shared / "data" / "field"
    panel = cw.AnswersPanel(field / "sawtooth_solar_responses.csv")
    assert "design" in panel.error
    put(panel, "Design file", str(field / "sawtooth_solar_design.csv"))
    assert panel.current.n_tasks == run_code(panel)["answers"].n_tasks > 1000
    assert cw.AnswersPanel(field / "sawtooth_cruise.cho").current.n_respondents > 100


def test_an_upload_never_replaces_another(tmp_path):
    paths = [keep_upload(tmp_path, "../a.csv", content) for content in (b"1", b"2", b"1")]
    assert [path.relative_to(tmp_path).as_posix() for path in paths] == [
        "uploads/a.csv",
        "uploads/a-2.csv",
        "uploads/a.csv",
    ]


def test_each_summary_is_that_of_its_code(answers, hb):
    for fit in (hb, cw.fit_mnl(answers), cw.fit_latent_class(answers, segments=2)):
        panel = cw.ResultsPanel(fit, answers)
        for name, _ in next(one for one in visible(panel) if isinstance(one, w.ToggleButtons)).options:
            pick(panel, name)
            assert not panel.error
            table = run_code(panel, fit=fit, answers=answers)["table"]
            pd.testing.assert_frame_equal(panel.table, getattr(table, "respondents", table))


def test_filter_by_trait(hb):
    panel = cw.ResultsPanel(hb)
    put(panel, "Respondents", ("Region", "South"))
    for table in (panel.table, run_code(panel, fit=hb)["table"]):
        pd.testing.assert_frame_equal(table, cw.importance(hb.utilities.where(Region="South")))
    (group,) = controls(panel, "Respondents")
    group.index = 0
    assert group.label == "Everyone"
    pd.testing.assert_frame_equal(panel.table, cw.importance(hb))


PRODUCTS = {
    "Ours": {"Brand": "A", "Colour": "Red", "Price": 105},
    "Rival": {"Brand": "B", "Colour": "Blue", "Price": 110},
}


def sliders(panel):
    return [one for one in visible(panel) if isinstance(one, w.FloatSlider)]


def test_scenarios_follow_edits_and_renames(hb):
    market = cw.Market(hb, PRODUCTS, size=1000, base_cost={"Ours": 60, "Rival": 70})
    panel = cw.SimulatorPanel(market)
    pd.testing.assert_frame_equal(panel.shares, market.shares())
    assert "Profit" in text(panel)
    click(panel, "New scenario")
    put(panel, "Scenario's name", "Cut")
    sliders(panel)[0].value = 101.5
    expected = market.change({"Ours": {"Price": 101.5}}).shares()
    pd.testing.assert_frame_equal(panel.shares, expected)
    pd.testing.assert_frame_equal(run_code(panel, fit=hb)["market"].shares(), expected)
    assert f"{expected.loc['Ours', 'share']:.1%}" in text(panel)
    put(panel, "The product's name", "Rival")
    assert "cannot be called" in panel.error and controls(panel, "The product's name")[0].value == "Ours"
    put(panel, "The product's name", "Mine")
    click(panel, "Remove this product", 1)
    assert panel.settings["scenarios"] == {"Cut": {"Mine": {"Price": 101.5}, "Rival": False}}
    assert panel.settings["base_cost"] == {"Mine": 60, "Rival": 70}
    pick(panel, "Compare scenarios")
    assert "Change for Mine" in text(panel) and not panel.error
    put(panel, "Scenario", "")
    assert sliders(panel)[0].value == 105


def test_availability_costs_and_known_shares(hb):
    panel = cw.SimulatorPanel(cw.Market(hb, PRODUCTS, size=1000, costs={"Brand": [1, 2, 3]}))
    unfold(panel, "Market settings")
    put(panel, "The extra cost of B", 5)
    put(panel, "The availability of Rival", 80)
    assert panel.value.costs == {"Brand": {"A": 1, "B": 5, "C": 3}}
    assert panel.value.availability == {"Rival": 0.8}
    put(panel, "The availability of Rival", 800)
    assert "0 to 100" in panel.error and controls(panel, "The availability of Rival")[0].value == 80
    put(panel, "The known share of Ours", 20)
    assert panel.shares.loc["Ours", "share"] == pytest.approx(0.2, abs=1e-4)
    everyone = panel.value
    put(panel, "Respondents", ("Region", "South"))
    expected = everyone.where(Region="South").shares()
    assert panel.value.size == 500
    assert abs(expected.loc["Ours", "share"] - 0.2) > 1e-3
    for shares in (panel.shares, run_code(panel, fit=hb)["market"].shares()):
        pd.testing.assert_frame_equal(shares, expected)


def test_search_and_keep(hb):
    panel = cw.SimulatorPanel(cw.Market(hb, PRODUCTS))
    pick(panel, "Product search")
    found = panel.views.search.start().wait()
    assert found.best == cw.Market(hb, PRODUCTS).search().best
    click(panel, "Keep the best as a scenario")
    assert panel.value.products == found.market.products and panel.views.search.stale


def test_products_that_no_longer_fit_show_no_shares(answers, hb):
    panel = cw.SimulatorPanel(cw.Market(hb, PRODUCTS))
    frame = answers.to_frame().replace({"Red": "Green"})
    panel.source = cw.fit_mnl(cw.read_answers(frame.drop(columns="Brand").assign(Maker=frame["Brand"])))
    assert panel.value is None and "Share of preference" not in text(panel) and "Ours" in panel.error
    put(panel, "Colour", "Green")
    for number in (0, 1):
        put(panel, "Maker", "C", number)
    assert panel.value.products["Ours"] == {"Colour": "Green", "Price": 105, "Maker": "C"}


def test_plot_draws_results_and_refuses_the_rest(answers, hb):
    market = cw.Market(hb, PRODUCTS)
    logit = cw.fit_mnl(answers)
    tables = [cw.importance(hb), cw.level_performance(hb), cw.heterogeneity(hb), cw.willingness_to_pay(hb)]
    tables += [market.demand_curve("Ours"), market.sensitivity("Ours"), market.cross_elasticities()]
    tables += [market.compare(market.change({"Rival": None})), market.willingness_to_pay("Ours")]
    for result in [answers, cw.position_bias(answers), hb, logit, market, random_design(PHONES), *tables]:
        assert any(type(one).__name__ == "Figure" for one in visible(cw.plot(result)))
    assert "<svg" in cw.plot(market)._repr_mimebundle_()["text/html"]
    for result in (answers.traits, cw.individual_part_worths(hb), 3):
        with pytest.raises(cw.ConjointError, match="no usual chart"):
            cw.plot(result)


@pytest.mark.parametrize("values", [[2.0], [np.nan], [1.0, np.inf, np.nan]])
def test_the_renderer_takes_tiny_and_unknown_figures(values):
    values, labels = np.array(values), ("<b>",) * len(values)
    series = (Series("<b>", values, values - 1, values + 1),)
    for chart in (
        Bars(labels=labels, series=series),
        Lines(x=np.arange(len(values)), series=series * 2),
        HeatMap(rows=labels, columns=("<b>",), values=values[:, None]),
    ):
        assert "&lt;b&gt;" in markup(cw.plot(chart))


def test_bars_end_at_their_values():
    plot = cw.plot(Bars(labels=("Low", "Low"), series=(Series("", np.array([1.0, 3.0])),)))
    bars = next(one for one in visible(plot) if type(one).__name__ == "Figure").marks[1]
    assert bars.x[4] == pytest.approx(3 * bars.x[1]) and bars.x[0] == 0 and bars.y[0] > bars.y[3]


def test_magic(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    cw.write_study(PHONES, "my study.toml")
    shell = InteractiveShell()
    shell.run_line_magic("load_ext", "conjoint_widgets")
    assert shell.run_line_magic("conjoint", '"my study.toml"').study.value == PHONES
