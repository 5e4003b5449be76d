"""What the front page lists and says, as the server sends it."""

import sqlite3
import time
from contextlib import closing, contextmanager

import feedparser
import httpx
import lxml.html
import pytest
from msgspec.structs import replace
from planted import at, edit, table
from watching import DAY, QUAKE, burst, play

from wikiquake import dashboard
from wikiquake.live.event_table import save_event
from wikiquake.live.health import Problems, write_status
from wikiquake.live.store import Store
from wikiquake.model.events import Event, Page
from wikiquake.sources.feed import Batch

CLAIM = {"key": "death", "basis": "death", "kind": "death", "sentence": "He died today.", "sources": []}
EDITS = [
    *burst(QUAKE, 60, gap=10),
    *burst("Velmora", 12, 280, gap=10, comment=f"see [[{QUAKE}]]"),
    *burst("Deaths in 2031", 9, 200, who="L"),
    edit(300, "Gravel", "Ann", delta=900),
    edit(301, "Gravel", "Bo", delta=-900, comment="Reverted edits by Ann"),
    edit(310, "Île d\u2019Orn", "Cy"),
    edit(320, "Slate", "TidyBot", bot=True),
    edit(DAY + 90, "Tam Kessler", "Eve", claims=[CLAIM], rev_id=9),
    *burst("Orla Venn", 12, DAY + 100, who="C"),
    *burst(QUAKE, 4, DAY + 100, who="D"),
    edit(3 * DAY, "Chalk", "Di"),
]


@contextmanager
def served(source, **options):
    with dashboard(source, port=0, **options) as url, httpx.Client(base_url=url, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    path = tmp_path_factory.mktemp("front") / "watch.db"
    play(path, [Batch(edits=table(EDITS))], ends=False)
    with served(path) as client:
        yield client


def front(client, **params):
    return lxml.html.fromstring(client.get("/", params=params).text)


def texts(page, path):
    return [" ".join(" ".join(node.itertext()).split()) for node in page.xpath(path)]


def event(title, minute=0, **fields):
    times = dict.fromkeys(("start", "end", "detected_at"), at(minute))
    page = Page(wiki="enwiki", title=title, edits=5, editors=5)
    return replace(Event(id=title, method="fused", title=title, score=1, pages=(page,), **times), **fields)


def store_of(path, events, *, running=False, **meta):
    with closing(Store(path, write=True)) as store, store.transaction():
        store.set(**meta)
        write_status(store, Problems(print), running=running)
        for each in events:
            save_event(store, each)
    return path


@pytest.mark.parametrize("filters", [{}, {"category": "disaster"}, {"q": "orla"}])
def test_a_days_bar_counts_what_its_list_holds(client, filters):
    bars = front(client, **filters).xpath("//a[span[@class='count']]")
    listed = [len(lxml.html.fromstring(client.get(bar.get("href")).text).xpath("//article")) for bar in bars]
    assert [int(bar[0].text) for bar in bars] == listed
    assert listed == ([1, 2] if not filters else [1, 1] if "category" in filters else [0, 1])


def test_a_day_is_ranked_by_its_own_activity(client):
    assert texts(front(client, day="2031-03-05"), "//article/h2") == ["Orla Venn", QUAKE]
    assert texts(front(client, day="2031-03-05", sort="score"), "//article/h2") == [QUAKE, "Orla Venn"]


def test_the_feed_and_the_api_take_the_forms_query(client):
    page = front(client, category="disaster")
    feeds = set(page.xpath("//a[.='Atom feed']/@href | //link[@rel='alternate']/@href"))
    assert feeds == {"/feed.atom?category=disaster"}
    form = {name: value or "" for name, value in page.forms[0].fields.items()}
    assert "" in form.values()
    feed = feedparser.parse(client.get("/feed.atom", params=form).content)
    assert (feed.feed.title, len(feed.entries)) == ("wikiquake: disaster", 1)
    assert [each["title"] for each in client.get("/api/events", params=form).json()["events"]] == [QUAKE]


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("Basalt", "No edit of an article with this title is stored"),
        ("ile d'orn", "Île d\u2019Orn It has too few editors: 1"),
        ("gravel", "1 edit of it got reverted"),
        ("Slate", "Only bots and reverts"),
        ("deaths in 2031", "a standing list"),
        ("tam kessler", "only a tip"),
        ("Velmora", f"part of another story. See {QUAKE}"),
    ],
)
def test_a_search_says_why_a_page_is_not_a_story(client, typed, reason):
    (said,) = texts(front(client, q=typed), "//ul[@class='absences']/li")
    assert reason in said


