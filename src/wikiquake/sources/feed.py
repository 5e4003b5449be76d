"""What a live source hands to the watch loop. Times are seconds since 1970, and titles are normalised."""

import threading
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from wikiquake.model.edits import no_edits

# A time no further ahead of a clock than this agrees with it.
FUTURE_SECONDS = 60
# How far back a feed starts again when its position turns out to lie in the future.
REREAD_SECONDS = 24 * 3600


def is_ahead(saved: int | None, now: int) -> bool:
    """Whether a saved time is further ahead of the source's clock than any believed event could have put it."""
    return saved is not None and saved > now + 3 * FUTURE_SECONDS


@dataclass(frozen=True, kw_only=True)
class PageNews:
    """Something other than an edit happened to an article, after this many of its batch's edits."""

    after: int
    wiki: str
    title: str


@dataclass(frozen=True, kw_only=True)
class Move(PageNews):
    new_title: str


@dataclass(frozen=True, kw_only=True)
class Deletion(PageNews):
    restored: bool = False


@dataclass(frozen=True, kw_only=True)
class Suppression(PageNews):
    """The wiki hid a revision's comment or text; with no `rev_id`, those of the whole page."""

    rev_id: int | None = None


@dataclass(frozen=True, kw_only=True)
class LinksAdded(PageNews):
    """The page's rendered links changed. A template's doing borrows the `rev_id` of the page's latest edit."""

    rev_id: int
    at: int
    links: Sequence[str]
    # The addresses outside the wiki that name a year.
    sources: Sequence[str] = ()


@dataclass(frozen=True)
class Gap:
    """A span whose edits could not be had."""

    start: int
    end: int
    cause: str


@dataclass(frozen=True, kw_only=True)
class Batch:
    # An edit table in order of arrival. It may hold late edits, and copies of earlier ones.
    edits: pl.DataFrame = field(default_factory=no_edits)
    news: Sequence[PageNews] = ()
    # Where to resume so that nothing after this batch is missed. None leaves it as it was.
    position: str | None = None
    # No more edits are expected up to this second; one that comes anyway is late.
    until: int | None = None
    # The source's own clock, once known. No time in the batch is much later: a misdated edit gets the feed's time.
    now: int | None = None
    malformed: int = 0
    gaps: Sequence[Gap] = ()
    # What is wrong with the source now, in plain words. None when all is well.
    trouble: str | None = None


class Feed(Protocol):
    @property
    def name(self) -> str:
        """Fit to be shown: no password or token."""

    def batches(self, position: str | None, stop: threading.Event) -> Generator[Batch, None, None]:
        """From a stored `position`, or from the feed's own start, until `stop` is set or the source ends.

        A batch comes at least twice a second, empty if need be, and a failure is a batch's `trouble`, never the end.
        """
