"""One edit as an event or an API reply states it."""

from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter

import msgspec
import polars as pl

from wikiquake.model.edits import SCHEMA


class EditRow(msgspec.Struct, kw_only=True, gc=False):
    """Titles and hashes are still as the source spells them; `to_edit_table` normalises them in bulk."""

    timestamp: datetime
    wiki: str | None = None
    namespace: int | None = None
    title: str
    user: str | None = None
    bot: bool | None = None
    minor: bool | None = None
    new: bool | None = None
    delta: int | None = None
    size: int | None = None
    comment: str | None = None
    tags: list[str] | None = None
    page_id: int | None = None
    rev_id: int | None = None
    parent_id: int | None = None
    sha1: str | None = None
    item: str | None = None
    newcomer: bool | None = None


def rows_to_frame(rows: Sequence[EditRow]) -> pl.DataFrame:
    return pl.DataFrame(
        pl.Series(name, list(map(attrgetter(name), rows)), dtype=SCHEMA[name], strict=False)
        for name in EditRow.__struct_fields__
    )


def size_change(size: int | None, size_before: int | None) -> int | None:
    return None if size is None or size_before is None else size - size_before
