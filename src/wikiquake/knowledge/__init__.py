"""What pages are about: their items, types, ancestors and redirects, from a local index or from Wikidata."""

from wikiquake.knowledge.building import IndexSummary, build_index
from wikiquake.knowledge.index import open_index
from wikiquake.knowledge.protocol import EntityClass, Knowledge

__all__ = ["EntityClass", "IndexSummary", "Knowledge", "build_index", "open_index"]
