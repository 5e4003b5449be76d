"""A live stream adds a small chunk to a frame every second, and each one slows every later operation."""

from itertools import takewhile

import polars as pl

from wikiquake.model.edits import with_own_text

_SMALL_ROWS = 20_000
_MAX_SMALL_CHUNKS = 16


def tidied(frame: pl.DataFrame) -> pl.DataFrame:
    """Join the small chunks at the end once they are many or make a large one, and leave the rest uncopied."""
    lengths = max(frame, key=pl.Series.n_chunks).chunk_lengths()
    small = list(takewhile(lambda rows: rows < _SMALL_ROWS, reversed(lengths)))
    if len(small) <= _MAX_SMALL_CHUNKS and (len(small) < 2 or sum(small) < _SMALL_ROWS):
        return frame
    joined = with_own_text(frame.tail(sum(small)))
    return pl.concat([frame.head(frame.height - joined.height), joined])
