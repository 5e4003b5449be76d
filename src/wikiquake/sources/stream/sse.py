"""Server-sent events from a connection's bytes, however they are cut."""

import re

import msgspec

# The largest real events, link changes of long lists, are about a megabyte.
MAX_FRAME_BYTES = 8 << 20
_FIELD = re.compile(rb"^[^:\n]", re.MULTILINE)


class Frame(msgspec.Struct, gc=False):
    event: bytes = b"message"
    id: bytes | None = None
    data: bytes | None = None


OVERSIZED = Frame(data=b"")
"""Stands for a frame over the limit. Having no content, it reads as malformed."""


class FrameSplitter:
    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._after_cr = False
        self._skipping = False

    @property
    def mid_frame(self) -> bool:
        return self._skipping or _FIELD.search(self._unfinished) is not None

    def feed(self, chunk: bytes) -> list[Frame]:
        """The frames that this chunk completes."""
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
                frames[0], self._skipping = OVERSIZED, False
        if len(self._unfinished) > MAX_FRAME_BYTES:
            del self._unfinished[:-1]
            self._skipping = True
        return [frame for frame in frames if frame.data is not None or frame.id is not None]


def _frame(text: bytes) -> Frame:
    if len(text) > MAX_FRAME_BYTES:
        return OVERSIZED
    frame, data = Frame(), []
    for line in text.removeprefix(b"\xef\xbb\xbf").split(b"\n"):
        name, _, value = line.partition(b":")
        if name == b"data":
            data.append(value.removeprefix(b" "))
        elif name == b"id":
            frame.id = value.removeprefix(b" ")
        elif name == b"event":
            frame.event = value.removeprefix(b" ")
    if data:
        frame.data = b"\n".join(data)
    return frame
