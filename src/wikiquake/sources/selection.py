"""The part of the edits that a run is about, its wikis and its period, and what there was to choose from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from wikiquake.errors import InputError
from wikiquake.model.detection import InputSummary
from wikiquake.model.edits import KNOWN_AT, SCHEMA, available_columns, no_edits
from wikiquake.model.period import Period, is_within, within
from wikiquake.model.wikis import WIKIDATA, database_name, is_encyclopedia
from wikiquake.sources import LoadedEdits


def wiki_names(wiki: str | Iterable[str] | None) -> list[str]:
    return list(dict.fromkeys(map(database_name, as_typed(wiki))))


def as_typed(wiki: str | Iterable[str] | None) -> list[str]:
    lists = [wiki] if isinstance(wiki, str) else wiki or []
    return [name.strip() for names in lists for name in names.split(",") if name.strip()]


@dataclass(frozen=True)
class Tally:
    """What some edits held. Tallies add up."""

    # wiki, day, wanted (the wiki is), edits, first, last, and how many of the edits are `read` and `reported`
    days: pl.DataFrame
    columns: frozenset[str]

    @staticmethod
    def of_nothing() -> "Tally":
        return Scope().split(no_edits())[1]

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(pl.concat([self.days, other.days]), self.columns | other.columns)

    @property
    def signals(self) -> tuple[str, ...]:
        return tuple(name for name in SCHEMA if name in self.columns)

    @property
    def has_several_wikis(self) -> bool:
        return self.selected["wiki"].n_unique() > 1

    @property
    def has_wikidata(self) -> bool:
        return WIKIDATA in self.days["wiki"]

    def with_columns_of(self, edits: pl.DataFrame) -> "Tally":
        return replace(self, columns=frozenset(available_columns(edits)))

    def meets(self, period: Period) -> bool:
        after_start = not period.start or pl.col("last") >= period.start
        return not self.days.filter(after_start, not period.end or pl.col("first") < period.end).is_empty()

    @property
    def selected(self) -> pl.DataFrame:
        return self.days.filter("wanted", pl.col("read") > 0)

    def edits_by_day(self) -> dict[str, dict[date, int]]:
        by_wiki: dict[str, dict[date, int]] = {}
        for wiki, day, count in self.selected.group_by("wiki", "day").agg(pl.sum("read")).sort("wiki", "day").rows():
            by_wiki.setdefault(wiki, {})[day] = count
        return by_wiki


@dataclass(frozen=True)
class Scope:
    """Without `wikis`, every encyclopedia. The `read` period is the `reported` one with any warm-up."""

    wikis: Sequence[str] = ()
    reported: Period = field(default_factory=Period)
    read: Period = field(default_factory=Period)

    def split(self, edits: pl.DataFrame) -> tuple[pl.DataFrame, Tally]:
        days = (
            edits.lazy()
            .group_by("wiki", day=pl.col("timestamp").dt.epoch("d"))
            .agg(
                edits=pl.len(),
                first=KNOWN_AT.min(),
                last=KNOWN_AT.max(),
                read=_count_within(self.read),
                reported=_count_within(self.reported),
            )
            .collect()
        )
        wanted = list(filter(self.wants, days["wiki"].unique()))
        days = days.with_columns(pl.col("day").cast(pl.Date), wanted=pl.col("wiki").is_in(wanted))
        edits = within(edits, self.read)
        edits = edits if days["wanted"].all() else edits.filter(pl.col("wiki").is_in(wanted))
        return edits, Tally(days, frozenset(available_columns(edits)))

    def wants(self, wiki: str) -> bool:
        return wiki in self.wikis if self.wikis else is_encyclopedia(wiki)

    def of(self, loaded: LoadedEdits) -> tuple[LoadedEdits, Tally]:
        edits, tally = self.split(loaded.edits)
        self.check(tally, loaded.inputs)
        return replace(loaded, edits=edits), tally

    def check(self, tally: Tally, inputs: Sequence[InputSummary]) -> None:
        """Refuse a choice that misses all the edits."""
        wanted = tally.days.filter("wanted")
        if tally.days.height and not wanted.height:
            wikis = tally.days.group_by("wiki").agg(pl.sum("edits")).sort("edits", "wiki", descending=[True, False])
            raise InputError(
                f"{', '.join(summary.name for summary in inputs[:3])}: "
                f"no edits of {' or '.join(self.wikis) or 'a Wikipedia'}. "
                f"Choose one that is there with --wiki: {', '.join(wikis['wiki'].head(5))}."
            )
        if wanted.height and not wanted["reported"].sum():
            first, last = wanted.select(pl.min("first"), pl.max("last")).row(0)
            span = f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC"
            raise InputError(f"no edits lie between --from and --to: the input runs from {span}.")


def _count_within(period: Period) -> pl.Expr:
    return pl.len() if period == Period() else is_within(period).sum()
