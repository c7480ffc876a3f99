"""Matrix Market files."""

import io
from typing import Any

import numpy as np
import polars as pl

from fastclust.cli.tables.table import Table, prefixed_errors
from fastclust.runtime import checks


def read_matrix(name: str, content: bytes) -> Any:
    """An array, or a sparse matrix with both halves if it is symmetric."""
    from scipy.io import mmread

    with prefixed_errors(f"{name} is not a readable Matrix Market file", ValueError, OverflowError):
        matrix = mmread(io.BytesIO(content))
    if matrix.dtype.kind == "c":
        raise ValueError(f"{name} holds complex numbers: save their real parts, or their magnitudes")
    return matrix


def sparse_table(name: str, matrix: Any) -> Table:
    """The entries as an edge list, whose nodes count from 1 as in the file."""
    columns = {
        "source": matrix.row + 1,
        "target": matrix.col + 1,
        "weight": checks.as_numbers(matrix.data, name),
    }
    return Table(name, pl.DataFrame(columns), np.arange(matrix.nnz) + 1, unit="entry", matrix=matrix)
