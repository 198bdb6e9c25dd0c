"""The `nerlift` command: its list of subcommands, its log and its way of failing."""

import gc
import sys
from typing import Annotated

import typer

from nerlift.cli.audit import audit
from nerlift.cli.check import check
from nerlift.cli.compare import compare
from nerlift.cli.convert import convert
from nerlift.cli.curve import curve
from nerlift.cli.dashboard import dashboard
from nerlift.cli.eval import evaluate
from nerlift.cli.export import export
from nerlift.cli.logs import log_to_stderr
from nerlift.cli.push import push
from nerlift.cli.report import report
from nerlift.cli.reproduce import reproduce
from nerlift.cli.score import score
from nerlift.cli.serve import serve
from nerlift.cli.suggest import suggest
from nerlift.cli.tag import tag
from nerlift.cli.train import PASS_THROUGH, adapt, train
from nerlift.cli.vectors import vectors
from nerlift.errors import NerliftError

app = typer.Typer(
    help="Adapt a named-entity tagger to a new domain and label set, without the source data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"nerlift {version('nerlift')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


app.command(context_settings=PASS_THROUGH)(train)
app.command(context_settings=PASS_THROUGH)(adapt)
app.command()(tag)
app.command("eval")(evaluate)
app.command()(suggest)
app.command()(audit)
app.command()(curve)
app.command()(score)
app.command()(compare)
app.command()(check)
app.command()(convert)
app.command()(export)
app.command()(serve)
app.command()(push)
app.command()(report)
app.command()(reproduce)
app.command()(dashboard)
app.add_typer(vectors, name="vectors")


def main() -> None:
    # Importing torch and tagging make many objects and little garbage, so look for it seldom.
    gc.set_threshold(100_000)
    log_to_stderr()
    try:
        app()
    except (NerliftError, OSError) as error:
        sys.exit(f"Error: {error}")
