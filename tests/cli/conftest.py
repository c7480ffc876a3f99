import json

import pytest
from typer.testing import CliRunner

from fastclust.cli.app import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in an empty folder. With --json, the result has the `facts` that it printed."""
    monkeypatch.chdir(tmp_path)

    def invoke(words, *more, status=0, stdin=None):
        arguments = [*words.split(), *map(str, more)]
        result = CliRunner().invoke(
            app, arguments, input=stdin, catch_exceptions=False, env={"COLUMNS": "200"}
        )
        assert result.exit_code == status, result.output
        result.facts = json.loads(result.stdout) if "--json" in arguments and status < 2 else None
        return result

    return invoke
