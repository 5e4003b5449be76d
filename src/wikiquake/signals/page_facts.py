"""Applying page facts to edits and to events, wherever the facts came from."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
import polars as pl

from wikiquake.model.claims import Kind
from wikiquake.model.edits import ARTICLE_NAMESPACE, KNOWN_AT
from wikiquake.model.events import Category, Event
from wikiquake.model.page_facts import PAGE_KEY
from wikiquake.signals.categories import TITLES_READ, category_of_facts, category_of_titles, in_agreement, read_title
from wikiquake.signals.countries import countries_of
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
    """Give each event its kind, category and countries. No detection rests on this, so the latest facts count."""
    stated = (
        {(wiki, title): fact for wiki, title, fact in _stating(facts, column)["wiki", "title", column].iter_rows()}
        for column in ("category", "description", "categories")
    )
    types, descriptions, categories = stated

    def described(event: Event) -> Event:
        pages = list(classified_pages([event]))
        texts = [[text for text in (descriptions.get(page), *categories.get(page, ())) if text] for page in pages]
        known = (types.get(page) or category_of_facts(own) for page, own in zip(pages, texts, strict=True))
        kind, category = _kind_and_category(event, next(filter(None, known), None))
        countries = countries_of(
            [(page.wiki, page.title) for page in event.pages[:TITLES_READ]],
            [(claim.wiki, claim.sentence) for claim in event.claims if claim.sentence],
            # A side page may be a person or a body from anywhere.
            next(([(wiki, text) for text in own] for (wiki, _), own in zip(pages, texts, strict=True) if own), []),
        )
        return msgspec.structs.replace(event, kind=kind, category=category, countries=countries)

    return [described(event) for event in events]


def classified_pages(events: Sequence[Event]) -> Iterator[tuple[str, str]]:
    """The wiki and title of each page whose facts `apply_to_events` reads."""
    return ((page.wiki, page.title) for event in events for page in event.pages[:_PAGES_CLASSIFIED])


def _kind_and_category(event: Event, known: Category | None) -> tuple[Kind | None, Category | None]:
    """A death stays a death, whoever died. Otherwise claims and the title decide, then page facts, then the rest."""
    title = read_title(event.title)
    if known and event.category != "biography" and not title.votes:
        is_claimed = any(claim.kind == event.kind for claim in event.claims)
        return in_agreement(event.kind if is_claimed else None, known)
    category = event.category or category_of_titles(page.title for page in event.pages)
    return in_agreement(event.kind or title.kind, category)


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
