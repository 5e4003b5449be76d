"""Stores that wikiquake 0.1.0 wrote. tests/fixtures/released/make.py made them from simulated edits."""

import lzma
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from watching import play, queued, stored

from wikiquake import read_edits
from wikiquake.live.outbox import AlertFilter
from wikiquake.sources.feed import Batch

FIXTURES = Path(__file__).parents[1] / "fixtures" / "released"
LONG = "Long simulated story"


@pytest.fixture(params=["whole", "pruned"])
def path(request, tmp_path):
    (tmp_path / "watch.db").write_bytes(lzma.decompress((FIXTURES / f"{request.param}.db.xz").read_bytes()))
    return tmp_path / "watch.db"


def change_checkpoint(path, state):
    with closing(sqlite3.connect(path)) as connection, connection:
        assert connection.execute("UPDATE checkpoint SET state = ?", (state,)).rowcount == 1


@pytest.mark.parametrize("damaged", [False, True])
def test_stories_keep_their_ids_and_are_not_announced_again(path, damaged):
    before, later = stored(path), read_edits(FIXTURES / "later-edits.parquet")
    (long,) = (event for event in before if event.title == LONG)
    assert (long.status, len(before) > 5) == ("active", True)

    play(path, [], wanted=AlertFilter(level="notable"), keep_days=30, ends=False)
    assert queued(path) == []
    if damaged:
        change_checkpoint(path, b"")
    play(path, [Batch(edits=later)], wanted=AlertFilter(level="notable"), keep_days=30)

    after = {event.id: event for event in stored(path)}
    assert [after[event.id].detected_at for event in before] == [event.detected_at for event in before]
    assert all(after[event.id] == event for event in before if event.status != "active")
    assert [(event.id, event.start) for event in after.values() if event.title == LONG] == [(long.id, long.start)]
    assert after[long.id].end > later["timestamp"].min()
    assert [alert["kind"] for alert in queued(path) if alert["thread"] == long.id] == ["update"]
    told = {page["title"] for alert in queued(path) if alert["kind"] == "story" for page in alert["event"]["pages"]}
    assert told.isdisjoint(page.title for event in before for page in event.pages)


def layout(path):
    with closing(sqlite3.connect(path)) as connection:
        return [connection.execute(f"PRAGMA {what}").fetchall() for what in ("user_version", "table_info(edits)")]


def test_readers_leave_the_format_and_a_watch_migrates_it(path, tmp_path):
    untouched, edits = path.read_bytes(), read_edits(path)
    assert (edits.height > 100, edits["claims"].count(), len(stored(path)) > 5) == (True, 0, True)
    assert path.read_bytes() == untouched

    play(path, [], keep_days=30, ends=False)
    play(tmp_path / "new.db", [])
    assert layout(path) == layout(tmp_path / "new.db")
    assert read_edits(path).equals(edits)


def test_the_pickled_checkpoint_is_never_loaded(path, tmp_path):
    marker = tmp_path / "loaded"
    change_checkpoint(path, zlib.compress(b"cos\nmkdir\n(V%s\ntR." % marker.as_posix().encode()))
    play(path, [], ends=False)
    assert not marker.exists()
