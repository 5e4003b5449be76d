"""An event's own fields as single values, for the formats that cannot nest."""

from collections.abc import Callable
from datetime import datetime

from wikiquake.model.events import Event
from wikiquake.outputs.wording import headline_claim

Value = str | int | float | None
# No title can hold a vertical bar.
LIST_SEPARATOR = " | "


def timestamp(time: datetime) -> str:
    return time.isoformat().replace("+00:00", "Z")


EVENT_FIELDS: dict[str, Callable[[Event], Value]] = {
    "id": lambda event: event.id,
    "method": lambda event: event.method,
    "title": lambda event: event.title,
    "score": lambda event: event.score,
    "confidence": lambda event: event.confidence,
    "level": lambda event: event.level,
    "status": lambda event: event.status,
    "merged_into": lambda event: event.merged_into,
    "category": lambda event: event.category,
    "flags": lambda event: LIST_SEPARATOR.join(event.flags) or None,
    "start": lambda event: timestamp(event.start),
    "end": lambda event: timestamp(event.end),
    "detected_at": lambda event: timestamp(event.detected_at),
}
NEWS_FIELDS: dict[str, Callable[[Event], Value]] = {
    "headline": lambda event: event.headline,
    "kind": lambda event: event.kind,
    "tipped_at": lambda event: timestamp(event.tipped_at) if event.tipped_at else None,
    "breaking_at": lambda event: timestamp(event.breaking_at) if event.breaking_at else None,
    "diff_url": lambda event: claim.diff_url if (claim := headline_claim(event)) else None,
    "sources": lambda event: LIST_SEPARATOR.join(claim.sources) or None if (claim := headline_claim(event)) else None,
    "countries": lambda event: LIST_SEPARATOR.join(event.countries) or None,
}
