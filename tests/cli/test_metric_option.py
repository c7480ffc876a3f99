"""The commands take their metrics from the table."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

X = np.random.default_rng(0).normal(size=(20, 5))


@pytest.mark.parametrize(
    ("metric", "in_scipy"),
    [("chebyshev", "chebyshev"), ("correlation", "correlation"), ("l1", "cityblock"), ("l2", "euclidean")],
)
def test_commands_measure_as_scipy_does(run, metric, in_scipy):
    np.save("rows.npy", X)
    distances = pdist(X, in_scipy)
    assert run("distances rows.npy --json --metric", metric).facts["diameter"] == pytest.approx(
        distances.max()
    )
    tree = run("tree rows.npy --json --metric", metric).facts
    assert tree["method"] == ("ward" if metric == "l2" else "average")
    assert tree["linkage"][0][2] == pytest.approx(distances.min())


def test_a_model_fitted_under_l2_assigns_as_it_was_fitted(run):
    np.save("rows.npy", X)
    fit = run("kmeans rows.npy -k 3 --seed 0 --metric l2 --model model.json --json").facts
    assert run("assign rows.npy --model model.json --json").facts["sizes"] == fit["sizes"]
