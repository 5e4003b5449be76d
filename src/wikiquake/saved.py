"""Read events back: from JSON Lines or Parquet output, or from the store of a watch."""

import codecs
import io
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from wikiquake._support.files import is_stream
from wikiquake._support.locations import first_bytes
from wikiquake.errors import InputError
from wikiquake.model.detection import EVENT_FORMAT_VERSION, UNNAMED, Detection, Manifest
from wikiquake.model.events import Event, Level, moment
from wikiquake.outputs.writing import manifest_path
from wikiquake.sources.files.compression import open_decompressed
from wikiquake.sources.problems import naming_input
from wikiquake.sources.tables.store_log import SQLITE_HEADER

NO_TIME: datetime = moment(0)
"""Stands for the times that a minimal line leaves out."""
MAX_BYTES, MAX_LINES = 512 << 20, 5_000_000
_ROWS_AT_ONCE = 64
_PARQUET = b"PAR1"
_FIX = "Give the .jsonl or .parquet output of `wikiquake detect`, or the store of a watch."


class _Versioned(msgspec.Struct):
    format_version: int = EVENT_FORMAT_VERSION


def read_events(
    path: Path | str, *, include_merged: bool = False, level: Level = "notable", minimal: bool = False
) -> Detection:
    """The events in a file, biggest first.

    `include_merged` also takes a store's merged events, and `level` is the least taken from it.
    A file gives all that it holds.
    `minimal` accepts other programs' lines, which need only `score` and `pages` with `wiki` and `title`.
    """
    path = Path(path)
    with naming_input(path):
        if not is_database(path):
            return _from_output(path, read_whole(path), minimal)
    from wikiquake.live.briefing import briefing
    from wikiquake.live.store import reading

    with reading(path) as store:
        return briefing(store, include_merged=include_merged, level=level)


def read_whole(source: Path | bytes, max_bytes: int = MAX_BYTES) -> bytes:
    """The content of a file or a pipe, decompressed."""
    if isinstance(source, Path) and is_stream(source):
        with source.open("rb") as pipe:
            source = pipe.read(max_bytes + 1)
        _check_size(len(source), max_bytes=max_bytes)
    with open_decompressed(source) as file:
        content = file.read(max_bytes + 1)
    _check_size(len(content), max(content.count(b"\n"), content.count(b"\r")), max_bytes)
    return content


def _check_size(size: float, lines: int = 0, max_bytes: int = MAX_BYTES) -> None:
    if size > max_bytes or lines > MAX_LINES:
        limit = f"{max_bytes >> 20} MiB" if size > max_bytes else f"{MAX_LINES:,} lines"
        raise InputError(f"it holds over {limit}. Check the path, or split the file.")


def is_database(path: Path) -> bool:
    return not is_stream(path) and first_bytes(path, len(SQLITE_HEADER)) == SQLITE_HEADER


def _from_output(path: Path, content: bytes, minimal: bool) -> Detection:
    if content.startswith(_PARQUET):
        manifest, content = _from_parquet(content)
    else:
        beside = manifest_path(path)
        manifest = _manifest(beside.read_bytes(), beside.name) if beside.is_file() else None
    events = []
    for number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        try:
            if line.strip():
                events.append(_event(msgspec.json.decode(line, type=dict), number, minimal))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"line {number} is not an event ({error}). {_FIX}") from error
    events.sort(key=lambda event: -event.score)
    return Detection(events, manifest) if manifest else Detection.of(events)


def _from_parquet(content: bytes) -> tuple[Manifest | None, bytes]:
    try:
        saved = pl.read_parquet_metadata(content).get("wikiquake.manifest")
        manifest = _manifest(saved.encode(), "its manifest") if saved else None
        if not {"score", "pages"} <= pl.read_parquet_schema(content).keys():
            raise InputError(f"this table holds no events. {_FIX}")
        # A small file can repeat a row or a long text any number of times.
        _check_size(0, pl.scan_parquet(content).select(pl.len()).collect().item())
        table, lines = pl.read_parquet(content), io.BytesIO()
        _check_size(table.estimated_size())
        for rows in table.iter_slices(_ROWS_AT_ONCE):
            lines.write(rows.write_ndjson().encode())
            _check_size(lines.tell())
        return manifest, lines.getvalue()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError("the Parquet file is truncated or damaged. Write or copy it again.") from error


def _manifest(content: bytes, name: str) -> Manifest:
    try:
        # The standard decoder, because a manifest may spell a file name that is not valid Unicode.
        fields = json.loads(content)
        if (version := msgspec.convert(fields, _Versioned).format_version) <= EVENT_FORMAT_VERSION:
            manifest = msgspec.convert(fields, Manifest, str_keys=True)
            _check_times(*filter(None, (manifest.start, manifest.end)))
            return manifest
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{name} is damaged ({error}). Write the events again.") from error
    raise InputError(f"the events have format {version}, which is newer than this program. Upgrade wikiquake.")


def _event(fields: dict[str, Any], number: int, minimal: bool) -> Event:
    if minimal:
        pages = msgspec.convert(fields.get("pages", []), list[dict[str, Any]])
        start = fields.get("start") or fields.get("detected_at") or NO_TIME
        defaults = {"id": f"line-{number}", "method": UNNAMED, "title": pages[0].get("title", "") if pages else ""}
        defaults |= dict.fromkeys(("start", "end", "detected_at"), start)
        fields = defaults | {name: value for name, value in fields.items() if value is not None}
        if pages:
            fields["pages"] = [{"edits": 0, "editors": 0} | page for page in pages]
    event = msgspec.convert(fields, Event)
    if not event.pages and not minimal:
        raise msgspec.ValidationError("it has no pages")
    times = [event.start, event.end, event.detected_at, *filter(None, (event.tipped_at, event.breaking_at))]
    times += [claim.at for claim in event.claims]
    if any(time.tzinfo is None for time in times):
        raise msgspec.ValidationError("a time lacks its zone, such as Z")
    _check_times(*times, *(development.at for development in event.developments))
    if any(not 0 <= end < len(event.pages) for edge in event.edges for end in (edge.source, edge.target)):
        raise msgspec.ValidationError("an edge leads to no page")
    return event


def _check_times(*times: datetime) -> None:
    try:
        for time in times:
            time.astimezone(UTC)
    except (OverflowError, ValueError):
        raise msgspec.ValidationError("a time is outside the years 1 to 9999 in UTC") from None
