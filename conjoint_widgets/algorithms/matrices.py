"""Matrix arithmetic inside kernels, where numba's own is missing or slow to compile."""

import numpy as np

from .compiled import allocating, subroutine
from .lanes import LANES, aligned_zeros, filled, load, store

_ROWS = 4  # that `multiply` takes at a time


def padded_zeros(*shape: int) -> np.ndarray:
    """Matrices for `multiply`: the last two lengths are rounded up to what it takes at a time."""
    *many, rows, columns = shape
    return aligned_zeros((*many, rows + -rows % _ROWS, columns + -columns % LANES), np.float32)


@subroutine
def multiply(target: np.ndarray, left: np.ndarray, right: np.ndarray, inner: int, add: bool) -> None:
    """Write or add `left[:, :inner] @ right[:inner]` to `target`. At these sizes BLAS costs more to call."""
    for row in range(0, len(target), _ROWS):
        for column in range(0, target.shape[1], LANES):
            s0 = s1 = s2 = s3 = filled(0, target)
            if add:
                s0, s1 = load(target, (row, column), target), load(target, (row + 1, column), target)
                s2, s3 = load(target, (row + 2, column), target), load(target, (row + 3, column), target)
            l0, l1, l2, l3 = left[row], left[row + 1], left[row + 2], left[row + 3]
            for k in range(inner):
                x = load(right, (k, column), target)
                s0, s1, s2, s3 = s0 + l0[k] * x, s1 + l1[k] * x, s2 + l2[k] * x, s3 + l3[k] * x
            store(target, (row, column), s0)
            store(target, (row + 1, column), s1)
            store(target, (row + 2, column), s2)
            store(target, (row + 3, column), s3)


@subroutine
def add_into(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    """`target += factor * source` for matrices."""
    for row in range(target.shape[0]):
        for column in range(target.shape[1]):
            target[row, column] += factor * source[row, column]


@subroutine
def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """`target[...] = source` for matrices."""
    for row in range(target.shape[0]):
        for column in range(target.shape[1]):
            target[row, column] = source[row, column]


@allocating
def invert_lower(lower: np.ndarray) -> np.ndarray:
    """The inverse of the lower triangle in a matrix's first columns."""
    size = len(lower)
    inverse = np.zeros((size, size))
    for row in range(size):
        inverse[row, row] = 1.0
        for above in range(row):
            factor = lower[row, above]
            for column in range(above + 1):
                inverse[row, column] -= factor * inverse[above, column]
        reciprocal = 1 / lower[row, row]
        for column in range(row + 1):
            inverse[row, column] *= reciprocal
    return inverse


@allocating
def cholesky(matrix: np.ndarray) -> np.ndarray:
    """In row order, since each further layout compiles every function that takes it again."""
    lower = np.zeros(matrix.shape)
    copy_into(lower, np.linalg.cholesky(matrix))
    return lower
