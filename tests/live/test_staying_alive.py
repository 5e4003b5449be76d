import shutil
import socket
import sqlite3
import threading
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from types import SimpleNamespace

import polars as pl
import pytest
from planted import at, edit, table
from watching import QUAKE, burst, play, queued, stored

from wikiquake import InputError, WatchSettings, detect, read_edits, watch
from wikiquake.live import courier, running, supervisor, watcher
from wikiquake.live.detectors import Detectors
from wikiquake.live.health import Problems, read_status
from wikiquake.live.lookups import Lookups
from wikiquake.live.store import Store, reading
from wikiquake.live.supervisor import Supervisor
from wikiquake.live.wiring import Wikis
from wikiquake.methods.fused import FusedTracker
from wikiquake.outputs.alerts import DeliveryError, webhook
from wikiquake.outputs.alerts import webhooks as webhook_module
from wikiquake.sources.api.page_facts import PageFacts
from wikiquake.sources.feed import Batch, Move

ROWS = burst(QUAKE, 12, first_id=1)
POISON = edit(141, "Poison", "Ann", rev_id=99)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "watch.db"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(supervisor, "_FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(courier, "_FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(running, "_STORE_RETRY_SECONDS", 0.01)


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def status(path):
    with reading(path) as store:
        return read_status(store)


def batches(*groups):
    return [Batch(edits=table(rows)) for rows in groups]


def fail(monkeypatch, owner, name, when, error=RecursionError):
    real = getattr(owner, name)

    def failing(*arguments):
        if when(*arguments):
            raise error("planted")
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)


def poison(monkeypatch, error=RecursionError):
    fail(monkeypatch, FusedTracker, "observe", lambda _, recent, first, now: "Poison" in recent["title"][first:], error)


def assert_whole(path):
    assert read_edits(path)["rev_id"].to_list() == list(range(1, 13))
    assert stored(path) == list(detect(table(ROWS)))
    assert [alert["kind"] for alert in queued(path)] == ["story"]


@pytest.mark.parametrize("error", [RecursionError, pl.exceptions.PanicException])
@pytest.mark.parametrize("cut", [2, 6], ids=["in the batch", "already committed"])
def test_the_one_edit_at_fault_is_set_aside(path, monkeypatch, cut, error):
    rows = [*ROWS[:5], POISON, *ROWS[5:]]
    poison(monkeypatch, error)
    said = play(path, batches(rows[:cut], rows[cut:]))
    assert_whole(path)
    line = "set aside after a failure: revision 99 of enwiki"
    assert (line in said, status(path).lines()[-1]) == (True, line)


def test_stored_edits_that_fail_at_restore_are_set_aside(path, monkeypatch):
    play(path, batches([*ROWS[:5], POISON, ROWS[5], edit(146, "Poison", "Bo", rev_id=98), ROWS[6]]), ends=False)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM checkpoint")
    poison(monkeypatch)
    play(path, batches(ROWS[7:]))
    assert_whole(path)
    assert status(path).set_aside == ["revision 99 of enwiki", "revision 98 of enwiki"]


def test_a_checkpoint_at_fault_costs_no_edit(path, monkeypatch):
    play(path, batches(ROWS[:6]), ends=False)
    spoilt = "SELECT 1 FROM checkpoint WHERE seq = 6"
    fail(monkeypatch, Detectors, "step", lambda self, *_: self._store.sql.execute(spoilt).fetchone())
    assert any("checkpoint was at fault" in line for line in play(path, batches(ROWS[6:])))
    assert_whole(path)


def test_a_passing_failure_costs_nothing(path, monkeypatch):
    chances = iter([True])
    fail(monkeypatch, Detectors, "step", lambda _, edits, until: edits.height == 7 and next(chances, False))
    assert play(path, batches(ROWS[:5], ROWS[5:]))[-1] == "detection: working again"
    assert_whole(path)


def test_a_checkpoint_that_cannot_be_saved_is_said(path, monkeypatch):
    fail(monkeypatch, Detectors, "save", lambda _: True)
    assert play(path, batches(ROWS[:6]), ends=False)[-1].startswith("checkpoint: RecursionError")
    play(path, batches(ROWS[6:]))
    assert_whole(path)


def test_a_story_or_news_at_fault_holds_up_no_other(path, monkeypatch):
    fail(monkeypatch, watcher, "save_event", lambda _, event: event.title == "Orla Venn")
    fail(monkeypatch, watcher, "events_with_page", lambda *_: True)
    move = Move(after=0, wiki="enwiki", title="Gravel", new_title="Grit")
    play(path, [Batch(edits=table([*burst("Orla Venn", 12, 0, who="B"), *ROWS]), news=[move])])
    assert ([event.title for event in stored(path)], read_edits(path).height) == ([QUAKE], 24)
    assert len(status(path).set_aside) == 2


def follow(path, monkeypatch, midway):
    """A whole watch of ROWS, with something happening after half of them. Returns what it said."""
    said, chances = [], [midway]

    def feed(position, stop):
        for done in range(int(position or 0), 12, 6):
            yield Batch(edits=table(ROWS[done : done + 6]), position=str(done + 6))
            if chances:
                chances.pop()()

    monkeypatch.setattr(Wikis, "feed", lambda *_: SimpleNamespace(name="a script", batches=feed))
    monkeypatch.setattr(time, "time", at(180).timestamp)
    watch(WatchSettings(store=path, stream_url="http://127.0.0.1:1/", format="none"), say=said.append)
    return said


