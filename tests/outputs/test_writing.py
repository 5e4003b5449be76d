import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from wikiquake.errors import InputError
from wikiquake.outputs import Format, check_output, write_events


@pytest.mark.parametrize(
    ("name", "asked", "used"),
    [
        ("events.JSONL", None, "jsonl"),
        ("events.md", None, "markdown"),
        ("events.parquet", None, "parquet"),
        ("events", None, "table"),
        ("events.data", "csv", "csv"),
    ],
)
def test_the_format_follows_the_suffix_unless_it_is_given(tmp_path, name, asked, used):
    assert check_output(tmp_path / name, asked) == used


@pytest.mark.parametrize(
    ("name", "format", "cause"),
    [
        ("events.xlsx", None, r"\.xlsx names no format"),
        ("events.csv.gz", "csv", "uncompressed"),
        ("absent/events.csv", None, "does not exist"),
        ("events.csv", "yaml", "no format 'yaml'"),
    ],
)
def test_a_bad_output_is_refused(tmp_path, name, format, cause):
    with pytest.raises(InputError, match=cause):
        check_output(tmp_path / name, format)


@pytest.mark.parametrize("name", ["events.csv", "events.csv.manifest.json"])
def test_neither_the_output_nor_its_manifest_overwrites_an_input(tmp_path, detection, name):
    source = tmp_path / name
    source.write_text("edits")
    with pytest.raises(InputError, match="overwrite the input"):
        write_events(detection(), tmp_path / "events.csv", protect=iter([source]))
    assert source.read_text() == "edits"
    assert list(tmp_path.iterdir()) == [source]


def test_parquet_is_not_written_to_a_terminal(monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with pytest.raises(InputError, match="terminal"):
        check_output(None, "parquet")


@pytest.mark.parametrize("format", get_args(Format))
def test_standard_output_gets_the_same_bytes_as_a_file_in_any_locale(tmp_path, monkeypatch, detection, event, format):
    found = detection(event("地震 é"))
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    write_events(found, None, format)
    write_events(found, tmp_path / "events", format)
    assert sys.stdout.buffer.getvalue() == (tmp_path / "events").read_bytes() != b""


def test_a_notebook_gets_text(monkeypatch, detection, event):
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    write_events(detection(event("地震")), None)
    assert "地震" in sys.stdout.getvalue()


def test_a_file_comes_with_its_manifest(tmp_path, detection):
    write_events(detection(signals=("comment",)), tmp_path / "events.jsonl")
    manifest = json.loads((tmp_path / "events.jsonl.manifest.json").read_text())
    assert manifest["format_version"] == 1
    assert (manifest["version"], manifest["method"], manifest["signals"]) == ("1.2.3", "fused", ["comment"])
    assert manifest["parameters"] == {"threshold": 0.5}
    assert manifest["inputs"][0]["name"] == "edits.csv"
    assert manifest["edits"] == {"enwiki": {"2031-03-04": 1200}}


def test_a_full_disk_leaves_no_file(tmp_path, monkeypatch, detection, event):
    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_events(detection(event()), tmp_path / "events.csv")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_gets_no_manifest(tmp_path, detection):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_events(detection(), pipe)
        assert reader.read().startswith(b"No events found")
    assert list(tmp_path.iterdir()) == [pipe]


def test_the_null_device_takes_any_format():
    assert check_output(Path(os.devnull), "parquet") == "parquet"


def test_importing_the_outputs_loads_nothing_heavy():
    script = "import sys, wikiquake.outputs; print({'polars', 'numpy', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
