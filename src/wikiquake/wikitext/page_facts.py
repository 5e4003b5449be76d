"""What a page's text says of the page itself: its description, categories, language links and its lead's links."""

import re
from functools import lru_cache
from typing import NamedTuple

from wikiquake.model.page_facts import language_link
from wikiquake.model.wikis import database_name, host, is_encyclopedia
from wikiquake.titles import TitleRules
from wikiquake.wikitext.escapes import unescape

_CATEGORY_NAMESPACE = 14
# Categories and language links stand at the end.
_LEAD_BYTES, _FOOT_BYTES = 6000, 8000
_MAX_LINKS, _CACHED_TARGETS, _CACHED_PARTS = 40, 20_000, 16
_DESCRIPTION = re.compile(rb"\{\{\s*+[Ss]hort[ _]description\s*+\|\s*+(?:1=)?([^|{}\[\]\n]{1,300}+)[|}]")
_TARGET = re.compile(rb"\[\[([^\[\]|{}\n]{1,255}+)[|\]]")
_PREFIXED = re.compile(rb"\[\[([^\[\]|{}\n:]{2,40}+:[^\[\]|{}\n#]{1,255}+)[|\]]")
_HIDDEN = re.compile(rb"&lt;(?:!--.*?(?:--&gt;|\Z)|nowiki&gt;.*?(?:&lt;/nowiki&gt;|\Z))", re.DOTALL)
_LANGUAGE = re.compile(r"simple|[a-z]{2,3}(?:-[a-z]+)*")
# These look like languages.
_OTHER_SITES = ("doi", "mw", "rfc", "voy", "wmf", "ftp")


class TextFacts(NamedTuple):
    description: str | None
    categories: list[str]
    links: list[str]
    languages: list[str]


class FactReader:
    """Reads one wiki's text as it stands in a dump, XML-escaped."""

    def __init__(self, wiki: str, rules: TitleRules) -> None:
        self._wiki, self._rules = wiki, rules
        self._article = lru_cache(_CACHED_TARGETS)(self._read_article)
        self._prefixed = lru_cache(_CACHED_TARGETS)(self._read_prefixed)
        # Most edits leave both ends of the page alone.
        self._lead = lru_cache(_CACHED_PARTS)(self._read_lead)
        self._foot = lru_cache(_CACHED_PARTS)(self._read_foot)

    def read(self, text: bytes) -> TextFacts:
        description, links = self._lead(text[:_LEAD_BYTES].partition(b"\n==")[0])
        categories, languages = self._foot(text[-_FOOT_BYTES:])
        return TextFacts(description, categories, links, languages)

    def _read_lead(self, lead: bytes) -> tuple[str | None, list[str]]:
        lead = _HIDDEN.sub(b"", lead)
        described = _DESCRIPTION.search(lead)
        description = _plain(described[1]).strip() if described else ""
        links = _distinct(list(map(self._article, _TARGET.findall(lead)[:_MAX_LINKS])))
        return None if description.lower() in ("", "none") else description, links

    def _read_foot(self, foot: bytes) -> tuple[list[str], list[str]]:
        found = list(map(self._prefixed, _PREFIXED.findall(_HIDDEN.sub(b"", foot))))
        return _distinct([category for category, _ in found]), _distinct([language for _, language in found])

    def _read_article(self, target: bytes) -> str | None:
        return self._rules.article(_plain(target))

    def _read_prefixed(self, target: bytes) -> tuple[str | None, str | None]:
        """As a category, and as a language link."""
        prefix, _, name = _plain(target).partition(":")
        namespace, code = self._rules.namespace_number(prefix), prefix.strip().lower()
        if namespace == _CATEGORY_NAMESPACE:
            return self._rules.article(name), None
        is_language = _LANGUAGE.fullmatch(code) and code not in _OTHER_SITES and self._rules.leaves_articles(code)
        if namespace is not None or not is_language or not (host(self._wiki) and is_encyclopedia(self._wiki)):
            return None, None
        title = self._rules.article(name)
        return None, title and language_link(database_name(code), title)


def _plain(escaped: bytes) -> str:
    return unescape(escaped).decode(errors="replace")


def _distinct(names: list[str | None]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name]
