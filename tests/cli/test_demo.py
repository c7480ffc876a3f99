from typer.testing import CliRunner

from fastclust.cli.app import app


def test_demo():
    result = CliRunner().invoke(app, ["demo"], env={"COLUMNS": "200"})
    assert result.exit_code == 0
    assert "inertia 1,16" in result.stdout
    assert "degrees exact" in result.stdout
