"""Links from the stream. Each waits for its page's next edit, so that detection reads one table in one order."""

from wikiquake.live.store import Store
from wikiquake.sources.feed import LinksAdded
from wikiquake.sources.tables.store_log import LIST_SEPARATOR

# Later than this after the edit whose id they carry, links come from a template's change.
_MAX_LAG_SECONDS = 300
# An edit may replace other text with its links, and so add fewer bytes than they take.
_SPARE_BYTES = 200


class PendingLinks:
    def __init__(self, store: Store) -> None:
        self._sql = store.sql
        self._load()

    def _load(self) -> None:
        self.pages: set[tuple[str, str]] = set(self._sql.execute("SELECT wiki, title FROM pending_links"))

    def add(self, news: LinksAdded, title: str) -> None:
        row = news.wiki, title, news.rev_id, news.at, LIST_SEPARATOR.join(news.links)
        self._sql.execute("INSERT OR IGNORE INTO pending_links VALUES (?, ?, ?, ?, ?)", row)
        self.pages.add((news.wiki, title))

    def take(self, wiki: str, title: str, now: int) -> list[str]:
        """The page's waiting links that someone can have typed in the edit that they are credited to."""
        typed = self._sql.execute(
            """SELECT pending.links FROM pending_links AS pending
            JOIN edits ON edits.identity = pending.rev_id AND edits.wiki = pending.wiki
            WHERE pending.wiki = ? AND pending.title = ? AND abs(at - timestamp / 1000000) <= ? AND bot IS NOT 1
                AND coalesce(comment, '') NOT LIKE 'Reverted%'
                AND length(pending.links) <= max(coalesce(delta, 0), 0) + ?
            ORDER BY pending.rev_id""",
            (wiki, title, _MAX_LAG_SECONDS, _SPARE_BYTES),
        ).fetchall()
        # While catching up, links can run hours ahead of their edits, and those go on waiting.
        done = """DELETE FROM pending_links WHERE wiki = ? AND title = ?
            AND (at < ? OR EXISTS (SELECT 1 FROM edits WHERE identity = pending_links.rev_id AND wiki = ?))"""
        self._sql.execute(done, (wiki, title, now - _MAX_LAG_SECONDS, wiki))
        if not self._sql.execute("SELECT 1 FROM pending_links WHERE wiki = ? AND title = ?", (wiki, title)).fetchone():
            self.pages.remove((wiki, title))
        return [link for (links,) in typed for link in links.split(LIST_SEPARATOR) if link]

    def prune(self, before: int) -> None:
        if self._sql.execute("DELETE FROM pending_links WHERE at < ?", (before,)).rowcount:
            self._load()
