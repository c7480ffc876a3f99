"""A failure is one line and status 2, and a failure or a signal leaves the folder as it was."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from tests.processes import ROOT

KMEANS = "kmeans rows.csv -k 2 --seed 0"
SMALL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"
STREAMED = "import fastclust.streams; fastclust.streams.LEAST_BYTES_TO_STREAM = 0"


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = np.random.default_rng(0).random((200, 2))
    pl.DataFrame(rows, ["w", "h"]).write_csv("rows.csv")
    np.save("rows.npy", rows)
    for name in ("old.csv", "old.json", "old.svg", "old.npy", "old.parquet"):
        Path(name).write_text("old")


def launch(words, setup="", redirection="", stdout=subprocess.PIPE):
    """Run a command in a new process, and check that the folder, which is also its TMPDIR, is unchanged."""
    before, code = contents(), f"{setup}\nfrom fastclust.cli import main\nmain()"
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", sys.executable, "-c", code, *words.split()]
    variables = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": os.getcwd()}
    result = subprocess.run(command, env=variables, stdout=stdout, stderr=subprocess.PIPE, text=True)
    assert contents() == before
    return result


def line_of(result):
    assert result.returncode == 2, result.stderr
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("words", "room"),
    [
        (f"{KMEANS} -o old.csv", 200),
        (f"{KMEANS} -o old.parquet", 200),
        (f"{KMEANS} -o old.npy", 200),
        (f"{KMEANS} --model old.json", 200),
        (f"{KMEANS} -o old.npy --model new.json --plot old.svg", 5000),
        ("powerlaw generate --dmax 99 -o old.npy", 200),
    ],
)
def test_a_full_disk(words, room):
    fonts = "import matplotlib.font_manager\n" * ("--plot" in words)  # which may write its cache
    line = line_of(launch(words, fonts + SMALL_DISK.format(room)))
    assert line.startswith(f"fastclust: cannot write {words.split()[-1]}: ")


@pytest.mark.parametrize(
    ("words", "redirection"),
    [
        (f"{KMEANS} -o old.csv", ">/dev/full"),
        (f"{KMEANS} --json -o new.csv", ">&-"),
        ("--help", ">/dev/full"),
    ],
)
def test_standard_output_is_full_or_closed(words, redirection):
    assert "cannot write to standard output" in line_of(launch(words, redirection=redirection))


def test_a_pipe_has_no_reader():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        assert "standard output: Broken pipe" in line_of(launch("--help", stdout=pipe))


@pytest.mark.parametrize("redirection", ["2>/dev/full", "<&- 2>&-"])
def test_the_status_needs_no_standard_error(redirection):
    assert launch("kmeans - -k 2", redirection=redirection).returncode == 2


def test_a_panic_hides_what_polars_prints():
    setup = """
import os, polars as pl
def panic(*_, **__):
    os.write(2, b"thread panicked\\nnote: run with RUST_BACKTRACE=1\\n")
    raise pl.exceptions.PanicException("out of\\nbounds\\n\\nplan")
pl.DataFrame.write_csv = panic"""
    line = line_of(launch(f"{KMEANS} -o old.csv", setup))
    assert line == "fastclust: cannot write old.csv: PanicException: out of bounds"


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("powerlaw generate --dmax 99 -o old.npy", "SIGHUP"),
        ("powerlaw generate --dmax 99 -o new.parquet", "SIGTERM"),
        ("kmeans rows.npy -k 2 -o old.parquet", "SIGHUP"),
        ("kmeans rows.npy -k 2", "SIGTERM"),
    ],
)
def test_a_signal_during_a_write(words, name):
    setup = f"""{STREAMED}
import signal, polars as pl
from fastclust.runtime.files import NpyWriter
def then_stop(write):
    return lambda *given, **named: (write(*given, **named), signal.raise_signal(signal.{name}))
signal.signal(signal.{name}, signal.SIG_DFL)
NpyWriter.write, pl.DataFrame.write_parquet = map(then_stop, (NpyWriter.write, pl.DataFrame.write_parquet))"""
    result = launch(words, setup)
    assert (result.returncode, result.stderr) == (128 + getattr(signal, name), "")


def test_a_signal_in_a_finalizer_is_not_lost():
    setup = """
import signal, time, polars as pl
class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
pl.DataFrame.write_csv = lambda *_, **__: (bool(Garbage()), [time.sleep(0.01) for _ in range(3000)])"""
    result = launch(f"{KMEANS} -o old.csv", setup)
    assert (result.returncode, result.stderr) == (128 + signal.SIGTERM, "")


@pytest.mark.parametrize(
    ("denied", "words"), [("rows.csv", "not readable"), ("old.csv", "it is read-only"), ("", "its folder is")]
)
def test_a_forbidden_path(run, monkeypatch, denied, words):
    """Permissions do not bind root, so they are simulated."""
    path, forbidden, before = Path(denied).resolve(), os.R_OK if denied == "rows.csv" else os.W_OK, contents()
    monkeypatch.setattr(os, "access", lambda at, mode: not (Path(at).resolve() == path and mode & forbidden))
    (line,) = run(f"{KMEANS} -o old.csv", status=2).stderr.splitlines()
    assert words in line
    assert contents() == before


def test_all_outputs_appear_with_any_name(run):
    Path("odd.csv").write_text("a\x01b,$x^$\n1,2.5\n4,1.5\n9,7.5\n")
    run(f"kmeans odd.csv -k 2 -o {'n' * 250}.csv --model old.json --plot old.svg")
    assert ElementTree.parse("old.svg").getroot().tag.endswith("svg")
    assert "centers" in Path("old.json").read_text()
    assert pl.read_csv(f"{'n' * 250}.csv").shape == (3, 3)
    assert not list(Path().glob(".*"))


def test_only_the_demo_needs_pillow():
    setup = "import sys; sys.modules['PIL'] = None"
    assert launch(KMEANS, setup).returncode == 0
    assert 'pip install "fastclust[demo]"' in line_of(launch("demo", setup))
