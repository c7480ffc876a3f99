import numpy as np
import pytest
from scipy import sparse

import fastclust as fc
from fastclust import powerlaw as pl
from fastclust.powerlaw import Edges, cleaning
from fastclust.reference import powerlaw as reference

EXAMPLE = [[1, 2, 0], [1, 0, 1], [0, 3, 0]]
CLEAN_UPS = ["unweighted", "undirected", "without_self_loops", "upper_correlation"]


def simple(A):
    return pl.without_self_loops(pl.unweighted(A))


def fit_input(A):
    return simple(pl.undirected(A, upper=True))


@pytest.mark.parametrize("permute", ["both", "edges", "vertices", "none"])
def test_matrix_has_the_distribution_on_any_threads(permute):
    wanted = pl.distribution(1.3, 2000, 60)
    source, target, n = graph = pl.edges(wanted, permute=permute, rng=3)
    expected = sparse.csr_array((np.ones(len(source), int), (source, target)), shape=(n, n))
    with fc.config(n_threads=1):
        serial = graph.to_matrix()
    with fc.config(n_threads=7):
        threaded = pl.matrix(1.3, 2000, 60, permute=permute, rng=3)
    for A in (serial, threaded):
        assert (type(A), A.dtype) == (sparse.csr_array, np.int64)
        for part in ("data", "indices", "indptr"):
            np.testing.assert_array_equal(getattr(A, part), getattr(expected, part))
    for direction in ("out", "in"):
        for given in (A, graph, pl.degrees(A, direction=direction)):
            np.testing.assert_array_equal(pl.degree_distribution(given, direction=direction), wanted)
    assert pl.matrix(1, 10, 5, permute=permute, rng=1).toarray().tolist() == reference.matrix(
        1, 10, 5, permute=permute, rng=1
    )


@pytest.mark.parametrize(
    ("n", "n_edges"), [(1, 70_000), (3, 0), (5, 200_000), (2049, 999), (2**22 + 9, 50_000)]
)
def test_any_edges_become_a_matrix(n, n_edges):
    source, target = (n * np.random.default_rng(0).random((2, n_edges)) ** 6).astype(int)
    target = n - 1 - target
    A = Edges(source, target, n).to_matrix()
    expected = sparse.csr_array((np.ones(n_edges, int), (source, target)), shape=(n, n))
    for part in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(A, part), getattr(expected, part))


@pytest.mark.parametrize("n", [0, 2])
def test_graphs_without_edges(n):
    graph = Edges([], [], n)
    assert [getattr(pl, name)(graph).shape for name in CLEAN_UPS] == [(n, n)] * 4
    assert pl.degrees(graph).tolist() == pl.degrees(graph.to_matrix()).tolist() == [0] * n
    assert pl.degree_distribution(graph).n_vertices == len(pl.sample_edges(graph, 0.5).source) == 0


@pytest.mark.parametrize("name", CLEAN_UPS)
def test_clean_ups_equal_the_reference_and_leave_their_input(name, monkeypatch):
    monkeypatch.setattr(cleaning, "_PRODUCTS_PER_BLOCK", 1)
    graph = pl.edges(pl.distribution(1, 16, 4), rng=0)
    dense = reference.to_matrix(graph)
    A = graph.to_matrix()
    for given in (graph, dense, A, A.tocsc().astype(float), sparse.coo_matrix(A), np.array(dense, ">u2")):
        found = getattr(pl, name)(given)
        assert (type(found), found.has_canonical_format, found.data.all()) == (sparse.csr_array, True, True)
        assert found.toarray().tolist() == getattr(reference, name)(dense)
        found.data[:], found.indices[:] = 0, 0
        assert A.toarray().tolist() == dense
        assert pl.degrees(given, direction="in").tolist() == reference.degrees(dense, direction="in")


# Each with its result on the example. Then, for distribution(1.3, 1000, 30), the mean and deviation over
# seeds of: the sum of entries, the rows that are not empty, the rows that sum to 1, and the largest row sum.
@pytest.mark.parametrize(
    ("clean", "example", "means", "deviations"),
    [
        (sparse.csr_array, "120 101 030", (84078, 18187, 7943, 1000), (0, 0, 0, 0)),
        (pl.unweighted, "110 101 010", (82348, 18187, 7946, 820), (36, 0, 2, 11)),
        (lambda A: pl.undirected(A, upper=True), "230 004 000", (84083, 14826, 3353, 783), (1, 83, 53, 144)),
        (pl.without_self_loops, "020 101 030", (84073, 18186, 7942, 1000), (1, 1, 1, 0)),
        (pl.upper_correlation, "221 0d0 001", (3180949, 18187, 1726, 48537), (90, 0, 42, 12472)),
        (simple, "010 101 010", (82344, 18186, 7946, 820), (37, 1, 2, 11)),
        (
            lambda A: pl.upper_correlation(simple(A)),
            "101 020 001",
            (2582e3, 18187, 1726, 16663),
            (14e3, 1, 42, 2935),
        ),
        (
            lambda A: pl.without_self_loops(pl.upper_correlation(simple(A))),
            "001 000 000",
            (2500e3, 16147, 1263, 16039),
            (14e3, 58, 32, 2799),
        ),
    ],
)
def test_what_clean_ups_do_to_degrees(clean, example, means, deviations):
    assert clean(EXAMPLE).toarray().tolist() == [[int(digit, 16) for digit in row] for row in example.split()]
    degrees = [pl.degrees(clean(pl.matrix(1.3, 1000, 30, rng=seed))) for seed in range(4)]
    found = np.mean([(d.sum(), (d > 0).sum(), (d == 1).sum(), d.max()) for d in degrees], axis=0)
    # Two deviations are about four standard errors. The figures are rounded to whole numbers.
    np.testing.assert_array_less(np.abs(found - means), 2 * np.array(deviations) + 0.501)


