"""The claims that an edit makes without its text: in its summary, or by the title of the page that it creates."""

import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache

import polars as pl

from wikiquake.model.claims import DEATH_KEY, SUDDEN_KINDS, Assertion, Kind
from wikiquake.model.wikis import WIKIDATA
from wikiquake.signals.words import section, years
from wikiquake.wikitext.cues import is_reporting, pattern, phrase_pattern, regex
from wikiquake.wikitext.cues.files import depends_on_cues
from wikiquake.wikitext.kinds import kind_of

SETS_DEATH_DATE = r"^/\* wb(?:setclaim-create|createclaim-create|setclaim-update)[^*]*\*/ \[\[Property:P570\]\]: "
"""Wikidata's own summary of an edit that gives a date of death."""
# Anything shorter is a redirect.
_MIN_NEW_PAGE_BYTES = 150
# A name with its source. Less is a correction.
_MIN_LISTING_BYTES = 100
_MAX_REPORT_CHARACTERS = 150
_FRESH_DAYS = 3
_SUMMARIES: dict[Kind, str] = {"death": "reports_death", "office": "reports_office", "legal": "reports_legal"}
_SECTION = re.compile(r"/\*.*?\*/")
# As in "(song)" and "(2031 film)".
_QUALIFIED = re.compile(r"\([^()]*[^\W\d][^()]*\)$")
_DATED_ADDRESS = r"https?://[^\s/]+/\S*?(20[0-9]{2})[/-]([01]?[0-9])[/-]([0-3]?[0-9])(?:[/-][^\s\]|]*)?"
_NAME = r"\[\[([^\[\]|:#]+)[^\[\]]*\]\]"
_BARE_NAME = re.compile(r"(?i:\+|add(?:ed|ing)? )? ?([^\W\d_][\w.'’-]*(?: [\w.'’-]+){1,3}(?: \([^()]+\))?)\.?")


def may_report(edits: pl.DataFrame) -> pl.Series:
    """A quick test that lets through every edit in which `reported` finds something."""
    comment, title = pl.col("comment"), pl.col("title")
    # Comments repeat, so each is tested once.
    distinct = edits.select(comment.unique()).filter(is_reporting(comment) | comment.str.contains("https?://|P570"))
    hinted = comment.is_in(distinct["comment"].implode())
    listing = title.str.contains(pattern("death_list"))
    rows = edits.select((hinted | pl.col("new") | listing).fill_null(False)).to_series()
    # The exact patterns are slower, so they see only those rows.
    words = comment.str.replace_all(_SECTION.pattern, "").str.strip_chars()
    tests = (
        *(words.str.contains(pattern(key)) for key in _SUMMARIES.values()),
        comment.str.contains(f"{_DATED_ADDRESS}|P570"),
        comment.str.extract(r"/\* ?([^*]+?) ?\*/").str.contains(pattern("death_section")),
        pl.col("new")
        & title.str.contains("|".join(phrase_pattern(f"kind_{kind}") for kind in sorted(SUDDEN_KINDS - {"death"}))),
        listing,
    )
    chosen = edits.select("title", "comment", "new").filter(rows).select(pl.any_horizontal(tests).fill_null(False))
    return rows.scatter(rows.arg_true(), chosen.to_series()) if chosen.height else rows


def reported(
    wiki: str, title: str, day: date, comment: str | None, new: bool | None, delta: int | None, links: Sequence[str]
) -> list[Assertion]:
    words = _SECTION.sub("", comment or "").strip()
    if wiki == WIKIDATA:
        return _on_wikidata(comment or "", day)
    if regex("death_list").search(title):
        return _listed(title, day, words, links) if (delta or 0) >= _MIN_LISTING_BYTES else []
    if new:
        return _created(title, day) if delta is None or delta >= _MIN_NEW_PAGE_BYTES else []
    sources = fresh_sources(words, day)
    # A summary that names another year is about history, and a long one argues rather than reports.
    if years(words) - {str(day.year)} or len(re.sub(r"https?://\S+", "", words)) > _MAX_REPORT_CHARACTERS:
        words = ""
    for kind, key in _SUMMARIES.items():
        if regex(key).search(words) and (kind != "death" or _may_be_a_person(title)):
            return [Assertion(key=kind, basis="summary", kind=kind, sources=sources)]
    if sources:
        return [Assertion(key=sources[0], basis="summary", kind=kind_of(words), sources=sources)]
    if regex("death_section").search(section(comment) or "") and _may_be_a_person(title):
        return [Assertion(key=DEATH_KEY, basis="section", kind="death")]
    return []


def fresh_sources(text: str, day: date) -> tuple[str, ...]:
    """The addresses that hold a date of the last few days."""
    return tuple(found[0] for found in re.finditer(_DATED_ADDRESS, text) if _is_fresh(found.groups(), day))


@depends_on_cues
@lru_cache(maxsize=10_000)
def _may_be_a_person(title: str) -> bool:
    """A person's name has no year, ends in a capital, and tells of no happening."""
    name = title.partition(" (")[0]
    is_a_thing = years(name) or name.split()[-1][0].islower() or kind_of(name) or regex("not_a_person").search(name)
    return not (is_a_thing or regex("list").search(name) or regex("event_title").search(title))


def _is_fresh(numbers: Sequence[str], day: date) -> bool:
    try:
        return abs((date(*map(int, numbers)) - day).days) <= _FRESH_DAYS
    except ValueError:
        return False


def _created(title: str, day: date) -> list[Assertion]:
    if _QUALIFIED.search(title):
        return []
    named, kind = years(title), kind_of(title)
    this_year = {str(date.fromordinal(day.toordinal() - back).year) for back in (0, _FRESH_DAYS)}
    is_now = not named.isdisjoint(this_year) if named else regex("event_title").search(title)
    is_sudden = kind in SUDDEN_KINDS and not regex("list").search(title) and not regex("season").search(title)
    return [Assertion(key="page", basis="title", kind=kind)] if is_now and is_sudden else []


def _listed(title: str, day: date, words: str, links: Sequence[str]) -> list[Assertion]:
    """An entry also links to a country or a cause, so only a lone link or the summary's name is believed."""
    if not years(title) <= {str(day.year)}:
        return []
    names = re.findall(_NAME, words) or (links if len(links) == 1 else [])
    if not names and (bare := _BARE_NAME.fullmatch(words)):
        parts = bare[1].partition(" (")[0].split()
        names = [bare[1]] if parts[0][0].isupper() and parts[-1][0].isupper() else []
    return [Assertion(key=DEATH_KEY, basis="list", kind="death", subject=name.strip()) for name in names[:1]]


def _on_wikidata(comment: str, day: date) -> list[Assertion]:
    """The date is spelled in the editor's language, so only its numbers are read."""
    if not (found := re.match(SETS_DEATH_DATE, comment)):
        return []
    numbers = {int(number) for number in re.findall(r"[0-9]+", comment[found.end() :].partition(", #")[0])}
    days = (date.fromordinal(day.toordinal() - back) for back in range(-1, _FRESH_DAYS + 1))
    is_fresh = any({recent.day, recent.year} <= numbers for recent in days)
    return [Assertion(key=DEATH_KEY, basis="wikidata", kind="death")] if is_fresh else []
