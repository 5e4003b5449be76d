"""What surrounded each edit when it was made: the page's crowd, and what else its editor was doing."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wikiquake._support.arrays import mix
from wikiquake.model.events import moment
from wikiquake.signals.windows import Visits, next_equal
from wikiquake.wikitext.cues import phrase_pattern

HOUR = 3600
WINDOW = 36 * HOUR
# The fewest editors that tell a page's news from one person's work and someone's correction of it.
CROWD = 3

EDITOR_CONTEXT = ("other_pages", "other_dated", "other_happenings", "other_crowded")
CONTEXT_SCHEMA = pl.Schema(
    {
        "topic": pl.UInt64(),
        "dated": pl.Boolean(),
        "happening": pl.Boolean(),
        "crowd": pl.Int32(),
        "elsewhere": pl.Int32(),
        "arrival": pl.Boolean(),
        **dict.fromkeys(EDITOR_CONTEXT, pl.Int32()),
    }
)


def describe_titles(edits: pl.DataFrame) -> pl.DataFrame:
    """`dated` (the current year is in the title), `happening`, and `topic`, which is one across languages."""
    title = pl.col("title")
    topic = pl.when(pl.col("item").is_null()).then(title.hash(6)).otherwise(pl.col("item").hash(7))
    at = edits["at"].to_numpy()
    periods, first = [pl.LazyFrame(schema={name: CONTEXT_SCHEMA[name] for name in ("topic", "dated", "happening")})], 0
    while first < len(at):
        pattern, valid_until = current_years(at[first])
        stop = int(np.searchsorted(at, valid_until))
        period = edits.lazy().slice(first, stop - first)
        periods.append(
            period.select(
                topic=topic,
                dated=title.str.contains(pattern),
                happening=title.str.contains(phrase_pattern("happening")),
            )
        )
        first = stop
    return pl.concat(periods).collect()


def current_years(at: int) -> tuple[str, int]:
    """A pattern for the years that count as current at a time, and the time from which it no longer holds."""
    now = moment(at)
    # Seasons and stories run over the new year, so January still belongs to the old one too.
    if now.month == 1:
        return f"{now.year}|{now.year - 1}", int(datetime(now.year, 2, 1, tzinfo=UTC).timestamp())
    year_end = int(datetime(now.year, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()) + 1
    return f"{now.year}|{now.year - 1}[–/-]{now.year % 100:02}", year_end


def add_context(earlier: pl.DataFrame, fresh: pl.DataFrame) -> pl.DataFrame:
    """Complete `fresh`, which has its titles described, from the `earlier` edits that have their context."""
    columns = ["at", "page", "editor", "topic", "wiki", "article", "person", "dated", "happening"]
    both = pl.concat([earlier.select(columns), fresh.select(columns)])
    at, page, editor, article, person, dated, happening = (
        both[name].to_numpy() for name in ("at", "page", "editor", "article", "person", "dated", "happening")
    )
    old = earlier.height
    repeat = next_equal(mix(page, editor))
    # NumPy releases the interpreter's lock, so the two sorts run side by side.
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(Visits, editor, at, repeat, WINDOW)
        crowd = Visits(page, at, repeat, WINDOW).count(person)
        crowd[:old] = earlier["crowd"].to_numpy()
        kinds = (article, dated & article, happening & article, (crowd >= CROWD) & article)
        by_editor = pending.result()
        others = pool.map(lambda kind: by_editor.count(kind) - kind, kinds)
        arrival = person & article
        arrival[repeat[(repeat >= 0) & (at[repeat] - at < WINDOW)]] = False
        computed = {"crowd": crowd, "elsewhere": _editors_elsewhere(both), "arrival": arrival}
        computed.update(zip(EDITOR_CONTEXT, others, strict=True))
    return fresh.with_columns(pl.Series(name, values[old:]) for name, values in computed.items())


def _editors_elsewhere(edits: pl.DataFrame) -> NDArray[np.int32]:
    """How many more editors each edit's topic has in all languages than in its own."""
    if (edits["wiki"] == edits["wiki"][0]).all():
        return np.zeros(edits.height, dtype=np.int32)
    at, topic, editor, person = (edits[name].to_numpy() for name in ("at", "topic", "editor", "person"))
    here = mix(topic, edits["wiki"].hash(8).to_numpy())
    everywhere, local = (Visits(key, at, next_equal(mix(key, editor)), WINDOW).count(person) for key in (topic, here))
    return everywhere - local
