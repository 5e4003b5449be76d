"""What is new since a time: which stories began, what changed in the others, and the order to tell them in."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple

from wikiquake.model.claims import SUDDEN_KINDS, Kind
from wikiquake.model.events import RANK, Event

# Sudden before scheduled, and rare before daily. A story of no known kind is likelier to be news than a fixture is.
_KIND_ORDER: tuple[Kind | None, ...] = (
    *("attack", "disaster", "conflict", "office", "legal", "death"),
    *("election", "business", "science", None, "culture", "sport"),
)


class Change(NamedTuple):
    at: datetime
    what: Literal["retraction", "breaking", "claim", "development"]
    # An editor's sentence or a development's summary. It is untrusted text.
    text: str = ""
    diff_url: str | None = None
    sources: tuple[str, ...] = ()


def is_new(event: Event, since: datetime) -> bool:
    return event.detected_at >= since


def changes(event: Event, since: datetime) -> list[Change]:
    """In order of time. More edits alone are no change."""
    if event.status == "retracted":
        return [Change(event.end, "retraction")] if event.end >= since else []
    found = [
        Change(item.at, "development", item.summary, item.diff_url, item.sources)
        for item in event.developments
        if item.at >= since
    ]
    for claim in event.claims:
        if claim.at >= since and claim.sentence and not any(claim.sentence in change.text for change in found):
            found.append(
                Change(claim.at, "claim", f"“{claim.sentence}” ({claim.title})", claim.diff_url, claim.sources)
            )
    if event.breaking_at and event.breaking_at >= since:
        found.append(Change(event.breaking_at, "breaking"))
    return sorted(found, key=lambda change: change.at)


def has_news(event: Event, since: datetime) -> bool:
    if event.status == "merged":
        return False
    return event.status != "retracted" if is_new(event, since) else bool(changes(event, since))


def subject(event: Event) -> Kind | None:
    """The event's kind, or else the one that its category implies."""
    implied: dict[str | None, Kind] = {"disaster": "disaster", "sport": "sport", "entertainment": "culture"}
    return event.kind or implied.get(event.category)


def briefing_order(events: Iterable[Event], since: datetime, top: int | None = None) -> list[Event]:
    """New stories, then changed ones, then the rest; each by kind, then by level and size.

    Under `top`, a sudden story that has changed keeps its place from a new one that was scheduled.
    """

    def place(event: Event) -> tuple[bool, bool, int, int, float, datetime, str]:
        part = not has_news(event, since), not is_new(event, since)
        return *part, _KIND_ORDER.index(subject(event)), -RANK[event.level], -event.score, event.detected_at, event.id

    def urgency(event: Event) -> tuple[bool, bool]:
        return not has_news(event, since), subject(event) not in SUDDEN_KINDS

    return sorted(sorted(sorted(events, key=place), key=urgency)[:top], key=place)
