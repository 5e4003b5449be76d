import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice

import feedparser
import httpx
import jsonschema
import pytest
from planted import at, edit, table
from prometheus_client.parser import text_string_to_metric_families
from watching import DAY, QUAKE, as_json, burst, play, stored

from wikiquake import InputError, dashboard, detect, write_events
from wikiquake.evaluation.labels import read_labels
from wikiquake.outputs.wording import SIMULATED
from wikiquake.sources.feed import Batch
from wikiquake.web.catalogue import Catalogue

MARKUP = 'Tarnhold" onload="alert(1) & Söhne'
EDITS = table(
    [
        *burst(QUAKE, 60, gap=10),
        *burst(MARKUP, 7, 300, who="B", wiki="dewiki"),
        *burst("Orla Venn", 8, DAY + 100, who="C", comment="/* Death */ she died this morning, per her family"),
        *burst("Orla Venn", 1, DAY + 101, who="C", comment="/* Reply to C3 */ she died today, as c3's post confirmed"),
        *burst(QUAKE, 9, DAY + 100, who="D"),
        *burst("Gravel", 1, DAY + 300),
    ]
)


@pytest.fixture
def path(tmp_path):
    play(tmp_path / "watch.db", [Batch(edits=EDITS)], ends=False)
    return tmp_path / "watch.db"


@contextmanager
def served(source, **options):
    with dashboard(source, port=0, **options) as url, httpx.Client(base_url=url, trust_env=False) as client:
        yield client


@pytest.fixture
def client(path):
    with served(path) as client:
        yield client


def titles(client, **params):
    return [event["title"] for event in client.get("/api/events", params=params).json()["events"]]


def test_a_new_story_rises_above_an_old_big_one(client):
    assert titles(client) == ["Orla Venn", QUAKE, MARKUP]
    assert titles(client, sort="score") == [QUAKE, "Orla Venn", MARKUP]
    assert titles(client, sort="newest") == ["Orla Venn", MARKUP, QUAKE]


def test_filters(client):
    assert titles(client, q="VELMORA quake") == titles(client, category="disaster") == [QUAKE]
    assert titles(client, q="SÖHNE") == titles(client, wiki="de") == titles(client, level="notable") == [MARKUP]
    assert (titles(client, method="fused"), titles(client, method="spike")) == (titles(client), [])
    assert titles(client, day="2031-03-04") == [QUAKE, MARKUP]
    assert titles(client, since=at(DAY).isoformat()) == ["Orla Venn", QUAKE]
    assert titles(client, q="%") == titles(client, q="' OR true --") == titles(client, status="merged") == []


def test_paging_gives_each_stored_event_once(client, path):
    events, address = [], "/api/events?limit=2&sort=score"
    while address:
        page = client.get(address).json()
        events, address = events + page["events"], page["next"]
    assert events == as_json(stored(path))
    assert client.get(f"/api/events/{events[0]['id']}").json() == events[0]


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("/api/events?limit=0", 422, "limit"),
        (f"/api/events?offset={10**30}", 422, "offset"),
        ("/api/events?category=gossip", 422, "category"),
        ("/api/events?method=fuse", 400, "no method 'fuse'. Choose one of fused, spike"),
        ("/feed.atom?method=fuse", 400, "no method 'fuse'"),
        ("/api/events?day=soon", 422, "day"),
        ("/api/events?since=2031", 422, "since"),
        ("/api/events?colour=red", 422, "colour"),
        ("/api/changes?after=-1", 422, "after"),
        ("/api/events/nothing", 404, "no event 'nothing'"),
    ],
)
def test_a_bad_request_names_its_cause(client, address, status, cause):
    reply = client.get(address)
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True)


def test_replies_match_the_openapi_description(client):
    spec = client.get("/openapi.json").json()
    for address in ("/api/events", "/api/judgements", "/healthz"):
        schema = spec["paths"][address]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        assert "$ref" in schema
        jsonschema.validate(client.get(address).json(), schema | {"components": spec["components"]})


