"""The market simulator as one HTML file that needs no network and no Python."""

from base64 import b64encode
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment

from ..core.files import write_text
from ..core.study import NONE
from ..core.utilities import Utilities
from .export_draws import balanced_draws
from .export_groups import Group
from .export_look import Look
from .export_model import MOST_PRODUCTS, NOT_APPLICABLE, Axis, Export, Model, TooLarge
from .exporting import exporter
from .page import asset

_USUAL_NUMBERS = 3_000_000  # about 8 MB, which still goes by email
_MOST_NUMBERS = 60_000_000
_LEAST_DRAWS = 40  # fewer have no 95% interval


@exporter(".html")
def write_simulator(model: Model, look: Look, path: Path) -> Export:
    """Write a simulator that runs in any browser: two scenarios side by side, with intervals.

    source: a Market, the result of `read_scenarios`, or any fit.
    segments: a latent class fit of the same answers, whose segments become filters.
    filters: the traits to filter by. By default, those that together single nobody out.
    """
    full = model.market.utilities
    carried, steps = _thinned(full)
    notes = list(model.notes)
    if len(carried.draws) < len(full.draws):
        notes.append(
            f"This file carries {len(carried.draws)} of the fit's {len(full.draws):,} draws, so its figures"
            " differ slightly from the report's."
        )
    page = Environment(autoescape=True).from_string(asset("simulator.html.j2"))
    data = _market(model, look) | _population(model, carried, steps)
    write_text(
        path,
        page.render(
            look=look, notes=notes, data=data, style=asset("simulator.css"), script=asset("simulator.js")
        ),
    )
    return model.export(path, carried, notes)


def _thinned(utilities: Utilities) -> tuple[Utilities, np.ndarray]:
    """The draws that fit, rounded to 16 bits; and each column's step, the weights' last."""
    total, units, parameters = utilities.draws.shape
    count = min(total, max(_LEAST_DRAWS, _USUAL_NUMBERS // (units * (parameters + 1))))
    if count * units * parameters > _MOST_NUMBERS:
        raise TooLarge(
            f"{units:,} respondents with {parameters} part-worths each are too many for a browser."
            " Export a latent class fit, or one subgroup at a time."
        )
    kept = balanced_draws(utilities, count)
    draws, factors = np.empty((count, units, parameters)), utilities.weight_draws[kept].astype(float)
    largest = np.full(parameters + 1, 1e-30)
    for draw, number, own in zip(draws, kept, factors, strict=True):  # one at a time, to save memory
        draw[:] = utilities.draws[number]
        largest = np.maximum(largest, [*np.abs(draw).max(axis=0), own.max()])
    steps = 2.0 ** np.ceil(np.log2(largest / 32767))
    for draw in draws:
        draw[:] = np.rint(draw / steps[:-1]) * steps[:-1]
    factors = np.maximum(np.rint(factors / steps[-1]), 1) * steps[-1]
    return replace(utilities, draws=draws, weight_draws=factors), steps


def _market(model: Model, look: Look) -> dict[str, Any]:
    market, study = model.market, model.market.study
    coding, confounding = market.utilities.coding, market.utilities.confounding
    described = zip(model.axes, look.headings(model), model.optional, strict=True)
    axes = [
        _table(axis) | {"heading": heading, "optional": optional} for axis, heading, optional in described
    ]
    scenarios = [
        {"name": name, "products": list(map(asdict, model.offers(one)))}
        for name, one in model.markets.items()
    ]
    return {
        "axes": axes,
        "interactions": coding.interactions,
        "scenarios": scenarios,
        "ours": model.ours,
        "blank": asdict(model.blank),
        "conditions": [[a, *condition] for a, condition in model.conditions.items()],
        "priceRows": model.price_rows,
        "costs": [[a, _table(axis)] for a, axis in model.costs.items()],
        "measures": model.measures,
        "noneRow": coding.none_row.tolist() if study.none else None,
        "none": market.none,
        "noneOffset": market.adjustments.get(NONE, 0),
        "exponent": float(market.exponent),
        "keep": model.keep,
        "extrapolate": bool(market.extrapolate),
        "confidence": market.confidence,
        "prohibitions": model.prohibitions,
        "directions": confounding.directions.T.tolist(),
        "scales": confounding.scales.tolist(),
        "price": model.price,
        "size": float(market.size or 0),
        "currency": look.symbol,
        "notApplicable": NOT_APPLICABLE,
        "mostProducts": MOST_PRODUCTS,
    }


def _table(axis: Axis) -> dict[str, Any]:
    return asdict(axis) | {"knots": axis.knots.tolist(), "rows": axis.rows.tolist()}


def _population(model: Model, utilities: Utilities, steps: np.ndarray) -> dict[str, Any]:
    order = model.row_order(utilities.coefficients)
    numbers = np.empty((len(utilities.draws), len(order), len(steps)), "<i2")
    for packed, draw, factors in zip(numbers, utilities.draws, utilities.weight_draws, strict=True):
        packed[:] = np.column_stack([draw, factors])[order] / steps

    def described(group: Group) -> dict[str, Any]:
        entry = {"name": group.name, "people": group.people, "fraction": group.fraction(utilities)}
        if utilities.membership is None:
            members = np.ones(len(order), dtype=bool) if group.members is None else group.members[order]
            return entry | {"members": "".join(np.where(members, "1", "0"))}
        own = group.of(utilities)
        return entry | {
            "weights": group.spread(utilities, own.weights)[order].tolist(),
            "factors": group.spread(utilities, own.weight_draws)[:, order].tolist(),
        }

    return {
        "weights": utilities.weights[order].tolist(),
        "point": None if utilities.posterior else utilities.coefficients[order].ravel().tolist(),
        "draws": b64encode(numbers.data).decode(),
        "steps": steps.tolist(),
        "groups": [described(group) for group in model.groups],
    }
