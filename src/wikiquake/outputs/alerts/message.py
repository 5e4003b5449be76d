"""What an alert says to people, wherever it is shown. Its text is short and printable, but still untrusted."""

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from wikiquake._support.phrases import counted
from wikiquake.model import wikis
from wikiquake.model.alerts import Alert, AlertKind, Briefing, Quote
from wikiquake.model.events import Event
from wikiquake.outputs.untrusted import link_target, plain
from wikiquake.outputs.wording import facts, minute

PAGES_SHOWN, SOURCES_SHOWN, REASONS_SHOWN = 5, 3, 3
_MAX_PHRASE_CHARACTERS, _MAX_QUOTE_CHARACTERS = 200, 600
# Room for the longest title with every byte escaped.
_MAX_URL_CHARACTERS = 900
_KINDS: dict[AlertKind, str] = {
    "story": "NEW",
    "update": "UPDATE",
    "retraction": "RETRACTED",
    "reinstatement": "REINSTATED",
    "briefing": "CATCH-UP",
}
_NOTES: dict[AlertKind, str] = {
    "retraction": "The edits behind this story no longer stand. Do not rely on the earlier alerts.",
    "reinstatement": "This story was retracted, but edits about it stand again.",
}


class Phrase(NamedTuple):
    text: str
    url: str | None = None


class Message(NamedTuple):
    kind: str
    headline: Phrase
    facts: list[str]
    quote: str | None
    rows: dict[str, list[Phrase]]
    """By label, most important first. None is empty."""


def compose(alert: Alert) -> Message:
    if alert.briefing:
        return _catch_up(alert, alert.briefing)
    event, quote, development = alert.event, alert.quote, alert.development
    sources = (*(quote.sources if quote else ()), *(development.sources if development else ()))
    rows = {
        "From": _attribution(quote, event) if quote else [],
        "Note": [Phrase(_NOTES[alert.kind])] if alert.kind in _NOTES else [],
        "Update": [_phrase(development.summary, development.diff_url)] if development else [],
        "Cites": _citations(sources),
        "Pages": _pages(event),
        "Why": [_phrase(reason) for reason in event.evidence[:REASONS_SHOWN]],
    }
    return Message(
        kind=_KINDS[alert.kind],
        headline=_phrase(event.title, event.pages[0].url),
        facts=[event.level, *facts(event), f"{minute(alert.at)} UTC"],
        quote=f"“{shortened(plain(quote.sentence), _MAX_QUOTE_CHARACTERS)}”" if quote else None,
        rows={label: phrases for label, phrases in rows.items() if phrases},
    )


def _catch_up(alert: Alert, briefing: Briefing) -> Message:
    rows = {
        str(rank): [_phrase(event.title, event.pages[0].url), Phrase(f"{event.level}, {minute(event.detected_at)} UTC")]
        for rank, event in enumerate(briefing.events, 1)
    }
    if others := len(briefing.ids) - len(rows):
        rows["More"] = [Phrase(f"{others:,} more, which wikiquake events lists")]
    count = len(briefing.ids)
    return Message(
        kind=_KINDS[alert.kind],
        headline=Phrase(f"{count:,} earlier {'story' if count == 1 else 'stories'}"),
        facts=[f"{minute(briefing.since)} to {minute(alert.at)} UTC"],
        quote=None,
        rows=rows,
    )


def is_urgent(alert: Alert) -> bool:
    return alert.event.level == "breaking" and alert.kind not in ("retraction", "briefing")


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"


def _phrase(text: str, url: str | None = None) -> Phrase:
    target = link_target(url)
    text = shortened(plain(text).strip(), _MAX_PHRASE_CHARACTERS) or "…"
    return Phrase(text, target if target and len(target) <= _MAX_URL_CHARACTERS else None)


def _attribution(quote: Quote, event: Event) -> list[Phrase]:
    url = next((page.url for page in event.pages if (page.wiki, page.title) == (quote.wiki, quote.title)), None)
    site = f"Wikipedia ({wikis.language(quote.wiki) or quote.wiki})" if wikis.host(quote.wiki) else quote.wiki
    phrases = [_phrase(f"{site}, unverified"), _phrase(quote.title, url or wikis.page_url(quote.wiki, quote.title))]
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