def test_the_atom_feed(client):
    feed = feedparser.parse(client.get("/feed.atom").content)
    assert (feed.bozo, feed.version) == (False, "atom10")
    assert [(entry.title, entry.title_detail.type) for entry in feed.entries][1] == (MARKUP, "text/plain")
    assert client.get(feed.entries[0].link).status_code == 200


def test_health_and_metrics(client, path):
    samples = text_string_to_metric_families(client.get("/metrics").text)
    values = {(sample.name, *sample.labels.values()): sample.value for family in samples for sample in family.samples}
    assert (values["wikiquake_edits_total", "stored"], values["wikiquake_events",]) == (EDITS.height, 3)
    assert client.get("/healthz").status_code == 200
    play(path, [Batch(trouble="no network")])
    reply = client.get("/healthz")
    assert (reply.status_code, reply.json()["problems"]) == (503, ["edits: no network"])


def changes(reply, count):
    found, kind, number = [], None, None
    # The status keeps coming, so a missing change would be awaited for ever.
    for line in islice(reply.iter_lines(), 400):
        field, _, value = line.partition(": ")
        kind, number = value if field == "event" else kind, value if field == "id" else number
        if field == "data" and kind == "change":
            found.append((number, json.loads(value)["title"]))
            if len(found) == count:
                return found
    raise AssertionError("the feed ended")


def test_changes_come_live_and_resume_without_loss(client, path):
    with client.stream("GET", "/api/changes?after=0") as reply:
        (*_, (last, _)) = changes(reply, 3)
    play(
        path,
        [Batch(edits=table(burst("Tam Kessler", 12, DAY + 400, who="E")), until=int(at(DAY + 500).timestamp()))],
        ends=False,
    )
    later = Batch(edits=table(burst("Ilse Marr", 12, DAY + 600, who="F")))
    with client.stream("GET", "/api/changes", headers={"Last-Event-ID": last}) as reply:
        writer = threading.Timer(0.6, play, [path, [later]])
        writer.start()
        assert [title for _, title in changes(reply, 2)] == ["Tam Kessler", "Ilse Marr"]
        writer.join()


def judge(client, headers=None, **verdict):
    event = client.get("/api/events").json()["events"][0]
    return client.put(
        f"/api/events/{event['id']}/judgement", json={"judge": "Ann", "true": True, **verdict}, headers=headers
    )


def test_judgements_outlast_the_server_and_export_as_labels(path, tmp_path):
    with served(path) as client:
        assert judge(client, category="biography").status_code == judge(client, judge="Bo").status_code == 200
        assert [item["judge"] for item in judge(client, judge="ANN", category="biography").json()] == ["Ann", "Bo"]
        assert judge(client, judge=" ").status_code == judge(client, true="maybe").status_code == 422
        assert judge(client, judge="x" * 5000).status_code == 413
    with served(path) as client:
        summary = client.get("/api/judgements").json()
        (tmp_path / "labels.tsv").write_bytes(client.get("/api/labels.tsv").content)
    assert (summary["precision"], summary["agreement"]) == (1, 1)
    assert read_labels(tmp_path / "labels.tsv")["Orla Venn"].category == "biography"


