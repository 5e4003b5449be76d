"""The descriptions and categories that an input's edits carry, kept only for pages that may be in the news."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

import polars as pl

from wikiquake._support.ahead import ahead
from wikiquake.methods import causal
from wikiquake.methods.fused import FusedTracker
from wikiquake.methods.fused.scoring.scorer import ScoredEdits
from wikiquake.model.edits import TIME, with_own_text
from wikiquake.model.events import Event
from wikiquake.model.page_facts import PAGE_KEY, page_facts
from wikiquake.signals.page_facts import apply_to_events, classified_pages


def run(tracker: causal.Tracker, chunks: Iterable[pl.DataFrame]) -> tuple[list[Event], pl.DataFrame]:
    """As `causal.run`, with the page facts."""
    with ahead(causal.observe(tracker, ((chunk, None) for chunk in chunks))) as observations:
        return follow(tracker, observations)


def follow(tracker: causal.Tracker, observations: Iterable[causal.Observation]) -> tuple[list[Event], pl.DataFrame]:
    """As `causal.follow`, with the page facts."""
    parts: list[pl.DataFrame] = []
    if isinstance(tracker, FusedTracker):
        tracker.keeps_turns = False

    def noted() -> Iterator[causal.Observation]:
        for observation in observations:
            if isinstance(scored := observation.observed, ScoredEdits) and scored.edits is not None:
                parts.extend(_stated(scored.edits))
            yield observation

    return causal.follow(tracker, noted()), page_facts(*parts).unique(maintain_order=True)


def _stated(edits: pl.DataFrame) -> Iterator[pl.DataFrame]:
    if edits["page_description"].count() or edits["page_categories"].count():
        facts = edits.select(
            *PAGE_KEY,
            known_at=pl.from_epoch("at").cast(TIME),
            description="page_description",
            categories="page_categories",
        )
        yield with_own_text(facts.filter(pl.any_horizontal(pl.col("description", "categories").is_not_null())))


def as_they_stood(events: Sequence[Event], facts: pl.DataFrame) -> list[Event]:
    """Apply the facts known by the end of the day after each event's last, since a page has many events in its life."""
    if not facts["known_at"].count():
        return apply_to_events(events, facts)
    pages = pl.DataFrame(list(classified_pages(events)), dict.fromkeys(PAGE_KEY, pl.String), orient="row")
    facts = facts.join(pages, on=PAGE_KEY, how="semi", maintain_order="left")
    by_day: dict[datetime, list[Event]] = defaultdict(list)
    for event in events:
        by_day[event.end.replace(hour=0, minute=0, second=0, microsecond=0)].append(event)
    applied: dict[str, Event] = {}
    for day, its in by_day.items():
        is_known = (pl.col("known_at") < day + timedelta(days=2)).fill_null(True)
        known = facts.filter(is_known, pl.col("title").is_in([title for _, title in classified_pages(its)]))
        applied |= {event.id: event for event in apply_to_events(its, known)}
    return [applied[event.id] for event in events]
