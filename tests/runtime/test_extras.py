import sys

import pytest
from typer.testing import CliRunner

import fastclust as fc
from fastclust.cli import main
from fastclust.cli.app import app
from fastclust.runtime.extras import EXTRAS


@pytest.mark.parametrize("package", EXTRAS["cli"])
def test_the_command_line_names_its_extra(package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(SystemExit, match=r'pip install "fastclust\[cli\]"'):
        main()


@pytest.mark.parametrize(
    ("words", "package", "extra"),
    [
        ("kmeans rows.csv -k 2 --plot a.png", "matplotlib", "plot"),
        ("powerlaw generate --dmax 9 -o a.parquet --scheduler 127.0.0.1:0", "distributed", "dask"),
    ],
)
def test_an_option_names_its_extra(words, package, extra, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, package, None)
    result = CliRunner().invoke(app, words.split(), catch_exceptions=False)
    assert result.exit_code == 2
    assert f'pip install "fastclust[{extra}]"' in result.output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "package", "remedy"),
    [
        (lambda: fc.powerlaw.edge_array(fc.powerlaw.distribution(1, 4, 2)), "dask", r'"fastclust\[dask\]"'),
        (lambda: fc.graph.Graph().to_networkx(), "networkx", "networkx"),
        (lambda: fc.profile([1, 2, 3, 4], [0, 0, 1, 1], rng=0).to_frame(), "pandas", "pandas"),
    ],
)
def test_a_call_names_what_to_install(call, package, remedy, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=f"pip install {remedy}"):
        call()
