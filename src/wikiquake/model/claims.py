"""A claim: something that an edit newly asserts about the last few days."""

import datetime
from typing import Literal, get_args

import msgspec
import polars as pl

Kind = Literal[
    "death", "disaster", "attack", "conflict", "election", "office", "legal", "business", "science", "sport", "culture"
]
KINDS: tuple[Kind, ...] = get_args(Kind)
# What nobody had scheduled.
SUDDEN_KINDS: frozenset[Kind] = frozenset(("death", "disaster", "attack", "conflict", "office", "legal"))

Basis = Literal["death", "new_page", "template", "date", "source", "list", "wikidata", "summary", "section", "title"]
"""What shows a claim. The first five need the edit's text, and the last four stand in for it."""


class Assertion(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A claim as one edit makes it: an item of the edit table's `claims`. Its text is untrusted."""

    # Names what is asserted within its page, so that a later edit can reword or withdraw it.
    key: str
    basis: Basis
    kind: Kind | None = None
    date: datetime.date | None = None
    sentence: str | None = None
    sources: tuple[str, ...] = ()
    # The key of what the page said before, if this only rewords it or brings a newer figure.
    replaces: str | None = None
    # The article that it is about, if that is not the edited one: a name added to a list of deaths.
    subject: str | None = None


ASSERTION = pl.Struct(
    {
        **dict.fromkeys(("key", "basis", "kind"), pl.String()),
        "date": pl.Date(),
        "sentence": pl.String(),
        "sources": pl.List(pl.String()),
        **dict.fromkeys(("replaces", "subject"), pl.String()),
    }
)
DEATH_KEY = "death"
"""A page's subject dies once, wherever and however the page says so."""
MAX_TEXT_DELAY = 12 * 3600
"""Text that arrives more seconds than this after its edit is not read."""


class Claim(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """A claim that stands, with the edit that last worded it."""

    at: datetime.datetime
    sentence: str | None = None
    kind: Kind | None = None
    date: datetime.date | None = None
    wiki: str
    title: str
    diff_url: str | None = None
    sources: tuple[str, ...] = ()
    basis: Basis
    rev_id: int | None = None
