"""The one shape that every source is read into.

A node is a Wikidata id (`Q5`) or a prefixed name (`yago:Elvis`, `schema:Person`).

    relation   subject            object
    page       a title in `wiki`  the node it is about
    redirect   a title in `wiki`  the node it leads to
    same       a YAGO node        its Wikidata id
    subclass   a class            a class above it
    type       a node             a class it belongs to
"""

from collections.abc import Callable
from typing import Literal

import polars as pl

Relation = Literal["page", "redirect", "same", "subclass", "type"]
FACT_SCHEMA = pl.Schema(dict.fromkeys(("relation", "wiki", "subject", "object"), pl.String))

Note = Callable[[str], None]
"""Takes a remark about the file being read, for the user."""
