import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from fastclust.backends import numba as numba_backend
from fastclust.cli.app import app


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), env={"COLUMNS": "200"})


@pytest.fixture
def file(tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).random((40, 3)))
    return tmp_path / "rows.npy"


def test_verify_exits_with_1_on_a_mismatch(file, monkeypatch):
    passed = invoke("verify", file)
    assert (passed.exit_code, "All match" in passed.stdout) == (0, True)
    monkeypatch.setattr(numba_backend, "shuffle_buckets", lambda *_: None)
    assert invoke("verify", file).exit_code == 1


def test_bench_times_a_file_on_every_backend(file):
    result = invoke("bench", file, "-k", 3)
    assert result.exit_code == 0
    assert "40 x 3, k=3" in result.stdout
    assert result.stdout.count(" ms") >= 8


def test_bench_takes_a_shape():
    result = invoke("bench", "--rows", 5000, "--features", 7, "--float64", "--backend", "numba")
    assert (result.exit_code, "5,000 x 7" in result.stdout, "float64" in result.stdout) == (0, True, True)


@pytest.mark.parametrize("command", ["verify", "bench"])
def test_bad_input_exits_with_2_and_no_traceback(command, file):
    file.write_text("1,2\n3,4\n")
    result = subprocess.run(
        [sys.executable, "-m", "fastclust", command, file], capture_output=True, text=True
    )
    assert result.returncode == 2
    assert result.stderr.startswith(f"fastclust: {file} is not a .npy file")
