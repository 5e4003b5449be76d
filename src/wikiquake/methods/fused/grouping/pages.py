"""What is remembered about a page while it may be in the news."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wikiquake.methods.fused.grouping.claims import PageClaims
from wikiquake.methods.fused.scoring.scorer import ScoredEdit
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.claims import Kind
from wikiquake.model.events import Category
from wikiquake.signals.categories import Votes, add_comment_votes, title_votes, winner
from wikiquake.signals.words import read_wording, subject_words, years
from wikiquake.wikitext.cues import upheaval_words
from wikiquake.wikitext.kinds import kind_of

# Someone on more than about 25 pages in a window ties none of them together.
MIN_TYING_FOCUS = 0.2
# The parts of one election or championship have titles that begin alike.
_OPENING_WORDS = 4
_MAX_MENTIONS = 100
_MAX_SECTIONS = 100
_MAX_LINKS = 1000
# More at once is a navigation list or a restored page, unless the page is new.
_MAX_LINKS_AN_EDIT = 30


class Tie(NamedTuple):
    probability: float
    kind: str


def _stands(edit: ScoredEdit, now: int) -> bool:
    return edit.notice is None and not edit.revert and edit.reverted_at > now


@dataclass(slots=True, eq=False)
class FollowedPage:
    """`number` counts pages in the order in which they were first followed; it settles every tie."""

    number: int
    latest: ScoredEdit
    start: int
    end: int
    warm_at: int
    # The title that the next fields come from.
    first_title: str = field(init=False)
    names: frozenset[str] = field(init=False)
    years: frozenset[str] = field(init=False)
    subject: str = field(init=False)
    opening: str | None = field(init=False)
    upheavals: frozenset[str] = field(init=False)
    votes: Votes = field(init=False)
    category: Category | None = field(init=False)
    kind: Kind | None = field(init=False)
    item: str | None = None
    created: bool = False
    edits: int = 0
    editors: set[int] = field(default_factory=set)
    # For each focused editor, their focus and the time of their latest edit.
    focused: dict[int, tuple[float, int]] = field(default_factory=dict)
    mentions: set[str] = field(default_factory=set)
    links: set[str] = field(default_factory=set)
    linked_mutually: bool = False
    sections: dict[str, int] = field(default_factory=dict)
    ties: "dict[FollowedPage, Tie]" = field(default_factory=dict)
    claims: PageClaims = field(default_factory=PageClaims)
    # For each editor, the time of their latest standing edit, and if they are established.
    standing: dict[int, tuple[int, bool]] = field(default_factory=dict)
    # Those of them who did nothing but chores.
    janitors: set[int] = field(default_factory=set)
    dated: bool = False
    has_text: bool = False
    usual: float = 0.0
    confidence: float = 0.0
    size: float = 0.0
    peak_editors: int = 0
    peak_hour_editors: int = 0

    def __post_init__(self) -> None:
        self.retitle(self.latest.title)

    def retitle(self, title: str) -> None:
        self.latest, self.first_title = self.latest._replace(title=title), title
        self.names, self.years, self.votes = read_wording(title).names, years(title), title_votes(title)
        self.category = winner(self.votes)
        self.kind = kind_of(title.partition(" (")[0])
        words = subject_words(title)
        self.upheavals = upheaval_words().intersection(words)
        self.subject = f" {' '.join(words)} "
        self.opening = " ".join(words[:_OPENING_WORDS]) if len(words) >= _OPENING_WORDS else None

    def absorb(self, edit: ScoredEdit, now: int) -> tuple[Collection[str], Collection[str]]:
        """Count an edit; return the names that it is the first to mention, and the titles that it links to."""
        if edit.person:
            self.edits += 1
            self.editors.add(edit.editor)
        self.item = edit.item or self.item
        if not _stands(edit, now):
            return (), ()
        self.dated, self.has_text = edit.dated, edit.has_text
        if not edit.chore or edit.new:
            self.janitors.discard(edit.editor)
        elif edit.editor not in self.standing:
            self.janitors.add(edit.editor)
        self.standing[edit.editor] = edit.made_at, edit.established
        if edit.made_at > self.end:
            self.end = edit.made_at
        elif edit.made_at < self.start:
            self.start = edit.made_at
        self.created = self.created or bool(edit.new)
        if edit.focus >= MIN_TYING_FOCUS:
            self.focused[edit.editor] = (edit.focus, edit.at)
        links = edit.links or []
        if links and ((len(links) > _MAX_LINKS_AN_EDIT and not edit.new) or len(self.links) >= _MAX_LINKS):
            links = []
        self.links.update(links)
        return self._read_comment(edit.comment) if edit.comment else (), links

    def recount(self, window: Sequence[ScoredEdit], now: int) -> None:
        """After a revert."""
        kept = (edit for edit in window if _stands(edit, now))
        self.standing = {edit.editor: (edit.made_at, edit.established) for edit in kept}

    def _read_comment(self, comment: str) -> Collection[str]:
        names, categories, name = read_wording(comment)
        if categories:
            add_comment_votes(self.votes, categories, self.latest.title)
            self.category = winner(self.votes)
        if name and (name in self.sections or len(self.sections) < _MAX_SECTIONS):
            self.sections[name] = self.sections.get(name, 0) + 1
        if len(self.mentions) >= _MAX_MENTIONS:
            return ()
        fresh = names.difference(self.mentions, self.names)
        self.mentions |= fresh
        return fresh

    def forget(self, suppressed: SuppressedPage) -> tuple[set[str], set[str]]:
        """Stop naming another page; return the mentions and the links that go."""
        titles = set(suppressed.titles) if self.latest.wiki == suppressed.wiki else set()
        comment, links = self.latest.comment, self.latest.links
        self.latest = self.latest._replace(
            comment=comment and suppressed.masked(comment), links=links and [to for to in links if to not in titles]
        )
        self.sections = {name: count for name, count in self.sections.items() if suppressed.masked(name) == name}
        self.claims.drop(lambda wording: suppressed.is_named_in(wording.assertion, self.latest.title))
        names = (read_wording(title).names - self.names for title in suppressed.titles)
        gone = {name for stems in names if stems <= self.mentions for name in stems}, self.links & titles
        self.mentions -= gone[0]
        self.links -= gone[1]
        return gone

    def note_peaks(self, edit: ScoredEdit, confidence: float) -> None:
        self.warm_at = edit.at
        if confidence > self.confidence:
            self.confidence = confidence
        if confidence * edit.focused > self.size:
            self.size = confidence * edit.focused
        if edit.unreverted_editors > self.peak_editors:
            self.peak_editors = edit.unreverted_editors
        if edit.hour_editors > self.peak_hour_editors:
            self.peak_hour_editors = edit.hour_editors
