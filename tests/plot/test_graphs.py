import numpy as np
import pytest

import fastclust as fc
from fastclust import powerlaw as pl


@pytest.fixture(scope="module")
def graph():
    return pl.edges(pl.distribution(1.3, 100, 10), rng=0)


def lines_of(ax):
    return {line.get_label(): line.get_xydata().T for line in ax.lines}


def test_degrees_with_a_fit_and_its_rebinning(ax, graph):
    observed, found = pl.degree_distribution(pl.unweighted(graph)), pl.fit(graph)
    assert fc.plot.degrees(observed, fit=found, ax=ax) is ax
    expected = observed, found.distribution, pl.degree_distribution(pl.rebin(observed, found.distribution))
    for drawn, wanted in zip(lines_of(ax).values(), expected, strict=True):
        np.testing.assert_array_equal(drawn, wanted)
    assert ax.get_xscale() == ax.get_yscale() == "log"


def test_degrees_add_up_under_plain_names(ax, graph):
    fc.plot.degrees(graph, label=r"$\raw{$", ax=ax)
    fc.plot.degrees(([0, 1, 2, 9], [7, 5, 0, 1]), label="_clean", ax=ax)
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == [r"$\raw{$", "_clean"]
    assert ax.lines[1].get_xydata().tolist() == [[1, 5], [9, 1]]


@pytest.mark.parametrize("alpha", [0.8, 1.3, 2])
def test_the_region_holds_what_can_be_reached_and_no_more(ax, alpha):
    wanted = pl.distribution(alpha, 200, 20)
    fits = [pl.fit(alpha, wanted.n_vertices, wanted.n_edges, method=way) for way in ("bisect", "broyden")]
    assert fc.plot.feasible_region(fits, ax=ax) is ax
    (region,) = ax.collections[0].get_paths()
    assert region.contains_points(
        np.transpose(pl.totals(alpha, [[170], [230]], [12, 20, 30])).reshape(-1, 2)
    ).all()
    assert not region.contains_points(
        [(wanted.n_vertices, wanted.n_vertices * ratio) for ratio in (1, 2000)]
    ).any()
    for fit, miss in zip(fits, ax.child_axes[0].lines[1:], strict=True):
        totals = np.array([fit.distribution.n_vertices, fit.distribution.n_edges])
        np.testing.assert_array_equal(lines_of(ax)[fit.method].ravel(), totals)
        np.testing.assert_array_equal(miss.get_xydata()[0], totals - (wanted.n_vertices, wanted.n_edges))


def test_sampled_degrees(ax):
    fc.plot.sampled_degrees([3, 40, 9, 2, 3, 20], [1, 5, 1, 0, 1, 1], 0.1, methods=["linear"], ax=ax)
    assert ax.collections[0].get_offsets().tolist() == [[1, 3], [1, 9], [1, 20], [5, 40]]
    assert ax.collections[0].get_array().tolist() == [2, 1, 1, 1]
    assert lines_of(ax)["median"].tolist() == [[1, 5], [6, 40]]
    assert lines_of(ax)["linear correction"].tolist() == [[1, 5], [10, 50]]


@pytest.mark.parametrize("order", [None, "degree"])
@pytest.mark.parametrize("as_matrix", [False, True])
def test_adjacency_sums_blocks_of_the_matrix(ax, graph, order, as_matrix, monkeypatch):
    monkeypatch.setattr("fastclust.plot.edges._EDGES_AT_ONCE", 1000)
    A = graph.to_matrix().toarray()
    assert fc.plot.adjacency(A if as_matrix else graph, order=order, resolution=50, ax=ax) is ax
    if order:
        A = A[np.ix_(*(np.argsort(-A.sum(axis), kind="stable") for axis in (1, 0)))]
    starts = np.arange(0, len(A), 17)
    expected = np.add.reduceat(np.add.reduceat(A, starts), starts, axis=1)
    np.testing.assert_array_equal(ax.images[0].get_array().filled(0), expected)


def test_adjacency_of_very_many_vertices_or_no_edges(ax):
    fc.plot.adjacency(pl.Edges([10**12 - 1], [0], 10**12), ax=ax)
    assert np.argwhere(ax.images[0].get_array().filled(0)).tolist() == [[199, 0]]
    assert fc.plot.adjacency(np.zeros((3, 3)), order="degree").images[0].get_array().count() == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fc.plot.degrees([0, 0]), "no vertex"),
        (lambda: fc.plot.degrees([1, 2], fit=1.3), "fit must be"),
        (lambda: fc.plot.feasible_region([]), "fits must be"),
        (lambda: fc.plot.feasible_region([pl.fit(1.3, n, 1500) for n in (500, 510)]), "must share"),
        (lambda: fc.plot.sampled_degrees([1, 2], [1, 3], 0.5), "above true in row 1"),
        (lambda: fc.plot.sampled_degrees([1, 2], [1], 0.5), "one degree a vertex"),
        (lambda: fc.plot.sampled_degrees([1, 2], [0, 0], 0.5), "no vertex"),
        (lambda: fc.plot.adjacency([[1]], order="size"), "order must be"),
        (lambda: fc.plot.adjacency([[1, 2]]), "graph must be Edges or a square"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("xmax", [None, 50])
@pytest.mark.parametrize("discrete", [False, True])
def test_the_tails_line_follows_a_true_power_law(ax, discrete, xmax):
    rng = np.random.default_rng(0)
    values = rng.zipf(2.5, 20_000) if discrete else 1 + rng.pareto(1.5, 20_000)
    assert fc.plot.tail(values, pl.fit_tail(values, xmin=1, xmax=xmax), ax=ax) is ax
    (x, counts), law = lines_of(ax).values()
    kept, common = values[values <= (xmax or np.inf)], counts > 500
    np.testing.assert_array_equal(counts, [(kept >= value).sum() for value in x])
    np.testing.assert_allclose(np.interp(x[common], *law), counts[common], rtol=0.1)


def test_a_bounded_tail_may_be_flat(ax):
    values = np.arange(1, 50).repeat(10)
    fc.plot.tail(values, pl.fit_tail(values, xmin=1, xmax=49), ax=ax)
    x, expected = ax.lines[1].get_data()
    np.testing.assert_allclose(expected, 10 * (50 - x), rtol=1e-6)
