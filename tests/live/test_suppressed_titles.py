import re
import sqlite3
import zlib
from contextlib import closing

import httpx
import msgspec
import pytest
from planted import at, edit, table
from watching import DAY, QUAKE, burst, bytes_on_disk, play, queued, save_quote, stored

from wikiquake import dashboard, detect, read_edits, simulate
from wikiquake.live.store import Store
from wikiquake.methods.coedit import Coedit
from wikiquake.methods.fused import Fused
from wikiquake.methods.spike import Spike
from wikiquake.model.alerts import Alert, Quote
from wikiquake.outputs.alerts.message import compose
from wikiquake.sources.api.page_facts import PageFacts
from wikiquake.sources.feed import Batch, Deletion, LinksAdded, Move, Suppression

LIBEL = "Xylophagous Zürich quisling"
METHODS = Fused(), Spike(max_gap_minutes=600), Coedit(update_minutes=10)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "watch.db"


def batch(*rows, news=()):
    return Batch(edits=table(row for several in rows for row in several), news=news)


def about(kind, title=LIBEL, **fields):
    return kind(after=0, wiki="enwiki", title=title, **fields)


def suppression(title=LIBEL):
    return Batch(news=[about(Deletion, title), about(Suppression, title)])


def quiet_days(days):
    return [edit(1100 + half * DAY // 2, "Gravel", "Bo") for half in range(2 * days)]


def traces(path):
    """Even the stems that detection makes of words count."""
    content = bytes_on_disk(path)
    with closing(sqlite3.connect(path)) as connection:
        ((state,),) = connection.execute("SELECT state FROM checkpoint")
    return re.findall(rb"(?i).{0,20}(?:xylop|quisl).{0,20}", content + zlib.decompress(state))


@pytest.mark.parametrize("ids", [True, False])
def test_a_suppressed_title_is_nowhere_and_the_rest_of_its_story_lives_on(path, ids):
    own, other = ({"page_id": 7}, {"page_id": 8}) if ids else ({}, {})
    rows = [
        *burst(LIBEL, 12, first_id=1, **own),
        *burst(QUAKE, 9, 121, first_id=101, comment=f"/* On {LIBEL} */ see [[{LIBEL}]]", links=[LIBEL, "Dam"], **other),
        *burst(LIBEL, 20, 900, 2, who="Late", first_id=21, **own),
        edit(
            950,
            "Dam",
            "Ann",
            wiki="dewiki",
            comment="/wiki/Xylophagous_Z%C3%BCrich_quisling, XYLOPHAGOUS ZÜRICH QUISLING",
        ),
        edit(960, "Gravel", "Ann"),
    ]
    links = [
        about(LinksAdded, title, rev_id=999, at=int(at(960).timestamp()), links=[LIBEL]) for title in (LIBEL, "Sand")
    ]
    play(path, [batch(rows, news=links)], methods=METHODS, ends=False)
    (story,) = (event for event in stored(path, include_merged=False) if event.method == "fused")
    assert [page.title for page in story.pages] == [LIBEL, QUAKE]
    assert {event.method for event in stored(path) if event.title == LIBEL} == {"fused", "spike", "coedit"}
    with closing(Store(path, write=True)) as store:
        save_quote(store, story.id, 5, Quote(sentence=f"See {LIBEL}.", wiki="enwiki", title=QUAKE, rev_id=101))
        for facts in (PageFacts(LIBEL), PageFacts(QUAKE, redirects=[LIBEL])):
            store.sql.execute(
                "INSERT INTO lookups VALUES ('enwiki', ?, 4e9, ?)", (facts.title, msgspec.json.encode(facts))
            )

    late = burst(LIBEL, 8, 940, who="Slow", first_id=51, **own)
    play(path, [suppression(), batch(late, rows[:3])], methods=METHODS, ends=False)
    assert traces(path) == []
    with dashboard(path, port=0) as url, httpx.Client(base_url=url, trust_env=False) as client:
        addresses = ["/", "/feed.atom", "/api/events", *(f"/story/{event.id}" for event in stored(path))]
        shown = "".join(client.get(address, follow_redirects=True).raise_for_status().text for address in addresses)
    assert (QUAKE in shown, "xylop" in shown.lower()) == (True, False)

    more = burst(QUAKE, 3, 1000, who="Last", first_id=201, **other), quiet_days(3)
    play(path, [batch(rows) for rows in more], methods=METHODS)
    assert traces(path) == []
    (after,) = (event for event in stored(path) if event.id == story.id)
    assert (after.status, [(page.title, page.editors) for page in after.pages]) == ("ended", [(QUAKE, 12)])
    assert read_edits(path)["links"].drop_nulls().to_list() == [["Dam"]] * 9
    assert "active" not in {event.status for event in stored(path)}


@pytest.mark.parametrize(("days", "status"), [(0, "active"), (4, "ended")])
def test_a_told_story_with_no_page_left_is_retracted_without_its_name(path, days, status):
    play(path, [batch(burst(LIBEL, page_id=7), quiet_days(days))], ends=False)
    assert [event.status for event in stored(path)] == [status]
    with closing(Store(path, write=True)) as store:
        store.set(destinations=["desk"])
    play(path, [suppression()])
    told, retraction = (msgspec.convert(alert, Alert) for alert in queued(path))
    assert (retraction.kind, retraction.thread) == ("retraction", told.thread)
    assert compose(retraction).headline == ("(suppressed page)", None)
    assert ([event.status for event in stored(path)], list(detect(path)), traces(path)) == (["retracted"], [], [])


def test_a_page_that_was_moved_to_the_title_and_back_keeps_its_story(path):
    there, back = about(Move, QUAKE, new_title=LIBEL), about(Move, new_title=QUAKE)
    steps = [batch(burst(QUAKE, 2, page_id=7)), batch(burst(LIBEL, 10, 140, who="B", page_id=7), news=[there])]
    play(path, [*steps, Batch(news=[back]), suppression(), batch(burst(QUAKE, 2, 300, who="C", page_id=7))])
    assert [(event.title, event.status, event.pages[0].editors) for event in stored(path)] == [(QUAKE, "active", 14)]
    assert traces(path) == []


@pytest.mark.parametrize("restored", [True, False])
def test_a_title_that_the_wiki_shows_again_is_followed_again(path, restored):
    again = burst(LIBEL, 12, 400, who="B", page_id=7 if restored else 9)
    again[0]["new"] = not restored
    news = [about(Deletion, restored=True)] * restored
    play(path, [batch(burst(LIBEL, page_id=7)), suppression(), batch(again, news=news)])
    assert [(event.title, event.pages[0].editors) for event in stored(path) if event.status == "active"] == [
        (LIBEL, 12)
    ]


def test_no_byte_of_a_full_store_keeps_a_title_and_no_other_page_is_lost(path):
    edits = simulate(edits=6000, days=2, stories=10, seed=2).edits
    play(path, [Batch(edits=chunk) for chunk in edits.iter_slices(1000)], ends=False)
    before = {page.title for event in stored(path) for page in event.pages}
    titles = edits["title"].unique()
    gone = [event.title for event in stored(path) if titles.str.contains(event.title, literal=True).sum() == 1][:5]
    play(path, [suppression(title) for title in gone])
    content = bytes_on_disk(path).lower()
    assert (len(gone), [title for title in gone if title.encode().lower() in content]) == (5, [])
    assert {page.title for event in stored(path) for page in event.pages} >= before.difference(gone)
