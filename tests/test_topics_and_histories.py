"""`history`, and `fetch` of a topic or of the busy pages, on a real MediaWiki against that wiki's own dump."""

import re
from datetime import UTC, datetime, timedelta
from itertools import count

import httpx
import polars as pl
import pytest
from loopback_api import serving
from mediawiki import running
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from wikiquake import InputError, detect, extract, fetch, fetching, history, read_edits, read_events, simulate
from wikiquake.action_api import ApiError
from wikiquake.cli import app
from wikiquake.fetching import plan
from wikiquake.knowledge.places import default_cache
from wikiquake.outputs.formats import FORMATS_BY_SUFFIX

START = datetime(2015, 3, 1, tzinfo=UTC)
PERIOD = {"start": START, "end": START + timedelta(days=12)}
DEATH = datetime(2018, 6, 5, 9, tzinfo=UTC)
USERS = ("Ann", "Bo", "Cy", "Di", None)
BUSY = 4


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    """A flood on three busy pages among quiet ones, and years later a poet's death and a painter's."""
    with running(tmp_path_factory.mktemp("wiki")) as wiki:
        before = START - timedelta(days=40)
        for title, target in {"Barrage": "Dam", "Downpour": "Rain", "O. Venn": "Orla Venn"}.items():
            wiki.edit(title, f"#REDIRECT [[{target}]]", "Ann", at=before)
        wiki.edit("Rain", "Water.", "Ann", at=before)
        wiki.edit("Quiet 0", "A long and quiet page. " * 9, "Ann", at=before)
        wiki.edit("Quiet 0", "", None, at=START)
        for day in range(12):
            text = f"Day {day}. " * 20 + "[[Dam]] [[Flood]]" * (day == 6)
            wiki.edit(f"Quiet {day // 2}", text, "Bo", at=START + timedelta(days=day, minutes=1))
        links = {"Flood": "[[Barrage]] [[Downpour]]", "Dam": "[[Flood]] [[Rain]]", "Rescue": "[[Flood]] [[Dam]]"}
        for title, text in links.items():
            for n in range(10):
                words = f"{text} [[Category:Water]] torrent breach" + " more" * n
                wiki.edit(title, words, USERS[n % 5], at=START + timedelta(days=6, hours=1, minutes=n))
        life = "'''Orla Venn''' (born 2 May 1950) is a painter."
        for year in (2012, 2013, 2014):
            wiki.edit("Orla Venn", f"{life} She showed in {year}.", "Ann", at=DEATH.replace(year=year))
        died = "'''Orla Venn''' (2 May 1950 – 5 June 2018) was a painter."
        for n, user in enumerate(USERS):
            wiki.edit("Orla Venn", died + " She is mourned." * n, user, at=DEATH + timedelta(minutes=n))
        wiki.edit("Pim Tarn", "'''Pim Tarn''' (born 2 May 1950) is a poet.", "Ann", at=before)
        died = "'''Pim Tarn''' (2 May 1950 – 5 June 2016) was a poet."
        for n, user in enumerate(USERS[:4]):
            wiki.edit("Pim Tarn", died + " He is mourned." * n, user, at=DEATH.replace(year=2016, minute=n))
        wiki.run_jobs()
        wiki.expire_recent_changes(datetime.now(UTC) - timedelta(days=30))
        wiki.export = wiki.dump()
        yield wiki


@pytest.fixture
def counting(wiki):
    """The wiki behind a server that fails once `allowed` requests are used up."""

    def answer(params):
        server.allowed -= 1
        return client.get(wiki.api_url, params=params).json() if server.allowed >= 0 else (500, {}, b"")

    with httpx.Client(trust_env=False) as client, serving(answer) as server:
        server.allowed = 1000
        yield server


def stories(detection):
    return [(e.id, e.score, [(p.title, p.edits) for p in e.pages], e.edges, e.headline) for e in detection]


def test_the_busy_pages_give_the_events_of_the_dump(wiki, tmp_path, counting):
    told = []
    fetch(tmp_path / "api", **PERIOD, api_url=counting.url, words=True, over_edits=BUSY, announce=told.append)
    extract(wiki.export, tmp_path / "dump", **PERIOD, words=True, jobs=1)
    ours, theirs = read_edits(tmp_path / "api"), read_edits(tmp_path / "dump")
    assert_frame_equal(ours.select("rev_id", "delta"), theirs.select("rev_id", "delta"))
    assert set(ours.filter(pl.col("links").is_not_null())["title"]) == {"Flood", "Dam", "Rescue"}
    assert sum(len(each["revids"].split("|")) for each in counting.asked if "content" in each.get("rvprop", "")) == 30
    assert "listing" in told[0]
    assert "reading 30 edits of 3 pages takes at least 3 requests" in told[1]
    for method in ("coreference", "coburst-text", "coburst-entity", "coburst-pmi"):
        lenient = {"theta": 0.1, "burst_cost": 0.1, "burst_scaling": 1.1} if "burst" in method else {}
        lenient |= {"min_linking_pages": 1} if "pmi" in method else {}
        found = []
        for as_published in (True, False):
            options = {"over_edits": BUSY, "as_published": as_published, **lenient}
            expected = stories(detect(tmp_path / "dump", method, **options))
            assert stories(detect(tmp_path / "api", method, **options)) == expected
            found += expected
        assert found, method
    with pytest.raises(InputError, match=f"Give --over-edits {BUSY} or more"):
        detect(tmp_path / "api", "coreference")


