"""A real watch through seeded mixes of faults, killed again and again. WIKIQUAKE_TEST_KILLS says how often."""

import json
import math
import os
import random
import re
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import polars as pl
import pytest
from loopback_api import serving
from loopback_stream import PAGE_CHANGE, Faults, as_page_change, envelope, serve
from loopback_wiki import Wiki, biography
from mortal_watch import mortal_watch
from planted import START, edit, table
from watching import as_json, burst, bytes_on_disk, stored

from wikiquake import InputError, WatchSettings, detect, read_edits, simulate, watch
from wikiquake.live.health import read_status
from wikiquake.live.store import reading

KILLS, KILLS_A_NIGHT = int(os.environ.get("WIKIQUAKE_TEST_KILLS", "40")), 10
FAULTS = ("tied story", "future times", "switch", "suppression", "failing thread", "dripping webhook", "cuts")
PAST, HOURS = datetime(2021, 3, 4, tzinfo=UTC), 10
TIED, SECRET, LAST = "2021 Velmoran general election in ", "Xylophagous Quillon", "2021 Ferrand dam collapse"
HIDDEN = "Zymurgical"


def the_edits(seed, faults, chance):
    """Simulated edits, each in a second of its own, with planted stories."""
    rows = [*burst(LAST, 14, 60 * HOURS + 5, 1, "Late"), edit(60 * HOURS + 60, "Gravel", "Closer")]
    for number in range(3):
        rows += burst(f"2021 {('Orla flood', 'Venn fire', 'Tarn riots')[number]}", 12, chance.randrange(500), 2, number)
    if "tied story" in faults:
        began, places = chance.randrange(60, 400), [a + b for a in "abcdefghij" for b in "abcdefghijklmnopqr"]
        rows += [
            edit(began + n / 60, f"{TIED}Place{place}", f"Counter{n % 97}", delta=100, comment="/* Results */")
            for n, place in enumerate(places * 4)
        ]
        rows[-400]["comment"] = HIDDEN
    if "suppression" in faults:
        rows += burst(SECRET, 12, chance.randrange(400), 1, "Gossip")
    planted = table(rows).with_columns(pl.col("timestamp") - (START - PAST))
    usual = simulate(edits=2000, days=HOURS / 24, stories=0, start=PAST, seed=seed).edits
    second, row = pl.col("timestamp").dt.epoch("s"), pl.int_range(pl.len())
    return (
        pl.concat([usual, planted])
        .sort("timestamp", maintain_order=True)
        .with_columns(
            pl.col("comment").str.replace(" ", "\u2028", literal=True),
            pl.col("user").replace(usual["user"][7], None),
            timestamp=pl.from_epoch((second - row).cum_max() + row).dt.replace_time_zone("UTC"),
            rev_id=row + 1,
            parent_id=None,
        )
        .cast(usual.schema)
    )


def misdated(event, chance, first_id):
    """Edits to follow `event`, dated an hour ahead by the wiki, or much further by the broker too."""
    lead, wiki = chance.choice([1, 23, 24 * 365 * 50]), chance.choice(["enwiki", "dewiki"])
    at = datetime.fromisoformat(event["dt"]) + timedelta(hours=lead)
    rows = [edit(0, f"Pebble {first_id + n}", "Clock", timestamp=at, wiki=wiki) for n in range(chance.choice([1, 20]))]
    events = as_page_change(table(rows), first_id, event["meta"]["topic"].partition(".")[0])
    return [each | {"meta": event["meta"]} for each in events] if lead == 1 else events


