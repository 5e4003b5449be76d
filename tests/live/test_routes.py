import json
import tomllib
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from loopback_api import serving
from planted import at, table
from typer.testing import CliRunner
from watching import DAY, QUAKE, burst, play, stored

from wikiquake import InputError, Route, WatchSettings, watch
from wikiquake.cli import app
from wikiquake.cli.routes import configured_routes
from wikiquake.live.dispatch import Desk
from wikiquake.live.mutes import mute
from wikiquake.live.schedule import Schedule
from wikiquake.live.store import reading
from wikiquake.model.filters.watchlists import Watchlist
from wikiquake.sources.feed import Batch, Deletion

GONE = Batch(news=[Deletion(after=0, wiki="enwiki", title=QUAKE)])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "watch.db"


def desk(name, to=None, **options):
    route = Route(name=name, format="table", **options)
    return Desk(
        name=name,
        wanted=route.alert_filter(),
        destinations=[to or name],
        schedule=route.schedule(),
        digest_only=route.digest_only,
        fingerprint=route.fingerprint(),
    )


def run(path, desks, *batches):
    play(path, batches, desks=desks, ends=False)


def until(minute, *rows):
    return Batch(until=int(at(minute).timestamp()), **({"edits": table(list(rows))} if rows else {}))


def sent(path, to):
    query = "SELECT body FROM deliveries JOIN alerts ON seq = alert WHERE destination = ? ORDER BY seq"
    with reading(path) as store:
        alerts = [json.loads(body) for (body,) in store.sql.execute(query, (to,))]
    return [(alert["kind"], alert["event"]["title"]) for alert in alerts]


FIRST, LATER = until(200, *burst(QUAKE)), until(1000, *burst(QUAKE, start=900, who="Late"))
WHOLE = [("story", QUAKE), ("update", QUAKE), ("retraction", QUAKE)]


def test_each_route_has_its_own_stories_through_restarts(path):
    desks = [desk("all"), desk("quakes", title="words: earthquake"), desk("rest", mute=f"[[{QUAKE}]]")]
    for batch in (FIRST, until(600, *burst("Tarnhold", 12, 500, who="C")), LATER, GONE):
        run(path, desks, batch)
    assert (sent(path, "quakes"), sent(path, "rest")) == (WHOLE, [("story", "Tarnhold")])
    assert sent(path, "all") == [WHOLE[0], ("story", "Tarnhold"), *WHOLE[1:]]


def test_an_alert_carries_the_time_zone_of_its_route(path):
    run(path, [desk("east", tz="Asia/Tokyo"), desk("plain")], FIRST)
    with reading(path) as store:
        zones = {route: json.loads(body)["zone"] for route, body in store.sql.execute("SELECT route, body FROM alerts")}
    assert zones == {"east": "Asia/Tokyo", "plain": "UTC"}


def test_a_replay_at_full_speed_sends_each_digest_at_its_time(tmp_path):
    edits, log = tmp_path / "edits.parquet", tmp_path / "digests.log"
    later = burst("2031 Tarnhold flood", start=1500, who="Late")
    table([*burst(QUAKE), *later, *burst("Port Sable", 1, start=3000)]).write_parquet(edits)
    route = Route(name="morning", alerts=log, level="notable", tz="Europe/Paris", digest="07:00", digest_only=True)
    watch(WatchSettings(replay=edits, format="none", route=[route]), say=print)
    assert [(alert["at"], alert["event"]["title"]) for alert in map(json.loads, log.read_text().splitlines())] == [
        ("2031-03-04T06:00:00Z", QUAKE),
        ("2031-03-05T06:00:00Z", "2031 Tarnhold flood"),
    ]


def test_routes_are_renamed_readdressed_added_and_brought_back(path):
    run(path, [desk("a"), desk("b"), desk("away")], FIRST)
    changed = [desk("renamed", "a"), desk("b", "corrected"), desk("new")]
    run(path, changed, until(210), LATER, GONE)
    assert (sent(path, "a"), sent(path, "corrected"), sent(path, "away")) == (WHOLE, WHOLE, WHOLE[:1])
    assert sent(path, "new") == [("briefing", QUAKE), ("story", QUAKE), WHOLE[2]]
    run(path, [*changed, desk("away")])
    assert sent(path, "away") == WHOLE[::2]


def test_a_story_muted_from_its_page_is_only_retracted(path):
    run(path, [desk("a")], FIRST)
    mute(path, stored(path)[0].id)
    run(path, [desk("a")], LATER, GONE)
    assert sent(path, "a") == WHOLE[::2]


