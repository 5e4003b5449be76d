import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise

import duckdb
import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sources.made_up_dumps import START, assert_same_tables

from wikiquake._support.progress import silent
from wikiquake.extraction import Extraction, extract, gathering, storage
from wikiquake.extraction.folder import short_name
from wikiquake.extraction.layout import STAGED_TABLES, tidy
from wikiquake.extraction.pieces import stage
from wikiquake.extraction.workers import Workers
from wikiquake.model.edits import SCHEMA, conform
from wikiquake.model.history import History
from wikiquake.model.period import Period
from wikiquake.sources import ReadOptions, load_edits
from wikiquake.sources.dump.reading import read_dump
from wikiquake.sources.dump.seams import stitch
from wikiquake.sources.merge import concatenate
from wikiquake.sources.tables import extracted
from wikiquake.sources.tables.extracted import edit_batches, extracted_span, read_redirects
from wikiquake.sources.tables.folder_manifest import EDIT_ORDER, SCHEMAS, TABLES, Dump, read_manifest

ARTICLES = ReadOptions(namespaces=[0])
DAYS = Period(START + timedelta(days=1), START + timedelta(days=2))


class Twice(Workers):
    """As a cluster may."""

    def run(self, work, tasks, finish, here=None):
        super().run(lambda task: work(task) and work(task), tasks, finish)


@pytest.mark.parametrize("moments", [1, 10**9])
def test_gathering_sorts_within_its_memory_however_times_are_spread(out, small_loads, monkeypatch, moments):
    seconds = (np.random.default_rng(0).random(200) ** 4 * moments).astype(int)
    edits = conform(pl.DataFrame({"timestamp": seconds * 10**6, "wiki": "w", "rev_id": range(200), "title": "T"}))
    tidy(out, (*TABLES, *STAGED_TABLES))
    pieces = [p for n, rows in enumerate(edits.iter_slices(7)) for p in stage(History(rows), out, f"part-{n}")]
    read, loads = gathering.read_pieces, []
    monkeypatch.setattr(gathering, "read_pieces", lambda *what: loads.append(read(*what)) or loads[-1])
    files = [file for file in gathering.gather(pieces, out, Twice(1), silent) if file.first]
    assert max(load.height for load in loads) <= 20
    assert 10 <= len(files) <= 30
    assert all(a.last < b.first or a.first == b.last for a, b in pairwise(files))
    written = pl.read_parquet(out / "edits")
    assert written["timestamp"].is_sorted()
    assert_frame_equal(written.sort("rev_id"), edits)
    assert {file.name for file in out.glob(".staged/edits/*")} == {piece.name.split("/")[-1] for piece in pieces}


def test_a_period_is_read_without_the_other_files(dumps, out, small_loads):
    extract(dumps, out, jobs=1)
    edits, options = load_edits(dumps, ARTICLES).edits, ReadOptions(period=DAYS, namespaces=[0])
    assert extracted_span(out) == Period(edits["timestamp"][0], edits["timestamp"][-1] + timedelta.resolution)
    others = []
    for table, column in (("edits", pl.col("timestamp")), ("page_days", pl.col("day").cast(SCHEMA["timestamp"]))):
        for file in out.glob(f"{table}/*"):
            first, last = pl.read_parquet(file).select(a=column.min(), b=column.max()).row(0)
            days = DAYS if table == "edits" else DAYS.in_whole_days()
            others += [file] * (last < days.start or first >= days.end)
    assert len(others) > 3
    for file in others:
        file.write_bytes(b"damaged")
    whole = load_edits(dumps, options)
    assert_same_tables(load_edits(out, options), whole)
    assert_frame_equal(pl.concat(edit_batches(out, options)), whole.edits)


@pytest.mark.parametrize("start", [None, "2099-01-01"])
def test_duckdb_and_pandas_read_the_tables_as_they_are(dumps, out, small_loads, start):
    extract(dumps, out, start=start, words=True, jobs=1)
    ours = extracted.read_extracted(out, ReadOptions(words=True))
    assert ours.edits.height == (0 if start else 60)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        for table, schema in SCHEMAS.items():
            from_duckdb = database.sql(f"FROM '{out / table}/*.parquet'").pl()
            assert_frame_equal(from_duckdb.cast(schema), getattr(ours, table))
            from_pandas = pd.read_parquet(out / table, dtype_backend="pyarrow")
            assert_frame_equal(pl.from_pandas(from_pandas), getattr(ours, table))
    later = pd.read_parquet(out / "edits", filters=[("timestamp", ">=", DAYS.start)])
    assert later["rev_id"].tolist() == ours.edits.filter(pl.col("timestamp") >= DAYS.start)["rev_id"].to_list()


