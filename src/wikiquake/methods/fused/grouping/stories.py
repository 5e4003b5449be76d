"""The sequential half of `fused`: found, grow, merge, retract and end stories, one edit at a time."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from wikiquake.methods.fused.grouping.pages import FollowedPage, Tie
from wikiquake.methods.fused.grouping.story import METHOD, Story, describe, development_without_sections, quoted
from wikiquake.methods.fused.grouping.ties import Ties
from wikiquake.methods.fused.scoring.baseline import DAY, Baselines
from wikiquake.methods.fused.scoring.context import CROWD, HOUR, WINDOW
from wikiquake.methods.fused.scoring.scorer import MAX_STORY_AGE, ScoredEdit
from wikiquake.methods.life_cycle import LifeCycle
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.events import Development, Event, event_id, moment
from wikiquake.model.wikis import diff_url
from wikiquake.signals.words import section

# For a page that has come to link mutually with another followed page. Set by hand, like the links' ties.
_MUTUAL_LINK_LOG_ODDS = 1.5
JOINING_TIE = 0.5
MERGING_TIE = 0.65
_MAX_PAGES = 200
# Editors who are neither busy elsewhere nor doing chores.
_MIN_DEVOTED = 2
# Sweeps that move in step pass their first page before they prove busy, and do not come back to it.
_SETTLING_SECONDS = 180

BREAKING_CONFIDENCE = 0.95
_MIN_BREAKING_EDITORS = 6
# The bar rises with a wiki's traffic, to about 25 editors on the full English stream.
_BREAKING_VISITS = 700
_BREAKING_EXPONENT = 2 / 3

_DEVELOPMENT_EDITORS = 4
_DEVELOPMENT_GAP = 3 * HOUR


@dataclass
class Stories:
    _ties: Ties
    _min_confidence: float
    _input_start: int
    pages: dict[int, FollowedPage] = field(default_factory=dict)
    _baselines: Baselines = field(default_factory=Baselines)
    _story_of: dict[FollowedPage, Story] = field(default_factory=dict)
    _running: dict[str, Story] = field(default_factory=dict)
    _changed: dict[str, Story] = field(default_factory=dict)
    # Each story as it was at a turn that someone may be told of, so that alerts do not depend on chunks.
    _turns: list[Event] = field(default_factory=list)
    _followed: int = 0
    _hour: float = -math.inf
    _day: float = -math.inf

    def see(self, edits: Sequence[ScoredEdit], position: int) -> None:
        """Take in one edit. The rest of its page's window lies before it in `edits`."""
        edit = edits[position]
        if edit.at >= self._hour + HOUR:
            self.pass_time(edit.at)
        page = self.pages.get(edit.page)
        if page is not None:
            page.latest = edit
            tied = self._ties.update(page, edit.editor, *page.absorb(edit, edit.at))
        elif edit.warm:
            page = self._follow(edits[edit.window_start : position + 1])
            tied = self._ties.introduce(page)
        else:
            return

        story = self._story_of.get(page)
        stage = story and story.stage
        confident = edit.warm and self._weigh(page, edit)
        if tied or (confident and story is None):
            story = self._place(page, confident)
        if story is not None:
            self._changed[story.life.id] = story
            if confident:
                story.confident_at = edit.at
                self._note_burst(story, edit)
            if story.level == "notable" and (confident or tied):
                self._consider_breaking(story, edit)
            if edit.revert or story.life.status == "retracted":
                self._consider_retraction(story, edit)
            if story.stage != stage:
                self._turns.append(describe(story, self._input_start))

    def pass_time(self, now: int) -> None:
        """Let go of what has gone quiet. This happens on the hour, so that chunks make no difference."""
        hour = now - now % HOUR
        if hour <= self._hour:
            return
        self._hour = hour
        if now // DAY > self._day:
            self._day = now // DAY
            self._baselines.begin_day(now // DAY, self._input_start // DAY)
        for story in [
            s for s in self._running.values() if min(s.confident_at + WINDOW, s.life.detected_at + MAX_STORY_AGE) < hour
        ]:
            self._end(story)
        for page in [
            page for page in self.pages.values() if page.warm_at + WINDOW < hour and page not in self._story_of
        ]:
            self._drop(page)

    def changes(self) -> list[Event]:
        events = self._turns + [describe(story, self._input_start) for story in self._changed.values()]
        self._turns, self._changed = [], {}
        return events

    def running_on(self, wiki: str, titles: Collection[str]) -> list[Event]:
        stories = (self._story_of.get(page) for page in self._titled(wiki, titles))
        return [describe(story, self._input_start) for story in stories if story]

    def _titled(self, wiki: str, titles: Collection[str]) -> list[FollowedPage]:
        return [page for page in self.pages.values() if page.latest.wiki == wiki and page.latest.title in titles]

    def erase(self, wiki: str, titles: Collection[str], comments: Sequence[str]) -> bool:
        """Forget what came from comments that the wiki has suppressed. Returns whether their page is followed."""
        sections = {name for comment in comments if (name := section(comment))}
        pages = self._titled(wiki, titles)
        for page in pages:
            page.latest = page.latest._replace(comment=None, links=None)
            page.sections = {name: count for name, count in page.sections.items() if name not in sections}
            if story := self._story_of.get(page):
                story.developments = [development_without_sections(item, sections) for item in story.developments]
        return bool(pages)

    def forget(self, suppressed: SuppressedPage) -> None:
        """A story goes on with its other pages. One with none left is dropped without a word, which would name it."""
        for page in list(self.pages.values()):
            title = suppressed.title_of(page.latest.wiki, page.latest.title, page.latest.page_id)
            if title is None:
                self._leave(page)
                self._drop(page)
                continue
            self._ties.unfile(page, *page.forget(suppressed))
            # A page that was moved is still filed under the words of its first title.
            if title != page.latest.title or (page.latest.wiki, page.first_title) == (
                suppressed.wiki,
                suppressed.title,
            ):
                self._ties.forget(page)
                page.retitle(title)
                self._ties.introduce(page)
        for story in self._running.values():
            spared = [page.latest.title for page in story.pages]
            story.developments = [suppressed.out_of_development(item, spared) for item in story.developments]

    def _leave(self, page: FollowedPage) -> None:
        if story := self._story_of.pop(page, None):
            story.pages.remove(page)
            story.joins = [join for join in story.joins if page not in join[:2]]
            if not story.pages:
                del self._running[story.life.id]

    def _follow(self, window: Sequence[ScoredEdit]) -> FollowedPage:
        edit = window[-1]
        self._followed += 1
        page = self.pages[edit.page] = FollowedPage(self._followed, edit, edit.made_at, edit.made_at, edit.at)
        for earlier in window:
            page.absorb(earlier, edit.at)
        return page

    def _weigh(self, page: FollowedPage, edit: ScoredEdit) -> bool:
        """Update a page's peaks; return whether this edit shows it to be in the news."""
        log_odds = edit.log_odds + _MUTUAL_LINK_LOG_ODDS * page.linked_mutually
        confidence = 1 / (
            1 + math.exp(-self._baselines.discount_by_baseline(edit.page, edit.unreverted_editors, log_odds))
        )
        page.note_peaks(edit, confidence)
        enough = edit.unreverted_editors >= CROWD or edit.elsewhere >= CROWD
        settled = page.end - page.start >= _SETTLING_SECONDS or edit.unreverted_editors >= _MIN_BREAKING_EDITORS
        return confidence >= self._min_confidence and enough and settled and edit.devoted >= _MIN_DEVOTED

    def _place(self, page: FollowedPage, confident: bool) -> Story | None:
        """Put a page into the story that it is tied to, or a new one, and draw in its other ties."""
        ties = sorted(page.ties.items(), key=lambda pair: -pair[1].probability)
        for other, tie in ties:
            if page not in self._story_of and other in self._story_of:
                self._join(page, other, tie)
        if page not in self._story_of:
            if not confident:
                return None
            self._found(page)
        for other, tie in ties:
            if other not in self._story_of:
                self._join(other, page, tie)
            elif self._story_of[other] is not self._story_of[page]:
                self._consider_merge(page, other, tie)
        return self._story_of[page]

    def _found(self, page: FollowedPage) -> None:
        edit = page.latest
        story = Story(LifeCycle(event_id(METHOD, edit.wiki, edit.title, edit.at), edit.at), [page], edit.at, edit.at)
        self._story_of[page] = self._running[story.life.id] = story

    def _join(self, page: FollowedPage, member: FollowedPage, tie: Tie) -> None:
        story = self._story_of[member]
        # A chain of doubtful pages would lead a story anywhere.
        anchored = max(page.confidence, member.confidence) >= self._min_confidence
        if tie.kind == "language" or (tie.probability >= JOINING_TIE and anchored and len(story.pages) < _MAX_PAGES):
            story.pages.append(page)
            story.joins.append((member, page, tie))
            self._story_of[page] = story

    def _consider_merge(self, page: FollowedPage, other: FollowedPage, tie: Tie) -> None:
        pair = self._story_of[page], self._story_of[other]
        if tie.kind != "language" and not self._tied_enough(*sorted(pair, key=lambda story: len(story.pages))):
            return
        kept, merged = sorted(pair, key=lambda story: (story.life.detected_at, story.pages[0].number))
        merged.life.merge_into(kept.life)
        kept.pages += merged.pages
        kept.joins += [*merged.joins, (page, other, tie)]
        kept.developments = sorted(kept.developments + merged.developments, key=lambda development: development.at)
        kept.confident_at = max(kept.confident_at, merged.confident_at)
        kept.developed_at = max(kept.developed_at, merged.developed_at)
        if merged.level == "breaking":
            kept.level = merged.level
        self._story_of.update(dict.fromkeys(merged.pages, kept))
        self._close(merged)

    def _tied_enough(self, small: Story, large: Story) -> bool:
        """The larger the smaller story is, the more ties a merge takes: one stray page must not glue two."""
        if len(small.pages) + len(large.pages) > _MAX_PAGES:
            return False
        ties = (pair for member in small.pages for pair in member.ties.items())
        between = math.fsum(tie.probability for page, tie in ties if self._story_of.get(page) is large)
        return between >= MERGING_TIE * math.sqrt(len(small.pages))

    def _note_burst(self, story: Story, edit: ScoredEdit) -> None:
        """A development: most of half a day's editors on one of the story's pages came in the last hour."""
        bursting = edit.hour_editors >= max(_DEVELOPMENT_EDITORS, edit.half_day_editors / 2)
        if not bursting:
            return
        if edit.at >= story.developed_at + _DEVELOPMENT_GAP:
            new, name = self.pages[edit.page].created, section(edit.comment)
            summary = f"{edit.hour_editors} editors in an hour on {'the new page ' * new}{edit.title}"
            summary += f", at {quoted(name)}" if name else ""
            url = diff_url(edit.wiki, edit.rev_id)
            story.developments.append(Development(at=moment(edit.at), summary=summary, diff_url=url))
        story.developed_at = edit.at

    def _consider_breaking(self, story: Story, edit: ScoredEdit) -> None:
        editors, visits, sure = 0.0, 0, False
        for page in story.pages:
            if page.warm_at > edit.at - WINDOW:
                editors += page.latest.unreverted_editors * page.confidence
                visits = page.latest.wiki_visits if page.latest.wiki_visits > visits else visits
                sure = sure or page.confidence >= BREAKING_CONFIDENCE
        if sure and editors >= _MIN_BREAKING_EDITORS and editors >= (visits / _BREAKING_VISITS) ** _BREAKING_EXPONENT:
            story.level = "breaking"

    def _consider_retraction(self, story: Story, edit: ScoredEdit) -> None:
        """Retract a story when reverts leave nothing of it, and bring it back if its edits return."""
        standing = sum(page.latest.unreverted_editors for page in story.pages)
        # Later, editors leave the window by age too, which is no retraction.
        if story.life.status == "active" and edit.at - min(page.start for page in story.pages) < WINDOW:
            if standing * CROWD <= sum(page.peak_editors for page in story.pages):
                story.life.retract()
        elif story.life.status == "retracted" and story.confident_at == edit.at:
            story.life.reinstate()

    def _end(self, story: Story) -> None:
        story.life.end()
        self._close(story)
        for page in story.pages:
            del self._story_of[page]
            self._drop(page)

    def _close(self, story: Story) -> None:
        """Describe a story now, because after a merge its pages go on changing."""
        del self._running[story.life.id]
        self._changed.pop(story.life.id, None)
        self._turns.append(describe(story, self._input_start))

    def _drop(self, page: FollowedPage) -> None:
        del self.pages[page.latest.page]
        self._ties.forget(page)
