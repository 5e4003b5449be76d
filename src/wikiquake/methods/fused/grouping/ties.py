"""How likely a page is to belong to a story, on the evidence as it stands against all of the story."""

import math
from collections.abc import Sequence
from operator import itemgetter, mul
from typing import NamedTuple

from wikiquake.methods.fused.grouping.pages import FollowedPage
from wikiquake.methods.fused.grouping.story import Story, Tie
from wikiquake.methods.fused.grouping.subjects import TitleFeatures, compare_titles
from wikiquake.methods.fused.model import Model

_QUICK_SECONDS = 1800
_TYPICAL_EDITORS = 4
_MAX_COMPARED = 12
# Set by hand, since the labelled captures have no text. For a link in neither, one and both directions:
_NEW_LINK_LOG_ODDS, _OLD_LINK_LOG_ODDS = (0.0, 1.5, 5.0), (0.0, 0.5, 2.0)
_SHARED_SOURCE_LOG_ODDS, _NAMED_IN_CLAIM_LOG_ODDS = 4.0, 2.5
# An address that more pages cite is a round-up or a database.
_MAX_CITING = 3
_LEAST_TEXT_WEIGHT = 0.6
_FOR = ("rare_names", "common_names", "name_within_name", "same_happening")
_AGAINST = ("other_edition", "other_incident", "different_years")
_titles_for, _titles_against = itemgetter(*_FOR), itemgetter(*_AGAINST)


class EditorFeatures(NamedTuple):
    shared_focus: float
    several_shared: float
    share_of_editors: float
    quick_succession: float


_NO_EDITORS = EditorFeatures(0.0, 0.0, 0.0, 0.0)
FEATURES = (*TitleFeatures._fields, *EditorFeatures._fields, "mentioned", "different_categories", "own_confidence")


def features(
    page: FollowedPage, story: Story, members: Sequence[FollowedPage], model: Model, *, has_text: bool = False
) -> dict[str, float]:
    """`members` are the story's other pages that have anything in common with this one.

    `has_text` says that links, sources or claims connect it with them.
    """
    lead, side = story.lead if story.lead is not page else members[0], story.side_weight
    sides = [other for other in members[:_MAX_COMPARED] if other is not lead]
    found = _title_features(page, lead, sides, side, model)
    mentioned = 0.0
    if not found["other_edition"]:
        mentioned = max([_mentioned(page, lead), *[side * _mentioned(page, other) for other in sides]])
    editors = _NO_EDITORS
    # The regulars of a field edit all its news, and one person can go from any page to any other.
    if not any(_titles_against(found)):
        editors = _editor_features(page, story, members, lead)
        if not (editors.several_shared or has_text or mentioned or any(_titles_for(found))):
            editors = _NO_EDITORS
    found.update(zip(EditorFeatures._fields, editors, strict=True), mentioned=mentioned, own_confidence=page.confidence)
    found["different_categories"] = bool(page.category and lead.category and page.category != lead.category)
    return found


def _title_features(
    page: FollowedPage, lead: FollowedPage, sides: Sequence[FollowedPage], side_weight: float, model: Model
) -> dict[str, float]:
    first = compare_titles(page.subject, lead.subject, model.common_names)
    found: dict[str, float] = first._asdict()
    in_any = first
    if sides:
        titles = [compare_titles(page.subject, other.subject, model.common_names) for other in sides]
        in_any = TitleFeatures._make(map(max, first, *titles))
        # What speaks against it must hold for the story, not for one of its side pages.
        for name in _FOR:
            found[name] = max(found[name], side_weight * getattr(in_any, name))
    if in_any.same_happening:
        found.update(dict.fromkeys(_AGAINST, 0.0), same_happening=1.0)
    elif in_any.other_incident:
        found["other_incident"] = 1.0
    elif page.is_obituary and lead.is_obituary and page.latest.wiki == lead.latest.wiki:
        found.update(dict.fromkeys(_FOR, 0.0), other_incident=1.0)
    elif not first.name_within_name and in_any.other_edition:
        found["other_edition"] = 1.0
    if _are_namesakes(page, lead):
        found.update(dict.fromkeys(_FOR, 0.0), other_edition=1.0)
    if found["other_edition"]:
        found["rare_names"] = found["common_names"] = 0.0
    return found