def test_a_story_needs_no_excuse_unless_a_filter_hides_it(client):
    assert texts(front(client, q="orla venn"), "//ul[@class='absences']") == []
    assert "It is a story" in texts(front(client, q="orla venn", category="disaster"), "//ul[@class='absences']")[0]


@pytest.mark.parametrize("store_format", [1, 2])
def test_search_ignores_punctuation_and_accents(tmp_path, store_format):
    wanted = {
        "2030-31": event("2030\u201331 Orn League"),
        "Orn-Velmora": event("Orn\u2013Velmora talks"),
        "Espana": event("Vuelta a España"),
        "men\u2019s": event("Orn men's team"),
        '"Tam Kessler"': event("Tam Kessler"),
        "soren": event("Søren Tam, of Kessler"),
        "bramble": event("Storm season", headline="Storm season: Storm Bramble"),
        "heather": event("Gale season", evidence=("Most edits were to “Gale Heather”",)),
    }
    path = store_of(tmp_path / "watch.db", wanted.values())
    if store_format == 1:
        with closing(sqlite3.connect(path, isolation_level=None)) as sql:
            sql.executescript("UPDATE events SET titles = lower(id); PRAGMA user_version = 1")
    with served(path) as client:
        for typed, one in wanted.items():
            assert texts(front(client, q=typed), "//article/h2") == [one.title]


def test_breaking_news_leads_and_a_card_says_what_where_when_and_by_which_method(tmp_path):
    told = {"level": "breaking", "kind": "attack", "countries": ("FR",), "headline": "Orn: Harbour raid"}
    events = [
        event("Old", 0, level="breaking", end=at(DAY - 1)),
        event("Orn", DAY - 200, **told, breaking_at=at(DAY - 180), end=at(DAY - 60)),
        event("Cup", DAY, method="spike"),
    ]
    meta = {"replay": True, "closed": int(at(DAY).timestamp()), "methods": {"fused": {}, "spike": {}}}
    with served(store_of(tmp_path / "watch.db", events, running=True, **meta)) as client:
        page = front(client)
    assert texts(page, "//article/h2") == ["Orn", "Cup", "Old"]
    lead, second, _ = texts(page, "//article")
    assert lead.startswith(
        "breaking attack France fused method Orn Harbour raid Broke 3 hours ago Last edit 60 minutes"
    )
    assert "spike method" in second


def test_a_curve_runs_to_now(client):
    """The story's last edit was two days before the store's."""
    (path,) = front(client, q="orla").xpath("//article//path/@d")
    corners = [tuple(map(float, corner.split())) for corner in path.removeprefix("M ").split(" L ")]
    assert 0 < max(x for x, y in corners if y < 100) < 15


@pytest.mark.parametrize(("replay", "words"), [(True, "Replay ended"), (False, "It last read edits 10 days ago")])
def test_a_stopped_store_says_so_and_shows_times_for_ages(tmp_path, replay, words):
    closed = int(time.time()) - 10 * 86400
    with served(store_of(tmp_path / "watch.db", [event("Orn")], replay=replay, closed=closed)) as client:
        page = front(client)
    assert words in texts(page, "//header")[0]
    assert (texts(page, "//h1"), texts(page, "//article//time")) == (["The last stories"], ["4 Mar 00:00"] * 2)


@pytest.mark.parametrize("address", ["/", "/tips", "/api/events"])
def test_a_bad_day_gets_one_sentence(client, address):
    reply = client.get(address, params={"day": "2031-02-30"})
    assert reply.json() == {"detail": "“2031-02-30” is not a day. Write it like 2031-03-04."}


def test_a_token_may_be_in_any_script(tmp_path):
    with served(store_of(tmp_path / "watch.db", [event("Orn")]), token="ключ") as client:
        verdict = {"judge": "Ann", "true": True}
        replies = [
            client.put("/api/events/Orn/judgement", json=verdict, headers={"Authorization": f"Bearer {token}".encode()})
            for token in ("ключ", "клюв")
        ]
    assert [reply.status_code for reply in replies] == [200, 401]
