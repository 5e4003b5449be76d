"""Knowledge from Wikidata's API, asked for once and then kept in a cache."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import polars as pl

from wikiquake.knowledge.cache import Cache
from wikiquake.knowledge.entities import Entity, Reply
from wikiquake.knowledge.hierarchy import Hierarchy, distinct
from wikiquake.knowledge.places import default_cache
from wikiquake.knowledge.protocol import Knowledge
from wikiquake.model.wikis import host

if TYPE_CHECKING:
    from wikiquake.action_api import ActionApi, Params

WIKIDATA_URL = "https://www.wikidata.org/w/api.php"
# The most that wbgetentities takes.
BATCH_SIZE = 50
_TYPE, _PARENT = "type ", "parent "

_Answers = dict[str, list[str]]


def open_wikidata(
    *, url: str = WIKIDATA_URL, contact: str | None = None, cache: Path | None = None, patient: bool = True
) -> Knowledge:
    """`cache` is a folder, by default the user's. Nothing is asked until a lookup needs it.

    Unless it is `patient`, a lookup fails rather than wait for a busy Wikidata.
    """
    from wikiquake.action_api import ActionApi

    answers = Cache((cache or default_cache()) / "wikidata.sqlite")
    api = ActionApi(url, contact)
    return Wikidata(api if patient else api.impatient(), answers)


class Wikidata(Hierarchy):
    def __init__(self, api: "ActionApi", cache: Cache) -> None:
        self._api, self._cache = api, cache
        self.name = f"Wikidata at {api.url}"

    def items(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        def fetch(batch: list[str]) -> _Answers:
            entities = self._entities({"sites": wiki, "titles": batch, "props": "sitelinks", "sitefilter": wiki})
            return {title: [entity.id] for entity in entities.values() if (title := entity.titles().get(wiki))}

        asked = distinct(titles)
        # Only Wikimedia's wikis have items, and no title is empty or holds a separator of the API's lists.
        asked = asked.filter(asked.str.contains(r"^[^|\x1f]+$")) if host(wiki) else asked.clear()
        return self._recall(f"item in {wiki}", asked, fetch).select(title="key", item="answer").sort("title")

    def redirects(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        """Wikidata does not know a wiki's redirects."""
        return pl.DataFrame(schema={"title": pl.String, "target": pl.String})

    def _nodes(self, wiki: str, titles: pl.Series) -> pl.DataFrame:
        return self.items(wiki, titles).rename({"item": "node"})

    def _types(self, nodes: pl.Series) -> pl.DataFrame:
        return self._edges(nodes, _TYPE)

    def _parents(self, classes: pl.Series) -> pl.DataFrame:
        return self._edges(classes, _PARENT)

    def _edges(self, nodes: pl.Series, kind: str) -> pl.DataFrame:
        def fetch(batch: list[str]) -> _Answers:
            return {
                item: [_TYPE + above for above in entity.types()] + [_PARENT + above for above in entity.parents()]
                for item, entity in self._entities({"ids": batch, "props": "claims"}).items()
            }

        answer = pl.col("answer").str
        edges = self._recall("edges", nodes, fetch).filter(answer.starts_with(kind))
        return edges.select(node="key", parent=answer.strip_prefix(kind)).unique()

    def _recall(self, question: str, keys: pl.Series, fetch: Callable[[list[str]], _Answers]) -> pl.DataFrame:
        """Each `key` with each `answer`. Batches are stored as they come, so an interruption loses none."""
        question = f"{question} at {self._api.url}"
        wanted = keys.sort().to_list()
        answers = self._cache.get(question, wanted)
        unknown = [key for key in wanted if key not in answers]
        for start in range(0, len(unknown), BATCH_SIZE):
            batch = unknown[start : start + BATCH_SIZE]
            found = fetch(batch)
            fresh = {key: found.get(key, []) for key in batch}
            self._cache.put(question, fresh)
            answers |= fresh
        rows = [(key, answer) for key, several in answers.items() for answer in several]
        return pl.DataFrame(rows, schema={"key": pl.String, "answer": pl.String}, orient="row")

    def _entities(self, params: "Params") -> dict[str, Entity]:
        """The entities by the id asked for, which for a merged item is not its own."""
        reply = self._api.get({"action": "wbgetentities", **params})
        try:
            entities = msgspec.convert(reply, Reply).entities
        except msgspec.ValidationError as error:
            raise OSError(f"{self._api.url} did not answer as Wikidata does ({error}). Check the address.") from error
        return entities | {
            entity.redirects["from"]: entity for entity in entities.values() if "from" in entity.redirects
        }

    def __exit__(self, *_: object) -> None:
        self._api.close()
