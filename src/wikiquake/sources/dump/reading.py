"""One dump, or a share of one, as batches of rows."""

import io
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, cast

from msgspec import Struct, field

from wikiquake._support.locations import Location
from wikiquake.errors import InputError
from wikiquake.model.history import History
from wikiquake.sources.dump import order
from wikiquake.sources.dump.cuts import Cut, open_part
from wikiquake.sources.dump.pages import Day, Output, PageHistory, is_within
from wikiquake.sources.dump.records import DumpPage, Revision, SiteInfo
from wikiquake.sources.dump.scanner import Scanner
from wikiquake.sources.dump.seams import Closing, Opening, Seam
from wikiquake.sources.dump.tables import Tables
from wikiquake.sources.dump.text import Text
from wikiquake.sources.files.compression import open_decompressed
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import IMPORTED

# Work is uneven along a file, so shares take turns.
_STRIPE_BYTES = 16 << 20
# A stub never gets to a revision with text.
_LONGEST_OPENING = 1000
_REPORT_BYTES = 16 << 20


class Share(NamedTuple):
    """One of several readers of a file. It reads between two cuts, or else skips or skims the others' stripes."""

    turn: int
    readers: int
    start: Cut | None = None
    stop: Cut | None = None

    @property
    def is_cut(self) -> bool:
        return bool(self.start or self.stop)

    def next_own(self, offset: int) -> int:
        """The first offset from this one on that is in one of its stripes."""
        stripe = offset // _STRIPE_BYTES
        return max(offset, (stripe + (self.turn - stripe) % self.readers) * _STRIPE_BYTES)


WHOLE = Share(0, 1)


class Reading(Struct):
    """The pages in the wanted namespaces, and their revisions in the period."""

    pages: int = 0
    revisions: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    """As in `InputSummary`. They are not among `revisions`."""
    seam: Seam | None = None
    """The rows held back for `stitch`. Of shares in stripes, only the first has it."""


def read_dump(
    content: "Location | bytes",
    options: ReadOptions,
    sink: Callable[[History], None],
    report: Callable[[int], None],
    *,
    share: Share = WHOLE,
    threads: int | None = None,
    sort: bool = False,
) -> Reading:
    """Send `sink` the rows of a share, and now and then `report` the offset in the XML.

    Without `sort`, a file that is not in MediaWiki's order raises DisorderError.
    """
    scanner = walk = None
    stripes = WHOLE if share.is_cut else share
    part = share.is_cut and open_part(cast(Path, content), share.start, share.stop)
    try:
        with part or open_decompressed(content, threads) as stream:
            scanner = Scanner(
                cast(io.BufferedIOBase, stream), options.default_wiki, None if stripes == WHOLE else stripes.next_own
            )
            records = iter(scanner)
            output = Output(cast(SiteInfo, next(records)), options, Tables(sink))
            walk, rest = (
                _Walk(output, is_at_start=not share.start),
                _reported(cast(Iterator[order.Record], records), scanner, report),
            )
            for record in order.in_order(rest) if sort else order.checked(rest, is_shared=share != WHOLE):
                output.active = scanner.offset // _STRIPE_BYTES % stripes.readers == stripes.turn
                if isinstance(record, Revision):
                    walk.add(record)
                elif share.stop and (record.id or 0) >= share.stop.page_id:
                    raise order.DisorderError
                else:
                    walk.turn_to(record)
            if share.stop:
                walk.end_page()
            if stripes.turn == 0:
                output.active = True
                walk.finish()
    except ValueError as error:
        cause = error if isinstance(error, InputError) else f"the XML is damaged ({error}). Download or copy it again."
        page = f", in or after the page {walk.title!r}" if walk and walk.title else ""
        raise InputError(f"near byte {scanner.offset if scanner else 0:,} of the XML{page}: {cause}") from error
    output.tables.flush()
    return walk.reading


def _reported(
    records: Iterator[order.Record], scanner: Scanner, report: Callable[[int], None]
) -> Iterator[order.Record]:
    due = 0
    for record in records:
        if scanner.offset >= due:
            report(scanner.offset)
            due = scanner.offset + _REPORT_BYTES
        yield record


class _Walk:
    """Goes through a file's pages, holding back what another file may bear on."""

    def __init__(self, output: Output, *, is_at_start: bool) -> None:
        self._output = output
        self.reading = Reading()
        self.title: str | None = None
        self._history: PageHistory | None = None
        self._is_at_start = is_at_start
        self._first_page: DumpPage | None = None
        self._opening: Opening | None = None
        self._is_gathering_opening = self._is_in_opening_day = False

    def end_page(self) -> None:
        if self._history:
            self._end_day(self._history.page, self._history.day)
            self._history.add_redirect()
            self._history = None

    def turn_to(self, page: DumpPage) -> None:
        self.end_page()
        self._is_at_start &= self.title is None
        self._is_gathering_opening = self._is_in_opening_day = False
        namespaces = self._output.options.namespaces
        is_wanted = namespaces is None or page.namespace in namespaces
        self.title, self._history = page.title, PageHistory(page, self._output) if is_wanted else None
        if self._is_at_start and is_wanted:
            self._first_page = page
        self.reading.pages += is_wanted and self._output.active

    def add(self, revision: Revision) -> None:
        history, output = self._history, self._output
        if history is None:
            return
        if output.active and is_within(revision.timestamp, output.options.period):
            if revision.is_imported:
                self.reading.left_out[IMPORTED] += 1
            else:
                self.reading.revisions += 1
        if self._is_at_start and revision.parent_id:
            self._opening = Opening(history.page, [])
            self._is_gathering_opening = self._is_in_opening_day = True
        self._is_at_start = False
        if self._opening and self._is_gathering_opening:
            self._opening.revisions.append(revision)
            self._is_gathering_opening = revision.text is None and len(self._opening.revisions) < _LONGEST_OPENING
            if output.active and revision.text:
                Text(revision.text).checked()  # Damage is reported now, while the file is known.
            output.active = False
            history.add(revision)
            return
        had_day = history.day is not None
        ended = history.add(revision)
        if ended or (history.day and not had_day):
            self._end_day(history.page, ended)

    def finish(self) -> None:
        closing = None
        if history := self._history:
            history.add_redirect()
            closing = Closing.of(history)
            if self._opening and self._is_in_opening_day:
                self._opening.reaches_end = True
                self._end_day(history.page, history.day)
        self.reading.seam = Seam(self._output.site, self._opening, closing, self._first_page)

    def _end_day(self, page: DumpPage, day: Day | None) -> None:
        if self._opening and self._is_in_opening_day:
            self._opening.last_text = day.last.checked() if day and day.last else None
            self._is_in_opening_day = False
        else:
            self._output.add_day(page, day)
