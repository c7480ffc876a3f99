"""Work that cannot fit is refused before it starts, and the rest comes in steps that Ctrl-C can end."""

import threading

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import fastclust as fc
from fastclust.cluster.divisive import by_means
from fastclust.metrics import strings
from fastclust.neighbors import methods as neighbors
from fastclust.powerlaw import searches, targets
from fastclust.runtime import memory


@pytest.fixture
def pairs_per_call(monkeypatch):
    counts, search_tree = [], neighbors.search_tree

    def counting(X, Y, queries, tree, found, *rest):
        assert len(X) <= 10_000, "all the rows were searched"
        result = search_tree(X, Y, queries, tree, found, *rest)
        counts.append(int(found.n_pairs[0]))
        return result

    monkeypatch.setattr(neighbors, "search_tree", counting)
    return counts


def test_too_many_pairs_are_refused_from_a_sample(pairs_per_call, monkeypatch):
    for module in (memory, neighbors):
        monkeypatch.setattr(module, "available_bytes", lambda: 16e9, raising=False)
    X = np.random.default_rng(0).random((300_000, 2))
    for radius in (0.1, 10):
        with pytest.raises(MemoryError, match=r"pairs would take [\d,.]+ GB.*lower the radius"):
            fc.pairs_within(X, radius)
    assert sum(pairs_per_call) < 10**6


def test_many_pairs_are_found_and_sorted_in_steps(pairs_per_call, monkeypatch):
    monkeypatch.setattr(neighbors, "PAIRS_AT_ONCE", 5000)
    monkeypatch.setattr("fastclust.neighbors.search.PAIRS_AT_ONCE", 5000)
    X = np.random.default_rng(0).random((900, 2))
    i, j, distances = fc.pairs_within(X, 0.8)
    assert max(pairs_per_call) < 5000 + len(X)
    matrix = fc.pairwise_distances(X)
    assert_array_equal((i, j), np.nonzero(np.triu(matrix <= 0.8, 1)))
    np.testing.assert_allclose(distances, matrix[i, j])


def test_long_strings_are_measured_in_the_background(monkeypatch):
    monkeypatch.setattr(strings, "_MOST_CELLS_INLINE", 0)
    assert fc.pairwise_distances(["ab" * 50], ["ba" * 50, ""], metric="levenshtein").tolist() == [[2, 100]]


def test_ctrl_c_stops_the_edit_distance_of_one_long_pair(monkeypatch):
    ended, fill_edits, blocks = threading.Event(), strings.fill_edits, []

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    def watched(*arguments):
        blocks.append(out := arguments[-1])
        out[:] = -1
        fill_edits(*arguments)
        ended.set()

    monkeypatch.setattr(strings, "wait", interrupt)
    monkeypatch.setattr(strings, "fill_edits", watched)
    with pytest.raises(KeyboardInterrupt):
        fc.pairwise_distances(["ab" * 10**5], ["ba" * 10**5], metric="levenshtein")
    ended.wait()
    assert blocks[0] != 2


def test_wide_centres_and_planes_are_gathered_in_steps(monkeypatch):
    sizes = []

    def one_at_a_time(task, n_items, item_cost):
        sizes.append(item_cost)
        return [task(item, item + 1) for item in range(n_items)]

    X = scipy.sparse.random_array((60, 5000), density=0.01, rng=0, format="csr")
    expected = fc.BisectingKMeans(4, random_state=0).fit(X)
    monkeypatch.setattr(by_means, "map_ranges", one_at_a_time)
    model = fc.BisectingKMeans(4, random_state=0).fit(X)
    assert sizes[-2:] == [5000, model._router["planes"][0].size]
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)


def test_a_fit_that_needs_very_many_bins_totals_few_degrees(monkeypatch):
    work, replace = [], targets._replace_by_totals

    def counting(alpha, rows):
        work.append(rows.min(axis=1).sum())  # a distribution has no more degrees than dmax, or than bins
        assert sum(work) < 2e8
        replace(alpha, rows)

    monkeypatch.setattr(targets, "_replace_by_totals", counting)
    with pytest.warns(UserWarning, match="out of reach"):
        found = fc.powerlaw.fit(0.3, 10**6, 10**8)
    assert found.distribution.n_edges == pytest.approx(10**8, rel=1e-3)


def test_totals_of_many_bins_are_those_of_the_distribution():
    rng = np.random.default_rng(0)
    for dmax, n_bins in zip(10 ** rng.uniform(0, 3.5, 60), rng.integers(1, 3000, 60).tolist(), strict=True):
        expected = fc.powerlaw.distribution(0.7, dmax, n_bins)
        assert fc.powerlaw.totals(0.7, dmax, n_bins) == (expected.n_vertices, expected.n_edges)


def test_power_laws_of_too_many_bins_are_refused(monkeypatch):
    monkeypatch.setattr(searches, "_MOST_DEGREES", 200)
    with pytest.raises(ValueError, match="limit of 200"):
        fc.powerlaw.fit(0.3, 10**4, 10**6)
    with pytest.raises(ValueError, match="bins"):
        fc.powerlaw.totals(0.3, 1e12, 2 * 10**7)
