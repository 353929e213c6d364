"""Both simulators, worked as a client would, against Python on the same draws."""

from functools import cache

import exports
import numpy as np
import pytest
from clients import Book, Trial, recalculated, values
from exports import SCRIPT

import conjoint_widgets as cw

pytestmark = pytest.mark.filterwarnings("ignore::conjoint_widgets.ConjointWarning")

CUT = {"Ours": {"Price": 101.25, "Colour": "Black"}}
CLONE = {"Ours": exports.PRODUCTS["Rival"]}
MARKETS = {
    name: getattr(exports, name)
    for name in (
        "individual",
        "classes",
        "curves",
        "known",
        "tangled",
        "structured",
        "sized",
        "status_quo",
        "centred_price",
        "awkward_text",
    )
} | {
    "top_n": lambda: exports.known().replace(rule="top_n", top_n=2),
    "first_choice": lambda: exports.known().replace(rule="first_choice"),
    "extrapolating": lambda: exports.curves().replace(extrapolate=True),
}
# The market, what the client does, and a word of the flag that they must see.
TRIALS = [
    ("individual", Trial(CUT, group="Country: ../x"), ""),
    ("classes", Trial(CUT | {"Budget": None}, none=False), ""),
    ("classes", Trial(CUT, group="Segment 2"), ""),
    ("classes", Trial(CUT, group="Country: DE"), ""),
    ("curves", Trial({"Ours": {"Memory": 40.5, "Weight": None, "Price": 42}, "Plain": {"Brand": "C"}}), ""),
    ("curves", Trial({"Ours": {"Brand": None, "Weight": 2.75, "Price": 35}}), ""),
    ("extrapolating", Trial({"Ours": {"Memory": 100, "Weight": 0.5, "Price": 60}}), "outside the tested"),
    ("known", Trial({"Ours": {"Price": 112}}), "prohibited"),
    ("known", Trial({"Ours": {"Price": 110}}), ""),
    ("top_n", Trial(CLONE), ""),
    ("first_choice", Trial(CLONE, none=False), ""),
    ("tangled", Trial(CUT), ""),
    ("structured", Trial({"Drive": {"Mode": "Train", "Wait": 12, "Price": 7.5}}), ""),
    ("structured", Trial({"Ride": {"Mode": "Car", "Price": 4}}), ""),
    ("sized", Trial({"Ours": {"Size": 2.2, "Price": 3.4}, "Large": {"Size": 3, "Price": 7}}), ""),
    ("status_quo", Trial({"New": {"Size": "Small", "Price": 2.5}}), ""),
    ("centred_price", Trial({"Ours": {"Price": 2}}), ""),
    ("awkward_text", Trial({"=2+2": {"=A1": "A*"}}, group=f"Country: {SCRIPT}"), ""),
]
REFUSED = [
    ("known", Trial({"Ours": {"Price": 600}}), "outside the tested"),
    ("known", Trial({"Ours": {"Price": ""}}), "a number"),
    ("extrapolating", Trial({"Ours": {"Memory": 0}}), ""),
    ("tangled", Trial({"Ours": {"Colour": "Red"}}), "compare"),
    ("structured", Trial({"Ride": {"Price": 6}}), "outside the tested"),
    ("sized", Trial({"Ours": {"Size": 3, "Price": 4.9}}), "outside the tested"),
    ("sized", Trial({"Ours": {"Price": 4.1}}), "outside the tested"),
]
UNTOUCHED = [
    (name, Trial(), "") for name in ("curves", "known", "top_n", "tangled", "structured", "sized", "classes")
]


def cases(trials):
    return pytest.mark.parametrize(("name", "trial", "words"), trials, ids=[name for name, _, _ in trials])


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    writers = {"html": cw.write_simulator, "xlsx": cw.write_workbook}
    return cache(lambda name, kind: writers[kind](MARKETS[name](), folder / f"{name}.{kind}"))


@pytest.fixture(scope="module")
def worked_on(written, libreoffice, tmp_path_factory):
    """The recalculated workbook of each trial, from one run of LibreOffice."""
    folder, every, copies = tmp_path_factory.mktemp("trials"), TRIALS + REFUSED + UNTOUCHED, []
    for number, (name, trial, _) in enumerate(every):
        export = written(name, "xlsx")
        copies.append(Book(export.path).attempt(trial, export.market.study.names, folder / f"{number}.xlsx"))
    books = recalculated(libreoffice, copies, folder / "done")
    return lambda name, trial: books[[one[:2] for one in every].index((name, trial))]


def narrowed(market, trial):
    market = market if trial.none is None else market.replace(none=trial.none)
    if trial.group and trial.group.startswith("Segment"):
        return market.segment(int(trial.group[-1]))
    return market.where(Country=trial.group.removeprefix("Country: ")) if trial.group else market


def changed(market, trial):
    return narrowed(market, trial).change(trial.changes)


