"""A story's page and judging, as served."""

import re
from contextlib import closing, contextmanager

import httpx
import lxml.html
import pytest
from msgspec.structs import replace
from planted import at, edit, table
from typer.testing import CliRunner
from watching import QUAKE, burst, play, stored

from wikiquake import InputError, dashboard, detect, evaluate_labels, write_events
from wikiquake.cli import app
from wikiquake.live.mutes import is_muted
from wikiquake.live.store import Store
from wikiquake.methods.fused import Fused
from wikiquake.methods.spike import Spike
from wikiquake.model.events import Edge, Page
from wikiquake.model.story_details import StoryDetails
from wikiquake.outputs.html.charts import chart_of
from wikiquake.outputs.html.chronicle import history_url
from wikiquake.outputs.html.graph import graph_of
from wikiquake.sources.feed import Batch

PERSON, TIP = "Orla Venn", "Tam Kessler"
FIRST, SECOND = "An earthquake struck the town today.", "At least 12 people were killed."


def said(key, sentence, kind="disaster", basis="date"):
    return [{"key": key, "basis": basis, "kind": kind, "sentence": sentence, "sources": [f"https://{key}.example/"]}]


EDITS = table(
    [
        edit(100, QUAKE, "Patroller", comment="Reverted edits by someone"),
        edit(119, QUAKE, "Early", claims=said("wire", FIRST), rev_id=11),
        *burst(QUAKE, 20, gap=1),
        edit(141, QUAKE, "Late", claims=said("paper", SECOND), rev_id=12),
        edit(142, QUAKE, "Teller", comment="the mayor resigned after the tremor", rev_id=13),
        edit(143, QUAKE, "Tidier", comment="changed the infobox since the mayor resigned"),
        edit(144, QUAKE, "Keeper", comment="Updated the figures to the latest ones"),
        edit(145, QUAKE, "192.0.2.7", comment="everybody died laughing at the mayor"),
        edit(190, QUAKE, "Patroller", comment="Reverted edits by someone"),
        *burst(PERSON, 12, 200, gap=1, who="B"),
        edit(230, TIP, "Eve", claims=said("death", "He died today.", "death", "death"), rev_id=14),
        *burst("Gravel", 1, 240),
    ]
)


@contextmanager
def serving(path, **options):
    with dashboard(path, port=0, **options) as address, httpx.Client(base_url=address, trust_env=False) as client:
        yield client


@pytest.fixture
def path(tmp_path):
    play(tmp_path / "watch.db", [Batch(edits=EDITS)], methods=(Fused(), Spike()), ends=False)
    with closing(Store(tmp_path / "watch.db", write=True)) as store:
        store.set(replay=False, methods={"fused": {}, "spike": {}})
    return tmp_path / "watch.db"


@pytest.fixture
def client(path):
    with serving(path) as client:
        yield client


def ids(client, **query):
    events = client.get("/api/events", params={"method": "fused", "sort": "newest", **query}).json()["events"]
    return {event["title"]: event["id"] for event in events}


def opened(client, address):
    return lxml.html.fromstring(client.get(address).raise_for_status().text)


def words(element):
    return " ".join(element.text_content().split())


def judge(client, id_, name="Ann", true=True):
    return client.put(f"/api/events/{id_}/judgement", json={"judge": name, "true": true})


def test_a_story_opens_with_its_claims_and_quotes_no_upkeep_or_vandalism(client):
    page, wiki = opened(client, f"/story/{ids(client)[QUAKE]}"), "https://en.wikipedia.org"
    url = f"{wiki}/wiki/{QUAKE.replace(' ', '_')}"

    def told(entries):
        return [(entry[0].text, entry[1].text, entry.xpath(".//@href")) for entry in entries]

    own = [url, f"{url}?action=history"]
    assert told(page.xpath("(//section)[1]//li[@class='claim' or @class='sign']")) == [
        ("01:59", f"“{FIRST}”", [*own, f"{wiki}/w/index.php?diff=11", "https://wire.example/"]),
        ("02:21", f"“{SECOND}”", [*own, f"{wiki}/w/index.php?diff=12", "https://paper.example/"]),
        ("02:22", "An edit summary mentions a change of office.", own),
    ]
    assert told(page.xpath("//li[@class='remark']")) == [
        ("02:22", "“the mayor resigned after the tremor”", [*own, f"{url}?diff=13"])
    ]
    assert words(page.xpath("//section")[0]).count(SECOND) == 1


def test_a_history_is_found_at_any_form_of_address():
    page = Page(wiki="own", title="A", url="https://wiki.example/index.php?title=A", edits=1, editors=1)
    assert history_url(page) == "https://wiki.example/index.php?title=A&action=history"


def test_the_period_and_the_chart_hold_every_counted_edit():
    detection = detect(EDITS)
    (story,) = detection.stories([event for event in detection if event.title == QUAKE])
    assert (story.event.start, story.event.end) == (at(100), at(190))
    assert story.event.pages[0].edits == sum(edits for _, edits in story.activity[0]) == 28
    assert chart_of(story).with_earlier == [None]
    fewer = replace(story.event, pages=(replace(story.event.pages[0], edits=1),))
    last_only = chart_of(replace(story, event=fewer))
    assert last_only.with_earlier == chart_of(story).paths
    assert len(re.findall(r" (?!100\.0)[\d.]+ L", last_only.paths[0])) == 2


