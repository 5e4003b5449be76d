"""Erasing what a wiki has suppressed from every place in the store that could hold it."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

import msgspec
from msgspec.structs import replace

from wikiquake.live.claim_log import Amendment, amend, hide_claims, logged_claims
from wikiquake.live.detectors import Detectors
from wikiquake.live.dispatch import put_right
from wikiquake.live.event_table import events_with_page, save_event, select_events
from wikiquake.live.lookups import without_page
from wikiquake.live.moves import suppressed_page, titles_of
from wikiquake.live.store import Store
from wikiquake.live.tombstones import blank_in_log
from wikiquake.methods.fused.grouping.describing import development_without_sections, event_without_sections
from wikiquake.methods.headlines import without_claims
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.alerts import Alert, Quote
from wikiquake.model.claims import Claim
from wikiquake.model.events import Development, Event
from wikiquake.model.page_facts import language_link
from wikiquake.signals.words import section
from wikiquake.sources.api.page_facts import PageFacts
from wikiquake.sources.feed import Suppression
from wikiquake.sources.tables.store_log import LIST_SEPARATOR

_IS_ARTICLE = "wiki = ? AND title = ? AND namespace = 0"
_AMONG = "IN (SELECT value FROM json_each(?))"


def erase(news: Suppression, store: Store, detectors: Detectors) -> None:
    if news.rev_id:
        query = "SELECT title, comment FROM edits WHERE wiki = ? AND identity = ?"
        rows = store.sql.execute(query, (news.wiki, news.rev_id)).fetchall()
        titles = {*titles_of(store, news.wiki, news.title), *(title for title, _ in rows)}
        comments = [text for _, text in rows if text]
        was_held, touched = _erase_revisions(store, detectors, news.wiki, titles, {news.rev_id}, comments)
        _put_right(store, touched)
        if was_held:
            detectors.replace_checkpoint()
    else:
        _erase_page(suppressed_page(store, news.wiki, news.title), store, detectors)
        detectors.replace_checkpoint()


def _erase_revisions(
    store: Store, detectors: Detectors, wiki: str, titles: set[str], revisions: set[int], comments: list[str]
) -> tuple[bool, list[str]]:
    """Returns whether the checkpoint could hold their words, and the ids of the events that did."""
    keys = [(wiki, rev_id) for rev_id in revisions]
    store.sql.executemany("UPDATE edits SET comment = NULL, links = NULL WHERE wiki = ? AND identity = ?", keys)
    store.sql.executemany("INSERT OR IGNORE INTO erased VALUES (?, ?)", keys)
    for table in ("quotes", "pending_links"):
        store.sql.executemany(f"DELETE FROM {table} WHERE wiki = ? AND rev_id = ?", keys)
    # The page may have had its description from such a revision. It is asked about again.
    pages = [(wiki, title) for title in titles]
    described = f"{_IS_ARTICLE} AND coalesce(page_description, page_categories) IS NOT NULL"
    store.sql.executemany(f"UPDATE edits SET page_description = NULL, page_categories = NULL WHERE {described}", pages)
    store.sql.executemany("DELETE FROM lookups WHERE wiki = ? AND title = ?", pages)
    sections = {name for comment in comments if (name := section(comment))}
    amendments = hide_claims(store, wiki, titles, revisions)
    detectors.amend(amendments)
    silenced = {each.rev_id for each in amendments}

    def is_hidden(claim: Claim | Quote) -> bool:
        return claim.wiki == wiki and claim.rev_id in silenced

    def cleaned(event: Event) -> Event:
        return without_claims(event_without_sections(event, sections), is_hidden)

    def development_of(alert: Alert) -> Development | None:
        told = alert.development
        if told and not without_claims(replace(alert.event, developments=(told,)), is_hidden).developments:
            return None
        return told and development_without_sections(told, sections)

    events = {event.id: event for title in titles for event in events_with_page(store, wiki, title)}
    events |= {event.id: event for event in _events_quoting(store, wiki, silenced)}
    for event in events.values():
        save_event(store, cleaned(event))
    _change_alerts(
        store,
        lambda alert: replace(
            alert,
            event=cleaned(alert.event),
            development=development_of(alert),
            quote=None if alert.quote and is_hidden(alert.quote) else alert.quote,
        ),
    )
    return detectors.erase(wiki, titles, comments, silenced), list(events)


def _put_right(store: Store, ids: Collection[str]) -> None:
    put_right(store, select_events(store, f"id {_AMONG}", (json.dumps(list(ids)),)))


def _events_quoting(store: Store, wiki: str, revisions: set[int]) -> list[Event]:
    """A list's revision makes claims in other pages' stories."""
    ids = json.dumps(list(revisions))
    since = f"(SELECT min(timestamp) / 1000000 FROM edits WHERE wiki = ? AND identity {_AMONG})"
    quoting = """SELECT 1 FROM json_each(?) WHERE instr(CAST(body AS TEXT), '"rev_id":' || value)"""
    return select_events(store, f"end >= {since} AND EXISTS ({quoting})", (wiki, ids, ids))


def _erase_page(page: SuppressedPage, store: Store, detectors: Detectors) -> None:
    sql, wiki, titles = store.sql, page.wiki, json.dumps(page.titles)
    query = f"SELECT title, page_id, rev_id, comment FROM edits WHERE wiki = ? AND title {_AMONG} AND namespace = 0"
    rows = sql.execute(query, (wiki, titles)).fetchall()
    own = [(rev_id, comment) for title, id_, rev_id, comment in rows if page.title_of(wiki, title, id_) is None]
    quoted = sql.execute(f"SELECT rev_id FROM quotes WHERE wiki = ? AND title {_AMONG}", (wiki, titles))
    revisions = {row[0] for row in (*own, *quoted) if row[0]}
    _, touched = _erase_revisions(
        store, detectors, wiki, set(page.titles), revisions, [text for _, text in own if text]
    )

    for title, page_id in {row[:2] for row in rows}:
        if shown := page.title_of(wiki, title, page_id):
            sql.execute(
                f"UPDATE edits SET title = ? WHERE {_IS_ARTICLE} AND page_id IS ?", (shown, wiki, title, page_id)
            )
        else:
            blank_in_log(store, wiki, title, "page_id IS ?", page_id)
    comments = _erase_mentions(page, store)
    detectors.amend(_erase_claims_naming(page, store))
    detectors.forget(page, comments)

    events = {event.id: event for title in page.titles for event in events_with_page(store, wiki, title)}
    events |= {event.id: event for event in select_events(store, *_may_name(page, "body"))}
    for title in page.titles:
        tables = ["event_pages", "lookups", "pending_links"]
        if not sql.execute(f"SELECT 1 FROM edits WHERE {_IS_ARTICLE}", (wiki, title)).fetchone():
            tables.append("activity")
        for table in tables:
            sql.execute(f"DELETE FROM {table} WHERE wiki = ? AND title = ?", (wiki, title))
    sql.execute("DELETE FROM fates WHERE wiki = ? AND ? IN (title, shown)", (wiki, page.title))
    _erase_from_events(page, store, events.values(), {name for text in comments if (name := section(text))})
    _put_right(store, {*touched, *events})


def _erase_claims_naming(page: SuppressedPage, store: Store) -> list[Amendment]:
    amendments = []
    for title, logged in logged_claims(store, *_may_name(page, "claims")):
        about = page.titles if logged.wiki == page.wiki else []
        kept = [claim for claim in logged.claims if claim.subject not in about and not page.is_named_in(claim, title)]
        if kept != logged.claims:
            amendments.append(logged._replace(claims=kept))
    amend(store, amendments)
    return amendments


def _erase_mentions(page: SuppressedPage, store: Store) -> dict[str, str]:
    """Take the title out of other pages' comments, links and facts. Returns what each such comment became."""
    comments = {}

    def masked(comment: str) -> str:
        if (clean := page.masked(comment)) != comment:
            comments[comment] = clean
        return clean

    def unlinked(links: str) -> str:
        return LIST_SEPARATOR.join(link for link in links.split(LIST_SEPARATOR) if link not in page.titles)

    def untranslated(links: str) -> str:
        gone = [language_link(page.wiki, title) for title in page.titles]
        return LIST_SEPARATOR.join(link for link in links.split(LIST_SEPARATOR) if link not in gone)

    def uncategorised(names: str) -> str:
        return LIST_SEPARATOR.join(name for name in names.split(LIST_SEPARATOR) if page.masked(name) == name)

    condition, values = _may_name(page, "body")
    for row, wiki, body in store.sql.execute(
        f"SELECT rowid, wiki, body FROM lookups WHERE {condition}", values
    ).fetchall():
        facts = without_page(msgspec.json.decode(body, type=PageFacts), wiki, page)
        store.sql.execute("UPDATE lookups SET body = ? WHERE rowid = ?", (msgspec.json.encode(facts), row))

    changes: list[tuple[str, str, Callable[[Any], object]]] = [
        ("edits", "comment", masked),
        ("edits", "links", unlinked),
        ("pending_links", "links", unlinked),
        ("edits", "page_links", unlinked),
        ("edits", "page_languages", untranslated),
        ("edits", "page_description", page.masked),
        ("edits", "page_categories", uncategorised),
    ]
    for table, column, change in changes:
        condition, values = _may_name(page, column)
        found = store.sql.execute(f"SELECT rowid, wiki, {column} FROM {table} WHERE {condition}", values)
        # A link names a page of its own wiki, but the rest may name any.
        rows = [
            (new, row)
            for row, wiki, old in found
            if (wiki == page.wiki or change is not unlinked) and (new := change(old)) != old
        ]
        store.sql.executemany(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", rows)
    return comments


def _erase_from_events(page: SuppressedPage, store: Store, events: Collection[Event], sections: set[str]) -> None:
    """`sections` name the page. An event cuts a long one short, perhaps within the title."""

    def names_it(quote: Quote) -> bool:
        text = " | ".join((quote.sentence, *quote.sources))
        return (quote.wiki == page.wiki and quote.title in page.titles) or page.masked(text, [quote.title]) != text

    def cleaned(alert: Alert) -> Alert:
        event = page.out_of(event_without_sections(alert.event, sections))
        development = alert.development and page.out_of_development(
            development_without_sections(alert.development, sections), [other.title for other in event.pages]
        )
        quote = None if alert.quote and names_it(alert.quote) else alert.quote
        return replace(alert, event=event, development=development, quote=quote)

    condition, values = _may_name(page, "body")
    for row, body in store.sql.execute(f"SELECT rowid, body FROM quotes WHERE {condition}", values).fetchall():
        if names_it(msgspec.json.decode(body, type=Quote)):
            store.sql.execute("DELETE FROM quotes WHERE rowid = ?", (row,))
    _change_alerts(store, cleaned)
    for event in events:
        clean = page.out_of(event_without_sections(event, sections))
        if clean != event or any(other.title in page.titles for other in clean.pages):
            save_event(store, clean)


def _may_name(page: SuppressedPage, column: str) -> tuple[str, list[str]]:
    """A quick condition that lets every mention through. LIKE ignores case only in ASCII, and JSON has escapes."""
    patterns = [
        re.sub("%+", "%", "".join(c if c.isalnum() and (c.isascii() or c.upper() == c.lower()) else "%" for c in text))
        for text in (f" {' '.join(words)} " for words in page.spellings)
    ]
    return f"({' OR '.join([f'CAST({column} AS TEXT) LIKE ?'] * len(patterns))})", patterns


def _change_alerts(store: Store, change: Callable[[Alert], Alert]) -> None:
    for seq, body in store.sql.execute("SELECT seq, body FROM alerts").fetchall():
        alert = msgspec.json.decode(body, type=Alert)
        if (changed := change(alert)) != alert:
            store.sql.execute("UPDATE alerts SET body = ? WHERE seq = ?", (msgspec.json.encode(changed), seq))
