"""From a stream's bytes to edits and news."""

import copy
import json
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback_stream import PAGE_CHANGE, RECENTCHANGE, as_page_change, as_recentchange, envelope, links_change

from wikiquake.sources.feed import Deletion, LinksAdded, Move, Suppression
from wikiquake.sources.stream import sse
from wikiquake.sources.stream.collector import Collector
from wikiquake.sources.stream.position import Position
from wikiquake.sources.stream.sse import OVERSIZED, Frame, FrameSplitter

T0 = 1_700_000_000
OLD = {"after": 0, "wiki": "enwiki", "title": "Old name"}


def collected(*events, position=None):
    collector = Collector(position or Position(source=0), ())
    for event in events:
        collector.add(Frame(data=json.dumps(event).encode()))
    return collector.flush(is_quiet=False, trouble=None)


def edits(*titles):
    return pl.DataFrame({"title": titles}).with_columns(timestamp=datetime.fromtimestamp(T0, UTC), delta=5)


def change(kind, title="Old_name", namespace=0, redirect=False, **fields):
    page = {"page_title": title, "namespace_id": namespace, "is_redirect": redirect}
    return envelope(PAGE_CHANGE, "enwiki", T0) | {"page_change_kind": kind, "page": page} | fields


def log(kind, action, params=(), **fields):
    entry = {"type": "log", "namespace": 0, "title": "Old name", "log_type": kind, "log_action": action}
    return envelope(RECENTCHANGE, "enwiki", T0) | entry | {"log_params": params} | fields


def links(*titles, **fields):
    return links_change("Old name", titles, at=T0, rev_id=7) | fields


MOVE = change("move", "New_name", prior_state={"page": {"page_title": "Old_name"}})
HIDDEN = {"rev_id": 7, "is_comment_visible": False}
NEWS = [
    (MOVE, [Move(**OLD, new_title="New name")]),
    (log("move", "move_redir", {"target": "New name"}), [Move(**OLD, new_title="New name")]),
    (change("move", "Draft:X", 118, prior_state={"page": change("")["page"]}), [Deletion(**OLD)]),
    (log("move", "move", {"target": "Draft:Old name"}), [Deletion(**OLD)]),
    (
        change("move", prior_state={"page": {"page_title": "Draft:X", "namespace_id": 118}}),
        [Deletion(**OLD, restored=True)],
    ),
    (change("delete"), [Deletion(**OLD)]),
    (log("delete", "delete"), [Deletion(**OLD)]),
    (change("undelete"), [Deletion(**OLD, restored=True)]),
    (log("delete", "restore"), [Deletion(**OLD, restored=True)]),
    (change("delete", "Talk:X", 1), []),
    (change("delete", redirect=True), []),
    (change("delete", comment="Deleted to make way for move from [[X]]"), []),
    (log("delete", "delete_redir"), []),
    (change("delete", revision=HIDDEN), [Deletion(**OLD), Suppression(**OLD)]),
    (change("visibility_change", revision=HIDDEN), [Suppression(**OLD, rev_id=7)]),
    (change("visibility_change", revision={"rev_id": 7, "is_editor_visible": False}), []),
    (log("delete", "revision", {"ids": ["7", 8], "nfield": 2}), [Suppression(**OLD, rev_id=n) for n in (7, 8)]),
    (log("delete", "revision", {"ids": [7], "nfield": 4}), []),
    (log("protect", "protect", "text"), []),
    (
        links("Café?", "Category:X", "100% Jazz", "Café?"),
        [LinksAdded(**OLD, rev_id=7, at=T0, links=("Café?", "100% Jazz"))],
    ),
    (links(added_links=[{"link": "/wiki/X", "external": True}]), []),
    (links("X", performer=None), []),
    (links("X", performer={"user_is_bot": True}), []),
    (links("X", page_namespace=2), []),
    (links(*map(str, range(31))), []),
    (change("delete", meta={"domain": "canary"}), []),
    ({"$schema": "/mediawiki/revision/tags-change/1.0.0"}, []),
]


@pytest.mark.parametrize(("event", "news"), NEWS)
def test_news(event, news):
    batch = collected(event)
    assert (batch.news, batch.malformed, batch.edits.height) == (news, 0, 0)


def test_a_deletion_just_before_a_move_to_its_title_made_way_for_it():
    batch = collected(change("delete", "New_name", comment="Gelöscht, um Platz zu machen"), MOVE)
    assert batch.news == [Move(**OLD, new_title="New name")]


def test_a_rewind_does_not_repeat_a_move():
    assert collected(MOVE, position=Position.load(collected(MOVE).position, source=0)).news == []


def test_after_counts_only_the_edits_that_are_delivered():
    first, illegal, last = as_page_change(edits("A", "[[", "B"))
    batch = collected(first, illegal, MOVE, last)
    assert (batch.edits["title"].to_list(), batch.news[0].after, batch.malformed) == (["A", "B"], 1, 1)


def _spoilt(event, value):
    """The event with each of its fields in turn replaced."""
    for name, field in event.items():
        yield event | {name: copy.copy(value)}
        if isinstance(field, dict):
            yield from (event | {name: inner} for inner in _spoilt(field, value))


@pytest.mark.parametrize(
    "value",
    [
        None,
        "",
        "\ud800",
        -1,
        10**40,
        2**40,
        [],
        {},
        "0001-01-01T00:00:00+23:00",
        "9999-12-31T23:59:59-23:00",
        "2020-01-01T00:00:00",
    ],
)
def test_no_wrong_field_harms_the_events_around_it(value):
    good, *samples = as_page_change(edits("Good", "A")) + as_recentchange(edits("B"))
    spoilt = [bad for event in samples + [event for event, _ in NEWS] for bad in _spoilt(event, value)]
    batch = collected(good, *spoilt, good)
    assert batch.edits["title"][[0, -1]].to_list() == ["Good", "Good"]
    assert not batch.edits["timestamp"].has_nulls()


@given(st.lists(st.text("a:\u2028\x85\n", min_size=1)), st.sampled_from(["\n", "\r", "\r\n"]), st.integers(1, 40))
def test_frames_are_the_same_however_the_bytes_are_cut(texts, newline, size):
    frames = "".join("id: 1\ndata: " + text.replace("\n", "\ndata: ") + "\n\n" for text in texts)
    body, splitter = f":ok\n\n{frames}id: 2\ndata: cut\n".replace("\n", newline).encode(), FrameSplitter()
    got = [frame for start in range(0, len(body), size) for frame in splitter.feed(body[start : start + size])]
    assert got == [Frame(id=b"1", data=text.encode()) for text in texts]
    assert splitter.mid_frame


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_an_oversized_frame_is_skipped(monkeypatch, size):
    monkeypatch.setattr(sse, "MAX_FRAME_BYTES", 20)
    body, splitter = b"data: " + b"x" * 100 + b"\n\ndata: next\n\n:alive\n", FrameSplitter()
    got = [frame for start in range(0, len(body), size) for frame in splitter.feed(body[start : start + size])]
    assert got == [OVERSIZED, Frame(data=b"next")]
    assert not splitter.mid_frame
