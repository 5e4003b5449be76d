"""Why a page that someone searches for is not a story, as far as the store can tell."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import polars as pl

from wikiquake._support.phrases import counted
from wikiquake.live.event_table import events_with_page
from wikiquake.live.store import Store
from wikiquake.methods.fused.scoring.context import CROWD
from wikiquake.model.events import RANK, Event, moment
from wikiquake.model.filters.search import folded
from wikiquake.outputs.wording import minute
from wikiquake.signals.editors import EditorKind
from wikiquake.signals.marks import mark
from wikiquake.signals.reverts import NEVER
from wikiquake.sources.tables.store_log import from_log, readable_columns
from wikiquake.wikitext.cues import standing_list_regex

_PAGES_EXPLAINED = 3
_LETTERS_MATCHED = 12


@dataclass(frozen=True)
class Absence:
    title: str
    wiki: str | None
    reason: str
    # The story or tip that the reason speaks of.
    event: Event | None = None


def explain(store: Store, typed: str, found: list[Event]) -> list[Absence]:
    """`found` is what the search gave. If that is nothing, the title may be spelt as loosely as in a search."""
    title = " ".join(typed.replace("_", " ").split()).strip('"“”[]')
    if any(folded(event.title) == folded(title) for event in found):
        return []
    pages = _pages(store, "title IN (?, ?, ?)", title, title[:1].upper() + title[1:], title.title())
    if not pages and not found and folded(title):
        near = _pages(store, "title GLOB ?", _loose_pattern(title))
        pages = [page for page in near if folded(page[0]) == folded(title)]
    if pages or found:
        return [_of_page(store, *page) for page in pages[:_PAGES_EXPLAINED]]
    first = store.sql.execute("SELECT timestamp / 1000000 FROM edits ORDER BY seq LIMIT 1").fetchone()
    if first is None:
        return [Absence(title, None, "There are no edits here to tell why it is not a story.")]
    since = minute(moment(first[0]))
    return [Absence(title, None, f"No edit of an article with this title is stored. The edits begin at {since} UTC.")]


def _pages(store: Store, condition: str, *values: str) -> list[tuple[str, str]]:
    query = f"""SELECT title, wiki FROM event_pages WHERE {condition}
        UNION SELECT title, wiki FROM edits INDEXED BY edits_by_article WHERE namespace = 0 AND {condition}"""
    return store.sql.execute(query, values * 2).fetchall()


@cache
def _spellings() -> dict[str, str]:
    """The Latin, Greek and Cyrillic letters that are folded to each letter."""
    spellings: dict[str, str] = defaultdict(str)
    for letter in filter(str.isalnum, map(chr, (*range(0x530), *range(0x1E00, 0x2000)))):
        spellings[folded(letter)] += letter
    return dict(spellings)


def _loose_pattern(title: str) -> str:
    letters = folded(title).replace(" ", "")[:_LETTERS_MATCHED]
    return "".join(f"[{_spellings().get(letter, letter + letter.upper())}]*" for letter in letters)


def _of_page(store: Store, title: str, wiki: str) -> Absence:
    events = [
        event
        for event in events_with_page(store, wiki, title)
        if event.status != "merged" and any((page.wiki, page.title) == (wiki, title) for page in event.pages)
    ]
    event = max(events, key=lambda each: (each.status != "retracted", RANK[each.level], each.end), default=None)
    if event is None:
        return Absence(title, wiki, _from_edits(store, title, wiki))
    if event.level == "tip":
        fate = "was withdrawn" if event.status == "retracted" else "nobody has confirmed"
        reason = f"It is only a tip: an edit made a claim that {fate}."
    elif event.status == "retracted":
        reason = "It was in a story that has been retracted."
    elif event.title != title:
        reason = "It is part of another story."
    else:
        reason = "It is a story, but not among those listed here."
    return Absence(title, wiki, reason, event)


def _from_edits(store: Store, title: str, wiki: str) -> str:
    query = f"""SELECT {", ".join(readable_columns(store.sql))} FROM edits
        WHERE title = ? AND wiki = ? AND namespace = 0 ORDER BY seq"""
    if not (rows := store.sql.execute(query, (title, wiki)).fetchall()):
        return "None of its edits is stored."
    edits = mark(None, from_log(rows))
    people = edits.filter(pl.col("kind") != EditorKind.BOT, ~pl.col("revert"))
    standing = people.filter(pl.col("reverted_at") == NEVER)
    editors, undone = standing["editor"].n_unique(), people.height - standing.height
    seen = f"The store has {counted(edits.height, 'edit')} of it, the last at {minute(edits['timestamp'][-1])} UTC."
    if people.is_empty():
        reason = "Only bots and reverts have changed it."
    elif standing_list_regex().search(title) and "fused" in store.get("methods", ["fused"]):
        reason = "Its title is that of a standing list, which is edited whatever the news."
    elif editors < CROWD and undone:
        reason = f"{counted(undone, 'edit')} of it got reverted, which leaves {counted(editors, 'editor')}: too few."
    elif editors < CROWD:
        reason = f"It has too few editors: {editors}, without bots and reverts."
    else:
        reason = f"It has {editors:,} editors whose edits stand, but their pace and pattern did not count as news."
    return f"{reason} {seen}"
