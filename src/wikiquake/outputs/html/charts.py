"""A story's edits over time. The stylesheet colours the curves."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import accumulate, chain, groupby

from wikiquake._support.phrases import duration
from wikiquake.model.events import Event
from wikiquake.model.story_details import BIN_SECONDS, LEAD_IN_SECONDS, StoryDetails

_STEPS = 48
# A sparkline has no axis, so a lone edit must not look like a burst.
_LEAST_SCALE = 5


@dataclass(frozen=True)
class Span:
    """A story's time, cut into equal steps of whole bins."""

    first: int
    step: int
    steps: int

    @classmethod
    def of(cls, event: Event, lead_in: int = LEAD_IN_SECONDS) -> "Span":
        first = (int(event.start.timestamp()) - lead_in) // BIN_SECONDS
        bins = max(int(max(event.end, event.detected_at).timestamp()) // BIN_SECONDS - first + 1, 1)
        per_step = math.ceil(bins / _STEPS)
        return cls(first * BIN_SECONDS, per_step * BIN_SECONDS, math.ceil(bins / per_step))

    def counts(self, activity: Iterable[tuple[int, int]]) -> tuple[int, ...]:
        counts = [0] * self.steps
        for at, edits in activity:
            if 0 <= (step := (at - self.first) // self.step) < self.steps:
                counts[step] += edits
        return tuple(counts)

    def time(self, step: float, event: Event) -> datetime:
        return datetime.fromtimestamp(self.first + step * self.step, event.start.tzinfo)

    def percent(self, time: datetime) -> float:
        return round(100 * (time.timestamp() - self.first) / (self.step * self.steps), 1)


@dataclass(frozen=True)
class Sparkline:
    """`path` fills a square of 100 units, in which the detection is at `detected`."""

    path: str
    detected: float
    peak: int
    step: str


@dataclass(frozen=True)
class Chart:
    """A curve for each page, all on one scale."""

    paths: list[str]
    # For a page with earlier edits that the event does not count, a curve that includes them.
    with_earlier: list[str | None]
    detected: float
    peak: int
    step: str
    # The times at the left edge, the middle and the right edge.
    ticks: list[datetime]


def sparkline(story: StoryDetails) -> Sparkline | None:
    span = Span.of(story.event)
    counts = span.counts(chain.from_iterable(story.activity))
    if not (peak := max(counts)):
        return None
    path = _path(counts, max(peak, _LEAST_SCALE))
    return Sparkline(path, span.percent(story.event.detected_at), peak, duration(span.step))


def chart_of(story: StoryDetails) -> Chart | None:
    span = Span.of(story.event)
    pages = [span.counts(activity) for activity in story.activity]
    if not (peak := max(map(max, pages), default=0)):
        return None
    counted = [_last(counts, page.edits) for counts, page in zip(pages, story.event.pages, strict=False)]
    return Chart(
        paths=[_path(counts, peak) for counts in counted],
        with_earlier=[None if all_ == own else _path(all_, peak) for all_, own in zip(pages, counted, strict=True)],
        detected=span.percent(story.event.detected_at),
        peak=peak,
        step=duration(span.step),
        ticks=[span.time(span.steps * share, story.event) for share in (0, 0.5, 1)],
    )


def _last(counts: tuple[int, ...], edits: int) -> tuple[int, ...]:
    """A method counts a page's edits from when it takes the page up, so those that it counts are the latest."""
    earlier = sum(counts) - edits
    return tuple(min(count, max(so_far - earlier, 0)) for count, so_far in zip(counts, accumulate(counts), strict=True))


@lru_cache(maxsize=4096)
def _path(counts: tuple[int, ...], peak: int) -> str:
    """The outline of a histogram, as an SVG path."""
    corners, step = [(0.0, 0.0)], 0
    for count, run in groupby(counts):
        left, step = step, step + len(list(run))
        corners += [(round(100 * x / len(counts), 1), math.ceil(100 * count / peak)) for x in (left, step)]
    return "M " + " L ".join(f"{x:.1f} {100 - y:.1f}" for x, y in (*corners, (100, 0)))
