"""An event's own fields as single values, for the formats that cannot nest."""

from collections.abc import Callable
from datetime import datetime

from wikiquake.model.events import Event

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
