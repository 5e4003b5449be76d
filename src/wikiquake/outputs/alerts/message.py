"""What an alert says to people, wherever it is shown. Its text is short and printable, but still untrusted."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from wikiquake._support.phrases import counted
from wikiquake.model import wikis
from wikiquake.model.alerts import NEWS_KINDS, Alert, AlertKind, Briefing, Quote
from wikiquake.model.changes import Change, changes, is_new, subject
from wikiquake.model.claims import Claim
from wikiquake.model.events import Event
from wikiquake.model.simulated import is_simulated
from wikiquake.outputs.untrusted import link_target, plain
from wikiquake.outputs.wording import SOURCES_SHOWN, change_words, facts, heading, headline_claim, minute, news

PAGES_SHOWN, REASONS_SHOWN = 5, 3
_MAX_PHRASE_CHARACTERS, _MAX_QUOTE_CHARACTERS = 200, 600
# Room for the longest title with every byte escaped.
_MAX_URL_CHARACTERS = 900
_KINDS: dict[AlertKind, str] = {
    "story": "NEW",
    "confirmation": "CONFIRMED",
    "breaking": "BREAKING",
    "update": "UPDATE",
    "correction": "CORRECTION",
    "retraction": "RETRACTED",
    "reinstatement": "REINSTATED",
    "briefing": "CATCH-UP",
    "digest": "DIGEST",
}
_TIP_KINDS: dict[AlertKind, str] = {"story": "TIP", "retraction": "WITHDRAWN"}
_NOTES: dict[AlertKind, str] = {
    "confirmation": "Other editors have borne out this tip. Nobody has checked it.",
    "correction": "A claim in an earlier alert no longer stands. Do not rely on it. The story goes on.",
    "retraction": "The edits behind this story no longer stand. Do not rely on the earlier alerts.",
    "reinstatement": "This story was retracted, but edits about it stand again.",
}


class Phrase(NamedTuple):
    text: str
    url: str | None = None


class Message(NamedTuple):
    kind: str
    headline: Phrase
    rows: dict[str, list[Phrase]]
    """By label, most important first. None is empty."""
    facts: list[str]


def compose(alert: Alert) -> Message:
    message = _briefing(alert, alert.briefing) if alert.briefing else _single(alert)
    # In the label, which no notification cuts off.
    return message._replace(kind=f"SIMULATED {message.kind}") if is_simulated(alert.at.date()) else message


def _single(alert: Alert) -> Message:
    event, development = alert.event, alert.development
    # Words that follow RETRACTED or CORRECTION would be taken for those that fell.
    title = event.title if alert.kind in ("retraction", "correction") else heading(event)
    said = None if alert.kind == "retraction" else headline_claim(event) or alert.quote
    update = (
        development if development and not (said and said.sentence and said.sentence in development.summary) else None
    )
    rows = {
        "Note": [Phrase(note)] if (note := _note(alert)) else [],
        "Wrong": [_phrase(f"quoted at {_local(item.at, alert.zone)}", item.diff_url) for item in alert.withdrawn],
        "Stands": [_sentence(text)] if alert.kind == "correction" and (text := news(event)) else [],
        "Cites": _citations(said.sources) if said else [],
        "From": _attribution(said, event) if said else [],
        "Update": [_sentence(update.summary, update.diff_url), *_citations(update.sources)] if update else [],
        "Pages": _pages(event),
        "Why": [_phrase(reason) for reason in event.evidence[:REASONS_SHOWN]],
    }
    if said and said.sentence and said is alert.quote and alert.kind != "correction":
        title = f"{event.title}: “{said.sentence}”"
    return Message(
        kind=_label(alert),
        headline=_sentence(title, event.pages[0].url),
        rows={label: phrases for label, phrases in rows.items() if phrases},
        facts=[event.level, *facts(event, score=False), _local(alert.at, alert.zone)],
    )


def _local(time: datetime, zone: str) -> str:
    return f"{minute(time.astimezone(ZoneInfo(zone)))} {zone}"


def _label(alert: Alert) -> str:
    if alert.event.level == "tip" and alert.kind in _TIP_KINDS:
        return _TIP_KINDS[alert.kind]
    return _KINDS[alert.kind]


def _note(alert: Alert) -> str | None:
    if alert.kind == "confirmation" and alert.event.merged_into:
        return "This tip has joined a story that you were told of."
    if alert.kind in NEWS_KINDS and "new_editors_only" in alert.event.flags:
        return "Only new or logged-out editors have written this."
    return _NOTES.get(alert.kind)


def _briefing(alert: Alert, briefing: Briefing) -> Message:
    zone = ZoneInfo(briefing.zone)
    rows = {str(rank): _briefed(event, briefing.since, zone) for rank, event in enumerate(briefing.events, 1)}
    if others := len(briefing.ids) - len(rows):
        rows["More"] = [Phrase(f"{others:,} more, which wikiquake events lists")]
    count = len(briefing.ids)
    since, until = (minute(time.astimezone(zone)) for time in (briefing.since, alert.at))
    stories = "story" if count == 1 else "stories"
    return Message(
        kind=_KINDS[alert.kind],
        headline=Phrase(
            f"{count:,} {stories} since {since}" if alert.kind == "digest" else f"{count:,} earlier {stories}"
        ),
        rows=rows,
        facts=["unverified", f"{since} to {until} {briefing.zone}"],
    )


def _briefed(event: Event, since: datetime, zone: ZoneInfo) -> list[Phrase]:
    """A new story by its headline, and a continuing one by its latest change."""
    said: Claim | Change | None
    if not is_new(event, since) and (changed := changes(event, since)):
        said = max(changed, key=lambda change: (bool(change.text), change.at))
        text, state, at = f"{event.title}: {change_words(said)}", "update", said.at
    else:
        text, said, at = heading(event), headline_claim(event), event.detected_at
        state = "new" if is_new(event, since) else "continuing"
    evidence = [*_citations(said.sources)[:1], _phrase("diff", said.diff_url)] if said else []
    labels = filter(None, (state, subject(event), event.level, minute(at.astimezone(zone))))
    return [_phrase(text, event.pages[0].url), *(link for link in evidence if link.url), Phrase(", ".join(labels))]


def is_urgent(alert: Alert) -> bool:
    return alert.event.level == "breaking" and alert.kind not in ("retraction", "correction", "briefing", "digest")


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"


def _sentence(text: str, url: str | None = None) -> Phrase:
    return _phrase(text, url, _MAX_QUOTE_CHARACTERS)


def _phrase(text: str, url: str | None = None, characters: int = _MAX_PHRASE_CHARACTERS) -> Phrase:
    target = link_target(url)
    text = shortened(plain(text).strip(), characters) or "…"
    return Phrase(text, target if target and len(target) <= _MAX_URL_CHARACTERS else None)


def _attribution(quote: Quote | Claim, event: Event) -> list[Phrase]:
    url = next((page.url for page in event.pages if (page.wiki, page.title) == (quote.wiki, quote.title)), None)
    # Someone's own wiki may have a name like a Wikipedia's.
    is_wikipedia = any(page.url and urlsplit(page.url).hostname == wikis.host(page.wiki) for page in event.pages)
    site = f"Wikipedia ({wikis.language(quote.wiki) or quote.wiki})" if is_wikipedia else quote.wiki
    url = url or (wikis.page_url(quote.wiki, quote.title) if is_wikipedia else None)
    phrases = [_phrase(f"{site}, unverified"), _phrase(quote.title, url)]
    diff = _phrase("diff", quote.diff_url)
    return [*phrases, diff] if diff.url else phrases


def _citations(sources: Iterable[str]) -> list[Phrase]:
    """Each is named by the host that it really leads to."""
    targets = filter(None, map(link_target, dict.fromkeys(sources)))
    links = [_phrase(host, target) for target in targets if (host := urlsplit(target).hostname)]
    return [link for link in links if link.url][:SOURCES_SHOWN]


def _pages(event: Event) -> list[Phrase]:
    home = event.pages[0].wiki
    phrases = [
        _phrase(page.title if page.wiki == home else f"{page.wiki}: {page.title}", page.url)
        for page in event.pages[:PAGES_SHOWN]
    ]
    hidden = len(event.pages) - len(phrases)
    return [*phrases, Phrase(f"and {counted(hidden, 'more page')}")] if hidden else phrases
