"""How busy each wiki has been, so that a count of editors means the same in a sample and in the full stream."""

import polars as pl

from wikiquake.methods.fused.scoring.context import WINDOW

_TICK = 300
_COUNTS = ("visits", "shared_visits", "first_visits", "second_visits")


class WikiTraffic:
    """Per wiki and five minutes: editors' first edits of an article, those that met another editor, and those that
    were their editor's first and second of any article."""

    _ticks: pl.DataFrame

    def __init__(self) -> None:
        self._ticks = pl.DataFrame(schema={"wiki": pl.String, "tick": pl.Int64, **dict.fromkeys(_COUNTS, pl.Int64)})

    def add(self, edits: pl.DataFrame) -> None:
        arrival = pl.col("arrival")
        ticks = edits.lazy().group_by("wiki", tick=pl.col("at") // _TICK)
        fresh = ticks.agg(
            visits=arrival.sum(),
            shared_visits=(arrival & (pl.col("crowd") > 1)).sum(),
            first_visits=(arrival & (pl.col("other_pages") == 0)).sum(),
            second_visits=(arrival & (pl.col("other_pages") == 1)).sum(),
        )
        kept = self._ticks.lazy().filter(pl.col("tick") >= (edits["at"][0] - WINDOW) // _TICK)
        self._ticks = pl.concat([kept, fresh], how="vertical_relaxed").group_by("wiki", "tick").sum().collect()

    def measure(self, edits: pl.DataFrame) -> pl.DataFrame:
        """Each edit's wiki's counts over the finished ticks of the window before it."""
        asked = edits.lazy().select("wiki", tick=pl.col("at") // _TICK)
        ticks = pl.concat([self._ticks.lazy().join(asked, on="wiki", how="semi"), asked.unique()], how="diagonal")
        sums = (
            ticks.group_by("wiki", "tick")
            .sum()
            .sort("wiki", "tick")
            .with_columns(pl.col(_COUNTS).rolling_sum_by("tick", f"{WINDOW // _TICK}i", closed="left").over("wiki"))
        )
        return (
            asked.join(sums, on=["wiki", "tick"], how="left", maintain_order="left")
            .select(pl.col(_COUNTS).fill_null(0))
            .collect()
        )
