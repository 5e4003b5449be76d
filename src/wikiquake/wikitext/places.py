"""The countries that a text names."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from wikiquake.model.countries import Sort, place_names, place_table
from wikiquake.wikitext.cues import common_words

_WORD = re.compile(r"\w+")
_UNSPACED = ("ja", "zh")
_MAX_WORDS = 6
# These hold a country's name without being about it.
_NO_COUNTRY = (
    *(f"{part} American" for part in ("Latin", "South", "North", "Central", "Pan")),
    *("American football", "Indian Ocean", "Gulf of Mexico", "Gulf of Guinea", "South China Sea", "East China Sea"),
)
_LANGUAGE = re.compile(r"[- ](language|speaking)")
# Elsewhere a country's name overrules a region's. This state is in the news as often as the country.
_ALSO_A_STATE = {"Georgia": "US"}


class Mention(NamedTuple):
    """With several `codes`, the name alone does not tell which country is meant."""

    codes: frozenset[str]
    sort: Sort


@cache
def _gazetteer(language: str) -> dict[str, Mention]:
    found: dict[str, Mention] = {}
    sources: list[tuple[str, Sort]] = [("en", "places"), (language, "places"), (language, "demonyms")]
    for source, sort in dict.fromkeys([*sources, (language, "countries")]):
        for name, code in place_names(source, sort):
            key = " ".join(_WORD.findall(name))
            others = found[key].codes if key in found and found[key].sort == sort else frozenset[str]()
            found[key] = Mention(others | {code, _ALSO_A_STATE.get(key, code)}, sort)
    if language == "en":
        found["Georgia country"] = Mention(frozenset(["GE"]), "countries")
    return found | dict.fromkeys(_NO_COUNTRY, Mention(frozenset(), "places"))


@cache
def _unspaced_names(language: str) -> re.Pattern[str]:
    names = sorted((name for name, _ in place_names(language, "countries") if name.isalpha()), key=len, reverse=True)
    return re.compile("|".join(names))


def mentions(text: str, language: str | None, *, is_event: bool = False) -> Iterator[Mention]:
    """The longest names win, so New Mexico is not Mexico. Only an event's title is known to be no person's name."""
    language = language if language in place_table() else "en"
    names = _gazetteer(language)
    if language in _UNSPACED:
        yield from (names[name] for name in _unspaced_names(language).findall(text))
        return
    spans = list(_WORD.finditer(text))
    words, at = [span[0] for span in spans], 0

    def runs_into(one: int, other: int) -> bool:
        if not 0 <= other < len(words) or text[spans[min(one, other)].end() : spans[max(one, other)].start()] != " ":
            return False
        return words[other].istitle() and words[other].lower() not in common_words()

    while at < len(words):
        sizes = range(1 if words[at].islower() else min(_MAX_WORDS, len(words) - at), 0, -1)
        size = next((size for size in sizes if " ".join(words[at : at + size]) in names), 0)
        if size:
            mention = names[" ".join(words[at : at + size])]
            in_a_name = size == 1 and (runs_into(at, at - 1) or (mention.sort != "demonyms" and runs_into(at, at + 1)))
            if mention.codes and (is_event or not in_a_name) and not _LANGUAGE.match(text, spans[at + size - 1].end()):
                yield mention
        at += size or 1
