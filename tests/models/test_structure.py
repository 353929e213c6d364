"""What designs, files and markets do with alternative-specific attributes, tiers and a status quo."""

import numpy as np
import pytest
from structures import CASES, COFFEE, EVERYTHING, PARTIAL, SWITCHING, TRAVEL

import conjoint_widgets as cw
from conjoint_widgets.design.structured import as_varied


@pytest.mark.parametrize("case", [TRAVEL, COFFEE, SWITCHING, EVERYTHING])
def test_a_study_round_trips(case, tmp_path):
    study = case.study
    assert study.replace() == study == cw.Study(study.attributes, **study.rules())
    assert cw.read_study(cw.write_study(study, tmp_path / "study.toml")) == study
    cw.save(case.fit, tmp_path / "fit.conjoint")
    loaded = cw.load(tmp_path / "fit.conjoint")
    assert loaded.study == study
    assert cw.Market(loaded, case.products).shares().equals(case.market.shares())


@pytest.mark.parametrize(
    ("case", "changes", "message"),
    [
        (TRAVEL, {"only_with": {"Wait": {"Mode": "Buss"}}}, 'Did you mean "Bus"'),
        (TRAVEL, {"only_with": {"Wait": ["Bus"]}}, "Write only_with as"),
        (TRAVEL, {"only_with": {"Wait": {"Mode": "Bus"}, "Mode": {"Wait": 5}}}, "circle"),
        (
            TRAVEL,
            {"include": [{"Mode": "Car", "Wait": 5, "Parking": "Free", "Fare": 2}]},
            "Wait is shown only",
        ),
        (COFFEE, {"conditional_prices": [{"Size": "Small", "Price": [2, 3, 4]}]}, "no prices for.*Large"),
        (COFFEE, {"conditional_prices": [{"Size": "Small", "Price": [2, 3]}]}, "one Price for each of"),
        (COFFEE, {"conditional_prices": [{"Size": "Small", "Price": [2, 2, 3]}]}, "one price at two tiers"),
        (COFFEE, {"conditional_prices": {"Small": [2, 3, 4]}}, "list of rows"),
        (COFFEE, {"price": None}, "need a price attribute"),
        (COFFEE, {"include": [{"Brand": "A", "Size": "Small", "Price": 8}]}, "its conditional prices"),
        (SWITCHING, {"status_quo": {"Sped": 50}}, 'Did you mean "Speed"'),
    ],
)
def test_faulty_rules_are_refused(case, changes, message):
    with pytest.raises(cw.ConjointError, match=message):
        case.study.replace(**changes)


def test_a_misspelt_term_gets_a_suggestion():
    with pytest.raises(cw.ConjointError, match='Did you mean "linear"'):
        cw.fit_mnl(TRAVEL.answers, liner=["Fare"])
    with pytest.raises(cw.ConjointError, match='Did you mean "interactions"'):
        cw.make_design(TRAVEL.study, interaction=[("Mode", "Fare")])


@pytest.mark.parametrize(
    "options", [{}, {"method": "annealing"}, {"versions": 1, "tasks": 18}, {"prior_sd": 0.3}]
)
def test_a_design_obeys_every_rule_at_once(options):
    wanted = {"Mode": "Car", "Seat": "No", "Fare": 4}
    options = {"versions": 6, "holdouts": 1, "effort": 0.1, **options}
    frame = cw.make_design(EVERYTHING.study.replace(include=[wanted]), **options).to_frame()
    assert (frame["Wait"].isna() == (frame["Mode"] == "Car")).all()
    assert (frame["Fare"].isin([1, 2, 3]) == (frame["Mode"] == "Bus")).all()
    assert frame.query("Mode == 'Train' and Seat == 'No' and Fare == 9").empty
    usual = (frame["Mode"] == "Car") & (frame["Seat"] == "Yes") & (frame["Fare"] == 6)
    assert (usual == (frame["alternative"] == 4)).all() and (usual == (frame["Status quo"] == "Yes")).all()
    assert (
        frame.query("Mode == 'Car' and Seat == 'No' and Fare == 4")["version"].nunique()
        == options["versions"]
    )


@pytest.mark.parametrize("case", [TRAVEL, COFFEE, PARTIAL])
def test_levels_and_tiers_are_balanced(case):
    balance = cw.judge_design(as_varied(case.design)).frequencies()["balance"]
    assert balance.between(0.9, 1.1).all()


def test_without_overlap_every_task_shows_every_mode():
    priors = {"Mode": [1, -1, 0], "Fare": -0.4}
    design = cw.make_design(TRAVEL.study, versions=20, overlap=0, priors=priors)
    assert (np.sort(design.levels[..., 0], axis=2) == [0, 1, 2]).all()


