"""Several methods' events lined up story by story: who found each, and how much sooner."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, timedelta
from operator import attrgetter

import polars as pl

from wikiquake.evaluation.comparison import Events, names_of, runs_of
from wikiquake.model.detection import Detection
from wikiquake.model.edits import TIME
from wikiquake.model.events import Event

# One method's run of edits may end shortly before another's story begins.
_SLACK = timedelta(hours=1)
_PageKey = tuple[str, str]


@dataclass
class _Story:
    number: int
    founder: Event
    found: dict[str, list[Event]] = field(default_factory=lambda: defaultdict(list))


def compare(*runs: Events | Iterable[Events]) -> pl.DataFrame:
    """One row a story, from detections, lists of events or files of them.

    The first run's events found the stories. An event joins one if they overlap in time and either has the other's
    lead page, and otherwise founds its own. Only the founder is matched, so stories do not chain together.
    """
    given = runs_of(runs[0] if len(runs) == 1 else runs)  # type: ignore[arg-type]
    named = {name: run.detection for name, run in zip(names_of(given), given, strict=True)}
    schema = {"story": pl.String(), "headline": pl.String(), "start": TIME, "found_by": pl.List(pl.String)}
    schema |= {"first": pl.String(), "lead": pl.Duration("ms")}
    for name in named:
        schema |= {f"{name}_at": TIME, f"{name}_delay": pl.Duration("ms"), f"{name}_ids": pl.List(pl.String)}
    return pl.DataFrame([_row(story) for story in _stories(named)], schema)


class _StoriesByPage:
    """Filed by week too, since one page may have stories over many years."""

    def __init__(self) -> None:
        self._filed: dict[tuple[_PageKey, int], list[_Story]] = defaultdict(list)

    def add(self, page: _PageKey, story: _Story) -> None:
        for week in _weeks(story.founder):
            self._filed[page, week].append(story)

    def first_overlapping(self, page: _PageKey, event: Event) -> _Story | None:
        near = (story for week in _weeks(event) for story in self._filed.get((page, week), ()))
        return min((story for story in near if _overlap(story.founder, event)), key=attrgetter("number"), default=None)


def _weeks(event: Event) -> range:
    return range(
        event.start.astimezone(UTC).toordinal() // 7, (event.end.astimezone(UTC) + _SLACK).toordinal() // 7 + 1
    )


def _stories(runs: Mapping[str, Detection]) -> list[_Story]:
    stories: list[_Story] = []
    led_by, holding = _StoriesByPage(), _StoriesByPage()
    for name, run in runs.items():
        for event in (event for event in run if event.pages and event.status != "merged"):
            lead, *others = pages = [(page.wiki, page.title) for page in event.pages]
            places = ((led_by, lead), (holding, lead), *((led_by, page) for page in others))
            story = next(filter(None, (filed.first_overlapping(page, event) for filed, page in places)), None)
            if story is None:
                stories.append(story := _Story(len(stories), event))
                led_by.add(lead, story)
                for page in pages:
                    holding.add(page, story)
            story.found[name].append(event)
    return stories


def _overlap(one: Event, other: Event) -> bool:
    return max(one.start, other.start) - min(one.end, other.end) <= _SLACK


def _row(story: _Story) -> dict[str, object]:
    times = {name: min(event.detected_at for event in events) for name, events in story.found.items()}
    first, *later = in_order = sorted(times, key=times.__getitem__)
    row: dict[str, object] = {
        "story": story.founder.title,
        "headline": story.founder.headline,
        "start": min(event.start for events in story.found.values() for event in events),
        "found_by": in_order,
        "first": first,
        "lead": times[later[0]] - times[first] if later else None,
    }
    for name, time in times.items():
        ids = [event.id for event in story.found[name]]
        row |= {f"{name}_at": time, f"{name}_delay": time - times[first], f"{name}_ids": ids}
    return row
