"""The sweep's inputs. None comes from the generators that the tuned benchmarks use."""

from typing import NamedTuple

import numpy as np
import pandas as pd

ROWS, FEATURES, CLUSTERS = (10, 1000, 10**7), (1, 2, 5, 50, 300, 2000), (1, 2, 10, 1000, 30_000)
FORMS = (
    "float64",
    "uint8",
    "fortran",
    "frame",
    "sorted",
    "duplicated",
    "heavy-tailed",
    "offset",
    "one thread",
)


class Shape(NamedTuple):
    n: int
    d: int = 17
    k: int = 24
    form: str = ""

    def __str__(self):
        return f"{self.n:,} x {self.d}{f', k={self.k}' * bool(self.k)}{f', {self.form}' * bool(self.form)}"


def variations(cost, budget, has_k, most_rows):
    """Shapes with as many rows as `budget` allows, and the base's fewest and most."""

    def sized(shape):
        rows = np.geomspace(max(10, 2 * shape.k), most_rows, 400).astype(int)
        affordable = [n for n in rows.tolist() if cost(*shape._replace(n=n)[:3]) <= budget]
        return shape._replace(n=int(float(f"{affordable[-1]:.1e}"))) if affordable else None

    base = Shape(0, k=24 * has_k)
    shapes = [base, *(base._replace(d=d) for d in FEATURES), *(base._replace(form=form) for form in FORMS)]
    shapes = [sized(shape) for shape in shapes]
    for k in CLUSTERS * has_k:
        narrow = Shape(2 * k, 2, k)
        shapes.append(sized(base._replace(k=k)) or (narrow if cost(*narrow[:3]) < 20 * budget else None))
    for n in ROWS:
        shape = Shape(n, 17 if n < 10**6 else 2, min(base.k, n // 3))
        shapes.append(shape if cost(*shape[:3]) < 40 * budget else None)
    return list(dict.fromkeys(filter(None, shapes)))


def rows(shape):
    """Forty boxes of unequal size, blurred."""
    rng, (n, d, _, form) = np.random.default_rng(11), shape
    corners, sizes = rng.uniform(0, 8, (40, d)).astype("f"), rng.uniform(1, 5, (40, 1)).astype("f")
    boxes = rng.integers(40, size=n)
    X = corners[boxes] + sizes[boxes] * rng.random((n, d), "f") + rng.standard_normal((n, d), "f")
    forms = {
        "float64": lambda: X.astype(float),
        "uint8": lambda: (X * 14 + 40).clip(0, 255).astype(np.uint8),
        "fortran": lambda: np.asfortranarray(X),
        "frame": lambda: pd.DataFrame(X.astype(float)),
        "sorted": lambda: X[X[:, 0].argsort()],
        "duplicated": lambda: X[rng.integers(max(n // 50, 100), size=n)],
        "heavy-tailed": lambda: X * (rng.pareto(1.2, (n, 1)) + 0.1).astype("f"),
        "offset": lambda: X.astype(float) + 1e7,
    }
    return forms.get(form, lambda: X)()


def some_rows(X, k):
    """Distinct centres near random rows, in the dtype that `X` computes in."""
    rng, array = np.random.default_rng(12), np.asarray(X)
    centers = array[rng.choice(len(array), k, replace=False)] + 0.01 * rng.standard_normal(
        (k, array.shape[1])
    )
    return centers.astype(np.float64 if array.dtype == np.float64 else np.float32)


def strings(n, longest):
    rng = np.random.default_rng(13)
    return ["".join(rng.choice(list("acgt né"), rng.integers(1, longest))) for _ in range(n)]


def random_edges(n_nodes):
    rng = np.random.default_rng(14)
    return *rng.integers(n_nodes, size=(2, 6 * n_nodes), dtype=np.int32), rng.random(6 * n_nodes)