def test_partial_profiles_take_even_turns():
    shown = PARTIAL.design.estimation_levels >= 0
    assert (shown.all(axis=2) == shown.any(axis=2)).all() and (shown.sum(axis=3) == 4).all()
    turns = shown[:, :, 0].sum(axis=1)
    assert (turns[:, -1] == 12).all() and np.ptp(turns[:, :-1]) <= 1
    with pytest.raises(cw.ConjointError, match="must be above 1"):
        cw.make_design(PARTIAL.study, attributes_shown=1, always_shown=["Price"])


def test_one_product_against_the_status_quo_with_a_level_of_its_own():
    study = cw.Study(
        {"Forest": ["As now", "More", "Most"], "Paths": ["Few", "Many"], "Tax": [0, 10, 20, 40]},
        price="Tax",
        status_quo={"Forest": "As now", "Paths": "Few", "Tax": 0},
        prohibit=[{"Status quo": "No", "Tax": 0}],
    )
    frame = cw.make_design(study, alternatives=1, tasks=6, versions=6, linear=["Tax"], effort=0.1).to_frame()
    assert ((frame["Tax"] == 0) == (frame["alternative"] == 2)).all()


@pytest.mark.parametrize("layout", ["plain", "sawtooth", "qualtrics"])
@pytest.mark.parametrize("case", [TRAVEL, COFFEE, PARTIAL, EVERYTHING])
def test_an_exported_design_reads_back(case, layout, tmp_path):
    path = cw.write_design(case.design, tmp_path / "design.csv", layout=layout)
    assert (cw.read_design(path, case.study).levels == case.design.levels).all()


def test_a_questionnaire_shows_what_respondents_should_see(tmp_path):
    def page(case):
        return cw.write_questionnaire(case.design, tmp_path / "q.html", versions=[1]).read_text("utf-8")

    assert "<td>$8</td>" in page(COFFEE) and "High" not in page(COFFEE)
    assert page(SWITCHING).count("Status quo") == 13
    assert page(PARTIAL).count('<th scope="row">Feature') == 3 * 13


@pytest.mark.parametrize("tiers", [["Low", "Mid", "High"], [1, 2, 3]])
def test_answers_may_hold_tiers(tiers):
    frame = COFFEE.answers.to_frame()
    amount = frame["Price"].str[1:].astype(float)
    frame["Price"] = (amount.where(frame["Size"] == "Small", amount / 2) - 2).map(dict(enumerate(tiers)))
    assert (cw.read_answers(frame, study=COFFEE.study).levels == COFFEE.answers.levels).all()


def test_rows_that_contradict_the_study_are_refused():
    frame = COFFEE.answers.to_frame()
    frame.loc[(frame["Size"] == "Small").idxmax(), "Price"] = "$8"
    with pytest.raises(cw.ConjointError, match=r'row \d+.*no "\$8" for Size "Small"'):
        cw.read_answers(frame, study=COFFEE.study)
    frame = TRAVEL.answers.to_frame()
    with pytest.raises(cw.ConjointError, match=r"row \d+.*Parking is shown only with"):
        cw.read_answers(frame.fillna({"Parking": "Free"}), study=TRAVEL.study)


def test_fillers_and_an_unmarked_status_quo_are_understood():
    frame = EVERYTHING.answers.to_frame().drop(columns="Status quo")
    frame["Wait"] = frame["Wait"].astype(object).fillna("n/a")
    assert (cw.read_answers(frame, study=EVERYTHING.study).levels == EVERYTHING.answers.levels).all()


def test_alternative_specific_attributes_are_recognised_without_a_study():
    answers = cw.read_answers(TRAVEL.answers.to_frame())
    assert answers.study.rules()["only_with"] == {
        "Wait": {"Mode": ["Bus", "Train"]},
        "Parking": {"Mode": ["Car"]},
    }
    shares = cw.Market(cw.fit_mnl(answers), TRAVEL.products).shares()["share"]
    assert shares.tolist() == pytest.approx(TRAVEL.market.shares()["share"].tolist())
    assert not cw.read_answers(PARTIAL.answers.to_frame()).study.conditions


