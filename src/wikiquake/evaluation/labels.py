"""Judge events against labels, and count the figures that docs/reference.md defines."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from wikiquake.evaluation.label_files import Label, LabelFile, page_key, read_labels
from wikiquake.evaluation.statistics import Interval, wilson
from wikiquake.model.edits import DEFAULT_WIKI
from wikiquake.model.events import CATEGORIES, Event
from wikiquake.model.wikis import database_name

__all__ = ["Figures", "Label", "LabelledEvent", "Labels", "Measurement", "judge", "measure", "read_labels", "score"]

Labels = Mapping[str, Label]
Run = tuple[Iterable[Event], Labels]


class Figures(NamedTuple):
    events: int
    precision: float
    stories: int
    repeats: float
    purity: float
    completeness: float
    unlabelled: float
    recall: float
    ap: float
    category: float
    breaking: int
    breaking_wrong: int


class Measurement(NamedTuple):
    """`intervals` has one for each share; None where there was nothing to count, and the share is given as 0."""

    figures: Figures
    intervals: dict[str, Interval | None]
    true_by_category: dict[str, int]

    @property
    def true(self) -> int:
        return sum(self.true_by_category.values())

    @property
    def false(self) -> int:
        return self.figures.events - self.true


class LabelledEvent(NamedTuple):
    """An event, its pages on the labelled wikis, and the label of the first."""

    event: Event
    titles: list[str]
    lead: Label

    @property
    def true(self) -> bool:
        return self.lead.label == "event"


_SHARES = ("precision", "repeats", "purity", "completeness", "unlabelled", "recall", "ap", "category")
DECIDED = ("event", "no")
_WRONG = Label("no", "", "")
_UNLABELLED = Label("", "", "")


def judge(events: Iterable[Event], labels: Labels, wiki: str = DEFAULT_WIKI) -> list[LabelledEvent]:
    """The judged events, biggest first. An unlabelled lead is wrong, and tips are left out."""
    verdicts = labelled(events, labels, wiki, missing=_WRONG)
    return [verdict for verdict in verdicts if verdict.lead.label in DECIDED and verdict.event.level != "tip"]


def labelled(
    events: Iterable[Event], labels: Labels, wiki: str = DEFAULT_WIKI, missing: Label = _UNLABELLED
) -> list[LabelledEvent]:
    """Biggest first. Retracted events count, because someone was told of them; merged ones do not.

    Where the labels are verdicts on these very events, exactly those that were judged have a label.
    """
    ordered = sorted(events, key=lambda event: -event.score)
    wikis, by_event = (labels.wikis, labels.by_event) if isinstance(labels, LabelFile) else ({wiki}, {})
    by_id = any(event.id in by_event for event in ordered)
    verdicts = []
    for event in ordered:
        pages = ((database_name(page.wiki), page.title) for page in event.pages)
        titles = list(dict.fromkeys(page_key(wiki, title) for wiki, title in pages if wiki in wikis))
        if titles and by_id and (event.id in by_event or event.status != "merged"):
            verdicts.append(LabelledEvent(event, titles, by_event.get(event.id, _UNLABELLED)))
        elif titles and event.status != "merged":
            verdicts.append(LabelledEvent(event, titles, labels.get(titles[0], missing)))
    return verdicts


def score(runs: Iterable[Run]) -> Figures:
    """The figures of several runs, each with its own labels, pooled."""
    return measure(runs).figures


def measure(runs: Iterable[Run]) -> Measurement:
    """As `score`, with 95% confidence intervals and the true events by their labelled category."""
    samples: dict[str, list[float]] = defaultdict(list)
    categories: Counter[str] = Counter()
    for events, labels in runs:
        verdicts = judge(events, labels)
        _collect(samples, verdicts, labels)
        categories.update(verdict.lead.category or "none" for verdict in verdicts if verdict.true)
    means = {name: sum(samples[name]) / max(len(samples[name]), 1) for name in _SHARES}
    # Average precision is a mean over the labelled stories, as recall is.
    trials = {name: len(samples["recall" if name == "ap" else name]) for name in _SHARES}
    figures = Figures(
        events=len(samples["precision"]),
        stories=round(sum(samples["recall"])),
        breaking=len(samples["breaking_wrong"]),
        breaking_wrong=round(sum(samples["breaking_wrong"])),
        **{name: round(mean, 3) for name, mean in means.items()},
    )
    intervals = {name: wilson(mean * trials[name], trials[name]) for name, mean in means.items()}
    return Measurement(figures, intervals, dict.fromkeys(CATEGORIES, 0) | categories)


def _collect(samples: dict[str, list[float]], verdicts: list[LabelledEvent], labels: Labels) -> None:
    """Add each observation to the list whose mean is a figure."""
    stories: dict[str, set[str]] = defaultdict(set)
    for title, label in labels.items():
        if label.label == "event":
            stories[label.story].add(title)
    told: dict[str, float] = {}  # The precision of the ranking down to where each story is first told.
    for rank, verdict in enumerate(verdicts, 1):
        (lead, *others), story = verdict.titles, verdict.lead.story
        samples["precision"].append(verdict.true)
        samples["repeats"].append(verdict.true and story in told)
        if verdict.event.level == "breaking":
            samples["breaking_wrong"].append(not verdict.true)
        if not verdict.true:
            continue
        samples["category"].append(verdict.event.category == verdict.lead.category)
        samples["unlabelled"] += [title not in labels for title in verdict.titles]
        kin = len(stories[story]) - (lead in stories[story])
        together = len(stories[story].intersection(others))
        if decided := sum(title in labels and labels[title].label in DECIDED for title in others):
            samples["purity"].append(together / decided)
        if kin and story not in told:
            samples["completeness"].append(together / kin)
        told.setdefault(story, (len(told) + 1) / rank)
    samples["recall"] += [story in told for story in stories]
    samples["ap"].append(sum(told.values()) / max(len(stories), 1))
