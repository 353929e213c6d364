"""The search for the best product, or line of products."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import batched, combinations, islice
from itertools import product as every
from math import comb, prod
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import ConjointError, check_count, check_option
from ..core.progress import Job, Progress, run
from ..core.table import Table, noted, notes_of
from .candidates import Candidates, Line
from .comparison import beside
from .money import outcomes
lazy from .simulator import Market

_EXHAUSTIVE_LINES = 50_000
_EXHAUSTIVE_CHOICES = 10**10  # lines × simulated choices for each: a few seconds
_MOST_LINES = 10**8
_PAIR_MOVES = 1500
_BATCH = 128


@dataclass(frozen=True, eq=False, repr=False)
class Search:
    """The best lines found.

    market: the market with the best line in it.
    ranking: by rank: the measure, low, high; `behind` the best, and `gain` over the market as it was,
        each with its interval; and the probability of being the best of those listed.
    products: by (rank, product), the levels.
    method: "exhaustive" if every allowed line was tried, "local" if not, "stopped" if it was cut short.
    """

    market: Market
    ranking: pd.DataFrame
    products: pd.DataFrame
    measure: str
    method: str
    n_tried: int

    @property
    def best(self) -> dict[str, Mapping[str, Any]]:
        """The best line's products, as `Market` takes them."""
        return {name: self.market.products[name] for name in self.products.loc[1].index}

    def to_frame(self) -> Table:
        """Levels and figures side by side."""
        figures = self.ranking.loc[self.products.index.get_level_values("rank")].set_axis(self.products.index)
        joined = pd.concat([self.products, figures], axis=1)
        return noted(joined, notes_of(self.ranking))

    def __repr__(self) -> str:
        return f"Best by {self.measure}\n{self.to_frame()!r}"

    def _repr_html_(self) -> str:
        return f"<p>Best by {escape(self.measure)}</p>{self.to_frame()._repr_html_()}"


def search(
    market: Market, products: str | Sequence[str] = (), *, progress: bool | None = None, **options: Any
) -> Search:
    """Which product, or line of products, does best against the rest of this market?

    products: the market's products to redesign. With none, one new product is added.
    new: how many new products to add.
    measure: "share", "revenue" or "profit", summed over the line.
    keep: attributes at which the redesigned products stay as they are.
    levels: by attribute, the only levels or amounts to try. By default, tested and present ones.
    also: the firm's other products. They do not change, but what they lose counts.
    method: "exhaustive", "local", or "auto", which is exhaustive where that takes a few seconds.
    top: how many lines to list. starts: how many times a local search starts.
    """
    return run(search_job(market, products, **options), progress=progress)


def search_job(
    market: Market,
    products: str | Sequence[str] = (),
    *,
    new: int | None = None,
    measure: str = "share",
    keep: Sequence[str] = (),
    levels: Mapping[str, Any] | None = None,
    also: Sequence[str] = (),
    method: str = "auto",
    top: int = 10,
    starts: int = 8,
) -> Job[Search]:
    """`search`, step by step. Each record's figures hold `best`, the best value so far, and `tried`."""
    check_option("method", method, ["auto", "exhaustive", "local"])
    check_count("top", top, most=1000)
    check_count("starts", starts, most=10_000)
    space = Candidates(market, products, new, keep, levels or {})
    ranking = _Ranking(market, space, measure, market.names(also), top)
    sizes = [prod(counts) for counts in space.counts]
    size = comb(sizes[0], len(sizes)) if space.interchangeable else prod(sizes)
    if method == "auto":
        small = size <= _EXHAUSTIVE_LINES and size * _choices(market) <= _EXHAUSTIVE_CHOICES
        method = "exhaustive" if small or size <= 500 else "local"
    if method == "exhaustive" and size > _MOST_LINES:
        raise ConjointError(f'There are {size:,} lines, too many to try them all. Use method="local".')
    steps = _exhaustive(ranking, size) if method == "exhaustive" else _local(ranking, starts)
    for done, total in steps:
        figures = {"best": ranking.best[0][0] if ranking.best else np.nan, "tried": ranking.tried}
        result = (lambda: ranking.result("stopped")) if ranking.best else None
        yield Progress("Searching", done, total, result, figures)
    if not ranking.best:
        raise ConjointError("No line is allowed: all are prohibited or repeat a product. Allow more levels.")
    yield Progress("Searching", total, total, lambda: ranking.result(method), figures)


def _choices(market: Market) -> int:
    """Roughly how many choices are simulated to score one line."""
    units = len(market.utilities.weights)
    if market.rule == "randomized_first_choice":
        units = max(16 * units, 2**15)
    stores = 2 ** min(8, sum(0 < share < 1 for share in market.availability.values()))
    return units * stores * (len(market.utilities.draws) if market.utilities.posterior else 16)


