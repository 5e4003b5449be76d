"""What must be known of a whole input before its first slice is detected on, and preparing each slice with it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from wikiquake.knowledge import Knowledge
from wikiquake.knowledge.enrichment import redirects_among, redirects_from_links, with_items
from wikiquake.model.edits import no_edits
from wikiquake.model.history import History
from wikiquake.signals.links import former_articles, with_links_resolved
from wikiquake.sources.parents import missing_parents
from wikiquake.sources.selection import Scope, Tally
from wikiquake.sources.slices import SLICE_ROWS


@dataclass(frozen=True)
class Survey:
    """Surveys of an input's parts add up."""

    tally: Tally = field(default_factory=Tally.of_nothing)
    former_articles: pl.DataFrame = field(default_factory=lambda: no_edits().select("wiki", "title"))
    missing_parents: pl.Series = field(default_factory=lambda: no_edits()["parent_id"])

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            self.tally + other.tally,
            pl.concat([self.former_articles, other.former_articles]),
            pl.concat([self.missing_parents, other.missing_parents]),
        )


@dataclass(frozen=True)
class Preparation:
    """Only a method that reads links and items is given `redirects` and `knowledge`."""

    selection: Scope
    redirects: pl.DataFrame
    knowledge: Knowledge | None

    @property
    def needs_survey(self) -> bool:
        return self.knowledge is not None or not self.redirects.is_empty()

    def survey(self, batches: Iterable[pl.DataFrame]) -> Survey:
        total = Survey()
        for batch in batches:
            edits, tally = self.selection.split(batch)
            linking = edits.select("wiki", "title", "links").filter(pl.col("links").list.len() > 0)
            history = History(linking, redirects=redirects_among(linking, self.redirects, self.knowledge))
            total += Survey(tally, former_articles(history), missing_parents(batch))
        return total

    def chunks(self, edits: pl.DataFrame, survey: Survey, tallies: list[Tally]) -> Iterator[pl.DataFrame]:
        """A slice's selected edits, with their items and resolved links. Its tally goes to `tallies`."""
        edits, tally = self.selection.split(edits)
        if self.knowledge and survey.tally.has_several_wikis:
            edits = with_items(edits, self.knowledge, sparing=False)
            tally = tally.with_columns_of(edits)
        tallies.append(tally)
        if self.needs_survey and edits["links"].count():
            redirects = redirects_from_links(edits, self.redirects, self.knowledge)
            lasting = redirects.join(survey.former_articles, on=["wiki", "title"], how="anti")
            edits = with_links_resolved(History(edits, redirects=lasting))
        return (chunk.rechunk() for chunk in edits.iter_slices(2 * SLICE_ROWS))
