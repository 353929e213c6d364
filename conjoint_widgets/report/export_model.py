"""What the two exported simulators share: a market as plain tables, its filters, and the look."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..charts.chart import PALETTE
from ..charts.formats import currency_of
from ..core.answers import NOT_SHOWN
from ..core.coding import Effect
from ..core.errors import ConjointError, listing
from ..core.study_file import StudyFile
from ..core.utilities import Utilities, utilities_of
from ..market.product import amount_of, level_at
from ..market.rules import RULES, comparable, simulate
from ..market.scenarios import Scenarios
from ..market.simulator import Market
from .export_groups import Group, groups_of
from .inputs import ReportSettings

NOT_APPLICABLE = "(does not apply)"
MOST_PRODUCTS = 100


@dataclass(frozen=True)
class Export:
    """A written simulator.

    market: the starting market on just the draws in the file, so it gives the file's shares.
    filters, left_out: the groups that it offers, and the traits that might have singled people out.
    notes: what the file tells its reader.
    """

    path: Path
    market: Market
    filters: tuple[str, ...]
    left_out: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Axis:
    """An attribute as a line, on which a level's position is its amount or else its number.

    rows: (knot, column) as the coding has them. Between knots they are straight, in the logarithm if `log`.
    """

    name: str
    numeric: bool
    labels: tuple[str, ...]
    positions: tuple[float, ...]
    knots: np.ndarray
    rows: np.ndarray
    log: bool

    @classmethod
    def of(cls, effect: Effect) -> "Axis":
        attribute, labels = effect.attribute, effect.shown_levels
        if attribute.values is None:
            numbers = np.arange(1.0, len(labels) + 1)
            return cls(
                attribute.name,
                False,
                labels,
                tuple(numbers.tolist()),
                numbers,
                effect.table.astype(float),
                False,
            )
        ends = (min(attribute.values), max(attribute.values))
        knots = np.unique(attribute.values if effect.form == "levels" else effect.knots or ends)
        amounts = tuple(float(amount_of(attribute, label)) for label in labels)
        return cls(attribute.name, True, labels, amounts, knots, effect.at(knots), effect.form == "log")

    @property
    def unit(self) -> str:
        """What the labels put around their amounts, such as "hours"."""
        parts = [re.fullmatch(r"(\D*?)(-?\d[\d,]*\.?\d*)(\D*)", label) for label in self.labels]
        units = {
            (part[1] + part[3]).strip() if part and float(part[2].replace(",", "")) == position else ""
            for part, position in zip(parts, self.positions, strict=True)
        }
        return units.pop() if self.numeric and len(units) == 1 else ""

    def stretch(self, position: float) -> tuple[int, float]:
        """The knot at which a position's stretch starts, and how far along that stretch it lies."""
        left = int(np.clip(np.searchsorted(self.knots, position, "right") - 1, 0, len(self.knots) - 2))
        points = np.array([self.knots[left], position, self.knots[left + 1]])
        start, at, end = np.log(points) if self.log else points
        return left, float((at - start) / (end - start))

    def span(self, position: float) -> tuple[float, float]:
        """The levels on either side. A prohibition of this level holds strictly between them."""
        below, above = (
            [p for p in self.positions if p < position],
            [p for p in self.positions if p > position],
        )
        return max(below, default=-1e300), min(above, default=1e300)


