"""Alerts appended to a file as JSON Lines."""

import mmap
import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from wikiquake._support.files import check_writable, is_stream
from wikiquake.errors import InputError
from wikiquake.model.alerts import Alert
from wikiquake.outputs.alerts.record import FORMAT_VERSION, json_line, line_start
from wikiquake.outputs.alerts.sink import DeliveryError, sink_id

# An alert is sent again only if a crash kept its delivery from being recorded, so it is near the end.
_RECALLED_LINES = 1000
_EVERY_LINES_START = line_start("").removesuffix(b'"')


class FileSink:
    """Opens the file anew for each alert, so that it can be rotated. It may be none of the files in `protect`."""

    def __init__(self, path: Path | str, protect: Iterable[Path] = ()) -> None:
        self._path = Path(path)
        self.name = str(path)
        check_writable(self._path, protect)
        self.id = sink_id("file", os.path.abspath(path))  # noqa: PTH100 (a link may be rotated too)
        if self._path.is_file() and not is_stream(self._path):
            with self._path.open("rb") as file:
                if not _EVERY_LINES_START.startswith(file.read(len(_EVERY_LINES_START))):
                    raise InputError(
                        f"{path}: this file holds something other than alerts in format {FORMAT_VERSION}. "
                        "Choose another name."
                    )

    def send(self, alert: Alert) -> None:
        try:
            if is_stream(self._path):
                with self._path.open("ab") as stream:
                    stream.write(json_line(alert))
                return
            with self._path.open("a+b") as file:
                whole, written = _survey(file, alert.key)
                file.truncate(whole)
                if not written:
                    file.write(json_line(alert))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise DeliveryError(f"{self.name} cannot be written: {error.strerror}.") from error

    def close(self) -> None:
        pass


def _survey(file: BinaryIO, key: str) -> tuple[int, bool]:
    """Where the last whole line ends, and whether one of the last lines has this key."""
    if not file.seek(0, os.SEEK_END):
        return 0, False
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = whole = content.rfind(b"\n") + 1
        for _ in range(_RECALLED_LINES):
            start = content.rfind(b"\n", 0, max(start - 1, 0)) + 1
        return whole, content.find(line_start(key), start, whole) >= 0
