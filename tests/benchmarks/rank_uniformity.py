"""Simulation-based calibration of the default sampler: p-values of tests that the truth's ranks are uniform.

python tests/benchmarks/rank_uniformity.py [replications]
"""

import sys
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from calibration import VARIANTS, uniformity

if __name__ == "__main__":
    replications = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print(pd.DataFrame({variant: uniformity(variant, replications) for variant in VARIANTS}).round(3))