@dataclass(frozen=True, eq=False)
class Model:
    """markets: the starting market and then the scenarios, by name."""

    markets: dict[str, Market]
    axes: tuple[Axis, ...]
    groups: list[Group]
    left_out: tuple[str, ...]
    segments: Utilities | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, source: Any, segments: Any, filters: Sequence[str] | None) -> "Model":
        if not isinstance(source, Scenarios):
            source = Scenarios(
                source if isinstance(source, Market) else _starting_market(utilities_of(source))
            )
        markets, notes = _plain({"Starting market": source.base, **source.scenarios})
        utilities = source.base.utilities
        found = utilities if utilities.units.name == "segment" else segments and utilities_of(segments)
        if found and found.units.name != "segment":
            raise ConjointError("segments takes a latent class fit. Make one with fit_latent_class.")
        groups, left_out = groups_of(utilities, found, filters)
        if found is not utilities and any(not group.trait for group in groups[1:]):
            notes.append(
                "In the filter, each respondent counts in the segment to which they most likely belong."
            )
        axes = tuple(map(Axis.of, utilities.coding.effects))
        model = cls(
            markets, axes, groups, tuple(left_out), found, (*_notes(next(iter(markets.values()))), *notes)
        )
        if len(model.products) > MOST_PRODUCTS:
            raise ConjointError(
                f"There are {len(model.products):,} products, and an exported simulator takes {MOST_PRODUCTS}."
            )
        return model

    @property
    def market(self) -> Market:
        return next(iter(self.markets.values()))

    @property
    def keep(self) -> int:
        """How many of a person's best alternatives get a share, or 0 for all."""
        return {"logit": 0, "top_n": self.market.top_n}.get(self.market.rule, 1)

    @property
    def products(self) -> dict[str, Market]:
        """Every product's name, with the first market that has it."""
        products: dict[str, Market] = {}
        for market in self.markets.values():
            products |= {name: market for name in market.products if name not in products}
        return products

    @property
    def optional(self) -> list[bool]:
        """For each attribute, whether some product goes without it."""
        products = [levels for market in self.markets.values() for levels in market.products.values()]
        return [any(levels[axis.name] is None for levels in products) for axis in self.axes]

    @property
    def prohibitions(self) -> list[list[tuple[int, float, float]]]:
        """Each rule as (attribute, above, below): it bars a product that lies inside all of them."""
        study = self.market.study
        return [
            [
                (a, *self.axes[a].span(self.position(a, study.attributes[a].levels[level])))
                for a, level in rule
            ]
            for rule in study.prohibited + study.excluded
        ]

    @property
    def price(self) -> int | None:
        study = self.market.study
        return study.position(study.price) if study.price else None

    @property
    def conditions(self) -> dict[int, tuple[int, list[float]]]:
        """By attribute, parents first: its parent, and the parent's positions at which it applies."""
        return {}

    @property
    def price_ranges(self) -> list[tuple[dict[int, float], float, float]]:
        """With conditional prices: positions by attribute, and the lowest and highest price shown there."""
        return []

    def limits(self, attribute: int, positions: Sequence[float | None]) -> tuple[float, float]:
        """The tested range of an attribute, for the product at these positions."""
        for at, low, high in self.price_ranges if attribute == self.price else ():
            if all(positions[a] == position for a, position in at.items()):
                return low, high
        return float(self.axes[attribute].knots[0]), float(self.axes[attribute].knots[-1])

    def position(self, attribute: int, level: Any) -> float:
        known = self.market.study.attributes[attribute]
        return known.index(level) + 1.0 if known.values is None else float(amount_of(known, level))

    def positions(self, levels: Mapping[str, Any]) -> list[float | None]:
        return [None if level is None else self.position(a, level) for a, level in enumerate(levels.values())]

    def row_order(self, coefficients: np.ndarray) -> np.ndarray:
        """Units in an order that says nothing of the answers file's. People who weigh nothing are left out."""
        order = np.lexsort(coefficients.T)
        return order[self.market.utilities.weights[order] > 0]

    def export(self, path: str | PathLike[str], carried: Utilities, notes: Sequence[str]) -> Export:
        names = tuple(group.name for group in self.groups)
        return Export(Path(path), self.market.replace(fit=carried), names, self.left_out, tuple(notes))


def _notes(market: Market) -> list[str]:
    rule = RULES[market.rule].replace("-N", f"-{market.top_n}")
    return [
        f"Shares follow the {rule} rule. They show preference among these products, and are not a sales forecast.",
        *(note for note in market.notes if note not in market.flags),
    ]


