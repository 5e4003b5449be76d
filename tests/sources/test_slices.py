import random
from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import at, edit, table
from polars.testing import assert_frame_equal

from wikiquake._support.progress import silent
from wikiquake.errors import InputError
from wikiquake.sources import ReadOptions, load_edits, slices, spool
from wikiquake.sources.files import input_file as files
from wikiquake.sources.reader import Reader
from wikiquake.sources.records import json_edits
from wikiquake.sources.tables import frames


@pytest.fixture(autouse=True, scope="module")
def _small_slices():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "_BATCH_ROWS", 20)
        patch.setattr(slices, "SLICE_ROWS", 30)
        patch.setattr(spool, "_RUN_ROWS", 50)
        patch.setattr(spool, "_PIECE_ROWS", 7)
        patch.setattr(spool, "_BYTES_IN_MEMORY", 10_000)
        yield


def sliced(sources):
    return slices.SlicedEdits(Reader(sources, ReadOptions()), silent).consume(list)


def history(rng, count=200):
    """Many edits share a moment, some are late, and each page's sizes give its deltas."""
    rows, latest = [], {}
    for number, minutes in enumerate(sorted(30 * rng.randrange(count // 2) for _ in range(count)), 1):
        title, size = rng.choice("ABCDEFGHIJKLMNOP"), rng.randrange(1000)
        parent, before = latest.get(title, (0, 0))
        latest[title] = number, size
        late = at(minutes + 20) if rng.random() < 0.05 else None
        ids = {"rev_id": number, "parent_id": parent, "size": size, "delta": size - before, "known_at": late}
        rows.append(edit(minutes, title, rng.choice("XYZ"), **ids))
    return table(rows)


ARRANGEMENTS = {
    "in order": lambda edits, rng: [edits],
    "newest first": lambda edits, rng: [edits.reverse()],
    "shuffled": lambda edits, rng: [edits.sample(fraction=1, shuffle=True, seed=rng.randrange(99))],
    "by page": lambda edits, rng: edits.partition_by("title"),
    "consecutive files that overlap": lambda edits, rng: [edits[:103], edits[100:]],
    "twice, once without ids": lambda edits, rng: [edits.drop("rev_id"), edits],
    "twice, by clocks that differ": lambda edits, rng: [
        edits,
        edits.with_columns(pl.col("timestamp") - timedelta(minutes=35)),
    ],
    "without deltas": lambda edits, rng: [edits.drop("delta")],
    "the later file first, without deltas": lambda edits, rng: [edits[150:].drop("delta"), edits[:150]],
}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
@pytest.mark.parametrize("seed", range(3))
def test_the_slices_add_up_to_the_whole_table(arrangement, seed):
    rng = random.Random(seed)
    edits = history(rng)
    sources = ARRANGEMENTS[arrangement](edits, rng)
    found = sliced(sources)
    assert max(map(len, found)) < 100
    assert_frame_equal(pl.concat(found), load_edits(sources).edits)
    assert pl.concat(found).sort("rev_id")["rev_id", "delta"].equals(edits["rev_id", "delta"])


@pytest.mark.parametrize("hours", [-30, -2, 1.5, 30])
def test_copies_count_once_however_far_apart_their_times(hours):
    edits = history(random.Random(0))
    edits = pl.concat([edits, edits.with_columns(wiki=pl.lit("dewiki"))]).sort("timestamp")
    found = sliced([edits, edits.with_columns(pl.col("timestamp", "known_at") + timedelta(hours=hours))])
    assert len(found) > 3
    assert sorted(pl.concat(found)["wiki", "rev_id"].rows()) == sorted(edits["wiki", "rev_id"].rows())


def test_an_input_in_order_is_read_once_and_needs_no_disk(monkeypatch):
    monkeypatch.setattr(slices, "Spool", None)
    edits, calls = history(random.Random(0)), []
    slices.SlicedEdits(Reader([edits[:90], edits[90:]], ReadOptions()), silent).consume(lambda s: calls.append(list(s)))
    assert [sum(map(len, call)) for call in calls] == [edits.height]


CELLS = st.text('ab,"\n', max_size=8)


@given(st.lists(CELLS, min_size=1, max_size=30), st.integers(60, 200))
def test_a_csv_is_cut_only_between_rows(tmp_path_factory, comments, block):
    path = tmp_path_factory.mktemp("csv") / "edits.csv"
    edits = table(edit(number, "A", "Ann", comment=f"x{comment}") for number, comment in enumerate(comments))
    path.write_text("A title\n" + edits["timestamp", "title", "user", "comment"].write_csv(), newline="")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK_BYTES", block)
        assert_frame_equal(load_edits(path).edits, edits)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gb18030"])
def test_another_encoding_is_read_in_blocks(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 10_001)
    edits = table(edit(number, "A", "Ann", comment="é\u2028𝄞" * 9) for number in range(1000))
    text = "\ufeff" + edits["timestamp", "title", "user", "comment"].write_csv()
    (tmp_path / "edits.csv").write_bytes(text.encode(encoding))
    assert_frame_equal(load_edits(tmp_path / "edits.csv", ReadOptions(encoding=encoding)).edits, edits)


def test_a_later_block_names_its_broken_line(load, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 500)
    rows = [f'2031-03-04,Page {number},Ann,"x\ny"\n' for number in range(300)]
    for row in ("soon,A,Ann,x\n", "2031-03-04,A,Ann,x,y\n"):
        [summary] = load("".join(["timestamp,title,user,comment\n", *rows[:200], row, *rows[200:]])).inputs
        assert (summary.edits, summary.first_problem[:9]) == (300, "line 402:")
    with pytest.raises(InputError, match=r"truncated.*line 602"):
        load("".join(["timestamp,title,user,comment\n", *rows, '2031-03-04,A,Ann,"x\n']))


@pytest.mark.parametrize("write", ["write_csv", "write_ndjson", "write_parquet"])
def test_one_late_date_tells_the_day_from_the_month_in_every_batch(tmp_path, monkeypatch, write):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 500)
    monkeypatch.setattr(json_edits, "_BATCH_ROWS", 10)
    edits = table(edit(number * 200, "A", "Ann") for number in range(100))
    typed = edits.select(pl.col("timestamp").dt.strftime("%d/%m/%Y %H:%M"), "title", "user")
    getattr(typed, write)(tmp_path / "edits")
    assert_frame_equal(load_edits(tmp_path / "edits").edits, edits)


def test_a_field_that_a_later_batch_lacks_is_unknown(load, monkeypatch):
    monkeypatch.setattr(json_edits, "_BATCH_ROWS", 2)
    named = '{"timestamp": "2031-03-04", "title": "A", "user": "Ann"}\n'
    assert load(named * 2 + '{"timestamp": "2031-03-05", "title": "B"}').edits["user"].to_list() == ["Ann", None]


@given(st.lists(CELLS | st.just(None), min_size=1, max_size=30), st.integers(60, 200))
def test_a_stray_quotation_mark_does_not_move_the_cuts(tmp_path_factory, comments, block):
    path = tmp_path_factory.mktemp("csv") / "edits.csv"
    texts = ['12" single' if comment is None else f"x{comment}" for comment in comments]
    edits = table(edit(number, "A", "Ann", comment=text) for number, text in enumerate(texts))
    written = edits["timestamp", "title", "user", "comment"].write_csv()
    path.write_text(written.replace('"12"" single"', '12" single'), newline="")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK_BYTES", block)
        assert_frame_equal(load_edits(path).edits, edits)


@pytest.mark.parametrize("style", ["never", "necessary"])
@pytest.mark.parametrize("telling", [0, 99])
def test_all_of_a_tsv_is_quoted_or_none_is(load, monkeypatch, style, telling):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 500)
    comments = {telling: '"best" is not neutral', 50: '"unclosed', 52: 'the 12"'}
    edits = table(edit(number, '"Heroes"', "Ann", comment=comments.get(number, "x")) for number in range(100))
    text = edits["timestamp", "title", "user", "comment"].write_csv(separator="\t", quote_style=style)
    assert_frame_equal(load(text).edits, edits)


def test_a_newest_first_table_keeps_the_order_within_a_moment_across_batches():
    edits = table(edit(number // 7, "A", f"Editor {number}") for number in range(101))
    assert_frame_equal(load_edits(edits.reverse()).edits, edits)
    assert_frame_equal(pl.concat(sliced(edits.reverse())), edits)


def test_a_slice_never_ends_before_it_starts(monkeypatch):
    monkeypatch.setattr(slices, "SLICE_ROWS", 10)
    batches = [(10, 5), (57, 5), (180, 10), (175, 1), (400, 1)]
    sources = [table(edit(minute, "A", f"Editor {n}") for n in range(rows)) for minute, rows in batches]
    assert sum(map(len, sliced(sources))) == 22


def test_parents_are_looked_for_among_edits_without_ids_too():
    edits = history(random.Random(0))
    found = pl.concat(sliced([table([edit(0, "Z", "Ann")]), edits.drop("delta")]))
    assert found.drop_nulls("rev_id").sort("rev_id")["delta"].equals(edits["delta"])


def test_two_lone_marks_in_a_plain_tsv_swallow_no_rows(load):
    rows = [f"2031-03-0{day}\tA\tAnn\t{comment}\n" for day, comment in enumerate(['"open', "x", 'size 7"'], 1)]
    assert load("".join(["timestamp\ttitle\tuser\tcomment\n", *rows])).edits["comment"][2] == 'size 7"'


@pytest.mark.parametrize("style", ["always", "necessary"])
def test_a_quoted_tsv_that_is_cut_in_a_cell_is_truncated(load, style):
    edits = table(edit(number, "A", "Ann", comment='a "quoted" word') for number in range(5))
    text = edits["timestamp", "title", "user", "comment"].write_csv(separator="\t", quote_style=style)
    with pytest.raises(InputError, match="truncated"):
        load(text[:-4])
