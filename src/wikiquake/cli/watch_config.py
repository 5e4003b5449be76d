"""A watch's TOML file as other commands read it. It may hold options that mean nothing to them."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Context, Option

from wikiquake.cli.watch import watch

_WIKI_ACCESS = ("api_url", "contact", "login_host", "bot_user", "bot_password", "oauth_token")


def load_as_watch(context: Context, path: Path | None) -> None:
    if path is not None:
        reader = typer.Typer()
        reader.command()(watch)
        read = typer.main.get_command(reader).make_context("watch", ["--config", str(path)])
        context.default_map = read.default_map
        context.meta.update(read.meta)


def _load_wiki_access(context: Context, path: Path | None) -> None:
    load_as_watch(context, path)
    context.default_map = {name: value for name, value in (context.default_map or {}).items() if name in _WIKI_ACCESS}


WikiConfigOption = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        callback=_load_wiki_access,
        is_eager=True,
        help="Take --api-url, --contact and the login from the TOML file of a watch.",
    ),
]
