"""Claims in a watch: what is asked for and when, how it is logged, and how it is erased."""

import threading
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from loopback_api import Clock, serving
from loopback_stream import as_page_change, as_recentchange, links_change, serve
from loopback_wiki import Wiki, biography
from planted import START, edit, table
from watching import Script, as_json, bytes_on_disk, play, queued, stored

from wikiquake import WatchSettings, detect, read_edits, watch
from wikiquake.live import texts as live_texts
from wikiquake.live.dispatch import Desk, Dispatcher
from wikiquake.live.health import Problems, read_status
from wikiquake.live.outbox import AlertFilter
from wikiquake.live.store import Store, reading
from wikiquake.live.text_queue import TextQueue
from wikiquake.live.watcher import Plan, Watcher
from wikiquake.methods.fused import Fused
from wikiquake.sources.api import Site
from wikiquake.sources.api.texts import ClaimFetcher, Unread
from wikiquake.sources.api.triage import Priority, priorities
from wikiquake.sources.feed import Batch, LinksAdded, Suppression

NAME, WORD = "Orla Venn", "xylophagously"
TEXTS = {1: biography(NAME), 2: biography(NAME, START.date(), WORD)}
NOTICE = edit(1, NAME, "Reporter", rev_id=2, parent_id=1, delta=30, size=300)
SETS_DATE = "/* wbsetclaim-create:2||1 */ [[Property:P570]]: "
PADDING = "".join(f"Line {number} of a long page.\n" for number in range(3000))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "watch.db"


@contextmanager
def asking(wiki, clock=time.monotonic):
    with serving(wiki) as server, Site.open("enwiki", server.url) as site:
        site.api = site.api.impatient()
        yield TextQueue(lambda _: site, clock), site


def follow(path, wiki, steps, clock=time.monotonic):
    """Each step is a batch, or None for one request for text."""
    with asking(wiki, clock) as (queue, _), closing(Store(path, write=True)) as store:

        def batches():
            for step in steps:
                if step is None:
                    queue.ask()
                else:
                    yield step

        plan = Plan(methods=[Fused()], keep_seconds=86400, asks=False, with_addresses=lambda e: e, texts=queue)
        said = []
        watcher = Watcher(
            store,
            plan,
            Dispatcher(store, [Desk(wanted=AlertFilter(level="tip"), destinations=["desk"])]),
            Problems(said.append),
        )
        watcher.run(Script(batches(), ends=False), threading.Event(), lambda _: None)
    return said


def at(minute, *rows, news=()):
    """A quiet source's batch: its own clock runs on, and its `until` does not."""
    now = int((START + timedelta(minutes=minute)).timestamp())
    return Batch(edits=table(rows), until=now, now=now, news=news) if rows else Batch(now=now, news=news)


def events(path):
    return stored(path, level="tip")


def unread(rev_id, size=1000, age=0):
    return Unread("enwiki", NAME, rev_id, rev_id - 1, START - timedelta(seconds=age), size)


def answers(queue):
    return {edit.rev_id: said for edit, said in (queue.answers.get() for _ in range(queue.answers.qsize()))}


def test_triage_ranks_by_what_is_known_for_nothing():
    cases = [
        (Priority.NEVER, edit(0, "Bot's", "Tool", bot=True, delta=500)),
        (Priority.NEVER, edit(0, "Talk:Gravel", "A", namespace=1, delta=500)),
        (Priority.NEVER, edit(0, "Q7", "A", wiki="wikidatawiki", comment=SETS_DATE, delta=400)),
        (Priority.SPARE, edit(0, "Typo", "A", delta=1)),
        (Priority.ORDINARY, edit(0, "Quiet notice", "A", delta=14)),
        (Priority.LIKELY, edit(0, "Fresh", "A", new=True, delta=900)),
        (Priority.LIKELY, edit(0, "Shared", "A", delta=14)),
        (Priority.ORDINARY, edit(0, "Shared", "B", delta=-3)),
        (Priority.URGENT, edit(0, "Told", "A", delta=2, comment="died today")),
        (Priority.URGENT, edit(0, "Followed", "A", delta=-200)),
        (Priority.URGENT, edit(0, "Dated", "A", delta=0, item="Q7")),
    ]
    edits = table([row | {"rev_id": number + 1} for number, (_, row) in enumerate(cases)]).sort("rev_id")
    assert priorities(edits, [("enwiki", "Followed")]).to_list() == [priority for priority, _ in cases]