def _plain(markets: dict[str, Market]) -> tuple[dict[str, Market], list[str]]:
    """The markets without what only Python simulates, and a sentence on what that changes."""
    base = next(iter(markets.values()))
    simulate(base, intervals=False)
    random = base.rule == "randomized_first_choice"
    partly = any(0 < share < 1 for market in markets.values() for share in market.availability.values())
    if not random and not partly:
        return markets, []
    plain = {
        name: market.replace(
            rule="logit" if random else market.rule,
            availability={product: 0 for product, share in market.availability.items() if not share},
        )
        for name, market in markets.items()
    }
    if base.adjustments:
        shares = dict(zip(base.alternatives, simulate(base, intervals=False).value[0].tolist(), strict=True))
        known = {name: share for name, share in shares.items() if share}
        again = next(iter(plain.values())).calibrate(known).adjustments
        for name, market in plain.items():
            own = {key: one for key, one in again.items() if key in market.alternatives}
            plain[name] = market.replace(adjustments={**market.adjustments, **own})
    dropped = ["randomized first choice"] * random + ["partial availability"] * partly
    return plain, [
        f"The full analysis also uses {' and '.join(dropped)}. This simulator does not, so shares differ."
    ]


def _starting_market(utilities: Utilities) -> Market:
    """Up to three arbitrary products that the study allows and the answers can compare."""
    study, rng = utilities.coding.study, np.random.default_rng(0)
    levels = rng.integers(study.level_counts, size=(300, len(study.attributes)))
    for tangle in utilities.confounding.tangles:
        if tangle.attributes and len(tangle.combinations):
            levels[:, tangle.attributes] = rng.choice(tangle.combinations, len(levels))
    products: dict[str, Any] = {}
    for row in levels[~study.forbids(levels)]:
        product = {
            one.name: None if at == NOT_SHOWN else level_at(one, at)
            for one, at in zip(study.attributes, row, strict=True)
        }
        wider = {**products, f"Product {len(products) + 1}": product}
        if (
            len(products) < 3
            and product not in products.values()
            and comparable(Market(utilities, wider), {})
        ):
            products = wider
    if not products:
        raise ConjointError(
            "No product to start from was found. Export a Market with products that were shown."
        )
    return Market(utilities, products)


_IMAGE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".svg": "svg+xml", ".webp": "webp"}


@dataclass(frozen=True)
class Look:
    """The keys of [report] that an exported file shows."""

    title: str
    colours: tuple[str, ...]
    currency: str
    logo: bytes
    logo_type: str

    @classmethod
    def of(
        cls,
        model: Model,
        title: str,
        logo: str | PathLike[str] | None,
        colours: Sequence[str],
        currency: str | None,
    ) -> "Look":
        keys = {"colours": [colours] if isinstance(colours, str) else list(colours)}
        own = StudyFile(Path("The export"), {"report": keys}).settings("report", ReportSettings).colours
        full = tuple(one if len(one) == 7 else "#" + "".join(2 * digit for digit in one[1:]) for one in own)
        study, image, kind = model.market.study, b"", ""
        if currency is None:
            currency = currency_of(study[study.price].levels) if study.price else ""
        if logo:
            kind = _IMAGE_TYPES.get(Path(logo).suffix.lower(), "")
            if not kind or not Path(logo).is_file():
                raise ConjointError(f"The logo {logo} must be a file that ends in {listing(_IMAGE_TYPES)}.")
            image = Path(logo).read_bytes()
        return cls(title, full + PALETTE[len(full) :], currency, image, kind)

    @property
    def logo_address(self) -> str:
        return f"data:image/{self.logo_type};base64,{b64encode(self.logo).decode()}" if self.logo else ""


def check_suffix(path: str | PathLike[str], suffix: str) -> None:
    if Path(path).suffix.lower() != suffix:
        raise ConjointError(f"{path} must end in {suffix}.")
