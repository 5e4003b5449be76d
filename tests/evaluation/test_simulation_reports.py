import re

import polars as pl
import pytest

from wikiquake import detect, read_edits, simulate
from wikiquake.cli.simulate import _DEMO_EDITS, _DEMO_HEAD_START, _DEMO_STORIES
from wikiquake.evaluation.simulation import write_simulation


@pytest.fixture(scope="module")
def demo():
    return simulate(edits=_DEMO_EDITS, days=1, stories=_DEMO_STORIES, wikis=["simulated"])


def titles(simulation, **label):
    return set(simulation.labels.filter(**label)["title"])


def test_the_demo_opens_with_news_of_every_sort(demo):
    time = pl.col("timestamp")
    events = detect(demo.edits.filter(time < time.min() + _DEMO_HEAD_START), level="tip")
    sourced = [event for event in events if any(claim.sources for claim in event.claims)]
    sorts = {(event.level, event.kind) for event in sourced}
    assert sorts >= {("tip", "death"), ("breaking", "death"), ("breaking", "disaster"), ("notable", "sport")}
    assert any(event.tipped_at < event.breaking_at for event in sourced if event.tipped_at and event.breaking_at)
    hoaxes = {
        (event.status, "new_editors_only" in event.flags) for event in events if event.title in titles(demo, why="Hoax")
    }
    assert hoaxes == {("active", True), ("retracted", True)}


def test_hoaxes_are_withdrawn_fixtures_never_break_and_headlines_have_the_last_toll(demo):
    events = {event.title: event for event in detect(demo.edits, level="tip")}
    assert {(events[title].status, events[title].breaking_at) for title in titles(demo, why="Hoax")} == {
        ("retracted", None)
    }
    fixtures = titles(demo, category="sport") | titles(demo, category="entertainment")
    assert {event.level for title, event in events.items() if title in fixtures} <= {
        "tip",
        "notable",
    }
    reports = demo.edits.join(demo.texts, on="rev_id").sort("rev_id").filter(pl.col("added").str.contains("killing"))
    assert reports["title"].n_unique() < reports.height
    for (title,), rows in reports.group_by("title"):
        tolls = [int(re.search(r"at least (\d+)", text)[1]) for text in rows["added"]]
        assert tolls == sorted(set(tolls))
        assert f"at least {tolls[-1]} people" in events[title].headline


@pytest.mark.parametrize("ending", ["xml", "csv", "jsonl", "parquet"])
def test_every_format_gives_the_same_claims(tmp_path, ending):
    simulation = simulate(edits=7000, days=2, stories=24, links=True, seed=1)
    write_simulation(simulation, path := tmp_path / f"wiki.{ending}")

    def said(edits):
        saying = edits.filter(pl.col("claims").list.len() + pl.col("withdrawn").list.len() > 0)
        return saying.sort("rev_id").select("rev_id", "claims", "withdrawn").rows()

    expected = said(simulation.edits)
    assert said(read_edits(path)) == expected
    assert len(expected) == simulation.texts.height
    assert {claim["kind"] for _, claims, _ in expected for claim in claims} >= {"death", "disaster", "election"}
    assert any(withdrawn == ["death"] for *_, withdrawn in expected)
    sources = [url for _, claims, _ in expected for claim in claims for url in claim["sources"]]
    assert sources
    assert all(re.match(r"https://\w+\.example\.(com|net|org)/", url) for url in sources)
