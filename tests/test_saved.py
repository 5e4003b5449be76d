import gzip
import json

import pytest
from planted import table
from watching import QUAKE, burst, play

from wikiquake import InputError, detect, write_events
from wikiquake.outputs.writing import manifest_path
from wikiquake.saved import read_events
from wikiquake.sources.feed import Batch


@pytest.fixture(scope="module")
def found():
    return detect(table(burst(QUAKE, 20) + burst("Ilse Varn", 12, who="Mourner")))


@pytest.mark.parametrize("name", ["events.jsonl", "events.parquet"])
def test_output_reads_back_whole(found, tmp_path, name):
    write_events(found, tmp_path / name)
    read = read_events(tmp_path / name)
    assert list(read) == list(found) != []
    assert read.manifest.edits == found.manifest.edits


def test_compressed_lines_with_a_mark_and_no_manifest(found, tmp_path):
    write_events(found, tmp_path / "a.jsonl")
    content = b"\xef\xbb\xbf" + (tmp_path / "a.jsonl").read_bytes().replace(b"\n", b"\r\n\r\n")
    (tmp_path / "b").write_bytes(gzip.compress(content))
    read = read_events(tmp_path / "b")
    assert (list(read), read.manifest.method) == (list(found), "fused")


def test_a_store(tmp_path):
    play(tmp_path / "watch.db", [Batch(edits=table(burst(QUAKE, 20)))])
    assert [event.title for event in read_events(tmp_path / "watch.db")] == [QUAKE]


def test_a_newer_format_is_refused(found, tmp_path):
    write_events(found, path := tmp_path / "events.jsonl")
    manifest_path(path).write_text(json.dumps({"format_version": 2, "method": ["changed"]}))
    with pytest.raises(InputError, match=r"events\.jsonl.*format 2.*Upgrade"):
        read_events(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "Check the path"),
        (b"id,title\n", "line 1 is not an event"),
        (b'\n{"score": 1}', "line 2 is not an event.*pages"),
        (b'{"score": "\xff"}', "line 1 is not an event"),
        (b'{"score": 1, "pages": [{"wiki": "enwiki", "title": "A"}], "start": "2031-03-04T00:00:00"}', "zone"),
        (b"PAR1 and no more", "truncated or damaged"),
    ],
)
def test_bad_input_names_file_and_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError, match=f"bad: .*{cause}"):
        read_events(tmp_path / "bad", minimal=True)
