"""The `wikiquake` command. Commands import their work when they run, so that `--help` is instant."""

import atexit
import gc
from typing import Annotated

import typer

from wikiquake._support.version import __version__
from wikiquake.cli.detect import detect
from wikiquake.cli.doctor import doctor
from wikiquake.cli.evaluate import evaluate
from wikiquake.cli.events import events
from wikiquake.cli.extract import extract
from wikiquake.cli.fetch import fetch
from wikiquake.cli.history import history
from wikiquake.cli.index import index
from wikiquake.cli.panels import PanelledCommand
from wikiquake.cli.reporting import reported
from wikiquake.cli.serve import serve
from wikiquake.cli.simulate import demo, simulate
from wikiquake.cli.watch import watch

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (watch, detect, history, events, evaluate, serve, extract, fetch, demo, simulate, index, doctor):
    app.command(
        cls=PanelledCommand,
        # The whole first sentence, which the list of commands would otherwise cut short.
        short_help=(command.__doc__ or "").split(".")[0] + ".",
        context_settings={"auto_envvar_prefix": "WIKIQUAKE"} if command in (watch, doctor) else None,
    )(reported(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"wikiquake {__version__}")
        raise typer.Exit


@app.callback()
def wikiquake(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find real-world events in Wikipedia's edits."""


def main() -> None:
    # The work allocates millions of small objects with no cycles; collecting after every 700 is wasted time.
    gc.set_threshold(1_000_000)
    # Searching every module for cycles on the way out would be a fifth of a small job.
    atexit.register(gc.freeze)
    app(prog_name="wikiquake")
