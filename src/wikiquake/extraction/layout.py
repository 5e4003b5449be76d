"""What `extract` and `fetch` both do to their output folder."""

import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import msgspec

from wikiquake._support.files import alone
from wikiquake._support.locations import Location, accessing, shown
from wikiquake._support.progress import Progress
from wikiquake.errors import InputError
from wikiquake.extraction import storage
from wikiquake.extraction.gathering import gather
from wikiquake.extraction.pieces import STAGED, Piece
from wikiquake.extraction.workers import Runner
from wikiquake.sources.problems import naming_input
from wikiquake.sources.tables.folder_manifest import MANIFEST, TABLES, FolderManifest, is_extracted, read_manifest

STAGED_TABLES = tuple(f"{STAGED}/{table}" for table in TABLES)
_FLAGS = {"start": "--from", "end": "--to", "namespaces": "--namespace", "words": "--words", "wiki": "--wiki"}
_FETCH_FLAGS = {
    "text": "--text",
    "topic": "choice of pages",
    "over_edits": "--over-edits",
    "busy_days": "choice of texts",
}
_LOCK = ".wikiquake.lock"
_PARTIAL = re.compile(r"\.wikiquake-\w+\.part")
_OWN_FILE = re.compile(rf"(.*-[0-9a-f]{{12}}(-\d+)*|fetched-\d+|seams|empty)\.(parquet|msgpack)|{_PARTIAL.pattern}")


def writing(path: Location, command: str) -> AbstractContextManager[object]:
    """Keep other runs out of a local folder, as each would clear away the other's files. Stores have no locks."""
    if not isinstance(path, Path):
        return nullcontext()
    with naming_input(str(path)):
        # No lock is left in a folder that is not ours.
        if not (path / _LOCK).exists():
            earlier_manifest(path, command)
    return alone(path / _LOCK, f"{path}: another run is writing here. Let it finish, or choose another folder.")


def earlier_manifest(path: Location, command: str) -> FolderManifest | None:
    """That of the same command's earlier run. Any other folder is refused unless it is empty."""
    if not isinstance(path, Path) and path.protocol in ("http", "https"):
        raise InputError("a web server cannot be written to. Give a folder or an s3:// address.")
    earlier = read_manifest(path) if is_extracted(path) else None
    if earlier and earlier.command == command:
        return earlier
    with accessing(path):
        if path.is_file() or not all(name == _LOCK or _PARTIAL.fullmatch(name) for name in storage.names_in(path)):
            raise InputError(f"this exists and was not written by `{command}`. Choose a new or empty folder.")
    return None


def follow_earlier(path: Location, before: FolderManifest, now: FolderManifest) -> None:
    """A folder that was begun before there were claims goes on without, so that it never has them in part."""
    if before.settings.claims is None:
        if now.settings.claims:
            warnings.warn(
                f"{shown(path)}: an earlier version began this folder, so it has no claims. "
                f"To have them, {now.command} into a new folder.",
                stacklevel=1,
            )
        now.settings = msgspec.structs.replace(now.settings, claims=None)
    _refuse_other_options(before, now)


def _refuse_other_options(before: FolderManifest, now: FolderManifest) -> None:
    changed = [flag for name, flag in _FLAGS.items() if getattr(before.settings, name) != getattr(now.settings, name)]
    if before.fetched and now.fetched:
        changed += [
            flag for name, flag in _FETCH_FLAGS.items() if getattr(before.fetched, name) != getattr(now.fetched, name)
        ]
        changed += ["--api-url"] * (before.fetched.api != now.fetched.api and "--wiki" not in changed)
    else:
        changed += ["--no-claims"] * (before.settings.claims != now.settings.claims)
    if changed:
        raise InputError(
            f"it was {now.command}ed with another {' and '.join(changed)}; see its {MANIFEST}. "
            "Give the same options, or choose another folder."
        )


def save_manifest(path: Location, manifest: FolderManifest) -> None:
    storage.make_folder(path)
    storage.write_bytes(path / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def files_in(path: Location, subfolders: Iterable[str]) -> set[str]:
    """Our files, each as its path from the folder."""
    return {f"{sub}/{name}" for sub in subfolders for name in storage.names_in(path / sub) if _OWN_FILE.fullmatch(name)}


def tidy(path: Location, subfolders: Sequence[str], kept: Collection[str] = ()) -> None:
    """Have these subfolders, with none of our files but the `kept` ones."""
    for name in subfolders:
        storage.make_folder(path / name)
    storage.remove(path, list(files_in(path, subfolders).difference(kept)))


def prepare(path: Location, manifest: FolderManifest, subfolders: Sequence[str], kept: Collection[str]) -> None:
    """The manifest goes first, so that it never vouches for a file that is gone."""
    save_manifest(path, manifest)
    tidy(path, subfolders, kept)


def publish(
    path: Location, manifest: FolderManifest, pieces: Sequence[Piece], workers: Runner, progress: Progress
) -> None:
    """Replace the tables with the pieces' rows, and declare the folder finished."""
    tidy(path, TABLES)
    manifest.files = gather(pieces, path, workers, progress)
    # A worker that was killed leaves a partial file.
    tidy(path, (*TABLES, *STAGED_TABLES), {file.name for file in manifest.files} | {piece.name for piece in pieces})
    manifest.finished = True
    save_manifest(path, manifest)
