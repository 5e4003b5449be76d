"""A period's edits, with the two tables that only a full-text dump can add."""

from dataclasses import dataclass, field

import polars as pl

_TEXTS = pl.List(pl.String())

PAGE_DAY_SCHEMA = pl.Schema(
    {
        "wiki": pl.String(),
        "title": pl.String(),
        "page_id": pl.Int64(),
        "day": pl.Date(),
        # As in the edit table, but between the last text before the day and the last text of the day.
        "links": _TEXTS,
        "links_touched": _TEXTS,
        "words": _TEXTS,
    }
)
REDIRECT_SCHEMA = pl.Schema({"wiki": pl.String(), "title": pl.String(), "target": pl.String()})


@dataclass(frozen=True)
class History:
    """`page_days` has a row for each article and UTC day with an edit; `redirects`, one for each redirect."""

    edits: pl.DataFrame
    page_days: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=PAGE_DAY_SCHEMA))
    redirects: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=REDIRECT_SCHEMA))
