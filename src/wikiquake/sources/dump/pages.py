"""One page's revisions as edits and page-days: what each is compared with, and what that leaves unknown."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import final

from msgspec import Struct

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.period import Period
from wikiquake.sources.dump.records import DumpPage, Revision, SiteInfo
from wikiquake.sources.dump.tables import Tables
from wikiquake.sources.dump.text import Text
from wikiquake.sources.options import ReadOptions
from wikiquake.titles import TitleRules
from wikiquake.wikitext import Change, TextReader
from wikiquake.wikitext.claims import ClaimReader, Said
from wikiquake.wikitext.page_facts import FactReader, TextFacts

# Imports and history merges put a few other revisions between a parent and its child.
_REMEMBERED_REVISIONS = 32
_REMEMBERED_BYTES = 4 << 20
_NOTHING_SAID = Said([], [])
# A page's facts are read with a claim, and at one in so many of the edits that follow another this soon.
_EDITS_A_READING, _SOON = 5, timedelta(hours=1)


def is_within(time: datetime, period: Period) -> bool:
    return (period.start is None or time >= period.start) and (period.end is None or time < period.end)


@final
class PageState(Struct, gc=False):
    """The page after a revision."""

    rev_id: int | None
    timestamp: datetime
    size: int | None
    """As the dump states it."""
    text: Text | None
    visible: Text | None
    """The last wikitext that can be seen: the revision's own, or else its parent's."""

    def known_size(self) -> int | None:
        return self.text.size() if self.size is None and self.text else self.size


def _is_sampled(revision: Revision, parent: PageState) -> bool:
    """By the revision and its parent alone, so that it makes no difference where a dump is cut."""
    return (revision.id or 1) % _EDITS_A_READING == 0 and revision.timestamp - parent.timestamp <= _SOON


@final
class Day(Struct, gc=False):
    """A run of edits within one UTC day."""

    date: date
    before: Text | None
    last: Text | None = None
    change: Change | None = None
    """The net difference, while it is that of a single edit."""


@dataclass
class Output:
    """Where one wiki's rows go. While it is not `active`, pages are followed and no text is read."""

    site: SiteInfo
    options: ReadOptions
    tables: Tables
    active: bool = True
    rules: TitleRules | None = None
    """If the site's own are known better than a dump's header tells them."""

    def __post_init__(self) -> None:
        rules = self.rules or self.site.title_rules()
        self.reader = TextReader(rules, words=self.options.words, xml_escaped=True)
        self._fact_reader = FactReader(self.site.wiki, rules)
        self._claim_reader = ClaimReader(self.site.wiki, rules) if self.options.links and self.options.claims else None

    def change(self, old: Text | None, new: Text) -> Change | None:
        if old is None or not self.options.links:
            return None
        before = old.version(self.reader) if old.escaped else None
        return self.reader.change(before, new.version(self.reader, old))

    def said(self, page: DumpPage, old: Text | None, new: Text, day: date, *, is_new: bool) -> Said | None:
        if old is None or self._claim_reader is None or page.namespace != ARTICLE_NAMESPACE:
            return None
        if not is_new and not self._claim_reader.may_claim(*new.difference(old), day):
            return _NOTHING_SAID
        return self._claim_reader.read(page.title, None if is_new else old.plain(), new.plain(), day)

    def facts(self, text: Text) -> TextFacts:
        return self._fact_reader.read(text.checked())

    def add_day(self, page: DumpPage, day: Day | None) -> None:
        if self.active and day and day.last:
            change = day.change or self.change(day.before, day.last)
            self.tables.add_page_day(self.site.wiki, page, day.date, change)


class PageHistory:
    def __init__(self, page: DumpPage, output: Output) -> None:
        self.page, self._output = page, output
        self.recent: dict[int | None, PageState] = {}
        self.latest: PageState | None = None
        self.day: Day | None = None
        self._has_days = page.namespace == ARTICLE_NAMESPACE and output.options.links

    def add(self, revision: Revision) -> Day | None:
        """Write the revision's edit, and return the day that it puts an end to."""
        time = revision.timestamp
        parent, is_new = self._parent(revision)
        text = None if revision.text is None else self._text(revision.text)
        wikitext = text if revision.is_wikitext else None
        before = Text(b"") if is_new else parent and parent.visible
        self.remember(PageState(revision.id, time, revision.size, text, wikitext or before))
        if not is_within(time, self._output.options.period):
            return None
        if revision.is_imported:
            # It is no edit of this wiki, so no day's net change may span it.
            ended, self.day = self.day, None
            return ended

        change = None
        if self._output.active:
            change = wikitext and self._output.change(before, wikitext)
            size_before = 0 if is_new else parent and parent.known_size()
            size = text.size(parent and parent.text) if revision.size is None and text else revision.size
            delta = None if size is None or size_before is None else size - size_before
            said = wikitext and self._output.said(self.page, before, wikitext, time.date(), is_new=bool(is_new))
            is_due = said and (said.claims or (parent and _is_sampled(revision, parent)))
            self._output.tables.add_edit(
                self._output.site.wiki,
                self.page,
                revision,
                new=is_new,
                delta=delta,
                size=size,
                change=change,
                said=said,
                facts=self._output.facts(wikitext) if wikitext and is_due else None,
            )
        if not self._has_days:
            return None

        ended = None
        if self.day is None or self.day.date != time.date():
            ended, self.day = self.day, Day(time.date(), before)
        if wikitext:
            self.day.last, self.day.change = wikitext, change if before is self.day.before else None
        return ended

    def remember(self, state: PageState) -> None:
        self.recent[state.rev_id] = state
        if self.latest is None or state.timestamp >= self.latest.timestamp:
            self.latest = state
        weight = len(text.escaped) if (text := state.text or state.visible) else 0
        while len(self.recent) > (_REMEMBERED_REVISIONS if weight * _REMEMBERED_REVISIONS < _REMEMBERED_BYTES else 4):
            del self.recent[next(iter(self.recent))]

    def add_redirect(self) -> None:
        output, target = self._output, self.page.redirect
        if not output.active:
            return
        if not target and output.site.is_old and output.options.links and self.latest and self.latest.visible:
            target = output.reader.redirect_target(self.latest.visible.checked())
        if target:
            output.tables.add_redirect(output.site.wiki, self.page, target)

    def _text(self, escaped: bytes) -> Text:
        """A revert gets the earlier text, with all that is known of it."""
        for state in self.recent.values():
            if state.text and state.text.escaped == escaped:
                return state.text
        return Text(escaped)

    def _parent(self, revision: Revision) -> tuple[PageState | None, bool | None]:
        """The state before the revision where it is at hand, and whether the revision created the page."""
        if revision.parent_id:
            return self.recent.get(revision.parent_id), False
        if self.latest and self.latest.timestamp <= revision.timestamp:
            return self.latest, False
        if earlier := [state for state in self.recent.values() if state.timestamp <= revision.timestamp]:
            return max(reversed(earlier), key=lambda state: state.timestamp), False
        # An old dump of current pages looks just like the history of pages with one edit each.
        return None, None if self._output.site.is_old and revision.parent_id is None else True
