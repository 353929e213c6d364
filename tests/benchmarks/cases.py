"""The studies that benchmarks run on: real ones from ../shared, and simulated ones of stated sizes."""

import sys
from pathlib import Path

import conjoint_widgets as cw

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from studies import simulated_answers

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"

SIMULATED = {
    "small": {"level_counts": [3, 3, 4], "respondents": 100, "tasks": 8, "alternatives": 3},
    "usual": {
        "level_counts": [6, 5, 5, 4, 4, 3, 3, 2],
        "respondents": 1000,
        "tasks": 12,
        "alternatives": 4,
        "none": True,
    },
    "large": {
        "level_counts": [8, 8, 7, 7, 6, 6, 6, 5, 5, 5, 4, 4],
        "respondents": 10_000,
        "tasks": 15,
        "alternatives": 5,
        "none": True,
    },
    "shelf": {"level_counts": [72, 10], "respondents": 500, "tasks": 12, "alternatives": 30},
}


def load_case(name, seed=0):
    if name in SIMULATED:
        return simulated_answers(**SIMULATED[name], seed=seed)
    if name == "cruise":
        return cw.read_answers(DATA / "field" / "sawtooth_cruise.cho")
    if name == "solar":
        responses, design = (
            DATA / "field" / f"sawtooth_solar_{part}.csv" for part in ("responses", "design")
        )
        return cw.read_answers(responses, design=design)
    return cw.read_answers(DATA / f"{name}.csv")
