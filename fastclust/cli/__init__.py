"""The command line."""

import sys
from importlib.util import find_spec


def main() -> None:
    """Run ``fastclust``, or say how to install what it needs."""
    if not all(map(find_spec, ("typer", "rich", "PIL", "polars", "duckdb"))):
        sys.exit('The command line needs the "cli" extra. In a clone of fastclust, run: pip install ".[cli]"')
    from fastclust.cli.app import app

    app()
