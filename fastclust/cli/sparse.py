"""The rows that `kmeans` and `assign` hold in memory, which stay sparse if they are a large sparse matrix."""

from typing import Any

import numpy as np
import polars as pl

from fastclust.cli.columns import model_columns
from fastclust.cli.dataset import Dataset
from fastclust.cli.display import say
from fastclust.cli.options import Choosing
from fastclust.cli.tables.features import Features, choose_features
from fastclust.cli.tables.models import Model
from fastclust.cli.tables.reading import dense_table
from fastclust.cli.tables.scaling import Scaling
from fastclust.cli.tables.table import Table, positional_names
from fastclust.runtime.checks import Array
from fastclust.runtime.memory import require_memory

_MAX_DENSE_CELLS = 10**7
_MAX_DENSE_COLUMNS = 10**4


def _is_large_sparse(table: Table) -> bool:
    """Whether this is a sparse matrix that is too large for --output to list each of its cells."""
    n_rows, n_columns = (0, 0) if table.matrix is None else table.matrix.shape
    return n_rows * n_columns > _MAX_DENSE_CELLS or n_columns > _MAX_DENSE_COLUMNS


def chosen_rows(
    table: Table, choosing: Choosing, metric: str, profile: str | None, *, is_plotted: bool
) -> tuple[Dataset, list[str]]:
    """The rows for k-means, which stay sparse if nothing needs their columns; and the columns to profile."""
    needs_columns = is_plotted or profile or choosing not in (Choosing(), Choosing(scale="none"))
    if _is_large_sparse(table) and not needs_columns:
        return SparseDataset(table), []
    table = dense_table(table)
    profiled = table.columns(profile or "", "--profile")
    return Dataset.choose(table, choosing, metric, dict.fromkeys(profiled, "profiled")), profiled


def model_rows(table: Table, model: Model) -> Dataset:
    """The rows for a model, which stay sparse if it takes each column as it is."""
    if (
        _is_large_sparse(table)
        and model.scaling.is_identity
        and model.columns == positional_names(len(model.columns))
    ):
        n_columns = table.matrix.shape[1]
        if n_columns != len(model.columns):
            raise ValueError(
                f"the model has {len(model.columns):,} columns, but {table.name} has {n_columns:,}"
            )
        return SparseDataset(table)
    table = dense_table(table)
    features = choose_features(table, model_columns(table, model.columns), {})
    return Dataset(table, features, model.scaling, model.metric)


class SparseDataset(Dataset):
    """Every row and column, unscaled. Its table has only the rows' numbers."""

    def __init__(self, entries: Table) -> None:
        n_rows, n_columns = entries.matrix.shape
        size = f"the {n_rows:,} x {n_columns:,} matrix in {entries.name}"
        require_memory(40 * n_rows + 200 * n_columns, size, "leave out its empty rows and columns")
        lines = np.arange(n_rows) + 1
        self.X: Any = entries.matrix.tocsr()
        self.table = Table(entries.name, pl.DataFrame({"row": lines}), lines, unit="row", is_array=True)
        self.features = Features(pl.DataFrame(), lines - 1, {}, [])
        self.scaling = Scaling("none", np.zeros(n_columns), np.ones(n_columns))
        self.columns = positional_names(n_columns)
        say(f"Kept {size} sparse, so --output has only each row's number and cluster.")

    def means(self, labels: Array, sizes: Array) -> Array:
        entries = self.X.tocoo()
        sums = np.zeros((len(sizes), len(self.columns)))
        np.add.at(sums, (labels[entries.row], entries.col), entries.data)
        return sums / sizes.clip(1)[:, None]
