"""The order of day and month is settled once for a whole file."""

import polars as pl
import pytest

from wikiquake import InputError, read_edits
from wikiquake.sources.files import input_file
from wikiquake.sources.records import json_edits
from wikiquake.sources.tables import frames


@pytest.fixture(params=["csv", "parquet", "ndjson"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "_BLOCK_BYTES", 500)
    monkeypatch.setattr(frames, "_BATCH_ROWS", 20)
    monkeypatch.setattr(json_edits, "_BATCH_ROWS", 20)

    def read(*dates):
        times = [f"{date} 10:00:00" for date in dates for _ in range(60)]
        rows = pl.DataFrame({"timestamp": times, "title": "Dam", "user": [f"U{n}" for n in range(len(times))]})
        path = tmp_path / f"edits.{request.param}"
        getattr(rows, f"write_{request.param}")(path)
        return read_edits(path)["timestamp"].dt.strftime("%m-%d").to_list()

    return read


def test_dates_that_begin_late_take_one_order(read):
    found = read("2031-01-01", "03/04/2031", "2031-04-05", "13/04/2031")
    assert found == [day for day in ("01-01", "04-03", "04-05", "04-13") for _ in range(60)]


def test_two_orders_are_refused_however_far_apart(read):
    with pytest.raises(InputError, match="ambiguous"):
        read("2031-01-01", "13/04/2031", "2031-04-14", "04/15/2031")
