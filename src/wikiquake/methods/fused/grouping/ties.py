"""How likely a page is to belong to a story, on the evidence as it stands against all of the story."""

import math
from collections.abc import Sequence
from operator import mul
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
_FOR_TITLES = ("rare_names", "common_names", "name_within_name", "same_happening")
_AGAINST_TITLES = ("other_edition", "other_incident", "different_years")


class EditorFeatures(NamedTuple):
    shared_focus: float
    several_shared: float
    share_of_editors: float
    quick_succession: float


FEATURES = (*TitleFeatures._fields, *EditorFeatures._fields, "mentioned", "different_categories", "own_confidence")


def features(
    page: FollowedPage, story: Story, members: Sequence[FollowedPage], model: Model, *, has_text: bool = False
) -> dict[str, float]:
    """`members` are the story's other pages that have anything in common with this one.

    `has_text` says that links, sources or claims connect it with them.
    """
    lead = story.lead if story.lead is not page else members[0]
    compared = list(dict.fromkeys([lead, *members[:_MAX_COMPARED]]))
    titles = [compare_titles(page.subject, other.subject, model.common_names) for other in compared]
    side = story.side_weight
    weights = [1.0, *[side] * (len(compared) - 1)]
    found = {
        name: max(map(mul, weights, values))
        for name, values in zip(TitleFeatures._fields, zip(*titles, strict=True), strict=True)
    }
    # What speaks against it must hold for the story, not for one of its side pages.
    found.update((name, getattr(titles[0], name)) for name in _AGAINST_TITLES)
    if any(title.same_happening for title in titles):
        found.update(dict.fromkeys(_AGAINST_TITLES, 0.0), same_happening=1.0)
    elif any(title.other_incident for title in titles):
        found["other_incident"] = 1.0
    elif page.is_obituary and lead.is_obituary and page.latest.wiki == lead.latest.wiki:
        found.update(dict.fromkeys(_FOR_TITLES, 0.0), other_incident=1.0)
    elif not titles[0].name_within_name and any(title.other_edition for title in titles):
        found["other_edition"] = 1.0
    if _are_namesakes(page, lead):
        found.update(dict.fromkeys(_FOR_TITLES, 0.0), other_edition=1.0)
    mentioned = (
        weight * max(_share(page.subject.names, other.mentions), _share(other.subject.names, page.mentions))
        for weight, other in zip(weights, compared, strict=True)
    )
    found["mentioned"] = 0.0 if found["other_edition"] else max(mentioned)
    editors = _editor_features(page, story, members, lead)
    # The regulars of a field edit all its news, and one person can go from any page to any other.
    are_rivals = any(found[name] for name in _AGAINST_TITLES)
    is_lone = not editors.several_shared and not (
        has_text or found["mentioned"] or any(found[name] for name in _FOR_TITLES)
    )
    found.update((name, 0.0 if are_rivals or is_lone else value) for name, value in editors._asdict().items())
    if found["other_edition"]:
        found["rare_names"] = found["common_names"] = 0.0
    found["different_categories"] = bool(page.category and lead.category and page.category != lead.category)
    found["own_confidence"] = page.confidence
    return found


def weigh(page: FollowedPage, story: Story, members: Sequence[FollowedPage], model: Model) -> Tie:
    if twin := next((other for other in members if page.is_translation(other)), None):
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
    log_odds = model.pair.bias + bonus + math.fsum(weight * found[name] for name, weight in model.pair.weights.items())
    if not bonus:
        member = max(members[:_MAX_COMPARED], key=lambda other: len(page.focused.keys() & other.focused.keys()))
        is_named = any(found[name] for name in _FOR_TITLES)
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
        return EditorFeatures(0.0, 0.0, 0.0, 0.0)
    theirs = len(story.editors) - (len(page.editors) - len(focus)) * (page in story.ties)
    # Busy pages share some editors whatever they are about.
    by_chance = (_TYPICAL_EDITORS**2 / (len(page.editors) * max(theirs, 1))) ** 0.25
    share = math.fsum(counts.values()) / min(len(page.editors), max(theirs, len(focus)))
    return EditorFeatures(math.log1p(math.fsum(focus.values()) * by_chance), len(focus) > 1, share, quick)


def _share(names: frozenset[str], among: set[str]) -> float:
    """How much of a page's name is among some words. A part of it, or a one-word name, is often chance."""
    return (len(names & among) / max(len(names), 1.5)) ** 2 if among else 0.0
