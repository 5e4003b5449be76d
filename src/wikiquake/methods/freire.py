"""What the two methods of Freire et al. share: their corrections and their checks. See docs/freire.md."""

import polars as pl

from wikiquake.edits import ARTICLE_NAMESPACE
from wikiquake.errors import InputError
from wikiquake.signals.editors import IS_HUMAN

_LARGEST = 10**9


def fill_defaults(method: object, as_published: bool, **published_and_corrected: tuple[object, object]) -> None:
    """Give each parameter left at None its published or its corrected value."""
    for name, (published, corrected) in published_and_corrected.items():
        if getattr(method, name) is None:
            object.__setattr__(method, name, published if as_published else corrected)


def require_at_least(method: object, *, whole: bool, **minimums: float) -> None:
    for name, minimum in minimums.items():
        value = getattr(method, name)
        numeric = isinstance(value, int if whole else int | float) and not isinstance(value, bool)
        if not (numeric and minimum <= value <= _LARGEST):
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{name} must be {kind} from {minimum:g} to {_LARGEST:,}, not {value!r}")


def is_article_edit(ignore_bots: bool | None) -> pl.Expr:
    in_article = pl.col("namespace") == ARTICLE_NAMESPACE
    return in_article & IS_HUMAN if ignore_bots else in_article


def editor_key(merge_ipv6: bool | None) -> pl.Expr:
    """The marks' `editor`, or the paper's: every name and address by itself."""
    return pl.col("editor") if merge_ipv6 else pl.col("user").hash().alias("editor")
