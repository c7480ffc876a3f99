"""The command line."""

import gc
import sys
from importlib.util import find_spec


def main() -> None:
    """Run ``fastclust``, or say how to install what it needs."""
    if not all(map(find_spec, ("typer", "rich", "PIL", "polars", "duckdb"))):
        sys.exit('The command line needs the "cli" extra. In a clone of fastclust, run: pip install ".[cli]"')
    gc.set_threshold(200_000)  # collecting at the usual rate would slow the imports by a fifth
    from fastclust.cli.app import app

    try:
        app()
    finally:
        gc.freeze()  # or the interpreter would visit every object as it exits
