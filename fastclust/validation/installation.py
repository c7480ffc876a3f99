"""What is installed, and getting it ready."""

import platform
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import fastclust
from fastclust.runtime.progress import ProgressBar


def get_include() -> str:
    """The folder with ``fastclust.h`` and ``fastclust_kernels.pxd``, for your own C or Cython.

    Examples
    --------
    >>> import os, fastclust as fc
    >>> "fastclust.h" in os.listdir(fc.get_include())
    True
    """
    package = Path(fastclust.__file__).parent
    return str(package / "include" if (package / "include").is_dir() else package.parent / "csrc")


def show_config() -> None:
    """Print the versions, backends, threads, CPU and cache folder in use.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.show_config()  # doctest: +ELLIPSIS
    fastclust ...
    """
    from fastclust.backends import available_backends
    from fastclust.kernels import bytes as byte_screen
    from fastclust.kernels import panels, target
    from fastclust.runtime.cache import cache_folder
    from fastclust.runtime.settings import backend_name, thread_count

    c_kernels = "not built"
    if "c" in available_backends():
        from fastclust.backends._c import instruction_set

        c_kernels = instruction_set()
    on = "on" if byte_screen.IS_NATIVE else "off"
    facts = {
        "fastclust": fastclust.__version__,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{package: version(package) for package in ("numpy", "numba", "scipy", "scikit-learn")},
        "backends": ", ".join(available_backends()),
        "backend": backend_name(),
        "threads": thread_count(),
        "numba kernels": f"{target.CPU_NAME}, {target.LANES} lanes, byte screen {on}",
        "C kernels": c_kernels,
        "compile cache": cache_folder(panels.find_frame) or "none: no folder is writable",
    }
    print("\n".join(f"{name:<15}{fact}" for name, fact in facts.items()))


def warmup(*, progress: bool = False) -> None:
    """Compile the numba kernels now, or load them from the disk cache, so that no later call waits for that.

    Run it when you build an image, or when a server starts. From an empty cache it takes a minute or two.

    Examples
    --------
    >>> import fastclust as fc
    >>> fc.warmup()
    """
    import numpy as np
    from scipy.sparse import csr_array

    fc, rng = fastclust, np.random.default_rng(0)
    calls: list[Callable[[], Any]] = [lambda: fc.powerlaw.edges(fc.powerlaw.distribution(1, 4, 2))]
    calls += [
        lambda: fc.diameter(["a"], metric="levenshtein"),
        lambda: fc.lsh.similar_pairs([{"a"}, {"a"}], 1),
    ]
    calls += [
        lambda: fc.lsh.cluster([{1}], 1),
        lambda: fc.lsh.cluster([[1]], 1, metric="cosine", link="component"),
    ]
    for dtype in (np.float32, np.float64):
        wide, narrow = rng.random((7000, 128)).astype(dtype), rng.random((40_000, 2)).astype(dtype)
        for metric in ("euclidean", "cosine"):
            calls += _calls_on(wide, narrow, csr_array(wide[:50]), metric)
    with fc.config(backend="numba"), ProgressBar("compiling", len(calls), progress) as bar:
        for call in calls:
            call()
            bar.advance()


def _calls_on(wide: Any, narrow: Any, sparse: Any, metric: Any) -> list[Callable[[], Any]]:
    """Between them, these inputs take every path."""
    fc, small, stop = fastclust, wide[:100], {"metric": metric, "rng": 0, "max_iter": 20}
    return [
        lambda: fc.assign(small[:1], small, metric=metric),
        lambda: fc.assign(narrow, narrow[:9], metric=metric),
        lambda: fc.assign(wide, wide[:200], metric=metric),
        lambda: fc.pairwise_distances(wide[:600], metric=metric),
        lambda: fc.diameter(narrow[:2000], metric=metric),
        lambda: fc.kmeans(narrow[:100], 3, **stop),
        lambda: fc.kmeans(small, 20, n_init=4, **stop),
        lambda: fc.kmeans(small, 2, init=small[[0, 0]], **stop),
        lambda: fc.kmeans(narrow, 200, **stop),
        lambda: fc.kmeans(narrow[:10_000], 200, **stop),
        lambda: fc.kmeans(wide, 170, **stop),
        lambda: fc.kmeans(wide, 170, algorithm="lloyd", **stop),
        lambda: fc.kmeans(sparse, 2, **stop),
        lambda: fc.nearest_neighbors(narrow[:999], metric=metric),
        lambda: fc.nearest_neighbors(small, metric=metric),
        lambda: fc.nearest_neighbors(wide[:999], metric=metric),
        lambda: fc.nearest_neighbors(sparse, metric=metric),
        lambda: fc.pairwise_distances(small, metric="manhattan"),
        lambda: fc.pairwise_distances(small, metric="jaccard"),
        lambda: fc.diameter(narrow[:9], metric="haversine"),
    ]