def test_a_real_capture_charts_every_counted_edit(real_data):
    detection = detect(real_data / "captures" / "2015-09-12.csv.gz")
    for story in detection.stories(detection.events):
        for page, bins in zip(story.event.pages, story.activity, strict=True):
            assert sum(edits for _, edits in bins) >= page.edits, page.title


@pytest.mark.parametrize(
    "names",
    [
        [("enwiki", f"List of Grand Velmoran Wrestling Federation {end}") for end in ("Champions", "events", "belts")],
        [("enwiki", QUAKE)] + [(f"{first}{second}wiki", QUAKE) for first in "abcd" for second in "abcdef"],
    ],
)
def test_every_page_has_a_label_of_its_own(names):
    pages = tuple(
        Page(wiki=wiki, title=title, edits=60 // rank, editors=2) for rank, (wiki, title) in enumerate(names, 1)
    )
    edges = tuple(Edge(0, other, "link", 1) for other in range(1, len(pages)))
    graph = graph_of(StoryDetails(event=replace(detect(EDITS)[0], pages=pages, edges=edges)))
    for labels in graph.labels.values():
        assert len({label.text for label in labels if label}) == len(pages)


def test_each_method_has_its_own_precision_and_only_a_judged_one_is_evaluated(client, path, tmp_path):
    judge(client, ids(client)[QUAKE])
    judge(client, ids(client)[PERSON], true=False)
    judge(client, ids(client, level="tip")[TIP])
    tiles = opened(client, "/judging").xpath("//*[@id='precision']/div")
    assert [(tile[0].text, tile[1].text) for tile in tiles] == [
        ("fused", "50%"),
        ("spike", "–"),
        ("fused, tips", "100%"),
    ]
    labels = tmp_path / "labels.tsv"
    labels.write_bytes(client.get("/api/labels.tsv?judge=ann").content)
    result = evaluate_labels(path, labels)
    assert {name: (each.figures.precision, each.figures.tip_precision) for name, each in result.news.items()} == {
        "fused": (0.5, 1)
    }
    assert "spike is not scored" in result.notes[-1]
    write_events(detect(EDITS, method="spike"), tmp_path / "spike.jsonl")
    with pytest.raises(InputError, match="verdicts only on fused"):
        evaluate_labels(tmp_path / "spike.jsonl", labels)
    judge(client, ids(client, method="spike")[QUAKE])
    precisions = [client.get(f"/api/judgements?method={name}").json()["precision"] for name in ("fused", "spike")]
    assert precisions == [0.5, 1]
    assert client.get("/api/labels.tsv?judge=nobody").status_code == 404


def test_judging_lists_ties_and_leads_through_the_unjudged(client):
    order = [event["id"] for event in client.get("/api/events?sort=newest").json()["events"]]

    def following(**query):
        return client.get("/judging/next", params=query).headers["location"].removeprefix("/story/")

    judge(client, order[0])
    judge(client, order[0], "Bo", true=False)
    assert opened(client, "/judging").xpath("//*[@id='ties']//@href") == [f"/story/{order[0]}"]
    assert [following(), following(judge="ANN"), following(judge="Cy")] == [order[1], order[1], order[0]]
    assert [following(after=id_) for id_ in order[1:]] == [*order[2:], order[1]]
    for id_ in order[1:]:
        judge(client, id_)
    assert following() == "/judging"


def test_a_replay_without_a_store_takes_no_verdicts(tmp_path, monkeypatch):
    replies = []

    def watch(settings, beside, **_):
        play(tmp_path / "temporary.db", [Batch(edits=EDITS)])
        with beside(tmp_path / "temporary.db") as address, httpx.Client(base_url=address, trust_env=False) as client:
            id_ = ids(client)[QUAKE]
            replies.append((judge(client, id_).status_code, "Judging is off" in client.get(f"/story/{id_}").text))

    monkeypatch.setattr("wikiquake.live.running.watch", watch)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for options in ([], ["--store", str(tmp_path / "kept.db")]):
        CliRunner().invoke(app, ["watch", "--replay", "edits.csv", "--port", "0", *options], catch_exceptions=False)
    assert replies == [(409, True), (200, False)]


def test_muting_is_guarded_like_judging(path):
    id_ = stored(path)[0].id
    address = f"/api/events/{id_}/mute"
    with serving(path, allowed_hosts=["desk.example"]) as client:
        assert client.put(address).status_code == 403
    with serving(path, token="sesame") as client:
        assert (client.put(address).status_code, is_muted(path, id_)) == (401, False)
        client.headers["Authorization"] = "Bearer sesame"
        assert (client.put(address).status_code, is_muted(path, id_)) == (204, True)
        assert (client.delete(address).status_code, is_muted(path, id_)) == (204, False)
        assert client.put("/api/events/none/mute").status_code == 404
