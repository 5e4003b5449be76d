"""Events as an Atom feed (RFC 4287), in plain text."""

from collections.abc import Sequence
from datetime import datetime

from lxml.builder import ElementMaker
from lxml.etree import tostring

from wikiquake.model.events import Event, moment
from wikiquake.outputs.untrusted import plain
from wikiquake.outputs.wording import SIMULATED, facts, heading, origin

_ATOM = "http://www.w3.org/2005/Atom"
_PAGES_NAMED = 10


def atom_feed(
    events: Sequence[Event], url: str, site: str, now: datetime | None, *, simulated: bool, filters: Sequence[str] = ()
) -> bytes:
    """`site` is the dashboard's address, ending in a slash."""
    tag = ElementMaker(namespace=_ATOM, nsmap={None: _ATOM})
    entries = []
    for event in events:
        lines = [
            *origin(event),
            ", ".join([event.level, *facts(event, score=False)]),
            *(development.summary for development in event.developments[-1:]),
            f"Pages: {'; '.join(page.title for page in event.pages[:_PAGES_NAMED])}",
            *event.evidence,
        ]
        entries.append(
            tag.entry(
                tag.id(f"urn:wikiquake:event:{plain(event.id)}"),
                tag.title(("Retracted: " if event.status == "retracted" else "") + plain(heading(event))),
                tag.link(href=f"{site}story/{plain(event.id)}"),
                tag.published(event.detected_at.isoformat()),
                tag.updated(max(event.end, event.detected_at).isoformat()),
                *(
                    tag.category(term=term)
                    for term in dict.fromkeys((event.category, event.kind, *event.countries))
                    if term
                ),
                tag.summary("\n".join(map(plain, lines))),
            )
        )
    feed = tag.feed(
        tag.id(plain(url)),
        tag.title(plain(f"wikiquake: {', '.join(filters)}") if filters else "wikiquake"),
        tag.subtitle(SIMULATED if simulated else "Events found in Wikipedia's edits"),
        tag.author(tag.name("wikiquake")),
        tag.link(rel="self", href=plain(url)),
        tag.link(href=site),
        tag.updated((now or moment(0)).isoformat()),
        *entries,
    )
    return tostring(feed, xml_declaration=True, encoding="utf-8")
