"""Writing, listing and removing files alike on a disk and in an object store."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from wikiquake._support.files import atomic_write
from wikiquake._support.locations import Location, accessing, shown
from wikiquake.sources.problems import naming_input


def write(file: Location, fill: Callable[[IO[bytes]], object]) -> None:
    """The file is complete or absent, even if two processes write it at once."""
    if isinstance(file, Path):
        with atomic_write(file) as stream:
            fill(stream)
        return
    fill(buffer := io.BytesIO())
    with _reaching(file):
        file.fs.pipe_file(file.path, buffer.getvalue())


def write_bytes(file: Location, content: bytes) -> None:
    write(file, lambda stream: stream.write(content))


def read_bytes(file: Location) -> bytes:
    with _reaching(file):
        return file.read_bytes()


def make_folder(folder: Location) -> None:
    # An object store has no folders, and asking for one would create a mistyped bucket.
    if isinstance(folder, Path):
        folder.mkdir(parents=True, exist_ok=True)


def names_in(folder: Location) -> list[str]:
    with _reaching(folder):
        return sorted(file.name for file in folder.iterdir()) if folder.is_dir() else []


def remove(folder: Location, names: Sequence[str]) -> None:
    if isinstance(folder, Path):
        for name in names:
            (folder / name).unlink(missing_ok=True)
    elif names:
        with _reaching(folder):
            folder.fs.rm([(folder / name).path for name in names])


@contextmanager
def _reaching(location: Location) -> Iterator[None]:
    """A disk's failures stay OSError."""
    if isinstance(location, Path):
        yield
    else:
        with naming_input(shown(location)), accessing(location):
            yield
