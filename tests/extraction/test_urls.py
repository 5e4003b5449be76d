import bz2
import subprocess
import sys
from pathlib import Path

import polars as pl
import py7zr
import pytest
from polars.testing import assert_frame_equal
from sources.made_up_dumps import assert_same_tables

from wikiquake._support.locations import locate, shown
from wikiquake.errors import InputError
from wikiquake.extraction import Extraction, extract
from wikiquake.sources import ReadOptions, load_edits
from wikiquake.sources.files.compression import is_compressed
from wikiquake.sources.tables.extracted import edit_batches, read_extracted
from wikiquake.sources.tables.folder_manifest import is_extracted

ARTICLES = ReadOptions(namespaces=[0])


@pytest.mark.parametrize(
    ("url", "safe"),
    [
        ("https://ann:hunter2@host.test:8/a@b/c.xml?token=hunter2", "https://host.test:8/a@b/c.xml"),
        ("https://hunter2@host.test/c.xml", "https://host.test/c.xml"),
        ("https://host.test:8/a@b.xml", "https://host.test:8/a@b.xml"),
        ("s3://KEY:hun/ter2@bucket/c.xml", "s3://bucket/c.xml"),
    ],
)
def test_a_url_is_shown_without_secrets(url, safe):
    assert shown(url) == safe


def test_local_names_are_plain_paths_and_import_no_fsspec(tmp_path):
    assert locate((tmp_path / "a").as_uri()) == tmp_path / "a"
    assert locate("a::b?c") == Path("a::b?c")
    code = "import sys, wikiquake.extraction.plan as p; from wikiquake._support.locations import locate; locate('a')"
    check = "; assert not {'fsspec', 'upath', 'distributed'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code + check], check=True)
    with pytest.raises(InputError, match="nonesuch://a/b: this cannot be opened"):
        locate("nonesuch://a/b?hunter2")


def test_dumps_are_read_once_from_a_server_without_ranges(dumps, web, out):
    packed = [dumps[0].with_suffix(".xml.bz2"), dumps[1].with_suffix(".xml.7z"), dumps[2]]
    packed[0].write_bytes(bz2.compress(dumps[0].read_bytes()))
    with py7zr.SevenZipFile(packed[1], "w") as archive:
        archive.write(dumps[1], "b.xml")
    send, sent = web.send, []
    web.send = lambda path, *files: (sent.append(path), send(path, *files))

    def urls(secret):
        return [f"{web.url.replace('//', f'//ann:{secret}@')}/{file.name}?key={secret}" for file in packed]

    assert extract(urls("hunter2"), out, jobs=1) == Extraction(3, 3, 60, 0)
    assert extract(urls("renewed"), out, jobs=1).skipped == 3 == len(sent)
    assert_same_tables(load_edits(out), load_edits(dumps, ARTICLES))
    assert not any(b"hunter2" in file.read_bytes() + bytes(file) for file in out.rglob("*") if file.is_file())
    assert [is_compressed(locate(f"{web.url}/{file.name}")) for file in dumps] == [False, False, True]


def test_a_bad_url_is_named_without_its_secrets(dumps, web, out, tmp_path):
    (tmp_path / "notes.txt").write_text("no dump")
    secret = web.url.replace("//", "//ann:hunter2@")

    def refusal(names, output=out):
        with pytest.raises(InputError) as caught:
            extract(names, output, jobs=1)
        assert "hunter2" not in str(caught.value)
        return str(caught.value)

    assert refusal(f"{secret}/no.xml?key=hunter2").startswith(f"{web.url}/no.xml: it cannot be reached (404")
    assert "not an XML dump" in refusal(f"{secret}/notes.txt?key=hunter2")
    assert "cannot be listed" in refusal(f"{secret}/")
    assert "differ only" in refusal([f"{secret}/a.xml?1", f"{secret}/a.xml?2"])
    assert "cannot be written" in refusal(dumps, f"{secret}/out")
    web.send = lambda path, source, target: target.write(source.read(100))
    assert refusal(f"{secret}/a.xml?key=hunter2").startswith(f"{web.url}/a.xml: it cannot be reached")


def test_s3_in_and_out(dumps, s3, out, small_loads, monkeypatch):
    monkeypatch.setattr("wikiquake.extraction.gathering.LOAD_BYTES", 15_000)
    for dump in dumps[:2]:
        locate(f"{s3}/in/{dump.name}").write_bytes(dump.read_bytes())
    assert extract(f"{s3}/in", f"{s3}/out", jobs=1).files == 2
    locate(f"{s3}/in/{dumps[2].name}").write_bytes(dumps[2].read_bytes())
    assert extract(f"{s3}/in", f"{s3}/out", jobs=1) == Extraction(3, 3, 60, 2)
    extract(dumps, out, jobs=1)
    folder, local = locate(f"{s3}/out"), read_extracted(out, ARTICLES)
    assert is_extracted(folder)
    assert_same_tables(read_extracted(folder, ARTICLES), local)
    assert_frame_equal(pl.concat(edit_batches(folder, ARTICLES)), local.edits)
    assert not list(folder.glob(".staged/*/dealt-*"))
    for names, output, cause in (
        (f"{s3}/in/no.xml", out, "no such file"),
        (dumps, f"{s3}/in", "not written by"),
        (dumps, "s3://mistyped/out", "s3://mistyped/out.*bucket does not exist"),
    ):
        with pytest.raises(InputError, match=cause):
            extract(names, output, jobs=1)
