"""The stream client against a loopback server."""

import json
import threading
import time

import polars as pl
import pytest
from following import T0, edits_at, follow, gaps, has, revisions, saved
from loopback_stream import Faults, as_page_change, as_recentchange, links_change, serve
from polars.testing import assert_frame_equal

from wikiquake.errors import InputError
from wikiquake.sources.feed import Gap
from wikiquake.sources.stream import EventStream, client


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(client, "BATCH_SECONDS", 0.02)
    monkeypatch.setattr(client, "QUIET_SECONDS", 0.2)
    monkeypatch.setattr(client, "_REPEAT_WAIT_SECONDS", 0.2)


@pytest.mark.parametrize("convert", [as_page_change, as_recentchange])
def test_every_edit_survives_every_fault(convert):
    edits = edits_at([number // 3 for number in range(1500)])
    faults = Faults(seed=1, cut=0.01, stall=0.002, refuse=0.2, duplicate=0.02, late=0.02, malformed=0.02, canary=0.02)
    with serve(convert(edits), faults) as server:
        batches = follow(server.url, has(*range(1, 1501)), stall_seconds=0.2)
    got = pl.concat(batch.edits for batch in batches).unique("rev_id").sort("rev_id")
    assert_frame_equal(got, edits)
    assert {request["status"] for request in server.requests} == {200, 429, 503}
    assert sum(batch.malformed for batch in batches) >= server.malformed - 1 > 0
    assert not gaps(batches)


@pytest.mark.parametrize(
    ("ids", "honours"),
    [("wikimedia", ["id"]), ("wikimedia", ["since"]), ("opaque", ["id"]), (None, ["since"]), (None, [])],
)
def test_a_restart_on_a_quiet_stream_loses_nothing_and_is_no_gap(ids, honours):
    with serve(as_page_change(edits_at(range(0, 5000, 100))), ids=ids, honours=honours) as server:
        position = saved(follow(server.url, has(50)))
        server.add(as_page_change(edits_at([90_000, 90_001], first=51)))
        batches = follow(server.url, has(51, 52), position)
    assert not gaps(batches)
    assert len(revisions(batches)) <= (4 if honours else 52)


def test_equal_timestamps_and_a_datacentre_switch_while_away():
    with serve(as_page_change(edits_at([0, 9, 9]))) as server:
        position = saved(follow(server.url, has(3), since=T0))
        server.add(as_page_change(edits_at([7200, 7201], first=5), datacentre="codfw"))
        server.add(as_page_change(edits_at([9], first=4)))
        batches = follow(server.url, has(4, 5, 6), position)
    assert not gaps(batches)
    assert revisions(batches)[-3:] == [4, 5, 6]


def test_links_that_run_ahead_move_neither_the_edits_nor_the_clock():
    ahead = [links_change("A", ["B"], at=T0 + 20_000, rev_id=9)]
    with serve(ahead + as_page_change(edits_at([0, 100])) + ahead) as server:
        batches = follow(server.url, has(2))
        assert batches[-1].until == T0 + 40
        server.add(as_page_change(edits_at([101], first=3)))
        assert 3 in revisions(follow(server.url, has(3), saved(batches)))


def test_until_follows_any_wiki_but_not_the_future_and_catches_up_when_quiet():
    events = edits_at([0, 500]), edits_at([520], 3, "wikidatawiki"), edits_at([10**9], 4)
    with serve(as_page_change(pl.concat(events))) as server:
        batches = follow(server.url, lambda batches: batches[-1].until == T0 + 500)
    assert revisions(batches) == [1, 2, 4]
    assert {batch.until for batch in batches} - {None} == {T0 + 460, T0 + 500}
    assert pl.concat(batch.edits for batch in batches)["timestamp"].max().timestamp() == T0 + 520


def test_chosen_wikis_and_the_request():
    with serve(as_recentchange(pl.concat([edits_at([0]), edits_at([1], 2, "dewiki")]))) as server:
        batches = follow(f"{server.url}/?key=a%2Cb", has(2), wikis=["de"], since=T0, contact="desk@example.org")
    assert revisions(batches) == [2]
    request = server.requests[0]
    assert (
        request["path"]
        == "/v2/stream/mediawiki.page_change.v1,mediawiki.page-links-change,mediawiki.revision-visibility-change"
    )
    assert request["params"] == {"key": "a,b", "since": f"{T0}000"}
    assert request["agent"].endswith("(desk@example.org)")


def test_a_slow_consumer_loses_nothing():
    def slowly(batches):
        time.sleep(0.3 * (len(batches) < 3))
        return 20_000 in batches[-1].edits["rev_id"]

    with serve(as_page_change(edits_at(range(20_000)))) as server:
        batches = follow(server.url, slowly)
    assert revisions(batches) == list(range(1, 20_001))
    assert max(batch.edits.height for batch in batches) < 5500


def test_a_routine_cut_is_no_trouble_and_needs_no_wait():
    def cut_once(batches):
        if batches[-1].edits.height and len(server.requests) == 1:
            server.cut()
            server.add(as_page_change(edits_at([5], first=2)))
        return has(2)(batches)

    with serve(as_page_change(edits_at([0]))) as server:
        batches = follow(server.url, cut_once, backoff=(600, 600))
    assert {batch.trouble for batch in batches} == {None}
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        ([403], "403 Forbidden. Give --contact"),
        ([(429, {"Retry-After": "1"})], "429 Too Many Requests"),
        ([b'event: error\ndata: {"message": "no \\u001b broker for sesame"}\n\n'], "error: no   broker for ..."),
        ([b"<html>"] * 3, "keeps closing"),
        ([(302, {"Location": "/v2/stream"})] * 21, "too many redirects"),
    ],
)
def test_trouble_is_told_without_secrets_until_events_flow(answers, words):
    with serve(as_page_change(edits_at([0]))) as server:
        server.script += answers
        url = server.url.replace("//", "//desk:hunter2@") + "?token=sesame"
        batches = follow(url, has(1), contact="desk@example.org")
    troubles = [batch.trouble for batch in batches]
    first = next(index for index, trouble in enumerate(troubles) if trouble)
    assert all(words in trouble for trouble in troubles[first:-1])
    assert troubles[-1] is None
    assert not any(secret in f"{troubles}{EventStream(url).name}{saved(batches)}" for secret in ("hunter2", "sesame"))
    if "429" in words:
        assert server.requests[1]["time"] - server.requests[0]["time"] >= 1