def test_a_product_has_just_the_attributes_that_apply():
    market = TRAVEL.market
    assert market.change({"Ride": {"Mode": "Car", "Parking": "Free"}}).products["Ride"]["Wait"] is None
    assert "Rail" in market.change({"Rail": {"Mode": "Train", "Wait": 5, "Fare": 2}}).products
    assert "counts as an average one" in market.change({"Drive": {"Mode": "Bus"}}).notes[-1]
    assert "Wait" not in market.sensitivity("Drive").index
    with pytest.raises(cw.ConjointError, match='Wait is shown only with Mode "Bus" or "Train"'):
        market.change({"Drive": {"Wait": 5}})
    with pytest.raises(cw.ConjointError, match='has no "Wait"'):
        cw.Market(TRAVEL.fit, {"Ride": {"Mode": "Bus", "Fare": 2}})
    best = cw.Market(TRAVEL.people, TRAVEL.products).search("Ride", progress=False).best["Ride"]
    assert best == {"Mode": "Car", "Wait": None, "Parking": "Free", "Fare": 2}


def test_each_product_keeps_to_its_own_prices():
    market = cw.Market(COFFEE.people, COFFEE.products)
    curves = market.demand_curves().reset_index().groupby("product")["price"].agg(["min", "max"])
    assert curves.to_numpy().tolist() == [[2, 4], [4, 8]]
    assert market.elasticity("Rival")["end"].tolist() == [6, 8, 8]
    assert 2 <= market.best_price("Ours")["price"].item() <= 4
    assert market.change({"Rival": {"Price": "low"}}).checked["Rival"].price == 4
    assert market.sensitivity("Ours").loc["Price"].index.tolist() == ["$2", "$2.5", "$3", "$4"]
    with pytest.raises(cw.ConjointError, match="such a product, 2 to 4"):
        market.change({"Ours": {"Price": 6}})
    assert "extrapolated" in market.replace(extrapolate=True).change({"Ours": {"Price": 6}}).flags[0]
    best = market.search("Ours", progress=False).best["Ours"]
    assert best == {"Brand": "A", "Size": "Large", "Price": "$4"}


@pytest.mark.parametrize("random_markets", [0, 5])
def test_willingness_to_pay_is_in_real_money(random_markets):
    market = cw.Market(COFFEE.people, COFFEE.products)
    table = market.willingness_to_pay("Ours", base={"Size": "Small"}, random_markets=random_markets)
    assert table["wtp"].tolist() == pytest.approx([2.5, 1.25, 3], abs=1e-4)
    if not random_markets:  # 5 is too much for a small cup, and 5.5 is fine for a large one
        assert table["extrapolated"].tolist() == [True, False, False]


def test_some_kinds_of_product_need_no_prices():
    study = cw.Study(
        {"Mode": ["Walk", "Bus", "Train"], "Class": ["Second", "First"], "Fare": ["Low", "High"]},
        price="Fare",
        only_with={"Fare": {"Mode": ["Bus", "Train"]}},
        prohibit=[{"Mode": "Bus", "Class": "First"}],
        conditional_prices=[
            {"Mode": ["Bus", "Train"], "Class": "Second", "Fare": [1, 2]},
            {"Mode": "Train", "Class": "First", "Fare": [4, 6]},
        ],
    )
    frame = cw.make_design(study, tasks=6, versions=4, effort=0.1).to_frame()
    assert (frame["Fare"].isna() == (frame["Mode"] == "Walk")).all()
    people = cw.simulate_respondents(study, {"Mode": [0, 0, 1], "Class": [0, 1.5], "Fare": -0.5})
    products = {
        "Foot": {"Mode": "Walk", "Class": "Second"},
        "Ride": {"Mode": "Bus", "Class": "Second", "Fare": 2},
    }
    table = cw.Market(people, products).willingness_to_pay("Ride", random_markets=10)
    assert table["wtp"].tolist() == pytest.approx([2, 3], abs=1e-4)


def test_the_status_quo_keeps_its_constant_as_its_price_moves():
    market = cw.Market(SWITCHING.people, SWITCHING.products)
    assert market.change({"Now": {"Price": 31}}).products["Now"]["Status quo"] == "Yes"
    assert (np.diff(market.demand_curve("Now")["share"]) < 0).all()
    assert market.search(progress=False).best["New 1"]["Status quo"] == "No"


@pytest.mark.parametrize("name", CASES)
def test_every_analysis_of_a_market_runs(name):
    market = CASES[name].market
    for product in market.products:
        assert np.isfinite(market.willingness_to_pay(product, random_markets=2)["wtp"]).all()
        assert market.sensitivity(product)["share"].between(0, 1).all()
    assert np.isfinite(market.cross_elasticities()["elasticity"]).all()
    assert market.shares(rule="randomized_first_choice")["share"].sum() == pytest.approx(1)
