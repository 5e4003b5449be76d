"""Which followed pages belong to one story: shared editors, names, mentions, links and timing."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from operator import attrgetter, mul
from typing import NamedTuple

from wikiquake.methods.fused.grouping.pages import FollowedPage, Tie
from wikiquake.methods.fused.model import Logistic

MIN_TIE = 0.3
_SURE_TIE = 0.9
_QUICK_SECONDS = 1800
_TYPICAL_EDITORS = 4
# A name on more pages than this is a common word that the cues lack.
_MAX_PAGES_A_NAME = 12
# For a new link in neither, one and both directions. Set by hand: the labelled captures have no links.
_LINK_LOG_ODDS = (0.0, 1.5, 5.0)
_SAME_TOPIC = Tie(1.0, "language")


class PairFeatures(NamedTuple):
    shared_focus: float
    shared_focus_of_siblings: float
    quick_succession: float
    name_overlap: float
    name_within_name: float
    same_opening: float
    same_upheaval: float
    mentioned: float
    different_years: float
    different_categories: float


def pair_features(one: FollowedPage, other: FollowedPage) -> PairFeatures:
    names, other_names = one.names, other.names
    shared, fewer = len(names & other_names), min(len(names), len(other_names))
    within = one.subject in other.subject or other.subject in one.subject
    same_opening = one.opening is not None and one.opening == other.opening
    same_upheaval = not one.upheavals.isdisjoint(other.upheavals)
    both_dated = bool(one.years and other.years)
    # People who follow a field edit two elections, two teams' seasons or two obituaries in a row.
    alike = both_dated or one.category == other.category == "biography"
    siblings = alike and shared < fewer and not (within or same_opening or same_upheaval)
    focus, quick = _shared_editors(one, other)
    return PairFeatures(
        0.0 if siblings else focus,
        focus if siblings else 0.0,
        quick and not siblings,
        shared / max(fewer, 2),
        within,
        same_opening,
        same_upheaval,
        max(_mentioned(names, other.mentions), _mentioned(other_names, one.mentions)),
        both_dated and one.years.isdisjoint(other.years),
        one.category is not None and other.category is not None and one.category != other.category,
    )


def _shared_editors(one: FollowedPage, other: FollowedPage) -> tuple[float, bool]:
    """The shared editors' weight, and whether one of them went straight from one page to the other."""
    focus, quick = [], False
    for editor in one.focused.keys() & other.focused.keys():
        (focus_here, here), (focus_there, there) = one.focused[editor], other.focused[editor]
        focus.append(focus_here if focus_here < focus_there else focus_there)
        quick = quick or abs(here - there) <= _QUICK_SECONDS
    if not focus:
        return 0.0, False
    # Busy pages share some editors whatever they are about.
    by_chance = (_TYPICAL_EDITORS**2 / (len(one.editors) * len(other.editors))) ** 0.25
    return math.log1p(math.fsum(focus) * by_chance), quick


def _mentioned(names: frozenset[str], mentions: set[str]) -> float:
    """How much of a page's name is in another's comments. A part of it, or a one-word name, is often chance."""
    return (len(names & mentions) / max(len(names), 1.5)) ** 2 if mentions else 0.0


def _link_directions(one: FollowedPage, other: FollowedPage) -> int:
    if one.latest.wiki != other.latest.wiki:
        return 0
    return (other.latest.title in one.links) + (one.latest.title in other.links)


def _same_topic(one: FollowedPage, other: FollowedPage) -> bool:
    if one.latest.wiki == other.latest.wiki:
        return False
    return one.item == other.item if one.item and other.item else one.latest.title == other.latest.title


@dataclass
class _Index:
    pages: dict[int | str, set[FollowedPage]] = field(default_factory=dict)
    # Where each page is filed, so that it can be taken out again.
    keys: dict[FollowedPage, list[int | str]] = field(default_factory=dict)

    def meet(self, key: int | str, page: FollowedPage) -> Iterable[FollowedPage]:
        """File a page under a key, and return the pages there unless it was already among them."""
        pages = self.pages.setdefault(key, set())
        if page in pages:
            return ()
        pages.add(page)
        self.keys.setdefault(page, []).append(key)
        return pages

    def few(self, key: int | str) -> Iterable[FollowedPage]:
        pages = self.pages.get(key, ())
        return pages if len(pages) <= _MAX_PAGES_A_NAME else ()

    def remove(self, page: FollowedPage, only: Collection[str] | None = None) -> None:
        for key in self.keys.pop(page, ()):
            if only is None or key in only:
                self.pages[key].remove(page)
                if not self.pages[key]:
                    del self.pages[key]
            else:
                self.keys.setdefault(page, []).append(key)


