import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

import fastclust as fc

X = np.random.default_rng(0).integers(9, size=(60, 3))


@pytest.mark.parametrize("method", ["single", "centroid"])
def test_cuts_where_heights_tie_or_fall(method):
    tree = linkage(X, method)
    for n_clusters in range(1, len(X) + 1):
        labels = fc.cut(tree, n_clusters=n_clusters)
        assert labels.tolist() == fc.reference.cut(tree, n_clusters=n_clusters)
        assert (labels.dtype, labels.max()) == (np.int32, n_clusters - 1)
    for height in tree[:, 2]:
        labels = fc.cut(tree, height=height)
        assert labels.tolist() == fc.reference.cut(tree, height=height)
        assert adjusted_rand_score(labels, fcluster(tree, height, "distance")) == 1


def test_a_tree_of_one_leaf():
    assert fc.cut(np.empty((0, 4)), n_clusters=1).tolist() == [0]


@pytest.mark.parametrize(
    ("tree", "options", "message"),
    [
        ([[0, 1, 1, 2]], {}, "either"),
        ([[0, 1, 1, 2]], {"n_clusters": 1, "height": 1}, "either"),
        ([[0, 1, 1, 2]], {"n_clusters": 3}, "2 leaves"),
        ([[0, 1, 1]], {"height": 1}, "shape"),
        ([[0, 2, 1, 2]], {"height": 1}, "row 0"),
        ([[0, 1, 1, 2], [3, 3, 1, 3]], {"height": 1}, "row 1"),
        ([[0, 1, np.nan, 2]], {"height": 1}, "NaN"),
    ],
)
def test_bad_input(tree, options, message):
    with pytest.raises(ValueError, match=message):
        fc.cut(tree, **options)
