"""The folder that `extract` and `fetch` write: its manifest, and reading it back."""

from dataclasses import fields
from datetime import datetime, timedelta
from pathlib import Path

import msgspec
import polars as pl

from wikiquake.errors import InputError
from wikiquake.history import History
from wikiquake.period import Period
from wikiquake.sources.options import ReadOptions

FORMAT = "wikiquake-extract"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TABLES = tuple(table.name for table in fields(History))
SEAMS = "seams"
"""The name of each table's file of rows from where the dumps meet."""


class Settings(msgspec.Struct, frozen=True):
    start: datetime | None
    end: datetime | None
    namespaces: tuple[int, ...] | None
    words: bool
    wiki: str | None

    def read_options(self) -> ReadOptions:
        period = Period(self.start, self.end)
        return ReadOptions(wiki=self.wiki, period=period, words=self.words, namespaces=self.namespaces)


class Dump(msgspec.Struct, frozen=True):
    path: str
    bytes: int
    modified_ns: int


class FinishedDump(msgspec.Struct, frozen=True):
    dump: Dump
    pages: int
    revisions: int
    files: list[str]
    """Its Parquet files, from the folder."""


class Fetched(msgspec.Struct, kw_only=True):
    """How far `fetch` has got. It lists the period's edits, and then goes through their pages in order of id."""

    api: str
    text: bool
    listed_until: datetime | None = None
    listings: int = 0
    is_listed: bool = False
    last_page: int = 0
    parts: int = 0
    pages: int = 0
    revisions: int = 0

    @property
    def files(self) -> list[str]:
        return [f"{table}/{fetched_part(part)}.parquet" for part in range(self.parts) for table in TABLES]


def fetched_part(number: int) -> str:
    return f"fetched-{number:05}"


class Manifest(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    version: str
    settings: Settings
    finished: bool = False
    dumps: list[FinishedDump] = []
    fetched: Fetched | None = None

    @property
    def command(self) -> str:
        return "fetch" if self.fetched else "extract"


def is_extracted(folder: Path) -> bool:
    if not (folder / MANIFEST).is_file():
        return False
    with (folder / MANIFEST).open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(100) or all((folder / table).is_dir() for table in TABLES)


def read_manifest(folder: Path) -> Manifest:
    try:
        content = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=dict)
        if (version := msgspec.convert(content.get("format_version"), int)) > FORMAT_VERSION:
            raise InputError(f"it has format version {version}, from a newer wikiquake. Upgrade wikiquake.")
        return msgspec.convert(content, Manifest)
    except msgspec.DecodeError as error:
        raise InputError(f"its {MANIFEST} is damaged ({error}). Delete the folder and extract again.") from error


def extracted_files(folder: Path) -> list[Path]:
    manifest = read_manifest(folder)
    if not manifest.finished:
        work = "fetching" if manifest.fetched else "extraction"
        raise InputError(
            f"the {work} into this folder did not finish. Run the same `wikiquake {manifest.command}` again."
        )
    if manifest.fetched:
        return [folder / name for name in manifest.fetched.files]
    seams = [f"{table}/{SEAMS}.parquet" for table in TABLES]
    return [folder / name for name in (*(name for dump in manifest.dumps for name in dump.files), *seams)]


def read_extracted(folder: Path, options: ReadOptions) -> History:
    """What the dumps themselves would give with these options, as far as it was extracted."""
    files = extracted_files(folder)
    if missing := next((file for file in files if not file.is_file()), None):
        command = read_manifest(folder).command
        raise InputError(f"{missing.relative_to(folder)} is missing. Run the same `wikiquake {command}` again.")
    edits, days, redirects = (
        pl.scan_parquet([file for file in files if file.parent.name == table], glob=False) for table in TABLES
    )
    if start := options.period.start:
        edits, days = edits.filter(pl.col("timestamp") >= start), days.filter(pl.col("day") >= start.date())
    if end := options.period.end:
        last_day = (end - timedelta.resolution).date()
        edits, days = edits.filter(pl.col("timestamp") < end), days.filter(pl.col("day") <= last_day)
    if options.namespaces is not None:
        edits = edits.filter(pl.col("namespace").is_in(list(options.namespaces)))
    if not options.links or (options.namespaces is not None and 0 not in options.namespaces):
        days = days.clear()
    unwanted = ("links", "links_touched", "words") if not options.links else () if options.words else ("words",)
    nulls = {name: pl.lit(None, pl.List(pl.String)) for name in unwanted}
    try:
        return History(*pl.collect_all([edits.with_columns(**nulls), days.with_columns(**nulls), redirects]))
    except pl.exceptions.PolarsError as error:
        raise InputError("one of its Parquet files is damaged. Delete the folder and extract again.") from error
