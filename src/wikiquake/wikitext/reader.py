"""Follow a page from one revision to the next, reading only what changed."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from wikiquake.titles import TitleRules
from wikiquake.wikitext.escapes import NUMERIC_REFERENCE, unescape, without_numeric_references
from wikiquake.wikitext.hidden import HiddenText, Span, without
from wikiquake.wikitext.hunks import Hunk, cut_out, find_hunks
from wikiquake.wikitext.words import WordFinder

# A target, a label with no link inside, and the letters that join the label, as in [[dam]]s.
_LINK = re.compile(rb"\[\[[^\[\]|{}\n]++(?:\|[^\[\]\n]*+(?:(?:\[(?!\[)|\](?!\]))[^\[\]\n]*+)*)?\]\][a-z]*")
# Every language has its own word, so any one word passes, or two outside ASCII. "# [[A]]" is a numbered list.
_REDIRECT = re.compile(
    rb"\s*+(?:#|\xef\xbc\x83)(?:[A-Za-z_\x80-\xff]++|(?=[A-Za-z]*+[\x80-\xff])[A-Za-z\x80-\xff]++ [A-Za-z\x80-\xff]++)"
    rb"\s*+:?\s*+(%b)" % _LINK.pattern
)
_CACHED_LINKS = 50_000
_MAX_CACHED_LINK_BYTES = 300
# Nearly every revert goes back fewer revisions than this.
_REMEMBERED_VERSIONS = 8


@dataclass(frozen=True, slots=True)
class Version:
    """One revision's text. `links` says how often it links to each article."""

    text: bytes
    hidden: Sequence[Span]
    links: Mapping[str, int]


class Change(NamedTuple):
    """What an edit added. Each list is sorted and has no repeats."""

    links: list[str]
    links_touched: list[str]
    words: list[str] | None


class _Difference(NamedTuple):
    """The visible text that left and came, and by how much the count of each link, as written, moved."""

    removed: bytes
    added: bytes
    links: dict[bytes, int]


_NO_PAGE = Version(b"", (), {})


class TextReader:
    """Reads the UTF-8 wikitext of one wiki; with `xml_escaped`, as it stands in a dump. Not for several threads."""

    def __init__(self, rules: TitleRules, *, words: bool = False, xml_escaped: bool = False) -> None:
        self._rules = rules
        self._words = WordFinder(rules, self._plain) if words else None
        self._xml_escaped = xml_escaped
        self._hidden = HiddenText(xml_escaped=xml_escaped)
        self._cached_article = lru_cache(_CACHED_LINKS)(self._read_article)
        self._recent: deque[Version] = deque(maxlen=_REMEMBERED_VERSIONS)
        self._last_read = _NO_PAGE, _NO_PAGE, _Difference(b"", b"", {})

    def read(self, text: bytes, previous: Version | None = None, hunks: list[Hunk] | None = None) -> Version:
        """The version with this text. A similar `previous` version saves time and does not affect the result.

        A caller that has found the `hunks` between the two can pass them on.
        """
        for version in self._recent:
            if version.text == text:
                return version
        old = previous or _NO_PAGE
        hunks = find_hunks(old.text, text) if hunks is None else hunks
        removed, added = cut_out(old.text, text, hunks)
        if self._xml_escaped and NUMERIC_REFERENCE.search(added):
            text = without_numeric_references(text)
            hunks = find_hunks(old.text, text)
            removed, added = cut_out(old.text, text, hunks)
        hidden = self._hidden.carry_over(old.hidden, hunks, added)
        if hidden is None:
            hidden = self._hidden.find(text)
            removed, added = _visible_parts(old, text, hidden)
        difference = _difference(removed, added)
        version = Version(text, hidden, self._recount(old.links, difference.links))
        self._recent.appendleft(version)
        self._last_read = old, version, difference
        return version

    def change(self, old: Version | None, new: Version) -> Change:
        """What `new` adds to `old`, which is None for a new page."""
        old = old or _NO_PAGE
        last_old, last_new, difference = self._last_read
        if old is not last_old or new is not last_new:
            difference = _difference(*_visible_parts(old, new.text, new.hidden))
        touched = sorted(
            {title for link, gain in difference.links.items() if gain > 0 and (title := self._article(link))}
        )
        words = self._words.added(difference.removed, difference.added) if self._words else None
        return Change([title for title in touched if title not in old.links], touched, words)

    def redirect_target(self, text: bytes) -> str | None:
        """The article that this text redirects to, if it does."""
        found = _REDIRECT.match(text)
        return self._article(without_numeric_references(found[1]) if self._xml_escaped else found[1]) if found else None

    def _recount(self, counts: Mapping[str, int], gains: dict[bytes, int]) -> Mapping[str, int]:
        changed = None
        for link, gain in gains.items():
            if gain and (title := self._article(link)):
                if changed is None:
                    changed = dict(counts)
                if count := changed.get(title, 0) + gain:
                    changed[title] = count
                else:
                    del changed[title]
        return counts if changed is None else changed

    def _article(self, link: bytes) -> str | None:
        return self._cached_article(link) if len(link) <= _MAX_CACHED_LINK_BYTES else self._read_article(link)

    def _read_article(self, link: bytes) -> str | None:
        target = self._plain(link[2:].partition(b"]")[0].partition(b"|")[0])
        return self._rules.article(target.decode(errors="replace"))

    def _plain(self, text: bytes) -> bytes:
        return unescape(text) if self._xml_escaped else text


def _visible_parts(old: Version, text: bytes, hidden: Sequence[Span]) -> tuple[bytes, bytes]:
    before, after = without(old.text, old.hidden), without(text, hidden)
    return cut_out(before, after, find_hunks(before, after))


def _difference(removed: bytes, added: bytes) -> _Difference:
    gains: dict[bytes, int] = {}
    old_links, new_links = _LINK.findall(removed), _LINK.findall(added)
    if old_links != new_links:
        for link in new_links:
            gains[link] = gains.get(link, 0) + 1
        for link in old_links:
            gains[link] = gains.get(link, 0) - 1
    return _Difference(removed, added, gains)
