from dataclasses import asdict
from datetime import timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import at, edit, table

from wikiquake.errors import InputError
from wikiquake.methods import causal
from wikiquake.methods.spike import Spike
from wikiquake.model.edits import no_edits

random_edits = st.lists(
    st.builds(
        edit,
        st.integers(0, 30).map(lambda step: step * 10),
        st.sampled_from(["Flood", "Dam", "River"]),
        st.sampled_from(["Ann", "Bo", "Cy", "Di", "TidyBot"]),
        wiki=st.sampled_from(["enwiki", "enwiki", "dewiki"]),
        minor=st.sampled_from([False, False, None, True]),
        size=st.sampled_from([None, 141, 9000, 140]),
    ),
    min_size=30,
    max_size=80,
)
EAGER = Spike(min_edits=3, min_editors=2)


def spikes(rows, **parameters):
    return causal.run(Spike(**parameters).tracker(), [table(rows)])


def crowd(users=("Ann", "Bo", "Cy", "Di", "Ed"), gap=10, **columns):
    return [edit(turn * gap, "Flood", user, **columns) for turn, user in enumerate(users)]


def test_five_editors_make_an_event_at_the_fifth():
    (event,) = spikes(crowd(["Ann", "Bo", "Ann", "Cy", "Di", "Ed", "Flo"], page_id=7, item="Q1"))
    (page,) = event.pages
    assert (event.title, event.score, event.status, event.confidence) == ("Flood", 6, "active", None)
    assert (event.start, event.detected_at, event.end) == (at(0), at(50), at(60))
    assert (page.url, page.page_id, page.item) == ("https://en.wikipedia.org/wiki/Flood", 7, "Q1")
    assert (page.edits, page.editors) == (7, 6)
    assert event.evidence == ("6 editors made 7 edits in 60 minutes",)


@pytest.mark.parametrize(
    ("rows", "parameters", "expected"),
    [
        (crowd(gap=30), {}, 1),
        (crowd(gap=30.02), {}, 0),
        (crowd(gap=45), {"max_gap_minutes": 45}, 1),
        (crowd(["Ann", "Bo", "Cy", "Di", "Ann"]), {}, 0),
        (crowd(), {"min_edits": 6}, 0),
        (crowd(namespace=1), {}, 0),
        (crowd(minor=True), {}, 0),
        (crowd(minor=True), {"ignore_minor": False}, 1),
        (crowd(size=140, delta=140), {}, 0),
        (crowd(size=141, delta=1), {}, 1),
        (crowd(size=9000, delta=140), {"length_of": "change"}, 0),
        (crowd(size=10, delta=-141), {"length_of": "change"}, 1),
        (crowd([None] * 5), {"as_published": True}, 0),
        ([], {}, 0),
    ],
)
def test_each_rule_at_its_limit(rows, parameters, expected):
    assert len(spikes(rows, **parameters)) == expected


@pytest.mark.parametrize("rows", [crowd(bot=True), crowd([f"2001:DB8:0:0:0:0:0:{host}" for host in range(1, 6)])])
def test_bots_and_one_connection_make_a_crowd_only_as_published(rows):
    assert (len(spikes(rows)), len(spikes(rows, as_published=True))) == (0, 1)


def test_a_moved_page_keeps_its_event():
    (before,) = spikes(crowd(page_id=7))
    (after,) = spikes([*crowd(page_id=7), edit(50, "Great flood", "Flo", page_id=7)])
    assert (after.id, after.title) == (before.id, "Great flood")


def test_a_late_edit_does_not_backdate_the_event():
    (event,) = spikes([*crowd()[:4], edit(35, "Flood", "Ed", known_at=at(55))])
    assert (event.end, event.detected_at) == (at(35), at(55))


def test_time_alone_ends_an_event_and_frees_its_memory():
    quiet = int(at(70).timestamp())
    state, (active,) = causal.step(causal.State(Spike().tracker()), table(crowd()), until=quiet - 1)
    state, (ended,) = causal.step(state, no_edits(), until=quiet)
    assert (active.status, ended.status, ended.id) == ("active", "ended", active.id)
    assert state.tracker == Spike().tracker()


@given(random_edits)
def test_the_events_are_those_of_the_definition(rows):
    runs = {}
    for row in sorted(rows, key=lambda row: row["timestamp"]):
        if not row["minor"] and row["size"] != 140 and row["user"] != "TidyBot":
            of_page = runs.setdefault((row["wiki"], row["title"]), [])
            if not of_page or row["timestamp"] - of_page[-1][-1]["timestamp"] > timedelta(minutes=30):
                of_page.append([])
            of_page[-1].append(row)
    expected = []
    for page, of_page in runs.items():
        for run in of_page:
            editors = [len({row["user"] for row in run[: last + 1]}) for last in range(len(run))]
            reached = [row["timestamp"] for last, row in enumerate(run) if last >= 2 and editors[last] >= 2]
            expected += [(*page, time, len(run), editors[-1]) for time in reached[:1]]
    events = causal.run(EAGER.tracker(), [table(rows)])
    found = [(p.wiki, p.title, event.detected_at, p.edits, p.editors) for event in events for p in event.pages]
    assert sorted(found) == sorted(expected)


@given(random_edits, st.lists(st.integers(0, 80), max_size=8))
def test_any_chunking_gives_the_same_events(rows, cuts):
    edits = table(rows)
    chunks = [edits[start:stop] for start, stop in pairwise([0, *sorted(cuts), 80])]
    assert causal.run(EAGER.tracker(), chunks) == causal.run(EAGER.tracker(), [edits])


@given(random_edits, st.integers(0, 300).map(at))
def test_later_edits_change_no_earlier_detection(rows, cut):
    def detections(rows):
        events = causal.run(EAGER.tracker(), [table(rows)])
        return {(event.id, event.detected_at) for event in events if event.detected_at < cut}

    assert detections(row for row in rows if row["timestamp"] < cut) == detections(rows)


def test_the_parameters_show_what_runs():
    assert asdict(Spike())["ignore_bots"] is True
    assert asdict(Spike(as_published=True))["ignore_bots"] is False
    assert Spike(as_published=True, ignore_bots=True).ignore_bots is True


@pytest.mark.parametrize(
    ("name", "value"),
    [("min_editors", 0), ("min_edits", 2.5), ("max_gap_minutes", float("nan")), ("length_of", "diff")],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(InputError, match=name):
        Spike(**{name: value})
