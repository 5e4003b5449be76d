import json
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from loopback_api import serving
from planted import at, edit, table
from watching import DAY, QUAKE, burst, play, queued

from wikiquake.live import backlog, courier
from wikiquake.live.dispatch import Desk, Dispatcher
from wikiquake.live.health import Problems, read_status
from wikiquake.live.outbox import AlertFilter
from wikiquake.live.store import Store, reading
from wikiquake.outputs.alerts import FileSink, TerminalSink, webhook
from wikiquake.sources.feed import Batch, Deletion


@pytest.fixture
def path(tmp_path):
    return tmp_path / "watch.db"


@pytest.fixture
def clock(monkeypatch):
    """The true time in minutes, and how many the machine's clock is fast."""
    clock = SimpleNamespace(minute=0, fast=0)
    clock.time, clock.monotonic = lambda: at(clock.minute + clock.fast).timestamp(), lambda: clock.minute * 60
    monkeypatch.setattr(backlog, "time", clock)
    monkeypatch.setattr(time, "time", clock.time)
    return clock


def read(rows, until):
    return Batch(edits=table(rows), until=int(at(until).timestamp()))


def live(clock, minutes, rows=()):
    rows = list(rows)
    for clock.minute in minutes:
        due, rows = ([row for row in rows if (row["timestamp"] <= at(clock.minute)) == is_due] for is_due in (1, 0))
        yield read([*due, edit(clock.minute, f"Page {clock.minute}", "Ann")], clock.minute)


def told(path):
    return [(alert["kind"], alert["event"]["title"]) for alert in queued(path)]


def start(path, clock, rows=()):
    play(path, live(clock, [0, 1], rows), backlog=(at(clock.fast - 360), at(clock.fast)), ends=False)


def stop_for_a_week(path, clock):
    start(path, clock)
    clock.minute = 8 * DAY
    for day, (title, editors) in enumerate([("Orla Venn", 12), (QUAKE, 36), ("Tarnhold", 24)], 1):
        rows = burst(title, editors, day * DAY, who=title)
        play(path, [read(rows, day * DAY + 200), Batch(trouble="no network")], ends=False)
    assert queued(path) == []
    play(path, [read([], 8 * DAY)], ends=False)


def test_a_long_stop_gives_one_briefing_through_restarts_and_then_alerts(path, clock):
    stop_for_a_week(path, clock)
    fresh = burst("Port Sable", 28, 8 * DAY + 1, gap=0.5, who="B")
    play(path, live(clock, range(8 * DAY + 5, 8 * DAY + 20, 5), fresh))
    assert told(path) == [("briefing", QUAKE), ("story", "Port Sable")]
    assert len(queued(path)[0]["briefing"]["ids"]) == 3


def test_every_kind_of_destination_gets_the_briefing(path, clock, tmp_path, capsys):
    stop_for_a_week(path, clock)
    with serving(lambda _: {}) as hook, closing(Store(path, write=True)) as store:
        hooks = [webhook(f"{kind}:{hook.url}") for kind in ("slack", "discord", "json")]
        sinks = [TerminalSink(), FileSink(tmp_path / "alerts"), *hooks]
        Dispatcher(store, [Desk(wanted=AlertFilter(), destinations=[sink.id for sink in sinks])]).take_over()
        for sink in sinks:
            next(courier.deliver(store, sink, Problems(pytest.fail), threading.Event()))
    texts = [capsys.readouterr().out, (tmp_path / "alerts").read_text(), *(str(post["body"]) for post in hook.asked)]
    assert [all(title in text for title in (QUAKE, "Orla Venn", "Tarnhold")) for text in texts] == [True] * 5
    assert texts[0].startswith("CATCH-UP 3 earlier stories")
    assert {"format_version", "key", "kind", "thread", "at", "event", "development", "quote"} < set(
        json.loads(texts[1])
    )
    assert queued(path) == []


def test_a_slow_clock_does_not_make_old_news_new(path, clock):
    clock.fast = -180
    rows = burst(QUAKE, 12, -120, gap=1)
    batch = Batch(edits=table(rows), until=int(at(0).timestamp()), now=int(at(0).timestamp()))
    play(path, [batch], backlog=(at(-540), at(-180)), ends=False)
    assert told(path) == [("briefing", QUAKE)]


def test_a_short_stop_alerts_as_usual(path, clock):
    start(path, clock)
    clock.minute = 25
    play(path, [read(burst(QUAKE, 12, 2, gap=1), 25)])
    assert told(path) == [("story", QUAKE)]


@pytest.mark.parametrize(("editors", "expected"), [(12, [("briefing", QUAKE)]), (1, [])])
def test_an_outage_is_like_a_stop(path, clock, editors, expected):
    def batches():
        for clock.minute in range(10, 600, 100):
            yield Batch(trouble="no network")
        yield read(burst(QUAKE, editors), clock.minute)

    start(path, clock)
    play(path, batches())
    assert told(path) == expected


def test_a_source_that_falls_silent_does_not_hold_the_briefing_back(path, clock):
    def batches():
        yield read(burst(QUAKE, 12), 300)
        clock.minute += 2
        yield Batch()

    start(path, clock)
    clock.minute = DAY
    play(path, batches(), ends=False)
    assert told(path) == [("briefing", QUAKE)]


def test_a_briefed_story_is_retracted(path, clock):
    start(path, clock, burst(QUAKE, 12, -100))
    play(path, [Batch(news=[Deletion(after=0, wiki="enwiki", title=QUAKE)])])
    assert told(path) == [("briefing", QUAKE), ("retraction", QUAKE)]


@pytest.mark.parametrize("corrected_at", [2, 6, None])
def test_a_fast_clock_at_the_first_start_silences_nothing(path, clock, corrected_at):
    def batches():
        for batch in live(clock, range(2, 26, 2), burst(QUAKE, 12, 10, gap=1)):
            if clock.minute == corrected_at:
                clock.fast = 0
            yield batch

    clock.fast = 180
    start(path, clock, burst("Orla Venn", 12, -100, who="B"))
    play(path, batches(), ends=False)
    clock.minute = 45
    play(path, [read(burst("Tarnhold", 12, 30, gap=1, who="C"), 45)], ends=False)
    assert told(path) == [("briefing", "Orla Venn"), ("story", QUAKE), ("story", "Tarnhold")]
    with reading(path) as store:
        status = read_status(store)
    assert status.clock == at(45)
    if corrected_at:
        assert (status.state, status.problems) == ("live", [])
    else:
        assert "clock is 3 hours ahead" in status.problems[0]
