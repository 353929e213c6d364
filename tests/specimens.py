"""Small simulated specimens of everything that `cw.save` stores, and the figures that each must give.

Run this file with a release installed, and it writes that release's folder under tests/stored.
"""

import contextlib
import json
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import conjoint_widgets as cw

STORED = Path(__file__).resolve().parent / "stored"
PRODUCTS = {"Ours": {"Brand": "Ünï", "Price": 12}, "Rival": {"Brand": "B", "Price": 14}}
SECTIONS = {
    "design": {"tasks": 6, "versions": 2},
    "model": {"linear": ["Price"], "draws": 10},
    "market": {"products": PRODUCTS, "base_cost": 5, "scenarios": {"Cut": {"Ours": {"Price": 10}}}},
    "report": {"title": "Simulated"},
}


def _fit(fit, things):
    return [
        fit.part_worths,
        fit.predict(things["answers"]),
        cw.importance(fit),
        cw.Market(fit, PRODUCTS).shares(),
    ]


FIGURES = {
    "study": lambda one, _: [pd.Series([cw.Coding.of(one).n_parameters])],
    "design": lambda one, _: [one.to_frame()],
    "structured_answers": lambda one, _: [one.to_frame()],
    "answers": lambda one, _: [one.to_frame(), one.where(country="DE").to_frame()],
    "people": lambda one, _: [one.part_worths],
    "judged": lambda one, _: [one.summary()],
    "power": lambda one, _: [one.curve()],
    "array": lambda one, _: [pd.Series([one.j2])],
    "logit": lambda one, things: [*_fit(one, things), one.table(), cw.willingness_to_pay(one)],
    "segments": lambda one, things: [*_fit(one, things), one.table(), cw.segment_profiles(one)],
    "hb": lambda one, things: [*_fit(one, things), one.trace()],
    "paper": lambda one, things: [*_fit(one, things), one.trace()],
    "table": lambda one, _: [one],
    "outliers": lambda one, _: [one.respondents],
    "market": lambda one, _: [one.shares(), one.profit()],
    "scenarios": lambda one, _: [one.compare()],
    "search": lambda one, _: [one.ranking, one.market.shares()],
    "quality": lambda one, _: [one.respondents, one.summary()],
    "validation": lambda one, _: [one.table(), one.differences()],
}


def digest(tables):
    """For each table, its rows and a sum of its numbers that changes if they are moved."""
    figures = []
    for table in tables:
        values = pd.DataFrame(table).select_dtypes("number").to_numpy(float, na_value=0).ravel()
        figures += [len(table), float(np.nan_to_num(values, posinf=0) @ np.linspace(1, 2, len(values)))]
    return figures


def bench_figures(bench):
    fits = [bench.hb.value, bench.segments.value, bench.logit.value]
    tables = [bench.design.value.to_frame(), bench.answers.value.to_frame(), bench.quality.value.summary()]
    tables += [bench.validation.value.table(), bench.simulator.scenarios.compare()]
    return digest([*tables, *(fit.part_worths for fit in fits)])


def _things(study):
    structured = cw.Study(
        {
            "Mode": ["Car", "Bus", "Train"],
            "Wait": [5, 10, 20],
            "Seat": ["No", "Yes"],
            "Fare": ["Low", "High"],
        },
        price="Fare",
        none="dual",
        only_with={"Wait": {"Mode": ["Bus", "Train"]}},
        conditional_prices=[{"Mode": "Bus", "Fare": [1, 3]}, {"Mode": ["Car", "Train"], "Fare": [6, 9]}],
        status_quo={"Mode": "Car", "Seat": "Yes", "Fare": 6},
        prohibit=[{"Mode": "Train", "Seat": "No", "Fare": 9}],
        ranked={"Wait": [20, 10, 5]},
    )
    cw.write_study(structured, "structured.toml")
    design = cw.make_design(structured, tasks=8, versions=2, holdouts=1, effort=0.1)
    plain = cw.make_design(study, tasks=6, versions=2, holdouts=1, effort=0.1)
    people = cw.simulate_respondents(study, respondents=20, spread=0.8)
    frame = cw.simulate_answers(plain, people).to_frame()
    frame["country"] = np.where(frame["respondent"] % 2, "DE", "日本")
    frame["weight"] = 1 + frame["respondent"] % 3
    frame["respondent"] = "R" + frame["respondent"].astype(str)
    frame.to_csv("answers.csv", index=False)
    answers = cw.read_answers("answers.csv", study=study, weight="weight")
    hb = cw.fit_hb(answers, draws=10, chains=2, covariates=["country"], constraints=True)
    market = cw.Market(hb, PRODUCTS, base_cost=5, size=1000).calibrate({"Ours": 0.4, "Rival": 0.6})
    return {
        "study": structured,
        "design": design,
        "structured_answers": cw.simulate_answers(design, cw.simulate_respondents(structured, respondents=4)),
        "answers": answers,
        "people": people,
        "judged": cw.judge_design(plain),
        "power": cw.simulate_power(plain, respondents=[20, 40], simulations=20),
        "array": cw.judge_array(np.array([[0, 0], [0, 1], [1, 0], [1, 1]])),
        "logit": cw.fit_mnl(answers, linear=["Price"], interactions=[("Brand", "Price")], bootstrap=100),
        "segments": cw.fit_latent_class(answers, segments=2, starts=2, log=["Price"]),
        "hb": hb,
        "paper": cw.fit_hb(answers, draws=10, chains=1, prior="paper", method="metropolis"),
        "table": cw.importance(hb),
        "outliers": cw.outliers(hb, answers),
        "market": market,
        "scenarios": cw.read_scenarios(hb, "study.toml"),
        "search": market.search("Ours", measure="profit"),
        "quality": cw.check_quality(answers, hb),
        "validation": cw.validate(answers, ["logit", "segments"], segments=2),
    }


def _bench():
    bench = cw.Workbench("study.toml")
    for panel in (bench.design, bench.hb, bench.segments, bench.logit, bench.quality, bench.validation):
        panel.start().wait()
    cw.save(bench, "workbench.conjoint")
    return bench


def write(folder):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        study = cw.Study(
            {"Brand": ["Ünï", "B", "C"], "Price": ["$10", "$12", "$14"]}, price="Price", none=True
        )
        source = {"file": "answers.csv", "weight": "weight"}
        cw.write_study(study, "study.toml", answers=source, segments={"segments": 2}, **SECTIONS)
        things = _things(study)
        cw.save(things, "results.conjoint")
        figures = {name: digest(FIGURES[name](one, things)) for name, one in things.items()}
        figures["workbench"] = bench_figures(_bench())
        Path("figures.json").write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")
        shutil.copytree(".", folder, ignore=shutil.ignore_patterns(".gitignore"))


if __name__ == "__main__":
    warnings.simplefilter("ignore", cw.ConjointWarning)
    write(STORED / cw.__version__)
