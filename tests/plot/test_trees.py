import re

import numpy as np
import pytest
from scipy.cluster import hierarchy

import fastclust as fc
from fastclust.plot.canvas import colors_of


def tree(n_leaves, method="ward"):
    return hierarchy.linkage(np.random.default_rng(0).random((n_leaves, 2)), method)


def names_on(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


@pytest.mark.parametrize("method", ["single", "ward", "centroid"])
def test_the_layout_is_scipys(ax, method):
    Z = tree(30, method)
    expected = hierarchy.dendrogram(Z, no_plot=True)
    assert fc.plot.dendrogram(Z, ax=ax) is ax
    assert names_on(ax) == expected["ivl"]
    corners = {tuple(point) for branch in ax.collections[0].get_segments() for point in branch[:2]}
    places = (np.ravel(expected["icoord"]) - 5) / 10
    assert corners == set(zip(np.ravel(expected["dcoord"]), places, strict=True))


def test_leaves_have_the_colours_of_the_cut(ax):
    Z = tree(30)
    fc.plot.dendrogram(Z, n_clusters=12, ax=ax)
    expected = colors_of(fc.cut(Z, n_clusters=12)[list(map(int, names_on(ax)))])
    lines = ax.collections[0]
    branches = zip(lines.get_segments(), lines.get_colors(), strict=True)
    found = {branch[0, 1]: color[:3] for branch, color in branches if branch[0, 0] == 0}
    np.testing.assert_array_equal([found[place] for place in range(30)], expected)


def test_a_new_figure_grows_until_no_names_overlap():
    labels = [rf"$\leaf{{{leaf}$" for leaf in range(100)]
    ax = fc.plot.dendrogram(tree(100), labels=labels)
    ax.figure.draw_without_rendering()
    assert sorted(names_on(ax)) == sorted(labels)
    boxes = [text.get_window_extent() for text in ax.get_yticklabels()]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_the_tips_of_a_long_chain_account_for_every_leaf(ax):
    steps = np.arange(99_999)
    Z = np.column_stack([[0, *steps[:-1] + 100_000], steps + 1, steps, steps + 2])
    names = names_on(fc.plot.dendrogram(Z, labels=(f"row {leaf}" for leaf in range(100_000)), ax=ax))
    assert names == ["row 0 and 99,960 more", *(f"row {leaf}" for leaf in range(99_961, 100_000))]


def test_given_axes_hold_as_many_tips_as_fit(ax):
    ax.figure.set_figheight(2)
    names = names_on(fc.plot.dendrogram(tree(100), ax=ax))
    assert len(names) == 18
    assert sum(int(found[1]) if (found := re.match(r"\((\d+)", name)) else 1 for name in names) == 100


def test_one_leaf_with_a_long_name(ax):
    (name,) = names_on(fc.plot.dendrogram(np.empty((0, 4)), labels=["a\n" * 50 + "end"], ax=ax))
    assert re.fullmatch(r"[a ]{27}…[a ]{9}end", name)


def test_bad_input():
    with pytest.raises(ValueError, match="Z must be a linkage matrix"):
        fc.plot.dendrogram([[0, 1]])
    with pytest.raises(ValueError, match="labels must name each of the 5 leaves"):
        fc.plot.dendrogram(tree(5), labels=["a"])
    with pytest.raises(ValueError, match="n_clusters"):
        fc.plot.dendrogram(tree(5), n_clusters=0)