def test_texts_come_in_batches_and_none_twice():
    wiki = Wiki(dict.fromkeys(range(1, 120), TEXTS[1]) | {120: TEXTS[2]}, {120: 119})
    del wiki.texts[60]
    with asking(wiki) as (_, site):
        wanted = [*map(unread, range(2, 120)), unread(120)._replace(parent_id=None)]
        said = {edit.rev_id: said for edit, said in ClaimFetcher(site).read(wanted)}
    assert (sorted(wiki.fetched), wiki.refused, wiki.most_requests_a_minute) == (list(range(1, 121)), 0, 4)
    assert [id_ for id_ in said if said[id_] is None] == [60, 61]
    assert [(id_, claim.kind) for id_ in said if said[id_] for claim in said[id_].claims] == [(120, "death")]


def test_a_long_page_is_fetched_only_if_its_changed_lines_may_claim():
    wiki = Wiki({1: TEXTS[1] + PADDING, 2: TEXTS[2] + PADDING, 3: PADDING, 4: PADDING + "A comma, here.\n"})
    with asking(wiki) as (queue, _):
        queue.present = START.timestamp()
        for rev_id in (2, 4):
            queue.put(unread(rev_id, len(PADDING)), Priority.ORDINARY)
        for _ in range(3):
            queue.ask()
    assert (wiki.compared, wiki.fetched) == ([2, 4], [1, 2])
    assert {id_: [claim.kind for claim in said.claims] for id_, said in answers(queue).items()} == {2: ["death"], 4: []}


def test_fresh_edits_go_before_a_backlog_and_what_waits_is_said():
    clock = Clock()
    with asking(Wiki(dict.fromkeys(range(1, 9), "")), clock) as (queue, _):
        queue.present = START.timestamp()
        queue.put(unread(2, age=4000), Priority.URGENT)
        queue.put(unread(4), Priority.SPARE)
        queue.ask()
        clock.sleep(200)
        assert list(answers(queue)) == [4]
        assert "the text of 1 edit is overdue" in queue.delay()


def test_text_counts_from_its_arrival_in_a_quiet_source_and_the_log_repeats_it(path):
    follow(path, Wiki(TEXTS), [at(1, NOTICE), None, at(1.1), at(1.2)])
    (tip,) = events(path)
    assert (tip.level, tip.kind, tip.tipped_at) == ("tip", "death", START + timedelta(minutes=1.1))
    assert as_json([tip]) == as_json(detect(path, level="tip"))

    play(path.with_name("replay.db"), [Batch(edits=read_edits(path))])
    assert read_edits(path.with_name("replay.db"))["claims"].equals(read_edits(path)["claims"])


def test_a_restart_reads_what_was_waiting(path):
    follow(path, Wiki(TEXTS), [at(1, NOTICE)])
    assert events(path) == []
    follow(path, Wiki(TEXTS), [at(5), None, at(5.1), at(5.2)])
    assert [event.kind for event in events(path)] == ["death"]


def test_while_the_api_is_down_a_fresh_source_stands_in(path, monkeypatch):
    monkeypatch.setattr(live_texts, "LINK_PATIENCE_SECONDS", -1)
    wiki = Wiki(TEXTS)
    wiki.is_down, fresh = True, f"https://news.example/{START:%Y/%m/%d}/story"
    page = {"after": 1, "wiki": "enwiki", "title": NAME, "rev_id": 2, "at": int(START.timestamp()) + 61}
    news = LinksAdded(**page, links=(), sources=("https://news.example/2011/03/04/old", fresh))
    said = follow(path, wiki, [at(1, NOTICE, news=[news]), None, at(1.1), at(1.2)])
    assert "claims come only from summaries" in said[0]
    assert [(claim["basis"], claim["sources"]) for claim in read_edits(path)["claims"][0]] == [("source", [fresh])]


@pytest.mark.parametrize("rev_id", [2, None])
@pytest.mark.parametrize("is_late", [False, True])
def test_hidden_text_is_nowhere_on_disk(path, rev_id, is_late):
    """Revision 4 puts back the sentence that revision 3 took away."""
    wiki = Wiki(TEXTS | {3: TEXTS[1], 4: TEXTS[2]})
    later = [edit(n, NAME, f"Editor{n}", rev_id=n + 1, parent_id=n, delta=30, size=300) for n in (2, 3)]
    if is_late:
        later = []
    else:
        follow(path, wiki, [at(3, NOTICE, *later), None, at(3.1), at(3.2)])
        assert WORD in events(path)[0].headline
        assert WORD in str(queued(path))
    hiding = at(4, news=[Suppression(after=0, wiki="enwiki", title=NAME, rev_id=rev_id)])
    said = follow(path, wiki, [at(3.5, NOTICE), hiding, None, at(4.1), at(4.2), at(5, edit(5, "Gravel", "A"))])
    assert said == []
    assert WORD.encode() not in bytes_on_disk(path)
    follow(path, wiki, [at(6, edit(6, NAME, "Passer", rev_id=9, parent_id=8))])
    assert WORD not in str([events(path), queued(path), list(detect(path, level="tip"))])


