"""The edit table: one row an edit, the same columns whatever the source."""

import polars as pl

from wikiquake.model.claims import ASSERTION

DEFAULT_WIKI = "enwiki"
ARTICLE_NAMESPACE = 0
TIME = pl.Datetime("us", "UTC")

SCHEMA = pl.Schema(
    {
        "timestamp": TIME,
        "wiki": pl.String(),
        "namespace": pl.Int32(),
        "title": pl.String(),
        "user": pl.String(),
        "bot": pl.Boolean(),
        "minor": pl.Boolean(),
        "new": pl.Boolean(),
        "delta": pl.Int64(),
        "size": pl.Int64(),
        "comment": pl.String(),
        "tags": pl.List(pl.String()),
        "page_id": pl.Int64(),
        "rev_id": pl.Int64(),
        "parent_id": pl.Int64(),
        "sha1": pl.String(),
        "item": pl.String(),
        "links": pl.List(pl.String()),
        "links_touched": pl.List(pl.String()),
        "words": pl.List(pl.String()),
        # When a late edit reached a live stream. Null means at its timestamp.
        "known_at": TIME,
        # Whether the editor's account is brand-new, where the source tells.
        "newcomer": pl.Boolean(),
        # What the edit's text claims, and the keys of the claims that it took away. Null where no text was read.
        "claims": pl.List(ASSERTION),
        "withdrawn": pl.List(pl.String()),
        # When the text reached a live watch. Null means with its edit.
        "claims_at": TIME,
        # Facts about the page as it stood, on only some of its edits. See model/page_facts.py.
        "page_description": pl.String(),
        "page_categories": pl.List(pl.String()),
        "page_links": pl.List(pl.String()),
        "page_languages": pl.List(pl.String()),
    }
)
FACT_COLUMNS = ("page_description", "page_categories", "page_links", "page_languages")
REQUIRED = ("timestamp", "title", "user")

KNOWN_AT = pl.coalesce("known_at", "timestamp")
"""The order in which edits are consumed."""


def second_of(time: pl.Expr) -> pl.Expr:
    """Rounded up, so that no event is dated before an edit that it rests on."""
    return (time.dt.epoch("us") + 999_999) // 1_000_000


AT = second_of(KNOWN_AT).alias("at")
"""The second at which an edit counts."""


def known_at(edits: pl.DataFrame) -> pl.Series:
    return edits.select(KNOWN_AT).to_series() if edits["known_at"].count() else edits["timestamp"]


def conform(edits: pl.DataFrame) -> pl.DataFrame:
    """Give well-typed edits exactly the table's columns. What the source lacks is null."""
    return edits.select(
        (pl.col(name) if name in edits.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in SCHEMA.items()
    )


def with_own_text(edits: pl.DataFrame) -> pl.DataFrame:
    """One title keeps alive the whole buffer that it was read into, until it is written anew."""
    texts = pl.col(pl.String) + "", pl.col(pl.List(pl.String)).list.eval(pl.element() + "")
    claim = pl.element().struct.with_fields(
        *(pl.field(field.name) + "" for field in ASSERTION.fields if field.dtype == pl.String),
        pl.field("sources").list.eval(pl.element() + ""),
    )
    return edits.rechunk().with_columns(*texts, pl.col(pl.List(ASSERTION)).list.eval(claim)).rechunk()


def no_edits() -> pl.DataFrame:
    return pl.DataFrame(schema=SCHEMA)


def available_columns(edits: pl.DataFrame) -> list[str]:
    """The columns that hold at least one value."""
    return [name for name in SCHEMA if edits[name].null_count() < edits.height]
