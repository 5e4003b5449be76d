"""Editors' names in comments. Detection reads comments without them, so the live store need not keep them."""

import polars as pl

# User pages and contributions are among the links to other namespaces, under names that differ by language.
_PREFIXED_LINK = r"\[\[:?[^\[\]|:]+:[^ ][^\[\]]*\]\]"
_ADDRESS = r"(?-u:\b)(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]{1,4}(?::[0-9A-Fa-f]{1,4}){7})(?-u:\b)"
_NAME = rf"{_ADDRESS}|~2[0-9]{{3}}-[0-9-]+|\{{\{{[^{{}}|]{{1,12}}\|[^{{}}]*\}}\}}|@[^ ]+"


def without_names(comments: pl.Expr) -> pl.Expr:
    """A name written out in plain words cannot be told, and stays."""
    return (
        comments.str.replace_all(_PREFIXED_LINK, "[[…:…]]")
        .str.replace_all(_NAME, "…")
        .str.replace(r"^[^\[]+ moved page \[\[", "… moved page [[")
    )
