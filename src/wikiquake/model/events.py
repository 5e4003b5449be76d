"""The event: what every method returns and every output shows."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

import msgspec

from wikiquake.model.claims import Claim, Kind

Level = Literal["breaking", "notable", "tip"]
RANK: dict[Level, int] = {"tip": 0, "notable": 1, "breaking": 2}
Status = Literal["active", "ended", "retracted", "merged"]
Category = Literal["sport", "entertainment", "politics", "biography", "science", "disaster", "other"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
Flag = Literal["contested", "already_running", "new_editors_only"]


class Page(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One page of an event, with the edits and distinct editors that the event counts on it."""

    wiki: str
    title: str
    url: str | None = None
    page_id: int | None = None
    item: str | None = None
    edits: int
    editors: int


class Development(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A fresh burst or a major new page in a running story."""

    at: datetime
    summary: str
    diff_url: str | None = None
    sources: tuple[str, ...] = ()


class Edge(msgspec.Struct, frozen=True, gc=False):
    """Why two pages belong together. `source` and `target` are positions in the event's `pages`."""

    source: int
    target: int
    kind: str
    weight: float


class Event(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A story found in the edits. `pages` has the lead page first; docs/reference.md explains every field."""

    id: str
    method: str
    title: str
    score: float
    confidence: float | None = None
    level: Level = "notable"
    status: Status = "active"
    merged_into: str | None = None
    category: Category | None = None
    flags: tuple[Flag, ...] = ()
    start: datetime
    end: datetime
    detected_at: datetime
    pages: tuple[Page, ...]
    developments: tuple[Development, ...] = ()
    edges: tuple[Edge, ...] = ()
    evidence: tuple[str, ...] = ()
    headline: str | None = None
    kind: Kind | None = None
    tipped_at: datetime | None = None
    breaking_at: datetime | None = None
    claims: tuple[Claim, ...] = ()
    # ISO 3166 alpha-2 codes, the likeliest first.
    countries: tuple[str, ...] = ()

    def _repr_html_(self) -> str:
        from wikiquake.outputs.html.notebook import event_html

        return event_html(self)


# Windows' `fromtimestamp` fails before 1970.
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(seconds: int) -> datetime:
    """The UTC time of a count of seconds since 1970."""
    return EPOCH + timedelta(seconds=int(seconds))


def event_id(method: str, wiki: str, title: str, detected_at: int) -> str:
    """A stable id from the method, the founding page and the second of detection."""
    return hashlib.blake2b(f"{method}\n{wiki}\n{title}\n{detected_at}".encode(), digest_size=8).hexdigest()


def levels_from(least: Level) -> list[Level]:
    return [level for level, rank in RANK.items() if rank >= RANK[least]]


def ranked(events: Iterable[Event]) -> list[Event]:
    """Biggest story first, in an order that does not depend on how the events arrived."""
    return sorted(events, key=lambda event: (-event.score, event.detected_at, event.id))
