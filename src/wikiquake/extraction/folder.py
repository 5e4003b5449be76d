"""The output folder, and what an earlier run left in it."""

import hashlib
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from wikiquake.errors import InputError
from wikiquake.extraction.task import write_tables
from wikiquake.files import atomic_write
from wikiquake.history import History
from wikiquake.sources.dump.seams import Seam, stitch
from wikiquake.sources.extracted import (
    MANIFEST,
    SEAMS,
    TABLES,
    Dump,
    FinishedDump,
    Manifest,
    Settings,
    is_extracted,
    read_manifest,
)
from wikiquake.sources.merge import concatenate
from wikiquake.sources.problems import blaming
from wikiquake.version import __version__

_HELD_BACK = ".seams"
_FLAGS = {"start": "--from", "end": "--to", "namespaces": "--namespace", "words": "--words", "wiki": "--wiki"}
_OWN_FILE = re.compile(r"(.*-[0-9a-f]{12}-\d+|fetched)-\d+\.parquet|\.wikiquake-\w+\.part")


def short_name(dump: Dump) -> str:
    """Readable, and different for dumps of one name in different folders."""
    name = re.sub(r"[^A-Za-z0-9]+", "-", Path(dump.path).name)[:80].strip("-") or "dump"
    return f"{name}-{hashlib.sha256(dump.path.encode()).hexdigest()[:12]}"


def earlier_manifest(path: Path, manifest: Manifest) -> Manifest | None:
    """That of the same command's earlier run. Any other folder is refused unless it is empty."""
    earlier = read_manifest(path) if is_extracted(path) else None
    if earlier and earlier.command == manifest.command:
        return earlier
    if path.exists() and not (path.is_dir() and all(_OWN_FILE.fullmatch(file.name) for file in path.iterdir())):
        raise InputError(f"this exists and was not written by `{manifest.command}`. Choose a new or empty folder.")
    return None


def refuse_other_options(before: Manifest, now: Manifest) -> None:
    changed = [flag for name, flag in _FLAGS.items() if getattr(before.settings, name) != getattr(now.settings, name)]
    if before.fetched and now.fetched:
        changed += ["--text"] * (before.fetched.text != now.fetched.text)
        changed += ["--api-url"] * (before.fetched.api != now.fetched.api and "--wiki" not in changed)
    if changed:
        raise InputError(
            f"it was {now.command}ed with another {' and '.join(changed)}; see its {MANIFEST}. "
            "Give the same options, or choose another folder."
        )


def prepare(path: Path, manifest: Manifest, work_folder: str, kept: Collection[Path]) -> None:
    """Save the manifest, and clear away our files except the `kept` ones."""
    path.mkdir(parents=True, exist_ok=True)
    save_manifest(path, manifest)
    for name in (*TABLES, work_folder):
        (path / name).mkdir(exist_ok=True)
        for file in (path / name).iterdir():
            if file not in kept and _OWN_FILE.fullmatch(file.name):
                file.unlink()


def save_manifest(path: Path, manifest: Manifest) -> None:
    with atomic_write(path / MANIFEST) as file:
        file.write(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


class Folder:
    """Opening it marks it unfinished and clears away everything but the finished work on unchanged dumps."""

    def __init__(self, path: Path, dumps: Sequence[Dump], settings: Settings) -> None:
        self.path = path
        self.manifest = Manifest(version=__version__, settings=settings)
        with blaming(str(path)):
            if earlier := earlier_manifest(path, self.manifest):
                self.manifest.dumps = self._still_valid(earlier, dumps)
            kept = {path / name for finished in self.manifest.dumps for name in finished.files}
            prepare(path, self.manifest, _HELD_BACK, kept)

    def record(self, finished: FinishedDump, seam: Seam) -> None:
        with atomic_write(self._seam_file(finished.dump)) as file:
            file.write(msgspec.msgpack.encode(seam))
        self.manifest.dumps.append(finished)
        self.manifest.dumps.sort(key=lambda each: each.dump.path)
        save_manifest(self.path, self.manifest)

    def finish(self) -> None:
        """Write the rows that the dumps held back, and declare the folder complete."""
        batches: list[History] = []
        seams = [self._seam(each.dump) for each in self.manifest.dumps]
        stitch(seams, self.manifest.settings.read_options(), batches.append)
        write_tables(concatenate(batches), self.path, SEAMS, even_empty=True)
        self.manifest.finished = True
        save_manifest(self.path, self.manifest)

    def _seam(self, dump: Dump) -> Seam:
        try:
            return msgspec.msgpack.decode(self._seam_file(dump).read_bytes(), type=Seam)
        except msgspec.DecodeError as error:
            raise InputError(f"{self._seam_file(dump)}: this is damaged. Delete it and run again.") from error

    def _still_valid(self, earlier: Manifest, dumps: Sequence[Dump]) -> list[FinishedDump]:
        if earlier.dumps:
            refuse_other_options(earlier, self.manifest)
        paths = {dump.path for dump in dumps}
        if absent := next((each.dump.path for each in earlier.dumps if each.dump.path not in paths), None):
            raise InputError(f"it holds the edits of {absent}. Give that dump too, or choose another folder.")
        return [
            each
            for each in earlier.dumps
            if each.dump in dumps
            and all(file.is_file() for file in (self._seam_file(each.dump), *(self.path / n for n in each.files)))
        ]

    def _seam_file(self, dump: Dump) -> Path:
        return self.path / _HELD_BACK / f"{short_name(dump)}.msgpack"
