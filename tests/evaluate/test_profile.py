import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastclust as fc
from fastclust.reference.evaluation import explained_variance

rng = np.random.default_rng(0)
LABELS = rng.choice([-1, 1, 4, 9], 300)
VALUES = np.where(rng.random(300) < 0.1, np.nan, rng.normal(size=300) + LABELS / 3)


def test_equals_the_reference_and_counts_what_it_leaves_out():
    found = fc.profile(pd.Series(VALUES, name="income", dtype="Float64"), LABELS, rng=0)
    assert_allclose(found.explained, explained_variance(VALUES, LABELS))
    assert_allclose(found.means, [np.nanmean(VALUES[label == LABELS]) for label in (1, 4, 9)])
    assert (found.n_noise, found.n_missing) == ((LABELS < 0).sum(), np.isnan(VALUES[LABELS >= 0]).sum())
    assert found.sizes.sum() + found.n_noise + found.n_missing == 300
    assert found.p_value == 0.001
    assert str(found).startswith(f"The clusters explain {found.explained:.1%} of the variance of income.")
    assert found.to_frame().loc[4].tolist() == [found.sizes[1], found.means[1], *found.band[1]]
    assert_array_equal(fc.profile(VALUES, LABELS, rng=0).band, found.band)


def test_the_p_value_is_that_of_all_partitions():
    values, labels = [0.1, 0.7, 0.3, 0.9, 0.7, 1.3], [0, 0, 0, 1, 1, 2]
    shares = np.array([explained_variance(values, order) for order in itertools.permutations(labels)])
    found = fc.profile(values, labels, n_partitions=5000, rng=0)
    assert_allclose(found.chance, shares.mean())
    assert_allclose(found.p_value, np.mean(shares >= found.explained - 1e-12), atol=0.015)


def test_the_band_on_many_sorted_rows_is_that_of_sampling():
    values, sizes = np.linspace(0, 1, 50_001), np.array([1, 300, 9700, 40_000])
    found = fc.profile(values, np.arange(4).repeat(sizes), rng=0)
    errors = values.std() * np.sqrt(1 / sizes - 1 / len(values))
    assert_allclose((found.band[1:] - 0.5) / errors[1:, None], [[-1.96, 1.96]] * 3, atol=0.3)
    assert_allclose(found.band[0], [0.025, 0.975], atol=0.02)


def test_unrelated_columns_give_uniform_p_values():
    rng = np.random.default_rng(1)
    found = [fc.profile(rng.lognormal(size=300), LABELS, n_partitions=39, rng=rng) for _ in range(200)]
    assert_allclose(np.quantile([each.p_value for each in found], [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.1)


@pytest.mark.parametrize(("unit", "offset"), [(1e-300, 0), (1e307, 0), (1, 1.7e9)])
def test_units_and_offsets_change_nothing(unit, offset):
    found = fc.profile(VALUES * unit + offset, LABELS, rng=0)
    assert_allclose(found.explained, explained_variance(VALUES, LABELS), rtol=1e-6)


@pytest.mark.parametrize(
    ("values", "labels"), [([0.1] * 7, [0, 0, 0, 1, 1, 1, 1]), ([0.1, 0.2, 0.7], [0] * 3)]
)
def test_nothing_to_explain(values, labels):
    found = fc.profile(values, labels, rng=0)
    assert (found.explained, found.chance, found.p_value) == (pytest.approx(0), 0, 1)


@pytest.mark.parametrize(
    ("values", "labels", "message"),
    [
        ([1, np.inf], [0, 1], "row 1"),
        ([[1, 2], [3, 4]], [0, 1], "one column"),
        ([1, np.nan], [-1, 0], "no row"),
        ([], [], "no row"),
        ([1, 2], [0], "labels must have shape"),
    ],
)
def test_bad_input(values, labels, message):
    with pytest.raises(ValueError, match=message):
        fc.profile(values, labels)
