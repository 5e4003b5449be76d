import pickle
from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import at, edit, table

from wikiquake.errors import InputError
from wikiquake.methods import causal
from wikiquake.methods.coedit import Coedit, search
from wikiquake.methods.coedit.sliding import SlidingTracker
from wikiquake.methods.coedit.slot import Slot, between, slot_edits
from wikiquake.model.edits import no_edits
from wikiquake.model.events import ranked

DAY = 24 * 60
LIVE = Coedit(update_minutes=10)

random_edits = st.lists(
    st.builds(
        edit,
        st.sampled_from([0, 5, 10, 29, 30, 60, 65, 70, 90, 130, 2 * DAY]),
        st.sampled_from("ABCDEF"),
        st.sampled_from(["Ann", "Bo", "Cy", "Di", "Ed", "TidyBot", None]),
        wiki=st.sampled_from(["enwiki", "enwiki", "enwiki", "dewiki"]),
        delta=st.sampled_from([50, 7, -50]),
    ),
    min_size=40,
    max_size=100,
)
methods = st.sampled_from(
    [
        Coedit(update_minutes=30, slot_hours=1, as_published=True),
        Coedit(update_minutes=10, slot_hours=1, min_page_editors=2, max_editor_pages=4),
        Coedit(update_minutes=7, slot_hours=31, min_page_editors=1, events_per_slot=1),
        Coedit(update_minutes=45, slot_hours=0.5, min_page_editors=1),
    ]
)
few_examples = settings(max_examples=25)


def second(minutes):
    return int(at(minutes).timestamp())


def team(titles, users="abc", minutes=1, **columns):
    return [edit(minutes, title, user, **columns) for user in users for title in titles]


def history(rows, method=LIVE, until=3 * DAY):
    return causal.step(causal.State(method.tracker()), table(rows), until=second(until))[1]


def titles(event):
    return "".join(sorted(page.title for page in event.pages))


def edges(graph, keys):
    weights = graph.weights_among(np.arange(len(graph)))
    pairs = combinations(enumerate(keys[page] for page in graph.pages), 2)
    return {frozenset((a, b)): weights[i, j] for (i, a), (j, b) in pairs if weights[i, j]}


def test_an_event_is_reported_at_the_next_tick_grows_and_ends_at_its_peak():
    changes = history(team("AB") + team("C", minutes=25))
    assert [(titles(e), e.status) for e in changes] == [("AB", "active"), ("ABC", "active"), ("ABC", "ended")]
    assert {(event.id, event.detected_at) for event in changes} == {(changes[0].id, at(10))}
    assert (changes[-1].start, changes[-1].end, changes[-1].score) == (at(1), at(25), 1.5)


def test_an_event_ends_when_its_last_edit_leaves_the_slot():
    assert [event.status for event in history(team("AB"), until=DAY + 9)] == ["active"]
    assert [event.status for event in history(team("AB"), until=DAY + 10)] == ["active", "ended"]


def test_a_story_across_midnight_is_one_event_and_a_later_one_is_another():
    rows = team("A", minutes=DAY - 1) + team("B", minutes=DAY + 1) + team("AB", minutes=5 * DAY)
    assert sorted(e.detected_at for e in causal.run(LIVE.tracker(), [table(rows)])) == [at(DAY + 10), at(5 * DAY + 10)]


def test_the_earlier_id_survives_a_merge():
    rows = team("AB") + team("CD", "defg", 11) + team("ABCD", "lmnopqrstuvwxyz", 21)
    kept, merged = sorted(causal.run(LIVE.tracker(), [table(rows)]), key=lambda event: event.detected_at)
    assert (titles(kept), kept.status, kept.detected_at) == ("ABCD", "active", at(10))
    assert (titles(merged), merged.status, merged.merged_into) == ("CD", "merged", kept.id)


def test_two_stories_that_only_touch_stay_two_events():
    rows = team("AB") + team("CD", "def") + team("A", "gh") + team("C", "ij") + team("BD", "k", 11)
    changes = history(rows, until=20)
    assert sorted(map(titles, changes)) == ["AB", "ABCD", "CD"]
    assert (len({event.id for event in changes}), {event.status for event in changes}) == (2, {"active"})


def test_a_part_that_comes_loose_is_not_news_again():
    rows = team("ABCD") + team("AB", "defghijk", 11)
    changes = history(rows)
    assert [titles(event) for event in changes[:2]] == ["ABCD", "AB"]
    assert len({event.id for event in changes}) == 1


@pytest.mark.parametrize(("undone", "status"), [("AB", "retracted"), ("A", "ended")])
def test_an_event_is_retracted_only_if_all_its_edits_are_reverted(undone, status):
    rows = team("AB", delta=50) + team(undone, ["Patroller"], 15, delta=-150, tags=["mw-rollback"])
    first, last = history(rows)
    assert (first.status, last.status, last.id) == ("active", status, first.id)