def test_digests_come_once_with_what_is_new(path):
    desks = [desk("a", digest=f"{at(300):%H:%M}", digest_only=True)]
    for batch in (FIRST, until(301), until(302), until(600, *burst("Tarnhold", 12, 500, who="C"))):
        run(path, desks, batch)
    assert sent(path, "a") == [("digest", QUAKE)]
    run(path, desks, GONE, until(DAY + 301), until(2 * DAY + 301))
    assert sent(path, "a") == [("digest", QUAKE), ("retraction", QUAKE), ("digest", "Tarnhold")]


@pytest.mark.parametrize(
    ("time", "now", "due"),
    [
        ("07:00", "2024-03-31T04:59Z", "2024-03-30T06:00Z"),
        ("07:00", "2024-03-31T05:00Z", "2024-03-31T05:00Z"),
        ("02:30", "2024-03-31T09:00Z", "2024-03-31T01:30Z"),
        ("02:30", "2024-10-27T01:45Z", "2024-10-27T00:30Z"),
    ],
)
def test_daylight_saving(time, now, due):
    now, due = (int(datetime.fromisoformat(text).timestamp()) for text in (now, due))
    assert Schedule.named([time], "Europe/Paris").latest(now) == due


def story(title, headline=None):
    return SimpleNamespace(pages=[SimpleNamespace(title=title)], headline=headline)


@pytest.mark.parametrize(
    "entry",
    [
        "véll_dam",
        "“Véll Dam”",
        "[[Véll Dam#History|the dam]]",
        "https://en.m.wikipedia.org/wiki/V%C3%A9ll_Dam?a=b#History",
        "en.wikipedia.org/w/index.php?title=V%C3%A9ll_Dam&action=history",
        "words: vell",
        "words: has flood*",
        "pattern: ^v.ll d",
    ],
)
def test_entries(entry):
    watchlist = Watchlist([entry])
    assert (watchlist.mistakes, watchlist.matches(story("Véll Dam", "It has flooded."))) == ([], True)
    assert not watchlist.matches(story("Novella", "A flood."))


def test_plain_titles_stay_exact_and_patterns_do_not_backtrack():
    assert Watchlist(['"Vell"']).matches(story('"Vell"'))
    assert not Watchlist(["Vell", "pattern: (a+)+$"]).matches(story("Vell Dam", "a" * 5000 + "!"))


@pytest.mark.parametrize("entry", ["# note", "a|b", "words: !", "pattern: (", "https://en.wikipedia.org/?curid=1"])
def test_entries_that_match_nothing_are_reported(entry):
    route = Route(name="", title=["Vell", entry])
    assert [repr(entry) in text for text in route.warnings(route.alert_filter(), [])] == [True]
    with pytest.raises(InputError, match="nothing would be told"):
        Route(name="", title=[entry]).alert_filter()


@pytest.mark.parametrize("key", ["level", "alerts", "tz", "digest", "country", "title", "watchlist", "hook"])
def test_a_mistake_names_its_route_and_no_address(tmp_path, key):
    table(burst(QUAKE)).write_parquet(edits := tmp_path / "edits.parquet")
    config, hook = tmp_path / "watch.toml", "http://127.0.0.1:9/s3cret"
    config.write_text(f'[[route]]\nname = "sport"\nwebhook = "{hook}"\n{key} = "{hook}"')
    result = CliRunner().invoke(app, ["watch", "--replay", str(edits), "--config", str(config)])
    said = f"{result.output} {result.exception}"
    assert (result.exit_code != 0, "route 'sport'" in said, "s3cret" in said) == (True, True, False)


def test_the_command_serves_routes_and_the_doctor_sees_them(tmp_path):
    table([*burst(QUAKE), *burst("Tarnhold", 12, DAY + 500, who="C")]).write_parquet(edits := tmp_path / "e.parquet")
    config, log = tmp_path / "watch.toml", tmp_path / "quakes.log"
    config.write_text(f"[[route]]\nname = 'quakes'\nalerts = '{log}'\ncategory = 'disaster'\n")
    result = CliRunner().invoke(app, ["watch", "--replay", str(edits), "--config", str(config)])
    assert (result.exit_code, "Tarnhold" in result.output) == (0, True)
    assert [json.loads(line)["event"]["title"] for line in log.read_text().splitlines()] == [QUAKE]
    with serving(lambda _: {}) as server:
        config.write_text(f"api_url = '{server.url}'\n[[route]]\nname = 'a'\nwebhook = 'slack:{server.url}'")
        assert "slack webhook" in CliRunner().invoke(app, ["doctor", "--config", str(config), "--timeout", "2"]).output


def test_the_manuals_routes():
    manual = (Path(__file__).parents[2] / "docs" / "watching.md").read_text(encoding="utf-8")
    example = tomllib.loads(manual.partition("## Serve several desks")[2].split("```")[1].removeprefix("toml"))
    sport, morning = configured_routes(SimpleNamespace(meta=example))
    assert sport.alert_filter().mutes.matches(story("World Darts Cup"))
    assert (len(morning.schedule().times), morning.digest_only) == (2, True)
