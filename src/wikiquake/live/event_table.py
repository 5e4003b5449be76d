"""The events in the store. They are never deleted."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from wikiquake.live.activity import rise
from wikiquake.live.store import Store
from wikiquake.model.alerts import Quote
from wikiquake.model.events import Development, Event, moment
from wikiquake.model.filters.search import search_text

_decode = msgspec.json.Decoder(Event).decode
_NEXT_CHANGE = "(SELECT coalesce(max(change), 0) + 1 FROM events)"
_COLUMNS = (
    "method",
    "status",
    "level",
    "category",
    "score",
    "rise",
    "start",
    "end",
    "detected_at",
    "wikis",
    "titles",
    "body",
)
_SAVE = f"""INSERT INTO events VALUES (?, {_NEXT_CHANGE}{", ?" * len(_COLUMNS)})
    ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in ("change", *_COLUMNS))}"""


def save_event(store: Store, event: Event) -> None:
    times = (int(time.timestamp()) for time in (event.start, event.end, event.detected_at))
    wikis = sorted({page.wiki for page in event.pages})
    kind = event.method, event.status, event.level, event.category
    lists = f"|{'|'.join(wikis)}|", search_text(event)
    store.sql.execute(
        _SAVE, (event.id, *kind, event.score, rise(store, event), *times, *lists, msgspec.json.encode(event))
    )
    if event.level != "tip":
        store.sql.executemany("INSERT OR IGNORE INTO event_wikis VALUES (?)", [(wiki,) for wiki in wikis])
    pages = [(page.title, page.wiki, event.id) for page in event.pages]
    store.sql.executemany("INSERT OR IGNORE INTO event_pages VALUES (?, ?, ?)", pages)


def select_events(store: Store, condition: str, values: Sequence[object] = ()) -> list[Event]:
    """`condition` is our own SQL, from WHERE on; whatever a user gave goes in `values`."""
    return [_decode(body) for (body,) in store.sql.execute(f"SELECT body FROM events WHERE {condition}", values)]


def events_with_page(store: Store, wiki: str, title: str) -> list[Event]:
    return select_events(store, "id IN (SELECT event FROM event_pages WHERE title = ? AND wiki = ?)", (title, wiki))


def with_quotes(store: Store, events: Sequence[Event]) -> list[Event]:
    """Format 1 kept quotes apart. Each becomes a development, or completes the one that it was fetched for."""
    quoted: dict[str, list[Development]] = defaultdict(list)
    ids = msgspec.json.encode([event.id for event in events]).decode()
    for event_id, at, body in store.sql.execute(
        "SELECT event, at, body FROM quotes WHERE event IN (SELECT value FROM json_each(?))", (ids,)
    ):
        quote = msgspec.json.decode(body, type=Quote)
        summary = f"“{quote.sentence}” ({quote.title})"
        quoted[event_id].append(
            Development(at=moment(at), summary=summary, diff_url=quote.diff_url, sources=quote.sources)
        )

    def completed(event: Event) -> Event:
        by_time = {development.at: development for development in (*event.developments, *quoted[event.id])}
        return msgspec.structs.replace(event, developments=tuple(by_time[at] for at in sorted(by_time)))

    return [completed(event) if event.id in quoted else event for event in events]
