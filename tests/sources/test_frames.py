import io

import pandas as pd
from planted import edit, table
from polars.testing import assert_frame_equal

from wikiquake.sources import load_edits

LISTS = {"tags": ["mw-undo", "mobile edit"], "links": ["A, B", 'C "d"'], "words": []}
FULL = table([edit(0, "A", "Ann", rev_id=2**40, sha1="abc", item="Q1", **LISTS), edit(1, "B", None)])


def test_polars_and_pandas_frames():
    pandas_frame = pd.DataFrame(FULL.to_dicts())
    for frame in (FULL, FULL.lazy(), pandas_frame, pandas_frame.set_index("timestamp")):
        assert_frame_equal(load_edits(frame).edits, FULL)


def test_lists_survive_parquet_and_json(load):
    buffer = io.BytesIO()
    FULL.write_parquet(buffer)
    assert_frame_equal(load(buffer.getvalue()).edits, FULL)
    assert_frame_equal(load(FULL.write_ndjson()).edits, FULL)
