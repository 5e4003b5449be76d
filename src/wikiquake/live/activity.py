"""The edits of each event's pages by ten minutes, which outlast the edits themselves, and how fast it is rising."""

import json
import math

from wikiquake.live.anonymity import ACCOUNT_PREFIX, opaque
from wikiquake.live.moves import titles_of
from wikiquake.live.store import Store
from wikiquake.model.events import Event
from wikiquake.signals.story_details import BIN_SECONDS, CHARTED_PAGES, LEAD_IN_SECONDS, StoryDetails, digest

# An editor's weight falls to a third in this time.
_FADING_SECONDS = 2 * 3600
_USUAL_EDITORS = 5
_LATE_SECONDS = 3600
_COMMENTED_PAGES, _COMMENTS_A_PAGE = 5, 150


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
    """Sections and remarks last only as long as the edits are kept."""
    query = """SELECT comment, delta, user FROM edits WHERE title = ? AND wiki = ? AND namespace = 0
        AND timestamp BETWEEN ? * 1000000 AND ? * 1000000 ORDER BY timestamp DESC LIMIT ?"""
    span = event.start.timestamp(), event.end.timestamp() + _LATE_SECONDS
    comments, editors, secret = [], set(), bytes.fromhex(store.get("secret"))
    for page in event.pages[:_COMMENTED_PAGES]:
        rows = store.sql.execute(query, (page.title, page.wiki, *span, _COMMENTS_A_PAGE)).fetchall()
        # Newest first, so a revert comes before the edits whose bytes it takes back.
        undoing = 0
        for comment, delta, editor in rows:
            editors.add(editor)
            if comment and comment.startswith("Reverted"):
                undoing = abs(delta or 0) or 1
            elif undoing > 0:
                undoing -= abs(delta or 0) or 1
            elif comment:
                comments.append(comment)
    sections, remarks = digest(comments, lambda name: ACCOUNT_PREFIX + opaque(name, secret) in editors)
    return StoryDetails(event=event, activity=activity_of(store, event), sections=sections, remarks=remarks)


def rise(store: Store, event: Event) -> float:
    """The logarithm of (recent editors)² / (all its editors), as of 1970, so that it orders events at any time.

    A new story with a few editors now thus comes before an old big one with somewhat more.
    """
    end = event.end.timestamp()
    bins = [item for page in activity_of(store, event, "editors") for item in page]
    total = sum(editors for _, editors in bins) or sum(page.editors for page in event.pages)
    recent = sum(editors * math.exp((at - end) / _FADING_SECONDS) for at, editors in bins) or math.sqrt(total + 1)
    return 2 * (math.log(recent) + end / _FADING_SECONDS) - math.log(total + _USUAL_EDITORS)
