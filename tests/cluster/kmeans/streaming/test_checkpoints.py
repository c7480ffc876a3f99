"""A checkpoint is checked against every row, and its content before any kernel sees it."""

import numpy as np
import pytest

import fastclust as fc
from tests.cluster.kmeans.awkward import groups

X = groups(np.random.default_rng(0), 20_000, 3, 4)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.npz"


def rewrite(path, **changes):
    with np.load(path) as stored:
        fields = {**stored, **changes}
    np.savez(path, **{name: value for name, value in fields.items() if value is not None})


@pytest.mark.parametrize("row", [7, 10_001, 19_998])
def test_any_change_to_the_data_is_refused(path, row):
    weights = np.full(len(X), 1.5)
    fc.kmeans(X, 4, sample_weight=weights, rng=0, checkpoint=path)
    reweighted, swapped, nudged = weights.copy(), X.copy(), X.copy()
    reweighted[row], swapped[[row, row + 1]] = 1e6, X[[row + 1, row]]
    nudged[row, 2] = np.nextafter(X[row, 2], 0)
    for rows, changed in [(X, reweighted), (X, 2 * weights), (swapped, weights), (nudged, weights)]:
        with pytest.raises(ValueError, match="other data or arguments"):
            fc.kmeans(rows, 4, sample_weight=changed, rng=0, checkpoint=path)


def test_the_checksum_does_not_depend_on_chunks_or_layout(path, monkeypatch):
    fit = fc.kmeans(X, 4, rng=0, checkpoint=path)
    monkeypatch.setattr("fastclust.streams.local.CHUNK_VALUES", 5000)
    again = fc.kmeans(np.asfortranarray(X.astype(">f8")), 4, checkpoint=path, callback=pytest.fail)
    np.testing.assert_array_equal(again.centers, fit.centers)


def test_stored_seeds_do_not_replace_the_number_of_trials(path):
    fc.kmeans(X, 4, rng=0, checkpoint=path)
    with pytest.raises(ValueError, match="other data or arguments"):
        fc.kmeans(X, 4, n_init=3, checkpoint=path)


def test_without_a_checksum_a_finished_fit_is_still_held_to_the_rows(path):
    weights = np.full(len(X), 1.5)
    fc.kmeans(X, 5, sample_weight=weights, rng=0, checkpoint=path)
    rewrite(path, version=1, checksum=None)
    weights[7] = 1e6
    resumed = fc.kmeans(X, 5, sample_weight=weights, rng=0, checkpoint=path)
    assert resumed.inertia < 1.02 * fc.kmeans(X, 5, sample_weight=weights, rng=0).inertia


@pytest.mark.parametrize("shape", [(1, 0, 3), (1, 3, 3), (1, 4, 2), (1, 4, 9), (0, 4, 3), (4, 3), (2, 4, 3)])
def test_centres_of_the_wrong_shape_are_refused(path, shape):
    fc.kmeans(X, 4, rng=0, checkpoint=path)
    rewrite(path, centers=np.ones(shape))
    with pytest.raises(ValueError, match=r"can read: .*centers"):
        fc.kmeans(X, 4, rng=0, checkpoint=path)


def wrong_value(rng, value):
    """Another shape, type or content, or nothing at all."""
    shape = value.shape if rng.random() < 0.6 else tuple(rng.integers(5, size=rng.integers(4)))
    fillers = [np.nan, np.inf, 1e200, 0.0, 2.5, np.float32(1), -1, 0, 3, 2**62, 2**63, True, "text", 1j]
    return None if rng.random() < 0.1 else np.full(shape, fillers[rng.integers(len(fillers))])


@pytest.mark.filterwarnings("ignore:only .* clusters exist")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_wrong_content_is_refused_or_gives_a_true_fit(path, metric):
    rng, rows, options = np.random.default_rng(0), X[:300], {"metric": metric, "n_init": 2}
    fc.kmeans(rows, 4, rng=0, checkpoint=path, **options)
    intact, messages = path.read_bytes(), []
    with np.load(path) as stored:
        fields = dict(stored)
    for name in sorted(fields) * 30:
        path.write_bytes(intact)
        rewrite(path, **{name: wrong_value(rng, fields[name])})
        damaged = path.read_bytes()
        try:
            fit = fc.kmeans(rows, 4, checkpoint=path, **options)
        except ValueError as error:
            messages.append(str(error))
            assert path.read_bytes() == damaged
        else:
            np.testing.assert_array_equal(fit.labels, fc.assign(rows, fit.centers, metric=metric).labels)
            further = fc.kmeans(rows, 4, init=fit.centers, metric=metric, max_iter=1)
            assert not fit.converged or further.inertia > 0.99 * fit.inertia
    assert len(messages) > 150
    assert all(message.startswith(f"checkpoint {path}") for message in messages)


def test_a_damaged_archive_is_refused(path):
    rng, fit = np.random.default_rng(0), fc.kmeans(X[:300], 4, rng=0, checkpoint=path)
    intact, messages = path.read_bytes(), []
    for position in rng.choice(len(intact), 200):
        path.write_bytes(intact[:position] + bytes([intact[position] ^ 0x55]) + intact[position + 1 :])
        try:
            np.testing.assert_array_equal(fc.kmeans(X[:300], 4, checkpoint=path).centers, fit.centers)
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) > 100
    assert all(message.startswith(f"checkpoint {path}") for message in messages)
