"""Dates that may tell of something, as against those of upkeep: in text, in infoboxes and in citations."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from wikiquake.wikitext.cues import has_language, phrase_regex, regex
from wikiquake.wikitext.dates import Calendar, Mention

_SIGNATURE = re.compile(r"[^()\n]{0,16}(?:\([^()]{1,3}\) [\d:]{5} )?\((?:UTC|[A-Z]{1,3}T)\)")
_CLOCK = re.compile(r"\d[:.h]\d\d")
_LOOK_BEHIND, LOOK_AHEAD = 40, 150
_LINE_FIELD = re.compile(r"^[ \t]*+\|[ \t]*+([^=|{}\[\]<>\n]{1,50}+)=(.*+)", re.MULTILINE)
_FIELD = re.compile(r"\|([^=|{}\[\]<>]{1,50}+)=((?:[^|{}]++|\{\{[^{}]*+\}\})*+)")
_REFERENCE = re.compile(r"<ref\b[^<>]*+(?<!/)>(?:[^<]++|<(?!/?ref\b))*+</ref>", re.IGNORECASE)
_BARE_CITATION = re.compile(r"\{\{(?=[^{}]*?\|\s*+url\s*+=)[^{}]*+\}\}")
_CELL_ATTRIBUTE = re.compile(r"align|style|(?:col|row)span|bgcolor|class|width|scope|data-sort")
_ADDRESS = re.compile(r"https?://[^\s|\]}<]++")
_BRACKETED_ADDRESS = re.compile(r"[\s.,\]]*+(?:<|&lt;)\[?http")


class Field(NamedTuple):
    name: str
    value: str


def told_dates(text: str, calendar: Calendar) -> Iterator[Mention]:
    """Without signatures, and the dates on which something was looked up, archived or brought up to date."""
    for mention in calendar.find(text):
        before = text[max(mention.start - _LOOK_BEHIND, 0) : mention.start]
        is_signed = _SIGNATURE.match(text, mention.end) and _CLOCK.search(before[-9:] + text[mention.end :][:20])
        if not is_signed and (not regex("before_upkeep_date").search(before) or _dates_a_count(before, text, mention)):
            yield mention


def _dates_a_count(before: str, text: str, mention: Mention) -> bool:
    clause = text[mention.end : mention.end + LOOK_AHEAD].partition("\n")[0].partition(". ")[0]
    return bool(regex("before_count_date").search(before) and phrase_regex("kind_election").search(clause))


def without_citations(wikitext: str) -> str:
    return _BARE_CITATION.sub("", _REFERENCE.sub("", wikitext))


def infobox_fields(wikitext: str) -> list[Field]:
    """Those on lines of their own, which sets them apart from a maintenance tag's. Give text without citations."""
    fields = (Field(name.strip().lower(), value.strip()) for name, value in _LINE_FIELD.findall(wikitext))
    return [field for field in fields if not _CELL_ATTRIBUTE.match(field.name)]


def has_template(wikitext: str, key: str) -> bool:
    names = re.findall(r"\{\{([^{}|]{1,60}+)[|}]", wikitext)
    return any(phrase_regex(key).fullmatch(name.strip().replace("_", " ")) for name in names)


def published(citation: str, address: str, calendar: Calendar, today: date) -> date | None:
    """The day on which a cited source came out, if that is fresh."""

    def fresh(mentions: list[Mention]) -> date | None:
        return next((named for each in mentions if each.year and (named := each.within(today))), None)

    if "archive" not in address and (named := fresh(calendar.find(address))):
        return named
    # In MLA style, the day of access stands just before the address in angle brackets.
    if any(_BRACKETED_ADDRESS.match(citation, each.end) for each in calendar.find(citation)[:1]):
        return None
    text = _ADDRESS.sub("", citation)
    fields = _FIELD.findall(text)
    for name, value in fields:
        if phrase_regex("source_date").fullmatch(name.strip()):
            return fresh(calendar.find(value))
    if fields or not (named := fresh(list(told_dates(text, calendar))[:1])):
        return None
    # Where the word for "retrieved" is unknown, a lone date of today is most likely that.
    return named if has_language(calendar.code) or named < today or len(calendar.find(text)) > 1 else None
