"""Whatever events are dated, and whatever this machine's clock says, the stream's time stays true."""

import json
import random
import time

import polars as pl
import pytest
from following import T0, edits_at, follow, has, saved
from loopback_stream import Faults, as_page_change, as_recentchange, serve

from wikiquake.sources.stream import client
from wikiquake.sources.stream.collector import Collector
from wikiquake.sources.stream.position import Position
from wikiquake.sources.stream.sse import Frame

HOUR = 3600


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(client, "BATCH_SECONDS", 0.02)
    monkeypatch.setattr(client, "QUIET_SECONDS", 0.2)
    monkeypatch.setattr(client, "_REPEAT_WAIT_SECONDS", 0.2)


def seconds(batches):
    edits = pl.concat(batch.edits for batch in batches).unique("rev_id", keep="first", maintain_order=True)
    return dict(zip(edits["rev_id"], edits["timestamp"].dt.epoch("s") - T0, strict=True))


@pytest.mark.parametrize("convert", [as_page_change, as_recentchange])
@pytest.mark.parametrize(
    ("lead", "count", "wiki", "after"),
    [(HOUR, 1, "enwiki", 10), (23 * HOUR, 20, "dewiki", 10), (HOUR, 20, "enwiki", 0), (10**9, 1, "enwiki", 0)],
)
def test_misdated_events_in_a_backlog_move_nothing(convert, lead, count, wiki, after):
    sound, wrong = convert(edits_at(range(24))), convert(edits_at([lead] * count, 100, wiki))
    with serve(sound[:after] + wrong + sound[after:]) as server:
        batches = follow(server.url, has(24), wikis=["en"])
    dated = {100 + n: max(after - 1, 0) for n in range(count * (wiki == "enwiki"))}
    assert seconds(batches) == {n + 1: n for n in range(24)} | dated
    position = json.loads(saved(batches))
    assert max(batch.until or 0 for batch in batches) <= position["since"] == position["latest"] == T0 + 23
    assert max(place["timestamp"] for place in position["places"]) <= 1000 * (T0 + 24)


@pytest.mark.parametrize("machine_lead", [0, 3 * HOUR, -3 * HOUR])
def test_the_servers_clock_sets_the_start_and_bounds_a_live_stream(machine_lead):
    now = int(time.time()) - machine_lead - T0
    with serve(as_page_change(edits_at([now - 600, now - 5]))) as server:
        server.skew = -machine_lead
        position = saved(follow(server.url, has(1, 2), since=int(time.time()) - 4 * HOUR * (machine_lead < 0) - 900))
        server.add(as_page_change(edits_at([now + HOUR] * 20, first=3)))
        batches = follow(server.url, has(22), position)
    assert set(seconds(batches).values()) - {now - 600} == {now - 5}
    assert json.loads(saved(batches))["latest"] == T0 + now - 5
    assert batches[-1].now - T0 >= now - 1


def test_a_misdated_event_is_found_out_on_a_stream_so_sparse_that_it_soon_passes_it():
    sound = as_page_change(edits_at(range(0, 10 * HOUR, 300)))
    with serve(sound[:9] + as_page_change(edits_at([2 * HOUR], 500)) + sound[9:]) as server:
        assert seconds(follow(server.url, has(120))) == {n + 1: 300 * n for n in range(120)} | {500: 2400}


def test_the_brokers_time_bounds_an_edit_that_nothing_follows():
    events = as_page_change(edits_at([0, HOUR]))
    events[1]["meta"] = events[0]["meta"]
    with serve(events) as server:
        assert seconds(follow(server.url, has(2))) == {1: 0, 2: 0}


def test_a_stream_that_is_all_in_the_future_is_trouble():
    with serve(as_page_change(edits_at([10**9] * 60))) as server:
        assert "dated in the future" in follow(server.url, has(60))[-1].trouble


