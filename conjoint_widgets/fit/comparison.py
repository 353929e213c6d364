"""Models side by side, and likelihood-ratio tests."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.special import chdtrc

from ..algorithms.logit import derivatives
from ..core.errors import ConjointError
from ..core.table import Table, noted
from .inference import error_column, information_criteria, wald_test
from .mnl_result import LogitFit
from .problem import pack_answers
from .segment_result import SegmentFit


def compare_models(models: Mapping[str, LogitFit | SegmentFit]) -> Table:
    """A row for each named logit or latent class fit of the same answers. Lower AIC and BIC are better."""
    _check_same_answers(models, (LogitFit, SegmentFit), "fit_mnl or fit_latent_class")
    rows = {}
    for name, fit in models.items():
        value, size = fit.log_likelihood, fit.n_parameters
        rows[name] = {
            "parameters": size,
            "log_likelihood": value,
            "rho_squared": 1 - value / fit.null_log_likelihood,
            "rho_squared_adjusted": 1 - (value - size) / fit.null_log_likelihood,
            **information_criteria(value, size, int(np.count_nonzero(fit.utilities.respondents.weights))),
        }
    return noted(pd.DataFrame.from_dict(rows, orient="index").rename_axis("model"), _named_notes(models))


def compare_estimates(models: Mapping[str, LogitFit]) -> Table:
    """Terms by (model, estimate or se), for named logits. Each shows the kind of error that it uses."""
    _check_kinds(models, (LogitFit,), "fit_mnl")
    tables = {
        name: fit.table().set_index(["attribute", "level"])[["estimate", error_column(fit.errors)]]
        for name, fit in models.items()
    }
    scale = "Estimates from different answers are on different scales. Compare their ratios, not their sizes."
    return noted(pd.concat(tables, axis=1, sort=False), (*_named_notes(models), scale))


def likelihood_ratio_test(one: LogitFit, other: LogitFit) -> Table:
    """Do the larger logit's extra parameters matter? The smaller must be a special case of it.

    One row: the statistic, its degrees of freedom and p, and then wald and p_robust, which test the same
    restrictions with errors clustered by respondent.
    """
    _check_same_answers({"the first": one, "the second": other}, (LogitFit,), "fit_mnl")
    small, large = sorted((one, other), key=lambda fit: fit.n_parameters)
    freedom = large.n_parameters - small.n_parameters
    ours, theirs = _differences(small, large)
    space = theirs @ large.basis
    targets = np.column_stack([ours @ small.basis, ours @ small.parameters - theirs @ large.parameters])
    inside = np.linalg.lstsq(space, targets)[0]
    misses = np.linalg.norm(space @ inside - targets, axis=0)
    if not freedom or (misses > 1e-6 * np.linalg.norm(targets, axis=0) + 1e-8).any():
        raise ConjointError(
            "Neither model is the other with some parameters removed or fixed, so a likelihood-ratio test"
            " does not apply. Compare their AIC or BIC with compare_models."
        )
    statistic = max(2 * (large.log_likelihood - small.log_likelihood), 0.0)
    robust = {"wald": np.nan, "p": np.nan}
    if not large.separated and large.n_respondents > large.n_parameters:
        restrictions = null_space(inside[:, :-1].T).T
        rows = restrictions @ np.linalg.pinv(large.basis)
        robust = wald_test(restrictions @ inside[:, -1], rows @ large.robust @ rows.T, large.n_respondents)
    row = {"statistic": statistic, "df": freedom, "p": chdtrc(freedom, statistic)}
    caveat = (
        "The likelihood-ratio test takes one respondent's choices as independent, and finds too many effects"
        " when people differ. Where the two disagree, trust the robust Wald test."
    )
    frame = pd.DataFrame([{**row, "wald": robust["wald"], "p_robust": robust["p"]}])
    return noted(frame, (*small.notes, *large.notes, caveat))


def _differences(small: LogitFit, large: LogitFit) -> list[np.ndarray]:
    """Both model matrices, centred in each task and reduced to a few rows with the same inner products."""
    choices = pack_answers(
        small.answers, [*small.model.blocks(small.answers), *large.model.blocks(large.answers)]
    )
    products = derivatives(choices, np.zeros(choices.n_parameters)).information
    spreads = np.sqrt(np.diag(products))
    spreads[spreads == 0] = 1
    sizes, vectors = np.linalg.eigh(products / np.outer(spreads, spreads))
    root = (vectors * np.sqrt(np.where(sizes > 1e-12 * sizes[-1], sizes, 0))).T * spreads
    return np.hsplit(root, [len(small.parameters)])


def _check_kinds(models: Mapping[str, Any], kinds: tuple[type, ...], makers: str) -> None:
    if not isinstance(models, Mapping) or not models:
        raise ConjointError('Name each model, as in {"Linear price": one, "Price levels": other}.')
    for name, fit in models.items():
        if not isinstance(fit, kinds):
            raise ConjointError(f'This compares fits from {makers}, and "{name}" is a {type(fit).__name__}.')


def _check_same_answers(models: Mapping[str, Any], kinds: tuple[type, ...], makers: str) -> None:
    _check_kinds(models, kinds, makers)
    first, *others = models.values()
    for fit in others:
        people, theirs = first.utilities.respondents, fit.utilities.respondents
        same = np.array_equal(people.ids, theirs.ids) and np.allclose(people.weights, theirs.weights)
        if same and isinstance(first, LogitFit) and isinstance(fit, LogitFit):
            same = np.array_equal(first.answers.chosen, fit.answers.chosen)
        if not same or not np.isclose(first.null_log_likelihood, fit.null_log_likelihood, rtol=1e-9):
            raise ConjointError(
                "These models were fitted to different answers, so their likelihoods cannot be compared."
                " Fit them all to the same respondents, tasks and weights."
            )


def _named_notes(models: Mapping[str, Any]) -> list[str]:
    return [f"{name}: {note}" for name, fit in models.items() for note in fit.notes]
