import json

import pytest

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