def test_a_weak_subgraph_is_no_event():
    rows = team("AB", "a") + team("A", "bc") + team("B", "de") + team("UVWXYZ", "a")
    assert history(rows) == []
    assert titles(history(rows, replace(LIVE, weight_by_focus=False))[0]) == "AB"


def test_only_the_densest_subgraphs_are_events():
    rows = team("AB") + team("CD", "defgh") + team("EF", "ijkl")
    assert [titles(event) for event in history(rows, replace(LIVE, events_per_slot=2), until=10)] == ["CD", "EF"]


def test_an_unchanged_component_is_not_peeled_again(monkeypatch):
    peeled, peel = [], search.densest_subgraph
    monkeypatch.setattr(search, "densest_subgraph", lambda graph, n: peeled.append(len(graph)) or peel(graph, n))
    history(team("AB") + team("CDE", "def", 11) + team("C", "g", 21), until=30)
    assert peeled == [2, 3]


def test_empty_time_costs_no_ticks_and_leaves_no_state(monkeypatch):
    ticks, slide = [], SlidingTracker._slide
    monkeypatch.setattr(SlidingTracker, "_slide", lambda *given: ticks.append(given[-1]) or slide(*given))
    rows = team("AB") + team("AB", minutes=9000 * DAY)
    state, _ = causal.step(causal.State(LIVE.tracker()), table(rows), until=second(20_000 * DAY))
    assert ticks == [second(days * DAY + 10) for days in (0, 1, 9000, 9001)]
    assert state.tracker.wikis == {}


@few_examples
@given(methods, random_edits, st.lists(st.integers(0, 100), max_size=6))
def test_any_chunking_gives_the_same_events_even_through_pickles(method, rows, cuts):
    edits, state, changes = table(rows), causal.State(method.tracker()), []
    for start, stop in pairwise([0, *sorted(cuts), 100]):
        state, more = causal.step(state, edits[start:stop])
        stored = pickle.dumps(state.tracker)
        assert b"numpy" not in stored
        state, changes = replace(state, tracker=pickle.loads(stored)), changes + more
    latest = {event.id: event for event in changes + causal.finish(state)}
    assert ranked(latest.values()) == causal.run(method.tracker(), [edits])


@few_examples
@given(methods, random_edits, st.integers(5, 140).map(at))
def test_later_edits_change_no_earlier_detection(method, rows, cut):
    def detections(rows):
        events = causal.run(method.tracker(), [table(rows)])
        return {(event.id, event.detected_at) for event in events if event.detected_at < cut}

    assert detections(row for row in rows if row["timestamp"] < cut) == detections(rows)


@few_examples
@given(methods, random_edits, st.integers(0, 200))
def test_the_maintained_graph_equals_one_rebuilt_from_scratch(method, rows, minutes):
    edits = table(row for row in rows if row["timestamp"] <= at(minutes))
    state, _ = causal.step(causal.State(method.tracker()), edits, until=second(minutes))
    tick = second(minutes) // method.update_seconds * method.update_seconds
    in_slot = slot_edits(method, between(state.window.recent, tick - method.slot_seconds, tick), tick)
    assert state.tracker.wikis.keys() == set(in_slot["wiki"])
    for name, wiki in state.tracker.wikis.items():
        slot, kept = Slot(in_slot.filter(wiki=name)), wiki.incidence
        pairs = {(editor, page): n for editor, pages in kept.pages_of.items() for page, n in pages.items()}
        assert pairs == Counter(slot.edits["editor", "page"].rows())
        rebuilt = edges(slot.graph(method), slot.page_keys.tolist())
        assert edges(kept.graph(), list(kept.busy)) == pytest.approx(rebuilt)


@few_examples
@given(st.dictionaries(st.sampled_from("uvwxyz"), st.sets(st.sampled_from("ABCDEFG"), max_size=4)))
def test_the_first_event_is_the_densest_subgraph(pages_by_editor):
    def density(chosen):
        shared = sum({*pair} <= pages for pair in combinations(chosen, 2) for pages in pages_by_editor.values())
        return shared / len(chosen)

    rows = [row for user, pages in pages_by_editor.items() for row in team(sorted(pages), [user])]
    events = history(rows, Coedit(update_minutes=10, as_published=True, peeling_passes=50), until=10)
    best = max(density(chosen) for size in range(7) for chosen in combinations("ABCDEFG", size + 1))
    assert (events[0].score if events else 0) == pytest.approx(best, abs=1e-6)


def test_time_alone_brings_a_tick():
    state, early = causal.step(causal.State(LIVE.tracker()), table(team("AB")), until=second(10) - 1)
    state, (event,) = causal.step(state, no_edits(), until=second(10))
    assert (early, event.detected_at, causal.finish(state)) == ([], at(10), [])


def test_a_bad_interval_is_named():
    with pytest.raises(InputError, match="update_minutes"):
        Coedit(update_minutes=-1)
