"""How sure a page makes us that it is in the news: by its crowd, and by its claims."""

import math
from collections.abc import Sequence

from wikiquake.methods.fused.grouping.pages import FollowedPage
from wikiquake.methods.fused.scoring.baseline import Baselines, discount_by_baseline, surprise
from wikiquake.methods.fused.scoring.context import CROWD

# For a page that has come to link mutually with another followed page. Set by hand, like the links' ties.
_MUTUAL_LINK_LOG_ODDS = 1.5
# On a wiki with fewer visits to articles an hour, a smaller crowd is news: in the end four editors rather than six.
_QUIET_RATE, _QUIET_LOG_ODDS = 20, 1.6
# Editors who are neither busy elsewhere nor doing chores. A claim stands for one.
_MIN_DEVOTED = 2
# Sweeps that move in step pass their first page before they prove busy, and do not come back to it.
_SETTLING_SECONDS, _SETTLED_EDITORS = 180, 6
# Set by hand. No labelled capture has the edits' text.
_TIP_CONFIDENCE, _CONFIRMED_CONFIDENCE = 0.5, 0.85
# An editor in another language says less of this page than one of its own.
_EDITORS_ELSEWHERE = 4


def weigh_crowd(page: FollowedPage, baselines: Baselines, *, has_past: bool) -> float:
    """Update a page's peaks at its latest edit. Returns the confidence, or 0 while the crowd is too thin to report.

    An input `has_past` once it is long enough to tell a quiet wiki from a start or a night.
    """
    edit = page.latest
    editors, claims = edit.unreverted_editors, page.claims.standing
    page.usual = baselines.usual(edit.page, editors)
    log_odds = discount_by_baseline(edit.log_odds + _MUTUAL_LINK_LOG_ODDS * page.linked_mutually, editors, page.usual)
    if has_past and not edit.few_pages:
        log_odds += min(max(math.log(_QUIET_RATE / max(edit.wiki_rate, 0.01)), 0), _QUIET_LOG_ODDS)
    if edit.few_pages:
        is_claimed = any(claim.weight and not claim.is_hearsay for claim in claims)
        recent = edit.half_day_editors + edit.elsewhere // _EDITORS_ELSEWHERE
        has_claims = is_claimed if is_claimed or page.has_text else None
        log_odds = min(log_odds, surprise(recent, page.usual, has_claims=has_claims))
    confidence = 1 / (1 + math.exp(-log_odds))
    page.note_peaks(edit, confidence)
    enough = editors >= CROWD or edit.elsewhere >= CROWD
    settled = page.end - page.start >= _SETTLING_SECONDS or editors >= _SETTLED_EDITORS
    return confidence if enough and settled and edit.devoted + bool(claims) >= _MIN_DEVOTED else 0.0


def weigh_claims(page: FollowedPage, translations: Sequence[FollowedPage]) -> float | None:
    """The confidence of a confirmed claim, 0 for a tip, and None for neither."""
    editors = page.latest.unreverted_editors
    if not page.claims.is_tip(editors):
        return None
    elsewhere = [claim for other in translations for claim in other.claims.standing]
    page.is_dead_on_wikidata = any(other.is_wikidata_death for other in translations)
    # Someone who tidies may not have read the claim. In a crowd, someone has.
    builders = {who: edit for who, edit in page.standing.items() if editors >= CROWD or who not in page.janitors}
    is_confirmed = page.claims.is_confirmed(builders, elsewhere, is_dated=page.dated, few_pages=page.latest.few_pages)
    confidence = _CONFIRMED_CONFIDENCE if is_confirmed else _TIP_CONFIDENCE
    page.confidence = max(page.confidence, confidence)
    page.size = max(page.size, confidence * page.latest.focused)
    return confidence if is_confirmed else 0.0