def the_stream(edits, faults, chance):
    """The events, in a part for each of the watch's lives and one for after them."""
    calm = edits["title"].index_of(LAST)
    ends = [calm * life // KILLS_A_NIGHT for life in range(KILLS_A_NIGHT + 1)]
    # A topic needs a few events after a misdated one to show it up, so the switch is in the middle of a part.
    switch = sum(chance.choice(list(pairwise(ends)))) // 2 if "switch" in faults else edits.height
    after = [[event] for event in as_page_change(edits[:switch]) + as_page_change(edits[switch:], datacentre="codfw")]

    def about(number):
        event = after[min(number + 20, calm - 1)]
        return event, envelope(PAGE_CHANGE, "enwiki", datetime.fromisoformat(event[0]["dt"])) | {
            "meta": event[0]["meta"]
        }

    if "future times" in faults:
        for start in chance.sample(ends[:-1], 3):
            at = start + chance.choice([0, 30])
            after[at][:0] = misdated(after[at][0], chance, 10**6 + 100 * at)
    if "tied story" in faults:
        row = edits.row(edits["comment"].index_of(HIDDEN), named=True)
        events, change = about(row["rev_id"] + 300)
        page, revision = {"page_title": row["title"], "namespace_id": 0}, {"is_comment_visible": False}
        hiding = {
            "page_change_kind": "visibility_change",
            "page": page,
            "revision": revision | {"rev_id": row["rev_id"]},
        }
        events.append(change | hiding)
    if "suppression" in faults:
        events, change = about(edits.filter(title=SECRET)["rev_id"].max())
        page, revision = {"page_title": SECRET, "namespace_id": 0}, {"is_content_visible": False}
        events.append(change | {"page_change_kind": "delete", "page": page, "revision": revision})
    return [[event for events in after[start:end] for event in events] for start, end in pairwise([*ends, None])]


@contextmanager
def desk(chance, drips):
    """A webhook that is often busy, and drips its first answers for ever. `received` has the alerts that it took."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            with suppress(ConnectionError, ValueError):  # Of a watch killed in mid-request.
                alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if drips and drips.pop():
                    self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                    while True:
                        time.sleep(0.1)
                        self.wfile.write(b".")
                if is_taken := chance.random() > 0.1:
                    server.received.append(alert)
                self.send_response(200 if is_taken else 503)
                self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}/?token=hush"
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield server
        finally:
            server.shutdown()


def status(path):
    with suppress(InputError, OSError), reading(path) as store:
        return read_status(store)


def logged(path):
    return (found := status(path)) and found.counts.get("edits", 0)


def wait_for(condition, process, said):
    deadline = time.monotonic() + 40
    while not condition():
        assert process.is_alive(), said.read_text()
        assert time.monotonic() < deadline, said.read_text()
        time.sleep(0.02)


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
@pytest.mark.parametrize("seed", range(math.ceil(KILLS / KILLS_A_NIGHT)))
def test_faults_and_kills_lose_and_double_nothing(seed, tmp_path):
    chance, path, said = random.Random(seed), tmp_path / "watch.db", tmp_path / "said"
    faults = [fault for fault in FAULTS if seed == 0 or chance.random() < 0.5]
    edits = the_edits(seed, faults, chance)
    *parts, last_part = the_stream(edits, faults, chance)
    rough = {"cut": 0.0005, "stall": 0.0001, "refuse": 0.1} if "cuts" in faults else {}
    noise = Faults(seed=seed, duplicate=0.02, malformed=0.002, canary=0.002, **rough)
    failures, drips = int("failing thread" in faults), []

    with serve(faults=noise, rate=3000, honours=["id"]) as stream, desk(random.Random(seed), drips) as hook:
        stream.run = 50
        arguments = ["--store", path, "--stream-url", stream.url, "--webhook", hook.url, "--no-dashboard"]
        arguments += ["--format", "none"]
        for part in parts:
            before = logged(path) or 0
            stream.add(part)
            drips[:] = ["dripping webhook" in faults and chance.random() < 0.5]
            with mortal_watch(arguments, said, failures * (chance.random() < 0.5)) as process:
                if chance.random() < 0.7:
                    wait_for(lambda before=before: (logged(path) or 0) > before, process, said)
                time.sleep(0.2 * chance.random())
                assert process.is_alive(), said.read_text()
        stream.add(last_part)
        drips[:] = ["dripping webhook" in faults]
        with mortal_watch(arguments, said, failures) as process:
            end = edits["timestamp"].max()
            wait_for(lambda: (now := status(path)).clock and now.clock >= end and not now.pending_alerts, process, said)
            ended = status(path)
            process.terminate()
            process.join()
            assert process.exitcode == 0

    assert (ended.clock, ended.gaps) == (end, [])
    sent = [event for part in (*parts, last_part) for event in part if event["page_change_kind"] in ("create", "edit")]
    suppressed = set(edits.filter(title=SECRET)["rev_id"])
    log = read_edits(path).filter(~pl.col("rev_id").is_in(suppressed))
    assert sorted(log["rev_id"]) == sorted(
        {event["revision"]["rev_id"] for event in sent if event["wiki_id"] == "enwiki"} - suppressed
    )
    counted = log.join(edits, on="rev_id", suffix="_sent")
    assert counted["known_at"].to_list() == counted["timestamp_sent"].to_list()

    watch(WatchSettings(replay=edits, format="none", alerts=tmp_path / "expected.jsonl"))
    expected = [json.loads(line) for line in (tmp_path / "expected.jsonl").read_text().splitlines()]
    # How much of a suppressed story is told depends on when the watch was alive.
    secret = {alert["thread"] for alert in expected if alert["event"]["title"] == SECRET}

    def told(alerts):
        return Counter((alert["key"], alert["event"]["title"]) for alert in alerts if alert["thread"] not in secret)

    assert list(told(hook.received)) == list(told(expected))
    assert [alert["kind"] for alert in expected if alert["event"]["title"] == LAST] == ["story"]
    # Only a kill between a delivery and its record repeats an alert, under the same key.
    assert told(hook.received).total() - len(told(expected)) <= KILLS_A_NIGHT
    if not {"tied story", "future times", "suppression"} & set(faults):
        assert as_json(stored(path)) == as_json(detect(edits, include_merged=True))
    if "tied story" in faults:
        assert max(len(event.pages) for event in stored(path)) >= 160
    assert ("planted failure" in said.read_text()) == bool(failures)
    assert [word for word in ("hush", "set aside", "Traceback") if word in said.read_text()] == []
    assert [word for word in ("hush", HIDDEN, SECRET) if word.encode() in bytes_on_disk(path)] == []


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_text_that_arrives_between_kills_is_logged_so_that_detect_repeats_the_watch(tmp_path):
    chance, path, said, lives = random.Random(0), tmp_path / "watch.db", tmp_path / "said", 4
    began, wiki, rows = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=20), Wiki(), []
    names = [f"Orla Venn{letter}" for letter in "abcdefgh"]
    for number, name in enumerate(names):
        dead, first = biography(name, began.date()), 100 * (number + 1)
        # Some are borne out, some taken back, and some left alone.
        later = [[dead + "One.", dead + "Two."], [biography(name) + "Alive."], []][number % 3]
        wiki.texts |= dict(enumerate([biography(name), dead, *later], first))
        for step in range(1 + len(later)):
            ids = {"rev_id": first + step + 1, "parent_id": first + step}
            at = began + timedelta(seconds=40 * number + 97 * step)
            rows.append(edit(0, name, f"Reporter{number}{step}", timestamp=at, delta=40, **ids))
    edits = table(rows).sort("timestamp")

    def is_read():
        log = read_edits(path)
        return log["claims"].count() == edits.height and status(path).clock >= log["claims_at"].max()

    with serve() as stream, serving(wiki) as api:
        arguments = ["--store", path, "--stream-url", stream.url, "--api-url", api.url, "--wiki", "enwiki"]
        arguments += ["--no-dashboard", "--format", "none"]
        for life, part in enumerate(edits.iter_slices(math.ceil(edits.height / lives))):
            before, wiki.is_down = logged(path) or 0, life == 1
            stream.add(as_page_change(part))
            with mortal_watch(arguments, said) as process:
                wait_for(lambda before=before: (logged(path) or 0) > before, process, said)
                if life == 0:
                    wait_for(lambda: status(path).counts.get("read"), process, said)
                time.sleep(0.4 * chance.random())
        with mortal_watch(arguments, said) as process:
            wait_for(is_read, process, said)

    watched = stored(path, level="tip")
    repeated = list(detect(path, level="tip", include_merged=True))
    # Only the watch knows the wiki's addresses.
    without_addresses = re.compile(r'"(diff_)?url": "[^"]*"')
    assert len({without_addresses.sub("", json.dumps(as_json(events))) for events in (watched, repeated)}) == 1
    assert {event.title for event in watched if event.status == "active"} == set(names) - set(names[1::3])
    assert [word for word in ("set aside", "Traceback") if word in said.read_text()] == []
