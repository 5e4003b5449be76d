import io
import random
import sys
import tempfile

import pytest
from planted import at, edit, table
from polars.testing import assert_frame_equal

from wikiquake.errors import InputError
from wikiquake.model.edits import no_edits
from wikiquake.sources import input_paths, load_edits, reader

CSV = "timestamp,title,user\n2031-03-04,{},Ann\n"


def test_folders_are_read_without_their_other_files(tmp_path):
    wanted = ["a[1].csv", "deep/b.TSV"]
    for name in (*wanted, ".c.csv", ".git/d.csv", "a.manifest.json", "a.labels.tsv", "README.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(CSV.format(name[0]))
    assert input_paths([tmp_path, "-", no_edits()]) == [tmp_path / name for name in wanted]
    assert load_edits(str(tmp_path)).edits["title"].to_list() == ["A", "D"]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.format("A").encode())))
    assert_frame_equal(load_edits("-").edits, table([edit(0, "A", "Ann")]))


def test_a_long_pipe_waits_on_disk_and_an_endless_line_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(reader, "MAX_LINE_BYTES", 30)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.format("A").encode())))
    assert_frame_equal(load_edits("-").edits, table([edit(0, "A", "Ann")]))
    assert list(tmp_path.iterdir()) == []
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(bytes(99))))
    with pytest.raises(InputError, match="standard input: a line is longer"):
        load_edits("-")


def test_absent_inputs(tmp_path):
    for source, cause in (
        (tmp_path / "no.csv", r"no\.csv: no such file"),
        (tmp_path, "folder has no"),
        ([], "No input"),
    ):
        with pytest.raises(InputError, match=cause):
            load_edits(source)


def test_an_empty_frame_has_no_edits():
    assert_frame_equal(load_edits(no_edits()).edits, no_edits())


@pytest.mark.parametrize("with_ids", [True, False])
def test_overlapping_slices_count_each_edit_once(with_ids):
    rng = random.Random(1)
    whole = table(
        edit(number // 9, rng.choice("AB"), rng.choice("XY"), delta=number, rev_id=number if with_ids else None)
        for number in range(200)
    )
    assert_frame_equal(load_edits([whole[:120], whole[80:], whole[100:110]]).edits, whole)


def test_the_same_id_on_two_wikis_is_two_edits():
    both = table([edit(0, "A", "Ann", rev_id=1), edit(0, "A", "Ann", rev_id=1, wiki="dewiki")])
    assert_frame_equal(load_edits(both).edits, both)


@pytest.mark.parametrize("poor_id", [1, None])
def test_copies_pool_what_they_know(poor_id):
    poor = table([edit(0, "A", "Ann", rev_id=poor_id, comment="hi", bot=False, tags=[])])
    rich = table([edit(0, "A", "Ann", rev_id=1, sha1="abc", bot=True, tags=["x"])])
    pooled = table([edit(0, "A", "Ann", rev_id=1, comment="hi", sha1="abc", bot=True, tags=["x"])])
    assert_frame_equal(load_edits([poor, rich]).edits, pooled)
    assert_frame_equal(load_edits([rich, poor]).edits, pooled)


def test_late_edits_are_ordered_by_when_they_were_known():
    edits = table([edit(0, "Late", "Ann", known_at=at(9)), edit(1, "B", "Ann"), edit(10, "C", "Ann")])
    assert load_edits(edits).edits["title"].to_list() == ["B", "Late", "C"]


def test_a_change_in_size_comes_from_the_parent_revision():
    history = [(1, 0, 50), (2, 1, 45), (9, 8, 70)]
    edits = table(edit(rev, "A", "Ann", rev_id=rev, parent_id=parent, size=size) for rev, parent, size in history)
    assert load_edits(edits).edits["delta"].to_list() == [50, -5, None]
