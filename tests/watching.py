"""Drive the watch loop with scripted batches."""

import json
import threading
from contextlib import closing

import msgspec
from planted import edit

from wikiquake.live.briefing import briefing
from wikiquake.live.dispatch import Desk, Dispatcher
from wikiquake.live.health import Problems
from wikiquake.live.outbox import AlertFilter
from wikiquake.live.store import Store, reading
from wikiquake.live.watcher import Plan, Watcher
from wikiquake.methods.fused import Fused

DAY = 24 * 60
QUAKE = "2031 Velmora earthquake"


def burst(title, editors=10, start=120, gap=5, who="Witness", first_id=None, **columns):
    return [
        edit(start + n * gap, title, f"{who}{n}", delta=200 + 17 * n, rev_id=first_id and first_id + n, **columns)
        for n in range(editors)
    ]


class Script:
    name = "the script"

    def __init__(self, batches, ends):
        self._batches, self._ends = batches, ends

    def batches(self, position, stop):
        yield from self._batches
        if not self._ends:
            stop.set()


def play(path, batches, *, methods=(Fused(),), wanted=AlertFilter(), keep_days=7, backlog=None, ends=True, desks=None):  # noqa: B008
    """Returns what the watch said. Alerts stay queued, for `queued` to read."""
    said = []
    plan = Plan(methods=methods, keep_seconds=keep_days * 86400, asks=False, with_addresses=lambda e: e)
    with closing(Store(path, write=True)) as store:
        if backlog:
            store.set(backlog=[int(time.timestamp()) for time in backlog])
        dispatcher = Dispatcher(store, desks or [Desk(wanted=wanted, destinations=["desk"])])
        with store.transaction():
            dispatcher.take_over()
        watcher = Watcher(store, plan, dispatcher, Problems(said.append))
        watcher.run(Script(batches, ends), threading.Event(), lambda closed: None)
    return said


def stored(path, **options):
    with reading(path) as store:
        return list(briefing(store, **{"include_merged": True, **options}))


def queued(path):
    with reading(path) as store:
        return [json.loads(body) for (body,) in store.sql.execute("SELECT body FROM alerts ORDER BY seq")]


def as_json(events):
    return json.loads(msgspec.json.encode(list(events)))


def bytes_on_disk(path):
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


def save_quote(store, event_id, at, quote):
    """As stores of format 1 hold them."""
    row = event_id, at, quote.wiki, quote.title, quote.rev_id, msgspec.json.encode(quote)
    store.sql.execute("INSERT INTO quotes VALUES (?, ?, ?, ?, ?, ?)", row)
