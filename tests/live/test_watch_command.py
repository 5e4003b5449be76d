import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from loopback_api import serving
from loopback_stream import Faults, as_page_change, as_recentchange, serve
from planted import table
from typer.testing import CliRunner
from watching import QUAKE, as_json, burst, bytes_on_disk, stored

from wikiquake import InputError, WatchSettings, detect, read_edits, simulate, watch
from wikiquake.cli import app
from wikiquake.live import running
from wikiquake.live.health import read_status
from wikiquake.live.store import Store, reading

PAST = datetime(2021, 3, 4, tzinfo=UTC)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "watch.db"


def wait_for(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(InputError, OSError):
            if result := condition():
                return result
        time.sleep(0.02)
    raise AssertionError("it never happened")


def status(path):
    with reading(path) as store:
        return read_status(store)


def logged(path):
    with suppress(InputError, OSError):
        return status(path).counts.get("edits", 0)
    return 0


@contextmanager
def watching(**settings):
    """A watch in a thread. Yields what it says."""
    said, stop = [], threading.Event()
    thread = threading.Thread(
        target=watch, args=[WatchSettings(format="none", **settings)], kwargs={"stop": stop, "say": said.append}
    )
    thread.start()
    try:
        yield said
    finally:
        stop.set()
        thread.join()


def command(*arguments):
    return [sys.executable, "-m", "wikiquake", *map(str, arguments)]


def run(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, encoding="utf-8", **options)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def recent(rows, ending):
    edits = table(rows)
    return edits.with_columns(
        pl.col("timestamp") + (datetime.now(UTC).replace(microsecond=0) - ending - edits["timestamp"].max())
    )


@pytest.mark.parametrize("method", ["fused", "spike", "coedit"])
def test_a_replay_gives_the_events_of_detect(path, method):
    edits = simulate(edits=12_000, days=2.5, stories=25, wikis=["enwiki", "dewiki"], seed=2).edits
    watch(WatchSettings(replay=edits, store=path, method=[method], format="none"))
    assert stored(path) == list(detect(edits, method, include_merged=True)) != []


def test_replays_of_the_real_captures_give_the_events_of_detect(real_data, tmp_path):
    for capture in sorted((real_data / "captures").glob("*.csv.gz")):
        watch(WatchSettings(replay=capture, store=tmp_path / capture.name, format="none"))
        assert stored(tmp_path / capture.name) == list(detect(capture, include_merged=True))


def test_settings_come_from_a_file_the_environment_and_flags(tmp_path, monkeypatch):
    table([*burst(QUAKE), *burst("Orla Venn", 6, who="B")]).drop("tags", "links", "links_touched", "words").write_csv(
        tmp_path / "e.csv"
    )
    (tmp_path / "watch.toml").write_text('replay = "e.csv"\nformat = "jsonl"\nlevel = "notable"\nspeed = 100000\n')
    (tmp_path / "titles").write_text("\ufefforla_venn \r\n\r\n", encoding="utf-8")

    def told(*flags):
        result = run("watch", "--config", "watch.toml", *flags, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return {alert["event"]["title"] for alert in lines(result.stdout)}

    monkeypatch.setenv("WIKIQUAKE_LEVEL", "breaking")
    assert told() == {QUAKE}
    assert told("--level", "notable", "--watchlist", "titles") == {"Orla Venn"}
    assert not (tmp_path / "wikiquake.db").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--method", "coreference"], "cannot run live"),
        (["--set", "min-editors=3"], "belongs to spike"),
        (["--rewind", "soon"], "not a duration"),
        (["--category", "gossip"], "no category 'gossip'"),
        (["--speed", "0"], "above 0"),
        (["--store", "missing.csv"], "both --store and --replay"),
    ],
)
def test_mistakes_are_named(flags, message, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    result = CliRunner().invoke(app, ["watch", "--replay", "missing.csv", *flags])
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize("as_events", [as_page_change, as_recentchange])
def test_a_first_start_shows_the_backlog_and_alerts_only_on_what_follows(path, tmp_path, as_events):
    alerts = tmp_path / "alerts.jsonl"
    backlog = as_events(recent(burst(QUAKE), timedelta(hours=1)))
    with serve(backlog) as server, watching(store=path, stream_url=server.url, alerts=alerts):
        wait_for(lambda: [event for event in stored(path) if event.pages[0].edits == 10])
        server.add(
            as_events(recent(burst("Orla Venn", 12, gap=1 / 60, who="B"), timedelta(seconds=-15)), first_rev_id=100)
        )
        wait_for(lambda: [event for event in stored(path) if event.pages[0].edits == 12])
        wait_for(alerts.read_text)
        assert status(path).state == "live"
        second = run("watch", "--store", path, "--stream-url", server.url)
        briefing = run("events", path, "--since", "8h", "--top", "1", "--tz", "Asia/Tokyo")
    assert [alert["event"]["title"] for alert in lines(alerts.read_text())] == ["Orla Venn"]
    assert (second.returncode, "another `wikiquake watch`" in second.stderr) == (2, True)
    assert ("Asia/Tokyo" in briefing.stdout, "watch is live" in briefing.stderr) == (True, True)
    assert status(path).state == "stopped"


def test_a_corrected_webhook_gets_the_alerts_that_waited(path, monkeypatch):
    monkeypatch.setitem(running._PATIENCE_SECONDS, "replayed", 0.2)
    with serving(lambda _: (404, {}, b"")) as wrong, pytest.raises(OSError, match="1 alert not delivered"):
        watch(WatchSettings(replay=table(burst(QUAKE)), store=path, format="none", webhook=[wrong.url]))
    monkeypatch.undo()
    with serving(lambda _: {}) as right:
        watch(WatchSettings(replay=table(burst(QUAKE)), store=path, format="none", webhook=[right.url]))
    assert [request["body"] for request in right.asked] == [wrong.asked[0]["body"]]


def test_an_older_revision_hidden_on_the_stream_is_erased(path):
    edits = recent(burst(QUAKE, comment="toll") + burst(QUAKE, 1, 100, comment="Xylophagous"), timedelta(minutes=5))
    hiding = {"page_title": QUAKE, "page_namespace": 0, "rev_id": 1, "visibility": {"text": True, "comment": False}}
    with serve(as_page_change(edits)) as server, watching(store=path, stream_url=server.url):
        wait_for(lambda: logged(path) == 11 and b"Xylophagous" in bytes_on_disk(path))
        server.add([json.dumps({"database": "enwiki", **hiding}).encode()])
        wait_for(lambda: b"Xylophagous" not in bytes_on_disk(path))
    assert read_edits(path)["comment"].to_list() == [None, *["toll"] * 10]


def test_no_network_is_said_and_shown(path):
    with serve() as server:
        pass
    with watching(store=path, stream_url=server.url) as said:
        (problem,) = wait_for(lambda: status(path).problems)
        assert (status(path).state, problem in said) == ("in trouble", True)


def test_a_full_disk_is_said_and_loses_nothing(path, monkeypatch):
    edits, full = simulate(edits=3000, days=1, stories=5, start=PAST).edits, True

    class Cramped(Store):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.sql.execute(f"PRAGMA max_page_count = {40 if full else 10**6}")

    monkeypatch.setattr(running, "Store", Cramped)
    monkeypatch.setattr(running, "_STORE_RETRY_SECONDS", 0.05)
    with serve(as_page_change(edits), honours=["id"]) as server, watching(store=path, stream_url=server.url) as said:
        wait_for(lambda: any("disk is full" in line for line in said))
        full = False
        wait_for(lambda: logged(path) == 3000 and "store: working again" in said)
    assert read_edits(path)["rev_id"].equals(edits["rev_id"])


def test_fifty_kills_and_a_faulty_stream_lose_and_double_nothing(path, tmp_path):
    edits = simulate(edits=20_000, days=3, stories=45, start=PAST, seed=4).edits
    edits = edits.with_columns(
        pl.col("comment").str.replace(" ", "\u2028", literal=True), pl.col("user").replace(edits["user"][7], None)
    )
    watch(WatchSettings(replay=edits, format="none", alerts=tmp_path / "expected.jsonl"))
    expected = {alert["key"]: alert["event"]["title"] for alert in lines((tmp_path / "expected.jsonl").read_text())}

    received, chance = defaultdict(set), random.Random(9)

    def desk(params):
        if chance.random() < 0.2:
            return 503, {"Retry-After": "0"}, b""
        alert = json.loads(params["body"])
        received[alert["key"]].add(alert["event"]["title"])
        return {}

    faults = Faults(seed=1, cut=0.001, stall=0.0002, refuse=0.1, duplicate=0.02, malformed=0.002, canary=0.002)
    events, pause = as_page_change(edits), random.Random(3)
    with serve(faults=faults, rate=3000, honours=["id"]) as stream, serving(desk) as hook:
        arguments = command("watch", "--store", path, "--stream-url", stream.url, "--webhook", hook.url + "?token=hush")

        def progress(beyond):
            started = time.monotonic()
            while logged(path) <= beyond and time.monotonic() - started < 2:
                time.sleep(0.01)
            if logged(path) <= beyond:
                stream.cut()  # Ends a stall sooner than the client's own timeout would.
            return logged(path) > beyond

        for life in range(50):
            before = logged(path)
            stream.add(events[life * 400 : (life + 1) * 400])
            with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                try:
                    if life % 5:
                        wait_for(lambda before=before: progress(before))
                    time.sleep(pause.random() * (0.15 if life % 5 else 0.8))
                finally:
                    process.kill()
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            try:
                wait_for(lambda: progress(19_999))
                last = int(edits["timestamp"].max().timestamp())
                wait_for(lambda: status(path).clock.timestamp() >= last and not status(path).pending_alerts)
                wait_for(lambda: status(path).state != "stopped")
            finally:
                process.terminate()
            assert "hush" not in process.stderr.read()
    assert read_edits(path)["rev_id"].equals(edits["rev_id"])
    assert as_json(stored(path)) == as_json(detect(edits, include_merged=True))
    assert received == {key: {title} for key, title in expected.items()}
    assert len(expected) > 5
    assert b"hush" not in bytes_on_disk(path)


def test_a_story_on_a_real_mediawiki_is_quoted_followed_and_retracted(mediawiki, path, tmp_path):
    title, alerts = "Lake Ferrand dam collapse", tmp_path / "alerts.jsonl"
    claim = "The dam gave way before dawn and flooded four villages in the valley below."
    text = "The Lake Ferrand dam is a dam.\n"
    mediawiki.edit(title, text, "Founder")

    def told(kind):
        return [alert for alert in lines(alerts.read_text()) if alert["kind"] == kind]

    with watching(
        store=path,
        api_url=mediawiki.api_url,
        alerts=alerts,
        level="notable",
        rewind=timedelta(minutes=1),
        title=[title],
    ):
        wait_for(lambda: status(path).state == "live")
        time.sleep(1)  # The backlog ends with the second of the start.
        text += f"\n{claim}<ref>https://news.example/dam</ref>\n"
        for n in range(7):
            text += f"* {n}\n"
            mediawiki.edit(title, text, f"Reporter{n}")
        (story,) = wait_for(lambda: told("story"))
        assert (story["quote"]["sentence"], story["quote"]["sources"]) == (claim, ["https://news.example/dam"])
        assert story["event"]["pages"][0]["url"].startswith(mediawiki.url)
        (event,) = [event for event in stored(path) if event.title == title]
        assert claim in event.developments[0].summary
        assert event.id in {found.id for found in detect(last="10m", api_url=mediawiki.api_url)}

        mediawiki.move(title, "Ferrand flood")
        wait_for(lambda: "Ferrand flood" in [event.title for event in stored(path)])
        mediawiki.hide(story["quote"]["rev_id"])
        wait_for(lambda: claim.encode() not in bytes_on_disk(path))
        mediawiki.delete("Ferrand flood")
        assert wait_for(lambda: told("retraction"))[0]["thread"] == story["thread"]
