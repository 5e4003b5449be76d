"""`fetch` on a real MediaWiki, against that wiki's own dump."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import httpx
import polars as pl
import pytest
from loopback_api import serving
from mediawiki import running
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from wikiquake import InputError, detect, extract, fetching
from wikiquake.action_api import ApiError
from wikiquake.batch import latest
from wikiquake.cli import app
from wikiquake.fetching import fetch
from wikiquake.model.edits import FACT_COLUMNS
from wikiquake.sources.api import Site, listing
from wikiquake.sources.load import load_edits
from wikiquake.sources.options import ReadOptions

START = (datetime.now(UTC) - timedelta(days=5)).replace(hour=0, minute=0, second=0, microsecond=0)
END = START + timedelta(days=3)
PERIOD = {"start": START, "end": END}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    with running(tmp_path_factory.mktemp("wiki")) as wiki:
        wiki.edit("Dam", "The [[river]] & its <b>[[Valley]]</b>.", at=START - timedelta(days=9))
        secret = wiki.edit("Dam", "[[river]] [[Secret]]", at=START - timedelta(seconds=1))
        wiki.make_bot("Tidy")
        hours = (START + timedelta(hours=3 * n) for n in count())
        wiki.edit("Dam", 'The [[river]] "burst" in a [[Flood|flood]]. <!-- [[No]] -->', "Ann", "news", at=next(hours))
        wiki.hide(secret, "content")
        at = next(hours)
        for title in ("Flood", "Zürich & co", "Talk:Flood", "Doomed", "Lost"):
            wiki.edit(title, f"About {title}: [[dam]] [[Category:Water]] [[Project:About]] [[a&b]]", None, at=at)
        wiki.undo("Flood", wiki.edit("Flood", "[[Hoax]] nonsense", None, at=next(hours)), "Ann", at=next(hours))
        wiki.edit("Flood", "", "Ann", at=next(hours))
        wiki.rollback("Flood", "Ann", at=next(hours))
        libel = wiki.edit("Flood", "[[Libel]]", "Ann", "libel", at=next(hours))
        wiki.edit("Flood", "[[dam]] [[Rain]] fell heavily", "Tidy", at=next(hours), bot=1, minor=1)
        wiki.hide(libel)
        wiki.move("Flood", "Great flood", at=next(hours))
        wiki.edit("Great flood", "[[dam]] [[Rain]] [[Rain|rains]] [[Rescue]] began", at=next(hours))
        wiki.delete("Doomed", at=next(hours))
        wiki.delete("Lost", at=next(hours))
        wiki.restore("Lost", at=next(hours))
        wiki.edit("Barrage", "#REDIRECT [[Dam]]", at=END)
        wiki.edit("Dam", "[[Later]]", at=END)
        wiki.edit("Orla Venn", "'''Orla Venn''' (born 2 May 1950) is a painter.", "Ann", at=START - timedelta(days=9))
        died = f"'''Orla Venn''' (2 May 1950 – {START.day} {START:%B %Y}) was a painter."
        wiki.edit("Orla Venn", died, "Ann", at=START + timedelta(hours=1))
        wiki.run_jobs()
        yield wiki


def loaded(folder):
    return load_edits(folder, ReadOptions(words=True))


def assert_same(ours, theirs, *apart):
    assert_frame_equal(ours.edits.drop(apart), theirs.edits.drop(apart))
    assert_frame_equal(ours.page_days, theirs.page_days)
    assert_frame_equal(ours.redirects, theirs.redirects)


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(fetching, "EDITS_A_LISTING", 4)
    monkeypatch.setattr(fetching, "EDITS_A_PART", 2)
    monkeypatch.setitem(listing._ALL_REVISIONS, "arvlimit", 4)


@pytest.mark.parametrize("namespaces", [(0,), None])
def test_the_api_gives_the_tables_of_the_wikis_own_dump(wiki, tmp_path, namespaces):
    extract(wiki.dump(), tmp_path / "dump", **PERIOD, words=True, namespaces=namespaces, jobs=1)
    done = fetch(tmp_path / "api", **PERIOD, api_url=wiki.api_url, words=True, namespaces=namespaces)
    ours = loaded(tmp_path / "api")
    assert_same(ours, loaded(tmp_path / "dump"), "bot", "tags")
    assert (done.revisions, done.pages, done.until) == (ours.edits.height, ours.edits["title"].n_unique(), END)
    assert ours.edits["links"][0].to_list() == ["Flood"]
    assert ours.edits.filter(title="Orla Venn")["claims"][0][0]["kind"] == "death"
    assert ours.edits.filter("bot")["user"].to_list() == ["Tidy"]
    assert {"mw-undo", "mw-rollback", "mw-reverted"} <= set(ours.edits["tags"].explode())
    assert ours.redirects["title"].to_list() == ["Barrage", "Flood"]
    assert "Libel" not in set(ours.edits["links"].explode())


def test_without_text_only_what_text_tells_is_missing(wiki, tmp_path):
    fetch(tmp_path / "text", **PERIOD, api_url=wiki.api_url, text=True)
    arguments = ["--from", START.isoformat(), "--to", END.isoformat(), "--api-url", wiki.api_url]
    result = CliRunner().invoke(app, ["fetch", *arguments, "-o", str(tmp_path / "plain")])
    plain, text = loaded(tmp_path / "plain").edits, loaded(tmp_path / "text").edits
    assert f"holds {text.height} revisions" in result.stderr
    read = "claims", "withdrawn", "links", "links_touched", *FACT_COLUMNS
    assert_frame_equal(plain.drop(read), text.drop(read))
    assert plain["links"].count() == plain["claims"].count() == 0 < text["claims"].count()
    assert plain["page_categories"].count() == 0 < text["page_categories"].count()


def test_the_latest_edits_are_read_while_there_is_time(wiki, monkeypatch):
    def deaths():
        return [event.title for event in detect(last="7d", api_url=wiki.api_url, level="tip") if event.kind == "death"]

    assert deaths() == ["Orla Venn"]
    monkeypatch.setattr(latest, "TEXT_SECONDS", 0)
    with pytest.warns(UserWarning, match=r"the text of (\d+) of \1 edits worth reading was not read.*time"):
        assert deaths() == []


def test_the_latest_edits_outlast_a_failure_to_read_their_text(wiki):
    def answer(params):
        if "content" in params.get("rvprop", ""):
            return {"error": {"code": "readapidenied", "info": "No text."}}
        return httpx.get(wiki.api_url, params=params).json()

    with serving(answer) as server, pytest.warns(UserWarning, match="was not read.*No text"):
        assert detect(last="7d", api_url=server.url).manifest.inputs[0].edits > 10


def test_a_failure_at_any_point_loses_and_doubles_nothing(wiki, tmp_path, request):
    fetch(tmp_path / "whole", **PERIOD, api_url=wiki.api_url, words=True)
    request.getfixturevalue("small_steps")
    allowed = 0

    def answer(params):
        nonlocal allowed
        allowed -= 1
        return client.get(wiki.api_url, params=params).json() if allowed >= 0 else (500, {}, b"")

    with httpx.Client() as client, serving(answer) as server:
        for attempt in count(1):
            allowed = attempt
            try:
                fetch(tmp_path / "cut", **PERIOD, api_url=server.url, words=True)
                break
            except ApiError:
                with pytest.raises(InputError, match="`wikiquake fetch` again"):
                    loaded(tmp_path / "cut")
        allowed = 0
        again = fetch(tmp_path / "cut", **PERIOD, api_url=server.url, words=True)
    assert attempt > 5
    assert_same(loaded(tmp_path / "cut"), loaded(tmp_path / "whole"))
    assert (
        pl.read_parquet(tmp_path / "cut" / "edits").height == again.revisions == loaded(tmp_path / "whole").edits.height
    )


def test_an_interrupt_between_a_file_and_its_record_doubles_nothing(wiki, tmp_path, small_steps, monkeypatch):
    whole = fetch(tmp_path / "whole", **PERIOD, api_url=wiki.api_url)
    save, calls = fetching.save_manifest, count()

    def interrupted(*arguments):
        if next(calls) % 2:
            raise KeyboardInterrupt
        save(*arguments)

    monkeypatch.setattr(fetching, "save_manifest", interrupted)
    for _ in range(30):
        with suppress(KeyboardInterrupt):
            assert fetch(tmp_path / "cut", **PERIOD, api_url=wiki.api_url) == whole
            break
    assert_same(loaded(tmp_path / "cut"), loaded(tmp_path / "whole"))
    assert pl.read_parquet(tmp_path / "cut" / "edits").height == whole.revisions


def test_a_folder_is_resumed_only_as_it_was_begun(wiki, tmp_path):
    first = fetch(tmp_path, **PERIOD, api_url=wiki.api_url)
    manifest = (tmp_path / "manifest.json").read_text()
    with pytest.raises(InputError, match="fetched with another --to and --text"):
        fetch(tmp_path, start=START, api_url=wiki.api_url, text=True)
    with pytest.raises(InputError, match="not written by `extract`"):
        extract(wiki.dump(), tmp_path, jobs=1)
    assert (tmp_path / "manifest.json").read_text() == manifest
    next((tmp_path / "edits").iterdir()).unlink()
    assert fetch(tmp_path, **PERIOD, api_url=wiki.api_url) == first
    assert loaded(tmp_path).edits.height == first.revisions
    (tmp_path / "manifest.json").write_text(json.dumps(json.loads(manifest) | {"format_version": 99}))
    with pytest.raises(InputError, match="newer wikiquake"):
        fetch(tmp_path, **PERIOD, api_url=wiki.api_url)


@pytest.mark.parametrize("text", [False, True])
def test_a_quiet_period_gives_empty_tables(wiki, tmp_path, text):
    assert fetch(tmp_path, start="2002-01-01", end="2002-01-02", api_url=wiki.api_url, text=text).revisions == 0
    assert pl.read_parquet(tmp_path / "edits").is_empty()


def test_a_slow_fetch_is_announced_after_its_first_reply(wiki, tmp_path, small_steps, monkeypatch):
    site = Site.open(api_url=wiki.api_url)
    site.api._paced = True
    monkeypatch.setattr(Site, "open", lambda *_: site)
    monkeypatch.setattr(listing, "ROWS_A_REQUEST", 4)
    told = []
    fetch(tmp_path, **PERIOD, announce=told.append, progress=lambda stage, *_: told.append(stage))
    assert "With --contact" in told[0]
    assert sum("requests" in each for each in told) == 1


def test_a_future_period_is_refused(tmp_path):
    with pytest.raises(InputError, match="in the past"):
        fetch(tmp_path / "new", start="2999-01-01", api_url="http://127.0.0.1:1/api.php")
    assert not (tmp_path / "new").exists()
