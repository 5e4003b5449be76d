"""Which dumps the given names stand for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from wikiquake._support.locations import Location, accessing, shown
from wikiquake._support.progress import silent
from wikiquake.errors import InputError
from wikiquake.extraction.task import is_xml
from wikiquake.sources.dump import is_dump_name
from wikiquake.sources.files.compression import is_bzip2, is_compressed
from wikiquake.sources.files.folders import entries_under
from wikiquake.sources.files.input_file import InputFile
from wikiquake.sources.problems import naming_input
from wikiquake.sources.tables.folder_manifest import Dump

# Snapshot, wiki and period, as in 2026-01.enwiki.2011-01.tsv.bz2.
_HISTORY_NAME = re.compile(r"\d{4}-\d\d\.\w+\.[\w-]+\.tsv(\.\w+)?")
# What servers and stores change when a file changes.
_TAGS = ("ETag", "etag", "Last-Modified", "LastModified", "mtime")


@dataclass
class Inputs:
    dumps: dict[Dump, Location] = field(default_factory=dict)
    divisible: dict[Dump, Path] = field(default_factory=dict)
    """Local XML, plain or in bzip2, so that several processes can share one."""
    absent: set[str] = field(default_factory=set)
    """Local files that do not exist, which is no fault if they were extracted before."""


def find_dumps(names: Iterable[Location]) -> Inputs:
    """Each dump once. A missing URL or a wrong local file is refused now, not hours into the work."""
    found = Inputs()
    urls: dict[str, str] = {}
    for given in names:
        for file in _files_of(given):
            with naming_input(shown(file)), accessing(file):
                if isinstance(file, Path):
                    _add_local(file, found)
                    continue
                if urls.setdefault(shown(file), str(file)) != str(file):
                    raise InputError("two addresses differ only in their query or user. Give copies of the files.")
                info = file.fs.info(file.path)
                tag = next((str(info[key]) for key in _TAGS if info.get(key)), None)
                found.dumps[Dump(shown(file), info["size"] or 0, 0, tag)] = file
    if not (found.dumps or found.absent):
        raise InputError("No dump was given. Name a file or a folder.")
    return found


def _files_of(given: Location) -> list[Location]:
    with naming_input(shown(given)), accessing(given):
        if not isinstance(given, Path) and given.protocol in ("http", "https"):
            if shown(given).endswith("/"):
                raise InputError("a web server's folder cannot be listed. Give each file's address.")
            return [given]
        if not given.is_dir():
            return [given]
        files = [file for file in entries_under(given) if is_dump_name(file) or _HISTORY_NAME.fullmatch(file.name)]
        if not files:
            raise InputError("the folder has no .xml dumps or mediawiki_history files. Name any other file itself.")
        return files


def _add_local(path: Path, found: Inputs) -> None:
    if str(path) == "-" or (path.exists() and not path.is_file()):
        raise InputError("a pipe cannot be resumed. Save the dump as a file, or give it to `detect`.")
    if not path.exists():
        found.absent.add(str(path.resolve()))
        return
    dump = Dump(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns)
    found.dumps[dump] = path.absolute()
    if is_xml(InputFile(str(path), path, "utf-8", silent)) and (is_bzip2(path) or not is_compressed(path)):
        found.divisible[dump] = path.absolute()