def _mentioned(one: FollowedPage, other: FollowedPage) -> float:
    return max(_share(one.subject.names, other.mentions), _share(other.subject.names, one.mentions))


def weigh(page: FollowedPage, story: Story, members: Sequence[FollowedPage], model: Model) -> Tie:
    if twin := next(filter(page.is_translation, members), None):
        return Tie(twin, 1.0, "language")
    citing = sum(not page.sources.isdisjoint(other.sources) for other in members) if page.sources else 0
    told = [
        (*_from_text(page, other, citing), other)
        for other in members[:_MAX_COMPARED]
        if page.has_read or other.has_read
    ]
    bonus, kind, member = max(told, key=lambda each: each[0], default=(0.0, "", story.lead))
    bonus *= 1.0 if member is story.lead else max(story.side_weight, _LEAST_TEXT_WEIGHT)
    found = features(page, story, members, model, has_text=bonus > 0)
    # Each crash's page links to the other's, as a similar accident, and one article reports two deaths.
    if found["other_incident"]:
        bonus /= 2
    weights = model.pair.weights
    log_odds = model.pair.bias + bonus + math.fsum(map(mul, weights.values(), map(found.__getitem__, weights)))
    if not bonus:
        member = max(members[:_MAX_COMPARED], key=lambda other: len(page.focused.keys() & other.focused.keys()))
        is_named = any(_titles_for(found))
        kind = "coedit" if found["shared_focus"] else "title" if is_named else "mention"
    return Tie(member, 1 / (1 + math.exp(-log_odds)), kind)


def _are_namesakes(one: FollowedPage, other: FollowedPage) -> bool:
    """The same words name two things, as two items or two editions of a show."""
    if one.subject.words != other.subject.words:
        return False
    if one.item and other.item:
        return one.item != other.item
    return one.latest.wiki == other.latest.wiki and bool(one.subject.edition and other.subject.edition)


def _from_text(one: FollowedPage, other: FollowedPage, citing: int) -> tuple[float, str]:
    """The log-odds that links, sources and claims add, and the strongest of them. `citing` members share a source."""
    new, old = one.links_with(other)
    named = max(_share(one.subject.names, other.claimed_names), _share(other.subject.names, one.claimed_names))
    parts = {
        "link": max(_NEW_LINK_LOG_ODDS[new], _OLD_LINK_LOG_ODDS[old]),
        "source": _SHARED_SOURCE_LOG_ODDS * (citing <= _MAX_CITING and not one.sources.isdisjoint(other.sources)),
        "claim": _NAMED_IN_CLAIM_LOG_ODDS * named,
    }
    return sum(parts.values()), max(parts, key=parts.__getitem__)


def _editor_features(
    page: FollowedPage, story: Story, members: Sequence[FollowedPage], lead: FollowedPage
) -> EditorFeatures:
    focus, counts, quick, side = dict[int, float](), dict[int, float](), False, story.side_weight
    for other in members:
        weight = 1.0 if other is lead else side
        for editor in page.focused.keys() & other.focused.keys():
            (focus_here, here), (focus_there, there) = page.focused[editor], other.focused[editor]
            focus[editor] = max(weight * min(focus_here, focus_there), focus.get(editor, 0.0))
            counts[editor] = max(weight, counts.get(editor, 0.0))
            quick = quick or abs(here - there) <= _QUICK_SECONDS
    if not focus:
        return _NO_EDITORS
    theirs = len(story.editors) - (len(page.editors) - len(focus)) * (page in story.ties)
    # Busy pages share some editors whatever they are about.
    by_chance = (_TYPICAL_EDITORS**2 / (len(page.editors) * max(theirs, 1))) ** 0.25
    share = math.fsum(counts.values()) / min(len(page.editors), max(theirs, len(focus)))
    return EditorFeatures(math.log1p(math.fsum(focus.values()) * by_chance), len(focus) > 1, share, quick)


def _share(names: frozenset[str], among: set[str]) -> float:
    """How much of a page's name is among some words. A part of it, or a one-word name, is often chance."""
    return 0.0 if among.isdisjoint(names) else (len(names & among) / max(len(names), 1.5)) ** 2
