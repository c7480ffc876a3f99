"""The commands. Each imports what it needs when it runs, so that ``--help`` is quick."""

from typing import Any

import typer
from typer.core import TyperGroup

from fastclust.cli import checking, choose_k, dedupe, demo, distances, kmeans, powerlaw, route, tree
from fastclust.cli.failures import errors_reported
from fastclust.cli.options import command


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """Check a command's arguments, such as whether its file is readable, and run it."""
        with errors_reported():
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands,
    help="Exact clustering, distances and power-law graphs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for function in (
    demo.demo,
    kmeans.kmeans,
    kmeans.assign,
    tree.tree,
    choose_k.choose_k,
    dedupe.dedupe,
    distances.distances,
    route.route,
    checking.verify,
    checking.bench,
    checking.warmup,
):
    app.command()(command(function))

powerlaw_app = typer.Typer(
    no_args_is_help=True, help="Generate and fit graphs whose degrees follow a power law."
)
powerlaw_app.command()(command(powerlaw.generate))
powerlaw_app.command()(command(powerlaw.fit))
app.add_typer(powerlaw_app, name="powerlaw")
