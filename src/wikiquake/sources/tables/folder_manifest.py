"""The manifest of a folder that `extract` or `fetch` wrote."""

from collections.abc import Collection
from datetime import datetime
from numbers import Integral
from pathlib import Path
from typing import Self

import msgspec

from wikiquake._support.locations import Location, accessing, first_bytes
from wikiquake.errors import InputError
from wikiquake.model.edits import SCHEMA
from wikiquake.model.history import PAGE_DAY_SCHEMA, REDIRECT_SCHEMA
from wikiquake.model.period import Period
from wikiquake.model.wikis import database_name
from wikiquake.sources.options import ReadOptions

FORMAT = "wikiquake-extract"
FORMAT_VERSION = 3
# It has no claims, and its files lack the edit table's last columns.
_OLDEST_FORMAT_VERSION = 2
MANIFEST = "manifest.json"
SCHEMAS = {"edits": SCHEMA, "page_days": PAGE_DAY_SCHEMA, "redirects": REDIRECT_SCHEMA}
TABLES = tuple(SCHEMAS)
EDIT_ORDER = ("timestamp", "wiki", "rev_id", "title")


class Settings(msgspec.Struct, frozen=True):
    start: datetime | None
    end: datetime | None
    namespaces: tuple[int, ...] | None
    words: bool
    wiki: str | None
    claims: bool | None = None
    """None in a folder that was begun in format 2, which has none."""

    @classmethod
    def of(
        cls, period: Period, namespaces: Collection[int] | None, words: bool, wiki: str | None, claims: bool
    ) -> Self:
        """In one spelling, so that a resumed run can be compared with the first."""
        if namespaces is not None and not (
            isinstance(namespaces, Collection) and all(isinstance(number, Integral) for number in namespaces)
        ):
            raise InputError(f"namespaces={namespaces!r}: give numbers, such as [0, 1], or None for all.")
        wanted = None if namespaces is None else tuple(sorted(set(map(int, namespaces))))
        return cls(period.start, period.end, wanted, words, database_name(wiki) if wiki else None, claims)

    def read_options(self) -> ReadOptions:
        period = Period(self.start, self.end)
        return ReadOptions(
            wiki=self.wiki, period=period, words=self.words, claims=bool(self.claims), namespaces=self.namespaces
        )


class Dump(msgspec.Struct, frozen=True, omit_defaults=True):
    path: str
    bytes: int
    modified_ns: int
    tag: str | None = None
    """What tells the versions of a URL apart, in place of `modified_ns`."""

    @property
    def name(self) -> str:
        return Path(self.path).name


class FinishedDump(msgspec.Struct, frozen=True, omit_defaults=True):
    dump: Dump
    pages: int
    revisions: int


class Topic(msgspec.Struct, frozen=True):
    titles: tuple[str, ...]
    categories: tuple[str, ...]
    linked: bool


class Fetched(msgspec.Struct, kw_only=True):
    """How far `fetch` has got. It lists the period's edits, and then goes through their pages in order of id."""

    api: str
    text: bool
    topic: Topic | None = None
    over_edits: int = 0
    busy_days: bool = False
    unlisted: list[int] = []
    """The ids of the topic's pages whose edits are yet to be listed."""
    listed_until: datetime | None = None
    listings: int = 0
    is_listed: bool = False
    last_page: int = 0
    parts: int = 0
    pages: int = 0
    revisions: int = 0

    @property
    def files(self) -> list[str]:
        """Its parts, which are staged."""
        return [f"{table}/{fetched_part(part)}.parquet" for part in range(self.parts) for table in TABLES]


def fetched_part(number: int) -> str:
    return f"fetched-{number:05}"


class TableFile(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    """Its path from the folder."""
    first: datetime | None = None
    last: datetime | None = None

    def meets(self, period: Period) -> bool:
        is_before = self.last and period.start and self.last < period.start
        is_after = self.first and period.end and self.first >= period.end
        return not (is_before or is_after)


class FolderManifest(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    version: str
    settings: Settings
    finished: bool = False
    pages: int = 0
    dumps: list[FinishedDump] = []
    fetched: Fetched | None = None
    files: list[TableFile] = []
    """Each table's in order of time."""

    @property
    def command(self) -> str:
        return "fetch" if self.fetched else "extract"

    def files_of(self, table: str, period: Period) -> list[TableFile]:
        return [file for file in self.files if file.name.startswith(f"{table}/") and file.meets(period)]


def is_extracted(folder: Location) -> bool:
    with accessing(folder):
        if not (folder / MANIFEST).is_file():
            return False
        is_ours = f'"{FORMAT}"'.encode() in first_bytes(folder / MANIFEST, 100)
        return is_ours or all((folder / table).is_dir() for table in TABLES)


def read_manifest(folder: Location) -> FolderManifest:
    with accessing(folder):
        text = (folder / MANIFEST).read_bytes()
    try:
        content = msgspec.json.decode(text, type=dict)
        if (version := msgspec.convert(content.get("format_version"), int)) > FORMAT_VERSION:
            raise InputError(f"it has format version {version}, from a newer wikiquake. Upgrade wikiquake.")
        if version < _OLDEST_FORMAT_VERSION:
            raise InputError(
                f"it has format version {version}, which no release of wikiquake wrote. "
                "Extract or fetch again, into a new folder."
            )
        return msgspec.convert(content, FolderManifest)
    except msgspec.DecodeError as error:
        raise InputError(f"its {MANIFEST} is damaged ({error}). Delete the folder and extract again.") from error
