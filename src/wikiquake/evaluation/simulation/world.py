"""The simulated wiki's clock, pages and people, as numbers, and the draft edits made from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from wikiquake._support.arrays import Floats, Ints, Mask, expand
from wikiquake.evaluation.simulation.names import Editor
from wikiquake.evaluation.simulation.styles import STYLE_NUMBERS

HOUR = 3600
DAY = 24 * HOUR
# English Wikipedia is busiest in the European evening, at about 1.6 times its morning low.
_BUSIEST_HOUR = 18
_DAILY_SWING = 0.24
# Popularity falls as rank^-0.75, after a plateau that keeps ordinary pages from looking like news.
_POPULARITY_POWER = 4
_POPULARITY_PLATEAU = 0.17
_IPV6_SHARE_OF_ADDRESSES = 0.36
_ADDRESSES = 2**24


class PlantedLabel(NamedTuple):
    topic: int
    label: str
    story: str | None
    category: str | None
    why: str
    news: str | None = None


@dataclass
class World:
    """A topic is a page's subject, the same in every wiki. Those from `pages` on have a part to play.

    `start`, `seconds` and `edits` are those of the stretch being simulated.
    """

    rng: np.random.Generator
    start: datetime
    seconds: int
    edits: int
    wikis: Sequence[str]
    pages: int
    titles: dict[int, str] = field(default_factory=dict)
    labels: list[PlantedLabel] = field(default_factory=list)
    created: list[int] = field(default_factory=list)
    # By a story's lead: its place, and its plot's wordings.
    reports: dict[int, tuple[str, tuple[str, ...]]] = field(default_factory=dict)
    earlier_edits: int = 0
    places_taken: int = 0
    _reserved: int = 0

    def advance(self, seconds: int, edits: int) -> None:
        """Move on to the next stretch."""
        self.start += timedelta(seconds=self.seconds)
        self.earlier_edits += self.edits
        self.seconds, self.edits, self.labels, self.created, self.reports = seconds, edits, [], [], {}

    @property
    def daily_edits(self) -> float:
        return self.edits * DAY / self.seconds

    def new_topics(self, count: int) -> Ints:
        self._reserved += count
        return np.arange(-count, 0) + self.pages + self._reserved

    def topics(self, count: int) -> Ints:
        """Ordinary topics, the popular ones more often."""
        floor = _POPULARITY_PLATEAU**_POPULARITY_POWER
        rank = (self.rng.uniform(_POPULARITY_PLATEAU, 1, count) ** _POPULARITY_POWER - floor) / (1 - floor)
        return (rank * self.pages).astype(np.int64)

    def targets(self, count: int) -> Ints:
        """Ordinary topics to link to. Links favour the popular ones far more than edits do."""
        return self.zipf(count, self.pages, plateau=10)

    def zipf(self, count: int, ranks: int, plateau: float) -> Ints:
        """Ranks from 0, each as likely as 1 / (rank + plateau)."""
        drawn: Floats = plateau * np.expm1(self.rng.random(count) * np.log1p(ranks / plateau))
        return drawn.astype(np.int64)

    def times(self, count: int) -> Ints:
        """Seconds since the start, following the daily rhythm."""
        grid = np.linspace(0, self.seconds, self.seconds // HOUR + 2)
        hours = (self.start.timestamp() + (grid[1:] + grid[:-1]) / 2) / HOUR
        busy = np.cumsum(1 + _DAILY_SWING * np.cos((hours - _BUSIEST_HOUR) * np.pi / 12))
        seconds: Floats = np.interp(self.rng.random(count) * busy[-1], np.append(0, busy), grid)
        return seconds.astype(np.int64)

    def homes(self, count: int) -> Ints:
        """Positions in `wikis`; the nth wiki is 1/n as busy as the first."""
        weights = 1 / np.arange(1, len(self.wikis) + 1)
        return self.rng.choice(len(weights), count, p=weights / weights.sum())

    def chance(self, share: float | Floats, count: int) -> Mask:
        return self.rng.random(count) < share

    def members(self, count: int, per_daily_edit: float, kind: Editor = Editor.ACCOUNT) -> Ints:
        """Editors from a standing group whose size follows the wiki's. Smaller groups are the core of larger ones."""
        return self.rng.integers(0, max(8, int(self.daily_edits * per_daily_edit)), count) * len(Editor) + kind

    def visitors(self, count: int, anonymous: float) -> Ints:
        """Editors who seldom come back."""
        kinds = np.where(self.chance(_IPV6_SHARE_OF_ADDRESSES, count), Editor.IPV6, Editor.IPV4)
        addresses = self.rng.integers(0, _ADDRESSES, count) * len(Editor) + kinds
        return np.where(self.chance(anonymous, count), addresses, self.members(count, 4))

    def heavy_tail(self, count: int, scale: float, shape: float, most: float) -> Ints:
        """Counts from 1 to `most`, of which (1 + n / scale)^-shape exceed n."""
        quantiles = self.rng.uniform((1 + most / scale) ** -shape, 1, count)
        return 1 + (scale * (quantiles ** (-1 / shape) - 1)).astype(np.int64)

    def runs(self, starts: Ints, lengths: Ints, median_gap: float) -> tuple[Ints, Ints, Ints]:
        """A run of moments from each start: their seconds, their run, and their position in it."""
        steps, owners = expand(np.zeros_like(lengths), lengths)
        elapsed = np.cumsum(1 + (self.rng.lognormal(np.log(median_gap), 1, len(owners))).astype(np.int64))
        return starts[owners] + elapsed - elapsed[np.arange(len(owners)) - steps], owners, steps

    def draft(
        self, second: Ints, wiki: Ints, topic: Ints, editor: Ints, style: str | Ints, namespace: Ints | int = 0
    ) -> pl.DataFrame:
        """Edits as numbers. What overruns the end comes round to the start, so that both are equally busy."""
        columns = {
            "second": (second % self.seconds, np.uint32),
            "wiki": (wiki, np.uint16),
            "topic": (topic, np.uint32),
            "editor": (editor, np.uint32),
            "style": (STYLE_NUMBERS[style] if isinstance(style, str) else style, np.uint8),
            "namespace": (namespace, np.uint8),
        }
        return pl.DataFrame(
            {name: np.broadcast_to(values, len(second)).astype(dtype) for name, (values, dtype) in columns.items()}
        )
