"""How far events and the portal's stories share their pages, as in section 6.5 of the WikipEvent paper."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time
from typing import Literal, get_args

import msgspec

from wikiquake.errors import InputError
from wikiquake.evaluation.portal.items import Item, articles
from wikiquake.model.detection import Detection
from wikiquake.model.events import Event

Colour = Literal["green", "yellow", "red"]
COLOURS: tuple[Colour, ...] = get_args(Colour)
MAX_DAYS = 36_525


class Match(msgspec.Struct, frozen=True):
    """An event or a story, with those of its pages that the other side has and those that it lacks."""

    title: str
    colour: Colour
    shared: list[str]
    missing: list[str]


class Side(msgspec.Struct, frozen=True, kw_only=True):
    green: int
    yellow: int
    red: int
    not_compared: int
    matches: list[Match]


class Overlap(msgspec.Struct, frozen=True, kw_only=True):
    """`days` are those of the run that the portal's pages cover, and `missing_days` the rest."""

    days: list[date]
    missing_days: list[date]
    events: Side
    stories: Side


def days_of(run: Detection) -> set[date]:
    """The days whose edits the run saw; without a record of them, from its first event to its last."""
    manifest = run.manifest
    days = {day for counts in manifest.edits.values() for day in counts}
    if not days and run:
        start, end = min(_span(event)[0] for event in run), max(_span(event)[1] for event in run)
        if (end - start).days > MAX_DAYS:
            raise InputError(f"The events run from {start} to {end}, which is over 100 years. Correct their times.")
        days = _between(start, end)
    first = manifest.start.astimezone(UTC).date() if manifest.start else date.min
    before = manifest.end or datetime.max.replace(tzinfo=UTC)
    return {day for day in days if first <= day and datetime.combine(day, time(), UTC) < before}


def widened(days: Iterable[date], tolerance: int) -> set[date]:
    return {near for day in days for near in _between(day, day, tolerance)}


def overlap(
    run: Detection, items: Sequence[Item], wiki: str, tolerance: int, only: Iterable[Event] | None = None
) -> Overlap:
    """A page is shared if the portal links it within `tolerance` days of an event that has it.

    With `only`, just those events are compared, over all the days of the run.
    """
    period, covered = days_of(run), {item.day for item in items}
    linked: dict[str, set[date]] = defaultdict(set)
    for item in items:
        for page in item.topics + item.pages:
            linked[page].add(item.day)

    in_order = sorted(covered)
    told: dict[str, set[date]] = defaultdict(set)
    events: list[tuple[str, dict[str, bool]]] = []
    for event in (event for event in run if event.status != "merged") if only is None else only:
        near = _covered_near(in_order, event, tolerance)
        pages = articles(page.title for page in event.pages if page.wiki == wiki)
        for page in pages:
            told[page] |= near & linked[page]
        comparable = bool(_covered_near(in_order, event, 0))
        events.append((event.title, {page: not near.isdisjoint(linked[page]) for page in pages if comparable}))

    stories: dict[str | Item, tuple[str, dict[str, bool]]] = {}
    for item in (item for item in items if item.day in period):
        _, found = stories.setdefault(item.story.casefold() if item.story else item, (item.story or item.text, {}))
        for page in item.topics + item.pages:
            found[page] = found.get(page, False) or item.day in told[page]
    days, missing = sorted(period & covered), sorted(period - covered)
    return Overlap(days=days, missing_days=missing, events=_side(events), stories=_side(list(stories.values())))


def _side(entries: list[tuple[str, dict[str, bool]]]) -> Side:
    matches = []
    for title, found in entries:
        shared, missing = [page for page in found if found[page]], [page for page in found if not found[page]]
        if found:
            matches.append(Match(title, "red" if not shared else "yellow" if missing else "green", shared, missing))
    green, yellow, red = (sum(match.colour == colour for match in matches) for colour in COLOURS)
    return Side(green=green, yellow=yellow, red=red, not_compared=len(entries) - len(matches), matches=matches)


def _covered_near(in_order: Sequence[date], event: Event, margin: int) -> set[date]:
    first, last = (day.toordinal() for day in _span(event))
    low = bisect_left(in_order, first - margin, key=date.toordinal)
    return set(in_order[low : bisect_right(in_order, last + margin, key=date.toordinal)])


def _span(event: Event) -> tuple[date, date]:
    return event.start.astimezone(UTC).date(), event.end.astimezone(UTC).date()


def _between(first: date, last: date, margin: int = 0) -> set[date]:
    start, end = max(first.toordinal() - margin, 1), min(last.toordinal() + margin, date.max.toordinal())
    return set(map(date.fromordinal, range(start, end + 1)))
