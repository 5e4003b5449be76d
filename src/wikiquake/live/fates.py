"""Page moves and deletions, and how they change the events that are shown."""

from typing import NamedTuple

from msgspec.structs import replace

from wikiquake.events import Event, Page
from wikiquake.live.store import Store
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


class Fates:
    """Kept only for pages that the store has edits of."""

    def __init__(self, store: Store) -> None:
        self._sql = store.sql
        self._load()

    def _load(self) -> None:
        rows = self._sql.execute("SELECT wiki, title, page_id, shown, deleted FROM fates ORDER BY rowid DESC")
        self._fates = {(wiki, title): _Fate(*fate) for wiki, title, *fate in rows}
        self._first_titles: dict[tuple[str, str], str] = {
            (wiki, fate.shown): title for (wiki, title), fate in self._fates.items() if fate.page_id is None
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
            self._load()

    def clear(self, wiki: str, title: str) -> None:
        """A new page has taken the title. Where pages have ids, it cannot be mistaken for the old one."""
        if (fate := self._fates.get((wiki, title))) and fate.page_id is None:
            self._sql.execute("DELETE FROM fates WHERE wiki = ? AND title = ?", (wiki, title))
            self._load()

    def prune(self, before: int) -> None:
        if self._sql.execute("DELETE FROM fates WHERE at < ?", (before,)).rowcount:
            self._load()

    def apply(self, event: Event) -> Event:
        """Rename moved pages and leave out deleted ones. A story with none left is retracted."""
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
        if fate is None or fate.page_id not in (None, page.page_id):
            return page.title
        return None if fate.deleted else fate.shown
