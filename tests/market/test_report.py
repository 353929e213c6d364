"""The market's report sections, on a quick fit in place of hierarchical Bayes."""

import re
from dataclasses import replace
from html import unescape

import pytest
from markets import PRODUCTS
from studies import PHONES, phone_answers, simulated_answers

import conjoint_widgets as cw
from conjoint_widgets.report.sections import market, pricing

pytestmark = pytest.mark.filterwarnings("ignore:The answers cannot tell")
SECTIONS = [
    market.shares,
    pricing.price,
    pricing.competition,
    pricing.features,
    pricing.best_product,
    pricing.method,
]


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.setattr(cw.Section, "chart", lambda self, chart: self.paragraph(f"[{chart.title}]"))

    def text(answers, **settings):
        project = cw.Project(cw.write_study(answers.study, tmp_path / "study.toml", market=settings))
        vars(project).update(answers=answers, study=answers.study, hb=cw.fit_mnl(answers))
        html = "".join(section(project).to_html() for section in SECTIONS)
        assert "<img" not in html
        words = unescape(re.sub("<[^>]+>", " ", html))
        assert not re.search(r"\bnan\b", words)
        return words

    return text


def test_scenarios_from_the_study_file(report):
    answers, name = phone_answers(), "<img src=x> {0}"
    products = {name: PRODUCTS["Ours"], "Rival": PRODUCTS["Rival"]}
    scenarios = {"Cut": {name: {"Price": 101.5}}, "Alone": {"Rival": False}}
    text = report(answers, products=products, scenarios=scenarios, base_cost=90, size=1000, search={"new": 2})
    share = cw.Market(cw.fit_mnl(answers), products).shares()["share"][name]
    assert f"{name} wins {share:.0%} of preference" in text
    assert "“Alone” is the best scenario for profit" in text
    assert f"{name} changes Price to 101.5" in text
    assert "The best line found" in text
    assert "llustration" not in text


def test_a_prohibited_product_is_a_warning(report):
    answers = replace(phone_answers(), study=PHONES.replace(prohibit=[{"Brand": "A", "Colour": "Red"}]))
    assert '"Ours" is prohibited' in report(answers, products=PRODUCTS)


def test_an_illustration_without_a_price(report):
    text = report(simulated_answers([3, 3, 2], respondents=50, tasks=8, alternatives=2))
    assert "Illustration: Product" in text
    assert "money figures are left out" in text
    assert "evenue" not in text


@pytest.mark.parametrize(
    ("name", "price"),
    [("yogurt", None), ("electricity", None), ("electricity", "fixed_price"), ("camera", None)],
)
def test_an_illustration_from_real_answers(report, shared, name, price):
    answers = cw.read_answers(shared / "data" / f"{name}.csv", price=price)
    text = report(answers)
    assert "not a real market" in text
    assert ("Demand for" in text or "effect of price cannot be estimated" in text) == bool(
        answers.study.price
    )


def test_ragged_tasks_and_attributes_that_are_not_shown(report):
    frame = phone_answers().to_frame()
    frame = frame[(frame["chosen"] == 1) | (frame["alternative"] != 1) | (frame["task"] > 8)]
    frame.loc[frame["Brand"] == "C", "Colour"] = None
    assert "Illustration" in report(cw.read_answers(frame))