class Ties:
    """Compares only the pages that share an editor, a name or a topic."""

    _bias: float
    _weights: list[float]
    _editors: _Index
    _names: _Index
    _mentions: _Index
    _openings: _Index
    _topics: _Index
    _links: _Index

    def __init__(self, model: Logistic) -> None:
        self._bias = model.bias
        self._weights = [model.weights[name] for name in PairFeatures._fields]
        self._editors, self._names, self._mentions, self._openings, self._topics, self._links = (
            _Index() for _ in range(6)
        )

    def introduce(self, page: FollowedPage) -> bool:
        """Index a newly followed page; return whether it has ties."""
        met = set(self._topics.meet(page.latest.title, page))
        met.update(self._links.pages.get(page.latest.title, ()))
        if page.opening:
            self._openings.meet(page.opening, page)
            met.update(self._openings.few(page.opening))
        for name in page.names:
            self._names.meet(name, page)
            met.update(self._names.few(name))
            met.update(other for other in self._mentions.few(name) if _is_named(page, other))
        return self._meet(page, page.focused, page.mentions, page.links, met)

    def update(self, page: FollowedPage, editor: int, mentions: Iterable[str], links: Iterable[str]) -> bool:
        """Take in one more edit of a page; return whether a tie grew."""
        return self._meet(page, (editor,) if editor in page.focused else (), mentions, links, set())

    def forget(self, page: FollowedPage) -> None:
        for index in (self._editors, self._names, self._mentions, self._openings, self._topics, self._links):
            index.remove(page)
        for other in page.ties:
            del other.ties[page]
        page.ties.clear()

    def unfile(self, page: FollowedPage, mentions: Collection[str], links: Collection[str]) -> None:
        self._mentions.remove(page, mentions)
        self._links.remove(page, links)

    def _meet(
        self,
        page: FollowedPage,
        editors: Iterable[int],
        mentions: Iterable[str],
        links: Iterable[str],
        met: set[FollowedPage],
    ) -> bool:
        for editor in editors:
            met.update(self._editors.meet(editor, page))
        for name in mentions:
            self._mentions.meet(name, page)
            if name in self._names.pages:
                met.update(other for other in self._names.few(name) if _is_named(other, page))
        for title in links:
            self._links.meet(title, page)
            met.update(self._topics.pages.get(title, ()))
        if page.item:
            met.update(self._topics.meet(page.item, page))
        met.discard(page)
        if not met:
            return False
        return sum(self._compare(page, other) for other in sorted(met, key=attrgetter("number"))) > 0

    def _compare(self, one: FollowedPage, other: FollowedPage) -> bool:
        directions = _link_directions(one, other)
        if directions == 2:
            one.linked_mutually = other.linked_mutually = True
        known = one.ties.get(other)
        if known and known.probability >= _SURE_TIE:
            return False
        tie = _SAME_TOPIC if _same_topic(one, other) else self._weigh(pair_features(one, other), directions)
        if tie is None or (known and known.probability >= tie.probability):
            return False
        one.ties[other] = other.ties[one] = tie
        return True

    def _weigh(self, features: PairFeatures, link_directions: int) -> Tie | None:
        log_odds = self._bias + sum(map(mul, self._weights, features)) + _LINK_LOG_ODDS[link_directions]
        probability = 1 / (1 + math.exp(-log_odds))
        if probability < MIN_TIE:
            return None
        if link_directions:
            return Tie(probability, "link")
        if features.shared_focus or features.shared_focus_of_siblings:
            return Tie(probability, "coedit")
        return Tie(probability, "title" if features.name_overlap or features.same_opening else "mention")


def _is_named(subject: FollowedPage, speaker: FollowedPage) -> bool:
    """Whether a page's comments hold most of another's name, which makes the two worth comparing."""
    return 2 * len(subject.names & speaker.mentions) > len(subject.names)