def test_tips_are_shown_and_counted_only_on_request(client, path):
    said = {"key": "death", "basis": "death", "kind": "death", "sentence": "He <b>died</b> today.", "sources": []}
    before, rows = titles(client), [edit(DAY + 400, "Tam Kessler", "Eve", claims=[said], rev_id=9)]
    play(path, [Batch(edits=table(rows + burst("Ilse Marr", 12, DAY + 600, who="F")))])
    (tip,) = client.get("/api/events?level=tip").json()["events"]
    assert (tip["headline"], sorted(titles(client))) == (said["sentence"], sorted([*before, "Ilse Marr"]))
    assert [address for address in ("/", "/feed.atom") if "Kessler" in client.get(address).text] == []
    assert "wikiquake_events 4.0" in client.get("/metrics").text
    feed = feedparser.parse(client.get("/feed.atom?level=tip").content)
    assert [entry.title for entry in feed.entries] == [f"Tam Kessler: “{said['sentence']}”"]
    for query, count in (("", 4), ("&level=tip", 5)):
        with client.stream("GET", f"/api/changes?after=0{query}") as reply:
            assert ("Tam Kessler" in [title for _, title in changes(reply, count)]) == bool(query)

    client.put(f"/api/events/{tip['id']}/judgement", json={"judge": "Ann", "true": False})
    assert [client.get(f"/api/judgements{query}").json()["events"] for query in ("", "?level=tip")] == [0, 1]
    assert "Kessler" in client.get("/api/labels.tsv").text
    page = client.get("/tips").text
    assert ("He &lt;b&gt;died" in page, "1 judged: 0% true" in page) == (True, True)
    assert "Kessler" not in client.get("/tips?day=2031-03-04").text
    assert "He &lt;b&gt;died" in client.get(f"/story/{tip['id']}").text


def test_a_shared_link_may_carry_other_parameters(client):
    assert QUAKE in client.get("/?utm_source=chat").text


def test_other_sites_and_names_are_refused(client):
    assert client.get("/", headers={"Host": "rebound.example"}).status_code == 400
    assert client.get("/api/events", headers={"Host": "localhost:1"}).status_code == 200
    for origin in ("https://elsewhere.example", "null", "http://127.0.0.1:1"):
        assert judge(client, {"Origin": origin}).status_code == 403
    assert judge(client, {"Origin": str(client.base_url).rstrip("/")}).status_code == 200
    assert "default-src 'none'" in client.get("/nothing").headers["Content-Security-Policy"]


@pytest.mark.parametrize("exposure", [{"host": "0.0.0.0"}, {"allowed_hosts": ["desk.example"]}])
def test_where_others_can_reach_it_writing_needs_a_token(path, exposure):
    with served(path, **exposure) as client:
        assert judge(client).status_code == 403
    with served(path, **exposure, token="sesame") as client:
        replies = [judge(client, {"Authorization": f"Bearer {token}"}).status_code for token in ("guess", "sesame")]
        assert replies == [401, 200]


def test_a_taken_port_is_named(path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="another --port"):
        dashboard(path, port=taken.getsockname()[1]).__enter__()


def test_a_store_and_the_edits_tell_the_same_story(path):
    detection, catalogue = detect(EDITS), Catalogue(path)
    expected = detection.stories(detection.events)
    assert [catalogue.story(event.id) for event in detection] == expected
    assert expected[1].sections == [("Death", 8)]
    assert [remark.text for remark in expected[1].remarks] == ["she died this morning, per her family"]
    assert sum(count for _, count in expected[0].activity[0]) == 69
    assert catalogue.overview().days == [(at(0).date(), 2), (at(0).date() + timedelta(days=1), 1)]
    catalogue.close()


@pytest.mark.parametrize("arguments", [["serve", "events.jsonl"], ["demo"]])
def test_commands_serve_until_they_are_stopped(tmp_path, arguments):
    write_events(detect(EDITS), tmp_path / "events.jsonl")
    command = [sys.executable, "-m", "wikiquake", *arguments, "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            with httpx.stream("GET", f"{url}api/changes?after=0", trust_env=False, timeout=30) as reply:
                assert changes(reply, 3)
                assert (SIMULATED in httpx.get(url, trust_env=False).text) == (arguments == ["demo"])
                assert httpx.get(f"{url}healthz", trust_env=False).json()["simulated"] == (arguments == ["demo"])
                process.terminate()
                assert process.wait(10) == 0
        finally:
            process.kill()
