"""What happened, in one line: quoted from a claim or composed from the evidence, and never freely worded."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from wikiquake.model.claims import SUDDEN_KINDS, Claim, Kind
from wikiquake.model.events import Event

_REPORTED: dict[Kind | None, str] = {
    "death": "reported dead",
    "office": "change of office reported",
    "legal": "legal action reported",
}


def best_claim(claims: Iterable[Claim], lead: str) -> Claim | None:
    """The one that tells most. Among equals the earliest, which is the news and not its aftermath."""

    def merit(claim: Claim) -> tuple[bool, ...]:
        is_lead = claim.title == lead
        return (
            claim.basis != "section",
            is_lead and claim.kind == "death",
            is_lead and claim.basis == "new_page",
            claim.sentence is not None,
            claim.kind in SUDDEN_KINDS,
            is_lead,
            bool(claim.sources),
        )

    return max(claims, key=merit, default=None)


def headline_of(claims: Iterable[Claim], lead: str) -> str | None:
    claim = best_claim(claims, lead)
    if claim is None or claim.basis == "section":
        return None
    if claim.sentence:
        return claim.sentence
    if claim.basis in ("title", "new_page"):
        return claim.title
    return f"{claim.title}: {_REPORTED[claim.kind]}" if claim.kind in _REPORTED else None


def without_claims(event: Event, unwanted: Callable[[Claim], bool]) -> Event:
    """The event as if those claims had never been made. A tip with none left is retracted."""
    gone = [claim for claim in event.claims if unwanted(claim)]
    if not gone:
        return event
    kept = tuple(claim for claim in event.claims if claim not in gone)
    sentences = [claim.sentence for claim in gone if claim.sentence]
    return replace(
        event,
        claims=kept,
        headline=headline_of(kept, event.title),
        developments=tuple(item for item in event.developments if not any(said in item.summary for said in sentences)),
        status="retracted" if event.level == "tip" and not kept and not event.merged_into else event.status,
    )
