"""What must be known of a whole input before its first slice is detected on, and preparing each slice with it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from wikiquake.knowledge import Knowledge
from wikiquake.knowledge.page_facts import item_facts, link_facts, redirect_facts
from wikiquake.model.edits import no_edits
from wikiquake.model.history import History
from wikiquake.model.page_facts import PAGE_KEY, page_facts
from wikiquake.model.period import within
from wikiquake.model.wikis import WIKIDATA
from wikiquake.signals.links import former_articles, redirects_in
from wikiquake.signals.page_facts import apply_to_edits
from wikiquake.signals.reports import SETS_DEATH_DATE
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
    # Asks the knowledge as little as it can, which takes the whole input as one slice.
    sparing: bool = False
    # Lets through Wikidata's edits that set a date of death, although that wiki is not selected.
    death_dates: bool = False

    @property
    def needs_survey(self) -> bool:
        return self.knowledge is not None or not self.redirects.is_empty()

    def survey(self, batches: Iterable[pl.DataFrame]) -> Survey:
        total = Survey()
        for batch in batches:
            edits, tally = self.selection.split(batch)
            linking = edits.select("wiki", "title", "links").filter(pl.col("links").list.len() > 0)
            history = History(linking, redirects=redirects_in(redirect_facts(linking, self.redirects, self.knowledge)))
            total += Survey(tally, former_articles(history), missing_parents(batch))
        return total

    def chunks(self, edits: pl.DataFrame, survey: Survey, tallies: list[Tally]) -> Iterator[pl.DataFrame]:
        """A slice's selected edits, with the facts about their pages applied. Its tally goes to `tallies`."""
        selected, tally = self.selection.split(edits)
        selected = apply_to_edits(selected, self._facts(selected, survey))
        tallies.append(tally.with_columns_of(selected))
        is_left_out = self.death_dates and tally.has_wikidata and not self.selection.wants(WIKIDATA)
        edits = self._with_death_dates(selected, edits, tally) if is_left_out else selected
        return edits.iter_slices(2 * SLICE_ROWS)

    def _with_death_dates(self, selected: pl.DataFrame, edits: pl.DataFrame, tally: Tally) -> pl.DataFrame:
        """Each edit keeps its place among those of its second, as in a watch."""
        is_selected = pl.col("wiki").is_in(tally.selected["wiki"].implode())
        sets_date = (pl.col("wiki") == WIKIDATA) & pl.col("comment").str.contains(SETS_DEATH_DATE)
        edits = within(edits, self.selection.read).with_row_index()
        dates = edits.filter(sets_date).with_columns(item="title")
        places = edits.select(pl.col("index").filter(is_selected)).to_series()
        return pl.concat([pl.DataFrame([places, *selected]), dates]).sort("index").drop("index")

    def _facts(self, edits: pl.DataFrame, survey: Survey) -> pl.DataFrame:
        parts = []
        # Items only serve to join wikis.
        if self.knowledge and (survey.tally.has_several_wikis or (self.death_dates and survey.tally.has_wikidata)):
            parts.append(item_facts(edits, self.knowledge, sparing=self.sparing))
        if self.needs_survey and edits["links"].count():
            redirects = link_facts(edits, self.redirects, self.knowledge)
            parts.append(redirects.join(survey.former_articles, on=PAGE_KEY, how="anti"))
        return page_facts(*parts)
