"""Simulate the example studies' answers into data/, and render their reports: `make reports`."""

import os
from pathlib import Path

import conjoint_widgets as cw
from conjoint_widgets.report.design_files import project_design

COFFEE = [
    {"Brand": [0.2, 0, -0.2], "Origin": [-0.1, 0.1], "Label": [-0.1, 0, 0.1],
     "Price": [1.7, 1, 0, -1, -1.7], "None": 0.5},
    {"Brand": [0.8, 0.4, -1.2], "Origin": [-0.5, 0.5], "Label": [-0.8, 0.2, 0.6],
     "Price": [0.7, 0.6, 0.3, -0.4, -1.2], "None": 0.2},
]  # fmt: skip
BROADBAND = {
    "France": {"Provider": [0.3, 0.1, -0.4], "Speed": [-1.2, 0.3, 0.9], "Contract": [0.3, 0, -0.3],
               "Monthly price": [1.1, 0.4, -0.4, -1.1], "None": 0},
    "Germany": {"Provider": [0, 0.3, -0.3], "Speed": [-0.6, 0.2, 0.4], "Contract": [0.9, 0.1, -1],
                "Monthly price": [0.9, 0.3, -0.3, -0.9], "None": 0.3},
    "Spain": {"Provider": [0.2, -0.1, -0.1], "Speed": [-0.6, 0.2, 0.4], "Contract": [0.3, 0.1, -0.4],
              "Monthly price": [1.8, 0.7, -0.7, -1.8], "None": 0.2},
}  # fmt: skip


def simulated(name, worths, respondents):
    design = project_design(cw.Project(f"{name}.toml"))
    people = cw.simulate_respondents(design.study, worths, respondents=respondents, spread=0.5)
    return cw.simulate_answers(design, people).to_frame()


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    Path("data").mkdir(exist_ok=True)
    coffee = simulated("coffee", COFFEE, [160, 140])
    coffee["Grinds at home"] = coffee.pop("segment").map({1: "No", 2: "Yes"})
    coffee.to_csv("data/coffee.csv", index=False)
    broadband = simulated("broadband", list(BROADBAND.values()), [200, 200, 200])
    broadband["Country"] = broadband.pop("segment").map(dict(enumerate(BROADBAND, 1)))
    broadband.to_csv("data/broadband.csv", index=False)
    print("Wrote", cw.render("coffee.toml", "coffee.html").path)
    if cw.batch("broadband.toml", "broadband", progress=True).failed:
        raise SystemExit(1)
