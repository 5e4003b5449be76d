"""The sequential half of `fused`: found, grow, merge, retract and end stories, one edit at a time."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from wikiquake.methods.fused.grouping.breaking import is_breaking
from wikiquake.methods.fused.grouping.pages import FollowedPage, Tie
from wikiquake.methods.fused.grouping.story import METHOD, Story, describe, development_without_sections, quoted
from wikiquake.methods.fused.grouping.ties import Ties
from wikiquake.methods.fused.scoring.baseline import DAY, Baselines, discount_by_baseline, surprise
from wikiquake.methods.fused.scoring.context import CROWD, HOUR, WINDOW
from wikiquake.methods.fused.scoring.notices import Notice
from wikiquake.methods.fused.scoring.scorer import MAX_STORY_AGE, ScoredEdit
from wikiquake.methods.life_cycle import LifeCycle
from wikiquake.methods.suppression import SuppressedPage
from wikiquake.model.events import Development, Event, Level, event_id, moment
from wikiquake.model.wikis import WIKIDATA, diff_url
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

_SETTLED_EDITORS = 6
# Set by hand. No labelled capture has the edits' text.
_TIP_CONFIDENCE, _CONFIRMED_CONFIDENCE = 0.5, 0.85
# Until then, a page has no past to be judged against.
_FEW_PAGES_AFTER = 2 * DAY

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
    # Pages that only a list of deaths has named, and whose ids are not known, by their wiki and title.
    _unedited: dict[tuple[str, str], FollowedPage] = field(default_factory=dict)
    _followed: int = 0
    _hour: float = -math.inf
    _day: float = -math.inf

    def see(self, edits: Sequence[ScoredEdit], position: int, notices: Sequence[Notice]) -> None:
        """Take in one edit or notice. The rest of its page's window lies before it in `edits`."""
        edit = edits[position]
        if edit.at >= self._hour + HOUR:
            self.pass_time(edit.at)
        notice = None if edit.notice is None else notices[edit.notice]
        page = self.pages.get(edit.page)
        if page is None and not (edit.warm and (notice is None or notice.claims)):
            return
        age = edit.at - self._input_start
        edit = edit._replace(
            few_pages=edit.few_pages and age > _FEW_PAGES_AFTER,
            wiki_rate=edit.wiki_rate * WINDOW / min(max(age, HOUR / 4), WINDOW),
        )
        if page is None:
            page = self._follow([*edits[edit.window_start : position], edit])
            tied = self._ties.introduce(page)
        else:
            if self._unedited and not notice:
                self._unedited.pop((edit.wiki, page.first_title), None)
            page.latest = edit._replace(elsewhere=page.latest.elsewhere) if notice else edit
            tied = self._ties.update(page, edit.editor, *page.absorb(edit, edit.at))
            if edit.revert:
                page.recount(edits[edit.window_start : position], edit.at)
        if notice:
            page.claims.take(notice, edit.at)
            page.warm_at = edit.at if notice.claims else page.warm_at
        self._judge(
            page,
            crowded=not notice and edit.warm and self._weigh(page, edit),
            tied=tied,
            at=edit.at,
            noticed=bool(notice),
        )
        if notice and notice.claims:
            for other in self._other_languages(page):
                self._judge(other, crowded=False, tied=False, at=edit.at, noticed=False)

    def _judge(self, page: FollowedPage, *, crowded: bool, tied: bool, at: int, noticed: bool) -> None:
        """Bring a page's story up to date, or give it one. A `crowded` page has just shown itself to be news."""
        if page.latest.wiki == WIKIDATA and page.claims:
            return
        story = self._story_of.get(page)
        stage = story and story.stage
        claimed = self._weigh_claims(page) if page.claims else 0.0
        is_placed = story is not None and story.level != "tip"
        confident = crowded or (
            claimed >= self._min_confidence
            and (noticed or not story or not is_placed or story.life.status == "retracted")
        )
        if tied or (confident and not is_placed):
            story = self._place(page, confident, at)
        if story is None and claimed:
            story = self._found(page, at, "tip")
        if story is None:
            return
        self._changed[story.life.id] = story
        story.revisions += noticed
        story.has_crowd |= crowded
        if confident or (claimed and noticed):
            story.confident_at = at
        if crowded:
            self._note_burst(story, page.latest)
        if page.latest.revert or noticed or story.life.status == "retracted":
            self._consider_retraction(story, at)
        if (
            story.level == "notable"
            and story.life.status == "active"
            and not page.latest.revert
            and is_breaking(story, at)
        ):
            story.level, story.breaking_at = "breaking", at
        if story.stage != stage:
            self._turns.append(describe(story, self._input_start))

    def _other_languages(self, page: FollowedPage) -> list[FollowedPage]:
        return [other for other, tie in page.ties.items() if tie.kind == "language" and other.claims]

    def _weigh_claims(self, page: FollowedPage) -> float:
        """The confidence that a page's claims give by themselves."""
        editors = page.latest.unreverted_editors
        if not page.claims.is_tip(editors):
            return 0.0
        elsewhere = [claim for other in self._other_languages(page) for claim in other.claims.standing]
        # Someone who tidies may not have read the claim. In a crowd, someone has.
        builders = {
            editor: edit for editor, edit in page.standing.items() if editors >= CROWD or editor not in page.janitors
        }
        is_confirmed = page.claims.is_confirmed(
            builders, elsewhere, is_dated=page.dated, few_pages=page.latest.few_pages
        )
        confidence = _CONFIRMED_CONFIDENCE if is_confirmed else _TIP_CONFIDENCE
        page.confidence = max(page.confidence, confidence)
        page.size = max(page.size, confidence * page.latest.focused)
        return confidence if is_confirmed else min(confidence, self._min_confidence - 0.01)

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

    def erase(
        self, wiki: str, titles: Collection[str], comments: Sequence[str], revisions: Collection[int] = ()
    ) -> bool:
        """Forget what came from suppressed comments and revisions. Returns whether any was held."""
        sections = {name for comment in comments if (name := section(comment))}
        pages = self._titled(wiki, titles)
        for page in pages:
            page.latest = page.latest._replace(comment=None, links=None)
            page.sections = {name: count for name, count in page.sections.items() if name not in sections}
            if story := self._story_of.get(page):
                story.developments = [development_without_sections(item, sections) for item in story.developments]
        # A list's revision makes claims about other pages.
        claiming = [page for page in self.pages.values() if page.latest.wiki == wiki and page.claims]
        dropped = [page for page in claiming if page.claims.drop(lambda wording: wording.author.rev_id in revisions)]
        for story in filter(None, map(self._story_of.get, dropped)):
            self._consider_retraction(story, max(page.latest.at for page in story.pages))
            self._changed[story.life.id] = story
        return bool(pages or dropped)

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
                self._changed.pop(story.life.id, None)

    def _follow(self, window: Sequence[ScoredEdit]) -> FollowedPage:
        edit = window[-1]
        if page := self._unedited.pop((edit.wiki, edit.title), None):
            del self.pages[page.latest.page]
            page.latest = edit
        else:
            self._followed += 1
            page = FollowedPage(self._followed, edit, edit.made_at, edit.made_at, edit.at)
        self.pages[edit.page] = page
        if all(row.notice is not None for row in window):
            self._unedited[edit.wiki, edit.title] = page
        for earlier in window:
            page.absorb(earlier, edit.at)
        return page

    def _weigh(self, page: FollowedPage, edit: ScoredEdit) -> bool:
        """Update a page's peaks; return whether this edit shows it to be in the news."""
        editors = edit.unreverted_editors
        page.usual = self._baselines.usual(edit.page, editors)
        log_odds = discount_by_baseline(
            edit.log_odds + _MUTUAL_LINK_LOG_ODDS * page.linked_mutually, editors, page.usual
        )
        if edit.few_pages:
            has_claims = any(claim.weight and not claim.is_hearsay for claim in page.claims.standing) or (
                False if page.has_text else None
            )
            log_odds = min(
                log_odds, surprise(edit.half_day_editors + edit.elsewhere // 4, page.usual, has_claims=has_claims)
            )
        confidence = 1 / (1 + math.exp(-log_odds))
        page.note_peaks(edit, confidence)
        enough = editors >= CROWD or edit.elsewhere >= CROWD
        settled = page.end - page.start >= _SETTLING_SECONDS or editors >= _SETTLED_EDITORS
        return (
            confidence >= self._min_confidence
            and enough
            and settled
            and edit.devoted + bool(page.claims.standing) >= _MIN_DEVOTED
        )

    def _told_story(self, page: FollowedPage) -> Story | None:
        """A tip is a page on its own, which draws in no other."""
        story = self._story_of.get(page)
        return story if story and story.level != "tip" else None

    def _place(self, page: FollowedPage, confident: bool, at: int) -> Story | None:
        """Put a page into the story that it is tied to, or a new one, and draw in its other ties."""
        ties = sorted(page.ties.items(), key=lambda pair: -pair[1].probability)
        for other, tie in ties:
            if not self._told_story(page) and self._told_story(other):
                self._join(page, other, tie)
        if not self._told_story(page):
            if not confident:
                return self._story_of.get(page)
            if tip := self._story_of.get(page):
                tip.level, tip.life.detected_at, tip.developed_at = "notable", at, at
            else:
                self._found(page, at, "notable")
        for other, tie in ties:
            if not self._told_story(other):
                self._join(other, page, tie)
            elif self._story_of[other] is not self._story_of[page]:
                self._consider_merge(page, other, tie)
        return self._story_of[page]

    def _found(self, page: FollowedPage, at: int, level: Level) -> Story:
        life = LifeCycle(event_id(METHOD, page.latest.wiki, page.latest.title, at), at)
        story = Story(life, [page], at, at, level=level, tipped_at=at if level == "tip" else None)
        self._story_of[page] = self._running[life.id] = story
        return story

    def _join(self, page: FollowedPage, member: FollowedPage, tie: Tie) -> None:
        story = self._story_of[member]
        if page.latest.wiki == WIKIDATA and page.claims:
            return
        # A chain of doubtful pages would lead a story anywhere.
        anchored = max(page.confidence, member.confidence) >= self._min_confidence and page.confidence > 0
        if tie.kind == "language" or (tie.probability >= JOINING_TIE and anchored and len(story.pages) < _MAX_PAGES):
            if tip := self._story_of.get(page):
                tip.life.merge_into(story.life)
                self._close(tip)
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
        kept.has_crowd |= merged.has_crowd
        if merged.level == "breaking" and kept.level != "breaking":
            kept.level, kept.breaking_at = merged.level, merged.breaking_at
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

    def _consider_retraction(self, story: Story, at: int) -> None:
        """Retract a story when nothing is left of what it rests on, and bring it back if that returns."""
        if story.has_crowd:
            standing = sum(page.latest.unreverted_editors for page in story.pages)
            # Later, editors leave the window by age too, which is no retraction.
            is_young = at - min(page.start for page in story.pages) < WINDOW
            is_undone = is_young and standing * CROWD <= sum(page.peak_editors for page in story.pages)
        else:
            is_undone = not story.claims
        if story.life.status != "retracted":
            if is_undone:
                story.life.retract()
        # One revert drops its claims one by one, and those still to go must not bring the story back.
        elif story.confident_at == at and not is_undone:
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
        self._unedited.pop((page.latest.wiki, page.first_title), None)
        self._ties.forget(page)
