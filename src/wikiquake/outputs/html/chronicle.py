"""What happened in a story, in order, and the addresses at which a reader can check it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from wikiquake.model.claims import Basis, Claim, Kind
from wikiquake.model.events import Event, Page, moment
from wikiquake.model.story_details import StoryDetails

_LATEST_DEVELOPMENTS = 40
_UNWORDED: dict[Basis, str] = {
    "death": "The page now gives a death.",
    "new_page": "The page was created.",
    "template": "The page was marked as a current event.",
    "date": "The page gained a recent date.",
    "source": "The page cites a fresh source.",
    "list": "The name was added to a list of deaths.",
    "wikidata": "Wikidata gained a date of death.",
    "summary": "An edit summary mentions {news}.",
    "section": "A section’s heading mentions {news}.",
    "title": "A new page’s title mentions {news}.",
}
_NEWS: dict[Kind | None, str] = {
    "death": "a death",
    "disaster": "a disaster",
    "attack": "an attack",
    "conflict": "a conflict",
    "election": "an election",
    "office": "a change of office",
    "legal": "a legal case",
}


@dataclass(frozen=True, kw_only=True)
class Entry:
    at: datetime
    # A sign is a claim without a sentence.
    sort: Literal["claim", "sign", "development", "milestone", "remark"]
    text: str
    page: Page | None = None
    diff_url: str | None = None
    sources: tuple[str, ...] = ()


def chronicle(event: Event) -> list[Entry]:
    """Its claims and developments, and when it was detected and broke; oldest first."""
    pages = {(page.wiki, page.title): page for page in event.pages}
    entries = [
        Entry(
            at=claim.at,
            sort="claim" if claim.sentence else "sign",
            text=_words(claim),
            page=pages.get((claim.wiki, claim.title)) or Page(wiki=claim.wiki, title=claim.title, edits=0, editors=0),
            diff_url=claim.diff_url,
            sources=claim.sources,
        )
        for claim in event.claims
    ]
    quoted = {f"“{claim.sentence}” ({claim.title})" for claim in event.claims}
    developments = sorted((each for each in event.developments if each.summary not in quoted), key=lambda each: each.at)
    entries += [
        Entry(at=each.at, sort="development", text=each.summary, diff_url=each.diff_url, sources=each.sources)
        for each in developments[-_LATEST_DEVELOPMENTS:]
    ]
    if left_out := developments[:-_LATEST_DEVELOPMENTS]:
        text = f"Developments up to here are left out: {len(left_out):,}, which the event’s JSON lists."
        entries.append(Entry(at=left_out[-1].at, sort="milestone", text=text))
    steps = {
        "Listed as a tip" if event.level == "tip" else "Detected": event.detected_at,
        "Breaking": event.breaking_at,
    }
    entries += [Entry(at=at, sort="milestone", text=text) for text, at in steps.items() if at]
    return sorted(entries, key=lambda entry: entry.at)


def remarks_of(story: StoryDetails) -> list[Entry]:
    event = story.event
    return [
        Entry(
            at=moment(remark.at).astimezone(event.start.tzinfo),
            sort="remark",
            text=f"“{remark.text}”",
            page=event.pages[remark.page],
            diff_url=_view(event.pages[remark.page], f"diff={remark.rev_id}") if remark.rev_id else None,
        )
        for remark in story.remarks
    ]


def history_url(page: Page) -> str | None:
    return _view(page, "action=history")


def _view(page: Page, query: str) -> str | None:
    """Any MediaWiki takes these parameters at a page's own address, whatever form that has."""
    return page.url and f"{page.url}{'&' if '?' in page.url else '?'}{query}"


def _words(claim: Claim) -> str:
    if claim.sentence:
        return f"“{claim.sentence}”"
    return _UNWORDED[claim.basis].format(news=_NEWS.get(claim.kind, f"{claim.kind or 'recent'} news"))