def test_a_run_that_is_stopped_between_writes_resumes(dumps, tmp_path, small_loads, monkeypatch):
    monkeypatch.setattr(gathering, "LOAD_BYTES", 30_000)
    expected, write = load_edits(dumps, ARTICLES), storage.write

    def stopping(*what):
        if next(writes) == stop:
            raise KeyboardInterrupt
        write(*what)

    monkeypatch.setattr(storage, "write", stopping)
    for stop in count(step=2):
        writes, out, is_stopped = count(), tmp_path / str(stop), True
        with suppress(KeyboardInterrupt):
            is_stopped = not extract(dumps, out, jobs=1)
        if not is_stopped:
            break
        assert extract(dumps, out, jobs=1).pages == 3
        assert_same_tables(load_edits(out), expected)
        assert pl.read_parquet(out / "edits").height == 60
    assert stop > 20


def write_version_1(dumps, out, *, fetched=False):
    """Unsorted files straight in the tables' folders, named by the manifest's dumps or its count of parts."""

    def write(name, batches):
        for table in TABLES:
            (out / table).mkdir(parents=True, exist_ok=True)
            getattr(concatenate(batches), table).write_parquet(out / table / f"{name}.parquet")
        return [f"{table}/{name}.parquet" for table in TABLES]

    (out / ".seams").mkdir(parents=True)
    finished, seams = [], []
    for n, path in enumerate(dumps):
        dump = {"path": str(path.resolve()), "bytes": path.stat().st_size, "modified_ns": path.stat().st_mtime_ns}
        name, batches = short_name(Dump(**dump)), []
        reading = read_dump(path, ARTICLES, batches.append, lambda offset: None)
        files = write(f"fetched-{n:05}" if fetched else f"{name}-0-00000", batches)
        finished.append({"dump": dump, "pages": reading.pages, "revisions": reading.revisions, "files": files})
        seams.append(seam := reading.seam)
        held_back = {"site": seam.site, "opening": seam.opening, "closing": seam.closing}
        (out / ".seams" / f"{name}.msgpack").write_bytes(msgspec.msgpack.encode(held_back))
    stitch(seams, ARTICLES, (batches := []).append)
    write("fetched-00003" if fetched else "seams", batches)
    settings = {"start": None, "end": None, "namespaces": [0], "words": False, "wiki": None}
    source = {"fetched": {"api": "", "text": True, "parts": 4}} if fetched else {"dumps": finished}
    manifest = {"format": "wikiquake-extract", "format_version": 1, "version": "0.1.0", "settings": settings}
    (out / "manifest.json").write_text(json.dumps(manifest | {"finished": True} | source))


@pytest.mark.parametrize("fetched", [False, True])
def test_a_version_1_folder_opens(dumps, out, monkeypatch, fetched):
    write_version_1(dumps, out, fetched=fetched)
    whole = load_edits(dumps, ARTICLES)
    assert_same_tables(load_edits(out), whole)
    monkeypatch.setattr(extracted, "BATCH_ROWS", 7)
    batches = list(edit_batches(out, ARTICLES))
    assert {batch.height for batch in batches} <= set(range(1, 8))
    assert_frame_equal(pl.concat(batches), whole.edits.sort(EDIT_ORDER))
    assert extracted_span(out).start == whole.edits["timestamp"][0]
    assert_frame_equal(read_redirects(out).unique(), whole.redirects)


def test_a_version_1_folder_is_sorted_without_extracting_again(dumps, out):
    write_version_1(dumps, out)
    assert extract(dumps, out, jobs=1) == Extraction(3, 3, 60, 3)
    assert_frame_equal(pl.read_parquet(out / "edits"), load_edits(dumps, ARTICLES).edits)
    assert read_manifest(out).format_version == 2


def test_a_folder_without_edits_has_an_empty_span(dumps, out):
    extract(dumps, out, end=datetime(2001, 1, 1, tzinfo=UTC), jobs=1)
    assert extracted_span(out).start == extracted_span(out).end
    assert list(edit_batches(out, ARTICLES)) == []
