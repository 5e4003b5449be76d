"""Files that wikiquake 0.1.0 wrote from simulated edits, by tests/fixtures/released/make_formats.py.

Each is opened by today's code and compared with a plain read of its bytes, or with what went into it.
"""

import json
import lzma
import shutil
from pathlib import Path

import msgspec
import polars as pl
import pytest
from made_up_ontology import CLASSES
from polars.testing import assert_frame_equal

from wikiquake import WatchSettings, build_index, read_edits, read_events, watch
from wikiquake.evaluation.judging import Judgements
from wikiquake.knowledge import open_index
from wikiquake.sources import ReadOptions, load_edits

RELEASED = Path(__file__).parent / "fixtures" / "released"


@pytest.fixture
def formats(tmp_path):
    """A copy, which a migration may rewrite."""
    return shutil.copytree(RELEASED / "formats", tmp_path / "formats")


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def assert_holds(now, then):
    """Every released value is still there. Later versions may add fields."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert_holds(now[name], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then


@pytest.mark.parametrize("name", ["events.jsonl", "events.parquet"])
def test_events_and_their_manifest(formats, name):
    written, manifest = lines(formats / "events.jsonl"), json.loads((formats / f"{name}.manifest.json").read_bytes())
    detection = read_events(formats / name)
    assert len(detection) == 5
    assert_holds(json.loads(msgspec.json.encode(list(detection))), written)
    del manifest["format_version"]
    assert_holds(json.loads(msgspec.json.encode(detection.manifest)), manifest)


def test_judgements_keep_their_verdicts_and_take_more(formats):
    first, second, third = read_events(formats / "events.jsonl")[:3]
    judgements = Judgements(formats / "judgements.db")
    judgements.record(second, "Judge C", False)
    assert [
        [(each.judge, each.true, each.category) for each in judgements.of(event.id)] for event in (first, second, third)
    ] == [
        [("Judge A", True, "sport"), ("Judge B", True, None)],
        [("Judge A", False, None), ("Judge C", False, None)],
        [("Judge A", True, "politics"), ("Judge B", False, None)],
    ]
    assert {tuple(row.split("\t")[:2]) for row in judgements.labels_tsv().splitlines()[1:]} == {
        (page.title, label)
        for event, label in ((first, "event"), (second, "no"), (third, "unsure"))
        for page in event.pages
    }


@pytest.mark.parametrize("extended", [False, True])
def test_an_index_answers_and_can_be_added_to(formats, extended):
    if extended:
        (formats / "more.tsv").write_text("<id_1>\t<Tor>\trdf:type\t<wordnet_location_100027167>\t\n")
        build_index([formats / "more.tsv"], formats / "knowledge.index")
    classes = sorted([*CLASSES, ("Cy Reed", "person", "sport"), *[("Tor", "location", None)] * extended])
    with open_index(formats / "knowledge.index") as index:
        assert index.classes("enwiki", pl.Series([row[0] for row in classes])).rows() == classes
        assert index.items("enwiki", pl.Series(["Cy Reed"])).rows() == [("Cy Reed", "Q9100")]
        assert index.items("dewiki", pl.Series(["Ada Vale (Fußballerin)"]))["item"].to_list() == ["Q9001"]
        assert index.ancestors("enwiki", pl.Series(["Salt (film)"]))["ancestors"].to_list() == [["Q11424", "Q8004"]]
        assert index.redirects("enwiki", pl.Series(["C. Reed"])).rows() == [("C. Reed", "Cy Reed")]


@pytest.mark.parametrize("name", ["extracted", "fetched"])
def test_a_folder_gives_all_three_tables(formats, name):
    written = {table: pl.read_parquet(formats / name / table) for table in ("edits", "page_days", "redirects")}
    history = load_edits(formats / name, ReadOptions(words=True))
    for table, rows in written.items():
        assert rows.height
        assert_frame_equal(getattr(history, table).select(rows.columns), rows, check_row_order=False)


def test_extracted_edits_are_the_simulated_ones_of_their_period(formats):
    columns = "timestamp", "title", "user", "delta", "comment", "rev_id", "links"
    simulated = pl.read_parquet(formats / "edits.parquet").filter(
        pl.col("timestamp").dt.strftime("%d %H").is_between(pl.lit("01 22"), pl.lit("02 01")), namespace=0
    )
    assert_frame_equal(read_edits(formats / "extracted").select(columns), simulated.select(columns))


@pytest.mark.parametrize("written", [0, 2])
def test_pending_alerts_are_delivered_once_and_follow_those_in_a_file(formats, written):
    released, store, alerts = formats / "alerts.jsonl", formats / "pending.db", formats / "desk.jsonl"
    store.write_bytes(lzma.decompress((formats / "pending.db.xz").read_bytes()))
    alerts.write_bytes(before := b"".join(released.read_bytes().splitlines(keepends=True)[:written]))
    watch(WatchSettings(replay=formats / "edits.parquet", store=store, alerts=alerts, level="notable", format="none"))
    assert alerts.read_bytes().startswith(before)
    assert len(lines(alerts)) == 5
    assert_holds(lines(alerts), lines(released))
