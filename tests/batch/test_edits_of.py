"""`edits_of` against each page's counts, and against edits whose fate is known."""

from datetime import timedelta

import polars as pl
import pytest

import wikiquake
from wikiquake.model.simulated import DEFAULT_START


@pytest.fixture(scope="module")
def edits():
    return wikiquake.simulate(edits=12_000, days=2, seed=3, links=True).edits


def assert_counted(event, found):
    key = "title" if event.pages[0].page_id is None else "page_id"
    counts = {(wiki, name): count for wiki, name, count in found.group_by("wiki", key).len().rows()}
    assert counts == {(page.wiki, getattr(page, key)): page.edits for page in event.pages if page.edits}
    assert found["timestamp"].is_sorted()
    assert found["timestamp"].is_between(event.start, event.end).all()


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        ("fused", {}),
        ("spike", {}),
        ("spike", {"as_published": True}),
        ("coedit", {}),
        ("coedit", {"as_published": True}),
        ("coedit", {"update_minutes": 120}),
        ("coreference", {}),
        ("coreference", {"as_published": True}),
    ],
)
def test_each_page_has_the_edits_that_the_event_counts(edits, method, parameters):
    events = wikiquake.detect(edits, method, **parameters)[:3]
    assert events
    for event in events:
        found = wikiquake.edits_of(event, edits, **parameters)
        assert found.columns == wikiquake.read_edits(edits.head(5)).columns
        assert_counted(event, found)


@pytest.mark.parametrize("method", ["fused", "spike", "coedit"])
def test_on_a_real_capture(real_captures, method):
    edits = wikiquake.read_edits(real_captures[0])
    events = wikiquake.detect(edits, method)[:3]
    assert events
    for event in events:
        assert_counted(event, wikiquake.edits_of(event, edits))


def test_edits_of_a_dormant_page_are_left_out_of_a_long_story(monkeypatch):
    for module in ("counted", "fused.scoring.scorer", "fused.grouping.stories"):
        monkeypatch.setattr(f"wikiquake.methods.{module}.LONGEST_FOLLOWED", 24 * 3600)
    crowd = [(hour * 60 + turn * 10, f"U{hour}x{turn}") for hour in range(72) for turn in range(4)]
    rows = [(minute, "2040 Velmora earthquake", user) for minute, user in crowd]
    rows += [(minute + 1, "Velmora", user) for minute, user in [*crowd[:24], (60 * 60, "Latecomer")]]
    timed = [(DEFAULT_START + timedelta(minutes=minute), title, user) for minute, title, user in sorted(rows)]
    edits = pl.DataFrame(timed, ["timestamp", "title", "user"], orient="row")
    (event,) = wikiquake.detect(edits)
    assert event.end - event.start > timedelta(hours=60)
    found = wikiquake.edits_of(event, edits).filter(title="Velmora")
    assert found["user"].to_list() == [user for _, user in crowd[:24]]


def test_minor_edits_bots_and_other_runs_are_left_out_of_a_spike():
    first = DEFAULT_START
    users = ["Early", "A", "B", "TidyBot", "C", "Minor", "D", "E", "Late"]
    times = [first + timedelta(minutes=minute) for minute in (0, 100, 101, 102, 103, 104, 105, 106, 200)]
    edits = pl.DataFrame({"timestamp": times, "title": "Dam", "user": users, "minor": [u == "Minor" for u in users]})
    (event,) = wikiquake.detect(edits, "spike")
    assert wikiquake.edits_of(event, edits)["user"].to_list() == list("ABCDE")
    for source, parameters in ((edits.filter(pl.col("user") != "C"), {}), (edits, {"as_published": True})):
        with pytest.raises(wikiquake.InputError, match="do not give the counts"):
            wikiquake.edits_of(event, source, **parameters)
