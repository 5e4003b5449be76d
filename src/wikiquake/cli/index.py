"""`wikiquake index`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wikiquake._support.phrases import counted
from wikiquake.cli.reporting import say, showing_progress


def index(
    sources: Annotated[
        list[Path], Argument(metavar="SOURCE...", help="YAGO 2s, 3 or 4.5 files, Wikidata JSON dumps, or folders.")
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="The index. Default: $WIKIQUAKE_INDEX, or in your data folder."),
    ] = None,
    wiki: Annotated[
        list[str] | None, Option(metavar="NAME", help="Take only this wiki's titles. Repeat for several.")
    ] = None,
) -> None:
    """Add types, ancestors, redirects and language links to the offline index."""
    from wikiquake.knowledge import build_index

    with showing_progress() as progress:
        summary = build_index(sources, output, progress, wikis=wiki or ())
    for note in summary.notes:
        say(f"warning: {note}")
    say(
        f"{summary.path} holds {counted(summary.pages, 'page')}, {counted(summary.types, 'type')}, "
        f"{counted(summary.subclasses, 'subclass link')} and {counted(summary.redirects, 'redirect')}"
    )
