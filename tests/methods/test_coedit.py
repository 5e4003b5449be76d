from dataclasses import asdict
from itertools import combinations, pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import at, edit, table

from wikiquake.errors import InputError
from wikiquake.methods import causal
from wikiquake.methods.coedit import Coedit
from wikiquake.methods.coedit.report import MAX_PAGES_WITH_EDGES
from wikiquake.model.edits import conform, no_edits

DAY = 24 * 60

random_edits = st.lists(
    st.builds(
        edit,
        st.integers(0, 11).map(lambda step: step * DAY // 4),
        st.sampled_from("ABCDEF"),
        st.sampled_from(["Ann", "Bo", "Cy", "Di", "Ed", "TidyBot", None]),
        wiki=st.sampled_from(["enwiki", "enwiki", "dewiki"]),
        delta=st.sampled_from([50, 7, -50]),
    ),
    min_size=40,
    max_size=100,
)
methods = st.sampled_from(
    [Coedit(as_published=True), Coedit(min_page_editors=2), Coedit(min_page_editors=1, slot_hours=31)]
)


def events_of(rows, **parameters):
    return causal.run(Coedit(**parameters).tracker(), [table(rows)])


def stories(rows, **parameters):
    return [{page.title for page in event.pages} for event in events_of(rows, **parameters)]


def team(titles, users=("Ann", "Bo", "Cy"), minutes=60, **columns):
    return [edit(minutes, title, user, **columns) for user in users for title in titles]


def sweep(pages):
    return team([f"Village {number}" for number in range(pages)], ["Sweeper"])


def test_an_event_tells_its_pages_edges_and_evidence():
    rows = [*team(["Dam", "Flood"], item="Q1"), edit(90, "Flood", "Di"), edit(120, "Flood", "Di", item="Q2")]
    (event,) = events_of(rows)
    assert [(p.title, p.item, p.edits, p.editors) for p in event.pages] == [("Flood", "Q2", 5, 4), ("Dam", "Q1", 3, 3)]
    assert event.pages[0].url == "https://en.wikipedia.org/wiki/Flood"
    assert [(edge.source, edge.target, edge.weight) for edge in event.edges] == [(0, 1, 3)]
    assert (event.title, event.score, event.status) == ("Flood", 1.5, "active")
    assert (event.start, event.end, event.detected_at) == (at(60), at(120), at(DAY))
    assert event.evidence == ("4 editors made 5 edits to the lead page", "3 editors edited both pages")


def test_a_sweep_comes_first_as_published_and_is_no_event_corrected():
    rows = team(["Dam", "Flood"]) + sweep(200)
    swept, story = events_of(rows, as_published=True)
    assert (len(swept.pages), swept.score, story.score) == (200, 99.5, 1.5)
    assert swept.evidence[1] == "1 editor edited all 200 pages"
    assert len(swept.edges) == MAX_PAGES_WITH_EDGES * (MAX_PAGES_WITH_EDGES - 1) / 2
    assert stories(rows) == [{"Dam", "Flood"}]


def test_a_patroller_does_not_join_two_stories():
    rows = team("AB") + team("CD", ["Di", "Ed", "Flo"]) + team("ABCD", ["Sweeper"]) + sweep(40)
    assert sorted(stories(rows), key=min) == [set("AB"), set("CD")]
    assert stories(rows, max_editor_pages=0) == [set("ABCD")]


def test_equally_dense_stories_are_one_subgraph_until_it_is_split():
    rows = [row for pair in ("AB", "BC", "CA", "XY", "YZ", "ZX") for row in team(pair, [f"Fan of {pair}"])]
    assert stories(rows, as_published=True) == [set("ABCXYZ")]
    assert sorted(stories(rows, as_published=True, split_components=True), key=min) == [set("ABC"), set("XYZ")]


@pytest.mark.parametrize(
    "rows",
    [
        team("AB", bot=True),
        team("AB", ["Ann", "Bo"]),
        team("AB", [f"2001:DB8:0:0:0:0:0:{host}" for host in range(1, 4)]),
        team("AB", tags=["mw-undo"]),
        team("AB", delta=50) + team("AB", ["Patroller"], minutes=70, delta=-50),
    ],
    ids=["bots", "two editors", "one connection", "reverts", "undone"],
)
def test_what_counts_only_as_published(rows):
    assert (stories(rows), stories(rows, as_published=True)) == ([], [set("AB")])


@pytest.mark.parametrize(
    "rows",
    [
        [],
        team("AB", namespace=1),
        team("AB", [None]),
        team("A") + team("B", wiki="dewiki"),
        team("A") + team("B", minutes=DAY),
    ],
    ids=["nothing", "talk pages", "hidden editors", "two wikis", "two slots"],
)
def test_what_never_joins_pages(rows):
    assert stories(rows, as_published=True) == []


def test_a_revert_after_the_slot_changes_nothing():
    rows = team("AB", minutes=DAY - 1, delta=50) + team("AB", ["Patroller"], minutes=DAY, delta=-50)
    assert stories(rows) == [set("AB")]


def test_each_wiki_and_slot_has_its_own_quota():
    rows = [
        row
        for wiki in ("enwiki", "dewiki")
        for minutes in (0, 5 * DAY)
        for titles, users in (("AB", "abc"), ("CD", "defg"))
        for row in team(titles, users, minutes, wiki=wiki)
    ]
    found = [(e.pages[0].wiki, e.title, e.detected_at, e.status) for e in events_of(rows, events_per_slot=1)]
    slots = [(at(DAY), "ended"), (at(6 * DAY), "active")]
    assert sorted(found) == [(wiki, "C", *slot) for wiki in ("dewiki", "enwiki") for slot in slots]


def test_time_alone_closes_a_slot():
    midnight = int(at(DAY).timestamp())
    state, early = causal.step(causal.State(Coedit().tracker()), table(team("AB")), until=midnight - 1)
    state, (event,) = causal.step(state, no_edits(), until=midnight)
    assert (early, event.status, causal.finish(state)) == ([], "ended", [])


@given(st.dictionaries(st.sampled_from("uvwxyz"), st.sets(st.sampled_from("ABCDEFG"), max_size=4)))
def test_each_published_event_is_the_densest_of_what_is_left(pages_by_editor):
    def density(chosen):
        return sum({*pair} <= pages for pair in combinations(chosen, 2) for pages in pages_by_editor.values()) / len(
            chosen
        )

    rows = [row for user, pages in pages_by_editor.items() for row in team(sorted(pages), [user])]
    tracker = Coedit(as_published=True, peeling_passes=50).tracker()
    state, _ = causal.step(causal.State(tracker), table(rows))
    left = set("ABCDEFG")
    for event in causal.finish(state):
        titles = {page.title for page in event.pages}
        best = max(density(chosen) for size in range(len(left)) for chosen in combinations(left, size + 1))
        assert titles <= left
        assert (event.score, density(titles)) == pytest.approx((best, best), abs=1e-6)
        left -= titles
    assert not left or density(left) == 0


@given(methods, random_edits, st.lists(st.integers(0, 100), max_size=8))
def test_any_chunking_gives_the_same_events(method, rows, cuts):
    edits = table(rows)
    chunks = [edits[start:stop] for start, stop in pairwise([0, *sorted(cuts), 100])]
    assert causal.run(method.tracker(), chunks) == causal.run(method.tracker(), [edits])


@given(methods, random_edits, st.integers(DAY, 3 * DAY).map(at))
def test_later_edits_change_no_earlier_detection(method, rows, cut):
    def detections(rows):
        events = causal.run(method.tracker(), [table(rows)])
        return {(event.id, event.detected_at) for event in events if event.detected_at < cut}

    assert detections(row for row in rows if row["timestamp"] < cut) == detections(rows)


def test_the_parameters_show_what_runs():
    assert None not in asdict(Coedit()).values()
    assert (Coedit().events_per_slot, Coedit(as_published=True).events_per_slot) == (20, 10)
    assert Coedit(as_published=True, events_per_slot=3).events_per_slot == 3


@pytest.mark.parametrize(
    ("name", "value"), [("events_per_slot", 0), ("slot_hours", 0), ("peeling_passes", "2"), ("max_editor_pages", -1)]
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(InputError, match=name):
        Coedit(**{name: value})


def test_the_corrections_find_the_model_labelled_stories_of_real_captures(real_data):
    verdicts, found = [], set()
    for capture in sorted(real_data.glob("captures/*.csv.gz")):
        edits = conform(pl.read_csv(capture, try_parse_dates=True, schema_overrides={"new": pl.Boolean}))
        path = capture.with_name(capture.name.replace("csv.gz", "labels.tsv"))
        labels = pl.read_csv(path, separator="\t", quote_char=None).rows_by_key("title", named=True, unique=True)
        events = causal.run(Coedit().tracker(), [edits])
        assert causal.run(Coedit().tracker(), edits.iter_slices(9973)) == events
        leads = [labels.get(event.title, {"label": "no"}) for event in events if event.pages[0].wiki == "enwiki"]
        verdicts += [lead["label"] == "event" for lead in leads if lead["label"] in ("event", "no")]
        found |= {lead["story"] for lead in leads if lead["label"] == "event"}
    assert sum(verdicts) / len(verdicts) >= 0.75
    assert len(found) >= 30
