"""Page moves and deletions, and how they change the events that are shown."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from wikiquake.live.store import Store
from wikiquake.live.tombstones import Tombstones
from wikiquake.methods.suppression import SuppressedPage, retitled
from wikiquake.model.events import Event, Page
from wikiquake.sources.feed import Deletion, Move


class _Fate(NamedTuple):
    page_id: int | None
    shown: str
    deleted: bool


def titles_of(store: Store, wiki: str, title: str) -> list[str]:
    """A page's title now, and those under which the log may have it."""
    earlier = store.sql.execute(
        "SELECT title FROM fates WHERE wiki = ? AND shown = ? AND title != shown", (wiki, title)
    )
    return [title, *(row[0] for row in earlier)]


def suppressed_page(store: Store, wiki: str, title: str) -> SuppressedPage:
    query = "SELECT title, page_id, shown FROM fates WHERE wiki = ? AND ? IN (title, shown) AND title != shown"
    rows = store.sql.execute(query, (wiki, title)).fetchall()
    former = {earlier: page_id for earlier, page_id, shown in rows if shown == title}
    return SuppressedPage(wiki, title, former, {page_id: shown for _, page_id, shown in rows if shown != title})


class MovesAndDeletions:
    """Kept only for pages that the store has edits of."""

    def __init__(self, store: Store) -> None:
        self._sql, self._tombstones = store.sql, Tombstones(store)
        self._load()

    def _load(self) -> None:
        rows = self._sql.execute("SELECT wiki, title, page_id, shown, deleted FROM fates ORDER BY rowid DESC")
        self._moves = {(wiki, title): _Fate(*fate) for wiki, title, *fate in rows}
        self._first_titles: dict[tuple[str, str], str] = {
            (wiki, fate.shown): title for (wiki, title), fate in self._moves.items() if fate.page_id is None
        }

    def first_title(self, wiki: str, title: str) -> str:
        """Without an id, only its first title makes a moved page the same page."""
        return self._first_titles.get((wiki, title), title)

    def note(self, news: Move | Deletion, at: int) -> None:
        page = news.wiki, news.title
        shown, deleted = (news.new_title, False) if isinstance(news, Move) else (news.title, not news.restored)
        update = "UPDATE fates SET shown = ?, deleted = ? WHERE wiki = ? AND shown = ? RETURNING page_id"
        edited = (
            "SELECT page_id FROM edits WHERE wiki = ? AND title = ? AND namespace = 0 ORDER BY timestamp DESC LIMIT 1"
        )
        known = (
            self._sql.execute(update, (shown, deleted, *page)).fetchall() or self._sql.execute(edited, page).fetchall()
        )
        if known:
            self._sql.execute(
                "INSERT OR IGNORE INTO fates VALUES (?, ?, ?, ?, ?, ?)", (*page, known[0][0], shown, deleted, at)
            )
            if isinstance(news, Move):
                self._sql.execute("DELETE FROM fates WHERE wiki = ? AND title = ?", (news.wiki, shown))
        if not deleted:
            self._tombstones.lift(news.wiki, shown)
        # An erasure may have taken rows since the last load, and a restored page must not stay hidden by them.
        if known or (not deleted and page in self._moves):
            self._load()

    def clear(self, wiki: str, title: str) -> None:
        """A new page has taken the title. Where pages have ids, it cannot be mistaken for the old one."""
        if (wiki, title) in self._first_titles:
            self._load()
        if (fate := self._moves.get((wiki, title))) and fate.page_id is None:
            self._sql.execute("DELETE FROM fates WHERE wiki = ? AND title = ?", (wiki, title))
            self._load()

    def prune(self, before: int, in_stories: Iterable[tuple[str, str]]) -> None:
        """`in_stories` are the wikis and titles, as the log has them, of the pages that events still show."""
        kept = [(before, *page) for page in in_stories if page in self._moves]
        self._sql.executemany("UPDATE fates SET at = max(at, ?) WHERE wiki = ? AND title = ?", kept)
        if self._sql.execute("DELETE FROM fates WHERE at < ?", (before,)).rowcount:
            self._load()

    def apply(self, event: Event) -> Event:
        """Rename moved pages and leave out deleted ones. A story with none left is retracted."""
        titles = [self._title(page) for page in event.pages]
        if not any(titles):
            return replace(event, status="retracted") if event.status in ("active", "ended") else event
        return retitled(event, titles)

    def _title(self, page: Page) -> str | None:
        fate = self._moves.get((page.wiki, page.title))
        if fate is None or fate.page_id not in (None, page.page_id):
            return page.title
        return None if fate.deleted else fate.shown
