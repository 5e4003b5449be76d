"""One reported story, and the event that describes it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec.structs import replace

from wikiquake._support.phrases import counted, duration
from wikiquake.methods.fused.grouping.pages import FollowedPage, Tie
from wikiquake.methods.life_cycle import LifeCycle
from wikiquake.model.events import Development, Edge, Event, Flag, Level, Page, Status, moment
from wikiquake.model.wikis import page_url
from wikiquake.signals.categories import category_of_pages

METHOD = "fused"
_CONTESTED_REVERTS = 4
_CONTESTED_SHARE = 0.25
# The focus of someone on five other pages.
_LITTLE_ELSE = 0.4
# A story with an edit this early in the input most likely began before it.
_ALREADY_RUNNING_SECONDS = 1800
_MAX_CONFIDENCE = 0.99
_MAX_SECTION_LETTERS = 60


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

    @property
    def stage(self) -> tuple[str, Level, Status, int]:
        return self.life.id, self.level, self.life.status, len(self.developments)


def describe(story: Story, input_start: int) -> Event:
    pages = sorted(story.pages, key=lambda page: (-_prominence(page), page.number))
    lead = pages[0]
    position = {page: index for index, page in enumerate(pages)}
    start, end = min(page.start for page in pages), max(page.end for page in pages)
    flags: list[Flag] = []
    if lead.latest.window_reverts >= max(_CONTESTED_REVERTS, _CONTESTED_SHARE * lead.latest.window_edits):
        flags.append("contested")
    if start < input_start + _ALREADY_RUNNING_SECONDS:
        flags.append("already_running")
    return Event(
        id=story.life.id,
        method=METHOD,
        title=lead.latest.title,
        score=round(sum(page.size for page in pages), 3),
        confidence=round(min(max(page.confidence for page in pages), _MAX_CONFIDENCE), 3),
        level=story.level,
        status=story.life.status,
        merged_into=story.life.merged_into,
        category=category_of_pages(page.votes for page in pages),
        flags=tuple(flags),
        start=moment(start),
        end=moment(end),
        detected_at=moment(story.life.detected_at),
        pages=tuple(map(_page, pages)),
        developments=tuple(story.developments),
        edges=tuple(Edge(position[a], position[b], tie.kind, round(tie.probability, 2)) for a, b, tie in story.joins),
        evidence=_evidence(pages, end - start),
    )


def _prominence(page: FollowedPage) -> float:
    """A list makes a poor headline."""
    return page.size / 2 if page.latest.is_list else page.size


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
        evidence=tuple(line for line in event.evidence if not any(quoted(name) in line for name in sections)),
        developments=tuple(development_without_sections(development, sections) for development in event.developments),
    )


def development_without_sections(development: Development, sections: Collection[str]) -> Development:
    for name in sections:
        development = replace(development, summary=development.summary.removesuffix(f", at {quoted(name)}"))
    return development


def quoted(section: str) -> str:
    return f"“{section[:_MAX_SECTION_LETTERS]}{'…' * (len(section) > _MAX_SECTION_LETTERS)}”"
