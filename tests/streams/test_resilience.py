"""Fits that are killed, and fits whose workers are."""

import os
import signal
import threading

import dask.array
import distributed
import numpy as np
import pytest

import fastclust as fc
from bench import datasets
from tests.processes import ROOT, start_python

X = datasets.mixture(6000, 3, np.float64)


@pytest.mark.parametrize("options", [{}, {"algorithm": "lloyd", "n_init": 2, "max_iter": 6}])
def test_a_fit_goes_on_from_any_iteration(tmp_path, options):
    steps = []
    whole = fc.kmeans(X, 5, rng=0, checkpoint=tmp_path / "whole.npz", callback=steps.append, **options)

    def fail(step):
        raise KeyboardInterrupt

    for _ in steps:
        with pytest.raises(KeyboardInterrupt):
            fc.kmeans(X, 5, rng=0, checkpoint=tmp_path / "fit.npz", callback=fail, **options)
    resumed = fc.kmeans(X, 5, checkpoint=tmp_path / "fit.npz", callback=fail, **options)
    np.testing.assert_equal(resumed, whole)
    assert len(steps) > 1


def test_a_killed_process_resumes(tmp_path):
    np.save(rows := tmp_path / "rows.npy", X)
    code = """
        import os, fastclust as fc
        die = lambda step: step.iteration == 3 and os._exit(9)
        fc.kmeans("rows.npy", 9, algorithm="lloyd", rng=1, checkpoint="fit.npz", callback=die)
    """
    with start_python(code, tmp_path, PYTHONPATH=str(ROOT)) as process:
        assert process.wait() == 9
    steps, options = [], {"algorithm": "lloyd", "rng": 1}
    resumed = fc.kmeans(rows, 9, checkpoint=tmp_path / "fit.npz", callback=steps.append, **options)
    np.testing.assert_equal(resumed, fc.kmeans(rows, 9, **options))
    assert steps[0].iteration == 4


def test_another_fits_checkpoint_is_left_alone(tmp_path):
    fc.kmeans(X, 2, rng=0, checkpoint=(path := tmp_path / "fit.npz"))
    stored = path.read_bytes()
    for rows, k, seed in [(X[::-1], 2, 0), (X, 3, 0), (X, 2, 1)]:
        with pytest.raises(ValueError, match="other data or arguments"):
            fc.kmeans(rows, k, rng=seed, checkpoint=path)
    assert path.read_bytes() == stored
    path.write_text("notes")
    with pytest.raises(ValueError, match="not one that"):
        fc.kmeans(X, 2, checkpoint=path)


@pytest.mark.filterwarnings("ignore")
def test_a_worker_may_die(tmp_path, monkeypatch):
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    monkeypatch.setenv("FASTCLUST_NUM_THREADS", "4")
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        spread = (
            dask.array.from_array(X, (2000, 3)).map_blocks(np.tile, (30, 1), chunks=(60_000, 3)).persist()
        )
        rows, victim = spread.compute(), min(client.run(os.getpid).values())

        def kill(step):
            if step.iteration == 2:
                threading.Timer(0.005, os.kill, (victim, signal.SIGKILL)).start()

        fit = fc.kmeans(spread, 7, init=X[:7], max_iter=8, callback=kill)
        expected = fc.kmeans(rows, 7, init=X[:7], max_iter=8)
        np.testing.assert_array_equal(fit.labels.compute(), expected.labels)
        np.testing.assert_array_equal(fit.centers, expected.centers)
        assert victim not in client.run(os.getpid).values()
        names = client.run(lambda: [thread.name for thread in threading.enumerate()]).values()
        assert not any("fastclust" in own for own in names)