class _Ranking:
    """Scores lines and remembers only the best few, so memory does not grow with the search."""

    def __init__(self, market: Market, space: Candidates, measure: str, also: list[str], top: int) -> None:
        self.before, self.space, self.measure, self.top = market, space, measure, top
        self.counted = list(dict.fromkeys(space.names + also))
        self.best: list[tuple[float, Line]] = []
        self.tried = 0

    def score(self, lines: Sequence[Line]) -> np.ndarray:
        """Each line's measure, or minus infinity where it is not allowed."""
        variants = [self.space.variant(line) for line in lines]
        allowed = np.flatnonzero([variant is not None for variant in variants])
        scores = np.full(len(lines), -np.inf)
        if len(allowed):
            offered = [variant for variant in variants if variant is not None]
            found = outcomes(self.space.market, self.measure, offered, self.counted, intervals=False)
            scores[allowed] = found.value.sum(axis=1)
            leaders = allowed[np.argsort(-scores[allowed], kind="stable")]
            known = {self.space.identity(line): (score, line) for score, line in self.best}
            for index in leaders:
                if len(self.best) == self.top and scores[index] <= self.best[-1][0]:
                    break
                known.setdefault(self.space.identity(lines[index]), (float(scores[index]), lines[index]))
            self.best = sorted(known.values(), key=lambda entry: -entry[0])[: self.top]
            self.tried += len(allowed)
        return scores

    def result(self, method: str) -> Search:
        market, confidence = self.space.market, self.before.confidence
        variants = [self.space.variant(line) or {} for _, line in self.best]
        total = outcomes(market, self.measure, variants, self.counted).map(lambda values: values.sum(axis=-1))
        gain = total
        if present := [name for name in self.counted if name in self.before.products]:
            gain = total.map(
                lambda a, b: a - b.sum(axis=-1), outcomes(self.before, self.measure, [{}], present)
            )
        wins = total.draws == total.draws.max(axis=1, keepdims=True)
        columns = {
            **total.columns(self.measure, confidence),
            **beside(total.map(lambda values: values[..., :1] - values), "behind", confidence),
            **beside(gain, "gain", confidence),
            "probability_best": (wins / wins.sum(axis=1, keepdims=True)).mean(axis=0)
            if len(wins)
            else np.nan,
        }
        how = {
            "exhaustive": f"The search was exhaustive: all {self.tried:,} allowed options were tried.",
            "local": f"The search was local: it made {self.tried:,} trials, and a better option may exist.",
            "stopped": f"The search was stopped after {self.tried:,} trials, and a better option may exist.",
        }
        best = market.change({name: product.levels for name, product in variants[0].items()})
        levels = {
            (rank, name): product.levels
            for rank, variant in enumerate(variants, 1)
            for name, product in variant.items()
        }
        index = pd.MultiIndex.from_tuples(list(levels), names=["rank", "product"])
        return Search(
            market=best,
            ranking=best.table(columns, pd.RangeIndex(1, len(variants) + 1, name="rank"), how[method]),
            products=pd.DataFrame(list(levels.values()), index, dtype=object),
            measure=self.measure,
            method=method,
            n_tried=self.tried,
        )


def _exhaustive(ranking: _Ranking, size: int) -> Iterator[tuple[int, int]]:
    for number, batch in enumerate(batched(ranking.space.lines(), _BATCH, strict=False), 1):
        ranking.score(batch)
        yield min(number * _BATCH, size), size


def _local(ranking: _Ranking, starts: int) -> Iterator[tuple[int, int]]:
    """Climbs by the best change of one level, and where none helps, by the best change of two."""
    space, rng = ranking.space, np.random.default_rng(ranking.before.seed)
    visited: set[frozenset[Any]] = set()
    for start in range(starts):
        line = space.random_line(rng)
        value, width = ranking.score([line])[0], 1
        while width <= 2 and (width == 2 or space.identity(line) not in visited):
            visited.add(space.identity(line))
            best = line
            for batch in batched(_neighbours(line, space.counts, width, rng), _BATCH, strict=False):
                scores = ranking.score(batch)
                if scores.max() > value and not np.isclose(scores.max(), value, rtol=1e-6, atol=0):
                    best, value = batch[scores.argmax()], scores.max()
                yield start, starts
            line, width = best, width + 1 if best == line else 1
        yield start + 1, starts


def _neighbours(
    line: Line, counts: Sequence[Sequence[int]], width: int, rng: np.random.Generator
) -> Iterator[Line]:
    moves = [
        [(slot, attribute, option) for option in range(count) if option != line[slot][attribute]]
        for slot, own in enumerate(counts)
        for attribute, count in enumerate(own)
    ]
    groups = list(combinations(moves, width))
    if width > 1:
        groups = [groups[index] for index in rng.permutation(len(groups))]
    changes = (change for group in groups for change in every(*group))
    for change in islice(changes, _PAIR_MOVES if width > 1 else None):
        moved = [list(profile) for profile in line]
        for slot, attribute, option in change:
            moved[slot][attribute] = option
        yield tuple(map(tuple, moved))
