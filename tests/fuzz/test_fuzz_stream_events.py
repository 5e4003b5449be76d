"""Well-formed events and ids with parts replaced, removed and cut."""

import copy
import json
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from loopback_stream import PAGE_CHANGE, RECENTCHANGE, as_page_change, as_recentchange, envelope, links_change

from wikiquake.model.edits import SCHEMA
from wikiquake.sources.feed import LinksAdded
from wikiquake.sources.stream.collector import Collector
from wikiquake.sources.stream.position import Position
from wikiquake.sources.stream.sse import Frame

T0 = 1_700_000_000
INT64 = range(-(2**63), 2**63)


def edit(title):
    return pl.DataFrame({"title": [title]}).with_columns(timestamp=datetime.fromtimestamp(T0, UTC), delta=5)


PAGE = {"page_title": "Dam", "namespace_id": 0}
LOG = envelope(RECENTCHANGE, "enwiki", T0) | {"type": "log", "timestamp": T0, "namespace": 0, "title": "Dam"}
CHANGE = envelope(PAGE_CHANGE, "enwiki", T0) | {"page": PAGE, "revision": {"rev_id": 7, "is_comment_visible": False}}
EVENTS = [
    *as_page_change(edit("Dam")),
    *as_recentchange(edit("Dam")),
    CHANGE | {"page_change_kind": "move", "prior_state": {"page": {"page_title": "Weir"}}},
    CHANGE | {"page_change_kind": "delete"},
    LOG | {"log_type": "move", "log_action": "move", "log_params": {"target": "Weir"}},
    LOG | {"log_type": "delete", "log_action": "revision", "log_params": {"ids": [7], "nfield": 1}},
    links_change("Dam", ["Weir"], at=T0, rev_id=7),
    {"database": "enwiki", "page_title": "Dam", "page_namespace": 0, "rev_id": 7, "visibility": {"text": False}},
]
ID = [{"topic": "eqiad.a", "partition": 0, "timestamp": 1000 * T0}, {"topic": "codfw.a", "partition": 0, "offset": -1}]
SENTINEL = json.dumps(next(iter(as_page_change(edit("Sentinel"))))).encode()
NUMBERS = [-1, 0, 1, 2**31, 2**63 - 1, -(2**63), 2**63, 2**64, 2**127, -(2**130), 10**400, 1e300, 0.5, 253402300800]
TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1969-01-01T00:00:00Z", "2024-01-01T00:00:00"]
TEXTS = ["", " ", "\0", "\ud800", "é", "\r\n", "[[", "Talk:", "x" * 300, "edit", "new", "log", "move", "1e99", "null"]
odd = st.sampled_from([None, True, [], {}, [None], [[]], {"a": 1}, *NUMBERS, *TIMES, *TEXTS])


def paths(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (key,)
        yield from ((key, *rest) for rest in paths(value[key]))


@st.composite
def spoilt(draw, originals):
    whole = copy.deepcopy(draw(st.sampled_from(originals)))
    for _ in range(draw(st.integers(0, 3))):
        if not (choices := list(paths(whole))):
            break
        *way, last = draw(st.sampled_from(choices))
        parent = whole
        for key in way:
            parent = parent[key]
        if draw(st.integers(0, 4)):
            parent[last] = copy.deepcopy(draw(odd))
        else:
            del parent[last]
    text = json.dumps(whole).encode()
    if draw(st.integers(0, 9)) == 9:
        at = draw(st.integers(0, len(text)))
        return text[:at] + draw(st.binary(max_size=2)) + text[at + draw(st.integers(0, 9)) :]
    return text


def with_fields(event, **fields):
    return [(None, json.dumps(event | fields).encode())]


@given(st.lists(st.tuples(st.none() | spoilt([ID]), spoilt(EVENTS)), min_size=1, max_size=6))
@example(with_fields(EVENTS[0], revision={"rev_dt": TIMES[0]}))
@example(with_fields(EVENTS[0], revision={"rev_dt": TIMES[1]}))
@example(with_fields(EVENTS[1], length={"new": 10**400}))
@example(with_fields(EVENTS[1], timestamp=10**400) * 25)
@example(with_fields(EVENTS[0], dt=TIMES[1]) * 25)
@example([(json.dumps([{"topic": "é"}]).encode(), json.dumps(EVENTS[0]).encode())])
def test_a_spoilt_event_harms_nothing_but_itself(frames):
    collector = Collector(Position(source=0), ())
    for event_id, data in [*frames, (None, SENTINEL)]:
        collector.add(Frame(id=event_id, data=data))
    batch = collector.flush(is_quiet=True, trouble=None)

    assert batch.edits["title"].to_list().count("Sentinel") == 1
    assert all(dtype == SCHEMA[name] for name, dtype in batch.edits.schema.items())
    assert batch.edits.height + batch.malformed <= len(frames) + 1
    assert all(at.tzinfo for at in batch.edits["timestamp"].to_list())
    assert all(0 <= item.after < batch.edits.height and item.title for item in batch.news)
    assert all(item.at in INT64 for item in batch.news if isinstance(item, LinksAdded))
    resumed = Position.load(batch.position, source=0)
    assert all(datetime.fromtimestamp(second, UTC) for second in (batch.until, resumed.since, resumed.latest))
    # It becomes a header.
    header = resumed.last_event_id or ""
    assert header.isascii()
    assert header.isprintable()


@pytest.mark.parametrize(("count", "expected"), [(5000, (5000, 0)), (5001, (0, 1))])
def test_one_event_hides_a_limited_number_of_revisions(count, expected):
    collector = Collector(Position(source=0), ())
    event = EVENTS[5] | {"log_params": {"ids": list(range(count)), "nfield": 1}}
    collector.add(Frame(data=json.dumps(event).encode()))
    batch = collector.flush(is_quiet=True, trouble=None)
    assert (len(batch.news), batch.malformed) == expected
