"""Site, read_period and Poller on a real MediaWiki, with faults put in on the way."""

import threading
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from unittest.mock import ANY

import httpx
import polars as pl
import pytest
from loopback_api import serving
from mediawiki import running
from polars.testing import assert_frame_equal

from wikiquake import InputError
from wikiquake.sources.api import Poller, Site, listing, read_period
from wikiquake.sources.feed import Deletion, Move, Suppression
from wikiquake.sources.load import load_edits

START = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=30)
HOUR = timedelta(hours=1)
IN_DUMPS = ["timestamp", "wiki", "namespace", "title", "user", "minor", "new", "delta", "size", "comment"]
IN_DUMPS += ["page_id", "rev_id", "parent_id", "sha1"]


@pytest.fixture(scope="module")
def aged(tmp_path_factory):
    """Two edits an hour, of which recent changes have forgotten the first three hours."""
    with running(tmp_path_factory.mktemp("wiki")) as wiki:
        for hour in range(7):
            for title in ("Storm", "Talk:Storm"):
                wiki.edit(title, "wind " * hour + f"[[Day {hour}]]", summary="more", at=START + hour * HOUR)
        wiki.edit("Draft", "text", at=START - HOUR)
        wiki.move("Draft", "Final", redirect=False, at=START + HOUR / 2)
        wiki.expire_recent_changes(START + 3 * HOUR)
        yield wiki


@contextmanager
def relayed(wiki, fault=lambda params: None):
    """The wiki behind a server that gives the `fault` instead, where there is one."""
    with (
        httpx.Client() as client,
        serving(lambda params: fault(params) or client.get(wiki.api_url, params=params).json()) as server,
        Site.open(api_url=server.url) as site,
    ):
        yield site, server.asked


def following(site, since, position=None):
    return closing(Poller(site, since=since, interval=0.05).batches(position, threading.Event()))


def gather(batches, is_last):
    found, deadline = [], time.monotonic() + 30
    while not (found and is_last(found[-1])):
        assert time.monotonic() < deadline, found[-1]
        found.append(next(batches))
    return found


def through(rev_id):
    return lambda batch: rev_id in batch.edits["rev_id"]


def edits_of(batches):
    return pl.concat(batch.edits for batch in batches)


def test_a_wikimedia_wiki_is_known_by_its_name(monkeypatch):
    monkeypatch.setattr(httpx.Client, "send", lambda *_, **__: pytest.fail("a request was made"))
    with Site.open("de", None, None) as site:
        assert (site.wiki, site.api.url) == ("dewiki", "https://de.wikipedia.org/w/api.php")
        assert site.page_url("A b?") == "https://de.wikipedia.org/wiki/A_b%3F"
        assert site.rules.article("Kategorie:X") is None
    with pytest.raises(InputError, match="--api-url"):
        Site.open("our intranet", None, None)


def test_any_other_wiki_is_asked_once_and_its_addresses_work(mediawiki):
    rev_id = mediawiki.edit("Who? Ä & b", "unmistakable")
    with relayed(mediawiki) as (site, asked):
        assert asked == []
        assert site.wiki == mediawiki.wiki
        assert (site.rules.article("loopback:About"), site.rules.article("dam")) == (None, "Dam")
        for url in (site.page_url("Who? Ä & b"), site.diff_url(rev_id)):
            assert "unmistakable" in httpx.get(url).text
        assert len(asked) == 1
    with Site.open("ours", mediawiki.api_url, None) as site:
        assert site.wiki == "ours"


@pytest.mark.parametrize(("first", "last"), [(0, 7), (1, 3), (3, 4), (4, 6), (-1, 5)])
def test_a_period_equals_the_dump_despite_busy_replies(aged, monkeypatch, first, last):
    monkeypatch.setitem(listing._ALL_REVISIONS, "arvlimit", 3)
    monkeypatch.setitem(listing._RECENT_CHANGES, "rclimit", 3)
    now = {"Retry-After": "0"}
    faults = iter([(429, now, b"slow down"), None, (200, now, {"error": {"code": "maxlag"}}), None] * 20)
    start, end = START + first * HOUR, START + last * HOUR
    with relayed(aged, lambda _: next(faults)) as (site, _):
        edits = pl.concat(read_period(site, start, end))
    dumped = load_edits(aged.dump()).edits.filter(pl.col("timestamp").is_between(start, end, "left"))
    assert_frame_equal(edits.select(IN_DUMPS), dumped.select(IN_DUMPS))
    assert edits["bot"].is_not_null().to_list() == (edits["timestamp"] > START + 3 * HOUR).to_list()


