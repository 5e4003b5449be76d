import json

import pytest

from wikiquake import read_edits
from wikiquake.sources.stream import collector
from wikiquake.sources.stream.position import Position
from wikiquake.sources.stream.sse import Frame


@pytest.mark.parametrize("step", ["recentchange_edit", "rows_to_frame"])
def test_an_event_that_breaks_the_parser_is_counted_and_passed(monkeypatch, step):
    real = getattr(collector, step)
    monkeypatch.setattr(collector, step, lambda value: 1 / 0 if "Poison" in repr(value) else real(value))
    gathered = collector.Collector(Position(source=0), ())
    for second, title in enumerate(["Dam", "Poison", "Sand"], 1_700_000_000):
        event = {"type": "edit", "wiki": "enwiki", "namespace": 0, "title": title, "user": "Bo", "timestamp": second}
        gathered.add(Frame(id=None, data=json.dumps(event).encode()))
    batch = gathered.flush(is_quiet=True, trouble=None)
    assert (batch.edits["title"].to_list(), batch.malformed) == (["Dam", "Sand"], 1)


def test_a_dumps_imported_revision_is_no_edit_but_is_still_a_parent(tmp_path):
    revisions = "".join(
        f"<revision><id>{n}</id><timestamp>2020-01-0{n}T00:00:00Z</timestamp>"
        f"<contributor><username>{user}</username></contributor><text>{'a' * 10 * n}</text></revision>"
        for n, user in enumerate(["en&gt;Ann", "Bo"], 1)
    )
    path = tmp_path / "dump.xml"
    path.write_text(
        '<mediawiki version="0.11"><siteinfo><dbname>dewiki</dbname></siteinfo>'
        f"<page><title>Dam</title><ns>0</ns><id>1</id>{revisions}</page></mediawiki>"
    )
    assert read_edits(path).select("user", "new", "delta").rows() == [("Bo", False, 10)]
