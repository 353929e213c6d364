"""A hierarchical Bayes fit's draws, for ArviZ."""

from typing import Any

import numpy as np

from ..core.errors import ConjointError
from .hb_result import HierarchicalFit


def to_arviz(fit: HierarchicalFit, *, respondents: bool = False) -> Any:
    """The draws as ArviZ's own container. Levels that the answers cannot tell apart are left out.

    posterior: `mean` and `sd` (chain, draw, level) of each centred part-worth in the population.
    covariates: `effect` (chain, draw, covariate, level), if the fit has any.
    respondents: if asked for, `part_worth` (chain, draw, respondent, level), under their identifiers.
    The last two groups hold the thinned draws of all chains as one chain.
    """
    if not isinstance(fit, HierarchicalFit):
        raise ConjointError(f"Only a fit from fit_hb has draws for ArviZ, not a {type(fit).__name__}.")
    try:
        import xarray
    except ImportError as error:
        raise ConjointError("This needs ArviZ. Run: pip install arviz") from error

    utilities = fit.utilities
    keys, rows = utilities.confounding.part_worth_rows(utilities.coding)
    known = np.isfinite(rows).all(axis=1)
    levels = [f"{attribute}: {level}" for (attribute, level), kept in zip(keys, known, strict=True) if kept]

    def group(draws: dict[str, np.ndarray], **labels: list[str]) -> Any:
        chains, length = next(iter(draws.values())).shape[:2]
        axes = {"chain": np.arange(chains), "draw": np.arange(length), **labels, "level": levels}
        about = {"inference_library": "conjoint-widgets", "seed": fit.seed, "notes": " ".join(fit.notes)}
        return xarray.Dataset({name: (list(axes), values) for name, values in draws.items()}, axes, about)

    population = fit.population[..., known].astype(float)
    groups = {"posterior": group({"mean": population[:, :, 0], "sd": population[:, :, 1]})}
    if fit.covariates:
        names = [f"{trait}: {value}" for trait, value in fit.covariates]
        groups["covariates"] = group({"effect": fit.covariate_draws[None][..., known]}, covariate=names)
    if respondents:
        worths = utilities.draws[None] @ rows[known].T.astype(np.float32)
        groups["respondents"] = group({"part_worth": worths}, respondent=list(map(str, utilities.units)))
    return xarray.DataTree.from_dict(groups)
