"""A fit's draws, laid out once for the share kernel and kept for as long as the fit lives."""

from collections.abc import Callable
from functools import lru_cache, partial
from weakref import WeakKeyDictionary

import numpy as np

from ..algorithms.lanes import LANES
from ..algorithms.shares import Markets, block_shares, side_by_side
from ..algorithms.threads import in_parallel
from ..core.estimate import Estimate
from ..core.utilities import Utilities, is_repeated
from .product import Product, Specification, build_product

_KEPT_BYTES = 256 * 2**20  # draws beyond this are laid out afresh on each use, so they are not held twice
_WORTH_THREADS = 300_000  # vector steps from which threads repay their start
_LEAST_ITERATIONS = 16
_POPULATIONS: WeakKeyDictionary[Utilities, Population] = WeakKeyDictionary()


class Population:
    """Runs markets over every unit and draw. It holds no reference to its Utilities, only to their arrays."""

    def __init__(self, utilities: Utilities) -> None:
        self.dtype = np.dtype(utilities.draws.dtype if utilities.posterior else float)
        self.product: Callable[[Specification], Product] = lru_cache(1024)(
            partial(build_product, utilities.coding)
        )
        self._draws, self._factors = utilities.draws, utilities.weight_draws
        self._weights = utilities.weights
        self._steady = utilities.weights.astype(self.dtype)
        self._point = None if utilities.posterior else side_by_side(utilities.coefficients[None], float)
        self._every = side_by_side(self._draws[:1], self.dtype) if is_repeated(self._draws) else None
        self._kept: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def shares(self, markets: Markets, *, intervals: bool) -> Estimate:
        """(market, counted). Without `intervals`, draws are run only if the value is their average."""
        units, errors = len(self._steady), max(markets.noise.shape[1] - LANES, 0)
        iterations = max(_LEAST_ITERATIONS, -(-errors // units)) if errors else 1
        count = len(self._draws) if intervals or self._point is None else 0
        blocks = range(-(-count // LANES))

        def run(block: int) -> np.ndarray:
            beta, resampled = self._block(block)
            return block_shares(markets, beta, self._steady, resampled, iterations, block)

        steps = len(blocks) * units * (iterations * markets.members.size + len(markets.entries) // 4)
        parts = in_parallel(run, blocks) if steps > _WORTH_THREADS else [run(block) for block in blocks]
        nothing = np.empty((2, 0, len(markets.members), len(markets.counted)))
        steady, resampled = np.concatenate([nothing, *parts], axis=1)[:, :count]
        if self._point is not None:
            unused = np.zeros((units, LANES))
            steady = block_shares(
                markets, self._point, self._steady, unused, iterations * 4 if errors else 1, 0
            )[0]
        return Estimate(steady.mean(axis=0), resampled if intervals else resampled[:0])

    def _block(self, block: int) -> tuple[np.ndarray, np.ndarray]:
        if block in self._kept:
            return self._kept[block]
        draws = slice(block * LANES, (block + 1) * LANES)
        weights = self._weights * self._factors[draws]
        weights /= weights.sum(axis=1, keepdims=True)
        beta = side_by_side(self._draws[draws], self.dtype) if self._every is None else self._every
        laid_out = beta, side_by_side(weights, self.dtype)
        if self._every is not None or (block + 1) * beta.nbytes <= _KEPT_BYTES:
            self._kept[block] = laid_out
        return laid_out


def population_of(utilities: Utilities) -> Population:
    if utilities not in _POPULATIONS:
        _POPULATIONS[utilities] = Population(utilities)
    return _POPULATIONS[utilities]
