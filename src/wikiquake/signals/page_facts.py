"""Applying page facts to edits and to events, wherever the facts came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
import polars as pl

from wikiquake.model.edits import ARTICLE_NAMESPACE, KNOWN_AT
from wikiquake.model.events import Category, Event
from wikiquake.model.page_facts import PAGE_KEY
from wikiquake.signals.categories import category_of_titles
from wikiquake.signals.links import HOPS

_PAGES_CLASSIFIED = 3


def apply_to_edits(edits: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Give each article's edit what grouping reads, and lead its `links` past redirects, by the facts of its time."""
    article = pl.when(pl.col("namespace") == ARTICLE_NAMESPACE).then("title")
    for column, fact in (("item", "item"), ("page_links", "links"), ("page_languages", "languages")):
        if facts[fact].count():
            known = _as_of(edits.select("wiki", article, at=KNOWN_AT), facts, fact)
            edits = edits.with_columns(pl.coalesce(column, known))
    if facts["redirect"].count() and edits["links"].count():
        links = edits.select("wiki", title="links", at=KNOWN_AT).with_row_index("edit")
        links = links.filter(pl.col("title").list.len() > 0).explode("title")
        for _ in range(HOPS):
            links = links.with_columns(title=pl.coalesce(_as_of(links, facts, "redirect"), "title"))
        resolved = links.group_by("edit").agg("title")
        edits = edits.with_columns(links=pl.coalesce(_spread(resolved["title"], resolved["edit"], len(edits)), "links"))
    return edits


def apply_to_events(events: Iterable[Event], facts: pl.DataFrame) -> list[Event]:
    """Give each event its category. No detection rests on that, so the latest facts count."""
    stated = _stating(facts, "category")["wiki", "title", "category"]
    by_type = {(wiki, title): category for wiki, title, category in stated.iter_rows()}
    return [_with_category(event, by_type) for event in events]


def classified_pages(events: Sequence[Event]) -> Iterator[tuple[str, str]]:
    """The wiki and title of each page whose facts `apply_to_events` reads."""
    return ((page.wiki, page.title) for event in events for page in event.pages[:_PAGES_CLASSIFIED])


def _with_category(event: Event, by_type: Mapping[tuple[str, str], Category]) -> Event:
    """A death stays a death, whoever died. Otherwise a title's own words decide, then types, then the rest."""
    typed = [by_type[page] for page in classified_pages([event]) if page in by_type]
    if typed and event.category != "biography" and category_of_titles([event.title]) is None:
        return msgspec.structs.replace(event, category=typed[0])
    return msgspec.structs.replace(
        event, category=event.category or category_of_titles(page.title for page in event.pages)
    )


def _stating(facts: pl.DataFrame, column: str) -> pl.DataFrame:
    """The rows that state a fact, each overruling those before it."""
    return facts.drop_nulls(column).sort("known_at", maintain_order=True)


def _as_of(pages: pl.DataFrame, facts: pl.DataFrame, column: str) -> pl.Series:
    """For each row's `wiki` and `title`, the fact as it was known `at` that row's time, or null."""
    stated = _stating(facts, column)
    latest = (
        pages.lazy()
        .with_row_index("row")
        .join(stated.lazy().with_row_index("fact"), on=PAGE_KEY)
        .filter(pl.col("known_at").is_null() | (pl.col("known_at") <= pl.col("at")))
        .group_by("row")
        .agg(pl.max("fact"))
        .collect()
    )
    return _spread(stated[column].gather(latest["fact"]), latest["row"], len(pages))


def _spread(values: pl.Series, rows: pl.Series, length: int) -> pl.Series:
    """A column with these values in these rows, and null elsewhere."""
    places = pl.repeat(None, length, dtype=pl.UInt32, eager=True)
    return values.gather(places.scatter(rows, pl.int_range(len(rows), dtype=pl.UInt32, eager=True)))
