"""Studies whose products are more than free combinations of levels, each with a simulated truth."""

from dataclasses import dataclass, field
from functools import cached_property

import conjoint_widgets as cw


@dataclass
class Case:
    study: cw.Study
    truth: dict
    products: dict
    terms: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)

    @cached_property
    def design(self):
        return cw.make_design(self.study, versions=20, effort=0.1, holdouts=1, **self.terms, **self.options)

    @cached_property
    def people(self):
        return cw.simulate_respondents(self.study, self.truth, respondents=1000, **self.terms)

    @cached_property
    def answers(self):
        return cw.simulate_answers(self.design, self.people, seed=1)

    @cached_property
    def fit(self):
        return cw.fit_mnl(self.answers, **self.terms)

    @cached_property
    def market(self):
        return cw.Market(self.fit, self.products)


TRAVEL = Case(
    cw.Study(
        {
            "Mode": ["Car", "Bus", "Train"],
            "Wait": [5, 10, 20],
            "Parking": ["Free", "Paid"],
            "Fare": [2, 4, 6],
        },
        price="Fare",
        only_with={"Wait": {"Mode": ["Bus", "Train"]}, "Parking": {"Mode": "Car"}},
    ),
    {"Mode": [0.4, -0.5, 0.1], "Wait": [0.6, 0.1, -0.7], "Parking": [0.4, -0.4], "Fare": [0.6, 0, -0.6]},
    {"Drive": {"Mode": "Car", "Parking": "Paid", "Fare": 4}, "Ride": {"Mode": "Bus", "Wait": 5, "Fare": 2}},
)
COFFEE = Case(
    cw.Study(
        {"Brand": ["A", "B", "C"], "Size": ["Small", "Large"], "Price": ["Low", "Mid", "High"]},
        price="Price",
        none=True,
        conditional_prices=[
            {"Size": "Small", "Price": ["$2", "$3", "$4"]},
            {"Size": "Large", "Price": ["$4", "$6", "$8"]},
        ],
    ),
    {"Brand": [0.5, 0, -0.5], "Size": [-0.6, 0.6], "Price": -0.4, "None": -0.3},
    {
        "Ours": {"Brand": "A", "Size": "Small", "Price": 2.5},
        "Rival": {"Brand": "B", "Size": "Large", "Price": 7},
    },
)
_PLAN = {"Speed": [50, 100, 500], "Contract": ["None", "1 year", "2 years"], "Price": [20, 30, 40, 60]}
_PLAN_WORTHS = {"Speed": [-0.6, 0, 0.6], "Contract": [0.3, 0, -0.3], "Price": [0.9, 0.4, -0.1, -1.2]}
_PLANS = {
    "Now": {"Speed": 50, "Contract": "1 year", "Price": 30},
    "Fibre": {"Speed": 500, "Contract": "2 years", "Price": 60},
}
SWITCHING = Case(
    cw.Study(_PLAN, price="Price", status_quo=_PLANS["Now"]),
    {**_PLAN_WORTHS, "Status quo": [0, 0.8]},
    _PLANS,
    options={"alternatives": 2},
)
DUAL = Case(cw.Study(_PLAN, price="Price", none="dual"), {**_PLAN_WORTHS, "None": 0.5}, _PLANS)
LOG = Case(cw.Study(_PLAN, price="Price"), {**_PLAN_WORTHS, "Price": -2}, _PLANS, {"log": ["Price"]})
BENT = Case(
    cw.Study(_PLAN, price="Price"),
    {**_PLAN_WORTHS, "Price": {20: 0, 40: -0.2, 60: -2}},
    _PLANS,
    {"piecewise": {"Price": [40]}},
)
CROSSED = Case(
    cw.Study(_PLAN, price="Price"),
    {**_PLAN_WORTHS, ("Speed", "Contract"): {500: {"2 years": 0.9}}},
    _PLANS,
    {"interactions": [("Speed", "Contract")]},
)
_FEATURES = [f"Feature {number}" for number in range(1, 8)]
PARTIAL = Case(
    cw.Study(
        {**{name: ["Basic", "Good", "Best"] for name in _FEATURES}, "Price": [10, 20, 30]}, price="Price"
    ),
    {**{name: [-0.1 * at, 0, 0.1 * at] for at, name in enumerate(_FEATURES)}, "Price": [1, 0, -1]},
    {
        "Plain": {**dict.fromkeys(_FEATURES, "Good"), "Price": 10},
        "Rich": {**dict.fromkeys(_FEATURES, "Best"), "Price": 30},
    },
    options={"attributes_shown": 4, "always_shown": ["Price"]},
)
EVERYTHING = Case(
    cw.Study(
        {
            "Mode": ["Car", "Bus", "Train"],
            "Wait": [5, 10, 20],
            "Seat": ["No", "Yes"],
            "Fare": ["Low", "Mid", "High"],
        },
        price="Fare",
        none="dual",
        only_with={"Wait": {"Mode": ["Bus", "Train"]}},
        conditional_prices=[
            {"Mode": "Bus", "Fare": [1, 2, 3]},
            {"Mode": ["Car", "Train"], "Fare": [4, 6, 9]},
        ],
        status_quo={"Mode": "Car", "Seat": "Yes", "Fare": 6},
        prohibit=[{"Mode": "Train", "Seat": "No", "Fare": 9}],
        ranked={"Fare": ["High", "Mid", "Low"], "Wait": [20, 10, 5]},
    ),
    {"Mode": [0.5, -0.8, 0.3], "Wait": -0.05, "Seat": [-0.3, 0.3], "Fare": -1.2, "Status quo": [0, 0.5]},
    {
        "Now": {"Status quo": "Yes"},
        "Ride": {"Mode": "Bus", "Wait": 10, "Seat": "Yes", "Fare": 2.5},
        "Rail": {"Mode": "Train", "Wait": 5, "Seat": "Yes", "Fare": "Mid"},
    },
    {"log": ["Fare"], "linear": ["Wait"]},
)
CASES = {name.lower(): case for name, case in list(globals().items()) if isinstance(case, Case)}
