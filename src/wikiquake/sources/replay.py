"""Edits from a file, played as if they were live."""

import threading
import time
from bisect import bisect_left
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import polars as pl

from wikiquake.model.edits import AT
from wikiquake.model.simulated import is_simulated
from wikiquake.sources.feed import Batch

_BATCH_ROWS = 15_000
_TICK_SECONDS = 0.25


@dataclass(frozen=True)
class Replay:
    """`edits` are in order of time. `speed` is the seconds played in one; None is as fast as possible."""

    name: str
    edits: pl.DataFrame
    speed: float | None = None
    head_start_seconds: int = 0
    # Seconds, in order, that no batch runs past, because something is due then.
    breaks: Sequence[int] = ()

    @property
    def is_simulated(self) -> bool:
        return not self.edits.is_empty() and is_simulated(self.edits["timestamp"][self.edits.height // 2].date())

    def batches(self, position: str | None, stop: threading.Event) -> Generator[Batch, None, None]:
        at = self.edits.select(AT).to_series()
        done = first = int(position or 0)
        began = time.monotonic()
        while done < len(at) and not stop.is_set():
            end, until = min(done + _BATCH_ROWS, len(at)), None
            if self.speed:
                now = max(at[first], at[0] + self.head_start_seconds) + int((time.monotonic() - began) * self.speed)
                end = min(end, at.search_sorted(min(now, at[-1]), side="right"))
                until = min(now, at[end] - 1) if end < len(at) else None
            is_waiting = end - done < _BATCH_ROWS and end < len(at)
            due = bisect_left(self.breaks, at[done])
            if due < len(self.breaks) and end > done and self.breaks[due] < at[end - 1]:
                until, is_waiting = self.breaks[due], False
                end = at.search_sorted(until, side="right")
            yield Batch(edits=self.edits[done:end], position=str(end), until=until)
            if is_waiting:
                stop.wait(_TICK_SECONDS)
            done = end
