"""A report's main figures, for the index of a batch."""

import json
import warnings

import pandas as pd

from ...core.errors import ConjointWarning
from ...core.files import write_text
from ...core.study import NONE
from ...results.importances import importance, zero_centred_diffs
from ..batch_index import SUMMARY
from ..project import Project
from .market import case_of


def keep_summary(project: Project) -> None:
    """Write importances, zero-centred diffs and the market's shares beside the report."""
    if not (path := project.path(SUMMARY)):
        return
    fit, case = project.hb, case_of(project) if "market" in project.file.sections else None
    diffs = zero_centred_diffs(fit)
    tables = {
        "importance": importance(fit).rename(columns={"attribute": "name", "importance": "value"}),
        "points": diffs[diffs["attribute"] != NONE].rename(
            columns={"attribute": "group", "level": "name", "diff": "value"}
        ),
    }
    if case and not case.illustrative:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConjointWarning)  # the report shows them
            shares = case.market.shares()
        tables["share"] = shares.rename_axis("name").reset_index().rename(columns={"share": "value"})
    figures = pd.concat([pd.DataFrame(table).assign(measure=measure) for measure, table in tables.items()])
    rows = figures.fillna({"group": ""})[["measure", "group", "name", "value", "low", "high"]]
    summary = {
        "respondents": project.answers.n_respondents,
        "levels": {effect.attribute.name: effect.shown_levels for effect in fit.utilities.coding.effects},
        "figures": rows.astype(object).where(rows.notna(), None).to_numpy().tolist(),
    }
    write_text(path, json.dumps(summary, ensure_ascii=False))
