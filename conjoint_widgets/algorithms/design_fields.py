"""Orthogonal arrays from finite fields: the Rao-Hamming construction, with mixed levels by replacement."""

from collections.abc import Sequence
from itertools import product

import numpy as np


def _power(number: int, base: int) -> int:
    """The exponent that makes `number` of `base`, or 0 if there is none."""
    exponent = round(np.log(number) / np.log(base))
    return exponent if base**exponent == number else 0


def _field(prime: int, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """The addition and multiplication tables of the field whose elements are numbers of `degree` digits."""
    size, places = prime**degree, prime ** np.arange(degree)
    digits = np.arange(size)[:, None] // places % prime
    plus = (digits[:, None] + digits) % prime @ places
    # Try each way to reduce x ** degree until the powers of x run through every element but zero.
    for reduction in digits[1:]:
        times_x = (np.pad(digits[:, :-1], ((0, 0), (1, 0))) + digits[:, -1:] * reduction) % prime @ places
        powers = [1]
        for _ in range(size - 2):
            powers.append(times_x[powers[-1]])
        if len({0, *powers}) == size and times_x[powers[-1]] == 1:
            break
    times, steps = np.zeros_like(plus), np.arange(size - 1)
    times[np.ix_(powers, powers)] = np.array(powers)[(steps[:, None] + steps) % (size - 1)]
    return plus, times


def _linear_forms(prime: int, degree: int, dimensions: int) -> np.ndarray:
    """(run, column): every linear form, up to a factor, at every point. The coordinates come first."""
    plus, times = _field(prime, degree)
    points = np.array(list(product(range(len(plus)), repeat=dimensions)))
    forms = points[points[np.arange(len(points)), (points > 0).argmax(axis=1)] == 1]
    # After the coordinates, the forms that mix most of them, which keeps main effects clear of interactions.
    used = (forms > 0).sum(axis=1)
    forms = forms[np.lexsort((-used, used > 1))]
    array = np.zeros((len(points), len(forms)), dtype=np.int64)
    for coordinate, factor in zip(points.T, forms.T, strict=True):
        array = plus[array, times[coordinate[:, None], factor]]
    return array


def field_array(counts: Sequence[int], runs: int) -> np.ndarray | None:
    """An orthogonal array (run, column), if runs and levels are powers of one prime and the columns fit."""
    prime = next(divisor for divisor in range(2, runs + 1) if runs % divisor == 0)
    dimensions, degrees = _power(runs, prime), [_power(count, prime) for count in counts]
    if not dimensions or not all(degrees):
        return None
    for degree in range(max(degrees), dimensions // 2 + 1):
        if dimensions % degree:
            continue
        # A column of the field's size serves one column with fewer levels, or several with `prime` levels.
        large = _linear_forms(prime, degree, dimensions // degree).T
        splitting = _linear_forms(prime, 1, degree)
        whole = [index for index, count in enumerate(counts) if count > prime]
        split = [index for index, count in enumerate(counts) if count == prime]
        if len(split) <= (len(large) - len(whole)) * splitting.shape[1]:
            array = np.empty((runs, len(counts)), dtype=np.int32)
            array[:, whole] = large[: len(whole)].T % np.array(counts)[whole]
            array[:, split] = splitting[large[len(whole) :].T].reshape(runs, -1)[:, : len(split)]
            return array
    return None
