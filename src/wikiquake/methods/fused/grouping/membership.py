"""Which story each followed page is in. Pages join, move and leave as their evidence rises and falls."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from wikiquake.methods.fused.grouping import ties
from wikiquake.methods.fused.grouping.describing import METHOD, describe
from wikiquake.methods.fused.grouping.neighbours import ENOUGH, Neighbours
from wikiquake.methods.fused.grouping.pages import FollowedPage
from wikiquake.methods.fused.grouping.story import Story, Tie
from wikiquake.methods.fused.model import Model
from wikiquake.methods.life_cycle import LifeCycle
from wikiquake.model.events import Event, Level, event_id

# Between the two a page stays where it is, so that it does not come and go.
JOINING, LEAVING = 0.5, 0.35
# Two stories that desks have been told of are worse to confuse than one page.
MERGING = 0.6
_MAX_VOTERS = 9


def _shares_editors(page: FollowedPage, story: Story) -> bool:
    return len(page.focused.keys() & story.editors.keys()) >= ENOUGH


@dataclass
class Membership:
    model: Model
    input_start: int
    neighbours: Neighbours = field(default_factory=Neighbours)
    story_of: dict[FollowedPage, Story] = field(default_factory=dict)
    running: dict[str, Story] = field(default_factory=dict)
    _changed: dict[str, Story] = field(default_factory=dict)
    # Each story as it was at a turn that someone may be told of, so that alerts do not depend on chunks.
    _turns: list[Event] = field(default_factory=list)
    # Without them, a story is described only when it closes and at the end of a chunk.
    keeps_turns: bool = True

    def touch(self, story: Story) -> None:
        self._changed[story.life.id] = story

    def turn(self, story: Story) -> None:
        # To each page that joins it, a big story's stage is new.
        if (stage := str(story.stage)) != story.turned:
            story.turned = stage
            if self.keeps_turns or story.life.id not in self._changed:
                self._turns.append(describe(story, self.input_start))

    def changes(self) -> list[Event]:
        events = self._turns + [describe(story, self.input_start) for story in self._changed.values()]
        self._turns, self._changed = [], {}
        return events

    def told_story(self, page: FollowedPage) -> Story | None:
        """A tip is a page on its own, which draws in no other."""
        story = self.story_of.get(page)
        return story if story and story.level != "tip" else None

    def found(self, page: FollowedPage, at: int, level: Level) -> Story:
        """Give a page a story of its own, or raise its tip to one."""
        if story := self.story_of.get(page):
            story.level, story.life.detected_at, story.developed_at = level, at, at
            return story
        life = LifeCycle(event_id(METHOD, page.latest.wiki, page.latest.title, at), at)
        story = Story(life, page, at, at, level=level, tipped_at=at if level == "tip" else None)
        story.add(page, None)
        self.story_of[page] = self.running[life.id] = story
        return story

    def settle(self, pages: Iterable[FollowedPage]) -> None:
        """Put each page where it now belongs, and then the neighbours of those that have moved."""
        waiting = deque(pages)
        seen = set(waiting)
        while waiting:
            page = waiting.popleft()
            if not page.is_wikidata_death and self._reconsider(page):
                others = [other for other in self.outsiders(page) if other not in seen]
                seen.update(others)
                waiting += others

    def outsiders(self, page: FollowedPage, among: Iterable[FollowedPage] | None = None) -> list[FollowedPage]:
        """The neighbours that the page's story might draw in."""
        story = self.told_story(page)
        if story is None:
            return []
        if among is None:
            among = (
                other
                for other, traits in self.neighbours.of(page).items()
                if traits >= ENOUGH or _shares_editors(other, story)
            )
        return [other for other in among if self.story_of.get(other) is not story]

    def may_belong(self, page: FollowedPage, member: FollowedPage) -> bool:
        """A quick test of whether a page has enough in common with a member's story to be weighed against it."""
        return page.may_be_tied(member) or _shares_editors(page, self.story_of[member])

    def weigh(self, page: FollowedPage, story: Story, members: list[FollowedPage]) -> Tie:
        return ties.weigh(page, story, members, self.model)

    def _ties(self, page: FollowedPage) -> dict[Story, Tie]:
        members: dict[Story, list[FollowedPage]] = {}
        own = self.story_of.get(page)
        worth = {own}
        for other, traits in self.neighbours.of(page, among=self.story_of).items():
            story = self.story_of[other]
            # News that joined a retracted story would be retracted with it.
            if story.level != "tip" and (story.life.status == "active" or page in story.ties):
                members.setdefault(story, []).append(other)
                if traits >= ENOUGH:
                    worth.add(story)
        # A lead stays however weakly it is tied.
        if own and page is own.lead:
            members.pop(own, None)
        return {
            story: self.weigh(page, story, pages)
            for story, pages in members.items()
            if story in worth or (len(pages) > 1 and _shares_editors(page, story))
        }

    def _reconsider(self, page: FollowedPage) -> bool:
        """Returns whether the page is now in another story."""
        own, found = self.told_story(page), self._ties(page)
        page.weighed_edits = page.edits
        kept = found.pop(own, None) if own else None
        best = max(found, key=lambda story: found[story].probability, default=None)
        tie = best and found[best]
        if own and best and tie and tie.probability >= MERGING and self._belong_together(own, best, tie):
            self._merge(own, best, page, tie)
            return True
        if own and page is own.lead:
            return False
        # A page that nothing has yet shown to be in the news comes only with its translation.
        is_wanted = tie and tie.probability >= JOINING and (page.confidence or tie.kind == "language")
        if best and tie and is_wanted and (not kept or kept.probability < JOINING):
            self._leave(page, best)
            best.add(page, tie)
            self.story_of[page] = best
            self.touch(best)
            return True
        # Having no neighbour left there is no evidence: they may have gone quiet, or be too many to list.
        if own and kept and kept.probability < LEAVING:
            self._leave(page)
        elif own and kept:
            own.ties[page] = kept
            self.touch(own)
        return False

    def _belong_together(self, one: Story, other: Story, tie: Tie) -> bool:
        """The smaller story's lead and most of its first pages must belong to the larger: no stray page glues two."""
        if one.life.status == "retracted":
            return False
        if tie.kind == "language":
            return True
        small, large = sorted((one, other), key=lambda story: len(story.ties))
        voters = list(dict.fromkeys([small.lead, *small.first_pages(_MAX_VOTERS)]))
        votes = []
        for page in voters:
            members = list(self.neighbours.of(page, among=large.ties))
            votes.append(bool(members) and self.weigh(page, large, members).probability >= JOINING)
        return 2 * (sum(votes) + votes[0]) > len(votes) + 1

    def _merge(self, one: Story, other: Story, page: FollowedPage, tie: Tie) -> None:
        kept, merged = sorted((one, other), key=lambda story: (story.life.detected_at, story.lead.number))
        merged.life.merge_into(kept.life)
        self.close(merged)
        self.story_of.update(dict.fromkeys(merged.ties, kept))
        kept.absorb(merged, page, tie)
        self.touch(kept)

    def _leave(self, page: FollowedPage, into: Story | None = None) -> None:
        story = self.story_of.pop(page, None)
        if story and into and len(story.ties) == 1:
            story.life.merge_into(into.life)
            self.close(story)
        elif story:
            story.remove(page)
            self.touch(story)

    def close(self, story: Story) -> None:
        """Describe a story now, because after a merge its pages go on changing."""
        del self.running[story.life.id]
        # A retracted story closes at the stage that it had, but may have been edited since.
        if self._changed.pop(story.life.id, None):
            story.turned = ""
        self.turn(story)

    def erase(self, page: FollowedPage) -> None:
        """A story with no page left is dropped without a word, which would name it."""
        if story := self.story_of.pop(page, None):
            story.remove(page)
            if not story.ties:
                del self.running[story.life.id]
                self._changed.pop(story.life.id, None)
