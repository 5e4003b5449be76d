"""Judge events against a labels file: one page a row, with its label, story and category."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from wikiquake.edits import DEFAULT_WIKI
from wikiquake.events import Event, ranked


class Label(NamedTuple):
    """`label` is `event` or `no`; any other, such as `hub` or `unsure`, leaves the page unjudged."""

    label: str
    story: str
    category: str


Labels = Mapping[str, Label]


class Figures(NamedTuple):
    """docs/quality.md defines each figure."""

    events: int
    precision: float
    stories: int
    repeats: float
    purity: float
    completeness: float
    unlabelled: float
    recall: float
    category: float
    breaking: int
    breaking_wrong: int


class Verdict(NamedTuple):
    """An event, its pages on the labelled wiki, and the label of the first; an unlabelled lead is wrong."""

    event: Event
    titles: list[str]
    lead: Label

    @property
    def true(self) -> bool:
        return self.lead.label == "event"


_DECIDED = ("event", "no")
_WRONG = Label("no", "", "")


def read_labels(path: Path) -> dict[str, Label]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return {row["title"]: Label(row["label"], row["story"], row["category"]) for row in rows}


def judge(events: Iterable[Event], labels: Labels, wiki: str = DEFAULT_WIKI) -> list[Verdict]:
    """Biggest first. Retracted events count, because someone was told of them; merged ones do not."""
    verdicts = []
    for event in ranked(events):
        titles = list(dict.fromkeys(page.title for page in event.pages if page.wiki == wiki))
        if titles and event.status != "merged":
            verdicts.append(Verdict(event, titles, labels.get(titles[0], _WRONG)))
    return [verdict for verdict in verdicts if verdict.lead.label in _DECIDED]


def score(runs: Iterable[tuple[Iterable[Event], Labels]]) -> Figures:
    """The figures of several runs, each with its own labels, pooled."""
    samples: dict[str, list[float]] = defaultdict(list)
    for events, labels in runs:
        _collect(samples, judge(events, labels), labels)
    total = Counter({name: round(sum(values)) for name, values in samples.items()})
    shares = ("precision", "repeats", "purity", "completeness", "unlabelled", "recall", "category")
    return Figures(
        events=len(samples["precision"]),
        stories=total["recall"],
        breaking=len(samples["breaking_wrong"]),
        breaking_wrong=total["breaking_wrong"],
        **{name: round(sum(samples[name]) / max(len(samples[name]), 1), 3) for name in shares},
    )


def _collect(samples: dict[str, list[float]], verdicts: list[Verdict], labels: Labels) -> None:
    """Add each observation to the list whose mean is a figure."""
    stories: dict[str, set[str]] = defaultdict(set)
    for title, label in labels.items():
        if label.label == "event":
            stories[label.story].add(title)
    told: set[str] = set()
    for verdict in verdicts:
        (lead, *others), story = verdict.titles, verdict.lead.story
        samples["precision"].append(verdict.true)
        samples["repeats"].append(verdict.true and story in told)
        if verdict.event.level == "breaking":
            samples["breaking_wrong"].append(not verdict.true)
        if not verdict.true:
            continue
        samples["category"].append(verdict.event.category == verdict.lead.category)
        samples["unlabelled"] += [title not in labels for title in verdict.titles]
        kin = stories[story] - {lead}
        together = len(kin.intersection(others))
        if decided := sum(title in labels and labels[title].label in _DECIDED for title in others):
            samples["purity"].append(together / decided)
        if kin and story not in told:
            samples["completeness"].append(together / len(kin))
        told.add(story)
    samples["recall"] += [story in told for story in stories]
