import dask.array
import numpy as np
import pytest

from fastclust import streams
from fastclust.streams import local


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(streams, "LEAST_BYTES_TO_STREAM", 0)
    monkeypatch.setattr(local, "CHUNK_VALUES", 3000)


@pytest.fixture(params=["disk", "dask"])
def stream(request, tmp_path):
    """Put rows in a file, or in uneven chunks of unknown size, some of them empty."""

    def put(X):
        if request.param == "disk":
            np.save(tmp_path / "rows.npy", X)
            return tmp_path / "rows.npy"
        third = len(X) // 3
        rows = dask.array.from_array(np.asarray(X), ((0, third, 0, 1, len(X) - third - 1), -1))
        return rows[dask.array.ones(len(X), dtype=bool, chunks=rows.chunks[:1])]

    return put
