"""Edits without their editors' names, and with all that detection reads."""

import hashlib

import polars as pl

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.wikis import WIKIDATA
from wikiquake.signals.editors import TEMPORARY_PREFIX, EditorKind, identities, mark_editors
from wikiquake.signals.names import without_names
from wikiquake.signals.reports import SETS_DEATH_DATE
from wikiquake.signals.reverts import announces_revert
from wikiquake.wikitext.cues import phrase_pattern

ACCOUNT_PREFIX = "#"


def opaque(name: str, secret: bytes) -> str:
    return hashlib.blake2b(name.encode(), key=secret, digest_size=8).hexdigest()


def anonymised(edits: pl.DataFrame, secret: bytes) -> pl.DataFrame:
    """Editors become keys that tell only their kind. So do pages other than articles, often named for a user."""

    def keys(names: pl.Series) -> pl.Series:
        distinct = names.drop_nulls().unique()
        hashed = [opaque(name, secret) for name in distinct]
        return names.replace(distinct, pl.Series(hashed, dtype=pl.String))

    kind, comment = pl.lit(mark_editors(edits)["kind"]), without_names(pl.col("comment"))
    logged_out = kind.is_in([EditorKind.ADDRESS, EditorKind.TEMPORARY])
    is_article = pl.col("namespace") == ARTICLE_NAMESPACE
    others = edits.select(pl.when(~is_article).then("title")).to_series()
    # A revert's summary names whom it undid, in wording that differs by tool and language.
    reason = comment.str.extract(phrase_pattern("chore"), 0)
    as_revert = pl.concat_str(pl.lit("Reverted"), reason, separator=": ", ignore_nulls=True)
    # The link to the property is no user's page.
    statement = pl.when(pl.col("wiki") == WIKIDATA).then(pl.col("comment").str.extract(SETS_DEATH_DATE, 0))
    comment = pl.coalesce(statement + without_names(pl.col("comment").str.replace(SETS_DEATH_DATE, "")), comment)
    return edits.with_columns(
        user=pl.when(logged_out).then(pl.lit(TEMPORARY_PREFIX)).otherwise(pl.lit(ACCOUNT_PREFIX))
        + keys(identities(edits["user"])),
        bot=pl.when(kind == EditorKind.BOT).then(True).otherwise("bot"),
        title=pl.when(is_article).then("title").otherwise(pl.format("Ns{}:{}", "namespace", keys(others))),
        comment=pl.when(~is_article).then(None).when(announces_revert(edits)).then(as_revert).otherwise(comment),
    )
