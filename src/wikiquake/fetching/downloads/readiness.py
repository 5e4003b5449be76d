"""Finding out before a long download that `extract` would refuse its output folder or cluster afterwards."""

from collections.abc import Collection, Sequence
from pathlib import Path

from wikiquake._support.cluster import connect
from wikiquake._support.locations import locate
from wikiquake.errors import InputError
from wikiquake.extraction.folder import Folder
from wikiquake.model.period import When, parse_period
from wikiquake.sources.tables.folder_manifest import Dump, Settings


def check_ready(
    files: Sequence[Path],
    output: str,
    *,
    start: When | None,
    end: When | None,
    namespaces: Collection[int] | None,
    words: bool,
    claims: bool,
    wiki: str,
    scheduler: str | None,
) -> None:
    """Changes nothing. The files need not exist yet."""
    place, paths = locate(output), [file.resolve() for file in files]
    if isinstance(place, Path) and paths[0].is_relative_to(place.resolve()):
        raise InputError(f"{place}: the downloads would be inside this output folder. Give another -o or --downloads.")
    settings = Settings.of(parse_period(start, end), namespaces, words, wiki, claims)
    Folder(place.absolute(), [Dump(str(path), 0, 0) for path in paths], (), settings)
    if scheduler is not None:
        with connect(scheduler):
            pass