def test_a_403_ends_only_a_first_start_without_a_contact():
    with serve(as_page_change(edits_at([0]))) as server:
        server.script.append(403)
        with pytest.raises(InputError, match=r"403 Forbidden.*--contact"):
            follow(server.url, has(1))
        position = saved(follow(server.url, has(1)))
        server.script.append(403)
        assert "403" in str([batch.trouble for batch in follow(server.url, has(1), position)])


def test_a_redirect_is_followed_and_a_compressed_stream_is_trouble():
    with serve(as_page_change(edits_at([0]))) as server:
        server.script += [(302, {"Location": "/moved"}), (200, {"Content-Encoding": "gzip"})]
        batches = follow(server.url, has(1))
    assert server.requests[1]["path"] == "/moved"
    assert any("compresses the stream" in (batch.trouble or "") for batch in batches)


def test_a_server_that_is_down_is_trouble_and_stop_ends_the_wait():
    with serve() as server:
        stream, stop = EventStream(server.url, backoff=(600, 600)), threading.Event()
    for batch in stream.batches(None, stop):
        if batch.trouble:
            stop.set()
    assert "cannot be reached" in batch.trouble


def test_a_stall_is_trouble_until_something_new_comes():
    def revive(batches):
        if len(server.requests) >= 3 and len(server.log) == 1:
            server.add(as_page_change(edits_at([5], first=2)))
        return has(2)(batches)

    with serve(as_page_change(edits_at([0]))) as server:
        troubles = [batch.trouble for batch in follow(server.url, revive, stall_seconds=0.2)]
    first = next(index for index, trouble in enumerate(troubles) if trouble)
    assert all("stalled" in trouble for trouble in troubles[first:-1])
    assert troubles[-1] is None


@pytest.fixture
def expired():
    """A server that has lost what followed a position, and that position."""
    with serve(as_page_change(edits_at([0, 10]))) as server:
        batches = follow(server.url, has(2), since=T0 - 10**6)
        assert not gaps(batches)
        server.expire()
        server.add(as_page_change(edits_at([9000], first=5)))
        yield server.url, saved(batches)


def test_a_gap_is_reported(expired):
    [gap] = gaps(follow(expired[0], has(5), expired[1]))
    assert gap == Gap(T0 + 10, T0 + 9000, "the stream's history does not reach back that far")


def test_a_gap_is_filled_first_and_a_restart_goes_on_from_there(expired):
    url, position = expired
    asked = []

    def fill(start, end):
        asked.append((start - T0, end - T0))
        for rev_id, second in ((3, 1000), (4, 2000)):
            time.sleep(0.1)
            yield edits_at([second], rev_id)

    batches = follow(url, has(5), position, fill=fill)
    assert (revisions(batches), gaps(batches)) == ([3, 4, 5], [])
    follow(url, has(5), next(batch.position for batch in batches if batch.edits.height), fill=fill)
    assert asked == [(10, 9000), (1000, 9000)]


def test_what_a_failed_fill_left_is_a_gap(expired):
    def fill(start, end):
        yield edits_at([1000], 3)
        raise OSError("the API is down")

    batches = follow(expired[0], has(5), expired[1], fill=fill)
    [gap] = gaps(batches)
    assert (revisions(batches), gap.start, gap.end) == ([3, 5], T0 + 1000, T0 + 9000)
    assert "the API is down" in gap.cause


def test_bad_addresses_and_positions_are_refused():
    with pytest.raises(InputError, match="not a web address") as refusal:
        EventStream("ftp://desk:hunter2@127.0.0.1/")
    assert "hunter2" not in str(refusal.value)
    with serve() as server:
        for position, words in ((json.dumps({"version": 99}), "newer"), ("17", "not that of an event stream")):
            with pytest.raises(InputError, match=words):
                EventStream(server.url).batches(position, threading.Event())
