"""Where events go: standard output, a stream, or a file with its manifest."""

import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from wikiquake._support.files import atomic_write, check_writable, is_stream
from wikiquake.errors import InputError
from wikiquake.outputs.formats import FORMATS_BY_SUFFIX, Format

if TYPE_CHECKING:
    from wikiquake.model.detection import Manifest
    from wikiquake.model.events import Event

_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".7z")


def check_output(path: Path | None, format: Format | None = None, protect: Iterable[Path] = ()) -> Format:
    """The format that `write_events` will use. Raises the InputError that it would, before any long work."""
    if format is not None and format not in get_args(Format):
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(get_args(Format))}.")
    if path is not None:
        inputs = list(protect)
        check_writable(path, inputs)
        if not is_stream(path):
            check_writable(manifest_path(path), inputs)
        if path.suffix.lower() in _COMPRESSED_SUFFIXES:
            raise InputError(f"{path}: events are written uncompressed. Leave {path.suffix} off the name.")
    format = format or _implied_format(path)
    if format == "parquet" and _is_terminal(path):
        raise InputError("Parquet is binary and would garble the terminal. Give -o FILE.parquet, or redirect it.")
    return format


def write_events(
    detection: "Iterable[Event]", path: Path | str | None, format: Format | None = None, *, protect: Iterable[Path] = ()
) -> None:
    """Write events to `path`, or to standard output if it is None, never over an input or a file in `protect`.

    The format defaults to the one that the suffix implies, else `table`. A file is complete or absent, and
    FILE.manifest.json is written beside it.
    """
    from wikiquake.model.detection import Detection

    detection, path = Detection.of(detection), None if path is None else Path(path)
    format = check_output(path, format, [*protect, *(Path(source.name) for source in detection.manifest.inputs)])
    if path is None and format == "table":
        from wikiquake.outputs.table import render, standard_output_screen

        print_bytes(render(detection, standard_output_screen()))
        return
    write_content(import_module(f"wikiquake.outputs.{format}").render(detection), detection.manifest, path)


def write_content(content: bytes, manifest: "Manifest", path: Path | None) -> None:
    if path is None:
        print_bytes(content)
    elif is_stream(path):
        with atomic_write(path) as stream:
            stream.write(content)
    else:
        from wikiquake.outputs.manifest import manifest_json

        with atomic_write(manifest_path(path)) as manifest_file, atomic_write(path) as file:
            manifest_file.write(manifest_json(manifest).encode())
            manifest_file.flush()  # A full disk must show before either file is replaced.
            file.write(content)


def manifest_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.manifest.json")


def _implied_format(path: Path | None) -> Format:
    if path is None or not path.suffix:
        return "table"
    if path.suffix.lower() not in FORMATS_BY_SUFFIX:
        suffixes = ", ".join(FORMATS_BY_SUFFIX)
        raise InputError(
            f"{path}: {path.suffix} names no format. End the name with one of {suffixes}, or give --format."
        )
    return FORMATS_BY_SUFFIX[path.suffix.lower()]


def _is_terminal(path: Path | None) -> bool:
    if path is None:
        return sys.stdout.isatty()
    if not path.is_char_device():
        return False
    with path.open("wb") as device:
        return device.isatty()


def print_bytes(content: bytes) -> None:
    """Bytes, so that the output is UTF-8 whatever the locale. A notebook's standard output takes only text."""
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
    else:
        sys.stdout.write(content.decode())
    sys.stdout.flush()
