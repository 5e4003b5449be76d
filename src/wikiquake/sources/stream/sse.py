"""Server-sent events from a connection's bytes, however they are cut.

The parser of httpx2 ends the connection at a frame over its limit, which a resumed stream would send again for ever.
It also does not tell whether a frame is half received, and takes nearly twice the time.
"""

import re
from codecs import BOM_UTF8

import msgspec

# The largest real events, link changes of long lists, are about a megabyte.
MAX_FRAME_BYTES = 8 << 20
# Comments, which keep a connection alive, and blank lines. They do not count towards a frame's size.
_FILLER = re.compile(rb"(?::[^\n]*+|\n)*+")


class Frame(msgspec.Struct, gc=False):
    event: bytes = b"message"
    id: bytes | None = None
    data: bytes | None = None


OVERSIZED = Frame(data=b"")
"""Stands for a frame over the limit. Having no content, it reads as malformed."""


class FrameSplitter:
    def __init__(self) -> None:
        self._unfinished = bytearray()
        # The first bytes, for as long as they may be a byte-order mark.
        self._opening: bytes | None = b""
        self._after_cr = False
        self._skipping = False

    @property
    def mid_frame(self) -> bool:
        return self._skipping or not b":".startswith(self._unfinished)

    def feed(self, chunk: bytes) -> list[Frame]:
        """The frames that this chunk completes. One over the limit is told at once, since it may never end."""
        if self._opening is not None:
            self._opening += chunk
            if BOM_UTF8.startswith(self._opening):
                return []
            chunk, self._opening = self._opening.removeprefix(BOM_UTF8), None
        if not chunk:
            return []
        after_cr, self._after_cr = self._after_cr, chunk.endswith(b"\r")
        chunk = chunk.removeprefix(b"\n") if after_cr else chunk
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        searched = max(len(self._unfinished) - 1, 0)
        self._unfinished += chunk
        frames = []
        if (end := self._unfinished.rfind(b"\n\n", searched)) >= 0:
            frames = [_frame(text) for text in bytes(self._unfinished[:end]).split(b"\n\n")]
            del self._unfinished[: end + 2]
            if self._skipping:
                frames, self._skipping = frames[1:], False
        if not self._skipping:
            self._drop_filler()
        # The last byte may be the first of the two line breaks.
        if len(self._unfinished) > MAX_FRAME_BYTES + 1:
            del self._unfinished[:-1]
            frames += [] if self._skipping else [OVERSIZED]
            self._skipping = True
        return [frame for frame in frames if frame.data is not None or frame.id is not None]

    def _drop_filler(self) -> None:
        length = _filler_length(self._unfinished)
        is_in_comment = 0 < length == len(self._unfinished) and not self._unfinished.endswith(b"\n")
        self._unfinished[:length] = b":" if is_in_comment else b""


def _filler_length(text: bytes | bytearray) -> int:
    return filler.end() if (filler := _FILLER.match(text)) else 0


def _frame(text: bytes) -> Frame:
    if len(text) > MAX_FRAME_BYTES and len(text.rstrip(b"\n")) - _filler_length(text) > MAX_FRAME_BYTES:
        return OVERSIZED
    frame, data = Frame(), []
    for line in text.split(b"\n"):
        name, _, value = line.partition(b":")
        if name == b"data":
            data.append(value.removeprefix(b" "))
        elif name == b"id" and b"\0" not in value:
            frame.id = value.removeprefix(b" ")
        elif name == b"event":
            frame.event = value.removeprefix(b" ")
    if data:
        frame.data = b"\n".join(data)
    return frame
