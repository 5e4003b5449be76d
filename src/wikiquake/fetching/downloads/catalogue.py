"""Which dumps a server has, and which files make one up."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from statistics import mean

from wikiquake.errors import InputError
from wikiquake.fetching.downloads.listings import Size, parse_checksums, parse_index
from wikiquake.fetching.downloads.server import DownloadError, Server
from wikiquake.model.period import Period

_CHECKSUMS = "SHA256SUMS"
_MONTH = r"20\d\d-(?:0[1-9]|1[0-2])"
_UNKNOWN = Size(0, is_exact=False)
_ALL_TIME = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
# These bound the requests made before the download, whatever the server lists.
_MAX_DUMPS_TRIED, _MAX_SIZES_ASKED = 12, 10


@dataclass(frozen=True)
class Published:
    """A file on the server."""

    folder: str
    name: str
    size: Size
    sha256: str | None

    @property
    def path(self) -> str:
        return self.folder + self.name


class Dataset(ABC):
    """One wiki's dumps of one kind. Only names that fit our own patterns ever become addresses or paths."""

    title: str
    _root_template: str
    _date_pattern: str

    def __init__(self, server: Server, wiki: str, period: Period, downloads: Path) -> None:
        self._server, self._wiki, self._period, self._downloads = server, wiki, period, downloads
        self._root = self._root_template.format(wiki=wiki)

    def local_folder(self, dump: str) -> Path:
        return self._downloads / f"{self._wiki}-{dump}"

    @abstractmethod
    def end(self, dump: str) -> datetime:
        """When the dump's edits end."""

    @abstractmethod
    def _complete_files(self, dump: str) -> list[Published] | None:
        """Those that the period needs, or None if the server lacks some."""

    def missing_months(self, dump: str, files: Sequence[Published]) -> list[datetime]:
        """Those of the period that none of its files holds."""
        return []

    def find(self, wanted: str) -> tuple[str, list[Published]]:
        """The newest complete dump of the day or month, or of all if `wanted` is empty."""
        names = parse_index(self._server.page(self._root))
        dumps = sorted((name for name in names if re.fullmatch(self._date_pattern, name, re.ASCII)), reverse=True)
        meant = [dump for dump in dumps if dump.startswith(wanted) or wanted.startswith(dump)]
        if found := next(self._complete(meant), None):
            return found[0], self._with_sizes(found[1])
        others = [dump for dump, _ in self._complete([dump for dump in dumps if dump not in meant])]
        place = f"{self._server.url}/{self._root}"
        if not others:
            raise InputError(f"{place} has no complete {self.title} of {self._wiki}. Check --wiki and --dumps-url.")
        state = "is not complete yet" if meant else "is not there"
        raise InputError(f"{place}: the dump {wanted} of {self._wiki} {state}. Choose from {', '.join(others)}.")

    def _complete(self, dumps: list[str]) -> Iterator[tuple[str, list[Published]]]:
        for dump in dumps[:_MAX_DUMPS_TRIED]:
            if (files := self._complete_files(dump)) is not None:
                yield dump, files

    def _listed(self, folder: str, stem_pattern: str, suffix: str) -> list[Published]:
        """Nothing if the index and the checksums disagree, as they do while a mirror is catching up."""
        pattern = re.compile(stem_pattern + re.escape(suffix), re.ASCII)
        index = parse_index(self._server.page(folder))
        names = sorted(filter(pattern.fullmatch, index))
        checksums = parse_checksums(self._server.page(folder + _CHECKSUMS)) if _CHECKSUMS in index else {}
        promised = sorted(name for name in checksums if name.endswith(suffix))
        if odd := next((name for name in promised if not pattern.fullmatch(name)), None):
            raise DownloadError(
                f"{self._server.url}/{folder}{_CHECKSUMS} names {odd[:200]!r}, which is no file of this dump. "
                "Try another --dumps-url."
            )
        if _CHECKSUMS in index and promised != names:
            return []
        return [Published(folder, name, index[name] or _UNKNOWN, checksums.get(name)) for name in names]

    def _with_sizes(self, files: list[Published]) -> list[Published]:
        """Where the index has no sizes, those of a few files stand for the rest."""
        if not (unknown := [file for file in files if file.size is _UNKNOWN]):
            return files
        sample = unknown[:: -(-len(unknown) // _MAX_SIZES_ASKED)]
        typical = Size(round(mean(self._server.size(file.path) for file in sample)), is_exact=False)
        return [replace(file, size=typical) if file.size is _UNKNOWN else file for file in files]


class ContentExports(Dataset):
    """Every revision's text. The files divide by page, so any period needs them all."""

    title = "Content File Exports"
    _root_template = "other/mediawiki_content_history/{wiki}/"
    _date_pattern = _MONTH + r"-[0-3]\d"

    def end(self, dump: str) -> datetime:
        return _month_of(dump) + timedelta(days=int(dump[-2:]) - 1)

    def _complete_files(self, dump: str) -> list[Published] | None:
        # 7z is smaller and quicker to unpack, but a download that began before it was published is carried on.
        packings = [("7z", ".xml.7z"), ("bzip2", ".xml.bz2")]
        if any(self.local_folder(dump).rglob("*.xml.bz2*")):
            packings.reverse()
        for packing, suffix in packings:
            files = self._listed(f"{self._root}{dump}/xml/{packing}/", rf"{self._wiki}-[\w-]{{1,100}}", suffix)
            # The checksums are published last.
            if files and files[0].sha256:
                return files
        return None


class MediawikiHistory(Dataset):
    """Every edit without its text. A file holds a month, a year or all time, by the size of the wiki."""

    title = "mediawiki_history"
    _root_template = "other/mediawiki_history/"
    _date_pattern = _MONTH

    def end(self, dump: str) -> datetime:
        return _span(dump)[1]

    def _complete_files(self, dump: str) -> list[Published] | None:
        stem = rf"{dump}\.{self._wiki}\.(?:{_MONTH}|20\d\d|all-time)"
        files = self._listed(f"{self._root}{dump}/{self._wiki}/", stem, ".tsv.bz2")
        spans = _spans(files)
        start, end = self._period.start or _ALL_TIME[0], self._period.end or _ALL_TIME[1]
        # Nothing marks it complete, but files are copied in order of name, so the last one tells how far it goes.
        if not files or spans[-1][1] < min(end, self.end(dump)):
            return None
        return [file for file, span in zip(files, spans, strict=True) if span[0] < end and start < span[1]]

    def missing_months(self, dump: str, files: Sequence[Published]) -> list[datetime]:
        spans, missing = _spans(files), []
        month = _month_of(f"{self._period.start:%Y-%m}") if self._period.start else spans[0][0]
        last = min(self._period.end or _ALL_TIME[1], self.end(dump))
        for first, end in (*spans, (last, last)):
            while month < first:
                missing.append(month)
                month = _span(f"{month:%Y-%m}")[1]
            month = end
        return missing


def _spans(files: Sequence[Published]) -> list[tuple[datetime, datetime]]:
    return [_span(file.name.split(".")[2]) for file in files]


def _span(name: str) -> tuple[datetime, datetime]:
    if name == "all-time":
        return _ALL_TIME
    start = _month_of(name)
    return start, (start + timedelta(days=31 if "-" in name else 366)).replace(day=1)


def _month_of(name: str) -> datetime:
    return datetime(int(name[:4]), int(name[5:7] or 1), 1, tzinfo=UTC)


def parse_dump_date(dump: str | date) -> str:
    """A day or a month as the server spells it; empty for the latest."""
    text = (dump if isinstance(dump, str) else f"{dump:%Y-%m-%d}").strip().lower()
    if text == "latest":
        return ""
    if not (found := re.fullmatch(r"(\d{4})-?(\d\d)(?:-?(\d\d))?", text, re.ASCII)):
        raise InputError(f"--dump {dump}: give a day such as 2026-10-01, a month such as 2026-10, or latest.")
    return "-".join(filter(None, found.groups()))
