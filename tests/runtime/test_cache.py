"""The compile cache, tried on a copy of the package with a small kernel added."""

import shutil

import pytest

from tests.processes import ROOT, output_of, run_python, start_python

KERNEL = """
from fastclust.constant import VALUE
from fastclust.runtime.compiler import kernel

@kernel
def answer():
    return VALUE
"""
ASK = "from fastclust.probe import answer; print(answer(), sum(answer.stats.cache_hits.values()))"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    shutil.copytree(ROOT / "fastclust", tmp_path / "fastclust", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "fastclust/probe.py").write_text(KERNEL)
    (tmp_path / "fastclust/constant.py").write_text("VALUE = 1")
    return tmp_path


def test_a_change_in_another_file_is_never_served_stale(copy):
    assert [run_python(ASK, copy), run_python(ASK, copy)] == ["1 0", "1 1"]
    (copy / "fastclust/constant.py").write_text("VALUE = 22")
    assert run_python(ASK, copy) == "22 0"
    assert len(list(copy.rglob("*.nbc"))) == 1


def test_options_have_their_own_entries(copy):
    assert [run_python(ASK, copy), run_python(ASK, copy, NUMBA_BOUNDSCHECK="1")] == ["1 0", "1 0"]


def test_a_damaged_entry_is_compiled_again(copy):
    run_python(ASK, copy)
    (entry,) = copy.rglob("*.nbc")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert [run_python(ASK, copy), run_python(ASK, copy)] == ["1 0", "1 1"]


def test_runs_uncached_if_numbas_internals_change(copy):
    assert run_python(f"import numba.core.caching as c; c.FunctionCache = None; {ASK}", copy) == "1 0"


def test_nowhere_to_write(copy):
    """Files stand where the cache's folders would go, which stops even root."""
    for package in list(copy.rglob("__init__.py")):
        (package.parent / "__pycache__").touch()
    (copy / "home").touch()
    code = "import fastclust as fc; print(fc.assign([[0], [9]], [[8], [1]]).labels)"
    assert run_python(code, copy, HOME=str(copy / "home"), XDG_CACHE_HOME=str(copy / "home")) == "[1 0]"


def test_eight_processes_on_an_empty_cache(copy):
    code = "import fastclust as fc; print(fc.powerlaw.edges(([2], [50_000]), rng=0).source[:9])"
    processes = [start_python(code, copy, FASTCLUST_NUM_THREADS="1") for _ in range(8)]
    assert set(map(output_of, processes)) == {run_python(code, copy, FASTCLUST_NUM_THREADS="2")}
