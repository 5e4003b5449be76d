"""What a listing of revisions leaves out."""

from types import SimpleNamespace

import msgspec
import polars as pl
import pytest

from wikiquake.errors import SkippedRowsWarning
from wikiquake.sources.api import listing


def test_imported_revisions_are_counted_and_left_out():
    def reply(*users):
        revisions = [{"timestamp": "2031-03-04T00:00:00Z", "user": user} for user in users]
        return {"query": {"allrevisions": [{"title": "Dam", "ns": 0, "revisions": revisions}]}}

    api = SimpleNamespace(url="ours", query=lambda _: [reply("de>Ann"), reply("Bo", "imported>Cy")])
    site = SimpleNamespace(wiki="enwiki", api=api, understood=msgspec.convert)
    with pytest.warns(SkippedRowsWarning, match="left out 2 revisions imported from other wikis"):
        edits = pl.concat(listing.all_revisions(site, range(1, 2 * 10**9)))
    assert edits["user"].to_list() == ["Bo"]
