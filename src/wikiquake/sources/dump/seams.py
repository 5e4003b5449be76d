"""Pages that span files. Each file is read alone and holds back the rows at its two ends, which are settled here."""

from collections.abc import Callable, Iterable
from datetime import date, datetime

from msgspec import Struct

from wikiquake.model.history import History
from wikiquake.sources.dump.pages import Day, Output, PageHistory, PageState
from wikiquake.sources.dump.records import DumpPage, Revision, SiteInfo
from wikiquake.sources.dump.tables import Tables
from wikiquake.sources.dump.text import Text
from wikiquake.sources.options import ReadOptions


class Opening(Struct):
    """A file's first revisions, up to the first with text, where their parent is in no part of the file."""

    page: DumpPage
    revisions: list[Revision]
    last_text: bytes | None = None
    """The last text of the day that those revisions leave open."""
    reaches_end: bool = False
    """Whether that day is still open at the file's end."""


class Closing(Struct):
    """A file's last page as the file leaves it."""

    page: DumpPage
    rev_id: int | None
    timestamp: datetime
    size: int | None
    visible: bytes | None
    day: date | None
    before_day: bytes | None
    last_of_day: bytes | None

    @staticmethod
    def of(history: PageHistory) -> "Closing | None":
        if not history.recent:
            return None
        state, day = next(reversed(history.recent.values())), history.day
        texts = (state.visible, day and day.before, day and day.last)
        visible, before, last = (text and text.checked() for text in texts)
        return Closing(
            history.page, state.rev_id, state.timestamp, state.known_size(), visible, day and day.date, before, last
        )

    def state(self) -> PageState:
        return PageState(self.rev_id, self.timestamp, self.size, None, _text(self.visible))

    def open_day(self) -> Day | None:
        return Day(self.day, _text(self.before_day), _text(self.last_of_day)) if self.day else None


class Seam(Struct):
    site: SiteInfo
    opening: Opening | None
    closing: Closing | None
    first_page: DumpPage | None = None
    """If it is in a wanted namespace."""


def repeated_pages(seams: Iterable[Seam]) -> int:
    """By how many the files' counts of pages exceed the number of pages, because some span files."""
    ends: list[tuple[str, int | str]] = []
    for seam in seams:
        pages = (seam.first_page, seam.opening and seam.opening.page, seam.closing and seam.closing.page)
        ends += {(seam.site.wiki, page.id or page.title) for page in pages if page}
    return len(ends) - len(set(ends))


def stitch(seams: Iterable[Seam], options: ReadOptions, sink: Callable[[History], None]) -> None:
    """Write the rows that the files held back. The files may come in any order."""
    tables = Tables(sink)
    outputs: dict[str, Output] = {}
    waiting: dict[tuple[str, int | None], Closing] = {}
    openings = []
    for seam in seams:
        wiki = seam.site.wiki
        if wiki not in outputs:
            outputs[wiki] = Output(seam.site, options, tables)
        if seam.opening:
            openings.append((wiki, seam.opening, seam.closing))
        if seam.closing and not (seam.opening and seam.opening.reaches_end):
            waiting[wiki, seam.closing.rev_id] = seam.closing

    openings.sort(key=lambda item: (item[1].revisions[0].timestamp, item[1].revisions[0].id or 0))
    for wiki, opening, closing in openings:
        history = _replay(opening, waiting.pop((wiki, opening.revisions[0].parent_id), None), outputs[wiki])
        if opening.reaches_end and closing:
            end = closing.state()
            end.visible = end.visible or next(reversed(history.recent.values())).visible
            history.remember(end)
            waiting[wiki, closing.rev_id] = Closing.of(history) or closing
        else:
            outputs[wiki].add_day(history.page, history.day)
    for (wiki, _), closing in waiting.items():
        outputs[wiki].add_day(closing.page, closing.open_day())
    tables.flush()


def _replay(opening: Opening, previous: Closing | None, output: Output) -> PageHistory:
    history = PageHistory(opening.page, output)
    if previous:
        history.remember(previous.state())
        history.day = previous.open_day()
    for revision in opening.revisions:
        output.add_day(history.page, history.add(revision))
    if history.day and opening.last_text is not None:
        history.day = Day(history.day.date, history.day.before, Text(opening.last_text))
    return history


def _text(escaped: bytes | None) -> Text | None:
    return None if escaped is None else Text(escaped)
