"""People's verdicts on events, kept in a small SQLite file, and the figures that they add up to."""

import csv
import io
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from wikiquake._support.files import check_writable, sqlite_address
from wikiquake.errors import InputError
from wikiquake.evaluation.statistics import Interval, agreement, wilson
from wikiquake.model.events import CATEGORIES, Category, Event
from wikiquake.outputs.csv import inert_cell
from wikiquake.outputs.untrusted import plain

JUDGEMENTS_FORMAT_VERSION = 1
MAX_JUDGE_CHARACTERS = 80
_APPLICATION_ID = int.from_bytes(b"wkqj")
_BUSY_SECONDS = 30
_SCHEMA = (
    """CREATE TABLE verdicts (
        event TEXT, judge TEXT, is_true INTEGER NOT NULL, category TEXT, pages TEXT NOT NULL, UNIQUE (event, judge)
    )""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {JUDGEMENTS_FORMAT_VERSION}",
)


class Judgement(msgspec.Struct, frozen=True):
    judge: str
    true: bool
    category: Category | None


class JudgeFigures(msgspec.Struct, frozen=True):
    judge: str
    judged: int
    precision: float


class JudgingSummary(msgspec.Struct, frozen=True):
    """`events` counts those with a majority either way; the ties are `undecided`."""

    events: int
    true_events: int
    precision: float | None
    interval: Interval | None
    agreement: float | None
    kappa: float | None
    judges: list[JudgeFigures]
    undecided: int = 0


class Judgements:
    """Each call opens the file anew, so threads and processes can share it. Only `record` creates it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def record(self, event: Event, judge: str, true: bool, category: Category | None = None) -> None:
        """Keep a verdict, with the event's pages as they are now, in place of this judge's earlier one."""
        name = _tidy(judge)
        if not 0 < len(name) <= MAX_JUDGE_CHARACTERS:
            raise InputError(f"A judge needs a name of 1 to {MAX_JUDGE_CHARACTERS} characters.")
        if category is not None and category not in CATEGORIES:
            raise InputError(f"There is no category {category!r}. Choose from {', '.join(CATEGORIES)}.")
        check_writable(self.path)
        pages = json.dumps([(page.wiki, page.title) for page in event.pages])
        with self._connection("rwc") as sql, sql:
            sql.execute("BEGIN IMMEDIATE")
            if not self._is_set_up(sql):
                for statement in _SCHEMA:
                    sql.execute(statement)
            known = (other for (other,) in sql.execute("SELECT DISTINCT judge FROM verdicts").fetchall())
            name = next((other for other in known if other.casefold() == name.casefold()), name)
            sql.execute("REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", (event.id, name, true, category, pages))

    def of(self, event_id: str) -> list[Judgement]:
        rows = self._select("judge, is_true, category FROM verdicts WHERE event = ? ORDER BY judge", event_id)
        return [Judgement(judge, bool(true), category) for judge, true, category in rows]

    def labels(self, judge: str | None = None) -> dict[str, str]:
        """The majority's verdicts, or one judge's, by event: `event`, `no`, or `unsure` for a tie."""
        return {event: _majority([true for true, _, _ in rows]) for event, rows in self._by_event(judge).items()}

    def summary(self, among: Callable[[str], bool] = lambda _: True) -> JudgingSummary:
        """`among` chooses the events by their ids."""
        by_event: dict[str, list[int]] = defaultdict(list)
        by_judge: dict[str, list[int]] = defaultdict(list)
        for event, judge, true in self._select("event, judge, is_true FROM verdicts ORDER BY judge"):
            if among(event):
                by_event[event].append(true)
                by_judge[judge].append(true)
        labels = Counter(map(_majority, by_event.values()))
        decided = labels["event"] + labels["no"]
        return JudgingSummary(
            decided,
            labels["event"],
            labels["event"] / decided if decided else None,
            wilson(labels["event"], decided),
            *agreement([(sum(votes), votes.count(0)) for votes in by_event.values()]),
            judges=[JudgeFigures(judge, len(votes), sum(votes) / len(votes)) for judge, votes in by_judge.items()],
            undecided=labels["unsure"],
        )

    def labels_tsv(
        self, judge: str | None = None, among: Callable[[str], bool] = lambda _: True, methods: Mapping[str, str] = {}
    ) -> str:
        """The majority's verdicts, or one judge's, as a labels file: a row for each page of each judged event.

        `methods` gives each event's method, by its id.
        """
        by_event = {event: verdicts for event, verdicts in self._by_event(judge).items() if among(event)}
        text = io.StringIO()
        writer = csv.writer(text, delimiter="\t", lineterminator="\n")
        writer.writerow(("title", "label", "story", "category", "wiki", "event", "method"))
        for event, verdicts in by_event.items():
            label = _majority([true for true, _, _ in verdicts])
            categories = Counter(category for true, category, _ in reversed(verdicts) if true and category)
            category = max(categories, key=categories.__getitem__, default="")
            # With a prefix, since a spreadsheet would turn an id such as 12e5 into a number.
            name = f"id:{event}"
            story = (name, category) if label == "event" else ("", "")
            for wiki, title in json.loads(verdicts[-1][-1]):
                row = (title, label, *story, wiki, name, methods.get(event, ""))
                writer.writerow(map(inert_cell, row))
        return text.getvalue()

    def _by_event(self, judge: str | None) -> dict[str, list[Any]]:
        """Each verdict with its category and pages, oldest first."""
        by_event = defaultdict(list)
        wanted = _tidy(judge or "").casefold()
        for event, name, *verdict in self._select(
            "event, judge, is_true, category, pages FROM verdicts ORDER BY rowid"
        ):
            if wanted in ("", name.casefold()):
                by_event[event].append(verdict)
        return by_event

    def _select(self, query: str, *values: object) -> list[Any]:
        if not self.path.exists():
            return []
        # Not read-only, which could not roll back an interrupted write. SQLite still opens a protected file.
        with self._connection("rw") as sql:
            return sql.execute(f"SELECT {query}", values).fetchall() if self._is_set_up(sql) else []

    def _is_set_up(self, sql: sqlite3.Connection) -> bool:
        if not sql.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return False
        if sql.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise InputError(f"{self.path}: this is not a file of judgements. Choose another name.")
        if (version := sql.execute("PRAGMA user_version").fetchone()[0]) > JUDGEMENTS_FORMAT_VERSION:
            raise InputError(f"{self.path}: format {version} is newer than this program. Upgrade wikiquake.")
        return True

    @contextmanager
    def _connection(self, mode: str) -> Iterator[sqlite3.Connection]:
        address = sqlite_address(self.path, mode)
        try:
            with closing(sqlite3.connect(address, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)) as sql:
                yield sql
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: the judgements cannot be used ({error}). Check the file.") from error


def _tidy(judge: str) -> str:
    return " ".join(plain(judge).split())


def _majority(votes: list[int]) -> str:
    lead = 2 * sum(votes) - len(votes)
    return "event" if lead > 0 else "no" if lead < 0 else "unsure"
