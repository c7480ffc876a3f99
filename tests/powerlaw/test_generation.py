import itertools
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

import fastclust as fc
from fastclust.powerlaw import Distribution, distribution, edges
from fastclust.runtime import plans

MODES = ["both", "edges", "vertices", "none"]
DEGREES_TO_1000 = """
    1:7943 2:3226 3:1904 4:1310 5:980 6:773 8:532 10:398 13:283 16:216 20:162 25:121 32:88 40:66 50:49
    63:36 79:27 100:20 126:15 158:11 200:8 251:6 316:4 398:3 501:2 631:2 794:1 1000:1
"""
DEGREES_TO_2000 = """
    1:19559 2:7943 3:4689 4:3226 5:2414 6:1904 7:1559 8:1310 9:1124 10:980 11:866 13:697 14:633 16:532
    18:457 21:374 24:314 27:270 31:225 35:192 39:167 45:139 51:118 58:100 65:86 74:73 84:62 96:52 109:44
    123:38 140:32 159:27 180:23 205:19 232:16 263:14 299:12 339:10 385:9 437:7 496:6 563:5 640:4 726:4
    824:3 935:3 1062:2 1205:2 1368:2 1552:1 1762:1 2000:1
"""


@pytest.mark.parametrize(
    ("parameters", "n_bins", "n_vertices", "n_edges"),
    [((1.3, 1000, 30), 28, 18_187, 84_078), ((1.3, 2000, 60), 52, 50_350, 329_849)],
)
def test_totals(parameters, n_bins, n_vertices, n_edges):
    found = distribution(*parameters)
    assert (len(found.degrees), found.n_vertices, found.n_edges) == (n_bins, n_vertices, n_edges)
    np.testing.assert_array_equal(found, fc.reference.powerlaw.distribution(*parameters))


@pytest.mark.parametrize(
    ("parameters", "degrees", "counts"),
    [
        ((1, 1, 3), [1], [1]),
        ((1, 4, 2), [1, 2, 4], [4, 2, 1]),
        ((1, 16, 4), [1, 2, 4, 8, 16], [16, 8, 4, 2, 1]),
        ((1, 10, 5), [1, 2, 3, 4, 6, 10], [10, 5, 3, 3, 2, 1]),
        ((1.5, 10, 5), [1, 2, 3, 4, 6, 10], [32, 11, 6, 4, 2, 1]),
        ((1, 5, 10**12), [1, 2, 3, 4, 5], [5, 3, 2, 1, 1]),
    ],
)
def test_small_distributions(parameters, degrees, counts):
    assert np.array(distribution(*parameters)).tolist() == [degrees, counts]


def test_every_degree_and_count():
    for parameters, table in [((1.3, 1000, 30), DEGREES_TO_1000), ((1.3, 2000, 60), DEGREES_TO_2000)]:
        found = zip(*distribution(*parameters), strict=True)
        assert [f"{degree}:{count}" for degree, count in found] == table.split()


def test_halves_round_up():
    for dmax in range(2, 200):
        degrees, counts = distribution(1, dmax, 10**6)
        np.testing.assert_array_equal(counts, (2 * dmax + degrees) // (2 * degrees))


@pytest.mark.parametrize(
    "parameters",
    [(0, 10, 3), (np.nan, 10, 3), (1, 0.5, 3), (1, np.inf, 3), (1, 10, 0), (1, 10, 2.5), (9, 1e9, 3)],
)
def test_bad_parameters(parameters):
    with pytest.raises((ValueError, TypeError), match=r"alpha|dmax|n_bins"):
        distribution(*parameters)


@pytest.mark.parametrize("permute", MODES)
def test_degrees_are_exact_on_any_threads(permute, fast_backend):
    wanted = distribution(1.3, 2000, 60)
    with fc.config(n_threads=1):
        source, target, n = edges(wanted, permute=permute, rng=1, backend=fast_backend)
    with fc.config(n_threads=7):
        np.testing.assert_array_equal(
            edges(wanted, permute=permute, rng=1, backend=fast_backend)[:2], (source, target)
        )
    assert (source.dtype, target.dtype, n) == (np.int32, np.int32, wanted.n_vertices)
    for end in (source, target):
        np.testing.assert_array_equal(np.unique(np.bincount(end, minlength=n), return_counts=True), wanted)
    assert np.array_equal(np.bincount(source), np.bincount(target)) == (permute in ("edges", "none"))
    assert (len(np.unique(source * np.int64(n) + target)) == n) == (permute in ("vertices", "none"))
    assert np.array_equal(source, target) == (permute == "none")


@pytest.mark.parametrize("permute", MODES)
@pytest.mark.parametrize(
    "wanted", [([7, 0, 1, 3, 9], [2, 3, 40, 0, 1]), ([], []), ([1, 3], [33_001, 11_111])]
)
def test_equals_reference(wanted, permute, backend):
    source, target, n = edges(wanted, permute=permute, rng=5, backend=backend)
    assert (source.tolist(), target.tolist(), n) == fc.reference.powerlaw.edges(
        wanted, permute=permute, rng=5
    )


@pytest.mark.parametrize(("permute", "bucket_size"), [("edges", 2**15), ("edges", 2), ("vertices", 1)])
def test_every_permutation_is_equally_likely(permute, bucket_size, monkeypatch):
    monkeypatch.setattr(plans, "BUCKET_SIZE", bucket_size)
    rng = np.random.default_rng(0)
    graphs = [edges(([1], [5]), permute=permute, rng=rng) for _ in range(3000)]
    seen = Counter(tuple(end) for graph in graphs for end in graph[:2])
    assert chisquare([seen[order] for order in itertools.permutations(range(5))]).pvalue > 0.001
    assert chisquare(np.bincount([5 * graph.source[0] + graph.target[0] for graph in graphs])).pvalue > 0.001


def test_memory_peaks_under_one_and_a_half_outputs():
    wanted = distribution(2, 1500, 30)
    edges(wanted)
    tracemalloc.start()
    graph = edges(wanted)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * 2 * graph.source.nbytes


def test_bad_distributions():
    with pytest.raises(MemoryError, match="GB"):
        edges(Distribution([10**9], [10**9]))
    for bad in [([1, 2], [1]), ([-1], [1]), ([1.5], [2]), ([1], [np.nan]), 7]:
        with pytest.raises((ValueError, TypeError), match="distribution"):
            edges(bad)
