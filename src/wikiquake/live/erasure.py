"""Erasing what a wiki has suppressed from every place in the store that could hold it."""

import msgspec
from msgspec.structs import replace

from wikiquake.alerts import Alert
from wikiquake.live.detectors import Detectors
from wikiquake.live.event_table import events_with_page, save_event
from wikiquake.live.fates import titles_of
from wikiquake.live.store import Store
from wikiquake.methods.fused.story import development_without_sections, event_without_sections
from wikiquake.signals.words import section
from wikiquake.sources.feed import Suppression


def erase(news: Suppression, store: Store, detectors: Detectors) -> None:
    titles = set(titles_of(store, news.wiki, news.title))
    marks = ", ".join("?" * len(titles))
    values: tuple[object, ...] = (news.wiki, news.rev_id) if news.rev_id else (news.wiki, *titles)
    where = "wiki = ? AND identity = ?" if news.rev_id else f"wiki = ? AND title IN ({marks}) AND namespace = 0"
    hidden = store.sql.execute(f"SELECT title, rev_id, comment FROM edits WHERE {where}", values).fetchall()
    store.sql.execute(f"UPDATE edits SET comment = NULL, links = NULL WHERE {where}", values)
    quoted = store.sql.execute(f"SELECT rev_id FROM quotes WHERE wiki = ? AND title IN ({marks})", (news.wiki, *titles))
    revisions = {news.rev_id} if news.rev_id else {row[1] for row in hidden if row[1]} | {row[0] for row in quoted}
    keys = [(news.wiki, rev_id) for rev_id in revisions]
    store.sql.executemany("INSERT OR IGNORE INTO erased VALUES (?, ?)", keys)
    for table in ("quotes", "pending_links"):
        store.sql.executemany(f"DELETE FROM {table} WHERE wiki = ? AND rev_id = ?", keys)

    comments = [comment for _, _, comment in hidden if comment]
    sections = {name for comment in comments if (name := section(comment))}
    titles.update(row[0] for row in hidden)
    if detectors.erase(news.wiki, titles, comments):
        detectors.save()
    for event in (event for title in titles for event in events_with_page(store, news.wiki, title)):
        save_event(store, event_without_sections(event, sections))
    for seq, body in store.sql.execute("SELECT seq, body FROM alerts").fetchall():
        alert = msgspec.json.decode(body, type=Alert)
        cleaned = replace(
            alert,
            event=event_without_sections(alert.event, sections),
            development=alert.development and development_without_sections(alert.development, sections),
            quote=None if alert.quote and (alert.quote.wiki, alert.quote.rev_id) in keys else alert.quote,
        )
        if cleaned != alert:
            store.sql.execute("UPDATE alerts SET body = ? WHERE seq = ?", (msgspec.json.encode(cleaned), seq))