def test_polls_give_each_change_once_with_links_and_resume(mediawiki):
    wiki = mediawiki
    with Site.open(api_url=wiki.api_url) as site:
        with following(site, int(time.time())) as batches:
            gather(batches, lambda batch: batch.until)
            first = wiki.edit("Polled", "[[a]]")
            hidden = wiki.edit("Polled", "[[a]] [[b]]", None)
            seen = gather(batches, through(hidden))
        last = wiki.undo("Polled", hidden)
        wiki.hide(hidden)
        wiki.move("Polled", "Polled again")
        # Another page, because MediaWiki drops the recent changes of a title that it deletes.
        wiki.edit("Deleted while polled", "[[d]]")
        wiki.delete("Deleted while polled")
        wiki.restore("Deleted while polled")
        end = wiki.edit("Polled last", "[[c]]")
        with following(site, 0, seen[-1].position) as batches:
            later = gather(batches, through(end))
            edited_at = listing.last_second(later[-1].edits)
            later += gather(batches, lambda batch: (batch.until or 0) >= edited_at)
    edits = edits_of(seen + later).filter(pl.col("title").str.starts_with("Polled"))
    assert edits.select("rev_id", "links").rows() == [(first, ["A"]), (hidden, ["B"]), (last, None), (end, ["C"])]
    page = {"after": 1, "wiki": wiki.wiki, "title": "Polled"}
    deleted = {"after": ANY, "wiki": wiki.wiki, "title": "Deleted while polled"}
    assert [news for batch in later for news in batch.news] == [
        Suppression(**page, rev_id=hidden),
        Move(**page, new_title="Polled again"),
        Deletion(**deleted),
        Deletion(**deleted, restored=True),
    ]


def test_a_late_row_is_delivered(mediawiki):
    mediawiki.edit("Late row", "so that recent changes reach back far enough", at=datetime.now(UTC) - HOUR)
    with Site.open(api_url=mediawiki.api_url) as site, following(site, int(time.time()) - 40) as batches:
        gather(batches, lambda batch: (batch.until or 0) > time.time() - 10)
        late = mediawiki.edit("Late row", "text", at=datetime.now(UTC) - timedelta(seconds=20))
        batch = gather(batches, through(late))[-1]
    assert listing.last_second(batch.edits) < batch.until


def test_a_long_pause_is_filled_from_the_histories_through_failures(aged, monkeypatch):
    monkeypatch.setitem(listing._ALL_REVISIONS, "arvlimit", 3)
    monkeypatch.setitem(listing.WITH_LOG, "rclimit", 3)
    faults = {2: (500, {}, b""), 6: (200, {}, b"<html>"), 11: {"query": 3}}
    with (
        relayed(aged, lambda _: faults.get(len(asked))) as (site, asked),
        following(site, int(START.timestamp())) as batches,
    ):
        found = gather(batches, through(1))
    dumped = load_edits(aged.dump()).edits.filter(pl.col("timestamp") >= START)
    edits = edits_of(found).unique("rev_id", maintain_order=True)
    assert_frame_equal(edits.select(IN_DUMPS), dumped.select(IN_DUMPS))
    assert [(news.title, news.new_title) for batch in found for news in batch.news] == [("Draft", "Final")]
    assert len({batch.trouble for batch in found} - {None}) == 3
    assert found[-1].trouble is None
    promised = 0
    for batch in found:
        assert all(time.timestamp() > promised for time in batch.edits.filter(pl.col("bot").is_not_null())["timestamp"])
        promised = max(promised, batch.until or 0)


def test_batches_go_on_and_say_why_while_the_wiki_asks_for_a_wait():
    with serving(lambda _: (429, {"Retry-After": "300"}, b"")) as server, Site.open(api_url=server.url) as site:
        stop = threading.Event()
        batches = Poller(site, since=1).batches("another feed's position", stop)
        assert "429" in gather(batches, lambda batch: batch.trouble)[-1].trouble
        stop.set()
        assert list(batches) == []
        assert len(server.asked) == 1


def test_polls_go_by_the_wikis_clock():
    now, machine = int(time.time()) - 3 * 3600, int(time.time())
    dates = {1: now - 9000, 2: now - 300, 3: now + 23 * 3600}

    def wiki(params):
        change = {"type": "edit", "ns": 1, "title": "Talk:Dam", "user": "Ann"}
        changes = [change | {"revid": rev_id, "timestamp": listing.spelled(at)} for rev_id, at in dates.items()]
        listed = [change for change in changes if change["timestamp"] >= params.get("rcstart", "")]
        return {"curtimestamp": listing.spelled(now), "query": {"recentchanges": listed}}

    with (
        serving(wiki) as server,
        Site.open("enwiki", server.url) as site,
        following(site, machine - 600) as batches,
    ):
        batch = gather(batches, lambda batch: batch.until)[-1]
    assert batch.edits.select("rev_id", pl.col("timestamp").dt.epoch("s")).rows() == [(2, now - 300), (3, now)]
    assert (batch.until, batch.now) == (now - 1, now)
