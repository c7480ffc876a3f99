"""The command line."""

import gc
import sys

from fastclust.runtime.extras import EXTRAS, require_packages


def main() -> None:
    """Run ``fastclust``, or say how to install what it needs."""
    try:
        require_packages("The command line", *EXTRAS["cli"])
    except ImportError as error:
        sys.exit(str(error))
    gc.set_threshold(200_000)  # collecting at the usual rate would slow the imports by a fifth
    from fastclust.cli.app import app
    from fastclust.cli.failures import errors_reported, exit_on_signals, guard_standard_streams

    guard_standard_streams()
    exit_on_signals()
    try:
        with errors_reported():  # printing --help can fail too
            app()
    finally:
        gc.freeze()  # or the interpreter would visit every object as it exits
