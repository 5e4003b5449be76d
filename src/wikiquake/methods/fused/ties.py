"""Which followed pages belong to one story: shared editors, names, mentions and timing."""

import math
from collections.abc import Iterable, Iterator
from operator import attrgetter, mul
from typing import NamedTuple

from wikiquake.methods.fused.model import Logistic
from wikiquake.methods.fused.pages import FollowedPage, Tie
from wikiquake.signals.categories import winner

MIN_TIE = 0.3
_QUICK_SECONDS = 1800
_TYPICAL_EDITORS = 4
# A name on more pages than this is a common word that the cues lack.
_MAX_PAGES_A_KEY = 12
_SAME_TOPIC = Tie(1.0, "language")

Key = tuple[str, int | str]


class PairFeatures(NamedTuple):
    shared_focus: float
    shared_focus_of_siblings: float
    quick_succession: float
    name_overlap: float
    name_within_name: float
    same_opening: float
    mentioned: float
    different_years: float
    different_categories: float


def pair_features(one: FollowedPage, other: FollowedPage) -> PairFeatures:
    visits = [(one.focused[editor], other.focused[editor]) for editor in one.focused.keys() & other.focused.keys()]
    names, other_names = one.wording.names, other.wording.names
    shared = len(names & other_names)
    fewer = min(len(names), len(other_names))
    # Busy pages share some editors whatever they are about.
    by_chance = (_TYPICAL_EDITORS**2 / (len(one.editors) * len(other.editors))) ** 0.25
    within = _within(one, other) or _within(other, one)
    same_opening = one.opening is not None and one.opening == other.opening
    shared_focus = math.log1p(math.fsum(min(here[0], there[0]) for here, there in visits) * by_chance)
    category, other_category = winner(one.votes), winner(other.votes)
    # People who follow a field edit two elections, two teams' seasons or two obituaries in a row.
    alike = bool(one.years and other.years) or category == other_category == "biography"
    siblings = alike and shared < fewer and not (within or same_opening)
    return PairFeatures(
        shared_focus=0.0 if siblings else shared_focus,
        shared_focus_of_siblings=shared_focus if siblings else 0.0,
        quick_succession=not siblings and any(abs(here[1] - there[1]) <= _QUICK_SECONDS for here, there in visits),
        name_overlap=shared / max(fewer, 2),
        name_within_name=within,
        same_opening=same_opening,
        mentioned=max(_mentioned(one, other), _mentioned(other, one)),
        different_years=bool(one.years and other.years) and one.years.isdisjoint(other.years),
        different_categories=bool(category and other_category) and category != other_category,
    )


def _within(part: FollowedPage, whole: FollowedPage) -> bool:
    """Whether one title, less its qualifier, stands in the other."""
    return f" {part.subject} " in f" {whole.subject} "


def _mentioned(speaker: FollowedPage, subject: FollowedPage) -> float:
    """How much of the subject's name is in the speaker's comments. One word alone is often chance."""
    names = subject.wording.names
    return (len(names & speaker.mentions) / max(len(names), 1.5)) ** 2


def _same_topic(one: FollowedPage, other: FollowedPage) -> bool:
    if one.latest.wiki == other.latest.wiki:
        return False
    return one.item == other.item if one.item and other.item else one.latest.title == other.latest.title


class Ties:
    """Compares only the pages that share an editor, a name or a topic."""

    def __init__(self, model: Logistic) -> None:
        self._bias = model.bias
        self._weights = [model.weights[name] for name in PairFeatures._fields]
        self._pages: dict[Key, set[FollowedPage]] = {}
        self._keys: dict[FollowedPage, set[Key]] = {}

    def introduce(self, page: FollowedPage) -> bool:
        """Index a newly followed page; return whether it has ties."""
        self._keys[page] = set()
        names = page.wording.names
        return self._meet(
            page, [("name", name) for name in names] + list(self._keys_of(page, page.focused, page.mentions))
        )

    def update(self, page: FollowedPage, editor: int, mentions: Iterable[str]) -> bool:
        """Take in one more edit of a page; return whether a tie grew."""
        return self._meet(page, self._keys_of(page, [editor] if editor in page.focused else [], mentions))

    def forget(self, page: FollowedPage) -> None:
        for key in self._keys.pop(page):
            self._pages[key].remove(page)
            if not self._pages[key]:
                del self._pages[key]
        for other in page.ties:
            other.ties.pop(page, None)

    @staticmethod
    def _keys_of(page: FollowedPage, editors: Iterable[int], mentions: Iterable[str]) -> Iterator[Key]:
        yield from (("editor", editor) for editor in editors)
        yield from (("mention", name) for name in mentions)
        yield "topic", page.latest.title
        if page.opening:
            yield "opening", page.opening
        if page.item:
            yield "topic", page.item

    def _meet(self, page: FollowedPage, keys: Iterable[Key]) -> bool:
        known = self._keys[page]
        met: set[FollowedPage] = set()
        for key in keys:
            if key in known:
                continue
            known.add(key)
            kind, value = key
            if kind == "name":
                met.update(self._few(("mention", value)))
            met.update(
                self._pages.get(key, ())
                if kind == "topic"
                else self._few(("name", value) if kind == "mention" else key)
            )
            self._pages.setdefault(key, set()).add(page)
        met.discard(page)
        grown = [self._compare(page, other) for other in sorted(met, key=attrgetter("number"))]
        return any(grown)

    def _few(self, key: Key) -> Iterable[FollowedPage]:
        pages = self._pages.get(key, ())
        return pages if len(pages) <= _MAX_PAGES_A_KEY else ()

    def _compare(self, one: FollowedPage, other: FollowedPage) -> bool:
        tie = _SAME_TOPIC if _same_topic(one, other) else self._weigh(pair_features(one, other))
        known = one.ties.get(other)
        if tie.probability < MIN_TIE or (known and known.probability >= tie.probability):
            return False
        one.ties[other] = other.ties[one] = tie
        return True

    def _weigh(self, features: PairFeatures) -> Tie:
        log_odds = self._bias + sum(map(mul, self._weights, features))
        by_editors = features.shared_focus or features.shared_focus_of_siblings
        kind = "coedit" if by_editors else "title" if features.name_overlap or features.same_opening else "mention"
        return Tie(1 / (1 + math.exp(-log_odds)), kind)
