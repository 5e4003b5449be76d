"""The edits that wait for their text, and the thread that asks for it: best first, within an allowance."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from wikiquake._support.backoff import backoff_seconds
from wikiquake._support.phrases import counted
from wikiquake.live.supervisor import FAILURES, cause_of
from wikiquake.model.claims import MAX_TEXT_DELAY
from wikiquake.sources.api.site import Site
from wikiquake.sources.api.texts import ClaimFetcher, RecentTexts, Unread
from wikiquake.sources.api.triage import Priority
from wikiquake.wikitext.claims import Said

Revision = tuple[str, int]

MOST_WAITING = 30_000
# Under 100 requests a minute, which is half of what Wikimedia allows a program with a contact.
_REQUEST_SECONDS = 0.65
_IDLE_SECONDS, _FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.1, 2.0, 30.0
# Before compression, which leaves about a third. A full reserve is there for a first start or a busy hour.
_CHARACTERS_A_DAY, _RESERVE = 3_600_000_000, 300_000_000
# The last of the reserve is kept for fresh edits that are likely to be news.
_KEPT_BACK = {Priority.URGENT: 0.0, Priority.LIKELY: 0.05, Priority.ORDINARY: 0.15, Priority.SPARE: 0.6}
_KEPT_FROM_OLD = 0.3
# Of a longer page, the changed lines are read first. That takes a request, so only while few fresh edits wait.
_LONG_PAGE_BYTES, _FEW = 40_000, 25
_FRESH_SECONDS, _OVERDUE_SECONDS = 600, 120


@dataclass
class _Waiting:
    edit: Unread
    priority: Priority
    since: float
    # Its changed lines may claim something.
    is_promising: bool = False
    has_failed: bool = False


class TextQueue:
    """`site_of` gives a wiki's site, or None if it cannot be asked. An answer of None says that there is no text."""

    def __init__(self, site_of: Callable[[str], Site | None], clock: Callable[[], float] = time.monotonic) -> None:
        self._site_of, self._clock = site_of, clock
        self.answers: queue.SimpleQueue[tuple[Unread, Said | None]] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._waiting: dict[Revision, _Waiting] = {}
        self._recent = RecentTexts()
        self._fetchers: dict[str, ClaimFetcher] = {}
        # For each wiki that fails: how often, until when it rests, and why.
        self._failing: dict[str, tuple[int, float, str]] = {}
        self._reserve, self._filled_at = float(_RESERVE), clock()
        self._is_slow = False
        # The source's present, in seconds since 1970.
        self.present = 0.0

    def __contains__(self, revision: Revision) -> bool:
        return revision in self._waiting

    def put(self, edit: Unread, priority: Priority) -> None:
        with self._lock:
            waiting = self._waiting.setdefault((edit.wiki, edit.rev_id), _Waiting(edit, priority, self._clock()))
            waiting.priority = max(waiting.priority, priority)
            if len(self._waiting) > MOST_WAITING:
                for worst in self._ranked()[-MOST_WAITING // 10 :]:
                    self._answer(worst.edit, None)

    def cancel(self, revision: Revision) -> None:
        with self._lock:
            self._waiting.pop(revision, None)

    @property
    def trouble(self) -> str | None:
        causes = [cause for _, _, cause in list(self._failing.values())]
        return f"{causes[0]}. Until it answers, claims come only from summaries, titles and links." if causes else None

    def delay(self) -> str | None:
        """What is being missed for want of allowance, in words."""
        with self._lock:
            before = self._clock() - _OVERDUE_SECONDS
            late = sum(each.since < before and each.priority > Priority.SPARE for each in self._waiting.values())
        advice = ". Give --contact, and Wikimedia allows 20 times as many requests" * self._is_slow
        return f"claims may be missed: the text of {counted(late, 'edit')} is overdue{advice}" if late else None

    def serve(self, done: threading.Event) -> Iterator[None]:
        while not done.wait(self.ask()):
            yield

    def ask(self) -> float:
        """Make the best request that the allowance permits. Returns the seconds until the next."""
        began = self._clock()
        earned, self._filled_at = (began - self._filled_at) * _CHARACTERS_A_DAY / 86400, began
        self._reserve = min(self._reserve + earned, _RESERVE)
        with self._lock:
            for each in [each for each in self._waiting.values() if began - each.since > MAX_TEXT_DELAY]:
                self._answer(each.edit, None)
            for wiki in self._failing.keys() - {wiki for wiki, _ in self._waiting}:
                del self._failing[wiki]
            resting = {wiki for wiki, (_, until, _) in self._failing.items() if began < until}
            ranked = [each for each in self._ranked() if each.edit.wiki not in resting and self._can_afford(each)]
        if not ranked:
            return _IDLE_SECONDS
        wiki = ranked[0].edit.wiki
        try:
            interval = self._ask(wiki, ranked)
            self._failing.pop(wiki, None)
        except OSError as error:
            failures, interval = self._failing.get(wiki, (0,))[0] + 1, 0.0
            rest = backoff_seconds(failures, _FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS)
            self._failing[wiki] = failures, self._clock() + rest, cause_of(error)
        # The other half of Wikimedia's allowance is for lookups and polls.
        return max(began + max(2 * interval, _REQUEST_SECONDS) - self._clock(), 0)

    def _is_fresh(self, each: _Waiting) -> bool:
        return each.edit.timestamp.timestamp() > self.present - _FRESH_SECONDS

    def _ranked(self) -> list[_Waiting]:
        """Among equals, fresh edits keep their turn, and of old ones the latest go first."""

        def rank(each: _Waiting) -> tuple[bool, int, float]:
            is_fresh, made = self._is_fresh(each), each.edit.timestamp.timestamp()
            return not is_fresh, -each.priority - each.is_promising, made if is_fresh else -made

        return sorted(self._waiting.values(), key=rank)

    def _can_afford(self, each: _Waiting) -> bool:
        kept = _KEPT_BACK[Priority.URGENT if each.is_promising else each.priority]
        return self._reserve > _RESERVE * (kept if self._is_fresh(each) else max(kept, _KEPT_FROM_OLD))

    def _ask(self, wiki: str, ranked: list[_Waiting]) -> float:
        """Returns the least time between two requests to the wiki."""
        own = [each for each in ranked if each.edit.wiki == wiki]
        if (site := self._site_of(wiki)) is None:
            with self._lock:
                for each in own:
                    self._answer(each.edit, None)
            return 0.0
        if wiki not in self._fetchers:
            self._fetchers[wiki] = ClaimFetcher(site, self._recent)
        fetcher, best = self._fetchers[wiki], own[0]
        self._is_slow = 2 * site.api.interval > _REQUEST_SECONDS
        has_time = not self._is_slow and self._is_fresh(best) and sum(map(self._is_fresh, ranked)) <= _FEW

        def by_lines(each: _Waiting) -> bool:
            is_long = each.edit.page_bytes > _LONG_PAGE_BYTES and bool(each.edit.parent_id)
            return has_time and is_long and not each.is_promising

        # Whatever fails on one text must not cost the others theirs.
        alike = (each for each in own if self._is_fresh(each) == self._is_fresh(best) and not each.has_failed)
        is_alone = best.has_failed or by_lines(best)
        batch = [best.edit] if is_alone else fetcher.one_request(each.edit for each in alike if not by_lines(each))
        received, answers = fetcher.received, list[tuple[Unread, Said | None]]()
        try:
            if not by_lines(best):
                answers += fetcher.read(batch)
            elif fetcher.may_claim(best.edit):
                best.is_promising = True
            else:
                answers.append((best.edit, Said([], [])))
        except OSError:
            raise
        except FAILURES:
            answers += [(best.edit, None)] * best.has_failed
            for each in own:
                each.has_failed |= each.edit in batch
            raise
        finally:
            self._reserve -= fetcher.received - received
            with self._lock:
                for answer in answers:
                    self._answer(*answer)
        return site.api.interval

    def _answer(self, edit: Unread, said: Said | None) -> None:
        if self._waiting.pop((edit.wiki, edit.rev_id), None):
            self.answers.put((edit, said))
