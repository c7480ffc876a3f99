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


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "150000 100000"}, 1.5),
        ({"cpu.max": "max 100000"}, float("inf")),
        ({"cpu/cpu.cfs_quota_us": "200000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, float("inf")),
    ],
)
def test_container_quota(files, expected, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert settings.container_cpus(tmp_path) == expected


@pytest.mark.parametrize("options", [{"n_threads": 0}, {"n_threads": 1.5}, {"backend": "gpu"}])
def test_bad_settings(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))), fc.config(**options):
        pass


def test_import_is_lazy():
    assert (
        run_python("import sys, fastclust; print({'numpy', 'numba', 'sklearn'} & set(sys.modules))")
        == "set()"
    )
