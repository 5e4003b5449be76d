"""What the five methods share: their parameters, and the way from a history to events."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import polars as pl

from wikiquake.errors import InputError
from wikiquake.methods.parameters import fill_defaults, require_at_least
from wikiquake.methods.wikipevent.activity import COLUMNS, Activity, Content, Selection, summarise
from wikiquake.methods.wikipevent.clusters import Clusters
from wikiquake.methods.wikipevent.report import EvidenceWording, report
from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.events import Event, ranked
from wikiquake.model.history import History

_MAX_DELTA_DAYS = 366
_SUPPLIERS = {
    "links": "A full-text XML history dump supplies it, directly or through `wikiquake extract`",
    "words": "A full-text XML history dump supplies it, directly or through `wikiquake extract --words`",
}


class Ontology(Protocol):
    """The lookups that the methods need; each returns rows for the titles that it knows."""

    def classes(self, wiki: str, titles: pl.Series) -> pl.DataFrame: ...

    def ancestors(self, wiki: str, titles: pl.Series, levels: int = 3) -> pl.DataFrame: ...


def required(ontology: Ontology | None, by: str) -> Ontology:
    if ontology is None:
        raise InputError(f"{by} needs the pages' types. Build an index with `wikiquake index`, or give --wikidata.")
    return ontology


def knows_some(answers: pl.DataFrame, titles: pl.Series, wiki: str) -> pl.DataFrame:
    """An index of another wiki would otherwise give no events, and no reason."""
    if answers.is_empty() and len(titles):
        raise InputError(
            f"no type is known of any page of {wiki}, such as {titles[0]!r}. Index a source that covers it."
        )
    return answers


@dataclass(frozen=True, kw_only=True)
class Retrospective(ABC):
    """None takes the corrected or the published default."""

    name: ClassVar[str]
    content: ClassVar[Content] = "links"
    wording: ClassVar[EvidenceWording]

    as_published: bool = False
    delta_days: int = 7
    # The paper's Dataset A, and with `over_edits=50` its Dataset B.
    entities_only: bool = False
    over_edits: int = 0
    ignore_reverts: bool | None = None
    ignore_bots: bool | None = None
    resolve_redirects: bool | None = None

    def __post_init__(self) -> None:
        corrections = dict.fromkeys(("ignore_reverts", "ignore_bots", "resolve_redirects"), (False, True))
        fill_defaults(self, self.as_published, **corrections)
        require_at_least(self, whole=True, delta_days=0, over_edits=0)
        if self.delta_days > _MAX_DELTA_DAYS:
            raise InputError(f"delta_days must be at most {_MAX_DELTA_DAYS}, not {self.delta_days}")

    def check(self, ontology: Ontology | None) -> None:
        """Refuse, before the input is read, what could not be finished."""
        if self.entities_only:
            required(ontology, "--entities-only")

    def detect(self, history: History, ontology: Ontology | None = None) -> list[Event]:
        """The events of a whole period, biggest first."""
        self.check(ontology)
        if history.edits.height and not any(history.edits[column].count() for column in COLUMNS[self.content]):
            raise InputError(f"{self.name} needs the column `{self.content}`. {_SUPPLIERS[self.content]}.")
        selection = Selection(
            content=self.content,
            net_of_day=self.as_published,
            ignore_reverts=bool(self.ignore_reverts),
            ignore_bots=bool(self.ignore_bots),
            resolve_redirects=bool(self.resolve_redirects),
            over_edits=self.over_edits,
        )
        events = []
        for wiki in history.edits["wiki"].filter(history.edits["namespace"] == ARTICLE_NAMESPACE).unique():
            activity = summarise(history, wiki, selection)
            clusters = self.clusters(activity, self._candidates(activity, ontology), ontology)
            events += report(self.name, self.wording, activity, clusters)
        return ranked(events)

    @abstractmethod
    def clusters(self, activity: Activity, candidates: pl.Series, ontology: Ontology | None) -> Clusters:
        """The events among the `candidates`, which are page numbers."""

    def _candidates(self, activity: Activity, ontology: Ontology | None) -> pl.Series:
        pages = activity.pages.filter(pl.col("edits") > self.over_edits)
        if self.entities_only and ontology is not None:
            entities = knows_some(
                ontology.classes(activity.wiki, pages["title"]), pages["title"], activity.wiki
            ).drop_nulls("entity_class")
            pages = pages.join(entities, on="title", how="semi")
        return pages["page"]
