import sqlite3
import zlib
from collections import Counter, OrderedDict
from contextlib import closing
from dataclasses import dataclass, field, make_dataclass, replace

import msgspec
import polars as pl
import pytest
from planted import table
from watching import QUAKE, burst, play, queued, stored

from wikiquake import simulate
from wikiquake.live.checkpoint import Codec
from wikiquake.methods import causal
from wikiquake.methods.coedit import Coedit
from wikiquake.methods.fused import Fused
from wikiquake.methods.fused.scoring.traffic import WikiTraffic
from wikiquake.methods.spike import Spike
from wikiquake.sources.feed import Batch


@pytest.fixture(scope="module")
def edits():
    return simulate(edits=4000, days=4, stories=16, wikis=["enwiki", "dewiki"], links=True, seed=3).edits


@pytest.mark.parametrize("method", [Fused(), Spike(), Coedit(), Coedit(update_minutes=180)], ids=range(4))
def test_a_tracker_goes_on_from_its_checkpoint_as_if_it_had_never_stopped(method, edits):
    steady, restarted = causal.State(method.tracker()), causal.State(method.tracker())
    codec, events = Codec(type(steady.tracker)), []
    for chunk in edits.iter_slices(450):
        steady, expected = causal.step(steady, chunk)
        restarted, changes = causal.step(replace(restarted, tracker=codec.load(codec.dump(restarted.tracker))), chunk)
        assert changes == expected
        events += changes
    assert len(events) > 5


@dataclass(eq=False)
class Link:
    next: "Link | None" = None
    seen: "set[Link]" = field(default_factory=set)
    order: OrderedDict[int, str] = field(default_factory=OrderedDict)
    counts: Counter[str] = field(default_factory=Counter)
    frame: pl.DataFrame | None = None


def test_a_long_ring_keeps_its_shape_and_values():
    first = last = Link(order=OrderedDict({1: "a", 2**64 - 1: "b"}), counts=Counter("aab"))
    first.order.move_to_end(1)
    first.frame = pl.DataFrame({"title": ["left behind by the slice", "kept by the slice"]}).tail(1)
    for _ in range(5000):
        last = Link(last, {first})
    first.next = last
    codec = Codec(Link)
    link = loaded = codec.load(codec.dump(first))
    for _ in range(5000):
        link = link.next
        assert link.seen == {loaded}
    assert link.next is loaded
    assert (list(loaded.order), loaded.counts.most_common()) == ([2**64 - 1, 1], [("a", 2), ("b", 1)])
    assert loaded.frame.equals(first.frame)
    frames = Codec(pl.DataFrame)
    assert frames.dump(first.frame) == frames.dump(pl.DataFrame({"title": ["kept by the slice"]}))


def test_an_attribute_without_an_annotation_is_refused():
    link = Link()
    link.extra = 1
    with pytest.raises(TypeError, match="annotate extra in the body of the class Link"):
        Codec(Link).dump(Link(link))


def test_the_version_follows_the_annotations_and_the_data_must_fit_them():
    def codec(*fields):
        return Codec(make_dataclass("Outer", [("inner", list[make_dataclass("Inner", fields)])]))

    layouts = [("a", int)], [("a", int)], [("b", int)], [("a", str)], [("a", int), ("b", int)]
    assert len({codec(*fields).version for fields in layouts}) == 4
    with pytest.raises(msgspec.ValidationError):
        codec(("a", int)).load(zlib.compress(msgspec.msgpack.encode([0, [[[0]]], [["text"]]])))


def test_a_story_in_hundreds_of_languages_survives_a_restart(tmp_path):
    path = tmp_path / "watch.db"
    rows = [row for n in range(250) for row in burst(QUAKE, 4, gap=20, who=f"W{n}-", wiki=f"l{n}wiki", item="Q1")]
    play(path, [Batch(edits=table(rows))], ends=False)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT count(*) FROM checkpoint").fetchone() == (1,)
    play(path, [Batch(edits=table(burst(QUAKE, 4, 300, wiki="dewiki", item="Q1")))])
    assert [len(event.pages) for event in stored(path, include_merged=False)] == [251]


@pytest.mark.parametrize(("fault", "words"), [("read", "checkpoint cannot be read"), ("written", "annotate x")])
def test_a_checkpoint_that_fails_is_reported_and_rebuilt(tmp_path, monkeypatch, caplog, fault, words):
    path = tmp_path / "watch.db"
    with monkeypatch.context() as patch:
        if fault == "written":
            patch.setattr(
                WikiTraffic, "add", lambda self, edits, add=WikiTraffic.add: (add(self, edits), vars(self).update(x=1))
            )
        said = play(path, [Batch(edits=table(burst(QUAKE)))], ends=False)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE checkpoint SET state = substr(state, 1, 99)")
    said += play(path, [Batch(edits=table(burst(QUAKE, 2, 200, who="Late")))])
    assert len([line for line in said + caplog.messages if words in line]) == 1
    assert ([event.pages[0].editors for event in stored(path)], len(queued(path))) == ([12], 1)
