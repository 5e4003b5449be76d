"""The stream, over three short connections in turn: live, rewound and resumed."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from statistics import median_low

import polars as pl

from wikiquake._support.phrases import counted
from wikiquake.doctor.checks import REPORT_IT, Result, judge_clock
from wikiquake.model.edits import no_edits
from wikiquake.sources.feed import LinksAdded
from wikiquake.sources.problems import MAX_MALFORMED_SHARE
from wikiquake.sources.stream import EventStream
from wikiquake.sources.stream.client import GAP_SECONDS

# Further than one batch can catch up, so that resuming from there differs from starting at the present.
REWIND_SECONDS = 3600
ENOUGH_EDITS = 30
# Of the time. The live connection needs more, since the client holds its first events for up to 10 seconds.
_LIVE_SHARE, _BACKLOG_SHARE = 0.4, 0.25
# A sample's time is the median of this many edits, since a single one may be dated anyhow.
_DATING_EDITS = 5
_NEEDED_COLUMNS = ("user", "comment", "delta", "rev_id", "parent_id")


@dataclass
class _Sample:
    edits: pl.DataFrame = field(default_factory=no_edits)
    links: int = 0
    malformed: int = 0
    has_gap: bool = False
    position: str | None = None
    # The server's clock less this machine's.
    skew: int = 0

    @property
    def delay(self) -> int:
        return max(int(time.time()) + self.skew - self.last, 0)

    @property
    def first(self) -> int:
        return int(median_low(self.edits["timestamp"].dt.epoch("s").head(_DATING_EDITS)))

    @property
    def last(self) -> int:
        return int(median_low(self.edits["timestamp"].dt.epoch("s").tail(_DATING_EDITS)))


def check_stream(
    open_stream: Callable[[int | None], EventStream], wikis: Sequence[str], seconds: float, *, is_busy: bool
) -> Iterator[Result]:
    """`open_stream` takes the second to start from. The connections share `seconds`.

    A stream that `is_busy`, as Wikimedia's is, has edits in any few seconds.
    """
    stream = open_stream(None)
    live = _listen(stream, None, seconds * _LIVE_SHARE, catch_up=True)
    delay, now = live.delay if live.edits.height else None, int(time.time())
    # The client makes up for a fast clock but not for a slow one, and a wrong clock should fail one check only.
    rewound = _listen(open_stream(now + max(live.skew, 0) - REWIND_SECONDS), None, seconds * _BACKLOG_SHARE)
    edits, malformed = pl.concat([live.edits, rewound.edits]), live.malformed + rewound.malformed
    if malformed > max(1, MAX_MALFORMED_SHARE * edits.height):
        yield "FAIL", f"{stream.name} sent {malformed:,} unreadable events and {edits.height:,} edits. {REPORT_IT}"
    elif edits.is_empty():
        yield "FAIL", f"{stream.name} sent no edits. Check the address, and that no proxy holds back its events."
    else:
        links = counted(live.links + rewound.links, "change")
        yield "pass", f"{stream.name} sent {counted(edits.height, 'edit')} and {links} of links."
    if edits.is_empty():
        return
    yield _fields(edits)
    if silent := [wiki for wiki in wikis if wiki not in edits["wiki"]]:
        yield "skip", f"None was on {', '.join(silent)}. That is usual for a small wiki; otherwise check --wiki."
    yield judge_clock(live.skew)
    if delay is not None:
        yield _delay(delay)
    else:
        advice = " Check that no proxy holds back its events." * is_busy
        yield (
            "FAIL" if is_busy else "skip",
            f"No new edit came, so its delay is unknown.{advice}",
        )
    yield _rewinding(rewound, now + live.skew)
    if rewound.edits.height:
        yield _resuming(rewound, _listen(stream, rewound.position, seconds * _BACKLOG_SHARE))


def _listen(stream: EventStream, position: str | None, seconds: float, *, catch_up: bool = False) -> _Sample:
    """To `catch_up` is to read on through a backlog, with which some servers start."""
    sample, deadline = _Sample(), time.monotonic() + seconds
    with closing(stream.batches(position, threading.Event())) as batches:
        for batch in batches:
            if batch.trouble and not (sample.malformed or batch.malformed):
                raise OSError(batch.trouble)
            sample.edits = pl.concat([sample.edits, batch.edits])
            sample.links += sum(isinstance(item, LinksAdded) for item in batch.news)
            sample.malformed += batch.malformed
            sample.has_gap |= bool(batch.gaps)
            sample.position = batch.position or sample.position
            sample.skew = sample.skew if batch.now is None else batch.now - int(time.time())
            is_behind = catch_up and batch.edits.height and sample.delay > GAP_SECONDS
            # Of a resumed connection only the start matters.
            is_full = sample.edits.height + sample.malformed >= (1 if position else ENOUGH_EDITS)
            if batch.trouble or (is_full and not is_behind) or time.monotonic() > deadline:
                break
    return sample


def _fields(edits: pl.DataFrame) -> Result:
    if not (absent := [name for name in _NEEDED_COLUMNS if edits[name].null_count() == edits.height]):
        return "pass", "Edits have their editor, comment, change of size and revision ids."
    if edits.height < ENOUGH_EDITS:
        return "skip", f"No edit has {', '.join(absent)}, but there are too few to judge."
    return "FAIL", f"No edit has {', '.join(absent)}. Try the other --stream. {REPORT_IT}"


def _delay(seconds: int) -> Result:
    text = f"Its newest edits are {counted(seconds, 'second')} old."
    if seconds > GAP_SECONDS:
        return "FAIL", f"{text} Alerts would be as late. Try again later, or follow one wiki with --api-url."
    return "pass", text


def _rewinding(sample: _Sample, present: int) -> Result:
    back = present - sample.first if sample.edits.height else 0
    if GAP_SECONDS < back <= REWIND_SECONDS + GAP_SECONDS:
        return "pass", f"Asked for the last hour, it began {counted(round(back / 60), 'minute')} back."
    began = f"began {back // 60:,} minutes back" if back > GAP_SECONDS else "sent no earlier edits"
    return "FAIL", (
        f"Asked for the last hour, it {began}, so --rewind will not work. "
        "Check that it keeps a history, and that any proxy passes on the parameter `since`."
    )


def _resuming(before: _Sample, after: _Sample) -> Result:
    if after.edits.is_empty():
        return "skip", "No edit came after reconnecting, so resuming is untested."
    advice = "Check that any proxy passes on the header Last-Event-ID and the parameter `since`."
    # The client itself notices a stream that resumes too late.
    if after.has_gap:
        return "FAIL", f"After reconnecting it skipped ahead, so every cut would lose edits. {advice}"
    if after.first < before.last - GAP_SECONDS:
        return "FAIL", f"After reconnecting it went back {(before.last - after.first) // 60:,} minutes. {advice}"
    return "pass", "After reconnecting it resumed where it had stopped."
