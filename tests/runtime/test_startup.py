"""Ctrl-C and forks during a first call, and the wrong numba."""

import os
import tomllib

import pytest

from fastclust.runtime.numba_version import SUPPORTED
from tests.processes import ROOT, run_python


@pytest.mark.parametrize(
    ("module", "call", "expected"),
    [
        ("numba.core.decorators", "fc.diameter([[0, 0], [3, 4]]).distance", "5.0"),
        ("sklearn.utils.validation", "fc.KMeans(4).n_clusters", "4"),
        ("scipy.sparse._csr", "len(sets_as_matrices(X=[{1}]))", "1"),
    ],
)
def test_ctrl_c_during_an_import_arrives_after_it(module, call, expected):
    code = f"""
        import signal, sys, fastclust as fc
        from fastclust.runtime.items import sets_as_matrices

        signal.signal(signal.SIGINT, signal.default_int_handler)
        waiting = [{module!r}]

        class Interrupter:
            def find_spec(self, name, *_):
                if name in waiting:
                    waiting.clear()
                    signal.raise_signal(signal.SIGINT)

        sys.meta_path.insert(0, Interrupter())
        try:
            {call}
        except KeyboardInterrupt:
            print({module!r} in sys.modules, {call})
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        assert sys.modules[{module.partition(".")[0]!r}].__spec__.origin.endswith("__init__.py")
    """
    assert run_python(code) == f"True {expected}"


def test_a_native_handler_of_ctrl_c_stays():
    code = """
        import ctypes, signal, fastclust as fc

        signal.signal(signal.SIGINT, signal.default_int_handler)
        native = ctypes.pythonapi.PyOS_getsig
        native.restype = ctypes.c_void_p
        pythons = native(signal.SIGINT)
        import polars
        polars_own = native(signal.SIGINT)
        fc.config
        print(pythons != polars_own == native(signal.SIGINT))
    """
    assert run_python(code) == "True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("step", ["import", "compile"])
def test_a_fork_during_another_threads_first_call(step):
    code = f"""
        import os, signal, sys, threading, time, fastclust as fc

        reached = threading.Event()

        def pause(*_):
            if not reached.is_set():
                reached.set()
                time.sleep(0.3)

        class Pauser:
            def find_spec(self, name, *_):
                if name == "numba.core.decorators":
                    pause()

        def call():
            return fc.diameter([[0, 0], [3, 4]]).distance

        if {step!r} == "import":
            sys.meta_path.insert(0, Pauser())
            work = call
        else:
            import numba
            from fastclust.runtime.compiler import kernel

            def slow():
                pass

            @numba.extending.overload(slow)
            def _():
                pause()
                return lambda: 1

            work = kernel(lambda: slow())
        threading.Thread(target=work).start()
        reached.wait()
        if (child := os.fork()) == 0:
            signal.alarm(240)  # ends a child that hangs
            os._exit(int(call()))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), call())
    """
    assert run_python(code) == "5 5.0"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_an_import_that_begins_just_before_a_fork():
    """Hooks that were registered earlier run later, so this one runs between ours and the fork itself."""
    code = """
        import os, signal, threading, time

        def first_call():
            forking.wait()
            fc.config

        forking = threading.Event()
        os.register_at_fork(before=lambda: (forking.set(), time.sleep(0.02)))
        import fastclust as fc

        threading.Thread(target=first_call).start()
        if (child := os.fork()) == 0:
            signal.alarm(20)  # ends a child that hangs
            os._exit(5 * callable(fc.config))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_python(code) == "5"


def test_another_numba_is_refused_each_time():
    code = """
        import numba, fastclust as fc
        numba.__version__ = "0.99.0"
        for call in (lambda: fc.diameter([[0], [1]]), lambda: fc.kmeans, lambda: fc.kmeans):
            try:
                call()
            except ImportError as error:
                print(error)
    """
    assert run_python(code).count(f"needs numba {SUPPORTED}.x, but 0.99.0 is installed") == 3


def test_installation_asks_for_the_supported_numba():
    major, minor = SUPPORTED.split(".")
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"numba>={SUPPORTED},<{major}.{int(minor) + 1}" in wanted
