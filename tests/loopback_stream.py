"""An EventStreams service on this machine, with seeded faults, and events to feed it."""

import itertools
import json
import random
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlsplit

import msgspec

PAGE_CHANGE, RECENTCHANGE, LINKS = "mediawiki.page_change.v1", "mediawiki.recentchange", "mediawiki.page-links-change"
_REVERTS = {"mw-undo": "undo", "mw-rollback": "rollback", "mw-manual-revert": "manual"}
_MALFORMED = (b'{"page_change_kind": "edit", "wiki_id"', b"not JSON", b"[1]", b'{"type": 7}', b'{"wiki": "\xff"}')


@dataclass(frozen=True)
class Faults:
    """Chances for each event, but `refuse` (429 or 503) is for each request."""

    seed: int = 0
    cut: float = 0
    stall: float = 0
    refuse: float = 0
    duplicate: float = 0
    late: float = 0
    malformed: float = 0
    canary: float = 0
    retry_after: int = 0
    # A late event is overtaken by up to this many others.
    late_by: int = 50


class Server(ThreadingHTTPServer):
    """Like Kafka, it keeps a log for each topic and resumes it at the first event that is not older than asked.

    `requests` holds each request's path, params, since, last_event_id, agent, status and time. `script` holds answers
    to give first: a status, (status, headers), or bytes to send as a whole body. `faults` may be changed at any time,
    and so may `skew`, the seconds by which the server's clock is ahead of this machine's. With `run`, a
    connection reads its topics' backlogs side by side, that many events at a time and the latest topic first.
    It then pauses only inside a frame until they are sent, so that a busy machine never makes it look caught up.
    """

    def __init__(self, faults, rate, honours, ids, port):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v2/stream"
        self.faults, self.rate, self.honours, self.ids = faults, rate, honours, ids
        self.requests, self.script, self.log, self.topics = [], [], [], {}
        self.malformed, self.first_kept, self.generation, self.closed = 0, 0, 0, False
        self.skew = self.run = 0
        self.changed = threading.Condition()
        self._random = random.Random(faults.seed)

    def add(self, events):
        """Publish events: dicts, or bytes to send as they are. A dict's meta gives its topic and time."""
        faults, chance, entries = self.faults, self._random.random, []
        topic, at = self.log[-1][:2] if self.log else (f"eqiad.{PAGE_CHANGE}", 0)
        for number, event in enumerate(events):
            if isinstance(event, dict):
                topic, at = event["meta"]["topic"], round(datetime.fromisoformat(event["meta"]["dt"]).timestamp() * 1e3)
            data = event if isinstance(event, bytes) else msgspec.json.encode(event)
            delay = self._random.randint(1, faults.late_by) + 0.5 if chance() < faults.late else 0
            entries += [(number + delay, topic, at, data)] * (2 if chance() < faults.duplicate else 1)
            if chance() < faults.malformed:
                entries.append((number, topic, at, self._random.choice(_MALFORMED)))
                self.malformed += 1
            if chance() < faults.canary and isinstance(event, dict):
                canary = event | {"meta": event["meta"] | {"domain": "canary"}}
                entries.append((number, topic, at, msgspec.json.encode(canary)))
        with self.changed:
            for _, topic, at, data in sorted(entries, key=lambda entry: entry[0]):
                self.log.append((topic, at, data))
                if topic not in self.topics:
                    self.topics |= dict.fromkeys(f"{centre}.{topic.partition('.')[2]}" for centre in ("eqiad", "codfw"))
                    self.topics[topic] = None
            self.changed.notify_all()

    def expire(self, count=None):
        """Forget the first `count` events, or all so far."""
        self.first_kept = len(self.log) if count is None else count

    def cut(self):
        """End every open connection, as Wikimedia does after 15 minutes."""
        with self.changed:
            self.generation += 1
            self.changed.notify_all()

    def starts(self, since, event_id):
        """Where each topic starts in the log, and its entry in the id until it has an event."""
        asked = dict.fromkeys(self.topics, int(since) if since and "since" in self.honours else 0)
        if event_id and "id" in self.honours:
            if self.ids == "opaque":
                return dict.fromkeys(self.topics, max(int(event_id) + 1, self.first_kept)), {}
            asked = dict.fromkeys(self.topics) | {at["topic"]: at.get("timestamp") for at in json.loads(event_id)}
        end, starts, places = len(self.log), {}, {}
        for topic, wanted in asked.items():
            kept = range(self.first_kept, end) if wanted is not None else ()
            starts[topic] = next((i for i in kept if self.log[i][0] == topic and self.log[i][1] >= wanted), end)
            places[topic] = _place(topic, "timestamp", wanted) if starts[topic] < end else _place(topic, "offset", -1)
        return starts, places

    def side_by_side(self, starts):
        """Which event of the log to send in the place of each."""
        turns = [n for n, (topic, *_) in enumerate(list(self.log)) if n >= starts.get(topic, 0)]
        counts = defaultdict(itertools.count)
        runs = {n: next(counts[self.log[n][0]]) // self.run for n in turns}
        topics = list(counts)
        return dict(zip(turns, sorted(turns, key=lambda n: (runs[n], -topics.index(self.log[n][0]))), strict=True))


def _place(topic, key, value):
    return f'{{"topic":"{topic}","partition":0,"{key}":{value}}}'


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        params, event_id = dict(parse_qsl(address.query)), self.headers["Last-Event-ID"]
        chances = random.Random(f"{server.faults.seed} {len(server.requests)}")
        answer = server.script.pop(0) if server.script else 200
        if answer == 200 and chances.random() < server.faults.refuse:
            answer = chances.choice((429, 503)), {"Retry-After": str(server.faults.retry_after)}
        status, headers = answer if isinstance(answer, tuple) else (answer if isinstance(answer, int) else 200, {})
        with server.changed:
            generation, (starts, places) = server.generation, server.starts(params.get("since"), event_id)
        request = {"path": address.path, "params": params, "since": params.get("since"), "last_event_id": event_id}
        server.requests.append(request | {"agent": self.headers["User-Agent"], "status": status, "time": time.time()})
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"Content-Type": "text/event-stream"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            if isinstance(answer, bytes):
                self.wfile.write(answer)
            elif status == 200:
                self.wfile.write(b":ok\n\n")
                self.send_events(starts, places, chances, lambda: server.closed or server.generation != generation)

    def send_events(self, starts, places, chances, is_over):
        server, index = self.server, min(starts.values(), default=0)
        order = server.side_by_side(starts) if server.run else {}
        begun = b": more\n" * bool(server.run)
        while True:
            with server.changed:
                while index == len(server.log) and not is_over():
                    server.changed.wait()
                if is_over():
                    return
                entries = server.log[index : index + (max(int(server.rate / 100), 1) if server.rate else 200)]
            frames = [b"\n"] if begun else []
            for number in (order.get(turn, turn) for turn in range(index, index + len(entries))):
                topic, at, data = server.log[number]
                if number < starts.get(topic, 0):
                    continue
                if topic not in places:
                    places = {name: _place(name, "offset", -1) for name in server.topics} | places
                places[topic] = _place(topic, "timestamp", at + 1)
                event_id = number if server.ids == "opaque" else f"[{','.join(places.values())}]"
                frame = b"event: message\n%sdata: %s\n\n" % (f"id: {event_id}\n".encode() if server.ids else b"", data)
                luck, faults = chances.random(), server.faults
                if luck < faults.cut + faults.stall:
                    self.wfile.write(b"".join(frames) + frame[: max(chances.randrange(len(frame)), len(begun))])
                    if luck >= faults.cut:
                        with server.changed:
                            server.changed.wait_for(is_over)
                    return
                frames.append(frame)
            index += len(entries)
            self.wfile.write(b"".join(frames) + begun * (index < len(server.log)))
            if server.rate:
                time.sleep(len(frames) / server.rate)

    def date_time_string(self, timestamp=None):
        return super().date_time_string(time.time() + self.server.skew)

    def log_message(self, *_):
        pass


@contextmanager
def serve(events=(), faults=None, rate=None, *, honours=("id", "since"), ids="wikimedia", port=0):
    """`rate` is in events a second, and `ids` is "wikimedia", "opaque" or None.

    Unlike Wikimedia, it sends all of its topics whatever the path, and from the beginning unless asked otherwise.
    With `honours=["id"]` a client that starts "six hours ago" gets an old capture whole.
    """
    with Server(faults or Faults(), rate, honours, ids, port) as server:
        server.add(events)
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        try:
            yield server
        finally:
            server.closed = True
            server.cut()
            server.shutdown()


def envelope(stream, wiki, at, datacentre="eqiad"):
    """What all events share. `at` is a datetime or seconds since 1970."""
    moment = (at if isinstance(at, datetime) else datetime.fromtimestamp(at, UTC)).isoformat().replace("+00:00", "Z")
    meta = {"domain": f"{wiki.removesuffix('wiki')}.wikipedia.org", "dt": moment, "topic": f"{datacentre}.{stream}"}
    if stream == PAGE_CHANGE:
        return {"$schema": "/mediawiki/page/change/1.11.0", "meta": meta, "wiki_id": wiki, "dt": moment}
    if stream == LINKS:
        return {"$schema": "/mediawiki/page/links-change/1.0.0", "meta": meta, "database": wiki}
    second = int(datetime.fromisoformat(moment).timestamp())
    return {"$schema": "/mediawiki/recentchange/1.0.0", "meta": meta, "wiki": wiki, "timestamp": second}


def _present(**fields):
    return {name: value for name, value in fields.items() if value is not None and value != {}}


def _edits(table, first_rev_id):
    """Each row, with a revision id from `first_rev_id` and sizes that give its delta where it has none."""
    for rev_id, row in enumerate(table.iter_rows(named=True), first_rev_id):
        edit = {"wiki": "enwiki", "namespace": 0, "rev_id": rev_id} | _present(**row)
        if "delta" in edit:
            edit.setdefault("size", edit["delta"] + (0 if edit.get("new") else 10_000 + abs(edit["delta"])))
            edit["old_size"] = None if edit.get("new") else edit["size"] - edit["delta"]
        yield edit.get


def as_page_change(edits, first_rev_id=1, datacentre="eqiad"):
    events = []
    for field in _edits(edits, first_rev_id):
        event = envelope(PAGE_CHANGE, field("wiki"), field("timestamp"), datacentre)
        editor = _present(user_text=field("user"), is_bot=field("bot"))
        method = next((_REVERTS[tag] for tag in field("tags", ()) if tag in _REVERTS), None)
        page = _present(
            page_title=field("title").replace(" ", "_"),
            namespace_id=field("namespace"),
            page_id=field("page_id"),
            wikibase_item_id=field("item"),
        )
        revision = _present(
            rev_id=field("rev_id"),
            rev_parent_id=field("parent_id"),
            rev_dt=event["dt"],
            rev_size=field("size"),
            rev_sha1=field("sha1"),
            is_minor_edit=field("minor"),
            comment=field("comment"),
            editor=editor,
            revert=_present(method=method),
        )
        prior = _present(revision=_present(rev_size=field("old_size")))
        kind = "create" if field("new") else "edit"
        events.append(
            event | _present(page_change_kind=kind, page=page, performer=editor, revision=revision, prior_state=prior)
        )
    return events


def as_recentchange(edits, first_rev_id=1, datacentre="eqiad"):
    return [
        envelope(RECENTCHANGE, field("wiki"), field("timestamp"), datacentre)
        | _present(**{name: field(name) for name in ("namespace", "title", "user", "bot", "minor", "comment")})
        | _present(
            type="new" if field("new") else "edit",
            length=_present(old=field("old_size"), new=field("size")),
            revision=_present(old=field("parent_id") or None, new=field("rev_id")),
        )
        for field in _edits(edits, first_rev_id)
    ]


def links_change(title, links, *, at, rev_id, wiki="enwiki", namespace=0):
    """A person's edit that added links to these titles."""
    paths = [quote(quote(f"/wiki/{link.replace(' ', '_')}", safe="/:"), safe="/:") for link in links]
    return envelope(LINKS, wiki, at) | {
        "page_title": title.replace(" ", "_"),
        "page_namespace": namespace,
        "rev_id": rev_id,
        "performer": {"user_text": "Linker", "user_is_bot": False},
        "added_links": [{"link": path, "external": False} for path in paths],
    }
