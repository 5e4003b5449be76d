"""The edit table's `claims` and `withdrawn`, from the changed lines that a table holds."""

from collections.abc import Sequence
from functools import cache

import polars as pl

from wikiquake.model.edits import ARTICLE_NAMESPACE, SCHEMA
from wikiquake.sources.options import CHANGED_LINES
from wikiquake.sources.tables import values
from wikiquake.wikitext.claims import ClaimReader, Said


def with_claims(edits: pl.DataFrame) -> pl.DataFrame:
    """Read the `added` and `removed` wikitext of the articles' edits that have no claims yet."""
    absent = dict.fromkeys(CHANGED_LINES, pl.String()) | {name: SCHEMA[name] for name in ("new", "claims", "withdrawn")}
    edits = edits.with_columns(pl.lit(None, kind).alias(name) for name, kind in absent.items() if name not in edits)
    is_unread = _is_wikitext(edits["added"]) | _is_wikitext(edits["removed"])
    is_unread &= edits["claims"].is_null() & edits["namespace"].eq_missing(ARTICLE_NAMESPACE)
    is_unread &= edits["timestamp"].is_not_null() & edits["title"].is_not_null()
    if not is_unread.any():
        return edits
    reader_of = cache(ClaimReader)
    rows = edits.filter(is_unread).select(
        "wiki", "title", pl.col("removed", "added").fill_null(""), pl.col("timestamp").dt.date(), "new"
    )
    said = [
        reader_of(wiki).read_lines(title, removed, added, day, new=bool(new))
        for wiki, title, removed, added, day, new in rows.iter_rows()
    ]
    # Few rows have text, so the columns are built for those alone and then spread out.
    places = (is_unread.cum_sum() - 1).set(~is_unread, None)
    return _with_columns(edits, *(column.gather(places) for column in _columns(said)))


def with_said(edits: pl.DataFrame, said: Sequence[Said | None]) -> pl.DataFrame:
    """One for each row. With None, the row stays as it is."""
    return _with_columns(edits, *_columns(said))


def _columns(said: Sequence[Said | None]) -> tuple[pl.Series, pl.Series]:
    withdrawn = pl.Series([each and each.withdrawn for each in said], dtype=SCHEMA["withdrawn"])
    return values.assertion_lists([each and each.claims for each in said]), withdrawn


def _with_columns(edits: pl.DataFrame, claims: pl.Series, withdrawn: pl.Series) -> pl.DataFrame:
    return edits.with_columns(claims=pl.coalesce(claims, "claims"), withdrawn=pl.coalesce(withdrawn, "withdrawn"))


def _is_wikitext(cells: pl.Series) -> pl.Series:
    """Many tables have counts or flags under these names. Each cell tells for itself, however the rows are batched."""
    has_word = cells.str.contains(r"\p{L}\p{M}*\p{L}").fill_null(False)
    short = cells.set(cells.str.len_bytes().fill_null(0) > len("verdadero"), None)
    return has_word & (short.is_null() | (~values.is_missing(short) & values.flags(short).is_null()))
