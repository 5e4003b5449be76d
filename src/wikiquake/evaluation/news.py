"""Judge events as a news desk would: whether sudden stories are found, and tips and breaking news are worth it."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

from wikiquake.evaluation.labels import DECIDED, Labels, Run, labelled
from wikiquake.evaluation.statistics import Interval, wilson
from wikiquake.model.events import Event

# So that one sprawling story does not decide a figure.
_MOST_PAIRS = 10


class NewsFigures(NamedTuple):
    precision: float
    stories: int
    category: float
    unjudged: float
    sudden: float
    sudden_tipped: float
    tip_precision: float
    breaking: int
    breaking_worthy: float
    pair_precision: float
    pair_recall: float


class NewsMeasurement(NamedTuple):
    """`intervals` has one for each share; None where there was nothing to count, and the share is given as 0."""

    figures: NewsFigures
    intervals: dict[str, Interval | None]


_COUNTS = ("stories", "breaking")


def score_news(runs: Iterable[Run]) -> NewsFigures:
    """The figures of several runs, pooled. Give their tips too. An unlabelled lead is unjudged, not wrong."""
    return measure_news(runs).figures


def measure_news(runs: Iterable[Run]) -> NewsMeasurement:
    """As `score_news`, with 95% confidence intervals."""
    samples: dict[str, list[float]] = {name: [] for name in NewsFigures._fields}
    for events, labels in runs:
        _collect(samples, events, labels)
    counts = {name: len(samples.pop(name)) for name in _COUNTS}
    shares = {name: round(sum(values) / max(len(values), 1), 3) for name, values in samples.items()}
    return NewsMeasurement(
        NewsFigures(stories=counts["stories"], breaking=counts["breaking"], **shares),
        {name: wilson(sum(values), len(values)) for name, values in samples.items()},
    )


def _collect(samples: dict[str, list[float]], events: Iterable[Event], labels: Labels) -> None:
    """Add each observation to the list whose mean, or length, is a figure."""
    story_of = {title: label.story for title, label in labels.items() if label.label == "event"}
    tells_news = any(label.news for label in labels.values())
    found, tipped, together = set[str](), set[str](), set[tuple[str, str]]()
    for verdict in labelled(events, labels):
        event, titles, lead = verdict
        if event.level == "tip":
            if lead.label in DECIDED:
                samples["tip_precision"].append(verdict.true)
                tipped.add(lead.story if verdict.true else "")
            continue
        samples["unjudged"].append(not lead.label)
        if lead.label not in DECIDED:
            continue
        samples["precision"].append(verdict.true)
        decided = sorted(title for title in titles if title in labels and labels[title].label in DECIDED)
        pairs = list(combinations(decided, 2))
        together.update(pairs)
        samples["pair_precision"] += _weighted([a in story_of and story_of[a] == story_of.get(b) for a, b in pairs])
        if verdict.true:
            found.add(lead.story)
            samples["category"].append(event.category == lead.category)
        if event.level == "breaking":
            samples["breaking"].append(1)
            if tells_news and (lead.news or not verdict.true):
                samples["breaking_worthy"].append(verdict.true and lead.news != "routine")
    pages = defaultdict(list)
    for title in sorted(story_of):
        pages[story_of[title]].append(title)
    for story in sorted(found):
        samples["stories"].append(1)
        samples["pair_recall"] += _weighted([pair in together for pair in combinations(pages[story], 2)])
    for story in {story for title, story in story_of.items() if labels[title].news == "sudden"}:
        samples["sudden"].append(story in found)
        samples["sudden_tipped"].append(story in found or story in tipped)


def _weighted(pairs: list[bool]) -> list[float]:
    """The share of the pairs that are right, once for each pair up to a limit."""
    return [sum(pairs) / len(pairs)] * min(len(pairs), _MOST_PAIRS) if pairs else []
