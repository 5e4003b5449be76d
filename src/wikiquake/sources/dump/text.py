"""A revision's text, on which no work is done until a row needs it."""

from typing import final

from wikiquake.sources.dump import elements
from wikiquake.wikitext import TextReader, Version

_ENTITIES = (b"&lt;", b"&gt;", b"&quot;", b"&amp;")
_PRECISION_BYTES = 256


@final
class Text:
    """`similar` is any text that is likely to differ little, so that only the difference is looked at."""

    __slots__ = ("_size", "_version", "escaped")

    def __init__(self, escaped: bytes) -> None:
        self.escaped = escaped
        self._size: int | None = None
        self._version: Version | None = None

    def size(self, similar: "Text | None" = None) -> int:
        """The length once unescaped. Also checks the text, and respells what MediaWiki would not have written."""
        if self._size is None:
            new, old, rest = self.escaped, b"", 0
            if similar is not None and similar._size is not None:
                old, new = _differing_parts(similar.escaped, new)
                rest = similar._size - _unescaped_size(old)[0]
            size, entities = _unescaped_size(new)
            if entities != new.count(b"&") or b"\r" in new or b"\0" in new:
                self.escaped = elements.escaped(elements.parse(b"<text>%b</text>" % self.escaped), self.escaped)
                rest, size = 0, _unescaped_size(self.escaped)[0]
            new.decode()
            self._size = rest + size
        return self._size

    def version(self, reader: TextReader, similar: "Text | None" = None) -> Version:
        if self._version is None:
            self.size(similar)
            self._version = reader.read(self.escaped, similar and similar._version)
        return self._version


def _unescaped_size(escaped: bytes) -> tuple[int, int]:
    """The size, and how many entities it takes into account."""
    if b"&" not in escaped:
        return len(escaped), 0
    lt, gt, quot, amp = map(escaped.count, _ENTITIES)
    return len(escaped) - 3 * (lt + gt) - 5 * quot - 4 * amp, lt + gt + quot + amp


def _differing_parts(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Both texts without most of their common start and end, cut at spaces so that entities stay whole."""
    view, shorter = memoryview(old), min(len(old), len(new))
    start, most = 0, shorter
    while most - start > _PRECISION_BYTES:
        middle = (start + most) // 2
        start, most = (middle, most) if new.startswith(view[start:middle], start) else (start, middle)
    kept, most = 0, shorter - start
    while most - kept > _PRECISION_BYTES:
        middle = (kept + most) // 2
        is_common = new.startswith(view[len(old) - middle : len(old) - kept], len(new) - middle)
        kept, most = (middle, most) if is_common else (kept, middle)
    start, space = new.rfind(b" ", 0, start) + 1, new.find(b" ", len(new) - kept)
    kept = 0 if space < 0 else len(new) - space
    return old[start : len(old) - kept], new[start : len(new) - kept]
