"""The sequential half of `fused`: found, grow, merge, retract and end stories, one edit at a time."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from wikiquake.methods.fused.grouping.breaking import is_breaking
from wikiquake.methods.fused.grouping.confidence import weigh_claims, weigh_crowd
from wikiquake.methods.fused.grouping.describing import describe, development_without_sections, quoted
from wikiquake.methods.fused.grouping.membership import Membership
from wikiquake.methods.fused.grouping.pages import FollowedPage, Trait
from wikiquake.methods.fused.grouping.story import Story
from wikiquake.methods.fused.scoring.baseline import DAY, Baselines
from wikiquake.methods.fused.scoring.context import CROWD, HOUR, WINDOW
from wikiquake.methods.fused.scoring.notices import Notice
from wikiquake.methods.fused.scoring.scorer import LONGEST_FOLLOWED, ScoredEdit
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.events import Development, Event, moment
from wikiquake.model.wikis import diff_url
from wikiquake.signals.words import section

# Until then, a page has no past to be judged against.
_FEW_PAGES_AFTER, _FEW_PAGES_DAYS = 2 * DAY, 10
# A busy page is weighed again after one more edit for every so many that it had, and a big story is looked over after
# one for every so many pages. The cost then grows only with the edits.
_EDITS_A_WEIGHING = _PAGES_A_CHECK = 20
# Editors of its own weaken what a page shares with its story.
_DILUTION = 1.5
# It takes less to keep a story running than to found one, so that a lull does not make two of it.
_RUNNING_CONFIDENCE = 0.4
_DEVELOPMENT_EDITORS = 4
_DEVELOPMENT_GAP = 3 * HOUR


@dataclass
class Stories:
    members: Membership
    _min_confidence: float
    pages: dict[int, FollowedPage] = field(default_factory=dict)
    _baselines: Baselines = field(default_factory=Baselines)
    # Pages that only a list of deaths has named, and whose ids are not known, by their wiki and title.
    _unedited: dict[tuple[str, str], FollowedPage] = field(default_factory=dict)
    # For each wiki, the last day that was counted and the share of days on which it looked like chosen pages.
    _few_pages: dict[str, tuple[float, float]] = field(default_factory=dict)
    _followed: int = 0
    _hour: float = -math.inf
    _day: float = -math.inf

    def see(self, edits: Sequence[ScoredEdit], position: int, notices: Sequence[Notice]) -> None:
        """Take in one edit or notice. The rest of its page's window lies before it in `edits`."""
        edit, members = edits[position], self.members
        if edit.at >= self._hour + HOUR:
            self.pass_time(edit.at)
        notice = None if edit.notice is None else notices[edit.notice]
        page = self.pages.get(edit.page)
        # A long story keeps pages whose edits are no longer scored, until they are warm again.
        is_dormant = page is None or page.warm_at + LONGEST_FOLLOWED < edit.at
        if is_dormant and not (edit.warm and (notice is None or notice.claims)):
            return
        if (age := edit.at - members.input_start) <= _FEW_PAGES_AFTER:
            edit = edit._replace(few_pages=False, wiki_rate=edit.wiki_rate * WINDOW / min(max(age, HOUR / 4), WINDOW))
        elif (few_pages := self._has_few_pages(edit)) != edit.few_pages:
            edit = edit._replace(few_pages=few_pages)
        if page is None:
            page = self._follow([*edits[edit.window_start : position], edit])
            traits = page.traits
        else:
            traits = self._absorb(page, edit)
            if edit.revert:
                page.recount(edits[edit.window_start : position], edit.at)
        if notice:
            traits += page.hear(notice, edit.at)
        met = self._meet(page, traits)
        confidence = (
            weigh_crowd(page, self._baselines, has_past=age > _FEW_PAGES_AFTER) if edit.warm and not notice else 0.0
        )
        if confidence >= _RUNNING_CONFIDENCE and (story := members.told_story(page)) and story.life.status == "active":
            story.confident_at = edit.at
        crowded = confidence >= self._min_confidence
        self._judge(page, edit.at, met, crowded=crowded, noticed=bool(notice))
        if notice and notice.claims:
            for other in members.neighbours.same_topic(page):
                if other.claims:
                    self._judge(other, edit.at, [], crowded=False, noticed=False)

    def _has_few_pages(self, edit: ScoredEdit) -> bool:
        """As in most of the last days that had anything to judge: one sweep over chosen pages does not make a wiki."""
        day, share = self._few_pages.get(edit.wiki, (self._day, float(edit.few_pages)))
        if day < self._day:
            share += (edit.few_pages - share) / _FEW_PAGES_DAYS
        self._few_pages[edit.wiki] = self._day, share
        return share >= 1 / 2

    def _follow(self, window: Sequence[ScoredEdit]) -> FollowedPage:
        edit = window[-1]
        page = self._unedited.pop((edit.wiki, edit.title), None)
        if page:
            del self.pages[page.latest.page]
        else:
            self._followed += 1
            page = FollowedPage(self._followed, edit, edit.made_at, edit.made_at, edit.at)
        self.pages[edit.page] = page
        for earlier in window:
            self._absorb(page, earlier, edit.at)
        if all(row.notice is not None for row in window):
            self._unedited[edit.wiki, edit.title] = page
        return page

    def _absorb(self, page: FollowedPage, edit: ScoredEdit, now: int | None = None) -> list[Trait]:
        if edit.notice is None:
            # The page keeps these itself, and forgets them when it must.
            has_facts = edit.page_links or edit.page_languages
            page.latest = edit._replace(page_links=None, page_languages=None) if has_facts else edit
            if self._unedited:
                self._unedited.pop((edit.wiki, page.first_title), None)
        elif now is None or edit.at == now:
            page.latest = edit._replace(elsewhere=page.latest.elsewhere if now is None else 0)
        if edit.person and edit.editor not in page.editors and (story := self.members.story_of.get(page)):
            story.editors[edit.editor] += 1
        return page.absorb(edit, now or edit.at)

    def _meet(self, page: FollowedPage, traits: list[Trait]) -> list[FollowedPage]:
        """The pages with which a page has something more in common than before."""
        neighbours = self.members.neighbours
        new = traits and neighbours.file(page, traits)
        met = list(neighbours.of(page, new)) if new else []
        for other in met if page.links else ():
            if page.links_with(other)[0] == 2:
                page.linked_mutually = other.linked_mutually = True
                if story := self.members.story_of.get(other):
                    self.members.touch(story)
        return met

    def _judge(self, page: FollowedPage, at: int, met: list[FollowedPage], *, crowded: bool, noticed: bool) -> None:
        """Bring a page's story up to date, or give it one. A `crowded` page has just shown itself to be news."""
        if page.is_wikidata_death:
            return
        members, story = self.members, self.members.story_of.get(page)
        stage = story and story.stage
        claimed = weigh_claims(page, members.neighbours.same_topic(page)) if page.claims else None
        is_told = story is not None and story.level != "tip"
        # A claim that was confirmed long ago does not keep its story running.
        is_fresh = noticed or not story or not is_told or story.life.status == "retracted"
        confident = crowded or (is_fresh and (claimed or 0) >= self._min_confidence)
        self._place(page, at, met, confident=confident, changed=noticed or page.latest.revert)
        story = members.story_of.get(page) or (None if claimed is None else members.found(page, at, "tip"))
        if story is None:
            return
        members.touch(story)
        story.offer_lead(page)
        story.has_crowd |= crowded
        if confident or (claimed is not None and noticed):
            story.confident_at = at
        if crowded:
            self._note_burst(story, page.latest)
        story.unchecked += 1
        if story.unchecked * _PAGES_A_CHECK >= len(story.ties) or (noticed and page is story.lead):
            story.unchecked, story.revisions = 0, story.revisions + noticed
            self._look_over(story, at, fallen=page.latest.revert or noticed)
        if story.stage != stage:
            members.turn(story)

    def _place(self, page: FollowedPage, at: int, met: list[FollowedPage], *, confident: bool, changed: bool) -> None:
        members = self.members
        own = members.told_story(page)
        has_grown = (page.edits - page.weighed_edits) * _EDITS_A_WEIGHING >= page.weighed_edits
        # A link can settle the matter at once, however busy the page.
        has_met = (has_grown or page.links or page.old_links or page.languages) and any(
            members.told_story(other) not in (None, own) and members.may_belong(page, other) for other in met
        )
        if has_met or changed or (page.edits >= _DILUTION * page.weighed_edits if own else confident):
            members.settle([page])
        if confident and not members.told_story(page):
            members.found(page, at, "notable")
            members.settle(members.outsiders(page))
        elif met:
            others = members.outsiders(page, met)
            near = (other for other in others if members.may_belong(other, page))
            members.settle(other for other in near if has_grown or not members.told_story(other))

    def _look_over(self, story: Story, at: int, *, fallen: bool) -> None:
        if fallen or story.life.status == "retracted":
            self._consider_retraction(story, at)
        if story.level == "notable" and story.life.status == "active" and is_breaking(story, at):
            story.level, story.breaking_at = "breaking", at

    def pass_time(self, now: int) -> None:
        """Let go of what has gone quiet. This happens on the hour, so that chunks make no difference."""
        hour, members = now - now % HOUR, self.members
        if hour <= self._hour:
            return
        self._hour = hour
        if now // DAY > self._day:
            self._day = now // DAY
            self._baselines.begin_day(now // DAY, members.input_start // DAY)
        for story in [story for story in members.running.values() if story.confident_at + WINDOW < hour]:
            story.life.end()
            members.close(story)
            for page in story.ties:
                del members.story_of[page]
                self._drop(page)
        for page in [page for page in self.pages.values() if page.warm_at + WINDOW < hour]:
            if page not in members.story_of:
                self._drop(page)

    def running_on(self, wiki: str, titles: Collection[str]) -> list[Event]:
        stories = dict.fromkeys(self.members.story_of.get(page) for page in self._titled(wiki, titles))
        return [describe(story, self.members.input_start) for story in stories if story]

    def _titled(self, wiki: str, titles: Collection[str]) -> list[FollowedPage]:
        return [page for page in self.pages.values() if page.latest.wiki == wiki and page.latest.title in titles]

    def erase(
        self, wiki: str, titles: Collection[str], comments: Sequence[str], revisions: Collection[int] = ()
    ) -> bool:
        """Forget what came from suppressed comments and revisions. Returns whether any was held."""
        sections = {name for comment in comments if (name := section(comment))}
        pages = self._titled(wiki, titles)
        for page in pages:
            page.latest = page.latest._replace(comment=None, links=None)
            page.sections = {name: count for name, count in page.sections.items() if name not in sections}
            if story := self.members.story_of.get(page):
                story.developments = [development_without_sections(item, sections) for item in story.developments]
        # A list's revision makes claims about other pages.
        claiming = [page for page in self.pages.values() if page.latest.wiki == wiki and page.claims]
        dropped = [page for page in claiming if page.drop_claims(lambda wording: wording.author.rev_id in revisions)]
        for page in dropped:
            self._refile(page)
            if story := self.members.story_of.get(page):
                self._consider_retraction(story, page.latest.at)
                self.members.touch(story)
        return bool(pages or dropped)

    def forget(self, suppressed: SuppressedPage) -> None:
        """A story goes on with its other pages."""
        for page in list(self.pages.values()):
            title = suppressed.title_of(page.latest.wiki, page.latest.title, page.latest.page_id)
            if title is None:
                self.members.erase(page)
                self._drop(page)
                continue
            # A page that was moved is still filed under the words of its first title.
            was_it = (page.latest.wiki, page.first_title) == (suppressed.wiki, suppressed.title)
            if is_renamed := title != page.latest.title or was_it:
                page.retitle(title)
            if page.forget(suppressed) or is_renamed:
                self._refile(page)
        for story in self.members.running.values():
            spared = [page.latest.title for page in story.ties]
            story.developments = [suppressed.out_of_development(item, spared) for item in story.developments]
            story.untie()

    def _refile(self, page: FollowedPage) -> None:
        self.members.neighbours.forget(page)
        self.members.neighbours.file(page, page.traits)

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

    def _consider_retraction(self, story: Story, at: int) -> None:
        """Retract a story when nothing is left of what it rests on, and bring it back if that returns."""
        if story.has_crowd:
            standing = sum(page.latest.unreverted_editors for page in story.ties)
            # Later, editors leave the window by age too, which is no retraction.
            is_young = at - min(page.start for page in story.ties) < WINDOW
            is_undone = is_young and standing * CROWD <= sum(page.peak_editors for page in story.ties)
        else:
            is_undone = not story.claims
        if story.life.status != "retracted":
            if is_undone:
                story.life.retract()
        # One revert drops its claims one by one, and those still to go must not bring the story back.
        elif story.confident_at == at and not is_undone:
            story.life.reinstate()

    def _drop(self, page: FollowedPage) -> None:
        del self.pages[page.latest.page]
        self._unedited.pop((page.latest.wiki, page.first_title), None)
        self.members.neighbours.forget(page)
