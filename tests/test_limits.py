"""The main limits of docs/reference.md, through the command line under a cap on memory."""

import gzip
import json
import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import polars as pl
import psutil
import pytest
from loopback_api import serving

from wikiquake.action_api import ActionApi, ApiError
from wikiquake.errors import InputError
from wikiquake.fetching.downloads.server import DownloadError, Server
from wikiquake.saved import read_events
from wikiquake.sources import ReadOptions, load_edits
from wikiquake.sources.records import json_values

pytest.importorskip("resource")

MIB = 1 << 20
# Less than any of the bombs holds. It is of resident memory, since Polars reserves far more than it uses.
CAP_BYTES = 900 * MIB
# A line just within the limit is really read, which takes about 810 MiB.
CAP_BYTES_FOR_THE_LONGEST_LINE = 1200 * MIB
BOMB_MIB = 2048
GUARD_SECONDS = 300
EVENT = json.dumps({"score": 1, "start": "2031-03-04T12:00:00Z", "pages": [{"wiki": "enwiki", "title": "Dam"}]})
EDIT = '{"timestamp": "2031-03-04T12:00:00Z", "title": "Dam", "user": "Ann", "comment": "'
DUMP = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"><page><title>Dam</title><revision><text>'
DAY = '<div class="vevent"><span class="dtstart">2031-03-04</span><div class="description"><a></a><li>'
STORY = "{{Current events|year=2031|month=3|day=4|content=\n*"
DETECT, PORTAL = "detect input", "evaluate events --portal input"
EVENTS, WATCH = "evaluate input --labels labels", "watch --replay events"


