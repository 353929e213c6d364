"""Rules of thumb for the number of respondents."""

from math import ceil, sqrt

import pandas as pd

from ..core.coding import Coding
from ..core.design import Design
from ..core.errors import check_count
from ..core.study import Study
from ..core.table import noted
from ..design.model import check_amount


def margin_of_error(respondents: int) -> float:
    """The widest 95% margin of error of a share, which is that of a share of one half."""
    check_count("respondents", respondents)
    return 1 / sqrt(respondents)


def sample_size(
    plan: Design | Study,
    *,
    tasks: int = 12,
    alternatives: int = 3,
    margin: float = 0.05,
    rarest: float | None = None,
) -> pd.DataFrame:
    """How many respondents do the usual rules of thumb ask for? See also `simulate_power`.

    plan: a design, or a study that is to have `tasks` of `alternatives`.
    margin: the margin of error wanted for shares.
    rarest: the probability of the least chosen option. By default all are equally likely, None included.
    """
    study = plan.study if isinstance(plan, Design) else plan
    if isinstance(plan, Design):
        tasks, alternatives = plan.estimation_levels.shape[1:3]
    check_count("tasks", tasks)
    check_count("alternatives", alternatives, least=1 if study.none is True else 2)
    rarest = 1 / (alternatives + (study.none is True)) if rarest is None else rarest
    check_amount("margin", margin, least=0.001, most=0.5)
    check_amount("rarest", rarest, least=0.001, most=0.5)
    rules = {
        "Ten choices per parameter": (
            10 * Coding.of(study).n_parameters / (tasks * rarest),
            "Peduzzi et al.",
        ),
        "1,000 showings of each level": (
            1000 * max(study.level_counts) / (alternatives * tasks),
            "Orme and Chrzan",
        ),
        f"Shares within ±{100 * margin:g} points": (1 / margin**2, "Margin of error"),
    }
    rows = [(ceil(round(exact, 9)), source) for exact, source in rules.values()]
    frame = pd.DataFrame(rows, pd.Index(list(rules), name="rule"), ["respondents", "source"])
    return noted(frame, ["Each rule is for one group. A subgroup that is reported by itself needs as many."])
