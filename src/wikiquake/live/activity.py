"""A stored story's details, the tally of its pages' edits that outlasts the log, and how fast it is rising."""

import json
import math

import polars as pl
from msgspec.structs import replace

from wikiquake.live.anonymity import ACCOUNT_PREFIX, opaque
from wikiquake.live.moves import titles_of
from wikiquake.live.store import Store
from wikiquake.model.events import Event
from wikiquake.model.story_details import BIN_SECONDS, CHARTED_PAGES, LEAD_IN_SECONDS, StoryDetails
from wikiquake.signals.marks import MARKS_LOOKBACK
from wikiquake.signals.story_details import stories_from_edits
from wikiquake.sources.tables.store_log import from_log, readable_columns

# An editor's weight falls to a third in this time.
_FADING_SECONDS = 2 * 3600
_USUAL_EDITORS = 5
_LATE_SECONDS = 3600


def record_activity(store: Store, event: Event) -> None:
    first = (int(event.start.timestamp()) - LEAD_IN_SECONDS) // BIN_SECONDS * BIN_SECONDS
    for page in event.pages[:CHARTED_PAGES]:
        name = page.title, page.wiki
        latest = store.sql.execute("SELECT max(bin) FROM activity WHERE title = ? AND wiki = ?", name).fetchone()[0]
        titles = json.dumps(titles_of(store, page.wiki, page.title))
        store.sql.execute(
            f"""INSERT OR REPLACE INTO activity
            SELECT ?, ?, timestamp / {BIN_SECONDS}000000 * {BIN_SECONDS} AS bin, count(*), count(DISTINCT user)
            FROM edits
            WHERE title IN (SELECT value FROM json_each(?)) AND wiki = ? AND namespace = 0
                AND timestamp >= ? * 1000000 AND bot IS NOT 1 GROUP BY bin""",
            (*name, titles, page.wiki, max(first, (latest or 0) - _LATE_SECONDS)),
        )


def activity_of(store: Store, event: Event, column: str = "edits") -> list[list[tuple[int, int]]]:
    span = event.start.timestamp() - LEAD_IN_SECONDS - BIN_SECONDS, event.end.timestamp()
    query = f"SELECT bin, {column} FROM activity WHERE title = ? AND wiki = ? AND bin > ? AND bin <= ? ORDER BY bin"
    return [store.sql.execute(query, (page.title, page.wiki, *span)).fetchall() for page in event.pages[:CHARTED_PAGES]]


def story_in(store: Store, event: Event) -> StoryDetails:
    """Sections and remarks last only as long as the edits are kept. The tally then stands in for their activity."""
    secret = bytes.fromhex(store.get("secret"))
    (story,) = stories_from_edits([event], _edits_of(store, event), lambda name: ACCOUNT_PREFIX + opaque(name, secret))
    pruned_before = store.get("pruned_before")
    if pruned_before is not None and pruned_before > event.start.timestamp() - LEAD_IN_SECONDS:
        return replace(story, activity=activity_of(store, event))
    return story


def _edits_of(store: Store, event: Event) -> pl.DataFrame:
    """Its pages' edits under their titles now, with those before and after that tell which were reverted."""
    columns = ", ".join(":title" if name == "title" else name for name in readable_columns(store.sql))
    query = f"""SELECT seq, {columns} FROM edits
        WHERE title IN (SELECT value FROM json_each(:titles)) AND wiki = :wiki AND namespace = 0
            AND timestamp BETWEEN :first * 1000000 AND :last * 1000000
            AND (title = :title OR coalesce(page_id = :page_id, 1))"""
    span = {"first": event.start.timestamp() - MARKS_LOOKBACK, "last": event.end.timestamp() + MARKS_LOOKBACK}
    rows: dict[int, tuple[object, ...]] = {}
    for page in event.pages[:CHARTED_PAGES]:
        names = {"wiki": page.wiki, "title": page.title, "page_id": page.page_id}
        titles = json.dumps(titles_of(store, page.wiki, page.title))
        rows |= {row[0]: row[1:] for row in store.sql.execute(query, {**span, **names, "titles": titles})}
    return from_log([rows[seq] for seq in sorted(rows)])


def rise(store: Store, event: Event) -> float:
    """The logarithm of (recent editors)² / (all its editors), as of 1970, so that it orders events at any time.

    A new story with a few editors now thus comes before an old big one with somewhat more.
    """
    end = event.end.timestamp()
    bins = [item for page in activity_of(store, event, "editors") for item in page]
    total = sum(editors for _, editors in bins) or sum(page.editors for page in event.pages)
    recent = sum(editors * math.exp((at - end) / _FADING_SECONDS) for at, editors in bins) or math.sqrt(total + 1)
    return 2 * (math.log(recent) + end / _FADING_SECONDS) - math.log(total + _USUAL_EDITORS)
