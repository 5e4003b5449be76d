"""A page that its wiki has suppressed, and events and words without its title."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import quote

from msgspec.structs import replace

from wikiquake.methods.headlines import headline_of, without_claims
from wikiquake.model.claims import Assertion, Claim
from wikiquake.model.events import Development, Event, Page
from wikiquake.model.wikis import page_url

SUPPRESSED = "(suppressed page)"


@dataclass(frozen=True)
class SuppressedPage:
    wiki: str
    title: str
    # Its earlier titles, each with its id if pages have ids: another page may have the title by now.
    former: Mapping[str, int | None] = field(default_factory=dict)
    # By id, the titles now of pages that once had this title and were moved away. They live on.
    moved: Mapping[int | None, str] = field(default_factory=dict)

    @property
    def titles(self) -> list[str]:
        return [self.title, *self.former]

    @cached_property
    def spellings(self) -> list[list[str]]:
        """The words of each title, also as in an address."""
        texts = {text for title in self.titles for text in (title, quote(title, safe=" /:(),"))}
        return [text.split() for text in sorted(texts, key=len, reverse=True)]

    @cached_property
    def _pattern(self) -> str:
        # Many scripts put no space between words, so only Latin letters and digits continue one.
        names = "|".join("(?:[ _]|%20)+".join(map(re.escape, words)) for words in self.spellings)
        return f"(?<![a-zA-Z0-9])(?i:{names})(?![a-zA-Z0-9])"

    def title_of(self, wiki: str, title: str, page_id: int | None) -> str | None:
        """What any page is to be called from now on. None for the suppressed one."""
        if wiki != self.wiki:
            return title
        if title == self.title:
            return self.moved.get(page_id)
        return None if title in self.former and self.former[title] in (None, page_id) else title

    def masked(self, text: str, spared: Iterable[str] = ()) -> str:
        """The `spared` titles are other pages', and may have this one's in them."""
        if not re.search(self._pattern, text):
            return text
        others = sorted((title for title in spared if re.search(self._pattern, title)), key=len, reverse=True)
        pattern = f"({'|'.join(map(re.escape, [SUPPRESSED, *others]))})|{self._pattern}"
        return re.sub(pattern, lambda found: found[1] or SUPPRESSED, text)

    def is_named_in(self, claim: Assertion | Claim, own_title: str) -> bool:
        text = " | ".join((claim.sentence or "", *claim.sources))
        return self.masked(text, [own_title]) != text

    def out_of_development(self, development: Development, spared: Iterable[str]) -> Development:
        summary = self.masked(development.summary, spared)
        return development if summary == development.summary else Development(at=development.at, summary=summary)

    def out_of(self, event: Event) -> Event:
        """The event with its other pages. With none, it is retracted, and a stand-in leads it."""
        titles = [self.title_of(page.wiki, page.title, page.page_id) for page in event.pages]
        if not any(titles):
            return replace(
                event,
                title=SUPPRESSED,
                status="merged" if event.merged_into else "retracted",
                category=None,
                pages=(Page(wiki=self.wiki, title=SUPPRESSED, edits=0, editors=0),),
                developments=(),
                edges=(),
                evidence=(),
                headline=None,
                kind=None,
                claims=(),
            )
        spared = [title for title in titles if title]
        event = without_claims(retitled(event, titles), lambda claim: self.is_named_in(claim, claim.title))
        headline = event.headline
        return replace(
            event,
            headline=headline if headline and self.masked(headline, spared) == headline else None,
            developments=tuple(self.out_of_development(development, spared) for development in event.developments),
            evidence=tuple(self.masked(line, spared) for line in event.evidence),
        )


def retitled(event: Event, titles: Sequence[str | None]) -> Event:
    """Give each page its title, and leave out those with none. One must be left."""
    if all(title == page.title for title, page in zip(titles, event.pages, strict=True)):
        return event
    position = {old: new for new, old in enumerate(old for old, title in enumerate(titles) if title)}
    pages = tuple(
        page if title == page.title else replace(page, title=title, url=page_url(page.wiki, title))
        for page, title in zip(event.pages, titles, strict=True)
        if title
    )
    edges = tuple(
        replace(edge, source=position[edge.source], target=position[edge.target])
        for edge in event.edges
        if edge.source in position and edge.target in position
    )
    renamed = {(page.wiki, page.title): title for page, title in zip(event.pages, titles, strict=True)}
    event = without_claims(event, lambda claim: renamed.get((claim.wiki, claim.title), claim.title) is None)
    claims = tuple(
        replace(claim, title=renamed.get((claim.wiki, claim.title)) or claim.title) for claim in event.claims
    )
    headline = headline_of(claims, pages[0].title) or (event.headline if titles[0] == event.title else None)
    return replace(event, title=pages[0].title, pages=pages, edges=edges, claims=claims, headline=headline)