@pytest.mark.parametrize("pattern", ["watch.db", "watch.db-wal", "watch.db*", "the folder"])
def test_a_deleted_store_is_written_back(tmp_path, monkeypatch, pattern):
    path = tmp_path / "folder" / "watch.db"
    path.parent.mkdir()

    def delete():
        for file in path.parent.glob(pattern):
            file.unlink()
        if pattern == "the folder":
            shutil.rmtree(path.parent)

    assert any("written back" in line for line in follow(path, monkeypatch, delete))
    assert (read_edits(path).height, stored(path)) == (12, list(detect(table(ROWS))))


def test_a_replaced_store_is_rescued_and_the_other_left_alone(path, tmp_path, monkeypatch):
    play(tmp_path / "other.db", batches(ROWS[:2]))
    with pytest.raises(InputError, match="took this store's place") as caught:
        follow(path, monkeypatch, partial((tmp_path / "other.db").replace, path))
    (rescued,) = tmp_path.glob("*rescued*.db")
    assert (str(rescued) in str(caught.value), read_edits(rescued).height, read_edits(path).height) == (True, 12, 2)


@pytest.mark.parametrize("kept", [0, 4096])
def test_a_damaged_store_gets_a_remedy_that_works(path, monkeypatch, kept):
    play(path, batches(ROWS))
    content = path.read_bytes()
    path.write_bytes(content[:kept] + b"\xff" * (len(content) - kept))
    with pytest.raises(InputError, match=r"damaged.*Move it away"):
        follow(path, monkeypatch, lambda: None)
    path.rename(path.with_name("damaged"))
    follow(path, monkeypatch, lambda: None)
    assert read_edits(path).height == 12


def test_a_failing_feed_is_said_and_resumed(path, monkeypatch):
    said = follow(path, monkeypatch, lambda: 1 / 0)
    assert any(line.startswith("watch: ZeroDivisionError") for line in said)
    assert (said[-1], read_edits(path).height) == ("watch: working again", 12)


def test_one_wikis_lookups_fail_or_hang_alone_and_stay_shown_until_they_work(path):
    problems, repaired = Problems(lambda _: None), threading.Event()

    def look_up(wiki, titles, _):
        if wiki == "slowwiki":
            repaired.wait()
        if wiki == "abstractwiki" and not repaired.is_set():
            raise InputError("no such host")
        return [PageFacts(title, item="Q1") for title in titles]

    def knows(wiki):
        lookups.collect()
        return lookups.facts_about([(wiki, "Dam")])["item"].to_list() == ["Q1"]

    with closing(Store(path, write=True)) as store:
        lookups, threads = Lookups(store), Supervisor(problems)
        lookups.ask((wiki, "Dam") for wiki in ("abstractwiki", "slowwiki", "enwiki"))
        threads.start("lookups", partial(lookups.serve, look_up, 0.01, threads))
        try:
            wait_for(lambda: knows("enwiki") and problems.current())
            assert problems.current() == ["lookups on abstractwiki: no such host. Retrying; the rest goes on."]
            repaired.set()
            wait_for(lambda: knows("abstractwiki") and knows("slowwiki") and not problems.current())
        finally:
            repaired.set()
            threads.close(0)


def test_an_alert_that_cannot_be_sent_holds_up_no_other(path):
    play(path, batches([*burst("Orla Venn", 12, 0, who="B"), *ROWS]))
    sent, said = [], []
    sink = SimpleNamespace(id="desk", name="desk", send=lambda alert: sent.append(alert.event.title))
    with closing(Store(path, write=True)) as store:
        store.sql.execute("UPDATE alerts SET body = '{' WHERE seq = 1")
        rounds = courier.deliver(store, sink, Problems(said.append), threading.Event())
        next(rounds), next(rounds)
    assert (len(sent), status(path).refused_alerts, "given up" in said[1]) == (1, 1, True)


@contextmanager
def dripping(start):
    """A server that sends `start`, then a byte at a time for ever. With no `start`, it only reads, slowly."""
    done = threading.Event()

    def serve():
        with server.accept()[0] as connection, suppress(OSError):
            connection.sendall(start)
            while not done.wait(0.01):
                connection.sendall(b"a") if start else connection.recv(1024)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"json:http://127.0.0.1:{server.getsockname()[1]}/"
        finally:
            done.set()


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"HTTP/1.1 200 OK\r\nX: ", "Timeout"),
        (b"HTTP/1.1 503 No\r\nContent-Length: 999999\r\n\r\n", "answered 503"),
        (b"", "Timeout"),
    ],
)
def test_a_dripping_webhook_is_cut_off(monkeypatch, start, message):
    monkeypatch.setitem(webhook_module._BODIES, "json", lambda _: b"x" * (1 if start else 16 << 20))
    with dripping(start) as address, pytest.raises(DeliveryError, match=message):
        webhook(address, timeout=0.4).send(SimpleNamespace(key="k"))
