"""The event that describes a story."""

from collections import Counter
from collections.abc import Collection

from msgspec.structs import replace

from wikiquake._support.phrases import counted, duration
from wikiquake.methods.fused.grouping.claims import PageClaim
from wikiquake.methods.fused.grouping.kinds import kind_and_category
from wikiquake.methods.fused.grouping.pages import FollowedPage
from wikiquake.methods.fused.grouping.story import Story
from wikiquake.methods.headlines import best_claim, headline_of
from wikiquake.model.claims import SUDDEN_KINDS, Claim, Kind
from wikiquake.model.events import Development, Edge, Event, Flag, Page, moment
from wikiquake.model.wikis import diff_url, page_url
from wikiquake.signals.words import read_wording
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
# The others still belong to the story, and count in its score and evidence.
_MAX_PAGES_LISTED = 1000


def describe(story: Story, input_start: int) -> Event:
    lead = story.lead
    pages = sorted(story.ties, key=lambda page: (page is not lead, -page.size, page.number))
    position = {page: index for index, page in enumerate(pages[:_MAX_PAGES_LISTED])}
    times = [time for page in pages for time in (page.start, page.end, *page.counted_span)]
    start, end = min(times), max(times)
    flags: list[Flag] = []
    if lead.latest.window_reverts >= max(_CONTESTED_REVERTS, _CONTESTED_SHARE * lead.latest.window_edits):
        flags.append("contested")
    if min(page.start for page in pages) < input_start + _ALREADY_RUNNING_SECONDS:
        flags.append("already_running")
    if any(page.edits for page in pages) and not any(page.has_established for page in pages):
        flags.append("new_editors_only")
    claims = sorted((_claim(*pair) for pair in story.claims), key=lambda claim: claim.at)
    best, (kind, category) = best_claim(claims, lead.latest.title), kind_and_category(story)
    # The one that is quoted is listed, however many follow it.
    claims = [claim for claim in claims[:-_MAX_CLAIMS] if claim is best] + claims[-_MAX_CLAIMS:]
    ties = ((page, tie) for page, tie in story.ties.items() if tie and page in position and tie.member in position)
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
        category=category,
        flags=tuple(flags),
        start=moment(start),
        end=moment(end),
        detected_at=moment(story.life.detected_at),
        pages=tuple(map(_page, position)),
        developments=_developments(story),
        edges=tuple(
            Edge(position[tie.member], position[page], tie.kind, round(tie.probability, 2)) for page, tie in ties
        ),
        evidence=_evidence(pages, end - start),
    )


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
    if kind == "death":
        return f"{title}: editors are writing of a death"
    # "Round 1" and "Pool C" name nothing.
    is_a_name = any(word[0].isupper() and read_wording(word).names for word in name.split()[1:])
    if is_a_name and edits >= max(2, lead.edits / 4) and len(name) <= _MAX_SECTION_LETTERS:
        return f"{title}: {name}"
    names_it = lead.dated or lead.created or regex("event_title").search(title)
    return (
        title
        if names_it and kind == lead.subject.kind and kind in SUDDEN_KINDS and not lead.subject.is_season
        else None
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
    if lead.is_dead_on_wikidata:
        lines.append("Wikidata has gained a date of death")
    if lead.peak_hour_editors > 2:
        lines.append(f"{lead.peak_hour_editors} editors on the lead page within one hour")
    if shared := sum(count > 1 for count in focused.values()):
        lines.append(f"{counted(shared, 'focused editor')} worked on more than one of these pages")
    if linked := sum(page.linked_mutually for page in pages):
        lines.append(f"{counted(linked, 'page')} gained links to and from another busy page")
    if len(pages) > _MAX_PAGES_LISTED:
        lines.append(f"{len(pages):,} pages, of which the first {_MAX_PAGES_LISTED:,} are listed")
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
