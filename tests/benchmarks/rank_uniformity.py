"""Simulation-based calibration of the default sampler: p-values of tests that the truth's ranks are uniform.

python tests/benchmarks/rank_uniformity.py [replications]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from calibration import VARIANTS, uniformity

if __name__ == "__main__":
    replications = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with ProcessPoolExecutor() as pool:
        found = pool.map(partial(uniformity, replications=replications), VARIANTS)
        print(pd.DataFrame(dict(zip(VARIANTS, found, strict=True))).round(3))
