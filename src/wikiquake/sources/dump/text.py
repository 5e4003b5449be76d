"""A revision's text, on which no work is done until a row needs it."""

from typing import final

from wikiquake.sources.dump import elements
from wikiquake.sources.dump.records import ESCAPES
from wikiquake.wikitext import TextReader, Version
from wikiquake.wikitext.escapes import AMPERSAND, unescape, without_numeric_references
from wikiquake.wikitext.hunks import Hunk, cut_out, find_hunks, with_sentence

_ENTITIES = [entity.encode() for entity in ESCAPES.values()]
# Control characters are forbidden or changed by XML, and so is ">" after "]]".
_USUAL_BYTES = b"\t\n" + bytes(range(ord(" "), 256)).replace(b">", b"")


@final
class Text:
    """`similar` is any text that is likely to differ little, so that only the difference is looked at."""

    __slots__ = ("_difference", "_size", "_version", "escaped")

    def __init__(self, escaped: bytes) -> None:
        self.escaped = escaped
        self._size: int | None = None
        self._version: Version | None = None
        # The text that this one was last compared with, and where the two differ.
        self._difference: tuple[bytes, list[Hunk]] | None = None

    def size(self, similar: "Text | None" = None) -> int:
        """The length once unescaped."""
        return self._check(similar)[0] if self._size is None else self._size

    def checked(self) -> bytes:
        """The escaped text, known to be undamaged and in the usual spelling."""
        self.size()
        return self.escaped

    def version(self, reader: TextReader, similar: "Text | None" = None) -> Version:
        if self._version is None:
            previous = similar and similar._version
            hunks = self._check(similar)[1] if self._size is None else None
            is_reusable = similar and previous and previous.text == similar.escaped
            self._version = reader.read(self.escaped, previous, hunks if is_reusable else None)
        return self._version

    def difference(self, old: "Text") -> tuple[bytes, bytes]:
        """The stretches that were removed and added, still escaped. A small change comes with its sentence."""
        before, after = old.checked(), self.checked()
        known, self._difference = self._difference, None
        hunks = known[1] if known and known[0] is before else find_hunks(before, after)
        return cut_out(before, after, [with_sentence(before, after, hunk) for hunk in hunks])

    def plain(self) -> str:
        return unescape(without_numeric_references(self.checked())).decode()

    def _check(self, similar: "Text | None") -> tuple[int, list[Hunk] | None]:
        """Measure the text, refuse it if damaged, and respell it if MediaWiki would have spelled it otherwise."""
        old, old_size = (similar.escaped, similar._size) if similar and similar._size else (b"", 0)
        hunks = find_hunks(old, self.escaped)
        removed, added = cut_out(old, self.escaped, hunks)
        characters = added.decode()
        size, is_usual = _unescaped_size(added)
        is_usual &= "\ufffe" not in characters and "\uffff" not in characters
        if is_usual and not added.translate(None, _USUAL_BYTES):
            self._size = old_size + size - _unescaped_size(removed)[0]
            self._difference = old, hunks
            return self._size, hunks
        self.escaped = elements.escaped(elements.parse(b"<text>%b</text>" % self.escaped))
        self._size = _unescaped_size(self.escaped)[0]
        return self._size, None


def _unescaped_size(escaped: bytes) -> tuple[int, bool]:
    """The size, and whether every "&" starts one of the usual entities."""
    size, left = len(escaped), escaped.count(b"&") if AMPERSAND in escaped else 0
    for entity in _ENTITIES:
        if not left:
            break
        count = escaped.count(entity)
        size, left = size - count * (len(entity) - 1), left - count
    return size, not left
