"""The output folder of `extract`, and what an earlier run left in it."""

import hashlib
import re
import warnings
from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from wikiquake._support.locations import Location, shown
from wikiquake._support.progress import Progress
from wikiquake._support.version import __version__
from wikiquake.errors import InputError, SkippedRowsWarning
from wikiquake.extraction import layout, storage
from wikiquake.extraction.page_sets import PageSet
from wikiquake.extraction.pieces import STAGED, Piece, digest, stage
from wikiquake.extraction.task import Result
from wikiquake.extraction.workers import Runner
from wikiquake.model.history import History
from wikiquake.sources.dump.seams import Seam, repeated_pages, stitch
from wikiquake.sources.problems import naming_input
from wikiquake.sources.tables.folder_manifest import TABLES, Dump, FinishedDump, FolderManifest, Settings

_HELD_BACK, _RECORDS = ".seams", f"{STAGED}/dumps"
_WORK_FOLDERS = (_HELD_BACK, _RECORDS, *layout.STAGED_TABLES)


class Record(msgspec.Struct):
    """A dump counts as finished once this is written. Each has a file, so that none is ever rewritten."""

    finished: FinishedDump
    pieces: list[Piece]
    is_xml: bool = True

    @property
    def files(self) -> list[str]:
        return [*(_file(kind, self.finished.dump) for kind in (_RECORDS, _HELD_BACK)), *(p.name for p in self.pieces)]


def short_name(dump: Dump) -> str:
    """Readable, and different for dumps of one name in different folders."""
    name = re.sub(r"[^A-Za-z0-9]+", "-", dump.name)[:80].strip("-") or "dump"
    return f"{name}-{hashlib.sha256(dump.path.encode()).hexdigest()[:12]}"


class Folder:
    """Opening it changes nothing. `absent` are the paths of dumps that were named but do not exist."""

    def __init__(self, path: Location, dumps: Collection[Dump], absent: Collection[str], settings: Settings) -> None:
        self.path = path
        self.manifest = FolderManifest(version=__version__, settings=settings)
        with naming_input(shown(path)):
            earlier = layout.earlier_manifest(path, self.manifest.command)
        present = layout.files_in(path, (*_WORK_FOLDERS, *TABLES)) if earlier else set()
        names = [name for name in present if name.startswith(_RECORDS) and name.endswith(".msgpack")]
        records: list[Record] = [self._read(name, Record) for name in names]
        held = {each.dump for each in (*(earlier.dumps if earlier else ()), *(r.finished for r in records))}
        self._dumps = {*dumps, *(dump for dump in held if dump.path in absent)}
        self._records = {
            record.finished.dump: record
            for record in records
            if record.finished.dump in self._dumps and present.issuperset(record.files)
        }
        _refuse_absent(absent, held)
        if earlier and held:
            with naming_input(shown(path)):
                self._refuse_other_run(earlier, held)
            has_tables = earlier.files and present.issuperset(file.name for file in earlier.files)
            if earlier.finished and has_tables and held == self._dumps:
                self.manifest = earlier
        _refuse_absent(absent, self.finished_dumps)

    @property
    def finished_dumps(self) -> set[Dump]:
        return self._dumps if self.manifest.finished else set(self._records)

    def begin(self) -> int:
        """Mark it unfinished, and clear away all work but that finished on unchanged dumps. Returns how many."""
        with naming_input(shown(self.path)):
            storage.make_folder(self.path)  # Here, so that a bad path is named.
        self.manifest.dumps = [record.finished for record in self._sorted_records()]
        kept = {name for record in self._records.values() for name in record.files}
        layout.prepare(self.path, self.manifest, _WORK_FOLDERS, kept)
        return len(self._records)

    def record(self, dump: Dump, shares: Sequence[Result]) -> None:
        held_back, last = shares[0].held_back, shares[-1].held_back
        if isinstance(held_back, Seam) and isinstance(last, Seam):
            held_back.closing = last.closing
        finished = FinishedDump(dump, sum(s.pages for s in shares), sum(s.revisions for s in shares))
        storage.write_bytes(self.path / _file(_HELD_BACK, dump), msgspec.msgpack.encode(held_back))
        self._save(Record(finished, [piece for share in shares for piece in share.pieces], isinstance(held_back, Seam)))
        problems = shares[0].problems
        for share in shares[1:]:
            problems.left_out += share.problems.left_out
        if messages := problems.summary(dump.path, "dump", dump.bytes, finished.revisions).warnings():
            warnings.warn(" ".join(messages), SkippedRowsWarning, stacklevel=1)

    def finish(self, workers: Runner, progress: Progress) -> None:
        """Add the rows that the dumps held back, and sort everything into the tables."""
        records = self._sorted_records()
        pieces = [piece for record in records for piece in record.pieces]
        name = f"seams-{digest(self.manifest.settings, [record.finished for record in records])}"

        def write(batch: History) -> None:
            pieces.extend(stage(batch, self.path, f"{name}-{len(pieces)}"))

        xml = [record.finished for record in records if record.is_xml]
        seams = [self._read(_file(_HELD_BACK, each.dump), Seam) for each in xml]
        stitch(seams, self.manifest.settings.read_options(), write)
        other_pages = PageSet()
        for record in records:
            if not record.is_xml:
                other_pages.add_packed(self._read(_file(_HELD_BACK, record.finished.dump), dict[str, bytes]))
        self.manifest.pages = sum(each.pages for each in xml) - repeated_pages(seams) + len(other_pages)
        self.manifest.dumps = [record.finished for record in records]
        layout.publish(self.path, self.manifest, pieces, workers, progress)

    def _refuse_other_run(self, earlier: FolderManifest, held: set[Dump]) -> None:
        layout.follow_earlier(self.path, earlier, self.manifest)
        if forgotten := {dump.path for dump in held} - {dump.path for dump in self._dumps}:
            raise InputError(f"it holds the edits of {min(forgotten)}. Give that dump too, or choose another folder.")

    def _sorted_records(self) -> list[Record]:
        return sorted(self._records.values(), key=lambda record: record.finished.dump.path)

    def _save(self, record: Record) -> None:
        storage.write_bytes(self.path / _file(_RECORDS, record.finished.dump), msgspec.msgpack.encode(record))
        self._records[record.finished.dump] = record

    def _read(self, name: str, kind: type) -> Any:
        try:
            return msgspec.msgpack.decode(storage.read_bytes(self.path / name), type=kind)
        except msgspec.DecodeError as error:
            raise InputError(f"{shown(self.path / name)}: this is damaged. Delete it and run again.") from error


def _refuse_absent(absent: Collection[str], extracted: Collection[Dump]) -> None:
    if lost := set(absent) - {dump.path for dump in extracted}:
        raise InputError(f"{min(lost)}: no such file or directory. Check the path.")


def _file(subfolder: str, dump: Dump) -> str:
    return f"{subfolder}/{short_name(dump)}.msgpack"
