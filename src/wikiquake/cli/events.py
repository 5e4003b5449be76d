"""`wikiquake events`."""

from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from typer import Argument, Option

from wikiquake.cli.options import CategoryOption, CountryOption, FormatOption, KindOption, LevelOption, OutputOption
from wikiquake.cli.reporting import say
from wikiquake.errors import InputError


def events(
    store: Annotated[Path, Argument(metavar="STORE", help="The file that `watch` keeps.")],
    since: Annotated[str | None, Option(metavar="8h|T", help="Tell what is new in this long, or since then.")] = None,
    top: Annotated[
        int | None, Option(metavar="N", min=1, max=10**9, help="Only the biggest; with --since, the most urgent.")
    ] = None,
    level: LevelOption = "notable",
    category: CategoryOption = None,
    kind: KindOption = None,
    country: CountryOption = None,
    tz: Annotated[str, Option(metavar="ZONE", help="Show times in this zone, such as Europe/Paris.")] = "UTC",
    include_merged: Annotated[bool, Option("--all", help="Also show events that merged into others.")] = False,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Brief on what a watch has found, also while it runs. Its status goes to stderr."""
    from wikiquake.live.briefing import briefing, whats_new
    from wikiquake.live.health import read_status
    from wikiquake.live.store import reading
    from wikiquake.model.filters.topics import Topics
    from wikiquake.outputs import check_output, write_events
    from wikiquake.outputs.briefing import write_briefing

    zone, chosen = _zone(tz), check_output(output, format, [store])
    topics = Topics.named(category or (), kind or (), country or ())
    is_for_people = chosen in ("table", "markdown")
    with reading(store) as opened:
        limit = None if since and is_for_people else top
        found = briefing(opened, _since(since) if since else None, limit, topics, include_merged, level)
        status = read_status(opened)
    if is_for_people and (start := found.manifest.start):
        news = replace(found, events=whats_new(found, start, top)).in_zone(zone)
        write_briefing(news, start.astimezone(zone), len(whats_new(found, start)), output, chosen)
    else:
        write_events(found.in_zone(zone) if is_for_people else found, output, chosen)
    for line in status.lines():
        say(line)


def _since(text: str) -> datetime | timedelta:
    from wikiquake.model.period import parse_duration
    from wikiquake.model.times import parse_time

    try:
        return parse_duration(text)
    except InputError:
        try:
            return parse_time(text)
        except InputError:
            raise InputError(
                f"--since {text!r} is neither a duration such as 8h nor a time such as 2031-03-04T06:00Z."
            ) from None


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"--tz {name!r} is no time zone. Name one like Europe/Paris or America/New_York.") from None