@pytest.mark.parametrize(("most_held", "cut"), [(15_000, 0), (2500, 0), (15_000, 0.0005)])
def test_a_rewind_across_a_datacentre_switch_comes_in_order(most_held, cut, monkeypatch):
    monkeypatch.setattr(client, "MOST_HELD", most_held)
    monkeypatch.setattr(client, "QUIET_SECONDS", 0.5)
    old = as_page_change(edits_at(range(0, 12_000, 3)))
    new = as_page_change(edits_at(range(12_000, 24_000, 3), first=4001), datacentre="codfw")
    with serve(old + new, Faults(seed=2, cut=cut)) as server:
        server.run = 400
        batches = follow(server.url, has(4000, 8000), since=T0)
    assert list(seconds(batches).items()) == [(n + 1, 3 * n) for n in range(8000)]
    assert (len(server.requests) > 1) == (cut > 0 or most_held < 4000)


def frames_of(events):
    return [Frame(data=json.dumps(event).encode()) for event in events]


@pytest.mark.parametrize(
    ("repeated", "misdated", "lead"), [(2500, 0, 0), (50, 20, 23 * HOUR), (2500, 1, 23 * HOUR), (2500, 1, 10**9)]
)
def test_a_new_datacentre_waits_while_the_old_one_repeats_itself_or_is_misdated(repeated, misdated, lead):
    old = as_page_change(edits_at(range(0, 9000, 3)))
    new = as_page_change(edits_at(range(9000, 9600, 3), first=3001), datacentre="codfw")
    wrong = as_page_change(edits_at([lead], 9001, "dewiki")) * misdated
    reached = T0 + 3 * 2700
    collector = Collector(Position(source=0, since=reached, latest=reached), ["en"])
    for frame in frames_of(new + old[2700 - repeated : 2700] + wrong + old[2700:]):
        collector.add(frame)
        collector.take()
    assert list(seconds([collector.flush(is_quiet=True, trouble=None)])) == list(range(2701 - repeated, 3201))


def test_cuts_while_the_old_datacentre_repeats_itself_do_not_let_the_new_one_ahead():
    old = as_page_change(edits_at(range(0, 3000, 10)))
    new = as_page_change(edits_at(range(3000, 4500, 10), first=301), datacentre="codfw")
    late_cut, early_cut = (
        b"".join(b"id: 0\ndata: %s\n\n" % frame.data for frame in frames_of(events)) + b"data: {"
        for events in (new + old[:50], new)
    )
    with serve(old[:200]) as server:
        position = saved(follow(server.url, has(200)))
        server.add(old[200:] + new)
        server.script += [503, 503, early_cut, *[late_cut] * 4, early_cut]
        batches = follow(server.url, has(300, 450), position)
    assert list(seconds(batches)) == sorted(seconds(batches))


def trouble_after(times):
    """Of `kwwiki`, edited at these seconds, on a stream that runs for as long as the last says. With restarts."""
    *edited, end = times
    edits = pl.concat([edits_at(range(0, end, 300), wiki="dewiki"), *(edits_at([at], wiki="kwwiki") for at in edited)])
    position, told = Position(source=0), []
    for part in edits.sort("timestamp").iter_slices(40):
        collector = Collector(position, ["kw"])
        for event in as_page_change(part):
            collector.add(Frame(data=json.dumps(event).encode()))
        batch = collector.flush(is_quiet=False, trouble=None)
        position = Position.load(batch.position, 0)
        told.append(batch.trouble)
    return told


def test_a_wikis_silence_is_judged_by_its_habits():
    assert not any(trouble_after([11 * HOUR]))
    assert "no edit of kwwiki for over 12 hours" in trouble_after([13 * HOUR])[-1]
    busy = range(0, 6 * HOUR, 600)
    assert "for over 60 minutes" in trouble_after([*busy, 8 * HOUR])[-1]
    assert trouble_after([*busy, 8 * HOUR, 8 * HOUR + 1])[-1] is None
    chance = random.Random(1)
    small = [4 * HOUR * n + chance.randrange(3 * HOUR) for n in range(18)]
    assert not any(trouble_after([*small, 78 * HOUR]))
