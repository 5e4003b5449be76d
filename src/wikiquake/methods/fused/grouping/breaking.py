"""When a story is worth interrupting someone for: it is of a sudden kind, and many came to it fast."""

from wikiquake.methods.fused.grouping.kinds import claimed_kind, kind_and_category
from wikiquake.methods.fused.grouping.story import Story
from wikiquake.methods.fused.scoring.context import CROWD, HOUR, WINDOW
from wikiquake.model.claims import SUDDEN_KINDS, Kind

_RUSH_SECONDS, _LONGEST_RUSH_SECONDS = 3 * HOUR, 12 * HOUR
# Of those who came in the whole window, so that editors who merely add up never make a rush.
_RUSH_SHARE = 0.5
# On the full English stream, where editors make about this many first visits to an article in an hour. Set by hand.
_FULL_RATE, _EDITORS_AT_FULL_RATE = 2500, 6
_TIMES_USUAL = 3
_MIN_ESTABLISHED = 1
# How many times the editors that sudden news needs. Fixtures and releases never break.
_SCALE: dict[Kind | None, float] = {"election": 1.5, "business": 2, "science": 2, None: 2.5}


def is_breaking(story: Story, now: int) -> bool:
    lead = story.lead
    # The lead's title often settles the kind, unless a death is claimed.
    if not _can_break(lead.subject.kind) and not lead.is_obituary:
        return False
    # Chosen pages come with all their edits, however little of their wiki is seen.
    rate = _FULL_RATE if lead.latest.few_pages else max(page.latest.wiki_rate for page in story.ties)
    needed = _EDITORS_AT_FULL_RATE * rate / _FULL_RATE
    # Fewer than a crowd prove nothing, so a quiet wiki or a sample gets longer to find one.
    seconds = min(_RUSH_SECONDS * max(CROWD / max(needed, 0.1), 1), _LONGEST_RUSH_SECONDS)
    rush, earlier = dict[int, bool](), set[int]()
    for page in story.ties:
        for editor, (at, established) in page.editors_since(now - WINDOW).items():
            if at > now - seconds:
                rush[editor] = established
            else:
                earlier.add(editor)
    is_a_rush = len(rush) >= max(CROWD, _TIMES_USUAL * lead.usual, _RUSH_SHARE * len(earlier | rush.keys()))
    if not is_a_rush or sum(rush.values()) < _MIN_ESTABLISHED:
        return False
    kind, _ = kind_and_category(story)
    # A season's page is busy all season, and an old disaster's on its anniversaries.
    scale = _SCALE.get(kind, 1) if _is_of_today(story) else _SCALE[None]
    # Editors in other languages are reach, unless their pages are in the story and counted already.
    abroad = lead.latest.elsewhere / 2 if all(page.latest.wiki == lead.latest.wiki for page in story.ties) else 0
    return _can_break(kind) and len(rush) + abroad >= round(scale * max(needed, CROWD))


def _can_break(kind: Kind | None) -> bool:
    return kind in SUDDEN_KINDS or kind in _SCALE


def _is_of_today(story: Story) -> bool:
    """Whether anything but its editors says that it is happening now."""
    lead = story.lead
    if lead.created or claimed_kind(story) is not None:
        return True
    return not lead.latest.few_pages and (lead.subject.kind == "election" or not lead.subject.is_season)