def test_a_claim_that_names_a_suppressed_page_is_erased(path):
    wiki = Wiki({1: TEXTS[1], 2: biography(NAME, START.date(), "in [[Zymurgy House]]")})
    follow(path, wiki, [at(1, NOTICE), None, at(1.1), at(1.2)])
    assert "Zymurgy" in events(path)[0].headline
    follow(path, wiki, [at(2, news=[Suppression(after=0, wiki="enwiki", title="Zymurgy House")])])
    assert b"Zymurgy" not in bytes_on_disk(path)
    follow(path, wiki, [at(6, edit(6, NAME, "Passer"))])
    assert b"Zymurgy" not in bytes_on_disk(path)


@contextmanager
def watching(**settings):
    stop = threading.Event()
    thread = threading.Thread(target=watch, args=[WatchSettings(format="none", **settings)], kwargs={"stop": stop})
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def wait_for(path, condition):
    deadline = time.monotonic() + 40
    while True:
        if path.exists() and path.with_name(f"{path.name}-wal").exists():
            try:
                with reading(path) as store:
                    if found := condition(read_status(store)):
                        return found
            except (OSError, ValueError):  # It is still being made.
                pass
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("as_events", "method"), [(as_page_change, "fused"), (as_recentchange, "fused"), (as_page_change, "spike")]
)
def test_wikidatas_dates_of_death_are_logged_for_fused(path, as_events, method, monkeypatch):
    monkeypatch.setattr(live_texts, "LINK_PATIENCE_SECONDS", 0)
    now = datetime.now(UTC).replace(microsecond=0) - timedelta(seconds=20)
    told, source = f"{SETS_DATE}{now.day} {now:%B %Y}", f"https://news.example/{now:%Y/%m/%d}/story"
    rows = [
        edit(0, "Q7", "Clerk", wiki="wikidatawiki", comment=f"{told}, ask @Someone", timestamp=now),
        edit(0, "Q8", "Clerk", wiki="wikidatawiki", comment=told.replace("P570", "P569"), timestamp=now),
        edit(0, NAME, "Reporter", timestamp=now + timedelta(seconds=1)),
    ]
    cites = links_change(NAME, [], at=now, rev_id=3) | {"added_links": [{"link": source, "external": True}]}
    with (
        serve([*as_events(table(rows)), cites]) as stream,
        watching(store=path, stream_url=stream.url, method=[method]),
    ):
        wait_for(
            path,
            lambda status: status.counts.get("edits") and (method == "spike" or read_edits(path)["claims"].count()),
        )
    logged = read_edits(path).filter(pl.col("wiki") != "enwiki")["title", "item", "comment"].rows()
    assert logged == [("Q7", "Q7", f"{told}, ask …")] * (method == "fused")


def test_a_death_on_a_real_mediawiki_is_a_tip_and_then_breaks(mediawiki, path, tmp_path):
    name, alerts, now = "Ferrand Quill", tmp_path / "alerts.jsonl", datetime.now(UTC)
    old = mediawiki.edit(name, biography(name) + PADDING, "Founder", at=now - timedelta(days=40))
    text = biography(name, now.date()) + PADDING

    def story(_):
        return next((event for event in events(path) if event.title == name), None)

    with watching(store=path, api_url=mediawiki.api_url, alerts=alerts, rewind=timedelta(seconds=1)):
        wait_for(path, lambda status: status.clock)
        notice = mediawiki.edit(name, text, "Reporter0")
        tip = wait_for(path, story)
        assert (tip.level, tip.kind, tip.claims[0].rev_id) == ("tip", "death", notice)
        assert tip.claims[0].diff_url == f"{mediawiki.url}/index.php?diff={notice}"
        assert all(item.diff_url.startswith(mediawiki.url) for item in tip.developments if item.diff_url)
        assert not alerts.exists() or name not in alerts.read_text()
        for number in (1, 2):
            last = mediawiki.edit(name, text + f"She won {number} races.\n", f"Reporter{number}")
        wait_for(path, lambda _: alerts.exists() and name in alerts.read_text())
        assert story(None).level == "breaking"
    with Site.open(api_url=mediawiki.api_url) as site:
        pairs = [(notice, old), (last, last - 1)]
        assert [ClaimFetcher(site).may_claim(Unread("", name, *pair, now, None)) for pair in pairs] == [True, False]
