"""The claims on one page: which of them stand, and whether anyone but their author bears them out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

from wikiquake.methods.fused.scoring.context import CROWD, HOUR
from wikiquake.methods.fused.scoring.notices import Author, Notice
from wikiquake.model.claims import SUDDEN_KINDS, Assertion

# A page that is being written all day keeps its first claims and its latest.
_MAX_CLAIMS, _FIRST_KEPT = 24, 8
_MAX_WORDINGS = 8
_EDITORS_A_SUMMARY = 16
# Others come to real news soon. After this long, they come as they would to any page.
_SUPPORT_SECONDS = 24 * HOUR
# A patroller looks at every new page within the day, also at one on an event of long ago.
_UNDATED_SUPPORT_SECONDS = 4 * HOUR


class Weight(IntEnum):
    """How much a claim needs before it is news."""

    # It may be about anything that is long past, so it needs a crowd even to be a tip.
    HINT = 0
    # Thousands of pages gain a fresh date or source every day. It needs a crowd that makes claims.
    ROUTINE = 1
    # It needs a second editor who lets it stand.
    SUDDEN = 2


@dataclass(frozen=True, slots=True)
class ClaimWording:
    at: int
    author: Author
    assertion: Assertion


@dataclass(slots=True, eq=False)
class PageClaim:
    """One thing that is claimed, as each edit worded it. The last wording counts, and a revert brings back another."""

    wordings: list[ClaimWording]
    removed_by: Author | None = None

    @property
    def latest(self) -> ClaimWording:
        """The last of those that tell most."""
        if len(self.wordings) == 1:
            return self.wordings[0]
        return max(
            reversed(self.wordings), key=lambda each: (bool(each.assertion.sentence), each.assertion.basis != "section")
        )

    @property
    def is_hearsay(self) -> bool:
        return all(wording.assertion.basis in ("summary", "section") for wording in self.wordings)

    @property
    def weight(self) -> Weight:
        first = self.wordings[0].assertion
        if first.replaces or all(wording.assertion.basis == "section" for wording in self.wordings):
            return Weight.HINT
        is_sudden = first.basis in ("template", "new_page") or self.latest.assertion.kind in SUDDEN_KINDS
        return Weight.SUDDEN if is_sudden and first.basis != "source" else Weight.ROUTINE


@dataclass(slots=True)
class PageClaims:
    _claims: list[PageClaim] = field(default_factory=list)
    # The keys of reverted claims, which another revert may bring back.
    _undone: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self._claims)

    @property
    def standing(self) -> list[PageClaim]:
        return [claim for claim in self._claims if claim.removed_by is None]

    def heeded(self, editors: int) -> list[PageClaim]:
        """Those that stand, less what only a stray summary or two among many `editors` have said."""
        return [
            claim
            for claim in self.standing
            if not claim.is_hearsay or len(claim.wordings) * _EDITORS_A_SUMMARY >= editors
        ]

    def take(self, notice: Notice, at: int) -> None:
        author = notice.author
        if notice.undone and len(self._undone) < _MAX_CLAIMS:
            wordings = (wording for claim in self._claims for wording in claim.wordings)
            self._undone.update(wording.assertion.key for wording in wordings if wording.author == author)
        self.drop(lambda wording: wording.author == author)
        for claim in self._claims:
            if notice.undone and claim.removed_by == author:
                claim.removed_by = None
        for assertion in notice.claims:
            self._add(ClaimWording(at, author, assertion))
        for claim in self.standing:
            if claim.latest.assertion.key in notice.withdrawn and claim.latest.author.made_at <= author.made_at:
                claim.removed_by = author

    def drop(self, unwanted: Callable[[ClaimWording], bool]) -> bool:
        """Returns whether there was any."""
        before = sum(len(claim.wordings) for claim in self._claims)
        for claim in self._claims:
            claim.wordings = [wording for wording in claim.wordings if not unwanted(wording)]
        self._claims = [claim for claim in self._claims if claim.wordings]
        return sum(len(claim.wordings) for claim in self._claims) < before

    def _add(self, new: ClaimWording) -> None:
        keys = new.assertion.key, new.assertion.replaces
        claim = next(
            (claim for claim in self._claims if any(old.assertion.key in keys for old in claim.wordings)), None
        )
        if claim is None:
            # A revert brings back what was there, which is no news.
            if not new.author.revert or new.assertion.key in self._undone:
                self._claims.append(PageClaim([new]))
                del self._claims[_FIRST_KEPT : _FIRST_KEPT + (len(self._claims) > _MAX_CLAIMS)]
            return
        # Text can arrive in any order.
        if claim.removed_by and claim.removed_by.made_at <= new.author.made_at:
            claim.removed_by = None
        if not new.author.revert or new.assertion.key != claim.latest.assertion.key:
            claim.wordings = sorted([*claim.wordings, new], key=lambda wording: wording.author.made_at)
            del claim.wordings[1 : 1 + (len(claim.wordings) > _MAX_WORDINGS)]

    def is_tip(self, editors: int) -> bool:
        """`editors` are the page's unreverted ones."""
        return any(claim.weight > Weight.HINT or editors >= CROWD for claim in self.standing)

    def is_confirmed(
        self, editors: dict[int, tuple[int, bool]], elsewhere: list[PageClaim], *, is_dated: bool, few_pages: bool
    ) -> bool:
        """`editors` are as `FollowedPage.standing`, and `elsewhere` the claims on the same topic in other wikis."""
        claimants: dict[int, bool] = {}
        for claim in self.heeded(len(editors)):
            # "Resigned" in a summary is as often about long ago as not, and a chosen page always has a crowd.
            if claim.weight == Weight.HINT or (
                claim.is_hearsay and claim.latest.assertion.kind != "death" and few_pages
            ):
                continue
            supporters = {wording.author.editor: wording.author.established for wording in claim.wordings}
            kind = claim.latest.assertion.kind
            alike = (other for other in elsewhere if other.weight > Weight.HINT and other.latest.assertion.kind == kind)
            supporters |= {other.latest.author.editor: other.latest.author.established for other in alike}
            if claim.weight == Weight.ROUTINE:
                claimants |= supporters
                continue
            first = claim.wordings[0]
            is_undated = first.assertion.basis == "title" and not is_dated
            start = first.author.made_at
            end = start + (_UNDATED_SUPPORT_SECONDS if is_undated else _SUPPORT_SECONDS)
            supporters |= {editor: known for editor, (at, known) in editors.items() if start <= at <= end}
            if _are_independent(supporters, CROWD if claim.is_hearsay and kind != "death" else 2):
                return True
        return _are_independent(claimants, CROWD)


def _are_independent(established: dict[int, bool], needed: int) -> bool:
    """Two addresses or throwaway accounts are easily one person."""
    return len(established) >= needed + (not any(established.values()))
