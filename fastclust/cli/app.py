"""The commands. Each imports what it needs when it runs, so that ``--help`` is quick."""

import typer

from fastclust.cli.checking import bench, verify, warmup
from fastclust.cli.demo import demo
from fastclust.cli.generate import generate

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def fastclust() -> None:
    """Exact clustering, distances and power-law graphs."""


for command in (demo, verify, bench, warmup):
    app.command()(command)

powerlaw = typer.Typer(no_args_is_help=True, help="Graphs whose degrees follow a power law.")
powerlaw.command()(generate)
app.add_typer(powerlaw, name="powerlaw")
