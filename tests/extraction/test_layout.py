import json
import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sources.made_up_dumps import START, assert_same_tables

from wikiquake import detect
from wikiquake._support.progress import silent
from wikiquake.errors import InputError
from wikiquake.extraction import extract, gathering, storage
from wikiquake.extraction.layout import STAGED_TABLES, tidy
from wikiquake.extraction.pieces import stage
from wikiquake.extraction.workers import Workers
from wikiquake.model.edits import SCHEMA, conform
from wikiquake.model.history import History
from wikiquake.model.period import Period
from wikiquake.sources import ReadOptions, load_edits
from wikiquake.sources.tables import extracted
from wikiquake.sources.tables.extracted import edit_batches, extracted_span
from wikiquake.sources.tables.folder_manifest import SCHEMAS, TABLES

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


def test_a_version_1_folder_is_refused_and_left_as_it_is(dumps, out):
    extract(dumps, out, jobs=1)
    manifest = out / "manifest.json"
    manifest.write_text(text := json.dumps(json.loads(manifest.read_text()) | {"format_version": 1}))
    for use in (lambda: load_edits(out), lambda: extract(dumps, out, jobs=1)):
        with pytest.raises(InputError, match=r"format version 1.*into a new folder"):
            use()
    assert manifest.read_text() == text


@pytest.mark.parametrize("method", ["spike", "coreference"])
def test_detect_names_the_periods_that_its_folders_lack(dumps, tmp_path, method):
    extract(dumps, early := tmp_path / "early", start="2031-03-05", end="2031-03-05", jobs=1)
    extract(dumps, late := tmp_path / "late", start="2031-03-07", jobs=1)

    def gaps(sources, **period):
        with warnings.catch_warnings(record=True, action="always") as caught:
            detect(sources, method, **period)
        return [re.search(r"from 2031-03-(..) 00:00 to 2031-03-(..)", str(each.message)).groups() for each in caught]

    assert gaps([late, early], start="2031-03-01", end="2031-03-20") == [("01", "05"), ("06", "07"), ("08", "21")]
    assert gaps(early, start="2031-03-05", end="2031-03-05") == gaps(late) == []
    assert gaps([early, *dumps], start="2031-03-04") == []


def test_a_folder_without_edits_has_an_empty_span(dumps, out):
    extract(dumps, out, end=datetime(2001, 1, 1, tzinfo=UTC), jobs=1)
    assert extracted_span(out).start == extracted_span(out).end
    assert list(edit_batches(out, ARTICLES)) == []
