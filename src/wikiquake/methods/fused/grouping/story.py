"""One running story: its pages, its lead and its claims."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

from wikiquake.methods.fused.grouping.claims import PageClaim
from wikiquake.methods.fused.grouping.pages import FollowedPage
from wikiquake.methods.life_cycle import LifeCycle
from wikiquake.model.events import Development, Level, Status

# How much more prominent a page must be to take the lead, so that the title does not flip to and fro.
_CLEARLY_BETTER = 1.5
_PAGES_TOLD, _CORE_PAGES = 30, 2


@dataclass(frozen=True, slots=True)
class Tie:
    """Why a page is in a story: how likely it belongs, and the member and the kind of evidence that tell most."""

    member: FollowedPage
    probability: float
    kind: str


@dataclass(slots=True, eq=False)
class Story:
    life: LifeCycle
    lead: FollowedPage
    confident_at: int
    developed_at: int
    # Its pages in the order in which they came. The first has no tie.
    ties: dict[FollowedPage, Tie | None] = field(default_factory=dict)
    # On how many of its pages each editor has worked.
    editors: Counter[int] = field(default_factory=Counter)
    developments: list[Development] = field(default_factory=list)
    level: Level = "notable"
    tipped_at: int | None = None
    breaking_at: int | None = None
    # Whether a crowd shows it to be news, whatever becomes of its claims.
    has_crowd: bool = False
    # How often its claims have changed.
    revisions: int = 0
    # Its stage at its latest turn.
    turned: str = ""
    # Its edits since all its pages were last looked over.
    unchecked: int = 0

    @property
    def stage(self) -> tuple[str, Level, Status, int, int, int]:
        """What changes at each turn. A new page may be the one that a desk is watching, up to a point."""
        pages = min(len(self.ties), _PAGES_TOLD + len(self.ties).bit_length())
        return self.life.id, self.level, self.life.status, pages, len(self.developments), self.revisions

    @property
    def claims(self) -> list[tuple[FollowedPage, PageClaim]]:
        return [(page, claim) for page in self.ties if page.claims for claim in page.claims.heeded(len(page.standing))]

    @property
    def side_weight(self) -> float:
        """What evidence counts for if it is with another page than the lead. Among many, some match by chance."""
        return min(1.0, math.sqrt(_CORE_PAGES / len(self.ties)))

    def first_pages(self, count: int) -> list[FollowedPage]:
        return list(islice(self.ties, count))

    def add(self, page: FollowedPage, tie: Tie | None) -> None:
        self.ties[page] = tie
        self.editors.update(page.editors)
        self.offer_lead(page)

    def remove(self, page: FollowedPage) -> None:
        del self.ties[page]
        for editor in page.editors:
            self.editors[editor] -= 1
            if not self.editors[editor]:
                del self.editors[editor]
        if page is self.lead and self.ties:
            self.lead = max(self.ties, key=lambda other: other.prominence)

    def untie(self) -> None:
        """Keep no reference to pages that have left."""
        self.ties = {page: tie if tie and tie.member in self.ties else None for page, tie in self.ties.items()}

    def offer_lead(self, page: FollowedPage) -> None:
        if page.prominence > _CLEARLY_BETTER * self.lead.prominence:
            self.lead = page

    def absorb(self, merged: "Story", page: FollowedPage, tie: Tie) -> None:
        """`page` is of either story, and `tie` leads from it to the other."""
        founder = next(iter(merged.ties))
        self.ties |= merged.ties
        self.ties[founder] = tie if page in merged.ties else Tie(page, tie.probability, tie.kind)
        self.editors.update(merged.editors)
        self.offer_lead(merged.lead)
        self.developments = sorted(self.developments + merged.developments, key=lambda development: development.at)
        self.confident_at = max(self.confident_at, merged.confident_at)
        self.developed_at = max(self.developed_at, merged.developed_at)
        self.has_crowd |= merged.has_crowd
        if merged.level == "breaking" and self.level != "breaking":
            self.level, self.breaking_at = merged.level, merged.breaking_at
