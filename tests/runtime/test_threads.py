import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastclust as fc
from fastclust.runtime.threads import map_items, map_ranges
from tests.processes import run_python


@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_ranges_cover_everything_once(n_threads):
    with fc.config(n_threads=n_threads):
        ranges = map_ranges(range, 1001, item_cost=1e5, multiple=8)
    assert [item for chunk in ranges for item in chunk] == list(range(1001))
    assert {chunk.start % 8 for chunk in ranges} == {0}


def test_a_failed_worker_raises_in_the_caller():
    caller, both_started = threading.current_thread(), threading.Barrier(2, timeout=60)

    def task(_):
        both_started.wait()
        if threading.current_thread() is not caller:
            raise KeyError("in a worker")

    with fc.config(n_threads=2):
        with pytest.raises(KeyError, match="in a worker"):
            map_items(task, range(2))
        assert map_items(abs, [-1, -2]) == [1, 2]


def test_eight_threads_fit_at_once():
    X = np.random.default_rng(0).random((50_000, 4))

    def fit(seed):
        return fc.kmeans(X, 9, max_iter=20, rng=seed).centers

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(fit, range(8))), list(map(fit, range(8))))


def test_a_forked_child_fits_after_its_parent():
    code = """
        import multiprocessing, numpy as np, fastclust as fc
        X = np.random.default_rng(0).random((50_000, 4))
        def fit(seed):
            return fc.kmeans(X, 9, max_iter=20, rng=seed).inertia
        serial = [fit(0), fit(1)]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(fit, [0, 1]) == serial)
    """
    assert run_python(code, FASTCLUST_NUM_THREADS="3") == "True"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    "call",
    [
        "fc.pairwise_distances(X[:size // 4])",
        "fc.diameter(X[:size])",
        "fc.kmeans(X[:size], size // 50, n_init=99, algorithm='lloyd')",
    ],
)
def test_ctrl_c_ends_a_long_call_and_leaves_the_library_usable(call, fast_backend):
    """The wait is counted in the process's own CPU time, which other work on the machine cannot stretch."""
    code = f"""
        import signal, time, numpy as np, fastclust as fc
        X = np.random.default_rng(0).standard_normal((60_000, 1000), np.float32)
        size = 2000
        {call.replace("99", "1")}
        size, before = len(X), fc.diameter(X[:1500])
        signal.signal(signal.SIGPROF, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_PROF, 1)
        began = time.process_time()
        try:
            {call}
        except KeyboardInterrupt:
            print(time.process_time() - began < 2, fc.diameter(X[:1500]) == before)
    """
    assert run_python(code, FASTCLUST_BACKEND=fast_backend, FASTCLUST_NUM_THREADS="2") == "True True"


def test_ctrl_c_at_any_moment_is_only_a_keyboard_interrupt():
    """numba runs Python code to return a tuple of arrays, and crashes if that raises."""
    code = """
        import signal, numpy as np, fastclust as fc
        rng = np.random.default_rng(0)
        X, values = rng.random((200_000, 2)), 1 + rng.pareto(2, 60_000)
        g = fc.graph.Digraph.from_edges(*rng.integers(50_000, size=(2, 400_000)))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for call in (
            lambda: fc.powerlaw.fit_tail(values, xmin=1, n_bootstrap=2),
            lambda: fc.divisive(X, 2),
            lambda: fc.graph.hops(g, 0),
        ):
            call()
            for delay in rng.uniform(1e-3, 1e-2, 60):
                try:
                    signal.setitimer(signal.ITIMER_REAL, delay)
                    while signal.getitimer(signal.ITIMER_REAL)[0]:
                        call()
                except KeyboardInterrupt:
                    pass
        print("alive")
    """
    assert run_python(code, FASTCLUST_NUM_THREADS="1") == "alive"
