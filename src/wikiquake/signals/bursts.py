"""The batched model of Kleinberg, "Bursty and Hierarchical Structure in Streams" (2002), for many pages at once."""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wikiquake._support.arrays import Floats, Ints

_CELLS_A_BATCH = 4_000_000


def burst_states(counts: Ints, totals: Ints, *, scaling: float, cost: float, states: int) -> NDArray[np.int8]:
    """The cheapest sequence of states for each row of `counts`, which holds one page's share of `totals` by bin.

    State 0 emits at the page's overall rate, and state i at `scaling`**i times it. Rising one state costs
    `cost` × ln(bins + 1) and falling is free. Of equally cheap paths, the one that is lower later wins.
    """
    pages, bins = counts.shape
    levels = np.arange(states + 1)
    rates = counts.sum(axis=1, keepdims=True) / max(totals.sum(), 1) * scaling**levels
    possible = (rates > 0) & (rates < 1)
    safe = np.where(possible, rates, 0.5)
    # The binomial coefficient is the same in every state, and so is left out.
    per_hit, per_trial = np.log1p(-safe) - np.log(safe), -np.log1p(-safe)
    barred = np.where(possible | (levels == 0), 0, np.inf)
    moves = np.maximum(levels[:, None] - levels, 0) * cost * math.log(bins + 1)

    cheapest: Floats = np.tile(np.where(levels == 0, 0, np.inf), (pages, 1))
    came_from = np.empty((bins, pages, states + 1), dtype=np.int8)
    for time in range(bins):
        routes = cheapest[:, None, :] + moves
        came_from[time] = routes.argmin(axis=2)
        cheapest = routes.min(axis=2) + counts[:, time, None] * per_hit + totals[time] * per_trial + barred

    path = np.empty((pages, bins), dtype=np.int8)
    state, rows = cheapest.argmin(axis=1), np.arange(pages)
    for time in reversed(range(bins)):
        path[:, time] = state
        state = came_from[time, rows, state]
    return path


def bursting_days(volumes: pl.DataFrame, totals: Ints, *, scaling: float, cost: float, states: int) -> pl.DataFrame:
    """The `page` and `day` of every burst, from each page's `edits` by `day`, a position in `totals`."""
    # Each edit saves at most ln(scaling) a state, so a page with fewer cannot pay for the rise.
    fewest = cost * math.log(len(totals) + 1) / math.log(scaling)
    volumes = volumes.filter(pl.col("edits").sum().over("page") > fewest).sort("page")
    pages, row = np.unique(volumes["page"].to_numpy(), return_inverse=True)
    day, edits = volumes["day"].to_numpy(), volumes["edits"].to_numpy()
    found = [volumes.select("page", "day").clear()]
    batch = max(_CELLS_A_BATCH // len(totals), 1)
    for first in range(0, len(pages), batch):
        cells = slice(*np.searchsorted(row, [first, first + batch]))
        counts = np.zeros((min(batch, len(pages) - first), len(totals)), dtype=np.int64)
        counts[row[cells] - first, day[cells]] = edits[cells]
        rows, days = burst_states(counts, totals, scaling=scaling, cost=cost, states=states).nonzero()
        found.append(pl.DataFrame({"page": pages[first + rows], "day": days}, schema=found[0].schema))
    return pl.concat(found)