@pytest.mark.parametrize(
    ("choice", "titles"),
    [
        ({"pages": ["barrage", "[[Rescue#Boats|boats]]"]}, {"Dam", "Rescue"}),
        ({"categories": "Category:Water"}, {"Dam", "Flood", "Rescue"}),
        ({"pages": "Flood", "linked": True}, {"Dam", "Flood", "Rain"}),
    ],
)
def test_a_topic_is_its_pages_part_of_the_dump(wiki, tmp_path, choice, titles):
    fetch(tmp_path, api_url=wiki.api_url, words=True, **choice)
    theirs = read_edits(wiki.export, words=True).filter(pl.col("title").is_in(titles))
    assert_frame_equal(read_edits(tmp_path, words=True).drop("bot", "tags"), theirs.drop("bot", "tags"))
    with pytest.raises(InputError, match="another choice of pages"):
        fetch(tmp_path, api_url=wiki.api_url, words=True, pages="Rain")


def test_a_history_reads_the_busy_days_and_tells_what_the_dump_does(wiki, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "SHORT_HISTORY", 5)
    titles = [f"{wiki.url}/index.php?title=O._Venn", "pim Tarn"]
    ours = history(titles, api_url=wiki.api_url, tables=tmp_path, min_confidence=0.3)
    assert stories(ours) == stories(history(titles, wiki.export, min_confidence=0.3))
    assert [(event.title, event.kind == "death") for event in ours] == [("Pim Tarn", True), ("Orla Venn", True)]
    assert ours[0].score < ours[1].score
    painter = read_edits(tmp_path).filter(title="Orla Venn")
    assert painter["claims"].is_not_null().to_list() == [False] * 3 + [True] * 5
    before, last = painter["rev_id"][2], painter["rev_id"][-1]
    assert ours[1].developments[-1].diff_url == f"{wiki.url}/index.php?oldid={before}&diff={last}"


def test_a_history_resumes_and_then_leaves_nothing(wiki, counting, monkeypatch):
    monkeypatch.setattr(fetching, "_PAGES_A_LISTING", 1)
    monkeypatch.setattr(fetching, "EDITS_A_PART", 1)
    titles = ["Orla Venn", "Flood", "Dam"]
    whole = history(titles, api_url=counting.url)
    needed = len(counting.asked)
    for attempt in count(1):
        counting.allowed = needed // 2
        try:
            resumed = history(titles, api_url=counting.url)
            break
        except ApiError:
            assert attempt < 9
    assert attempt > 1
    assert list(resumed) == list(whole) != []
    assert resumed.manifest.edits == whole.manifest.edits
    assert list((default_cache() / "histories").iterdir()) == []


@pytest.mark.parametrize("suffix", ["", *{format: suffix for suffix, format in FORMATS_BY_SUFFIX.items()}.values()])
def test_the_command_writes_every_format(wiki, tmp_path, suffix):
    path = tmp_path / f"timeline{suffix}"
    result = CliRunner().invoke(app, ["history", "Orla_Venn", "--api-url", wiki.api_url, "-o", str(path)])
    assert re.search(r"reading 8 edits of 1 page takes at least 2 requests, or 1 minute", result.stderr)
    written = pl.read_parquet(path).write_json() if suffix == ".parquet" else path.read_text(encoding="utf-8")
    assert "5 June 2018" in written


def test_mistakes_are_named(wiki, tmp_path):
    asked = {"api_url": wiki.api_url}
    for message, call in {
        "has no page 'Orla Wenn'": lambda: history("Orla Wenn", **asked),
        "Did you mean 'Orla Venn'": lambda: history("Orla Wenn", wiki.export),
        "one wiki at a time": lambda: history("de.wikipedia.org/wiki/A", wiki.export, wiki="fr"),
        "no title holds": lambda: history("Dam|Flood", **asked),
        "holds no such page": lambda: fetch(tmp_path, categories="Fire", **asked),
        "--page or --category too": lambda: fetch(tmp_path, **PERIOD, linked=True, **asked),
        "give --from": lambda: fetch(tmp_path, **asked),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
    assert fetch(tmp_path, categories="Water", **asked).pages == 3
    assert list((default_cache() / "histories").glob("*")) == []


def test_a_history_reads_a_table_in_its_own_spelling(tmp_path):
    edits = simulate(edits=5_000, days=1).edits.select("timestamp", "title", "user", "comment")
    title = detect(edits)[0].title
    edits = edits.filter(title=title)
    table, output = tmp_path / "own.csv", tmp_path / "timeline.jsonl"
    text = edits.rename({"title": "Stück"}).write_csv(datetime_format="%S.%M.%H %d/%m/%Y")
    table.write_text(text, encoding="cp1252", errors="replace")
    spelling = ["--column", "title=Stück", "--encoding", "cp1252", "--time-format", "%S.%M.%H %d/%m/%Y"]
    result = CliRunner().invoke(app, ["history", title, "-i", str(table), "-o", str(output), *spelling])
    assert result.exit_code == 0, result.output
    assert list(read_events(output)) == list(history(title, edits)) != []
    with pytest.raises(InputError, match="Name it with --input"):
        history(title, api_url="http://127.0.0.1:1/api.php", columns={"title": "page"})