def check(simulator, export, name, trial, words):
    shares = simulator.shares()
    assert shares == pytest.approx(changed(export.market, trial).shares()["share"].to_dict(), abs=1e-6)
    assert shares == pytest.approx(changed(MARKETS[name](), trial).shares()["share"].to_dict(), abs=0.005)
    assert words in simulator.messages().lower()
    assert bool(words) == bool(simulator.messages())


@cases(TRIALS)
def test_the_page_gives_pythons_shares_and_intervals(written, opened, name, trial, words):
    export = written(name, "html")
    page = opened(export.path).attempt(trial)
    check(page, export, name, trial, words)
    before, after = narrowed(export.market, trial), changed(export.market, trial)
    for column, table in [("B", after.shares()), ("change", before.compare(after).iloc[:, 2:5])]:
        found = page.figures(column)
        np.testing.assert_allclose([found[product] for product in table.index], table, atol=1e-6)


@cases(TRIALS)
def test_the_workbook_gives_pythons_shares(written, worked_on, name, trial, words):
    check(worked_on(name, trial), written(name, "xlsx"), name, trial, words)


@cases(REFUSED)
def test_the_page_gives_no_number_that_python_refuses(written, opened, name, trial, words):
    if words != "a number":  # Python takes an empty price as one that does not apply
        with pytest.raises(cw.ConjointError):
            changed(MARKETS[name](), trial).shares()
    page = opened(written(name, "html").path).attempt(trial)
    assert page.shares() == page.figures("change") == {}
    assert page.figures("A") and page.messages() and words in page.messages()


@cases(REFUSED)
def test_the_workbook_gives_no_number_that_python_refuses(worked_on, name, trial, words):
    book = worked_on(name, trial)
    assert book.shares() == book.column("Change") == {}
    assert book.messages() and words in book.messages().lower()


@cases(UNTOUCHED)
def test_a_previewer_sees_what_the_formulas_give(written, worked_on, name, trial, words):
    for sheet in ("Simulator", "Products", "Draws"):
        stored, fresh = (
            {(r, c): cell for r, row in enumerate(values(path, sheet)) for c, cell in enumerate(row) if cell}
            for path in (written(name, "xlsx").path, worked_on(name, trial).path)
        )
        empty = dict.fromkeys(stored | fresh, 0)
        assert empty | stored == pytest.approx(empty | fresh, abs=1e-9)


def test_a_previewer_sees_the_shares_of_individual_draws(written):
    export = written("individual", "xlsx")
    assert Book(export.path).shares() == pytest.approx(export.market.shares()["share"].to_dict(), abs=1e-9)


def test_a_real_price_is_typed_and_what_does_not_apply_adds_zero(written, opened, worked_on):
    trial, odds = Trial({"Ours": {"Price": 2}}), np.exp([0.5 + 0, 0 + 1, 0.25])
    by_hand = dict(zip(["Ours", "Bare", "None"], odds / odds.sum(), strict=True))
    assert worked_on("centred_price", trial).shares() == pytest.approx(by_hand, abs=1e-9)
    assert opened(written("centred_price", "html").path).attempt(trial).shares() == pytest.approx(by_hand)


@pytest.mark.parametrize("measure", ["revenue", "profit"])
def test_a_groups_money_is_that_of_its_part_of_the_market(written, opened, worked_on, measure):
    trial, people = (
        Trial({"Ours": {"Price": 101.25, "Colour": "Black"}}, "Country: ../x"),
        exports.people().respondents,
    )
    size = 20_000 * people.weights[people.traits["Country"] == "../x"].sum() / people.weights.sum()
    page = opened(written("individual", "html").path).attempt(trial)
    page.page.locator("#measure").select_option(measure)
    for kind, found in [
        ("html", page.shares()),
        ("xlsx", worked_on("individual", trial).column(measure.title())),
    ]:
        market = changed(written("individual", kind).market, trial)
        assert market.size == pytest.approx(size)
        assert found == pytest.approx(getattr(market, measure)()[measure].to_dict(), rel=1e-6)


def test_the_workbooks_few_draws_stand_for_all_in_markets_never_tried(written):
    full, few, rng = exports.individual(), written("individual", "xlsx").market, np.random.default_rng(5)
    assert len(few.utilities.draws) < len(full.utilities.draws) / 5
    pairs = [(full, few), (full.where(Country="DE"), few.where(Country="DE"))]
    for _ in range(40):
        levels = {
            "Brand": list("ABC"),
            "Colour": ["Black", "Blue", "Red"],
            "Price": np.linspace(100, 115, 40),
        }
        changes = {name: {key: rng.choice(own) for key, own in levels.items()} for name in full.products}
        for whole, part in pairs:
            assert (whole.change(changes).shares() - part.change(changes).shares())[
                "share"
            ].abs().max() < 0.005
