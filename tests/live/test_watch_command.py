import json
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import httpx
import lxml.html
import polars as pl
import pytest
from loopback_api import serving
from loopback_stream import as_page_change, as_recentchange, serve
from planted import table
from typer.testing import CliRunner
from watching import QUAKE, burst, bytes_on_disk, play, stored

from wikiquake import InputError, WatchSettings, dashboard, detect, read_edits, simulate, watch
from wikiquake.cli import app
from wikiquake.live import running
from wikiquake.live.health import read_status
from wikiquake.live.store import Store, reading
from wikiquake.sources.feed import Batch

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
    table([*burst(QUAKE), *burst("Orla Venn", 7, who="B")]).drop(pl.selectors.list()).write_csv(tmp_path / "e.csv")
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
        wait_for(lambda: alerts.read_text().count("\n") == 2)
        assert status(path).state == "live"
        second = run("watch", "--store", path, "--stream-url", server.url)
        briefing = run("events", path, "--since", "8h", "--top", "1", "--tz", "Asia/Tokyo")
    told = sorted((alert["kind"], alert["event"]["title"]) for alert in lines(alerts.read_text()))
    assert told == [("briefing", QUAKE), ("story", "Orla Venn")]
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


def test_a_store_whose_clock_was_pushed_ahead_is_set_back(path, tmp_path):
    """As the released version left it, after twenty events dated 23 hours ahead."""
    alerts, ahead = tmp_path / "alerts.jsonl", int(time.time()) + 23 * 3600
    early = recent(burst("Orla Venn", 3, who="B", first_id=1), timedelta(hours=2))
    wrong = recent(burst("Gravel", 20, gap=0, who="C", first_id=10), timedelta(hours=-23))
    story = recent(burst(QUAKE, 14, gap=1 / 60, first_id=100), timedelta(seconds=-15))
    with serve(as_page_change(pl.concat([early, story]))) as server:
        with watching(store=path, stream_url=server.url, wiki=["de"]):
            wait_for(lambda: status(path).clock)
        with closing(Store(path, write=True)) as store:
            position = json.loads(store.get("position")) | {"since": ahead, "latest": ahead}
            position["places"] = [place | {"timestamp": 1000 * ahead} for place in position["places"]]
            store.set(closed=None)
            store.sql.execute("DELETE FROM checkpoint")
        play(path, [Batch(edits=pl.concat([early, wrong]), until=ahead, position=json.dumps(position))], ends=False)
        with watching(store=path, stream_url=server.url, alerts=alerts) as said:
            wait_for(lambda: QUAKE in alerts.read_text())
            wait_for(lambda: logged(path) == 37)
    log = read_edits(path)
    assert log["known_at"].to_list() == [*early["timestamp"], *[early["timestamp"][-1]] * 20, *story["timestamp"]]
    assert max(status(path).clock, *(event.end for event in stored(path))) <= story["timestamp"][-1]
    assert any("set back" in line for line in said)


def assert_its_card_leads_to_the_wiki(path, title, claim, rev_id):
    def opened(url):
        return lxml.html.fromstring(httpx.get(url, trust_env=False, timeout=60).raise_for_status().text)

    with dashboard(path, port=0) as address:
        (card,) = opened(address).xpath("//article[h2/a = $title]", title=title)
        assert claim in card.text_content()
        story = opened(address + card.xpath("h2/a/@href")[0].lstrip("/"))
    (told,) = story.xpath("//li[@class='claim'][contains(., $claim)]", claim=claim)
    links = {link.text: link.get("href") for link in told.iter("a")}
    assert links["news.example"] == "https://news.example/dam"
    added = opened(links["See the edit"]).xpath("//td[contains(@class, 'diff-addedline')]")
    assert "".join(cell.text_content() for cell in added).strip() == f"{claim}<ref>https://news.example/dam</ref>"
    assert str(rev_id) in opened(links["history"]).xpath("//*[@id='pagehistory']//@data-mw-revid")


def test_a_story_on_a_real_mediawiki_is_quoted_followed_and_retracted(mediawiki, path, tmp_path):
    title, alerts = "Lake Ferrand dam collapse", tmp_path / "alerts.jsonl"
    today = datetime.now(UTC)
    claim = f"On {today.day} {today:%B %Y}, the dam collapsed and flooded four villages in the valley below."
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
        text += f"\n{claim}<ref>https://news.example/dam</ref>\n\n"
        claiming = mediawiki.edit(title, text, "Witness")
        wait_for(lambda: read_edits(path).filter(title=title)["claims"].list.len().sum())
        for n in range(7):
            text += f"* {n}\n"
            mediawiki.edit(title, text, f"Reporter{n}")
        (story,) = wait_for(lambda: told("story"))
        assert (story["quote"]["sentence"], story["quote"]["sources"]) == (claim, ["https://news.example/dam"])
        assert story["event"]["pages"][0]["url"].startswith(mediawiki.url)
        (event,) = [event for event in stored(path) if event.title == title]
        assert claim in [said.sentence for said in event.claims]
        assert_its_card_leads_to_the_wiki(path, title, claim, claiming)
        assert event.id in {found.id for found in detect(path)}
        # There, text counts from its edit and not from its arrival, so the story has another start and id.
        assert (title, claim) in {
            (found.title, found.headline) for found in detect(last="10m", api_url=mediawiki.api_url)
        }

        mediawiki.move(title, "Ferrand flood")
        wait_for(lambda: "Ferrand flood" in [event.title for event in stored(path)])
        mediawiki.hide(story["quote"]["rev_id"])
        wait_for(lambda: claim.encode() not in bytes_on_disk(path))
        mediawiki.delete("Ferrand flood")
        assert wait_for(lambda: told("retraction"))[0]["thread"] == story["thread"]
