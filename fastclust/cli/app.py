"""The commands. Each imports what it needs when it runs, so that ``--help`` is quick."""

from typing import Any

import typer
from typer.core import TyperGroup

from fastclust.cli import checking, choice, demo, kmeans, powerlaw, route, similar, tree
from fastclust.cli.failures import reported
from fastclust.cli.options import command


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Check a command's arguments, such as whether its file is readable, and run it."""
        with reported():
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands,
    help="Exact clustering, distances and power-law graphs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for function in (
    *(demo.demo, kmeans.kmeans, kmeans.assign, tree.tree, choice.choose_k, similar.dedupe, similar.distances),
    *(route.route, checking.verify, checking.bench, checking.warmup),
):
    app.command()(command(function))

laws = typer.Typer(no_args_is_help=True, help="Generate and fit graphs whose degrees follow a power law.")
laws.command()(command(powerlaw.generate))
laws.command()(command(powerlaw.fit))
app.add_typer(laws, name="powerlaw")