def test_the_fit_demonstration():
    assert fit_input(EXAMPLE).toarray().tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    figures = []
    for seed in range(5):
        seen = pl.degree_distribution(fit_input(pl.matrix(1.3, 2000, 60, rng=seed)))
        target = pl.poor_mans_alpha(seen), 50_350, seen.n_edges
        best, *others = (pl.fit(*target, method=name, rng=0) for name in ("bisect", "sampled", "broyden"))
        assert best.error <= min(other.error for other in others)
        rebinned, model = pl.rebin(seen, best.distribution).counts, best.distribution.counts
        figures.append([target[0], seen.n_edges, seen.counts[0], seen.degrees[-1], seen.n_vertices])
        assert 0.8 < np.median(rebinned / model) < 1.2
        assert 0.35 < rebinned[0] / model[0] < 0.5
        assert best.error < 600
    misses = np.abs(np.mean(figures, axis=0) - [1.256, 323_683, 8000, 1302, 42_361])
    np.testing.assert_array_less(misses, 2 * np.array([0.027, 58, 76, 187, 210]))


def test_narrow_dtypes_and_stored_zeros():
    A = sparse.coo_array((np.array([200, 200, 0], np.uint8), ([0, 0, 1], [1, 1, 0])), shape=(2, 2))
    single = np.array([[0, 200], [200, 0]], np.uint8)
    assert pl.degrees(A).tolist() == [400, 0]
    assert pl.unweighted(A).toarray().tolist() == [[0, 1], [0, 0]]
    assert pl.undirected(single)[0, 1] == 400
    assert pl.undirected(single > 0)[0, 1] == 2
    assert pl.upper_correlation(np.array([[100_000]], np.int32))[0, 0] == 10**10


def test_bad_graphs():
    for bad, message in [
        (Edges([0, 2], [0, 1], 2), "source is 2 in row 1"),
        (Edges([0], [-1], 2), "target is -1 in row 0"),
        (Edges([0], [0, 1], 2), "one length"),
        (Edges([0.5], [0], 2), "source must hold integers"),
        (Edges([0], [0], 1.5), "n_vertices"),
        ([[1, 2]], "square"),
        ([[0, 1], [np.nan, 0]], "row 1"),
        ([[0, -1], [0, 0]], "row 0"),
        (sparse.csr_array([[1j]]), "real"),
        ([[2**62]], "int64"),
    ]:
        for function in (pl.degrees, pl.degree_distribution, pl.unweighted):
            with pytest.raises((ValueError, TypeError), match=message):
                function(bad)
    with pytest.raises(ValueError, match=r"whole numbers.*row 1 has 2\.5"):
        pl.degree_distribution([1, 2.5])
    with pytest.raises(ValueError, match="direction"):
        pl.degrees(EXAMPLE, direction="both")
    with pytest.raises(ValueError, match="overflows"):
        pl.upper_correlation([[2**40]])
    with pytest.raises(MemoryError, match="GB"):
        pl.upper_correlation(Edges(np.zeros(10**6, int), np.arange(10**6), 10**6))


def test_poor_mans_alpha():
    for parameters, alpha in [((1.3, 1000, 30), 1.299995), ((1.3, 2000, 60), 1.300002)]:
        assert pl.poor_mans_alpha(pl.distribution(*parameters)) == pytest.approx(alpha, abs=5e-7)
        assert reference.poor_mans_alpha(reference.distribution(*parameters)) == pytest.approx(
            alpha, abs=5e-7
        )
    assert pl.poor_mans_alpha(([9, 1, 0, 4, 1], [0, 10, 7, 1, 6])) == 2
    for bad in [([2, 3], [9, 1]), ([1, 3], [1, 1]), ([1], [5]), ([], [])]:
        with pytest.raises(ValueError, match="degree 1"):
            pl.poor_mans_alpha(bad)


def test_rebin():
    observed = [1, 2, 3, 5, 6, 7, 20], [10, 6, 4, 3, 2, 1, 1]
    assert pl.rebin(observed, pl.distribution(1, 8, 3)).counts.tolist() == [10, 10, 5, 2]
    assert np.array(pl.rebin(observed, ([4], [1]))).tolist() == [[4], [27]]
    degrees, model = np.random.default_rng(0).integers(60, size=40), reference.distribution(1, 300, 12)
    expected = reference.rebin(reference.degree_distribution(degrees.tolist()), model)
    np.testing.assert_array_equal(pl.rebin(pl.degree_distribution(degrees), model), expected)
    with pytest.raises(ValueError, match="model"):
        pl.rebin(observed, ([], []))


def test_rebin_takes_a_fit():
    found = pl.fit(1.3, 18187, 84078)
    assert np.array_equal(pl.rebin(found.distribution, found), found.distribution)
