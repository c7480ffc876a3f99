import pytest

import fastclust as fc
from tests.processes import run_python


def test_nothing_compiles_after_warmup():
    code = """
        import importlib, pkgutil, numpy as np, fastclust as fc
        from numba.core import event
        shapes = [(30, 3, 2), (3000, 14, 20), (70_000, 3, 40), (9000, 130, 40), (30_000, 20, 300)]
        with fc.config(n_threads=1):  # as an image may be built
            fc.warmup()
        for _, name, _ in pkgutil.walk_packages(fc.__path__, "fastclust."):
            if name.split(".")[1] not in ("__main__", "backends", "cli", "jit", "plot", "streams", "tables"):
                for kernel in vars(importlib.import_module(name)).values():
                    if getattr(kernel, "signatures", None) == [] and kernel.__module__ == name:
                        assert kernel.__name__ in ("assign_directly", "_fill"), kernel  # these are templates
        with event.install_recorder("numba:compile") as compiles, fc.config(n_threads=2):
            for dtype in (np.float32, np.float64):
                for n, d, k in shapes:
                    X = np.random.default_rng(1).random((n, d)).astype(dtype)
                    fit = fc.kmeans(X, k, max_iter=21, rng=1)
                    fc.assign(X, fit.centers), fc.cluster_diameters(X, fit.labels)
                    fc.pairwise_distances(X[:700]), fc.nearest_neighbors(X[:900], k=k)
                    fc.linkage(X[:900], "ward"), fc.divisive(X, 2), fc.kmedoids(X[:500], 2)
                    fc.silhouette(X[:900], fit.labels[:900])
            fc.verify("numba", data=X)
        print({entry.data["dispatcher"].py_func.__name__ for _, entry in compiles.buffer})
    """
    assert run_python(code) == "set()"


def test_the_c_backend_never_imports_numba(fast_backend):
    code = """
        import sys, fastclust as fc
        X = [[0, 1], [3, 4], [1, 1]]
        for metric in ("euclidean", "cosine"):
            fc.assign(X, X, metric=metric), fc.pairwise_distances(X, metric=metric)
            fc.diameter(X, metric=metric), fc.cluster_diameters(X, [0, 0, 1], metric=metric)
        fc.powerlaw.edges(fc.powerlaw.distribution(1, 4, 2))
        print("numba" in sys.modules)
    """
    assert run_python(code, FASTCLUST_BACKEND=fast_backend) == str(fast_backend == "numba")


def test_asking_for_a_backend_that_is_not_built_says_how_to_get_it():
    code = """
        import sys, fastclust as fc
        sys.modules["fastclust.backends._c"] = None
        try:
            fc.diameter([[1]], backend="c")
        except ValueError as error:
            print(fc.available_backends(), error)
    """
    assert run_python(code).startswith(
        "['numba', 'reference'] backend 'c' is not built. Install GCC or Clang"
    )


@pytest.mark.parametrize("fact", ["threads", "numba kernels", "compile cache"])
def test_show_config(fact, capsys):
    fc.show_config()
    assert f"\n{fact} " in capsys.readouterr().out
