"""The phrases that the formats for people share."""

from datetime import datetime

from wikiquake._support.phrases import counted
from wikiquake.model.detection import Detection
from wikiquake.model.events import Event, Page

SIMULATED = "Simulated wiki: these pages and stories are invented."
_WIKIS_NAMED = 3


def overview(detection: Detection) -> list[str]:
    """What was found, and in what."""
    manifest = detection.manifest
    found = counted(len(detection), "event") if detection else "No events found"
    if breaking := sum(event.level == "breaking" for event in detection):
        found += f", {breaking:,} breaking"
    phrases = [found, f"{manifest.method} method"]
    if days := sorted({day for by_day in manifest.edits.values() for day in by_day}):
        edits = sum(sum(by_day.values()) for by_day in manifest.edits.values())
        wikis = ", ".join(manifest.edits) if len(manifest.edits) <= _WIKIS_NAMED else f"{len(manifest.edits)} wikis"
        phrases.append(f"{counted(edits, 'edit')} on {wikis}")
        phrases.append(f"{days[0]} to {days[-1]}" if len(days) > 1 else str(days[0]))
    return [*phrases, f"times in {detection[0].start.tzinfo}"] if detection else phrases


def facts(event: Event) -> list[str]:
    """The event's category, flags and figures, and its status where that changes how to read it."""
    phrases = [
        "retracted" if event.status == "retracted" else None,
        f"merged into {event.merged_into}" if event.status == "merged" else None,
        event.category,
        *(flag.replace("_", " ") for flag in event.flags),
        # A model is never certain, so rounding must not say that it is.
        None if event.confidence is None else f"confidence {min(event.confidence, 0.99):.0%}",
        f"score {event.score:,.1f}",
    ]
    return [phrase for phrase in phrases if phrase]


def period(event: Event) -> list[str]:
    return [f"{minute(event.start)} to {when(event.end, event)}", f"detected {when(event.detected_at, event)}"]


def when(time: datetime, event: Event) -> str:
    """A time in an event's life, without the date if it all happened on that day."""
    return minute(time)[-5:] if event.start.date() == event.end.date() == time.date() else minute(time)


def minute(time: datetime) -> str:
    return time.isoformat(" ")[:16]


def wiki_tag(page: Page, detection: Detection) -> str:
    """Names a page's wiki where the run covers several."""
    return f"{page.wiki}: " if len(detection.manifest.edits) > 1 else ""
