"""Page moves and deletions, and how they change the events that are shown."""

from typing import NamedTuple

from msgspec.structs import replace

from wikiquake.events import Event, Page
from wikiquake.live.store import Store
from wikiquake.sources.feed import Deletion, Move


class _Fate(NamedTuple):
    page_id: int | None
    # None while the page is deleted.
    shown: str | None
    at: int


class Fates:
    """Kept only for pages that the store has edits of."""

    def __init__(self, store: Store) -> None:
        self._sql = store.sql
        self._load()

    def _load(self) -> None:
        rows = self._sql.execute("SELECT wiki, title, page_id, shown, at FROM fates ORDER BY at DESC, title")
        self._fates = {(wiki, title): _Fate(*fate) for wiki, title, *fate in rows}
        self._first_titles: dict[tuple[str, str | None], str] = {
            (wiki, fate.shown): title for (wiki, title), fate in self._fates.items() if fate.page_id is None
        }

    def first_title(self, wiki: str, title: str) -> str:
        """Without an id, only its first title makes a moved page the same page."""
        return self._first_titles.get((wiki, title), title)

    def note(self, news: Move | Deletion, at: int) -> None:
        page = news.wiki, news.title
        if isinstance(news, Deletion) and news.restored:
            self.clear(news.wiki, self.first_title(*page))
            return
        shown = news.new_title if isinstance(news, Move) else None
        moved_here = self._sql.execute(
            "UPDATE fates SET shown = ? WHERE wiki = ? AND shown = ? RETURNING page_id", (shown, *page)
        )
        edited = "SELECT page_id FROM edits WHERE wiki = ? AND title = ? AND namespace = 0 ORDER BY seq DESC LIMIT 1"
        known = moved_here.fetchall() or self._sql.execute(edited, page).fetchall()
        if not known:
            return
        self._sql.execute("INSERT OR IGNORE INTO fates VALUES (?, ?, ?, ?, ?)", (*page, known[0][0], shown, at))
        self._sql.execute("DELETE FROM fates WHERE wiki = ? AND title = ?", (news.wiki, shown))
        self._load()

    def clear(self, wiki: str, title: str) -> None:
        """The title has a page again."""
        if (wiki, title) in self._fates:
            self._sql.execute("DELETE FROM fates WHERE wiki = ? AND title = ?", (wiki, title))
            self._load()

    def prune(self, before: int) -> None:
        if self._sql.execute("DELETE FROM fates WHERE at < ?", (before,)).rowcount:
            self._load()

    def apply(self, event: Event) -> Event:
        """Rename moved pages and leave out deleted ones. A running story with none left is retracted."""
        titles = [self._title(page) for page in event.pages]
        if all(title == page.title for title, page in zip(titles, event.pages, strict=True)):
            return event
        if not any(titles):
            return replace(event, status="retracted") if event.status in ("active", "ended") else event
        position = {old: new for new, old in enumerate(old for old, title in enumerate(titles) if title)}
        pages = tuple(replace(page, title=title) for page, title in zip(event.pages, titles, strict=True) if title)
        edges = tuple(
            replace(edge, source=position[edge.source], target=position[edge.target])
            for edge in event.edges
            if edge.source in position and edge.target in position
        )
        return replace(event, title=pages[0].title, pages=pages, edges=edges)

    def _title(self, page: Page) -> str | None:
        fate = self._fates.get((page.wiki, page.title))
        return fate.shown if fate and fate.page_id in (None, page.page_id) else page.title
