"""Writing a file so that it is either complete or absent, and never at an input's expense."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO

from wikiquake.errors import InputError

_DESCRIPTOR_NAMES = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def is_stream(path: Path) -> bool:
    """Whether the path is a device, a pipe or an open descriptor, which can be written to but not replaced."""
    # /dev/stdout leads to a regular file when the shell redirects it.
    if path.as_posix().startswith(_DESCRIPTOR_NAMES):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


def check_writable(path: Path, protect: Iterable[Path] = ()) -> None:
    """Raise InputError unless `path` can be written and is none of the files in `protect`, by any name."""
    if path.parts and re.fullmatch(r"[a-z][a-z0-9]+:", path.parts[0]) and not path.parent.is_dir():
        raise InputError(f"{path.parts[0]}//…: this output cannot be a URL. Give a file on this machine.")
    try:
        if path.is_file():
            for source in protect:
                if source.exists() and path.samefile(source):
                    raise InputError(f"{path}: this would overwrite the input {source}. Choose another name.")
        if is_stream(path):
            return
        if path.is_dir():
            raise InputError(f"{path}: this is a folder. Give the name of a file.")
        folder = _target(path).parent
        if not folder.is_dir():
            raise InputError(f"{path}: the folder {folder} does not exist. Create it, or choose another place.")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another place.") from error
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"{path}: no permission to write here. Choose another place.")


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block succeeds. A stream is written directly."""
    if is_stream(path):
        with path.open("ab") as stream:
            yield stream
        return
    target = _target(path)
    # Not tempfile, whose files only their owner can read.
    partial = target.with_name(f".wikiquake-{secrets.token_hex(8)}.part")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def alone(lock: Path, refusal: str) -> AbstractContextManager[object]:
    """Refuse if another process holds this file. The system lets go if this one dies."""
    from filelock import FileLock, Timeout

    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(lock).acquire(timeout=0)
    except Timeout:
        raise InputError(refusal) from None
    except OSError as error:
        raise InputError(f"{lock.parent}: {error.strerror}. Choose another place.") from error


def sqlite_address(path: Path, mode: str) -> str:
    """SQLite refuses a host in an address, so that of a Windows share goes into the path."""
    address = path.resolve().as_uri()
    return f"{address if address.startswith('file:///') else address.replace('//', '////', 1)}?mode={mode}"


def _target(path: Path) -> Path:
    """The file that a link leads to, so that the link itself survives."""
    return Path(os.path.realpath(path))