def run(folder, command, start, filling="", mebibytes=0, end="", cap=CAP_BYTES):
    """The exit status and the messages. A gzip file may be many joined, so a bomb takes no time to write."""
    parts = [start, filling * (MIB // max(len(filling), 1)), end]
    first, middle, last = (gzip.compress(part.encode(), 1) for part in parts)
    (folder / "input").write_bytes(first + middle * mebibytes + last)
    (folder / "events").write_text(EVENT)
    (folder / "labels").write_text("title,label\nDam,event")
    arguments, deadline = [sys.executable, "-m", "wikiquake", *command.split()], time.monotonic() + GUARD_SECONDS
    options = {"cwd": folder, "env": os.environ | {"POLARS_MAX_THREADS": "2"}, "stdout": subprocess.DEVNULL}
    with (folder / "messages").open("wb") as messages, psutil.Popen(arguments, stderr=messages, **options) as process:
        try:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    assert process.memory_info().rss < cap
                assert time.monotonic() < deadline
                time.sleep(0.01)
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    return process.returncode, " ".join((folder / "messages").read_text().split())


@pytest.mark.parametrize(
    ("command", "content", "cause"),
    [
        pytest.param(DETECT, (EDIT, "x", BOMB_MIB), "64 MiB", id="JSON line"),
        pytest.param(DETECT, (f'{EDIT}"}}\n{EDIT}", "a": ', "[", 1, "}\n"), "nested", id="JSON nesting"),
        pytest.param(DETECT, ("timestamp,title,user\n2031-03-04,Dam,", "x", BOMB_MIB), "64 MiB", id="CSV line"),
        pytest.param(DETECT, (DUMP, "x", BOMB_MIB), "32 MiB", id="XML element"),
        pytest.param(DETECT, (f'[\n{EDIT}"}},\n{EDIT}', "x", BOMB_MIB), "line 3 is over 64 MiB", id="JSON item"),
        pytest.param("evaluate events --labels input", ("", "\n", 500), "64 MiB", id="labels"),
        pytest.param(EVENTS, ("", "x", BOMB_MIB), "512 MiB", id="events"),
        pytest.param(EVENTS, ("", "\n", 200), "5,000,000 lines", id="lines of events"),
        pytest.param(PORTAL, (DAY, "<li>x", 64), "16 MiB", id="portal page"),
        pytest.param(PORTAL, (DAY, "<div>", 5, "</b>" * MIB), "250 deep", id="portal nesting"),
        pytest.param(PORTAL, (DAY + f"<b {' '.join(f'a{n}' for n in range(10**6))}>",), "1,000", id="attributes"),
    ],
)
def test_past_a_limit_one_message_names_it(tmp_path, command, content, cause):
    status, message = run(tmp_path, command, *content)
    assert status == 2
    assert "input: " in message
    assert cause in message
    assert len(message) < 500


@pytest.mark.parametrize(
    ("command", "content"),
    [
        pytest.param(DETECT, (EDIT, "x", 63, '"}\n', CAP_BYTES_FOR_THE_LONGEST_LINE), id="JSON line"),
        pytest.param(
            DETECT, ("".join(f'{EDIT}", "k{n}": 1, "o{n}": {{"a": 1}}}}\n' for n in range(20_000)),), id="keys"
        ),
        pytest.param(PORTAL, (STORY + "".join(f"[[T{n}]]" for n in range(30_000)) + "\n**x" * 30_000,), id="topics"),
        pytest.param(PORTAL, (STORY + "[[a", "\u0301\u0316", 2, "]]"), id="accents in a title"),
        pytest.param(PORTAL, (STORY + "[[", "w:", 4, "]]"), id="prefixes in a title"),
    ],
)
def test_below_the_limits_input_that_could_grow_to_its_square_is_read(tmp_path, command, content):
    assert run(tmp_path, command, *content)[0] == 0


def test_events_over_a_century_apart_are_not_compared_with_the_portal(tmp_path):
    (tmp_path / "long").write_text(f"{EVENT}\n{EVENT.replace('2031', '9031')}")
    status, message = run(tmp_path, "evaluate long --portal input", STORY + "[[Dam]]")
    assert status == 2
    assert "100 years" in message


@pytest.mark.skipif(not Path("/dev/zero").exists(), reason="needs an endless file")
@pytest.mark.parametrize(
    ("command", "limit"),
    [("evaluate --labels labels", "512 MiB"), (f"{WATCH} --config", "64 KiB"), (f"{WATCH} --watchlist", "32,768 KiB")],
)
def test_an_endless_file_is_refused(tmp_path, command, limit):
    status, message = run(tmp_path, f"{command} /dev/zero", "")
    assert status == 2
    assert f"/dev/zero: it holds over {limit}" in message


@pytest.mark.parametrize(
    ("config", "cause"),
    [("wiki = " + "[" * 5000, "nested too deeply"), ("a." * 30_000 + "a = 1", "4,000 dots")],
    ids=["deep", "dotted"],
)
def test_a_short_but_costly_config_is_refused(tmp_path, config, cause):
    (tmp_path / "config").write_text(config)
    status, message = run(tmp_path, f"{WATCH} --config config", "")
    assert status == 2
    assert cause in message


@pytest.mark.parametrize(("rows", "size", "limit"), [(3000, MIB // 2, "512 MiB"), (6_000_000, 1, "5,000,000 lines")])
def test_parquet_that_repeats_itself_is_refused(tmp_path, rows, size, limit):
    page = pl.lit("x" * size).cast(pl.Enum(["x" * size]))
    pl.select(score=pl.repeat(1, rows), pages=page).write_parquet(tmp_path / "table")
    status, message = run(tmp_path, "evaluate table --labels labels", "")
    assert status == 2
    assert f"table: it holds over {limit}" in message


@pytest.mark.parametrize(
    ("event", "manifest", "cause"),
    [
        (EVENT, "[" * 100_000, "manifest.json is damaged"),
        (EVENT.replace("2031-03-04T12:00:00Z", "0001-01-01T00:00:00+05:00"), None, "outside the years"),
        (EVENT, '{"version": "1", "method": "a", "parameters": {}, "end": "9999-12-31T23:00:00-05:00"}', "the years"),
    ],
    ids=["deep manifest", "event's time", "manifest's time"],
)
def test_saved_events_that_python_cannot_hold_are_refused(tmp_path, event, manifest, cause):
    (tmp_path / "events").write_text(event)
    if manifest:
        (tmp_path / "events.manifest.json").write_text(manifest)
    with pytest.raises(InputError, match=cause):
        read_events(tmp_path / "events", minimal=True)


def load(folder, text, **options):
    (folder / "edits").write_text(text, encoding="utf-8")
    return load_edits(folder / "edits", ReadOptions(**options)).edits


def test_wide_json_rows_keep_their_known_and_mapped_fields(tmp_path):
    others = {f"k{n}": n for n in range(40)}
    row = json.dumps(others | {"time": "2031-03-04", "page": {"title": "Dam"}, "who": "Ann"}) + "\n"
    assert load(tmp_path, row, columns={"user": "who"}).select("title", "user").rows() == [("Dam", "Ann")]
    with pytest.raises(InputError, match=r"missing column 'user'; the columns are 'k0', .* 'k14', …"):
        load(tmp_path, row * 2)
    with pytest.raises(InputError, match="1 of 3 rows are malformed"):
        load(tmp_path, row * 2 + '{"k39": 1}\n{}\n', columns={"user": "who"})


@pytest.mark.parametrize("block", [1, 2, 3, 7, 50, 1000])
def test_json_that_spans_lines_reads_alike_in_blocks_of_any_size(tmp_path, monkeypatch, block):
    monkeypatch.setattr(json_values, "_BLOCK_CHARACTERS", block)
    titles = [f"Å {'😀' * n}," for n in range(12)]
    rows = [{"timestamp": "2031-03-04", "title": title, "user": "Ann", "y": {}, "x": float("-inf")} for title in titles]
    array = json.dumps(rows, indent=1)
    objects = "".join(json.dumps(row, indent=1, ensure_ascii=False) for row in rows)
    for text in (array, json.dumps(rows, ensure_ascii=False), objects, f'{{"edits": {array}}}'):
        assert load(tmp_path, text)["title"].to_list() == titles
    for cut in (-1, -2, -4, -23):
        with pytest.raises(InputError, match="truncated"):
            load(tmp_path, array[:cut])
    for spoilt in (array.replace("\n },", "\n }", 1), array.replace(": -", ": +")):
        with pytest.raises(json.JSONDecodeError) as expected:
            json.loads(spoilt)
        with pytest.raises(InputError, match=f"line {expected.value.lineno} is not valid JSON"):
            load(tmp_path, spoilt)


def test_a_json_document_has_a_limit_and_an_array_has_none(tmp_path, monkeypatch):
    monkeypatch.setattr(json_values, "MAX_DOCUMENT_BYTES", 2 * MIB)
    monkeypatch.setattr(json_values, "MAX_LINE_BYTES", 2 * MIB)
    array = "[\n" + ",\n".join(f'{EDIT}{"x" * 1000}", "rev_id": {n + 1}}}' for n in range(3000)) + "]"
    assert load(tmp_path, array).height == 3000
    with pytest.raises(InputError, match="line 1 is over 2 MiB"):
        load(tmp_path, f'{{"edits": {array}}}')


def ask_api(url):
    with ActionApi(url) as api:
        return api.get({})


def ask_download_server(url):
    with closing(Server(url, None)) as server:
        return json.loads(server.page("listing"))


@pytest.mark.parametrize("ask", [ask_api, ask_download_server])
def test_the_body_of_a_redirect_is_not_read(ask):
    # Reading it would fail: it is neither gzip nor as long as it says.
    redirect = (302, {"Location": "/?moved=1", "Content-Encoding": "gzip", "Content-Length": str(1 << 40)}, b"endless")
    with serving(lambda params: {"ok": 1} if "moved" in params else redirect) as server:
        assert ask(server.url) == {"ok": 1}
    with serving(lambda _: redirect) as server, pytest.raises((ApiError, DownloadError), match="too many redirects"):
        ask(server.url)


@pytest.mark.parametrize("ask", [ask_api, ask_download_server])
def test_a_reply_may_be_compressed_only_once(ask):
    once = gzip.compress(b'{"ok": 1}')
    with serving(lambda _: (200, {"Content-Encoding": "gzip"}, once)) as server:
        assert ask(server.url) == {"ok": 1}
    twice = (200, {"Content-Encoding": "gzip, gzip"}, gzip.compress(once))
    with serving(lambda _: twice) as server, pytest.raises((ApiError, DownloadError), match="not asked for"):
        ask(server.url)
