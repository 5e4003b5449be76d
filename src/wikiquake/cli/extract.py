"""`wikiquake extract`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wikiquake.cli.reporting import say, showing_progress
from wikiquake.errors import InputError
from wikiquake.phrases import counted


def extract(
    dumps: Annotated[list[str], Argument(metavar="DUMP...", help="XML dumps, compressed or not, or their folders.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new folder, or one to resume.")],
    start: Annotated[str | None, Option("--from", metavar="T", help="Keep edits from this UTC time or day.")] = None,
    end: Annotated[
        str | None, Option("--to", metavar="T", help="Keep edits to this time, or through this day.")
    ] = None,
    namespace: Annotated[
        list[str] | None, Option(metavar="N", help="A namespace's number, or all; repeatable. Default: 0, articles.")
    ] = None,
    words: Annotated[bool, Option("--words", help="Also keep the words that each edit added.")] = False,
    jobs: Annotated[int | None, Option(metavar="N", help="How many processes. Default: one a core.")] = None,
    wiki: Annotated[str | None, Option(metavar="NAME", help="The wiki of dumps that name none.")] = None,
) -> None:
    """Turn XML dumps into Parquet tables of edits and links, for detect."""
    from wikiquake import extraction

    namespaces = parse_namespaces(namespace or ["0"])
    with showing_progress() as progress:
        done = extraction.extract(
            dumps,
            output,
            start=start,
            end=end,
            namespaces=namespaces,
            words=words,
            jobs=jobs,
            wiki=wiki,
            progress=progress,
        )
    skipped = f" ({done.skipped:,} finished earlier)" if done.skipped else ""
    contents = f"{counted(done.revisions, 'revision')} of {counted(done.pages, 'page')}"
    say(f"{output} holds {contents}, from {counted(done.files, 'file')}{skipped}")
    if not done.revisions:
        say("warning: no revision was kept. Check --from, --to and --namespace.")


def parse_namespaces(given: list[str]) -> list[int] | None:
    names = [name.strip().lower() for names in given for name in names.split(",")]
    if wrong := [name for name in names if name != "all" and not (name.isdecimal() and len(name) < 10)]:
        raise InputError(f"--namespace {wrong[0]}: give a number, such as 0 for articles or 1 for talk, or all.")
    return None if "all" in names else list(map(int, names))
