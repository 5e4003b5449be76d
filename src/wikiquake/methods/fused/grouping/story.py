"""One reported story, and the event that describes it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec.structs import replace

from wikiquake._support.phrases import counted, duration
from wikiquake.methods.fused.grouping.claims import PageClaim
from wikiquake.methods.fused.grouping.pages import FollowedPage, Tie
from wikiquake.methods.headlines import best_claim, headline_of
from wikiquake.methods.life_cycle import LifeCycle
from wikiquake.model.claims import KINDS, SUDDEN_KINDS, Claim, Kind
from wikiquake.model.events import Category, Development, Edge, Event, Flag, Level, Page, Status, moment
from wikiquake.model.wikis import WIKIDATA, diff_url, page_url
from wikiquake.signals.categories import category_of_pages
from wikiquake.wikitext.cues import regex

METHOD = "fused"
_CONTESTED_REVERTS = 4
_CONTESTED_SHARE = 0.25
# The focus of someone on five other pages.
_LITTLE_ELSE = 0.4
# A story with an edit this early in the input most likely began before it.
_ALREADY_RUNNING_SECONDS = 1800
_MAX_CONFIDENCE = 0.99
_MAX_SECTION_LETTERS = 60
_MAX_CLAIMS, _MAX_SOURCES = 30, 5
_KINDS: dict[Category | None, Kind] = {
    "sport": "sport",
    "entertainment": "culture",
    "science": "science",
    "disaster": "disaster",
}
_CATEGORIES: dict[Kind, Category] = {
    **dict.fromkeys(KINDS, "politics"),
    **{kind: category for category, kind in _KINDS.items() if category},
    "death": "biography",
    "business": "other",
}


@dataclass(slots=True, eq=False)
class Story:
    life: LifeCycle
    pages: list[FollowedPage]
    confident_at: int
    developed_at: int
    # Why each page but the first is here.
    joins: list[tuple[FollowedPage, FollowedPage, Tie]] = field(default_factory=list)
    developments: list[Development] = field(default_factory=list)
    level: Level = "notable"
    tipped_at: int | None = None
    breaking_at: int | None = None
    # Whether a crowd shows it to be news, whatever becomes of its claims.
    has_crowd: bool = False
    # How often its claims have changed.
    revisions: int = 0

    @property
    def stage(self) -> tuple[str, Level, Status, int, int, int]:
        return self.life.id, self.level, self.life.status, len(self.pages), len(self.developments), self.revisions

    @property
    def lead(self) -> FollowedPage:
        return min(self.pages, key=_rank)

    @property
    def claims(self) -> list[tuple[FollowedPage, PageClaim]]:
        return [(page, claim) for page in self.pages if page.claims for claim in page.claims.heeded(len(page.standing))]

    @property
    def claimed_kind(self) -> Kind | None:
        """A side page's death is not the story's."""
        lead = self.lead
        kinds = Counter[Kind]()
        for page, claim in self.claims:
            kind = claim.latest.assertion.kind
            if kind == "death" and page is lead:
                return kind
            if kind and kind != "death":
                kinds[kind] += 2 if page is lead else 1
        return max(kinds, key=kinds.__getitem__, default=None)

    @property
    def kind(self) -> Kind | None:
        lead, claimed = self.lead, self.claimed_kind
        by_words = _KINDS.get(category_of_pages(page.votes for page in sorted(self.pages, key=_rank)))
        return claimed if claimed == "death" else (lead.kind or claimed or by_words)

    @property
    def is_of_today(self) -> bool:
        """Whether anything but its editors says that it is happening now."""
        lead = self.lead
        if lead.created or self.claimed_kind is not None:
            return True
        return not lead.latest.few_pages and (lead.kind == "election" or not regex("season").search(lead.latest.title))


def describe(story: Story, input_start: int) -> Event:
    pages = sorted(story.pages, key=_rank)
    lead = pages[0]
    position = {page: index for index, page in enumerate(pages)}
    start, end = min(page.start for page in pages), max(page.end for page in pages)
    flags: list[Flag] = []
    if lead.latest.window_reverts >= max(_CONTESTED_REVERTS, _CONTESTED_SHARE * lead.latest.window_edits):
        flags.append("contested")
    if start < input_start + _ALREADY_RUNNING_SECONDS:
        flags.append("already_running")
    if not any(established for page in pages for _, established in page.standing.values()) and any(
        page.standing for page in pages
    ):
        flags.append("new_editors_only")
    claims = sorted((_claim(*pair) for pair in story.claims), key=lambda claim: claim.at)
    best, kind = best_claim(claims, lead.latest.title), story.kind
    # The one that is quoted is listed, however many follow it.
    claims = [claim for claim in claims[:-_MAX_CLAIMS] if claim is best] + claims[-_MAX_CLAIMS:]
    category = category_of_pages(page.votes for page in pages)
    return Event(
        headline=headline_of(claims, lead.latest.title) or _headline(lead, kind),
        kind=kind,
        claims=tuple(claims),
        tipped_at=None if story.tipped_at is None else moment(story.tipped_at),
        breaking_at=None if story.breaking_at is None else moment(story.breaking_at),
        id=story.life.id,
        method=METHOD,
        title=lead.latest.title,
        score=round(sum(page.size for page in pages), 3),
        confidence=round(min(max(page.confidence for page in pages), _MAX_CONFIDENCE), 3),
        level=story.level,
        status=story.life.status,
        merged_into=story.life.merged_into,
        category=_CATEGORIES[kind] if kind and (kind in ("death", "disaster") or not category) else category,
        flags=tuple(flags),
        start=moment(start),
        end=moment(end),
        detected_at=moment(story.life.detected_at),
        pages=tuple(map(_page, pages)),
        developments=_developments(story),
        edges=tuple(Edge(position[a], position[b], tie.kind, round(tie.probability, 2)) for a, b, tie in story.joins),
        evidence=_evidence(pages, end - start),
    )


def _rank(page: FollowedPage) -> tuple[bool, float, int]:
    """A list makes a poor headline."""
    return not page.edits, -(page.size / 2 if page.latest.is_list else page.size), page.number


def _claim(page: FollowedPage, claim: PageClaim) -> Claim:
    wording, said = claim.latest, claim.latest.assertion
    return Claim(
        at=moment(claim.wordings[0].at),
        sentence=said.sentence,
        kind=said.kind,
        date=said.date,
        wiki=page.latest.wiki,
        title=page.latest.title,
        diff_url=diff_url(page.latest.wiki, wording.author.rev_id),
        sources=tuple(dict.fromkeys(url for each in reversed(claim.wordings) for url in each.assertion.sources))[
            :_MAX_SOURCES
        ],
        basis=said.basis,
        rev_id=wording.author.rev_id,
    )


def _developments(story: Story) -> tuple[Development, ...]:
    """Its bursts, and the sudden news that its pages have told since it was reported."""
    told = [
        Development(
            at=moment(claim.latest.at),
            summary=f"“{said.sentence}” ({page.latest.title})",
            diff_url=diff_url(page.latest.wiki, claim.latest.author.rev_id),
            sources=said.sources,
        )
        for page, claim in story.claims
        if (said := claim.latest.assertion).sentence
        and said.kind in SUDDEN_KINDS
        and claim.latest.at > story.life.detected_at
    ]
    return tuple(sorted(story.developments + told[-_MAX_CLAIMS:], key=lambda development: development.at))


def _headline(lead: FollowedPage, kind: Kind | None) -> str | None:
    """Without a claim, a title may name the happening, or the section that most editors chose may."""
    title = lead.latest.title
    name, edits = max(lead.sections.items(), key=lambda pair: pair[1], default=("", 0))
    is_a_name = any(word[0].isupper() or word[0].isdigit() for word in name.split()[1:])
    if (
        edits >= max(2, lead.edits / 4)
        and len(name) <= _MAX_SECTION_LETTERS
        and (is_a_name or regex("death_section").search(name))
    ):
        return f"{title}: {name}"
    names_it = lead.dated or lead.created or regex("event_title").search(title)
    return (
        title if names_it and kind == lead.kind and kind in SUDDEN_KINDS and not regex("season").search(title) else None
    )


def _page(page: FollowedPage) -> Page:
    wiki, title = page.latest.wiki, page.latest.title
    return Page(
        wiki=wiki,
        title=title,
        url=page_url(wiki, title),
        page_id=page.latest.page_id,
        item=page.item,
        edits=page.edits,
        editors=len(page.editors),
    )


def _evidence(pages: list[FollowedPage], seconds: int) -> tuple[str, ...]:
    lead = pages[0]
    editors = len(lead.editors.union(*(page.editors for page in pages[1:])))
    focused = Counter(editor for page in pages for editor in page.focused)
    devoted = len({editor for page in pages for editor, (focus, _) in page.focused.items() if focus >= _LITTLE_ELSE})
    edits = sum(page.edits for page in pages)
    lines = [f"{editors} editors made {edits} edits in {duration(seconds)}; {devoted} of them edited little else"]
    if editors < 2:
        lines = [f"One editor made {counted(edits, 'edit')}" if edits else "Named in a list of deaths"]
    elif lead.latest.few_pages:
        lines = [f"{editors} editors made {edits} edits in {duration(seconds)}; the page usually has {lead.usual:.0f}"]
    if any(other.latest.wiki == WIKIDATA and other.claims.standing for other in lead.ties):
        lines.append("Wikidata has gained a date of death")
    if lead.peak_hour_editors > 2:
        lines.append(f"{lead.peak_hour_editors} editors on the lead page within one hour")
    if shared := sum(count > 1 for count in focused.values()):
        lines.append(f"{counted(shared, 'focused editor')} worked on more than one of these pages")
    if linked := sum(page.linked_mutually for page in pages):
        lines.append(f"{counted(linked, 'page')} gained links to and from another busy page")
    if created := sum(page.created for page in pages):
        lines.append(counted(created, "new page"))
    if (wikis := len({page.latest.wiki for page in pages})) > 1:
        lines.append(f"Edited in {wikis} languages")
    elif lead.latest.elsewhere > 1:
        lines.append(f"{lead.latest.elsewhere} more editors in other languages")
    busiest = sorted(lead.sections.items(), key=lambda pair: -pair[1])[:3]
    if sections := [quoted(name) for name, count in busiest if count > 1]:
        lines.append(f"Most edited: {', '.join(sections)}")
    return tuple(lines)


def event_without_sections(event: Event, sections: Collection[str]) -> Event:
    """Section names are the only words of a comment that an event repeats."""
    return replace(
        event,
        headline=None if event.headline in [f"{event.title}: {name}" for name in sections] else event.headline,
        evidence=tuple(line for line in event.evidence if not any(quoted(name) in line for name in sections)),
        developments=tuple(development_without_sections(development, sections) for development in event.developments),
    )


def development_without_sections(development: Development, sections: Collection[str]) -> Development:
    for name in sections:
        development = replace(development, summary=development.summary.removesuffix(f", at {quoted(name)}"))
    return development


def quoted(section: str) -> str:
    return f"“{section[:_MAX_SECTION_LETTERS]}{'…' * (len(section) > _MAX_SECTION_LETTERS)}”"
