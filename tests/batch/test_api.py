from datetime import date

import pandas as pd
import polars as pl
import pytest
from planted import edit, table

import wikiquake
from wikiquake import InputError, detect

DAY = 24 * 60


def burst(title, start, **columns):
    return [edit(start + n, title, f"{title}{n}", delta=50 + n, **columns) for n in range(8)]


EDITS = table(
    [
        *burst("2031 Velmora flood", 600),
        *burst("Orla Venn", DAY + 600),
        *burst("Tarnhold", 2 * DAY + 600, wiki="dewiki"),
        *burst("Q5", 700, wiki="wikidatawiki"),
    ]
)


def found(**options):
    return {event.title for event in detect(EDITS, **options)}


def test_every_exported_name_exists():
    assert all(getattr(wikiquake, name) is not None for name in wikiquake.__all__)


def test_polars_and_pandas_frames_give_the_same_events():
    plain = EDITS.select("timestamp", "wiki", "title", "user", "delta")
    assert (
        list(detect(pd.DataFrame(plain.to_dict(as_series=False)))) == list(detect(plain)) == list(detect(EDITS)) != []
    )


def test_events_as_a_frame():
    detection = detect(EDITS)
    frame = detection.to_frame()
    assert frame.select("id", "detected_at").rows() == [(event.id, event.detected_at) for event in detection]
    assert frame["pages"].explode().struct.field("editors").to_list() == [8, 8, 8]
    assert detect(EDITS.head(2)).to_frame().schema == frame.schema


def test_events_are_never_written_over_their_input(tmp_path):
    path = tmp_path / "edits.csv"
    EDITS.select("timestamp", "title", "user").write_csv(path)
    with pytest.raises(InputError, match="input"):
        wikiquake.write_events(detect(path), str(path))
    assert wikiquake.read_edits(path).height == EDITS.height


def test_wikis():
    assert found() == {"2031 Velmora flood", "Orla Venn", "Tarnhold"}
    assert found(wiki="de") == {"Tarnhold"}
    assert found(wiki=["dewiki", "wikidatawiki"]) == {"Tarnhold", "Q5"}
    with pytest.raises(InputError, match=r"no edits of frwiki.*enwiki"):
        found(wiki="frwiki")


def test_a_period_limits_what_is_reported_and_not_the_ids():
    (event,) = detect(EDITS, start="2031-03-05", end=date(2031, 3, 5))
    assert event.id == next(event.id for event in detect(EDITS) if event.title == "Orla Venn")
    assert found(start="0001-01-01", end="9999-12-31") == found()
    assert found(end="2031-03-05T00:00Z") == {"2031 Velmora flood"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "no method 'magic'"),
        ({"min_editors": 3}, "belongs to spike"),
        ({"as_published": True}, "not a parameter of fused"),
        ({"min_confidence": 7}, "min_confidence"),
        ({"start": "2031-03-06", "end": "2031-03-04"}, "is empty"),
        ({"start": "2040-01-01"}, "the input runs from 2031-03-04 10:00"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        detect(EDITS, **options)


def test_the_manifest_says_what_the_input_could_show():
    manifest = detect(EDITS.filter(pl.col("wiki") == "enwiki"), "spike", min_editors=4).manifest
    assert manifest.signals == ("timestamp", "wiki", "namespace", "title", "user", "delta")
    assert manifest.edits == {"enwiki": {date(2031, 3, 4): 8, date(2031, 3, 5): 8}}
    assert (manifest.method, manifest.parameters["min_editors"]) == ("spike", 4)


def test_the_papers_methods_get_a_category_from_their_titles():
    assert {event.category for event in detect(EDITS, "spike")} == {"disaster", None}
