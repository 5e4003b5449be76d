"""Alerts that waited, and erasures that failed."""

import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from planted import at, edit, table
from watching import DAY, QUAKE, burst, bytes_on_disk, play, queued, stored

from wikiquake.live import backlog, courier, watcher
from wikiquake.live.health import Problems, read_status
from wikiquake.live.store import Store, reading
from wikiquake.sources.feed import Batch, Deletion, Suppression

LIBEL = "Xylophagous quisling"
ROWS = [*burst(LIBEL, 16, gap=2, first_id=1), *burst(QUAKE, 12, 300, who="Other", first_id=101), edit(400, "Dam", "Bo")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "watch.db"


def suppression(title):
    return Batch(news=[kind(after=0, wiki="enwiki", title=title) for kind in (Deletion, Suppression)])


def delivered(path, monkeypatch, minute):
    monkeypatch.setattr(backlog, "time", SimpleNamespace(time=at(minute).timestamp))
    sent = []
    sink = SimpleNamespace(id="desk", name="desk", send=sent.append)
    with closing(Store(path, write=True)) as store:
        store.set(backlog=[int(at(0).timestamp())] * 2)
        for _ in courier.deliver(store, sink, Problems(pytest.fail), threading.Event()):
            if not courier.undelivered(store, [sink]):
                break
    assert queued(path) == []
    return sent


@pytest.mark.parametrize(("minute", "kinds"), [(410, ["story", "story"]), (8 * DAY, ["briefing"])])
def test_alerts_that_waited_for_days_go_as_one_briefing(path, monkeypatch, minute, kinds):
    play(path, [Batch(edits=table(ROWS))], ends=False)
    sent = delivered(path, monkeypatch, minute)
    assert [alert.kind for alert in sent] == kinds
    events = sent[0].briefing.events if sent[0].briefing else [alert.event for alert in sent]
    assert {event.title for event in events} == {LIBEL, QUAKE}


@pytest.mark.parametrize(("gone", "left"), [([LIBEL], [QUAKE]), ([QUAKE], [LIBEL]), ([LIBEL, QUAKE], [])])
def test_a_briefing_tells_only_of_the_stories_that_still_stand(path, monkeypatch, gone, left):
    play(path, [Batch(edits=table(ROWS)), *map(suppression, gone)], ends=False)
    briefings = [alert for alert in delivered(path, monkeypatch, 8 * DAY) if alert.briefing]
    assert [alert.event.title for alert in briefings] == left
    assert [event.title for alert in briefings for event in alert.briefing.events] == left


def test_a_failed_erasure_stays_in_the_status_until_a_retry_works(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(watcher, "erase", lambda *_: 1 / 0)
        for batches in ([Batch(edits=table(ROWS)), suppression(LIBEL)], []):
            play(path, batches, ends=False)
            with reading(path) as store:
                (problem,) = read_status(store).problems
            assert problem.startswith("erasure: 1 suppression could not be erased")
    play(path, [Batch()], ends=False)
    with reading(path) as store:
        assert read_status(store).problems == []
    assert b"ylophag" not in bytes_on_disk(path)
    assert QUAKE in [event.title for event in stored(path)]


@pytest.mark.parametrize("restart", [False, True])
def test_later_mentions_of_a_suppressed_title_are_masked(path, restart):
    comment = "see [[xylophagous_quisling|this]]" if restart else f"see {LIBEL}"
    first = [Batch(edits=table(ROWS)), suppression(LIBEL)]
    later = [Batch(edits=table([edit(410, "Sand", "Cy", rev_id=900, comment=comment, links=[LIBEL, "Dam"])]))]
    for batches in (first, later) if restart else (first + later,):
        play(path, batches, ends=False)
    with reading(path) as store:
        row = store.sql.execute("SELECT comment, links FROM edits WHERE rev_id = 900").fetchone()
    assert row == ("see [[(suppressed page)|this]]" if restart else "see (suppressed page)", "Dam")
    assert b"ylophag" not in bytes_on_disk(path)
