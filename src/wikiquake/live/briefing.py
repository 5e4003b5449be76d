"""What a store has found, for someone who was not watching."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from wikiquake._support.version import __version__
from wikiquake.live.activity import story_in
from wikiquake.live.event_table import select_events, with_quotes
from wikiquake.live.store import Store, reading
from wikiquake.model.changes import briefing_order, has_news
from wikiquake.model.detection import Detection, InputSummary, Manifest
from wikiquake.model.events import Event, Level, levels_from, moment
from wikiquake.model.filters.topics import ALL_TOPICS, Topics
from wikiquake.model.story_details import StoryDetails


def whats_new(events: Iterable[Event], since: datetime, top: int | None = None) -> list[Event]:
    """The stories detected `since` a time, by kind, and then the older ones that have changed."""
    return briefing_order((event for event in events if has_news(event, since)), since, top)


def briefing(
    store: Store,
    since: datetime | timedelta | None = None,
    top: int | None = None,
    topics: Topics = ALL_TOPICS,
    include_merged: bool = False,
    level: Level = "notable",
) -> Detection:
    """The events with an edit `since` a time, or since that long before the store's latest edit.

    They are in a briefing's order, and without `since` the biggest is first.
    """
    closed = store.get("closed") or 0
    first = closed - since.total_seconds() if isinstance(since, timedelta) else since.timestamp() if since else None
    conditions: dict[str, tuple[object, ...]] = {"1" if include_merged else "status != 'merged'": ()}
    conditions["level IN (SELECT value FROM json_each(?))"] = (json.dumps(levels_from(level)),)
    if first is not None:
        conditions["end >= ?"] = (first,)
    conditions |= {condition: (value,) for condition, value in topics.conditions()}
    values = [value for several in conditions.values() for value in several]
    limit = top if top and first is None else -1
    events = select_events(
        store, f"{' AND '.join(conditions)} ORDER BY score DESC, detected_at, id LIMIT ?", [*values, limit]
    )
    events = with_quotes(store, events)
    start = None if first is None else moment(max(int(first), 0))
    methods = store.get("methods", {})
    manifest = Manifest(
        version=__version__,
        method=", ".join(methods),
        parameters=methods,
        start=start,
        simulated=store.get("simulated", False),
        inputs=(InputSummary(name=str(store.path), format="store", edits=store.get("counts", {}).get("edits", 0)),),
    )
    return Detection(briefing_order(events, start, top) if start else events, manifest, partial(_stories, store.path))


def _stories(path: Path, events: Sequence[Event]) -> list[StoryDetails]:
    with reading(path) as store:
        return [story_in(store, event) for event in events]
