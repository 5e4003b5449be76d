"""The result of one run: its events, and the manifest that says how they were made."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from typing import TYPE_CHECKING, overload
from weakref import WeakValueDictionary

import msgspec
import polars as pl
from msgspec.structs import replace

from wikiquake._support.phrases import counted
from wikiquake._support.version import __version__
from wikiquake.errors import InputError
from wikiquake.model.edits import TIME
from wikiquake.model.events import Event, Level
from wikiquake.model.filters.event_filter import EventFilter, Names
from wikiquake.model.period import Period, When
from wikiquake.model.simulated import is_simulated
from wikiquake.model.story_details import StoryDetails

if TYPE_CHECKING:
    from wikiquake.outputs.html.notebook import Figure

EVENT_FORMAT_VERSION = 1
UNNAMED = "unnamed"
"""The method of events that name none."""


class InputSummary(msgspec.Struct, frozen=True, kw_only=True):
    """What came out of one input."""

    name: str
    format: str
    bytes: int | None = None
    edits: int
    malformed: int = 0
    first_problem: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    """The period that an extracted folder covers."""
    api: str | None = None
    """The api.php that the edits were fetched from."""
    over_edits: int = 0
    """Only the pages with more edits than this were fetched with their text."""
    left_out: dict[str, int] = {}
    """Counts of whatever else was not read, by a phrase that starts with a noun: "revision of deleted pages"."""

    def warnings(self) -> list[str]:
        """A sentence on the malformed rows and one on the rest that was left out, where there is any."""
        skipped = f"{self.name}: skipped {counted(self.malformed, 'malformed row')}; first, {self.first_problem}"
        phrases = [(count, what.split(" ", 1)) for what, count in sorted(self.left_out.items())]
        amounts = " and ".join(f"{counted(count, noun)} {reason}" for count, (noun, reason) in phrases)
        return [skipped] * bool(self.malformed) + [f"{self.name}: left out {amounts}."] * bool(amounts)


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """All that is needed to repeat a run, and to see what its input could and could not show."""

    format_version: int = EVENT_FORMAT_VERSION
    version: str
    method: str
    parameters: dict[str, object]
    start: datetime | None = None
    end: datetime | None = None
    simulated: bool = False
    inputs: tuple[InputSummary, ...] = ()
    knowledge: str | None = None
    signals: tuple[str, ...] = ()
    edits: dict[str, dict[date, int]] = {}
    titles: tuple[str, ...] = ()
    """The pages of a history, whose events are in order of time."""


_TEXTS = pl.List(pl.String())
_PAGE = pl.Struct(
    {
        **dict.fromkeys(("wiki", "title", "url"), pl.String()),
        "page_id": pl.Int64(),
        "item": pl.String(),
        **dict.fromkeys(("edits", "editors"), pl.Int64()),
    }
)
_DEVELOPMENT = pl.Struct({"at": TIME, "summary": pl.String(), "diff_url": pl.String(), "sources": _TEXTS})
_EDGE = pl.Struct({"source": pl.Int64(), "target": pl.Int64(), "kind": pl.String(), "weight": pl.Float64()})
_CLAIM = pl.Struct(
    {
        "at": TIME,
        **dict.fromkeys(("sentence", "kind"), pl.String()),
        "date": pl.Date(),
        **dict.fromkeys(("wiki", "title", "diff_url"), pl.String()),
        "sources": _TEXTS,
        "basis": pl.String(),
        "rev_id": pl.Int64(),
    }
)
EVENT_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("id", "method", "title"), pl.String()),
        **dict.fromkeys(("score", "confidence"), pl.Float64()),
        **dict.fromkeys(("level", "status", "merged_into", "category"), pl.String()),
        "flags": _TEXTS,
        **dict.fromkeys(("start", "end", "detected_at"), TIME),
        "pages": pl.List(_PAGE),
        "developments": pl.List(_DEVELOPMENT),
        "edges": pl.List(_EDGE),
        "evidence": _TEXTS,
        **dict.fromkeys(("headline", "kind"), pl.String()),
        **dict.fromkeys(("tipped_at", "breaking_at"), TIME),
        "claims": pl.List(_CLAIM),
        "countries": _TEXTS,
    }
)


# An event is plain data, so it finds its edits through a detection that is still in use.
_WITH_EDITS: "WeakValueDictionary[int, Detection]" = WeakValueDictionary()


@dataclass(frozen=True, repr=False)
class Detection(Sequence[Event]):
    """The events of one run, biggest first."""

    events: Sequence[Event]
    manifest: Manifest
    # Gives each event with what its edits show, for a report. None where the edits are not at hand.
    stories: Callable[[Sequence[Event]], list[StoryDetails]] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if self.stories:
            _WITH_EDITS[id(self)] = self

    @overload
    def __getitem__(self, index: int) -> Event: ...
    @overload
    def __getitem__(self, index: slice) -> "Detection": ...
    def __getitem__(self, index: int | slice) -> "Event | Detection":
        if isinstance(index, slice):
            return Detection(self.events[index], self.manifest, self.stories)
        return self.events[index]

    def __iter__(self) -> Iterator[Event]:
        return iter(self.events)

    def __len__(self) -> int:
        return len(self.events)

    def __repr__(self) -> str:
        return f"<Detection: {len(self)} {self.manifest.method} events>"

    def _repr_html_(self) -> str:
        from wikiquake.outputs.html.notebook import detection_html

        return detection_html(self)

    def chart(self, event: Event | int = 0) -> "Figure":
        """Each page's edits over time, for an event or the one at a position."""
        from wikiquake.outputs.html.notebook import chart

        return chart(self, event if isinstance(event, Event) else self[event])

    def graph(self, event: Event | int = 0) -> "Figure":
        """How an event's pages connect."""
        from wikiquake.outputs.html.notebook import graph

        return graph(self, event if isinstance(event, Event) else self[event])

    @staticmethod
    def holding(event: Event) -> "Detection":
        """A detection that has this very event and its edits, or else the event alone."""
        in_use = (reference() for reference in _WITH_EDITS.valuerefs())
        holders = (each for each in in_use if each and any(held is event for held in each))
        return next(holders, None) or Detection.of([event])

    @staticmethod
    def of(events: Iterable[Event]) -> "Detection":
        """Any events, in their order. A `Detection` stays as it is."""
        if isinstance(events, Detection):
            return events
        listed = list(events) if isinstance(events, Iterable) else [events]
        for event in listed:
            if not isinstance(event, Event):
                raise InputError(f"a {type(event).__name__} is not an event. Give a Detection or a list of its events.")
        methods = ", ".join(dict.fromkeys(event.method for event in listed)) or UNNAMED
        simulated = any(is_simulated(event.end.date()) for event in listed)
        return Detection(listed, Manifest(version=__version__, method=methods, parameters={}, simulated=simulated))

    def filter(
        self,
        *,
        category: Names = None,
        kind: Names = None,
        country: Names = None,
        level: Level = "tip",
        wiki: Names = None,
        pages: Names = None,
        text: Names = None,
        start: When | None = None,
        end: When | None = None,
    ) -> "Detection":
        """The events that pass every filter given. Where a filter has several values, one is enough.

        `level` is the least, `pages` are a watchlist's entries, and `text` is searched as in the dashboard.
        An event must have run at some time between `start` and `end`.
        """
        wanted = EventFilter(
            category=category,
            kind=kind,
            country=country,
            level=level,
            wiki=wiki,
            pages=pages,
            text=text,
            start=start,
            end=end,
        )
        period = wanted.period & Period(self.manifest.start, self.manifest.end)
        manifest = replace(self.manifest, start=period.start, end=period.end)
        return Detection([event for event in self if wanted.passes(event)], manifest, self.stories)

    def in_zone(self, zone: tzinfo) -> "Detection":
        """The same events with local times, for people to read."""

        def local(event: Event) -> Event:
            names = "start", "end", "detected_at", "tipped_at", "breaking_at"
            times = {name: time.astimezone(zone) for name in names if (time := getattr(event, name))}
            claims = tuple(replace(claim, at=claim.at.astimezone(zone)) for claim in event.claims)
            developments = tuple(replace(item, at=item.at.astimezone(zone)) for item in event.developments)
            return replace(event, developments=developments, claims=claims, **times)

        return Detection([local(event) for event in self.events], self.manifest, self.stories)

    def to_frame(self) -> pl.DataFrame:
        """One row an event; pages, developments and edges are nested lists."""
        return pl.read_json(msgspec.json.encode(self.events), schema=EVENT_SCHEMA)
