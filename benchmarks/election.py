"""A simulated election night: one hub, thousands of parts, and editors who are on a few of them each."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

_START = datetime(2031, 5, 8, 1, tzinfo=UTC)
_SECONDS = 10 * 3600
_EDITS_A_PART, _EDITS_AN_EDITOR, _HUB_SHARE = 8, 5, 0.05


def election_night(edits: int) -> pl.DataFrame:
    chance = np.random.default_rng(1)
    parts = pl.Series(chance.integers(edits // _EDITS_A_PART + 1, size=edits))
    return pl.select(
        timestamp=_START + pl.duration(seconds=pl.Series(np.sort(chance.integers(_SECONDS, size=edits)))),
        title=pl.when(pl.Series(chance.random(edits) < _HUB_SHARE))
        .then(pl.lit("2031 Velmoran general election"))
        .otherwise(pl.format("2031 Velmoran general election in District {}", parts)),
        user=pl.format("Editor {}", pl.Series(chance.integers(edits // _EDITS_AN_EDITOR + 1, size=edits))),
    )
