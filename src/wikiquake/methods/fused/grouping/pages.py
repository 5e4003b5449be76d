"""What is remembered about a page while it may be in the news."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from wikiquake.methods.fused.grouping.claims import ClaimWording, PageClaims
from wikiquake.methods.fused.grouping.subjects import Subject, subject_of
from wikiquake.methods.fused.scoring.notices import Notice
from wikiquake.methods.fused.scoring.scorer import ScoredEdit
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.events import Category
from wikiquake.model.page_facts import language_link
from wikiquake.model.wikis import WIKIDATA
from wikiquake.signals.categories import Votes, add_comment_votes, title_votes, winner
from wikiquake.signals.words import read_wording

# Someone on more than about 25 pages in a window ties none of them together.
MIN_TYING_FOCUS = 0.2
_MAX_MENTIONS = 100
_MAX_SECTIONS = 100
_MAX_LINKS, _MAX_CLAIMED = 1000, 200
# More at once is a navigation list or a restored page, unless the page is new.
_MAX_LINKS_AN_EDIT = 30


# The page about the happening is the story's name, rather than a team's, a list's or a whole season's.
_HAPPENING_PROMINENCE, _LIST_PROMINENCE = 2.0, 0.5

Trait = tuple[str, int | str]
"""Something that pages can have in common: its sort, and which one."""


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
    subject: Subject = field(init=False)
    votes: Votes = field(init=False)
    category: Category | None = field(init=False)
    item: str | None = None
    created: bool = False
    edits: int = 0
    editors: set[int] = field(default_factory=set)
    # The first and last of those edits. Unlike `start` and `end`, they may be reverts or have been undone.
    counted_span: tuple[int, ...] = ()
    # For each focused editor, their focus and the time of their latest edit.
    focused: dict[int, tuple[float, int]] = field(default_factory=dict)
    mentions: set[str] = field(default_factory=set)
    # Links that its recent edits added, and links that it is known to have at all.
    links: set[str] = field(default_factory=set)
    old_links: set[str] = field(default_factory=set)
    languages: set[str] = field(default_factory=set)
    # The addresses that its claims cite, and the names in their sentences.
    sources: set[str] = field(default_factory=set)
    claimed_names: set[str] = field(default_factory=set)
    is_dead_on_wikidata: bool = False
    # Its edits when its place was last weighed.
    weighed_edits: int = 0
    linked_mutually: bool = False
    sections: dict[str, int] = field(default_factory=dict)
    claims: PageClaims = field(default_factory=PageClaims)
    # For each editor, the time of their latest standing edit, and if they are established.
    standing: dict[int, tuple[int, bool]] = field(default_factory=dict)
    # The same, less those who are known to have left the window. A long story has thousands of them.
    lately: dict[int, tuple[int, bool]] = field(default_factory=dict)
    # Those of `standing` who did nothing but chores.
    janitors: set[int] = field(default_factory=set)
    # Whether an established editor has done anything here but revert.
    has_established: bool = False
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
        self.subject, self.votes = subject_of(title), title_votes(title)
        self.category = winner(self.votes)

    @property
    def traits(self) -> list[Trait]:
        subject = self.subject
        sorts: dict[str, Iterable[int | str | None]] = {
            "title": [self.first_title],
            "item": [self.item],
            "head": [subject.head],
            "name": subject.names,
            "editor": self.focused,
            "mention": self.mentions | self.claimed_names,
            "link": self.links | self.old_links,
            "translation": self.translated_titles,
            "source": self.sources,
        }
        return [(sort, value) for sort, values in sorts.items() for value in values if value is not None]

    @property
    def translated_titles(self) -> list[str]:
        return sorted({link.partition(":")[2] for link in self.languages})

    @property
    def has_read(self) -> bool:
        """Whether anything of its text is known."""
        return bool(self.links or self.old_links or self.sources or self.claimed_names)

    @property
    def is_obituary(self) -> bool:
        return bool(self.claims) and any(claim.latest.assertion.kind == "death" for claim in self.claims.standing)

    @property
    def is_wikidata_death(self) -> bool:
        """Such a page confirms others, and is in no story."""
        return self.latest.wiki == WIKIDATA and bool(self.claims)

    @property
    def prominence(self) -> float:
        subject = self.subject
        if self.latest.is_list:
            return self.size * _LIST_PROMINENCE
        is_happening = subject.head is not None and not subject.is_whole_season
        return self.size * (_HAPPENING_PROMINENCE if is_happening or self.is_obituary else 1)

    def may_be_tied(self, other: "FollowedPage") -> bool:
        """False only if the two share no more than one editor, or one of their several names."""
        ours, theirs = self.subject, other.subject
        names = len(ours.names & theirs.names) + len(ours.names & other.mentions) + len(theirs.names & self.mentions)
        is_whole = names and min(len(ours.names), len(theirs.names)) == 1
        if (
            is_whole
            or self.has_read
            or other.has_read
            or self.is_translation(other)
            or (ours.head and ours.head == theirs.head)
        ):
            return True
        return names + len(self.focused.keys() & other.focused.keys()) > 1

    def is_translation(self, other: "FollowedPage") -> bool:
        if self.latest.wiki == other.latest.wiki:
            return False
        if self.item and other.item:
            return self.item == other.item
        return self.latest.title == other.latest.title or self._translates(other) or other._translates(self)

    def _translates(self, other: "FollowedPage") -> bool:
        return language_link(other.latest.wiki, other.latest.title) in self.languages

    def links_with(self, other: "FollowedPage") -> tuple[int, int]:
        """In how many directions the two have newly linked, and are linked at all."""
        if self.latest.wiki != other.latest.wiki:
            return 0, 0
        pairs = (self, other.latest.title), (other, self.latest.title)
        new = [title in page.links for page, title in pairs]
        return sum(new), sum(title in page.links or title in page.old_links for page, title in pairs)

    def hear(self, notice: Notice, at: int) -> list[Trait]:
        """Take in a notice; return the traits that it may have brought."""
        self.claims.take(notice, at)
        if notice.claims:
            self.warm_at = at
        self._read_claims()
        return [*(("source", url) for url in self.sources), *(("mention", name) for name in self.claimed_names)]

    def _read_claims(self) -> None:
        said = [claim.latest.assertion for claim in self.claims.standing]
        self.sources = {url for claim in said for url in claim.sources}
        names = (read_wording(claim.sentence).names for claim in said if claim.sentence)
        self.claimed_names = set(sorted(set().union(*names) - self.subject.names)[:_MAX_CLAIMED])

    def drop_claims(self, unwanted: Callable[[ClaimWording], bool]) -> bool:
        """Returns whether there was any."""
        dropped = self.claims.drop(unwanted)
        self._read_claims()
        return dropped

    def absorb(self, edit: ScoredEdit, now: int) -> list[Trait]:
        """Count an edit; return the traits that it may have brought."""
        if edit.person:
            self.edits += 1
            self.editors.add(edit.editor)
            times = (*self.counted_span, edit.made_at)
            self.counted_span = min(times), max(times)
        traits: list[Trait] = []
        if edit.item and edit.item != self.item:
            self.item = edit.item
            traits.append(("item", edit.item))
        if not _stands(edit, now):
            return traits
        self.has_established |= edit.established
        self.dated, self.has_text = edit.dated, edit.has_text
        if not edit.chore or edit.new:
            self.janitors.discard(edit.editor)
        elif edit.editor not in self.standing:
            self.janitors.add(edit.editor)
        self.standing[edit.editor] = self.lately[edit.editor] = edit.made_at, edit.established
        if edit.made_at > self.end:
            self.end = edit.made_at
        elif edit.made_at < self.start:
            self.start = edit.made_at
        self.created = self.created or bool(edit.new)
        if edit.focus >= MIN_TYING_FOCUS:
            self.focused[edit.editor] = (edit.focus, edit.at)
            traits.append(("editor", edit.editor))
        links = edit.links or []
        if links and ((len(links) > _MAX_LINKS_AN_EDIT and not edit.new) or len(self.links) >= _MAX_LINKS):
            links = []
        if links:
            self.links.update(links)
            traits += (("link", title) for title in links)
        if edit.page_links and len(self.old_links) < _MAX_LINKS:
            self.old_links.update(edit.page_links)
            traits += (("link", title) for title in edit.page_links)
        if edit.page_languages is not None and self.languages != set(edit.page_languages):
            self.languages = set(edit.page_languages)
            traits += (("translation", title) for title in self.translated_titles)
        if edit.comment:
            traits += (("mention", name) for name in self._read_comment(edit.comment))
        return traits

    def recount(self, window: Sequence[ScoredEdit], now: int) -> None:
        """After a revert: what is undone is no evidence any more."""
        kept = (edit for edit in window if _stands(edit, now))
        self.standing = {edit.editor: (edit.made_at, edit.established) for edit in kept}
        self.lately = self.standing.copy()
        for edit in window:
            if edit.reverted_at <= now:
                self.links.difference_update(edit.links or ())
                self.old_links.difference_update(edit.links or ())
                if edit.editor not in self.standing:
                    self.focused.pop(edit.editor, None)

    def editors_since(self, start: int) -> dict[int, tuple[int, bool]]:
        """Those of `standing` who edited after `start`, which never moves back."""
        self.lately = {editor: edit for editor, edit in self.lately.items() if edit[0] > start}
        return self.lately

    def _read_comment(self, comment: str) -> Collection[str]:
        names, categories, name = read_wording(comment)
        if categories:
            add_comment_votes(self.votes, categories, self.latest.title)
            self.category = winner(self.votes)
        if name and (name in self.sections or len(self.sections) < _MAX_SECTIONS):
            self.sections[name] = self.sections.get(name, 0) + 1
        if len(self.mentions) >= _MAX_MENTIONS:
            return ()
        fresh = names.difference(self.mentions, self.subject.names)
        self.mentions |= fresh
        return fresh

    def forget(self, suppressed: SuppressedPage) -> bool:
        """Stop naming another page; return whether a trait may have gone."""
        traits = len(self.traits)
        titles = set(suppressed.titles) if self.latest.wiki == suppressed.wiki else set()
        comment, links = self.latest.comment, self.latest.links
        self.latest = self.latest._replace(
            comment=comment and suppressed.masked(comment), links=links and [to for to in links if to not in titles]
        )
        self.sections = {name: count for name, count in self.sections.items() if suppressed.masked(name) == name}
        self.drop_claims(lambda wording: suppressed.is_named_in(wording.assertion, self.latest.title))
        names = (read_wording(title).names - self.subject.names for title in suppressed.titles)
        self.mentions -= {name for stems in names if stems <= self.mentions for name in stems}
        self.links -= titles
        self.old_links -= titles
        self.languages -= {language_link(suppressed.wiki, title) for title in suppressed.titles}
        return len(self.traits) < traits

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
