import threading

import pytest

import fastclust as fc
from fastclust.runtime import settings
from tests.processes import run_python


def test_config_nests_and_is_local_to_the_thread():
    default, seen = settings.thread_count(), []
    with fc.config(n_threads=default + 1), fc.config(backend="reference"):
        assert (settings.thread_count(), settings.backend_name()) == (default + 1, "reference")
        thread = threading.Thread(target=lambda: seen.append(settings.thread_count()))
        thread.start()
        thread.join()
    assert [settings.thread_count()] == seen == [default]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"FASTCLUST_NUM_THREADS": "5", "OMP_NUM_THREADS": "3"}, "5"),
        ({"FASTCLUST_NUM_THREADS": "", "OMP_NUM_THREADS": "3,2"}, "3"),
    ],
)
def test_threads_from_the_environment(variables, expected):
    assert (
        run_python("from fastclust.runtime.settings import *; print(thread_count())", **variables) == expected
    )


def test_threadpoolctl_limits_our_threads():
    code = """
        import threading, fastclust as fc
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1):  # before NumPy is loaded
            import numpy as np
            from fastclust.runtime.settings import thread_count
            from fastclust.runtime.threads import map_items
            map_items(np.ones, range(99))
            print(threading.active_count(), thread_count())
        with threadpool_limits(3, user_api="openmp"):
            with threadpool_limits(2), fc.config(n_threads=9):
                print(thread_count())
            print(thread_count())
        with threadpool_limits(1, user_api="blas"):
            print(thread_count())
        with fc.config(n_threads=9):
            print(thread_count())
    """
    assert run_python(code, FASTCLUST_NUM_THREADS="5").split() == ["1", "1", "2", "3", "5", "9"]


@pytest.mark.parametrize(("own", "expected"), [({}, "7 1 1"), ({"OMP_NUM_THREADS": "1"}, "1 1 1")])
def test_a_local_dask_cluster_limits_only_its_workers(own, expected, monkeypatch):
    for name in ("FASTCLUST_NUM_THREADS", "OMP_NUM_THREADS", "MALLOC_TRIM_THRESHOLD_"):
        monkeypatch.delenv(name, raising=False)
    code = f"""
        import os, distributed
        os.environ.update({own})
        with distributed.Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
            from fastclust.runtime import cpus, settings
            os.sched_getaffinity, cpus._cpu_quota = lambda _: range(7), lambda: 7
            on_worker = client.submit(settings.thread_count).result()
            print(settings.thread_count(), on_worker, os.environ["OMP_NUM_THREADS"])
    """
    assert run_python(code) == expected


@pytest.mark.parametrize("options", [{"n_threads": 0}, {"n_threads": 1.5}, {"backend": "gpu"}])
def test_bad_settings(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))), fc.config(**options):
        pass


def test_import_is_lazy():
    assert (
        run_python("import sys, fastclust; print({'numpy', 'numba', 'sklearn'} & set(sys.modules))")
        == "set()"
    )
