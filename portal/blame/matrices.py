"""The matrices of a fit: sparse for a large fleet, and plain for a small one, whose fit is done before SciPy loads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from portal.blame.groups import Floats, Indices

# A NumPy array, or a sparse array of SciPy's. Both have `@` and `.T`.
Matrix: TypeAlias = Any
Solver = Callable[[Floats], Floats]

MAX_PLAIN_ROWS = 3000
MAX_PLAIN_COLUMNS = 600


def needs_sparse(rows: int, columns: int) -> bool:
    return rows > MAX_PLAIN_ROWS or columns > MAX_PLAIN_COLUMNS


def indicators(members: Sequence[Indices], size: int, *, sparse: bool) -> Matrix:
    """One column per item of `members`, with a 1 in each of its rows."""
    if sparse:
        from scipy.sparse import csc_array

        starts = np.cumsum([0, *map(len, members)])
        return csc_array((np.ones(starts[-1]), np.concatenate(members), starts), (size, len(members)))
    matrix = np.zeros((size, len(members)), order="F")
    for column, rows in enumerate(members):
        matrix[rows, column] = 1
    return matrix


def as_plain(matrix: Matrix) -> Floats:
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def scaled_rows(matrix: Matrix, factors: Floats) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return matrix * factors[:, None]
    scaled = matrix.tocsc(copy=True)
    scaled.data *= factors[scaled.indices]
    return scaled


def solver(symmetric: Matrix, diagonal: Floats) -> Solver:
    """Solves the equations whose matrix is `symmetric` with `diagonal` added. That must be positive definite."""
    if isinstance(symmetric, np.ndarray):
        inverse = np.linalg.inv(symmetric + np.diag(diagonal))
        return lambda values: inverse @ values
    from scipy.sparse import csc_array, diags_array
    from scipy.sparse.linalg import splu

    matrix = csc_array(symmetric + diags_array(diagonal))
    factors = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return lambda values: np.asarray(factors.solve(values), float)
