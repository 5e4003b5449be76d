"""The phrases that the formats for people share."""

from datetime import datetime

from wikiquake._support.phrases import counted
from wikiquake.model.changes import Change
from wikiquake.model.claims import Claim
from wikiquake.model.detection import Detection
from wikiquake.model.events import Event, Flag, Page
from wikiquake.outputs.untrusted import link_target

SIMULATED = "Simulated wiki: these pages and stories are invented."
SOURCES_SHOWN = 3
_WIKIS_NAMED = 3


def overview(detection: Detection) -> list[str]:
    """What was found, and in what."""
    manifest = detection.manifest
    found = counted(len(detection), "event") if detection else "No events found"
    if breaking := sum(event.level == "breaking" for event in detection):
        found += f", {breaking:,} breaking"
    if tips := sum(event.level == "tip" for event in detection):
        found += f", {counted(tips, 'tip')}"
    phrases = [found, *["earliest first"] * bool(manifest.titles and detection), f"{manifest.method} method"]
    if days := sorted({day for by_day in manifest.edits.values() for day in by_day}):
        edits = sum(sum(by_day.values()) for by_day in manifest.edits.values())
        wikis = ", ".join(manifest.edits) if len(manifest.edits) <= _WIKIS_NAMED else f"{len(manifest.edits)} wikis"
        phrases.append(f"{counted(edits, 'edit')} on {wikis}")
        phrases.append(f"{days[0]} to {days[-1]}" if len(days) > 1 else str(days[0]))
    return [*phrases, f"times in {detection[0].start.tzinfo}"] if detection else phrases


def headline_claim(event: Event) -> Claim | None:
    """The claim that the headline quotes, or that it was composed from."""

    def is_behind(claim: Claim) -> bool:
        if claim.sentence or not event.headline:
            return bool(claim.sentence) and claim.sentence == event.headline
        if claim.basis in ("title", "new_page"):
            return event.headline == claim.title
        return claim.basis != "section" and event.headline.startswith(f"{claim.title}: ")

    claims = filter(is_behind, event.claims)
    return max(claims, key=lambda claim: (claim.kind == event.kind, bool(claim.sources)), default=None)


def news(event: Event) -> str | None:
    """What the headline adds to the title, in quotation marks if the words are an editor's."""
    if event.headline in (None, event.title):
        return None
    if (claim := headline_claim(event)) and claim.sentence:
        return f"“{claim.sentence}”" + ("" if claim.title == event.title else f" ({claim.title})")
    return event.headline.removeprefix(f"{event.title}: ") if event.headline else None


def heading(event: Event) -> str:
    """The title leads, because a sentence from the middle of a page may not say whom it is about."""
    return f"{event.title}: {said}" if (said := news(event)) else event.title


def change_words(change: Change) -> str:
    return change.text or ("now breaking" if change.what == "breaking" else "retracted, as its edits no longer stand")


def flag_words(flag: Flag) -> str:
    return "only new or logged-out editors" if flag == "new_editors_only" else flag.replace("_", " ")


def facts(event: Event, *, score: bool = True) -> list[str]:
    """The event's kind, category, flags and figures, and its status where that changes how to read it."""
    phrases = [
        "retracted" if event.status == "retracted" else None,
        f"merged into {event.merged_into}" if event.status == "merged" else None,
        *dict.fromkeys((event.kind, event.category)),
        *map(flag_words, event.flags),
        # A model is never certain, so rounding must not say that it is.
        None if event.confidence is None else f"confidence {min(event.confidence, 0.99):.0%}",
        f"score {event.score:,.1f}" if score else None,
    ]
    return [phrase for phrase in phrases if phrase]


def origin(event: Event) -> list[str]:
    """The web addresses of the headline's sources, and then of its edit."""
    claim = headline_claim(event)
    return list(filter(None, map(link_target, (*claim.sources[:SOURCES_SHOWN], claim.diff_url)))) if claim else []


def period(event: Event) -> list[str]:
    tipped = None if event.tipped_at == event.detected_at else event.tipped_at
    steps = {"tip": tipped, "detected": event.detected_at, "breaking": event.breaking_at}
    span = f"{minute(event.start)} to {when(event.end, event)}"
    return [span, *(f"{step} {when(time, event)}" for step, time in steps.items() if time)]


def when(time: datetime, event: Event) -> str:
    """A time in an event's life, without the date if it all happened on that day."""
    return minute(time)[-5:] if event.start.date() == event.end.date() == time.date() else minute(time)


def minute(time: datetime) -> str:
    return time.isoformat(" ")[:16]


def wiki_tag(page: Page, detection: Detection) -> str:
    """Names a page's wiki where the run covers several."""
    return f"{page.wiki}: " if len(detection.manifest.edits) > 1 else ""
